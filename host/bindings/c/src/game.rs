//! A match that the caller steps, rolls back, saves and loads.

use std::mem::MaybeUninit;

use retick::{Event, Frame, Match, MatchOptions, Snapshot};

use crate::arguments::{item, list, required};
use crate::error::{create, fill, free, guard};
use crate::library::{RetickLaunch, RetickLibrary};
use crate::rows::RetickEvent;
use crate::world::RetickWorld;
use crate::{RetickBytes, RetickFrameLog, RetickStatus, RetickText};

/// A running match. Its state follows from its launch and its frames' logs alone.
pub struct RetickMatch {
    game: Match,
    /// These three hold what C has last borrowed.
    events: Vec<Event>,
    lines: Vec<String>,
    saved: Vec<u8>,
}

/// What a frame gave. Events and logged lines that an earlier run of it gave are left out.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickReport {
    /// The number of events, for retick_match_event_at.
    pub event_count: usize,
    /// The number of lines, for retick_match_line_at.
    pub line_count: usize,
    /// The number of scripts that faulted, and that the frame ran without. The first so many lines
    /// say why, and the others are what scripts logged.
    pub fault_count: usize,
}

/// Starts a match at frame 0. It retains `history` frames before the current one, to go back to.
/// The first match of a game compiles its scripts, which can take seconds.
///
/// Ownership: free `*out` with retick_match_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_match_new(
    library: Option<&RetickLibrary>,
    launch: Option<&RetickLaunch>,
    history: u16,
    out: Option<&mut MaybeUninit<*mut RetickMatch>>,
) -> RetickStatus {
    create(out, || {
        let library = required(library, "library")?;
        // SAFETY: the header's contract.
        let launch = unsafe { library.launch(launch) }?;
        let game = library.start(&launch, MatchOptions::default().with_history(history.into()))?;
        Ok(RetickMatch { game, events: Vec::new(), lines: Vec::new(), saved: Vec::new() })
    })
}

/// Runs one frame. With a `log` of NULL every person is idle. `out` may be NULL too.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_match_step(
    game: Option<&mut RetickMatch>,
    log: Option<&RetickFrameLog>,
    out: Option<&mut MaybeUninit<RetickReport>>,
) -> RetickStatus {
    let mut unwanted = MaybeUninit::uninit();
    fill(out.or(Some(&mut unwanted)), || {
        let RetickMatch { game, events, lines, .. } = required(game, "game")?;
        // SAFETY: the header's contract.
        let log = unsafe { log.copied().unwrap_or_default().read(game) }?;
        let report = game.step(&log)?;

        *events = report.events;
        lines.clear();
        lines.extend(report.faults.iter().map(ToString::to_string));
        lines.extend(report.lines.iter().map(|line| format!("{}: {}", line.script, line.text)));
        Ok(RetickReport {
            event_count: events.len(),
            line_count: lines.len(),
            fault_count: report.faults.len(),
        })
    })
}

/// Gives an event of the latest step, at an index below its report's `event_count`.
///
/// Ownership: `*out` is borrowed until the next step or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_event_at(
    game: Option<&RetickMatch>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickEvent>>,
) -> RetickStatus {
    fill(out, || item(&required(game, "game")?.events, index, "event").map(RetickEvent::new))
}

/// Gives a fault or a logged line of the latest step, at an index below its report's `line_count`.
///
/// Ownership: `*out` is borrowed until the next step or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_line_at(
    game: Option<&RetickMatch>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickText>>,
) -> RetickStatus {
    fill(out, || Ok(RetickText::new(item(&required(game, "game")?.lines, index, "line")?)))
}

/// Gives the current frame, to read.
///
/// Ownership: `*out` is borrowed until the next step, rewind, load or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_world(
    game: Option<&RetickMatch>,
    out: Option<&mut MaybeUninit<RetickWorld>>,
) -> RetickStatus {
    fill(out, || Ok(RetickWorld::of_match(&required(game, "game")?.game)))
}

/// Gives the length of a frame in microseconds, which is how often to step.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_frame_length(
    game: Option<&RetickMatch>,
    out: Option<&mut MaybeUninit<u64>>,
) -> RetickStatus {
    fill(out, || Ok(1000 * u64::from(required(game, "game")?.game.launch().frame_ms)))
}

/// Goes back to a retained frame, scripts' memory and all, and forgets the later ones.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_rewind(game: Option<&mut RetickMatch>, frame: u32) -> RetickStatus {
    guard(|| Ok(required(game, "game")?.game.rewind(Frame(frame))?))
}

/// Gives the hash of the whole state at a retained frame. Machines that are in step agree on it.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_checksum(
    game: Option<&mut RetickMatch>,
    frame: u32,
    out: Option<&mut MaybeUninit<u64>>,
) -> RetickStatus {
    fill(out, || Ok(required(game, "game")?.game.checksum(Frame(frame))?.0))
}

/// Gives the whole state of the current frame, as a snapshot that any machine can load.
///
/// Ownership: `*out` is borrowed until the next save or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_save(
    game: Option<&mut RetickMatch>,
    out: Option<&mut MaybeUninit<RetickBytes>>,
) -> RetickStatus {
    fill(out, || {
        let RetickMatch { game, saved, .. } = required(game, "game")?;
        *saved = game.snapshot(game.frame())?.to_bytes();
        Ok(RetickBytes::new(saved))
    })
}

/// Replaces the state and the frame by those that a match of the same launch has saved. After a
/// failure the match is as it was.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_match_load(
    game: Option<&mut RetickMatch>,
    bytes: *const u8,
    length: usize,
) -> RetickStatus {
    guard(|| {
        let game = &mut required(game, "game")?.game;
        // SAFETY: the header's contract.
        let snapshot = Snapshot::from_bytes(unsafe { list(bytes, length, "bytes") }?)?;
        Ok(game.load_snapshot(&snapshot)?)
    })
}

/// Frees a match, or does nothing with NULL.
///
/// Ownership: takes `game`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_match_free(game: Option<Box<RetickMatch>>) {
    free(game);
}
