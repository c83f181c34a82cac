//! What the fixtures share.

use retick_sdk::prelude::*;

/// A game for one or two on the map `yard`.
pub fn define() -> Result<Game, String> {
    let game = Game::new("test", "Test", "A fixture.").maps(&["yard"]);
    Ok(game.line_up(Mode::Duel, &[1, 1]).line_up(Mode::Ffa, &[1]))
}

/// A number that several scripts write.
#[derive(Component, Default)]
#[retick(singleton)]
pub struct Tally {
    pub count: u32,
}

/// An effect that `lab` resolves, two in a frame.
#[derive(Effect)]
#[retick(budget = 2)]
pub struct Stain {
    pub source: Entity,
    pub number: u32,
}
