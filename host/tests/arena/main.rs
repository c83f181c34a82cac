//! The built-in `arena` and its add-ons, played through the library with made-up inputs.

mod add_ons;
mod bots;
mod bout;
mod combat;
mod movement;
mod rounds;
