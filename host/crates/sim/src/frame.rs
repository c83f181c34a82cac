//! One attempt at one frame: it applies the log, runs each wave of systems, and stores what they
//! did. It stops at the first fault, after which `Match::step` rewinds and tries again.

use std::mem;

use retick_core::log::{Entry, Frame, FrameLog, LeaveReason, MAX_NAME_BYTES};
use retick_script::Threads;
use retick_script::wit::Stage;

use crate::column::MATCH_ENTITY;
use crate::output::Output;
use crate::plan::System;
use crate::runner::{Finished, LoadedScript, SystemError};
use crate::state::{MatchSetup, State};
use crate::{
    LeavePolicy, LogLine, MatchOptions, Outcome, Player, Report, choices, controls, fork, records,
};

/// The most words of one effect that wait at one time. Newer rows are dropped, so that a script
/// that floods an effect gets no other script blamed.
pub const MAX_WAITING_WORDS: usize = 1 << 20;

/// The first fault in the order of the schedule.
pub struct Failure {
    pub system: usize,
    pub cause: SystemError,
    /// What the faulting call logged, which its author will want to see.
    pub lines: Vec<LogLine>,
}

/// What one run of a frame borrows from the match.
pub struct Attempt<'a> {
    pub frame: Frame,
    pub setup: &'a MatchSetup,
    pub state: &'a mut State,
    pub scripts: &'a mut [LoadedScript],
    pub options: MatchOptions,
    pub threads: Option<&'a dyn Threads>,
    pub report: Report,
}

impl Attempt<'_> {
    /// Runs the frame with the active scripts. After a failure, the state is left half done.
    pub fn run(mut self, log: &FrameLog) -> Result<Report, Failure> {
        for loaded in self.scripts.iter_mut() {
            loaded.fuel = self.setup.limits.fuel;
        }
        begin(self.state, log);
        for (stage, waves) in &self.setup.plan.schedule {
            self.advance_effects(*stage);
            for wave in waves {
                self.run_wave(wave)?;
            }
            if *stage == Stage::Resolve {
                self.publish_applied();
            }
        }
        for (health, loaded) in self.state.core.scripts.iter_mut().zip(self.scripts) {
            health.started |= loaded.active;
            loaded.spent = self.setup.limits.fuel - loaded.fuel;
        }
        end(self.state);
        Ok(self.report)
    }

    /// Hands each effect's rows to the adjusters or to the resolver, as their stage begins.
    fn advance_effects(&mut self, stage: Stage) {
        if !matches!(stage, Stage::Adjust | Stage::Resolve) {
            return;
        }
        let queues = &mut self.state.queues;
        for (queue, effect) in queues.iter_mut().zip(&self.setup.plan.effects) {
            // Empty queues are left alone, because `edit` marks a list for the next snapshot.
            if stage == Stage::Adjust && !queue.posted.is_empty() {
                mem::swap(queue.posted.edit(), &mut queue.pending);
            } else if stage == Stage::Resolve && queue.pending.len() + queue.backlog.len() > 0 {
                // New rows go behind those that earlier frames had no budget for.
                let backlog = queue.backlog.edit();
                enqueue(backlog, &mem::take(&mut queue.pending), effect.schema.words);
                // While the resolver's script is left out of a frame, its effects wait.
                if effect.resolver.is_none_or(|script| self.scripts[script].active) {
                    let budget = effect.budget.map_or(usize::MAX, |rows| {
                        (rows as usize).saturating_mul(effect.schema.words)
                    });
                    queue.pending.extend(backlog.drain(..budget.min(backlog.len())));
                }
            }
        }
    }

    /// Shows observers the rows that the resolvers have left, in place of the last frame's.
    fn publish_applied(&mut self) {
        for queue in &mut self.state.queues {
            if !queue.applied.is_empty() || !queue.pending.is_empty() {
                mem::swap(queue.applied.edit(), &mut queue.pending);
                queue.pending.clear();
            }
        }
    }

    fn run_wave(&mut self, wave: &[usize]) -> Result<(), Failure> {
        let systems = &self.setup.plan.systems;
        let state = &*self.state;
        let measure = self.options.measure;
        let is_due = |system: &System, loaded: &LoadedScript| {
            loaded.active
                && (system.stage != Stage::Setup || !state.core.scripts[system.script].started)
                && !loaded.is_asleep(state, system)
        };
        // A wave of one system needs none of the lists below.
        if let [only] = *wave {
            let loaded = &mut self.scripts[systems[only].script];
            if !is_due(&systems[only], loaded) {
                return Ok(());
            }
            let Some(finished) = loaded.call(state, only, measure) else { return Ok(()) };
            return self.apply(finished);
        }

        // A wave has at most one system of each script, in order of script. So one pass over the
        // scripts gives each system a mutable borrow of its own.
        let mut scripts = self.scripts.iter_mut().enumerate();
        let with_script = |&system: &usize| {
            let (_, loaded) = scripts.find(|(script, _)| *script == systems[system].script)?;
            Some((system, loaded))
        };
        let mut jobs: Vec<_> = wave.iter().filter_map(with_script).collect();
        jobs.retain(|(system, loaded)| is_due(&systems[*system], loaded));

        // Forking saves the time of all but the longest system, and costs some tens of
        // microseconds.
        let used =
            jobs.iter().map(|(system, loaded)| loaded.fuel_used[systems[*system].index as usize]);
        let saved = used.clone().sum::<u64>() - used.max().unwrap_or(0);
        let pays = cfg!(not(target_family = "wasm"))
            && jobs.len() > 1
            && self.options.fork_above_fuel.is_some_and(|threshold| saved >= threshold);
        let run =
            |(system, loaded): (usize, &mut LoadedScript)| loaded.call(state, system, measure);
        let finished: Vec<_> = if pays && fork::is_possible(self.threads) {
            self.report.forks += 1;
            fork::map(self.threads, jobs, run)
        } else {
            jobs.into_iter().map(run).collect()
        };
        // Results are stored in the wave's order, whichever thread finished first.
        for call in finished.into_iter().flatten() {
            self.apply(call)?;
        }
        Ok(())
    }

    /// Stores what a call did, and adds its events, lines and cost to the report.
    fn apply(&mut self, finished: Finished) -> Result<(), Failure> {
        let Finished { system: index, result, lines, cost } = finished;
        self.report.costs.extend(cost);
        let plan = &self.setup.plan;
        let system = &plan.systems[index];
        let stored = result.and_then(|returned| {
            // The tuple goes first, because adding or removing rows would shift its positions.
            self.scripts[system.script].store_tuple(self.state, system, &returned);
            self.store_output(system)
        });
        let frame = self.frame;
        let script = &plan.scripts[system.script].name;
        let lines = lines.into_iter();
        let lines =
            lines.map(|(level, text)| LogLine { script: script.clone(), frame, level, text });
        if let Err(cause) = stored {
            return Err(Failure { system: index, cause, lines: lines.collect() });
        }
        self.report.lines.extend(lines);
        Ok(())
    }

    /// Writes what a call asked for to the state, and then checks the limits. An error need not undo
    /// anything, since the whole frame is rewound.
    fn store_output(&mut self, system: &System) -> Result<(), SystemError> {
        let limits = &self.setup.limits;
        let state = &mut *self.state;
        let output = &mut self.scripts[system.script].output;
        self.report.events.append(&mut output.events);
        let spawned = output.spawned > 0;
        let has_grown = apply_output(state, system.script, output);
        // Counting one script's entities is slow, so it waits until the total is over the limit.
        if spawned
            && state.entities.entities().len() > limits.entities
            && state.entities_of(system.script) > limits.entities
        {
            return Err(SystemError::TooManyEntities { limit: limits.entities });
        }
        if has_grown && state.store_bytes() > limits.store_bytes {
            return Err(SystemError::StoreFull { limit_bytes: limits.store_bytes });
        }
        Ok(())
    }
}

/// Applies the log's entries and inputs.
fn begin(state: &mut State, log: &FrameLog) {
    // A rewind or the last frame's despawns may have changed columns without dropping their grids.
    state.forget_grids();
    state.scratch.despawned.clear();
    for entry in &log.entries {
        apply_entry(state, entry);
    }

    let State { setup, core, queues, scratch, .. } = state;
    if let Some(verdict) = setup.plan.verdict.filter(|_| !scratch.verdicts.is_empty()) {
        queues[verdict].posted.edit().extend(&scratch.verdicts);
    }
    scratch.controls.fill(controls::IDLE);
    scratch.behind.fill(0);
    let controls = &setup.plan.controls;
    for (seat, (input, player)) in log.inputs.iter().zip(&core.players).enumerate() {
        if is_person(player) {
            controls::read_input(controls, input, &mut scratch.controls[seat * controls.len()..]);
            scratch.behind[seat] = input.behind.min(setup.max_behind());
        }
    }
}

fn apply_entry(state: &mut State, entry: &Entry) {
    let State { setup, core, columns, scratch, .. } = state;
    match entry {
        Entry::Join { seat, name } => {
            if let Some(player) = core.players.get_mut(seat.index()) {
                seat_person(player, name);
            }
        }
        Entry::Load { people, .. } => {
            // The save has the players of its own time, who may not be those who are here now.
            for (player, person) in core.players.iter_mut().zip(people) {
                if let Some(name) = person {
                    seat_person(player, name);
                } else if is_person(player) {
                    player.computer = true;
                    player.left = Some(LeaveReason::Quit);
                }
            }
        }
        Entry::Leave { seat, reason } => {
            let Some(player) = core.players.get_mut(seat.index()) else { return };
            if !is_person(player) {
                return;
            }
            player.computer = setup.launch.leave_policy == LeavePolicy::Computer;
            player.left = Some(*reason);
            // If the computer does not take the seat over, the seat's entities are destroyed.
            if !player.computer
                && let Some(owner) = setup.plan.owner
            {
                for (entity, row) in columns[owner].rows() {
                    if row.uint("seat") == Some(seat.0.into()) && entity != MATCH_ENTITY {
                        scratch.despawned.push(entity);
                    }
                }
            }
        }
        Entry::Choice { seat, choice } if core.players.get(seat.index()).is_some_and(is_person) => {
            choices::post(state, *seat, choice)
        }
        Entry::Profile { seat, profile } => records::admit(state, *seat, profile),
        // Faults, swaps, resets and saves change no player.
        _ => {}
    }
}

/// Whether a person holds the seat now.
fn is_person(player: &Player) -> bool {
    !player.computer && player.left.is_none()
}

fn seat_person(player: &mut Player, name: &str) {
    player.name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
    player.computer = false;
    player.left = None;
}

/// Carries out what a call asked for, and says whether the components now take more room.
fn apply_output(state: &mut State, script: usize, output: &mut Output) -> bool {
    for _ in 0..output.spawned {
        state.entities.push(state.core.next_entity, &[script as u32]);
        state.core.next_entity += 1;
    }
    let mut before = 0;
    let mut after = 0;
    for (component, changes) in output.changes.iter() {
        before += state.component_bytes(component);
        state.column_mut(component).apply(changes, &output.rows);
        after += state.component_bytes(component);
    }
    state.scratch.despawned.extend(&output.despawned);
    for (effect, rows) in output.posted.iter() {
        enqueue(
            state.queues[effect].posted.edit(),
            rows,
            state.setup.plan.effects[effect].schema.words,
        );
    }
    for (effect, rows) in output.settled.iter() {
        state.queues[effect].pending.clone_from(rows);
    }
    // A system that drives has its wave to itself, so no other's changes are lost.
    if let Some(controls) = output.controls.take() {
        state.scratch.controls = controls;
    }
    state.core.progress = output.progress.unwrap_or(state.core.progress);
    if let Some(ranks) = output.ranks.take() {
        state.core.outcome.get_or_insert(Outcome { ranks, tick: state.core.tick });
    }
    after > before
}

/// Appends as many whole rows as [`MAX_WAITING_WORDS`] leaves room for.
pub fn enqueue(queue: &mut Vec<u32>, rows: &[u32], width: usize) {
    let room = MAX_WAITING_WORDS.saturating_sub(queue.len()) / width * width;
    queue.extend_from_slice(&rows[..rows.len().min(room)]);
}

/// Destroys what was despawned, keeps the history, and moves on to the next tick.
fn end(state: &mut State) {
    let State { core, entities, columns, history, scratch, .. } = state;
    if !scratch.despawned.is_empty() {
        // `Column::remove` needs them in order, and several systems may have named the same one.
        scratch.despawned.sort_unstable();
        scratch.despawned.dedup();
        for column in columns.iter_mut().chain([entities]) {
            column.remove(&scratch.despawned);
        }
    }
    for (ring, column) in history.iter_mut().zip(&*columns).filter(|(ring, _)| !ring.is_empty()) {
        let slot = core.tick as usize % ring.len();
        ring[slot].copy_from(column);
    }
    core.tick = core.tick.saturating_add(1);
}
