//! How connections and people enter and leave a game.

use retick_core::log::{LeaveReason, Seat};

use super::Table;
use crate::controls::ControlQueue;
use crate::peer_connection::{PeerConnection, Player};
use crate::seats::Holder;
use crate::wire::AuthorityMessage;
use crate::{AuthorityEvent, Closed, Connection, Message, SeatError, Transmit, wire};

impl Table {
    pub fn admit_spectator(&mut self, connection: Connection) {
        self.peers.insert(connection, PeerConnection::new(self.time, None));
    }

    pub fn admit_player(
        &mut self,
        connection: Connection,
        seat: Seat,
        name: &str,
    ) -> Result<(), SeatError> {
        self.hand_over(seat, Holder::Remote(connection))?;
        self.peers
            .insert(connection, PeerConnection::new(self.time, Some(Player::new(seat, name))));
        Ok(())
    }

    pub fn admit_local(&mut self, seat: Seat, name: &str) -> Result<(), SeatError> {
        self.hand_over(seat, Holder::Local(ControlQueue::default()))?;
        self.join(seat, name);
        Ok(())
    }

    pub fn admit_page(&mut self, connection: Connection, seat: Option<Seat>) {
        self.peers.insert(connection, PeerConnection::of_page(self.time, seat));
        let Some(seat) = seat else { return };
        if matches!(self.holder(seat), Some(Holder::Local(_))) {
            self.close_page_peer(seat);
            self.seats[seat.index()].page_peer = Some(connection);
        } else {
            // Someone has taken the seat while the page was loading.
            self.close(connection, Closed::Replaced);
        }
    }

    fn close_page_peer(&mut self, seat: Seat) {
        if let Some(connection) = self.seats.get(seat.index()).and_then(|state| state.page_peer) {
            self.close(connection, Closed::Replaced);
        }
    }

    pub(super) fn join(&mut self, seat: Seat, name: &str) {
        let state = &mut self.seats[seat.index()];
        let is_back = state.is_reported_lost && state.name == name;
        state.is_reported_lost = false;
        state.join(name);
        if is_back {
            self.send_line(Message::Back { seat, name: name.into() });
        }
    }

    /// Gives a seat a new holder, and closes the connection of the old one.
    fn hand_over(&mut self, seat: Seat, holder: Holder) -> Result<(), SeatError> {
        self.close_page_peer(seat);
        let error = SeatError { seat, seats: self.seats.len() };
        let state = self.seats.get_mut(seat.index()).ok_or(error)?;
        // The holder changes first, so that closing the old connection does not vacate the seat.
        let previous = std::mem::replace(&mut state.holder, holder);
        if let Holder::Remote(previous) = previous {
            self.close(previous, Closed::Replaced);
        }
        Ok(())
    }

    pub fn leave_local(&mut self, seat: Seat, reason: LeaveReason) {
        if matches!(self.holder(seat), Some(Holder::Local(_) | Holder::Awaited)) {
            self.vacate(seat, reason);
        }
    }

    fn vacate(&mut self, seat: Seat, reason: LeaveReason) {
        self.close_page_peer(seat);
        let state = &mut self.seats[seat.index()];
        // A person with no name yet never connected, so the others are not told.
        let is_announced = state.is_present() && !state.name.is_empty() && !self.finished;
        state.leave(reason);
        state.is_reported_lost =
            reason == LeaveReason::Lost && (state.is_reported_lost || is_announced);
        if is_announced {
            let name = state.name.clone();
            self.send_line(Message::Left { seat, name, reason });
        }
    }

    pub fn close(&mut self, connection: Connection, reason: Closed) {
        if self.peers.contains_key(&connection) {
            let close_message = wire::encode(&AuthorityMessage::Close(reason.clone()));
            self.transmits.extend([
                (connection, Transmit::Message(close_message)),
                (connection, Transmit::Close),
            ]);
            self.forget(connection, reason);
        }
    }

    /// Removes a connection without telling the peer.
    pub fn forget(&mut self, connection: Connection, reason: Closed) {
        let Some(peer) = self.peers.remove(&connection) else { return };
        let seat = peer.seat();
        // The seat may have gone to another connection already.
        if let Some(seat) = seat
            && let Holder::Remote(holder) = self.seats[seat.index()].holder
            && holder == connection
        {
            let leave_reason =
                if reason == Closed::Quit { LeaveReason::Quit } else { LeaveReason::Lost };
            self.vacate(seat, leave_reason);
        }
        if let Some(state) = self.seats.iter_mut().find(|state| state.page_peer == Some(connection))
        {
            state.page_peer = None;
            if let Holder::Local(queue) = &mut state.holder
                && let Some(player) = peer.player.filter(|player| player.has_begun)
            {
                player.hand_back(queue);
            }
        }
        self.events.push_back(AuthorityEvent::Closed { connection, seat, reason });
    }
}
