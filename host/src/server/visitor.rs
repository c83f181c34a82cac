//! One page's visit: from its socket to the lobby, and to its seat's pad.

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::link::{Closed, Link, Next};
use super::lobby::{Errand, LobbyHandle, Notice};
use super::pad::Pad;
use super::protocol::{Offer, Reply, Request, TicketForm, WishForm};
use super::view::Viewer;
use crate::log::{Action, LeaveReason, MAX_NAME_BYTES};
use crate::queue::{Ticket, TicketId, Wish};
use crate::{Comparison, Condition};

pub async fn serve(link: Link, id: TicketId, lobby: LobbyHandle, offer: &Offer) {
    let mut visitor = Visitor { link, id, lobby, notices: unbounded_channel().1, pad: None };
    let Err(Closed) = visitor.run(offer).await;
    visitor.ask(Errand::Leave(LeaveReason::Lost)).await;
}

struct Visitor {
    link: Link,
    id: TicketId,
    lobby: LobbyHandle,
    /// What has come of the latest errand.
    notices: UnboundedReceiver<Notice>,
    pad: Option<Pad>,
}

impl Visitor {
    async fn run(&mut self, offer: &Offer) -> Result<std::convert::Infallible, Closed> {
        self.link.reply(Reply::Lobby(offer)).await?;
        loop {
            let notice = async {
                match self.notices.recv().await {
                    Some(notice) => notice,
                    None => std::future::pending().await,
                }
            };
            match self.link.next(notice).await? {
                Next::Request(request) => self.request(request).await?,
                Next::Other(notice) => self.notice(notice).await?,
            }
        }
    }

    async fn request(&mut self, request: Request) -> Result<(), Closed> {
        match request {
            Request::Play(form) => self.ask(Errand::Play(ticket(self.id, form))).await,
            Request::Resume { token } => self.ask(Errand::Resume(token)).await,
            Request::Leave => {
                self.ask(Errand::Leave(LeaveReason::Quit)).await;
                self.link.reply(Reply::Left).await?;
            }
            Request::Input { held, presses, seen } => {
                if let Some(pad) = &self.pad {
                    pad.operate(held.into_iter().map(Action::from), presses.into_iter().map(Action::from), seen);
                }
            }
            Request::Ack | Request::Ping { .. } => {}
        }
        Ok(())
    }

    async fn notice(&mut self, notice: Notice) -> Result<(), Closed> {
        match notice {
            Notice::Queued { full } => self.link.reply(Reply::Queued { full }).await,
            Notice::Refused(reason) => self.link.reply(Reply::Refused { reason: &reason }).await,
            Notice::Seated { token, seat, feed, pad } => {
                self.pad = Some(pad);
                self.link.watch(Some(Viewer::new(feed, Some(seat))));
                self.link.reply(Reply::Seated { token: &token }).await
            }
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
        self.pad = None;
        self.link.watch(None);
    }
}

fn ticket(id: TicketId, form: TicketForm) -> Ticket {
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
