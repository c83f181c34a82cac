//! Scorch marks: an effect with a budget, so that a burst of them is spread over several frames.

use std::f32::consts::TAU;

use retick_sdk::prelude::*;

use crate::look;

const MOST_MARKS: usize = 24;

/// Asks for a mark on the floor.
#[derive(Effect)]
#[retick(name = "arena.scorch", budget = 2)]
pub struct Scorch {
    source: Entity,
    at: Vec2,
    size: f32,
}

#[derive(Component, Default)]
#[retick(name = "arena.decal")]
struct Decal;

pub fn rules(rules: &mut Rules) {
    rules
        .system("scorch", scorch)
        .resolves::<Scorch>()
        .spawns::<(Decal, Position, view::Sprite)>()
        .despawns()
        .needs_effects();
}

/// Posts the marks of a blast: a large one, and two small ones beside it.
pub fn scatter(world: World, source: Entity, at: Vec2) {
    world.post(Scorch { source, at, size: 2.8 });
    for _ in 0..2 {
        let at = (at + world.random().direction() * 1.2).clamp(Vec2::ZERO, world.map().size);
        world.post(Scorch { source, at, size: world.random().between(0.8..1.4) });
    }
}

fn scorch(world: World, decals: &mut Query<&Decal>) {
    let mut marks = decals.entities().len();
    world.handle(|&mut Scorch { at, size, .. }| {
        let angle = world.random().between(0.0..TAU);
        let sprite = view::Sprite {
            image: look::SCORCH,
            size: Vec2::splat(size),
            angle,
            layer: -3,
            ..Default::default()
        };
        world.spawn((Decal, Position { at }, sprite));
        marks += 1;
        true
    });
    for oldest in decals.entities().take(marks.saturating_sub(MOST_MARKS)) {
        world.despawn(oldest);
    }
}
