//! The map, rays and distances.

use std::cell::Cell;

use crate::bindings::space;
use crate::registry::{Kind, index};
use crate::{Component, Entity, Vec2, World};

/// The map of a match.
#[derive(Debug)]
#[non_exhaustive]
pub struct Map {
    /// Its name.
    pub name: String,
    /// The bottom right corner. The top left is 0, 0.
    pub size: Vec2,
    /// Areas that stop rays.
    pub walls: Vec<Rect>,
    /// Where players may begin, at least one for each seat.
    pub starts: Vec<Vec2>,
    /// The area in which each team is to begin, by team. Empty if the map has too few.
    pub start_boxes: Vec<Rect>,
    /// Other points of interest.
    pub markers: Vec<Marker>,
}

/// A named point on the map.
#[derive(Debug)]
#[non_exhaustive]
pub struct Marker {
    /// What it marks.
    pub name: String,
    /// Where it is.
    pub at: Vec2,
}

/// An area with sides parallel to the map's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rect {
    /// The top left corner.
    pub min: Vec2,
    /// The bottom right corner.
    pub max: Vec2,
}

/// Where a ray was stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hit {
    /// The point on the surface.
    pub at: Vec2,
    /// The unit vector out of the surface, or zero if the ray began inside it.
    pub normal: Vec2,
    /// How far the ray went.
    pub distance: f32,
}

/// An entity found by distance.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Which one.
    pub entity: Entity,
    /// Its position.
    pub at: Vec2,
}

/// The map and distances. Searching needs read access to [`Position`](crate::common::Position),
/// and finds entities where they were when the system began.
impl World {
    /// The map of this match.
    pub fn map(self) -> &'static Map {
        let map = MAP.get().unwrap_or_else(|| Box::leak(Box::new(fetch_map())));
        MAP.set(Some(map));
        map
    }

    /// The first wall or edge of the map on the line from `start` to `end`.
    pub fn raycast(self, start: Vec2, end: Vec2) -> Option<Hit> {
        let hit = space::raycast(start.into(), end.into())?;
        Some(Hit { at: hit.at.into(), normal: hit.normal.into(), distance: hit.distance })
    }

    /// The entities with a component within `radius` of `centre`, nearest first.
    #[track_caller]
    pub fn within<C: Component>(self, centre: Vec2, radius: f32) -> Vec<Neighbour> {
        self.nearest::<C>(centre, radius, u32::MAX)
    }

    /// The nearest `count` of [`within`](Self::within).
    #[track_caller]
    pub fn nearest<C: Component>(self, centre: Vec2, radius: f32, count: u32) -> Vec<Neighbour> {
        let found = space::within(centre.into(), radius, index(Kind::Component, C::NAME), count);
        found
            .into_iter()
            .map(|found| Neighbour { entity: Entity(found.entity), at: found.at.into() })
            .collect()
    }
}

thread_local! {
    static MAP: Cell<Option<&'static Map>> = const { Cell::new(None) };
}

#[cfg(not(target_arch = "wasm32"))]
pub fn forget_map() {
    MAP.set(None);
}

fn fetch_map() -> Map {
    let map = space::get_terrain();
    let rect = |rect: space::Rect| Rect { min: rect.min.into(), max: rect.max.into() };
    Map {
        name: map.name,
        size: map.size.into(),
        walls: map.walls.into_iter().map(rect).collect(),
        start_boxes: map.start_boxes.into_iter().map(rect).collect(),
        starts: map.starts.into_iter().map(Vec2::from).collect(),
        markers: map
            .markers
            .into_iter()
            .map(|marker| Marker { name: marker.name, at: marker.at.into() })
            .collect(),
    }
}
