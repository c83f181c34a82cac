//! State that a game keeps outside its scripts, behind C callbacks.

use std::error::Error as StdError;
use std::ffi::c_void;

use retick::net::Native;
use retick::{FrameLog, Match};

use crate::arguments::required;
use crate::error::Result;
use crate::world::RetickWorld;
use crate::{RetickAction, RetickBytes, RetickChoice, RetickFrameLog};

/// State of your own, which is stepped, rolled back, checksummed and sent to joiners with the
/// match. It must follow from the frames' logs and the match alone.
///
/// The callbacks run inside calls on the authority or peer, on the caller's thread. They must not
/// use that handle, throw or `longjmp`. What they are passed lasts until they return.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RetickNative {
    /// Passed to each callback. It stays yours, and must outlive the authority or peer.
    pub context: *mut c_void,
    /// Runs one frame, just after the match has. A peer may undo it later, with `load`.
    pub advance: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            log: *const RetickFrameLog,
            world: *const RetickWorld,
        ),
    >,
    /// Points `saved` at the whole state, which is copied as soon as this has returned. It runs
    /// after every frame. Equal states must give equal bytes, so beware of padding.
    pub save: Option<unsafe extern "C" fn(context: *mut c_void, saved: *mut RetickBytes)>,
    /// Replaces the state. The bytes may come from the network: return false if they are not valid.
    pub load:
        Option<unsafe extern "C" fn(context: *mut c_void, bytes: *const u8, length: usize) -> bool>,
}

/// A game's callbacks, or none if it has no native state.
pub(crate) struct Callbacks(Option<RetickNative>);

// SAFETY: the header says that callbacks run on whichever thread uses the handle.
unsafe impl Send for Callbacks {}

impl Callbacks {
    /// # Safety
    /// The callbacks can be called with their context for as long as the result lives.
    pub unsafe fn new(native: Option<&RetickNative>) -> Result<Self> {
        if let Some(native) = native {
            required(native.advance, "native.advance")?;
            required(native.save, "native.save")?;
            required(native.load, "native.load")?;
        }
        Ok(Self(native.copied()))
    }
}

impl Native for Callbacks {
    fn advance(&mut self, log: &FrameLog, game: &Match) {
        let Some(RetickNative { context, advance: Some(advance), .. }) = self.0 else { return };
        let actions = RetickAction::all_in(log, game.controls());
        let choices = RetickChoice::all_in(log);
        let log = RetickFrameLog {
            actions: actions.as_ptr(),
            action_count: actions.len(),
            choices: choices.as_ptr(),
            choice_count: choices.len(),
        };
        // SAFETY: the promise made to `new`.
        unsafe { advance(context, &log, &RetickWorld::of_match(game)) };
    }

    fn save(&self) -> Vec<u8> {
        let Some(RetickNative { context, save: Some(save), .. }) = self.0 else {
            return Vec::new();
        };
        let mut saved = RetickBytes::default();
        // SAFETY: the promise made to `new`.
        unsafe { save(context, &mut saved) };
        // SAFETY: the callback's contract. A null pointer counts as no bytes.
        unsafe { saved.read("saved") }.unwrap_or_default().to_vec()
    }

    fn load(&mut self, saved: &[u8]) -> std::result::Result<(), Box<dyn StdError + Send + Sync>> {
        let Some(RetickNative { context, load: Some(load), .. }) = self.0 else { return Ok(()) };
        // SAFETY: the promise made to `new`.
        if unsafe { load(context, saved.as_ptr(), saved.len()) } {
            return Ok(());
        }
        Err(format!("its `load` callback refused {} bytes", saved.len()).into())
    }
}
