//! The queue as rooms: a standing room for each variant, and an open room for each game that people
//! are gathering for.
//!
//! Rooms are a view. Their guests stay in the one pool, and so do those who join directly, as
//! tickets that accept nothing else.

use std::collections::BTreeMap;
use std::time::Duration;

use retick_script::Mode;
use serde::{Deserialize, Serialize};

use crate::offer::Cell;
use crate::pool::{duration, time};
use crate::{Game, Offer, Queue, TicketId};

/// Names a room: `VARIANT` for a standing room, and `VARIANT/MODE/MAP` for an open one, which may
/// grow.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct RoomId(pub String);

/// People who are gathering for a game.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Room {
    /// What to put in [`Order::room`](crate::Order::room) to join it.
    pub id: RoomId,
    /// The variant's name.
    pub variant: String,
    /// The game that an open room is closest to. A standing room has none.
    pub game: Option<Game>,
    /// The tickets that the queue has put here, and may move.
    pub guests: Vec<TicketId>,
    /// The tickets that have joined this room directly.
    pub joined: Vec<TicketId>,
    /// The people on all those tickets.
    pub players: usize,
    /// The seconds until its game starts at the latest, once that is ready and only waits for more.
    pub starts_in: Option<f64>,
}

impl RoomId {
    fn of(game: &Game) -> Self {
        Self(format!("{}/{}/{}", game.variant, game.mode, game.map))
    }

    pub(super) fn map(&self) -> Option<&str> {
        self.0.splitn(3, '/').nth(2)
    }

    pub(super) fn has_line_up(&self, variant: &str, mode: Mode) -> bool {
        let mut parts = self.0.split('/');
        parts.next() == Some(variant) && parts.next().is_none_or(|own| own == mode.to_string())
    }
}

pub(super) fn is_in_room(offer: &Offer, cell: Cell, room: &RoomId) -> bool {
    room.map().is_none_or(|map| map == offer.maps[cell.map].name)
        && room.has_line_up(&offer.listing(cell.shape).name, offer.shapes[cell.shape].line_up.mode)
}

impl Queue {
    /// Every variant's standing room, and then the open rooms, fullest first. A ticket is in the
    /// open room of the game that it is closest to playing, of those that it accepts now, and in
    /// the standing room of that game's variant.
    pub fn rooms(&self, now: Duration) -> Vec<Room> {
        let now = time(now);
        let offer = &self.pool.offer;
        let empty = |id, variant: &str, game| Room {
            id,
            variant: variant.into(),
            game,
            guests: Vec::new(),
            joined: Vec::new(),
            players: 0,
            starts_in: None,
        };
        let standing = offer
            .listings()
            .iter()
            .map(|listing| empty(RoomId(listing.name.clone()), &listing.name, None));
        let mut rooms: Vec<_> = standing.collect();
        let mut open = BTreeMap::new();
        for (slot, entry) in self.pool.iter() {
            let hold = self.holds.iter().find(|hold| hold.members.contains(&entry.ticket.id));
            let nearest = || self.nearest(slot, now, false).map(|(cell, _)| cell);
            let Some(cell) = hold.map(|hold| hold.cell).or_else(nearest) else { continue };
            let game = offer.game(cell);
            let room = open
                .entry(RoomId::of(&game))
                .or_insert_with_key(|id| empty(id.clone(), &game.variant, Some(game.clone())));
            if let Some(hold) = hold {
                room.game = Some(game);
                room.starts_in = Some(duration(hold.until - now).as_secs_f64());
            }
            // The standing rooms are in the order of the listings.
            for room in [room, &mut rooms[offer.shapes[cell.shape].listing]] {
                let is_direct = entry.ticket.order.room.as_ref() == Some(&room.id);
                let tickets = if is_direct { &mut room.joined } else { &mut room.guests };
                tickets.push(entry.ticket.id);
                room.players += entry.ticket.members.len();
            }
        }
        let mut open: Vec<_> = open.into_values().collect();
        open.sort_by_key(|room| std::cmp::Reverse(room.players));
        rooms.extend(open);
        rooms
    }
}
