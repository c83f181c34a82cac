//! A peer's way from the welcome to a launch and all its files.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_session::transfer::Download;
use retick_session::{Progress, Transmit, wire};

use crate::Cache;
use crate::handshake::{MatchInfo, PeerEnvelope};

/// The most that a launch may ask a peer to hold.
const MAX_BRIEFING_BYTES: u64 = 1 << 20;
const MAX_CONTENT_BYTES: u64 = 1 << 30;

pub(super) struct Fetch {
    pub(super) briefing_hash: ContentHash,
    pub(super) briefing: Option<MatchInfo>,
    pub(super) content: Content,
    /// What is on its way, in order.
    wanted: VecDeque<(ContentHash, Download)>,
    progress: Progress,
}

impl Fetch {
    /// Begins with whatever content an earlier connection left.
    pub(super) fn new(
        briefing_hash: ContentHash,
        bytes: u64,
        content: Content,
    ) -> Result<Self, String> {
        if bytes > MAX_BRIEFING_BYTES {
            return Err(format!(
                "a launch of {bytes} bytes is over the limit of {MAX_BRIEFING_BYTES}"
            ));
        }
        let wanted = [(briefing_hash, Download::new(bytes)?)].into();
        Ok(Self { briefing_hash, briefing: None, content, wanted, progress: Progress::default() })
    }

    /// Takes a chunk, and returns the answers to it.
    pub(super) fn handle_chunk(
        &mut self,
        chunk: &[u8],
        cache: &mut dyn Cache,
    ) -> Result<Vec<Transmit>, String> {
        self.wanted.front_mut().ok_or("a chunk belongs to no file")?.1.push(chunk)?;
        let mut answers = vec![PeerEnvelope::GotChunk.transmit()];
        if self.briefing.is_some() {
            self.progress.received += chunk.len() as u64;
        }
        while let Some((hash, download)) =
            self.wanted.pop_front_if(|(_, download)| download.is_done())
        {
            let bytes: Arc<[u8]> = download.into_bytes().into();
            if ContentHash::of(&bytes) != hash {
                return Err(format!("the file sent as {hash} has another hash"));
            }
            if self.briefing.is_some() {
                cache.put(hash, &bytes);
                self.content.insert(bytes);
            } else {
                answers.push(self.read_briefing(&bytes, cache)?);
            }
        }
        Ok(answers)
    }

    fn read_briefing(&mut self, bytes: &[u8], cache: &mut dyn Cache) -> Result<Transmit, String> {
        let briefing: MatchInfo = wire::decode(bytes).map_err(|_| "the launch is malformed")?;
        briefing.launch.check().map_err(|error| error.to_string())?;
        let files = briefing.launch.content();
        let total = briefing.sizes.iter().fold(0u64, |total, &size| total.saturating_add(size));
        if files.len() != briefing.sizes.len() {
            return Err("the launch is malformed".into());
        }
        if total > MAX_CONTENT_BYTES {
            return Err(format!(
                "files of {total} bytes in all are over the limit of {MAX_CONTENT_BYTES}"
            ));
        }
        let earlier = std::mem::take(&mut self.content);
        let mut bits = vec![0; files.len().div_ceil(8)];
        for (index, (&hash, &size)) in files.iter().zip(&briefing.sizes).enumerate() {
            let cached = || cache.get(hash).filter(|bytes| ContentHash::of(bytes) == hash);
            if let Some(bytes) = earlier.get(hash).cloned().or_else(cached) {
                self.content.insert(bytes);
            } else {
                bits[index / 8] |= 1 << (index % 8);
                self.wanted.push_back((hash, Download::new(size)?));
                self.progress.total += size;
            }
        }
        self.briefing = Some(briefing);
        Ok(PeerEnvelope::Fetch(&bits).transmit())
    }

    /// How much of the missing files has come.
    pub(super) fn progress(&self) -> Progress {
        self.progress
    }

    pub(super) fn is_done(&self) -> bool {
        self.wanted.is_empty()
    }
}
