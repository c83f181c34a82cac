//! A match with no server, for the people at one page.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{Choice, Seat};
use retick_screen::SoloScreen;
use retick_script::Limits;
use retick_sim::{Launch, Match, MatchOptions};
use retick_view::{SceneSink, protocol};
use wasm_bindgen::JsError;

use super::{Mode, hand_over_assets};
use crate::page::{Page, Request};
use crate::runtime;

pub struct SoloMode {
    screen: SoloScreen,
    updated_at: Option<Duration>,
}

impl SoloMode {
    pub fn new(
        page: &Page,
        sink: Arc<dyn SceneSink>,
        launch: &[u8],
        content: &Content,
        people: usize,
        seed: u64,
    ) -> Result<Self, JsError> {
        let mut launch: Launch = postcard::from_bytes(launch)
            .map_err(|error| JsError::new(&format!("the launch file is damaged: {error}")))?;
        launch.seed = seed;
        // People who share a page would see one another's secrets.
        let people = if launch.is_secret() { 1 } else { people };
        for (number, player) in (1..).zip(&mut launch.players).take(people) {
            player.name = if people == 1 { "You".into() } else { format!("Player {number}") };
            player.computer = false;
        }
        let engine = runtime::engine(Limits::DEFAULT);
        let game = Match::new(&engine, &launch, content, MatchOptions::default().with_history(1))?;
        let assets = hand_over_assets(page, &game);
        Ok(Self { screen: SoloScreen::new(game, sink, assets), updated_at: None })
    }
}

impl Mode for SoloMode {
    fn handle_request(&mut self, _: Duration, request: Request) {
        let Request::Input { held, presses, seen, seat } = request else { return };
        let controls = protocol::controls(held, presses, seen);
        self.screen.handle_controls(seat.unwrap_or(Seat(0)), &controls);
    }

    fn handle_choice(&mut self, choice: Choice) {
        self.screen.handle_choice(Seat(0), choice);
    }

    /// The page pauses the match by not calling this.
    fn update(&mut self, now: Duration) -> Result<(), JsError> {
        let elapsed = now - self.updated_at.replace(now).unwrap_or(now);
        Ok(self.screen.advance(elapsed)?)
    }

    fn deadline(&self) -> Option<Duration> {
        Some(self.updated_at? + self.screen.until_next_frame())
    }
}
