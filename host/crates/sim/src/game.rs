//! A running match.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_core::log::{Checksum, Entry, Frame, FrameLog};
use retick_script::Engine;
use retick_script::journal::Depth;

use crate::desync::RegionLayout;
use crate::frame::{Attempt, LoadedScript, exclusive};
use crate::live::MatchState;
use crate::once::Deduplicator;
use crate::snapshot::Unpacked;
use crate::state::State;
use crate::{
    Column, Control, Corruption, Fault, Launch, Map, MatchError, Outcome, Player, Report, Ruleset,
    Save, Schema, Snapshot, Swap, migrate, swap,
};

/// A script is switched off at this many faults, unless it runs clean for `FORGIVE_TICKS` between
/// two.
const MAX_STRIKES: u8 = 5;
const FORGIVE_TICKS: u32 = 1000;
/// The most rulesets that are held ready.
const MAX_PREPARED: usize = 4;

/// How one machine runs a match. None of it changes the result.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct MatchOptions {
    /// How many frames before the current one are retained, to rewind to or to read. Fewer are if
    /// what they changed comes to about 1 GiB.
    pub history: usize,
    /// The most that those frames may take.
    #[doc(hidden)]
    pub history_bytes: usize,
    /// Systems that do not conflict run on rayon's threads when that would have saved this much
    /// fuel in the last frame. With `None` they never do.
    pub fork_above_fuel: Option<u64>,
    /// Whether reports list the cost of each system.
    #[doc(hidden)]
    pub measure: bool,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { history: 16, history_bytes: 1 << 30, fork_above_fuel: Some(500_000), measure: false }
    }
}

impl MatchOptions {
    /// These options with another [`history`](Self::history).
    #[must_use]
    pub fn with_history(self, history: usize) -> Self {
        Self { history, ..self }
    }

    fn depth(&self) -> Depth {
        Depth { seals: self.history, bytes: self.history_bytes }
    }
}

/// What one script uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// The fuel of the latest step.
    pub fuel: u64,
    /// The size of its memories.
    pub memory_bytes: usize,
}

/// A match: a pure function from a [`Launch`] and a log to a state, with a ring of recent states.
pub struct Match {
    engine: Engine,
    content: Content,
    id: ContentHash,
    /// Editions that a swap or a snapshot may name, oldest first.
    prepared: VecDeque<Ruleset>,
    options: MatchOptions,
    once: Deduplicator,
    pub(crate) corruptions: Vec<Corruption>,
    pub(crate) live: MatchState,
    /// What recent swaps replaced, oldest first. Each holds the frames before the next one's first.
    earlier: VecDeque<MatchState>,
}

/// Starting and stepping.
impl Match {
    /// A match at frame 0. `content` must hold the launch's scripts and map.
    pub fn new(
        engine: &Engine,
        launch: &Launch,
        content: &Content,
        options: MatchOptions,
    ) -> Result<Self, MatchError> {
        let ruleset = Ruleset::new(engine, launch, content)?;
        let mut content = content.clone();
        content.insert(launch.file());
        Ok(Self {
            engine: engine.clone(),
            content,
            id: launch.id(),
            prepared: VecDeque::new(),
            options,
            once: Deduplicator::default(),
            corruptions: Vec::new(),
            live: MatchState::new(
                Frame(0),
                State::new(ruleset.setting.clone()),
                &ruleset,
                None,
                options.depth(),
            )?,
            earlier: VecDeque::new(),
        })
    }

    /// Makes the match ready for a log with the swap's [`entry`](Swap::entry), or says why it could
    /// not follow one now. The latest four are held ready. A swap whose files were given to
    /// [`new`](Self::new), as those of a recording are, needs no preparing.
    pub fn prepare(&mut self, swap: &Swap) -> Result<(), MatchError> {
        swap::check(&self.live, &swap.ruleset)?;
        self.hold(swap.ruleset.clone());
        Ok(())
    }

    #[doc(hidden)]
    pub fn hold(&mut self, ruleset: Ruleset) {
        self.prepared.retain(|held| held.hash != ruleset.hash);
        self.prepared.push_back(ruleset);
        self.prepared.drain(..self.prepared.len().saturating_sub(MAX_PREPARED));
    }

    /// The ruleset of this match whose launch has this hash, or why there is none.
    #[doc(hidden)]
    pub fn ruleset(&mut self, hash: ContentHash) -> Result<Ruleset, String> {
        const FOREIGN: &str =
            "it is of another match: the scripts, map, seed, players or settings differ";
        let running = self.earlier.iter().chain([&self.live]).map(|live| &live.ruleset);
        if let Some(ruleset) = running.chain(&self.prepared).find(|ruleset| ruleset.hash == hash) {
            return (ruleset.launch().id() == self.id)
                .then(|| ruleset.clone())
                .ok_or(FOREIGN.into());
        }
        let launch =
            self.content.get(hash).and_then(|file| postcard::from_bytes::<Launch>(file).ok());
        let launch = launch.filter(|launch| launch.id() == self.id).ok_or(FOREIGN)?;
        let ruleset = Ruleset::new(&self.engine, &launch, &self.content)
            .map_err(|error| error.to_string())?;
        self.hold(ruleset.clone());
        Ok(ruleset)
    }

    /// The ruleset that the log's first swap names, if it has one.
    fn next_ruleset(&mut self, log: &FrameLog) -> Result<Option<Ruleset>, MatchError> {
        let Some(hash) = log.swaps() else { return Ok(None) };
        let next = self.ruleset(hash).map_err(MatchError::Swap)?;
        swap::check(&self.live, &next).map(|()| Some(next))
    }

    /// Runs the current frame and takes a snapshot.
    ///
    /// If a script faults, the frame is restored and run again without it. The machine that orders
    /// the log then adds [`Report::verdicts`] to it, and the others obey those.
    ///
    /// After [`MatchError::Swap`] the frame has not run. Otherwise it fails only if the machine has
    /// no room to restore a script, and the match is then lost.
    pub fn step(&mut self, log: &FrameLog) -> Result<Report, MatchError> {
        let frame = self.live.frame;
        let next = self.next_ruleset(log)?;
        exclusive(&mut self.live.state).scratch.retiring =
            next.as_ref().map(|next| self.live.ruleset.retiring(next)).unwrap_or_default();
        for (runner, standing) in self.live.runners.iter_mut().zip(&self.live.state.core.scripts) {
            runner.active = standing.strikes < MAX_STRIKES;
        }
        let mut faults = Vec::new();
        let mut lines = Vec::new();
        for entry in &log.entries {
            if let Entry::Fault { script } = *entry {
                faults.extend(self.sit_out(script.into(), None, "the log says so".into()));
            }
        }
        let mut report = loop {
            match self.attempt().run(log) {
                Ok(report) => break report,
                Err(failure) => {
                    self.live.rewind(0)?;
                    let system = &self.live.ruleset.setting.plan.systems[failure.system];
                    faults.extend(self.sit_out(
                        system.script,
                        Some(system.name.clone()),
                        failure.message,
                    ));
                    lines.extend(failure.lines);
                }
            }
        };
        for fault in &mut faults {
            self.strike(fault);
        }
        for corruption in
            self.corruptions.iter().filter(|corruption| corruption.frame == frame.next())
        {
            corruption.apply(exclusive(&mut self.live.state), &mut self.live.runners[0].instance);
        }
        self.live.commit()?;
        if let Some(next) = next {
            let live = self.live.succeed(&next, &log.entries, self.options.depth(), &mut faults)?;
            // A save may bring the old scripts back.
            self.hold(self.live.ruleset.clone());
            self.earlier.push_back(std::mem::replace(&mut self.live, live));
            migrate::events(&mut report.events, &next);
        }
        let oldest = self.oldest_frame();
        while self.earlier.pop_front_if(|live| live.frame <= oldest).is_some() {}
        report.faults = faults;
        report.lines.append(&mut lines);
        self.once.filter(frame, oldest, &mut report);
        Ok(report)
    }

    pub(crate) fn attempt(&mut self) -> Attempt<'_> {
        let MatchState { ruleset, frame, state, runners, .. } = &mut self.live;
        let options = self.options;
        Attempt {
            frame: *frame,
            setting: &ruleset.setting,
            state,
            runners,
            options,
            report: Report::default(),
        }
    }

    /// Takes a script out of this frame, if it is in it.
    fn sit_out(&mut self, script: usize, system: Option<String>, message: String) -> Option<Fault> {
        std::mem::take(&mut self.live.runners.get_mut(script)?.active).then(|| Fault {
            script: self.live.ruleset.setting.launch.scripts[script].name.clone(),
            index: script as u8,
            system,
            frame: self.live.frame,
            message,
            switched_off: false,
            in_handover: false,
        })
    }

    fn strike(&mut self, fault: &mut Fault) {
        let core = &mut exclusive(&mut self.live.state).core;
        let standing = &mut core.scripts[usize::from(fault.index)];
        let forgiven = core.tick.saturating_sub(standing.last_fault) > FORGIVE_TICKS;
        standing.strikes = if forgiven { 1 } else { standing.strikes + 1 };
        standing.last_fault = core.tick;
        fault.switched_off = standing.strikes == MAX_STRIKES;
        // Nothing else could ever end the match.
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
        let reach = |oldest: Frame, live: &MatchState| {
            if oldest == live.frame { live.oldest() } else { oldest }
        };
        let oldest = self.earlier.iter().rev().fold(self.live.oldest(), reach);
        oldest.max(Frame(
            self.live.frame.0.saturating_sub(self.options.history.try_into().unwrap_or(u32::MAX)),
        ))
    }

    /// Returns to a retained frame, and forgets the later ones.
    pub fn rewind(&mut self, frame: Frame) -> Result<(), MatchError> {
        let (era, back) = self.find(frame)?;
        while self.earlier.len() > era
            && let Some(live) = self.earlier.pop_back()
        {
            // Its frames may well be run again.
            let undone = std::mem::replace(&mut self.live, live).ruleset;
            self.prepared.retain(|held| held.hash != undone.hash);
            self.prepared.push_back(undone);
        }
        self.live.rewind(back)
    }

    /// Makes frames that are run again report their events and lines again.
    #[doc(hidden)]
    pub fn retell(&mut self) {
        self.once = Deduplicator::default();
    }

    /// The hash of the whole state at a retained frame: the host's, and every script's memories and
    /// globals. It costs in proportion to what changed since the last one.
    pub fn checksum(&mut self, frame: Frame) -> Result<Checksum, MatchError> {
        let (era, back) = self.find(frame)?;
        Ok(self.earlier.get_mut(era).unwrap_or(&mut self.live).checksum(back))
    }

    /// The whole state at a retained frame, in a form that any machine can load.
    pub fn snapshot(&mut self, frame: Frame) -> Result<Snapshot, MatchError> {
        let (era, back) = self.find(frame)?;
        let live = self.earlier.get_mut(era).unwrap_or(&mut self.live);
        let checksum = live.checksum(back);
        let scripts = live.runners.iter().map(|runner| runner.instance.regions(back));
        let parts = [live.journal.read_all(back)].into_iter().chain(scripts);
        Ok(Snapshot::pack(live.ruleset.hash, frame, checksum, parts))
    }

    /// Takes on the state and frame of a snapshot of this match, and the scripts that it had then.
    /// It is verified in full first, so after an error the match is as it was.
    pub fn load_snapshot(&mut self, snapshot: &Snapshot) -> Result<(), MatchError> {
        self.revive(snapshot, snapshot.frame()).map(|live| self.replace(live))
    }

    /// Takes on the state and the scripts of a save of this match. The frame stays as it is, the
    /// tick goes back, and no earlier frame is retained. The save is verified in full first, so
    /// after an error the match is as it was.
    pub fn load_save(&mut self, save: &Save) -> Result<(), MatchError> {
        self.revive_save(save).map(|live| self.replace(live))
    }

    /// Whether [`load_save`](Self::load_save) would succeed.
    pub fn verify_save(&mut self, save: &Save) -> Result<(), MatchError> {
        self.revive_save(save).map(drop)
    }

    fn replace(&mut self, live: MatchState) {
        self.live = live;
        self.once = Deduplicator::default();
        self.earlier.clear();
    }

    fn revive_save(&mut self, save: &Save) -> Result<MatchState, MatchError> {
        let refuse = |why| MatchError::Save { number: save.number(), why };
        if save.launch().id() != self.id {
            return Err(refuse("it is of another match".into()));
        }
        self.content.insert(save.launch().file());
        for hash in save.launch().content() {
            self.content.share(save.content(), hash);
        }
        self.revive(save.snapshot(), self.frame()).map_err(|error| match error {
            MatchError::Snapshot(why) => refuse(why),
            other => refuse(other.to_string()),
        })
    }

    fn revive(&mut self, snapshot: &Snapshot, frame: Frame) -> Result<MatchState, MatchError> {
        let refuse = |why: &str| MatchError::Snapshot(why.into());
        let ruleset = self.ruleset(snapshot.launch()).map_err(MatchError::Snapshot)?;
        let Unpacked { host, scripts } = snapshot
            .unpack(ruleset.scripts.len(), &ruleset.setting.limits)
            .map_err(MatchError::Snapshot)?;
        let state = State::from_regions(ruleset.setting.clone(), &host)
            .ok_or_else(|| refuse("its entities are damaged"))?;
        let mut live =
            MatchState::new(frame, state, &ruleset, Some(&scripts), self.options.depth())?;
        if live.checksum(0) != snapshot.checksum() {
            return Err(refuse("it is damaged: its state does not have its checksum"));
        }
        Ok(live)
    }

    /// Who holds a retained frame, as a position in `earlier` or past its end, and how many frames
    /// back it is there.
    fn find(&self, frame: Frame) -> Result<(usize, usize), MatchError> {
        let oldest = self.oldest_frame();
        let latest = self.frame();
        if !(oldest..=latest).contains(&frame) {
            return Err(MatchError::NotRetained { frame, oldest, latest });
        }
        let era = self.earlier.partition_point(|live| live.frame <= frame);
        Ok((era, (self.earlier.get(era).unwrap_or(&self.live).frame.0 - frame.0) as usize))
    }
}

/// Reading. None of this calls a script.
impl Match {
    /// How the match started, with the scripts of the latest swap.
    pub fn launch(&self) -> &Launch {
        &self.live.ruleset.setting.launch
    }

    /// The files of that launch, as a peer or a recording needs them.
    pub fn content(&self) -> &Content {
        &self.live.ruleset.content
    }

    #[doc(hidden)]
    pub fn current_ruleset(&self) -> &Ruleset {
        &self.live.ruleset
    }

    /// The map.
    pub fn map(&self) -> &Map {
        &self.live.ruleset.setting.map
    }

    /// The controls that the scripts declare. An [`Action`](retick_core::log::Action) names one by
    /// its position.
    pub fn controls(&self) -> &[Control] {
        &self.live.ruleset.setting.plan.controls
    }

    /// The kinds of cosmetic event that the scripts declare.
    pub fn event_schemas(&self) -> &[Arc<Schema>] {
        &self.live.ruleset.setting.plan.events
    }

    /// The number of frames that scripts have seen.
    pub fn tick(&self) -> u32 {
        self.live.state.core.tick
    }

    /// Who is in each seat now.
    pub fn players(&self) -> &[Player] {
        &self.live.state.core.players
    }

    /// How much of the match has been played, from 0 to 1, as its variant script reckons.
    pub fn progress(&self) -> f32 {
        self.live.state.core.progress
    }

    /// How the match ended, if it has. It can still be stepped.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.live.state.core.outcome.as_ref()
    }

    /// Every component, in an order that only a swap changes.
    pub fn columns(&self) -> &[Column] {
        &self.live.state.columns
    }

    /// One component, by name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns().iter().find(|column| column.schema().name == name)
    }

    /// What each script uses, in the order of the launch.
    pub fn usage(&self) -> impl Iterator<Item = Usage> {
        let usage = |runner: &LoadedScript| Usage {
            fuel: runner.spent,
            memory_bytes: runner.instance.memory_bytes(),
        };
        self.live.runners.iter().map(usage)
    }

    /// About the most memory that the match takes, with the frames that it retains.
    #[doc(hidden)]
    pub fn footprint(&self) -> usize {
        self.earlier.iter().chain([&self.live]).map(MatchState::footprint).sum()
    }

    pub(super) fn layout(&self) -> RegionLayout {
        RegionLayout::of(&self.live.state)
    }

    /// A copy of [`columns`](Self::columns) at a retained frame. They have today's order and
    /// fields, even if the frame is from before a swap.
    pub fn columns_at(&self, frame: Frame) -> Result<Vec<Column>, MatchError> {
        let (era, back) = self.find(frame)?;
        let Some(live) = self.earlier.get(era) else {
            return Ok(self.live.state.past_columns(&self.live.journal, back));
        };
        Ok(migrate::columns(
            &live.state.past_columns(&live.journal, back),
            &live.ruleset,
            &self.live.ruleset,
        ))
    }
}
