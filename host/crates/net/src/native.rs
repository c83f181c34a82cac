//! State that a game keeps outside its scripts.

use std::error::Error;

use retick_core::log::{Checksum, Frame, FrameLog};
use retick_session::wire;
use retick_sim::{Match, Snapshot};
use xxhash_rust::xxh3::xxh3_64;

use crate::NetError;

/// A game's own state, which is stepped, rolled back, checksummed and sent to joiners with the
/// match.
///
/// It must follow from the log and the match alone, and equal states must save as equal bytes.
/// `()` is the state of a game that has none.
pub trait Native {
    /// Runs one frame, just after the match has. A peer may call this for a guess that it later
    /// undoes.
    fn advance(&mut self, log: &FrameLog, game: &Match);

    /// The whole state. It is called after every frame.
    fn save(&self) -> Vec<u8>;

    /// Replaces the state with a saved one, which may have come over the network.
    fn load(&mut self, saved: &[u8]) -> Result<(), Box<dyn Error + Send + Sync>>;
}

impl Native for () {
    fn advance(&mut self, _: &FrameLog, _: &Match) {}

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    fn load(&mut self, _: &[u8]) -> Result<(), Box<dyn Error + Send + Sync>> {
        Ok(())
    }
}

/// The checksum that machines compare. Without native state it is the match's own.
pub(super) fn joint_checksum(game: Checksum, saved: &[u8]) -> Checksum {
    if saved.is_empty() { game } else { Checksum(game.0 ^ xxh3_64(saved)) }
}

/// Encodes a snapshot of the match together with the native state.
pub(super) fn save_both(game: &mut Match, native: &impl Native) -> Result<Vec<u8>, NetError> {
    let snapshot = game.snapshot(game.frame())?.to_bytes();
    Ok(wire::encode(&(snapshot, native.save())))
}

/// The inverse of [`save_both`]. It returns false, and loads nothing, if the scripts were swapped
/// while this peer was being set up.
pub(super) fn load_both(
    game: &mut Match,
    native: &mut impl Native,
    frame: Frame,
    bytes: &[u8],
) -> Result<bool, NetError> {
    let parts = wire::decode::<(&[u8], &[u8])>(bytes);
    let (snapshot, saved) = parts.map_err(|_| NetError::Snapshot("it is malformed".into()))?;
    let snapshot =
        Snapshot::from_bytes(snapshot).map_err(|error| NetError::Snapshot(error.to_string()))?;
    if game.ruleset(snapshot.launch()).is_err() {
        return Ok(false);
    }
    game.load_snapshot(&snapshot)?;
    if game.frame() != frame {
        return Err(NetError::Snapshot(format!("it is of frame {}, not {frame}", game.frame())));
    }
    native.load(saved).map_err(NetError::Native)?;
    Ok(true)
}
