//! Scripts in every language, built with the real toolchains. `tests/run languages` installs those
//! and runs this.

mod examples;
mod guild;
mod no_sdk;
mod play;
mod projects;
mod tour;
mod tutorial;
