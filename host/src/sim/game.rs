//! A running match.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::frame::{Attempt, Runner, exclusive};
use super::once::Once;
use super::snapshot::Unpacked;
use super::state::{Setting, State};
use super::{Column, Control, Fault, Launch, Map, MatchError, Outcome, Plan, Player, Report, Schema, Snapshot};
use crate::content::{Content, ContentHash};
use crate::journal::{Depth, Journal};
use crate::log::{Checksum, Entry, Frame, FrameLog};
use crate::script::{Engine, Instance, Kind, Script, ScriptError};

/// A script is switched off at this many faults, unless it runs clean for `FORGIVE_TICKS` between two.
const MAX_STRIKES: u8 = 5;
const FORGIVE_TICKS: u32 = 1000;
/// The most that retained frames take, in equal shares for the host and each script.
const MAX_HISTORY_BYTES: usize = 1 << 30;

/// How one machine runs a match. None of it changes the result.
#[derive(Clone, Copy, Debug)]
pub struct MatchOptions {
    /// How many frames before the current one are retained, to rewind to or to read. Fewer are if
    /// what they changed comes to about 1 GiB.
    pub history: usize,
    /// Systems that do not conflict run on rayon's threads when that would have saved this much fuel
    /// in the last frame. With `None` they never do.
    pub fork_above_fuel: Option<u64>,
}

impl Default for MatchOptions {
    fn default() -> Self {
        Self { history: 16, fork_above_fuel: Some(500_000) }
    }
}

/// A match: a pure function from a [`Launch`] and a log to a state, with a ring of recent states.
pub struct Match {
    setting: Arc<Setting>,
    scripts: Vec<Arc<Script>>,
    options: MatchOptions,
    once: Once,
    live: Live,
}

/// All that a snapshot replaces.
struct Live {
    frame: Frame,
    state: Arc<State>,
    journal: Journal,
    runners: Vec<Runner>,
}

/// Starting and stepping.
impl Match {
    /// A match at frame 0. `content` must hold the launch's scripts and map.
    pub fn new(engine: &Engine, launch: &Launch, content: &Content, options: MatchOptions) -> Result<Self, MatchError> {
        launch.check().map_err(MatchError::Launch)?;
        let file =
            |name: &str, hash: ContentHash| content.get(hash).ok_or(MatchError::Missing { name: name.into(), hash });
        let map = Map::parse(&launch.map.name, &launch.map.name, file(&launch.map.name, launch.map.hash)?)?;
        if launch.players.len() > map.max_players {
            return Err(MatchError::Launch(format!("the map `{}` has room for {} players", map.name, map.max_players)));
        }

        let mut scripts = Vec::new();
        for used in &launch.scripts {
            let script = engine.script(file(&used.name, used.hash.0)?).map_err(blame(&used.name))?;
            let kind = if scripts.is_empty() { Kind::Variant } else { Kind::Ability };
            if script.kind != kind {
                return Err(MatchError::Launch(format!("`{}` is not {}", used.name, kind.noun())));
            }
            let declared = &script.manifest.parameters;
            let mut values = used.parameters.iter().zip(declared);
            if used.parameters.len() != declared.len()
                || values.any(|(value, declared)| value.fit(declared).as_ref() != Ok(value))
            {
                return Err(MatchError::Launch(format!(
                    "the parameters of `{}` are not those that it declares",
                    used.name
                )));
            }
            scripts.push(script);
        }
        let manifests: Vec<_> =
            launch.scripts.iter().zip(&scripts).map(|(used, script)| (&*used.name, &script.manifest)).collect();
        let plan = Plan::new(&manifests).map_err(MatchError::Launch)?;

        let setting = Arc::new(Setting { launch: launch.clone(), plan, map, limits: *engine.limits() });
        let live = Live::new(Frame(0), State::new(setting.clone()), &scripts, None, options.history)?;
        Ok(Self { setting, scripts, options, once: Once::default(), live })
    }

    /// Runs the current frame and takes a snapshot.
    ///
    /// If a script faults, the frame is restored and run again without it. The machine that orders
    /// the log then adds [`Report::verdicts`] to it, and the others obey those.
    ///
    /// It fails only if the machine has no room to restore a script, and the match is then lost.
    pub fn step(&mut self, log: &FrameLog) -> Result<Report, MatchError> {
        let frame = self.live.frame;
        for (runner, standing) in self.live.runners.iter_mut().zip(&self.live.state.core.scripts) {
            runner.active = standing.strikes < MAX_STRIKES;
        }
        let (mut faults, mut lines) = (Vec::new(), Vec::new());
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
                    let system = &self.setting.plan.systems[failure.system];
                    faults.extend(self.sit_out(system.script, Some(system.name.clone()), failure.message));
                    lines.extend(failure.lines);
                }
            }
        };
        faults.iter_mut().for_each(|fault| self.strike(fault));
        self.live.commit()?;
        report.faults = faults;
        report.lines.append(&mut lines);
        self.once.filter(frame, self.oldest_frame(), &mut report);
        Ok(report)
    }

    fn attempt(&mut self) -> Attempt<'_> {
        let Live { frame, state, runners, .. } = &mut self.live;
        let fork_above_fuel = self.options.fork_above_fuel;
        Attempt { frame: *frame, setting: &self.setting, state, runners, fork_above_fuel, report: Report::default() }
    }

    /// Takes a script out of this frame, if it is in it.
    fn sit_out(&mut self, script: usize, system: Option<String>, message: String) -> Option<Fault> {
        std::mem::take(&mut self.live.runners.get_mut(script)?.active).then(|| Fault {
            script: self.setting.launch.scripts[script].name.clone(),
            index: script as u8,
            system,
            frame: self.live.frame,
            message,
            switched_off: false,
        })
    }

    fn strike(&mut self, fault: &mut Fault) {
        let core = &mut exclusive(&mut self.live.state).core;
        let standing = &mut core.scripts[usize::from(fault.index)];
        let forgiven = core.tick.saturating_sub(standing.last_fault) > FORGIVE_TICKS;
        (standing.strikes, standing.last_fault) = (if forgiven { 1 } else { standing.strikes + 1 }, core.tick);
        fault.switched_off = standing.strikes == MAX_STRIKES;
        // Nothing else could ever end the match.
        if fault.switched_off && fault.index == 0 {
            core.outcome.get_or_insert(Outcome { ranks: Vec::new(), tick: core.tick - 1 });
        }
    }

    /// Runs a frame without a snapshot, so that benchmarks can time the two apart.
    #[doc(hidden)]
    pub fn bench_run(&mut self, log: &FrameLog) -> bool {
        self.attempt().run(log).is_ok()
    }

    /// The snapshot that [`bench_run`](Self::bench_run) leaves out.
    #[doc(hidden)]
    pub fn bench_commit(&mut self) -> bool {
        self.live.commit().is_ok()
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
        let scripts = self.live.runners.iter().map(|runner| runner.instance.retained());
        Frame(self.live.frame.0.saturating_sub(scripts.fold(self.live.journal.retained(), usize::min) as u32))
    }

    /// Returns to a retained frame, and forgets the later ones.
    pub fn rewind(&mut self, frame: Frame) -> Result<(), MatchError> {
        let back = self.back(frame)?;
        self.live.rewind(back)
    }

    /// The hash of the whole state at a retained frame: the host's, and every script's memories and
    /// globals. It costs in proportion to what changed since the last one.
    pub fn checksum(&mut self, frame: Frame) -> Result<Checksum, MatchError> {
        let back = self.back(frame)?;
        Ok(self.live.checksum(back))
    }

    /// The whole state at a retained frame, in a form that any machine can load.
    pub fn snapshot(&mut self, frame: Frame) -> Result<Snapshot, MatchError> {
        let back = self.back(frame)?;
        let checksum = self.live.checksum(back);
        let scripts = self.live.runners.iter().map(|runner| runner.instance.regions(back));
        let parts = [self.live.journal.read_all(back)].into_iter().chain(scripts);
        Ok(Snapshot::pack(self.setting.launch.hash(), frame, checksum, parts))
    }

    /// Takes on the state and frame of a snapshot of a match with the same launch. It is verified in
    /// full first, so after an error the match is as it was.
    pub fn load(&mut self, snapshot: &Snapshot) -> Result<(), MatchError> {
        let refuse = |why: &str| MatchError::Snapshot(why.into());
        if snapshot.launch() != self.setting.launch.hash() {
            return Err(refuse("it is of another match: the scripts, map, seed, players or settings differ"));
        }
        let Unpacked { host, scripts } =
            snapshot.unpack(self.scripts.len(), &self.setting.limits).map_err(MatchError::Snapshot)?;
        let state =
            State::from_regions(self.setting.clone(), &host).ok_or_else(|| refuse("its entities are damaged"))?;
        let mut live = Live::new(snapshot.frame(), state, &self.scripts, Some(&scripts), self.options.history)?;
        if live.checksum(0) != snapshot.checksum() {
            return Err(refuse("it is damaged: its state does not have its checksum"));
        }
        (self.live, self.once) = (live, Once::default());
        Ok(())
    }

    fn back(&self, frame: Frame) -> Result<usize, MatchError> {
        let (oldest, latest) = (self.oldest_frame(), self.frame());
        let back = latest.since(frame).filter(|_| frame >= oldest);
        back.map(|back| back as usize).ok_or(MatchError::NotRetained { frame, oldest, latest })
    }
}

/// Reading. None of this calls a script.
impl Match {
    /// How the match started.
    pub fn launch(&self) -> &Launch {
        &self.setting.launch
    }

    /// The map.
    pub fn map(&self) -> &Map {
        &self.setting.map
    }

    /// The controls that the scripts declare. An [`Action`](crate::Action) names one by its position.
    pub fn controls(&self) -> &[Control] {
        &self.setting.plan.controls
    }

    /// The kinds of cosmetic event that the scripts declare.
    pub fn event_schemas(&self) -> &[Arc<Schema>] {
        &self.setting.plan.events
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

    /// Every component, in an order that stays the same throughout the match.
    pub fn columns(&self) -> &[Column] {
        &self.live.state.columns
    }

    /// One component, by name.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns().iter().find(|column| column.schema().name == name)
    }

    /// A copy of [`columns`](Self::columns) at a retained frame.
    pub fn columns_at(&self, frame: Frame) -> Result<Vec<Column>, MatchError> {
        Ok(self.live.state.past_columns(&self.live.journal, self.back(frame)?))
    }
}

impl Live {
    fn new(
        frame: Frame,
        mut state: State,
        scripts: &[Arc<Script>],
        saved: Option<&[Vec<Vec<u8>>]>,
        history: usize,
    ) -> Result<Self, MatchError> {
        let depth = Depth { seals: history, bytes: MAX_HISTORY_BYTES / (scripts.len() + 1) };
        let runner = |(index, script): (usize, &Arc<Script>)| {
            let instance = Instance::new(script.clone(), depth, saved.map(|saved| &saved[index][..]));
            let instance = instance.map_err(blame(&state.setting.launch.scripts[index].name))?;
            Ok(Runner::new(instance, script.manifest.systems.len()))
        };
        let runners = scripts.iter().enumerate().map(runner).collect::<Result<_, MatchError>>()?;
        let journal = state.journal(depth);
        Ok(Self { frame, state: Arc::new(state), journal, runners })
    }

    fn commit(&mut self) -> Result<(), MatchError> {
        exclusive(&mut self.state).commit(&mut self.journal);
        self.frame = self.frame.next();
        self.each_instance(Instance::commit)
    }

    fn rewind(&mut self, back: usize) -> Result<(), MatchError> {
        exclusive(&mut self.state).rewind(&mut self.journal, back);
        self.frame.0 -= back as u32;
        self.each_instance(|instance| instance.rewind(back))
    }

    fn checksum(&mut self, back: usize) -> Checksum {
        let scripts = self.runners.iter_mut().map(|runner| runner.instance.checksum(back));
        let parts: Vec<u64> = [self.journal.checksum(back)].into_iter().chain(scripts).collect();
        Checksum(xxh3_64(bytemuck::cast_slice(&parts)))
    }

    fn each_instance(&mut self, act: impl Fn(&mut Instance) -> Result<(), ScriptError>) -> Result<(), MatchError> {
        let mut runners = self.runners.iter_mut().zip(&self.state.setting.launch.scripts);
        runners.try_for_each(|(runner, used)| act(&mut runner.instance).map_err(blame(&used.name)))
    }
}

fn blame(name: &str) -> impl FnOnce(ScriptError) -> MatchError {
    move |cause| MatchError::Script { name: name.into(), cause }
}
