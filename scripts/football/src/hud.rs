//! The score, the clock, names, and the figures on the results screen.

use retick_sdk::prelude::*;
use view::{Colour, Hud, Label, Place, Statistic};

use crate::footballer::Footballer;
use crate::referee::{Phase, Score};

pub const TEAM_NAMES: [&str; 2] = ["Red", "Blue"];
pub const TEAM_COLOURS: [Colour; 2] = [Colour::rgb(0xff_5a52), Colour::rgb(0x4d_a3ff)];

/// The entities that show the state of the match.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "football.displays", singleton)]
struct Displays {
    goals: [Entity; 2],
    clock: Entity,
    banner: Entity,
}

/// The entities with a footballer's statistics.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "football.figures")]
struct Figures {
    goals: Entity,
    kicks: Entity,
}

pub fn rules(rules: &mut Rules) {
    rules.system("lay-hud", lay).stage(Stage::Setup).reads::<Footballer>().spawns::<(
        Displays,
        Figures,
        Hud,
        Statistic,
    )>();
    rules.system("board", board).stage(Stage::Show).reads::<(Displays, Score)>().writes::<Hud>();
    rules
        .system("roster", roster)
        .stage(Stage::Show)
        .reads::<Score>()
        .writes::<(Label, Statistic)>();
}

fn lay(world: World) {
    let hud = || world.spawn(Hud::default());
    world.set_single(Displays { goals: [hud(), hud()], clock: hud(), banner: hud() });
    for (entity, _) in world.all::<Footballer>() {
        let statistic = || world.spawn(Statistic::default());
        world.set(entity, Figures { goals: statistic(), kicks: statistic() });
    }
}

fn board(world: World) {
    let score = world.single::<Score>();
    let displays = world.single::<Displays>();
    for team in 0..2 {
        let label = TEAM_NAMES[team].into();
        let value = text!("{}", score.goals[team]);
        let colour = TEAM_COLOURS[team];
        let line = Hud { place: Place::Board, order: team as i32, ..Hud::default() };
        world.set(displays.goals[team], Hud { label, value, colour, ..line });
    }

    let seconds = score.time_left().as_secs();
    let label = if score.is_extra_time() { "Next goal wins" } else { "Time" }.into();
    let value = text!("{}:{:02}", seconds / 60, seconds % 60);
    if score.phase != Phase::Over {
        world.set(displays.clock, Hud { label, value, ..Hud::default() });
    }

    let (value, colour) = match score.phase {
        Phase::Goal => ("Goal!", TEAM_COLOURS[score.scorers as usize]),
        Phase::Over => ("Full time", Colour::WHITE),
        Phase::Play if score.is_waiting(world.tick()) => ("Get ready", Colour::WHITE),
        Phase::Play => return world.remove::<Hud>(displays.banner),
    };
    let banner = Hud { place: Place::Centre, value: value.into(), colour, ..Hud::default() };
    world.set(displays.banner, banner);
}

fn roster(world: World, footballers: &mut Query<(&Footballer, &Figures, &Owner)>) {
    // Names are costly to fetch, and nobody sees a delay this short. The results must be exact.
    if !world.tick().0.is_multiple_of(16) && world.single::<Score>().phase != Phase::Over {
        return;
    }
    let players = world.players();
    footballers.each(|entity, (footballer, figures, &Owner { seat, .. })| {
        let text = players[seat.0 as usize].1.name.as_str().into();
        world
            .set(entity, Label { text, offset: vec2(0.0, -1.2), size: 0.5, colour: Colour::WHITE });
        let statistic = |order, label: &str, count: u32| Statistic {
            seat,
            order,
            label: label.into(),
            value: text!("{count}"),
        };
        world.set(figures.goals, statistic(0, "Goals", footballer.goals));
        world.set(figures.kicks, statistic(1, "Kicks", footballer.kicks));
    });
}
