//! Hot swap and the admin's routes, on the real binary.

#![cfg(feature = "server")]

#[allow(dead_code)]
#[path = "../server/harness.rs"]
mod harness;
#[path = "../engine/support.rs"]
mod support;

#[cfg(unix)]
mod compiling;
mod depot;
mod guard;
#[cfg(target_os = "linux")]
mod leaks;
mod orders;
mod packs;
mod versions;
mod vetting;
mod watcher;
