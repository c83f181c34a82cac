//! Our canonical NaNs against wasmtime's, which replaces them after every operation.

use std::sync::LazyLock;

use wasm_encoder::{RawSection, SectionId};
use wasmtime::{Config, Engine, Instance, Module, Store};

use super::*;

const TYPES: [&str; 4] = ["f32", "f64", "f32x4", "f64x2"];
const UNARY: [&str; 5] = ["sqrt", "ceil", "floor", "trunc", "nearest"];
const BINARY: [&str; 6] = ["add", "sub", "mul", "div", "min", "max"];
/// Quiet and signalling NaNs with payloads, and numbers that make new ones.
const NUMBERS: [&str; 8] = ["nan:0x1234", "-nan:0x400321", "-nan", "inf", "-inf", "0", "-1.5", "2"];

/// What a module leaves in its memory, with the compiler's own canonical NaNs or without.
fn run(module: &[u8], canonical: bool) -> Vec<u8> {
    static ENGINES: LazyLock<[Engine; 2]> = LazyLock::new(|| {
        let engine = |on| {
            Engine::new(
                Config::new().cranelift_nan_canonicalization(on).relaxed_simd_deterministic(true),
            )
        };
        [false, true].map(|on| engine(on).unwrap())
    });
    let engine = &ENGINES[usize::from(canonical)];
    let mut store = Store::new(engine, ());
    let instance = Instance::new(&mut store, &Module::new(engine, module).unwrap(), &[]).unwrap();
    instance.get_memory(&mut store, "memory").unwrap().data(&store).to_vec()
}

fn rewritten(module: &[u8]) -> Vec<u8> {
    let mut output = wasm_encoder::Module::new();
    let code = canonical_code(module).unwrap();
    for (id, range) in
        Parser::new(0).parse_all(module).filter_map(|payload| payload.unwrap().as_section())
    {
        output.section(&RawSection {
            id,
            data: if id == SectionId::Code as u8 { &code } else { &module[range] },
        });
    }
    output.finish()
}

/// Writes modules in the text format. A type is an index into `TYPES`.
#[derive(Default)]
struct Writer {
    random: u64,
    stores: usize,
}

impl Writer {
    fn below(&mut self, bound: usize) -> usize {
        self.random += 1;
        xxhash_rust::xxh3::xxh3_64(&self.random.to_le_bytes()) as usize % bound
    }

    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.below(words.len())]
    }

    /// From memory, so that the compiler cannot fold it.
    fn number(&mut self, ty: usize) -> String {
        format!(
            "({}.load (i32.const {}))",
            plain(ty),
            64 * (ty % 2) + (4 << (ty % 2)) * self.below(NUMBERS.len())
        )
    }

    fn local(&mut self, ty: usize) -> String {
        format!("${}_{}", plain(ty), self.below(3))
    }

    fn condition(&mut self, depth: usize) -> String {
        let ty = self.below(4);
        let comparison = self.pick(&["eq", "ne", "lt", "ge"]);
        let compared = format!(
            "({}.{comparison} {} {})",
            TYPES[ty],
            self.value(ty, depth),
            self.value(ty, depth)
        );
        if ty < 2 { compared } else { format!("(v128.any_true {compared})") }
    }

    fn value(&mut self, ty: usize, depth: usize) -> String {
        let name = TYPES[ty];
        let plain = plain(ty);
        let Some(depth) = depth.checked_sub(1) else {
            return if self.below(2) == 0 {
                self.number(ty)
            } else {
                format!("(local.get {})", self.local(ty))
            };
        };
        let first = self.value(ty, depth);
        match self.below(15) {
            0 => format!("({name}.{} {first})", self.pick(&UNARY)),
            1 => format!("({name}.{} {first})", self.pick(&["neg", "abs"])),
            2 => format!("(local.tee {} {first})", self.local(ty)),
            3 => format!("(select {first} {} {})", self.value(ty, depth), self.condition(0)),
            4 => format!(
                "(if (result {plain}) {} (then {first}) (else {}))",
                self.condition(0),
                self.value(ty, 0)
            ),
            5 => format!("(call ${plain} {first})"),
            6 => {
                let convert =
                    ["demote_f64", "promote_f32", "demote_f64x2_zero", "promote_low_f32x4"][ty];
                format!("({name}.{convert} {})", self.value(ty ^ 1, depth))
            }
            7 if ty < 2 => format!("({name}.copysign {first} {})", self.value(ty, depth)),
            7 => format!(
                "({name}.{} {first} {})",
                self.pick(&["pmin", "relaxed_max"]),
                self.value(ty, depth)
            ),
            8 if ty < 2 => {
                format!("({}.extract_lane 1 {})", TYPES[ty + 2], self.value(ty + 2, depth))
            }
            // Lanes of the other width.
            8 => self.value(ty ^ 1, depth),
            9 if ty >= 2 => format!(
                "({name}.relaxed_madd {first} {} {})",
                self.value(ty, 0),
                self.value(ty, depth)
            ),
            _ => format!("({name}.{} {first} {})", self.pick(&BINARY), self.value(ty, depth)),
        }
    }

    fn store(&mut self, ty: usize, value: &str) -> String {
        self.stores += 1;
        format!("({}.store (i32.const {}) {value})", plain(ty), 256 + 16 * self.stores)
    }

    fn statements(&mut self, depth: usize) -> String {
        let statement = |_| {
            let ty = self.below(4);
            let size = self.below(3);
            let value = self.value(ty, size);
            match self.below(if depth == 0 { 2 } else { 5 }) {
                0 => self.store(ty, &value),
                2 => format!(
                    "(block {} (br_if 0 {}) {})",
                    self.statements(0),
                    self.condition(1),
                    self.statements(0)
                ),
                3 => format!(
                    "(loop {} (br_if 0 (local.tee $again (i32.eqz (local.get $again)))))",
                    self.statements(depth - 1)
                ),
                _ => format!("(local.set {} {value})", self.local(ty)),
            }
        };
        (0..4).map(statement).collect()
    }
}

fn plain(ty: usize) -> &'static str {
    ["f32", "f64", "v128", "v128"][ty]
}

/// A module that runs these bodies as it starts.
fn module(bodies: &[String]) -> Vec<u8> {
    let mut text = String::from("(module (memory (export \"memory\") 1)");
    let mut locals = String::new();
    let mut start = String::new();
    for ty in ["f32", "f64", "v128"] {
        text += &format!("(func ${ty} (param {ty}) (result {ty}) (return (local.get 0)))");
        for nth in 0..3 {
            locals += &format!("(local ${ty}_{nth} {ty})");
        }
    }
    for (nth, number) in NUMBERS.iter().enumerate() {
        start += &format!("(f32.store (i32.const {}) (f32.const {number}))", 4 * nth);
        start += &format!("(f64.store (i32.const {}) (f64.const {number}))", 64 + 8 * nth);
    }
    text += &format!("(func $fill {start})");
    start = "(call $fill)".into();
    for (nth, body) in bodies.iter().enumerate() {
        text += &format!("(func $body{nth} (param $again i32) {locals} {body})");
        start += &format!("(call $body{nth} (i32.const 0))");
    }
    wat::parse_str(format!("{text}\n(func $start {start}) (start $start))")).unwrap()
}

#[test]
fn random_programs_cannot_tell_it_from_replacing_every_nan() {
    for seed in 0..4 {
        let mut writer = Writer { random: seed << 32, stores: 0 };
        let module = module(&(0..150).map(|_| writer.statements(1)).collect::<Vec<_>>());
        let expected = run(&module, true);
        assert!(run(&rewritten(&module), false) == expected, "seed {seed}");
        assert!(run(&module, false) != expected, "seed {seed} shows no NaN");
    }
}

#[test]
fn every_kind_of_arithmetic_gives_the_canonical_nan() {
    let mut writer = Writer::default();
    let mut bodies = Vec::new();
    for (ty, name) in TYPES.iter().enumerate() {
        let nan = format!("({}.load (i32.const {}))", plain(ty), 64 * (ty % 2));
        let relaxed =
            [("relaxed_min", 2), ("relaxed_max", 2), ("relaxed_madd", 3), ("relaxed_nmadd", 3)];
        let operations =
            UNARY.map(|name| (name, 1)).into_iter().chain(BINARY.map(|name| (name, 2)));
        for (operation, operands) in operations.chain(relaxed.into_iter().filter(|_| ty >= 2)) {
            bodies
                .push(writer.store(ty, &format!("({name}.{operation} {})", nan.repeat(operands))));
        }
    }
    let module = module(&bodies);
    let memory = run(&rewritten(&module), false);
    assert_eq!(memory[256 + 16..][..4], NAN_32.to_le_bytes());
    assert!(memory == run(&module, true));
}

#[test]
fn only_results_that_can_be_seen_are_replaced() {
    let replaced = |body: &str| {
        let module = wat::parse_str(format!(
            "(module (memory 1) (func (param $x f32) (local $y f32) {body}))"
        ))
        .unwrap();
        let count = |payload| match payload {
            Ok(Payload::CodeSectionEntry(body)) => Flow::of(&body).unwrap().exposed().len(),
            _ => 0,
        };
        Parser::new(0).parse_all(&module).map(count).sum::<usize>()
    };
    let square = "(local.set $y (f32.mul (local.get $x) (local.get $x)))";
    assert_eq!(
        replaced(&format!("{square} (block (br_if 0 (f32.lt (local.get $y) (f32.const 1))))")),
        0
    );
    assert_eq!(replaced(&format!("{square} (block (f32.store (i32.const 0) (local.get $y)))")), 1);
    let root = "(local.set $y (f32.sqrt (f32.neg (local.get $y))))";
    assert_eq!(
        replaced(&format!("{square} {root} (block (f32.store (i32.const 0) (local.get $y)))")),
        1
    );
}
