//! Lua through mlua. The data stays in Lua, in one array for each field, and a frame is one call.

#[path = "../side.rs"]
mod side;

use mlua::{Function, Lua, Table};

struct Script {
    step: Function,
    /// The arrays `x`, `y`, `vx` and `vy`.
    fields: [Table; 4],
    is_fixed: bool,
    _lua: Lua,
}

impl side::Side for Script {
    fn frame(&mut self) {
        self.step.call::<()>(()).unwrap();
    }

    fn state(&self) -> Vec<u8> {
        let read =
            |field: &Table| field.sequence_values::<f64>().map(Result::unwrap).collect::<Vec<_>>();
        let pairs =
            self.fields.chunks(2).flat_map(|pair| read(&pair[0]).into_iter().zip(read(&pair[1])));
        let bytes = |number: f64| match self.is_fixed {
            true => (number as i32).to_le_bytes().to_vec(),
            false => number.to_le_bytes().to_vec(),
        };
        pairs.flat_map(<[f64; 2]>::from).flat_map(bytes).collect()
    }
}

fn main() {
    let (rule, count) = side::arguments();
    let lua = Lua::new();
    let is_fixed = rule != "double";
    let bodies = side::bodies::<i64>(count);
    let (places, speeds) = bodies.split_at(count as usize);
    let fields = [(places, 0), (places, 1), (speeds, 0), (speeds, 1)].map(|(pairs, axis)| {
        let numbers = pairs.iter().map(|pair| pair[axis]);
        if is_fixed {
            lua.create_sequence_from(numbers)
        } else {
            lua.create_sequence_from(numbers.map(|n| n as f64))
        }
    });
    let fields = fields.map(Result::unwrap);
    let source = match (is_fixed, cfg!(feature = "luajit")) {
        (true, false) => include_str!("fixed.lua"),
        (true, true) => include_str!("fixed-jit.lua"),
        (false, _) => include_str!("double.lua"),
    };
    let [x, y, vx, vy] = &fields;
    let step = lua.load(source).call((x, y, vx, vy)).unwrap();
    side::serve(Script { step, fields, is_fixed, _lua: lua });
}
