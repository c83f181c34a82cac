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

const LINE_UPS: Parameter<String> =
    Parameter::new("line-ups", "1v1, ffa 3-8, 2v2, 3v3, 4v4", "The ways to fill the game");

fn define() -> Result<Game, String> {
    Game::new("arena", "Arena", "Shoot, dash and blast your way to the top of the board.")
        .maps(&["foundry", "glacier", "canyon"])
        .drop_in()
        .line_ups(&LINE_UPS.get())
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
    rules.parameter(LINE_UPS);
}
