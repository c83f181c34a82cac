//! A peer's download of a launch, and then of the files that it lacks.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_session::transfer::Download;
use retick_session::{Progress, Transmit, wire};

use crate::Cache;
use crate::handshake::{MatchInfo, PeerEnvelope};
use crate::protocol_error::ProtocolError;

/// The most that a launch may ask a peer to hold.
pub(crate) const MAX_INFO_BYTES: u64 = 1 << 20;
pub(crate) const MAX_CONTENT_BYTES: u64 = 1 << 30;

/// The download that follows a welcome: first the [`MatchInfo`], and then the files.
pub(super) struct Fetch {
    pub(super) info_hash: ContentHash,
    /// `None` until it has arrived.
    pub(super) info: Option<MatchInfo>,
    pub(super) content: Content,
    /// What is on its way, in order.
    wanted: VecDeque<(ContentHash, Download)>,
    progress: Progress,
}

impl Fetch {
    /// Begins with whatever content an earlier connection left.
    pub(super) fn new(
        info_hash: ContentHash,
        bytes: u64,
        content: Content,
    ) -> Result<Self, ProtocolError> {
        if bytes > MAX_INFO_BYTES {
            return Err(ProtocolError::LaunchTooLarge(bytes));
        }
        let wanted = [(info_hash, Download::new(bytes)?)].into();
        Ok(Self { info_hash, info: None, content, wanted, progress: Progress::default() })
    }

    /// Takes a chunk, and returns the answers to it.
    pub(super) fn handle_chunk(
        &mut self,
        chunk: &[u8],
        cache: &mut dyn Cache,
    ) -> Result<Vec<Transmit>, ProtocolError> {
        let (_, download) = self.wanted.front_mut().ok_or(ProtocolError::UnexpectedFileChunk)?;
        download.push(chunk)?;
        let mut answers = vec![PeerEnvelope::GotChunk.transmit()];
        if self.info.is_some() {
            self.progress.received += chunk.len() as u64;
        }
        // This is a loop because an empty file is done without any chunk.
        while let Some((hash, download)) =
            self.wanted.pop_front_if(|(_, download)| download.is_done())
        {
            let bytes: Arc<[u8]> = download.into_bytes().into();
            if ContentHash::of(&bytes) != hash {
                return Err(ProtocolError::WrongHash(hash));
            }
            if self.info.is_some() {
                cache.put(hash, &bytes);
                self.content.insert(bytes);
            } else {
                answers.push(self.read_info(&bytes, cache)?);
            }
        }
        Ok(answers)
    }

    /// Checks the match info, takes the files that are at hand, and returns the request for the
    /// rest.
    fn read_info(
        &mut self,
        bytes: &[u8],
        cache: &mut dyn Cache,
    ) -> Result<Transmit, ProtocolError> {
        let info: MatchInfo = wire::decode(bytes).map_err(|_| ProtocolError::MalformedLaunch)?;
        info.launch.check().map_err(|error| ProtocolError::InvalidLaunch(error.to_string()))?;
        let files = info.launch.content();
        let total = info.sizes.iter().fold(0u64, |total, &size| total.saturating_add(size));
        if files.len() != info.sizes.len() {
            return Err(ProtocolError::MalformedLaunch);
        }
        if total > MAX_CONTENT_BYTES {
            return Err(ProtocolError::ContentTooLarge(total));
        }
        // Only this launch's files are kept, so that a peer's memory does not grow with each swap.
        let earlier = std::mem::take(&mut self.content);
        let mut wanted_bits = vec![0; files.len().div_ceil(8)];
        for (index, (&hash, &size)) in files.iter().zip(&info.sizes).enumerate() {
            let cached = || cache.get(hash).filter(|bytes| ContentHash::of(bytes) == hash);
            if let Some(bytes) = earlier.get(hash).cloned().or_else(cached) {
                self.content.insert(bytes);
            } else {
                wanted_bits[index / 8] |= 1 << (index % 8);
                self.wanted.push_back((hash, Download::new(size)?));
                self.progress.total += size;
            }
        }
        self.info = Some(info);
        Ok(PeerEnvelope::Fetch(&wanted_bits).transmit())
    }

    /// How much of the missing files has come.
    pub(super) fn progress(&self) -> Progress {
        self.progress
    }

    pub(super) fn is_done(&self) -> bool {
        self.wanted.is_empty()
    }
}
