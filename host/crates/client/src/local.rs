//! A match that has no server, as a client's source.

use std::time::Duration;

use retick_core::log::Seat;
use retick_screen::SoloScreen;
use retick_session::{Controls, Motion};
use retick_sim::{Match, Swap};
use retick_view::protocol::AssetLink;

use crate::client::{LEFT, Source};
use crate::reader::SceneReader;
use crate::{ClientError, Picture, Stage};

pub(crate) struct Local {
    screen: SoloScreen,
    scenes: SceneReader,
    seat: Option<Seat>,
    updated_at: Duration,
    has_left: bool,
}

impl Local {
    pub fn new(game: Match, seat: Option<Seat>) -> Self {
        let scenes = SceneReader::new(seat);
        let assets = AssetLink::all(game.launch());
        let screen = SoloScreen::new(game, scenes.mailbox.clone(), assets);
        Self { screen, scenes, seat, updated_at: Duration::ZERO, has_left: false }
    }
}

impl Source for Local {
    fn update(&mut self, now: Duration) -> Result<Stage, ClientError> {
        if self.has_left {
            return Ok(Stage::Ended(LEFT.into()));
        }
        self.screen.advance(now - std::mem::replace(&mut self.updated_at, now))?;
        self.scenes.update(now)?;
        Ok(Stage::Playing)
    }

    fn picture(&self) -> Option<&Picture> {
        self.scenes.reader.picture()
    }

    fn clear_changes(&mut self) {
        self.scenes.reader.clear_changes();
    }

    fn handle_controls(&mut self, controls: &Controls) {
        if let Some(seat) = self.seat {
            self.screen.handle_controls(seat, controls);
        }
    }

    fn handle_motion(&mut self, motion: Motion) {
        if let Motion::Choose(choice) = motion
            && let Some(seat) = self.seat
            && let Some(choice) = self.scenes.encoder.interpret(choice)
        {
            self.screen.handle_choice(seat, choice);
        }
    }

    fn leave(&mut self) {
        self.has_left = true;
    }

    fn game(&self) -> Option<&Match> {
        Some(self.screen.game())
    }

    fn swap(&mut self, swap: &Swap) -> Result<(), ClientError> {
        Ok(self.screen.swap(swap)?)
    }
}
