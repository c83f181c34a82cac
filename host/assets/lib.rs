//! Files of the repository that the library and the binary carry. `build.rs` gathers them.

use include_dir::{Dir, include_dir};

/// The contract between the host and scripts.
pub static WIT: Dir<'_> = include_dir!("$OUT_DIR/gathered/wit");

/// A folder for each language, which `retick new` copies into a project.
pub static SDK: Dir<'_> = include_dir!("$OUT_DIR/gathered/sdk");

/// The sources that a new project starts with.
pub static TEMPLATES: Dir<'_> = include_dir!("$OUT_DIR/gathered/templates");

/// The built-in games, laid out as a scripts folder.
pub static GAMES: Dir<'_> = include_dir!("$OUT_DIR/gathered/scripts");
