//! One page's visit: from its socket to the lobby, and to its match.

use std::convert::Infallible;
use std::future::pending;
use std::net::IpAddr;
use std::time::Duration;

use super::door::Signpost;
use super::link::{Closed, Link, Next};
use super::lobby::{Errand, LobbyHandle, Notice, Rebuff, Visit};
use super::protocol::{self, Greeting, Reply, Request, Word};
use super::runner::{Command, Inbox};
use super::view::Viewer;
use crate::log::Seat;
use crate::queue::TicketId;

/// How long a visitor that was not let in waits before it is heard again.
const RETRY: Duration = Duration::from_secs(1);

pub async fn serve(link: Link, address: IpAddr, lobby: LobbyHandle, signpost: Signpost) {
    let mut visitor =
        Visitor { link, address, lobby, signpost, has_greeted: false, visit: None, seat: None, in_match: false };
    let Err(Closed) = visitor.run().await;
}

/// Passes a page's controls or motion to the match in which it has a seat.
pub fn operate(seat: Option<&(Seat, Inbox)>, page: TicketId, request: Request) {
    let Some((seat, inbox)) = seat else { return };
    match request {
        Request::Input { held, presses, seen } => {
            inbox.send(Command::Controls(*seat, page, protocol::controls(held, presses, seen)));
        }
        Request::Motion { motion } => inbox.send(Command::Motion(*seat, page, motion)),
        _ => {}
    }
}

struct Visitor {
    link: Link,
    address: IpAddr,
    lobby: LobbyHandle,
    signpost: Signpost,
    has_greeted: bool,
    /// From the greeting until a dismissal.
    visit: Option<Visit>,
    seat: Option<(Seat, Inbox)>,
    in_match: bool,
}

enum Change {
    Notice(Notice),
    Offer,
    Hall,
    Standing,
    Listings,
}

impl Visitor {
    async fn run(&mut self) -> Result<Infallible, Closed> {
        self.show(Change::Offer).await?;
        self.lobby.listings.mark_changed();
        self.lobby.hall.mark_changed();
        loop {
            let (LobbyHandle { offer, hall, listings, .. }, in_lobby) = (&mut self.lobby, !self.in_match);
            let own = async {
                let Some(Visit { notices, standing, .. }) = &mut self.visit else { return pending().await };
                tokio::select! {
                    biased;
                    Some(notice) = notices.recv() => Change::Notice(notice),
                    Ok(()) = hall.changed(), if in_lobby => Change::Hall,
                    Ok(()) = standing.changed(), if in_lobby => Change::Standing,
                    Ok(()) = listings.changed(), if in_lobby => Change::Listings,
                    else => pending().await,
                }
            };
            // The games are public, so they need no greeting. A match's name lets anyone watch it.
            let change = async {
                tokio::select! {
                    biased;
                    change = own => change,
                    Ok(()) = offer.changed() => Change::Offer,
                }
            };
            match self.link.next(change).await? {
                Next::Request(request) => self.request(request).await?,
                Next::Other(change) => self.show(change).await?,
            }
        }
    }

    async fn request(&mut self, request: Request) -> Result<(), Closed> {
        let errand = match request {
            Request::Hello(greeting) if self.visit.is_none() => return self.enter(greeting).await,
            Request::Play(application) => Errand::Play(application),
            Request::Prefer(application) => Errand::Prefer(application),
            Request::Ready { ready } => Errand::Ready(ready),
            Request::Fetched => Errand::Fetched,
            Request::Party(request) => Errand::Party(request),
            Request::Say { text, party } => Errand::Say { text, party },
            Request::Ignore { player, ignored } => Errand::Ignore { player, ignored },
            Request::Resume { token } => Errand::Resume(token),
            Request::Watch { name } => Errand::Watch(name),
            Request::Unwatch => Errand::Unwatch,
            Request::Leave => Errand::Leave,
            Request::Input { .. } | Request::Motion { .. } => {
                if let Some(visit) = &self.visit {
                    operate(self.seat.as_ref(), visit.id, request);
                }
                return Ok(());
            }
            Request::Hello(_) | Request::Replay(_) | Request::Ack | Request::Ping { .. } => return Ok(()),
        };
        if !std::mem::replace(&mut self.has_greeted, true) {
            self.enter(Greeting::default()).await?;
        }
        // The page may have been given a seat while its request was on the way.
        let stops_watching = matches!(errand, Errand::Unwatch) && self.seat.is_none();
        if stops_watching || matches!(errand, Errand::Play(_) | Errand::Resume(_) | Errand::Watch(_) | Errand::Leave) {
            self.stand();
        }
        if let Some(visit) = &mut self.visit {
            visit.ask(errand).await;
        }
        Ok(())
    }

    async fn enter(&mut self, greeting: Greeting) -> Result<(), Closed> {
        self.has_greeted = true;
        match self.lobby.enter(greeting, Some(self.address)).await {
            Ok(visit) => self.visit = Some(visit),
            Err(Rebuff { cause, reason }) => {
                self.link.reply(Reply::Word(&Word::Dismissed { cause, reason })).await?;
                // Invite codes must not be quick to guess.
                tokio::time::sleep(RETRY).await;
            }
        }
        Ok(())
    }

    async fn show(&mut self, change: Change) -> Result<(), Closed> {
        match change {
            Change::Notice(notice) => self.notice(notice).await,
            Change::Offer => {
                let offer = self.lobby.offer.borrow_and_update().clone();
                self.link.reply(Reply::Lobby(&offer)).await
            }
            Change::Hall => {
                let hall = self.lobby.hall.borrow_and_update().clone();
                self.link.reply(Reply::Hall(&hall)).await
            }
            Change::Standing => {
                match self.visit.as_mut().and_then(|visit| visit.standing.borrow_and_update().clone()) {
                    Some(standing) => self.link.reply(Reply::Standing(&standing)).await,
                    None => Ok(()),
                }
            }
            Change::Listings => {
                let matches = self.lobby.listings.borrow_and_update().clone();
                self.link.reply(Reply::Matches { matches: &matches }).await
            }
        }
    }

    async fn notice(&mut self, notice: Notice) -> Result<(), Closed> {
        match notice {
            Notice::Word(word) => {
                if matches!(word, Word::Queued { .. } | Word::Refused { .. } | Word::Left | Word::Dismissed { .. }) {
                    self.stand();
                }
                self.visit.take_if(|_| matches!(word, Word::Dismissed { .. }));
                self.link.reply(Reply::Word(&word)).await
            }
            Notice::Seated { match_name, token, seat, feed, inbox } => {
                (self.seat, self.in_match) = (Some((seat, inbox)), true);
                self.link.watch(Some(Viewer::new(feed, Some(seat))));
                let [play, watch] = [Some(&*token), None].map(|token| self.signpost.address(&match_name, token));
                self.link.reply(Reply::Seated { token: &token, play: &play, watch: &watch }).await
            }
            Notice::Booked { match_name, token, seat } => {
                let address = self.signpost.address(&match_name, Some(&token));
                self.link.reply(Reply::Booked { address: &address, seat }).await
            }
            Notice::Watching { match_name, feed } => {
                self.in_match = true;
                self.link.watch(Some(Viewer::new(feed, None)));
                let watch = self.signpost.address(&match_name, None);
                self.link.reply(Reply::Watching { name: &match_name, watch: &watch }).await
            }
            Notice::Ended(reason) => {
                // A page that has fallen behind must still learn the outcome.
                self.link.catch_up().await?;
                self.stand();
                self.link.reply(Reply::Ended { reason: &reason }).await
            }
        }
    }

    fn stand(&mut self) {
        (self.seat, self.in_match) = (None, false);
        self.link.watch(None);
    }
}
