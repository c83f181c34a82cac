//! Turns what the lobby sends a member into private messages.

use std::sync::Arc;
use std::time::Duration;

use retick_lobby::protocol::{DismissCause, LobbyEvent, RatingChange, TicketForm, TicketStatus};
use retick_lobby::{LobbyCommand, TIME_TO_READ};
use retick_queue::PlayerId;

use super::commands::sentence;
use super::members::{Delivery, Member, PendingTicket, SeatMessage};
use super::{BotCore, BotVisitId};
use crate::bots::message::{TEXT_BYTES, wrap};

const MAX_SENT_NOTES: usize = 256;

/// What the lobby sends to one visit.
pub enum LobbyUpdate {
    Event(LobbyEvent),
    TicketStatus(Arc<TicketStatus>),
    /// A seat is kept, which a browser opens at the `link` and a peer at the `address`.
    Booked {
        link: String,
        address: String,
    },
}

impl BotCore {
    pub fn handle_update(&mut self, visit: BotVisitId, update: LobbyUpdate, now: Duration) {
        let Some(index) = self.members.iter().position(|member| member.visit == visit) else {
            return;
        };
        match update {
            // A seat counts even if the visit has ended, as it may have been on its way when the
            // connection was lost.
            LobbyUpdate::Booked { link, address } => self.book_seat(index, &link, &address, now),
            _ if !self.members[index].is_in_lobby => {}
            LobbyUpdate::Event(event) => self.handle_lobby_event(index, event, now),
            LobbyUpdate::TicketStatus(latest) => self.members[index].update_ticket_status(latest),
        }
    }

    /// Prepares the message with a seat's addresses.
    fn book_seat(&mut self, index: usize, link: &str, address: &str, now: Duration) {
        let game = self.members[index].game.take();
        let game = game.map(|game| format!(": {}", self.describe(&game))).unwrap_or_default();
        let parts = [
            format!("Your match is ready{game}. Play at {link}"),
            format!("or run: retick join \"{address}\""),
        ];
        let whole = wrap(&parts.join(" "), TEXT_BYTES);
        // A long message is divided between its two parts, so that an address is not cut in two.
        let lines = if whole.len() == 1 {
            whole
        } else {
            parts.iter().flat_map(|part| wrap(part, TEXT_BYTES)).collect()
        };
        let member = &mut self.members[index];
        member.stop_waiting();
        // What has yet to be said of the wait is out of date.
        member.outbox.clear();
        member.seat = Some(SeatMessage {
            lines,
            delivery: Delivery::Due,
            kept_until: now + TIME_TO_READ,
            is_repeat: false,
        });
        member.active_at = now;
    }

    fn handle_lobby_event(&mut self, index: usize, event: LobbyEvent, now: Duration) {
        let member = &mut self.members[index];
        match event {
            LobbyEvent::You { id, ticket, queued, .. } => {
                member.handle_own_ticket(id, ticket, queued)
            }
            LobbyEvent::Queued { full } => {
                member.is_waiting = true;
                member.game = None;
                member.check_until = None;
                member.seat = None;
                if full {
                    member.send_private(
                        "The server is full, so your match may have to wait for another to end.",
                    );
                }
            }
            LobbyEvent::Left => member.stop_waiting(),
            LobbyEvent::Refused { reason } => {
                member.stop_waiting();
                member.send_private(format!("You are not in the queue: {reason}"));
            }
            LobbyEvent::Note { text } => {
                member.send_private(sentence(&text));
                if member.sent_notes.len() < MAX_SENT_NOTES {
                    member.sent_notes.push(text);
                }
            }
            LobbyEvent::Dismissed { cause, reason } => {
                let hint = if cause == DismissCause::Uninvited {
                    " Send `!invite CODE` first."
                } else {
                    ""
                };
                member.stop_waiting();
                member.seat = None;
                member.send_private(sentence(&reason) + hint);
                self.end_visit(index);
            }
            LobbyEvent::ReadyCheck { .. } if member.is_always_ready => {
                self.send_to_lobby(index, LobbyCommand::Ready(true))
            }
            LobbyEvent::ReadyCheck { game, seconds } => {
                let game = self.describe(&game);
                let member = &mut self.members[index];
                member.check_until =
                    Some(now + Duration::try_from_secs_f64(seconds).unwrap_or_default());
                member.send_private(format!(
                    "A match is found: {game}. Send `!ready` within {seconds:.0} s, or `!decline`."
                ));
                member.is_urgent = true;
            }
            LobbyEvent::Found { game, .. } => member.game = Some(game),
            LobbyEvent::Rated(RatingChange { r#mod: name, before, after, .. }) => {
                member.send_private(format!(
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
    fn handle_own_ticket(&mut self, id: PlayerId, ticket: TicketForm, is_queued: bool) {
        let is_entering = self.player.replace(id).is_none();
        if self.has_sent_invite {
            self.has_sent_invite = false;
            self.send_private("The code is accepted. You can queue now.");
        }
        // The first event of a visit describes the old ticket. A later one shows whether the new
        // one was taken, apart from the variants that the lobby fills in for `!play`.
        if !is_entering
            && let Some(PendingTicket { ticket: sent, is_always_ready }) =
                self.pending_ticket.take()
            && (sent == ticket
                || TicketForm { variants: ticket.variants.clone(), ..sent } == ticket)
        {
            self.is_always_ready = is_always_ready;
        }
        if is_entering && self.is_waiting && !is_queued {
            self.stop_waiting();
            self.send_private("You are no longer in the queue, as I was away. Please queue again.");
        }
        self.is_waiting = is_queued;
        self.is_engaged = self.is_engaged || is_queued;
        if is_queued && self.pending_ticket.is_none() {
            let deadline =
                ticket.deadline.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
            let mut order = ticket.into_order(deadline.unwrap_or_default());
            order.always_ready = self.is_always_ready;
            self.send_private(format!("You are in the queue: {order}"));
        }
    }

    /// Tells them, once, of each thing in their ticket that can never be granted.
    fn update_ticket_status(&mut self, latest: Arc<TicketStatus>) {
        if !self.is_waiting {
            return;
        }
        let mut notes = latest.status.notes.clone();
        if notes.is_empty() && latest.status.max_points.is_none_or(|points| points < 0.0) {
            notes.push(latest.status.reason.clone());
        }
        for note in &notes {
            if !self.sent_notes.contains(note) {
                self.send_private(sentence(note));
            }
        }
        self.sent_notes = notes;
        self.ticket_status = Some(latest);
    }
}
