//! Text that came from a script, a file or a player.

use std::borrow::Cow;

/// Bytes that are not valid text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line} is not {encoding}; save the file as UTF-8")]
pub struct DecodeError {
    /// The first line that is malformed, counted from 1.
    line: usize,
    encoding: &'static str,
}

/// The text of a file in UTF-8, or in UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, DecodeError> {
    // A byte order mark overrides the encoding that is asked for.
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if !is_malformed {
        return Ok(text);
    }
    // The decoder gives no position, but it puts U+FFFD where the bad bytes were.
    let valid = text.split(char::REPLACEMENT_CHARACTER).next().unwrap_or_default();
    Err(DecodeError { line: 1 + valid.matches('\n').count(), encoding: encoding.name() })
}

/// The first `max_bytes` of some text, with line breaks and terminal codes made visible.
pub fn printable(text: &str, max_bytes: usize) -> String {
    let kept = &text[..text.floor_char_boundary(max_bytes)];
    let mut line = String::with_capacity(kept.len());
    for character in kept.chars() {
        if character.is_control() {
            line.extend(character.escape_default())
        } else {
            line.push(character)
        }
    }
    if kept.len() < text.len() {
        line.push('…');
    }
    line
}

/// The message for an unknown name. It suggests a known name that is at most two edits away, or
/// else lists them all.
pub fn unknown<'a>(noun: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let name = printable(name, 80);
    let known: Vec<_> = known.into_iter().collect();
    let nearest =
        known.iter().map(|known| (strsim::damerau_levenshtein(&name, known), known)).min();
    match nearest {
        None => format!("there is no {noun} `{name}`"),
        Some((..=2, nearest)) => format!("there is no {noun} `{name}`; did you mean `{nearest}`?"),
        Some(_) => {
            format!("there is no {noun} `{name}`; there are: {}", printable(&known.join(", "), 400))
        }
    }
}

/// A size for people to read.
pub fn size(bytes: usize) -> String {
    const MIB: usize = 1 << 20;
    const GIB: usize = 1 << 30;
    if bytes >= GIB && bytes.is_multiple_of(GIB) {
        format!("{} GiB", bytes / GIB)
    } else if bytes.is_multiple_of(MIB) {
        format!("{} MiB", bytes / MIB)
    } else {
        format!("{bytes} bytes")
    }
}

/// Replaces each run of white space, control characters and bidirectional controls by one space,
/// and trims the ends. Bidirectional controls could reverse the text that is shown after this.
pub fn single_line(text: &str) -> String {
    let unwanted = |letter: char| {
        letter.is_whitespace()
            || letter.is_control()
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.split(unwanted).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether two names differ in case and spacing alone.
pub fn same_name(one: &str, other: &str) -> bool {
    one == other || letters(one).eq(letters(other))
}

/// A name without its case and spacing.
pub fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !letter.is_whitespace()).flat_map(char::to_lowercase)
}

/// Whether text is 1 to `max_bytes` of the characters `a-z`, `0-9`, `-`, `_` and `.`.
pub fn is_plain_name(text: &str, max_bytes: usize) -> bool {
    let is_allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
    (1..=max_bytes).contains(&text.len()) && text.bytes().all(is_allowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_forge_a_log_line() {
        assert_eq!(printable("a\n\x1b[2Jé", 100), "a\\n\\u{1b}[2Jé");
        assert_eq!(printable("aé", 2), "a…");
    }

    #[test]
    fn a_near_miss_is_suggested() {
        assert_eq!(
            unknown("map", "yrad", ["moor", "yard"]),
            "there is no map `yrad`; did you mean `yard`?"
        );
        assert_eq!(
            unknown("map", "harbour", ["moor", "yard"]),
            "there is no map `harbour`; there are: moor, yard"
        );
    }
}
