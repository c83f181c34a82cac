//! A modder's project: a folder with `retick.toml`, and the sources of one script in `src`.

mod manifest;
mod sources;

pub use manifest::{Choice, Language, MANIFEST, Manifest, ScriptKind};
pub use sources::{code_under, is_source_project, script_sources, test_sources};
