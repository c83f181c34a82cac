//! A peer that runs no simulation, so that one machine can be hundreds of them.
//!
//! On the wire it is like any other: it fetches the files and the snapshot, keeps its clock in
//! step, sends inputs, acknowledges the log and gets ready for swaps. It compares no checksums, and
//! so is never out of sync.

use std::pin::pin;
use std::time::{Duration, Instant};

use retick_core::content::Content;
use retick_core::log::{Frame, Seat};
use retick_session::{Closed, Controls, Peer, PeerRequest, Transmit, wire};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::line::{Payload, QuicSender, Received};
use super::{JoinAddress, JoinError, dial};
use crate::Hello;
use crate::fetch::Fetch;
use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::protocol_error::ProtocolError;

const IDLE: Duration = Duration::from_millis(100);
const CLOSE_TIME_OUT: Duration = Duration::from_secs(1);

/// A connection on which the hello has been sent.
struct Greeted {
    sender: QuicSender,
    arrivals: UnboundedReceiver<Received>,
    /// The task that runs the connection, until the sender is dropped.
    pump: JoinHandle<()>,
}

/// A peer for load tests.
struct LoadPeer<'a> {
    sender: QuicSender,
    files: &'a mut Content,
    seat: Option<Seat>,
    /// The download of the match's files, or later of a swap's.
    fetch: Option<Fetch>,
    session: Option<Peer>,
}

/// Plays until the connection ends, or quits once `leave` is done. It calls `controls_for` after
/// each confirmed frame.
pub async fn play(
    address: &JoinAddress,
    files: &mut Content,
    mut controls_for: impl FnMut(Frame) -> Controls,
    leave: impl Future<Output = ()>,
) -> Result<Closed, JoinError> {
    let Greeted { sender, mut arrivals, pump } = greet(address).await?;
    let mut dummy = LoadPeer { sender, files, seat: None, fetch: None, session: None };

    let epoch = Instant::now();
    let mut leave = pin!(leave);
    let mut timer = pin!(sleep(IDLE));
    let reason = loop {
        let taken = tokio::select! {
            biased;
            () = &mut leave => break dummy.quit(),
            Some(received) = arrivals.recv() => {
                dummy.take(received.at.saturating_duration_since(epoch), received.arrival)
            }
            () = &mut timer => Ok(()),
        };
        match taken.and_then(|()| dummy.update(epoch.elapsed(), &mut controls_for)) {
            Ok(deadline) => timer.as_mut().reset((epoch + deadline).into()),
            Err(reason) => break reason,
        }
    };
    drop(dummy);
    let _ = timeout(CLOSE_TIME_OUT, pump).await;
    Ok(reason)
}

/// Asks a lobby for the join address of the node that has the match. Any other answer gives none.
pub async fn referral(address: &JoinAddress) -> Result<Option<String>, JoinError> {
    // Dropping the sender would close the connection.
    let Greeted { sender: _sender, mut arrivals, .. } = greet(address).await?;
    let Ok(Some(Received { arrival: Payload::Message(bytes), .. })) =
        timeout(dial::TIME_OUT, arrivals.recv()).await
    else {
        return Ok(None);
    };
    Ok(if let Ok(AuthorityEnvelope::Referred(address)) = wire::decode(&bytes) {
        address.map(str::to_owned)
    } else {
        None
    })
}

/// Connects and says hello.
async fn greet(address: &JoinAddress) -> Result<Greeted, JoinError> {
    let dial::Connected { endpoint, connection, streams } = dial::reach(address).await?;
    let (mut sender, pump) = QuicSender::new(connection);
    let (inbox, arrivals) = unbounded_channel();
    let pump = tokio::spawn(async move {
        pump.run(streams, move |received| _ = inbox.send(received)).await;
        drop(endpoint);
    });
    let hello = Hello {
        match_name: address.match_name.clone(),
        token: address.token.clone(),
        ..Hello::spectator()
    };
    sender.send(hello.transmit());
    Ok(Greeted { sender, arrivals, pump })
}

impl LoadPeer<'_> {
    fn take(&mut self, now: Duration, arrival: Payload) -> Result<(), Closed> {
        match (arrival, &mut self.session) {
            (Payload::Datagram(bytes), Some(session)) => session.handle_datagram(now, &bytes),
            (Payload::Datagram(_), None) => {}
            (Payload::Message(bytes), _) => self.read(now, &bytes)?,
            (Payload::Closed(reason), Some(session)) => session.close(reason),
            (Payload::Closed(reason), None) => return Err(reason),
        }
        Ok(())
    }

    fn read(&mut self, now: Duration, bytes: &[u8]) -> Result<(), Closed> {
        let answers = match (wire::decode(bytes), &mut self.session) {
            (Ok(AuthorityEnvelope::Refused(why)), _) => return Err(Closed::Refused(why.into())),
            (Ok(AuthorityEnvelope::Closed(reason)), _) => return Err(reason),
            (Ok(AuthorityEnvelope::Session(inner)), Some(session)) => {
                session.handle_message(now, inner);
                return Ok(());
            }
            (Ok(AuthorityEnvelope::Offer(inner)), Some(_)) => {
                self.fetch(now, inner)?.into_iter().map(PeerEnvelope::wrap_offer).collect()
            }
            _ => self.fetch(now, bytes)?,
        };
        for answer in answers {
            self.sender.send(answer);
        }
        Ok(())
    }

    /// Takes a welcome or a chunk, and gives the answers to it.
    fn fetch(&mut self, now: Duration, bytes: &[u8]) -> Result<Vec<Transmit>, ProtocolError> {
        let mut answers = Vec::new();
        match (wire::decode(bytes), &mut self.fetch) {
            (Ok(AuthorityEnvelope::Welcome { seat, briefing, briefing_bytes }), None) => {
                // The welcome of an offer names no seat.
                self.seat = self.seat.or(seat);
                self.fetch = Some(Fetch::new(briefing, briefing_bytes, self.files.clone())?);
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Some(fetch)) => {
                answers = fetch.handle_chunk(chunk, &mut Content::default())?
            }
            _ => return Err(ProtocolError::UnexpectedMessage),
        }
        if let Some(Fetch { info: Some(info), content, .. }) =
            self.fetch.take_if(|fetch| fetch.is_done())
        {
            // After the download for a swap there is a session already.
            self.session.get_or_insert_with(|| Peer::new(info.settings(), now, self.seat));
            *self.files = content;
            answers.push(PeerEnvelope::Ready.transmit());
        }
        Ok(answers)
    }

    /// Runs the session, and returns the time at which to call this again.
    fn update(
        &mut self,
        now: Duration,
        controls_for: &mut impl FnMut(Frame) -> Controls,
    ) -> Result<Duration, Closed> {
        let Some(session) = &mut self.session else { return Ok(now + IDLE) };
        session.handle_time(now);
        while let Some(request) = session.poll_request() {
            if let PeerRequest::Confirm { frame, .. } = request {
                // Presses past the limit are refused, which does no harm.
                let _ = session.handle_controls(&controls_for(frame));
            }
        }
        while session.poll_event().is_some() || session.poll_message().is_some() {}
        let closed = session.closed().cloned();
        self.flush();
        if let Some(reason) = closed {
            return Err(reason);
        }
        Ok(self.session.as_ref().and_then(Peer::deadline).unwrap_or(now + IDLE))
    }

    fn flush(&mut self) {
        while let Some(transmit) = self.session.as_mut().and_then(Peer::poll_transmit) {
            self.sender.send(PeerEnvelope::wrap_session(transmit));
        }
    }

    fn quit(&mut self) -> Closed {
        match &mut self.session {
            Some(session) => session.quit(),
            None => self.sender.quit(),
        }
        self.flush();
        Closed::Quit
    }
}
