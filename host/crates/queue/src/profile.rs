//! What every game is worth to one ticket, in thousandths of a point.
//!
//! Nearly every wish is about the line-up and variant alone, or about the map alone. So a game's
//! points are kept as one number for its row plus one for its column. A ticket then takes memory
//! for the rows plus the columns, and not for every cell.

use std::sync::Arc;

use crate::offer::Cell;
use crate::terms::ScoringQuery;
use crate::{Need, Offer, Wish};

/// One point, and the share of a game that grants a wish in full.
pub(crate) const WHOLE: i32 = 1000;

/// What a filter takes from a game that it rules out. No weights make up for it, and all filters
/// together do not overflow.
pub(crate) const BARRED: i32 = -(1 << 22);

/// Whether these are the points of a game that is ruled out.
pub(crate) fn is_barred(points: i32) -> bool {
    points < BARRED / 2
}

/// How far each game grants one wish, from 0 to [`WHOLE`].
#[derive(Debug)]
pub(crate) enum Term {
    /// No game grants it.
    Never,
    ByShape(Vec<i16>),
    ByMap(Vec<i16>),
    /// A row for each shape.
    ByGame(Vec<Vec<i16>>),
}

impl Term {
    /// The smallest form that gives these shares.
    pub fn new(offer: &Offer, shares: Vec<(Cell, i16)>) -> Self {
        // The shares along one axis of the grid, if they do not depend on the other.
        let along = |len: usize, index: fn(Cell) -> usize| {
            let mut line = vec![0; len];
            for (cell, share) in &shares {
                line[index(*cell)] = *share;
            }
            shares.iter().all(|(cell, share)| line[index(*cell)] == *share).then_some(line)
        };
        if let Some(by_shape) = along(offer.shapes.len(), |cell| cell.shape) {
            return Self::ByShape(by_shape);
        }
        if let Some(by_map) = along(offer.maps.len(), |cell| cell.map) {
            return Self::ByMap(by_map);
        }
        let mut rows = vec![vec![0; offer.maps.len()]; offer.shapes.len()];
        for (cell, share) in &shares {
            rows[cell.shape][cell.map] = *share;
        }
        Self::ByGame(rows)
    }

    pub fn share(&self, cell: Cell) -> i32 {
        i32::from(match self {
            Self::Never => 0,
            Self::ByShape(shares) => shares[cell.shape],
            Self::ByMap(shares) => shares[cell.map],
            Self::ByGame(rows) => rows[cell.shape][cell.map],
        })
    }
}

/// How a wish turns a game's share into points.
#[derive(Clone, Copy, Debug)]
struct Effect {
    weight: i32,
    /// Added if the game does not grant the wish at all.
    if_none: i32,
    /// Added if it grants any part of it.
    if_some: i32,
}

impl Effect {
    fn of(wish: &Wish) -> Self {
        let bar = |need| if wish.need == Some(need) { BARRED } else { 0 };
        Self {
            weight: wish.weight as i32,
            if_none: bar(Need::Required),
            if_some: bar(Need::Forbidden),
        }
    }

    fn points(self, share: i32) -> i32 {
        share * self.weight + if share == 0 { self.if_none } else { self.if_some }
    }

    fn add(self, points: &mut [i32], shares: &[i16]) {
        for (points, share) in points.iter_mut().zip(shares) {
            *points += self.points((*share).into());
        }
    }
}

/// One ticket's points for every game. Those of a game are the sum of its parts in `by_shape`,
/// `by_map` and `by_game`, and of the offer's map mask.
#[derive(Debug)]
pub(crate) struct Profile {
    by_shape: Vec<i32>,
    by_map: Vec<i32>,
    by_game: Vec<(Arc<Term>, Effect)>,
    /// The most that any game of each shape earns.
    pub best: Vec<i32>,
    /// The most that any game earns.
    pub max: i32,
    /// For each wish, unless the scoring script could not answer.
    pub terms: Vec<Option<Arc<Term>>>,
    /// What the order names that is not on offer, or cannot be scored.
    pub notes: Vec<String>,
    /// The first wish that the scoring script has yet to be asked about.
    pub awaited: Option<ScoringQuery>,
}

impl Profile {
    pub fn new(
        offer: &Offer,
        wishes: &[Wish],
        terms: Vec<Option<Arc<Term>>>,
        notes: Vec<String>,
        allows_shape: impl Fn(usize) -> bool,
        allows_map: impl Fn(usize) -> bool,
    ) -> Self {
        let bar = |is_allowed| if is_allowed { 0 } else { BARRED };
        let mut by_shape: Vec<_> = (0..offer.shapes.len()).map(allows_shape).map(bar).collect();
        let mut by_map: Vec<_> = (0..offer.maps.len()).map(allows_map).map(bar).collect();
        let mut by_game = Vec::new();
        let mut everywhere = 0;
        for (wish, term) in wishes.iter().zip(&terms) {
            let effect = Effect::of(wish);
            let Some(term) = term else {
                // A filter that cannot be checked must not let everything through.
                everywhere += bar(wish.need.is_none());
                continue;
            };
            match term.as_ref() {
                Term::Never => everywhere += effect.points(0),
                Term::ByShape(shares) => effect.add(&mut by_shape, shares),
                Term::ByMap(shares) => effect.add(&mut by_map, shares),
                Term::ByGame(_) => by_game.push((term.clone(), effect)),
            }
        }
        for points in &mut by_shape {
            *points += everywhere;
        }
        let mut profile = Self {
            by_shape,
            by_map,
            by_game,
            best: Vec::new(),
            max: BARRED,
            terms,
            notes,
            awaited: None,
        };
        profile.best = profile.best_of_shapes(offer);
        profile.max = profile.best.iter().copied().max().unwrap_or(BARRED);
        profile
    }

    /// Whether the scoring script has been asked about every wish.
    pub fn is_finished(&self) -> bool {
        self.awaited.is_none()
    }

    fn best_of_shapes(&self, offer: &Offer) -> Vec<i32> {
        // Rows and columns are then independent, so the best map is found once for each set of
        // maps.
        if self.by_game.is_empty() {
            let best_map = |map_mask: &Vec<i32>| {
                self.by_map.iter().zip(map_mask).map(|(a, b)| a + b).fold(BARRED, i32::max)
            };
            let map_masks: Vec<_> = offer.map_masks.iter().map(best_map).collect();
            return offer
                .shapes
                .iter()
                .zip(&self.by_shape)
                .map(|(shape, own)| own + map_masks[shape.map_mask])
                .collect();
        }
        let mut row = vec![0; offer.maps.len()];
        let best = |shape| {
            self.row(offer, shape, &mut row);
            row.iter().copied().fold(BARRED, i32::max)
        };
        (0..offer.shapes.len()).map(best).collect()
    }

    /// Writes the points of a shape on every map.
    pub fn row(&self, offer: &Offer, shape: usize, row: &mut [i32]) {
        let own = self.by_shape[shape];
        for ((points, map), bar) in row.iter_mut().zip(&self.by_map).zip(offer.map_mask(shape)) {
            *points = own + map + bar;
        }
        for (term, effect) in &self.by_game {
            if let Term::ByGame(rows) = term.as_ref() {
                effect.add(row, &rows[shape]);
            }
        }
    }

    pub fn points(&self, offer: &Offer, cell: Cell) -> i32 {
        let by_game: i32 =
            self.by_game.iter().map(|(term, effect)| effect.points(term.share(cell))).sum();
        self.by_shape[cell.shape]
            + self.by_map[cell.map]
            + offer.map_mask(cell.shape)[cell.map]
            + by_game
    }

    /// Points over the most points, or 1 where that is 0.
    pub fn satisfaction(&self, points: i32) -> f64 {
        if self.max > 0 { f64::from(points) / f64::from(self.max) } else { 1.0 }
    }
}
