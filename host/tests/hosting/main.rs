//! Running `retick serve` in public: limits, HTTPS, a real nginx, privacy, storage, the drain and
//! backups.
//!
//! Clients tell themselves apart by the addresses from 127.0.0.2 up, which only Linux has ready.

#![cfg(all(feature = "server", target_os = "linux"))]

mod backup;
mod drain;
mod https;
mod limits;
mod private;
mod proxy;
mod storage;
mod support;
