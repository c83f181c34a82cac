//! Computer players. They use the same controls as people, and keep one army, which defends the
//! base, takes sites, and attacks once it is clearly the larger.

use retick_sdk::prelude::*;

use crate::army::{Base, Commander, Kind, Stance, Unit};
use crate::command::{BUILD, ORDER, SELECT, SELECT_ALL};
use crate::economy::{Site, seat_cap};

/// A seat decides once in this many frames, and no two in the same frame.
const THINK_FRAMES: u32 = 64;
/// Foes this near the base are a threat.
const HOME_RADIUS: f32 = 14.0;
/// Before this, only an army near its cap attacks a base.
const PEACE: Duration = secs(270);
/// The chance, at each decision, that it raids a site wherever that is and whoever guards it.
const DARING: f32 = 0.12;
/// The chance that it builds the counter to its rival's army rather than any kind.
const CUNNING: f32 = 0.4;

pub fn declare(rules: &mut Rules) {
    rules.system("computer", think).drives().reads::<(Commander, Base, Site)>();
}

type Units<'a> = Query<(&'a Position, &'a Owner, &'a Unit)>;

fn think(world: World, units: &mut Units) {
    let commanders = Commander::all(world);
    let turn =
        |me: &&Commander| (world.tick().0 % THINK_FRAMES) == (me.seat.0 * 4 + 20) % THINK_FRAMES;
    let Some(me) = commanders.iter().find(turn) else { return };
    if !world.players()[me.seat.0 as usize].1.computer {
        return;
    }
    let bases = places::<Base>(world);
    let Some(&(home, _)) = bases.iter().find(|(_, owner)| *owner == Some(me.owner())) else {
        return;
    };
    let foreign = |(_, owner): &&Place| owner.is_none_or(|owner| owner.team != me.team);
    let Some(&(rival_base, Some(rival))) = nearest(bases.iter().filter(foreign), home) else {
        return;
    };
    let survey = Survey::take(units, me, home, rival.seat);

    let random = world.random();
    let commonest = Kind::ALL.into_iter().max_by_key(|kind| survey.rival_kinds[*kind as usize]);
    let any = Kind::ALL[random.below(3) as usize];
    let kind = commonest.filter(|_| random.chance(CUNNING)).map_or(any, Kind::counter);
    world.drive(me.seat, BUILD[kind as usize], ControlState::DOWN);

    if survey.intruders.count > 3 {
        let at = survey.intruders.centre().unwrap_or(home);
        if survey.at_home > 2 * survey.intruders.count {
            let area =
                ControlState { active: true, origin: home - HOME_RADIUS, at: home + HOME_RADIUS };
            world.drive(me.seat, SELECT, area);
        } else {
            world.drive(me.seat, SELECT_ALL, ControlState::DOWN);
        }
        world.drive(me.seat, ORDER, ControlState::at(at));
        return;
    }

    let sites = places::<Site>(world);
    let open_sites = || sites.iter().filter(foreign);
    let army = survey.army.centre().unwrap_or(home);
    let rival_army = survey.rival_army.centre().unwrap_or(rival_base);
    let odds = (me.units + 5) as f32 / (commanders[rival.seat.0 as usize].units + 5) as f32;
    // It is readier to go on with an attack than to begin one.
    let (needed_odds, needed_fill) = if me.rally == rival_base { (0.9, 0.4) } else { (1.1, 0.8) };
    let stronger = odds > needed_odds && me.units > 40 && world.tick() >= Tick(0) + PEACE;
    let full = me.units as f32 >= seat_cap(commanders.len()) as f32 * needed_fill;
    let on_own_side =
        |(at, _): &&Place| at.distance_squared(home) <= 1.1 * at.distance_squared(rival_base);
    let goal = if full || stronger {
        rival_base
    } else if open_sites().any(|(at, _)| *at == me.rally) && odds > 0.7 {
        me.rally
    } else {
        let daring = odds > 0.85 && random.chance(DARING);
        let worth_a_try = |site: &&Place| {
            daring
                || on_own_side(site)
                    && (odds > 1.1
                        || rival_army.distance_squared(site.0) > army.distance_squared(site.0))
        };
        nearest(open_sites().filter(worth_a_try), army.lerp(home, 0.5))
            .map_or(home.lerp(rival_base, 0.1), |site| site.0)
    };
    if goal != me.rally || survey.resting * 2 > me.units {
        world.drive(me.seat, SELECT_ALL, ControlState::DOWN);
        world.drive(me.seat, ORDER, ControlState::at(goal));
    }
}

/// Where a base or a site is, and whose.
type Place = (Vec2, Option<Owner>);

fn places<C: Component>(world: World) -> Vec<Place> {
    let place = |(entity, _)| Some((world.get::<Position>(entity)?.at, world.get(entity)));
    world.all::<C>().into_iter().filter_map(place).collect()
}

fn nearest<'a>(places: impl Iterator<Item = &'a Place>, to: Vec2) -> Option<&'a Place> {
    places.min_by(|(a, _), (b, _)| a.distance_squared(to).total_cmp(&b.distance_squared(to)))
}

/// What a seat learns from one look at every unit.
#[derive(Default)]
struct Survey {
    army: Crowd,
    /// How many of the army have nothing to do, and are not at the rally point.
    resting: u32,
    at_home: u32,
    intruders: Crowd,
    rival_army: Crowd,
    rival_kinds: [u32; 3],
}

impl Survey {
    fn take(units: &mut Units, me: &Commander, home: Vec2, rival: Seat) -> Self {
        let mut survey = Self::default();
        units.each(|_, (&Position { at }, owner, unit)| {
            let near_home = at.distance_squared(home) < HOME_RADIUS * HOME_RADIUS;
            if owner.seat == me.seat {
                survey.army.add(at);
                survey.at_home += u32::from(near_home);
                survey.resting += u32::from(
                    unit.stance == Stance::Resting
                        && at.distance_squared(me.rally) > me.units as f32,
                );
            } else if owner.team != me.team && near_home {
                survey.intruders.add(at);
            }
            if owner.seat == rival {
                survey.rival_army.add(at);
                survey.rival_kinds[unit.kind as usize] += 1;
            }
        });
        survey
    }
}

#[derive(Default)]
struct Crowd {
    count: u32,
    sum: Vec2,
}

impl Crowd {
    fn add(&mut self, at: Vec2) {
        self.count += 1;
        self.sum += at;
    }

    fn centre(&self) -> Option<Vec2> {
        (self.count > 0).then(|| self.sum / self.count as f32)
    }
}
