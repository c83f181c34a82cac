//! The first frame: commanders, bases, sites and the starting armies.

use retick_sdk::Rect;
use retick_sdk::prelude::*;
use retick_sdk::view::Focus;

use crate::army::{self, BASE_RADIUS, Base, CROWD_SPREAD, Commander, Health, Kind, Order, Soldier};
use crate::economy::{BASE_PERIOD, Factory, Site};
use crate::look;
use crate::terrain::Terrain;

const START_UNITS: Parameter<u32> =
    Parameter::new("start-units", 48, "The total of units at the start, shared among the seats").range(0.0, 50_000.0);
const BASE_HEALTH: Parameter<u32> =
    Parameter::new("base-health", 8000, "The damage that razes a base").range(1.0, 10_000_000.0);

pub fn declare(rules: &mut Rules) {
    rules.parameter(START_UNITS).parameter(BASE_HEALTH);
    rules.system("setup", setup).stage(Stage::Setup).spawns::<(Soldier, Commander, Base, Site, Factory, Focus)>();
}

fn setup(world: World) {
    // After a script swap the match is already under way.
    if !world.all::<Commander>().is_empty() {
        return;
    }
    let terrain = Terrain::of(world);
    let teams: Vec<u32> = world.players().iter().map(|(_, player)| player.team).collect();
    let (seats, total) = (teams.len() as u32, START_UNITS.get());
    for marker in world.map().markers.iter().filter(|marker| marker.name == "site") {
        let at = terrain.nearest_open(marker.at);
        world.spawn((Position { at }, Site { core: world.spawn(Position { at }), ..Site::default() }));
    }
    let mut commanders = Vec::new();
    for (seat, &team) in (0..).zip(&teams) {
        let mates = |teams: &[u32]| teams.iter().filter(|other| **other == team).count();
        let (place, team_size) = (mates(&teams[..seat as usize]), mates(&teams));
        let map = world.map();
        let at = terrain.nearest_open(match map.start_boxes.get(team as usize) {
            Some(area) => place_in_box(*area, place, team_size, map.size),
            // Maps list their starts in a ring, so this spreads a few seats round it.
            None => map.starts[seat as usize * map.starts.len() / teams.len()],
        });
        let commander = Commander {
            seat: Seat(seat),
            team,
            colour: if team_size > 1 { look::team_colour(team, place) } else { look::seat_colour(seat) },
            rally: at,
            units: total / seats + u32::from(seat < total % seats),
            ..Commander::default()
        };
        world.spawn(commander);
        world.spawn((
            Position { at },
            commander.owner(),
            Body { radius: BASE_RADIUS },
            Health::new(BASE_HEALTH.get()),
            Base { emblem: world.spawn(Position { at }), ..Base::default() },
            Factory::new(world, BASE_PERIOD),
            Focus { width: 0.0 },
        ));
        commanders.push(commander);
    }
    for commander in &commanders {
        let places = places_round(terrain, commander.rally, commander.units as usize);
        for (at, kind) in places.into_iter().zip(Kind::ALL.into_iter().cycle()) {
            army::enlist(world, commander, kind, at, Order::default());
        }
    }
}

/// Spreads a team's bases over its start box in rows. Boxes on the right mirror those on the left.
fn place_in_box(area: Rect, place: usize, team_size: usize, map_size: Vec2) -> Vec2 {
    let size = area.max - area.min;
    let columns = ((team_size as f32 * size.x / size.y).sqrt().round() as usize).clamp(1, team_size);
    let slots = vec2(columns as f32, team_size.div_ceil(columns) as f32);
    let mut share = (vec2((place % columns) as f32, (place / columns) as f32) + 0.5) / slots;
    if area.min.x + area.max.x > map_size.x {
        share.x = 1.0 - share.x;
    }
    area.min + size * share
}

/// Open places round a base, laid out like the seeds of a sunflower. If there is too little room,
/// places are used again, and the units push each other apart.
fn places_round(terrain: &Terrain, base: Vec2, count: usize) -> Vec<Vec2> {
    let golden_turn = Vec2::from_angle(std::f32::consts::PI * (3.0 - 5f32.sqrt()));
    let covered = ((BASE_RADIUS + 1.0) / CROWD_SPREAD).powi(2) as usize;
    let mut direction = Vec2::X;
    let spiral = (covered..covered + count * 5).map(|seed| {
        direction = golden_turn.rotate(direction);
        base + direction * (CROWD_SPREAD * (seed as f32).sqrt())
    });
    let mut places: Vec<Vec2> = spiral.filter(|at| terrain.is_open(*at)).take(count).collect();
    if places.is_empty() {
        places.push(base);
    }
    places.into_iter().cycle().take(count).collect()
}
