//! A peer of a session, joined to its own copy of the match.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{Checksum, Frame, FrameLog, Seat};
use retick_core::text::printable;
use retick_script::Engine;
use retick_session::{
    Closed, Controls, InputError, MAX_MESSAGE_BYTES, Message, Motion, Patience, Peer, PeerEvent,
    Progress, Situation, Statistics, Time, Transmit, wire,
};
use retick_sim::{Column, Corruption, Event, Fault, Match};

use crate::cache::NoCache;
use crate::fetch::Fetch;
use crate::handshake::{AuthorityEnvelope, Hello, MAX_REASON_BYTES, MatchInfo, PeerEnvelope};
use crate::joiner::SET_UP_TIME_OUT;
use crate::offer::Preparation;
use crate::replica::{Replica, ReplicaServices};
use crate::saves::PeerSaves;
use crate::{Cache, Native, NetError, Storage};

const IDLE: Duration = Duration::from_millis(100);

/// Plays or watches a match that an [`AuthorityDriver`](crate::AuthorityDriver) runs.
///
/// Pass it whatever arrives and the player's controls. Then, and at [`deadline`](Self::deadline),
/// call [`update`](Self::update) and drain [`poll_transmit`](Self::poll_transmit).
pub struct PeerDriver<N = ()> {
    engine: Engine,
    hello: Hello,
    cache: Box<dyn Cache>,
    native: N,
    time: Time,
    /// The waking time of the last message.
    heard: Duration,
    stage: Stage,
    seat: Option<Seat>,
    corruptions: Vec<Corruption>,
    preparation: Preparation,
    /// These three outlast a connection.
    keeper: PeerSaves,
    content: Content,
    replica: Option<Replica>,
    transmits: VecDeque<Transmit>,
    news: Vec<PeerNews>,
}

enum Stage {
    Greeting,
    Fetching(Box<Fetch>),
    Session(Box<Peer>),
    Closed(Closed),
}

/// Where a peer stands.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Phase {
    /// It awaits the authority's answer.
    Connecting,
    /// It is fetching the files that its cache lacks.
    Fetching(Progress),
    /// It is fetching a snapshot.
    Loading(Progress),
    /// It is running the log since that snapshot, or since an outage.
    CatchingUp,
    /// The match has not started, or is halted or held.
    Waiting,
    /// It is in step with a running match.
    Playing,
    /// The connection ended.
    Closed(Closed),
}

/// Something that happened during [`PeerDriver::update`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum PeerNews {
    /// The whole state was replaced by a snapshot.
    Loaded {
        /// The frame that the match is now at.
        frame: Frame,
    },
    /// Something to show or play. It comes once however often its frame is run, and not while
    /// catching up.
    Cosmetic(Event),
    /// A frame is final. Its log has the joins and the leaves.
    Confirmed {
        /// The frame.
        frame: Frame,
        /// What happened in it.
        log: FrameLog,
        /// The match's checksum afterwards, as a recording wants it.
        checksum: Checksum,
    },
    /// A confirmed frame ran without a script. A fault in a frame that was only guessed is never
    /// reported.
    Fault(Fault),
    /// The match is out of sync, and this machine has written its report. Under the `ask` policy
    /// every machine says so, of the same frame. Under `resync` only the odd one does, and a
    /// snapshot follows.
    Desync {
        /// The first frame that was found to differ.
        frame: Frame,
    },
    /// The match has stopped where it does on every machine, with nothing predicted. Open the
    /// dialog, and fill it from [`PeerDriver::situation`].
    Halted {
        /// The first frame that was found to differ.
        desync: Frame,
        /// The frame that it has stopped at.
        frame: Frame,
    },
    /// Close the dialog.
    Resumed,
    /// A line for the message list.
    Message(Message),
    /// The connection ended.
    Closed(Closed),
}

impl<N: Native> PeerDriver<N> {
    /// A peer on a new connection, with the game's own state or `()`. The engine should have
    /// [`Limits::LOOSE`](retick_script::Limits::LOOSE), so that it finds no fault that the
    /// authority did not.
    pub fn new(engine: &Engine, hello: Hello, native: N, now: Duration) -> Self {
        Self {
            engine: engine.clone(),
            transmits: [hello.transmit()].into(),
            hello,
            cache: Box::new(NoCache),
            native,
            time: Time::new(now),
            heard: Duration::ZERO,
            stage: Stage::Greeting,
            seat: None,
            corruptions: Vec::new(),
            preparation: Preparation::Idle,
            keeper: PeerSaves::default(),
            content: Content::default(),
            replica: None,
            news: Vec::new(),
        }
    }

    /// Looks here for files before fetching them, and keeps here those that it fetches.
    #[must_use]
    pub fn with_cache(self, cache: impl Cache + 'static) -> Self {
        Self { cache: Box::new(cache), ..self }
    }

    /// Keeps the match's saves and reports here.
    #[must_use]
    pub fn with_storage(mut self, storage: impl Storage + 'static) -> Self {
        self.set_storage(storage);
        self
    }

    /// It is for before the match is set up.
    pub(super) fn set_storage(&mut self, storage: impl Storage + 'static) {
        self.keeper.storage = Box::new(storage);
    }

    /// Puts this peer out of sync on purpose, to try recovery.
    #[doc(hidden)]
    pub fn corrupt(&mut self, corruption: Corruption) {
        self.corruptions.push(corruption);
    }

    /// Begins again on a new connection, with the same hello. The match stays as it was until a
    /// snapshot comes.
    pub fn reconnect(&mut self, now: Duration) {
        self.time.set(now);
        self.heard = self.time.awake;
        self.enter(Stage::Greeting);
        // Swaps have brought files since the last greeting.
        if let Some(game) = self.replica.as_ref().map(|replica| &replica.game) {
            for hash in game.launch().content() {
                self.content.share(game.content(), hash);
            }
        }
        self.keeper.reconnect();
        self.preparation = Preparation::Idle;
        self.transmits = [self.hello.transmit()].into();
    }

    /// The token for the next connection.
    #[cfg(feature = "quic")]
    pub(super) fn set_token(&mut self, token: Option<String>) {
        self.hello.token = token;
    }

    fn enter(&mut self, stage: Stage) {
        if let Stage::Fetching(fetch) = std::mem::replace(&mut self.stage, stage) {
            self.content = fetch.content;
        }
    }

    /// Takes the player's controls, for the next input. They are refused until the match is set up,
    /// and a new connection begins with nothing held.
    pub fn handle_controls(&mut self, controls: &Controls) -> Result<(), InputError> {
        match &mut self.stage {
            Stage::Session(session) => session.handle_controls(controls),
            _ => Err(InputError::NotSeated),
        }
    }

    /// Sends the player's chat or decision. A refusal comes as a [`PeerNews::Message`].
    pub fn handle_motion(&mut self, motion: Motion) -> Result<(), InputError> {
        match &mut self.stage {
            Stage::Session(session) => session.handle_motion(motion),
            _ => Err(InputError::NotSeated),
        }
    }

    /// Leaves the match by choice. Send what [`poll_transmit`](Self::poll_transmit) yields
    /// afterwards.
    pub fn quit(&mut self) {
        match &mut self.stage {
            Stage::Session(session) => session.quit(),
            _ => self.close(Closed::Quit),
        }
    }

    /// Ends the connection. Pass [`Closed::Lost`] when the transport has closed or failed.
    pub fn close(&mut self, reason: Closed) {
        match &mut self.stage {
            Stage::Session(session) => session.close(reason),
            Stage::Closed(_) => {}
            Stage::Greeting | Stage::Fetching(_) => {
                let reason = tidy(&reason);
                self.transmits.push_back(Transmit::Close);
                self.news.push(PeerNews::Closed(reason.clone()));
                self.enter(Stage::Closed(reason));
            }
        }
    }

    /// Takes a datagram.
    pub fn handle_datagram(&mut self, now: Duration, bytes: &[u8]) {
        if let Stage::Session(session) = &mut self.stage {
            session.handle_datagram(now, bytes);
        }
    }

    /// Takes a reliable message.
    pub fn handle_message(&mut self, now: Duration, bytes: &[u8]) {
        self.time.set(now);
        self.heard = self.time.awake;
        if let Err(problem) = self.read_message(bytes) {
            self.close(Closed::Violation(problem));
        }
    }

    fn read_message(&mut self, bytes: &[u8]) -> Result<(), String> {
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(format!(
                "a message of {} bytes is over the limit of {MAX_MESSAGE_BYTES}",
                bytes.len()
            ));
        }
        match (wire::decode(bytes), &mut self.stage) {
            (Ok(AuthorityEnvelope::Refused(why)), _) => self.close(Closed::Refused(why.to_owned())),
            (Ok(AuthorityEnvelope::Closed(reason)), _) => self.close(reason),
            (
                Ok(AuthorityEnvelope::Welcome { seat, briefing, briefing_bytes }),
                Stage::Greeting,
            ) => {
                self.seat = seat;
                self.stage = Stage::Fetching(
                    Fetch::new(briefing, briefing_bytes, self.content.clone())?.into(),
                );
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
                self.transmits.extend(self.preparation.handle(
                    inner,
                    &replica.game,
                    &mut *self.cache,
                )?);
            }
            (Ok(AuthorityEnvelope::Save { bytes }), Stage::Session(_)) => {
                self.keeper.handle_answer(bytes)?
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Stage::Session(_)) => {
                self.keeper.handle_chunk(chunk, &self.content)?;
                self.transmits.push_back(PeerEnvelope::GotChunk.transmit());
            }
            _ => return Err("a message is malformed or out of turn".into()),
        }
        Ok(())
    }

    /// Lets time pass and brings the match up to date, running a bounded number of frames.
    /// The first call with all files at hand compiles the scripts. An error ends the connection.
    pub fn update(&mut self, now: Duration) -> Result<Vec<PeerNews>, NetError> {
        self.time.set(now);
        if let Err(error) = self.simulate() {
            self.close(Closed::Violation(error.to_string()));
            self.replica = None;
            return Err(error);
        }
        Ok(std::mem::take(&mut self.news))
    }

    fn simulate(&mut self) -> Result<(), NetError> {
        match &mut self.stage {
            Stage::Fetching(fetch) if fetch.is_done() => self.set_up()?,
            Stage::Greeting | Stage::Fetching(_)
                if self.time.awake - self.heard >= SET_UP_TIME_OUT =>
            {
                self.close(Closed::Lost);
            }
            _ => {}
        }
        let Stage::Session(session) = &mut self.stage else { return Ok(()) };
        session.handle_time(self.time.now);
        let Some(replica) = &mut self.replica else { return Ok(()) };
        self.corruptions
            .drain(..)
            .try_for_each(|corruption| corruption.plant(&mut replica.game))?;
        if session.closed().is_none() {
            self.transmits.extend(self.preparation.poll(&self.engine, &mut replica.game)?);
        }
        let native = &mut self.native;
        let news = &mut self.news;
        replica.follow(
            session,
            ReplicaServices { native, keeper: self.seat.map(|_| &mut self.keeper), news },
        )?;
        if let Some(confirmed) =
            session.confirmed_frame().filter(|_| self.seat.is_some() && session.closed().is_none())
        {
            self.transmits.extend(self.keeper.follow(session.told(), confirmed));
        }
        self.news.extend(std::iter::from_fn(|| session.poll_message()).map(PeerNews::Message));
        while let Some(event) = session.poll_event() {
            self.news.push(match event {
                PeerEvent::Desync { frame } => {
                    if let Err(error) =
                        self.keeper.storage.write_report(&replica.report(self.seat, frame))
                    {
                        tracing::warn!("the report of frame {frame} could not be written: {error}");
                    }
                    PeerNews::Desync { frame }
                }
                PeerEvent::Halted { desync, frame } => PeerNews::Halted { desync, frame },
                PeerEvent::Resumed => PeerNews::Resumed,
                PeerEvent::Closed(reason) => PeerNews::Closed(tidy(&reason)),
            });
        }
        Ok(())
    }

    fn set_up(&mut self) -> Result<(), NetError> {
        let Stage::Fetching(fetch) = &mut self.stage else { return Ok(()) };
        let Some(MatchInfo { launch, time_out_ms, .. }) = fetch.briefing.take() else {
            return Ok(());
        };
        if self.seat.is_some_and(|seat| seat.index() >= launch.players.len()) {
            self.close(Closed::Violation("the welcome names a seat that the match lacks".into()));
            return Ok(());
        }
        let mut patience = Patience::default();
        patience.seat = Duration::from_millis(time_out_ms.into());
        let settings = crate::settings(&launch, patience);
        let session =
            Peer::new(settings, self.time.now, self.seat).showing_prediction(launch.predict_all);
        if self.replica.as_ref().is_none_or(|replica| replica.briefing != fetch.briefing_hash) {
            self.replica = Some(Replica::new(
                &self.engine,
                &launch,
                &fetch.content,
                &settings,
                fetch.briefing_hash,
            )?);
        }
        self.enter(Stage::Session(session.into()));
        self.transmits.push_back(PeerEnvelope::Ready.transmit());
        Ok(())
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        self.transmits.pop_front().or_else(|| {
            let Stage::Session(session) = &mut self.stage else { return None };
            session.poll_transmit().map(|transmit| match transmit {
                Transmit::Message(inner) => PeerEnvelope::Session(&inner).transmit(),
                other => other,
            })
        })
    }

    /// When to call [`update`](Self::update) if nothing arrives first, unless the connection has
    /// ended.
    pub fn deadline(&self) -> Option<Duration> {
        match &self.stage {
            Stage::Greeting | Stage::Fetching(_) => Some(self.time.now + IDLE),
            Stage::Session(session) => session.deadline(),
            Stage::Closed(_) => None,
        }
    }

    /// Where the peer stands.
    pub fn phase(&self) -> Phase {
        match &self.stage {
            Stage::Greeting => Phase::Connecting,
            Stage::Fetching(fetch) => Phase::Fetching(fetch.progress()),
            Stage::Closed(reason) => Phase::Closed(reason.clone()),
            Stage::Session(session) => match (session.closed(), session.snapshot_progress()) {
                (Some(reason), _) => Phase::Closed(tidy(reason)),
                (_, Some(progress)) => Phase::Loading(progress),
                _ if session.confirmed_frame().is_none() => Phase::Loading(Progress::default()),
                _ if session.is_catching_up() => Phase::CatchingUp,
                _ if session.is_running() => Phase::Playing,
                _ => Phase::Waiting,
            },
        }
    }

    /// How the match stands, as this machine sees it. It lists the saves that this machine has.
    pub fn situation(&self) -> Situation {
        let Stage::Session(session) = &self.stage else { return Situation::default() };
        let mut situation =
            if session.closed().is_none() { session.situation() } else { Situation::default() };
        if self.seat.is_some() {
            situation.saves.retain(|slot| self.keeper.has(slot));
            situation.choices.load &= !situation.saves.is_empty();
        }
        situation
    }

    /// Whether its state is known to differ from the authority's, and no recovery has put that
    /// right.
    #[doc(hidden)]
    pub fn is_desynced(&self) -> bool {
        matches!(&self.stage, Stage::Session(session) if session.is_desynced())
    }

    /// The seat that the token was for, once the authority has answered.
    pub fn seat(&self) -> Option<Seat> {
        self.seat
    }

    /// The match, as far ahead as it is predicted, once a snapshot has been loaded.
    pub fn game(&self) -> Option<&Match> {
        self.confirmed_frame().and(self.replica.as_ref()).map(|replica| &replica.game)
    }

    /// The latest frame that is final.
    pub fn confirmed_frame(&self) -> Option<Frame> {
        Some(self.replica.as_ref()?.confirmed?.0)
    }

    /// The match's checksum at that frame.
    pub fn confirmed_checksum(&self) -> Option<Checksum> {
        Some(self.replica.as_ref()?.confirmed?.1)
    }

    /// The columns of that frame, unless the launch says to draw everything predicted.
    ///
    /// Draw the entities whose `owner` is this peer's seat from [`game`](Self::game), and the rest
    /// from these. Inputs name this frame as the one seen, so shots are judged against what was
    /// drawn.
    pub fn confirmed_columns(&self) -> Option<Cow<'_, [Column]>> {
        let game = self.game().filter(|game| !game.launch().predict_all)?;
        let frame = self.confirmed_frame()?;
        if frame == game.frame() {
            Some(game.columns().into())
        } else {
            game.columns_at(frame).ok().map(Cow::Owned)
        }
    }

    /// The game's own state, at the same frame as [`game`](Self::game).
    pub fn native(&self) -> &N {
        &self.native
    }

    /// The state of the connection.
    pub fn statistics(&self) -> Statistics {
        if let Stage::Session(session) = &self.stage {
            session.statistics()
        } else {
            Statistics::default()
        }
    }
}

/// Makes the authority's words fit for a log or a terminal.
fn tidy(reason: &Closed) -> Closed {
    match reason {
        Closed::Refused(text) => Closed::Refused(printable(text, MAX_REASON_BYTES)),
        Closed::Violation(text) => Closed::Violation(printable(text, MAX_REASON_BYTES)),
        Closed::CannotLoad(text) => Closed::CannotLoad(printable(text, MAX_REASON_BYTES)),
        other => other.clone(),
    }
}
