//! The games on offer, as a grid: a row for each line-up of each variant, and a column for each
//! map.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::sync::Arc;

use retick_core::text::{printable, same_name, unknown};
use retick_library::{LineUp, PlayerOption, Variant};
use retick_script::{Candidate, Mode};
use serde::{Deserialize, Serialize};

use crate::profile::BARRED;
use crate::team_hook::TeamHook;
use crate::{MapEntry, OptionsByVariant, RatingWindow, TicketError};

/// The extra that every ranked variant has.
pub(super) const RANKED: &str = "ranked";

/// A variant, one of its line-ups and one of its maps.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Game {
    /// The variant's name.
    pub variant: String,
    /// The variant's mod.
    pub mod_name: String,
    /// How the seats are divided.
    pub mode: Mode,
    /// The number of seats on each team.
    pub teams: Vec<u32>,
    /// The map's name.
    pub map: String,
}

/// What the queue knows of a variant.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Its name.
    pub name: String,
    /// What players read, if that is not its name.
    pub title: String,
    /// What players wish for it by, and what their ratings are kept by.
    pub mod_name: String,
    /// The ways to fill it. Among those of one size, the first wins a tie.
    pub line_ups: Vec<LineUp>,
    /// Its maps. Those of one name are taken to be the same in every listing.
    pub maps: Vec<Arc<MapEntry>>,
    /// Whether its results change ratings.
    pub ranked: bool,
    /// What players can ask to have on or off, in lower case.
    pub extras: Vec<String>,
    /// How far apart its players' ratings may be.
    pub rating_window: Option<RatingWindow>,
    /// What each of its players picks.
    pub options: Vec<PlayerOption>,
    #[doc(hidden)]
    pub team_hook: Option<TeamHook>,
}

/// The games that a queue can form.
#[derive(Clone, Debug, Default)]
pub struct Offer {
    listings: Vec<Listing>,
    pub(super) maps: Vec<Arc<MapEntry>>,
    pub(super) shapes: Vec<Shape>,
    /// The distinct sets of maps that shapes have. A mask has 0 for a map in the set and [`BARRED`]
    /// for any other, so that it can be added to a row of points.
    pub(super) map_masks: Vec<Vec<i32>>,
}

/// One line-up of one variant, which is a row of the grid.
#[derive(Clone, Debug)]
pub(super) struct Shape {
    /// The index of its variant.
    pub listing: usize,
    pub line_up: LineUp,
    pub seats: u32,
    /// The groups of seats that a party cannot be split over: the teams, or all the seats where
    /// nobody has a mate.
    pub seat_groups: Vec<u32>,
    /// The index of its set of maps in [`Offer::map_masks`].
    pub map_mask: usize,
}

/// A game, by its place in the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell {
    pub shape: usize,
    pub map: usize,
}

impl Game {
    /// A duel that needs no library, for other crates' tests.
    #[doc(hidden)]
    pub fn duel(variant: &str, mod_name: &str, map: &str) -> Self {
        Self {
            variant: variant.into(),
            mod_name: mod_name.into(),
            mode: Mode::Duel,
            teams: vec![1, 1],
            map: map.into(),
        }
    }

    /// The game that a variant gives with a line-up and a map.
    pub fn new(variant: &Variant, line_up: &LineUp, map: &str) -> Self {
        Self {
            variant: variant.name().into(),
            mod_name: variant.mod_name().into(),
            mode: line_up.mode,
            teams: line_up.teams.clone(),
            map: map.into(),
        }
    }

    /// The number of seats.
    pub fn seats(&self) -> usize {
        self.teams.iter().map(|seats| *seats as usize).sum()
    }

    /// What it prints as, with a title in place of the variant's name.
    #[doc(hidden)]
    pub fn titled(&self, title: &str) -> String {
        let line_up = match self.mode {
            Mode::Ffa => format!("{}-player FFA", self.seats()),
            _ => self.teams.iter().map(u32::to_string).collect::<Vec<_>>().join("v"),
        };
        format!("{title} {line_up} on {}", self.map)
    }
}

impl fmt::Display for Game {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.titled(&self.variant))
    }
}

impl From<&Variant> for Listing {
    fn from(variant: &Variant) -> Self {
        Self {
            name: variant.name().into(),
            title: variant.title().into(),
            mod_name: variant.mod_name().into(),
            line_ups: variant.line_ups().into(),
            maps: variant.maps().iter().map(|map| Arc::new(map.as_ref().into())).collect(),
            ranked: variant.ranked(),
            extras: variant.extras().into(),
            options: variant.options().into(),
            team_hook: variant.divider().cloned().map(TeamHook::new),
            rating_window: variant
                .rating_window()
                .map(|(start, per_minute)| RatingWindow { start, per_minute }),
        }
    }
}

impl Listing {
    /// Its extras, with `ranked` if it is.
    pub fn all_extras(&self) -> impl Iterator<Item = &str> {
        self.extras.iter().map(String::as_str).chain(self.ranked.then_some(RANKED))
    }
}

impl Offer {
    /// Every game of these variants. They are played on their own maps alone, so each can be
    /// started.
    pub fn of<'a>(variants: impl IntoIterator<Item = &'a Arc<Variant>>) -> Self {
        Self::new(variants.into_iter().map(|variant| variant.as_ref().into()).collect())
    }

    /// Every line-up of each listing, on each of its maps that has room for it.
    pub fn new(listings: Vec<Listing>) -> Self {
        let mut offer = Self::default();
        let mut columns = HashMap::new();
        for map in listings.iter().flat_map(|listing| &listing.maps) {
            columns.entry(&map.name).or_insert_with(|| {
                offer.maps.push(map.clone());
                offer.maps.len() - 1
            });
        }
        let mut map_masks = HashMap::new();
        for (index, listing) in listings.iter().enumerate() {
            let is_sound =
                |line_up: &&LineUp| (1..=retick_core::log::MAX_SEATS).contains(&line_up.seats());
            for line_up in listing.line_ups.iter().filter(is_sound) {
                let mut map_mask = vec![BARRED; offer.maps.len()];
                let roomy = listing.maps.iter().filter(|map| map.max_players >= line_up.seats());
                for map in roomy {
                    map_mask[columns[&map.name]] = 0;
                }
                if !map_mask.contains(&0) {
                    continue;
                }
                // Most shapes have the same maps. Sharing the mask lets a profile find its best map
                // once for all of them.
                let map_mask = *map_masks.entry(map_mask).or_insert_with_key(|map_mask| {
                    offer.map_masks.push(map_mask.clone());
                    offer.map_masks.len() - 1
                });
                let seats = line_up.seats() as u32;
                let has_mates = line_up.teams.iter().any(|team| *team > 1);
                let seat_groups = if has_mates { line_up.teams.clone() } else { vec![seats] };
                offer.shapes.push(Shape {
                    listing: index,
                    line_up: line_up.clone(),
                    seats,
                    seat_groups,
                    map_mask,
                });
            }
        }
        Self { listings, ..offer }
    }

    /// The variants.
    pub fn listings(&self) -> &[Listing] {
        &self.listings
    }

    /// Refuses picks that their variant would not take, or that are for no variant on offer.
    #[doc(hidden)]
    pub fn check_options(&self, options: &OptionsByVariant) -> Result<(), TicketError> {
        for (variant, picks) in options {
            let Some(listing) = self.listings.iter().find(|it| same_name(&it.name, variant)) else {
                let known = self.listings.iter().map(|listing| listing.name.as_str());
                return Err(TicketError::Unknown(unknown("game", variant, known)));
            };
            if let Err(error) = PlayerOption::complete(&listing.options, picks) {
                return Err(TicketError::Invalid(format!(
                    "in `{}`, {error}",
                    printable(variant, 80)
                )));
            }
        }
        Ok(())
    }

    pub(super) fn team_hooks(&self) -> impl Iterator<Item = &TeamHook> {
        self.listings.iter().filter_map(|listing| listing.team_hook.as_ref())
    }

    /// The names of the maps, in order.
    pub fn maps(&self) -> Vec<&str> {
        distinct(self.maps.iter().map(|map| map.name.as_str()))
    }

    /// The names of the mods, in order.
    pub fn mods(&self) -> Vec<&str> {
        distinct(self.listings.iter().map(|listing| listing.mod_name.as_str()))
    }

    /// The extras that any variant has, in order.
    pub fn extras(&self) -> Vec<&str> {
        distinct(self.listings.iter().flat_map(Listing::all_extras))
    }

    /// Every game, by variant, then by line-up, then by map.
    pub fn games(&self) -> impl Iterator<Item = Game> {
        self.cells().map(|cell| self.game(cell))
    }

    pub(super) fn cells(&self) -> impl Iterator<Item = Cell> {
        (0..self.shapes.len()).flat_map(move |shape| {
            let maps = self.map_mask(shape).iter().enumerate().filter(|(_, bar)| **bar == 0);
            maps.map(move |(map, _)| Cell { shape, map })
        })
    }

    pub(super) fn map_mask(&self, shape: usize) -> &[i32] {
        &self.map_masks[self.shapes[shape].map_mask]
    }

    pub(super) fn listing(&self, shape: usize) -> &Listing {
        &self.listings[self.shapes[shape].listing]
    }

    pub(super) fn game(&self, cell: Cell) -> Game {
        let listing = self.listing(cell.shape);
        let LineUp { mode, teams } = self.shapes[cell.shape].line_up.clone();
        let map = self.maps[cell.map].name.clone();
        Game { variant: listing.name.clone(), mod_name: listing.mod_name.clone(), mode, teams, map }
    }

    pub(super) fn cell(&self, game: &Game) -> Option<Cell> {
        let is_it = |shape: &Shape| {
            let LineUp { mode, teams } = &shape.line_up;
            *mode == game.mode
                && *teams == game.teams
                && self.listings[shape.listing].name == game.variant
        };
        let shape = self.shapes.iter().position(is_it)?;
        let map = self.maps.iter().position(|map| map.name == game.map)?;
        Some(Cell { shape, map })
    }

    /// A game as the scoring script sees it.
    pub(super) fn candidate(&self, cell: Cell) -> Candidate {
        let listing = self.listing(cell.shape);
        let shape = &self.shapes[cell.shape];
        let map = &self.maps[cell.map];
        Candidate {
            variant: listing.name.clone(),
            mod_name: listing.mod_name.clone(),
            mode: shape.line_up.mode,
            players: shape.seats,
            map: map.name.clone(),
            map_tags: map.tags.clone(),
        }
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.collect::<BTreeSet<_>>().into_iter().collect()
}
