//! Reads a list of maps as in Beyond All Reason's `lobby_maps.json`, or in a shorter form of it.

use std::collections::{BTreeSet, HashMap};

use retick_core::text::{decode, printable};
use retick_core::toml_file::{FileError, fold_name};
use serde::Deserialize;

use crate::{Catalogue, Layout, LayoutError, MapEntry, TeamMode};

/// The largest list that is read.
pub const MAX_BYTES: usize = 8 << 20;
const MAX_MAPS: usize = 4096;
const MAX_TAGS: usize = 64;
/// The side of the grid that boxes are given on.
const GRID: f32 = 200.0;
/// The format has no size, so the number of players stands for it.
const SMALL_UP_TO: usize = 6;
const BIG_FROM: usize = 16;

/// One map, as the list gives it.
#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "displayName")]
    name: String,
    #[serde(alias = "springName")]
    archive: Option<String>,
    #[serde(default)]
    terrain: Vec<String>,
    #[serde(alias = "playerCountMax")]
    max_players: usize,
    #[serde(alias = "startboxesSet")]
    start_boxes: Option<Vec<Boxes>>,
}

/// One layout. Each box is two corners in the short form, and an outline in the long one.
#[derive(Deserialize)]
struct Boxes {
    #[serde(default)]
    boxes: Vec<[f32; 4]>,
    #[serde(default)]
    startboxes: Vec<Outline>,
}

#[derive(Deserialize)]
struct Outline {
    poly: Vec<Corner>,
}

#[derive(Deserialize)]
struct Corner {
    x: f32,
    y: f32,
}

/// What is wrong with one map of a list.
#[derive(Debug, thiserror::Error)]
enum ListedMapError {
    #[error("it needs a name, room for a player, and at most {MAX_TAGS} kinds of terrain")]
    BadFields,
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("an earlier map has the same name and archive")]
    Duplicate,
}

impl Boxes {
    fn layout(&self) -> Layout {
        let corners = self.boxes.iter().copied().chain(self.startboxes.iter().map(Outline::bounds));
        Layout(
            corners
                .map(|[x1, y1, x2, y2]| [x1.min(x2), y1.min(y2), (x2 - x1).abs(), (y2 - y1).abs()])
                .collect(),
        )
    }
}

impl Outline {
    /// Two corners of the box around it.
    fn bounds(&self) -> [f32; 4] {
        let points = self.poly.iter().map(|&Corner { x, y }| [x, y, x, y]);
        points
            .reduce(|a, b| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])])
            .unwrap_or_default()
    }
}

impl Catalogue {
    /// Adds the maps of a JSON list, in the format that `docs/admins/reference/launch.md`
    /// describes, and returns how many. None of them is playable. If anything is wrong with the
    /// list, nothing is added.
    pub fn import(&mut self, origin: &str, bytes: &[u8]) -> Result<usize, FileError> {
        let refuse = |why: String| FileError::new(origin, printable(&why, 500));
        if bytes.len() > MAX_BYTES {
            return Err(refuse("the file is larger than the limit of 8 MiB".into()));
        }
        let text = decode(bytes).map_err(|error| refuse(error.to_string()))?;
        let listed: Vec<Listed> =
            serde_json::from_str(&text).map_err(|error| refuse(error.to_string()))?;
        if listed.len() + self.maps().len() > 2 * MAX_MAPS || listed.len() > MAX_MAPS {
            return Err(refuse(format!(
                "a list has at most {MAX_MAPS} maps, and a catalogue twice as many"
            )));
        }
        let mut titles = HashMap::<_, usize>::new();
        let mut maps = Vec::<MapEntry>::new();
        for map in &listed {
            *titles.entry(fold_name(&map.name)).or_default() += 1;
        }
        let mut names = BTreeSet::new();
        for (number, map) in (1..).zip(&listed) {
            let place = |why: ListedMapError| {
                refuse(format!("map {number}, `{}`: {why}", printable(&map.name, 80)))
            };
            let entry = map.entry(titles[&fold_name(&map.name)] > 1).map_err(place)?;
            if !names.insert(entry.name.clone()) {
                return Err(place(ListedMapError::Duplicate));
            }
            maps.push(entry);
        }
        let mut added = 0;
        for map in maps {
            if self.insert(map) {
                added += 1;
            }
        }
        Ok(added)
    }
}

impl Listed {
    /// `shares_title` says whether another map in the list has the same title. The name of the
    /// archive then tells them apart.
    fn entry(&self, shares_title: bool) -> Result<MapEntry, ListedMapError> {
        let name = self.archive.as_ref().filter(|_| shares_title).unwrap_or(&self.name).trim();
        if name.is_empty() || self.max_players == 0 || self.terrain.len() > MAX_TAGS {
            return Err(ListedMapError::BadFields);
        }
        let layouts: Vec<_> = self.start_boxes.iter().flatten().map(Boxes::layout).collect();
        for layout in &layouts {
            layout.check([GRID; 2], TeamMode::Ffa)?;
        }
        // The list has no start positions, so the centres of the most numerous boxes serve.
        let finest =
            layouts.iter().max_by_key(|layout| layout.0.len()).map_or(&[][..], |layout| &layout.0);
        Ok(MapEntry {
            name: printable(name, 100),
            title: printable(self.name.trim(), 100),
            tags: self.tags(),
            max_players: self.max_players.min(retick_core::log::MAX_SEATS),
            size: [GRID; 2],
            starts: finest
                .iter()
                .map(|[x, y, width, height]| [x + width / 2.0, y + height / 2.0])
                .collect(),
            layouts,
            playable: false,
        })
    }

    /// Its terrain words, and the tags of our own map files that they imply.
    fn tags(&self) -> Vec<String> {
        let mut tags: BTreeSet<_> =
            self.terrain.iter().map(|tag| printable(&fold_name(tag), 64)).collect();
        let has = |words: &[&str]| words.iter().any(|word| tags.contains(*word));
        let wetness = match (has(&["sea", "island"]), has(&["water", "shallows"])) {
            (true, _) => "water",
            (false, true) => "mixed",
            (false, false) => "land",
        };
        let others = [
            (has(&["hills"]), "hilly"),
            (has(&["metal"]), "speed"),
            (self.max_players <= SMALL_UP_TO, "small"),
            (self.max_players >= BIG_FROM, "big"),
        ];
        // In the list, `water` means that a map has some. Our tag means that it is mostly water.
        tags.remove("water");
        for (applies, tag) in others {
            if applies {
                tags.insert(tag.into());
            }
        }
        tags.insert(wetness.into());
        tags.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_long_form_gives_the_same_map_as_the_short_one() {
        let read = |text: &str| {
            let mut catalogue = Catalogue::default();
            assert_eq!(catalogue.import("list", text.as_bytes()), Ok(1));
            catalogue.maps()[0].clone()
        };
        let long = read(
            r#"[{"springName": "Ford 2", "displayName": "Ford", "terrain": ["hills"],
            "mapWidth": 8, "playerCountMax": 8,
            "startboxesSet": [{"maxPlayersPerStartbox": 4, "startboxes": [
            {"poly": [{"x": 0, "y": 0}, {"x": 50, "y": 200}]},
            {"poly": [{"x": 150, "y": 0}, {"x": 200, "y": 100}, {"x": 160, "y": 200}]}]}]}]"#,
        );
        let short = read(
            r#"[{"name": "Ford", "terrain": ["hills"], "max_players": 8,
            "start_boxes": [{"boxes": [[0, 0, 50, 200], [150, 0, 200, 200]]}]}]"#,
        );
        assert_eq!(
            long.layouts,
            [Layout(vec![[0.0, 0.0, 50.0, 200.0], [150.0, 0.0, 50.0, 200.0]])]
        );
        assert_eq!(long, short);
    }
}
