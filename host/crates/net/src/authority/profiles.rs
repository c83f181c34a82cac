//! When the profile of someone who joins late goes into the log.

use std::collections::BTreeMap;

use retick_core::log::{Entry, FrameLog, Seat};
use retick_core::profile::Profile;
use retick_sim::{Match, MatchError};

use super::AuthorityDriver;
use crate::Native;

/// The latest profile that each seat has been given, and whether the log still lacks it.
#[derive(Default)]
pub(super) struct PendingProfiles(BTreeMap<Seat, (Profile, bool)>);

impl<N: Native> AuthorityDriver<N> {
    /// Says what the next person in a seat brings. It goes into the log when they join, unless it
    /// has the owner of the profile that is there.
    pub fn introduce(&mut self, seat: Seat, profile: Profile) -> Result<(), MatchError> {
        profile.check().map_err(|error| MatchError::Launch(error.to_string()))?;
        self.profiles.0.insert(seat, (profile, true));
        Ok(())
    }
}

impl PendingProfiles {
    /// Adds the profiles of those who are in their seats in this frame.
    pub(super) fn add_due(&mut self, game: &Match, log: &mut FrameLog) {
        for (&seat, (profile, is_owed)) in &mut self.0 {
            // A save may be from before they came, which the next frame will show.
            if log.loads().is_some() {
                *is_owed = true;
                continue;
            }
            let is_join =
                |entry: &Entry| matches!(entry, Entry::Join { seat: it, .. } if *it == seat);
            let player = game.players().get(seat.index());
            let is_there = player.is_some_and(|player| !player.computer && player.left.is_none());
            if !*is_owed || !(is_there || log.entries.iter().any(is_join)) {
                continue;
            }
            *is_owed = false;
            let present = game.profile(seat);
            let has_same_owner = profile.owner.is_some() && profile.owner == present.owner;
            if !has_same_owner && profile != present {
                log.entries.push(Entry::Profile { seat, profile: profile.clone().into() });
            }
        }
    }
}
