//! `retick.toml`: a project's name, language and other settings.

use std::path::Path;

use retick_core::text::unknown;
use retick_core::toml_file::{FileError, MAX_BYTES, TomlFile, VERSION, fold_name};
use retick_script::check_name;
use serde::Deserialize;
use toml::Spanned;

use crate::files::{read_file, shown};

/// The manifest's file name.
pub const MANIFEST: &str = "retick.toml";
const MAX_TEXT_BYTES: usize = 200;
const MAX_REQUIREMENTS: usize = 32;

/// The validated contents of `retick.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manifest {
    pub name: String,
    /// The author's own, such as `1.2.0`.
    pub version: String,
    /// An SPDX expression, such as `MIT`.
    pub licence: Option<String>,
    pub about: Option<String>,
    pub language: Language,
    pub kind: ScriptKind,
    /// Whether a scoring script adds to the built-in one, and does not replace it.
    pub combines: bool,
    /// The variant that an ability script is written for.
    pub game: Option<String>,
    /// Other scripts that must be on the server.
    pub requires: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Lua,
    Rust,
    C,
    Js,
    Ts,
    Python,
}

/// The world that the script fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScriptKind {
    Ability,
    Variant,
    Scoring,
}

/// One of a few values that people choose between by name.
pub trait Choice: Copy + PartialEq + 'static {
    /// Each value, with its name and then any other spellings.
    const NAMES: &[(Self, &[&str])];

    fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(value, _)| *value == self).expect("every value is listed").1[0]
    }

    /// The value that a name means, in any letter case.
    fn named(name: &str) -> Option<Self> {
        let name = fold_name(name);
        Self::NAMES.iter().find(|(_, names)| names.contains(&&*name)).map(|(value, _)| *value)
    }
}

impl Choice for Language {
    const NAMES: &[(Self, &[&str])] = &[
        (Self::Lua, &["lua"]),
        (Self::Js, &["js", "javascript"]),
        (Self::Ts, &["ts", "typescript"]),
        (Self::Python, &["python", "py"]),
        (Self::Rust, &["rust"]),
        (Self::C, &["c"]),
    ];
}

impl Choice for ScriptKind {
    const NAMES: &[(Self, &[&str])] = &[
        (Self::Ability, &["ability"]),
        (Self::Variant, &["variant"]),
        (Self::Scoring, &["scoring"]),
    ];
}

impl Language {
    /// The extensions of a project's source files, the usual one first.
    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Lua => &["lua"],
            Self::Js => &["js", "mjs", "ts"],
            Self::Ts => &["ts", "js", "mjs"],
            Self::Python => &["py"],
            Self::Rust => &["rs"],
            Self::C => &["c"],
        }
    }

    /// The file that a script starts from.
    pub fn main_file(self) -> String {
        format!("src/{}.{}", if self == Self::Rust { "lib" } else { "main" }, self.extensions()[0])
    }

    /// Whether the host carries its interpreter, so that it needs no tools.
    pub fn is_built_in(self) -> bool {
        matches!(self, Self::Lua | Self::Js | Self::Ts)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    project: Keys,
}

/// The `[project]` table as it is written. The spans let an error name its line.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Keys {
    name: Spanned<String>,
    version: Spanned<String>,
    #[serde(alias = "license")]
    licence: Option<Spanned<String>>,
    about: Option<Spanned<String>>,
    language: Spanned<String>,
    kind: Option<Spanned<String>>,
    combines: Option<Spanned<bool>>,
    game: Option<Spanned<String>>,
    #[serde(default)]
    requires: Vec<Spanned<String>>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let origin = shown(path);
        let bytes = read_file(path, MAX_BYTES).map_err(|why| FileError::new(&origin, why))?;
        Self::parse(&origin, &bytes)
    }

    pub fn parse(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let source = TomlFile::new(origin, bytes)?;
        let File { project: keys } = source.parse(&[])?;
        let name = |name: &Spanned<String>| {
            let folded = fold_name(name.get_ref());
            match check_name(&folded) {
                Ok(()) => Ok(folded),
                Err(why) => Err(source.error(name.span(), &why.to_string())),
            }
        };
        let text = |text: &Spanned<String>| {
            let line = text.get_ref().trim();
            if !(1..=MAX_TEXT_BYTES).contains(&line.len()) || line.contains(char::is_control) {
                let why = format!("expected one line of 1 to {MAX_TEXT_BYTES} bytes");
                return Err(source.error(text.span(), &why));
            }
            Ok(line.to_owned())
        };
        if let Some(excess) = keys.requires.get(MAX_REQUIREMENTS) {
            let why = format!("a project requires at most {MAX_REQUIREMENTS} scripts");
            return Err(source.error(excess.span(), &why));
        }
        let kind = match &keys.kind {
            Some(kind) => parse_choice(&source, "kind", kind)?,
            None => ScriptKind::Ability,
        };
        if let Some(combines) = keys.combines.as_ref().filter(|_| kind != ScriptKind::Scoring) {
            return Err(source.error(combines.span(), "`combines` is only for a scoring script"));
        }
        Ok(Self {
            name: name(&keys.name)?,
            version: text(&keys.version)?,
            licence: keys.licence.as_ref().map(text).transpose()?,
            about: keys.about.as_ref().map(text).transpose()?,
            language: parse_choice(&source, "language", &keys.language)?,
            kind,
            combines: keys.combines.is_some_and(Spanned::into_inner),
            game: keys.game.as_ref().map(name).transpose()?,
            requires: keys.requires.iter().map(name).collect::<Result<_, _>>()?,
        })
    }

    /// What a library calls the script. One named `scoring` replaces the built-in script.
    pub fn script_name(&self) -> &str {
        if self.kind == ScriptKind::Scoring && !self.combines { "scoring" } else { &self.name }
    }
}

/// The text of `retick.toml`.
impl std::fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, version, licence, about, language, kind, combines, game, requires } =
            self.clone();
        writeln!(formatter, "version = {VERSION}\n\n[project]")?;
        let entries = [
            ("name", Some(name)),
            ("version", Some(version)),
            ("licence", licence),
            ("about", about),
            ("language", Some(language.name().into())),
            ("kind", Some(kind.name().into())),
            ("game", game),
        ];
        for (key, value) in entries {
            if let Some(value) = value {
                writeln!(formatter, "{key} = {}", toml::Value::from(value))?;
            }
        }
        if combines {
            writeln!(formatter, "combines = true")?;
        }
        writeln!(formatter, "requires = {}", toml::Value::from(requires))
    }
}

fn parse_choice<T: Choice>(
    source: &TomlFile,
    noun: &str,
    given: &Spanned<String>,
) -> Result<T, FileError> {
    T::named(given.get_ref()).ok_or_else(|| {
        let known = T::NAMES.iter().map(|(_, names)| names[0]);
        source.error(given.span(), &unknown(noun, given.get_ref(), known))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str =
        "[project]\nname = 'blink'\nversion = '0.1.0'\nlanguage = 'js'\nlicence = 'MIT'\n";

    #[test]
    fn a_manifest_reads_as_people_type_it() {
        let typed = "\u{feff}[Project]\r\nName = ' Blink'\r\nversion='0.1.0'\r\n\
                     Language = 'JavaScript'\r\nlicense = 'MIT'";
        assert_eq!(
            Manifest::parse("a", typed.as_bytes()).unwrap(),
            Manifest::parse("b", PLAIN.as_bytes()).unwrap()
        );
    }

    #[test]
    fn a_mistake_names_its_line() {
        for (text, expected) in [
            (
                PLAIN.replace("js", "pyton"),
                "retick.toml:4: there is no language `pyton`; did you mean `python`?",
            ),
            (PLAIN.replace("blink", "../x"), "retick.toml:2: the name `../x` is not"),
            (
                format!("{PLAIN}kind = 'map'"),
                "retick.toml:6: there is no kind `map`; there are: ability, variant",
            ),
            (format!("version = 2\n{PLAIN}novelty = 1"), "retick.toml:1: the file is of version 2"),
        ] {
            let error = Manifest::parse("retick.toml", text.as_bytes()).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
