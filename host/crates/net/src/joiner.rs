//! The authority's side of a connection that has not reached the session yet.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::{Content, ContentHash};
use retick_core::log::Seat;
use retick_session::transfer::Upload;
use retick_session::{Closed, Patience, Transmit, wire};
use retick_sim::Launch;

use crate::NetError;
use crate::handshake::{AuthorityEnvelope, MatchInfo, PeerEnvelope};

const HELLO_TIME_OUT: Duration = Duration::from_secs(10);

/// How long either side waits for the other's next message. A peer compiles the scripts in this
/// time.
pub(super) const SET_UP_TIME_OUT: Duration = Duration::from_secs(60);

/// What a guest may fetch: the launch as it is when the guest comes, and its files.
pub(super) struct FetchableFiles {
    briefing: Arc<[u8]>,
    briefing_hash: ContentHash,
    files: Vec<Arc<[u8]>>,
}

impl FetchableFiles {
    pub(super) fn new(
        launch: &Launch,
        content: &Content,
        patience: Patience,
    ) -> Result<Self, NetError> {
        let file = |hash| content.get(hash).cloned().ok_or(NetError::MissingContent(hash));
        let files = launch.content().into_iter().map(file).collect::<Result<Vec<_>, _>>()?;
        let briefing = wire::encode(&MatchInfo {
            launch: launch.clone(),
            sizes: files.iter().map(|file| file.len() as u64).collect(),
            time_out_ms: u32::try_from(patience.seat.as_millis()).unwrap_or(u32::MAX),
        });
        Ok(Self { briefing_hash: ContentHash::of(&briefing), briefing: briefing.into(), files })
    }
}

pub(super) struct Joiner {
    /// The waking time of its last message.
    pub(super) heard: Duration,
    /// What it has been promised, once it has said hello.
    pub(super) pass: Option<JoinPermit>,
}

pub(super) struct JoinPermit {
    pub(super) seat: Option<Seat>,
    shelf: FetchableFiles,
    upload: Upload,
    has_fetched: bool,
}

impl Joiner {
    pub(super) fn is_overdue(&self, awake: Duration) -> bool {
        awake - self.heard >= if self.pass.is_some() { SET_UP_TIME_OUT } else { HELLO_TIME_OUT }
    }
}

impl JoinPermit {
    /// A pass, and the welcome that announces it.
    pub(super) fn new(seat: Option<Seat>, shelf: FetchableFiles) -> (Self, Transmit) {
        let welcome = AuthorityEnvelope::Welcome {
            seat,
            briefing: shelf.briefing_hash,
            briefing_bytes: shelf.briefing.len() as u64,
        };
        (
            Self { seat, upload: Upload::new([shelf.briefing.clone()]), shelf, has_fetched: false },
            welcome.transmit(),
        )
    }

    /// Takes a message, and says whether the peer is now ready. Each is accepted only in its turn,
    /// so a peer can neither flood the authority nor have a file sent twice.
    pub(super) fn handle(&mut self, message: &[u8]) -> Result<bool, Closed> {
        match wire::decode(message) {
            Ok(PeerEnvelope::GotChunk) if self.upload.acknowledge() => Ok(false),
            Ok(PeerEnvelope::Fetch(wanted)) if self.upload.is_done() && !self.has_fetched => {
                let bits =
                    wanted.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
                let files = self.shelf.files.iter().zip(bits).filter(|&(_, wanted)| wanted);
                self.upload = Upload::new(files.map(|(file, _)| file.clone()));
                self.has_fetched = true;
                Ok(false)
            }
            Ok(PeerEnvelope::Ready) if self.upload.is_done() => Ok(true),
            _ => Err(Closed::Violation("a message is malformed or out of turn".into())),
        }
    }

    pub(super) fn next_chunk(&mut self) -> Option<Transmit> {
        self.upload.next_chunk().map(|chunk| AuthorityEnvelope::Chunk(&chunk).transmit())
    }
}
