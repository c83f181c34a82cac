//! A bad network in virtual time, and a match played over it. The same seed gives the same run.

mod cable;
mod presses;
mod trial;

pub use cable::{Cable, Conditions, Direction, Outage, Path};
pub use presses::Presses;
pub use trial::{Machine, Trial};
