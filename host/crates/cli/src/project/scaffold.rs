//! The files of a new project, from the copies of the SDK and the examples that the binary embeds.

use std::fs;
use std::io::Result;
use std::path::Path;

use include_dir::Dir;
use retick_assets::{SDK, TEMPLATES, WIT};
use retick_library::project::Choice;

use super::{Game, Language, MANIFEST, Project, ScriptKind, bindings};

/// The templates put up to 8 characters around the name, and the result must be a name too.
pub(crate) const MAX_NEW_NAME: usize = 56;

/// The language whose SDK, templates and bindings a language uses.
fn base(language: Language) -> Language {
    if language == Language::Ts { Language::Js } else { language }
}

impl Project {
    /// Writes a whole project. An ability script needs its game.
    pub(crate) fn create(&self, game: Option<&Game>) -> Result<()> {
        let name = &self.manifest.name;
        let language = self.manifest.language;
        let kind = self.manifest.kind.name();
        let extension = language.extensions()[0];
        for file in embedded(&TEMPLATES, base(language).name()).files() {
            let file_name = file.path().file_name().unwrap_or_default().to_string_lossy();
            let text = file.contents_utf8().unwrap_or("");
            let (stem, _) = file_name.rsplit_once('.').unwrap_or_default();
            // Files that end in `.in` belong in every project. The others are examples: a script of
            // each kind, and its tests.
            if file_name.ends_with(".in") {
                self.write(stem.replace("dot-", "."), text)?;
            } else if stem == kind {
                self.write(language.main_file(), self.example(text))?;
            } else if stem.strip_prefix("test_") == Some(kind) {
                self.write(format!("tests/test_main.{extension}"), self.example(text))?;
            }
        }
        if let Some(game) = game {
            self.write(format!("variants/{name}.toml"), game.variant_file(name))?;
        }
        if self.manifest.kind == ScriptKind::Variant
            && let Some(map) = TEMPLATES.get_file("yard.toml")
        {
            self.write(format!("maps/{name}.toml"), map.contents())?;
        }
        let script = self.manifest.script_name();
        self.write(
            ".gitignore",
            format!("/{script}.wasm\ntarget/\nnode_modules/\n.venv/\n__pycache__/\nretick-data/\n"),
        )?;
        self.refresh(game)?;
        // The manifest comes last, so that a half-written folder is not taken for a project.
        self.write(MANIFEST, self.manifest.to_string())
    }

    /// An example as this project is to have it.
    fn example(&self, text: &str) -> String {
        let name = &self.manifest.name;
        let (first, rest) = name.split_at(1);
        // The examples are named `blink`, in their string literals alone.
        let titled = format!("\"{}{}\"", first.to_uppercase(), rest.replace(['-', '_'], " "));
        let text = text.replace("\"blink", &format!("\"{name}")).replace("\"Blink\"", &titled);
        if self.manifest.language == Language::Ts { typescript(&text) } else { text }
    }

    /// Writes what is not the author's: `sdk`, and the bindings to an ability script's game.
    pub(crate) fn refresh(&self, game: Option<&Game>) -> Result<()> {
        let language = base(self.manifest.language);
        if self.root.join("sdk").exists() {
            fs::remove_dir_all(self.root.join("sdk"))?;
        }
        unpack(&WIT, &self.root.join("sdk/wit"))?;
        let sdk_folder = if language == Language::Rust { "sdk/rust" } else { "sdk" };
        unpack(embedded(&SDK, language.name()), &self.root.join(sdk_folder))?;
        if let Some(game) = game {
            let extension = if language == Language::C { "h" } else { language.extensions()[0] };
            self.write(format!("src/game.{extension}"), bindings::generate(game, language))?;
        }
        Ok(())
    }

    fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::write(path, contents)
    }
}

/// Turns a JavaScript template into TypeScript, by moving the types of its JSDoc comments into the
/// code.
fn typescript(template: &str) -> String {
    let mut code = String::new();
    // A tag describes the next line of code, so its replacement waits for that line.
    let mut change = None;
    for line in template.lines() {
        let tag = |name: &str| line.strip_prefix(&format!("/** @{name} "))?.strip_suffix(" */");
        if let Some(import) = tag("import") {
            code += &format!("import type {import};\n");
        } else if let Some((ty, name)) = tag("param").and_then(|rest| rest.split_once(' ')) {
            change =
                Some((format!("({name})"), format!("({name}: {})", ty.trim_matches(['{', '}']))));
        } else if let Some(ty) = tag("returns") {
            change = Some((") {".into(), format!("): {} {{", ty.trim_matches(['{', '}']))));
        } else {
            match change.take() {
                Some((from, to)) => code += &line.replacen(&from, &to, 1),
                None => code += line,
            }
            code.push('\n');
        }
    }
    code
}

/// Writes an embedded folder's files under a path.
pub(super) fn unpack(folder: &Dir<'_>, to: &Path) -> Result<()> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    fs::create_dir_all(to)?;
    for file in folder.files() {
        fs::write(to.join(name(file.path()).trim_end_matches(".in")), file.contents())?;
    }
    for inner in folder.dirs() {
        unpack(inner, &to.join(name(inner.path())))?;
    }
    Ok(())
}

pub(super) fn embedded(root: &'static Dir<'static>, language: &str) -> &'static Dir<'static> {
    root.get_dir(language).expect("every language has an SDK and templates")
}
