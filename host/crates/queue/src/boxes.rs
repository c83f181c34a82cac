//! Start boxes: where on a map each team begins.

use std::fmt;
use std::str::FromStr;

use retick_core::log::MAX_SEATS;
use retick_core::text::printable;
use retick_script::Mode;
use retick_sim::{Launch, Rect};
use serde::{Deserialize, Serialize};

/// What a layout is for. It reads and prints as `ffa`, or as `2 teams` and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum TeamMode {
    /// Each against all, with any number of players.
    Ffa,
    /// So many teams. One against one is two.
    Teams(u32),
}

/// A box for each team, as x, y, width and height in the map's units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout(pub Vec<[f32; 4]>);

/// Text that names no team mode. It holds that text, made printable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the team mode `{0}` is not `ffa`, or from `1 teams` to `{MAX_SEATS} teams`")]
pub struct ParseTeamModeError(String);

/// Why a [`Layout`] does not suit a map and a team mode.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum LayoutError {
    #[error("{teams} teams need {teams} boxes, and there are {boxes}")]
    NotOneForEachTeam { teams: u32, boxes: usize },
    #[error("a layout has 1 to {MAX_SEATS} boxes, and this has {0}")]
    BoxCount(usize),
    /// `number` counts from 1.
    #[error(
        "box {number} must have a width and a height, and lie within the map, \
         which is {width} by {height}"
    )]
    BadBox { number: usize, width: f32, height: f32 },
}

/// How often and how recently past matches used one layout.
struct LayoutUse {
    layout: Layout,
    times: usize,
    /// The position of the latest of those matches.
    last: usize,
}

impl TeamMode {
    /// The team mode of a line-up with so many teams.
    pub fn of(mode: Mode, teams: usize) -> Self {
        if mode == Mode::Ffa { Self::Ffa } else { Self::Teams(teams as u32) }
    }
}

impl fmt::Display for TeamMode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ffa => formatter.write_str("ffa"),
            Self::Teams(teams) => write!(formatter, "{teams} teams"),
        }
    }
}

impl FromStr for TeamMode {
    type Err = ParseTeamModeError;

    fn from_str(text: &str) -> Result<Self, ParseTeamModeError> {
        match text.trim().to_lowercase().trim_end_matches("teams").trim_end_matches([' ', '-']) {
            "ffa" => Ok(Self::Ffa),
            "1v1" => Ok(Self::Teams(2)),
            number => match number.parse() {
                Ok(teams) if (1..=MAX_SEATS as u32).contains(&teams) => Ok(Self::Teams(teams)),
                _ => Err(ParseTeamModeError(printable(text, 40))),
            },
        }
    }
}

impl TryFrom<String> for TeamMode {
    type Error = ParseTeamModeError;

    fn try_from(text: String) -> Result<Self, ParseTeamModeError> {
        text.parse()
    }
}

impl From<TeamMode> for String {
    fn from(mode: TeamMode) -> Self {
        mode.to_string()
    }
}

impl Layout {
    /// The boxes that a launch gives its teams, if it gives any.
    pub fn of(launch: &Launch) -> Option<Self> {
        if launch.start_boxes.is_empty() {
            return None;
        }
        Some(launch.start_boxes.iter().copied().collect())
    }

    /// The layout for a match of so many teams: the preferred one, or else the one that past
    /// matches on this map and in this team mode used most, given oldest first. The more recent
    /// wins a tie. One with too few boxes does not count.
    pub fn choose(
        preferred: Option<Self>,
        past: impl IntoIterator<Item = Self>,
        teams: usize,
    ) -> Option<Self> {
        let suffices = |layout: &Self| layout.0.len() >= teams;
        if let Some(preferred) = preferred.filter(suffices) {
            return Some(preferred);
        }
        // Layouts hold floats, so they cannot be the keys of a map.
        let mut uses = Vec::<LayoutUse>::new();
        for (position, layout) in past.into_iter().filter(suffices).enumerate() {
            match uses.iter_mut().find(|known| known.layout == layout) {
                Some(known) => {
                    known.times += 1;
                    known.last = position;
                }
                None => uses.push(LayoutUse { layout, times: 1, last: position }),
            }
        }
        uses.into_iter().max_by_key(|known| (known.times, known.last)).map(|known| known.layout)
    }

    /// Checks it against a map of this size and a team mode.
    pub fn check(&self, map_size: [f32; 2], mode: TeamMode) -> Result<(), LayoutError> {
        let boxes = self.0.len();
        if let TeamMode::Teams(teams) = mode
            && boxes != teams as usize
        {
            return Err(LayoutError::NotOneForEachTeam { teams, boxes });
        }
        if !(1..=MAX_SEATS).contains(&boxes) {
            return Err(LayoutError::BoxCount(boxes));
        }
        // A box that was drawn up to the edge may pass it by a rounding error. A NaN fails every
        // comparison, and so is refused.
        let fits = |from: f32, length: f32, side: f32| {
            from >= 0.0 && length > 0.0 && from + length <= side * 1.00001
        };
        let [width, height] = map_size;
        for (number, &[x, y, across, down]) in (1..).zip(&self.0) {
            if !fits(x, across, width) || !fits(y, down, height) {
                return Err(LayoutError::BadBox { number, width, height });
            }
        }
        Ok(())
    }

    /// Gives a launch's teams these boxes, in place of their map's own.
    pub fn apply(&self, launch: &mut Launch) {
        launch.start_boxes = self.areas().take(MAX_SEATS).collect();
    }

    /// The boxes as rectangles.
    pub fn areas(&self) -> impl Iterator<Item = Rect> {
        self.0
            .iter()
            .map(|&[x, y, width, height]| Rect { min: [x, y], max: [x + width, y + height] })
    }
}

impl FromIterator<Rect> for Layout {
    fn from_iter<I: IntoIterator<Item = Rect>>(rects: I) -> Self {
        Self(
            rects
                .into_iter()
                .map(|Rect { min, max }| [min[0], min[1], max[0] - min[0], max[1] - min[1]])
                .collect(),
        )
    }
}
