//! Colours, images and sounds, and how a fighter's state is drawn.

use retick_sdk::prelude::*;
use view::{Asset, Bar, Colour, Focus, Hud, Only, Place, Shape, Sprite, Theme};

use crate::fighter::{FULL_HEALTH, Fighter};

pub const DAMAGE: Colour = Colour::rgb(0xffe9d6);
pub const DANGER: Colour = Colour::rgb(0xff5d5d);
pub const FIRE: Colour = Colour::rgb(0xff9d42);
pub const HEALTH: Colour = Colour::rgb(0x5fe39a);
pub const POWER: Colour = Colour::rgb(0xffd34d);

const TEAMS: [(&str, u32); 8] = [
    ("Blue", 0x4fb8ff),
    ("Red", 0xff6464),
    ("Lime", 0xb0e84f),
    ("Violet", 0xb78cff),
    ("Orange", 0xffa445),
    ("Teal", 0x45e6cf),
    ("Pink", 0xff8ad4),
    ("White", 0xe6ebf2),
];

pub const BOLT: Asset = Asset::new("arena-bolt.svg");
const FIGHTER: Asset = Asset::new("arena-fighter.svg");
pub const MEDKIT: Asset = Asset::new("arena-medkit.svg");
pub const ROCKET: Asset = Asset::new("arena-rocket.svg");
pub const SCORCH: Asset = Asset::new("arena-scorch.svg");

pub const BEAT: Asset = Asset::new("arena-beat.wav");
pub const BLAST: Asset = Asset::new("arena-blast.wav");
pub const DASH: Asset = Asset::new("arena-dash.wav");
pub const DEATH: Asset = Asset::new("arena-death.wav");
pub const FANFARE: Asset = Asset::new("arena-fanfare.wav");
pub const HIT: Asset = Asset::new("arena-hit.wav");
pub const HURT: Asset = Asset::new("arena-hurt.wav");
pub const LAUNCH: Asset = Asset::new("arena-launch.wav");
pub const MEND: Asset = Asset::new("arena-mend.wav");
pub const SHOT: Asset = Asset::new("arena-shot.wav");

/// On a wider map, the page follows the fighter.
const WIDEST_VIEW: f32 = 42.0;

pub fn rules(rules: &mut Rules) {
    rules.assets(&[BOLT, FIGHTER, MEDKIT, ROCKET, SCORCH]);
    rules.assets(&[BEAT, BLAST, DASH, DEATH, FANFARE, HIT, HURT, LAUNCH, MEND, SHOT]);
    rules.system("decorate", decorate).stage(Stage::Setup).spawns::<(
        Theme,
        Position,
        Shape,
        Drawn,
        Focus,
        Sprite,
        Only,
    )>();
    rules.system("draw", draw).stage(Stage::Show).writes::<(Bar, Hud, Shape)>();
}

pub fn team_colour(team: u32) -> Colour {
    Colour::rgb(TEAMS[team as usize % TEAMS.len()].1)
}

pub fn colour_name(team: u32) -> &'static str {
    TEAMS[team as usize % TEAMS.len()].0
}

/// Plays a sound for everyone.
pub fn play(world: World, sound: Asset, at: Vec2, volume: f32) {
    world.emit(view::Sound { sound, at, volume, only: None });
}

/// The ring round a fighter.
#[derive(Field, Clone, Copy, Default, PartialEq)]
enum Aura {
    #[default]
    Dead,
    Plain,
    Shielded,
    Healing,
    Boosted,
}

/// What a fighter's bar, panel and ring show now, so that they are set only when it changes.
#[derive(Component, Default)]
#[retick(name = "arena.drawn")]
struct Drawn {
    health: u32,
    aura: Aura,
    /// Shows its health to its own player.
    panel: Entity,
}

fn decorate(world: World, fighters: &mut Query<(&Fighter, &Owner)>) {
    let map = world.map();
    let [floor, grid, wall, edge] = match map.name.as_str() {
        "foundry" => [0x24222a, 0x302d37, 0x494350, 0xd9823b],
        "glacier" => [0x13293d, 0x1c374f, 0x36627f, 0x9adcf5],
        "canyon" => [0x30221d, 0x3d2b24, 0x6b432d, 0xcf9560],
        _ => [0x161a22, 0x202632, 0x323b4d, 0x8494b3],
    }
    .map(Colour::rgb);
    world.set_single(Theme { floor, grid, wall, edge });
    let size = Vec2::splat(6.0);
    let fill = edge.opacity(0.04);
    let stroke = edge.opacity(0.18);
    world.spawn((
        Position { at: map.size / 2.0 },
        Shape { size, fill, stroke, layer: -4, ..Shape::default() },
    ));

    let focus = Focus { width: if map.size.x > WIDEST_VIEW { WIDEST_VIEW } else { 0.0 } };
    fighters.each(|fighter, (_, owner)| {
        let drawn = Drawn { panel: world.spawn(Only { seat: owner.seat }), ..Drawn::default() };
        world.set(
            fighter,
            (drawn, focus, Sprite { image: FIGHTER, size: Vec2::splat(1.7), ..Sprite::default() }),
        );
    });
}

fn draw(world: World, fighters: &mut Query<(&Fighter, &Owner, &mut Drawn, &mut Sprite)>) {
    let now = world.tick();
    fighters.each(|entity, (fighter, owner, drawn, sprite)| {
        sprite.angle = fighter.facing.to_angle();
        if drawn.health != fighter.health {
            drawn.health = fighter.health;
            draw_health(world, entity, drawn);
        }
        let aura = match fighter {
            Fighter { health: 0, .. } => Aura::Dead,
            _ if fighter.is_shielded(now) => Aura::Shielded,
            Fighter { healing: true, .. } => Aura::Healing,
            _ if fighter.is_boosted(now) => Aura::Boosted,
            _ => Aura::Plain,
        };
        if drawn.aura != aura {
            drawn.aura = aura;
            let colour = team_colour(owner.team);
            (sprite.tint, sprite.layer) =
                if aura == Aura::Dead { (colour.opacity(0.2), -1) } else { (colour, 2) };
            world.set(entity, ring(aura, colour));
        }
    });
}

fn draw_health(world: World, fighter: Entity, &Drawn { health, panel, .. }: &Drawn) {
    let fraction = health as f32 / FULL_HEALTH as f32;
    let colour = match health {
        0..=30 => DANGER,
        31..=60 => POWER,
        _ => HEALTH,
    };
    let label = "Health".into();
    let value = text!("{health}");
    world
        .set(panel, Hud { place: Place::Bottom, label, value, fraction, colour, ..Hud::default() });
    if health == 0 {
        world.remove::<Bar>(fighter);
    } else {
        world.set(fighter, Bar { fraction, offset: vec2(0.0, -1.0), width: 1.3, colour });
    }
}

fn ring(aura: Aura, team: Colour) -> Shape {
    let halo = |colour: Colour, size, edge| Shape {
        size: Vec2::splat(size),
        fill: colour.opacity(0.16),
        stroke: colour.opacity(edge),
        glow: 0.4,
        layer: 2,
        ..Shape::default()
    };
    match aura {
        Aura::Dead => Shape::default(),
        Aura::Plain => halo(team, 1.1, 0.0),
        Aura::Shielded => halo(Colour::WHITE, 1.7, 0.85),
        Aura::Healing => halo(HEALTH, 1.7, 0.85),
        Aura::Boosted => halo(POWER, 1.55, 1.0),
    }
}
