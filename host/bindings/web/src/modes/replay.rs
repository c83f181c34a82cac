//! A recording that plays in the page.

use std::sync::Arc;
use std::time::Duration;

use retick_screen::replay::{IndexedRecording, ReplayScreen};
use retick_script::Limits;
use retick_sim::Match;
use retick_view::SceneSink;
use wasm_bindgen::JsError;

use super::{Mode, hand_over_assets};
use crate::page::{Page, Reply, Request};
use crate::runtime;

pub struct ReplayMode {
    screen: ReplayScreen,
    page: Page,
}

impl ReplayMode {
    pub fn new(page: Page, sink: Arc<dyn SceneSink>, recording: &[u8]) -> Result<Self, JsError> {
        let recording = IndexedRecording::read(recording)?;
        let assets = Box::new({
            let page = page.clone();
            move |game: &Match| hand_over_assets(&page, game)
        });
        let screen = ReplayScreen::new(runtime::engine(Limits::LOOSE), recording, sink, assets)?;
        Ok(Self { screen, page })
    }
}

impl Mode for ReplayMode {
    fn handle_request(&mut self, now: Duration, request: Request) {
        if let Request::Replay(command) = request {
            self.screen.handle_command(&command, now);
        }
    }

    fn update(&mut self, now: Duration) -> Result<(), JsError> {
        Ok(self.screen.work(now)?)
    }

    fn send_state(&mut self) -> Result<(), JsError> {
        if let Some(playback) = self.screen.poll_state()? {
            self.page.reply(&Reply::Playback(&playback));
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Duration> {
        self.screen.deadline()
    }
}
