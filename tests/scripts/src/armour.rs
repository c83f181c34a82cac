//! An add-on that adjusts another script's effect, and asks for a place among its systems.

use fixtures::Tally;
use retick_sdk::prelude::*;

const BRACE: Control = Control::hold("brace").label("Brace").keys(&["KeyB"]);

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.control(Control::stick("move")).control(BRACE);
    let tally = |when: &'static str| {
        move |world: World| log::debug!("{when} {}", world.single::<Tally>().count)
    };
    rules.system("early", tally("early")).before("lab.act").after("absent.system").reads::<Tally>();
    rules.system("late", tally("late")).reads::<Tally>();
    rules.system("absorb", absorb).adjusts::<Hurt>();
}

fn absorb(world: World) {
    world.handle(|hurt: &mut Hurt| {
        hurt.amount = hurt.amount.saturating_sub(4);
        hurt.amount > 0
    });
}
