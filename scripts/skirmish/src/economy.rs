//! Bases and sites make units, and sites change hands.

use retick_sdk::prelude::*;
use retick_sdk::view::{Burst, Notice};

use crate::army::{self, BASE_RADIUS, CROWD_SPREAD, Commander, Order, Soldier, Unit};
use crate::terrain::Terrain;

const UNIT_CAP: Parameter<u32> = Parameter::new(
    "unit-cap",
    2400,
    "The total of units, shared among the seats, at which production stops",
)
.range(0.0, 50_000.0);
const BATCH: Parameter<u32> =
    Parameter::new("batch", 1, "How many units a base or a site makes at a time").range(1.0, 100.0);

/// The time that a base takes over a batch.
pub const BASE_PERIOD: Duration = secs(1);
/// The time that a site takes over a batch.
const SITE_PERIOD: Duration = secs(4);

/// Units this near a site lay claim to it.
pub const SITE_RADIUS: f32 = 3.5;
/// Claims are counted once in this many frames…
const CLAIM_FRAMES: u32 = 10;
/// …and this many take a site.
pub const FULL_CLAIM: u32 = 10;
/// How many of the units nearest to a site have a say.
const MOST_CLAIMANTS: u32 = 48;

/// Makes units while it has an [`Owner`].
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.factory")]
pub struct Factory {
    pub period_ms: u32,
    pub ready_at: Tick,
}

impl Factory {
    /// One that starts on its first batch now.
    pub fn new(world: World, period: Duration) -> Self {
        Self { period_ms: period.as_millis() as u32, ready_at: world.tick() + period }
    }
}

/// A place that can be captured. While it is held it has an [`Owner`].
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.site")]
pub struct Site {
    pub claimant: Option<Seat>,
    /// Counts up to [`FULL_CLAIM`].
    pub claim: u32,
    /// The entity that is drawn in its middle.
    pub core: Entity,
}

pub fn declare(rules: &mut Rules) {
    rules.parameter(UNIT_CAP).parameter(BATCH);
    rules.system("produce", produce).reads::<Commander>().spawns::<Soldier>();
    rules.system("capture", capture).reads::<(Unit, Commander)>().writes::<(Owner, Factory)>();
}

/// The number of units at which each of this many seats stops making more.
pub fn seat_cap(seats: usize) -> u32 {
    UNIT_CAP.get() / seats as u32
}

fn produce(world: World, factories: &mut Query<(&Position, &Owner, &mut Factory)>) {
    let now = world.tick();
    let random = world.random();
    let mut commanders = Commander::all(world);
    let cap = seat_cap(commanders.len());
    factories.each(|_, (position, owner, factory)| {
        let commander = &mut commanders[owner.seat.0 as usize];
        if now < factory.ready_at || commander.units >= cap {
            return;
        }
        factory.ready_at = now + millis(factory.period_ms);
        for _ in 0..BATCH.get().min(cap - commander.units) {
            commander.units += 1;
            let door = position.at + random.direction() * (BASE_RADIUS + 1.0);
            let clear =
                Terrain::of(world).is_open(door) && world.raycast(position.at, door).is_none();
            let order = commander.has_ordered.then(|| {
                let radius = CROWD_SPREAD * random.between(0.0..commander.units as f32).sqrt();
                Order {
                    goal: commander.rally,
                    post: commander.rally + random.direction() * radius,
                    ..Order::default()
                }
            });
            army::enlist(
                world,
                commander,
                commander.building,
                if clear { door } else { position.at },
                order,
            );
        }
    });
}

fn capture(world: World, sites: &mut Query<(&Position, &mut Site)>) {
    if !world.tick().0.is_multiple_of(CLAIM_FRAMES) {
        return;
    }
    sites.each(|entity, (&Position { at }, site)| {
        let near = world.nearest::<Unit>(at, SITE_RADIUS, MOST_CLAIMANTS);
        let present: Vec<Owner> = near.iter().filter_map(|unit| world.get(unit.entity)).collect();
        if present.iter().any(|owner| owner.team != present[0].team) {
            return;
        }
        let holder = world.get::<Owner>(entity);
        let challenger =
            present.first().filter(|owner| holder.is_none_or(|holder| holder.team != owner.team));
        // A claim stays with the seat that began it, for as long as that seat is there.
        let claimant = challenger.map(|nearest| {
            *present.iter().find(|owner| Some(owner.seat) == site.claimant).unwrap_or(nearest)
        });
        match claimant {
            Some(owner) if site.claim == 0 || site.claimant == Some(owner.seat) => {
                site.claimant = Some(owner.seat);
                site.claim += 1;
                if site.claim == FULL_CLAIM {
                    site.claim = 0;
                    world.set(entity, (owner, Factory::new(world, SITE_PERIOD)));
                    announce(world, at, owner, holder);
                }
            }
            _ => site.claim = site.claim.saturating_sub(1),
        }
        if site.claim == 0 {
            site.claimant = None;
        }
    });
}

fn announce(world: World, at: Vec2, winner: Owner, loser: Option<Owner>) {
    let colour = Commander::all(world)[winner.seat.0 as usize].colour;
    world.emit(Burst { at, radius: SITE_RADIUS * 1.5, colour, sparks: 12, millis: 700 });
    world.emit(Notice { text: "You took a site".into(), colour, only: Some(winner.seat) });
    if let Some(loser) = loser {
        world.emit(Notice { text: "You lost a site".into(), colour, only: Some(loser.seat) });
    }
}
