//! A peer that runs no simulation, so that one machine can be hundreds of them.
//!
//! On the wire it is like any other: it fetches the files and the snapshot, keeps its clock in
//! step, sends inputs, acknowledges the log and gets ready for swaps. It compares no checksums, and
//! so is never out of sync.

use std::pin::pin;
use std::time::{Duration, Instant};

use retick_core::content::Content;
use retick_core::log::{Frame, Seat};
use retick_session::{Closed, Controls, Patience, Peer, PeerRequest, Transmit, wire};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{sleep, timeout};

use super::line::{Payload, QuicSender, Received};
use super::{JoinAddress, JoinError, dial};
use crate::fetch::Fetch;
use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::{Hello, settings};

const IDLE: Duration = Duration::from_millis(100);
const FAREWELL: Duration = Duration::from_secs(1);

struct LoadPeer<'a> {
    line: QuicSender,
    files: &'a mut Content,
    seat: Option<Seat>,
    /// For the match, and once there is a session for a swap.
    fetch: Option<Fetch>,
    session: Option<Peer>,
}

/// Plays until the connection ends, or quits once `leave` is done. It asks `hands` after each
/// confirmed frame.
pub async fn play(
    address: &JoinAddress,
    files: &mut Content,
    mut hands: impl FnMut(Frame) -> Controls,
    leave: impl Future<Output = ()>,
) -> Result<Closed, JoinError> {
    let (line, mut parcels, carrier) = greet(address).await?;
    let mut dummy = LoadPeer { line, files, seat: None, fetch: None, session: None };

    let epoch = Instant::now();
    let mut leave = pin!(leave);
    let mut timer = pin!(sleep(IDLE));
    let reason = loop {
        let taken = tokio::select! {
            biased;
            () = &mut leave => break dummy.quit(),
            Some(parcel) = parcels.recv() => dummy.take(parcel.at.saturating_duration_since(epoch), parcel.arrival),
            () = &mut timer => Ok(()),
        };
        match taken.and_then(|()| dummy.update(epoch.elapsed(), &mut hands)) {
            Ok(deadline) => timer.as_mut().reset((epoch + deadline).into()),
            Err(reason) => break reason,
        }
    };
    drop(dummy);
    let _ = timeout(FAREWELL, carrier).await;
    Ok(reason)
}

/// Asks a lobby for the join address of the node that has the match. Any other answer gives none.
pub async fn referral(address: &JoinAddress) -> Result<Option<String>, JoinError> {
    let (_line, mut parcels, _) = greet(address).await?;
    let Ok(Some(Received { arrival: Payload::Message(bytes), .. })) =
        timeout(dial::TIME_OUT, parcels.recv()).await
    else {
        return Ok(None);
    };
    Ok(if let Ok(AuthorityEnvelope::Referred(address)) = wire::decode(&bytes) {
        address.map(str::to_owned)
    } else {
        None
    })
}

/// Connects and says hello. The task carries the line until that is dropped.
async fn greet(
    address: &JoinAddress,
) -> Result<(QuicSender, UnboundedReceiver<Received>, JoinHandle<()>), JoinError> {
    let reached = timeout(dial::TIME_OUT, dial::reach(address)).await;
    let (endpoint, connection, streams) =
        reached.map_err(|_| JoinError::Unreachable(address.server()))??;
    let (mut line, carrier) = QuicSender::new(connection);
    let (sender, parcels) = unbounded_channel();
    let carrier = tokio::spawn(async move {
        carrier.run(streams, move |parcel| _ = sender.send(parcel)).await;
        drop(endpoint);
    });
    let hello = Hello {
        match_name: address.match_name.clone(),
        token: address.token.clone(),
        ..Hello::spectator()
    };
    line.send(hello.transmit());
    Ok((line, parcels, carrier))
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
                let wrap = |answer| {
                    if let Transmit::Message(it) = answer {
                        PeerEnvelope::Offer(&it).transmit()
                    } else {
                        answer
                    }
                };
                self.fetch(now, inner).map_err(Closed::Violation)?.into_iter().map(wrap).collect()
            }
            _ => self.fetch(now, bytes).map_err(Closed::Violation)?,
        };
        for answer in answers {
            self.line.send(answer);
        }
        Ok(())
    }

    /// Takes a welcome or a chunk, and gives the answers to it.
    fn fetch(&mut self, now: Duration, bytes: &[u8]) -> Result<Vec<Transmit>, String> {
        let mut answers = Vec::new();
        match (wire::decode(bytes), &mut self.fetch) {
            (Ok(AuthorityEnvelope::Welcome { seat, briefing, briefing_bytes }), None) => {
                self.seat = self.seat.or(seat);
                self.fetch = Some(Fetch::new(briefing, briefing_bytes, self.files.clone())?);
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Some(fetch)) => {
                answers = fetch.handle_chunk(chunk, &mut Content::default())?
            }
            _ => return Err("a message is malformed or out of turn".into()),
        }
        if let Some(Fetch { briefing: Some(briefing), content, .. }) =
            self.fetch.take_if(|fetch| fetch.is_done())
        {
            let mut patience = Patience::default();
            patience.seat = Duration::from_millis(briefing.time_out_ms.into());
            self.session.get_or_insert_with(|| {
                Peer::new(settings(&briefing.launch, patience), now, self.seat)
            });
            *self.files = content;
            answers.push(PeerEnvelope::Ready.transmit());
        }
        Ok(answers)
    }

    /// Gives the time at which to call it again.
    fn update(
        &mut self,
        now: Duration,
        hands: &mut impl FnMut(Frame) -> Controls,
    ) -> Result<Duration, Closed> {
        let Some(session) = &mut self.session else { return Ok(now + IDLE) };
        session.handle_time(now);
        while let Some(request) = session.poll_request() {
            if let PeerRequest::Confirm { frame, .. } = request {
                // Presses past the limit are refused, which does no harm.
                let _ = session.handle_controls(&hands(frame));
            }
        }
        while session.poll_event().is_some() || session.poll_message().is_some() {}
        let next = session.closed().cloned().map_or(Ok(()), Err);
        self.flush();
        next.map(|()| self.session.as_ref().and_then(Peer::deadline).unwrap_or(now + IDLE))
    }

    fn flush(&mut self) {
        while let Some(transmit) = self.session.as_mut().and_then(Peer::poll_transmit) {
            self.line.send(if let Transmit::Message(inner) = transmit {
                PeerEnvelope::Session(&inner).transmit()
            } else {
                transmit
            });
        }
    }

    fn quit(&mut self) -> Closed {
        match &mut self.session {
            Some(session) => session.quit(),
            None => self.line.quit(),
        }
        self.flush();
        Closed::Quit
    }
}
