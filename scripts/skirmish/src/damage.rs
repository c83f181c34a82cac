//! The one system that changes health. It reports what it really applied, for add-ons to read.

use retick_sdk::prelude::*;
use retick_sdk::view::Burst;

use crate::army::{Commander, Health};
use crate::look;

/// The most deaths that are drawn in a frame.
const MOST_BURSTS: usize = 6;

pub fn declare(rules: &mut Rules) {
    rules
        .system("damage", resolve)
        .resolves::<Hurt>()
        .resolves::<Heal>()
        .reads::<(Position, Owner, Commander)>()
        .despawns()
        .needs_effects();
}

fn resolve(world: World, living: &mut Query<&mut Health>) {
    let mut fallen = Vec::new();
    world.handle(|Hurt { target, amount, .. }| {
        let applied = living.with(*target, |health| {
            *amount = health.left.min(*amount);
            health.left -= *amount;
            if *amount > 0 && health.left == 0 {
                fallen.push(*target);
            }
        });
        applied.is_some() && *amount > 0
    });
    world.handle(|Heal { target, amount, .. }| {
        let applied = living.with(*target, |health| {
            *amount = if health.left == 0 {
                0
            } else {
                health.full.saturating_sub(health.left).min(*amount)
            };
            health.left += *amount;
        });
        applied.is_some() && *amount > 0
    });

    if fallen.is_empty() {
        return;
    }
    let commanders = Commander::all(world);
    for &entity in look::sample(&fallen, MOST_BURSTS) {
        if let (Some(Position { at }), Some(Owner { seat, .. })) =
            (world.get(entity), world.get(entity))
        {
            world.emit(Burst {
                at,
                radius: 0.9,
                colour: commanders[seat.0 as usize].colour,
                sparks: 3,
                millis: 350,
            });
        }
    }
    for entity in fallen {
        world.despawn(entity);
    }
}
