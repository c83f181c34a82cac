//! Reading TOML that people wrote. It accepts any letter case in keys, any line ending and UTF-16,
//! and its errors point at the line.

use std::ops::Range;
use std::path::Path;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::text::{decode, printable};

/// The largest TOML file that is read.
pub const MAX_BYTES: usize = 1 << 20;
/// The version that every format in TOML is at, and that a file without the key `version` has.
pub const VERSION: u32 = 1;

const BACKSLASH_ADVICE: &str =
    "a backslash within double quotes begins an escape; put a path in 'single quotes'";

/// What is wrong with a file. It prints the file's name, and the line where there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct FileError(String);

impl FileError {
    /// An error in the file that `origin` names.
    #[doc(hidden)]
    pub fn new(origin: impl std::fmt::Display, message: impl std::fmt::Display) -> Self {
        Self(format!("{origin}: {message}"))
    }

    /// An error that belongs to no one file.
    #[doc(hidden)]
    pub fn general(message: String) -> Self {
        Self(message)
    }
}

/// The text of a TOML file, and where it came from.
pub struct TomlFile {
    origin: String,
    text: String,
}

impl TomlFile {
    /// Decodes UTF-8, or UTF-16 that starts with a byte order mark.
    pub fn new(origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        if bytes.len() > MAX_BYTES {
            return Err(FileError::new(origin, "the file is larger than the limit of 1 MiB"));
        }
        let text = decode(bytes).map_err(|why| FileError::new(origin, why))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        Ok(Self { origin: origin.into(), text })
    }

    /// Reads the file. Keys are put in lower case, and `-` in them is read as `_`, except within
    /// the tables in `named`, whose keys are the user's own names. The key `version`
    /// is checked and taken out first, as a later version may have keys that this one lacks.
    pub fn parse<T: DeserializeOwned>(&self, named: &[&str]) -> Result<T, FileError> {
        let located =
            |error: toml::de::Error| self.error(error.span().unwrap_or_default(), error.message());
        let mut table = DeTable::parse(&self.text).map_err(|error| self.syntax_error(&error))?;
        self.fold_keys(table.get_mut(), named, true)?;
        if let Some(written) = table.get_mut().remove("version") {
            let span = written.span();
            let version = u32::deserialize(written.into_deserializer()).map_err(located)?;
            if version != VERSION {
                let why = format!(
                    "the file is of version {version}, and this Retick reads version {VERSION}"
                );
                return Err(self.error(span, &why));
            }
        }
        T::deserialize(toml::Deserializer::from(table)).map_err(located)
    }

    /// Refuses a path such as `"C:\new"`, whose backslashes are valid escapes and so were read as
    /// control characters. `span` is that of the value, which may be a list that holds the path.
    pub fn check_path(&self, span: Range<usize>, path: &Path) -> Result<(), FileError> {
        // A tab that was typed as such is no misread escape, and the advice would not help.
        let written = self.text.get(span.clone()).unwrap_or_default();
        if may_have_escape(written) && path.to_string_lossy().contains(char::is_control) {
            return Err(self.error(span, BACKSLASH_ADVICE));
        }
        Ok(())
    }

    /// An error that points at these bytes of the file. With the span `0..0` it names only the
    /// file.
    pub fn error(&self, span: Range<usize>, message: &str) -> FileError {
        let message = printable(message, 1000);
        if span.end == 0 || self.text.get(span.clone()).is_none() {
            return FileError::new(&self.origin, message);
        }
        let line = 1 + self.text[..span.start].matches('\n').count();
        let line_count = 1 + self.text[span.clone()].matches('\n').count();
        // Errors go into logs, so a line that may hold a password is not quoted.
        let is_private = self.text.lines().skip(line - 1).take(line_count).any(may_hold_secret);
        // A page reads only maps that a server has accepted, so its download leaves quoting out.
        if is_private || cfg!(target_family = "wasm") {
            return FileError::new(format_args!("{}:{line}", self.origin), message);
        }
        let snippet = Snippet::source(&self.text).annotation(AnnotationKind::Primary.span(span));
        let excerpt = Renderer::plain()
            .render(&[annotate_snippets::Group::with_level(Level::ERROR).element(snippet)]);
        FileError::new(format_args!("{}:{line}", self.origin), format_args!("{message}\n{excerpt}"))
    }

    /// The parser only says what it expected. This names the cause of two mistakes that are hard to
    /// see: a look-alike character in pasted text, and a Windows path in double quotes.
    fn syntax_error(&self, error: &toml::de::Error) -> FileError {
        let span = error.span().unwrap_or_default();
        let before = self.text.get(..span.start).unwrap_or_default();
        let line_start = before.rfind('\n').map_or(0, |end| end + 1);
        let line = self.text[line_start..].lines().next().unwrap_or_default();
        // Look no further than the error. After it, an odd character may be within quotes or a
        // comment, where it does no harm.
        let reach = span.end.max(span.start + 1) - line_start;
        for (at, letter) in line.char_indices().take_while(|(at, _)| *at < reach) {
            if let Some(name) = confusable_name(letter) {
                let start = line_start + at;
                let message = format!("this is {name} (U+{:04X}); retype it", u32::from(letter));
                return self.error(start..start + letter.len_utf8(), &message);
            }
        }
        // The parser's errors have no kinds, so only the text says that an escape is at fault.
        let is_bad_escape = ["escape", "unicode"].iter().any(|word| error.message().contains(word));
        if is_bad_escape && line.get(..span.start - line_start).is_some_and(may_have_escape) {
            return self.error(span, BACKSLASH_ADVICE);
        }
        self.error(span, error.message())
    }

    /// Normalises the keys of a table and of all tables in it, as [`parse`](Self::parse) describes.
    fn fold_keys(
        &self,
        table: &mut DeTable<'_>,
        named: &[&str],
        fold_dashes: bool,
    ) -> Result<(), FileError> {
        for (key, mut value) in std::mem::take(table) {
            let span = key.span();
            let mut name = key.get_ref().trim().to_lowercase();
            if fold_dashes {
                name = name.replace('-', "_");
            }
            self.fold_within(
                value.get_mut(),
                named,
                fold_dashes && !named.contains(&name.as_str()),
            )?;
            // The parser has refused exact duplicates, but `A-b` and `a_b` only collide here.
            let twice = format!("the key `{name}` is given twice");
            if table.insert(Spanned::new(span.clone(), name.into()), value).is_some() {
                return Err(self.error(span, &twice));
            }
        }
        Ok(())
    }

    fn fold_within(
        &self,
        value: &mut DeValue<'_>,
        named: &[&str],
        fold_dashes: bool,
    ) -> Result<(), FileError> {
        match value {
            DeValue::Table(table) => self.fold_keys(table, named, fold_dashes),
            DeValue::Array(items) => items
                .iter_mut()
                .try_for_each(|item| self.fold_within(item.get_mut(), named, fold_dashes)),
            _ => Ok(()),
        }
    }
}

/// Whether some TOML has both a double quote and a backslash.
fn may_have_escape(source: &str) -> bool {
    source.contains('"') && source.contains('\\')
}

/// Whether a line may have a password, as a value or within a URL.
fn may_hold_secret(line: &str) -> bool {
    // A misspelt key is a likely reason for the error, so `pasword` counts too.
    const MARKS: [&str; 7] = ["passw", "pasw", "redis", "valkey", "://:", "webhook", "whsec"];
    // A webhook's. The path of its URL often holds a token.
    const KEYS: [&str; 2] = ["secret", "url"];
    let line = line.trim_start().to_lowercase();
    MARKS.iter().any(|mark| line.contains(mark))
        || KEYS.iter().any(|key| line.starts_with(key))
        || (line.contains("://") && line.contains('@'))
}

/// What a character is called, if it comes from pasted text and looks like nothing, a space or a
/// plain quote.
fn confusable_name(letter: char) -> Option<&'static str> {
    match letter {
        '\u{feff}' => Some("a byte order mark, which belongs only at the start of a file"),
        '\u{a0}' | '\u{202f}' => Some("a no-break space"),
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' => Some("an invisible character"),
        '‘' | '’' | '“' | '”' | '„' => Some("a curly quote"),
        _ if letter.is_whitespace() && !letter.is_ascii() => Some("an unusual space"),
        _ => None,
    }
}

/// Normalises a name that a person typed: no space round it, and lower case.
pub fn fold_name(name: &str) -> String {
    name.trim().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_that_cannot_be_seen_is_named_with_its_line() {
        for (text, expected) in [
            ("a = 1\nb\u{a0}= 2", "f:2: this is a no-break space (U+00A0)"),
            ("a =\u{2003}1", "f:1: this is an unusual space (U+2003)"),
            ("a = 1\n\u{feff}[b]", "f:2: this is a byte order mark"),
            ("a = “b”", "f:1: this is a curly quote (U+201C)"),
            (r#"a = "C:\Users\me""#, "f:1: a backslash within double quotes"),
            (r#"a = "C:\mods""#, "f:1: a backslash within double quotes"),
            ("a b = 1 # it’s", "f:1: key with no value"),
        ] {
            let error =
                TomlFile::new("f", text.as_bytes()).unwrap().parse::<toml::Table>(&[]).unwrap_err();
            assert!(error.to_string().starts_with(expected), "{text:?}: {error}");
        }
        let error = TomlFile::new("f", b"a = 1\nb = 'caf\xe9'").err().unwrap();
        assert_eq!(error.to_string(), "f: line 2 is not UTF-8; save the file as UTF-8");
    }

    #[test]
    fn a_path_whose_backslashes_were_read_as_escapes_is_refused() {
        #[derive(Deserialize)]
        struct Keys {
            path: Spanned<String>,
        }

        let check = |value: &str| {
            let file = TomlFile::new("f", format!("\npath = {value}").as_bytes()).unwrap();
            let Keys { path } = file.parse(&[]).unwrap();
            file.check_path(path.span(), Path::new(path.get_ref()))
        };
        for value in [r#""C:\new""#, r#""mods\test""#, r#""C:\bin""#] {
            let error = check(value).unwrap_err().to_string();
            assert!(error.starts_with(&format!("f:2: {BACKSLASH_ADVICE}")), "{value}: {error}");
        }
        for value in [r"'C:\new'", r#""C:\\new""#, r#""mods/test""#, r#""caf\u00e9""#, "'a\tb'"] {
            assert_eq!(check(value), Ok(()), "{value}");
        }
    }
}
