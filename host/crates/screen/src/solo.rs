//! Runs a match that has no server, and publishes scenes of it.

use std::sync::Arc;
use std::time::Duration;

use retick_core::log::{Choice, Entry, FrameLog, Seat};
use retick_session::{ControlQueue, Controls};
use retick_sim::{Clock, Match, MatchError, Swap};
use retick_view::protocol::AssetLink;
use retick_view::{Results, ScenePublisher, SceneSink};

/// A match for the people at one screen.
pub struct SoloScreen {
    game: Match,
    publisher: ScenePublisher,
    /// One for each seat.
    controls: Vec<ControlQueue>,
    /// The choices and swaps for the next frame.
    entries: Vec<Entry>,
    clock: Clock,
}

impl SoloScreen {
    /// Publishes the first scene at once.
    pub fn new(game: Match, sink: Arc<dyn SceneSink>, assets: Vec<AssetLink>) -> Self {
        let results = Results::Unrated("this game has no server");
        Self {
            publisher: ScenePublisher::new(sink, &game, assets, results),
            controls: game.players().iter().map(|_| ControlQueue::default()).collect(),
            entries: Vec::new(),
            clock: Clock::new(game.launch().frame_length()),
            game,
        }
    }

    pub fn game(&self) -> &Match {
        &self.game
    }

    pub fn handle_controls(&mut self, seat: Seat, controls: &Controls) {
        let Some(queue) = self.controls.get_mut(seat.index()) else { return };
        let seen = controls.seen.unwrap_or(self.game.frame());
        // The queue fills only while the match stands still.
        let _ = queue.push(&controls.held, &controls.presses, seen);
    }

    pub fn handle_choice(&mut self, seat: Seat, choice: Choice) {
        self.entries.push(Entry::Choice { seat, choice });
    }

    /// Replaces the scripts, in a frame that runs at once.
    pub fn swap(&mut self, swap: &Swap) -> Result<(), MatchError> {
        self.game.prepare(swap)?;
        self.entries.push(swap.entry());
        self.step()?;
        self.publisher.publish(&self.game);
        Ok(())
    }

    /// Runs the frames that are due. After a long pause that makes up only a moment.
    pub fn advance(&mut self, elapsed: Duration) -> Result<(), MatchError> {
        let frames = self.clock.advance(elapsed);
        for _ in 0..frames {
            self.step()?;
        }
        if frames > 0 {
            self.publisher.publish(&self.game);
        }
        Ok(())
    }

    pub fn until_next_frame(&self) -> Duration {
        self.clock.until_next()
    }

    fn step(&mut self) -> Result<(), MatchError> {
        let frame = self.game.frame();
        let launch = self.game.launch();
        let max_behind = (launch.rewind_ms / launch.frame_ms).try_into().unwrap_or(u8::MAX);
        let entries = std::mem::take(&mut self.entries);
        let inputs = self.controls.iter_mut().map(|queue| queue.take(frame, max_behind));
        let report = self.game.step(&FrameLog { inputs: inputs.collect(), entries })?;
        self.publisher.follow_ruleset(&self.game, || AssetLink::all(self.game.launch()));
        self.publisher.collect_report(self.game.frame(), &report);
        Ok(())
    }
}
