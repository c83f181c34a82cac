//! The second version of `fuse`, whose components, effect, controls and private state have all
//! changed.

use std::collections::HashMap;

use retick_sdk::prelude::*;

const SNUFF: Control = Control::press("snuff");
const TETHER: Control = Control::press("tether");
const LIGHT: Control = Control::press("light");

#[derive(Component)]
struct Fuse {
    label: Text<4>,
    range: u32,
    power: f32,
    damp: Entity,
    due: Tick,
}

impl Default for Fuse {
    fn default() -> Self {
        Self { label: "long".into(), range: 77, power: 0.0, damp: Entity::default(), due: Tick(0) }
    }
}

#[derive(Component, Default)]
struct Rope;

#[derive(Component, Default)]
#[retick(singleton)]
struct Bangs {
    new: u32,
    old: u32,
    set_ups: u32,
}

#[derive(Effect)]
#[retick(budget = 1)]
struct Echo {
    source: Entity,
    pitch: u32,
    volume: u32,
}

#[derive(Keep, Default)]
struct Diary {
    mood: String,
    waves: u32,
    lit: HashMap<Tick, String>,
    snuffs: u32,
}

static DIARY: Kept<Diary> = Kept::new("diary");

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.control(SNUFF).control(TETHER).control(LIGHT).keep(&DIARY);
    rules.system("set-up", set_up).stage(Stage::Setup).writes::<Bangs>();
    rules.system("burn", burn).despawns().rewinds::<Fuse>().writes::<Bangs>();
    rules.system("listen", listen).resolves::<Echo>();
    rules.ability(TETHER, tether).spawns::<Rope>();
}

fn set_up(world: World) {
    world.set_single(Bangs { set_ups: 100, ..Bangs::default() });
}

fn burn(world: World, fuses: &mut Query<&Fuse>) {
    if world.control(Seat(0), SNUFF).active {
        DIARY.with(|diary| {
            log::info!("{} lit, {} waves, mood {:?}", diary.lit.len(), diary.waves, diary.mood)
        });
    }
    fuses.each(|entity, fuse| {
        if fuse.due == world.tick() {
            world.despawn(entity);
            let bangs = world.single::<Bangs>();
            world.set_single(Bangs { new: bangs.new + 1, ..bangs });
        }
    });
}

fn listen(world: World) {
    world.handle(|echo: &mut Echo| {
        log::info!("echo {} at {}", echo.volume, echo.pitch);
        true
    });
}

async fn tether(_: Caster) {
    log::info!("a new tether");
}
