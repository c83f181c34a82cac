//! Chat, and the other lines of the message list.

use retick_core::log::Seat;
use retick_core::text::single_line;

use super::Table;
use crate::seats::{Holder, Throttled};
use crate::wire::AuthorityMessage;
use crate::{MAX_CHAT_BYTES, Message, Motion, Refusal, Transmit, wire};

/// The most messages that wait for a caller that does not read them.
const MAX_UNREAD: usize = 256;

/// Who gets a line of chat.
enum Audience {
    Everyone,
    Team,
}

impl Table {
    pub fn handle_motion(&mut self, seat: Seat, motion: &Motion) {
        let Some(state) = self.seats.get_mut(seat.index()) else { return };
        // The limits are separate, so that a master who chats a lot can still decide.
        let throttle = match motion {
            Motion::Say(_) | Motion::SayToTeam(_) => &mut state.chat,
            Motion::Choose(_) => &mut state.choosing.0,
            _ => &mut state.decisions,
        };
        let outcome = match (throttle.count(self.time.now), motion) {
            // Whoever floods is told so once, and not for each message.
            (Throttled::Still, _) => Ok(()),
            (Throttled::Newly, _) => Err(Refusal::TooFast),
            _ if !state.is_present() => Err(Refusal::NotSeated),
            (Throttled::No, Motion::Say(text)) => self.chat(seat, text, Audience::Everyone),
            (Throttled::No, Motion::SayToTeam(text)) => self.chat(seat, text, Audience::Team),
            (Throttled::No, Motion::Choose(choice)) => state.choose(choice),
            (Throttled::No, _) => self.decide(seat, motion),
        };
        if let Err(refusal) = outcome {
            self.refuse(seat, refusal);
        }
    }

    fn chat(&mut self, seat: Seat, text: &str, audience: Audience) -> Result<(), Refusal> {
        let state = &self.seats[seat.index()];
        if state.muted {
            return Err(Refusal::Muted);
        }
        if text.len() > MAX_CHAT_BYTES {
            return Err(Refusal::TooLong);
        }
        let text = single_line(text);
        if text.is_empty() {
            return Ok(());
        }
        let name = state.name.clone();
        match audience {
            Audience::Everyone => self.send_line(Message::Chat { seat, name, text }),
            Audience::Team => {
                let message = Message::TeamChat { seat, name, text };
                for listener in self.present_team_of(seat) {
                    self.send_line_to(listener, message.clone());
                }
            }
        }
        Ok(())
    }

    /// The seats of the people on a seat's team, with its own.
    fn present_team_of(&self, own: Seat) -> Vec<Seat> {
        let team = self.seats[own.index()].team;
        let seats = (0..).map(Seat).zip(&self.seats).filter(|(seat, state)| {
            *seat == own || (team.is_some() && state.team == team && state.is_present())
        });
        seats.map(|(seat, _)| seat).collect()
    }

    pub fn set_teams(&mut self, teams: &[u32]) {
        for (state, team) in self.seats.iter_mut().zip(teams) {
            state.team = Some(*team);
        }
    }

    pub fn announce(&mut self, text: &str) {
        let text = &text[..text.floor_char_boundary(4 * MAX_CHAT_BYTES)];
        self.send_line(Message::Announcement(single_line(text)));
    }

    /// Sends a line to everyone in this game.
    pub(super) fn send_line(&mut self, message: Message) {
        self.broadcast(&AuthorityMessage::Message(message.clone()));
        self.queue_local_line(None, message);
    }

    pub(super) fn broadcast(&mut self, message: &AuthorityMessage) {
        let bytes = wire::encode(message);
        for &connection in self.peers.keys() {
            self.transmits.push_back((connection, Transmit::Message(bytes.clone())));
        }
    }

    pub(super) fn refuse(&mut self, seat: Seat, refusal: Refusal) {
        self.send_line_to(seat, Message::Refused(refusal));
    }

    fn send_line_to(&mut self, seat: Seat, message: Message) {
        match self.seats[seat.index()].holder {
            Holder::Remote(connection) => {
                let bytes = wire::encode(&AuthorityMessage::Message(message));
                self.transmits.push_back((connection, Transmit::Message(bytes)));
            }
            _ => self.queue_local_line(Some(seat), message),
        }
    }

    /// Queues a line for the local seats, or for one of them. A relayed game has none.
    fn queue_local_line(&mut self, to: Option<Seat>, message: Message) {
        if !self.is_relayed() {
            self.messages.push_back((to, message));
            self.messages.drain(..self.messages.len().saturating_sub(MAX_UNREAD));
        }
    }
}
