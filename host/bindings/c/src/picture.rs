//! What a client or a peer has to draw, and what has changed since its last update.

use std::ffi::c_char;
use std::mem::{MaybeUninit, offset_of};
use std::{ptr, slice};

use retick::client::{Picture, Placed};

use crate::arguments::{item, required, text};
use crate::error::{Error, Result, fill};
use crate::rows::RetickEvent;
use crate::world::RetickWorld;
use crate::{RETICK_NO_SEAT, RetickEntities, RetickStatus, RetickText};

/// How far a client or a peer has got.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum RetickStage {
    /// It waits for a match.
    #[default]
    Queued = 0,
    /// It is connecting, fetching files or catching up.
    Loading = 1,
    /// It is in the match.
    Playing = 2,
    /// It has left the match, or has lost it.
    Ended = 3,
}

/// Where to draw an entity: blended between frames, with corrections smoothed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct RetickPlaced {
    /// The entity.
    pub entity: u32,
    /// Its place on the map.
    pub at: [f32; 2],
}

/// C reads the library's own list of `Placed`, so the two must be laid out alike.
///
/// cbindgen:ignore
const _: () = {
    assert!(size_of::<RetickPlaced>() == size_of::<Placed>());
    assert!(offset_of!(RetickPlaced, entity) == offset_of!(Placed, entity));
    assert!(offset_of!(RetickPlaced, at) == offset_of!(Placed, at));
};

/// What is on the screen now, and what has changed since the last update. It and all that comes
/// from it are borrowed from the client or peer, until that is next updated, left or freed. Sending
/// controls, choices and chat does not end it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickPicture {
    /// How far the player has got.
    pub stage: RetickStage,
    /// Why they wait, or why it has ended.
    pub reason: RetickText,
    /// Whether there is a match to draw. If not, all that follows is empty.
    pub has_world: bool,
    /// Whether it starts afresh, as with new scripts or after a lost connection. Fields and
    /// controls may have moved. All earlier entities are `gone`, and all present ones have
    /// `appeared`, so handle those in that order.
    pub is_first: bool,
    /// The player's seat, or RETICK_NO_SEAT.
    pub seat: u8,
    /// The components, controls, players and map.
    pub world: RetickWorld,
    /// Where to draw each entity that has a place, in rising order of entity.
    pub positions: *const RetickPlaced,
    /// The number of positions.
    pub position_count: usize,
    /// The entities that are new.
    pub appeared: RetickEntities,
    /// The entities that have gone.
    pub gone: RetickEntities,
    /// The number of new events, for retick_picture_event_at. Each comes exactly once.
    pub event_count: usize,
    /// The number of new messages, for retick_picture_message_at.
    pub message_count: usize,
    /// A line to show over the match while it is not empty, such as whom it waits for.
    pub notice: RetickText,
    /// The latest fault of a script, if there has been one.
    pub fault: RetickText,
}

/// How one component's rows have changed since the last update.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickChanges {
    /// The entities that have gained it.
    pub added: RetickEntities,
    /// Those whose row is different.
    pub changed: RetickEntities,
    /// Those that have lost it.
    pub removed: RetickEntities,
}

/// A line of chat, or a line from the server.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickMessage {
    /// Who said it. It is empty unless a player did.
    pub name: RetickText,
    /// What was said.
    pub text: RetickText,
}

/// Gives the changes to a component.
///
/// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_picture_changes(
    picture: Option<&RetickPicture>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<RetickChanges>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let picture = unsafe { source(picture) }?;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        let missing = || Error::not_found(format_args!("there is no component `{name}`"));
        let changes = picture.changes(name).ok_or_else(missing)?;
        Ok(RetickChanges {
            added: RetickEntities::new(&changes.added),
            changed: RetickEntities::new(&changes.changed),
            removed: RetickEntities::new(&changes.removed),
        })
    })
}

/// Where to draw an entity. It is NULL if the entity has no place, or if `picture` is NULL.
///
/// Ownership: the result lasts as long as `picture`. Threads: shared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_picture_position(
    picture: Option<&RetickPicture>,
    entity: u32,
) -> *const RetickPlaced {
    let Some(picture) = picture.filter(|picture| picture.position_count > 0) else {
        return ptr::null();
    };
    // SAFETY: `RetickPicture::new` took these from a slice, which the caller says is still there.
    let positions = unsafe { slice::from_raw_parts(picture.positions, picture.position_count) };
    match positions.binary_search_by_key(&entity, |placed| placed.entity) {
        Ok(index) => &positions[index],
        Err(_) => ptr::null(),
    }
}

/// Gives the event at an index below `event_count`.
///
/// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_picture_event_at(
    picture: Option<&RetickPicture>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickEvent>>,
) -> RetickStatus {
    // SAFETY: the header's contract.
    fill(out, || item(unsafe { source(picture) }?.events(), index, "event").map(RetickEvent::new))
}

/// Gives the message at an index below `message_count`.
///
/// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_picture_message_at(
    picture: Option<&RetickPicture>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickMessage>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let message = item(unsafe { source(picture) }?.messages(), index, "message")?;
        Ok(RetickMessage {
            name: RetickText::new(message.name.as_deref().unwrap_or_default()),
            text: RetickText::new(&message.text),
        })
    })
}

/// # Safety
/// The picture is all zeros, or what it was borrowed from has not been updated.
unsafe fn source(picture: Option<&RetickPicture>) -> Result<&Picture> {
    // SAFETY: the caller's promise.
    let source = unsafe { required(picture, "picture")?.world.picture() };
    source.ok_or_else(|| Error::invalid("`picture` has no world"))
}

impl RetickPicture {
    pub(crate) fn new(stage: RetickStage, reason: &str, picture: Option<&Picture>) -> Self {
        let reason = RetickText::new(reason);
        let Some(picture) = picture else {
            return Self { stage, reason, seat: RETICK_NO_SEAT, ..Self::default() };
        };
        Self {
            stage,
            reason,
            has_world: true,
            is_first: picture.is_first(),
            seat: picture.seat().map_or(RETICK_NO_SEAT, |seat| seat.0),
            world: RetickWorld::of_picture(picture),
            positions: picture.positions().as_ptr().cast(),
            position_count: picture.positions().len(),
            appeared: RetickEntities::new(picture.appeared()),
            gone: RetickEntities::new(picture.gone()),
            event_count: picture.events().len(),
            message_count: picture.messages().len(),
            notice: RetickText::new(picture.notice().unwrap_or_default()),
            fault: RetickText::new(picture.faults().last().map_or("", String::as_str)),
        }
    }
}
