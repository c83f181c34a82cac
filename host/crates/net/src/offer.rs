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
use crate::{Cache, NetError};

/// Scripts run their start-up on the compiling thread.
const STACK_BYTES: usize = 8 << 20;

/// The authority's side: each connection's latest offer.
#[derive(Default)]
pub(super) struct RulesetOffers(BTreeMap<Connection, RulesetOffer>);

struct RulesetOffer {
    launch: ContentHash,
    /// Until the peer is ready.
    pass: Option<JoinPermit>,
}

impl RulesetOffers {
    /// Offers a ruleset to a peer, unless it has been or is still busy with another. Gives the
    /// message to send.
    pub(super) fn make(
        &mut self,
        to: Connection,
        ruleset: &Ruleset,
        patience: Patience,
    ) -> Option<Transmit> {
        if self.0.get(&to).is_some_and(|offer| offer.launch == ruleset.hash || offer.pass.is_some())
        {
            return None;
        }
        let (pass, welcome) = JoinPermit::new(
            None,
            FetchableFiles::new(ruleset.launch(), &ruleset.content, patience).ok()?,
        );
        self.0.insert(to, RulesetOffer { launch: ruleset.hash, pass: Some(pass) });
        Some(down(welcome))
    }

    pub(super) fn is_ready(&self, connection: Connection, ruleset: &Ruleset) -> bool {
        self.0
            .get(&connection)
            .is_some_and(|offer| offer.launch == ruleset.hash && offer.pass.is_none())
    }

    /// Takes an answer, unless it is out of turn.
    pub(super) fn handle(&mut self, connection: Connection, message: &[u8]) -> Option<()> {
        let offer = self.0.get_mut(&connection)?;
        if offer.pass.as_mut()?.handle(message).ok()? {
            offer.pass = None;
        }
        Some(())
    }

    pub(super) fn forget(&mut self, connection: Connection) {
        self.0.remove(&connection);
    }

    pub(super) fn next_chunk(&mut self) -> Option<(Connection, Transmit)> {
        self.0
            .iter_mut()
            .find_map(|(&to, offer)| Some((to, down(offer.pass.as_mut()?.next_chunk()?))))
    }
}

/// A peer's side.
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
    ) -> Result<Vec<Transmit>, String> {
        match (wire::decode(bytes), &mut *self) {
            (Ok(AuthorityEnvelope::Welcome { briefing, briefing_bytes, .. }), Self::Idle) => {
                *self = Self::Fetching(
                    Fetch::new(briefing, briefing_bytes, game.content().clone())?.into(),
                );
                Ok(Vec::new())
            }
            (Ok(AuthorityEnvelope::Chunk(chunk)), Self::Fetching(fetch)) => {
                Ok(fetch.handle_chunk(chunk, cache)?.into_iter().map(up).collect())
            }
            _ => Err("an offer of scripts is malformed or out of turn".into()),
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
                let launch = fetch.briefing.ok_or(failed("the offer has no launch"))?.launch;
                let is_compiled =
                    launch.scripts.iter().all(|script| engine.compiled(script.hash).is_some());
                let compile = move || Ruleset::new(&engine, &launch, &content);
                if !is_compiled {
                    let thread =
                        std::thread::Builder::new().name("prepare".into()).stack_size(STACK_BYTES);
                    *self = Self::Compiling(
                        thread.spawn(compile).map_err(|error| failed(&error.to_string()))?,
                    );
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
        Ok(Some(up(PeerEnvelope::Ready.transmit())))
    }
}

/// What a peer does when the log calls for scripts that it does not have ready.
pub(super) fn require(game: &mut Match, launch: ContentHash) -> Result<(), Closed> {
    game.ruleset(launch).map(drop).map_err(|_| Closed::Lost)
}

fn down(transmit: Transmit) -> Transmit {
    if let Transmit::Message(inner) = transmit {
        AuthorityEnvelope::Offer(&inner).transmit()
    } else {
        transmit
    }
}

fn up(transmit: Transmit) -> Transmit {
    if let Transmit::Message(inner) = transmit {
        PeerEnvelope::Offer(&inner).transmit()
    } else {
        transmit
    }
}
