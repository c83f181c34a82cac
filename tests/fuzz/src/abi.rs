//! The canonical ABI and the host's imports, against a guest that makes the fuzzer's [`Move`]s.
//!
//! The first byte chooses the string encoding and a [`Scenario`]. The rest are the moves.

use std::sync::{Arc, LazyLock};

use retick_script::wit::batch::Command;
use retick_script::wit::types::Value;
use retick_script::{Candidate, Comparison, Condition, Mode, Scorer, Script};
use retick_sim::{Match, Swap};
use wit_component::StringEncoding;
use xxhash_rust::xxh3::xxh3_64;

use crate::components::{self, ENCODINGS, IMPORTS, SCORING, SMALL};
use crate::game::{self, Game};
use crate::guest::{self, Move, SCRATCH};
use crate::input;

const FRAMES: usize = 3;

/// Which exports the host calls.
#[derive(Clone, Copy)]
enum Scenario {
    /// `run-in-buffer`, in a match. Only in a match may a script use the imports of the world.
    Frames,
    /// `run`, in a match that has no fast path.
    PlainFrames,
    /// A frame, and then `save` and `load` in a swap.
    Swap,
    /// `describe`, and then `run-with-lists` under the manifest that it gave.
    Describe,
    Define,
    /// `attributes` and `rate`.
    Score,
    /// The start of a composed script, which may call what the host gives to its adapters.
    Composed,
}

const SCENARIOS: [Scenario; 7] = [
    Scenario::Frames,
    Scenario::PlainFrames,
    Scenario::Swap,
    Scenario::Describe,
    Scenario::Define,
    Scenario::Score,
    Scenario::Composed,
];

/// What is slow to make, in one string encoding.
struct Fixture {
    game: Game,
    swap: Swap,
    small_script: Vec<u8>,
    scoring: Arc<Script>,
    composed: Arc<Script>,
}

static FIXTURES: LazyLock<[Fixture; 3]> = LazyLock::new(|| ENCODINGS.map(Fixture::new));

pub fn run(input: &[u8]) {
    let Some((&mode, moves)) = input.split_first() else { return };
    let mode = usize::from(mode);
    let fixture = &FIXTURES[mode % ENCODINGS.len()];
    guest::play(&input::decode_each(moves));
    match SCENARIOS[mode / ENCODINGS.len() % SCENARIOS.len()] {
        Scenario::Frames => run_frames(&mut fixture.start()),
        Scenario::PlainFrames => run_frames(&mut fixture.start_plain()),
        Scenario::Swap => fixture.swap(),
        // Loading a script is so slow that this would take nearly all the time, so most such inputs
        // are skipped.
        Scenario::Describe if !xxh3_64(input).is_multiple_of(8) => {}
        Scenario::Describe => fixture.describe(),
        Scenario::Define => fixture.define(),
        Scenario::Score => fixture.score(),
        Scenario::Composed => _ = Scorer::new("scoring", fixture.composed.clone()),
    }
}

impl Fixture {
    fn new(encoding: StringEncoding) -> Self {
        let game = Game::full(encoding);
        let swap = game.swap(encoding);
        let small_script = components::component(SMALL, encoding);
        let scoring = game.engine.script(&components::component(SCORING, encoding)).unwrap();
        // Only a scoring script is loaded without a call of an export.
        let composed = game.engine.script(&components::composed("scorer")).unwrap();
        Self { game, swap, small_script, scoring, composed }
    }

    fn start(&self) -> Match {
        self.game.start(&self.game.launch).unwrap()
    }

    fn start_plain(&self) -> Match {
        let mut launch = self.game.launch.clone();
        launch.simulation = 1;
        self.game.start(&launch).unwrap()
    }

    fn swap(&self) {
        let mut game = self.start();
        game.prepare(&self.swap).unwrap();
        // The swap itself is valid, and a script's fault is no error of the match.
        game.step(&game::log(&game, vec![self.swap.entry()])).unwrap();
        game.step(&game::log(&game, Vec::new())).unwrap();
    }

    fn describe(&self) {
        // Nothing holds this script, so the engine loads it again each time.
        let Some(small) = Game::of(&self.game.engine, &self.small_script) else { return };
        if let Some(mut game) = small.start(&small.launch) {
            run_frames(&mut game);
        }
    }

    fn define(&self) {
        let text = Value::Text("é🎲".into());
        let parameters = [Value::Integer(-1), Value::Number(0.5), Value::Flag(true), text];
        _ = self.game.script.define(&parameters);
    }

    fn score(&self) {
        let Ok(mut scorer) = Scorer::new("scoring", self.scoring.clone()) else { return };
        let candidates = [Candidate {
            variant: "game".into(),
            mod_name: "é".into(),
            mode: Mode::Duel,
            players: 2,
            map: "yard".into(),
            map_tags: vec!["🎲".into(), String::new()],
        }];
        let conditions = [
            Condition::None,
            Condition::Number(Comparison::Less, 3.0),
            Condition::Name("é".into()),
        ];
        for condition in &conditions {
            _ = scorer.rate(0, condition, &candidates);
        }
    }
}

fn run_frames(game: &mut Match) {
    for _ in 0..FRAMES {
        game.step(&game::log(game, Vec::new())).unwrap();
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    check_that_the_guest_behaves();
    let seed = |encoding: usize, scenario: Scenario, moves: &[Move]| {
        let mode = scenario as usize * ENCODINGS.len() + encoding;
        input::with_mode(mode as u8, &input::encode_each(moves))
    };
    let mut seeds = Vec::new();
    for encoding in 0..ENCODINGS.len() {
        let damage = [
            Move::BadBlock { after: 200, address: u32::MAX - 7 },
            Move::Store { word: 300, value: 1 << 31 | 1 },
            Move::Write { address: SCRATCH as u16, bytes: b"h\0\xff\xd8".into() },
            Move::ReturnValue(SCRATCH),
        ];
        for scenario in SCENARIOS {
            seeds.push(seed(encoding, scenario, &[]));
            seeds.push(seed(encoding, scenario, &damage));
            seeds.push(seed(encoding, scenario, &damage[..2]));
        }
        seeds.push(seed(encoding, Scenario::Frames, &[&game::busy_frame()[..]; FRAMES].concat()));
        seeds.push(seed(encoding, Scenario::PlainFrames, &game::busy_frame()));
        // Each kind of command, with each number of words that some kind takes.
        for kind in 0..Command::CASES.len() as u32 {
            for count in [0, 1, 3, 6] {
                let command = [vec![kind, count], vec![1; count as usize]].concat();
                seeds.push(seed(encoding, Scenario::Frames, &[Move::ReturnCommands(command)]));
            }
        }
        seeds.push(seed(encoding, Scenario::Swap, &game::busy_frame()));
        // These three would fail with zeros. WASI's handle for a pollable that is ready is 5.
        let calls = [
            Move::call("referee.finish", &[SCRATCH, 2]),
            Move::call("poll.[method]pollable.block", &[5]),
            Move::Write { address: SCRATCH as u16, bytes: vec![5] },
            Move::call("poll.poll", &[SCRATCH, 1, SCRATCH]),
        ];
        seeds.push(seed(encoding, Scenario::Frames, &calls));
        for import in 0..4 {
            let call = Move::Call { import, arguments: vec![SCRATCH.into(), 4, 0] };
            seeds.push(seed(encoding, Scenario::Composed, &[call]));
        }
        for import in IMPORTS.iter() {
            // Zeros are valid as most arguments, and so the fuzzer begins past the checks.
            seeds.push(seed(encoding, Scenario::Frames, &[Move::call(import, &[0; 8])]));
        }
    }
    seeds
}

/// If the guest's image no longer fitted the WIT, every input would stop at the first check.
fn check_that_the_guest_behaves() {
    for fixture in &*FIXTURES {
        let mut game = fixture.start();
        for _ in 0..FRAMES {
            guest::play(&game::busy_frame());
            let report = game.step(&game::log(&game, Vec::new())).unwrap();
            assert!(report.faults.is_empty(), "{:?}", report.faults);
        }
        assert_eq!(fixture.game.script.define(&[]).unwrap().maps, ["yard"]);
        assert_eq!(fixture.game.script.kept().unwrap().len(), 1);
        assert_eq!(Scorer::new("scoring", fixture.scoring.clone()).unwrap().attributes().len(), 1);
        assert!(Game::of(&fixture.game.engine, &fixture.small_script).is_some());
    }
}
