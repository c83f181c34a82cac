//! `retick.toml`: a project's name, language and other settings.

use clap::ValueEnum;
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, TomlFile, VERSION, fold_name};
use retick_script::check_name;
use serde::Deserialize;
use toml::Spanned;

const MAX_TEXT_BYTES: usize = 200;
const MAX_REQUIREMENTS: usize = 32;

/// The validated contents of `retick.toml`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Manifest {
    pub(crate) name: String,
    /// The author's own, such as `1.2.0`.
    pub(crate) version: String,
    /// An SPDX expression, such as `MIT`.
    pub(crate) licence: Option<String>,
    pub(crate) about: Option<String>,
    pub(crate) language: Language,
    pub(crate) kind: ScriptKind,
    /// The variant that an ability script is written for.
    pub(crate) game: Option<String>,
    /// Other scripts that must be on the server.
    pub(crate) requires: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Language {
    Rust,
    C,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "py")]
    Python,
}

/// The world that the script fits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum ScriptKind {
    Ability,
    Variant,
    Scoring,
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
    game: Option<Spanned<String>>,
    #[serde(default)]
    requires: Vec<Spanned<String>>,
}

impl Manifest {
    pub(crate) fn parse(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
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
        Ok(Self {
            name: name(&keys.name)?,
            version: text(&keys.version)?,
            licence: keys.licence.as_ref().map(text).transpose()?,
            about: keys.about.as_ref().map(text).transpose()?,
            language: parse_choice(&source, "language", &keys.language)?,
            kind: match &keys.kind {
                Some(kind) => parse_choice(&source, "kind", kind)?,
                None => ScriptKind::Ability,
            },
            game: keys.game.as_ref().map(name).transpose()?,
            requires: keys.requires.iter().map(name).collect::<Result<_, _>>()?,
        })
    }

    /// What a library calls the script. It looks for the scoring script under one name.
    pub(crate) fn script_name(&self) -> &str {
        if self.kind == ScriptKind::Scoring { "scoring" } else { &self.name }
    }
}

/// The text of `retick.toml`.
impl std::fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, version, licence, about, language, kind, game, requires } = self.clone();
        writeln!(formatter, "version = {VERSION}\n\n[project]")?;
        let entries = [
            ("name", Some(name)),
            ("version", Some(version)),
            ("licence", licence),
            ("about", about),
            ("language", Some(choice_name(language))),
            ("kind", Some(choice_name(kind))),
            ("game", game),
        ];
        for (key, value) in entries {
            if let Some(value) = value {
                writeln!(formatter, "{key} = {}", toml::Value::from(value))?;
            }
        }
        writeln!(formatter, "requires = {}", toml::Value::from(requires))
    }
}

/// A choice as people type it.
pub(crate) fn choice_name(choice: impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn parse_choice<T: ValueEnum>(
    source: &TomlFile,
    noun: &str,
    given: &Spanned<String>,
) -> Result<T, FileError> {
    T::from_str(given.get_ref().trim(), true).map_err(|_| {
        let known: Vec<_> = T::value_variants().iter().cloned().map(choice_name).collect();
        source
            .error(given.span(), &unknown(noun, given.get_ref(), known.iter().map(String::as_str)))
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
