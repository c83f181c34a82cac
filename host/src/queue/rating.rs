//! Weng-Lin ratings, and how far apart they may be in one match.

use serde::{Deserialize, Serialize};

use super::Listing;
use super::pool::{Entry, Time};

/// How well someone plays.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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

#[cfg(feature = "server")]
impl Rating {
    /// Everyone's rating after a match, given each team's ratings and its rank: 0 for the winners, and equal for a tie.
    /// Without a rank for each team, nothing changes. It needs the feature `server`.
    pub fn after_match(teams: &[Vec<Self>], ranks: &[u32]) -> Vec<Vec<Self>> {
        use skillratings::MultiTeamOutcome;
        use skillratings::weng_lin::{WengLinConfig, WengLinRating, weng_lin_multi_team};

        if teams.len() != ranks.len() {
            return teams.into();
        }
        let theirs = |own: &Self| WengLinRating { rating: own.mean, uncertainty: own.deviation };
        let ours = |theirs: WengLinRating| Self { mean: theirs.rating, deviation: theirs.uncertainty };
        let before: Vec<Vec<_>> = teams.iter().map(|team| team.iter().map(theirs).collect()).collect();
        let ranks = ranks.iter().map(|rank| MultiTeamOutcome::new(*rank as usize));
        let ranked: Vec<_> = before.iter().map(Vec::as_slice).zip(ranks).collect();
        let after = weng_lin_multi_team(&ranked, &WengLinConfig::new());
        after.into_iter().map(|team| team.into_iter().map(ours).collect()).collect()
    }
}

/// The ratings that a ticket reaches: half its window to each side. Tickets may play together if these all meet.
pub(super) fn reach(entry: &Entry, listing: &Listing, at: Time) -> [f64; 2] {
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
pub(super) fn are_close<'a>(entries: impl Iterator<Item = &'a Entry>, listing: &Listing, at: Time) -> bool {
    let meet = |[low, high]: [f64; 2], [from, to]: [f64; 2]| [low.max(from), high.min(to)];
    let reaches = entries.map(|entry| reach(entry, listing, at));
    listing.rating_window.is_none() || reaches.reduce(meet).is_none_or(|[low, high]| low <= high)
}
