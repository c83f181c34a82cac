//! Runs matches on a `pool` of threads. Commands go in through an [`Inbox`], and [`News`] comes out.

mod job;
mod live;
mod pool;

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use job::{MatchJob, Origin, Plan};
pub use pool::{Figures, Pool};
use tokio::sync::oneshot;

use super::archive::Archive;
use super::config::Config;
use super::depot::Meter;
use super::lobby::Caller;
use super::metrics::Metrics;
use super::page::Assets;
use super::protocol::Motion;
use super::resume::Interrupted;
use super::seats::{Change, Progress, Turn};
use super::view::Outlet;
use crate::log::Seat;
use crate::net::quic::line::{Arrival, Parcel};
use crate::queue::TicketId;
use crate::session::{Connection, Controls};
use crate::{Content, Engine, Fault, Launch, MatchError, Swap};

/// Scripts run on the stack of the thread that calls them.
pub const STACK_BYTES: usize = 8 << 20;

const LEAST_AUTOSAVE: Duration = Duration::from_secs(1);

/// Counts the server's matches from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct MatchId(pub u64);

impl fmt::Display for MatchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

pub enum Command {
    Seat(Seat, Change),
    Controls(Seat, TicketId, Controls),
    Motion(Seat, TicketId, Motion),
    /// A peer has said hello, with the token of this seat or none.
    Call(Caller, Option<Seat>),
    Parcel(Connection, Parcel),
    /// Refuses a seat's chat, or no longer does.
    Mute(Seat, bool),
    Announce(String),
    /// What the lobby needs to seat the people again after a crash. It replaces the note before.
    Note(String),
    /// Asks for the launch as it is now, and its files.
    Describe(oneshot::Sender<(Launch, Content)>),
    /// The answer says whether the match has taken the swap on. It is made once the peers are ready.
    Swap(Swap, oneshot::Sender<Result<(), MatchError>>),
    /// Has every machine save the next frame.
    Save,
    Begin,
    Stop,
}

pub enum News {
    Peer(Seat, Turn, Progress),
    /// How much of the match has been played, and how many people have left it.
    Progress {
        progress: f32,
        out: usize,
    },
    /// The match has an outcome, which is final. It says nothing of the `unranked` seats: those that split
    /// off, or all of them if a save was loaded.
    Decided {
        ranks: Vec<u32>,
        length: Duration,
        unranked: Vec<Seat>,
    },
    /// A save is in this file.
    Saved(PathBuf),
    /// A swap or a load has changed the scripts.
    Edition(Box<Launch>, Content),
    Fault(Fault),
    /// The match is gone, for a reason that players may read.
    Over(String),
}

/// All that a machine's matches need.
pub struct Grounds {
    pub engine: Engine,
    pub assets: Assets,
    pub archive: Archive,
    pub metrics: Metrics,
    pub pool: Pool,
    data: PathBuf,
    autosave: Option<Duration>,
}

impl Grounds {
    pub fn new(config: &Config, engine: Engine, metrics: Metrics) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            engine,
            assets: Assets::default(),
            archive: Archive::new(config)?,
            pool: Pool::new(&config.frames, config.max_matches, metrics.pool.clone())?,
            metrics,
            data: config.data.clone(),
            autosave: Some(config.autosave).filter(|time| !time.is_zero()).map(|time| time.max(LEAST_AUTOSAVE)),
        }))
    }
}

/// A match, which waits for [`Command::Begin`]. It stops if every one of its inboxes is dropped.
pub struct Runner {
    pub inbox: Inbox,
    gone: Arc<OnceLock<()>>,
}

/// The way to a match. Whoever holds one is limited in how much it sends.
#[derive(Clone)]
pub struct Inbox(Arc<dyn Fn(Command) + Send + Sync>);

impl Inbox {
    pub fn new(deliver: impl Fn(Command) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    pub fn send(&self, command: Command) {
        self.0(command);
    }
}

impl Runner {
    /// The caller keeps one feed of the outlet, and clones it for viewers: scenes are made while there is a second.
    pub fn spawn(
        grounds: &Arc<Grounds>,
        id: MatchId,
        (launch, content): (Launch, Content),
        (outlet, meter): (Outlet, Option<Meter>),
        tell: impl Fn(News) + Send + 'static,
    ) -> Self {
        Self::start(grounds, Plan { id, origin: Origin::Launch(launch.into(), content), outlet, meter }, tell)
    }

    /// Carries a match on from its last save and its log. Its seats must be reserved again.
    pub fn resume(
        grounds: &Arc<Grounds>,
        id: MatchId,
        found: Interrupted,
        (outlet, meter): (Outlet, Option<Meter>),
        tell: impl Fn(News) + Send + 'static,
    ) -> Self {
        Self::start(grounds, Plan { id, origin: Origin::Crash(found.into()), outlet, meter }, tell)
    }

    fn start(grounds: &Arc<Grounds>, plan: Plan, tell: impl Fn(News) + Send + 'static) -> Self {
        let ((sender, commands), gone, is_paced) = (channel(), Arc::default(), Arc::<AtomicBool>::default());
        let job = MatchJob::new(grounds.clone(), plan, commands, is_paced.clone(), Box::new(tell), Arc::clone(&gone));
        let alarm = grounds.pool.spawn(Box::new(job));
        let inbox = Inbox::new(move |command| {
            // Inputs are of no use before the next frame, so a match that runs by the clock sleeps through them.
            let can_wait = match &command {
                Command::Controls(..) => true,
                Command::Parcel(_, Parcel { arrival: Arrival::Datagram(_), .. }) => is_paced.load(Ordering::Relaxed),
                _ => false,
            };
            // A match that has ended has already said so.
            if sender.send(command).is_ok() && !can_wait {
                alarm.wake();
            }
        });
        Self { inbox, gone }
    }

    /// Waits until the match has ended and its files are whole.
    pub fn join(self) {
        self.gone.wait();
    }
}
