//! The thread that does all of a client's waiting: in the queue, for a peer's connection, and on
//! the socket that brings views.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender, channel, sync_channel};
use std::time::Instant;

use anyhow::{Result, ensure};
use retick_core::log::Seat;
use retick_net::quic::{self, JoinAddress, JoinError};
use retick_script::Engine;
use retick_view::protocol::{MatchSetup, MatchStatus};
use serde_json::Value;

use super::booking::{self, LEAVE_TIMEOUT, Waiter, WayIn};
use super::options::{greeting, peer_options};
use super::server_url::ServerUrl;
use super::view_link::ViewLink;
use super::view_socket::ViewSocket;
use super::{JoinOptions, is_join_address, requeue_reason};
use crate::client::LEFT;

/// A game that stops updating holds the thread up, and then the server's views, once so many
/// arrivals wait.
pub(super) const MAX_ARRIVALS: usize = 64;

/// Where a client is to go.
pub(super) struct Plan {
    engine: Engine,
    options: JoinOptions,
    destination: Destination,
}

enum Destination {
    Address(JoinAddress),
    Page(ServerUrl),
}

/// What the thread tells the client.
pub(super) enum Arrival {
    Queued(String),
    Booked,
    /// The thread's work is done, and the client plays on as this peer.
    Peer(Box<quic::Client>),
    Setup(Box<MatchSetup>, Option<Seat>),
    Status(Box<MatchStatus>),
    View(Vec<u8>),
    Ended(String),
    Failed(String),
}

/// The client's end. Dropping it makes the thread leave.
pub(super) struct Connector {
    pub arrivals: Receiver<Arrival>,
    requests: Sender<Value>,
    /// The thread sees that the client has left when it holds the only clone.
    presence: Option<Arc<()>>,
}

/// The thread's end.
pub(super) struct Channels {
    pub arrivals: SyncSender<Arrival>,
    /// For the socket that brings views.
    pub requests: Receiver<Value>,
    presence: Arc<()>,
}

impl Plan {
    /// Checks all that needs no server.
    pub fn new(engine: &Engine, url: &str, options: JoinOptions) -> Result<Self> {
        let destination = if is_join_address(url) {
            ensure!(!options.views_only, "views come from a server's page, not a join address");
            let mut address: JoinAddress = url.parse()?;
            // The token is what claims a seat.
            address.token.take_if(|_| options.spectate);
            Destination::Address(address)
        } else {
            Destination::Page(ServerUrl::new(url, options.trust.as_deref())?)
        };
        Ok(Self { engine: engine.clone(), options, destination })
    }

    /// Whether the seat comes from the server's queue, where another can be had if it is lost.
    pub fn uses_queue(&self) -> bool {
        let is_lobby = |server| ViewLink::of(server).is_none() && !self.options.spectate;
        matches!(&self.destination, Destination::Page(server) if is_lobby(server))
    }

    fn connect(&self, address: &JoinAddress) -> Result<Box<quic::Client>, JoinError> {
        let options = peer_options(self.options.data.as_deref());
        quic::Client::connect(&self.engine, address, (), options).map(Box::new)
    }

    /// Returns the last thing that the client is to be told.
    fn carry_out(&self, channels: &mut Channels) -> Result<Arrival> {
        let JoinOptions { data, invite, order, spectate, views_only, trust, .. } = &self.options;
        let server = match &self.destination {
            Destination::Address(address) => return Ok(Arrival::Peer(self.connect(address)?)),
            Destination::Page(server) => server,
        };
        let greeting = greeting(server, data.as_deref(), invite.as_deref())?;
        let link = loop {
            let way_in = if let Some(link) = ViewLink::of(server) {
                WayIn::Views(link)
            } else if *spectate {
                booking::newest_match(
                    server,
                    &greeting,
                    order.variants.first().map(|name| &**name),
                )?
            } else {
                booking::book_seat(server, greeting.clone(), &self.options.request(), channels)?
            };
            let _ = channels.arrivals.send(Arrival::Booked);
            match way_in {
                WayIn::Views(link) => break link,
                WayIn::Peer(address) if *views_only => break address.into(),
                WayIn::Peer(address) => match self.connect(&address) {
                    Ok(peer) => return Ok(Arrival::Peer(peer)),
                    // Some networks and systems block UDP, and the page's socket has worked.
                    Err(JoinError::Unreachable(_) | JoinError::System(_)) => break address.into(),
                    Err(JoinError::Closed(closed))
                        if self.uses_queue() && requeue_reason(&closed).is_some() => {}
                    Err(error) => return Err(error.into()),
                },
            }
        };
        let socket = ViewSocket { server, greeting, link, trust: trust.as_deref(), channels };
        socket.run().map(Arrival::Ended)
    }
}

impl Connector {
    pub fn start(plan: Plan) -> std::io::Result<Self> {
        let (arrival_sender, arrivals) = sync_channel(MAX_ARRIVALS);
        let (requests, request_receiver) = channel();
        let presence = Arc::new(());
        let mut channels = Channels {
            arrivals: arrival_sender,
            requests: request_receiver,
            presence: presence.clone(),
        };
        std::thread::Builder::new().name("client".into()).spawn(move || {
            let last = match plan.carry_out(&mut channels) {
                Ok(last) => last,
                Err(_) if channels.has_given_up() => Arrival::Ended(LEFT.into()),
                Err(error) => Arrival::Failed(format!("{error:#}")),
            };
            let _ = channels.arrivals.send(last);
        })?;
        Ok(Self { arrivals, requests, presence: Some(presence) })
    }

    pub fn send(&self, request: Value) {
        // The thread has gone only if the client is about to learn why.
        let _ = self.requests.send(request);
    }

    pub fn leave(&mut self) {
        self.presence = None;
    }

    pub fn has_left(&self) -> bool {
        self.presence.is_none()
    }
}

impl Drop for Connector {
    /// Gives the thread a moment to tell the server, in case the process is about to end.
    fn drop(&mut self) {
        self.leave();
        let deadline = Instant::now() + LEAVE_TIMEOUT;
        while let Some(left) = deadline.checked_duration_since(Instant::now())
            && self.arrivals.recv_timeout(left).is_ok()
        {}
    }
}

impl Waiter for Channels {
    fn explain(&mut self, reason: &str) {
        // A newer reason will come, so this one must not hold up the answers to pings.
        let _ = self.arrivals.try_send(Arrival::Queued(reason.into()));
    }

    fn has_given_up(&self) -> bool {
        Arc::strong_count(&self.presence) == 1
    }
}
