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
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::quic::JoinAddressBuilder;

/// How long a page that was not let in waits before its next request is read.
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// Serves a page until its socket closes.
pub async fn serve(
    socket: PageSocket,
    address: IpAddr,
    lobby: LobbyHandle,
    addresses: JoinAddressBuilder,
) {
    let mut visitor = Visitor {
        socket,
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
pub fn forward_input(seat: Option<&(Seat, MatchSender)>, page: VisitId, request: Request) {
    let Some((seat, sender)) = seat else { return };
    match request {
        Request::Input { held, presses, seen } => {
            sender.send(MatchCommand::Controls(
                *seat,
                page,
                protocol::controls(held, presses, seen),
            ));
        }
        Request::Motion { motion } => sender.send(MatchCommand::Motion(*seat, page, motion)),
        _ => {}
    }
}

/// What the server knows of one page.
struct Visitor {
    socket: PageSocket,
    address: IpAddr,
    lobby: LobbyHandle,
    addresses: JoinAddressBuilder,
    has_greeted: bool,
    /// From the greeting until a dismissal.
    visit: Option<Visit>,
    seat: Option<(Seat, MatchSender)>,
    /// Whether it plays or watches, and so is not sent updates of the lobby.
    in_match: bool,
}

/// Something that the page must be told of.
enum PageUpdate {
    Notice(Box<VisitorNotice>),
    Offer,
    WaitingRoom,
    TicketStatus,
    Listings,
}

impl Visitor {
    async fn run(&mut self) -> Result<Infallible, Closed> {
        self.show(PageUpdate::Offer).await?;
        // The page has seen neither, so both are sent as soon as it has entered.
        self.lobby.listings.mark_changed();
        self.lobby.waiting_room.mark_changed();
        loop {
            let LobbyHandle { offer, waiting_room, listings, .. } = &mut self.lobby;
            let in_lobby = !self.in_match;
            let for_visit = async {
                let Some(Visit { notices, ticket_status, .. }) = &mut self.visit else {
                    return pending().await;
                };
                tokio::select! {
                    biased;
                    Some(notice) = notices.recv() => PageUpdate::Notice(Box::new(notice)),
                    Ok(()) = waiting_room.changed(), if in_lobby => PageUpdate::WaitingRoom,
                    Ok(()) = ticket_status.changed(), if in_lobby => PageUpdate::TicketStatus,
                    Ok(()) = listings.changed(), if in_lobby => PageUpdate::Listings,
                    else => pending().await,
                }
            };
            // The offer is public, so it needs no greeting. The listings do, as a match's name lets
            // anyone watch it.
            let change = async {
                tokio::select! {
                    biased;
                    change = for_visit => change,
                    Ok(()) = offer.changed() => PageUpdate::Offer,
                }
            };
            match self.socket.next(change).await? {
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
                    forward_input(self.seat.as_ref(), visit.id, request);
                }
                return Ok(());
            }
            Request::Hello(_)
            | Request::Replay(_)
            // The socket answers these itself.
            | Request::Ack
            | Request::Ping { .. }
            | Request::Predict
            | Request::StopViews
            | Request::RestartViews
            | Request::OwnComponents => return Ok(()),
        };
        // A client that sends no hello enters with the default greeting.
        if !self.has_greeted {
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
            self.leave_match();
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
                self.socket.reply(Reply::Event(&error.into())).await?;
                // Invite codes must not be quick to guess.
                tokio::time::sleep(RETRY_DELAY).await;
            }
        }
        Ok(())
    }

    async fn show(&mut self, change: PageUpdate) -> Result<(), Closed> {
        match change {
            PageUpdate::Notice(notice) => self.notice(*notice).await,
            PageUpdate::Offer => {
                let offer = self.lobby.offer.borrow_and_update().clone();
                self.socket.reply(Reply::Lobby(&offer)).await
            }
            PageUpdate::WaitingRoom => {
                let waiting_room = self.lobby.waiting_room.borrow_and_update().clone();
                self.socket.reply(Reply::Hall(&waiting_room)).await
            }
            PageUpdate::TicketStatus => {
                let Some(visit) = &mut self.visit else { return Ok(()) };
                let Some(status) = visit.ticket_status.borrow_and_update().clone() else {
                    return Ok(());
                };
                self.socket.reply(Reply::Standing(&status)).await
            }
            PageUpdate::Listings => {
                let matches = self.lobby.listings.borrow_and_update().clone();
                self.socket.reply(Reply::Matches { matches: &matches }).await
            }
        }
    }

    async fn notice(
        &mut self,
        VisitorNotice { notice, access }: VisitorNotice,
    ) -> Result<(), Closed> {
        match notice {
            Notice::Event(event) => {
                if matches!(
                    event,
                    LobbyEvent::Queued { .. }
                        | LobbyEvent::Refused { .. }
                        | LobbyEvent::Left
                        | LobbyEvent::Dismissed { .. }
                ) {
                    self.leave_match();
                }
                if matches!(event, LobbyEvent::Dismissed { .. }) {
                    self.visit = None;
                }
                self.socket.reply(Reply::Event(&event)).await
            }
            Notice::Seated { match_name, token, seat, .. } => {
                // A match that has just ended gives no access, and `Ended` follows.
                let Some((access, visit)) = access.zip(self.visit.as_ref()) else { return Ok(()) };
                self.seat = Some((seat, access.sender.clone()));
                self.in_match = true;
                self.socket.join(access, Some((seat, visit.id)));
                let play = self.addresses.address(&match_name, Some(&token));
                let watch = self.addresses.address(&match_name, None);
                self.socket.reply(Reply::Seated { token: &token, play: &play, watch: &watch }).await
            }
            Notice::Booked { match_name, is_secret, token, seat } => {
                let address = self.addresses.way_in(&match_name, Some(&token), is_secret);
                self.socket.reply(Reply::Booked { address: &address, seat }).await
            }
            Notice::Watching { match_name, is_secret, .. } => {
                let Some(access) = access else { return Ok(()) };
                self.in_match = true;
                self.socket.join(access, None);
                let watch = self.addresses.way_in(&match_name, None, is_secret);
                self.socket.reply(Reply::Watching { name: &match_name, watch: &watch }).await
            }
            Notice::Ended(reason) => {
                // A page that has fallen behind must still learn the outcome.
                self.socket.catch_up().await?;
                self.leave_match();
                self.socket.reply(Reply::Ended { reason: &reason }).await
            }
        }
    }

    fn leave_match(&mut self) {
        self.seat = None;
        self.in_match = false;
        self.socket.watch(None);
    }
}
