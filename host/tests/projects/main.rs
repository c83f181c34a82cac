//! The modder's commands and the loading of core modules, as far as they go without other
//! languages' toolchains.

mod commands;
mod export;
mod modules;
mod sources;
