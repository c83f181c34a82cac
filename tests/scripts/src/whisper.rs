//! Shows a label and a notice to seat 0 alone, and another of each to everyone.

use retick_sdk::prelude::*;
use retick_sdk::view::{Label, Notice, Only};

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.system("whisper", whisper).spawns::<(Position, Label, Only)>();
}

fn whisper(world: World) {
    if world.tick().0 != 100 {
        return;
    }
    let label = |text: &str| Label { text: text.into(), size: 1.0, ..Label::default() };
    world.spawn((Position::default(), label("ROW0"), Only { seat: Seat(0) }));
    world.spawn((Position::default(), label("ROWS")));
    world.emit(Notice { text: "SAY0".into(), only: Some(Seat(0)), ..Notice::default() });
    world.emit(Notice { text: "SAYS".into(), ..Notice::default() });
}
