//! Plays two copies of one match. One runs normally and is measured. The other is rolled back,
//! saved and reloaded, and must keep the same checksums.

use std::fmt;

use anyhow::Result;
use retick_core::log::Frame;
use retick_library::{Library, Variant};
use retick_script::Engine;
use retick_sim::{Cost, Match, MatchOptions, SeededInputs, Snapshot};
use serde::Serialize;

use super::memory::Growth;
use super::text::CutTexts;
use super::{Arguments, Summary, table};

const DEFAULT_MAX_SEATS: usize = 8;

/// The match that was played, and what the script cost in it.
#[derive(Default, Serialize)]
pub(crate) struct PlayReport {
    title: String,
    players: usize,
    frames: u32,
    resimulated: u64,
    /// The frame at which the match was saved and reloaded, if it got there.
    reloaded_frame: Option<u32>,
    snapshot_bytes: usize,
    /// The most that the script used in a frame, and its limit.
    peak_fuel: u64,
    fuel_limit: u64,
    memory_bytes: usize,
    memory_limit_bytes: usize,
    #[serde(skip)]
    halfway_memory_bytes: usize,
    systems: Vec<SystemCosts>,
    #[serde(skip)]
    cut_texts: CutTexts,
}

/// What one of the script's systems cost.
#[derive(Default, Serialize)]
struct SystemCosts {
    name: String,
    calls: u32,
    mean_fuel: f64,
    peak_fuel: u64,
    mean_micros: f64,
    peak_micros: f64,
    /// How much the script's memory grew in its calls.
    grown_bytes: usize,
}

pub(crate) fn play(
    arguments: &Arguments,
    engine: &Engine,
    library: &Library,
    variant: &Variant,
    summary: &mut Summary,
) -> Result<()> {
    let sizes = || variant.line_ups().iter().map(|line_up| line_up.seats());
    let default_seats = sizes().filter(|seats| *seats <= DEFAULT_MAX_SEATS).max().or(sizes().min());
    let seats = arguments.players.or(default_seats).unwrap_or(0);
    let mut launch = variant.launch_for(seats, arguments.seed)?;
    // Only every second seat goes to the game's bots, which do not know a new script's controls.
    // The other seats operate every control at random.
    for player in launch.players.iter_mut().skip(1).step_by(2) {
        player.computer = true;
    }
    let Some(script_index) = launch.scripts.iter().position(|used| used.name == summary.script)
    else {
        summary.problems.push(format!("the variant `{}` does not use it", variant.name()));
        return Ok(());
    };
    let component = library.content().get(launch.scripts[script_index].hash.0);
    let script = engine.script(component.map_or(&[], |bytes| bytes))?;
    let start = |measure| {
        let mut options = MatchOptions::default();
        options.history = arguments.rollback as usize;
        options.measure = measure;
        Match::new(engine, &launch, library.content(), options)
    };
    let systems = script
        .manifest
        .systems
        .iter()
        .map(|system| SystemCosts { name: system.name.clone(), ..SystemCosts::default() });
    let mut played = PlayReport {
        title: launch.title.clone(),
        players: launch.players.len(),
        fuel_limit: engine.limits().fuel,
        memory_bytes: script.memory_bytes(),
        memory_limit_bytes: engine.limits().memory_bytes,
        systems: systems.collect(),
        ..PlayReport::default()
    };
    let pair =
        MatchPair { reference: start(true)?, rolled_back: start(false)?, spare: start(false)? };
    if let Some(problem) = pair.play(arguments, script_index, &mut played, &mut summary.faults)? {
        summary.problems.push(problem);
    }
    summary.warnings.extend(played.cut_texts.warnings());
    summary.played = Some(played);
    Ok(())
}

/// The two copies that are compared.
struct MatchPair {
    reference: Match,
    rolled_back: Match,
    /// A fresh match that loads the save of `rolled_back` halfway and replaces it. It has run no
    /// frames, so any state that the save misses shows as a difference.
    spare: Match,
}

impl MatchPair {
    /// Returns how the two came to differ, if they did.
    fn play(
        mut self,
        arguments: &Arguments,
        script_index: usize,
        played: &mut PlayReport,
        faults: &mut Vec<retick_sim::Fault>,
    ) -> Result<Option<String>> {
        let &Arguments { frames, rollback, seed, .. } = arguments;
        let inputs = SeededInputs::new(&self.reference, seed);
        for frame in (0..frames).map(Frame) {
            if frame.0 == frames / 2 {
                let saved = self.rolled_back.snapshot(frame)?.to_bytes();
                if let Err(error) = self.spare.load_snapshot(&Snapshot::from_bytes(&saved)?) {
                    return Ok(Some(format!("its save of frame {frame} does not load: {error}")));
                }
                std::mem::swap(&mut self.rolled_back, &mut self.spare);
                played.reloaded_frame = Some(frame.0);
                played.snapshot_bytes = saved.len();
                played.halfway_memory_bytes = played.memory_bytes;
            }
            let wrong = SeededInputs::new(&self.rolled_back, crate::sim::wrong_seed(seed, frame));
            for _ in 0..rollback {
                self.rolled_back.step(&wrong.log(self.rolled_back.frame()))?;
            }
            self.rolled_back.rewind(frame)?;

            let mut log = inputs.log(frame);
            let mut report = self.reference.step(&log)?;
            // As on a server, one copy's faults go into the log, so that both skip the same
            // scripts.
            log.entries.extend(report.verdicts());
            self.rolled_back.step(&log)?;
            faults.append(&mut report.faults);
            report.log();
            played.cut_texts.look_at(&self.reference, &report.events);
            played.add_frame(
                report.costs.iter().filter(|cost| usize::from(cost.script) == script_index),
            );
            played.resimulated += u64::from(rollback);
            if self.reference.checksum(frame.next())? != self.rolled_back.checksum(frame.next())? {
                return Ok(Some(format!(
                    "after frame {frame}, the match that was rolled back differs from the other"
                )));
            }
        }
        // If the match is not over, the first team is taken to have won.
        let mut conclusion = self.reference.conclusion();
        if conclusion.ranks.is_empty() {
            conclusion.ranks = (0..self.reference.launch().teams() as u32).collect();
        }
        faults.append(&mut self.reference.settle(&conclusion)?.faults);
        Ok(None)
    }
}

impl PlayReport {
    /// It is `None` if the match ended before it was halfway.
    pub(super) fn growth(&self) -> Option<Growth> {
        self.reloaded_frame.map(|_| Growth {
            frames: self.frames,
            halfway_bytes: self.halfway_memory_bytes,
            final_bytes: self.memory_bytes,
            limit_bytes: self.memory_limit_bytes,
        })
    }

    fn add_frame<'a>(&mut self, costs: impl Iterator<Item = &'a Cost>) {
        let mut fuel = 0;
        for cost in costs {
            let Some(system) = self.systems.iter_mut().find(|system| system.name == cost.system)
            else {
                continue;
            };
            let micros = cost.time.as_secs_f64() * 1e6;
            system.calls += 1;
            // Running means, which need no totals to be kept.
            system.mean_fuel += (cost.fuel as f64 - system.mean_fuel) / f64::from(system.calls);
            system.mean_micros += (micros - system.mean_micros) / f64::from(system.calls);
            system.peak_fuel = system.peak_fuel.max(cost.fuel);
            system.peak_micros = system.peak_micros.max(micros);
            // The systems share the script's memory, so growth is charged to the call that caused
            // it.
            system.grown_bytes += cost.memory_bytes.saturating_sub(self.memory_bytes);
            self.memory_bytes = self.memory_bytes.max(cost.memory_bytes);
            fuel += cost.fuel;
        }
        self.frames += 1;
        self.peak_fuel = self.peak_fuel.max(fuel);
    }
}

impl fmt::Display for PlayReport {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { title, players, frames, resimulated, .. } = self;
        let kibibytes = |bytes: usize| format!("{} KiB", bytes.div_ceil(1024));
        write!(
            formatter,
            "{title}, {players} seats: {frames} frames, and {resimulated} rolled back"
        )?;
        if let Some(frame) = self.reloaded_frame {
            write!(
                formatter,
                "; saved ({}) and reloaded at {frame}",
                kibibytes(self.snapshot_bytes)
            )?;
        }
        let mut rows = vec![
            ["system", "calls", "mean fuel", "most", "mean µs", "most", "memory grown"]
                .map(String::from),
        ];
        rows.extend(self.systems.iter().map(|system| {
            [
                system.name.clone(),
                system.calls.to_string(),
                format!("{:.0}", system.mean_fuel),
                system.peak_fuel.to_string(),
                format!("{:.1}", system.mean_micros),
                format!("{:.0}", system.peak_micros),
                kibibytes(system.grown_bytes),
            ]
        }));
        let fuel = 100.0 * self.peak_fuel as f64 / self.fuel_limit as f64;
        let memory = 100.0 * self.memory_bytes as f64 / self.memory_limit_bytes as f64;
        let size = kibibytes(self.memory_bytes);
        write!(
            formatter,
            "\n{}\nAt most {fuel:.2}% of a frame's fuel, and {memory:.1}% of memory ({size})",
            table(&rows)
        )
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use retick_script::EngineOptions;
    use retick_sim::{Corruption, Damage};

    use super::*;

    #[derive(Parser)]
    struct CommandLine {
        #[command(flatten)]
        arguments: Arguments,
    }

    #[test]
    fn a_bit_of_script_memory_that_differs_after_the_reload_is_found() {
        let engine = Engine::new(EngineOptions::default()).unwrap();
        let library = Library::builtin(&engine);
        let launch = library.variant("arena").unwrap().launch_for(2, 1).unwrap();
        let start =
            || Match::new(&engine, &launch, library.content(), MatchOptions::default()).unwrap();
        let mut pair = MatchPair { reference: start(), rolled_back: start(), spare: start() };
        Corruption { frame: Frame(15), damage: Damage::Memory }.plant(&mut pair.spare).unwrap();

        let arguments = CommandLine::parse_from(["check", "--frames", "20"]).arguments;
        let problem =
            pair.play(&arguments, 0, &mut PlayReport::default(), &mut Vec::new()).unwrap();
        assert_eq!(
            problem.unwrap(),
            "after frame 14, the match that was rolled back differs from the other"
        );
    }
}
