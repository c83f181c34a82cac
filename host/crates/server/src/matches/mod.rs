//! Matches that run on this machine, whether it is a whole server or a node.

mod monitor;
pub(crate) mod results;
pub(crate) mod resume;
pub(crate) mod room;
pub mod runner;
pub(crate) mod seats;
pub mod view;
