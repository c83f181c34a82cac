//! One player's end of a match, on this machine or on a server.

use std::ffi::c_char;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::time::Duration;

use retick::MatchOptions;
use retick::client::{Client, JoinOptions, Stage};
use retick::queue::OptionsByVariant;

use crate::arguments::{optional_text, required, text};
use crate::engine::RetickEngine;
use crate::error::{Error, Result, create, fill, free, guard};
use crate::input::{read_chat, read_choice, read_controls, seat_of};
use crate::library::{RetickLaunch, RetickLibrary};
use crate::picture::{RetickPicture, RetickStage};
use crate::{RETICK_NO_SEAT, RetickAction, RetickChoice, RetickStatus};

/// One player's end of a match, on this machine or on a server. It keeps time, and gives pictures.
pub struct RetickClient {
    client: Client,
    /// The text of the last picture's `reason`.
    reason: String,
}

/// What to ask of a server. All zeros is the default, and each string may be NULL.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickJoinOptions {
    /// The name that others see.
    pub name: *const c_char,
    /// The game to play, or NULL for any.
    pub variant: *const c_char,
    /// What else to ask of the queue, such as "1v1 +10, deadline 30, fill". With NULL the match
    /// starts at once, with the computer in the spare seats.
    pub order: *const c_char,
    /// The player's options for each game, such as "bluff.deck=joker,spy football.role=keeper".
    pub picks: *const c_char,
    /// The server's invite code, if it asks for one.
    pub invite: *const c_char,
    /// A folder for the player's identity, fetched files and saves. With NULL nothing is kept.
    pub data_folder: *const c_char,
    /// A PEM file with the server's private certificate for HTTPS, or its issuer's.
    pub trust_file: *const c_char,
    /// Watches instead of playing.
    pub spectate: bool,
    /// Runs no scripts, and draws what the server sends. A match with secrets always does.
    pub views_only: bool,
}

/// Starts a match on this machine, with the player in `seat`, or watching with RETICK_NO_SEAT.
///
/// Ownership: free `*out` with retick_client_free. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_client_local(
    library: Option<&RetickLibrary>,
    launch: Option<&RetickLaunch>,
    seat: u8,
    out: Option<&mut MaybeUninit<*mut RetickClient>>,
) -> RetickStatus {
    create(out, || {
        let library = required(library, "library")?;
        // SAFETY: the header's contract.
        let launch = unsafe { library.launch(launch) }?;
        let seat = match seat {
            RETICK_NO_SEAT => None,
            seat => Some(seat_of(seat, launch.players.len())?),
        };
        let game = library.start(&launch, MatchOptions::default())?;
        Ok(RetickClient { client: Client::local(game, seat), reason: String::new() })
    })
}

/// Begins to join a server, and returns at once. `url` is the server's page, a link to a seat or a
/// match, or a `retick://` address. `options` may be NULL.
///
/// Ownership: free `*out` with retick_client_free. Threads: shared. The client's sockets get
/// threads of their own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_client_join(
    engine: Option<&RetickEngine>,
    url: *const c_char,
    options: Option<&RetickJoinOptions>,
    out: Option<&mut MaybeUninit<*mut RetickClient>>,
) -> RetickStatus {
    create(out, || {
        let engine = &required(engine, "engine")?.0;
        // SAFETY: the header's contract.
        let url = unsafe { text(url, "url") }?;
        // SAFETY: the header's contract.
        let options = unsafe { options.copied().unwrap_or_default().read() }?;
        Ok(RetickClient { client: Client::join(engine, url, options)?, reason: String::new() })
    })
}

/// Lets `elapsed_us` microseconds pass, and gives the next picture. Call it once for each picture
/// that you draw. It never waits for the network, but one call compiles the match's scripts.
/// After a failure, the next picture's stage is ENDED.
///
/// Ownership: `*out` is borrowed until the next update, leave or free. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_client_update(
    client: Option<&mut RetickClient>,
    elapsed_us: u64,
    out: Option<&mut MaybeUninit<RetickPicture>>,
) -> RetickStatus {
    fill(out, || {
        let RetickClient { client, reason } = required(client, "client")?;
        client.update(Duration::from_micros(elapsed_us))?;
        let (stage, why) = match client.stage() {
            Stage::Queued(why) => (RetickStage::Queued, why.as_str()),
            Stage::Playing => (RetickStage::Playing, ""),
            Stage::Ended(why) => (RetickStage::Ended, why.as_str()),
            _ => (RetickStage::Loading, ""),
        };
        why.clone_into(reason);
        Ok(RetickPicture::new(stage, reason, client.picture()))
    })
}

/// Says what the player is doing. Holds, sticks and pointers stay active until a call leaves them
/// out. Each press or drag counts once. Before the first picture with a world, it does nothing.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_client_set_controls(
    client: Option<&mut RetickClient>,
    actions: *const RetickAction,
    count: usize,
) -> RetickStatus {
    guard(|| {
        let client = &mut required(client, "client")?.client;
        let Some(picture) = client.picture() else { return Ok(()) };
        // SAFETY: the header's contract.
        let controls = unsafe { read_controls(actions, count, picture.controls()) }?;
        client.handle_controls(&controls);
        Ok(())
    })
}

/// Makes a choice, such as pressing a `view.button` or picking a `view.pick`.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_client_choose(
    client: Option<&mut RetickClient>,
    choice: Option<&RetickChoice>,
) -> RetickStatus {
    guard(|| {
        required(client, "client")?.client.handle_motion(read_choice(choice)?);
        Ok(())
    })
}

/// Sends a line of chat. If it is refused, a message says why. A local match has no chat.
///
/// Ownership: none. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_client_say(
    client: Option<&mut RetickClient>,
    line: *const c_char,
    team_only: bool,
) -> RetickStatus {
    guard(|| {
        let client = &mut required(client, "client")?.client;
        // SAFETY: the header's contract.
        client.handle_motion(unsafe { read_chat(line, team_only) }?);
        Ok(())
    })
}

/// Leaves the queue or the match.
///
/// Ownership: ends the last picture. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_client_leave(client: Option<&mut RetickClient>) -> RetickStatus {
    guard(|| {
        required(client, "client")?.client.leave();
        Ok(())
    })
}

/// Frees a client, or does nothing with NULL. Leaving a server takes up to a second.
///
/// Ownership: takes `client`. Threads: exclusive.
#[unsafe(no_mangle)]
pub extern "C" fn retick_client_free(client: Option<Box<RetickClient>>) {
    free(client);
}

impl RetickJoinOptions {
    /// # Safety
    /// Its strings are valid or null.
    unsafe fn read(&self) -> Result<JoinOptions> {
        // SAFETY: the caller's promise.
        let read = |pointer, name| unsafe { optional_text(pointer, name) };
        let mut options = JoinOptions::default();
        if let Some(name) = read(self.name, "options.name")? {
            options.name = name.into();
        }
        if let Some(order) = read(self.order, "options.order")? {
            let refuse = |error| Error::invalid(format_args!("`options.order`: {error}"));
            options.order = order.parse().map_err(refuse)?;
        }
        options.order.variants.extend(read(self.variant, "options.variant")?.map(String::from));
        options.picks = read_picks(read(self.picks, "options.picks")?.unwrap_or_default())?;
        options.invite = read(self.invite, "options.invite")?.map(String::from);
        options.data = read(self.data_folder, "options.data_folder")?.map(PathBuf::from);
        options.trust = read(self.trust_file, "options.trust_file")?.map(PathBuf::from);
        options.spectate = self.spectate;
        options.views_only = self.views_only;
        Ok(options)
    }
}

fn read_picks(text: &str) -> Result<OptionsByVariant> {
    let mut picks = OptionsByVariant::new();
    for pick in text.split_whitespace() {
        let refuse =
            || Error::invalid(format_args!("`options.picks`: `{pick}` is not GAME.OPTION=CHOICE"));
        let (key, choices) = pick.split_once('=').ok_or_else(refuse)?;
        let (game, option) = key.split_once('.').ok_or_else(refuse)?;
        let choices = choices.split_terminator(',').map(String::from).collect();
        picks.entry(game.into()).or_default().insert(option.into(), choices);
    }
    Ok(picks)
}
