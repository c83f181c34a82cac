//! The lobby in virtual time.

mod ratings;
mod simulation;
