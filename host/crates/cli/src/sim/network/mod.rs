//! `retick sim` on a simulated network: every seat is a peer, in virtual time.

mod flags;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use retick_core::log::{Frame, Recovery, Seat};
use retick_library::Library;
use retick_net::simulated::Trial;
use retick_net::{
    AuthorityDriver, AuthorityOptions, FolderStorage, Hello, PeerDriver, PeerNews, Phase,
};
use retick_script::Engine;
use retick_session::{Controls, Motion};
use retick_sim::{Corruption, Fault, Launch, Outcome, SeededInputs};
use serde::Serialize;

pub(crate) use self::flags::NetworkFlags;
use self::flags::RecoveryChoice;
use super::record::RecordingFile;
use crate::{Verdict, sim};

/// How long peers get to reach the last frame, and then presses to land, once the outages are over.
const SETTLE_TIMEOUT: Duration = Duration::from_secs(120);

/// What `--json` prints.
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

pub(super) fn run(
    arguments: &sim::Arguments,
    engine: &Engine,
    library: &Library,
) -> Result<Verdict> {
    let mut launch = arguments.launch(library)?;
    if let Some(choice) = arguments.network.recover {
        // Both of the other choices are answers to a halt, which only `Ask` brings about.
        launch.recovery =
            if choice == RecoveryChoice::Resync { Recovery::Resync } else { Recovery::Ask };
    }
    let mut trial = set_up(arguments, engine, library, &launch)?;
    let mut summary = play(arguments, library, &launch, &mut trial)?;
    settle(&mut trial, &mut summary)?;

    let in_step = summary.peers_in_step();
    let desyncs: BTreeSet<_> = summary.desync_frames.iter().flatten().copied().collect();
    crate::print(&summary, arguments.json, summary.describe(in_step, &desyncs))?;

    // A desync that `--corrupt` asked for is no failure, as long as the peers recovered from it.
    let is_planted = |frame: &Frame| {
        arguments.network.corrupt.iter().any(|(_, planted)| planted.frame == *frame)
    };
    let is_fine = in_step == summary.checksums.len()
        && summary.presses_lost == 0
        && desyncs.iter().all(is_planted);
    Ok(if is_fine { Verdict::Fine } else { Verdict::CheckFailed })
}

impl Summary {
    /// How many peers ended with the checksum of the game that they are in.
    fn peers_in_step(&self) -> usize {
        let checksum_of = |seat: &Seat| self.checksums[seat.index()].as_ref();
        let mut in_step = 0;
        for (index, group) in self.groups.iter().enumerate() {
            // The server does not simulate a game that has split off, so its first peer is the
            // reference.
            let expected = if index == 0 { Some(&self.checksum) } else { checksum_of(&group[0]) };
            if expected.is_some() {
                in_step += group.iter().filter(|seat| checksum_of(seat) == expected).count();
            }
        }
        in_step
    }

    fn describe(&self, in_step: usize, desyncs: &BTreeSet<Frame>) -> String {
        let Self { frames, checksum, presses, presses_lost, resimulated, .. } = self;
        let Self { bytes_per_second_up: up, bytes_per_second_down: down, .. } = self;
        let peers = self.checksums.len();
        let faults = crate::count_faults(&self.faults);
        let mut line = format!(
            "{frames} frames, checksum {checksum}, {in_step} of {peers} peers in step, \
             {presses_lost} of {presses} presses lost, {resimulated} rolled back, \
             {up} B/s up and {down} B/s down, {faults}"
        );
        for frame in desyncs {
            line += &format!(", out of sync at frame {frame}");
        }
        if self.groups.len() > 1 {
            let games = self.groups.iter().filter(|group| !group.is_empty()).count();
            line += &format!(", split into {games} games");
        }
        line
    }
}

/// Makes the server and a peer for each seat.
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
    if network.recover == Some(RecoveryChoice::Load) {
        // The master needs a save to go back to.
        authority.request_save();
    }
    // The server stops at the last frame, so that all checksums are of the same one.
    authority.hold_at(Some(Frame(arguments.frames)));
    let mut trial = Trial::new(authority, network.conditions(), arguments.seed);
    // Peers share the server's engine and its compiled code. They need no looser limits, since on
    // the same machine they find no fault that the server does not.
    for (seat, player) in (0..).map(Seat).zip(&launch.players) {
        // The machine of a computer's seat joins as a spectator. The others use the seat's number
        // as their token.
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
        for (_, corruption) in network.corrupt.iter().filter(|(whose, _)| *whose == seat) {
            peer.corrupt(corruption.clone());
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
    let mut recording =
        RecordingFile::create(arguments.record.as_deref(), launch, library.content())?;
    let inputs = SeededInputs::new(trial.authority.game(), arguments.seed);
    let last = Frame(arguments.frames);
    let seats = launch.players.len();
    let desync_frames = vec![Vec::new(); seats];
    let halt_frames = vec![Vec::new(); seats];
    let mut summary = Summary { frames: last.0, desync_frames, halt_frames, ..Summary::default() };
    let mut recovery = RecoveryDriver::new(arguments.network.recover, seats);

    let mut input_frame = Frame(0);
    let mut started_at = trial.now();
    let mut bytes_at_start = datagram_bytes(trial);
    while trial.authority.game().frame() < last {
        // The rates leave out the time that peers take to join.
        if trial.authority.game().frame() == Frame(0) {
            started_at = trial.now();
            bytes_at_start = datagram_bytes(trial);
        }
        for seat in (0..seats as u8).map(Seat) {
            let input = inputs.input(seat, input_frame);
            if trial.machines[seat.index()].peer.phase() == Phase::Playing {
                // What a peer refuses, as a spectator does, was never pressed.
                let controls = Controls::new(input.held, input.presses);
                let _ = trial.handle_controls(seat.index(), &controls);
            }
        }
        input_frame = input_frame.next();
        for mut step in trial.run_for(launch.frame_length())? {
            step.report.log();
            summary.faults.append(&mut step.report.faults);
            if let Some(recording) = &mut recording {
                recording.record(&step.log, step.checksum)?;
            }
        }
        recovery.update(trial, &mut summary)?;
    }
    if let Some(recording) = recording {
        recording.finish()?;
    }

    summary.seconds = (trial.now() - started_at).as_secs_f64();
    for ([up, down], [up_before, down_before]) in
        datagram_bytes(trial).into_iter().zip(bytes_at_start)
    {
        let rate = |bytes: u64| (bytes as f64 / summary.seconds) as u64;
        summary.bytes_per_second_up = summary.bytes_per_second_up.max(rate(up - up_before));
        summary.bytes_per_second_down = summary.bytes_per_second_down.max(rate(down - down_before));
    }

    wait_for_peers(arguments, trial, &mut recovery, &mut summary)?;
    summary.groups = groups(trial);
    summary.checksum = trial.authority.checksum().to_string();
    summary.outcome = trial.authority.game().outcome().cloned();
    for peer in trial.machines.iter().map(|machine| &machine.peer) {
        let checksum = peer.confirmed_checksum().filter(|_| peer.confirmed_frame() == Some(last));
        summary.checksums.push(checksum.map(|checksum| checksum.to_string()));
        summary.resimulated += peer.statistics().resimulated;
    }
    Ok(summary)
}

/// Runs the network until every peer has been at the last frame for a while, or the time is up.
fn wait_for_peers(
    arguments: &sim::Arguments,
    trial: &mut Trial,
    recovery: &mut RecoveryDriver,
    summary: &mut Summary,
) -> Result<()> {
    let network = &arguments.network;
    let outage_ends = network.outage.iter().map(|(_, outage)| outage.during.end);
    let deadline = outage_ends.fold(trial.now(), Duration::max) + SETTLE_TIMEOUT;
    let is_done = |peer: &PeerDriver| {
        peer.confirmed_frame() == Some(Frame(arguments.frames)) && peer.situation().halt.is_none()
    };
    // A desync in the last frames takes some round trips to be known and dealt with.
    let quiet_period = Duration::from_secs(2) + 8 * network.conditions().round_trip;
    let mut quiet_since = trial.now();
    while trial.now() < deadline && trial.now() - quiet_since < quiet_period {
        trial.run_for(Duration::from_millis(100))?;
        recovery.update(trial, summary)?;
        if !trial.machines.iter().all(|machine| is_done(&machine.peer)) {
            quiet_since = trial.now();
        }
    }
    Ok(())
}

/// Lets the match run on, unrecorded, so that a press that was still on its way is not taken for
/// lost.
fn settle(trial: &mut Trial, summary: &mut Summary) -> Result<()> {
    trial.authority.hold_at(None);
    let limit = trial.now() + SETTLE_TIMEOUT;
    while trial.presses().waiting > 0 && trial.now() < limit {
        trial.run_for(Duration::from_millis(100))?;
    }
    let presses = trial.presses();
    summary.presses_lost = presses.wrong + presses.waiting;
    summary.presses_abandoned = presses.abandoned;
    summary.presses = presses.landed + summary.presses_lost + presses.abandoned;
    Ok(())
}

/// Records the peers' desyncs and halts, and answers each halt as its master would.
struct RecoveryDriver {
    /// Whether a master loads the first save, or else continues.
    loads: bool,
    /// For each seat, when its dialog opened or it last pressed.
    since: Vec<Duration>,
    /// When the server's match was last seen running.
    running_at: Duration,
}

impl RecoveryDriver {
    /// A master looks at the dialog for this long.
    const PAUSE: Duration = Duration::from_secs(2);
    const MAX_HALT: Duration = Duration::from_secs(120);

    fn new(choice: Option<RecoveryChoice>, seats: usize) -> Self {
        Self {
            loads: choice == Some(RecoveryChoice::Load),
            since: vec![Duration::ZERO; seats],
            running_at: Duration::ZERO,
        }
    }

    fn update(&mut self, trial: &mut Trial, summary: &mut Summary) -> Result<()> {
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
                let motion = save.map_or(Motion::Continue, |save| Motion::Load(save.number));
                machine.peer.handle_motion(motion)?;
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

/// The seats of each game after any splits. Each relayed game has a master of its own, and the
/// server's game sorts first as `None`.
fn groups(trial: &Trial) -> Vec<Vec<Seat>> {
    let mut groups = BTreeMap::from([(None, Vec::new())]);
    for (seat, machine) in (0..).map(Seat).zip(&trial.machines) {
        let situation = machine.peer.situation();
        groups.entry(situation.master.filter(|_| situation.relayed)).or_default().push(seat);
    }
    groups.into_values().collect()
}

/// What each peer has sent and received.
fn datagram_bytes(trial: &Trial) -> Vec<[u64; 2]> {
    trial.machines.iter().map(|machine| machine.datagram_bytes()).collect()
}
