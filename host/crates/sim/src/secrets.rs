//! Who may see an entity or an event that a script has made secret.

use retick_core::log::Seat;

use crate::{Entity, Match, Player};

/// The component that makes an entity secret, and its fields.
pub const COMPONENT: &str = "retick.secret";
pub const SHAPE: &str = "{seats: uint×2, teams: uint×2}";

/// The seats that may see a secret. No spectator may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Audience(u64);

impl Audience {
    /// Those whom a row of the component names, unless the row has another length.
    pub(crate) fn of(row: &[u32], players: &[Player]) -> Option<Self> {
        let &[seats_low, seats_high, teams_low, teams_high] = row else { return None };
        let mut seats = u64::from(seats_low) | u64::from(seats_high) << 32;
        let teams = u64::from(teams_low) | u64::from(teams_high) << 32;
        // A launch has at most 64 seats, and no more teams than seats.
        for (seat, player) in players.iter().enumerate() {
            seats |= (teams >> player.team & 1) << seat;
        }
        Some(Self(seats))
    }

    /// Whether it has this seat. A spectator has none.
    pub fn includes(self, seat: Option<Seat>) -> bool {
        seat.is_some_and(|seat| self.0.unbounded_shr(seat.0.into()) & 1 == 1)
    }
}

impl Match {
    /// Each entity that is secret now, in rising order, with those who may see it.
    pub fn secrets(&self) -> impl Iterator<Item = (Entity, Audience)> {
        let column = self.live.state.setup.plan.secret.map(|index| &self.columns()[index]);
        let rows = column.into_iter().flat_map(|column| column.rows());
        rows.filter_map(|(entity, row)| Some((entity, Audience::of(row.words(), self.players())?)))
    }
}
