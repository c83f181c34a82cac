//! One page's visit: from its socket to the lobby, and to its match.

use std::future::pending;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::door::Signpost;
use super::link::{Closed, Link, Next};
use super::lobby::{Errand, LobbyHandle, Notice};
use super::protocol::{self, Offer, Reply, Request, TicketForm, WishForm};
use super::runner::{Command, Inbox};
use super::view::Viewer;
use crate::log::{LeaveReason, MAX_NAME_BYTES, Seat};
use crate::queue::old::{Ticket, TicketId, Wish};
use crate::{Comparison, Condition};

pub async fn serve(link: Link, id: TicketId, lobby: LobbyHandle, signpost: Signpost, offer: &Offer) {
    let mut visitor =
        Visitor { link, id, lobby, signpost, notices: unbounded_channel().1, seat: None, in_match: false };
    let Err(Closed) = visitor.run(offer).await;
    visitor.ask(Errand::Leave(LeaveReason::Lost)).await;
}

struct Visitor {
    link: Link,
    id: TicketId,
    lobby: LobbyHandle,
    signpost: Signpost,
    /// What has come of the latest errand.
    notices: UnboundedReceiver<Notice>,
    seat: Option<(Seat, Inbox)>,
    in_match: bool,
}

impl Visitor {
    async fn run(&mut self, offer: &Offer) -> Result<std::convert::Infallible, Closed> {
        self.link.reply(Reply::Lobby(offer)).await?;
        let mut listings = self.lobby.listings();
        listings.mark_changed();
        loop {
            let notice = async {
                tokio::select! {
                    Some(notice) = self.notices.recv() => Some(notice),
                    Ok(()) = listings.changed(), if !self.in_match => None,
                    else => pending().await,
                }
            };
            match self.link.next(notice).await? {
                Next::Request(request) => self.request(request).await?,
                Next::Other(Some(notice)) => self.notice(notice).await?,
                Next::Other(None) => {
                    let matches = listings.borrow_and_update().clone();
                    self.link.reply(Reply::Matches { matches: &matches }).await?;
                }
            }
        }
    }

    async fn request(&mut self, request: Request) -> Result<(), Closed> {
        match request {
            Request::Play(form) => self.ask(Errand::Play(ticket(self.id, form))).await,
            Request::Resume { token } => self.ask(Errand::Resume(token)).await,
            Request::Watch { name } => self.ask(Errand::Watch(name)).await,
            Request::Leave => {
                self.ask(Errand::Leave(LeaveReason::Quit)).await;
                self.link.reply(Reply::Left).await?;
            }
            Request::Input { held, presses, seen } => {
                if let Some((seat, inbox)) = &self.seat {
                    inbox.send(Command::Controls(*seat, self.id, protocol::controls(held, presses, seen)));
                }
            }
            Request::Motion { motion } => {
                if let Some((seat, inbox)) = &self.seat {
                    inbox.send(Command::Motion(*seat, self.id, motion));
                }
            }
            Request::Replay(_) | Request::Ack | Request::Ping { .. } => {}
        }
        Ok(())
    }

    async fn notice(&mut self, notice: Notice) -> Result<(), Closed> {
        match notice {
            Notice::Queued { full } => self.link.reply(Reply::Queued { full }).await,
            Notice::Refused(reason) => self.link.reply(Reply::Refused { reason: &reason }).await,
            Notice::Seated { match_name, token, seat, feed, inbox } => {
                (self.seat, self.in_match) = (Some((seat, inbox)), true);
                self.link.watch(Some(Viewer::new(feed, Some(seat))));
                let [play, watch] = [Some(&*token), None].map(|token| self.signpost.address(&match_name, token));
                self.link.reply(Reply::Seated { token: &token, play: &play, watch: &watch }).await
            }
            Notice::Watching { match_name, feed } => {
                self.in_match = true;
                self.link.watch(Some(Viewer::new(feed, None)));
                let watch = self.signpost.address(&match_name, None);
                self.link.reply(Reply::Watching { name: &match_name, watch: &watch }).await
            }
            Notice::Booked { .. } => Ok(()),
            Notice::Ended(reason) => {
                // A page that has fallen behind must still learn the outcome.
                self.link.catch_up().await?;
                self.stand();
                self.link.reply(Reply::Ended { reason: &reason }).await
            }
        }
    }

    async fn ask(&mut self, errand: Errand) {
        self.stand();
        self.notices = self.lobby.ask(self.id, errand).await;
    }

    fn stand(&mut self) {
        (self.seat, self.in_match) = (None, false);
        self.link.watch(None);
    }
}

pub fn ticket(id: TicketId, form: TicketForm) -> Ticket {
    let wish = |WishForm { attribute, weight, comparison, number, name }| {
        let condition = match (number, name) {
            (Some(number), _) => Condition::Number(comparison.unwrap_or(Comparison::Equal), number),
            (None, Some(name)) => Condition::Name(name),
            (None, None) => Condition::None,
        };
        Wish { attribute, condition, weight }
    };
    Ticket {
        id,
        name: tidy_name(&form.name).unwrap_or_else(|| format!("Guest {}", id.0)),
        variant: form.variant,
        wishes: form.wishes.into_iter().map(wish).collect(),
        wait_for_person: form.wait_for_person,
    }
}

/// A name on one line, without the marks that would turn the text round it backwards.
fn tidy_name(name: &str) -> Option<String> {
    let unwanted = |letter: char| {
        letter.is_whitespace()
            || letter.is_control()
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    let name = name.split(unwanted).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    (!name.is_empty()).then(|| name[..name.floor_char_boundary(MAX_NAME_BYTES)].into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_one_short_line() {
        assert_eq!(tidy_name("  Zoë\r\n\u{202e}<b>\0 "), Some("Zoë <b>".into()));
        assert_eq!(tidy_name(&"€".repeat(100)), Some("€".repeat(21)));
        assert_eq!(tidy_name(" \t"), None);
    }
}
