//! Maps: their file format, and rays across them.

use std::collections::BTreeMap;

use retick_core::content::ContentHash;
use retick_core::log::MAX_SEATS;
use retick_core::toml_file::{FileError, TomlFile, fold_name};
use retick_script::wit::{space, types};
use serde::{Deserialize, Serialize};
use toml::Spanned;

const MAX_SIDE: f32 = 65_536.0;
/// The most walls, and the most points of any other kind.
const MAX_ITEMS: usize = 4096;

/// An area with sides parallel to the map's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rect {
    /// The top left corner.
    pub min: [f32; 2],
    /// The bottom right corner.
    pub max: [f32; 2],
}

/// The ground that a match is played on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Map {
    /// Its file's name, without the extension.
    pub name: String,
    /// The name that players see.
    pub title: String,
    /// The hash of its file.
    #[serde(skip)]
    pub hash: ContentHash,
    /// The bottom right corner. The top left is 0, 0.
    pub size: [f32; 2],
    /// Words that describe it, in lower case, for scoring scripts.
    pub tags: Vec<String>,
    /// The most seats that it is played with.
    pub max_players: usize,
    /// Areas that stop rays.
    pub walls: Vec<Rect>,
    /// Where players may begin.
    pub starts: Vec<[f32; 2]>,
    /// Where each team is to begin.
    pub start_boxes: Vec<Rect>,
    /// Other points of interest, by name.
    pub markers: BTreeMap<String, Vec<[f32; 2]>>,
}

/// A point or an area as it is written, with its position in the file.
type Numbers = Spanned<Vec<f32>>;

/// The keys of a map's file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MapFile {
    title: Option<String>,
    size: Numbers,
    #[serde(default)]
    tags: Vec<String>,
    max_players: Option<Spanned<usize>>,
    #[serde(default)]
    walls: Vec<Numbers>,
    starts: Spanned<Vec<Numbers>>,
    #[serde(default)]
    start_boxes: Vec<Numbers>,
    #[serde(default)]
    markers: BTreeMap<String, Vec<Numbers>>,
}

impl Map {
    /// Reads a map's file. Errors call the file `origin`.
    #[doc(hidden)]
    pub fn parse(name: &str, origin: &str, bytes: &[u8]) -> Result<Self, FileError> {
        let source = TomlFile::new(origin, bytes)?;
        let file: MapFile = source.parse(&["markers"])?;
        let size = match file.size.get_ref()[..] {
            [width, height]
                if [width, height].iter().all(|side| (1.0..=MAX_SIDE).contains(side)) =>
            {
                [width, height]
            }
            _ => {
                return Err(source
                    .error(file.size.span(), "the size is [width, height], each from 1 to 65536"));
            }
        };
        let point = |numbers: &Numbers| match numbers.get_ref()[..] {
            [x, y] if (0.0..=size[0]).contains(&x) && (0.0..=size[1]).contains(&y) => Ok([x, y]),
            [_, _] => Err(source.error(numbers.span(), "this point is off the map")),
            _ => Err(source.error(numbers.span(), "a point is [x, y]")),
        };
        let rect = |numbers: &Numbers| match numbers.get_ref()[..] {
            [x, y, width, height]
                if width > 0.0
                    && height > 0.0
                    && [x, y, width, height].iter().all(|n| n.abs() <= MAX_SIDE) =>
            {
                Ok(Rect { min: [x, y], max: [x + width, y + height] })
            }
            _ => Err(source.error(
                numbers.span(),
                "an area is [x, y, width, height], with a width and height above 0",
            )),
        };
        let mut points =
            file.markers.values().flatten().chain(file.starts.get_ref()).chain(&file.start_boxes);
        if let Some(excess) = file.walls.get(MAX_ITEMS).or(points.nth(MAX_ITEMS)) {
            return Err(source.error(
                excess.span(),
                &format!("a map has at most {MAX_ITEMS} walls and as many points"),
            ));
        }

        let walls: Vec<Rect> = file.walls.iter().map(rect).collect::<Result<_, _>>()?;
        let start = |numbers: &Numbers| {
            let at = point(numbers)?;
            if walls.iter().any(|wall| wall.surrounds(at)) {
                return Err(source.error(numbers.span(), "this start is inside a wall"));
            }
            Ok(at)
        };
        let starts: Vec<_> = file.starts.get_ref().iter().map(start).collect::<Result<_, _>>()?;
        if starts.is_empty() {
            return Err(source.error(file.starts.span(), "a map needs a start for each player"));
        }
        let max_players = match file.max_players {
            Some(most) if !(1..=starts.len()).contains(most.get_ref()) => {
                return Err(source.error(
                    most.span(),
                    &format!("it must be from 1 to the {} starts", starts.len()),
                ));
            }
            most => most.map_or(starts.len(), Spanned::into_inner).min(MAX_SEATS),
        };
        let mut markers = BTreeMap::new();
        for (name, points) in &file.markers {
            retick_script::check_name(name)
                .map_err(|why| FileError::new(origin, format_args!("marker: {why}")))?;
            markers.insert(name.clone(), points.iter().map(point).collect::<Result<_, _>>()?);
        }
        Ok(Self {
            name: name.into(),
            title: retick_core::text::printable(file.title.as_deref().unwrap_or(name), 200),
            hash: ContentHash::of(bytes),
            size,
            tags: file.tags.iter().map(|tag| fold_name(tag)).collect(),
            max_players,
            start_boxes: file.start_boxes.iter().map(rect).collect::<Result<_, _>>()?,
            walls,
            starts,
            markers,
        })
    }

    /// Refuses walls that lie off the map, and start boxes that nobody could start in. Only new
    /// files
    /// are checked, so that a map which is stored already, as in a recording, still loads.
    #[doc(hidden)]
    pub fn validate(&self, origin: &str, bytes: &[u8]) -> Result<(), FileError> {
        let source = TomlFile::new(origin, bytes)?;
        let file: MapFile = source.parse(&["markers"])?;
        for (written, wall) in file.walls.iter().zip(&self.walls) {
            if [0, 1].iter().any(|&axis| wall.max[axis] < 0.0 || wall.min[axis] > self.size[axis]) {
                return Err(source.error(written.span(), "this wall lies off the map"));
            }
        }
        for (written, area) in file.start_boxes.iter().zip(&self.start_boxes) {
            // A box that reaches the edge may pass it by a rounding.
            if [0, 1]
                .iter()
                .any(|&axis| area.min[axis] < 0.0 || area.max[axis] > self.size[axis] * 1.00001)
            {
                let [width, height] = self.size;
                let why = format!("this start box lies off the map, which is {width} by {height}");
                return Err(source.error(written.span(), &why));
            }
            if !self.has_ground_in(area) {
                return Err(source.error(written.span(), "this start box lies on walls"));
            }
        }
        Ok(())
    }

    /// Whether any of a grid of points over an area is clear of walls.
    #[doc(hidden)]
    pub fn has_ground_in(&self, area: &Rect) -> bool {
        const STEPS: u8 = 8;
        let along = |axis: usize| {
            let step = (area.max[axis] - area.min[axis]) / f32::from(STEPS);
            (0..STEPS).map(move |index| area.min[axis] + step * (f32::from(index) + 0.5))
        };
        let covers = |wall: &Rect, at: [f32; 2]| {
            (0..2).all(|axis| (wall.min[axis]..=wall.max[axis]).contains(&at[axis]))
        };
        along(0).any(|x| along(1).any(|y| !self.walls.iter().any(|wall| covers(wall, [x, y]))))
    }

    /// The map as scripts see it in a match.
    pub(super) fn terrain(&self, launch: &crate::Launch) -> space::Terrain {
        let boxes =
            if launch.start_boxes.is_empty() { &self.start_boxes } else { &launch.start_boxes };
        let rect = |rect: &Rect| types::Rect { min: vec2(rect.min), max: vec2(rect.max) };
        let markers =
            self.markers.iter().flat_map(|(name, points)| points.iter().map(move |at| (name, at)));
        space::Terrain {
            name: self.name.clone(),
            size: vec2(self.size),
            walls: self.walls.iter().map(rect).collect(),
            starts: self.starts.iter().copied().map(vec2).collect(),
            // Scripts get a box for every team, or none at all.
            start_boxes: boxes.get(..launch.teams()).unwrap_or_default().iter().map(rect).collect(),
            markers: markers
                .map(|(name, at)| space::Marker { name: name.clone(), at: vec2(*at) })
                .collect(),
        }
    }

    /// The first wall or edge between two finite points. It uses only the arithmetic that IEEE 754
    /// defines exactly, in doubles, where no finite input overflows.
    pub(super) fn raycast(&self, start: [f32; 2], end: [f32; 2]) -> Option<space::Hit> {
        let from = start.map(f64::from);
        let delta = [f64::from(end[0]) - from[0], f64::from(end[1]) - from[1]];
        // The edges are four walls that reach out for ever.
        let far = f32::INFINITY;
        let [width, height] = self.size;
        let edges = [
            [-far, -far, 0.0, far],
            [-far, -far, far, 0.0],
            [width, -far, far, far],
            [-far, height, far, far],
        ];
        let edges =
            edges.map(|[left, top, right, bottom]| Rect { min: [left, top], max: [right, bottom] });
        let hits = self.walls.iter().chain(&edges).filter_map(|wall| wall.entry(from, delta));
        let (fraction, normal) = hits.min_by(|(a, _), (b, _)| a.total_cmp(b))?;
        Some(space::Hit {
            at: vec2([0, 1].map(|axis| (from[axis] + delta[axis] * fraction) as f32)),
            normal: vec2(normal),
            distance: ((delta[0] * delta[0] + delta[1] * delta[1]).sqrt() * fraction) as f32,
        })
    }
}

impl Rect {
    pub(super) fn is_valid(&self) -> bool {
        let is_near = |place: f32| place.abs() <= 2.0 * MAX_SIDE;
        [0, 1].iter().all(|&axis| {
            is_near(self.min[axis]) && is_near(self.max[axis]) && self.min[axis] < self.max[axis]
        })
    }

    fn surrounds(&self, at: [f32; 2]) -> bool {
        [0, 1].iter().all(|&axis| self.min[axis] < at[axis] && at[axis] < self.max[axis])
    }

    /// The fraction of the way at which a ray enters, and the normal there. A ray that only runs
    /// along the surface, or leaves from it, does not enter.
    fn entry(&self, from: [f64; 2], delta: [f64; 2]) -> Option<(f64, [f32; 2])> {
        // The slab method: the ray is inside where it is between the sides on both axes at once.
        let mut enter = f64::NEG_INFINITY;
        let mut leave = f64::INFINITY;
        let mut normal = [0.0; 2];
        for axis in 0..2 {
            let low = f64::from(self.min[axis]) - from[axis];
            let high = f64::from(self.max[axis]) - from[axis];
            if delta[axis] == 0.0 {
                if low >= 0.0 || high <= 0.0 {
                    return None;
                }
                continue;
            }
            let (near, far, outward) =
                if delta[axis] > 0.0 { (low, high, -1.0) } else { (high, low, 1.0) };
            if near / delta[axis] > enter {
                enter = near / delta[axis];
                normal = [0.0; 2];
                normal[axis] = outward;
            }
            leave = leave.min(far / delta[axis]);
        }
        if enter >= leave || leave <= 0.0 || enter > 1.0 {
            None
        } else if enter < 0.0 {
            // The ray starts inside, so it has crossed no side that could give a normal.
            Some((0.0, [0.0; 2]))
        } else {
            // `abs` turns -0.0 into 0.0.
            Some((enter.abs(), normal))
        }
    }
}

pub(super) fn vec2([x, y]: [f32; 2]) -> types::Vec2 {
    types::Vec2 { x, y }
}

#[cfg(test)]
mod tests {
    use super::*;

    const YARD: &str = "size = [20, 10]\nwalls = [[8, 2, 2, 4]]\nstarts = [[1, 1], [19, 9]]\n";

    fn cast(start: [f32; 2], end: [f32; 2]) -> Option<([f32; 2], [f32; 2], f32)> {
        let hit = Map::parse("yard", "yard.toml", YARD.as_bytes()).unwrap().raycast(start, end)?;
        Some(([hit.at.x, hit.at.y], [hit.normal.x, hit.normal.y], hit.distance))
    }

    #[test]
    fn rays_stop_at_the_first_wall_or_edge() {
        assert_eq!(cast([2.0, 4.0], [30.0, 4.0]), Some(([8.0, 4.0], [-1.0, 0.0], 6.0)));
        assert_eq!(cast([12.0, 10.0], [6.0, 2.0]), Some(([9.0, 6.0], [0.0, 1.0], 5.0)));
        assert_eq!(cast([2.0, 8.0], [f32::MAX, 8.0]), Some(([20.0, 8.0], [-1.0, 0.0], 18.0)));
        assert_eq!(cast([2.0, 4.0], [7.9, 4.0]), None);
    }

    #[test]
    fn rays_from_a_surface_go_out_but_not_in() {
        assert_eq!(cast([8.0, 4.0], [2.0, 4.0]), None);
        assert_eq!(cast([8.0, 1.0], [8.0, 9.0]), None);
        assert_eq!(cast([8.0, 4.0], [9.0, 4.0]), Some(([8.0, 4.0], [-1.0, 0.0], 0.0)));
        assert_eq!(cast([9.0, 4.0], [9.0, 4.0]), Some(([9.0, 4.0], [0.0, 0.0], 0.0)));
        assert_eq!(cast([-3.0, 4.0], [2.0, 4.0]), Some(([-3.0, 4.0], [0.0, 0.0], 0.0)));
    }

    #[test]
    fn a_bad_map_names_its_line() {
        for (from, to, expected) in [
            ("[20, 10]", "[20, nan]", "yard.toml:1: the size is"),
            ("[8, 2, 2, 4]", "[8, 2, 2]", "yard.toml:2: an area is"),
            ("[19, 9]", "[21, 9]", "yard.toml:3: this point is off the map"),
            ("[19, 9]", "[9, 3]", "yard.toml:3: this start is inside a wall"),
            ("walls", "wals", "yard.toml:2: unknown field `wals`"),
        ] {
            let error = Map::parse("yard", "yard.toml", YARD.replace(from, to).as_bytes())
                .unwrap_err()
                .to_string();
            assert!(error.starts_with(expected), "{error}");
        }
    }
}
