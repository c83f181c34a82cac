//! A match: the entity store, the schedule, the frame, rollback, snapshots, saves, recordings and
//! reports.

mod access;
mod batch;
pub mod bench;
mod call;
mod choices;
mod clock;
mod column;
mod controls;
mod corruption;
mod dedup;
mod desync;
mod diff;
mod error;
mod extras;
mod fork;
mod format;
mod frame;
mod game;
mod grid;
mod join;
mod launch;
mod map;
mod match_state;
mod migrate;
mod name_table;
mod options;
mod output;
mod plan;
mod recording;
mod records;
mod replayer;
mod report;
mod ruleset;
mod runner;
mod save;
mod schedule;
mod schema;
mod secrets;
mod seeded;
mod small_map;
mod snapshot;
mod state;
mod supplement;
mod swap;
mod terrain;
mod test_bed;

pub use clock::Clock;
pub use column::{Column, Entity, Row};
pub use controls::{Control, ControlKind};
pub use corruption::{Corruption, Damage};
pub use desync::{DesyncReport, RecentFrames};
pub use diff::{Diagnosis, Difference};
pub use error::MatchError;
pub use format::FormatError;
pub use game::{Match, RulesetError, Usage};
pub use launch::{
    DATA_EXTENSIONS, ExpectedValue, FRAME_MS, Launch, LaunchError, LeavePolicy, MAP_ASSET_PREFIX,
    MAX_SCRIPTS, NamedFile, ParameterValue, Player, REWIND_MS, SIMULATION_VERSION, ScriptUse,
};
pub use map::{Map, Rect};
pub use options::MatchOptions;
pub use plan::{LinkError, LinkPlan};
pub use recording::{Recorder, Recording};
pub use records::{Conclusion, RecordUpdate, Settlement};
pub use replayer::Replayer;
pub use report::{Cost, Event, Fault, LogLine, Outcome, Report};
pub use ruleset::Ruleset;
pub use save::Save;
pub use schema::{Field, FieldKind, Schema};
pub use secrets::Audience;
pub use seeded::SeededInputs;
pub use snapshot::Snapshot;
pub use swap::{LINE_UPS, Swap, SwapChange, SwapFate, changed_settings};
pub use terrain::Terrain;
pub use test_bed::TestBed;
