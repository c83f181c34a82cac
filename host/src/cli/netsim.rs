//! `retick sim` on a simulated network: every seat is a peer, in virtual time.

use std::fs::File;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::{Verdict, sim};
use crate::net::simulated::{Conditions, Direction, Outage, Trial};
use crate::net::{AuthorityDriver, AuthorityOptions, Hello, PeerDriver, PeerNews, Phase};
use crate::session::Controls;
use crate::{Engine, EngineOptions, Fault, Frame, Launch, Library, Limits, Outcome, Recorder, Seat, SeededInputs};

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
    /// Cut a seat off, in milliseconds from the start; add :up or :down for one direction. May be repeated
    #[arg(long, value_name = "SEAT@START+LENGTH", value_parser = outage)]
    outage: Vec<(Seat, Outage)>,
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
    let launch = arguments.launch(library)?;
    let mut trial = set_up(arguments, engine, library, &launch)?;
    let mut summary = play(arguments, library, &launch, &mut trial)?;
    settle(&mut trial, &mut summary)?;

    let Summary { frames, checksum, checksums, desync_frames, presses, presses_lost, .. } = &summary;
    let in_step = checksums.iter().zip(desync_frames);
    let in_step = in_step.filter(|(own, desyncs)| own.as_ref() == Some(checksum) && desyncs.is_empty()).count();
    let line = format!(
        "{frames} frames, checksum {checksum}, {in_step} of {} peers in step, {presses_lost} of {presses} presses lost, \
         {} rolled back, {} B/s up and {} B/s down, {}",
        checksums.len(),
        summary.resimulated,
        summary.bytes_per_second_up,
        summary.bytes_per_second_down,
        super::count_faults(&summary.faults),
    );
    super::print(&summary, arguments.json, line)?;
    Ok(if in_step == checksums.len() && *presses_lost == 0 { Verdict::Fine } else { Verdict::CheckFailed })
}

fn set_up(arguments: &sim::Arguments, engine: &Engine, library: &Library, launch: &Launch) -> Result<Trial> {
    let (network, seats) = (&arguments.network, launch.players.len());
    for (seat, _) in &network.outage {
        ensure!(seat.index() < seats, "--outage names seat {seat}, but the seats are 0 to {}", seats - 1);
    }
    let now = Duration::ZERO;
    let mut authority = AuthorityDriver::new(engine, launch, library.content(), (), AuthorityOptions::default(), now)?;
    authority.hold_at(Some(Frame(arguments.frames)));
    let mut trial = Trial::new(authority, network.conditions(), arguments.seed);
    let loose = Engine::new(EngineOptions { limits: Limits::LOOSE, portable: arguments.portable })?;
    for (seat, player) in (0..).map(Seat).zip(&launch.players) {
        // The machine of a computer seat watches.
        let hello = if player.computer { Hello::spectator() } else { Hello::player(&seat.to_string()) };
        trial.authority.reserve(seat, &player.name, &seat.to_string())?;
        let outages = network.outage.iter().filter(|(whose, _)| *whose == seat).map(|(_, outage)| outage.clone());
        trial.add(PeerDriver::new(&loose, hello, (), now).with_cache(library.content().clone()), outages.collect());
    }
    Ok(trial)
}

/// Plays up to the last frame, and waits for the peers to reach it.
fn play(arguments: &sim::Arguments, library: &Library, launch: &Launch, trial: &mut Trial) -> Result<Summary> {
    let unwritable = || format!("cannot write {}", arguments.record.clone().unwrap_or_default().display());
    let recorder = arguments.record.as_ref().map(|path| Recorder::new(File::create(path)?, launch, library.content()));
    let mut recorder = recorder.transpose().with_context(unwritable)?;
    let inputs = SeededInputs::new(trial.authority.game(), arguments.seed);
    let (last, seats) = (Frame(arguments.frames), launch.players.len());
    let mut summary = Summary { frames: last.0, desync_frames: vec![Vec::new(); seats], ..Summary::default() };

    let (mut beat, mut started) = (Frame(0), (trial.now(), bytes(trial)));
    while trial.authority.game().frame() < last {
        if trial.authority.game().frame() == Frame(0) {
            started = (trial.now(), bytes(trial));
        }
        for seat in (0..seats as u8).map(Seat) {
            let input = inputs.input(seat, beat);
            if trial.machines[seat.index()].peer.phase() == Phase::Playing {
                // What a peer refuses, as a spectator does, was never pressed.
                let controls = Controls { held: input.held, presses: input.presses, seen: None };
                trial.handle_controls(seat.index(), &controls).ok();
            }
        }
        beat = beat.next();
        for mut step in trial.run_for(launch.frame_length())? {
            step.report.log();
            summary.faults.append(&mut step.report.faults);
            recorder.as_mut().map(|it| it.record(&step.log, step.checksum)).transpose().with_context(unwritable)?;
        }
        take_news(trial, &mut summary);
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
    while trial.now() < limit && !trial.machines.iter().all(|machine| has_arrived(&machine.peer)) {
        trial.run_for(Duration::from_millis(100))?;
        take_news(trial, &mut summary);
    }
    summary.checksum = trial.authority.checksum().to_string();
    summary.outcome = trial.authority.game().outcome().cloned();
    for peer in trial.machines.iter().map(|machine| &machine.peer) {
        summary.checksums.push(peer.confirmed_checksum().filter(|_| has_arrived(peer)).map(|it| it.to_string()));
        summary.resimulated += peer.statistics().resimulated;
    }
    Ok(summary)
}

/// Lets the match run on, unrecorded, so that a press that was still on its way is not taken for lost.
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

fn take_news(trial: &mut Trial, summary: &mut Summary) {
    for (machine, desyncs) in trial.machines.iter_mut().zip(&mut summary.desync_frames) {
        let news = machine.news.drain(..);
        desyncs.extend(news.filter_map(|news| if let PeerNews::Desync { frame } = news { Some(frame) } else { None }));
    }
}

fn bytes(trial: &Trial) -> Vec<[u64; 2]> {
    trial.machines.iter().map(|machine| machine.datagram_bytes()).collect()
}

fn chance(text: &str) -> Result<f64, &'static str> {
    let percent = text.trim().trim_end_matches('%').parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
    percent.map(|percent: f64| percent / 100.0).ok_or("give a number from 0 to 100")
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
        let time = |ms: &str| ms.trim().parse().ok().filter(|&ms| ms <= HOUR_MS).map(Duration::from_millis);
        let (start, length) = times.split_once('+').and_then(|(start, length)| time(start).zip(time(length)))?;
        Some((Seat(seat.trim().parse().ok()?), Outage { during: start..start + length, direction }))
    };
    parse().ok_or("write it as in 1@5000+10000 or 1@5000+10000:up, with times of up to an hour")
}
