//! Chat, and the other lines of the message list.

use retick_core::log::Seat;
use retick_core::text::single_line;

use super::Table;
use crate::seats::{Holder, Throttled};
use crate::wire::AuthorityMessage;
use crate::{MAX_CHAT_BYTES, Message, Motion, Refusal, Transmit, wire};

/// The most that wait for a caller that does not read them.
const MAX_UNREAD: usize = 256;

impl Table {
    pub fn handle_motion(&mut self, seat: Seat, motion: &Motion) {
        let Some(state) = self.seats.get_mut(seat.index()) else { return };
        let throttle =
            if matches!(motion, Motion::Say(_)) { &mut state.chat } else { &mut state.decisions };
        let outcome = match (throttle.count(self.time.now), motion) {
            // Whoever floods is told so once, and not for each message.
            (Throttled::Still, _) => Ok(()),
            (Throttled::Newly, _) => Err(Refusal::TooFast),
            _ if !state.is_present() => Err(Refusal::NotSeated),
            (Throttled::No, Motion::Say(text)) => self.chat(seat, text),
            (Throttled::No, _) => self.decide(seat, motion),
        };
        if let Err(refusal) = outcome {
            self.refuse(seat, refusal);
        }
    }

    fn chat(&mut self, seat: Seat, text: &str) -> Result<(), Refusal> {
        let state = &self.seats[seat.index()];
        match single_line(text) {
            _ if state.muted => return Err(Refusal::Muted),
            _ if text.len() > MAX_CHAT_BYTES => return Err(Refusal::TooLong),
            text if text.is_empty() => {}
            text => self.tell(Message::Chat { seat, name: state.name.clone(), text }),
        }
        Ok(())
    }

    pub fn announce(&mut self, text: &str) {
        self.tell(Message::Announcement(single_line(
            &text[..text.floor_char_boundary(4 * MAX_CHAT_BYTES)],
        )));
    }

    /// Sends a line to everyone in this game.
    pub(super) fn tell(&mut self, message: Message) {
        self.broadcast(&AuthorityMessage::Message(message.clone()));
        self.keep(None, message);
    }

    pub(super) fn broadcast(&mut self, message: &AuthorityMessage) {
        let bytes = wire::encode(message);
        self.transmits.extend(
            self.followers.keys().map(|&connection| (connection, Transmit::Message(bytes.clone()))),
        );
    }

    pub(super) fn refuse(&mut self, seat: Seat, refusal: Refusal) {
        let message = Message::Refused(refusal);
        match self.seats[seat.index()].holder {
            Holder::Remote(connection) => {
                let bytes = wire::encode(&AuthorityMessage::Message(message));
                self.transmits.push_back((connection, Transmit::Message(bytes)));
            }
            _ => self.keep(Some(seat), message),
        }
    }

    fn keep(&mut self, to: Option<Seat>, message: Message) {
        if !self.is_relayed() {
            self.messages.push_back((to, message));
            self.messages.drain(..self.messages.len().saturating_sub(MAX_UNREAD));
        }
    }
}
