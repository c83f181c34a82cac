//! `retick sim`: plays a match without a screen, on seeded inputs.
//!
//! With any flag of `network`, the match is played by peers on a simulated network instead.

mod network;
mod record;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use retick_core::disk::write_atomically;
use retick_core::log::{Frame, SaveNumber};
use retick_core::text::printable;
use retick_core::toml_file::fold_name;
use retick_library::Library;
use retick_net::FolderStorage;
use retick_script::{Engine, EngineOptions};
use retick_sim::{Fault, Launch, Match, MatchOptions, Outcome, Save, SeededInputs};
use serde::Serialize;

use self::record::RecordingFile;
use crate::Verdict;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The variant to play
    variant: String,
    /// A folder of scripts, maps and variant files, over the built-in ones; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// The number of seats [default: the variant's first line-up]
    #[arg(long, value_name = "N")]
    players: Option<usize>,
    /// How many of the seats the computer plays
    #[arg(long, value_name = "N", default_value_t = 0)]
    bots: usize,
    /// The frame to stop at, whether or not there is a winner
    #[arg(long, value_name = "N", default_value_t = 1000)]
    frames: u32,
    /// Decides the map, the inputs and all randomness in the match
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Before every true frame, run this many on wrong inputs and roll them back
    #[arg(long, value_name = "N", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u32).range(..=1000))]
    rollback: u32,
    /// Write a recording, which holds its scripts
    #[arg(long, value_name = "FILE", conflicts_with = "load")]
    record: Option<PathBuf>,
    /// Write a save of the last frame, which holds its scripts
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// Start from a save of the variant, with its seats, map and scripts; --seed then decides only
    /// the inputs
    #[arg(long, value_name = "FILE")]
    load: Option<PathBuf>,
    /// Run systems that do not conflict on this many threads, whether or not it pays
    #[arg(long, hide = true, value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: Option<u8>,
    /// Keep scripts' memories on the heap, as systems other than Linux do
    #[arg(long, hide = true)]
    portable: bool,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    network: network::NetworkFlags,
}

/// What `--json` prints.
#[derive(Serialize)]
struct Summary {
    frames: u32,
    checksum: String,
    resimulated: u64,
    /// Only with `--threads`.
    #[serde(skip_serializing_if = "Option::is_none")]
    forks: Option<u64>,
    faults: Vec<Fault>,
    outcome: Option<Outcome>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let mut options = EngineOptions::default();
    options.portable = arguments.portable;
    let engine = Engine::new(options)?;
    // A save holds its scripts, so its variant need not be on this machine.
    let library = match arguments.load {
        Some(_) => Library::builtin(&engine),
        None => crate::library_for(&engine, &arguments.scripts, &arguments.variant)?,
    };
    if arguments.network.is_given() {
        return network::run(arguments, &engine, &library);
    }
    let summary = match arguments.threads {
        Some(threads) => {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build()?;
            pool.install(|| play(arguments, &engine, &library))
        }
        None => play(arguments, &engine, &library),
    }?;
    let Summary { frames, checksum, resimulated, faults, .. } = &summary;
    let line = format!(
        "{frames} frames, checksum {checksum}, {resimulated} rolled back, {}",
        crate::count_faults(faults)
    );
    crate::print(&summary, arguments.json, line)?;
    Ok(Verdict::Fine)
}

impl Arguments {
    fn launch(&self, library: &Library) -> Result<Launch> {
        let variant = library.variant(&self.variant)?;
        let seats = self.players.unwrap_or(variant.line_ups()[0].seats());
        let mut launch = variant.launch_for(seats, self.seed)?;
        ensure!(
            self.bots <= launch.players.len(),
            "--bots is {}, but there are {} seats",
            self.bots,
            launch.players.len()
        );
        for player in launch.players.iter_mut().rev().take(self.bots) {
            player.computer = true;
        }
        Ok(launch)
    }
}

fn play(arguments: &Arguments, engine: &Engine, library: &Library) -> Result<Summary> {
    let save = match &arguments.load {
        Some(path) => Some(read_save(path).with_context(|| path.display().to_string())?),
        None => None,
    };
    let launch = match &save {
        Some(save) => save.launch().clone(),
        None => arguments.launch(library)?,
    };
    ensure!(
        launch.variant == fold_name(&arguments.variant),
        "the save is of `{}`",
        printable(&launch.variant, 80)
    );
    let content = save.as_ref().map_or(library.content(), Save::content);
    let mut options = MatchOptions::default();
    options.history = arguments.rollback as usize;
    if arguments.threads.is_some() {
        // `--threads` is for testing, so systems fork even where that is slower.
        options.fork_above_fuel = Some(0);
    }
    let mut game = Match::new(engine, &launch, content, options)?;
    if let Some(save) = &save {
        game.load_snapshot(save.snapshot())?;
        ensure!(
            game.frame().0 <= arguments.frames,
            "the save is of frame {}, which is past --frames",
            game.frame()
        );
    }
    let mut recording =
        RecordingFile::create(arguments.record.as_deref(), &launch, library.content())?;

    let inputs = SeededInputs::new(&game, arguments.seed);
    let mut resimulated = 0;
    let mut forks = 0;
    let mut faults = Vec::new();
    for frame in (game.frame().0..arguments.frames).map(Frame) {
        let mut lines = Vec::new();
        if arguments.rollback > 0 {
            let wrong = SeededInputs::new(&game, wrong_seed(arguments.seed, frame));
            for _ in 0..arguments.rollback {
                lines.append(&mut game.step(&wrong.log(game.frame()))?.lines);
            }
            game.rewind(frame)?;
            resimulated += u64::from(arguments.rollback);
        }
        let mut log = inputs.log(frame);
        let mut report = game.step(&log)?;
        // A log line is reported once, by whichever run of its frame came first.
        report.lines.append(&mut lines);
        report.log();
        if let Some(recording) = &mut recording {
            // With the faults in the log, a replay skips the same scripts on any machine.
            log.entries.extend(report.verdicts());
            recording.record(&log, game.checksum(frame.next())?)?;
        }
        forks += u64::from(report.forks);
        faults.append(&mut report.faults);
    }

    if let Some(recording) = recording {
        recording.finish()?;
    }

    if let Some(path) = &arguments.save {
        let bytes = Save::take(&mut game, SaveNumber(1))?.export(content)?;
        write_atomically(path, &bytes).with_context(|| cannot_write(path))?;
    }
    let checksum = game.checksum(game.frame())?.to_string();
    let forks = arguments.threads.map(|_| forks);
    Ok(Summary {
        frames: game.frame().0,
        checksum,
        resimulated,
        forks,
        faults,
        outcome: game.outcome().cloned(),
    })
}

/// The seed of the wrong inputs that are run from `frame` and then rolled back. It is unlike the
/// match's own seed, and changes with the frame, so each rollback undoes a different future.
pub(crate) fn wrong_seed(seed: u64, frame: Frame) -> u64 {
    !seed ^ (u64::from(frame.0) << 20)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// A save with its files, whether it holds them or they lie beside it.
fn read_save(path: &Path) -> Result<Save> {
    Ok(Save::from_bytes(&FolderStorage::export(path)?)?)
}
