//! `retick.toml`: what a project is.

use clap::ValueEnum;
use retick_core::text::unknown;
use retick_core::toml_file::{FileError, TomlFile, VERSION, fold_name};
use retick_script::check_name;
use serde::Deserialize;
use toml::Spanned;

const MAX_TEXT_BYTES: usize = 200;
const MAX_REQUIREMENTS: usize = 32;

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
    /// The variant that an ability script is written for.
    pub game: Option<String>,
    /// Other scripts that must be on the server.
    pub requires: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Language {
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
pub enum ScriptKind {
    Ability,
    Variant,
    Scoring,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    project: Keys,
}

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
    pub fn parse(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let source = TomlFile::new(origin, bytes)?;
        let File { project: keys } = source.parse(&[])?;
        let name = |name: &Spanned<String>| {
            let folded = fold_name(name.get_ref());
            check_name(&folded)
                .map(|()| folded)
                .map_err(|why| source.error(name.span(), &why.to_string()))
        };
        let text = |text: &Spanned<String>| match text.get_ref().trim() {
            line if (1..=MAX_TEXT_BYTES).contains(&line.len())
                && !line.contains(char::is_control) =>
            {
                Ok(line.into())
            }
            _ => Err(source
                .error(text.span(), &format!("expected one line of 1 to {MAX_TEXT_BYTES} bytes"))),
        };
        if let Some(excess) = keys.requires.get(MAX_REQUIREMENTS) {
            return Err(source.error(
                excess.span(),
                &format!("a project requires at most {MAX_REQUIREMENTS} scripts"),
            ));
        }
        Ok(Self {
            name: name(&keys.name)?,
            version: text(&keys.version)?,
            licence: keys.licence.as_ref().map(text).transpose()?,
            about: keys.about.as_ref().map(text).transpose()?,
            language: choice(&source, "language", &keys.language)?,
            kind: keys
                .kind
                .map_or(Ok(ScriptKind::Ability), |kind| choice(&source, "kind", &kind))?,
            game: keys.game.as_ref().map(name).transpose()?,
            requires: keys.requires.iter().map(name).collect::<Result<_, _>>()?,
        })
    }

    /// What a library calls the script. It looks for the scoring script under one name.
    pub fn script_name(&self) -> &str {
        if self.kind == ScriptKind::Scoring { "scoring" } else { &self.name }
    }
}

/// As a file.
impl std::fmt::Display for Manifest {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, version, licence, about, language, kind, game, requires } = self.clone();
        writeln!(formatter, "version = {VERSION}\n\n[project]")?;
        let language = Some(word(language));
        let kind = Some(word(kind));
        let keys = ["name", "version", "licence", "about", "language", "kind", "game"];
        for (key, value) in
            keys.iter().zip([Some(name), Some(version), licence, about, language, kind, game])
        {
            value.map_or(Ok(()), |value| {
                writeln!(formatter, "{key} = {}", toml::Value::from(value))
            })?;
        }
        writeln!(formatter, "requires = {}", toml::Value::from(requires))
    }
}

/// A choice as people type it.
pub fn word(choice: impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}

fn choice<T: ValueEnum>(
    source: &TomlFile,
    noun: &str,
    given: &Spanned<String>,
) -> Result<T, FileError> {
    T::from_str(given.get_ref().trim(), true).map_err(|_| {
        let known: Vec<_> = T::value_variants().iter().cloned().map(word).collect();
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
        let typed = "\u{feff}[Project]\r\nName = ' Blink'\r\nversion='0.1.0'\r\nLanguage = 'JavaScript'\r\nlicense = 'MIT'";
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
