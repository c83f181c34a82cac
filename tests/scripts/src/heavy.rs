//! An add-on that works hard and shares nothing but an effect, so that copies of it can run at
//! once.

use fixtures::Stain;
use retick_sdk::prelude::*;

const ROUNDS: Parameter<u32> = Parameter::new("rounds", 100, "How hard it works");

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.parameter(ROUNDS);
    rules.system("churn", churn).stage(Stage::Motion).posts::<Stain>();
}

fn churn(world: World) {
    let number = (0..ROUNDS.get()).fold(0, |sum: u32, _| sum.wrapping_add(world.random().bits()));
    world.post(Stain { source: Entity::default(), number });
}
