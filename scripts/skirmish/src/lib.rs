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

const LINE_UPS: Parameter<String> = Parameter::new(
    "line-ups",
    "1v1, 2v2, 3v3, 4v4, 5v5, 6v6, 7v7, 8v8, ffa 3-8, ffa 16",
    "The ways to fill the game",
);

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
    rules.parameter(LINE_UPS);
}

fn define() -> Result<Game, String> {
    Game::new("skirmish", "Skirmish", "Raise an army, take the sites and raze every other base.")
        .maps(&["ford", "quarry", "steppe"])
        .frame_ms(50)
        .net(NetMode::Lockstep, Recovery::Ask)
        .rewind_ms(0)
        .on_leave(LeavePolicy::Computer)
        .drop_in()
        .line_ups(&LINE_UPS.get())
}
