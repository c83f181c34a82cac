//! The games on offer, and how a match of one starts.

use std::ffi::c_char;
use std::mem::MaybeUninit;

use retick::{Engine, Launch, Library, Match, MatchOptions, Variant};

use crate::arguments::{list, optional_text, required, text};
use crate::engine::RetickEngine;
use crate::error::{Error, Result, create, free, guard};
use crate::{RetickBytes, RetickStatus};

/// The built-in games and your own: scripts, maps, variant files and assets.
pub struct RetickLibrary {
    pub(crate) engine: Engine,
    pub(crate) library: Library,
}

/// A file that is in memory.
#[repr(C)]
pub struct RetickFile {
    /// The path that it would have in a folder of scripts, such as "maps/yard.toml".
    pub path: *const c_char,
    /// Its contents.
    pub bytes: RetickBytes,
}

/// How a match starts. The same launch gives the same match on every machine.
#[repr(C)]
pub struct RetickLaunch {
    /// The game, such as "arena".
    pub variant: *const c_char,
    /// One of its maps, or NULL to let the seed pick.
    pub map: *const c_char,
    /// Where all randomness comes from.
    pub seed: u64,
    /// The seats that the computer plays: bit 0 for seat 0, and so on.
    pub computer_seats: u64,
    /// The number of seats.
    pub seats: u32,
}

/// Loads the built-in games, and those in `count` folders. A bad file breaks only the variants
/// that need it.
///
/// Ownership: free `*out` with retick_library_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_library_load(
    engine: Option<&RetickEngine>,
    folders: *const *const c_char,
    count: usize,
    out: Option<&mut MaybeUninit<*mut RetickLibrary>>,
) -> RetickStatus {
    create(out, || {
        let engine = required(engine, "engine")?.0.clone();
        let mut paths = Vec::new();
        // SAFETY: the header's contract.
        for folder in unsafe { list(folders, count, "folders") }? {
            // SAFETY: the header's contract.
            paths.push(unsafe { text(*folder, &format!("folders[{}]", paths.len())) }?);
        }
        let library = Library::load(&engine, &paths)?;
        Ok(RetickLibrary { engine, library })
    })
}

/// Loads the built-in games, and those in `count` files that are in memory.
///
/// Ownership: copies the files. Free `*out` with retick_library_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_library_from_bytes(
    engine: Option<&RetickEngine>,
    files: *const RetickFile,
    count: usize,
    out: Option<&mut MaybeUninit<*mut RetickLibrary>>,
) -> RetickStatus {
    create(out, || {
        let engine = required(engine, "engine")?.0.clone();
        let mut contents = Vec::new();
        // SAFETY: the header's contract.
        for file in unsafe { list(files, count, "files") }? {
            let name = format!("files[{}]", contents.len());
            // SAFETY: the header's contract.
            let path = unsafe { text(file.path, &format!("{name}.path")) }?;
            // SAFETY: the header's contract.
            let bytes = unsafe { file.bytes.read(&format!("{name}.bytes")) }?;
            contents.push((path, bytes));
        }
        let library = Library::from_bytes(&engine, contents)?;
        Ok(RetickLibrary { engine, library })
    })
}

/// Compiles every script, and fails with a message that lists what is wrong with any file.
///
/// Ownership: none. Threads: shared.
#[unsafe(no_mangle)]
pub extern "C" fn retick_library_check(library: Option<&RetickLibrary>) -> RetickStatus {
    guard(|| {
        let problems = required(library, "library")?.library.problems();
        if problems.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = problems.iter().map(ToString::to_string).collect();
        Err(Error::new(RetickStatus::File, lines.join("\n")))
    })
}

/// Frees a library, or does nothing with NULL. Its matches go on working.
///
/// Ownership: takes `library`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_library_free(library: Option<Box<RetickLibrary>>) {
    free(library);
}

impl RetickLibrary {
    /// # Safety
    /// The launch's strings are valid or null.
    pub(crate) unsafe fn launch(&self, given: Option<&RetickLaunch>) -> Result<Launch> {
        let given = required(given, "launch")?;
        // SAFETY: the caller's promise.
        let variant = self.library.variant(unsafe { text(given.variant, "launch.variant") }?)?;
        // SAFETY: the caller's promise.
        let map = unsafe { optional_text(given.map, "launch.map") }?;

        let mut launch = variant.launch_for(given.seats as usize, given.seed)?;
        if let Some(map) = map {
            launch = on_map(variant, launch, map)?;
        }
        for (seat, player) in launch.players.iter_mut().enumerate() {
            if given.computer_seats >> seat & 1 == 1 {
                player.computer = true;
                player.name = format!("Bot {}", seat + 1);
            }
        }
        Ok(launch)
    }

    pub(crate) fn start(&self, launch: &Launch, options: MatchOptions) -> Result<Match> {
        Ok(Match::new(&self.engine, launch, self.library.content(), options)?)
    }
}

/// The same launch on another of its variant's maps.
fn on_map(variant: &Variant, usual: Launch, name: &str) -> Result<Launch> {
    let map = variant.maps().iter().find(|map| map.name == name);
    let line_up = variant.line_ups().iter().find(|line_up| line_up.seats() == usual.players.len());
    let (Some(map), Some(line_up)) = (map, line_up) else {
        let known: Vec<_> = variant.maps().iter().map(|map| map.name.as_str()).collect();
        let known = known.join(", ");
        let game = variant.name();
        return Err(Error::not_found(format_args!("`{game}` has no map `{name}`, but {known}")));
    };
    let mut launch = variant.launch(line_up, map, usual.seed)?;
    launch.players = usual.players;
    Ok(launch)
}
