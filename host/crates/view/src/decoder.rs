//! Rebuilds views from their [binary form](crate::delta). The bytes and the set-up may come from
//! any server, so nothing in them is trusted.

use std::sync::Arc;

use retick_core::log::Frame;
use retick_sim::Schema;

use crate::protocol::MatchSetup;
use crate::rows::Rows;

/// The most words in all the columns of a view, and in a single row. A few bytes can add many rows
/// of zeros, so the length of a message does not bound them.
const MAX_WORDS: usize = 4 << 20;
const MAX_ROW_WORDS: usize = 4096;

/// What a page may see of one frame.
#[derive(Clone)]
pub struct View {
    pub frame: Frame,
    pub tick: u32,
    /// One for each of the set-up's components. Those that have not changed are shared with the
    /// view before.
    pub columns: Vec<Arc<Rows>>,
}

/// A cosmetic event that has come with a view.
#[derive(Debug, PartialEq)]
pub struct ViewEvent {
    pub frame: Frame,
    /// Its position in the set-up's events.
    pub kind: usize,
    pub words: Vec<i32>,
}

/// Why a set-up or a view cannot be read.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum DecodeError {
    #[error("a component's fields do not add up, or to more than {MAX_ROW_WORDS} words")]
    Schema,
    #[error("a view is damaged before byte {0}")]
    Damaged(usize),
    #[error("a view holds more than {MAX_WORDS} words")]
    TooLarge,
}

/// Follows the views that come after one set-up. An error is final.
pub struct Decoder {
    setup: Arc<MatchSetup>,
    columns: Vec<Arc<Rows>>,
}

impl Decoder {
    pub fn new(setup: Arc<MatchSetup>) -> Result<Self, DecodeError> {
        if !setup.components.iter().chain(&setup.events).all(is_sound) {
            return Err(DecodeError::Schema);
        }
        Ok(Self { columns: vec![Arc::default(); setup.components.len()], setup })
    }

    pub fn decode(&mut self, bytes: &[u8]) -> Result<(View, Vec<ViewEvent>), DecodeError> {
        let mut reader = Reader { bytes, next: 0 };
        let frame = Frame(reader.unsigned()?);
        let tick = reader.unsigned()?;

        let mut last_index = None;
        while let Some(index) = reader.count()?.checked_sub(1) {
            // Each column comes at most once, or a short message could ask for endless copying.
            reader.check(index < self.columns.len() && Some(index) > last_index)?;
            last_index = Some(index);
            let old = &self.columns[index];
            let room = MAX_WORDS - self.columns.iter().map(|rows| size(rows)).sum::<usize>();
            let rows = reader.column(old, self.setup.components[index].words, room + size(old))?;
            self.columns[index] = Arc::new(rows);
        }

        let mut events = Vec::new();
        while reader.next < bytes.len() {
            let age = reader.unsigned()?;
            let kind = reader.count()?;
            reader.check(kind < self.setup.events.len())?;
            let words = (0..self.setup.events[kind].words).map(|_| reader.signed());
            let words = words.collect::<Result<_, _>>()?;
            events.push(ViewEvent { frame: Frame(frame.0.saturating_sub(age)), kind, words });
        }
        Ok((View { frame, tick, columns: self.columns.clone() }, events))
    }
}

fn is_sound(schema: &Schema) -> bool {
    let sum = schema.fields.iter().try_fold(0_usize, |sum, field| sum.checked_add(field.words));
    sum == Some(schema.words) && schema.words <= MAX_ROW_WORDS
}

fn size(rows: &Rows) -> usize {
    rows.entities.len() + rows.words.len()
}

struct Reader<'a> {
    bytes: &'a [u8],
    next: usize,
}

impl Reader<'_> {
    /// The column that follows `old`, if it takes at most `room` words.
    fn column(&mut self, old: &Rows, width: usize, room: usize) -> Result<Rows, DecodeError> {
        let removed = self.rising()?;
        let added = self.rising()?;
        let mut rows = old.without(&removed);
        self.check(rows.entities.len() + removed.len() == old.entities.len())?;
        if (rows.entities.len() + added.len()).saturating_mul(width + 1) > room {
            return Err(DecodeError::TooLarge);
        }
        if !added.is_empty() {
            rows = with_blank_rows(&rows, &added, width);
            self.check(rows.entities.is_sorted_by(|a, b| a < b))?;
        }
        self.runs(&mut rows, width)?;
        Ok(rows)
    }

    /// Adds the runs' differences, which go through the rows field by field.
    fn runs(&mut self, rows: &mut Rows, width: usize) -> Result<(), DecodeError> {
        let height = rows.entities.len();
        let mut end = 0_usize;
        while let length @ 1.. = self.count()? {
            let start = end.saturating_add(self.count()?);
            end = start.saturating_add(length);
            self.check(end <= rows.words.len())?;
            for place in start..end {
                let word = &mut rows.words[place % height * width + place / height];
                *word = word.wrapping_add(self.signed()?);
            }
        }
        Ok(())
    }

    fn rising(&mut self) -> Result<Vec<u32>, DecodeError> {
        let mut numbers = Vec::new();
        let mut last = 0_u32;
        for _ in 0..self.count()? {
            last = last.saturating_add(self.unsigned()?);
            numbers.push(last);
        }
        Ok(numbers)
    }

    fn count(&mut self) -> Result<usize, DecodeError> {
        Ok(self.unsigned()? as usize)
    }

    fn signed(&mut self) -> Result<i32, DecodeError> {
        let zigzag = self.unsigned()?;
        Ok((zigzag >> 1).cast_signed() ^ -(zigzag & 1).cast_signed())
    }

    fn unsigned(&mut self) -> Result<u32, DecodeError> {
        let mut value = 0;
        for shift in (0..u32::BITS).step_by(7) {
            let Some(byte) = self.bytes.get(self.next) else { break };
            self.next += 1;
            value |= u32::from(byte & 0x7f) << shift;
            if *byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::Damaged(self.next))
    }

    fn check(&self, is_sound: bool) -> Result<(), DecodeError> {
        if is_sound { Ok(()) } else { Err(DecodeError::Damaged(self.next)) }
    }
}

/// Merges in a row of zeros for each of some rising entities.
fn with_blank_rows(rows: &Rows, added: &[u32], width: usize) -> Rows {
    let mut merged = Rows::default();
    let mut kept = rows.iter().peekable();
    let blank = vec![0; width];
    for &entity in added {
        while let Some((before, row)) = kept.next_if(|(kept, _)| *kept < entity) {
            merged.push(before, row);
        }
        merged.push(entity, &blank);
    }
    for (entity, row) in kept {
        merged.push(entity, row);
    }
    merged
}

#[cfg(test)]
pub(crate) mod tests {
    use std::collections::BTreeMap;

    use proptest::collection::{btree_map, vec};
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use serde_json::json;

    use super::*;
    use crate::delta;
    use crate::rows::SceneEvent;

    /// A schema with one field.
    pub(crate) fn schema(name: &str, kind: &str, words: usize) -> Schema {
        let field = json!({ "name": "value", "kind": kind, "words": words });
        serde_json::from_value(json!({ "name": name, "fields": [field], "words": words })).unwrap()
    }

    fn decoder(width: usize) -> Decoder {
        let components = vec![schema("view.a", "int", width)];
        let events = vec![schema("view.b", "int", 1)];
        Decoder::new(Arc::new(MatchSetup { components, events, ..MatchSetup::default() })).unwrap()
    }

    fn column(rows: &BTreeMap<u32, [i32; 2]>) -> Arc<Rows> {
        let words = rows.values().flatten().copied().collect();
        Arc::new(Rows { entities: rows.keys().copied().collect(), words })
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]

        #[test]
        fn views_come_out_as_they_went_in(
            frames in vec((btree_map(1..20_u32, (-1..2, any::<i32>()).prop_map(<[i32; 2]>::from), 0..12), any::<i32>()), 1..6),
        ) {
            let mut decoder = decoder(2);
            let mut before = Vec::new();
            for (rows, word) in frames {
                let columns = vec![column(&rows)];
                let words = vec![word];
                let event = SceneEvent { frame: Frame(7), kind: 0, words, only: None, secret: None };
                let bytes = delta::encode(Frame(9), 4, &before, &columns, &[event]);
                let (view, events) = decoder.decode(&bytes).unwrap();
                prop_assert_eq!((view.frame, view.tick, &view.columns), (Frame(9), 4, &columns));
                prop_assert_eq!(events, [ViewEvent { frame: Frame(7), kind: 0, words: vec![word] }]);
                before = columns;
            }
        }

        #[test]
        fn any_bytes_give_an_error_or_sound_rows(messages in vec(vec(0..4_u8, 0..24), 1..40)) {
            let mut decoder = decoder(2);
            for (view, _) in messages.iter().filter_map(|bytes| decoder.decode(bytes).ok()) {
                let Rows { entities, words } = &*view.columns[0];
                prop_assert!(entities.is_sorted_by(|a, b| a < b));
                prop_assert_eq!(words.len(), 2 * entities.len());
            }
        }
    }

    #[test]
    fn a_short_message_cannot_ask_for_much_memory() {
        // One column gains 2,048 rows.
        let bytes = [&[0, 0, 1, 0, 0x80, 0x10][..], &[1; 2048], &[0, 0]].concat();
        assert!(decoder(2).decode(&bytes).is_ok());
        assert_eq!(decoder(MAX_ROW_WORDS).decode(&bytes).err(), Some(DecodeError::TooLarge));
    }

    #[test]
    fn a_set_up_whose_fields_do_not_add_up_is_refused() {
        let mut wrong = schema("position", "float", 2);
        wrong.words = 1;
        for schema in [wrong, schema("wide", "int", MAX_ROW_WORDS + 1)] {
            let setup = MatchSetup { components: vec![schema], ..MatchSetup::default() };
            assert_eq!(Decoder::new(Arc::new(setup)).err(), Some(DecodeError::Schema));
        }
    }
}
