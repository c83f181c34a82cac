//! The footballers: one for each seat, who runs and kicks.

use retick_sdk::physics::{Collider, Impulse, RigidBody};
use retick_sdk::prelude::*;
use view::{Asset, Burst, Colour, Focus, Shape, Sound};

use crate::pitch::{BALL_RADIUS, Pitch};
use crate::referee::Score;
use crate::{hud, roles};

pub const KICK: Control = Control::hold("kick").label("Kick").keys(&["Space"]);

/// In map units a second, and in those for each second.
const RUN_SPEED: f32 = 7.0;
const ACCELERATION: f32 = 32.0;
const KICK_SPEED: f32 = 21.0;
/// The widest gap between a footballer and a ball that they can kick.
const REACH: f32 = 0.4;
const KICK_PAUSE: Duration = millis(350);
const KEEPER_RING: Colour = Colour::rgb(0xff_e14d);
const THUD: Asset = Asset::new("arena-hit.wav");

#[derive(Component, Clone, Copy, Default)]
#[retick(name = "football.footballer")]
pub struct Footballer {
    pub is_keeper: bool,
    /// Where they stand at a kick-off.
    pub home: Vec2,
    next_kick: Tick,
    /// When they last played the ball, which decides who has scored.
    pub touched_at: Tick,
    pub kicks: u32,
    pub goals: u32,
}

impl Footballer {
    pub fn radius(&self) -> f32 {
        if self.is_keeper { 0.72 } else { 0.6 }
    }
}

pub fn rules(rules: &mut Rules) {
    rules.control(MOVE).control(KICK).assets(&[THUD]);
    rules.system("enter", enter).stage(Stage::Setup).reads::<Pitch>().spawns::<(
        Footballer,
        Owner,
        Position,
        Velocity,
        RigidBody,
        Collider,
        Shape,
        Focus,
    )>();
    rules.system("run", run).reads::<Score>();
    rules.system("kick", kick).reads::<(Pitch, Position, Velocity)>().posts::<Impulse>();
}

fn enter(world: World) {
    let map = world.map();
    for (team, goal) in (0..).zip(world.single::<Pitch>().goals) {
        // The keeper takes the start that is nearest to the goal, and the others the next ones.
        let mut starts = map.starts.clone();
        starts.sort_by(|a, b| a.distance(goal).total_cmp(&b.distance(goal)));
        let mut outfield = starts.iter().cycle().skip(1);
        let keeper = roles::keeper_of(world, team);
        for (seat, _) in world.players().into_iter().filter(|(_, player)| player.team == team) {
            let is_keeper = keeper == Some(seat);
            let home = if is_keeper { starts[0] } else { *outfield.next().unwrap_or(&goal) };
            let footballer = Footballer { is_keeper, home, ..Footballer::default() };
            let size = Vec2::splat(2.0 * footballer.radius());
            let stroke = if is_keeper { KEEPER_RING } else { Colour::WHITE };
            let fill = hud::TEAM_COLOURS[team as usize];
            world.spawn((
                (footballer, Owner { seat, team }, Position { at: home }, Velocity::default()),
                RigidBody { mass: 6.0, ..RigidBody::default() },
                Collider { size, friction: 0.2, ..Collider::default() },
                Shape { size, fill, stroke, layer: 1, ..Shape::default() },
                // A width of 0 shows the whole pitch.
                Focus { width: 0.0 },
            ));
        }
    }
}

/// The stick only steers the velocity, so a footballer can still be barged aside.
fn run(world: World, runners: &mut Query<(&Footballer, &Owner, &mut Velocity)>) {
    let speed = if world.single::<Score>().is_waiting(world.tick()) { 0.0 } else { RUN_SPEED };
    runners.each(|_, (_, owner, Velocity { per_second })| {
        let wanted = world.control(owner.seat, MOVE).at * speed;
        *per_second = per_second.move_towards(wanted, ACCELERATION * world.dt());
    });
}

/// The ball flies away from the kicker, and the stick bends it. So there is nothing to aim with.
fn kick(world: World, kickers: &mut Query<(&mut Footballer, &Owner, &Position)>) {
    let ball = world.single::<Pitch>().ball;
    let Some(Position { at: ball_at }) = world.get(ball) else { return };
    let now = world.tick();
    kickers.each(|kicker, (footballer, owner, position)| {
        let to_ball = ball_at - position.at;
        let is_in_reach = to_ball.length() <= footballer.radius() + BALL_RADIUS + REACH;
        if !is_in_reach || now < footballer.next_kick || !world.control(owner.seat, KICK).active {
            return;
        }
        let stick = world.control(owner.seat, MOVE).at;
        let direction = (to_ball.normalize_or_zero() + stick * 0.6).normalize_or_zero();
        // Most of the ball's own speed is taken off, or a shot could not be kicked back.
        let rolling = world.get::<Velocity>(ball).unwrap_or_default().per_second;
        let push = direction * KICK_SPEED - rolling * 0.8;
        world.post(Impulse { source: kicker, target: ball, push });
        footballer.next_kick = now + KICK_PAUSE;
        footballer.touched_at = now;
        footballer.kicks += 1;
        world.emit(Sound { sound: THUD, at: ball_at, volume: 0.6, only: None });
        let colour = Colour::WHITE;
        world.emit(Burst { at: ball_at, radius: 0.9, colour, sparks: 0, millis: 200 });
    });
}
