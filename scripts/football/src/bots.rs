//! Computer players. They work the same controls as people.

use retick_sdk::prelude::*;

use crate::footballer::{Footballer, KICK};
use crate::pitch::{Pitch, forward};

/// They run a little slower than people do, and a keeper shuffles, so that a corner can be hit.
const PACE: f32 = 0.88;
const KEEPER_PACE: f32 = 0.25;
/// A keeper comes out for a ball that is this near to the goal.
const KEEPER_RANGE: f32 = 3.5;
const SHOOTING_RANGE: f32 = 15.0;
/// How far from the middle of the goal a keeper stands.
const KEEPER_DEPTH: f32 = 1.2;
/// The cosine of the widest angle by which a shot may miss its target.
const SHOT_CARE: f32 = 0.7;
/// Where one who is not chasing waits, as a share of the way from the ball to their own goal.
const SUPPORT_DEPTH: f32 = 0.15;

/// What a computer player sees.
struct Situation {
    at: Vec2,
    /// Where the ball is about to be.
    ball: Vec2,
    own_goal: Vec2,
    forward: Vec2,
    /// The point in the other goal that it shoots at.
    target: Vec2,
}

pub fn rules(rules: &mut Rules) {
    // How far from the middle of the goal each team aims. It rolls back like any other state.
    let mut aims = [0.0; 2];
    let system = move |world: World, all: &mut Query<(&Footballer, &Owner, &Position)>| {
        if world.tick().0.is_multiple_of(120) {
            let side = || if world.random().chance(0.5) { 1.0 } else { -1.0 };
            aims = aims.map(|_| side() * world.random().between(0.5..0.85));
        }
        drive(world, all, aims);
    };
    rules.system("bots", system).drives().reads::<(Pitch, Position, Velocity)>();
}

/// It drives every seat, since the host leaves the controls of a person alone.
fn drive(world: World, all: &mut Query<(&Footballer, &Owner, &Position)>, aims: [f32; 2]) {
    let pitch = world.single::<Pitch>();
    let Some(Position { at: ball }) = world.get(pitch.ball) else { return };
    let ball = ball + world.get::<Velocity>(pitch.ball).unwrap_or_default().per_second * 0.08;

    let mut nearest = [f32::MAX; 2];
    all.each(|_, (footballer, owner, position)| {
        if !footballer.is_keeper {
            let least = &mut nearest[owner.team as usize];
            *least = least.min(position.at.distance(ball));
        }
    });
    all.each(|_, (footballer, owner, &Position { at })| {
        let team = owner.team as usize;
        let own_goal = pitch.goals[team];
        let target = pitch.goals[1 - team] + Vec2::Y * aims[team] * pitch.half_mouth;
        let seen = Situation { at, ball, own_goal, forward: forward(owner.team), target };
        let stick = match footballer.is_keeper {
            true if ball.distance(own_goal) < KEEPER_RANGE => seen.chase() * PACE,
            true => seen.guard() * KEEPER_PACE,
            false if at.distance(ball) <= nearest[team] => seen.chase() * PACE,
            false => seen.support() * PACE,
        };
        world.drive(owner.seat, MOVE, ControlState::at(stick));
        // Hesitating gives people a chance, and breaks the tie when two reach the ball at once.
        if seen.should_kick() && world.random().chance(0.3) {
            world.drive(owner.seat, KICK, ControlState::DOWN);
        }
    });
}

impl Situation {
    /// Runs through the ball towards the target, after going round it if need be.
    fn chase(&self) -> Vec2 {
        let shot = (self.target - self.ball).normalize_or_zero();
        let from_ball = self.at - self.ball;
        let behind = -from_ball.normalize_or_zero().dot(shot);
        let offset = if behind > 0.85 {
            Vec2::ZERO
        } else if behind > 0.0 {
            -shot * 1.1
        } else {
            shot.perp() * from_ball.dot(shot.perp()).signum() * 1.3 - shot * 0.7
        };
        (offset - from_ball).normalize_or_zero()
    }

    /// Stands between the ball and the goal.
    fn guard(&self) -> Vec2 {
        self.go_to(self.own_goal + (self.ball - self.own_goal).normalize_or_zero() * KEEPER_DEPTH)
    }

    /// Waits in the middle, behind the ball, for a rebound.
    fn support(&self) -> Vec2 {
        let spot = self.ball.lerp(self.own_goal, SUPPORT_DEPTH);
        self.go_to(vec2(spot.x, spot.y.midpoint(self.own_goal.y)))
    }

    /// Shoots when lined up. Farther out, any kick up the pitch will do.
    fn should_kick(&self) -> bool {
        let flight = (self.ball - self.at).normalize_or_zero();
        let to_target = self.target - self.ball;
        if to_target.length() < SHOOTING_RANGE {
            flight.dot(to_target.normalize_or_zero()) > SHOT_CARE
        } else {
            flight.dot(self.forward) > 0.3
        }
    }

    fn go_to(&self, spot: Vec2) -> Vec2 {
        (spot - self.at).clamp_length_max(1.0)
    }
}
