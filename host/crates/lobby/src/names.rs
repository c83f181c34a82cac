//! Tidying what people type, and telling whether two names look the same.

use std::collections::HashSet;

use icu_normalizer::ComposingNormalizer;
use icu_properties::CodePointSetData;
use icu_properties::props::{DefaultIgnorableCodePoint, GraphemeExtend};
use retick_core::log::MAX_NAME_BYTES;
use retick_core::text::single_line;

/// Unicode counts it as a symbol, though it draws nothing.
const BRAILLE_BLANK: char = '\u{2800}';

/// Text on one line, without the marks that would turn the text round it backwards.
pub fn one_line(text: &str, max_bytes: usize) -> Option<String> {
    let text = single_line(text);
    let text = text[..text.floor_char_boundary(max_bytes)].trim_end();
    is_visible(text).then(|| text.into())
}

/// What a name has in common with all that look like it: whatever their case, their spacing, the
/// way in which their accents are encoded, and the alphabet that a letter is taken from.
pub fn fold(name: &str) -> String {
    let visible: String = name.chars().filter(|letter| !is_blank(*letter)).collect();
    let plain = ComposingNormalizer::new_nfkc().normalize(&visible).to_lowercase();
    unicode_security::skeleton(&plain).flat_map(char::to_lowercase).collect()
}

fn is_blank(letter: char) -> bool {
    let is_ignorable = CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(letter);
    letter.is_whitespace() || letter == BRAILLE_BLANK || is_ignorable
}

/// Whether there is anything to see, beyond accents with no letter under them.
fn is_visible(text: &str) -> bool {
    text.chars().any(|letter| {
        !is_blank(letter) && !CodePointSetData::new::<GraphemeExtend>().contains(letter)
    })
}

/// The name, with a number after it if it looks like one that is taken.
pub(crate) fn unique(wanted: &str, taken: &HashSet<String>) -> String {
    let numbered = |number: usize| {
        let suffix = format!(" {number}");
        format!("{}{suffix}", &wanted[..wanted.floor_char_boundary(MAX_NAME_BYTES - suffix.len())])
    };
    let mut names = [wanted.to_owned()].into_iter().chain((2..).map(numbered));
    names.find(|name| !taken.contains(&fold(name))).expect("there are more numbers than people")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_short_line() {
        let tidy = |name: &str| one_line(name, MAX_NAME_BYTES);
        assert_eq!(tidy("  Zoë\r\n\u{202e}<b>\0 "), Some("Zoë <b>".into()));
        assert_eq!(tidy(&"€".repeat(100)), Some("€".repeat(21)));
        let hidden = format!("{}Ann", "\u{200b}".repeat(30));
        for blank in
            [" \t", "\u{200b}", "\u{2800}", "\u{115f}", "\u{ffa0}", "\u{e0041}", "\u{301}", &hidden]
        {
            assert_eq!(tidy(blank), None, "{blank:?}");
        }
    }

    #[test]
    fn a_name_that_looks_like_another_gets_a_number() {
        let taken = ["Ann", "ann2", &"€".repeat(21)].map(fold).into();
        assert_eq!(unique("A\u{200b}NN", &taken), "A\u{200b}NN 3");
        assert_eq!(unique(&"€".repeat(21), &taken), format!("{} 2", "€".repeat(20)));
        assert_eq!(unique("Anne", &taken), "Anne");
        // Decomposed, full-width, and with a Cyrillic letter.
        for (name, alike) in [("Zoë", "Zoe\u{308}"), ("Ann", "Ａｎｎ"), ("Ann", "\u{410}nn")] {
            assert_eq!(fold(name), fold(alike));
        }
        assert_ne!(fold("Zoë"), fold("Zoe"));
    }
}
