//! A running match.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_core::log::{Checksum, Entry, Frame, FrameLog};
use retick_script::Engine;
use retick_script::Explanation;

use crate::dedup::Deduplicator;
use crate::desync::RegionLayout;
use crate::frame::Attempt;
use crate::match_state::MatchState;
use crate::runner::LoadedScript;
use crate::snapshot::Unpacked;
use crate::state::State;
use crate::{
    Column, Control, Corruption, Fault, Launch, Map, MatchError, MatchOptions, Outcome, Player,
    Report, Ruleset, Save, Schema, Snapshot, Swap, migrate, swap,
};

/// A script is switched off at this many faults.
const MAX_STRIKES: u8 = 5;
/// After more than this many ticks without a fault, a script's count starts again.
const FORGIVE_TICKS: u32 = 1000;
/// How many rulesets are kept compiled for swaps and loads.
const MAX_PREPARED: usize = 4;

/// What one script uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The fuel of the latest step.
    pub fuel: u64,
    /// The size of its memories.
    pub memory_bytes: usize,
}

/// Why a match has no ruleset for a launch.
#[derive(Debug, thiserror::Error)]
pub enum RulesetError {
    /// The launch is unknown, or belongs to another match.
    #[error("it is of another match: the scripts, map, seed, players or settings differ")]
    OtherMatch,
    /// The launch is of this match, but its files cannot be loaded.
    #[error(transparent)]
    Unusable(#[from] MatchError),
}

/// A running match.
///
/// Its state is a pure function of its [`Launch`] and of the [`FrameLog`]s that
/// [`step`](Self::step) has been given, so every machine that has those computes the same match. It
/// retains its most recent frames, which can be read or [rewound](Self::rewind) to.
pub struct Match {
    engine: Engine,
    /// The files that a ruleset can be built from.
    content: Content,
    /// The [`Launch::id`] of the match, which no swap changes.
    id: ContentHash,
    /// Compiled rulesets that a swap or a snapshot may name, oldest first.
    prepared: VecDeque<Ruleset>,
    options: MatchOptions,
    deduplicator: Deduplicator,
    pub(crate) corruptions: Vec<Corruption>,
    pub(crate) live: MatchState,
    /// The states that recent swaps replaced, oldest first. Each retains the frames from before the
    /// swap that ended it.
    earlier: VecDeque<MatchState>,
}

/// Where a retained frame is kept.
struct FrameLocation {
    /// The index of its state in `Match::earlier`. The length of that list means the live state.
    state: usize,
    /// How many frames it is before that state's latest.
    back: usize,
}

/// Starting and stepping.
impl Match {
    /// Starts a match at frame 0. `content` must hold the launch's scripts and map.
    pub fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        options: MatchOptions,
    ) -> Result<Self, MatchError> {
        Self::of_ruleset(engine, Ruleset::new(engine, launch, content)?, content, options)
    }

    pub(crate) fn of_ruleset(
        engine: &Engine,
        ruleset: Ruleset,
        content: &Content,
        options: MatchOptions,
    ) -> Result<Self, MatchError> {
        let launch = ruleset.launch();
        let state = State::new(ruleset.setup.clone());
        let live = MatchState::new(Frame(0), state, &ruleset, None, options.depth())?;
        // A snapshot names its launch by hash, and may be loaded after any number of swaps.
        let mut content = content.clone();
        content.insert(launch.file());
        Ok(Self {
            engine: engine.clone(),
            content,
            id: launch.id(),
            prepared: VecDeque::new(),
            options,
            deduplicator: Deduplicator::default(),
            corruptions: Vec::new(),
            live,
            earlier: VecDeque::new(),
        })
    }

    /// Makes the match ready for a log that has the swap's [`entry`](Swap::entry), or says why the
    /// swap cannot be applied now.
    ///
    /// The four latest swaps stay prepared. A swap whose files were given to [`new`](Self::new), as
    /// those of a recording are, needs no preparing.
    pub fn prepare(&mut self, swap: &Swap) -> Result<(), MatchError> {
        swap::check(&self.live, &swap.ruleset)?;
        self.hold(swap.ruleset.clone());
        Ok(())
    }

    /// Keeps a ruleset ready for a swap or a snapshot that names it. The oldest may be dropped.
    #[doc(hidden)]
    pub fn hold(&mut self, ruleset: Ruleset) {
        self.prepared.retain(|held| held.hash != ruleset.hash);
        self.prepared.push_back(ruleset);
        self.prepared.drain(..self.prepared.len().saturating_sub(MAX_PREPARED));
    }

    /// The ruleset of this match whose launch has this hash. One that is not at hand is compiled
    /// from the match's content.
    #[doc(hidden)]
    pub fn ruleset(&mut self, hash: ContentHash) -> Result<Ruleset, RulesetError> {
        let running = self.earlier.iter().chain([&self.live]).map(|live| &live.ruleset);
        if let Some(ruleset) = running.chain(&self.prepared).find(|ruleset| ruleset.hash == hash) {
            // `hold` takes any ruleset, so even a known one may be of another match.
            if ruleset.launch().id() != self.id {
                return Err(RulesetError::OtherMatch);
            }
            return Ok(ruleset.clone());
        }
        let file = self.content.get(hash).ok_or(RulesetError::OtherMatch)?;
        let launch: Launch = postcard::from_bytes(file).map_err(|_| RulesetError::OtherMatch)?;
        if launch.id() != self.id {
            return Err(RulesetError::OtherMatch);
        }
        let ruleset = Ruleset::new(&self.engine, &launch, &self.content)?;
        self.hold(ruleset.clone());
        Ok(ruleset)
    }

    /// The ruleset that the log's first swap names, if it has one.
    fn next_ruleset(&mut self, log: &FrameLog) -> Result<Option<Ruleset>, MatchError> {
        let Some(hash) = log.swaps() else { return Ok(None) };
        let next = self.ruleset(hash).map_err(|error| MatchError::Swap(error.to_string()))?;
        swap::check(&self.live, &next)?;
        Ok(Some(next))
    }

    /// Runs the current frame, and retains the state that it leads to.
    ///
    /// If a script faults, the frame is restored and run again without that script. The machine
    /// that orders the log then adds [`Report::verdicts`] to it, so that every other machine leaves
    /// out the same scripts.
    ///
    /// After [`MatchError::Swap`] the frame has not run. Any other error means that the machine had
    /// no room to restore a script, and the match cannot go on.
    pub fn step(&mut self, log: &FrameLog) -> Result<Report, MatchError> {
        let frame = self.live.frame;
        // The swap is checked first, so that a bad one leaves the match as it was.
        let next = self.next_ruleset(log)?;
        let retiring = next.as_ref().map_or_else(Vec::new, |next| self.live.ruleset.retiring(next));
        self.live.state.scratch.retiring = retiring;

        let mut report = self.run_until_no_fault(log)?;
        // Faults are counted only now, because each retry rewinds the state that holds the counts.
        for fault in &mut report.faults {
            self.count_fault(fault);
        }
        for corruption in &self.corruptions {
            if corruption.frame == frame.next() {
                let variant_script = &mut self.live.scripts[0].instance;
                corruption.apply(&mut self.live.state, variant_script);
            }
        }
        self.live.commit();

        if let Some(next) = next {
            let depth = self.options.depth();
            let swapped = self.live.after_swap(&next, &log.entries, depth, &mut report.faults)?;
            // A save may bring the old scripts back.
            self.hold(self.live.ruleset.clone());
            let replaced = std::mem::replace(&mut self.live, swapped);
            self.earlier.push_back(replaced);
            migrate::events(&mut report.events, &next);
        }
        // A state from before a swap is dropped once none of its frames is retained.
        let oldest = self.oldest_frame();
        while self.earlier.pop_front_if(|live| live.frame <= oldest).is_some() {}
        self.deduplicator.filter(frame, oldest, &mut report);
        Ok(report)
    }

    /// Runs the frame again and again, each time without the script that has just faulted. This
    /// ends, since every retry has one script fewer.
    pub(crate) fn run_until_no_fault(&mut self, log: &FrameLog) -> Result<Report, MatchError> {
        for (loaded, health) in self.live.scripts.iter_mut().zip(&self.live.state.core.scripts) {
            loaded.active = health.strikes < MAX_STRIKES;
        }
        let mut faults = Vec::new();
        let mut lines = Vec::new();
        for entry in &log.entries {
            if let Entry::Fault { script } = *entry {
                let cause = Explanation::plain("the log says so".into());
                faults.extend(self.exclude_script(script.into(), None, cause));
            }
        }
        loop {
            match self.attempt().run(log) {
                Ok(mut report) => {
                    report.faults = faults;
                    report.lines.append(&mut lines);
                    return Ok(report);
                }
                Err(failure) => {
                    self.live.rewind(0)?;
                    let system = &self.live.ruleset.setup.plan.systems[failure.system];
                    let name = Some(system.name.clone());
                    faults.extend(self.exclude_script(system.script, name, failure.cause.into()));
                    lines.extend(failure.lines);
                }
            }
        }
    }

    pub(crate) fn attempt(&mut self) -> Attempt<'_> {
        let MatchState { ruleset, frame, state, scripts, .. } = &mut self.live;
        let options = self.options;
        Attempt {
            frame: *frame,
            setup: &ruleset.setup,
            state,
            scripts,
            options,
            threads: self.engine.threads(),
            report: Report::default(),
        }
    }

    /// Takes a script out of this frame, unless it is out already or does not exist.
    fn exclude_script(
        &mut self,
        script: usize,
        system: Option<String>,
        cause: Explanation,
    ) -> Option<Fault> {
        let loaded = self.live.scripts.get_mut(script)?;
        if !loaded.active {
            return None;
        }
        loaded.active = false;
        Some(Fault {
            script: self.live.ruleset.setup.launch.scripts[script].name.clone(),
            index: script as u8,
            system,
            frame: self.live.frame,
            message: cause.message,
            source: cause.source,
            stack: cause.stack,
            switched_off: false,
            in_handover: false,
        })
    }

    /// Counts a fault against its script, and notes in the fault if that switches the script off.
    fn count_fault(&mut self, fault: &mut Fault) {
        let core = &mut self.live.state.core;
        let health = &mut core.scripts[usize::from(fault.index)];
        let forgiven = core.tick.saturating_sub(health.last_fault) > FORGIVE_TICKS;
        health.strikes = if forgiven { 1 } else { health.strikes + 1 };
        health.last_fault = core.tick;
        fault.switched_off = health.strikes == MAX_STRIKES;
        // Only the variant script can end a match, so without it the match is abandoned. The frame
        // has run by now, so its tick is the one before.
        if fault.switched_off && fault.index == 0 {
            core.outcome.get_or_insert(Outcome { ranks: Vec::new(), tick: core.tick - 1 });
        }
    }
}

/// Rollback and snapshots.
impl Match {
    /// The frame that the next step will run.
    pub fn frame(&self) -> Frame {
        self.live.frame
    }

    /// The oldest frame that is retained.
    pub fn oldest_frame(&self) -> Frame {
        let mut oldest = self.live.oldest();
        for state in self.earlier.iter().rev() {
            // An earlier state counts only if the frames after it reach back to its swap.
            if oldest == state.frame {
                oldest = state.oldest();
            }
        }
        // Each state retains up to `history` frames of its own, but the limit is on them all.
        let history = self.options.history.try_into().unwrap_or(u32::MAX);
        oldest.max(Frame(self.live.frame.0.saturating_sub(history)))
    }

    /// Returns to a retained frame, and forgets the later ones. Any swap since then is undone.
    pub fn rewind(&mut self, frame: Frame) -> Result<(), MatchError> {
        let FrameLocation { state, back } = self.locate(frame)?;
        while self.earlier.len() > state
            && let Some(before_swap) = self.earlier.pop_back()
        {
            // The swap will probably be run again, so its ruleset stays prepared.
            let undone = std::mem::replace(&mut self.live, before_swap).ruleset;
            self.prepared.retain(|held| held.hash != undone.hash);
            self.prepared.push_back(undone);
        }
        self.live.rewind(back)
    }

    /// Forgets which events and log lines have been reported, so that frames which are run again
    /// report theirs again.
    #[doc(hidden)]
    pub fn retell(&mut self) {
        self.deduplicator = Deduplicator::default();
    }

    /// The hash of the whole state at a retained frame: the host's part, and every script's
    /// memories and globals. Its cost is in proportion to what has changed since the last checksum.
    pub fn checksum(&mut self, frame: Frame) -> Result<Checksum, MatchError> {
        let FrameLocation { state, back } = self.locate(frame)?;
        Ok(self.earlier.get_mut(state).unwrap_or(&mut self.live).checksum(back))
    }

    /// The whole state at a retained frame, in a form that any machine can load.
    pub fn snapshot(&mut self, frame: Frame) -> Result<Snapshot, MatchError> {
        let FrameLocation { state, back } = self.locate(frame)?;
        let state = self.earlier.get_mut(state).unwrap_or(&mut self.live);
        let checksum = state.checksum(back);
        let scripts = state.scripts.iter().map(|loaded| loaded.instance.regions(back));
        let parts = [state.journal.read_all(back)].into_iter().chain(scripts);
        Ok(Snapshot::pack(state.ruleset.hash, frame, checksum, parts))
    }

    /// Replaces the state, the frame and the scripts by those of a snapshot of this match.
    ///
    /// The snapshot is verified in full first, so after an error the match is as it was.
    pub fn load_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), MatchError> {
        let state = self.state_from_snapshot(snapshot, snapshot.frame())?;
        self.replace(state);
        Ok(())
    }

    /// Replaces the state and the scripts by those of a save of this match.
    ///
    /// The [`tick`](Self::tick) goes back to the save's, while the [`frame`](Self::frame) stays as
    /// it is, so the log is only ever appended to. No earlier frame is retained. The save is
    /// verified in full first, so after an error the match is as it was.
    pub fn load_save(&mut self, save: &Save) -> Result<(), MatchError> {
        let state = self.state_from_save(save)?;
        self.replace(state);
        Ok(())
    }

    /// Checks that [`load_save`](Self::load_save) would succeed, without changing the state.
    pub fn verify_save(&mut self, save: &Save) -> Result<(), MatchError> {
        self.state_from_save(save).map(drop)
    }

    fn replace(&mut self, live: MatchState) {
        self.live = live;
        self.deduplicator = Deduplicator::default();
        self.earlier.clear();
    }

    fn state_from_save(&mut self, save: &Save) -> Result<MatchState, MatchError> {
        let refuse = |why| MatchError::Save { number: save.number(), why };
        if save.launch().id() != self.id {
            return Err(refuse("it is of another match".into()));
        }
        // The save may be from under other scripts, whose ruleset must then be built from its
        // files.
        self.content.insert(save.launch().file());
        for hash in save.launch().content() {
            self.content.share(save.content(), hash);
        }
        self.state_from_snapshot(save.snapshot(), self.frame()).map_err(|error| match error {
            MatchError::Snapshot(why) => refuse(why),
            other => refuse(other.to_string()),
        })
    }

    /// Builds and verifies a snapshot's state beside the live one, and numbers it as `frame`.
    fn state_from_snapshot(
        &mut self,
        snapshot: &Snapshot,
        frame: Frame,
    ) -> Result<MatchState, MatchError> {
        let refuse = |why: &str| MatchError::Snapshot(why.into());
        let ruleset =
            self.ruleset(snapshot.launch()).map_err(|error| refuse(&error.to_string()))?;
        let Unpacked { host, scripts } = snapshot
            .unpack(ruleset.scripts.len(), &ruleset.setup.limits)
            .map_err(|error| refuse(&error.to_string()))?;
        let state = State::from_regions(ruleset.setup.clone(), &host)
            .ok_or_else(|| refuse("its entities are damaged"))?;
        let mut live =
            MatchState::new(frame, state, &ruleset, Some(&scripts), self.options.depth())?;
        if live.checksum(0) != snapshot.checksum() {
            return Err(refuse("it is damaged: its state does not have its checksum"));
        }
        Ok(live)
    }

    fn locate(&self, frame: Frame) -> Result<FrameLocation, MatchError> {
        let oldest = self.oldest_frame();
        let latest = self.frame();
        if !(oldest..=latest).contains(&frame) {
            return Err(MatchError::NotRetained { frame, oldest, latest });
        }
        // The states on both sides of a swap have the frame after it. The newer one is what counts.
        let state = self.earlier.partition_point(|state| state.frame <= frame);
        let newest = self.earlier.get(state).unwrap_or(&self.live).frame;
        Ok(FrameLocation { state, back: (newest.0 - frame.0) as usize })
    }
}

/// Reading the state. None of these methods calls a script.
impl Match {
    /// The launch that the match started from. After a swap, it has that swap's scripts and assets.
    pub fn launch(&self) -> &Launch {
        &self.live.ruleset.setup.launch
    }

    /// The files of that launch, as a peer or a recording needs them.
    pub fn content(&self) -> &Content {
        &self.live.ruleset.content
    }

    /// The compiled scripts that the match runs now.
    #[doc(hidden)]
    pub fn current_ruleset(&self) -> &Ruleset {
        &self.live.ruleset
    }

    /// The map.
    pub fn map(&self) -> &Map {
        &self.live.ruleset.setup.map
    }

    /// The controls that the scripts declare. An [`Action`](retick_core::log::Action) names one by
    /// its position.
    pub fn controls(&self) -> &[Control] {
        &self.live.ruleset.setup.plan.controls
    }

    /// The kinds of cosmetic event that the scripts declare.
    pub fn event_schemas(&self) -> &[Arc<Schema>] {
        &self.live.ruleset.setup.plan.events
    }

    /// The game's clock: the number of frames that its scripts have seen. It equals the
    /// [`frame`](Self::frame) until a save is loaded.
    pub fn tick(&self) -> u32 {
        self.live.state.core.tick
    }

    /// Who is in each seat now.
    pub fn players(&self) -> &[Player] {
        &self.live.state.core.players
    }

    /// How much of the match has been played, from 0 to 1, as its variant script estimates it.
    pub fn progress(&self) -> f32 {
        self.live.state.core.progress
    }

    /// How the match ended, if it has. A match that has ended can still be stepped.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.live.state.core.outcome.as_ref()
    }

    /// The column of every component, in an order that only a swap changes.
    pub fn columns(&self) -> &[Column] {
        &self.live.state.columns
    }

    /// The column of the component with this name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns().iter().find(|column| column.schema().name == name)
    }

    /// What each script uses, in the order of the launch.
    pub fn usage(&self) -> impl Iterator<Item = Usage> {
        let usage = |loaded: &LoadedScript| Usage {
            fuel: loaded.spent,
            memory_bytes: loaded.instance.memory_bytes(),
        };
        self.live.scripts.iter().map(usage)
    }

    /// About the most memory that the match takes, with the frames that it retains.
    #[doc(hidden)]
    pub fn footprint(&self) -> usize {
        self.earlier.iter().chain([&self.live]).map(MatchState::footprint).sum()
    }

    pub(super) fn layout(&self) -> RegionLayout {
        RegionLayout::of(&self.live.state)
    }

    /// A copy of [`columns`](Self::columns) at a retained frame. They have the current order and
    /// fields, even if the frame is from before a swap.
    pub fn columns_at(&self, frame: Frame) -> Result<Vec<Column>, MatchError> {
        let FrameLocation { state, back } = self.locate(frame)?;
        let Some(before_swap) = self.earlier.get(state) else {
            return Ok(self.live.state.past_columns(&self.live.journal, back));
        };
        let columns = before_swap.state.past_columns(&before_swap.journal, back);
        Ok(migrate::columns(&columns, &before_swap.ruleset, &self.live.ruleset))
    }
}
