//! A match at one frame, as a file that it can go back to.
//!
//! After the header and a hash of the rest come, in postcard, the number, whether it is timed, the
//! tick, and as strings of bytes the launch, the snapshot and the game's own state. An exported
//! save goes on with the files of [`Launch::content`], each compressed with zstd.

use std::path::Path;

use retick_core::content::Content;
use retick_core::log::{Frame, SaveNumber};
use retick_script::Limits;

use crate::format::{Bytes, Format, FormatError};
use crate::{Launch, Match, MatchError, Snapshot, format};

const FORMAT: Format = Format { what: "save", magic: *b"RetickSv", version: 1 };
const MAX_FILES_BYTES: usize = 512 << 20;

/// The state of a match, with the launch that names its scripts.
#[derive(Clone)]
pub struct Save {
    number: SaveNumber,
    timed: bool,
    tick: u32,
    launch: Launch,
    snapshot: Snapshot,
    /// The state that the embedding game keeps outside the scripts.
    native: Vec<u8>,
    content: Content,
}

impl Save {
    /// A save of the match as it is now.
    pub fn take(game: &mut Match, number: SaveNumber) -> Result<Self, MatchError> {
        let snapshot = game.snapshot(game.frame())?;
        Ok(Self {
            number,
            timed: false,
            tick: game.tick(),
            launch: game.launch().clone(),
            snapshot,
            native: Vec::new(),
            content: Content::default(),
        })
    }

    /// Sets whether it is timed, and the embedding game's own state.
    #[doc(hidden)]
    pub fn with(self, timed: bool, native: Vec<u8>) -> Self {
        Self { timed, native, ..self }
    }

    /// Its number in its match.
    pub fn number(&self) -> SaveNumber {
        self.number
    }

    /// Whether the timer asked for it, and not a person.
    pub fn is_timed(&self) -> bool {
        self.timed
    }

    /// The frame that it was made at.
    pub fn frame(&self) -> Frame {
        self.snapshot.frame()
    }

    /// The number of frames that its scripts had seen.
    pub fn tick(&self) -> u32 {
        self.tick
    }

    /// The match, with the scripts that it had at that frame.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The state.
    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    #[doc(hidden)]
    pub fn native(&self) -> &[u8] {
        &self.native
    }

    /// The files that it came with: all of its launch's if it was exported, and otherwise none.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// The save as a file that names its scripts by hash.
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.seal(&self.body())
    }

    /// The save as a file that holds its scripts, map and assets, and so loads anywhere.
    pub fn export(&self, content: &Content) -> Result<Vec<u8>, FormatError> {
        let mut body = self.body();
        for hash in self.launch.content() {
            let file = content
                .get(hash)
                .ok_or_else(|| FORMAT.damaged(format!("its file {hash} is missing")))?;
            body.extend(format::encode(&Bytes(&format::compress(file))));
        }
        Ok(FORMAT.seal(&body))
    }

    fn body(&self) -> Vec<u8> {
        let Self { number, timed, tick, launch, snapshot, native, .. } = self;
        format::encode(&(
            number,
            timed,
            tick,
            format::encode(launch),
            Bytes(&snapshot.to_bytes()),
            Bytes(native),
        ))
    }

    #[doc(hidden)]
    pub fn read_file(path: &Path) -> Result<Self, FormatError> {
        Self::from_bytes(&FORMAT.read_file(path)?)
    }

    /// Reads a save of either kind. [`Match::load_save`] verifies the state.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FormatError> {
        let parts =
            postcard::take_from_bytes::<(_, _, _, &[u8], &[u8], &[u8])>(FORMAT.open(bytes)?);
        let ((number, timed, tick, launch, snapshot, native), files) =
            parts.map_err(|_| FORMAT.damaged("its parts cannot be read"))?;
        let launch: Launch = format::decode_short(launch)
            .ok_or_else(|| FORMAT.damaged("its launch cannot be read"))?;
        let content = unpack_files(&launch, files)
            .ok_or_else(|| FORMAT.damaged("its files cannot be unpacked"))?;
        let snapshot = Snapshot::from_bytes(snapshot)?;
        let native = native.to_vec();
        Ok(Self { number, timed, tick, launch, snapshot, native, content })
    }
}

fn unpack_files(launch: &Launch, mut rest: &[u8]) -> Option<Content> {
    let mut content = Content::default();
    let mut room = MAX_FILES_BYTES;
    // Only an exported save has files.
    if rest.is_empty() {
        return Some(content);
    }
    for hash in launch.content() {
        let (packed, after) = postcard::take_from_bytes::<&[u8]>(rest).ok()?;
        let file = format::decompress(packed, Limits::MAX.file_bytes.min(room))?;
        room -= file.len();
        rest = after;
        if content.insert(file) != hash {
            return None;
        }
    }
    rest.is_empty().then_some(content)
}

impl std::fmt::Debug for Save {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Save")
            .field("number", &self.number)
            .field("tick", &self.tick)
            .finish_non_exhaustive()
    }
}
