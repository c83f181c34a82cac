//! Finds text that an SDK has probably cut to fit its field.
//!
//! The host sees only what is left. So text counts as cut if it fills its field, or would with one
//! more character of its kind.

use std::collections::BTreeMap;

use retick_core::text::printable;
use retick_sim::{Event, FieldKind, Match, Schema};

/// A character is at most this much longer than one byte.
const MAX_CONTINUATION_BYTES: usize = 3;

/// The first such text of each field, by the names of the row and the field.
#[derive(Default)]
pub(super) struct CutTexts(BTreeMap<(String, String), (String, usize)>);

impl CutTexts {
    /// Looks at what pages would be shown after a frame.
    pub fn look_at(&mut self, game: &Match, events: &[Event]) {
        for column in game.columns() {
            self.look_at_rows(column.schema(), column.words());
        }
        for event in events {
            self.look_at_rows(&event.schema, &event.words);
        }
    }

    fn look_at_rows(&mut self, schema: &Schema, rows: &[u32]) {
        if !schema.name.starts_with("view.") {
            return;
        }
        for (field, place) in schema.layout().filter(|(field, _)| field.kind == FieldKind::Text) {
            let texts = rows.chunks_exact(schema.words).map(|row| &row[place.clone()]);
            if let Some(text) = texts.into_iter().find_map(text_if_full) {
                let key = (schema.name.clone(), field.name.clone());
                self.0.entry(key).or_insert((text, 4 * field.words));
            }
        }
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|((row, field), (text, bytes))| {
            let text = printable(text, 1024);
            format!(
                "`{field}` of `{row}` holds {bytes} bytes, so this text is probably cut: \"{text}\""
            )
        })
    }
}

fn text_if_full(words: &[u32]) -> Option<String> {
    // Most texts are short, and end before the last word.
    if words.last() == Some(&0) {
        return None;
    }
    let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let text = String::from_utf8_lossy(&bytes).trim_end_matches('\0').to_owned();
    let slack = if text.is_ascii() { 0 } else { MAX_CONTINUATION_BYTES };
    (text.len() + slack >= bytes.len()).then_some(text)
}
