//! A match with its recent past: the inputs and swaps of each frame, to go back over and to run
//! again.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::Content;
use retick_core::log::{Frame, FrameLog, Input};
use retick_script::Engine;
use retick_sim::{Launch, Match, MatchError, MatchOptions, Report, Swap};

/// How far back one can go, unless the frames take more room than a match allows.
const HISTORY_MS: u32 = 30_000;

pub struct Timeline {
    pub game: Match,
    /// The frames up to `end`.
    past: VecDeque<Played>,
    /// The first frame that has never run.
    pub end: Frame,
    /// The swap for that frame.
    pending: Option<Swap>,
}

struct Played {
    input: Input,
    /// The controls' names when the input was made, as other scripts may number them otherwise.
    controls: Arc<[String]>,
    swap: Option<Swap>,
}

impl Timeline {
    pub fn new(engine: &Engine, launch: &Launch, content: &Content) -> Result<Self, MatchError> {
        let mut options = MatchOptions::default();
        options.history = (HISTORY_MS / launch.frame_ms) as usize;
        let game = Match::new(engine, launch, content, options)?;
        Ok(Self { game, past: VecDeque::new(), end: Frame(0), pending: None })
    }

    /// The earliest frame that can be gone to.
    pub fn start(&self) -> Frame {
        Frame(self.end.0 - self.past.len() as u32)
    }

    pub fn is_in_past(&self) -> bool {
        self.game.frame() < self.end
    }

    /// Runs a frame. One of the past gets the input that it had, and a new one gets the first
    /// seat's from `input`. Says too whether the frame ended with a swap.
    pub fn step(
        &mut self,
        input: impl FnOnce(Frame) -> Input,
    ) -> Result<(Report, bool), MatchError> {
        if !self.is_in_past() {
            let names = || self.game.controls().iter().map(|control| &control.name);
            let known = self
                .past
                .back()
                .map(|last| last.controls.clone())
                .filter(|known| known.iter().eq(names()));
            let controls = known.unwrap_or_else(|| names().cloned().collect());
            self.past.push_back(Played {
                input: input(self.end),
                controls,
                swap: self.pending.take(),
            });
            self.end = self.end.next();
        }
        let Played { input, controls, swap } = &self.past[self.position()];
        let mut input = input.clone();
        for actions in [&mut input.held, &mut input.presses] {
            actions.retain_mut(|action| {
                let name = controls.get(usize::from(action.control));
                let index =
                    self.game.controls().iter().position(|control| Some(&control.name) == name);
                index.inspect(|index| action.control = *index as u8).is_some()
            });
        }
        swap.as_ref().map(|swap| self.game.prepare(swap)).transpose()?;
        let log = FrameLog { inputs: vec![input], entries: swap.iter().map(Swap::entry).collect() };
        let report = self.game.step(&log)?;
        while self.start() < self.game.oldest_frame() {
            self.past.pop_front();
        }
        Ok((report, !log.entries.is_empty()))
    }

    /// Goes to a frame, or as near as it can, with the scripts that ran then.
    pub fn seek(&mut self, frame: Frame) -> Result<(), MatchError> {
        let frame = frame.clamp(self.start(), self.end);
        if frame < self.game.frame() {
            self.game.rewind(frame)?;
        }
        while self.game.frame() < frame {
            self.step(|_| Input::default())?;
        }
        self.game.retell();
        Ok(())
    }

    /// Forgets what came after the present frame.
    pub fn branch(&mut self) {
        if self.is_in_past() {
            self.past.truncate(self.position());
            self.end = self.game.frame();
            self.pending = None;
        }
    }

    /// Makes the frames after this one run the scripts of `wanted`, whatever they ran before.
    /// Gives the swap, if it takes one.
    pub fn adopt(
        &mut self,
        engine: &Engine,
        wanted: &Launch,
        files: &Content,
    ) -> Result<Option<Swap>, MatchError> {
        let running = self.game.launch();
        let mut content = self.game.content().clone();
        let mut swap = None;
        if (&running.scripts, &running.assets) != (&wanted.scripts, &wanted.assets) {
            for hash in wanted.content() {
                content.share(files, hash);
            }
            let made = Swap::new(engine, running, wanted, &content)?;
            self.game.prepare(&made)?;
            swap = Some(made);
        }
        let position = self.position();
        let mut places = self
            .past
            .range_mut(position..)
            .map(|played| &mut played.swap)
            .chain([&mut self.pending]);
        if let Some(first) = places.next() {
            first.clone_from(&swap);
        }
        for later in places {
            *later = None;
        }
        Ok(swap)
    }

    fn position(&self) -> usize {
        (self.game.frame().0 - self.start().0) as usize
    }
}
