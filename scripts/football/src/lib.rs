//! Football: one to three a side, indoors, so the ball never goes out.
//!
//! Nothing here moves anything. The game gives its entities bodies and pushes them, and the script
//! `physics` does the rest.

mod bots;
mod footballer;
mod hud;
mod pitch;
mod referee;
mod roles;

use retick_sdk::prelude::*;

retick_sdk::variant!(rules, define);

fn define() -> Result<Game, String> {
    Game::new("football", "Football", "Run at the ball, kick, and score more than they do.")
        .maps(&["stadium"])
        .abilities(&["physics"])
        .option(roles::option())
        .divide(roles::divide)
        // Everyone pushes the same ball, so all must be drawn at the same moment as it.
        .predict_all()
        .line_ups("2v2, 3v3, 1v1")
}

/// Within a stage, systems run in the order that they are declared here.
fn rules(rules: &mut Rules) {
    pitch::rules(rules);
    footballer::rules(rules);
    referee::rules(rules);
    bots::rules(rules);
    hud::rules(rules);
}
