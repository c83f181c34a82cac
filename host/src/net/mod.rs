//! Matches played between machines.

pub mod simulated;
