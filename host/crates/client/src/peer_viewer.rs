//! Pictures of a peer's match.

use std::time::Duration;

use retick_net::{Native, PeerDriver, PeerNews};
use retick_screen::{LineState, PeerScreen};
use retick_session::Controls;
use retick_sim::Match;
use retick_view::protocol::AssetLink;

use crate::reader::SceneReader;
use crate::{ClientError, Picture};

/// Gives a game that drives a [`PeerDriver`] itself the same pictures as a
/// [`Client`](crate::Client) has.
///
/// The player's own entities are shown as predicted, and glide when a rollback corrects them. All
/// others are shown from confirmed frames, so they never jump.
#[derive(Default)]
pub struct PeerViewer {
    /// There is none until the peer has a match.
    showing: Option<(PeerScreen, SceneReader)>,
    pub(crate) line: LineState,
}

impl PeerViewer {
    /// Makes the next picture. `news` is all that the peer has given since the last call. It fails
    /// only if the match is too large for a picture.
    pub fn update<N: Native>(
        &mut self,
        peer: &PeerDriver<N>,
        news: &[PeerNews],
        now: Duration,
    ) -> Result<(), ClientError> {
        self.clear_changes();
        if self.showing.is_none() && peer.game().is_some() {
            let scenes = SceneReader::new(peer.seat());
            let assets = Box::new(|game: &Match| AssetLink::all(game.launch()));
            let screen = PeerScreen::new(peer, self.line, scenes.mailbox.clone(), assets, now);
            self.showing = screen.zip(Some(scenes));
        }
        let Some((screen, scenes)) = &mut self.showing else { return Ok(()) };
        screen.update(peer, self.line, news, now);
        scenes.update(now)
    }

    /// What to draw, once the peer has a match.
    pub fn picture(&self) -> Option<&Picture> {
        self.showing.as_ref()?.1.reader.picture()
    }

    /// Sets [`Controls::seen`] to the frame in which the picture shows the other players. Call it
    /// before the peer is given the controls.
    pub fn aim(&self, controls: &mut Controls) {
        controls.seen = controls.seen.or(self.picture().map(Picture::frame));
        PeerScreen::correct_seen(self.showing.as_ref().map(|(screen, _)| screen), controls);
    }

    pub(crate) fn clear_changes(&mut self) {
        if let Some((_, scenes)) = &mut self.showing {
            scenes.reader.clear_changes();
        }
    }
}
