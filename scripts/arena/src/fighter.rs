//! Fighters: one for each seat, which keeps its entity through every death.

use retick_sdk::prelude::*;

use crate::look;

pub const FULL_HEALTH: u32 = 100;
pub const RADIUS: f32 = 0.5;
pub const RESPAWN_DELAY: Duration = secs(2);
/// How far apart the rings of starts round a tight box are, and how many are tried.
const SPACING: f32 = 2.5 * RADIUS;
const MOST_RINGS: u32 = 16;
const SPAWN_SHIELD: Duration = millis(1200);

#[derive(Component, Clone, Copy, Default)]
#[retick(name = "arena.fighter")]
pub struct Fighter {
    /// 0 while it is dead.
    pub health: u32,
    /// A unit vector.
    pub facing: Vec2,
    /// Nothing hurts or pushes it before this tick.
    pub shielded_until: Tick,
    /// It does extra damage before this tick.
    pub boosted_until: Tick,
    /// Whether it is channelling a heal. Clearing this interrupts the heal.
    pub healing: bool,
}

impl Fighter {
    pub fn is_shielded(&self, now: Tick) -> bool {
        now < self.shielded_until
    }

    pub fn is_boosted(&self, now: Tick) -> bool {
        now < self.boosted_until
    }
}

#[derive(Component, Default)]
#[retick(name = "arena.dead")]
pub struct Dead {
    until: Tick,
}

/// What a fighter is given at the start of each life.
type Life = (Fighter, Position, Velocity, Body);

pub fn rules(rules: &mut Rules) {
    rules.system("enter", enter).stage(Stage::Setup).spawns::<(Life, Owner)>();
    rules
        .system("respawn", respawn)
        .stage(Stage::React)
        .writes::<(Life, Actor, Dead)>()
        .needs_rows();
}

/// Takes a fighter out of play until it respawns. Losing [`Actor`] cancels its casts.
pub fn kill(world: World, fighter: Entity) {
    world.remove::<Actor>(fighter);
    world.remove::<Body>(fighter);
    world.set(fighter, (Velocity::default(), Dead { until: world.tick() + RESPAWN_DELAY }));
}

/// Puts each team in its start box, or else deals the map's starts to the teams in turn. The
/// fighters become actors when the countdown ends.
fn enter(world: World) {
    let players = world.players();
    let teams = players.iter().map(|(_, player)| player.team + 1).max().unwrap_or(1);
    let starts = &world.map().starts;
    let mut taken = Vec::new();
    for (seat, player) in &players {
        let earlier_mates =
            players.iter().filter(|(other, mate)| other < seat && mate.team == player.team).count();
        let dealt = starts[(earlier_mates * teams as usize + player.team as usize) % starts.len()];
        let start = start_in_box(world, player.team, &taken).unwrap_or(dealt);
        taken.push(start);
        world.spawn((life(world, start), Owner { seat: *seat, team: player.team }));
    }
}

/// A place that is clear of walls and of other fighters. The starts in the team's box come first,
/// then places on its diagonal, and if the box is too tight for all, those round its middle.
fn start_in_box(world: World, team: u32, taken: &[Vec2]) -> Option<Vec2> {
    let map = world.map();
    let area = map.start_boxes.get(team as usize)?;
    let is_within = |at: Vec2, min: Vec2, max: Vec2| {
        (min.x..=max.x).contains(&at.x) && (min.y..=max.y).contains(&at.y)
    };
    let margin = Vec2::new(RADIUS, RADIUS);
    let is_clear = |at: &Vec2| {
        !map.walls.iter().any(|wall| is_within(*at, wall.min - margin, wall.max + margin))
    };
    let diagonal = [0.5, 0.25, 0.75, 0.125, 0.875, 0.375, 0.625]
        .map(|share| area.min + (area.max - area.min) * share);
    let starts = map.starts.iter().copied().filter(|at| is_within(*at, area.min, area.max));
    let rings = (1..=MOST_RINGS).flat_map(|ring| {
        let angle = std::f32::consts::TAU / (6 * ring) as f32;
        (0..6 * ring).map(move |step| {
            diagonal[0] + Vec2::from_angle(angle * step as f32) * (ring as f32 * SPACING)
        })
    });
    let others = diagonal
        .into_iter()
        .chain(rings)
        .filter(|at| is_within(*at, margin, map.size - margin) && is_clear(at));
    starts.chain(others).find(|at| taken.iter().all(|other| other.distance(*at) >= 2.0 * RADIUS))
}

fn respawn(world: World, dead: &mut Query<(&Dead, &Owner)>) {
    let mut taken = Vec::new();
    dead.each(|fighter, (dead, owner)| {
        if world.tick() >= dead.until {
            let at = safe_start(world, owner.team, &taken);
            taken.push(at);
            world.remove::<Dead>(fighter);
            world.set(fighter, (life(world, at), Actor));
            world.emit(view::Burst {
                at,
                radius: 2.0,
                colour: look::team_colour(owner.team),
                sparks: 0,
                millis: 500,
            });
        }
    });
}

fn life(world: World, at: Vec2) -> Life {
    let fighter = Fighter {
        health: FULL_HEALTH,
        facing: (world.map().size / 2.0 - at).normalize_or(Vec2::X),
        shielded_until: world.tick() + SPAWN_SHIELD,
        ..Fighter::default()
    };
    (fighter, Position { at }, Velocity::default(), Body { radius: RADIUS })
}

/// The start that is farthest from foes and from those `taken` in this frame, give or take some
/// luck, so that nobody can lie in wait.
fn safe_start(world: World, team: u32, taken: &[Vec2]) -> Vec2 {
    let is_foe = |body: &Entity| world.get::<Owner>(*body).is_some_and(|owner| owner.team != team);
    let foes = world.all::<Body>().into_iter().map(|(body, _)| body).filter(is_foe);
    let mut threats: Vec<Vec2> =
        foes.filter_map(|foe| Some(world.get::<Position>(foe)?.at)).collect();
    threats.extend(taken);
    let map = world.map();
    let rated = map.starts.iter().map(|start| {
        let room =
            threats.iter().map(|threat| threat.distance(*start)).fold(map.size.length(), f32::min);
        (room * world.random().between(0.75..1.0), *start)
    });
    rated.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(map.size / 2.0, |(_, start)| start)
}
