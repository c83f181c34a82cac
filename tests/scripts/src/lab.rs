//! A game that logs what it sees of the frame loop. The parameter `scene` picks what happens.

use fixtures::{Stain, Tally};
use retick_sdk::prelude::*;

const SCENE: Parameter<String> = Parameter::new("scene", "idle", "What happens");
const WEIGHT: Parameter<f32> = Parameter::new("blow-weight", 1.0, "Scales blows").range(0.0, 10.0);
const JUMP: Control = Control::press("jump").label("Jump").keys(&["Space"]);

#[derive(Component, Default)]
struct Mark {
    number: u32,
}

retick_sdk::variant!(rules, define);

fn define() -> Result<Game, String> {
    if SCENE.get() == "nonsense" { Err("that is no scene".into()) } else { fixtures::define() }
}

fn rules(rules: &mut Rules) {
    rules.parameter(SCENE).parameter(WEIGHT).control(MOVE).control(JUMP);
    rules.system("set-up", set_up).stage(Stage::Setup).spawns::<(Position, Owner, Body)>();
    rules
        .system("think", |world: World| {
            world.drive(Seat(1), MOVE, ControlState::at(vec2(0.0, -5.0)))
        })
        .drives();
    rules
        .system("act", act)
        .spawns::<Mark>()
        .despawns()
        .writes::<Tally>()
        .reads::<Owner>()
        .posts::<Hurt>()
        .posts::<Stain>();
    rules.system("move", movement).stage(Stage::Motion);
    rules.system("resolve", resolve).resolves::<Hurt>().resolves::<Stain>();
    rules
        .system("watch", watch)
        .stage(Stage::React)
        .observes::<Hurt>()
        .posts::<Hurt>()
        .rewinds::<Position>()
        .reads::<Body>()
        .referees();
}

fn set_up(world: World) {
    for ((seat, player), at) in world.players().into_iter().zip(&world.map().starts) {
        world.spawn((
            Position { at: *at },
            Owner { seat, team: player.team },
            Body { radius: 0.5 },
        ));
    }
}

fn act(world: World) {
    world.set_single(Tally { count: world.single::<Tally>().count + 1 });
    let players: Vec<_> = world.all::<Owner>().into_iter().map(|(entity, _)| entity).collect();
    match (SCENE.get().as_str(), world.tick().0) {
        ("lives", 1) => {
            let newcomer = world.spawn(Mark { number: 30 });
            world.set(players[1], Mark { number: 20 });
            world.set(players[0], Mark { number: 10 });
            world.despawn(players[1]);
            world.despawn(newcomer);
            log::info!("own write {:?}", world.get::<Mark>(newcomer).map(|mark| mark.number));
        }
        ("lives", 2) => world.remove::<Mark>(players[0]),
        ("blows", 0) => {
            for amount in [10, 3, 50] {
                world.post(Hurt {
                    source: players[0],
                    target: players[1],
                    amount: (amount as f32 * WEIGHT.get()) as u32,
                });
            }
        }
        ("stains", 0) => {
            for number in 1..=5 {
                world.post(Stain { source: players[0], number });
            }
        }
        ("stains", 1) => world.post(Stain { source: players[0], number: 6 }),
        _ => {}
    }
    if world.control(Seat(0), JUMP).active {
        let at = world.control(Seat(0), JUMP).at;
        for _ in 0..2 {
            world.emit(view::Popup { at, text: "hop".into(), ..Default::default() });
        }
    }
}

fn movement(world: World, players: &mut Query<(&mut Position, &Owner)>) {
    players.each(|_, (position, owner)| position.at += world.control(owner.seat, MOVE).at);
}

fn resolve(world: World) {
    world.handle(|hurt: &mut Hurt| {
        hurt.amount = hurt.amount.min(25);
        true
    });
    world.handle(|stain: &mut Stain| {
        log::info!("stain {}", stain.number);
        true
    });
}

fn watch(world: World, marks: &mut Query<&Mark>) {
    let mut numbers = Vec::new();
    marks.each(|_, mark| numbers.push(mark.number));
    if !numbers.is_empty() {
        log::info!("marks {numbers:?}");
    }
    for hurt in world.applied::<Hurt>() {
        log::info!("applied {} from {:?}", hurt.amount, hurt.source);
        if hurt.amount == 25 {
            world.post(Hurt { source: hurt.target, target: hurt.source, amount: 7 });
        }
    }
    match SCENE.get().as_str() {
        "past" => {
            log::info!(
                "seen {:?}",
                world.all_seen::<Position>(Seat(0)).first().map(|(_, position)| position.at.x)
            )
        }
        "space" => {
            let near: Vec<_> =
                world.within::<Body>(vec2(19.0, 5.0), 30.0).iter().map(|body| body.at.x).collect();
            log::info!(
                "near {near:?}, wall {:?}",
                world.raycast(vec2(1.0, 4.0), vec2(19.0, 4.0)).map(|hit| hit.distance)
            );
        }
        "dice" => log::info!("{} {}", world.random().bits(), world.random().bits()),
        "end" => {
            world.progress(0.25 * world.tick().0 as f32);
            if world.tick().0 >= 2 {
                world.finish(&[world.tick().0, 0]);
            }
        }
        _ => {}
    }
}
