//! The engine through its public interface, with real components.

mod cli;
mod faults;
mod files;
mod frame;
mod layers;
mod loading;
mod rollback;
mod support;
mod swap;
mod variants;
