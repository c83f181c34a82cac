//! A match that gives random answers of the right shape, and notes every call.

use std::borrow::Cow;

use heck::ToKebabCase;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use retick_script::wit::players::{ControlState, LeaveReason, Player};
use retick_script::wit::profiles::{Profile, Selection, Tally};
use retick_script::wit::space::{Hit, Marker, Neighbour, Terrain};
use retick_script::wit::types::{Rect, Value, Vec2};
use retick_script::wit::{Field, FieldKind, Manifest};
use retick_script::{ImportResult, Metered, World};
use wasmtime::component::Val;

use crate::values::ToVal;

/// Between them, they take every path of every string encoding.
const TEXTS: [&str; 6] = ["", "Ada", "Zoë", "café 水", "水", "🎲 on"];

/// One call of an import.
#[derive(Debug)]
pub struct Exchange {
    pub name: String,
    pub arguments: Vec<Val>,
    pub answer: Val,
}

pub struct RandomWorld {
    manifest: Manifest,
    random: TestRng,
    pub exchanges: Vec<Exchange>,
}

impl RandomWorld {
    pub fn new(manifest: &Manifest) -> Self {
        let random = TestRng::from_seed(RngAlgorithm::XorShift, &[7; 16]);
        Self { manifest: manifest.clone(), random, exchanges: Vec::new() }
    }

    pub fn below(&mut self, end: u32) -> u32 {
        self.random.next_u32() % end
    }

    pub fn text(&mut self) -> String {
        TEXTS[self.below(TEXTS.len() as u32) as usize].into()
    }

    /// So many rows of a component.
    pub fn component_rows(&mut self, component: u32, count: usize) -> Vec<u32> {
        let fields = self.manifest.components.get(component as usize).map(|it| it.fields.clone());
        self.rows(fields, count)
    }

    /// A few entities, in rising order.
    pub fn entities(&mut self) -> Vec<u32> {
        (1..6).filter(|_| self.flag()).collect()
    }

    fn flag(&mut self) -> bool {
        self.below(2) == 1
    }

    fn float(&mut self) -> f32 {
        self.below(160) as f32 / 8.0
    }

    fn point(&mut self) -> Vec2 {
        Vec2 { x: self.float(), y: self.float() }
    }

    fn rect(&mut self) -> Rect {
        let min = self.point();
        Rect { min, max: Vec2 { x: min.x + 2.0, y: min.y + 3.0 } }
    }

    fn several<T>(&mut self, least: u32, make: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..least + self.below(3)).map(|_| make(self)).collect()
    }

    /// What the script has not declared has one word to a row.
    fn rows(&mut self, fields: Option<Vec<Field>>, count: usize) -> Vec<u32> {
        let Some(fields) = fields else { return (0..count).map(|_| self.below(999)).collect() };
        let mut words = Vec::new();
        for field in fields.iter().cycle().take(count * fields.len()) {
            words.extend(field.initial.iter().map(|initial| match field.kind {
                FieldKind::Text => *initial,
                FieldKind::Float => self.float().to_bits(),
                _ => self.below(2),
            }));
        }
        words
    }

    fn row(&mut self, component: u32) -> Option<Words> {
        (self.below(20) > 0).then(|| self.component_rows(component, 1).into())
    }

    fn column(&mut self, component: u32) -> (Words, Words) {
        let entities = self.entities();
        let rows = self.component_rows(component, entities.len());
        (entities.into(), rows.into())
    }

    fn effect_rows(&mut self, effect: u32) -> Words {
        let fields = self.manifest.effects.get(effect as usize).map(|it| it.fields.clone());
        let count = self.below(3) as usize;
        self.rows(fields, count).into()
    }

    fn value(&mut self, parameter: u32) -> Value {
        if let Some(declared) = self.manifest.parameters.get(parameter as usize) {
            return declared.default.clone();
        }
        match self.below(5) {
            0 => Value::Integer(self.random.next_u64() as i64),
            1 => Value::Number(self.float().into()),
            2 => Value::Flag(self.flag()),
            _ => Value::Text(self.text()),
        }
    }

    fn terrain(&mut self) -> Terrain {
        Terrain {
            name: self.text(),
            size: Vec2 { x: 24.0, y: 24.0 },
            walls: self.several(0, Self::rect),
            starts: self.several(2, Self::point),
            start_boxes: self.several(0, Self::rect),
            markers: self.several(0, |world| Marker { name: world.text(), at: world.point() }),
        }
    }

    fn profile(&mut self) -> Profile {
        let selection = |world: &mut Self| Selection {
            name: world.text(),
            picks: world.several(0, Self::text),
        };
        let tally =
            |world: &mut Self| Tally { name: world.text(), value: world.random.next_u64() as i64 };
        Profile {
            options: self.several(0, selection),
            rating: self.flag().then(|| self.float()),
            party: self.flag().then(|| self.below(4)),
            tallies: self.several(0, tally),
        }
    }

    fn player(&mut self) -> Player {
        let left = [None, Some(LeaveReason::Quit), Some(LeaveReason::Lost)][self.below(3) as usize];
        Player { name: self.text(), team: self.below(2), computer: self.flag(), left }
    }
}

impl Metered for RandomWorld {
    fn take_cost(&mut self) -> u64 {
        0
    }
}

type Words = Cow<'static, [u32]>;

/// Implements each method by an expression, in which `$world` is `self`.
macro_rules! answers {
    ($world:ident; $($name:ident($($argument:ident: $ty:ty),*) -> $result:ty = $answer:expr;)*) => {
        impl World for RandomWorld {$(
            fn $name(&mut self, $($argument: $ty),*) -> ImportResult<$result> {
                let $world = self;
                let answer: $result = $answer;
                $world.exchanges.push(Exchange {
                    name: stringify!($name).to_kebab_case(),
                    arguments: vec![$($argument.val()),*],
                    answer: answer.val(),
                });
                Ok(answer)
            }
        )*}
    };
}

answers! {
    world;
    apply(commands: &[u32]) -> () = ();
    frame_ms() -> u32 = 16;
    seed() -> u64 = world.random.next_u64();
    parameter(parameter: u32) -> Value = world.value(parameter);
    retiring() -> bool = world.below(50) == 0;
    get(entity: u32, component: u32) -> Option<Words> = world.row(component);
    all(component: u32) -> (Words, Words) = world.column(component);
    set(entity: u32, component: u32, row: &[u32]) -> () = ();
    remove(entity: u32, component: u32) -> () = ();
    spawn() -> u32 = 2 + world.below(4);
    despawn(entity: u32) -> () = ();
    exists(entity: u32) -> bool = world.flag();
    get_seen(seat: u32, entity: u32, component: u32) -> Option<Words> = world.row(component);
    all_seen(seat: u32, component: u32) -> (Words, Words) = world.column(component);
    post(effect: u32, row: &[u32]) -> () = ();
    pending(effect: u32) -> Words = world.effect_rows(effect);
    settle(effect: u32, rows: &[u32]) -> () = ();
    applied(effect: u32) -> Words = world.effect_rows(effect);
    emit(event: u32, row: &[u32]) -> () = ();
    emit_secretly(event: u32, row: &[u32], secret: &[u32]) -> () = ();
    read_file(name: Cow<'_, str>) -> Cow<'static, [u8]> = world.text().into_bytes().into();
    get_profile(seat: u32) -> Profile = world.profile();
    get_terrain() -> Terrain = world.terrain();
    raycast(start: Vec2, end: Vec2) -> Option<Hit> = world
        .flag()
        .then(|| Hit { at: world.point(), normal: world.point(), distance: world.float() });
    within(centre: Vec2, radius: f32, component: u32, limit: u32) -> Vec<Neighbour> =
        world.several(0, |world| Neighbour { entity: 2 + world.below(4), at: world.point() });
    roster() -> Vec<Player> = world.several(2, RandomWorld::player);
    control(seat: u32, control: u32) -> ControlState =
        ControlState { active: world.flag(), at: world.point(), origin: world.point() };
    operating(control: u32) -> Words = (0..2).filter(|_| world.flag()).collect();
    drive(seat: u32, control: u32, state: ControlState) -> () = ();
    progress(fraction: f32) -> () = ();
    finish(ranks: &[u32]) -> () = ();
}
