//! The host's imports outside WebAssembly. Each module stands in for the generated one of its name.

#![allow(missing_docs)]

use super::state::{Column, State, with};
use crate::bindings::ability::retick::rules as generated;
use crate::bindings::declarations::{Powers, System};

impl State {
    /// The name of a component that the running system may read, or also write.
    fn component(&self, index: u32, write: bool) -> String {
        let system = self.running();
        let name = &self.manifest.components[index as usize].name;
        let in_tuple = system
            .columns
            .iter()
            .any(|column| column.component == index && (column.write || !write));
        let allowed =
            in_tuple || system.writes.contains(&index) || !write && system.reads.contains(&index);
        self.require(
            allowed,
            &format!("{} the component `{name}`", if write { "write" } else { "read" }),
        );
        name.clone()
    }

    fn effect(
        &mut self,
        index: u32,
        verb: &str,
        listed: fn(&System) -> &Vec<u32>,
    ) -> &mut super::state::Queue {
        let name = self.manifest.effects[index as usize].name.clone();
        self.require(
            listed(self.running()).contains(&index),
            &format!("{verb} the effect `{name}`"),
        );
        self.queues.entry(name).or_default()
    }

    fn power(&mut self, power: Powers, what: &str) -> &mut Self {
        self.require(self.running().powers.contains(power), what);
        self
    }

    fn require(&self, allowed: bool, what: &str) {
        assert!(
            allowed,
            "the system `{}` has not declared that it may {what}",
            self.running().name
        );
    }
}

fn flatten(column: Option<&Column>) -> (Vec<u32>, Vec<u32>) {
    column.map_or_else(Default::default, |it| {
        (it.keys().copied().collect(), it.values().flatten().copied().collect())
    })
}

pub mod context {
    use super::*;

    pub fn frame_ms() -> u32 {
        crate::testing::state::FRAME_MS
    }

    pub fn seed() -> u64 {
        with(|state| {
            state.seed.rotate_right(24)
                ^ u64::from(state.tick) << 8
                ^ state.system.unwrap_or(0) as u64
        })
    }

    pub fn parameter(index: u32) -> generated::types::Value {
        with(|state| state.manifest.parameters[index as usize].default.clone())
    }

    pub fn retiring() -> bool {
        false
    }
}

pub mod entities {
    use super::*;

    pub fn get(entity: u32, component: u32) -> Option<Vec<u32>> {
        with(|state| {
            let key = (state.component(component, false), entity);
            state
                .changes
                .get(&key)
                .cloned()
                .unwrap_or_else(|| state.columns.get(&key.0)?.get(&entity).cloned())
        })
    }

    pub fn all(component: u32) -> (Vec<u32>, Vec<u32>) {
        with(|state| flatten(state.columns.get(&state.component(component, false))))
    }

    pub fn set(entity: u32, component: u32, row: &[u32]) {
        change(entity, component, Some(row.to_vec()));
    }

    pub fn remove(entity: u32, component: u32) {
        change(entity, component, None);
    }

    fn change(entity: u32, component: u32, row: Option<Vec<u32>>) {
        with(|state| {
            let name = state.component(component, true);
            if state.alive.contains(&entity) {
                state.changes.insert((name, entity), row);
            }
        });
    }

    pub fn spawn() -> u32 {
        with(|state| state.power(Powers::SPAWN, "spawn entities").spawn())
    }

    pub fn despawn(entity: u32) {
        with(|state| state.power(Powers::DESPAWN, "despawn entities").doomed.push(entity));
    }

    pub fn exists(entity: u32) -> bool {
        with(|state| state.alive.contains(&entity))
    }
}

pub mod history {
    use super::*;

    fn seen<R>(component: u32, read: impl FnOnce(Option<&Column>) -> R) -> R {
        with(|state| {
            let name = state.component(component, false);
            state.require(
                state.manifest.rewound.contains(&component),
                &format!("rewind the component `{name}`"),
            );
            read(state.last_frame.get(&name))
        })
    }

    pub fn get_seen(_: u32, entity: u32, component: u32) -> Option<Vec<u32>> {
        seen(component, |column| column?.get(&entity).cloned())
    }

    pub fn all_seen(_: u32, component: u32) -> (Vec<u32>, Vec<u32>) {
        seen(component, flatten)
    }
}

pub mod effects {
    use super::*;

    pub fn post(effect: u32, row: &[u32]) {
        with(|state| state.effect(effect, "post", |system| &system.posts).posted.extend(row));
    }

    pub fn pending(effect: u32) -> Vec<u32> {
        with(|state| state.effect(effect, "handle", |system| &system.handles).pending.clone())
    }

    pub fn settle(effect: u32, rows: &[u32]) {
        with(|state| {
            state.effect(effect, "handle", |system| &system.handles).pending = rows.to_vec()
        });
    }

    pub fn applied(effect: u32) -> Vec<u32> {
        with(|state| state.effect(effect, "observe", |system| &system.observes).applied.clone())
    }

    pub fn emit(event: u32, row: &[u32]) {
        with(|state| {
            state
                .events
                .entry(state.manifest.events[event as usize].name.clone())
                .or_default()
                .extend(row)
        });
    }
}

pub mod secrets {
    use super::*;
    use crate::Row;
    use crate::common::Secret;

    pub fn emit_secretly(event: u32, row: &[u32], _: &[u32]) {
        let is_declared =
            with(|state| state.manifest.components.iter().any(|it| it.name == Secret::NAME));
        assert!(is_declared, "a script with secrets must declare the component `{}`", Secret::NAME);
        effects::emit(event, row);
    }
}

pub mod files {
    use super::*;

    pub fn read_file(name: &str) -> Vec<u8> {
        let is_declared = with(|state| state.manifest.assets.iter().any(|asset| asset == name));
        assert!(is_declared, "the file `{name}` is not declared: add it with `rules.assets()`");
        // Cargo runs a package's tests in its folder.
        let path = format!("assets/{name}");
        std::fs::read(&path).unwrap_or_else(|error| panic!("cannot read {path}: {error}"))
    }
}

pub mod profiles {
    pub use generated::profiles::*;

    use super::*;

    pub fn get_profile(seat: u32) -> Profile {
        with(|state| state.profile(seat).clone())
    }
}

pub mod space {
    pub use generated::space::*;

    use super::*;
    use crate::common::Position;
    use crate::registry::{Kind, index};
    use crate::{Row, Vec2 as Point};

    pub fn get_terrain() -> Terrain {
        with(|state| state.terrain.clone())
    }

    pub fn raycast(start: Vec2, end: Vec2) -> Option<Hit> {
        let (start, way) = (Point::from(start), Point::from(end) - Point::from(start));
        assert!(way.is_finite(), "a ray must be finite");
        let Terrain { size, walls, .. } = get_terrain();
        let far = f32::INFINITY;
        let edges = [
            [-far, -far, 0.0, far],
            [-far, -far, far, 0.0],
            [size.x, -far, far, far],
            [-far, size.y, far, far],
        ];
        let walls = walls.iter().map(|wall| [wall.min.x, wall.min.y, wall.max.x, wall.max.y]);
        let entries = walls.chain(edges).filter_map(|[left, top, right, bottom]| {
            // When the ray crosses each side. One that runs along a side gives NaN, and does not
            // enter.
            let [low, high] = [Point::new(left, top), Point::new(right, bottom)]
                .map(|corner| (corner - start) / way);
            let near = low.min(high);
            let leave = low.max(high).min_element();
            let (enter, axis) =
                if near.x >= near.y { (near.x, Point::X) } else { (near.y, Point::Y) };
            let normal = if enter < 0.0 { Point::ZERO } else { -axis * way.signum() };
            let enters =
                !low.is_nan() && !high.is_nan() && enter < leave && leave > 0.0 && enter <= 1.0;
            enters.then_some((enter.max(0.0), normal))
        });
        let (fraction, normal) = entries.min_by(|a, b| a.0.total_cmp(&b.0))?;
        Some(Hit {
            at: (start + way * fraction).into(),
            normal: normal.into(),
            distance: way.length() * fraction,
        })
    }

    pub fn within(centre: Vec2, radius: f32, component: u32, limit: u32) -> Vec<Neighbour> {
        let among = entities::all(component).0;
        let (placed, points) = entities::all(index(Kind::Component, Position::NAME));
        let placed =
            placed.into_iter().zip(points.chunks_exact(2).map(|words| Position::load(words).at));
        let distance = |at: &Point| at.distance_squared(centre.into());
        let mut found: Vec<_> = placed
            .filter(|(id, at)| among.contains(id) && distance(at) <= radius * radius)
            .collect();
        found.sort_by(|a, b| distance(&a.1).total_cmp(&distance(&b.1)));
        found
            .into_iter()
            .take(limit as usize)
            .map(|(entity, at)| Neighbour { entity, at: at.into() })
            .collect()
    }
}

pub mod players {
    pub use generated::players::*;

    use super::*;

    pub fn roster() -> Vec<Player> {
        with(|state| state.players.clone())
    }

    pub fn control(seat: u32, control: u32) -> ControlState {
        let zero = crate::Vec2::ZERO.into();
        with(|state| {
            assert!((seat as usize) < state.players.len(), "there is no seat {seat}");
            state.controls.get(&(seat, control)).copied().unwrap_or(ControlState {
                active: false,
                at: zero,
                origin: zero,
            })
        })
    }

    pub fn operating(index: u32) -> Vec<u32> {
        (0..with(|state| state.players.len()) as u32)
            .filter(|seat| control(*seat, index).active)
            .collect()
    }

    pub fn drive(seat: u32, control: u32, driven: ControlState) {
        with(|state| {
            if state.power(Powers::DRIVE, "drive controls").players[seat as usize].computer {
                state.controls.insert((seat, control), driven);
            }
        });
    }
}

pub mod referee {
    use super::*;

    pub fn progress(fraction: f32) {
        with(|state| state.power(Powers::REFEREE, "referee").progress = fraction.clamp(0.0, 1.0));
    }

    pub fn finish(ranks: &[u32]) {
        with(|state| {
            _ = state.power(Powers::REFEREE, "referee").ranks.get_or_insert(ranks.to_vec())
        });
    }
}

pub mod log {
    pub use generated::log::*;

    use super::generated;

    pub fn write(_: Level, message: &str) {
        std::println!("{message}");
        crate::testing::state::LINES.with_borrow_mut(|lines| lines.push(message.into()));
    }

    pub fn panic(message: &str) {
        std::eprintln!("{message}");
    }
}
