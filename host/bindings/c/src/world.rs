//! Reading one frame. A match and a picture show the same things, so C has one set of functions
//! for both.

use std::ffi::{c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use retick::client::Picture;
use retick::{Column, Control, ControlKind, Match, Player, Rect};

use crate::arguments::{item, required, text};
use crate::error::{Error, Result, fill};
use crate::rows::RetickColumn;
use crate::{RetickStatus, RetickText};

/// One frame of a match, to read. It and all that comes from it are borrowed from the handle that
/// gave it.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickWorld {
    /// The game's name, as players see it.
    pub title: RetickText,
    /// The number of frames that have run.
    pub frame: u32,
    /// The game's own clock, in frames. It equals `frame` until a server loads a save.
    pub tick: u32,
    /// The map's bottom right corner. The top left is 0, 0.
    pub map_size: [f32; 2],
    /// The number of components.
    pub column_count: usize,
    /// The number of controls.
    pub control_count: usize,
    /// The number of seats.
    pub player_count: usize,
    /// The number of walls.
    pub wall_count: usize,
    /// Each team's rank once the match is over, with 0 for the winners.
    pub ranks: *const u32,
    /// The number of ranks. It stays 0 if the match was abandoned.
    pub rank_count: usize,
    /// Whether the match is over.
    pub is_over: bool,
    _match: *const c_void,
    _picture: *const c_void,
}

/// How a control is operated.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub enum RetickControlKind {
    /// A button, active while it is down.
    #[default]
    Hold = 0,
    /// A direction of length 0 to 1.
    Stick = 1,
    /// A point on the map.
    Pointer = 2,
    /// A button, active for one frame each time that it goes down, with the point aimed at.
    Press = 3,
    /// An area dragged out on the map, active for one frame.
    Drag = 4,
}

/// Something that a player operates.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickControl {
    /// The name that scripts know it by.
    pub name: RetickText,
    /// What players read.
    pub label: RetickText,
    /// The first key that the game suggests, as browsers name it, such as "KeyQ" or "MouseLeft".
    pub key: RetickText,
    /// How it is operated.
    pub kind: RetickControlKind,
    /// What a RetickAction calls it.
    pub index: u8,
}

/// Who is in a seat.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickPlayer {
    /// Their name.
    pub name: RetickText,
    /// Their team, counted from 0.
    pub team: u32,
    /// Whether the computer plays the seat.
    pub is_computer: bool,
    /// Whether a person has left the seat.
    pub has_left: bool,
}

/// An area of the map.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct RetickRect {
    /// The top left corner.
    pub min: [f32; 2],
    /// The bottom right corner.
    pub max: [f32; 2],
}

/// Finds a component's column by its name. If the game has no such component, the status is
/// NOT_FOUND and `*out` is a column with no entities.
///
/// Ownership: `*out` lasts as long as `world`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_column(
    world: Option<&RetickWorld>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<RetickColumn>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let columns = unsafe { Lists::of_world(world) }?.columns;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        let found = columns.iter().find(|column| column.schema().name == name);
        let missing = || Error::not_found(format_args!("there is no component `{name}`"));
        found.map(RetickColumn::new).ok_or_else(missing)
    })
}

/// Gives the column at an index below `column_count`.
///
/// Ownership: `*out` lasts as long as `world`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_column_at(
    world: Option<&RetickWorld>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickColumn>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let columns = unsafe { Lists::of_world(world) }?.columns;
        item(columns, index, "column").map(RetickColumn::new)
    })
}

/// Finds a control by its name.
///
/// Ownership: the texts in `*out` last as long as `world`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_control(
    world: Option<&RetickWorld>,
    name: *const c_char,
    out: Option<&mut MaybeUninit<RetickControl>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let controls = unsafe { Lists::of_world(world) }?.controls;
        // SAFETY: the header's contract.
        let name = unsafe { text(name, "name") }?;
        let index = controls.iter().position(|control| control.name == name);
        let missing = || Error::not_found(format_args!("there is no control `{name}`"));
        RetickControl::at(controls, index.ok_or_else(missing)?)
    })
}

/// Gives the control at an index below `control_count`.
///
/// Ownership: the texts in `*out` last as long as `world`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_control_at(
    world: Option<&RetickWorld>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickControl>>,
) -> RetickStatus {
    // SAFETY: the header's contract.
    fill(out, || RetickControl::at(unsafe { Lists::of_world(world) }?.controls, index))
}

/// Gives the player in a seat below `player_count`.
///
/// Ownership: `out->name` lasts as long as `world`. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_player_at(
    world: Option<&RetickWorld>,
    seat: usize,
    out: Option<&mut MaybeUninit<RetickPlayer>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let player = item(unsafe { Lists::of_world(world) }?.players, seat, "seat")?;
        Ok(RetickPlayer {
            name: RetickText::new(&player.name),
            team: player.team,
            is_computer: player.computer,
            has_left: player.left.is_some(),
        })
    })
}

/// Gives the wall at an index below `wall_count`.
///
/// Ownership: `*out` is a copy. Threads: exclusive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn retick_world_wall_at(
    world: Option<&RetickWorld>,
    index: usize,
    out: Option<&mut MaybeUninit<RetickRect>>,
) -> RetickStatus {
    fill(out, || {
        // SAFETY: the header's contract.
        let wall = item(unsafe { Lists::of_world(world) }?.walls, index, "wall")?;
        Ok(RetickRect { min: wall.min, max: wall.max })
    })
}

impl RetickWorld {
    pub(crate) fn of_match(game: &Match) -> Self {
        let ranks = game.outcome().map(|outcome| outcome.ranks.as_slice());
        Self {
            title: RetickText::new(&game.launch().title),
            frame: game.frame().0,
            tick: game.tick(),
            map_size: game.map().size,
            _match: ptr::from_ref(game).cast(),
            ..Self::with_counts(&Lists::of_match(game), ranks)
        }
    }

    pub(crate) fn of_picture(picture: &Picture) -> Self {
        let ranks = picture.result().map(|result| result.ranks.as_slice());
        Self {
            title: RetickText::new(picture.title()),
            frame: picture.frame().0,
            tick: picture.tick(),
            map_size: picture.map_size(),
            _picture: ptr::from_ref(picture).cast(),
            ..Self::with_counts(&Lists::of_picture(picture), ranks)
        }
    }

    fn with_counts(lists: &Lists<'_>, ranks: Option<&[u32]>) -> Self {
        Self {
            column_count: lists.columns.len(),
            control_count: lists.controls.len(),
            player_count: lists.players.len(),
            wall_count: lists.walls.len(),
            ranks: ranks.map_or(ptr::null(), <[u32]>::as_ptr),
            rank_count: ranks.map_or(0, <[u32]>::len),
            is_over: ranks.is_some(),
            ..Self::default()
        }
    }

    /// The picture that it shows, if it is of one.
    ///
    /// # Safety
    /// It is all zeros, or what it was borrowed from has not changed.
    pub(crate) unsafe fn picture(&self) -> Option<&Picture> {
        // SAFETY: the caller's promise.
        unsafe { self._picture.cast::<Picture>().as_ref() }
    }
}

/// The parts of a world whose items C cannot read in place.
struct Lists<'a> {
    columns: &'a [Column],
    controls: &'a [Control],
    players: &'a [Player],
    walls: &'a [Rect],
}

impl<'a> Lists<'a> {
    /// # Safety
    /// The world is all zeros, or what it was borrowed from has not changed.
    unsafe fn of_world(world: Option<&'a RetickWorld>) -> Result<Self> {
        let world = required(world, "world")?;
        // SAFETY: the caller's promise.
        if let Some(game) = unsafe { world._match.cast::<Match>().as_ref() } {
            return Ok(Self::of_match(game));
        }
        // SAFETY: the caller's promise.
        let picture = unsafe { world.picture() };
        picture.map(Self::of_picture).ok_or_else(|| Error::invalid("`world` is empty"))
    }

    fn of_match(game: &'a Match) -> Self {
        Self {
            columns: game.columns(),
            controls: game.controls(),
            players: game.players(),
            walls: &game.map().walls,
        }
    }

    fn of_picture(picture: &'a Picture) -> Self {
        Self {
            columns: picture.columns(),
            controls: picture.controls(),
            players: picture.players(),
            walls: picture.walls(),
        }
    }
}

impl RetickControl {
    fn at(controls: &[Control], index: usize) -> Result<Self> {
        let control = item(controls, index, "control")?;
        let kind = match control.kind {
            ControlKind::Hold => RetickControlKind::Hold,
            ControlKind::Stick => RetickControlKind::Stick,
            ControlKind::Pointer => RetickControlKind::Pointer,
            ControlKind::Drag => RetickControlKind::Drag,
            _ => RetickControlKind::Press,
        };
        Ok(Self {
            name: RetickText::new(&control.name),
            label: RetickText::new(&control.label),
            key: RetickText::new(control.keys.first().map_or("", String::as_str)),
            kind,
            index: index as u8,
        })
    }
}
