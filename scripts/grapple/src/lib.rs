//! An add-on for any game whose actors move by `Velocity`: a hook that catches a wall and pulls.

use retick_sdk::prelude::*;
use view::{Colour, Form, Line, Shape};

const GRAPPLE: Control = Control::press("grapple").label("Grapple").keys(&["KeyQ"]);
const REACH: Parameter<f32> =
    Parameter::new("reach", 12.0, "How far the hook flies").range(2.0, 100.0);

/// In map units a second.
const HOOK_SPEED: f32 = 45.0;
const PULL_SPEED: f32 = 20.0;
/// The rope lets go this far from the hook.
const SLACK: f32 = 1.2;
const ROPE: Colour = Colour::rgb(0xe8cf9a);

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.parameter(REACH);
    rules
        .ability(GRAPPLE, grapple)
        .writes::<Velocity>()
        .spawns::<(Position, Owner, Line, Shape)>()
        .despawns();
    rules.system("bots", bots).drives();
}

async fn grapple(me: Caster) {
    let start = me.position();
    let Some(direction) = (me.control(me.seat(), GRAPPLE).at - start).try_normalize() else {
        return;
    };
    let farthest = start + direction * REACH.get();
    let wall = me.raycast(start, farthest);
    let end = wall.map_or(farthest, |wall| wall.at);
    me.start_cooldown(if wall.is_some() { secs(3) } else { secs(1) });

    let size = Vec2::splat(0.45);
    let angle = direction.to_angle();
    let hook = me.spawn((
        me.owner(),
        Shape {
            form: Form::Triangle,
            size,
            angle,
            fill: Colour::WHITE,
            layer: 1,
            ..Shape::default()
        },
        Line { target: Some(me.id()), width: 0.09, colour: ROPE, layer: 1, ..Line::default() },
    ));
    // This runs however the cast ends, even if the caster dies in mid-flight.
    let _rope = me.on_end(move |me| me.despawn(hook));

    let mut at = start;
    while at != end {
        at = at.move_towards(end, HOOK_SPEED * me.dt());
        me.set(hook, Position { at });
        me.next_frame().await;
    }
    if wall.is_some() {
        me.emit(view::Burst { at, radius: 0.7, colour: ROPE, sparks: 6, millis: 250 });
        pull(me, at).await;
    }
}

/// Reels the caster in, and gives up if something holds it back.
async fn pull(me: Caster, anchor: Vec2) {
    let seconds = me.position().distance(anchor) / PULL_SPEED;
    let give_up = me.tick() + Duration::from_secs_f32(seconds) + millis(250);
    while me.tick() < give_up && me.position().distance(anchor) > SLACK {
        me.set(me.id(), Velocity { per_second: (anchor - me.position()).normalize() * PULL_SPEED });
        me.next_frame().await;
    }
}

/// Now and then, hooks a distant wall that lies ahead. Driving a person's seat does nothing.
fn bots(world: World, actors: &mut Query<(&Position, &Velocity, &Owner, &Actor)>) {
    const TRIES_A_SECOND: f32 = 0.5;
    actors.each(|_, (position, velocity, owner, _)| {
        if world.random().chance(TRIES_A_SECOND * world.dt())
            && let Some(heading) = velocity.per_second.try_normalize()
            && let Some(wall) = world.raycast(position.at, position.at + heading * REACH.get())
            && wall.distance > REACH.get() / 2.0
        {
            world.drive(owner.seat, GRAPPLE, ControlState::at(wall.at));
        }
    });
}
