//! The course of a match: kick-offs, goals, the clock and the winner.

use retick_sdk::physics::Contact;
use retick_sdk::prelude::*;
use view::{Asset, Burst, Notice, Shake, Sound};

use crate::footballer::Footballer;
use crate::hud::{TEAM_COLOURS, TEAM_NAMES};
use crate::pitch::{Pitch, forward};

const TIME_LIMIT: Parameter<u32> =
    Parameter::new("time-limit", 180, "The seconds of play").range(1.0, 3600.0);
/// If the sides are level at the end, the first goal within this time wins.
const EXTRA_TIME: Duration = secs(60);
const CELEBRATION: Duration = secs(2);
const GET_READY: Duration = secs(1);
const CHEER: Asset = Asset::new("arena-fanfare.wav");

#[derive(Field, Clone, Copy, Default, PartialEq)]
pub enum Phase {
    #[default]
    Play,
    /// A goal has been scored, and the kick-off comes next.
    Goal,
    Over,
}

#[derive(Component, Clone, Copy, Default)]
#[retick(name = "football.score", singleton)]
pub struct Score {
    pub goals: [u32; 2],
    pub phase: Phase,
    /// The team that scored last.
    pub scorers: u32,
    /// The clock stands still until then.
    resumes_at: Tick,
    /// The frames for which the clock has run.
    played: Tick,
}

impl Score {
    /// Whether all must stand still for the kick-off.
    pub fn is_waiting(&self, now: Tick) -> bool {
        self.phase == Phase::Play && now < self.resumes_at
    }

    pub fn is_extra_time(&self) -> bool {
        self.played.since(Tick(0)) >= secs(TIME_LIMIT.get())
    }

    pub fn time_left(&self) -> Duration {
        let extra = if self.is_extra_time() { EXTRA_TIME } else { Duration::ZERO };
        (secs(TIME_LIMIT.get()) + extra).saturating_sub(self.played.since(Tick(0)))
    }
}

pub fn rules(rules: &mut Rules) {
    rules.parameter(TIME_LIMIT).assets(&[CHEER]);
    let begin = |world: World| {
        world.set_single(Score { resumes_at: world.tick() + GET_READY, ..Score::default() });
    };
    rules.system("begin", begin).stage(Stage::Setup).writes::<Score>();
    rules
        .system("watch-ball", watch_ball)
        .stage(Stage::React)
        .observes::<Contact>()
        .reads::<(Pitch, Owner)>()
        .writes::<(Score, Footballer)>()
        .needs_effects();
    rules
        .system("keep-time", keep_time)
        .stage(Stage::React)
        .referees()
        .reads::<(Pitch, Footballer)>()
        .writes::<(Score, Position, Velocity)>();
}

fn watch_ball(world: World) {
    let pitch = world.single::<Pitch>();
    for contact in world.applied::<Contact>() {
        let Some(other) = contact.other.filter(|_| contact.began && contact.source == pitch.ball)
        else {
            continue;
        };
        world.update(other, |footballer: &mut Footballer| footballer.touched_at = world.tick());
        if let Some(defenders) = pitch.nets.iter().position(|net| *net == other) {
            award_goal(world, 1 - defenders, pitch.goals[defenders]);
        }
    }
}

fn award_goal(world: World, team: usize, at: Vec2) {
    let mut score = world.single::<Score>();
    if score.phase != Phase::Play {
        return;
    }
    score.goals[team] += 1;
    score.scorers = team as u32;
    world.set_single(Score { phase: Phase::Goal, resumes_at: world.tick() + CELEBRATION, ..score });

    // A shot that goes in off a defender still belongs to the attacker who last played the ball.
    let attackers = world.all::<Footballer>().into_iter().filter_map(|(entity, footballer)| {
        let owner = world.get::<Owner>(entity).filter(|owner| owner.team == score.scorers)?;
        (footballer.touched_at > score.resumes_at).then_some((footballer.touched_at, entity, owner))
    });
    let colour = TEAM_COLOURS[team];
    let mut text = text!("An own goal for {}", TEAM_NAMES[team]);
    if let Some((_, scorer, owner)) = attackers.max_by_key(|(touched_at, ..)| *touched_at) {
        world.update(scorer, |footballer: &mut Footballer| footballer.goals += 1);
        text = text!("{} scores", world.players()[owner.seat.0 as usize].1.name);
    }
    world.emit(Notice { text, colour, only: None });
    world.emit(Burst { at, radius: 5.0, colour, sparks: 40, millis: 900 });
    world.emit(Shake { strength: 0.4, only: None });
    world.emit(Sound { sound: CHEER, at, volume: 0.8, only: None });
}

fn keep_time(world: World) {
    let mut score = world.single::<Score>();
    if score.phase == Phase::Over || world.tick() < score.resumes_at {
        return;
    }
    let [left, right] = score.goals;
    if score.is_extra_time() && (left != right || score.time_left().is_zero()) {
        world.finish(&[u32::from(left < right), u32::from(right < left)]);
        score.phase = Phase::Over;
    } else if score.phase == Phase::Goal {
        line_up(world, score.scorers);
        score.phase = Phase::Play;
        score.resumes_at = world.tick() + GET_READY;
    } else {
        score.played.0 += 1;
        let seconds = score.played.since(Tick(0)).as_secs_f32();
        world.progress((seconds / TIME_LIMIT.get() as f32).min(1.0));
    }
    world.set_single(score);
}

/// Setting a position is all that it takes to move a body.
fn line_up(world: World, scorers: u32) {
    for (entity, footballer) in world.all::<Footballer>() {
        world.set(entity, (Position { at: footballer.home }, Velocity::default()));
    }
    // The side that has let the goal in gets to the ball first.
    let at = world.map().size / 2.0 + forward(scorers) * 2.0;
    world.set(world.single::<Pitch>().ball, (Position { at }, Velocity::default()));
}
