//! An add-on for any game with `Hurt` and `Heal`: attackers regain a share of the damage they do.
//!
//! It reads damage as applied, so a blow on an invulnerable victim gives nothing, and overkill
//! counts only what the victim had left.

use retick_sdk::prelude::*;

const PERCENT: Parameter<u32> =
    Parameter::new("percent", 20, "The share of damage regained").range(0.0, 1000.0);

/// What an attacker has earned short of a whole point, so that small blows add up.
#[derive(Component, Default)]
#[retick(name = "lifesteal.owed")]
struct Owed {
    hundredths: u32,
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.parameter(PERCENT);
    rules
        .system("steal", steal)
        .stage(Stage::React)
        .observes::<Hurt>()
        .writes::<Owed>()
        .posts::<Heal>()
        .needs_effects();
}

fn steal(world: World) {
    for Hurt { source, target, amount } in world.applied::<Hurt>() {
        if source == target {
            continue;
        }
        let owed = world.get::<Owed>(source).unwrap_or_default();
        let hundredths = amount.saturating_mul(PERCENT.get()).saturating_add(owed.hundredths);
        world.set(source, Owed { hundredths: hundredths % 100 });
        if hundredths >= 100 {
            world.post(Heal { source, target: source, amount: hundredths / 100 });
        }
    }
}
