//! A recording whose frames can be read in any order.

use std::io::Read;

use retick_core::log::{Checksum, Entry, Frame, FrameLog, MAX_NAME_BYTES, MAX_SEATS};
use retick_sim::{FormatError, Recording};

/// A recording, with an index of its chunks.
pub struct IndexedRecording {
    pub recording: Recording,
    /// The frame after the last recorded step.
    pub end: Frame,
    /// The names of the first people to hold a seat.
    pub people: Vec<String>,
    /// The first frame of each chunk.
    starts: Vec<Frame>,
    /// The one that was read last.
    cached: Chunk,
}

#[derive(Default)]
struct Chunk {
    start: Frame,
    frames: Vec<(FrameLog, Checksum)>,
}

impl IndexedRecording {
    /// Reads every frame once, so that damage is found before anything is shown.
    pub fn read(reader: impl Read) -> Result<Self, FormatError> {
        let recording = Recording::read(reader)?;
        let mut end = Frame(0);
        let mut people = Vec::<String>::new();
        let mut starts = Vec::new();
        let mut add_person = |name: &str| {
            let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
            if people.len() < MAX_SEATS && people.iter().all(|known| known != name) {
                people.push(name.into());
            }
        };
        for player in recording.launch().players.iter().filter(|player| !player.computer) {
            add_person(&player.name);
        }
        while let Some(frames) = recording.chunk(starts.len()).transpose()? {
            starts.push(end);
            end.0 = end.0.saturating_add(frames.len() as u32);
            for entry in frames.iter().flat_map(|(log, _)| &log.entries) {
                if let Entry::Join { name, .. } = entry {
                    add_person(name);
                }
            }
        }
        Ok(Self { recording, end, people, starts, cached: Chunk::default() })
    }

    /// A frame's log, and the checksum after it has run.
    pub fn get(&mut self, frame: Frame) -> Option<&(FrameLog, Checksum)> {
        if frame
            .since(self.cached.start)
            .is_none_or(|offset| offset as usize >= self.cached.frames.len())
        {
            let chunk = self.starts.partition_point(|start| *start <= frame).checked_sub(1)?;
            let frames = self.recording.chunk(chunk)?.ok()?;
            self.cached = Chunk { start: self.starts[chunk], frames };
        }
        self.cached.frames.get(frame.since(self.cached.start)? as usize)
    }
}
