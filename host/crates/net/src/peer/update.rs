//! How a peer's driver takes what arrives, and brings its match up to date.

use std::time::Duration;

use retick_session::{Closed, MAX_MESSAGE_BYTES, Peer, PeerEvent, wire};

use super::{PeerDriver, PeerNews, Stage, sanitize};
use crate::fetch::Fetch;
use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::joiner::SET_UP_TIME_OUT;
use crate::protocol_error::ProtocolError;
use crate::replica::{Replica, ReplicaServices};
use crate::{Native, NetError};

impl<N: Native> PeerDriver<N> {
    /// Takes a datagram.
    pub fn handle_datagram(&mut self, now: Duration, bytes: &[u8]) {
        if let Stage::Session(session) = &mut self.stage {
            session.handle_datagram(now, bytes);
        }
    }

    /// Takes a reliable message.
    pub fn handle_message(&mut self, now: Duration, bytes: &[u8]) {
        self.time.set(now);
        self.last_message_at = self.time.awake;
        if let Err(error) = self.read_message(bytes) {
            self.close(error.into());
        }
    }

    fn read_message(&mut self, bytes: &[u8]) -> Result<(), ProtocolError> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(ProtocolError::MessageTooLarge(bytes.len()));
        }
        match (wire::decode(bytes), &mut self.stage) {
            (Ok(AuthorityEnvelope::Refused(why)), _) => self.close(Closed::Refused(why.to_owned())),
            (Ok(AuthorityEnvelope::Closed(reason)), _) => self.close(reason),
            (
                Ok(AuthorityEnvelope::Welcome { seat, briefing, briefing_bytes }),
                Stage::Greeting,
            ) => {
                self.seat = seat;
                let fetch = Fetch::new(briefing, briefing_bytes, self.content.clone())?;
                self.stage = Stage::Fetching(Box::new(fetch));
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Stage::Fetching(fetch)) => {
                self.transmits.extend(fetch.handle_chunk(chunk, &mut *self.cache)?);
            }
            (Ok(AuthorityEnvelope::Session(inner)), Stage::Session(session)) => {
                session.handle_message(self.time.now, inner)
            }
            (Ok(AuthorityEnvelope::Offer(inner)), Stage::Session(_))
                if let Some(replica) = &self.replica =>
            {
                let answers = self.preparation.handle(inner, &replica.game, &mut *self.cache)?;
                self.transmits.extend(answers);
            }
            (Ok(AuthorityEnvelope::Save { bytes }), Stage::Session(_)) => {
                self.saves.handle_answer(bytes)?
            }
            // During the session, the chunks of snapshots and offers come in their own envelopes,
            // so a bare one is of a save.
            (Ok(AuthorityEnvelope::Chunk(chunk)), Stage::Session(_)) => {
                self.saves.handle_chunk(chunk, &self.content)?;
                self.transmits.push_back(PeerEnvelope::GotChunk.transmit());
            }
            _ => return Err(ProtocolError::UnexpectedMessage),
        }
        Ok(())
    }

    /// Lets time pass and brings the match up to date, running a bounded number of frames.
    /// The first call with all files at hand compiles the scripts. An error ends the connection.
    pub fn update(&mut self, now: Duration) -> Result<Vec<PeerNews>, NetError> {
        self.time.set(now);
        if let Err(error) = self.simulate() {
            self.close(Closed::Violation(error.to_string()));
            // The match may be half updated, so a later connection builds a new one.
            self.replica = None;
            return Err(error);
        }
        Ok(std::mem::take(&mut self.news))
    }

    fn simulate(&mut self) -> Result<(), NetError> {
        match &mut self.stage {
            Stage::Fetching(fetch) if fetch.is_done() => self.set_up()?,
            Stage::Greeting | Stage::Fetching(_)
                if self.time.awake - self.last_message_at >= SET_UP_TIME_OUT =>
            {
                self.close(Closed::Lost);
            }
            _ => {}
        }
        let Stage::Session(session) = &mut self.stage else { return Ok(()) };
        session.handle_time(self.time.now);
        let Some(replica) = &mut self.replica else { return Ok(()) };
        for corruption in self.corruptions.drain(..) {
            corruption.plant(&mut replica.game)?;
        }
        if session.closed().is_none() {
            self.transmits.extend(self.preparation.poll(&self.engine, &mut replica.game)?);
        }
        let keeps_saves = self.seat.is_some() && !self.is_page;
        let services = ReplicaServices {
            native: &mut self.native,
            saves: keeps_saves.then_some(&mut self.saves),
            news: &mut self.news,
        };
        replica.follow(session, services)?;
        if keeps_saves
            && session.closed().is_none()
            && let Some(confirmed) = session.confirmed_frame()
        {
            self.transmits.extend(self.saves.follow(session.last_situation(), confirmed));
        }
        self.news.extend(std::iter::from_fn(|| session.poll_message()).map(PeerNews::Message));
        while let Some(event) = session.poll_event() {
            self.news.push(match event {
                PeerEvent::Desync { frame } => {
                    let report = replica.report(self.seat, frame);
                    if let Err(error) = self.saves.storage.write_report(&report) {
                        tracing::warn!("the report of frame {frame} could not be written: {error}");
                    }
                    PeerNews::Desync { frame }
                }
                PeerEvent::Halted { desync, frame } => PeerNews::Halted { desync, frame },
                PeerEvent::Resumed => PeerNews::Resumed,
                PeerEvent::Closed(reason) => PeerNews::Closed(sanitize(&reason)),
            });
        }
        Ok(())
    }

    /// Builds the match and the session once every file is here, and tells the authority.
    fn set_up(&mut self) -> Result<(), NetError> {
        let Stage::Fetching(fetch) = &mut self.stage else { return Ok(()) };
        let Some(info) = fetch.info.take() else { return Ok(()) };
        let launch = &info.launch;
        if self.seat.is_some_and(|seat| seat.index() >= launch.players.len()) {
            self.close(Closed::Violation("the welcome names a seat that the match lacks".into()));
            return Ok(());
        }
        let settings = info.settings();
        let session =
            Peer::new(settings, self.time.now, self.seat).showing_prediction(launch.predict_all);
        // A reconnection to the same launch keeps the match, so that it can be drawn meanwhile.
        if self.replica.as_ref().is_none_or(|replica| replica.info_hash != fetch.info_hash) {
            let replica =
                Replica::new(&self.engine, launch, &fetch.content, &settings, fetch.info_hash)?;
            self.replica = Some(replica);
        }
        self.enter(Stage::Session(session.into()));
        self.transmits.push_back(PeerEnvelope::Ready.transmit());
        Ok(())
    }
}
