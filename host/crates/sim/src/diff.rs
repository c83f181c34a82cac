//! How two desync reports differ.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use retick_core::log::Frame;
use retick_core::text::printable;
use retick_script::Limits;
use serde::Serialize;

use crate::desync::{FORMAT, RegionLayout};
use crate::snapshot::Unpacked;
use crate::state::{Core, to_words};
use crate::{DesyncReport, Entity, FieldKind, FormatError, Schema, Snapshot, format};

/// Differences past this many are only counted.
const MAX_LISTED: usize = 1000;
/// Bytes that differ are one range unless more than this many equal ones lie between.
const GAP_BYTES: usize = 16;
const SHOWN_BYTES: usize = 16;
const SHOWN_WORDS: usize = 16;

/// What [`DesyncReport::compare`] found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Diagnosis {
    /// The first frame that both reports have a checksum of, and whose checksums differ.
    pub first_frame: Option<Frame>,
    /// The frame of the states that were compared: the earliest of those in both reports that
    /// differs.
    pub state_frame: Option<Frame>,
    /// The first 1,000 differences: of builds, scripts and inputs, and then of those states.
    pub differences: Vec<Difference>,
    /// How many more there are.
    pub left_out: u64,
}

/// One way in which two reports differ. `a` and `b` are the two values as text, or `absent`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is what its name says")]
pub enum Difference {
    /// A field of an entity's component.
    Field { entity: Entity, component: String, field: String, a: String, b: String },
    /// A range of bytes in one of a script's memories. The values are its first bytes, in
    /// hexadecimal.
    Memory { script: String, memory: usize, start: usize, end: usize, a: String, b: String },
    /// Anything else, such as a script's hash, a global, or the effects that wait.
    Other { what: String, a: String, b: String },
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = match self {
            Self::Field { entity, component, field, a, b } => {
                format!(
                    "entity {entity}, component `{component}`, field `{field}`: {a} against {b}"
                )
            }
            Self::Memory { script, memory, start, end, a, b } => {
                format!(
                    "script `{script}`, memory {memory}, bytes {start:#x}..{end:#x}: {a} against \
                     {b}"
                )
            }
            Self::Other { what, a, b } => format!("{what}: {a} against {b}"),
        };
        formatter.write_str(&printable(&line, 1000))
    }
}

impl DesyncReport {
    /// Compares this report, as `a`, with another of the same match.
    #[doc(hidden)]
    pub fn compare(&self, other: &Self) -> Result<Diagnosis, FormatError> {
        let mut diagnosis = Diagnosis::default();
        diagnosis.value("the match", self.launch().id(), other.launch().id());
        // Reports of different matches differ in everything, which would tell nobody anything.
        if !diagnosis.differences.is_empty() {
            return Ok(diagnosis);
        }
        diagnosis.value("the build", self.build(), other.build());
        let scripts = &self.launch().scripts;
        let others = &other.launch().scripts;
        diagnosis.value("the number of scripts", scripts.len(), others.len());
        for (a, b) in scripts.iter().zip(others) {
            diagnosis.value(&format!("the hash of the script `{}`", a.name), a.hash, b.hash);
        }
        diagnosis.history(self, other);

        let pairs = self.states.iter().flat_map(|a| other.states.iter().map(move |b| (a, b)));
        let mut pairs = pairs.filter(|(a, b)| a.snapshot.frame() == b.snapshot.frame());
        let Some((a, b)) = pairs
            .find(|(a, b)| a.snapshot.checksum() != b.snapshot.checksum() || a.native != b.native)
        else {
            return Ok(diagnosis);
        };
        diagnosis.state_frame = Some(a.snapshot.frame());
        let unpack = |snapshot: &Snapshot, scripts| {
            snapshot.unpack(scripts, &Limits::MAX).map_err(|why| FORMAT.damaged(why.to_string()))
        };
        let Unpacked { host, scripts: memories } = unpack(&a.snapshot, scripts.len())?;
        let theirs = unpack(&b.snapshot, others.len())?;
        if self.header.layout == other.header.layout {
            let compared = diagnosis.host(&self.header.layout, &host, &theirs.host);
            compared.ok_or_else(|| FORMAT.damaged("its entities cannot be read"))?;
        } else {
            diagnosis.value("the components that are declared", "some", "others");
        }
        for ((script, a), b) in scripts.iter().zip(&memories).zip(&theirs.scripts) {
            diagnosis.script(&script.name, a, b);
        }
        diagnosis.bytes("the game's own state", &a.native, &b.native);
        Ok(diagnosis)
    }
}

impl Diagnosis {
    /// Lists a difference, or only counts it if the list is full.
    fn add(&mut self, difference: impl FnOnce() -> Difference) {
        if self.differences.len() < MAX_LISTED {
            self.differences.push(difference())
        } else {
            self.left_out += 1
        }
    }

    fn value<T: PartialEq + fmt::Display>(&mut self, what: &str, a: T, b: T) {
        if a != b {
            self.add(|| Difference::Other {
                what: what.into(),
                a: a.to_string(),
                b: b.to_string(),
            });
        }
    }

    fn bytes(&mut self, what: &str, a: &[u8], b: &[u8]) {
        self.value(&format!("the length of {what}"), a.len(), b.len());
        for range in ranges(a, b) {
            self.add(|| Difference::Other {
                what: format!("{what}, bytes {:#x}..{:#x}", range.start, range.end),
                a: hex(&a[range.clone()]),
                b: hex(&b[range]),
            });
        }
    }

    /// Finds the first frame whose checksums differ, and compares the logs that led to it.
    fn history(&mut self, ours: &DesyncReport, theirs: &DesyncReport) {
        for a in &ours.recent {
            let Ok(index) = theirs.recent.binary_search_by_key(&a.frame, |b| b.frame) else {
                continue;
            };
            let b = &theirs.recent[index];
            if a.checksum != b.checksum {
                self.first_frame = Some(a.frame);
                let what = format!("the log that led to frame {}", a.frame);
                return self.value(&what, format!("{:?}", a.log), format!("{:?}", b.log));
            }
        }
    }

    /// Compares the host's regions, in the order of `State::regions`. It is `None` if they do not
    /// fit the layout.
    fn host(&mut self, layout: &RegionLayout, a: &[Vec<u8>], b: &[Vec<u8>]) -> Option<()> {
        let mut regions = a.iter().zip(b).map(|(a, b)| [&a[..], &b[..]]);
        let cores = regions.next()?.map(format::decode_short::<Core>);
        for (schema, _) in &layout.components {
            let ids = regions.next()?.map(to_words);
            let rows = regions.next()?.map(to_words);
            self.column(schema, &ids, &rows)?;
        }
        // The core is the first region, but is listed after the components.
        let [a, b] = cores;
        self.core(&a?, &b?);
        for what in ["the list of entities", "the scripts that own the entities"] {
            let [a, b] = regions.next()?;
            self.region(what, a, b);
        }
        for (schema, past) in &layout.components {
            // Each past column is two regions. All are consumed, to stay in step with the layout.
            let differing = regions
                .by_ref()
                .take(2 * usize::from(*past))
                .filter(|[a, b]| a != b)
                .collect::<Vec<_>>();
            if let Some([a, b]) = differing.first() {
                self.region(&format!("the history of `{}`", schema.name), a, b);
            }
        }
        for effect in &layout.effects {
            for stage in ["posted", "waiting", "applied"] {
                let [a, b] = regions.next()?;
                self.region(&format!("the {stage} effects `{effect}`"), a, b);
            }
        }
        Some(())
    }

    /// One line for a region whose layout says little to a reader.
    fn region(&mut self, what: &str, a: &[u8], b: &[u8]) {
        match ranges(a, b).next().filter(|_| a.len() == b.len()) {
            Some(range) => self.value(
                &format!("{what}, from byte {}", range.start),
                hex(&a[range.clone()]),
                hex(&b[range]),
            ),
            None => self.value(&format!("the length of {what}"), a.len(), b.len()),
        }
    }

    fn core(&mut self, a: &Core, b: &Core) {
        self.value("the tick", a.tick, b.tick);
        self.value("the next entity", a.next_entity, b.next_entity);
        self.value("the progress", format!("{:?}", a.progress), format!("{:?}", b.progress));
        self.value("the outcome", format!("{:?}", a.outcome), format!("{:?}", b.outcome));
        for (seat, (a, b)) in a.players.iter().zip(&b.players).enumerate() {
            self.value(&format!("the player in seat {seat}"), format!("{a:?}"), format!("{b:?}"));
        }
        for (script, (a, b)) in a.scripts.iter().zip(&b.scripts).enumerate() {
            self.value(&format!("the faults of script number {script}"), a.strikes, b.strikes);
            self.value(
                &format!("the tick of the last fault of script number {script}"),
                a.last_fault,
                b.last_fault,
            );
        }
    }

    fn column(&mut self, schema: &Schema, ids: &[Vec<u32>; 2], rows: &[Vec<u32>; 2]) -> Option<()> {
        for (ids, rows) in ids.iter().zip(rows) {
            if ids.len().checked_mul(schema.words) != Some(rows.len()) {
                return None;
            }
        }
        for &entity in ids.iter().flatten().collect::<BTreeSet<_>>() {
            let row = |side: usize| {
                ids[side]
                    .binary_search(&entity)
                    .ok()
                    .map(|index| &rows[side][index * schema.words..][..schema.words])
            };
            let a = row(0);
            let b = row(1);
            if a == b {
                continue;
            }
            let (Some(a), Some(b)) = (a, b) else {
                let [a, b] = [a, b].map(|row| if row.is_some() { "present" } else { "absent" });
                self.value(&format!("entity {entity}, component `{}`", schema.name), a, b);
                continue;
            };
            for (field, place) in
                schema.layout().filter(|(_, place)| a[place.clone()] != b[place.clone()])
            {
                self.add(|| Difference::Field {
                    entity,
                    component: schema.name.clone(),
                    field: field.name.clone(),
                    a: show(field.kind, &a[place.clone()]),
                    b: show(field.kind, &b[place]),
                });
            }
        }
        Some(())
    }

    /// A script's regions are its memories, and then its globals.
    fn script(&mut self, script: &str, a: &[Vec<u8>], b: &[Vec<u8>]) {
        let Some(((globals, a), (others, b))) = a.split_last().zip(b.split_last()) else { return };
        for (memory, (a, b)) in a.iter().zip(b).enumerate() {
            self.value(
                &format!("script `{script}`, the size of memory {memory}"),
                a.len(),
                b.len(),
            );
            for Range { start, end } in ranges(a, b) {
                let a = &a[start..end];
                let b = &b[start..end];
                self.add(|| Difference::Memory {
                    script: script.into(),
                    memory,
                    start,
                    end,
                    a: hex(a),
                    b: hex(b),
                });
            }
        }
        let (globals, _) = globals.as_chunks();
        let (others, _) = others.as_chunks();
        for (index, (a, b)) in globals.iter().zip(others).enumerate() {
            self.value(
                &format!("script `{script}`, global {index}"),
                u64::from_le_bytes(*a),
                u64::from_le_bytes(*b),
            );
        }
    }
}

/// Where two strings of bytes differ, as far as both go.
fn ranges<'a>(a: &'a [u8], b: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut places =
        a.iter().zip(b).enumerate().filter(|(_, (a, b))| a != b).map(|(place, _)| place).peekable();
    std::iter::from_fn(move || {
        let start = places.next()?;
        let mut end = start + 1;
        while let Some(place) = places.next_if(|place| place - end <= GAP_BYTES) {
            end = place + 1;
        }
        Some(start..end)
    })
}

fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().take(SHOWN_BYTES).map(|byte| format!("{byte:02x}"));
    digits.chain((bytes.len() > SHOWN_BYTES).then(|| "…".into())).collect()
}

/// A field's value as text. NaNs show their bits, so that two that differ do not read alike.
fn show(kind: FieldKind, words: &[u32]) -> String {
    let word = |&word: &u32| match kind {
        FieldKind::Int => word.cast_signed().to_string(),
        FieldKind::Float if f32::from_bits(word).is_nan() => format!("NaN({word:#x})"),
        FieldKind::Float => format!("{:?}", f32::from_bits(word)),
        _ => word.to_string(),
    };
    if kind == FieldKind::Text {
        let text = String::from_utf8_lossy(bytemuck::cast_slice(words));
        return format!("{:?}", text.trim_end_matches('\0'));
    }
    if let [only] = words {
        return word(only);
    }
    let mut shown: Vec<_> = words.iter().take(SHOWN_WORDS).map(word).collect();
    if words.len() > SHOWN_WORDS {
        shown.push("…".into());
    }
    format!("[{}]", shown.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_differences_are_one_range() {
        let mut changed = [0; 100];
        for place in [3, 20, 38, 99] {
            changed[place] = 1;
        }
        assert!(ranges(&[0; 120], &changed).eq([3..21, 38..39, 99..100]));
    }

    #[test]
    fn values_that_differ_read_differently() {
        let floats = [0.0_f32, -0.0, 1.0, 1.0 + f32::EPSILON].map(f32::to_bits);
        assert_eq!(show(FieldKind::Float, &floats), "[0.0, -0.0, 1.0, 1.0000001]");
        assert_eq!(show(FieldKind::Int, &[u32::MAX]), "-1");
        assert_eq!(show(FieldKind::Text, &[u32::from_le_bytes(*b"a\n\0\0")]), "\"a\\n\"");
    }
}
