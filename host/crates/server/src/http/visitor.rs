//! One page's visit: from its socket to the lobby, and to its match.

use std::convert::Infallible;
use std::future::pending;
use std::net::IpAddr;
use std::time::Duration;

use retick_core::log::Seat;
use retick_lobby::protocol::{Greeting, LobbyEvent};
use retick_lobby::{LobbyCommand, Notice, VisitId};

use super::page_socket::{Closed, Next, PageSocket};
use super::protocol;
use super::protocol::{Reply, Request};
use crate::lobby::{LobbyHandle, Visit, VisitorNotice};
use crate::matches::host::MatchAccess;
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::matches::view::Viewer;
use crate::quic::JoinAddressBuilder;

/// How long a visitor that was not let in waits before it is heard again.
const RETRY: Duration = Duration::from_secs(1);

pub async fn serve(
    link: PageSocket,
    address: IpAddr,
    lobby: LobbyHandle,
    addresses: JoinAddressBuilder,
) {
    let mut visitor = Visitor {
        link,
        address,
        lobby,
        addresses,
        has_greeted: false,
        visit: None,
        seat: None,
        in_match: false,
    };
    let Err(Closed) = visitor.run().await;
}

/// Passes a page's controls or motion to the match in which it has a seat.
pub fn operate(seat: Option<&(Seat, MatchSender)>, page: VisitId, request: Request) {
    let Some((seat, inbox)) = seat else { return };
    match request {
        Request::Input { held, presses, seen } => {
            inbox.send(MatchCommand::Controls(
                *seat,
                page,
                protocol::controls(held, presses, seen),
            ));
        }
        Request::Motion { motion } => inbox.send(MatchCommand::Motion(*seat, page, motion)),
        _ => {}
    }
}

struct Visitor {
    link: PageSocket,
    address: IpAddr,
    lobby: LobbyHandle,
    addresses: JoinAddressBuilder,
    has_greeted: bool,
    /// From the greeting until a dismissal.
    visit: Option<Visit>,
    seat: Option<(Seat, MatchSender)>,
    in_match: bool,
}

enum Change {
    Notice(VisitorNotice),
    Offer,
    Hall,
    Standing,
    Listings,
}

impl Visitor {
    async fn run(&mut self) -> Result<Infallible, Closed> {
        self.show(Change::Offer).await?;
        self.lobby.listings.mark_changed();
        self.lobby.waiting_room.mark_changed();
        loop {
            let LobbyHandle { offer, waiting_room: hall, listings, .. } = &mut self.lobby;
            let in_lobby = !self.in_match;
            let own = async {
                let Some(Visit { notices, ticket_status: standing, .. }) = &mut self.visit else {
                    return pending().await;
                };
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
        let command = match request {
            Request::Hello(greeting) if self.visit.is_none() => return self.enter(greeting).await,
            Request::Play(application) => LobbyCommand::Play(application),
            Request::Prefer(application) => LobbyCommand::Prefer(application),
            Request::Ready { ready } => LobbyCommand::Ready(ready),
            Request::Fetched => LobbyCommand::Fetched,
            Request::Party(request) => LobbyCommand::Party(request),
            Request::Say { text, party } => LobbyCommand::Say { text, party },
            Request::Ignore { player, ignored } => LobbyCommand::Ignore { player, ignored },
            Request::Resume { token } => LobbyCommand::Resume(token),
            Request::Watch { name } => LobbyCommand::Watch(name),
            Request::Unwatch => LobbyCommand::Unwatch,
            Request::Leave => LobbyCommand::Leave,
            Request::Input { .. } | Request::Motion { .. } => {
                if let Some(visit) = &self.visit {
                    operate(self.seat.as_ref(), visit.id, request);
                }
                return Ok(());
            }
            Request::Hello(_) | Request::Replay(_) | Request::Ack | Request::Ping { .. } => {
                return Ok(());
            }
        };
        if !std::mem::replace(&mut self.has_greeted, true) {
            self.enter(Greeting::default()).await?;
        }
        // The page may have been given a seat while its request was on the way.
        let stops_watching = matches!(command, LobbyCommand::Unwatch) && self.seat.is_none();
        if stops_watching
            || matches!(
                command,
                LobbyCommand::Play(_)
                    | LobbyCommand::Resume(_)
                    | LobbyCommand::Watch(_)
                    | LobbyCommand::Leave
            )
        {
            self.stand();
        }
        if let Some(visit) = &mut self.visit {
            visit.send(command).await;
        }
        Ok(())
    }

    async fn enter(&mut self, greeting: Greeting) -> Result<(), Closed> {
        self.has_greeted = true;
        match self.lobby.enter(greeting, Some(self.address)).await {
            Ok(visit) => self.visit = Some(visit),
            Err(error) => {
                self.link.reply(Reply::Event(&error.into())).await?;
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
                let hall = self.lobby.waiting_room.borrow_and_update().clone();
                self.link.reply(Reply::Hall(&hall)).await
            }
            Change::Standing => {
                match self
                    .visit
                    .as_mut()
                    .and_then(|visit| visit.ticket_status.borrow_and_update().clone())
                {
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

    async fn notice(
        &mut self,
        VisitorNotice { notice, access }: VisitorNotice,
    ) -> Result<(), Closed> {
        match notice {
            Notice::Event(word) => {
                if matches!(
                    word,
                    LobbyEvent::Queued { .. }
                        | LobbyEvent::Refused { .. }
                        | LobbyEvent::Left
                        | LobbyEvent::Dismissed { .. }
                ) {
                    self.stand();
                }
                self.visit.take_if(|_| matches!(word, LobbyEvent::Dismissed { .. }));
                self.link.reply(Reply::Event(&word)).await
            }
            Notice::Seated { match_name, token, seat, .. } => {
                // A match that has just ended has none, and says so next.
                let Some(MatchAccess { feed, sender }) = access else { return Ok(()) };
                self.seat = Some((seat, sender));
                self.in_match = true;
                self.link.watch(Some(Viewer::new(feed, Some(seat))));
                let [play, watch] =
                    [Some(&*token), None].map(|token| self.addresses.address(&match_name, token));
                self.link.reply(Reply::Seated { token: &token, play: &play, watch: &watch }).await
            }
            Notice::Booked { match_name, token, seat } => {
                let address = self.addresses.address(&match_name, Some(&token));
                self.link.reply(Reply::Booked { address: &address, seat }).await
            }
            Notice::Watching { match_name, .. } => {
                let Some(MatchAccess { feed, .. }) = access else { return Ok(()) };
                self.in_match = true;
                self.link.watch(Some(Viewer::new(feed, None)));
                let watch = self.addresses.address(&match_name, None);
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
        self.seat = None;
        self.in_match = false;
        self.link.watch(None);
    }
}
