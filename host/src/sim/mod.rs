//! A match: the entity store, the schedule, the frame, rollback, snapshots and recordings.

mod call;
mod clock;
mod column;
mod controls;
mod error;
mod format;
mod frame;
mod game;
mod grid;
mod join;
mod launch;
mod map;
mod once;
mod plan;
mod recording;
mod report;
mod schedule;
mod schema;
mod seeded;
mod snapshot;
mod state;

pub use clock::Clock;
pub use column::{Column, Entity, Row};
pub use controls::{Control, ControlKind};
pub use error::MatchError;
pub use format::FormatError;
pub use game::{Match, MatchOptions};
pub(crate) use launch::{FRAME_MS, MAX_SCRIPTS, REWIND_MS};
pub use launch::{Launch, LeavePolicy, NamedFile, NetMode, Player, Recovery, SIMULATION_VERSION, ScriptUse, Value};
pub use map::{Map, Rect};
pub(crate) use plan::Plan;
pub use recording::{Recorder, Recording};
pub use report::{Event, Fault, Line, Outcome, Report};
pub use schema::{Field, FieldKind, Schema};
pub use seeded::SeededInputs;
pub use snapshot::Snapshot;
