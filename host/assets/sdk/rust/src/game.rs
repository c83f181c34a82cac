//! The game that a variant script offers.

use crate::Mode;
use crate::bindings::definition;

pub use definition::{LeavePolicy, NetMode, Recovery};

/// A game on offer. It starts with 16 ms frames, rollback, 220 ms of history, resync, the computer taking over from
/// players who leave, and no drop-in.
///
/// ```
/// # use retick_sdk::prelude::*;
/// fn define() -> Result<Game, String> {
///     Ok(Game::new("tag", "Tag", "Catch the others.").line_up(Mode::Ffa, &[1, 1, 1]).maps(&["yard"]))
/// }
/// ```
pub struct Game(pub(crate) definition::Game);

impl Game {
    /// A game of a mod, with the title that players see and one line that tells them what to do.
    pub fn new(mod_name: &str, title: &str, about: &str) -> Self {
        Self(definition::Game {
            title: title.into(),
            about: about.into(),
            mod_name: mod_name.into(),
            line_ups: Vec::new(),
            maps: Vec::new(),
            abilities: Vec::new(),
            frame_ms: 16,
            net_mode: NetMode::Rollback,
            predict_all: false,
            rewind_ms: 220,
            recovery: Recovery::Resync,
            leave_policy: LeavePolicy::Computer,
            drop_in: false,
        })
    }

    /// Adds a way to fill the game, as the number of seats on each team.
    /// Of several with the same size, the first is the usual one.
    pub fn line_up(mut self, mode: Mode, teams: &[u32]) -> Self {
        self.0.line_ups.push(definition::LineUp { mode, teams: teams.into() });
        self
    }

    /// Adds maps by name.
    pub fn maps(mut self, names: &[&str]) -> Self {
        self.0.maps.extend(names.iter().map(|name| (*name).into()));
        self
    }

    /// Adds ability scripts by name.
    pub fn abilities(mut self, names: &[&str]) -> Self {
        self.0.abilities.extend(names.iter().map(|name| (*name).into()));
        self
    }

    /// Sets the length of a frame, 1 to 250 milliseconds.
    pub fn frame_ms(mut self, frame_ms: u32) -> Self {
        self.0.frame_ms = frame_ms;
        self
    }

    /// Sets how machines keep in step, and what happens when they do not.
    pub fn net(mut self, mode: NetMode, recovery: Recovery) -> Self {
        (self.0.net_mode, self.0.recovery) = (mode, recovery);
        self
    }

    /// Draws everything as predicted, as fighting games do, rather than the player's own entities alone.
    pub fn predict_all(mut self) -> Self {
        self.0.predict_all = true;
        self
    }

    /// Sets how far back [`World::get_seen`](crate::World::get_seen) reaches, 0 to 1,000 milliseconds.
    pub fn rewind_ms(mut self, rewind_ms: u32) -> Self {
        self.0.rewind_ms = rewind_ms;
        self
    }

    /// Sets what happens to the seat of a person who leaves.
    pub fn on_leave(mut self, policy: LeavePolicy) -> Self {
        self.0.leave_policy = policy;
        self
    }

    /// Lets a person take over a computer seat while the match runs.
    pub fn drop_in(mut self) -> Self {
        self.0.drop_in = true;
        self
    }
}
