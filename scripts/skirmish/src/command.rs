//! The controls: selecting, ordering and choosing what to build.

use retick_sdk::prelude::*;

use crate::army::{CROWD_SPREAD, Commander, Kind, Order, Selection, Unit};
use crate::terrain::Terrain;

pub const SELECT: Control = Control::drag("select").label("Select").keys(&["MouseLeft"]);
pub const ORDER: Control = Control::press("order").label("Attack-move").keys(&["MouseRight"]);
pub const SELECT_ALL: Control = Control::press("select-all").label("Select all").keys(&["Space"]);
const STOP: Control = Control::press("stop").label("Stop").keys(&["KeyX"]);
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
    rules
        .system("select", select)
        .reads::<Commander>()
        .writes::<Formation>()
        .needs_controls(&[SELECT, SELECT_ALL, ORDER]);
    rules
        .system("command", command)
        .reads::<Formation>()
        .writes::<Commander>()
        .needs_controls(&[ORDER, STOP])
        .needs_controls(&BUILD);
}

fn pressed(world: World, commander: &Commander, control: Control) -> Option<ControlState> {
    Some(world.control(commander.seat, control)).filter(|state| state.active && !commander.out)
}

/// Which units a seat wants to select in this frame.
enum Pick {
    Same,
    All,
    Within { min: Vec2, max: Vec2 },
    Nearest { to: Vec2, found: Option<Entity>, squared: f32 },
}

impl Pick {
    fn of(world: World, commander: &Commander) -> Self {
        match pressed(world, commander, SELECT) {
            _ if pressed(world, commander, SELECT_ALL).is_some() => Self::All,
            Some(ControlState { at, origin, .. })
                if at.distance_squared(origin) < CLICK * CLICK =>
            {
                Self::Nearest { to: at, found: None, squared: CLICK_REACH * CLICK_REACH }
            }
            Some(ControlState { at, origin, .. }) => {
                Self::Within { min: at.min(origin), max: at.max(origin) }
            }
            None => Self::Same,
        }
    }
}

/// Changes selections, and measures them for orders. All seats are served in the same passes, so
/// the cost does not grow with their number.
fn select(world: World, units: &mut Query<(&Position, &Owner, &mut Selection)>) {
    let commanders = world.all::<Commander>();
    let mut picks: Vec<_> =
        commanders.iter().map(|(_, commander)| Pick::of(world, commander)).collect();
    let ordering =
        commanders.iter().any(|(_, commander)| pressed(world, commander, ORDER).is_some());
    if !ordering && picks.iter().all(|pick| matches!(pick, Pick::Same)) {
        return;
    }
    if picks.iter().any(|pick| matches!(pick, Pick::Nearest { .. })) {
        units.each(|entity, (position, owner, _)| {
            if let Pick::Nearest { to, found, squared } = &mut picks[owner.seat.0 as usize]
                && position.at.distance_squared(*to) < *squared
            {
                *found = Some(entity);
                *squared = position.at.distance_squared(*to);
            }
        });
    }
    let mut formations = vec![Formation::default(); picks.len()];
    units.each(|entity, (&Position { at }, owner, selection)| {
        selection.chosen = match picks[owner.seat.0 as usize] {
            Pick::Same => selection.chosen,
            Pick::All => true,
            Pick::Within { min, max } => at.cmpge(min).all() && at.cmple(max).all(),
            Pick::Nearest { found, .. } => found == Some(entity),
        };
        if selection.chosen {
            formations[owner.seat.0 as usize].add(at);
        }
    });
    for ((entity, _), formation) in commanders.iter().zip(formations) {
        world.set(*entity, formation);
    }
}

/// What a seat tells its selection in this frame.
enum Command {
    Go { goal: Vec2, centre: Vec2, scale: f32 },
    Stop,
}

fn command(
    world: World,
    units: &mut Query<(&Position, &Owner, &Selection, &mut Unit, &mut Order)>,
) {
    let commands: Vec<_> = world
        .all()
        .into_iter()
        .map(|(entity, commander)| listen(world, entity, commander))
        .collect();
    if commands.iter().all(Option::is_none) {
        return;
    }
    let firm_until = world.tick() + FIRM;
    units.each(|_, (position, owner, selection, unit, order)| {
        match commands[owner.seat.0 as usize] {
            Some(Command::Go { goal, centre, scale }) if selection.chosen => {
                // Units keep their places relative to each other, so their paths do not cross.
                *order = Order { goal, post: goal + (position.at - centre) * scale, firm_until };
                unit.set_out(order);
            }
            Some(Command::Stop) if selection.chosen => unit.halt(),
            _ => {}
        }
    });
}

/// Reads a seat's controls, and carries out those that concern its factories.
fn listen(world: World, entity: Entity, mut commander: Commander) -> Option<Command> {
    if let Some(kind) = Kind::ALL
        .into_iter()
        .find(|kind| pressed(world, &commander, BUILD[*kind as usize]).is_some())
    {
        commander.building = kind;
        world.set(entity, commander);
    }
    let Some(order) = pressed(world, &commander, ORDER) else {
        return pressed(world, &commander, STOP).map(|_| Command::Stop);
    };
    let goal = Terrain::of(world).nearest_open(order.at.clamp(Vec2::ZERO, world.map().size));
    world.set(
        entity,
        Commander { rally: goal, has_ordered: true, ordered_at: world.tick(), ..commander },
    );
    let formation = world.get::<Formation>(entity)?;
    Some(Command::Go { goal, centre: formation.centre, scale: formation.tightening() })
}

/// How a seat's selected units stand.
#[derive(Component, Clone, Copy, Default)]
#[retick(name = "skirmish.formation")]
struct Formation {
    count: f32,
    centre: Vec2,
    /// The sum of squared distances from the centre.
    scatter: f32,
}

impl Formation {
    fn add(&mut self, at: Vec2) {
        self.count += 1.0;
        let from_centre = at - self.centre;
        self.centre += from_centre / self.count;
        self.scatter += from_centre.dot(at - self.centre);
    }

    /// The factor that draws it together into a crowd.
    fn tightening(&self) -> f32 {
        let at_ease = (CROWD_SPREAD * self.count).powi(2) / 2.0;
        if self.scatter > at_ease { (at_ease / self.scatter).sqrt() } else { 1.0 }
    }
}
