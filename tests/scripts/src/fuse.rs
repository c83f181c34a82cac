//! The first version of an add-on that has every kind of state when it is swapped for `fuse2`.

use std::collections::HashMap;

use retick_sdk::prelude::*;

const LIGHT: Control = Control::press("light");
const WAVE: Control = Control::hold("wave");
const TETHER: Control = Control::press("tether");

/// A timer.
#[derive(Component, Default)]
struct Fuse {
    colour: u32,
    due: Tick,
    power: i32,
    damp: bool,
    label: Text<8>,
}

#[derive(Component, Default)]
struct Rope;

#[derive(Component, Default)]
#[retick(singleton)]
struct Bangs {
    old: u32,
    set_ups: u32,
}

#[derive(Effect)]
#[retick(budget = 1)]
struct Echo {
    source: Entity,
    volume: u32,
}

#[derive(Keep, Default)]
struct Diary {
    lit: HashMap<Tick, String>,
    waves: u32,
    mood: u32,
}

static DIARY: Kept<Diary> = Kept::new("diary");

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.control(LIGHT).control(WAVE).keep(&DIARY);
    rules.system("set-up", set_up).stage(Stage::Setup).writes::<Bangs>();
    rules.system("light", light).spawns::<Fuse>().posts::<Echo>();
    rules.system("burn", burn).despawns().writes::<Bangs>();
    rules.ability(TETHER, tether).spawns::<Rope>().despawns();
}

fn set_up(world: World) {
    world.set_single(Bangs { old: 0, set_ups: world.single::<Bangs>().set_ups + 1 });
}

fn light(world: World) {
    if world.control(Seat(0), LIGHT).active {
        let due = Tick(world.tick().0 + 40);
        let source =
            world.spawn(Fuse { colour: 1, due, power: -3, damp: true, label: "short".into() });
        for volume in 0..5 {
            world.post(Echo { source, volume });
        }
        DIARY.with(|diary| diary.lit.insert(world.tick(), "lit".into()));
    }
    if world.control(Seat(0), WAVE).active {
        DIARY.with(|diary| (diary.waves, diary.mood) = (diary.waves + 1, 9));
    }
}

fn burn(world: World, fuses: &mut Query<&Fuse>) {
    fuses.each(|entity, fuse| {
        if fuse.due == world.tick() {
            world.despawn(entity);
            let bangs = world.single::<Bangs>();
            world.set_single(Bangs { old: bangs.old + 1, ..bangs });
        }
    });
}

async fn tether(me: Caster) {
    me.start_cooldown(millis(16 * 30));
    let rope = me.spawn(Rope);
    let _rope = me.on_end(move |me| me.despawn(rope));
    me.channel(millis(16 * 20)).await;
    log::info!("the old tether held");
}
