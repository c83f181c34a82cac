//! The first frame: commanders, bases, sites and the starting armies.

use retick_sdk::Rect;
use retick_sdk::prelude::*;
use retick_sdk::view::Focus;

use crate::army::{self, BASE_RADIUS, Base, CROWD_SPREAD, Commander, Health, Kind, Soldier};
use crate::economy::{BASE_PERIOD, Factory, Site};
use crate::look;
use crate::terrain::Terrain;

const START_UNITS: Parameter<u32> = Parameter::new(
    "start-units",
    96,
    "The total of units at the start, shared among the seats (new matches only)",
)
.range(0.0, 50_000.0);
const BASE_HEALTH: Parameter<u32> =
    Parameter::new("base-health", 8000, "The damage that razes a base (new matches only)")
        .range(1.0, 10_000_000.0);

const BASE_SPACING: f32 = 2.0 * BASE_RADIUS + 1.0;

/// About the most starting units that are made in a frame, since each takes several calls to the
/// host.
const DEPLOYED_PER_FRAME: usize = 5000;
/// How many places are tried for each of them.
const MOST_TRIES: u32 = 16;

/// The starting units that a base has yet to field.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.reserve")]
struct Reserve {
    units: u32,
    /// The next place on the spiral round the base.
    place: u32,
}

pub fn declare(rules: &mut Rules) {
    rules.parameter(START_UNITS).parameter(BASE_HEALTH);
    rules.system("setup", setup).stage(Stage::Setup).spawns::<(
        Position,
        Owner,
        Body,
        Health,
        Commander,
        Base,
        Reserve,
        Site,
        Factory,
        Focus,
    )>();
    rules
        .system("deploy", deploy)
        .stage(Stage::Input)
        .reads::<Commander>()
        .writes::<Reserve>()
        .spawns::<Soldier>();
}

fn setup(world: World) {
    // After a script swap the match is already under way.
    if !world.all::<Commander>().is_empty() {
        return;
    }
    let terrain = Terrain::of(world);
    let teams: Vec<u32> = world.players().iter().map(|(_, player)| player.team).collect();
    let seats = teams.len() as u32;
    let total = START_UNITS.get();
    for marker in world.map().markers.iter().filter(|marker| marker.name == "site") {
        let at = terrain.nearest_open(marker.at);
        world.spawn((
            Position { at },
            Site { core: world.spawn(Position { at }), ..Site::default() },
        ));
    }
    for (seat, &team) in (0..).zip(&teams) {
        let mates = |teams: &[u32]| teams.iter().filter(|other| **other == team).count();
        let place = mates(&teams[..seat as usize]);
        let team_size = mates(&teams);
        let map = world.map();
        let at = terrain.nearest_open(match map.start_boxes.get(team as usize) {
            Some(area) => place_in_box(*area, place, team_size, map.size),
            // Maps list their starts in a ring, so this spreads a few seats round it.
            None => map.starts[seat as usize * map.starts.len() / teams.len()],
        });
        let units = total / seats + u32::from(seat < total % seats);
        let commander = Commander {
            seat: Seat(seat),
            team,
            colour: if team_size > 1 {
                look::team_colour(team, place)
            } else {
                look::seat_colour(seat)
            },
            rally: at,
            units,
            ..Commander::default()
        };
        world.spawn(commander);
        world.spawn((
            Position { at },
            commander.owner(),
            Body { radius: BASE_RADIUS },
            Health::new(BASE_HEALTH.get()),
            Base { emblem: world.spawn(Position { at }), ..Base::default() },
            Reserve { units, place: 0 },
            Factory::new(world, BASE_PERIOD),
            Focus { width: 0.0 },
        ));
    }
}

/// Spreads a team's bases over its start box in rows. Boxes on the right mirror those on the left.
fn place_in_box(area: Rect, place: usize, team_size: usize, map_size: Vec2) -> Vec2 {
    let size = area.max - area.min;
    let columns =
        ((team_size as f32 * size.x / size.y).sqrt().round() as usize).clamp(1, team_size);
    let slots = vec2(columns as f32, team_size.div_ceil(columns) as f32);
    let mut share = (vec2((place % columns) as f32, (place / columns) as f32) + 0.5) / slots;
    if area.min.x + area.max.x > map_size.x {
        share.x = 1.0 - share.x;
    }
    // A box that is too tight for the bases grows about its middle, and stays on the map.
    let roomy = size.max(slots * BASE_SPACING).min(map_size);
    let corner = (area.min - (roomy - size) / 2.0).clamp(Vec2::ZERO, map_size - roomy);
    corner + roomy * share
}

/// Lays the starting units out round their bases, like the seeds of a sunflower.
fn deploy(world: World, bases: &mut Query<(&Position, &Owner, &Reserve)>) {
    if bases.entities().len() == 0 {
        return;
    }
    let share = DEPLOYED_PER_FRAME.div_ceil(bases.entities().len());
    let terrain = Terrain::of(world);
    let commanders = Commander::all(world);
    let golden_angle = std::f32::consts::PI * (3.0 - 5f32.sqrt());
    let turn = Vec2::from_angle(golden_angle);
    let covered = ((BASE_RADIUS + 1.0) / CROWD_SPREAD).powi(2);
    bases.each(|entity, (base, owner, &Reserve { units, mut place })| {
        let mut direction = Vec2::from_angle(golden_angle * place as f32);
        let mut next_place = || {
            direction = turn.rotate(direction);
            place += 1;
            base.at + direction * (CROWD_SPREAD * (covered + place as f32).sqrt())
        };
        let fielded = units.min(share as u32);
        for kind in Kind::ALL.into_iter().cycle().take(fielded as usize) {
            // On a map with too little room the rest start at the base, and push each other apart.
            let at = (0..MOST_TRIES)
                .map(|_| next_place())
                .find(|at| terrain.is_open(*at))
                .unwrap_or(base.at);
            army::enlist(world, &commanders[owner.seat.0 as usize], kind, at, None);
        }
        match units - fielded {
            0 => world.remove::<Reserve>(entity),
            units => world.set(entity, Reserve { units, place }),
        }
    });
}
