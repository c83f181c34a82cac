//! A bad network in virtual time. The same seed gives the same run.

mod cable;

pub use cable::{Cable, Conditions, Direction, Outage, Path};
