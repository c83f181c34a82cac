//! Scripts that the host makes from Lua, JavaScript and TypeScript, with no toolchain.

mod errors;
mod folders;
mod interpreters;
mod scoring;
mod support;
