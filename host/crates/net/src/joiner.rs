//! The authority's side of a connection that has not reached the session yet.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::{Content, ContentHash};
use retick_core::log::Seat;
use retick_session::transfer::Upload;
use retick_session::{Patience, Transmit, wire};
use retick_sim::Launch;

use crate::NetError;
use crate::handshake::{AuthorityEnvelope, MatchInfo, PeerEnvelope};
use crate::protocol_error::ProtocolError;

const HELLO_TIME_OUT: Duration = Duration::from_secs(10);

/// How long either side waits for the other's next message. A peer compiles the scripts in this
/// time.
pub(super) const SET_UP_TIME_OUT: Duration = Duration::from_secs(60);

/// What a joiner may fetch: the launch as it is when the joiner comes, and its files.
pub(super) struct FetchableFiles {
    /// The encoded [`MatchInfo`].
    info: Arc<[u8]>,
    info_hash: ContentHash,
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
        let info = wire::encode(&MatchInfo {
            launch: launch.clone(),
            sizes: files.iter().map(|file| file.len() as u64).collect(),
            time_out_ms: u32::try_from(patience.seat.as_millis()).unwrap_or(u32::MAX),
        });
        Ok(Self { info_hash: ContentHash::of(&info), info: info.into(), files })
    }
}

/// A connection that has not reached the session yet.
pub(super) struct Joiner {
    /// When its last message came, in awake time.
    pub(super) last_message_at: Duration,
    pub(super) kind: JoinerKind,
    /// What it has been promised, once it has said hello.
    pub(super) permit: Option<JoinPermit>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum JoinerKind {
    /// Its hello says which seat it wants.
    Peer,
    /// A page runs it, which has this local seat or watches.
    Page(Option<Seat>),
}

/// A welcomed peer's seat, and its download of the launch and the files.
pub(super) struct JoinPermit {
    pub(super) seat: Option<Seat>,
    fetchable: FetchableFiles,
    upload: Upload,
    has_fetched: bool,
}

impl Joiner {
    /// The seat that it has been welcomed to hold. A page's peer holds none.
    pub(super) fn promised_seat(&self) -> Option<Seat> {
        self.permit.as_ref().filter(|_| self.kind == JoinerKind::Peer)?.seat
    }

    pub(super) fn is_overdue(&self, awake: Duration) -> bool {
        let timeout = if self.permit.is_some() { SET_UP_TIME_OUT } else { HELLO_TIME_OUT };
        awake - self.last_message_at >= timeout
    }
}

impl JoinPermit {
    /// A permit, and the welcome that announces it.
    pub(super) fn new(seat: Option<Seat>, fetchable: FetchableFiles) -> (Self, Transmit) {
        let welcome = AuthorityEnvelope::Welcome {
            seat,
            briefing: fetchable.info_hash,
            briefing_bytes: fetchable.info.len() as u64,
        };
        let upload = Upload::new([fetchable.info.clone()]);
        (Self { seat, upload, fetchable, has_fetched: false }, welcome.transmit())
    }

    /// Takes a message, and says whether the peer is now ready. Each is accepted only in its turn,
    /// so a peer can neither flood the authority nor have a file sent twice.
    pub(super) fn handle(&mut self, message: &[u8]) -> Result<bool, ProtocolError> {
        match wire::decode(message) {
            Ok(PeerEnvelope::GotChunk) if self.upload.acknowledge() => Ok(false),
            Ok(PeerEnvelope::Fetch(wanted)) if self.upload.is_done() && !self.has_fetched => {
                let bits =
                    wanted.iter().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
                let files = self.fetchable.files.iter().zip(bits).filter(|&(_, wanted)| wanted);
                self.upload = Upload::new(files.map(|(file, _)| file.clone()));
                self.has_fetched = true;
                Ok(false)
            }
            Ok(PeerEnvelope::Ready) if self.upload.is_done() => Ok(true),
            _ => Err(ProtocolError::UnexpectedMessage),
        }
    }

    pub(super) fn next_chunk(&mut self) -> Option<Transmit> {
        self.upload.next_chunk().map(|chunk| AuthorityEnvelope::Chunk(&chunk).transmit())
    }
}
