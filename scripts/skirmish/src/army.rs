//! The pieces: commanders, bases, and the three kinds of unit.

use retick_sdk::prelude::*;
use retick_sdk::view::{Colour, Shape};

use crate::look;

/// The radius of a unit.
pub const UNIT_RADIUS: f32 = 0.35;

/// The radius of a base.
pub const BASE_RADIUS: f32 = 2.0;

/// A crowd at ease has this radius, times the square root of its number.
pub const CROWD_SPREAD: f32 = 0.52;

/// A seat's affairs. There is one for each seat, so `world.all()` lists them by seat.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.commander")]
pub struct Commander {
    pub seat: Seat,
    pub team: u32,
    pub colour: Colour,
    /// What its factories make.
    pub building: Kind,
    /// Where new units go: the point of the latest order.
    pub rally: Vec2,
    pub has_ordered: bool,
    pub ordered_at: Tick,
    pub units: u32,
    pub selected: u32,
    pub sites: u32,
    /// What decides the match at the time limit.
    pub strength: u32,
    pub out: bool,
    pub out_at: Tick,
}

impl Commander {
    /// Every commander, by seat.
    pub fn all(world: World) -> Vec<Self> {
        world.all().into_iter().map(|(_, commander)| commander).collect()
    }

    pub fn owner(&self) -> Owner {
        Owner { seat: self.seat, team: self.team }
    }
}

/// The building that keeps a seat in the match.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.base")]
pub struct Base {
    /// When its gun next looks for a foe.
    pub next_look: Tick,
    /// The entity that shows what it builds.
    pub emblem: Entity,
}

/// What a unit or a base can still take.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.health")]
pub struct Health {
    pub left: u32,
    pub full: u32,
}

impl Health {
    pub fn new(full: u32) -> Self {
        Self { left: full, full }
    }

    pub fn fraction(self) -> f32 {
        self.left as f32 / self.full as f32
    }
}

/// One soldier.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.unit")]
pub struct Unit {
    pub kind: Kind,
    pub stance: Stance,
    pub duty: Duty,
    /// The point that it walks or shoots towards.
    pub towards: Vec2,
    /// When it next looks for a foe, which is also when it can next fire.
    pub next_look: Tick,
    /// How far its neighbours push it in a frame.
    pub push: Vec2,
}

/// What a unit is doing.
#[derive(Field, Clone, Copy, Default, PartialEq)]
pub enum Stance {
    #[default]
    Resting,
    /// Following its order.
    Marching,
    /// Walking into range of a foe.
    Closing,
    Firing,
}

/// Whether a unit has an [`Order`] to carry out. That outlasts the fights on the way.
#[derive(Field, Clone, Copy, Default, PartialEq)]
pub enum Duty {
    #[default]
    Free,
    /// It has one, whose post may yet prove to be behind a wall.
    Fresh,
    /// It has one, whose post is in sight of the goal.
    Checked,
}

impl Unit {
    /// Starts on a new order.
    pub fn set_out(&mut self, order: &Order) {
        self.stance = Stance::Marching;
        self.duty = Duty::Fresh;
        self.towards = order.post;
    }

    /// Ends its order.
    pub fn halt(&mut self) {
        self.stance = Stance::Resting;
        self.duty = Duty::Free;
    }
}

/// Whether a unit is among those that its seat's orders go to.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.selection")]
pub struct Selection {
    pub chosen: bool,
}

/// Where a unit was last told to go.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.order")]
pub struct Order {
    /// The point that the whole group was sent to.
    pub goal: Vec2,
    /// This unit's place in the group.
    pub post: Vec2,
    /// Until then it stops for no foe, so that an army can be pulled out of a fight.
    pub firm_until: Tick,
}

/// Raiders beat gunners, gunners beat guards, and guards beat raiders.
#[derive(Field, Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Raider,
    Gunner,
    Guard,
}

/// The figures of a kind.
pub struct Stats {
    pub name: &'static str,
    pub health: u32,
    /// In map units a second.
    pub speed: f32,
    pub gun: Gun,
}

/// The figures of a weapon.
pub struct Gun {
    pub damage: u32,
    /// From the shooter's centre to the target's edge.
    pub range: f32,
    pub reload: Duration,
}

static STATS: [Stats; 3] = [
    Stats {
        name: "Raiders",
        health: 70,
        speed: 5.0,
        gun: Gun { damage: 6, range: 1.5, reload: millis(600) },
    },
    Stats {
        name: "Gunners",
        health: 45,
        speed: 3.8,
        gun: Gun { damage: 10, range: 5.0, reload: millis(1200) },
    },
    Stats {
        name: "Guards",
        health: 100,
        speed: 3.2,
        gun: Gun { damage: 7, range: 2.0, reload: millis(900) },
    },
];

impl Kind {
    pub const ALL: [Self; 3] = [Self::Raider, Self::Gunner, Self::Guard];

    pub fn stats(self) -> &'static Stats {
        &STATS[self as usize]
    }

    /// The kind that it does extra damage to.
    pub fn prey(self) -> Self {
        Self::ALL[(self as usize + 1) % 3]
    }

    /// The kind that does extra damage to it.
    pub fn counter(self) -> Self {
        self.prey().prey()
    }
}

/// The components of a unit.
pub type Soldier = (Position, Owner, Body, Health, Unit, Selection, Order, Shape);

/// Makes a unit.
pub fn enlist(world: World, commander: &Commander, kind: Kind, at: Vec2, order: Option<Order>) {
    // Units that are made together must not all look for foes in the same frame.
    let next_look = Tick(world.tick().0 + world.random().below(8));
    let mut unit = Unit { kind, towards: at, next_look, ..Unit::default() };
    if let Some(order) = &order {
        unit.set_out(order);
    }
    let soldier: Soldier = (
        Position { at },
        commander.owner(),
        Body { radius: UNIT_RADIUS },
        Health::new(kind.stats().health),
        unit,
        Selection::default(),
        order.unwrap_or_default(),
        look::unit_shape(kind, commander.colour),
    );
    world.spawn(soldier);
}
