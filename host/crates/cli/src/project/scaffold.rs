//! The files of a new project, from the copies of the SDK and the examples that the binary embeds.

use std::fs;
use std::io::Result;
use std::path::Path;

use include_dir::Dir;
use retick_assets::{SDK, TEMPLATES, WIT};

use super::manifest::choice_name;
use super::{Game, Language, MANIFEST, Project, ScriptKind, bindings};

/// The templates put up to 8 characters around the name, and the result must be a name too.
pub(crate) const MAX_NEW_NAME: usize = 56;

impl Language {
    fn extension(self) -> &'static str {
        match self {
            Self::Rust => "rs",
            Self::C => "c",
            Self::Js => "js",
            Self::Ts => "ts",
            Self::Python => "py",
        }
    }

    /// The language whose SDK, templates and bindings it uses.
    fn base(self) -> Self {
        if self == Self::Ts { Self::Js } else { self }
    }

    /// The file that a script starts from.
    pub(crate) fn main_file(self) -> String {
        format!("src/{}.{}", if self == Self::Rust { "lib" } else { "main" }, self.extension())
    }
}

impl Project {
    /// Writes a whole project. An ability script needs its game.
    pub(crate) fn create(&self, game: Option<&Game>) -> Result<()> {
        let name = &self.manifest.name;
        let language = self.manifest.language;
        let script = format!("{}.{}", choice_name(self.manifest.kind), language.base().extension());
        let (first, rest) = name.split_at(1);
        for file in embedded(&TEMPLATES, &choice_name(language.base())).files() {
            let file_name = file.path().file_name().unwrap_or_default();
            let text = file.contents_utf8().unwrap_or("");
            // Files that end in `.in` belong in every project. The others are examples, one for
            // each kind of script.
            if let Some(path) = file_name.to_string_lossy().strip_suffix(".in") {
                self.write(path, text)?;
            } else if *file_name == *script {
                // The examples are named `blink`, in their string literals alone.
                let titled =
                    format!("\"{}{}\"", first.to_uppercase(), rest.replace(['-', '_'], " "));
                let text =
                    text.replace("\"blink", &format!("\"{name}")).replace("\"Blink\"", &titled);
                let text = if language == Language::Ts { typescript(&text) } else { text };
                self.write(language.main_file(), text)?;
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

    /// Writes what is not the author's: `sdk`, and the bindings to an ability script's game.
    pub(crate) fn refresh(&self, game: Option<&Game>) -> Result<()> {
        let language = self.manifest.language.base();
        if self.root.join("sdk").exists() {
            fs::remove_dir_all(self.root.join("sdk"))?;
        }
        self.unpack(&WIT, Path::new("sdk/wit"))?;
        let sdk_folder = if language == Language::Rust { "sdk/rust" } else { "sdk" };
        self.unpack(embedded(&SDK, &choice_name(language)), Path::new(sdk_folder))?;
        if let Some(game) = game {
            let extension = if language == Language::C { "h" } else { language.extension() };
            self.write(format!("src/game.{extension}"), bindings::generate(game, language))?;
        }
        Ok(())
    }

    fn unpack(&self, folder: &Dir<'_>, to: &Path) -> Result<()> {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        for file in folder.files() {
            self.write(to.join(name(file.path()).trim_end_matches(".in")), file.contents())?;
        }
        for inner in folder.dirs() {
            self.unpack(inner, &to.join(name(inner.path())))?;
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

fn embedded(root: &'static Dir<'static>, language: &str) -> &'static Dir<'static> {
    root.get_dir(language).expect("every language has an SDK and templates")
}
