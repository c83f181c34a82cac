//! The gravity step in `f64`, for the comparison with other engines.

#[allow(dead_code)]
mod orbit;

use retick_sdk::prelude::*;

const BODIES: Parameter<u32> = Parameter::new("bodies", 1000, "How many");

#[derive(Component, Default)]
struct Place {
    at: [[u32; 2]; 2],
}

#[derive(Component, Default)]
struct Speed {
    per_frame: [[u32; 2]; 2],
}

retick_sdk::variant!(rules, fixtures::define);

fn rules(rules: &mut Rules) {
    rules.parameter(BODIES);
    rules.system("set-up", set_up).stage(Stage::Setup).spawns::<(Place, Speed)>();
    rules.system("step", step);
}

fn set_up(world: World) {
    let words = |pair: [i32; 2]| pair.map(f64::from).map(store);
    for (at, speed) in (0..BODIES.get()).map(orbit::start) {
        world.spawn((Place { at: words(at) }, Speed { per_frame: words(speed) }));
    }
}

fn step(_: World, bodies: &mut Query<(&mut Place, &mut Speed)>) {
    bodies.each(|_, (place, speed)| {
        let mut at = place.at.map(load);
        let mut per_frame = speed.per_frame.map(load);
        orbit::double_gravity(&mut at, &mut per_frame);
        place.at = at.map(store);
        speed.per_frame = per_frame.map(store);
    });
}

fn load([low, high]: [u32; 2]) -> f64 {
    f64::from_bits(u64::from(low) | u64::from(high) << 32)
}

fn store(number: f64) -> [u32; 2] {
    [number.to_bits() as u32, (number.to_bits() >> 32) as u32]
}
