//! `retick sim` on a simulated network: every seat is a peer, in virtual time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use retick_core::log::{Frame, Recovery, Seat};
use retick_library::Library;
use retick_net::simulated::{Conditions, Direction, Outage, Trial};
use retick_net::{
    AuthorityDriver, AuthorityOptions, FolderStorage, Hello, PeerDriver, PeerNews, Phase,
};
use retick_script::Engine;
use retick_session::{Controls, Motion};
use retick_sim::{Corruption, Damage, Fault, Launch, Outcome, Recorder, SeededInputs};
use serde::Serialize;

use crate::{Verdict, sim};

/// How long peers get to reach the last frame, and then presses to land, once the outages are over.
const GRACE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
#[group(id = "network", conflicts_with_all = ["rollback", "save", "load", "threads"])]
#[command(next_help_heading = "A simulated network, on which every seat is a peer")]
pub struct Arguments {
    /// The round trip
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=10_000))]
    rtt: Option<u64>,
    /// The most by which a trip one way is shorter or longer
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=10_000))]
    jitter: Option<u64>,
    /// The datagrams that are lost, each way
    #[arg(long, value_name = "PERCENT", value_parser = chance)]
    loss: Option<f64>,
    /// The datagrams that arrive twice [default: a fifth of --loss]
    #[arg(long, value_name = "PERCENT", value_parser = chance)]
    duplicate: Option<f64>,
    /// The datagrams that are held back by up to 100 ms [default: a fifth of --loss]
    #[arg(long, value_name = "PERCENT", value_parser = chance)]
    reorder: Option<f64>,
    /// Cut a seat off, in milliseconds from the start; add :up or :down for one direction; may be
    /// repeated
    #[arg(long, value_name = "SEAT@START+LENGTH", value_parser = outage)]
    outage: Vec<(Seat, Outage)>,
    /// Put a seat's peer out of sync at a frame, by moving an entity a little; add :COMPONENT.FIELD
    /// or :memory to change that instead; may be repeated
    #[arg(long, value_name = "SEAT@FRAME", value_parser = corruption)]
    corrupt: Vec<(Seat, Corruption)>,
    /// What happens on a desync [default: the variant's policy, with `continue` for `ask`]
    #[arg(long, value_name = "HOW", ignore_case = true)]
    recover: Option<Remedy>,
    /// Write each machine's saves and out-of-sync reports in this folder
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Remedy {
    /// The odd peer takes the server's state
    Resync,
    /// The match halts, and the master splits it
    Continue,
    /// The match halts, and the master loads a save of frame 0
    Load,
}

#[derive(Default, Serialize)]
struct Summary {
    frames: u32,
    checksum: String,
    resimulated: u64,
    faults: Vec<Fault>,
    outcome: Option<Outcome>,
    /// Null for a seat whose peer never reached the last frame.
    checksums: Vec<Option<String>>,
    desync_frames: Vec<Vec<Frame>>,
    /// The frames at which each seat's peer halted.
    halt_frames: Vec<Vec<Frame>>,
    /// The seats of each game that is played at the end. The first is the server's, and may be
    /// empty.
    groups: Vec<Vec<Seat>>,
    presses: u64,
    presses_lost: u64,
    presses_abandoned: u64,
    /// Those of the peer that has the most.
    bytes_per_second_up: u64,
    bytes_per_second_down: u64,
    seconds: f64,
}

impl Arguments {
    pub fn is_given(&self) -> bool {
        self.rtt.or(self.jitter).is_some()
            || self.loss.or(self.duplicate).or(self.reorder).is_some()
            || !self.outage.is_empty()
            || !self.corrupt.is_empty()
            || self.recover.is_some()
            || self.data.is_some()
    }

    fn conditions(&self) -> Conditions {
        let loss = self.loss.unwrap_or(0.0);
        Conditions {
            round_trip: Duration::from_millis(self.rtt.unwrap_or(0)),
            jitter: Duration::from_millis(self.jitter.unwrap_or(0)),
            loss,
            duplication: self.duplicate.unwrap_or(loss / 5.0),
            reordering: self.reorder.unwrap_or(loss / 5.0),
        }
    }
}

pub fn run(arguments: &sim::Arguments, engine: &Engine, library: &Library) -> Result<Verdict> {
    let mut launch = arguments.launch(library)?;
    if let Some(remedy) = arguments.network.recover {
        launch.recovery = if remedy == Remedy::Resync { Recovery::Resync } else { Recovery::Ask };
    }
    let mut trial = set_up(arguments, engine, library, &launch)?;
    let mut summary = play(arguments, library, &launch, &mut trial)?;
    settle(&mut trial, &mut summary)?;

    let Summary {
        frames, checksum, checksums, desync_frames, groups, presses, presses_lost, ..
    } = &summary;
    let mut in_step = 0;
    for (index, group) in groups.iter().enumerate() {
        let shared = if index == 0 { Some(checksum) } else { checksums[group[0].index()].as_ref() };
        in_step += group
            .iter()
            .filter(|seat| shared.is_some() && checksums[seat.index()].as_ref() == shared)
            .count();
    }
    let found: BTreeSet<_> = desync_frames.iter().flatten().collect();
    let is_expected = |frame: &&Frame| {
        arguments.network.corrupt.iter().any(|(_, planted)| planted.frame == **frame)
    };
    let mut desyncs: String =
        found.iter().map(|frame| format!(", out of sync at frame {frame}")).collect();
    if groups.len() > 1 {
        desyncs += &format!(
            ", split into {} games",
            groups.iter().filter(|group| !group.is_empty()).count()
        );
    }
    let line = format!(
        "{frames} frames, checksum {checksum}, {in_step} of {} peers in step, {presses_lost} of {presses} presses lost, \
         {} rolled back, {} B/s up and {} B/s down, {}{desyncs}",
        checksums.len(),
        summary.resimulated,
        summary.bytes_per_second_up,
        summary.bytes_per_second_down,
        crate::count_faults(&summary.faults),
    );
    crate::print(&summary, arguments.json, line)?;
    let is_fine = in_step == checksums.len() && *presses_lost == 0 && found.iter().all(is_expected);
    Ok(if is_fine { Verdict::Fine } else { Verdict::CheckFailed })
}

fn set_up(
    arguments: &sim::Arguments,
    engine: &Engine,
    library: &Library,
    launch: &Launch,
) -> Result<Trial> {
    let network = &arguments.network;
    let seats = launch.players.len();
    for (seat, _) in &network.outage {
        ensure!(
            seat.index() < seats,
            "--outage names seat {seat}, but the seats are 0 to {}",
            seats - 1
        );
    }
    for (seat, Corruption { frame, .. }) in &network.corrupt {
        ensure!(
            seat.index() < seats,
            "--corrupt names seat {seat}, but the seats are 0 to {}",
            seats - 1
        );
        ensure!(
            frame.0 < arguments.frames,
            "--corrupt names frame {frame}, but --frames is {}",
            arguments.frames
        );
    }
    let storage = |machine: &str| {
        let name = format!("{}-{}-{machine}", launch.variant, launch.seed);
        network.data.as_ref().map(|data| FolderStorage::new(data, &name))
    };
    if let Some(data) = &network.data {
        std::fs::create_dir_all(data)
            .with_context(|| format!("cannot create {}", data.display()))?;
    }
    let now = Duration::ZERO;
    let mut authority = AuthorityDriver::new(
        engine,
        launch,
        library.content(),
        (),
        AuthorityOptions::default(),
        now,
    )?;
    if let Some(storage) = storage("server") {
        authority = authority.with_storage(storage);
    }
    if network.recover == Some(Remedy::Load) {
        authority.request_save();
    }
    authority.hold_at(Some(Frame(arguments.frames)));
    let mut trial = Trial::new(authority, network.conditions(), arguments.seed);
    // Peers share the engine, and so its compiled code. On one machine, they find no fault that it
    // does not.
    for (seat, player) in (0..).map(Seat).zip(&launch.players) {
        // The machine of a computer seat watches.
        let hello =
            if player.computer { Hello::spectator() } else { Hello::player(&seat.to_string()) };
        trial.authority.reserve(seat, &player.name, &seat.to_string())?;
        let outages = network
            .outage
            .iter()
            .filter(|(whose, _)| *whose == seat)
            .map(|(_, outage)| outage.clone());
        let mut peer =
            PeerDriver::new(engine, hello, (), now).with_cache(library.content().clone());
        if let Some(storage) = storage(&format!("seat-{seat}")) {
            peer = peer.with_storage(storage);
        }
        for (_, it) in network.corrupt.iter().filter(|(whose, _)| *whose == seat) {
            peer.corrupt(it.clone());
        }
        trial.add(peer, outages.collect());
    }
    Ok(trial)
}

/// Plays up to the last frame, and waits for the peers to reach it.
fn play(
    arguments: &sim::Arguments,
    library: &Library,
    launch: &Launch,
    trial: &mut Trial,
) -> Result<Summary> {
    let unwritable =
        || format!("cannot write {}", arguments.record.clone().unwrap_or_default().display());
    let recorder = arguments
        .record
        .as_ref()
        .map(|path| Recorder::new(File::create(path)?, launch, library.content()));
    let mut recorder = recorder.transpose().with_context(unwritable)?;
    let inputs = SeededInputs::new(trial.authority.game(), arguments.seed);
    let last = Frame(arguments.frames);
    let seats = launch.players.len();
    let desync_frames = vec![Vec::new(); seats];
    let halt_frames = vec![Vec::new(); seats];
    let mut summary = Summary { frames: last.0, desync_frames, halt_frames, ..Summary::default() };
    let mut referee = RecoveryDriver::new(arguments.network.recover, seats);

    let mut beat = Frame(0);
    let mut started = (trial.now(), bytes(trial));
    while trial.authority.game().frame() < last {
        if trial.authority.game().frame() == Frame(0) {
            started = (trial.now(), bytes(trial));
        }
        for seat in (0..seats as u8).map(Seat) {
            let input = inputs.input(seat, beat);
            if trial.machines[seat.index()].peer.phase() == Phase::Playing {
                // What a peer refuses, as a spectator does, was never pressed.
                let controls = Controls::new(input.held, input.presses);
                trial.handle_controls(seat.index(), &controls).ok();
            }
        }
        beat = beat.next();
        for mut step in trial.run_for(launch.frame_length())? {
            step.report.log();
            summary.faults.append(&mut step.report.faults);
            recorder
                .as_mut()
                .map(|it| it.record(&step.log, step.checksum))
                .transpose()
                .with_context(unwritable)?;
        }
        referee.follow(trial, &mut summary)?;
    }
    recorder.map(Recorder::finish).transpose().with_context(unwritable)?;

    summary.seconds = (trial.now() - started.0).as_secs_f64();
    for ([up, down], [up_before, down_before]) in bytes(trial).into_iter().zip(started.1) {
        let rate = |bytes: u64| (bytes as f64 / summary.seconds) as u64;
        summary.bytes_per_second_up = summary.bytes_per_second_up.max(rate(up - up_before));
        summary.bytes_per_second_down = summary.bytes_per_second_down.max(rate(down - down_before));
    }

    let outages = arguments.network.outage.iter().map(|(_, outage)| outage.during.end);
    let limit = outages.fold(trial.now(), Duration::max) + GRACE;
    let has_arrived = |peer: &PeerDriver| peer.confirmed_frame() == Some(last);
    // A desync in the last frames takes some round trips to be known and dealt with.
    let mut calm_since = trial.now();
    let calm = Duration::from_secs(2) + 8 * arguments.network.conditions().round_trip;
    while trial.now() < limit && trial.now() - calm_since < calm {
        trial.run_for(Duration::from_millis(100))?;
        referee.follow(trial, &mut summary)?;
        if !trial
            .machines
            .iter()
            .all(|machine| has_arrived(&machine.peer) && machine.peer.situation().halt.is_none())
        {
            calm_since = trial.now();
        }
    }
    summary.groups = groups(trial);
    summary.checksum = trial.authority.checksum().to_string();
    summary.outcome = trial.authority.game().outcome().cloned();
    for peer in trial.machines.iter().map(|machine| &machine.peer) {
        summary
            .checksums
            .push(peer.confirmed_checksum().filter(|_| has_arrived(peer)).map(|it| it.to_string()));
        summary.resimulated += peer.statistics().resimulated;
    }
    Ok(summary)
}

/// Lets the match run on, unrecorded, so that a press that was still on its way is not taken for
/// lost.
fn settle(trial: &mut Trial, summary: &mut Summary) -> Result<()> {
    trial.authority.hold_at(None);
    let limit = trial.now() + GRACE;
    while trial.presses().waiting > 0 && trial.now() < limit {
        trial.run_for(Duration::from_millis(100))?;
    }
    let presses = trial.presses();
    summary.presses_lost = presses.wrong + presses.waiting;
    summary.presses_abandoned = presses.abandoned;
    summary.presses = presses.landed + summary.presses_lost + presses.abandoned;
    Ok(())
}

/// Notes what peers report, and presses the masters' buttons.
struct RecoveryDriver {
    loads: bool,
    /// For each seat, when its dialog opened or it last pressed.
    since: Vec<Duration>,
    running_at: Duration,
}

impl RecoveryDriver {
    /// A master looks at the dialog for this long.
    const PAUSE: Duration = Duration::from_secs(2);
    const MAX_HALT: Duration = Duration::from_secs(120);

    fn new(remedy: Option<Remedy>, seats: usize) -> Self {
        Self {
            loads: remedy == Some(Remedy::Load),
            since: vec![Duration::ZERO; seats],
            running_at: Duration::ZERO,
        }
    }

    fn follow(&mut self, trial: &mut Trial, summary: &mut Summary) -> Result<()> {
        let now = trial.now();
        for (index, (machine, since)) in trial.machines.iter_mut().zip(&mut self.since).enumerate()
        {
            for news in machine.news.drain(..) {
                match news {
                    PeerNews::Desync { frame } => summary.desync_frames[index].push(frame),
                    PeerNews::Halted { frame, .. } => {
                        summary.halt_frames[index].push(frame);
                        *since = now;
                    }
                    _ => {}
                }
            }
            let situation = machine.peer.situation();
            let is_due = situation.halt.is_some()
                && situation.choices.carry_on
                && now - *since >= Self::PAUSE;
            if is_due && situation.master == machine.peer.seat() {
                let save = situation.saves.first().filter(|_| self.loads);
                machine.peer.handle_motion(
                    save.map_or(Motion::Continue, |save| Motion::Load(save.number)),
                )?;
                *since = now;
            }
        }
        if trial.authority.situation().halt.is_none() {
            self.running_at = now;
        }
        ensure!(
            now - self.running_at < Self::MAX_HALT,
            "the match is halted, and its master has gone"
        );
        Ok(())
    }
}

/// Each relayed game has a master of its own.
fn groups(trial: &Trial) -> Vec<Vec<Seat>> {
    let mut groups = BTreeMap::from([(None, Vec::new())]);
    for (seat, machine) in (0..).map(Seat).zip(&trial.machines) {
        let situation = machine.peer.situation();
        groups.entry(situation.master.filter(|_| situation.relayed)).or_default().push(seat);
    }
    groups.into_values().collect()
}

fn bytes(trial: &Trial) -> Vec<[u64; 2]> {
    trial.machines.iter().map(|machine| machine.datagram_bytes()).collect()
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let percent = text
        .trim()
        .trim_end_matches('%')
        .parse()
        .ok()
        .filter(|percent| (0.0..=100.0).contains(percent));
    percent.map(|percent: f64| percent / 100.0).ok_or("give a number from 0 to 100")
}

fn corruption(text: &str) -> Result<(Seat, Corruption), &'static str> {
    let parse = || {
        let (place, damage) = text
            .split_once(':')
            .map_or((text, None), |(place, damage)| (place, Some(damage.trim())));
        let damage = match damage.map(|damage| (damage, damage.rsplit_once('.'))) {
            None => Damage::Position,
            Some((_, Some((component, field)))) => {
                Damage::Field { component: component.into(), field: field.into() }
            }
            Some((word, None)) => word.eq_ignore_ascii_case("memory").then_some(Damage::Memory)?,
        };
        let (seat, frame) = place.split_once('@')?;
        // Frame 0 is the launch itself, so the first that can differ is 1.
        let frame = Frame(frame.trim().parse::<u32>().ok()?.max(1));
        Some((Seat(seat.trim().parse().ok()?), Corruption { frame, damage }))
    };
    parse().ok_or("write it as in 1@500, 1@500:position.at or 1@500:memory")
}

fn outage(text: &str) -> Result<(Seat, Outage), &'static str> {
    const HOUR_MS: u64 = 3_600_000;
    let parse = || {
        let (rest, direction) = match text.to_lowercase().split_once(':') {
            None => (text.to_owned(), Direction::Both),
            Some((rest, "up")) => (rest.to_owned(), Direction::Up),
            Some((rest, "down")) => (rest.to_owned(), Direction::Down),
            Some(_) => return None,
        };
        let (seat, times) = rest.split_once('@')?;
        let time = |ms: &str| {
            ms.trim().parse().ok().filter(|&ms| ms <= HOUR_MS).map(Duration::from_millis)
        };
        let (start, length) =
            times.split_once('+').and_then(|(start, length)| time(start).zip(time(length)))?;
        Some((Seat(seat.trim().parse().ok()?), Outage { during: start..start + length, direction }))
    };
    parse().ok_or("write it as in 1@5000+10000 or 1@5000+10000:up, with times of up to an hour")
}
