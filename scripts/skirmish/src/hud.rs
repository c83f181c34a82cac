//! The clock, the board, each seat's own figures and its order marker.

use retick_sdk::Player;
use retick_sdk::prelude::*;
use retick_sdk::view::{Colour, Form, Hud, Only, Place, Shape};

use crate::army::Commander;
use crate::economy::seat_cap;
use crate::look::{self, NEUTRAL};
use crate::referee::{Verdict, deadline};

/// Text is brought up to date once in this many frames.
const REFRESH_FRAMES: u32 = 4;
/// How long a seat that is out is told so, before it is left to watch.
const FAREWELL: Duration = secs(6);

/// Something on the screen, and the seat that it is about.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.panel")]
struct Panel {
    topic: Topic,
    seat: Seat,
}

#[derive(Field, Clone, Copy, Default, PartialEq)]
enum Topic {
    #[default]
    Clock,
    Result,
    Score,
    Army,
    Building,
    Hint,
    Defeat,
    Marker,
}

pub fn declare(rules: &mut Rules) {
    rules.system("lay-out", lay_out).stage(Stage::Setup).spawns::<(Panel, Only)>();
    rules.system("hud", refresh).stage(Stage::Show).reads::<(Commander, Verdict)>().writes::<(
        Hud,
        Position,
        Shape,
    )>();
}

fn lay_out(world: World) {
    if !world.all::<Panel>().is_empty() {
        return;
    }
    for topic in [Topic::Clock, Topic::Result] {
        world.spawn(Panel { topic, seat: Seat(0) });
    }
    for (seat, _) in world.players() {
        world.spawn(Panel { topic: Topic::Score, seat });
        for topic in [Topic::Army, Topic::Building, Topic::Hint, Topic::Defeat, Topic::Marker] {
            world.spawn((Panel { topic, seat }, Only { seat }));
        }
    }
}

fn refresh(world: World, panels: &mut Query<&Panel>) {
    let commanders = Commander::all(world);
    let players = world.players();
    let verdict = world.single::<Verdict>();
    let due = world.tick().0.is_multiple_of(REFRESH_FRAMES);
    panels.each(|entity, &Panel { topic, seat }| {
        let me = &commanders[seat.0 as usize];
        let player = &players[seat.0 as usize].1;
        let playing = !player.computer && !me.out;
        let hud = match topic {
            Topic::Marker => return mark_order(world, entity, me, playing),
            _ if !due => return,
            Topic::Clock => Some(clock(world, verdict)),
            Topic::Result => verdict.given.then(|| result(verdict, &commanders, &players)),
            Topic::Score => Some(score(me, player)),
            Topic::Army => playing.then(|| army(me, seat_cap(commanders.len()))),
            Topic::Building => playing.then(|| building(me)),
            Topic::Hint => (playing && !verdict.given).then(|| hint(me)),
            Topic::Defeat => (me.out && !verdict.given && world.tick() < me.out_at + FAREWELL)
                .then(|| panel(Place::Centre, "Your base has fallen", "You are out", me.colour)),
        };
        match hud {
            Some(hud) => world.set(entity, hud),
            None => world.remove::<Hud>(entity),
        }
    });
}

fn panel(place: Place, label: &str, value: &str, colour: Colour) -> Hud {
    Hud { place, label: label.into(), value: value.into(), colour, ..Hud::default() }
}

fn clock(world: World, verdict: Verdict) -> Hud {
    let left = deadline()
        .since(if verdict.given { verdict.at } else { world.tick() })
        .as_millis()
        .div_ceil(1000) as u32;
    let colour = if left < 30 { Colour::rgb(0xff6b57) } else { Colour::WHITE };
    panel(Place::Top, "Time", &format!("{}:{:02}", left / 60, left % 60), colour)
}

fn result(verdict: Verdict, commanders: &[Commander], players: &[(Seat, Player)]) -> Hud {
    let reason =
        if verdict.at >= deadline() { "Strongest at the time limit" } else { "Last base standing" };
    let winners: Vec<_> =
        commanders.iter().filter(|commander| verdict.winners >> commander.team & 1 == 1).collect();
    match winners[..] {
        [only] => panel(
            Place::Centre,
            reason,
            &format!("{:.26} wins", players[only.seat.0 as usize].1.name),
            only.colour,
        ),
        [first, ..] if verdict.winners.is_power_of_two() => {
            panel(Place::Centre, reason, &format!("Team {} wins", first.team + 1), first.colour)
        }
        _ => panel(Place::Centre, "Nothing between them", "A draw", Colour::WHITE),
    }
}

fn score(me: &Commander, player: &Player) -> Hud {
    let (value, colour) =
        if me.out { ("out".into(), NEUTRAL) } else { (me.strength.to_string(), me.colour) };
    Hud {
        order: (me.team * 64 + me.seat.0) as i32,
        ..panel(Place::Board, &player.name, &value, colour)
    }
}

fn army(me: &Commander, cap: u32) -> Hud {
    let hud = panel(
        Place::Bottom,
        &format!("Army, {} selected", me.selected),
        &format!("{} / {cap}", me.units),
        me.colour,
    );
    Hud { order: 0, fraction: (me.units as f32 / cap.max(1) as f32).min(1.0), ..hud }
}

fn building(me: &Commander) -> Hud {
    let value = format!(
        "{}, to beat {}",
        me.building.stats().name,
        me.building.prey().stats().name.to_lowercase()
    );
    Hud { order: 1, ..panel(Place::Bottom, "Building", &value, me.colour) }
}

fn hint(me: &Commander) -> Hud {
    let hint = match me {
        Commander { selected: 0, .. } => "Drag a box round your units",
        Commander { has_ordered: false, .. } => "Attack-move to send them",
        Commander { sites: 0, .. } => "Stand on a site to take it",
        _ => "Raze the other side's bases",
    };
    Hud { order: 2, ..panel(Place::Bottom, "Hint", hint, NEUTRAL) }
}

/// A cross on the rally point, which lands with each order.
fn mark_order(world: World, marker: Entity, me: &Commander, playing: bool) {
    if !playing || !me.has_ordered {
        return world.remove::<Position>(marker);
    }
    let landing = 1.0 - (world.tick().since(me.ordered_at).as_secs_f32() / 0.25).min(1.0);
    let shape = Shape {
        form: Form::Cross,
        size: Vec2::splat((1.2 + 1.8 * landing) * look::zoom(world)),
        angle: std::f32::consts::FRAC_PI_4,
        fill: look::lighten(me.colour, 0.6).opacity(0.85),
        layer: 4,
        ..Shape::default()
    };
    world.set(marker, (Position { at: me.rally }, shape));
}
