//! The controls: selecting, ordering and choosing what to build.

use retick_sdk::prelude::*;

use crate::army::{CROWD_SPREAD, Commander, Kind, Order, Stance, Unit};
use crate::march::halt;
use crate::terrain::Terrain;

pub const SELECT: Control = Control::drag("select").label("Select").keys(&["MouseLeft"]);
pub const ORDER: Control = Control::press("order").label("Attack-move").keys(&["MouseRight"]);
pub const SELECT_ALL: Control = Control::press("select-all").label("Select all").keys(&["Space"]);
pub const STOP: Control = Control::press("stop").label("Stop").keys(&["KeyX"]);
/// In the order of [`Kind::ALL`].
pub const BUILD: [Control; 3] = [
    Control::press("build-raiders").label("Raiders").keys(&["Digit1"]),
    Control::press("build-gunners").label("Gunners").keys(&["Digit2"]),
    Control::press("build-guards").label("Guards").keys(&["Digit3"]),
];

/// A drag that is shorter than this is a click.
const CLICK: f32 = 0.5;
/// A click selects the nearest unit within this distance.
const CLICK_REACH: f32 = 2.0;
/// How long units follow a new order before they stop for foes.
const FIRM: Duration = secs(1);

pub fn declare(rules: &mut Rules) {
    for control in [SELECT, ORDER, SELECT_ALL, STOP].into_iter().chain(BUILD) {
        rules.control(control);
    }
    rules.system("command", command).writes::<Commander>();
}

type Units<'a> = Query<(&'a Position, &'a Owner, &'a mut Unit, &'a mut Order)>;

/// What one seat asks of its units in this frame, and what it takes to carry that out.
#[derive(Default)]
struct Wish {
    selection: Option<Selection>,
    stop: bool,
    goal: Option<Vec2>,
    group: Group,
}

enum Selection {
    All,
    Within { min: Vec2, max: Vec2 },
    Nearest { to: Vec2, found: Option<Entity>, squared: f32 },
}

/// Every seat is served in the same three passes, so the cost does not grow with their number.
fn command(world: World, units: &mut Units) {
    let mut wishes: Vec<Wish> =
        world.all().into_iter().map(|(entity, commander)| listen(world, entity, commander)).collect();
    if wishes.iter().all(|wish| wish.selection.is_none() && wish.goal.is_none() && !wish.stop) {
        return;
    }
    if wishes.iter().any(|wish| matches!(wish.selection, Some(Selection::Nearest { .. }))) {
        units.each(|entity, (position, owner, ..)| {
            if let Some(Selection::Nearest { to, found, squared }) = &mut wishes[owner.seat.0 as usize].selection
                && position.at.distance_squared(*to) < *squared
            {
                (*found, *squared) = (Some(entity), position.at.distance_squared(*to));
            }
        });
    }
    units.each(|entity, (&Position { at }, owner, unit, _)| {
        let wish = &mut wishes[owner.seat.0 as usize];
        unit.selected = match wish.selection {
            None => unit.selected,
            Some(Selection::All) => true,
            Some(Selection::Within { min, max }) => at.cmpge(min).all() && at.cmple(max).all(),
            Some(Selection::Nearest { found, .. }) => found == Some(entity),
        };
        if let (true, Some(goal)) = (unit.selected, wish.goal) {
            wish.group.add(at - goal);
        }
    });
    let formations: Vec<_> = wishes.iter().map(|wish| wish.group.formation()).collect();
    let firm_until = world.tick() + FIRM;
    units.each(|_, (&Position { at }, owner, unit, order)| {
        let seat = owner.seat.0 as usize;
        if let (true, Some(goal)) = (unit.selected, wishes[seat].goal) {
            let (centre, scale) = formations[seat];
            *order = Order { firm_until, ..order_to(world, goal, (at - goal - centre) * scale) };
            (unit.stance, unit.towards) = (Stance::Marching, at);
        } else if unit.selected && wishes[seat].stop {
            halt(unit, order);
        }
    });
}

/// Reads a seat's controls, and carries out those that concern its factories.
fn listen(world: World, entity: Entity, mut commander: Commander) -> Wish {
    if commander.out {
        return Wish::default();
    }
    let seat = commander.seat;
    let pressed = |control| Some(world.control(seat, control)).filter(|state| state.active);
    let goal =
        pressed(ORDER).map(|order| Terrain::of(world).nearest_open(order.at.clamp(Vec2::ZERO, world.map().size)));
    let kind = Kind::ALL.into_iter().find(|kind| pressed(BUILD[*kind as usize]).is_some());
    if let Some(goal) = goal {
        (commander.rally, commander.ordered_at) = (goal, Tick(world.tick().0.max(1)));
    }
    if goal.is_some() || kind.is_some() {
        world.set(entity, Commander { building: kind.unwrap_or(commander.building), ..commander });
    }
    let dragged = |ControlState { at, origin, .. }| {
        if at.distance_squared(origin) < CLICK * CLICK {
            Selection::Nearest { to: at, found: None, squared: CLICK_REACH * CLICK_REACH }
        } else {
            Selection::Within { min: at.min(origin), max: at.max(origin) }
        }
    };
    let selection = pressed(SELECT_ALL).map(|_| Selection::All).or_else(|| pressed(SELECT).map(dragged));
    Wish { selection, stop: pressed(STOP).is_some(), goal, group: Group::default() }
}

/// An order to stand at this offset from an open goal, or nearer if a wall is in between.
pub fn order_to(world: World, goal: Vec2, offset: Vec2) -> Order {
    let post = match world.raycast(goal, goal + offset) {
        Some(hit) => goal.lerp(hit.at, world.random().between(0.0..0.9).sqrt()),
        None => goal + offset,
    };
    let post = if Terrain::of(world).is_open(post) { post } else { goal };
    Order { active: true, goal, post, firm_until: Tick(0) }
}

/// Where the selected units stand, relative to their goal.
#[derive(Default)]
struct Group {
    count: f32,
    mean: Vec2,
    /// The sum of squared distances from the mean.
    scatter: f32,
}

impl Group {
    fn add(&mut self, at: Vec2) {
        self.count += 1.0;
        let from_mean = at - self.mean;
        self.mean += from_mean / self.count;
        self.scatter += from_mean.dot(at - self.mean);
    }

    /// Its centre, and the factor that draws it together into a crowd. Units keep their places
    /// relative to each other, so their paths do not cross.
    fn formation(&self) -> (Vec2, f32) {
        let at_ease = (CROWD_SPREAD * self.count).powi(2) / 2.0;
        (self.mean, if self.scatter > at_ease { (at_ease / self.scatter).sqrt() } else { 1.0 })
    }
}
