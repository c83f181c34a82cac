//! The queue, with the shipped scoring script, in virtual time.

mod faults;
mod files;
mod holds;
mod people;
mod properties;
mod ratings;
mod stage;
mod text;
