//! The lobby bot in the real binary: on IRC with a real ngircd and ircu, and on the Spring protocol
//! with a mock.
#![cfg(all(feature = "server", unix))]

mod irc;
mod ircu;
mod mock;
mod spring;
mod support;
