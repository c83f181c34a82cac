//! What is known of maps, whether or not they can be played here.

use std::sync::Arc;

use retick_core::text::same_name;
use retick_library::Variant;
use retick_sim::Map;
use serde::{Deserialize, Serialize};

use crate::Layout;

/// A map in a catalogue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct MapEntry {
    /// Its unique name.
    pub name: String,
    /// The name that players see.
    pub title: String,
    /// Words that describe it, in lower case, for scoring scripts.
    pub tags: Vec<String>,
    /// The most seats that it is played with.
    pub max_players: usize,
    /// The bottom right corner. The top left is 0, 0.
    #[doc(hidden)]
    pub size: [f32; 2],
    /// Where players may begin.
    #[doc(hidden)]
    pub starts: Vec<[f32; 2]>,
    /// The start boxes that came with it.
    #[doc(hidden)]
    pub layouts: Vec<Layout>,
    /// Whether there is a map file for it. Without one it serves simulations, and starts no match.
    #[doc(hidden)]
    pub playable: bool,
}

/// Maps, in the order of their names.
#[derive(Clone, Debug, Default)]
pub struct Catalogue(Vec<Arc<MapEntry>>);

impl From<&Map> for MapEntry {
    fn from(map: &Map) -> Self {
        let layout =
            (!map.start_boxes.is_empty()).then(|| map.start_boxes.iter().copied().collect());
        Self {
            name: map.name.clone(),
            title: map.title.clone(),
            tags: map.tags.clone(),
            max_players: map.max_players,
            size: map.size,
            starts: map.starts.clone(),
            layouts: Vec::from_iter(layout),
            playable: true,
        }
    }
}

impl Catalogue {
    /// The maps of some variants.
    pub fn of<'a>(variants: impl IntoIterator<Item = &'a Arc<Variant>>) -> Self {
        let mut catalogue = Self::default();
        for map in variants.into_iter().flat_map(|variant| variant.maps()) {
            catalogue.insert(map.as_ref().into());
        }
        catalogue
    }

    /// All of them.
    pub fn maps(&self) -> &[Arc<MapEntry>] {
        &self.0
    }

    /// The map with a name, or else with that title, in any case and spacing.
    pub fn get(&self, name: &str) -> Option<&Arc<MapEntry>> {
        self.0
            .iter()
            .find(|map| same_name(&map.name, name))
            .or_else(|| self.0.iter().find(|map| same_name(&map.title, name)))
    }

    /// Adds a map in place of any with its name, and says whether it did. A playable map gives way
    /// only to another.
    pub fn insert(&mut self, map: MapEntry) -> bool {
        match self.0.binary_search_by(|known| known.name.cmp(&map.name)) {
            Ok(index) if self.0[index].playable && !map.playable => return false,
            Ok(index) => self.0[index] = Arc::new(map),
            Err(index) => self.0.insert(index, Arc::new(map)),
        }
        true
    }
}
