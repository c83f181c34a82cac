//! What whole genres need: secrets, choices, options, records and the team hook.
#![cfg(feature = "server")]

mod launch_files;
mod records;
mod secrets;
mod serving;
mod support;
mod teams;
mod tools;
