//! Things to fetch from the map's `health` and `power` markers.

use retick_sdk::prelude::*;

use crate::fighter::{FULL_HEALTH, Fighter};
use crate::look;

const REACH: f32 = 1.0;
const HEALTH_AMOUNT: u32 = 30;
const BOOST_LENGTH: Duration = secs(8);
const BOOST_PERCENT: u32 = 150;

#[derive(Field, Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Health,
    Power,
}

impl Kind {
    fn colour(self) -> view::Colour {
        match self {
            Self::Health => look::HEALTH,
            Self::Power => look::POWER,
        }
    }

    fn image(self) -> view::Asset {
        match self {
            Self::Health => look::MEDKIT,
            Self::Power => look::BOLT,
        }
    }

    fn restock_time(self) -> Duration {
        match self {
            Self::Health => secs(15),
            Self::Power => secs(25),
        }
    }
}

/// A place where one kind of pick-up appears.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "arena.pad")]
pub struct Pad {
    pub kind: Kind,
    pub at: Vec2,
    pub stocked: bool,
    restock_at: Tick,
}

pub fn rules(rules: &mut Rules) {
    rules.system("lay-pads", lay_pads).stage(Stage::Setup).spawns::<(Pad, Position, view::Shape)>();
    rules
        .system("collect", collect)
        .stage(Stage::Motion)
        .writes::<(Pad, view::Sprite)>()
        .posts::<Heal>();
    rules.system("boost", boost).adjusts::<Hurt>().reads::<Fighter>().needs_effects();
}

fn lay_pads(world: World) {
    for marker in &world.map().markers {
        let (kind, restock_at) = match marker.name.as_str() {
            "health" => (Kind::Health, world.tick()),
            "power" => (Kind::Power, world.tick() + secs(10)),
            _ => continue,
        };
        let fill = kind.colour().opacity(0.08);
        let stroke = kind.colour().opacity(0.4);
        world.spawn((
            Pad { kind, at: marker.at, stocked: false, restock_at },
            Position { at: marker.at },
            view::Shape { size: Vec2::splat(1.5), fill, stroke, layer: -2, ..Default::default() },
        ));
    }
}

fn collect(world: World, fighters: &mut Query<(&mut Fighter, &Position, &Actor)>) {
    for (entity, mut pad) in world.all::<Pad>() {
        if !pad.stocked {
            if world.tick() >= pad.restock_at {
                let sprite = view::Sprite {
                    image: pad.kind.image(),
                    size: Vec2::ONE,
                    layer: -2,
                    ..Default::default()
                };
                world.set(entity, (Pad { stocked: true, ..pad }, sprite));
            }
            continue;
        }
        fighters.each(|target, (fighter, position, _)| {
            if !pad.stocked || position.at.distance_squared(pad.at) > REACH * REACH {
                return;
            }
            match pad.kind {
                Kind::Health if fighter.health >= FULL_HEALTH => return,
                Kind::Health => world.post(Heal { source: entity, target, amount: HEALTH_AMOUNT }),
                Kind::Power => {
                    fighter.boosted_until = world.tick() + BOOST_LENGTH;
                    world.emit(view::Popup {
                        at: pad.at,
                        text: "Power up".into(),
                        colour: look::POWER,
                    });
                }
            }
            pad = Pad { stocked: false, restock_at: world.tick() + pad.kind.restock_time(), ..pad };
            world.set(entity, pad);
            world.remove::<view::Sprite>(entity);
            world.emit(view::Burst {
                at: pad.at,
                radius: 1.4,
                colour: pad.kind.colour(),
                sparks: 8,
                millis: 400,
            });
            look::play(world, look::MEND, pad.at, 0.5);
        });
    }
}

/// Strengthens whatever a boosted fighter does, an add-on's weapons included.
fn boost(world: World) {
    world.handle(|hurt: &mut Hurt| {
        if world.get::<Fighter>(hurt.source).is_some_and(|fighter| fighter.is_boosted(world.tick()))
        {
            hurt.amount = hurt.amount.saturating_mul(BOOST_PERCENT) / 100;
        }
        true
    });
}
