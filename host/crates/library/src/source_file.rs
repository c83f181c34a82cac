//! Source in a library: a lone `.lua`, `.js` or `.ts` file, or a project in one of those languages.

use std::path::{Path, PathBuf};

use retick_core::toml_file::FileError;
use retick_script::source::{SourceLanguage, Sources};

use crate::files::{File, Form, Key, Role};
use crate::project::{self, Language, MANIFEST, Manifest};

/// What a script's text has at least one of, once white space and brackets are taken out and all
/// quotes are double.
const SIGNS_OF_A_SCRIPT: [&str; 5] = [
    r#"require"retick""#,
    r#"from"retick""#,
    r#"sdk/retick.js""#,
    "functionrules",
    "functionattributes",
];

/// The language of a file, by its extension.
pub fn language_of(path: &Path) -> Option<SourceLanguage> {
    let name = path.file_name()?.to_string_lossy();
    // Such a file has only types.
    if name.ends_with(".d.ts") { None } else { SourceLanguage::of(&name) }
}

/// Whether a source file is meant as a script, and is not a tool's config or the like. A script
/// with a mistake must count, so that the mistake is reported. So this looks only at words.
pub fn looks_like_a_script(bytes: &[u8]) -> bool {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let kept = text.chars().filter(|letter| !letter.is_whitespace() && *letter != '(');
    let text: String = kept.map(|letter| if letter == '\'' { '"' } else { letter }).collect();
    SIGNS_OF_A_SCRIPT.iter().any(|sign| text.contains(sign))
}

/// Whether a path is that of a project's manifest, or of a server's config.
pub fn is_manifest(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name == MANIFEST)
}

/// The key of the script that a manifest's project has, if the host can make that from source.
pub fn project_key(manifest: &Path) -> Option<Key> {
    let root = manifest.parent()?;
    if !project::is_source_project(root) {
        return None;
    }
    let name = match Manifest::read(manifest) {
        Ok(manifest) if !manifest.language.is_built_in() => return None,
        Ok(manifest) => manifest.script_name().to_owned(),
        // Reading it as a script then reports the mistake, under the name that it usually has.
        Err(_) => Key::of(Path::new(root.file_name()?).with_extension("wasm").as_path())?.name,
    };
    Some(Key::new(Role::Script, &name))
}

/// The files whose changes change what a path in a library gives: the path itself, and the sources
/// of a project.
pub fn parts_of(path: &Path) -> Vec<PathBuf> {
    let mut parts = vec![path.to_owned()];
    if is_manifest(path) {
        let extensions = [Language::Lua, Language::Js].map(Language::extensions).concat();
        parts.extend(project::code_under(&path.with_file_name("src"), &extensions));
    }
    parts
}

impl File {
    /// A lone source file as a script. Faults call it by the last part of its path.
    pub fn of_source(origin: String, path: &Path, bytes: &[u8]) -> Self {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let sources = Sources::lone(&name, bytes).map_err(|why| FileError::new(&origin, why));
        let bytes = sources.map(|sources| sources.to_bytes().into());
        Self { form: Form::Source, ..Self::new(origin, bytes) }
    }

    /// The sources of a manifest's project as a script.
    pub(crate) fn of_project(origin: String, path: &Path) -> Self {
        let sources = Manifest::read(path).and_then(|manifest| {
            let root = path.parent().unwrap_or(path);
            project::script_sources(root, &manifest).map_err(|why| FileError::new(&origin, why))
        });
        let bytes = sources.map(|sources| sources.to_bytes().into());
        Self { form: Form::Project, ..Self::new(origin, bytes) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tools_file_is_not_taken_for_a_script() {
        for script in [
            "local rt = require 'retick'",
            "local rt = require(\n\"retick\")",
            "import { Hurt } from 'retick';",
            "import * as sdk from \"../sdk/retick.js\"",
            "export function rules (rules) { oops",
        ] {
            assert!(looks_like_a_script(script.as_bytes()), "{script}");
        }
        for other in ["export default [{ rules: {} }];", "spawn('retick', ['serve'])", ""] {
            assert!(!looks_like_a_script(other.as_bytes()), "{other}");
        }
    }
}
