//! Skirmish: a small real-time strategy game for lockstep play, with thousands of units.
//!
//! Each module declares its own systems. Those that touch every unit take a tuple, and put off what
//! is costly, such as looking for a foe or a way, so that a few units do it in each frame.

mod army;
mod combat;
mod command;
mod computer;
mod damage;
mod economy;
mod grid;
mod hud;
mod look;
mod march;
mod referee;
mod routes;
mod setup;
mod surroundings;
mod terrain;

use retick_sdk::prelude::*;
use retick_sdk::{LeavePolicy, NetMode, Recovery};

retick_sdk::variant!(rules, define);

fn rules(rules: &mut Rules) {
    setup::declare(rules);
    computer::declare(rules);
    command::declare(rules);
    economy::declare(rules);
    let surroundings = surroundings::declare(rules);
    combat::declare(rules, surroundings.clone());
    march::declare(rules, surroundings);
    damage::declare(rules);
    referee::declare(rules);
    look::declare(rules);
    hud::declare(rules);
}

fn define() -> Result<Game, String> {
    let mut game = Game::new("skirmish", "Skirmish", "Raise an army, take the sites and raze every other base.")
        .maps(&["ford", "quarry", "steppe"])
        .frame_ms(50)
        .net(NetMode::Lockstep, Recovery::Ask)
        .rewind_ms(0)
        .on_leave(LeavePolicy::Computer)
        .drop_in()
        .line_up(Mode::Duel, &[1, 1]);
    for side in 2..=8 {
        game = game.line_up(Mode::Teams, &[side, side]);
    }
    for seats in (3..=8).chain([16]) {
        game = game.line_up(Mode::Ffa, &vec![1; seats]);
    }
    Ok(game)
}
