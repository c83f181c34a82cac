//! The queue, with the shipped scoring script, in virtual time.

mod command;
mod faults;
mod files;
mod holds;
mod model;
mod people;
mod properties;
mod ratings;
mod stage;
mod text;
