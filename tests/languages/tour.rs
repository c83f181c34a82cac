//! Joins the variant example, and uses all of the SDK that it does not. The other languages' tours
//! do the same.

use retick_sdk::prelude::*;
use view::*;

use crate::odd::{ArenaShape, ODD_LASSO, Odd3dThing, OddCrack, OddPing};

const ZAP: Control = Control::hold("zap").label("Zap").keys(&["KeyZ", "MouseLeft"]);
const TRICK: Parameter<String> = Parameter::new("trick", "", "What to do on tick 10");
const REACH: Parameter<f32> = Parameter::new("reach", 20.5, "How far").range(1.0, 50.0);
const LOUD: Parameter<bool> = Parameter::new("loud", true, "Whether to log");
const BELL: Asset = Asset::new("arena-hit.wav");

#[derive(Keep, Default)]
struct Diary {
    zaps: u32,
}

static DIARY: Kept<Diary> = Kept::new("diary");

pub fn rules(rules: &mut Rules) {
    rules
        .parameter(TRICK)
        .parameter(REACH)
        .parameter(LOUD)
        .assets(&[BELL])
        .control(ODD_LASSO)
        .event::<OddPing>();
    rules.keep(&DIARY);
    rules.ability(ZAP, zap).posts::<Hurt>().posts::<OddCrack>().spawns::<Line>().despawns();
    rules.system("armour", armour).adjusts::<Hurt>();
    rules
        .system("stun", stun)
        .stage(Stage::React)
        .after("odd.count")
        .observes::<Hurt>()
        .writes::<Actor>();
    let show = rules
        .system("show", show)
        .stage(Stage::Show)
        .rewinds::<Position>()
        .reads::<ArenaShape>()
        .despawns();
    show.spawns::<(Odd3dThing, Velocity, Sprite, Label, Bar, Attach, Focus, Only, Theme)>();
    rules.system("trick", trick);
    let shake = |world: World| world.emit(Shake::default());
    rules.system("rows", move |world: World, _: &mut Query<&Line>| shake(world)).needs_rows();
    rules.system("effects", shake).observes::<Hurt>().needs_effects();
    rules.system("controls", shake).needs_controls(&[ZAP, ODD_LASSO]);
}

async fn zap(me: Caster) {
    let line = me.spawn(Line { to: me.aim(), target: Some(me.id()), layer: -2, ..Line::default() });
    let _line = me.on_end(move |me| me.despawn(line));
    me.next_frame().await;
    me.wait(millis(40)).await;
    if me.channel_while(millis(200), || me.held()).await {
        DIARY.with(|diary| diary.zaps += 1);
        for target in me.foes_within(REACH.get()) {
            me.post(Hurt { source: me.id(), target, amount: me.random().below(8) });
            me.post(OddCrack { source: me.id() });
        }
    }
    me.wait_until(|| me.tick().0 % 8 == 0).await;
    me.start_cooldown(millis(100));
}

fn armour(world: World) {
    world.handle(|hurt: &mut Hurt| {
        hurt.amount /= 2;
        hurt.amount > 0
    });
}

fn stun(world: World, pawns: &mut Query<&Owner>) {
    for pawn in
        pawns.entities().filter(|pawn| !world.has::<Actor>(*pawn) && world.random().chance(0.2))
    {
        world.set(pawn, Actor);
    }
    for hurt in world.applied::<Hurt>().iter().filter(|hurt| hurt.amount == 3) {
        world.remove::<Actor>(hurt.target);
    }
}

fn show(world: World) {
    let lasso = world.control(Seat(0), ODD_LASSO);
    if !lasso.active {
        return;
    }
    for (old, _) in world.all::<Odd3dThing>() {
        world.despawn(old);
    }
    let (pawn, seen) = world.all_seen::<Position>(Seat(0))[1];
    let wall = world.raycast(lasso.origin, lasso.origin + vec2(100.0, 0.0)).unwrap();
    let tint = Colour::rgb(0x102030).opacity(1.5);
    let colour = Colour::rgb(0x102030).opacity(-0.5);
    let thing = world.spawn((
        Odd3dThing::default(),
        Velocity {
            per_second: seen.at - world.get_seen::<Position>(Seat(1), pawn).unwrap().at
                + wall.normal,
        },
        Sprite {
            image: BELL,
            size: world.map().walls[1].max,
            angle: wall.distance,
            tint,
            layer: 0,
        },
        Label {
            text: text!("{} {}", world.map().name, "€".repeat(20)),
            offset: wall.at,
            ..Label::default()
        },
        Bar { fraction: world.dt(), colour: Colour::WHITE.opacity(0.5), ..Bar::default() },
        Attach { to: pawn, offset: lasso.at },
        (Focus { width: world.single::<ArenaShape>().cracks as f32 }, Only { seat: Seat(1) }),
    ));
    world.update(thing, |sprite: &mut Sprite| sprite.layer = 3);
    world.set_single(Theme { floor: Colour(DIARY.with(|diary| diary.zaps)), ..Theme::default() });
    world.emit(OddPing { tick: (world.tick() + millis(17)).0 });
    world.emit(Sound { sound: BELL, only: None, ..Sound::default() });
    world.emit(Notice { text: "né".into(), only: Some(Seat(1)), ..Notice::default() });
    world.emit(Beam { from: lasso.origin, colour, ..Beam::default() });
    if LOUD.get() && world.exists(thing) {
        println!("{} lassoes on {}", world.players()[0].1.name, world.tick().0);
    }
}

fn trick(world: World) {
    match if world.tick().0 == 10 { TRICK.get() } else { String::new() }.as_str() {
        "throw" => panic!("no luck"),
        "undeclared" => world
            .emit(OddPing { tick: u32::from(world.has::<crate::odd::Fighter>(Entity::default())) }),
        "sleep" => std::thread::sleep(secs(1)),
        "platform" => println!("{:?}", std::time::SystemTime::now()),
        _ => {}
    }
}
