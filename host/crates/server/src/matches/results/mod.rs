//! How a match's result gets from the match into the database, once, whatever fails on the way.
//!
//! The `referee` of a rated match decides what leaving it costs. The match puts its result in the
//! `outbox`, which is on the disk, and only then shows it to the players. The lobby stores what it
//! finds there, and then has it removed. In a cluster each node has an outbox, whose results reach
//! the lobby through Valkey.

mod outbox;
mod referee;

pub use outbox::{Outbox, RESULTS, decode_result, encode_result};
pub use referee::{Dismissal, Referee};
