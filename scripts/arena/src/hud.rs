//! The clock, the score board, names and announcements. Text is made only when it changes.

use retick_sdk::Player;
use retick_sdk::prelude::*;
use view::{Colour, Hud, Label, Only, Place};

use crate::bots::Brain;
use crate::fighter::Fighter;
use crate::look;
use crate::round::{Round, Team};

/// Short enough to fit an announcement.
type Name = Text<19>;

/// An announcement in the middle of the screen.
#[derive(Component, Default)]
#[retick(name = "arena.banner")]
pub struct Banner {
    until: Tick,
}

pub type BannerParts = (Banner, Hud, Only);

pub fn rules(rules: &mut Rules) {
    rules.system("lay-hud", lay_hud).stage(Stage::Setup).reads::<(Round, Team)>().spawns::<(
        Hud,
        Clock,
        Listed,
    )>();
    rules
        .system("roster", roster())
        .stage(Stage::Input)
        .reads::<(Fighter, Owner, Team)>()
        .writes::<(Brain, Hud, Label)>();
    rules
        .system("board", board)
        .stage(Stage::Show)
        .reads::<(Banner, Round)>()
        .writes::<(Clock, Hud)>()
        .despawns();
}

/// Shows large text to one seat, or to everyone in place of any other.
pub fn announce(
    world: World,
    value: Text<32>,
    colour: Colour,
    length: Duration,
    only: Option<Seat>,
) {
    let hud = Hud { place: Place::Centre, value, colour, ..Hud::default() };
    let banner = world.spawn((Banner { until: world.tick() + length }, hud));
    match only {
        Some(seat) => world.set(banner, Only { seat }),
        None => {
            for (earlier, _) in world.all::<Banner>() {
                world.despawn(earlier);
            }
        }
    }
}

pub fn name(world: World, seat: Seat) -> Name {
    world
        .players()
        .get(seat.0 as usize)
        .map(|(_, player)| player.name.as_str().into())
        .unwrap_or_default()
}

/// A team of one goes by its player's name, and a larger one by its colour.
pub fn team_name(players: &[(Seat, Player)], team: u32) -> Text<27> {
    let mut members = players.iter().filter(|(_, player)| player.team == team);
    match (members.next(), members.next()) {
        (Some((_, player)), None) => player.name.as_str().into(),
        _ => text!("{} team", look::colour_name(team)),
    }
}

/// The clock's entity, and what it reads.
#[derive(Component, Default)]
#[retick(name = "arena.clock", singleton)]
struct Clock {
    display: Entity,
    seconds: u32,
}

/// The score that a team's line on the board reads.
#[derive(Component, Default)]
#[retick(name = "arena.listed")]
struct Listed {
    score: u32,
}

fn lay_hud(world: World) {
    let limit = world.single::<Round>().score_limit;
    world.set_single(Clock { display: world.spawn(Hud::default()), seconds: 0 });
    world.spawn(Hud {
        order: 1,
        label: "First to".into(),
        value: text!("{limit}"),
        ..Hud::default()
    });
    for (entity, team) in world.all::<Team>() {
        let line = Hud {
            place: Place::Board,
            value: "0".into(),
            colour: look::team_colour(team.index),
            ..Hud::default()
        };
        world.set(entity, (line, Listed::default()));
    }
}

/// Follows people as they come and go. What the closure remembers rolls back like any other state.
fn roster() -> impl FnMut(World) {
    let mut known: Vec<(String, bool)> = Vec::new();
    move |world| {
        // Names are costly to fetch, and nobody sees a delay this short.
        if !world.tick().0.is_multiple_of(8) {
            return;
        }
        let players = world.players();
        let current = players.iter().map(|(_, player)| (&player.name, player.computer));
        if current.eq(known.iter().map(|(name, computer)| (name, *computer))) {
            return;
        }
        for (fighter, _) in world.all::<Fighter>() {
            let Some(owner) = world.get::<Owner>(fighter) else { continue };
            let Some((_, player)) = players.get(owner.seat.0 as usize) else { continue };
            let text = player.name.as_str().into();
            let colour = look::team_colour(owner.team);
            world.set(fighter, Label { text, offset: vec2(0.0, -1.45), size: 0.5, colour });
            if !player.computer {
                world.remove::<Brain>(fighter);
            } else if !world.has::<Brain>(fighter) {
                world.set(fighter, Brain::default());
            }
        }
        for (entity, team) in world.all::<Team>() {
            world.update(entity, |line: &mut Hud| {
                line.label = team_name(&players, team.index).as_str().into()
            });
        }
        known = players.into_iter().map(|(_, player)| (player.name, player.computer)).collect();
    }
}

fn board(world: World, teams: &mut Query<(&Team, &mut Listed)>) {
    let round = world.single::<Round>();
    let clock = world.single::<Clock>();
    teams.each(|entity, (&Team { score, .. }, listed)| {
        if listed.score != score {
            listed.score = score;
            let order = -score.cast_signed();
            let fraction = (score as f32 / round.score_limit as f32).min(1.0);
            world.update(entity, |line: &mut Hud| {
                *line = Hud { order, value: text!("{score}"), fraction, ..*line }
            });
        }
    });

    let seconds = round.ends_at.since(world.tick().max(round.starts_at)).as_secs() as u32;
    if seconds != clock.seconds && !round.is_over() {
        let value = text!("{}:{:02}", seconds / 60, seconds % 60);
        let colour = if seconds < 30 { look::DANGER } else { Colour::default() };
        world.set(clock.display, Hud { label: "Time".into(), value, colour, ..Hud::default() });
        world.set_single(Clock { seconds, ..clock });
    }

    for (entity, banner) in world.all::<Banner>() {
        if world.tick() >= banner.until {
            world.despawn(entity);
        }
    }
}
