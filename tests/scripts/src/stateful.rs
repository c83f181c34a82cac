//! Ordinary state in ordinary places, which only the host's snapshots can roll back.

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

use retick_sdk::prelude::*;

const POKE: Control = Control::hold("poke");
const CAST: Control = Control::press("cast");
const GROW: Control = Control::press("grow");
const TRAP: Control = Control::press("trap");
const SPOIL: Control = Control::press("spoil");

static POKES: LazyLock<Mutex<HashMap<u32, String>>> = LazyLock::new(Mutex::default);
static HOARD: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());
static ODD_FLOAT: Mutex<f32> = Mutex::new(0.0);

/// Shows the private state to tests.
#[derive(Component, Default)]
#[retick(singleton)]
struct Shown {
    pokes: u32,
    /// Depends on the map's order of iteration.
    digest: u32,
    hoard: u32,
    stored_nan: f32,
    computed_nan: f32,
}

#[derive(Component, Default)]
struct Landed {
    began: Tick,
    frames: u32,
}

retick_sdk::variant!(rules, fixtures::define);

fn rules(rules: &mut Rules) {
    rules.control(POKE).control(GROW).control(TRAP).control(SPOIL);
    rules.system("set-up", set_up).stage(Stage::Setup).spawns::<(Actor, Owner)>();
    rules.system("act", act).writes::<Shown>();
    rules.ability(CAST, cast).spawns::<Landed>();
}

fn set_up(world: World) {
    for (seat, player) in world.players() {
        world.spawn((Actor, Owner { seat, team: player.team }));
    }
}

fn act(world: World) {
    let mut pokes = POKES.lock().unwrap();
    let mut hoard = HOARD.lock().unwrap();
    let mut odd = ODD_FLOAT.lock().unwrap();
    let active = |control| world.control(Seat(0), control).active;
    if active(POKE) {
        pokes.insert(world.random().below(500), format!("tick {}", world.tick().0));
        log::info!("poked");
    }
    if active(GROW) {
        hoard.push(vec![world.tick().0 as u8 | 1; 300_000]);
    }
    if active(SPOIL) {
        *odd = f32::from_bits(0xffa0_0000 | world.tick().0);
    }
    world.set_single(Shown {
        pokes: pokes.len() as u32,
        digest: pokes.keys().fold(0, |digest, key| digest.wrapping_mul(31).wrapping_add(*key)),
        hoard: hoard.len() as u32,
        stored_nan: *odd,
        computed_nan: *odd + 1.0,
    });
    if active(TRAP) {
        pokes.clear();
        panic!("trapped as asked");
    }
}

async fn cast(me: Caster) {
    let began = me.tick();
    let mut frames = 0;
    let _guard = me.on_end(|_| log::info!("cast ended"));
    while frames < 5 {
        me.next_frame().await;
        frames += 1;
    }
    me.channel(millis(80)).await;
    me.spawn(Landed { began, frames: me.tick().0 - began.0 });
    me.start_cooldown(millis(160));
}
