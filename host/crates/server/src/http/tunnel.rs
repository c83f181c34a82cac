//! The connection between a match and the peer that a page runs.
//!
//! Its packets go through the page's WebSocket, so they need no address, no token and no port of
//! their own. Datagrams take WebTransport as well while that works, as there a lost one does not
//! hold up the next.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::gauge::Gauge;
use retick_core::log::Seat;
use retick_lobby::VisitId;
use retick_net::quic::line::{Inbox, Received};
use retick_session::{Closed, Connection, Transmit};
use tokio::sync::mpsc;
use web_transport_quinn::Session;

use crate::matches::runner::{MatchCommand, MatchSender};
use crate::matches::seats::PageConnection;

/// What a binary message begins with if it is a packet. A view cannot: it begins with a varint in
/// its shortest form, and these are not. `host/web/client/link.js` has the same bytes.
const DATAGRAM: &[u8] = &[0x80, 0];
const MESSAGE: &[u8] = &[0x81, 0];

/// A page that reads its socket never has this many packets unsent.
const MAX_UNSENT: usize = 256;
/// Datagrams are dropped sooner, since later ones repeat them.
const MAX_UNSENT_FOR_DATAGRAMS: usize = 32;

/// A way carries datagrams to the page for this long after one has come by it.
const FRESH: Duration = Duration::from_millis(300);

/// The socket's end. Dropping it closes the peer's connection.
pub struct Tunnel {
    pub ends: Arc<TunnelEnds>,
    outgoing: mpsc::Receiver<Vec<u8>>,
    open_tunnels: Gauge,
}

/// What the socket, the match and any WebTransport session share.
pub struct TunnelEnds {
    id: Connection,
    sender: MatchSender,
    inbox: Inbox,
    ways: Mutex<Ways>,
}

/// The two ways that datagrams can take, and when one last came by each.
#[derive(Default)]
struct Ways {
    session: Option<Session>,
    heard_by_session: Option<Instant>,
    heard_by_socket: Option<Instant>,
    is_closed: bool,
}

/// The match's end.
pub struct PageLine {
    ends: Arc<TunnelEnds>,
    /// It is dropped if the page does not read its messages.
    outgoing: Option<mpsc::Sender<Vec<u8>>>,
}

/// A binary message that is neither a datagram nor a message of the session.
#[derive(Debug, thiserror::Error)]
#[error("bad message: a binary one must be a peer's packet")]
pub struct NotAPacket;

impl Tunnel {
    /// Tells the match that a page is about to run a peer.
    pub fn open(sender: MatchSender, seat: Option<(Seat, VisitId)>, open_tunnels: Gauge) -> Self {
        // QUIC connections count up from 1, and never get this far.
        static NEXT_ID: AtomicU64 = AtomicU64::new(1 << 63);
        let id = Connection(NEXT_ID.fetch_add(1, Ordering::Relaxed));
        let ends =
            Arc::new(TunnelEnds { id, sender, inbox: Inbox::default(), ways: Mutex::default() });
        let (line, outgoing) = mpsc::channel(MAX_UNSENT);
        let line = PageLine { ends: ends.clone(), outgoing: Some(line) };
        ends.sender.send(MatchCommand::ConnectPage(PageConnection { id, line, seat }));
        open_tunnels.inc();
        Self { ends, outgoing, open_tunnels }
    }

    /// The next binary message for the page, until the match closes the tunnel. It is safe to
    /// cancel.
    pub async fn next(&mut self) -> Option<Vec<u8>> {
        self.outgoing.recv().await
    }

    /// Passes a binary message from the page on to the match.
    pub async fn receive(tunnel: Option<&Self>, bytes: &[u8]) -> Result<(), NotAPacket> {
        let (kind, packet) = bytes.split_at_checked(DATAGRAM.len()).ok_or(NotAPacket)?;
        match (kind, tunnel.map(|tunnel| &tunnel.ends)) {
            (DATAGRAM, Some(ends)) => {
                ends.ways.lock().heard_by_socket = Some(Instant::now());
                ends.deliver_datagram(packet);
            }
            (MESSAGE, Some(ends)) => ends.deliver(ends.inbox.message(packet.into()).await),
            // It was on its way when the match closed the tunnel.
            (DATAGRAM | MESSAGE, None) => {}
            _ => return Err(NotAPacket),
        }
        Ok(())
    }
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.open_tunnels.dec();
        self.ends.deliver(Received::closed(Closed::Lost));
        let mut ways = self.ends.ways.lock();
        ways.is_closed = true;
        if let Some(session) = ways.session.take() {
            session.close(0, b"");
        }
    }
}

impl TunnelEnds {
    /// Takes datagrams from a WebTransport session, until it or the tunnel closes.
    pub async fn carry(&self, session: Session) {
        {
            let mut ways = self.ways.lock();
            if ways.is_closed {
                return;
            }
            ways.session = Some(session.clone());
        }
        while let Ok(bytes) = session.read_datagram().await {
            self.ways.lock().heard_by_session = Some(Instant::now());
            self.deliver_datagram(&bytes);
        }
    }

    fn deliver_datagram(&self, bytes: &[u8]) {
        if let Some(received) = self.inbox.datagram(bytes) {
            self.deliver(received);
        }
    }

    fn deliver(&self, received: Received) {
        self.sender.send(MatchCommand::FromPeer(self.id, received));
    }
}

impl PageLine {
    pub fn send(&mut self, transmit: Transmit) {
        let Some(outgoing) = &self.outgoing else { return };
        match transmit {
            Transmit::Datagram(bytes) => {
                let needs_socket = !self.send_by_session(&bytes);
                if needs_socket && MAX_UNSENT - outgoing.capacity() < MAX_UNSENT_FOR_DATAGRAMS {
                    let _ = outgoing.try_send([DATAGRAM, &bytes].concat());
                }
            }
            Transmit::Message(bytes) => {
                if outgoing.try_send([MESSAGE, &bytes].concat()).is_err() {
                    self.outgoing = None;
                }
            }
            Transmit::Close => self.outgoing = None,
        }
    }

    /// Sends a datagram by WebTransport if the page does, and says whether that is enough. A page
    /// uses its socket too for as long as it hears nothing by WebTransport.
    fn send_by_session(&self, bytes: &[u8]) -> bool {
        let ways = self.ends.ways.lock();
        let is_fresh = |heard: Option<Instant>| heard.is_some_and(|at| at.elapsed() < FRESH);
        let Some(session) = ways.session.as_ref().filter(|_| is_fresh(ways.heard_by_session))
        else {
            return false;
        };
        session.send_datagram(bytes.to_vec().into()).is_ok() && !is_fresh(ways.heard_by_socket)
    }
}
