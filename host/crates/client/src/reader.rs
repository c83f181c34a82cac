//! Turns what a page would be sent into pictures.

use std::sync::Arc;
use std::time::Duration;

use retick_core::log::Seat;
use retick_view::protocol::{MatchSetup, MatchStatus};
use retick_view::{Decoder, Mailbox, SceneEncoder, Update};

use crate::timeline::{Origin, Timeline};
use crate::{ClientError, Picture};

/// Takes set-ups, statuses and views in the order that they were sent.
pub(crate) struct Reader {
    origin: Origin,
    /// There is none before the first set-up.
    views: Option<(Decoder, Timeline)>,
    picture: Option<Picture>,
    /// The picture of a new set-up. The old one stays on the screen until this has a view.
    next_picture: Option<Picture>,
}

/// A reader of the scenes that this machine makes.
pub(crate) struct SceneReader {
    pub mailbox: Arc<Mailbox>,
    pub encoder: SceneEncoder,
    pub reader: Reader,
}

impl Reader {
    pub fn new(origin: Origin) -> Self {
        Self { origin, views: None, picture: None, next_picture: None }
    }

    pub fn handle_setup(
        &mut self,
        setup: Arc<MatchSetup>,
        seat: Option<Seat>,
    ) -> Result<(), ClientError> {
        let decoder = Decoder::new(setup.clone()).map_err(ClientError::of_view)?;
        self.views = Some((decoder, Timeline::new(setup.frame_ms, self.origin)));
        self.next_picture = Some(Picture::new(setup, seat));
        Ok(())
    }

    pub fn handle_status(&mut self, status: MatchStatus) {
        if let Some(picture) = self.next_picture.as_mut().or(self.picture.as_mut()) {
            picture.follow_status(status);
        }
    }

    pub fn handle_view(&mut self, bytes: &[u8], now: Duration) -> Result<(), ClientError> {
        let Some((decoder, timeline)) = &mut self.views else { return Ok(()) };
        let (view, events) = decoder.decode(bytes).map_err(ClientError::of_view)?;
        timeline.add(view, events, now);
        Ok(())
    }

    /// Moves the picture on to this time.
    pub fn advance(&mut self, now: Duration) {
        let Some(span) = self.views.as_mut().and_then(|(_, timeline)| timeline.advance(now)) else {
            return;
        };
        if let Some(mut next) = self.next_picture.take() {
            next.succeed(self.picture.take());
            self.picture = Some(next);
        }
        if let Some(picture) = &mut self.picture {
            picture.show(span);
        }
    }

    /// Lets the next picture show the newest view, as no more will come.
    #[cfg(feature = "online")]
    pub fn finish(&mut self) {
        if let Some((_, timeline)) = &mut self.views {
            timeline.skip_to_end();
        }
    }

    pub fn clear_changes(&mut self) {
        if let Some(picture) = &mut self.picture {
            picture.clear_changes();
        }
    }

    pub fn picture(&self) -> Option<&Picture> {
        self.picture.as_ref()
    }
}

impl SceneReader {
    pub fn new(seat: Option<Seat>) -> Self {
        let mailbox = Arc::<Mailbox>::default();
        let mut encoder = SceneEncoder::new(seat);
        mailbox.include_own_components();
        encoder.include_own_components();
        Self { mailbox, encoder, reader: Reader::new(Origin::ThisMachine) }
    }

    /// Takes the newest scene, and moves the picture on to this time.
    pub fn update(&mut self, now: Duration) -> Result<(), ClientError> {
        if let Some(scene) = self.mailbox.newest().filter(|scene| !self.encoder.has_sent(scene)) {
            let Update { setup, status, view } = self.encoder.update(scene);
            if let Some(setup) = setup {
                self.reader.handle_setup(setup, self.encoder.seat())?;
            }
            if let Some(status) = status {
                self.reader.handle_status(status);
            }
            if let Some(view) = view {
                self.reader.handle_view(&view, now)?;
            }
        }
        self.reader.advance(now);
        Ok(())
    }
}
