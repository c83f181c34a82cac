//! One system over many bodies, for the benchmarks. The parameter `rule` picks which has any.

#[allow(dead_code)]
mod orbit;

use retick_sdk::prelude::*;

const BODIES: Parameter<u32> = Parameter::new("bodies", 1000, "How many");
const RULE: Parameter<String> = Parameter::new("rule", "gravity", "`gravity`, `float` or `add`");

#[derive(Component, Default)]
struct Place {
    at: [u32; 2],
}

#[derive(Component, Default)]
struct Speed {
    per_frame: [u32; 2],
}

retick_sdk::variant!(rules, fixtures::define);

fn rules(rules: &mut Rules) {
    rules.parameter(BODIES).parameter(RULE);
    rules.system("set-up", set_up).stage(Stage::Setup).spawns::<(Place, Speed)>();
    let mut rule = None;
    rules.system("step", move |_: World, bodies: &mut Bodies| {
        match rule.get_or_insert_with(|| RULE.get()).as_str() {
            "gravity" => step(bodies, u32::cast_signed, i32::cast_unsigned, orbit::gravity),
            "float" => step(bodies, f32::from_bits, f32::to_bits, orbit::float_gravity),
            _ => step(bodies, u32::cast_signed, i32::cast_unsigned, |at, speed| {
                orbit::add(at, speed)
            }),
        }
    });
}

type Bodies = Query<(&'static mut Place, &'static mut Speed)>;

fn set_up(world: World) {
    let float = RULE.get() == "float";
    let word = |value: i32| if float { (value as f32).to_bits() } else { value.cast_unsigned() };
    for (at, speed) in (0..BODIES.get()).map(orbit::start) {
        world.spawn((Place { at: at.map(word) }, Speed { per_frame: speed.map(word) }));
    }
}

/// The words hold whichever type the rule works in.
fn step<T>(
    bodies: &mut Bodies,
    load: impl Fn(u32) -> T,
    store: impl Fn(T) -> u32,
    rule: impl Fn(&mut [T; 2], &mut [T; 2]),
) {
    bodies.each(|_, (place, speed)| {
        let mut at = place.at.map(&load);
        let mut per_frame = speed.per_frame.map(&load);
        rule(&mut at, &mut per_frame);
        place.at = at.map(&store);
        speed.per_frame = per_frame.map(&store);
    });
}
