//! A match as a file: its launch, its files, and its log with a checksum for every frame.
//!
//! After the header come chunks. Each has its length and a hash of that length, as four
//! little-endian bytes each, then eight of the hash of its data, then the data, compressed with
//! zstd. The first chunk is the launch in postcard, and the files follow in the order of
//! [`Launch::content`]. Every further chunk is some frames in postcard, and an empty one ends the
//! file. Among them may be the files of swaps, each with the byte `F` before its compressed data. A
//! writer that crashes loses only its last chunk.

use std::collections::HashSet;
use std::io::{self, Read, Write};

use retick_core::content::{Content, ContentHash};
use retick_core::log::{Checksum, FrameLog};
use retick_script::Limits;
use xxhash_rust::xxh3::xxh3_64;

use crate::format::{Format, FormatError};
use crate::{Launch, Swap, format};

const FORMAT: Format = Format { what: "recording", magic: *b"RetickRc", version: 1 };
/// Begins a chunk that holds a swap's file. zstd data never begins with this byte.
const FILE_MARK: &[u8] = b"F";
const FRAMES_PER_CHUNK: usize = 64;
/// A chunk of frames is written early once it has this size.
const FULL_CHUNK_BYTES: usize = 256 << 10;
/// A chunk of frames that unpacks to more than this is refused.
const MAX_CHUNK_BYTES: usize = 2 << 20;
/// The most of a recording that is read, and the most that its files may come to.
const MAX_BYTES: usize = 512 << 20;

/// Writes a recording as the match is played.
pub struct Recorder<W: Write> {
    writer: W,
    /// How many frames are in `buffer`.
    frames: usize,
    frames_per_chunk: usize,
    buffer: Vec<u8>,
    /// The files that this recorder has written.
    files: HashSet<ContentHash>,
}

impl<W: Write> Recorder<W> {
    /// Writes the launch and its files, so that the recording plays anywhere.
    pub fn new(mut writer: W, launch: &Launch, content: &Content) -> io::Result<Self> {
        writer.write_all(&FORMAT.header())?;
        write_chunk(&mut writer, &format::encode(launch))?;
        for hash in launch.content() {
            let file = content
                .get(hash)
                .ok_or_else(|| io::Error::other(format!("the file {hash} is missing")))?;
            write_chunk(&mut writer, file)?;
        }
        Ok(Self { files: launch.content().into_iter().collect(), ..Self::append(writer) })
    }

    /// Carries on a recording that was cut short. The writer must be positioned at the end of its
    /// [`sound_bytes`](Recording::sound_bytes).
    pub fn append(writer: W) -> Self {
        Self {
            writer,
            frames: 0,
            frames_per_chunk: FRAMES_PER_CHUNK,
            buffer: Vec::new(),
            files: HashSet::new(),
        }
    }

    /// Writes at least once in a second of play, however long the frames are. A crash then loses no
    /// more than that.
    #[doc(hidden)]
    pub fn each_second(self, launch: &Launch) -> Self {
        Self {
            frames_per_chunk: (1000 / launch.frame_ms.max(1) as usize).min(FRAMES_PER_CHUNK),
            ..self
        }
    }

    #[doc(hidden)]
    pub fn writer_mut(&mut self) -> &mut W {
        &mut self.writer
    }

    /// Adds the files of a swap that it lacks. Call it before recording the swap's frame.
    pub fn attach(&mut self, swap: &Swap) -> io::Result<()> {
        for (hash, packed) in swap.packed.iter() {
            let is_new = self.files.insert(*hash);
            if is_new {
                write_packed(&mut self.writer, &[FILE_MARK, packed].concat())?;
            }
        }
        Ok(())
    }

    /// Adds the next frame: its log, with any verdicts, and the checksum after it has run.
    pub fn record(&mut self, log: &FrameLog, checksum: Checksum) -> io::Result<()> {
        // As bytes, a checksum takes 8. postcard would write the number as a varint of up to 10.
        self.buffer.extend(format::encode(&(log, checksum.0.to_le_bytes())));
        self.frames += 1;
        // After a crash, the log must reach the last save.
        let is_due = self.frames >= self.frames_per_chunk
            || self.buffer.len() >= FULL_CHUNK_BYTES
            || log.saves().is_some();
        if is_due { self.flush() } else { Ok(()) }
    }

    /// Marks the recording as whole, and returns the writer.
    pub fn finish(mut self) -> io::Result<W> {
        if self.frames > 0 {
            self.flush()?;
        }
        // The buffer is empty now, and an empty chunk marks the end.
        self.flush()?;
        Ok(self.writer)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.frames = 0;
        write_chunk(&mut self.writer, &std::mem::take(&mut self.buffer))
    }
}

fn write_chunk(writer: &mut impl Write, data: &[u8]) -> io::Result<()> {
    write_packed(writer, &format::compress(data))
}

fn write_packed(writer: &mut impl Write, packed: &[u8]) -> io::Result<()> {
    let len = (packed.len() as u32).to_le_bytes();
    writer
        .write_all(&[&len[..], &len_hash(len), &xxh3_64(packed).to_le_bytes(), packed].concat())?;
    writer.flush()
}

/// Tells a damaged length from a file that was cut short.
fn len_hash(len: [u8; 4]) -> [u8; 4] {
    (xxh3_64(&len) as u32).to_le_bytes()
}

/// A recording that has been read and checked for damage.
pub struct Recording {
    launch: Launch,
    content: Content,
    /// The chunks of frames, still compressed.
    chunks: Vec<Vec<u8>>,
    whole: bool,
    sound_bytes: usize,
}

impl Recording {
    /// Reads a recording of up to 512 MiB. One that was cut short after its files gives the frames
    /// before the cut.
    pub fn read(mut reader: impl Read) -> Result<Self, FormatError> {
        FORMAT.read_header(&mut reader)?;
        let mut bytes = Vec::new();
        if reader.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)? > MAX_BYTES {
            return Err(FORMAT.damaged("it is larger than the limit of 512 MiB"));
        }
        let mut chunks = Chunks { rest: &bytes, offset: FORMAT.header().len() };
        let launch = chunks.launch()?;
        let mut content = Content::default();
        let mut room = MAX_BYTES;
        for hash in launch.content() {
            let file = chunks.unpack("scripts and assets", Limits::MAX.file_bytes.min(room))?;
            room -= file.len();
            if content.insert(file) != hash {
                return Err(FORMAT.damaged(format!("the file {hash} is not in its place")));
            }
        }

        let mut recording =
            Self { launch, content, chunks: Vec::new(), whole: false, sound_bytes: chunks.offset };
        while let Some(packed) = chunks.next()? {
            if let Some(packed) = packed.strip_prefix(FILE_MARK) {
                let file = format::decompress(packed, Limits::MAX.file_bytes.min(room));
                let file = file.ok_or_else(|| {
                    FORMAT.damaged("a swap's file cannot be unpacked within the limits")
                })?;
                room -= file.len();
                recording.content.insert(file);
                continue;
            }
            // Only the empty chunk at the end unpacks within a limit of 0 bytes.
            recording.whole = format::decompress(packed, 0).is_some();
            if recording.whole {
                break;
            }
            recording.chunks.push(packed.to_vec());
            recording.sound_bytes = chunks.offset;
        }
        Ok(recording)
    }

    /// Reads only how a recording's match started.
    #[doc(hidden)]
    pub fn read_launch(mut reader: impl Read) -> Result<Launch, FormatError> {
        FORMAT.read_header(&mut reader)?;
        // A chunk's head is 16 bytes, and begins with the length of its data.
        let mut bytes = Vec::new();
        reader.by_ref().take(16).read_to_end(&mut bytes)?;
        let length = bytes.first_chunk().map_or(0, |length| u32::from_le_bytes(*length));
        reader.take(u64::from(length).min(MAX_CHUNK_BYTES as u64)).read_to_end(&mut bytes)?;
        Chunks { rest: &bytes, offset: FORMAT.header().len() }.launch()
    }

    /// How the match started.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// Its scripts, map and assets, with those of its swaps.
    pub fn content(&self) -> &Content {
        &self.content
    }

    /// False if the file was cut short, as by a crash.
    pub fn is_whole(&self) -> bool {
        self.whole
    }

    /// The length of the file up to the end of its last frame.
    pub fn sound_bytes(&self) -> u64 {
        self.sound_bytes as u64
    }

    /// Each frame from 0 on: its log, and the checksum after it has run. A
    /// [`Replayer`](crate::Replayer) runs them.
    pub fn frames(&self) -> impl Iterator<Item = Result<(FrameLog, Checksum), FormatError>> {
        (0..).map_while(|index| self.chunk(index)).flat_map(|chunk| match chunk {
            Ok(frames) => frames.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }

    /// The frames of one chunk, unless the recording has fewer chunks.
    #[doc(hidden)]
    pub fn chunk(&self, index: usize) -> Option<Result<Vec<(FrameLog, Checksum)>, FormatError>> {
        let frames = decode_frames(self.chunks.get(index)?);
        Some(frames.ok_or_else(|| {
            FORMAT.damaged(format!("its chunk of frames number {index} cannot be read"))
        }))
    }
}

fn decode_frames(packed: &[u8]) -> Option<Vec<(FrameLog, Checksum)>> {
    let bytes = format::decompress(packed, MAX_CHUNK_BYTES)?;
    let mut rest = &bytes[..];
    let mut frames = Vec::new();
    while !rest.is_empty() && frames.len() < FRAMES_PER_CHUNK {
        let ((log, checksum), after) = postcard::take_from_bytes(rest).ok()?;
        frames.push((log, Checksum(u64::from_le_bytes(checksum))));
        rest = after;
    }
    rest.is_empty().then_some(frames)
}

/// Reads chunks one by one, and checks their hashes.
struct Chunks<'a> {
    rest: &'a [u8],
    /// The position of `rest` in the file.
    offset: usize,
}

impl<'a> Chunks<'a> {
    fn launch(&mut self) -> Result<Launch, FormatError> {
        postcard::from_bytes(&self.unpack("launch", MAX_CHUNK_BYTES)?)
            .map_err(|error| FORMAT.damaged(format!("its launch cannot be read: {error}")))
    }

    /// The next chunk, which a recording cannot do without.
    fn unpack(&mut self, what: &str, limit_bytes: usize) -> Result<Vec<u8>, FormatError> {
        let packed = self
            .next()?
            .ok_or_else(|| FORMAT.damaged(format!("it is cut short within its {what}")))?;
        format::decompress(packed, limit_bytes).ok_or_else(|| {
            FORMAT.damaged(format!("its {what} cannot be unpacked within the limits"))
        })
    }

    /// The next chunk's data, or `None` where the file ends before it does.
    fn next(&mut self) -> Result<Option<&'a [u8]>, FormatError> {
        let damaged = || FORMAT.damaged(format!("the chunk at byte {} was changed", self.offset));
        let Some((head, rest)) = self.rest.split_first_chunk::<16>() else { return Ok(None) };
        // After a power cut, a file may end in zeros where the data had not reached the disk.
        if self.rest.iter().all(|byte| *byte == 0) {
            return Ok(None);
        }
        let [len, check, low, high]: [[u8; 4]; 4] = bytemuck::cast(*head);
        if check != len_hash(len) {
            return Err(damaged());
        }
        let Some((packed, rest)) = rest.split_at_checked(u32::from_le_bytes(len) as usize) else {
            return Ok(None);
        };
        if xxh3_64(packed) != u64::from_le_bytes(bytemuck::cast([low, high])) {
            return Err(damaged());
        }
        self.rest = rest;
        self.offset += head.len() + packed.len();
        Ok(Some(packed))
    }
}
