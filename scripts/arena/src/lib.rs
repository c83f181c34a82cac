//! Arena: a top-down shooter for 2 to 8 players.
//!
//! Each module declares its own components and systems. They meet the outside through
//! [`retick_sdk::common`] alone, so add-ons work here without knowing the game.

mod abilities;
mod bots;
mod damage;
mod decals;
mod fighter;
mod geometry;
mod hud;
mod look;
mod motion;
mod paths;
mod pickups;
mod rocket;
mod round;

use retick_sdk::prelude::*;

retick_sdk::variant!(rules, define);

fn define() -> Result<Game, String> {
    let mut game = Game::new("arena", "Arena", "Shoot, dash and blast your way to the top of the board.")
        .maps(&["foundry", "glacier", "canyon"])
        .drop_in()
        .line_up(Mode::Duel, &[1, 1]);
    for players in 3..=8 {
        game = game.line_up(Mode::Ffa, &vec![1; players]);
    }
    for side in 2..=4 {
        game = game.line_up(Mode::Teams, &[side, side]);
    }
    Ok(game)
}

/// Within a stage, systems run in the order that they are declared here.
fn rules(rules: &mut Rules) {
    rules.control(MOVE).control(AIM);
    abilities::rules(rules);
    motion::rules(rules);
    rocket::rules(rules);
    pickups::rules(rules);
    damage::rules(rules);
    decals::rules(rules);
    fighter::rules(rules);
    round::rules(rules);
    hud::rules(rules);
    bots::rules(rules);
    look::rules(rules);
}
