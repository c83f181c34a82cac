//! A match with no server, for the people at one page.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::{Choice, Entry, FrameLog, Seat};
use retick_script::Limits;
use retick_session::ControlQueue;
use retick_sim::{Clock, Launch, Match, MatchOptions};
use retick_view::{Results, ScenePublisher, SceneSink, protocol};
use wasm_bindgen::JsError;

use super::{Mode, hand_over_assets};
use crate::page::{Page, Request};
use crate::runtime;

pub struct SoloMode {
    game: Match,
    publisher: ScenePublisher,
    /// One for each person. They have the first seats.
    controls: Vec<ControlQueue>,
    /// The choices for the next frame.
    entries: Vec<Entry>,
    clock: Clock,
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
        let mut controls = Vec::new();
        for (number, player) in (1..).zip(&mut launch.players).take(people) {
            player.name = if people == 1 { "You".into() } else { format!("Player {number}") };
            player.computer = false;
            controls.push(ControlQueue::default());
        }
        let engine = runtime::engine(Limits::DEFAULT);
        let game = Match::new(&engine, &launch, content, MatchOptions::default().with_history(1))?;
        let results = Results::Unrated("this game has no server");
        let publisher = ScenePublisher::new(sink, &game, hand_over_assets(page, &game), results);
        let clock = Clock::new(launch.frame_length());
        Ok(Self { game, publisher, controls, entries: Vec::new(), clock, updated_at: None })
    }

    fn step(&mut self) -> Result<(), JsError> {
        let frame = self.game.frame();
        let launch = self.game.launch();
        let max_behind = (launch.rewind_ms / launch.frame_ms).try_into().unwrap_or(u8::MAX);
        let entries = std::mem::take(&mut self.entries);
        let inputs = self.controls.iter_mut().map(|queue| queue.take(frame, max_behind));
        let report = self.game.step(&FrameLog { inputs: inputs.collect(), entries })?;
        self.publisher.collect_report(self.game.frame(), &report);
        Ok(())
    }
}

impl Mode for SoloMode {
    fn handle_request(&mut self, _: Duration, request: Request) {
        let Request::Input { held, presses, seen, seat } = request else { return };
        let Some(queue) = self.controls.get_mut(seat.map_or(0, |seat| seat.index())) else {
            return;
        };
        let controls = protocol::controls(held, presses, seen);
        // The queue fills only while the match stands still.
        let _ = queue.push(&controls.held, &controls.presses, seen);
    }

    fn handle_choice(&mut self, choice: Choice) {
        self.entries.push(Entry::Choice { seat: Seat(0), choice });
    }

    /// The page pauses the match by not calling this. The clock then makes up only a moment.
    fn update(&mut self, now: Duration) -> Result<(), JsError> {
        let elapsed = now - self.updated_at.replace(now).unwrap_or(now);
        let frames = self.clock.advance(elapsed);
        for _ in 0..frames {
            self.step()?;
        }
        if frames > 0 {
            self.publisher.publish(&self.game);
        }
        Ok(())
    }

    fn deadline(&self) -> Option<Duration> {
        Some(self.updated_at? + self.clock.until_next())
    }
}
