//! An add-on that makes some changes, and then does something wrong.

use std::hint::black_box;

use fixtures::{Stain, Tally};
use retick_sdk::prelude::*;

const MISDEED: Parameter<String> = Parameter::new("misdeed", "panic", "What it does");
const FROM: Parameter<u32> = Parameter::new("from", 3, "The first tick on which it does");
const EVERY: Parameter<u32> = Parameter::new("every", 1_000_000, "The ticks until it does again");

#[derive(Component, Default)]
struct Litter {
    tick: Tick,
}

#[derive(Component, Default)]
struct Bulk {
    words: [[u32; 16]; 16],
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.parameter(MISDEED).parameter(FROM).parameter(EVERY);
    rules.system("litter", litter).spawns::<Litter>().writes::<Tally>().posts::<Stain>();
    let system = rules.system("misbehave", misbehave).stage(Stage::Show);
    system.spawns::<(Litter, Bulk)>().reads::<(Tally, Position)>().posts::<Hurt>();
}

fn litter(world: World) {
    let source = world.spawn(Litter { tick: world.tick() });
    world.set_single(Tally { count: world.single::<Tally>().count + 1000 });
    world.post(Stain { source, number: 99 });
    world.emit(view::Notice { text: "littered".into(), ..Default::default() });
}

fn misbehave(world: World) {
    if world.tick().0.checked_sub(FROM.get()).is_none_or(|since| since % EVERY.get() != 0) {
        return;
    }
    let nobody = Entity::default();
    let forever = |deed: &mut dyn FnMut()| loop {
        deed();
    };
    match MISDEED.get().as_str() {
        "panic" => panic!("on purpose\n\x1b[31m"),
        "loop" => forever(&mut || _ = black_box(0)),
        "recurse" => _ = recurse(0),
        "hoard" => forever(&mut || std::mem::forget(black_box(Vec::<u8>::with_capacity(1 << 20)))),
        "fill" => {
            let mut bytes = vec![0u8; 8 << 20];
            forever(&mut || black_box(&mut bytes).fill(1));
        }
        "call" => forever(&mut || _ = world.within::<Position>(Vec2::ZERO, 1e9)),
        "log" => forever(&mut || log::warn!("{}", "spam ".repeat(1000))),
        "spawn" => forever(&mut || _ = world.spawn(Bulk::default())),
        "swarm" => {
            for _ in 0..3000 {
                world.spawn(Litter::default());
            }
        }
        "bloat" => {
            for _ in 0..500 {
                world.spawn(Bulk::default());
            }
        }
        "write" => world.set_single(Tally { count: 0 }),
        "read" => _ = world.get::<Litter>(nobody).is_none().then(|| world.get::<Owner>(nobody)),
        "post" => world.post(Stain { source: nobody, number: 0 }),
        "observe" => _ = world.applied::<Hurt>(),
        "handle" => world.handle(|_: &mut Hurt| true),
        "despawn" => world.despawn(nobody),
        "finish" => world.finish(&[0, 1]),
        "seat" => _ = world.get_seen::<Position>(Seat(9), nobody),
        "ray" => _ = world.raycast(Vec2::NAN, Vec2::ZERO),
        other => unreachable!("no misdeed `{other}`"),
    }
}

#[allow(unconditional_recursion, clippy::only_used_in_recursion)]
#[inline(never)]
fn recurse(depth: u64) -> u64 {
    recurse(depth + 1).rotate_left(1) ^ recurse(depth + 2)
}
