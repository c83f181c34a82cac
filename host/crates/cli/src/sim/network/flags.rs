//! The flags that describe the simulated network and its faults.

use std::path::PathBuf;
use std::time::Duration;

use retick_core::log::{Frame, Seat};
use retick_net::simulated::{Conditions, Direction, Outage};
use retick_sim::{Corruption, Damage};

#[derive(clap::Args)]
#[group(id = "network", conflicts_with_all = ["rollback", "save", "load", "threads"])]
#[command(next_help_heading = "A simulated network, on which every seat is a peer")]
pub(crate) struct NetworkFlags {
    /// The round trip
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=10_000))]
    rtt: Option<u64>,
    /// The most by which a trip one way is shorter or longer
    #[arg(long, value_name = "MS", value_parser = clap::value_parser!(u64).range(..=10_000))]
    jitter: Option<u64>,
    /// The datagrams that are lost, each way
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    loss: Option<f64>,
    /// The datagrams that arrive twice [default: a fifth of --loss]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    duplicate: Option<f64>,
    /// The datagrams that are held back by up to 100 ms [default: a fifth of --loss]
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    reorder: Option<f64>,
    /// Cut a seat off, in milliseconds from the start; add :up or :down for one direction; may be
    /// repeated
    #[arg(long, value_name = "SEAT@START+LENGTH", value_parser = parse_outage)]
    pub(crate) outage: Vec<(Seat, Outage)>,
    /// Put a seat's peer out of sync at a frame, by moving an entity a little; add :COMPONENT.FIELD
    /// or :memory to change that instead; may be repeated
    #[arg(long, value_name = "SEAT@FRAME", value_parser = parse_corruption)]
    pub(crate) corrupt: Vec<(Seat, Corruption)>,
    /// What happens on a desync [default: the variant's policy, with `continue` for `ask`]
    #[arg(long, value_name = "HOW", ignore_case = true)]
    pub(crate) recover: Option<RecoveryChoice>,
    /// Write each machine's saves and out-of-sync reports in this folder
    #[arg(long, value_name = "DIR")]
    pub(crate) data: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum RecoveryChoice {
    /// The odd peer takes the server's state
    Resync,
    /// The match halts, and the master splits it
    Continue,
    /// The match halts, and the master loads a save of frame 0
    Load,
}

impl NetworkFlags {
    /// Whether any of these flags was given, which is what turns the network on.
    pub(crate) fn is_given(&self) -> bool {
        self.rtt.or(self.jitter).is_some()
            || self.loss.or(self.duplicate).or(self.reorder).is_some()
            || !self.outage.is_empty()
            || !self.corrupt.is_empty()
            || self.recover.is_some()
            || self.data.is_some()
    }

    pub(crate) fn conditions(&self) -> Conditions {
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

/// Returns a probability from 0 to 1.
fn parse_percent(text: &str) -> Result<f64, &'static str> {
    match text.trim().trim_end_matches('%').parse::<f64>() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(percent / 100.0),
        _ => Err("give a number from 0 to 100"),
    }
}

fn parse_corruption(text: &str) -> Result<(Seat, Corruption), &'static str> {
    let parse = || {
        let (place, damage) = match text.split_once(':') {
            Some((place, damage)) => (place, parse_damage(damage.trim())?),
            None => (text, Damage::Position),
        };
        let (seat, frame) = place.split_once('@')?;
        // Frame 0 is the launch itself, so the first that can differ is 1.
        let frame = Frame(frame.trim().parse::<u32>().ok()?.max(1));
        Some((Seat(seat.trim().parse().ok()?), Corruption { frame, damage }))
    };
    parse().ok_or("write it as in 1@500, 1@500:position.at or 1@500:memory")
}

fn parse_damage(text: &str) -> Option<Damage> {
    // A component's name may have dots of its own, so the field follows the last one.
    match text.rsplit_once('.') {
        Some((component, field)) => {
            Some(Damage::Field { component: component.into(), field: field.into() })
        }
        None if text.eq_ignore_ascii_case("memory") => Some(Damage::Memory),
        None => None,
    }
}

fn parse_outage(text: &str) -> Result<(Seat, Outage), &'static str> {
    let text = text.to_lowercase();
    let parse = || {
        let (rest, direction) = match text.split_once(':') {
            None => (text.as_str(), Direction::Both),
            Some((rest, "up")) => (rest, Direction::Up),
            Some((rest, "down")) => (rest, Direction::Down),
            Some(_) => return None,
        };
        let (seat, times) = rest.split_once('@')?;
        let (start, length) = times.split_once('+')?;
        let start = parse_millis(start)?;
        let during = start..start + parse_millis(length)?;
        Some((Seat(seat.trim().parse().ok()?), Outage { during, direction }))
    };
    parse().ok_or("write it as in 1@5000+10000 or 1@5000+10000:up, with times of up to an hour")
}

fn parse_millis(text: &str) -> Option<Duration> {
    const HOUR_MS: u64 = 3_600_000;
    let millis = text.trim().parse().ok()?;
    (millis <= HOUR_MS).then(|| Duration::from_millis(millis))
}
