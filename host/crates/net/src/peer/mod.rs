//! A peer of a session, joined to its own copy of the match.

mod update;

use std::borrow::Cow;
use std::collections::VecDeque;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{Checksum, Frame, FrameLog, Seat};
use retick_core::text::printable;
use retick_script::Engine;
use retick_session::{
    Closed, Controls, InputError, Message, Motion, Peer, Progress, Situation, Statistics, Time,
    Transmit,
};
use retick_sim::{Column, Corruption, Event, Fault, Match};

use crate::cache::NoCache;
use crate::fetch::Fetch;
use crate::handshake::{Hello, MAX_REASON_BYTES, PeerEnvelope};
use crate::offer::Preparation;
use crate::replica::Replica;
use crate::saves::PeerSaves;
use crate::{Cache, Native, Storage};

/// How often the caller is woken before there is a session.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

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
    /// When the last message came, in awake time.
    last_message_at: Duration,
    stage: Stage,
    seat: Option<Seat>,
    is_page: bool,
    corruptions: Vec<Corruption>,
    preparation: Preparation,
    /// These three outlast a connection.
    saves: PeerSaves,
    content: Content,
    replica: Option<Replica>,
    transmits: VecDeque<Transmit>,
    news: Vec<PeerNews>,
}

/// How far the present connection has got.
enum Stage {
    /// The hello has been sent, and no welcome has come.
    Greeting,
    Fetching(Box<Fetch>),
    Session(Box<Peer>),
    Closed(Closed),
}

/// How far a peer has got in joining, and whether it is playing.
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
            last_message_at: Duration::ZERO,
            stage: Stage::Greeting,
            seat: None,
            is_page: false,
            corruptions: Vec::new(),
            preparation: Preparation::Idle,
            saves: PeerSaves::default(),
            content: Content::default(),
            replica: None,
            news: Vec::new(),
        }
    }

    /// Makes it the peer of a page, which keeps no saves. The authority must have taken its
    /// connection as a page's.
    #[doc(hidden)]
    #[must_use]
    pub fn of_page(self) -> Self {
        Self { is_page: true, ..self }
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

    /// Replaces the storage. Call it before the match is set up.
    pub(super) fn set_storage(&mut self, storage: impl Storage + 'static) {
        self.saves.storage = Box::new(storage);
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
        self.last_message_at = self.time.awake;
        self.enter(Stage::Greeting);
        // Swaps have brought files since the last greeting.
        if let Some(game) = self.replica.as_ref().map(|replica| &replica.game) {
            for hash in game.launch().content() {
                self.content.share(game.content(), hash);
            }
        }
        self.saves.reconnect();
        self.preparation = Preparation::Idle;
        self.transmits = [self.hello.transmit()].into();
    }

    /// The token for the next connection.
    #[cfg(feature = "quic")]
    pub(super) fn set_token(&mut self, token: Option<String>) {
        self.hello.token = token;
    }

    /// Changes stage, and keeps the files of a download that this ends.
    fn enter(&mut self, stage: Stage) {
        let previous = std::mem::replace(&mut self.stage, stage);
        if let Stage::Fetching(fetch) = previous {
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
                let reason = sanitize(&reason);
                self.transmits.push_back(Transmit::Close);
                self.news.push(PeerNews::Closed(reason.clone()));
                self.enter(Stage::Closed(reason));
            }
        }
    }

    /// The next thing to send.
    pub fn poll_transmit(&mut self) -> Option<Transmit> {
        if let Some(queued) = self.transmits.pop_front() {
            return Some(queued);
        }
        let Stage::Session(session) = &mut self.stage else { return None };
        session.poll_transmit().map(PeerEnvelope::wrap_session)
    }

    /// When to call [`update`](Self::update) if nothing arrives first, unless the connection has
    /// ended.
    pub fn deadline(&self) -> Option<Duration> {
        match &self.stage {
            Stage::Greeting | Stage::Fetching(_) => Some(self.time.now + POLL_INTERVAL),
            Stage::Session(session) => session.deadline(),
            Stage::Closed(_) => None,
        }
    }

    /// How far the peer has got in joining, and whether it is playing.
    pub fn phase(&self) -> Phase {
        match &self.stage {
            Stage::Greeting => Phase::Connecting,
            Stage::Fetching(fetch) => Phase::Fetching(fetch.progress()),
            Stage::Closed(reason) => Phase::Closed(reason.clone()),
            Stage::Session(session) => match (session.closed(), session.snapshot_progress()) {
                (Some(reason), _) => Phase::Closed(sanitize(reason)),
                (_, Some(progress)) => Phase::Loading(progress),
                _ if session.confirmed_frame().is_none() => Phase::Loading(Progress::default()),
                _ if session.is_catching_up() => Phase::CatchingUp,
                _ if session.is_running() => Phase::Playing,
                _ => Phase::Waiting,
            },
        }
    }

    /// The master, the saves and any halt, as this machine sees them. It lists only the saves that
    /// this machine has.
    pub fn situation(&self) -> Situation {
        let Stage::Session(session) = &self.stage else { return Situation::default() };
        let mut situation =
            if session.closed().is_none() { session.situation() } else { Situation::default() };
        if self.seat.is_some() {
            situation.saves.retain(|slot| self.saves.has(slot));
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
        Some(self.replica.as_ref()?.confirmed?.frame)
    }

    /// The match's checksum at that frame.
    pub fn confirmed_checksum(&self) -> Option<Checksum> {
        Some(self.replica.as_ref()?.confirmed?.checksum)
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

/// Makes text from the authority safe for a log or a terminal.
fn sanitize(reason: &Closed) -> Closed {
    match reason {
        Closed::Refused(text) => Closed::Refused(printable(text, MAX_REASON_BYTES)),
        Closed::Violation(text) => Closed::Violation(printable(text, MAX_REASON_BYTES)),
        Closed::CannotLoad(text) => Closed::CannotLoad(printable(text, MAX_REASON_BYTES)),
        other => other.clone(),
    }
}
