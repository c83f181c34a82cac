//! Rockets. They outlive whoever fired them, so a system flies them and not the ability.

use retick_sdk::prelude::*;

use crate::fighter::Fighter;
use crate::geometry::Ray;
use crate::{decals, look};

/// In map units a second.
pub const SPEED: f32 = 16.0;
const RADIUS: f32 = 0.2;
const SHORTEST_FLIGHT: f32 = 2.0;
const LONGEST_FLIGHT: f32 = 16.0;

/// A blast does full damage within its core, and fades from there to its edge.
const BLAST_CORE: f32 = 1.0;
const BLAST_RADIUS: f32 = 3.0;
const CORE_DAMAGE: f32 = 45.0;
const EDGE_DAMAGE: f32 = 15.0;
/// The speed that a blast adds for each point of its damage.
const KNOCK_BACK: f32 = 0.4;

#[derive(Component, Default)]
#[retick(name = "arena.rocket")]
pub struct Rocket {
    shooter: Entity,
    direction: Vec2,
    /// How much farther it flies if it hits nothing.
    range: f32,
}

/// With [`Owner`], a peer draws its own rockets as predicted.
pub type Parts = (Rocket, Position, Owner, view::Sprite, view::Shape);

pub fn rules(rules: &mut Rules) {
    rules
        .system("fly", fly)
        .stage(Stage::Motion)
        .reads::<(Body, Fighter)>()
        .writes::<Velocity>()
        .posts::<Hurt>()
        .posts::<decals::Scorch>()
        .despawns()
        .needs_rows();
}

/// Fires a rocket that explodes after `range`, or sooner on a foe or a wall.
pub fn launch(me: Caster, direction: Vec2, range: f32) {
    let colour = look::team_colour(me.owner().team);
    let size = vec2(1.2, 0.6);
    let angle = direction.to_angle();
    me.spawn((
        Rocket { shooter: me.id(), direction, range: range.clamp(SHORTEST_FLIGHT, LONGEST_FLIGHT) },
        Position { at: me.position() },
        me.owner(),
        view::Sprite { image: look::ROCKET, size, angle, layer: 1, ..Default::default() },
        view::Shape {
            size: size / 2.0,
            angle,
            fill: colour,
            glow: 0.7,
            layer: 1,
            ..Default::default()
        },
    ));
    look::play(*me, look::LAUNCH, me.position(), 0.5);
}

fn fly(world: World, rockets: &mut Query<(&mut Position, &mut Rocket, &Owner)>) {
    rockets.each(|entity, (position, rocket, owner)| {
        let step = (SPEED * world.dt()).min(rocket.range);
        // Its nose is ahead of its centre, so it explodes clear of a wall.
        let ray = Ray::cast(world, position.at, rocket.direction, step + RADIUS);
        let foe = ray.first_foe(world, owner.team, 0.0, |foe| world.get(foe));
        let wall = (ray.length < step + RADIUS).then_some(ray.length);
        let obstacle = foe.map(|(_, distance)| distance).or(wall);

        position.at = ray.point(obstacle.map_or(step, |distance| (distance - RADIUS).max(0.0)));
        rocket.range -= step;
        if obstacle.is_some() || rocket.range <= 0.0 {
            explode(world, position.at, rocket, owner.team);
            world.despawn(entity);
        }
    });
}

/// Hurts and throws the foes that no wall shelters. The shooter is thrown too, but unhurt.
fn explode(world: World, at: Vec2, rocket: &Rocket, team: u32) {
    for body in world.within::<Body>(at, BLAST_RADIUS) {
        let is_shooter = body.entity == rocket.shooter;
        let is_foe = world.get::<Owner>(body.entity).is_none_or(|owner| owner.team != team);
        if !(is_foe || is_shooter) || world.raycast(at, body.at).is_some() {
            continue;
        }
        let fade = (at.distance(body.at) - BLAST_CORE).max(0.0) / (BLAST_RADIUS - BLAST_CORE);
        let damage = CORE_DAMAGE + (EDGE_DAMAGE - CORE_DAMAGE) * fade;
        if is_foe {
            world.post(Hurt {
                source: rocket.shooter,
                target: body.entity,
                amount: damage.round() as u32,
            });
        }
        if !world
            .get::<Fighter>(body.entity)
            .is_some_and(|fighter| fighter.is_shielded(world.tick()))
        {
            let push = (body.at - at).normalize_or(rocket.direction) * damage * KNOCK_BACK;
            world.update(body.entity, |velocity: &mut Velocity| velocity.per_second += push);
        }
    }
    decals::scatter(world, rocket.shooter, at);
    world.emit(view::Burst {
        at,
        radius: BLAST_RADIUS,
        colour: look::FIRE,
        sparks: 24,
        millis: 450,
    });
    world.emit(view::Burst {
        at,
        radius: BLAST_CORE * 1.5,
        colour: view::Colour::WHITE,
        sparks: 0,
        millis: 200,
    });
    look::play(world, look::BLAST, at, 0.8);
}
