//! A small match of one fake script, which the targets attack from different sides.

use std::sync::Arc;

use retick_core::content::Content;
use retick_core::log::{Entry, FrameLog};
use retick_script::{Engine, Limits, Script};
use retick_sim::{
    Launch, LeavePolicy, Match, MatchOptions, NamedFile, ParameterValue, Player, ScriptUse,
    SeededInputs, Swap,
};
use wit_component::StringEncoding;

use crate::components::{self, FULL};
use crate::guest::{self, FakeRuntime, Move, SCRATCH};

pub const MAP: &str = "size = [20, 10]
walls = [[8, 2, 2, 4]]
starts = [[1, 1], [19, 9], [1, 9]]
start_boxes = [[1, 1, 4, 4], [15, 5, 4, 4]]
[markers]
well = [[10, 8]]
";

/// Between them they take each path of each string encoding.
const PLAYER_NAMES: [&str; 3] = ["Ada", "Zoë", "Zoë 🎲"];

/// What a match is started from.
pub struct Game {
    pub engine: Engine,
    pub launch: Launch,
    pub content: Content,
    /// The engine forgets a script that nothing holds.
    pub script: Arc<Script>,
}

impl Game {
    /// A game whose script has every import.
    pub fn full(encoding: StringEncoding) -> Self {
        guest::play(&[]);
        Self::of(&engine(encoding), &components::component(FULL, encoding)).unwrap()
    }

    /// The game of a variant script, unless that is refused.
    pub fn of(engine: &Engine, file: &[u8]) -> Option<Self> {
        let script = engine.script(file).ok()?;
        let mut content = Content::default();
        content.insert(file);
        let map = NamedFile::new("yard", content.insert(MAP.as_bytes()));

        let mut launch = Launch::blank("game", map);
        launch.frame_ms = 50;
        launch.rewind_ms = 100;
        launch.leave_policy = LeavePolicy::Remove;
        for (seat, name) in (0..).zip(PLAYER_NAMES) {
            let mut player = Player::computer(name.into(), seat % 2);
            player.computer = seat == 2;
            launch.players.push(player);
        }
        let declared = script.manifest.parameters.iter();
        let defaults = declared.map(|parameter| ParameterValue::from_wit(&parameter.default));
        launch.scripts.push(ScriptUse::new("game".into(), script.hash, defaults.collect()));
        Some(Self { engine: engine.clone(), launch, content, script })
    }

    /// A match of this launch, which may be another than the game's own.
    pub fn start(&self, launch: &Launch) -> Option<Match> {
        Match::new(&self.engine, launch, &self.content, options()).ok()
    }

    /// A swap to a new version of the script, which is handed the private state of the old.
    pub fn swap(&self, encoding: StringEncoding) -> Swap {
        let mut file = components::component(FULL, encoding);
        // A custom section without a name or contents gives it another hash.
        file.extend([0, 1, 0]);
        guest::play(&[]);
        let next = Self::of(&self.engine, &file).unwrap();
        let mut content = self.content.clone();
        content.insert(file);
        Swap::new(&self.engine, &self.launch, &next.launch, &content).unwrap()
    }
}

/// An engine of fake guests, with limits that a short input can reach.
pub fn engine(encoding: StringEncoding) -> Engine {
    let mut limits = Limits::default();
    limits.fuel = 100_000;
    limits.memory_bytes = 1 << 18;
    limits.output_bytes = 1 << 12;
    limits.entities = 16;
    limits.store_bytes = 1 << 10;
    Engine::with_runtime(Box::new(FakeRuntime { encoding }), limits)
}

pub fn options() -> MatchOptions {
    let mut options = MatchOptions::default();
    // The guests' moves are on this thread alone.
    options.fork_above_fuel = None;
    options
}

/// A log for the match's next frame, with these entries.
pub fn log(game: &Match, entries: Vec<Entry>) -> FrameLog {
    FrameLog { entries, ..SeededInputs::new(game, 1).log(game.frame()) }
}

/// The moves of one frame in which both systems behave well, and use every part of the state.
pub fn busy_frame() -> Vec<Move> {
    // The components, and then the rest, by their places in the guest's manifest.
    const POSITION: u32 = 0;
    const OWNER: u32 = 1;
    const DAMAGE: u32 = 0;
    const SPARK: u32 = 0;
    const RESULT: u32 = SCRATCH + 16;
    let far = 30f32.to_bits();
    vec![
        Move::call("entities.spawn", &[]),
        Move::call("entities.spawn", &[]),
        Move::call("entities.set", &[2, POSITION, SCRATCH, 2]),
        Move::call("entities.set", &[3, POSITION, SCRATCH, 2]),
        Move::call("entities.set", &[3, OWNER, SCRATCH, 1]),
        Move::call("entities.despawn", &[4]),
        Move::call("entities.get", &[2, POSITION, RESULT]),
        Move::call("history.all-seen", &[0, POSITION, RESULT]),
        Move::call("space.within", &[0, 0, far, POSITION, 4, RESULT]),
        Move::call("players.roster", &[RESULT]),
        Move::call("players.control", &[1, 0, RESULT]),
        Move::call("effects.post", &[DAMAGE, SCRATCH, 1]),
        Move::call("effects.post", &[DAMAGE, SCRATCH, 1]),
        Move::call("effects.applied", &[DAMAGE, RESULT]),
        Move::call("effects.emit", &[SPARK, SCRATCH, 1]),
        Move::Return,
        Move::call("effects.pending", &[DAMAGE, RESULT]),
        Move::call("effects.settle", &[DAMAGE, SCRATCH, 1]),
        Move::Return,
    ]
}
