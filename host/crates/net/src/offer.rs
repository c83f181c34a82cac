//! Getting peers ready for other scripts while they play, before a swap or the load of an older
//! save.
//!
//! It is the handshake again, in an envelope. A peer that is not ready when the log calls for those
//! scripts connects again, and so gets them with a snapshot.

use std::collections::BTreeMap;
use std::thread::JoinHandle;

use retick_core::content::ContentHash;
use retick_script::Engine;
use retick_session::{Closed, Connection, Patience, Transmit, wire};
use retick_sim::{Match, MatchError, Ruleset};

use crate::fetch::Fetch;
use crate::handshake::{AuthorityEnvelope, PeerEnvelope};
use crate::joiner::{FetchableFiles, JoinPermit};
use crate::protocol_error::ProtocolError;
use crate::{Cache, NetError};

/// Scripts run their start-up on the compiling thread.
const STACK_BYTES: usize = 8 << 20;

/// The authority's side: each connection's latest offer.
#[derive(Default)]
pub(super) struct RulesetOffers(BTreeMap<Connection, RulesetOffer>);

/// The scripts that one peer has been offered.
struct RulesetOffer {
    launch: ContentHash,
    /// Its download. This is `None` once the peer is ready.
    permit: Option<JoinPermit>,
}

impl RulesetOffers {
    /// Offers a ruleset to a peer, and returns the message to send. There is none if the peer has
    /// been offered this one, or is still busy with another.
    pub(super) fn make(
        &mut self,
        to: Connection,
        ruleset: &Ruleset,
        patience: Patience,
    ) -> Option<Transmit> {
        if self
            .0
            .get(&to)
            .is_some_and(|offer| offer.launch == ruleset.hash || offer.permit.is_some())
        {
            return None;
        }
        let files = FetchableFiles::new(ruleset.launch(), &ruleset.content, patience).ok()?;
        let (permit, welcome) = JoinPermit::new(None, files);
        self.0.insert(to, RulesetOffer { launch: ruleset.hash, permit: Some(permit) });
        Some(AuthorityEnvelope::wrap_offer(welcome))
    }

    pub(super) fn is_ready(&self, connection: Connection, ruleset: &Ruleset) -> bool {
        self.0
            .get(&connection)
            .is_some_and(|offer| offer.launch == ruleset.hash && offer.permit.is_none())
    }

    /// Takes an answer, unless it is out of turn.
    pub(super) fn handle(
        &mut self,
        connection: Connection,
        message: &[u8],
    ) -> Result<(), ProtocolError> {
        let offer = self.0.get_mut(&connection).ok_or(ProtocolError::UnexpectedMessage)?;
        let permit = offer.permit.as_mut().ok_or(ProtocolError::UnexpectedMessage)?;
        let is_ready = permit.handle(message)?;
        if is_ready {
            offer.permit = None;
        }
        Ok(())
    }

    pub(super) fn forget(&mut self, connection: Connection) {
        self.0.remove(&connection);
    }

    pub(super) fn next_chunk(&mut self) -> Option<(Connection, Transmit)> {
        self.0.iter_mut().find_map(|(&to, offer)| {
            let chunk = offer.permit.as_mut()?.next_chunk()?;
            Some((to, AuthorityEnvelope::wrap_offer(chunk)))
        })
    }
}

/// A peer's side: how far it has got with the latest offer.
#[derive(Default)]
pub(super) enum Preparation {
    #[default]
    Idle,
    Fetching(Box<Fetch>),
    Compiling(JoinHandle<Result<Ruleset, MatchError>>),
}

impl Preparation {
    /// Takes the message in an offer, and returns the answers to it.
    pub(super) fn handle(
        &mut self,
        bytes: &[u8],
        game: &Match,
        cache: &mut dyn Cache,
    ) -> Result<Vec<Transmit>, ProtocolError> {
        match (wire::decode(bytes), &mut *self) {
            (Ok(AuthorityEnvelope::Welcome { briefing, briefing_bytes, .. }), Self::Idle) => {
                let fetch = Fetch::new(briefing, briefing_bytes, game.content().clone())?;
                *self = Self::Fetching(Box::new(fetch));
                Ok(Vec::new())
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Self::Fetching(fetch)) => {
                let answers = fetch.handle_chunk(chunk, cache)?;
                Ok(answers.into_iter().map(PeerEnvelope::wrap_offer).collect())
            }
            _ => Err(ProtocolError::UnexpectedOffer),
        }
    }

    /// Compiles what has been fetched, on a thread of its own. Once that is done it gives the
    /// answer to send.
    pub(super) fn poll(
        &mut self,
        engine: &Engine,
        game: &mut Match,
    ) -> Result<Option<Transmit>, NetError> {
        let failed = |why: &str| MatchError::Swap(why.into());
        let ruleset = match std::mem::take(self) {
            Self::Fetching(fetch) if fetch.is_done() => {
                let engine = engine.clone();
                let content = fetch.content;
                let launch = fetch.info.ok_or(failed("the offer has no launch"))?.launch;
                let is_compiled =
                    launch.scripts.iter().all(|script| engine.compiled(script.hash).is_some());
                let compile = move || Ruleset::new(&engine, &launch, &content);
                // Compiling takes many frames, and the peer must play on meanwhile. A page has
                // no second thread, and catches up afterwards.
                if !is_compiled && cfg!(not(target_family = "wasm")) {
                    let thread =
                        std::thread::Builder::new().name("prepare".into()).stack_size(STACK_BYTES);
                    let thread =
                        thread.spawn(compile).map_err(|error| failed(&error.to_string()))?;
                    *self = Self::Compiling(thread);
                    return Ok(None);
                }
                compile()?
            }
            Self::Compiling(thread) if thread.is_finished() => {
                thread.join().map_err(|_| failed("the compiler failed"))??
            }
            unfinished => {
                *self = unfinished;
                return Ok(None);
            }
        };
        game.hold(ruleset);
        Ok(Some(PeerEnvelope::wrap_offer(PeerEnvelope::Ready.transmit())))
    }
}

/// Checks that the scripts which the log calls for are ready. If not, the connection counts as
/// lost, so that the peer connects again and gets them.
pub(super) fn require(game: &mut Match, launch: ContentHash) -> Result<(), Closed> {
    game.ruleset(launch).map(drop).map_err(|_| Closed::Lost)
}
