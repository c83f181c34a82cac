//! One attempt at one frame.

use std::mem;
use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use retick_core::log::{Entry, Frame, FrameLog, LeaveReason, MAX_NAME_BYTES};
use retick_core::text::size;
use retick_script::wit::Stage;
use retick_script::{Instance, LogLevel};

use crate::call::{Call, Output};
use crate::join::{Join, PerColumn};
use crate::plan::System;
use crate::state::{MatchSetup, State};
use crate::{Cost, LeavePolicy, LogLine, MatchOptions, Outcome, Player, Report, controls};

/// The most words of one effect that wait at one time. Newer rows are dropped, so that a script
/// that floods an effect gets no other script blamed.
pub const MAX_WAITING_WORDS: usize = 1 << 20;

/// A script in a match.
pub struct LoadedScript {
    pub instance: Instance,
    /// Whether it takes part in this attempt.
    pub active: bool,
    /// The fuel that it used in the latest frame.
    pub spent: u64,
    fuel: u64,
    /// What each of its systems used when it last ran.
    fuel_used: Vec<u64>,
}

impl LoadedScript {
    pub fn new(instance: Instance, systems: usize) -> Self {
        Self { instance, active: true, spent: 0, fuel: 0, fuel_used: vec![0; systems] }
    }
}

/// The first fault in the order of the schedule.
pub struct Failure {
    pub system: usize,
    pub message: String,
    /// What the faulting call logged, which its author will want to see.
    pub lines: Vec<LogLine>,
}

/// A call that has returned.
struct Finished {
    system: usize,
    join: Join,
    result: Result<(Vec<Vec<u32>>, Output), String>,
    lines: Vec<(LogLevel, String)>,
    cost: Option<Cost>,
}

pub struct Attempt<'a> {
    pub frame: Frame,
    pub setting: &'a MatchSetup,
    /// Shared with calls while they run, and with nothing else.
    pub state: &'a mut Arc<State>,
    pub runners: &'a mut [LoadedScript],
    pub options: MatchOptions,
    pub report: Report,
}

impl Attempt<'_> {
    /// Runs the frame with the active scripts. After a failure, the state is left half done.
    pub fn run(mut self, log: &FrameLog) -> Result<Report, Failure> {
        for runner in self.runners.iter_mut() {
            runner.fuel = self.setting.limits.fuel;
        }
        begin(self.state(), log);
        for (stage, waves) in &self.setting.plan.schedule {
            self.open(*stage);
            for wave in waves {
                self.run_wave(wave)?;
            }
            if *stage == Stage::Resolve {
                for queue in &mut self.state().queues {
                    if !queue.applied.is_empty() || !queue.pending.is_empty() {
                        mem::swap(queue.applied.edit(), &mut queue.pending);
                        queue.pending.clear();
                    }
                }
            }
        }
        let state = exclusive(self.state);
        for (standing, runner) in state.core.scripts.iter_mut().zip(self.runners) {
            standing.started |= runner.active;
            runner.spent = self.setting.limits.fuel - runner.fuel;
        }
        end(state);
        Ok(self.report)
    }

    fn state(&mut self) -> &mut State {
        exclusive(self.state)
    }

    /// Moves effects along as a stage begins.
    fn open(&mut self, stage: Stage) {
        if !matches!(stage, Stage::Adjust | Stage::Resolve) {
            return;
        }
        for (queue, effect) in
            exclusive(self.state).queues.iter_mut().zip(&self.setting.plan.effects)
        {
            if stage == Stage::Adjust && !queue.posted.is_empty() {
                mem::swap(queue.posted.edit(), &mut queue.pending);
            } else if stage == Stage::Resolve && queue.pending.len() + queue.backlog.len() > 0 {
                let backlog = queue.backlog.edit();
                enqueue(backlog, &mem::take(&mut queue.pending), effect.schema.words);
                // While the resolver's script sits out a frame, its effects wait.
                if effect.resolver.is_none_or(|script| self.runners[script].active) {
                    let budget = effect.budget.map_or(usize::MAX, |rows| {
                        (rows as usize).saturating_mul(effect.schema.words)
                    });
                    queue.pending.extend(backlog.drain(..budget.min(backlog.len())));
                }
            }
        }
    }

    fn run_wave(&mut self, wave: &[usize]) -> Result<(), Failure> {
        let systems = &self.setting.plan.systems;
        let state = &*self.state;
        let measure = self.options.measure;
        let is_due = |system: &System, runner: &LoadedScript| {
            runner.active
                && (system.stage != Stage::Setup || !state.core.scripts[system.script].started)
        };
        if let [only] = *wave {
            let runner = &mut self.runners[systems[only].script];
            if !is_due(&systems[only], runner) {
                return Ok(());
            }
            let finished = call(state, only, runner, measure);
            return self.apply(finished);
        }

        // A wave has at most one system of each script, in order of script.
        let mut runners = self.runners.iter_mut().enumerate();
        let with_runner = |&system: &usize| {
            Some((system, runners.find(|(script, _)| *script == systems[system].script)?.1))
        };
        let mut jobs: Vec<_> = wave.iter().filter_map(with_runner).collect();
        jobs.retain(|(system, runner)| is_due(&systems[*system], runner));

        // Forking saves the time of all but the longest system, and costs some tens of
        // microseconds.
        let used =
            jobs.iter().map(|(system, runner)| runner.fuel_used[systems[*system].index as usize]);
        let saved = used.clone().sum::<u64>() - used.max().unwrap_or(0);
        let pays = jobs.len() > 1
            && self.options.fork_above_fuel.is_some_and(|threshold| saved >= threshold);
        let finished: Vec<_> = if pays && rayon::current_num_threads() > 1 {
            self.report.forks += 1;
            jobs.into_par_iter()
                .map(|(system, runner)| call(state, system, runner, measure))
                .collect()
        } else {
            jobs.into_iter().map(|(system, runner)| call(state, system, runner, measure)).collect()
        };
        finished.into_iter().try_for_each(|finished| self.apply(finished))
    }

    fn apply(
        &mut self,
        Finished { system: index, join, result, lines, cost }: Finished,
    ) -> Result<(), Failure> {
        self.report.costs.extend(cost);
        let MatchSetup { plan, limits, .. } = self.setting;
        let system = &plan.systems[index];
        let frame = self.frame;
        let line = |(level, text)| LogLine {
            script: plan.scripts[system.script].name.clone(),
            frame,
            level,
            text,
        };
        let lines = lines.into_iter().map(line);
        let state = exclusive(self.state);
        let stored = result.and_then(|(columns, mut output)| {
            self.report.events.append(&mut output.events);
            let written = system.columns.iter().enumerate().filter(|(_, (_, write))| *write);
            for ((nth, (component, _)), rows) in written.zip(columns) {
                join.scatter(nth, state.column_mut(*component), rows);
            }
            let spawned = output.spawned > 0;
            let has_grown = store(state, system.script, output);
            let own = || {
                state
                    .entities
                    .words()
                    .iter()
                    .skip(1)
                    .filter(|script| **script as usize == system.script)
                    .count()
            };
            if spawned
                && state.entities.entities().len() > limits.entities
                && own() > limits.entities
            {
                return Err(format!("it has more entities than the limit of {}", limits.entities));
            }
            if has_grown && state.store_bytes() > limits.store_bytes {
                return Err(format!(
                    "it took the match's components past the limit of {}",
                    size(limits.store_bytes)
                ));
            }
            Ok(())
        });
        match stored {
            Ok(()) => self.report.lines.extend(lines),
            Err(message) => return Err(Failure { system: index, message, lines: lines.collect() }),
        }
        Ok(())
    }
}

pub fn exclusive(state: &mut Arc<State>) -> &mut State {
    Arc::get_mut(state).expect("no call is running")
}

/// Applies the log's entries and inputs.
fn begin(state: &mut State, log: &FrameLog) {
    state.forget_grids();
    let State { setting, core, columns, scratch, .. } = state;
    scratch.doomed.clear();
    for entry in &log.entries {
        match entry {
            Entry::Join { seat, name } => {
                if let Some(player) = core.players.get_mut(seat.index()) {
                    seat_person(player, name);
                }
            }
            Entry::Load { people, .. } => {
                for (player, person) in core.players.iter_mut().zip(people) {
                    match person {
                        Some(name) => seat_person(player, name),
                        None if player.computer || player.left.is_some() => {}
                        None => {
                            player.computer = true;
                            player.left = Some(LeaveReason::Quit);
                        }
                    }
                }
            }
            Entry::Leave { seat, reason } => {
                let Some(player) = core.players.get_mut(seat.index()) else { continue };
                if player.computer || player.left.is_some() {
                    continue;
                }
                player.computer = setting.launch.leave_policy == LeavePolicy::Computer;
                player.left = Some(*reason);
                if let Some(owner) = setting.plan.owner.filter(|_| !player.computer) {
                    let owned = columns[owner]
                        .rows()
                        .filter(|(_, row)| row.uint("seat") == Some(seat.0.into()));
                    scratch.doomed.extend(
                        owned
                            .map(|(entity, _)| entity)
                            .filter(|entity| *entity != crate::column::MATCH_ENTITY),
                    );
                }
            }
            // Faults, swaps, resets and saves change no player.
            _ => {}
        }
    }

    scratch.controls.fill(controls::IDLE);
    scratch.behind.fill(0);
    let controls = &setting.plan.controls;
    for (seat, (input, player)) in log.inputs.iter().zip(&core.players).enumerate() {
        if !player.computer && player.left.is_none() {
            controls::read_input(controls, input, &mut scratch.controls[seat * controls.len()..]);
            scratch.behind[seat] = input.behind.min(setting.max_behind());
        }
    }
}

fn seat_person(player: &mut Player, name: &str) {
    player.name = name[..name.floor_char_boundary(MAX_NAME_BYTES)].into();
    player.computer = false;
    player.left = None;
}

fn call(state: &Arc<State>, index: usize, runner: &mut LoadedScript, measure: bool) -> Finished {
    let began = measure.then(Instant::now);
    let system = &state.setting.plan.systems[index];
    let columns: PerColumn<_> =
        system.columns.iter().map(|(component, _)| &state.columns[*component]).collect();
    let (join, entities) = Join::new(&columns);
    let rows: PerColumn<_> =
        columns.iter().enumerate().map(|(nth, column)| join.gather(nth, column)).collect();
    let rows: PerColumn<&[u32]> = rows.iter().map(|rows| &**rows).collect();

    // The tuple is paid for, so that many systems over a large one cannot hold the host for long.
    let joined =
        columns.len() * columns.iter().map(|column| column.entities().len()).min().unwrap_or(0);
    let words = joined + rows.iter().map(|rows| rows.len()).sum::<usize>();
    let world = Box::new(Call::new(state.clone(), index));
    let ran = runner.instance.run(
        world,
        runner.fuel.saturating_sub(words as u64),
        (system.index, state.core.tick, &entities, &rows),
    );
    runner.fuel_used[system.index as usize] =
        mem::replace(&mut runner.fuel, ran.fuel_left) - ran.fuel_left;

    let result = ran.result.and_then(|returned| {
        let expected = || {
            system
                .columns
                .iter()
                .zip(&rows)
                .filter(|((_, write), _)| *write)
                .map(|(_, rows)| rows.len())
        };
        if returned.iter().map(Vec::len).eq(expected()) {
            return Ok((returned, ran.world.output));
        }
        let expected: Vec<_> = expected().collect();
        let found: Vec<_> = returned.iter().map(Vec::len).take(16).collect();
        Err(format!("it returned columns of {found:?} words, and was to return {expected:?}"))
    });
    let cost = began.map(|began| Cost {
        script: system.script as u8,
        system: system.name.clone(),
        fuel: runner.fuel_used[system.index as usize],
        time: began.elapsed(),
        memory_bytes: runner.instance.memory_bytes(),
    });
    Finished { system: index, join, result, lines: ran.lines, cost }
}

/// Carries out what a call asked for, and says whether the components now take more room.
fn store(state: &mut State, script: usize, output: Output) -> bool {
    for _ in 0..output.spawned {
        state.entities.push(state.core.next_entity, &[script as u32]);
        state.core.next_entity += 1;
    }
    let mut before = 0;
    let mut after = 0;
    for (&component, changes) in &output.changes {
        before += state.component_bytes(component);
        state.column_mut(component).apply(changes, &output.rows);
        after += state.component_bytes(component);
    }
    state.scratch.doomed.extend(output.despawned);
    for (effect, rows) in output.posted {
        enqueue(
            state.queues[effect].posted.edit(),
            &rows,
            state.setting.plan.effects[effect].schema.words,
        );
    }
    for (effect, rows) in output.settled {
        state.queues[effect].pending = rows;
    }
    for (place, control) in output.driven {
        state.scratch.controls[place] = control;
    }
    state.core.progress = output.progress.unwrap_or(state.core.progress);
    if let Some(ranks) = output.ranks {
        state.core.outcome.get_or_insert(Outcome { ranks, tick: state.core.tick });
    }
    after > before
}

fn enqueue(queue: &mut Vec<u32>, rows: &[u32], width: usize) {
    let room = MAX_WAITING_WORDS.saturating_sub(queue.len()) / width * width;
    queue.extend_from_slice(&rows[..rows.len().min(room)]);
}

/// Destroys what was despawned, keeps the history, and moves on to the next tick.
fn end(state: &mut State) {
    let State { core, entities, columns, history, scratch, .. } = state;
    if !scratch.doomed.is_empty() {
        scratch.doomed.sort_unstable();
        scratch.doomed.dedup();
        for column in columns.iter_mut().chain([entities]) {
            column.remove(&scratch.doomed);
        }
    }
    for (ring, column) in history.iter_mut().zip(&*columns).filter(|(ring, _)| !ring.is_empty()) {
        let slot = core.tick as usize % ring.len();
        ring[slot].copy_from(column);
    }
    core.tick = core.tick.saturating_add(1);
}
