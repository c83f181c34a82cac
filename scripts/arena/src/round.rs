//! The course of a match: the countdown, the scores and the winner.

use retick_sdk::prelude::*;

use crate::fighter::Fighter;
use crate::{hud, look};

const SCORE_LIMIT: Parameter<u32> =
    Parameter::new("score-limit", 0, "The kills that win, or 0 to suit the line-up")
        .range(0.0, 10_000.0);
const TIME_LIMIT: Parameter<u32> =
    Parameter::new("time-limit", 300, "The seconds after which the highest score wins")
        .range(1.0, 86_400.0);

/// The countdown has three of these.
const BEAT: Duration = millis(400);

#[derive(Field, Clone, Copy, Default, PartialEq)]
enum Phase {
    #[default]
    Countdown,
    Fight,
    /// The fighters play on, but the scores stand.
    Over,
}

#[derive(Component, Clone, Copy, Default)]
#[retick(name = "arena.round", singleton)]
pub struct Round {
    phase: Phase,
    /// When the next beat of the countdown is due.
    beat_at: Tick,
    beats_left: u32,
    pub starts_at: Tick,
    pub ends_at: Tick,
    pub score_limit: u32,
    /// The limit that suits the line-up.
    usual_score_limit: u32,
}

impl Round {
    pub fn is_over(&self) -> bool {
        self.phase == Phase::Over
    }
}

/// A side, which in a free-for-all is one player.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "arena.team")]
pub struct Team {
    pub index: u32,
    pub score: u32,
}

pub fn rules(rules: &mut Rules) {
    rules.parameter(SCORE_LIMIT).parameter(TIME_LIMIT);
    rules.system("open", open).stage(Stage::Setup).spawns::<(Round, Team)>();
    rules
        .system("referee", referee)
        .stage(Stage::React)
        .referees()
        .reads::<Fighter>()
        .writes::<(Round, Actor)>()
        .spawns::<hud::BannerParts>()
        .despawns();
}

/// Scores a kill, unless the match is over.
pub fn award_point(world: World, team: u32) {
    if world.single::<Round>().is_over() {
        return;
    }
    if let Some((entity, _)) = world.all::<Team>().into_iter().find(|(_, side)| side.index == team)
    {
        world.update(entity, |team: &mut Team| team.score += 1);
    }
}

fn open(world: World) {
    let players = world.players();
    let teams = players.iter().map(|(_, player)| player.team + 1).max().unwrap_or(1);
    for index in 0..teams {
        world.spawn(Team { index, score: 0 });
    }
    let starts_at = world.tick() + BEAT + BEAT + BEAT;
    let round = Round { beat_at: world.tick(), beats_left: 3, starts_at, ..Round::default() };
    let usual_score_limit = match players.len() as u32 {
        2 => 10,
        seats if seats == teams => 14 + seats,
        seats => 15 * seats / teams,
    };
    world.set_single(with_limits(Round { usual_score_limit, ..round }));
}

/// A swap can change the limits, so they are read in every frame.
fn with_limits(round: Round) -> Round {
    let score_limit = match SCORE_LIMIT.get() {
        // A match that an older version of this script began has no usual limit.
        0 if round.usual_score_limit == 0 => round.score_limit,
        0 => round.usual_score_limit,
        chosen => chosen,
    };
    Round { score_limit, ends_at: round.starts_at + secs(TIME_LIMIT.get()), ..round }
}

fn referee(world: World, teams: &mut Query<&Team>) {
    let before = world.single::<Round>();
    let round = if before.is_over() { before } else { with_limits(before) };
    if (round.score_limit, round.ends_at) != (before.score_limit, before.ends_at) {
        world.set_single(round);
    }
    match round.phase {
        Phase::Countdown if world.tick() >= round.beat_at => count_down(world, round),
        Phase::Fight => judge(world, round, teams),
        Phase::Countdown | Phase::Over => {}
    }
}

fn count_down(world: World, round: Round) {
    let centre = world.map().size / 2.0;
    if round.beats_left > 0 {
        world.set_single(Round {
            beat_at: world.tick() + BEAT,
            beats_left: round.beats_left - 1,
            ..round
        });
        hud::announce(world, text!("{}", round.beats_left), view::Colour::WHITE, BEAT, None);
        look::play(world, look::BEAT, centre, 0.6);
    } else {
        world.set_single(Round { phase: Phase::Fight, ..round });
        for (fighter, _) in world.all::<Fighter>() {
            world.set(fighter, Actor);
        }
        hud::announce(world, "Fight!".into(), look::POWER, millis(600), None);
        look::play(world, look::FANFARE, centre, 0.6);
    }
}

fn judge(world: World, round: Round, teams: &mut Query<&Team>) {
    let mut scores = Vec::with_capacity(teams.entities().len());
    teams.each(|_, team| scores.push(team.score));
    let best = scores.iter().copied().max().unwrap_or(0);
    let by_time =
        (world.tick().0 - round.starts_at.0) as f32 / (round.ends_at.0 - round.starts_at.0) as f32;
    world.progress(by_time.max(best as f32 / round.score_limit as f32).min(1.0));
    if best < round.score_limit && world.tick() < round.ends_at {
        return;
    }

    let ranks: Vec<u32> = scores
        .iter()
        .map(|own| scores.iter().filter(|other| *other > own).count() as u32)
        .collect();
    world.finish(&ranks);
    world.set_single(Round { phase: Phase::Over, ..round });
    let winners: Vec<u32> =
        (0..).zip(ranks).filter(|(_, rank)| *rank == 0).map(|(team, _)| team).collect();
    let (verdict, colour) = match winners[..] {
        [team] => {
            (text!("{} wins", hud::team_name(&world.players(), team)), look::team_colour(team))
        }
        _ => ("A draw".into(), view::Colour::WHITE),
    };
    hud::announce(world, verdict, colour, secs(5), None);
    look::play(world, look::FANFARE, world.map().size / 2.0, 0.8);
}
