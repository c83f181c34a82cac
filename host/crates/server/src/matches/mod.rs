//! Matches that run on this machine, whether it is a whole server or a node.

pub(crate) mod attendees;
pub(crate) mod host;
pub(crate) mod local_host;
mod monitor;
pub(crate) mod results;
pub(crate) mod resume;
pub mod runner;
pub(crate) mod seats;
pub mod view;
