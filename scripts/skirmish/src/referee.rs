//! Counts each seat's forces, puts out those without a base, and names the winner.

use retick_sdk::prelude::*;
use retick_sdk::view::{Burst, Notice, Shake};

use crate::army::{Base, Commander, Health, Selection};
use crate::economy::Site;

const TIME_LIMIT: Parameter<u32> =
    Parameter::new("time-limit", 480, "The seconds after which the strongest team wins")
        .range(1.0, 86_400.0);

/// What a site and an unharmed base add to a seat's strength. A unit adds 1.
const SITE_STRENGTH: u32 = 20;
const BASE_STRENGTH: f32 = 100.0;

/// How the match ended.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.verdict", singleton)]
pub struct Verdict {
    pub given: bool,
    pub at: Tick,
    /// A bit for each team that came first.
    pub winners: u32,
}

pub fn declare(rules: &mut Rules) {
    rules.parameter(TIME_LIMIT);
    rules
        .system("muster", muster)
        .stage(Stage::React)
        .reads::<(Base, Site, Position)>()
        .writes::<(Commander, Owner)>()
        .despawns();
    rules
        .system("judge", judge)
        .stage(Stage::React)
        .reads::<Commander>()
        .writes::<Verdict>()
        .referees();
}

/// The frame on which time runs out.
pub fn deadline() -> Tick {
    Tick(0) + secs(TIME_LIMIT.get())
}

fn muster(world: World, units: &mut Query<(&Owner, &Selection, &Health)>) {
    let mut commanders = world.all::<Commander>();
    let mut bases = vec![None; commanders.len()];
    for (entity, _) in world.all::<Base>() {
        if let (Some(Owner { seat, .. }), Some(health)) =
            (world.get(entity), world.get::<Health>(entity))
        {
            bases[seat.0 as usize] = Some((entity, health));
        }
    }
    for ((_, commander), base) in commanders.iter_mut().zip(&bases) {
        commander.units = 0;
        commander.selected = 0;
        commander.sites = 0;
        if !commander.out && base.is_none_or(|(_, health)| health.left == 0) {
            commander.out = true;
            commander.out_at = world.tick();
            announce_fall(world, commander, base.and_then(|(entity, _)| world.get(entity)));
        }
    }
    units.each(|entity, (owner, selection, health)| {
        let (_, commander) = &mut commanders[owner.seat.0 as usize];
        if commander.out {
            world.despawn(entity);
        } else if health.left > 0 {
            commander.units += 1;
            commander.selected += u32::from(selection.chosen);
        }
    });
    for (site, _) in world.all::<Site>() {
        match world.get::<Owner>(site).map(|owner| &mut commanders[owner.seat.0 as usize].1) {
            Some(commander) if commander.out => world.remove::<Owner>(site),
            Some(commander) => commander.sites += 1,
            None => {}
        }
    }
    for ((entity, commander), base) in commanders.into_iter().zip(bases) {
        let base = base.map_or(0, |(_, health)| (health.fraction() * BASE_STRENGTH).ceil() as u32);
        world.set(
            entity,
            Commander {
                strength: commander.units + commander.sites * SITE_STRENGTH + base,
                ..commander
            },
        );
    }
}

fn announce_fall(world: World, commander: &Commander, base: Option<Position>) {
    let (_, player) = &world.players()[commander.seat.0 as usize];
    world.emit(Notice {
        text: text!("{} is out", player.name),
        colour: commander.colour,
        only: None,
    });
    world.emit(Shake { strength: 0.6, only: Some(commander.seat) });
    if let Some(Position { at }) = base {
        world.emit(Burst { at, radius: 12.0, colour: commander.colour, sparks: 48, millis: 1400 });
    }
}

/// Where a team stands. Greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Out { at: Tick },
    In { strength: u32 },
}

fn judge(world: World) {
    if world.single::<Verdict>().given {
        return;
    }
    let commanders = Commander::all(world);
    let teams = commanders.iter().map(|commander| commander.team + 1).max().unwrap_or(0);
    let standing = |team| {
        let members = commanders.iter().filter(move |commander| commander.team == team);
        if members.clone().all(|member| member.out) {
            Standing::Out { at: members.map(|member| member.out_at).max().unwrap_or_default() }
        } else {
            Standing::In { strength: members.map(|member| member.strength).sum() }
        }
    };
    let standings: Vec<_> = (0..teams).map(standing).collect();
    let left = standings.iter().filter(|standing| matches!(standing, Standing::In { .. })).count();
    let now = world.tick();
    let deadline = deadline();
    if left > 1 && now < deadline {
        let fallen = commanders.iter().filter(|commander| commander.out).count();
        world.progress(
            (now.0 as f32 / deadline.0 as f32).max(fallen as f32 / commanders.len() as f32),
        );
        return;
    }
    let rank = |own: &Standing| standings.iter().filter(|other| *other > own).count() as u32;
    let ranks: Vec<u32> = standings.iter().map(rank).collect();
    let winners = (0..teams).filter(|team| ranks[*team as usize] == 0).map(|team| 1 << team).sum();
    world.progress(1.0);
    world.finish(&ranks);
    world.set_single(Verdict { given: true, at: now, winners });
}
