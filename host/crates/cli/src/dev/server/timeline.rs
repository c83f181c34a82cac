//! A match with the inputs and swaps of its recent frames, so that the modder can go back and run
//! them again.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::Content;
use retick_core::log::{Frame, FrameLog, Input};
use retick_script::Engine;
use retick_sim::{Launch, Match, MatchError, MatchOptions, Report, Swap};

/// How far back the modder can go, unless the snapshots exceed the match's memory limit first.
const HISTORY_MS: u32 = 30_000;

/// A match that can be moved to any frame from [`start`](Self::start) to `end`.
pub(crate) struct Timeline {
    pub(crate) game: Match,
    /// The frames up to `end`.
    past: VecDeque<PastFrame>,
    /// The first frame that has never run.
    pub(crate) end: Frame,
    /// The swap for frame `end`.
    pending_swap: Option<Swap>,
}

/// What is needed to run a frame again.
struct PastFrame {
    input: Input,
    /// The controls' names when the input was made, as other scripts may number them otherwise.
    controls: Arc<[String]>,
    swap: Option<Swap>,
}

/// What came of one frame.
pub(crate) struct Stepped {
    pub(crate) report: Report,
    /// Whether the frame ended with a swap.
    pub(crate) has_swapped: bool,
}

impl Timeline {
    pub(crate) fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
    ) -> Result<Self, MatchError> {
        let mut options = MatchOptions::default();
        options.history = (HISTORY_MS / launch.frame_ms) as usize;
        let game = Match::new(engine, launch, content, options)?;
        Ok(Self { game, past: VecDeque::new(), end: Frame(0), pending_swap: None })
    }

    /// The earliest frame that can be gone to.
    pub(crate) fn start(&self) -> Frame {
        Frame(self.end.0 - self.past.len() as u32)
    }

    pub(crate) fn is_in_past(&self) -> bool {
        self.game.frame() < self.end
    }

    /// Runs a frame. A past frame gets the input that it had, and a new one gets the first seat's
    /// from `input`.
    pub(crate) fn step(
        &mut self,
        input: impl FnOnce(Frame) -> Input,
    ) -> Result<Stepped, MatchError> {
        if !self.is_in_past() {
            self.append_frame(input(self.end));
        }
        let PastFrame { input, controls, swap } = &self.past[self.position()];

        // A swap since the input was made may have renumbered or removed controls.
        let mut input = input.clone();
        for actions in [&mut input.held, &mut input.presses] {
            actions.retain_mut(|action| {
                let name = controls.get(usize::from(action.control));
                let index =
                    self.game.controls().iter().position(|control| Some(&control.name) == name);
                let Some(index) = index else { return false };
                action.control = index as u8;
                true
            });
        }
        if let Some(swap) = swap {
            self.game.prepare(swap)?;
        }
        let log = FrameLog { inputs: vec![input], entries: swap.iter().map(Swap::entry).collect() };
        let report = self.game.step(&log)?;

        // An input is of no use once the match cannot rewind to its frame.
        while self.start() < self.game.oldest_frame() {
            self.past.pop_front();
        }
        Ok(Stepped { report, has_swapped: !log.entries.is_empty() })
    }

    fn append_frame(&mut self, input: Input) {
        let names = || self.game.controls().iter().map(|control| &control.name);
        // Frames share one list of names for as long as it stays the same.
        let controls = match self.past.back() {
            Some(last) if last.controls.iter().eq(names()) => last.controls.clone(),
            _ => names().cloned().collect(),
        };
        self.past.push_back(PastFrame { input, controls, swap: self.pending_swap.take() });
        self.end = self.end.next();
    }

    /// Goes to a frame, or as near as it can, with the scripts that ran then.
    pub(crate) fn seek(&mut self, frame: Frame) -> Result<(), MatchError> {
        let frame = frame.clamp(self.start(), self.end);
        if frame < self.game.frame() {
            self.game.rewind(frame)?;
        }
        while self.game.frame() < frame {
            self.step(|_| Input::default())?;
        }
        // Frames that run again should show their effects and log lines again.
        self.game.retell();
        Ok(())
    }

    /// Forgets what came after the present frame.
    pub(crate) fn drop_future(&mut self) {
        if self.is_in_past() {
            self.past.truncate(self.position());
            self.end = self.game.frame();
            self.pending_swap = None;
        }
    }

    /// Makes the frames after this one run the scripts of `wanted`, whatever they ran before.
    /// Returns the swap, if one is needed.
    pub(crate) fn swap_to(
        &mut self,
        engine: &Engine,
        wanted: &Launch,
        files: &Content,
    ) -> Result<Option<Swap>, MatchError> {
        let running = self.game.launch();
        let mut content = self.game.content().clone();
        let mut swap = None;
        if running.scripts != wanted.scripts || running.assets != wanted.assets {
            for hash in wanted.content() {
                content.share(files, hash);
            }
            let new_swap = Swap::new(engine, running, wanted, &content)?;
            self.game.prepare(&new_swap)?;
            swap = Some(new_swap);
        }
        // The swap goes on the present frame. Later swaps are dropped, as they would bring back
        // older code.
        let position = self.position();
        let mut swaps = self
            .past
            .range_mut(position..)
            .map(|played| &mut played.swap)
            .chain([&mut self.pending_swap]);
        if let Some(first) = swaps.next() {
            first.clone_from(&swap);
        }
        for later in swaps {
            *later = None;
        }
        Ok(swap)
    }

    /// The index of the present frame in `past`.
    fn position(&self) -> usize {
        (self.game.frame().0 - self.start().0) as usize
    }
}
