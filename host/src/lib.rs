//! Game rules as WebAssembly components, with exact rollback.
//!
//! The goals, in order: every machine computes the same match; nothing from a script, a file or a
//! packet brings the host down; a modder writes no line for rollback; and it is fast.
//!
//! ```
//! use retick::{Engine, EngineOptions, Frame, Library, Match, MatchOptions, SeededInputs};
//!
//! let engine = Engine::new(EngineOptions::default())?;
//! let library = Library::builtin(&engine);
//! let launch = library.variant("arena")?.launch_for(2, 7)?;
//! let mut game = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;
//!
//! let inputs = SeededInputs::new(&game, 1);
//! for frame in (0..200).map(Frame) {
//!     game.step(&inputs.log(frame))?;
//! }
//! let checksum = game.checksum(Frame(200))?;
//!
//! // Go back eight frames, scripts' memory and all, and arrive at the same state.
//! game.rewind(Frame(192))?;
//! for frame in (192..200).map(Frame) {
//!     game.step(&inputs.log(frame))?;
//! }
//! assert_eq!(game.checksum(Frame(200))?, checksum);
//!
//! for (entity, position) in game.column("position").into_iter().flat_map(|column| column.rows()) {
//!     println!("{entity} is at {:?}", position.point("at"));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | Loading games | [`Engine`], [`Library`], [`Variant`] and [`Launch`] |
//! | Running one, with rollback | [`Match`], [`FrameLog`] and [`Clock`] |
//! | Playing and drawing it, here or on a server | [`client`] |
//! | Reading its state | [`Column`], [`Event`] and [`Map`] |
//! | Files | [`Snapshot`], [`Save`], [`Recorder`] and [`Recording`] |
//! | Other scripts in a running match | [`Swap`] |
//! | Playing between machines | [`net`], and with the feature `client`, `net::quic` |
//! | Forming matches | [`queue`] |
//! | All of it, with a page | `server`, with the feature of that name |
//!
//! What these pages show is stable. What they leave out, such as the `retick-*` crates that this
//! one re-exports, may change in any release. Options are `#[non_exhaustive]`: take the default,
//! and set fields. What `serde` writes for a type is not a stable format, so keep a match in one of
//! the files above.

#![warn(missing_docs)]

pub mod client;
pub mod net;
pub mod queue;

/// The game server: the page, the queue behind it, and the matches.
#[cfg(feature = "server")]
pub mod server {
    pub use retick_server::{Config, Server, ServerError};
}

pub use retick_core::content::{Content, ContentHash, ParseHashError, ScriptHash};
pub use retick_core::log::{
    Action, Checksum, Choice, Entry, Frame, FrameLog, Input, LeaveReason, MAX_CHOICE_BYTES,
    MAX_NAME_BYTES, MAX_SEATS, NetMode, Point, Recovery, SaveNumber, Seat,
};
pub use retick_core::profile::{Options, Profile, Record};
pub use retick_core::toml_file::FileError;
pub use retick_library::{Library, LineUp, PlayerOption, Variant};
pub use retick_script::{
    Engine, EngineOptions, Job, Limits, LogLevel, Mode, ScriptError, Threads, Tracking,
};
pub use retick_sim::{
    Audience, Clock, Column, Conclusion, Control, ControlKind, DesyncReport, Entity, Event, Fault,
    Field, FieldKind, FormatError, Launch, LeavePolicy, LogLine, Map, Match, MatchError,
    MatchOptions, NamedFile, Outcome, ParameterValue, Player, RecordUpdate, Recorder, Recording,
    Rect, Replayer, Report, Row, SIMULATION_VERSION, Save, Schema, ScriptUse, SeededInputs,
    Settlement, Snapshot, Swap, SwapChange, SwapFate, Usage,
};
