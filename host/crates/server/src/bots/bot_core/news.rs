//! What the lobby says to a member, and how that is put to them.

use std::sync::Arc;
use std::time::Duration;

use retick_lobby::protocol::{DismissCause, LobbyEvent, RatingChange, TicketForm, TicketStatus};
use retick_lobby::{LobbyCommand, TIME_TO_READ};
use retick_queue::PlayerId;

use super::commands::sentence;
use super::members::{Delivery, Member, SeatMessage};
use super::{BotCore, BotVisitId};
use crate::bots::message::{TEXT_BYTES, wrap};

const MAX_NOTED: usize = 256;

pub enum LobbyUpdate {
    Word(LobbyEvent),
    Standing(Arc<TicketStatus>),
    /// A seat is kept, which a browser opens at the `link` and a peer at the `address`.
    Booked {
        link: String,
        address: String,
    },
}

impl BotCore {
    pub fn handle_news(&mut self, visit: BotVisitId, news: LobbyUpdate, now: Duration) {
        let Some(who) = self.members.iter().position(|member| member.visit == visit) else {
            return;
        };
        match news {
            // It may have been on its way when the connection was lost.
            LobbyUpdate::Booked { link, address } => self.book(who, &link, &address, now),
            _ if !self.members[who].is_inside => {}
            LobbyUpdate::Word(word) => self.word(who, word, now),
            LobbyUpdate::Standing(standing) => self.members[who].stand(standing),
        }
    }

    fn book(&mut self, who: usize, link: &str, address: &str, now: Duration) {
        let game = self.members[who].game.take();
        let game = game.map(|game| format!(": {}", self.describe(&game))).unwrap_or_default();
        let parts = [
            format!("Your match is ready{game}. Play at {link}"),
            format!("or run: retick join \"{address}\""),
        ];
        let whole = wrap(&parts.join(" "), TEXT_BYTES);
        let lines = if whole.len() == 1 {
            whole
        } else {
            parts.iter().flat_map(|it| wrap(it, TEXT_BYTES)).collect()
        };
        let member = &mut self.members[who];
        member.stop_waiting();
        // What has yet to be said of the wait is out of date.
        member.outbox.clear();
        member.seat =
            Some(SeatMessage { lines, delivery: Delivery::Due, kept_until: now + TIME_TO_READ });
        member.active_at = now;
    }

    fn word(&mut self, who: usize, word: LobbyEvent, now: Duration) {
        let member = &mut self.members[who];
        match word {
            LobbyEvent::You { id, ticket, queued, .. } => member.introduce(id, ticket, queued),
            LobbyEvent::Queued { full } => {
                member.is_waiting = true;
                member.game = None;
                member.check_until = None;
                member.seat = None;
                if full {
                    member.tell(
                        "The server is full, so your match may have to wait for another to end.",
                    );
                }
            }
            LobbyEvent::Left => member.stop_waiting(),
            LobbyEvent::Refused { reason } => {
                member.stop_waiting();
                member.tell(format!("You are not in the queue: {reason}"));
            }
            LobbyEvent::Note { text } => {
                member.tell(sentence(&text));
                member.noted.extend((member.noted.len() < MAX_NOTED).then_some(text));
            }
            LobbyEvent::Dismissed { cause, reason } => {
                let hint = if cause == DismissCause::Uninvited {
                    " Send `!invite CODE` first."
                } else {
                    ""
                };
                member.stop_waiting();
                member.seat = None;
                member.tell(sentence(&reason) + hint);
                self.depart(who);
            }
            LobbyEvent::ReadyCheck { .. } if member.is_always_ready => {
                self.ask(who, LobbyCommand::Ready(true))
            }
            LobbyEvent::ReadyCheck { game, seconds } => {
                let game = self.describe(&game);
                let member = &mut self.members[who];
                member.check_until =
                    Some(now + Duration::try_from_secs_f64(seconds).unwrap_or_default());
                member.tell(format!(
                    "A match is found: {game}. Send `!ready` within {seconds:.0} s, or `!decline`."
                ));
                member.is_urgent = true;
            }
            LobbyEvent::Found { game, .. } => member.game = Some(game),
            LobbyEvent::Rated(RatingChange { r#mod: name, before, after, .. }) => {
                member.tell(format!(
                    "Your rating in {name} has gone from {:.1} to {:.1}.",
                    before.mean, after.mean
                ));
            }
            _ => {}
        }
    }
}

impl Member {
    /// The lobby says what their ticket is when they enter, and after each that they hand in.
    fn introduce(&mut self, id: PlayerId, ticket: TicketForm, is_queued: bool) {
        let is_entering = self.player.replace(id).is_none();
        if std::mem::take(&mut self.has_guessed) {
            self.tell("The code is accepted. You can queue now.");
        }
        if let Some((asked, is_always_ready)) = self.asked.take_if(|_| !is_entering)
            && (asked == ticket
                || TicketForm { variants: ticket.variants.clone(), ..asked } == ticket)
        {
            self.is_always_ready = is_always_ready;
        }
        if is_entering && self.is_waiting && !is_queued {
            self.stop_waiting();
            self.tell("You are no longer in the queue, as I was away. Please queue again.");
        }
        self.is_waiting = is_queued;
        self.is_engaged = self.is_engaged || is_queued;
        if is_queued && self.asked.is_none() {
            let deadline =
                ticket.deadline.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            let mut order = ticket.into_order(deadline.unwrap_or_default());
            order.always_ready = self.is_always_ready;
            self.tell(format!("You are in the queue: {order}"));
        }
    }

    /// Tells them, once, of each thing in their ticket that can never be granted.
    fn stand(&mut self, standing: Arc<TicketStatus>) {
        if !self.is_waiting {
            return;
        }
        let mut notes = standing.status.notes.clone();
        if notes.is_empty() && standing.status.max_points.is_none_or(|points| points < 0.0) {
            notes.push(standing.status.reason.clone());
        }
        for note in &notes {
            if !self.noted.contains(note) {
                self.tell(sentence(note));
            }
        }
        self.noted = notes;
        self.standing = Some(standing);
    }
}
