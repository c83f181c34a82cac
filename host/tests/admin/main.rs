//! Hot swap and the admin's routes, on the real binary.

#![cfg(feature = "server")]

#[cfg(unix)]
mod compiling;
mod guard;
#[cfg(target_os = "linux")]
mod leaks;
mod orders;
mod packs;
mod sources;
mod versions;
mod vetting;
mod watcher;
