//! The engine through its public interface, with real components.

mod cli;
mod fast_path;
mod faults;
mod files;
mod frame;
mod loading;
mod rollback;
mod swap;
mod variants;
