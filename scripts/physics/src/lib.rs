//! Physics: rigid bodies for any game, on rapier2d.
//!
//! A game drives it through the rows of [`retick_sdk::physics`] alone. Those rows are the truth: in
//! each frame rapier's world is made to agree with them, is stepped, and is copied back. So any
//! script may move or change a body, and a new version of this one starts where the old one ended.

mod contacts;
mod scene;
mod wanted;

use retick_sdk::physics::{Collider, Contact, Gravity, Impulse, Motion, RigidBody, Rotation};
use retick_sdk::prelude::*;

use crate::scene::Scene;

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    // It is not made in `Setup`, which a script that replaces this one would not run.
    let mut scene = None;
    let step = move |world: World| {
        let scene = scene.get_or_insert_with(|| Scene::new(world.map(), world.dt()));
        scene.step(world);
        contacts::report(world, scene.touches());
    };
    rules.keep(&contacts::TOUCHES);
    rules
        .system("step", step)
        .stage(Stage::Motion)
        .reads::<(RigidBody, Collider, Gravity)>()
        .writes::<(Position, Velocity, Rotation)>()
        .posts::<Contact>();
    rules
        .system("push", push)
        .resolves::<Impulse>()
        .reads::<RigidBody>()
        .writes::<Velocity>()
        .needs_effects();
}

/// An impulse changes only the component, so it needs nothing of rapier.
fn push(world: World) {
    world.handle(|impulse: &mut Impulse| {
        let Some(body) = world.get::<RigidBody>(impulse.target) else { return false };
        if body.motion != Motion::Dynamic || !impulse.push.is_finite() {
            return false;
        }
        let before = world.get::<Velocity>(impulse.target).unwrap_or_default().per_second;
        let change = wanted::velocity(impulse.push / wanted::mass(body.mass));
        let per_second = wanted::velocity(wanted::velocity(before) + change);
        world.set(impulse.target, Velocity { per_second });
        true
    });
}
