//! What a system on the fast path has asked of its later calls, and the extras that they get.

use retick_script::Notes;
use retick_script::journal::ones;
use retick_script::wit::batch::Extra;
use retick_script::wit::players::ControlState;

use crate::batch::KIND_BITS;
use crate::plan::System;
use crate::state::State;

/// A larger column costs more to copy than a few reads through imports do.
const MAX_COLUMN_WORDS: usize = 256;
/// More rows of an effect are left to the import, so that the extras of a call stay small.
const MAX_EFFECT_WORDS: usize = 4096;

/// A system's standing requests. Indexes are those of its script's manifest.
#[derive(Clone, Copy, Default)]
pub struct Requests {
    /// The components whose columns it is passed, one bit for each.
    pub columns: u64,
    /// The controls that it is passed, one bit for each.
    pub controls: u32,
    pub sleep: Sleep,
}

/// What a system waits for before its next call.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Sleep {
    #[default]
    Awake,
    UntilRows,
    UntilEffects,
    /// With a bit for each control that wakes it.
    UntilControls(u32),
}

impl Sleep {
    /// Whether what the system waits for is certain to be missing. If its tuple has no empty
    /// column, only a join can tell whether that has an entity.
    pub fn lasts(self, state: &State, system: &System) -> bool {
        match self {
            Self::Awake => false,
            Self::UntilRows => {
                let mut columns = system.columns.iter();
                columns.any(|column| state.columns[column.component].entities().is_empty())
            }
            Self::UntilEffects => effects(state, system).all(|(.., rows)| rows.is_empty()),
            Self::UntilControls(controls) => {
                let is_operated = |local| seats(state, system, local).any(|seat| seat.active);
                !ones(controls.into()).any(is_operated)
            }
        }
    }
}

impl Requests {
    /// Notes come from snapshots too, so any bits must be safe: an index may name nothing.
    pub fn from_notes([columns, controls, sleep]: Notes) -> Self {
        let sleep = match sleep as u32 {
            0 => Sleep::Awake,
            1 => Sleep::UntilRows,
            2 => Sleep::UntilEffects,
            _ => Sleep::UntilControls((sleep >> 32) as u32),
        };
        Self { columns, controls: controls as u32, sleep }
    }

    pub fn to_notes(self) -> Notes {
        let sleep = match self.sleep {
            Sleep::Awake => 0,
            Sleep::UntilRows => 1,
            Sleep::UntilEffects => 2,
            Sleep::UntilControls(controls) => 3 | u64::from(controls) << 32,
        };
        [self.columns, self.controls.into(), sleep]
    }

    /// Replaces `extras` with those of the system's next call.
    pub fn write_extras(self, state: &State, system: &System, extras: &mut Vec<u32>) {
        let header = |extra: Extra, local: usize| extra as u32 | (local as u32) << KIND_BITS;
        extras.clear();
        for (extra, local, rows) in effects(state, system) {
            if rows.len() <= MAX_EFFECT_WORDS {
                extras.extend([header(extra, local), rows.len() as u32]);
                extras.extend_from_slice(rows);
            }
        }

        for local in ones(self.controls.into()) {
            let seats = seats(state, system, local);
            extras.extend([header(Extra::Control, local), 5 * seats.len() as u32]);
            for ControlState { active, at, origin } in seats {
                let [at_x, at_y, origin_x, origin_y] =
                    [at.x, at.y, origin.x, origin.y].map(f32::to_bits);
                extras.extend([u32::from(*active), at_x, at_y, origin_x, origin_y]);
            }
        }

        let components = &state.setup.plan.scripts[system.script].components;
        for local in ones(self.columns) {
            let Some(&component) = components.get(local) else { continue };
            let column = &state.columns[component];
            let words = column.entities().len() + column.words().len();
            if words <= MAX_COLUMN_WORDS && system.reads.has(component) {
                let count = column.entities().len() as u32;
                extras.extend([header(Extra::Column, local), 1 + words as u32, count]);
                extras.extend_from_slice(column.entities());
                extras.extend_from_slice(column.words());
            }
        }
    }
}

/// The rows of each effect that a system handles or observes, with its index in the manifest.
fn effects<'a>(
    state: &'a State,
    system: &'a System,
) -> impl Iterator<Item = (Extra, usize, &'a [u32])> {
    let links = &state.setup.plan.scripts[system.script];
    system.passed_effects.iter().map(|&(extra, local)| {
        let queue = &state.queues[links.effects[local]];
        let rows = if extra == Extra::Pending { &queue.pending[..] } else { &queue.applied };
        (extra, local, rows)
    })
}

/// Each seat's state of a control. A control that the script has not declared has none.
fn seats<'a>(
    state: &'a State,
    system: &System,
    local: usize,
) -> impl ExactSizeIterator<Item = &'a ControlState> + use<'a> {
    let plan = &state.setup.plan;
    let control = plan.scripts[system.script].controls.get(local);
    let states = control.map_or(&[][..], |control| &state.scratch.controls[*control..]);
    states.iter().step_by(plan.controls.len().max(1))
}
