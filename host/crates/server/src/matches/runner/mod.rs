//! Runs matches on a `pool` of threads. Commands go in through a `MatchSender`, and each
//! `MatchEvent` comes out through a callback.

mod job;
mod pool;
mod recorder;
mod result_keeper;
mod running;
mod saves;
mod services;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::channel;
use std::sync::{Arc, OnceLock};

use job::MatchJob;
pub(crate) use pool::{PoolMetrics, Reservation};
use retick_core::content::Content;
use retick_core::log::Seat;
use retick_core::profile::Profile;
use retick_lobby::VisitId;
use retick_lobby::host::MatchId;
use retick_lobby::record::MatchRecord;
use retick_net::quic::line::{Payload, Received};
use retick_session::{Connection, Controls};
use retick_sim::{Fault, Launch, MatchError, Swap};
pub(crate) use services::{Lease, MatchServices, match_options};
use tokio::sync::oneshot;

use super::results::Dismissal;
use super::resume::{Interrupted, Probation};
use super::seats::{PeerProgress, SeatChange, SeatEpoch};
use super::view::SceneSender;
use crate::http::protocol::Motion;
use crate::matches::seats::{PageConnection, PeerConnection};
use crate::registry::Meter;

/// Scripts run on the stack of the thread that calls them.
pub const STACK_BYTES: usize = 8 << 20;

/// A match that is yet to be set up.
pub(crate) struct RunnerSpec {
    pub id: MatchId,
    pub origin: Origin,
    pub record: MatchRecord,
    /// The fence under which a node hosts it. A local match has none.
    pub fence: Option<u64>,
    pub memory: Reservation,
    /// Scenes are made only while its feed has viewers.
    pub scene_sender: SceneSender,
    pub meter: Option<Meter>,
}

/// Where a match starts from.
pub(crate) enum Origin {
    Launch(Box<Launch>, Content),
    /// It goes on from its last save and its log. Its seats must be reserved again.
    Interrupted(Box<Interrupted>, Option<Probation>),
}

/// What a running match can be asked.
pub(crate) enum MatchCommand {
    Seat(Seat, SeatChange),
    /// What someone brings who has been given a seat since the launch.
    Introduce(Seat, Box<Profile>),
    Controls(Seat, VisitId, Controls),
    Motion(Seat, VisitId, Motion),
    /// A peer has said hello, with the token of this seat or none.
    ConnectPeer(PeerConnection, Option<Seat>),
    /// A page is about to run a peer of its own.
    ConnectPage(PageConnection),
    /// What has arrived from a peer.
    FromPeer(Connection, Received),
    /// Refuses a seat's chat, or no longer does.
    Mute(Seat, bool),
    Announce(String),
    /// The seat's holder could not be sent its address, and is not to blame if they never come.
    Excuse(Seat),
    /// What the lobby needs to seat the people again after a crash. It replaces the one before.
    Checkpoint(String),
    /// Asks for the launch as it is now, and its files.
    Describe(oneshot::Sender<(Launch, Content)>),
    /// The answer says whether the match has taken the swap on. It is made once the peers are
    /// ready.
    Swap(Swap, oneshot::Sender<Result<(), MatchError>>),
    /// Has every machine save the next frame.
    Save,
    Begin,
    /// The match goes on at another machine, so it is to have no result here. A `Stop` follows.
    Abandon,
    /// Every person has quit or stayed away. A `Stop` follows.
    Desert,
    Stop,
}

/// What a match tells its host.
pub(crate) enum MatchEvent {
    Peer(Seat, SeatEpoch, PeerProgress),
    /// How much of the match has been played, and how many people have left it.
    Progress {
        progress: f32,
        out: usize,
    },
    /// A player of a rated match has stayed away for too long, and must not get the seat back.
    Dismissed(Seat, Dismissal),
    /// The result is in the outbox, and the players have it.
    Decided,
    /// A save is in this file.
    Saved(PathBuf),
    /// More of the recording, after its files. Only a node is told.
    Log(Vec<u8>),
    /// The match has been set up with these scripts, or a swap or a load has changed them.
    Ruleset(Box<Launch>, Content),
    Fault(Fault),
    /// The match is gone, for a reason that players may read.
    Over(String),
}

/// A match, which waits for [`MatchCommand::Begin`]. It stops if every one of its senders is
/// dropped.
pub(crate) struct Runner {
    pub sender: MatchSender,
    gone: Arc<OnceLock<()>>,
}

/// Sends commands to a match. The channel has no limit, so whoever holds one must limit what it
/// sends.
#[derive(Clone)]
pub(crate) struct MatchSender(Arc<dyn Fn(MatchCommand) + Send + Sync>);

impl MatchSender {
    pub fn new(deliver: impl Fn(MatchCommand) + Send + Sync + 'static) -> Self {
        Self(Arc::new(deliver))
    }

    pub fn send(&self, command: MatchCommand) {
        self.0(command);
    }
}

impl Runner {
    pub fn spawn(
        services: &Arc<MatchServices>,
        spec: RunnerSpec,
        emit: impl Fn(MatchEvent) + Send + 'static,
    ) -> Self {
        let (command_sender, commands) = channel();
        let gone = Arc::default();
        let is_paced = Arc::<AtomicBool>::default();
        let job = MatchJob::new(
            services.clone(),
            spec,
            commands,
            is_paced.clone(),
            Box::new(emit),
            Arc::clone(&gone),
        );
        let waker = services.pool.spawn(Box::new(job));
        let sender = MatchSender::new(move |command| {
            // Inputs are of no use before the next frame, so a match that runs by the clock sleeps
            // through them.
            let can_wait = match &command {
                MatchCommand::Controls(..) => true,
                MatchCommand::FromPeer(_, Received { arrival: Payload::Datagram(_), .. }) => {
                    is_paced.load(Ordering::Relaxed)
                }
                _ => false,
            };
            // A match that has ended has already said so.
            if command_sender.send(command).is_ok() && !can_wait {
                waker.wake();
            }
        });
        Self { sender, gone }
    }

    /// Waits until the match has ended and its files are whole.
    pub fn join(self) {
        self.gone.wait();
    }
}
