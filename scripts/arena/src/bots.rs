//! Computer players. They work the same controls as people, and decide only a few times a second.

use retick_sdk::Neighbour;
use retick_sdk::prelude::*;

use crate::abilities::{DASH, HEAL, ROCKET, SHOOT};
use crate::fighter::{FULL_HEALTH, Fighter};
use crate::paths::{self, Grid};
use crate::pickups::{Kind, Pad};
use crate::rocket;

const SKILL: Parameter<f32> =
    Parameter::new("bot-skill", 0.3, "How well computer players aim and react, from 0 to 1")
        .range(0.0, 1.0);

/// It fights foes that it sees within this distance, and keeps them between the other two.
const SIGHT: f32 = 11.0;
const TOO_FAR: f32 = 8.0;
const TOO_NEAR: f32 = 4.0;
/// How far out of its way it goes for a pick-up.
const DETOUR: f32 = 10.0;
const ELBOW_ROOM: f32 = 2.5;

/// The plan of a computer seat's fighter.
#[derive(Component, Default)]
#[retick(name = "arena.brain")]
pub struct Brain {
    think_at: Tick,
    waypoint: Vec2,
    /// Where it last knew a foe to be, and how long it will head there.
    trail: Vec2,
    trail_until: Tick,
    /// Which way it circles a foe.
    clockwise: bool,
    /// The foe in its sights.
    target: Option<Entity>,
    /// It holds its fire until it has had time to react.
    fire_at: Tick,
    firing: bool,
    /// From itself to where it aims, which trails the point that it wants to aim at.
    aim: Vec2,
    /// How far that point is from the target.
    error: Vec2,
    /// Its health when it last thought, to notice wounds by.
    health: u32,
}

/// A computer player in this frame.
struct Bot<'a> {
    world: World,
    skill: f32,
    at: Vec2,
    owner: Owner,
    fighter: &'a Fighter,
    brain: &'a mut Brain,
}

type Driven<'a> = (&'a mut Brain, &'a Fighter, &'a Position, &'a Owner, &'a Actor);

pub fn rules(rules: &mut Rules) {
    let mut grid = None;
    let drive = move |world: World, bots: &mut Query<Driven<'static>>| {
        let grid = grid.get_or_insert_with(|| Grid::new(world.map()));
        let skill = SKILL.get();
        bots.each(|_, (brain, fighter, &Position { at }, &owner, _)| {
            let mut bot = Bot { world, skill, at, owner, fighter, brain };
            if world.tick() >= bot.brain.think_at {
                bot.think(grid);
            }
            bot.steer();
        });
    };
    rules.parameter(SKILL).system("bots", drive).drives().reads::<(Body, Pad, Velocity)>();
}

impl Bot<'_> {
    fn think(&mut self, grid: &Grid) {
        let world = self.world;
        let random = self.world.random();
        let is_foe = |body: &Neighbour| {
            world.get::<Owner>(body.entity).is_some_and(|it| it.team != self.owner.team)
        };
        let bodies = world.within::<Body>(self.at, world.map().size.length());
        let (foes, friends): (Vec<_>, Vec<_>) = bodies.into_iter().partition(is_foe);

        let target = self.choose_target(&foes);
        if target.map(|foe| foe.entity) != self.brain.target {
            self.brain.target = target.map(|foe| foe.entity);
            self.brain.fire_at = world.tick() + millis(self.by_skill(650.0, 120.0) as u32);
        }
        match target {
            Some(foe) => self.fight(foe),
            None if self.fighter.health <= FULL_HEALTH * 6 / 10 => self.press(HEAL),
            None => {}
        }

        self.brain.waypoint = match (self.wanted_pickup(), target) {
            (Some(pickup), _) => grid.waypoint(world, self.at, pickup),
            (None, Some(foe)) => self.circle(foe.at),
            (None, None) => grid.waypoint(world, self.at, self.hunt(foes.first())),
        };
        // The nearest friend is itself.
        if let Some(friend) = friends.get(1) {
            self.give_room(friend.at);
        }
        self.brain.health = self.fighter.health;
        // Uneven intervals also keep the bots' searches out of each other's frames.
        self.brain.think_at = world.tick() + millis(200 + random.below(120));
    }

    /// Its last target while that stays in sight, or else the nearest foe that is.
    fn choose_target(&self, foes: &[Neighbour]) -> Option<Neighbour> {
        let last = foes.iter().filter(|foe| Some(foe.entity) == self.brain.target);
        let in_sight = |foe: &&Neighbour| {
            foe.at.distance(self.at) < SIGHT && self.world.raycast(self.at, foe.at).is_none()
        };
        last.chain(foes).find(in_sight).copied()
    }

    fn fight(&mut self, foe: Neighbour) {
        let world = self.world;
        let random = self.world.random();
        let distance = foe.at.distance(self.at);
        let spread = self.by_skill(2.6, 0.5) * (0.5 + distance / SIGHT);
        self.brain.error = random.direction() * random.between(0.0..spread);
        self.brain.firing = random.chance(self.by_skill(0.6, 1.0));

        if world.tick() >= self.brain.fire_at && random.chance(self.by_skill(0.06, 0.3)) {
            let velocity = world.get::<Velocity>(foe.entity).unwrap_or_default().per_second;
            let lead = velocity * (distance / rocket::SPEED) * self.skill;
            self.brain.aim = foe.at + lead + self.brain.error - self.at;
            self.press(ROCKET);
        }
        if self.fighter.health < self.brain.health && random.chance(self.by_skill(0.1, 0.6)) {
            self.press(DASH);
        }
    }

    /// Where to look for a foe. It keeps to one trail for a while, or two bots on either side of a
    /// wall would mirror each other's turns for ever.
    fn hunt(&mut self, nearest: Option<&Neighbour>) -> Vec2 {
        let world = self.world;
        let brain = &mut *self.brain;
        if world.tick() >= brain.trail_until || brain.trail.distance(self.at) < 2.0 {
            let anywhere = || world.random().pick(&world.map().starts).copied();
            brain.trail = nearest.map(|foe| foe.at).or_else(anywhere).unwrap_or(self.at);
            brain.trail_until = world.tick() + millis(800 + world.random().below(1200));
        }
        brain.trail
    }

    /// The nearest pick-up that is worth a detour.
    fn wanted_pickup(&self) -> Option<Vec2> {
        let hurt = self.fighter.health <= FULL_HEALTH / 2;
        let pads = self.world.all::<Pad>().into_iter().map(|(_, pad)| pad);
        pads.filter(|pad| {
            pad.stocked && (hurt || pad.kind == Kind::Power) && pad.at.distance(self.at) < DETOUR
        })
        .map(|pad| pad.at)
        .min_by(|a, b| a.distance(self.at).total_cmp(&b.distance(self.at)))
    }

    /// A step round a foe that also corrects the range. It turns back now and then and at walls,
    /// and charges if it is hemmed in.
    fn circle(&mut self, foe: Vec2) -> Vec2 {
        let towards = (foe - self.at).normalize_or(Vec2::X);
        let closing = match foe.distance(self.at) {
            TOO_FAR.. => 1.0,
            TOO_NEAR.. => 0.0,
            _ => -1.0,
        };
        let usual = self.brain.clockwise != self.world.random().chance(0.2);
        for (clockwise, closing) in
            [(usual, closing), (usual, 0.0), (!usual, closing), (!usual, 0.0)]
        {
            let sideways = if clockwise { -towards.perp() } else { towards.perp() };
            let step = self.at + (sideways + towards * closing).normalize() * 2.0;
            if paths::is_walkable(self.world, self.at, step) {
                self.brain.clockwise = clockwise;
                return step;
            }
        }
        foe
    }

    /// Veers away from a team-mate that is too close, or a team would move as one heap.
    fn give_room(&mut self, friend: Vec2) {
        if friend.distance(self.at) < ELBOW_ROOM {
            let away = (self.at - friend).normalize_or(self.world.random().direction());
            let veered =
                self.at + (self.brain.waypoint - self.at).clamp_length_max(2.0) + away * 1.5;
            if paths::is_walkable(self.world, self.at, veered) {
                self.brain.waypoint = veered;
            }
        }
    }

    /// Works the stick, the aim and the trigger, as it must in every frame.
    fn steer(&mut self) {
        let world = self.world;
        let seat = self.owner.seat;
        let way = self.brain.waypoint - self.at;
        let target = self.brain.target.and_then(|target| world.get::<Position>(target));
        let pace = if target.is_some() { self.by_skill(0.6, 1.0) } else { 1.0 };
        world.drive(seat, MOVE, ControlState::at((way * 2.0).clamp_length_max(pace)));

        let wanted = target.map_or(way, |target| target.at + self.brain.error - self.at);
        self.brain.aim =
            self.brain.aim.lerp(wanted, (self.by_skill(5.0, 22.0) * world.dt()).min(1.0));
        world.drive(seat, AIM, ControlState::at(self.at + self.brain.aim));
        if target.is_some() && self.brain.firing && world.tick() >= self.brain.fire_at {
            self.press(SHOOT);
        }
    }

    fn press(&self, control: Control) {
        self.world.drive(self.owner.seat, control, ControlState::at(self.at + self.brain.aim));
    }

    /// A value between that of the worst player and that of the best.
    fn by_skill(&self, worst: f32, best: f32) -> f32 {
        worst + (best - worst) * self.skill
    }
}
