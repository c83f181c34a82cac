//! A lobby, several nodes and a store, all real processes on loopback.
#![cfg(all(feature = "server", unix))]

mod clients;
mod failures;
mod full_store;
mod play;
mod records;
mod rig;
