//! What a machine knows when a match goes out of sync, as a file.
//!
//! After the header and a hash of the rest come, in postcard, three strings of bytes: the
//! `ReportHeader`, the recent frames and the states. Each state is a snapshot and the game's own
//! state. There is no network address in it.

use std::collections::VecDeque;

use retick_core::log::{Checksum, Frame, FrameLog};
use serde::{Deserialize, Serialize};

use crate::format::{Bytes, Format, FormatError};
use crate::state::State;
use crate::{Launch, Match, Schema, Snapshot, format};

pub(super) const FORMAT: Format = Format { what: "report", magic: *b"RetickDs", version: 1 };

/// Older frames are left out of a report once the newer ones come to this.
const MAX_RECENT_BYTES: usize = 2 << 20;

/// One machine's record of a desync. `retick diff` says how two differ.
#[derive(Clone, Debug)]
pub struct DesyncReport {
    pub(super) header: ReportHeader,
    pub(super) recent: Vec<StateSample>,
    /// In rising order of frame: the frame in question if it was retained, and the latest that was
    /// final.
    pub(super) states: Vec<FullState>,
}

/// Everything that a machine's checksum covers at one frame.
#[derive(Clone, Debug)]
pub(super) struct FullState {
    pub snapshot: Snapshot,
    /// The state that the embedding game keeps outside the scripts.
    pub native: Vec<u8>,
}

/// Who wrote a report, and about which match and frame.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ReportHeader {
    build: String,
    machine: String,
    frame: Frame,
    pub launch: Launch,
    pub layout: RegionLayout,
}

/// A state's checksum, and the log that led to that state.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StateSample {
    pub frame: Frame,
    pub log: FrameLog,
    pub checksum: Checksum,
}

/// What the regions of a snapshot's host part are, so that a report can be read without its
/// scripts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct RegionLayout {
    /// Each component, with the number of its past columns.
    pub components: Vec<(Schema, u16)>,
    pub effects: Vec<String>,
}

impl RegionLayout {
    pub fn of(state: &State) -> Self {
        let components = state.columns.iter().zip(&state.history);
        Self {
            components: components
                .map(|(column, past)| (Schema::clone(column.schema()), past.len() as u16))
                .collect(),
            effects: state
                .setup
                .plan
                .effects
                .iter()
                .map(|effect| effect.schema.name.clone())
                .collect(),
        }
    }
}

impl DesyncReport {
    /// The version of Retick that wrote it, and its system.
    pub fn build(&self) -> &str {
        &self.header.build
    }

    /// Who wrote it: `server`, `spectator`, or a seat as in `seat-2`.
    pub fn machine(&self) -> &str {
        &self.header.machine
    }

    /// The first frame that was found to differ.
    pub fn frame(&self) -> Frame {
        self.header.frame
    }

    /// The match, with its seed and the hashes of its scripts.
    pub fn launch(&self) -> &Launch {
        &self.header.launch
    }

    /// The latest states, oldest first: each one's frame, the log that led to it, and its checksum.
    pub fn recent(&self) -> impl Iterator<Item = (Frame, &FrameLog, Checksum)> {
        self.recent.iter().map(|sample| (sample.frame, &sample.log, sample.checksum))
    }

    /// The whole state at the frame in question, unless that was no longer retained, and at the
    /// latest final frame.
    pub fn states(&self) -> impl Iterator<Item = &Snapshot> {
        self.states.iter().map(|state| &state.snapshot)
    }

    /// The report as a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let state = |FullState { snapshot, native }: &FullState| {
            format::encode(&(Bytes(&snapshot.to_bytes()), native))
        };
        let states = self.states.iter().map(state).collect::<Vec<_>>().concat();
        let parts = (format::encode(&self.header), format::encode(&self.recent), Bytes(&states));
        FORMAT.seal(&format::encode(&parts))
    }

    #[doc(hidden)]
    pub fn read_file(path: &std::path::Path) -> Result<Self, FormatError> {
        Self::from_bytes(&FORMAT.read_file(path)?)
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let unreadable = || FORMAT.damaged("its parts cannot be read");
        let (header, recent, mut rest): (&[u8], &[u8], &[u8]) =
            postcard::from_bytes(FORMAT.open(bytes)?).map_err(|_| unreadable())?;
        let header: ReportHeader = format::decode_short(header).ok_or_else(unreadable)?;
        header
            .launch
            .check()
            .map_err(|why| FORMAT.damaged(format!("its launch is not valid: {why}")))?;
        // `compare` slices rows by these sizes, which come from the file.
        let adds_up = |schema: &Schema| {
            schema.fields.iter().try_fold(0_usize, |sum, field| sum.checked_add(field.words))
                == Some(schema.words)
        };
        if !header.layout.components.iter().all(|(schema, _)| adds_up(schema)) {
            return Err(unreadable());
        }
        let mut states = Vec::new();
        while !rest.is_empty() && states.len() < 2 {
            let ((snapshot, native), after) =
                postcard::take_from_bytes::<(&[u8], &[u8])>(rest).map_err(|_| unreadable())?;
            let snapshot = Snapshot::from_bytes(snapshot)?;
            states.push(FullState { snapshot, native: native.to_vec() });
            rest = after;
        }
        Ok(Self { header, recent: format::decode_short(recent).ok_or_else(unreadable)?, states })
    }
}

/// Remembers the latest final frames, from which a report is made.
pub struct RecentFrames {
    depth: usize,
    /// With the game's own state.
    recent: VecDeque<(StateSample, Vec<u8>)>,
    /// A state that was set aside when it was found to differ, since a report may be asked for much
    /// later.
    differing_state: Option<FullState>,
}

impl RecentFrames {
    /// It remembers `depth` frames.
    pub fn new(depth: usize) -> Self {
        Self { depth, recent: VecDeque::new(), differing_state: None }
    }

    /// Notes the log that led to a frame, the checksum that machines compare there, and the game's
    /// own state.
    pub fn note(&mut self, frame: Frame, log: &FrameLog, checksum: Checksum, native: Vec<u8>) {
        self.recent.push_back((StateSample { frame, log: log.clone(), checksum }, native));
        self.recent.drain(..self.recent.len().saturating_sub(self.depth));
    }

    /// Forgets this frame and the later ones. Call it when a snapshot has taken the match to the
    /// frame, which may be an earlier one if the authority has restarted.
    pub fn forget_from(&mut self, frame: Frame) {
        self.recent.retain(|(sample, _)| sample.frame < frame);
    }

    /// Keeps the whole state at a frame that differs, before the match stops retaining it.
    pub fn set_aside(&mut self, game: &mut Match, frame: Frame) {
        self.differing_state = self.state(game, frame);
    }

    fn state(&self, game: &mut Match, frame: Frame) -> Option<FullState> {
        let (sample, native) = self.recent.iter().find(|(sample, _)| sample.frame == frame)?;
        // If this frame's log loaded a save, the match now has the save's state for the frame.
        let next = self.recent.iter().find(|(next, _)| next.frame == sample.frame.next());
        if next.is_some_and(|(next, _)| next.log.loads().is_some()) {
            return None;
        }
        Some(FullState { snapshot: game.snapshot(frame).ok()?, native: native.clone() })
    }

    /// This machine's report of a desync at `frame`.
    pub fn report(&mut self, game: &mut Match, machine: String, frame: Frame) -> DesyncReport {
        let differing_state =
            self.differing_state.take().filter(|state| state.snapshot.frame() == frame);
        let mut states = Vec::from_iter(differing_state.or_else(|| self.state(game, frame)));
        if let Some((latest, _)) = self.recent.back()
            && latest.frame > frame
        {
            states.extend(self.state(game, latest.frame));
        }
        // Newest first, so that it is the oldest frames that are left out.
        let mut recent = Vec::new();
        let mut bytes = 0;
        for (sample, _) in self.recent.iter().rev() {
            bytes += format::encode(sample).len();
            if bytes > MAX_RECENT_BYTES {
                break;
            }
            recent.push(sample.clone());
        }
        recent.reverse();
        let version = env!("CARGO_PKG_VERSION");
        let system = std::env::consts::OS;
        let processor = std::env::consts::ARCH;
        let build = format!("retick {version} on {system} {processor}");
        let header = ReportHeader {
            build,
            machine,
            frame,
            launch: game.launch().clone(),
            layout: game.layout(),
        };
        DesyncReport { header, recent, states }
    }
}
