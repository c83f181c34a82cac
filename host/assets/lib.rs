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

/// Lua 5.4, as a component that can become any script. `interpreters/build` makes this and the next
/// two.
pub static LUA: &[u8] = include_bytes!("interpreters/lua.wasm");

/// QuickJS-ng, likewise.
pub static QUICKJS: &[u8] = include_bytes!("interpreters/quickjs.wasm");

/// A component that removes the types from TypeScript.
pub static TYPESCRIPT: &[u8] = include_bytes!("interpreters/typescript.wasm");

/// The licences of all that is in [`LUA`], which each script that is made with it carries.
pub static LUA_LICENCE: &str = include_str!("interpreters/lua.licence");

/// The same for [`QUICKJS`].
pub static QUICKJS_LICENCE: &str = include_str!("interpreters/quickjs.licence");
