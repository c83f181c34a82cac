//! Passes players' choices to scripts, as effects.

use retick_core::log::{Choice, MAX_CHOICE_BYTES, Seat};
use retick_core::text::single_line;

use crate::frame::enqueue;
use crate::state::State;
use crate::{Audience, Entity};

pub const EFFECT: &str = "retick.choice";
pub const SHAPE: &str = "{source: entity, seat: uint, index: uint, text: text×16}";

/// Posts the choice of the person in a seat, if they could have made it.
pub fn post(state: &mut State, seat: Seat, choice: &Choice) {
    let Some(effect) = state.setup.plan.choice else { return };
    if choice.entity != 0 && !is_shown(state, choice.entity, seat) {
        return;
    }
    let text = single_line(&choice.text);
    let text = &text[..text.floor_char_boundary(MAX_CHOICE_BYTES)];
    let mut padded = [0; MAX_CHOICE_BYTES];
    padded[..text.len()].copy_from_slice(text.as_bytes());

    let mut row = vec![choice.entity, seat.0.into(), choice.index];
    row.extend(crate::state::to_words(&padded));
    enqueue(state.queues[effect].posted.edit(), &row, row.len());
}

/// Whether an entity exists, and is neither secret from a seat nor only for another.
fn is_shown(state: &State, entity: Entity, seat: Seat) -> bool {
    let secret = state.setup.plan.secret.and_then(|secret| state.columns[secret].get(entity));
    let audience = secret.and_then(|row| Audience::of(row.words(), &state.core.players));
    let only = state.columns.iter().find(|column| column.schema().name == "view.only");
    let only_seat = only.and_then(|only| only.get(entity)?.uint("seat"));
    state.entities.index_of(entity).is_some()
        && audience.is_none_or(|audience| audience.includes(Some(seat)))
        && only_seat.is_none_or(|only| only == u32::from(seat.0))
}
