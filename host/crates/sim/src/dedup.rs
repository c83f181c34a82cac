//! Reporting each event and log line once, however often its frame is run.

use std::collections::VecDeque;

use retick_core::log::Frame;
use xxhash_rust::xxh3::xxh3_64;

use crate::{Event, FieldKind, LogLine, Report};

/// Remembers what was reported for each frame that can still be run again.
#[derive(Default)]
pub struct Deduplicator {
    /// In order of frame, each with the hashes of its events and lines.
    frames: VecDeque<(Frame, Vec<u64>)>,
}

impl Deduplicator {
    /// Removes from a report what earlier runs of the frame gave. Two that are alike count as two.
    pub fn filter(&mut self, frame: Frame, oldest: Frame, report: &mut Report) {
        while self.frames.pop_front_if(|(known, _)| *known < oldest).is_some() {}
        if report.events.is_empty() && report.lines.is_empty() {
            return;
        }
        let index = match self.frames.binary_search_by_key(&frame, |(known, _)| *known) {
            Ok(index) => index,
            Err(index) => {
                self.frames.insert(index, (frame, Vec::new()));
                index
            }
        };
        let (_, given) = &mut self.frames[index];
        given.sort_unstable();
        // For the first of each run of equal keys, how many of the run this report has matched.
        let mut matched = vec![0; given.len()];
        let mut is_new = |key: u64| {
            // Keys of this report are pushed behind the sorted ones, and must not match each other.
            let first = given[..matched.len()].partition_point(|known| *known < key);
            let next =
                matched.get(first).map(|count| first + count).filter(|next| *next < matched.len());
            let repeated = next.is_some_and(|next| given[next] == key);
            if repeated {
                matched[first] += 1
            } else {
                given.push(key)
            }
            !repeated
        };
        report.events.retain(|event| is_new(event_key(event)));
        report.lines.retain(|LogLine { script, text, .. }| {
            is_new(xxh3_64(text.as_bytes()) ^ xxh3_64(script.as_bytes()))
        });
    }
}

/// Identifies an event. Floats are left out, since a rollback often shifts a position a little, and
/// it is still the same event.
fn event_key(event: &Event) -> u64 {
    let fields = event.schema.layout().filter(|(field, _)| field.kind != FieldKind::Float);
    let words: Vec<u32> = fields
        .flat_map(|(_, range)| &event.words[range])
        .copied()
        .chain([event.kind as u32])
        .collect();
    xxh3_64(bytemuck::cast_slice(&words))
}
