//! Gathering the source files of a project in an interpreted language.
//!
//! Every player is sent a script's source. So only `src` is taken, with what it imports by name.

use std::fs;
use std::path::{Component, Path, PathBuf};

use retick_core::toml_file::FileError;
use retick_script::source::{MAX_SOURCE_BYTES, Product, SourceLanguage, Sources};

use super::{Language, Manifest, ScriptKind};
use crate::files::{MAX_ENTRIES, read_file};

/// This also ends a cycle of symbolic links.
const MAX_DEPTH: usize = 16;

/// Whether a folder has the main file of a script that the host can make by itself.
pub fn is_source_project(root: &Path) -> bool {
    let languages = [Language::Lua, Language::Js, Language::Ts];
    languages.iter().any(|language| root.join(language.main_file()).is_file())
}

/// The sources of a project's script.
pub fn script_sources(root: &Path, manifest: &Manifest) -> Result<Sources, FileError> {
    let mut sources = Sources::default();
    sources.product = Some(match manifest.kind {
        ScriptKind::Ability => Product::Ability,
        ScriptKind::Variant => Product::Variant,
        ScriptKind::Scoring => Product::Scoring,
    });
    add_folder(&mut sources, root, "src", manifest.language)?;
    // A project in either of JavaScript and TypeScript may have files of the other.
    let languages = match manifest.language {
        Language::Js | Language::Ts => [Language::Ts, Language::Js],
        other => [other; 2],
    };
    let mut mains = languages.into_iter().map(Language::main_file);
    let Some(main) = mains.find(|main| sources.texts().contains_key(main)) else {
        let main = manifest.language.main_file();
        return Err(FileError::general(format!("the project has no {main}")));
    };
    sources.entries = vec![main];
    Ok(sources)
}

/// The sources of its unit tests, which may import its script's. Each file in `tests` is an entry.
pub fn test_sources(root: &Path, manifest: &Manifest) -> Result<Sources, FileError> {
    let mut sources = script_sources(root, manifest)?;
    sources.product = Some(Product::Tests);
    add_folder(&mut sources, root, "tests", manifest.language)?;
    let paths = sources.texts().keys();
    sources.entries = paths.filter(|path| path.starts_with("tests/")).cloned().collect();
    Ok(sources)
}

/// The files with some extensions under a folder, in order. Hidden ones are left out, as editors
/// keep their drafts in those.
pub fn code_under(folder: &Path, extensions: &[&str]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut folders = vec![(folder.to_owned(), 0)];
    let mut entries_left = MAX_ENTRIES;
    while let Some((folder, depth)) = folders.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(entries_left) {
            entries_left -= 1;
            let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
            let path = entry.path();
            let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            // A `.d.ts` file has only types.
            if name.starts_with('.') || name.ends_with(".d.ts") {
                continue;
            }
            if path.is_dir() {
                folders.extend((depth < MAX_DEPTH).then_some((path, depth + 1)));
            } else if extensions.contains(&extension) {
                found.push(path);
            }
        }
    }
    found.sort();
    found
}

fn add_folder(
    sources: &mut Sources,
    root: &Path,
    folder: &str,
    language: Language,
) -> Result<(), FileError> {
    let files = code_under(&root.join(folder), language.extensions());
    let within = files.iter().filter_map(|file| file.strip_prefix(root).ok());
    let mut waiting: Vec<_> = within.filter_map(plain_path).collect();
    while let Some(path) = waiting.pop() {
        if sources.texts().contains_key(&path) {
            continue;
        }
        let bytes = read_file(&root.join(&path), 2 * MAX_SOURCE_BYTES);
        let bytes = bytes.map_err(|why| FileError::new(&path, why))?;
        sources.add(&path, &bytes).map_err(|why| FileError::new(&path, why))?;
        if let Some(stem) = path.strip_suffix(".ts")
            && root.join(format!("{stem}.js")).exists()
        {
            // TypeScript lets `./name.js` stand for `./name.ts`.
            return Err(FileError::general(format!(
                "there are both {path} and {stem}.js: remove one"
            )));
        }
        if let Some(text) = sources.texts().get(&path)
            && SourceLanguage::of(&path) == Some(SourceLanguage::JavaScript)
        {
            waiting.extend(relative_imports(&path, text).filter(|path| root.join(path).is_file()));
        }
    }
    Ok(())
}

/// The modules of the project that a module names in quotes, such as one in `node_modules`. The
/// host brings its own SDK.
fn relative_imports(importer: &str, text: &str) -> impl Iterator<Item = String> {
    let folder = Path::new(importer).parent().unwrap_or(Path::new(""));
    let quoted = text.split(['"', '\'']).filter(|piece| {
        (piece.starts_with("./") || piece.starts_with("../"))
            && SourceLanguage::of(piece) == Some(SourceLanguage::JavaScript)
    });
    let paths = quoted.filter_map(|specifier| plain_path(&folder.join(specifier)));
    paths.filter(|path| !path.starts_with("sdk/") && !path.ends_with(".d.ts"))
}

/// A relative path with `/` between its parts and without `.` or `..`, unless it leads out.
fn plain_path(path: &Path) -> Option<String> {
    let mut parts = Vec::new();
    for component in path.components() {
        match component {
            Component::Normal(part) => parts.push(part.to_string_lossy()),
            Component::ParentDir => _ = parts.pop()?,
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(parts.join("/"))
}
