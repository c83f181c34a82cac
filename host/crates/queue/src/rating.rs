//! Weng-Lin ratings, and how far apart they may be in one match.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Listing;
use crate::pool::{Entry, Time};

/// How well someone plays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Rating {
    /// The estimate. A newcomer's is 25.
    pub mean: f64,
    /// Its standard deviation. A newcomer's is a third of that.
    pub deviation: f64,
}

/// How far apart two tickets' ratings may be. It widens with the mean of their waiting times.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RatingWindow {
    /// The difference that is allowed at once.
    pub start: f64,
    /// What each minute adds.
    #[serde(default)]
    pub per_minute: f64,
}

impl Default for Rating {
    fn default() -> Self {
        Self { mean: 25.0, deviation: 25.0 / 3.0 }
    }
}

impl Rating {
    /// No deviation falls below this, so a rating keeps following its player however much they have
    /// played.
    pub const MIN_DEVIATION: f64 = 2.5;

    /// This rating after its player has been away for so long. The deviation grows with each whole
    /// day, from the least to a newcomer's in a year.
    #[must_use]
    pub fn after_absence(self, away: Duration) -> Self {
        let newcomer = Self::default().deviation;
        let variance_per_day = (newcomer.powi(2) - Self::MIN_DEVIATION.powi(2)) / 365.0;
        let days = away.as_secs() / (24 * 3600);
        let variance =
            self.deviation.max(Self::MIN_DEVIATION).powi(2) + variance_per_day * days as f64;
        Self { deviation: variance.sqrt().min(newcomer), ..self }
    }

    /// Everyone's rating after a match, given each team's ratings and its rank: 0 for the winners,
    /// and equal for a tie. Without a rank for each team, nothing changes.
    ///
    /// A player is rated in a duel against each other team, and gets the average of those changes.
    /// Their sum would let one large match count as much as a dozen duels.
    pub fn after_match(teams: &[Vec<Self>], ranks: &[u32]) -> Vec<Vec<Self>> {
        if teams.len() != ranks.len() {
            return teams.into();
        }
        let sides: Vec<_> = teams.iter().map(|team| Self::typical(team)).collect();
        let mut after = teams.to_vec();
        for (index, team) in after.iter_mut().enumerate() {
            let Some(own_side) = sides[index] else { continue };
            let others = (0..sides.len()).filter(|other| *other != index);
            let duels: Vec<_> = others
                .filter_map(|other| Some((sides[other]?, ranks[index].cmp(&ranks[other]))))
                .collect();
            for player in team {
                // The team's strength says how likely the result was, and the player's deviation
                // how far they move.
                let side = Self { mean: own_side.mean, deviation: player.deviation };
                let results: Vec<_> = duels
                    .iter()
                    .map(|(opponent, place)| side.after_duel(*opponent, *place))
                    .collect();
                if let Some(result) = Self::typical(&results) {
                    player.mean += result.mean - side.mean;
                    player.deviation = result.deviation.max(Self::MIN_DEVIATION);
                }
            }
        }
        after
    }

    /// The rating with the average mean and variance of these, if there are any.
    fn typical(ratings: &[Self]) -> Option<Self> {
        let count = ratings.len() as f64;
        let mean = ratings.iter().map(|rating| rating.mean).sum::<f64>() / count;
        let variance = ratings.iter().map(|rating| rating.deviation.powi(2)).sum::<f64>() / count;
        (!ratings.is_empty()).then_some(Self { mean, deviation: variance.sqrt() })
    }

    /// `place` compares the player's rank with the opponent's, so less is a win.
    fn after_duel(self, opponent: Self, place: std::cmp::Ordering) -> Self {
        use skillratings::Outcomes;
        use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin};

        let outcome = match place {
            std::cmp::Ordering::Less => Outcomes::WIN,
            std::cmp::Ordering::Equal => Outcomes::DRAW,
            std::cmp::Ordering::Greater => Outcomes::LOSS,
        };
        let convert =
            |rating: Self| WengLinRating { rating: rating.mean, uncertainty: rating.deviation };
        let (after, _) =
            weng_lin(&convert(self), &convert(opponent), &outcome, &WengLinConfig::new());
        Self { mean: after.rating, deviation: after.uncertainty }
    }
}

/// A ticket's range of ratings: its mean, and half its window to each side. Tickets may play
/// together if their ranges all overlap.
pub(super) fn rating_range(entry: &Entry, listing: &Listing, at: Time) -> [f64; 2] {
    let Some(window) = listing.rating_window else { return [f64::NEG_INFINITY, f64::INFINITY] };
    let mean = total(entry, listing) / f64::from(entry.size());
    let half = (window.start + window.per_minute * (at - entry.since).max(0) as f64 / 60e9) / 2.0;
    [mean - half, mean + half]
}

/// The sum of a ticket's ratings.
pub(super) fn total(entry: &Entry, listing: &Listing) -> f64 {
    entry.ticket.members.iter().map(|member| member.rating(&listing.mod_name).mean).sum()
}

/// Whether ratings let these tickets play together.
pub(super) fn are_close<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    listing: &Listing,
    at: Time,
) -> bool {
    let meet = |[low, high]: [f64; 2], [from, to]: [f64; 2]| [low.max(from), high.min(to)];
    let ranges = entries.map(|entry| rating_range(entry, listing, at));
    listing.rating_window.is_none() || ranges.reduce(meet).is_none_or(|[low, high]| low <= high)
}
