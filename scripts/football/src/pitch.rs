//! The ball and the goals. The map gives the boards as walls, and has markers for posts and corners.

use std::f32::consts::FRAC_PI_4;

use retick_sdk::physics::{Collider, Impulse, Outline, RigidBody, Rotation};
use retick_sdk::prelude::*;
use view::{Asset, Colour, Shape, Sprite};

pub const BALL_RADIUS: f32 = 0.38;
const POST_SIZE: Vec2 = Vec2::splat(0.4);
const NET_DEPTH: f32 = 4.0;
/// The length of the slanting board that cuts off a corner, which is 3 along each side.
const CORNER_SIZE: Vec2 = Vec2::splat(4.24);
/// The ground rises over this distance towards the boards, and rolls the ball back so hard.
const SLOPE_WIDTH: f32 = 1.3;
const SLOPE_PULL: f32 = 6.0;
const BALL_IMAGE: Asset = Asset::new("football-ball.svg");

#[derive(Component, Clone, Copy, Default)]
#[retick(name = "football.pitch", singleton)]
pub struct Pitch {
    pub ball: Entity,
    /// By the team that defends it: the sensor in each net, and the middle of each goal line.
    pub nets: [Entity; 2],
    pub goals: [Vec2; 2],
    /// From the middle of a goal to a post.
    pub half_mouth: f32,
}

pub fn rules(rules: &mut Rules) {
    rules.assets(&[BALL_IMAGE]);
    rules.system("lay-pitch", lay).stage(Stage::Setup).spawns::<(
        Pitch,
        Position,
        RigidBody,
        Collider,
        Rotation,
        Shape,
        Sprite,
    )>();
    rules.system("slope", slope).reads::<(Pitch, Position)>().posts::<Impulse>();
    rules.system("roll", roll).stage(Stage::Show);
}

/// The way in which a team attacks. Team 0 defends the left goal.
pub fn forward(team: u32) -> Vec2 {
    if team == 0 { Vec2::X } else { Vec2::NEG_X }
}

fn lay(world: World) {
    let map = world.map();
    let mut pitch = Pitch { ball: spawn_ball(world), ..Pitch::default() };
    for team in 0..2 {
        let posts = map.markers.iter().filter(|marker| marker.name == "post").map(|post| post.at);
        let own: Vec<_> =
            posts.filter(|at| (*at - map.size / 2.0).dot(forward(team)) < 0.0).collect();
        let [first, second] = own[..] else {
            panic!("the map needs two markers named `post` in each half");
        };
        for at in own {
            let post = Collider { size: POST_SIZE, ..Collider::default() };
            let shape = Shape { size: POST_SIZE, fill: Colour::WHITE, ..Shape::default() };
            world.spawn((Position { at }, post, shape));
        }
        let goal = first.midpoint(second);
        // The sensor begins a ball's width behind the line, which the whole ball must cross.
        let at = goal - forward(team) * (2.0 * BALL_RADIUS + NET_DEPTH / 2.0);
        let size = vec2(NET_DEPTH, first.distance(second));
        let net = Collider { outline: Outline::Box, size, sensor: true, ..Collider::default() };
        pitch.nets[team as usize] = world.spawn((Position { at }, net));
        pitch.goals[team as usize] = goal;
        pitch.half_mouth = size.y / 2.0;
    }
    world.set_single(pitch);

    // A map's walls cannot slant, but a collider can.
    for corner in map.markers.iter().filter(|marker| marker.name == "corner") {
        let board = Collider { outline: Outline::Box, size: CORNER_SIZE, ..Collider::default() };
        world.spawn((Position { at: corner.at }, board, Rotation { angle: FRAC_PI_4, spin: 0.0 }));
    }
}

/// Nobody could get behind a ball that lay against the boards.
fn slope(world: World) {
    let ball = world.single::<Pitch>().ball;
    let Some(Position { at }) = world.get(ball) else { return };
    for side in [Vec2::X, Vec2::Y, Vec2::NEG_X, Vec2::NEG_Y] {
        if world.raycast(at, at + side * SLOPE_WIDTH).is_some() {
            world.post(Impulse {
                source: ball,
                target: ball,
                push: -side * SLOPE_PULL * world.dt(),
            });
        }
    }
}

fn spawn_ball(world: World) -> Entity {
    let size = Vec2::splat(2.0 * BALL_RADIUS);
    world.spawn((
        Position { at: world.map().size / 2.0 },
        RigidBody { mass: 1.0, drag: 0.9, ..RigidBody::default() },
        Collider { size, bounce: 0.6, friction: 0.2, ..Collider::default() },
        Rotation::default(),
        Sprite { image: BALL_IMAGE, size, tint: Colour::WHITE, layer: 2, ..Sprite::default() },
    ))
}

fn roll(_: World, balls: &mut Query<(&Rotation, &mut Sprite)>) {
    balls.each(|_, (rotation, sprite)| sprite.angle = rotation.angle);
}
