//! Asking things of the host in the cheapest way: from the extras, through a command, or else by
//! calling an import. All three give the same world.

use std::borrow::Cow;
use std::cell::Cell;
use std::thread::LocalKey;

use crate::bindings::batch::{Command, Extra};
use crate::bindings::{effects, entities, players, referee, secrets};
use crate::transfer::{extra, flush, queue};
use crate::{ControlState, vec2};

/// Words that last until the call returns.
type Words = Cow<'static, [u32]>;

/// The words of one seat in the extra of a control.
const CONTROL_WORDS: usize = 5;

/// Some indexes, with one bit for each. Indexes past 63 share the bits, which costs only speed.
type IndexSet = LocalKey<Cell<u64>>;

thread_local! {
    // What this call has changed, so that the extras are out of date.
    static CHANGED_COMPONENTS: Cell<u64> = const { Cell::new(0) };
    static SETTLED_EFFECTS: Cell<u64> = const { Cell::new(0) };
    static DRIVEN_CONTROLS: Cell<u64> = const { Cell::new(0) };
    // What this call has asked to be passed from now on.
    static WANTED_COMPONENTS: Cell<u64> = const { Cell::new(0) };
    static WANTED_CONTROLS: Cell<u64> = const { Cell::new(0) };
}

pub fn begin_call() {
    CHANGED_COMPONENTS.set(0);
    SETTLED_EFFECTS.set(0);
    DRIVEN_CONTROLS.set(0);
    WANTED_COMPONENTS.set(0);
    WANTED_CONTROLS.set(0);
}

fn has(set: &'static IndexSet, index: u32) -> bool {
    set.get() & 1 << (index % 64) != 0
}

fn insert(set: &'static IndexSet, index: u32) {
    set.set(set.get() | 1 << (index % 64));
}

/// Asks for an extra that this call lacks, unless it has done so already.
fn ask_to_pass(command: Command, wanted: &'static IndexSet, index: u32) {
    if !has(wanted, index) {
        insert(wanted, index);
        queue(command, index, [], &[]);
    }
}

pub fn sleep_until_rows() {
    queue(Command::SleepUntilRows, 0, [], &[]);
}

pub fn sleep_until_effects() {
    queue(Command::SleepUntilEffects, 0, [], &[]);
}

/// The host can watch only the first 32 controls. A system that waits for another stays awake.
pub fn sleep_until_controls(controls: &[u32]) {
    let add = |bits: u32, control: &u32| Some(bits | 1u32.checked_shl(*control)?);
    if let Some(bits) = controls.iter().try_fold(0, add) {
        queue(Command::SleepUntilControls, 0, [bits], &[]);
    }
}

/// The ids and the rows of a component as the call found them, if they were passed in.
fn passed_column(component: u32) -> Option<(&'static [u32], &'static [u32])> {
    let Some([count, words @ ..]) = extra(Extra::Column, component) else {
        ask_to_pass(Command::PassColumn, &WANTED_COMPONENTS, component);
        return None;
    };
    Some(words.split_at(*count as usize))
}

/// An entity's row of a component whose rows have so many words.
pub fn get(entity: u32, component: u32, width: usize) -> Option<Words> {
    if has(&CHANGED_COMPONENTS, component) {
        flush();
    } else if let Some((ids, rows)) = passed_column(component) {
        let row = ids.binary_search(&entity).ok()?;
        return Some(rows[row * width..][..width].into());
    }
    entities::get(entity, component).map(Cow::Owned)
}

pub fn all(component: u32) -> (Words, Words) {
    if let Some((ids, rows)) = passed_column(component) {
        return (ids.into(), rows.into());
    }
    let (ids, rows) = entities::all(component);
    (ids.into(), rows.into())
}

pub fn set(entity: u32, component: u32, row: &[u32]) {
    insert(&CHANGED_COMPONENTS, component);
    if !queue(Command::Set, component, [entity], row) {
        entities::set(entity, component, row);
    }
}

pub fn remove(entity: u32, component: u32) {
    insert(&CHANGED_COMPONENTS, component);
    if !queue(Command::Remove, component, [entity], &[]) {
        entities::remove(entity, component);
    }
}

pub fn spawn() -> u32 {
    // A command for an entity that does not exist yet must do nothing.
    flush();
    entities::spawn()
}

pub fn despawn(entity: u32) {
    if !queue(Command::Despawn, 0, [entity], &[]) {
        entities::despawn(entity);
    }
}

pub fn post(effect: u32, row: &[u32]) {
    if !queue(Command::Post, effect, [], row) {
        effects::post(effect, row);
    }
}

pub fn pending(effect: u32) -> Words {
    if has(&SETTLED_EFFECTS, effect) {
        flush();
    } else if let Some(rows) = extra(Extra::Pending, effect) {
        return rows.into();
    }
    effects::pending(effect).into()
}

pub fn settle(effect: u32, rows: &[u32]) {
    insert(&SETTLED_EFFECTS, effect);
    if !queue(Command::Settle, effect, [], rows) {
        effects::settle(effect, rows);
    }
}

pub fn applied(effect: u32) -> Words {
    extra(Extra::Applied, effect).map_or_else(|| effects::applied(effect).into(), Cow::Borrowed)
}

pub fn emit(event: u32, row: &[u32]) {
    if !queue(Command::Emit, event, [], row) {
        effects::emit(event, row);
    }
}

pub fn emit_secretly(event: u32, row: &[u32], secret: &[u32]) {
    // It has no command, and must not overtake the events that wait in the batch.
    flush();
    secrets::emit_secretly(event, row, secret);
}

/// Each seat's state of a control. If it is `None`, an import gives the current ones.
fn passed_control(control: u32) -> Option<&'static [[u32; CONTROL_WORDS]]> {
    if has(&DRIVEN_CONTROLS, control) {
        flush();
        return None;
    }
    let Some(words) = extra(Extra::Control, control) else {
        ask_to_pass(Command::PassControl, &WANTED_CONTROLS, control);
        return None;
    };
    Some(words.as_chunks().0)
}

pub fn control(seat: u32, control: u32) -> ControlState {
    // The import reports a seat that does not exist.
    let Some(&[active, points @ ..]) =
        passed_control(control).and_then(|seats| seats.get(seat as usize))
    else {
        let state = players::control(seat, control);
        let active = state.active;
        return ControlState { active, at: state.at.into(), origin: state.origin.into() };
    };
    let [at_x, at_y, origin_x, origin_y] = points.map(f32::from_bits);
    ControlState { active: active != 0, at: vec2(at_x, at_y), origin: vec2(origin_x, origin_y) }
}

/// The seats whose control is active, with one bit for each. A match has at most 64.
pub fn operating(control: u32) -> u64 {
    match passed_control(control) {
        Some(seats) => {
            (0..).zip(seats).map(|(seat, [active, ..])| u64::from(*active) << seat).sum()
        }
        None => players::operating(control).into_iter().map(|seat| 1 << seat).sum(),
    }
}

pub fn drive(seat: u32, control: u32, ControlState { active, at, origin }: ControlState) {
    insert(&DRIVEN_CONTROLS, control);
    let [at_x, at_y, origin_x, origin_y] = [at.x, at.y, origin.x, origin.y].map(f32::to_bits);
    let words = [seat, active.into(), at_x, at_y, origin_x, origin_y];
    if !queue(Command::Drive, control, words, &[]) {
        let state = players::ControlState { active, at: at.into(), origin: origin.into() };
        players::drive(seat, control, state);
    }
}

pub fn progress(fraction: f32) {
    if !queue(Command::Progress, 0, [fraction.to_bits()], &[]) {
        referee::progress(fraction);
    }
}
