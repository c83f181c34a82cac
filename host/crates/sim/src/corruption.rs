//! Desyncs that are caused on purpose, to test detection and recovery.

use retick_core::log::Frame;
use retick_core::text::unknown;
use retick_script::Instance;

use crate::state::State;
use crate::{Column, Match, MatchError};

/// A change to one machine's state that the log does not account for. Equal ones have equal
/// effects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Corruption {
    /// The first frame whose state differs. It must be after frame 0.
    pub frame: Frame,
    /// What is changed.
    pub damage: Damage,
}

/// What a [`Corruption`] changes: the lowest bits of one word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Damage {
    /// The position of the oldest entity that has one.
    #[default]
    Position,
    /// A field, in the oldest entity that has the component.
    Field {
        /// The component's name.
        component: String,
        /// The field's.
        field: String,
    },
    /// The last byte of the variant script's memory.
    Memory,
}

impl Corruption {
    /// Makes one copy of a match go wrong at the frame, however often that frame is run.
    pub fn plant(self, game: &mut Match) -> Result<(), MatchError> {
        self.check(game.columns())?;
        game.corruptions.push(self);
        Ok(())
    }

    fn check(&self, columns: &[Column]) -> Result<(), MatchError> {
        let Damage::Field { component, field } = &self.damage else { return Ok(()) };
        let schemas = || columns.iter().map(Column::schema);
        let Some(schema) = schemas().find(|schema| schema.name == *component) else {
            let known = schemas().map(|schema| &*schema.name);
            return Err(MatchError::Corruption(unknown("component", component, known)));
        };
        if schema.find(field).is_none() {
            let known = schema.fields.iter().map(|field| &*field.name);
            return Err(MatchError::Corruption(unknown("field", field, known)));
        }
        Ok(())
    }

    /// Where no entity has the field, the script's memory takes the damage, so that the state
    /// always differs.
    pub(super) fn apply(&self, state: &mut State, script: &mut Instance) {
        // The mask is never 0. It varies, so that corruptions in nearby frames do not cancel out.
        let mask = (self.frame.0 % 255 + 1) as u8;
        let (component, field) = match &self.damage {
            Damage::Position => ("position", "at"),
            Damage::Field { component, field } => (&**component, &**field),
            Damage::Memory => return script.tamper(mask),
        };
        let column = state.columns.iter_mut().find(|column| column.schema().name == component);
        let word = column.and_then(|column| {
            let place = column.schema().find(field)?;
            column.rows.edit().get_mut(place.start)
        });
        match word {
            Some(word) => *word ^= u32::from(mask),
            None => script.tamper(mask),
        }
    }
}
