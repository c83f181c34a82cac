//! What came of a scenario, as JSON and for people.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use retick_queue::{Game, Start};
use retick_script::Mode;
use serde::Serialize;

use super::world::Arrival;

const PERCENTILES: [u32; 7] = [1, 10, 25, 50, 75, 90, 99];
/// The most matches, and the most people who still wait, that are listed for people.
const MAX_LISTED: usize = 20;
/// The plots have a column for every so many percent.
const PLOT_STEP: u32 = 2;
const PLOT_ROWS: usize = 8;

/// The result of a run.
#[derive(Default, Serialize)]
pub(crate) struct Report {
    tickets: Vec<TicketReport>,
    pub(crate) matches: Vec<StartedMatch>,
    pub(crate) waiting: Vec<UnplacedPlayer>,
    pub(crate) gave_up: Vec<UnplacedPlayer>,
    pub(crate) summary: Summary,
}

/// A player, and the most points that a game earns, of those that their ticket allows.
#[derive(Serialize)]
struct TicketReport {
    player: String,
    max_points: serde_json::Value,
}

/// A match that the queue formed.
#[derive(Serialize)]
pub(crate) struct StartedMatch {
    at: f64,
    variant: String,
    mode: Mode,
    map: String,
    players: Vec<String>,
    /// Of each of the players.
    waits: Vec<f64>,
    satisfaction: Vec<f64>,
    /// The seats of each team, with nobody in a computer's.
    teams: Vec<Vec<Option<String>>>,
    #[serde(skip)]
    game: Game,
}

/// A player who gave up, or who still waited at the end.
#[derive(Serialize)]
pub(crate) struct UnplacedPlayer {
    pub(crate) player: String,
    pub(crate) waited: f64,
    pub(crate) reason: String,
}

/// Totals over the whole run.
#[derive(Default, Serialize)]
pub(crate) struct Summary {
    placed: usize,
    pub(crate) declined: usize,
    passes: u64,
    total_satisfaction: f64,
    /// By percentile, over those who were placed.
    wait: BTreeMap<u32, f64>,
    satisfaction: BTreeMap<u32, f64>,
}

impl StartedMatch {
    pub(crate) fn new(now: Duration, start: &Start) -> Self {
        let tickets = start.tickets.iter().zip(&start.satisfaction);
        let people = tickets.flat_map(|(ticket, satisfaction)| {
            ticket.members.iter().map(move |member| (member, ticket.waited, *satisfaction))
        });
        // The seats are listed team by team, so each team takes the next few.
        let mut seats =
            start.seats.iter().map(|seat| seat.as_ref().map(|member| member.name.clone()));
        Self {
            at: now.as_secs_f64(),
            variant: start.game.variant.clone(),
            mode: start.game.mode,
            map: start.game.map.clone(),
            players: people.clone().map(|(member, ..)| member.name.clone()).collect(),
            waits: people.clone().map(|(_, waited, _)| waited.as_secs_f64()).collect(),
            satisfaction: people.map(|(.., satisfaction)| satisfaction).collect(),
            teams: start
                .game
                .teams
                .iter()
                .map(|size| seats.by_ref().take(*size as usize).collect())
                .collect(),
            game: start.game.clone(),
        }
    }
}

impl Report {
    pub(crate) fn new(arrivals: &[Arrival]) -> Self {
        // Whole numbers print without `.0`.
        let number = |points: f64| {
            if points.fract() == 0.0 { (points as i64).into() } else { points.into() }
        };
        let tickets = arrivals.iter().flat_map(|arrival| {
            let max_points = arrival.max_points.map_or(serde_json::Value::Null, number);
            arrival.ticket.members.iter().map(move |member| TicketReport {
                player: member.name.clone(),
                max_points: max_points.clone(),
            })
        });
        Self { tickets: tickets.collect(), ..Self::default() }
    }

    pub(crate) fn summarise(&mut self, passes: u64) {
        let waits = self.sorted(|started| &started.waits);
        let satisfactions = self.sorted(|started| &started.satisfaction);
        let table = |sorted: &[f64]| {
            PERCENTILES.iter().filter_map(|at| Some((*at, percentile(sorted, *at)?))).collect()
        };
        self.summary = Summary {
            placed: waits.len(),
            declined: self.summary.declined,
            passes,
            // `sum` would give -0.0 if nobody was placed.
            total_satisfaction: satisfactions
                .iter()
                .fold(0.0, |sum, satisfaction| sum + satisfaction),
            wait: table(&waits),
            satisfaction: table(&satisfactions),
        };
    }

    /// One value for everyone who was placed, in rising order.
    fn sorted(&self, field: fn(&StartedMatch) -> &Vec<f64>) -> Vec<f64> {
        let mut values: Vec<_> = self.matches.iter().flat_map(field).copied().collect();
        values.sort_by(f64::total_cmp);
        values
    }
}

/// By nearest rank.
fn percentile(sorted: &[f64], percent: u32) -> Option<f64> {
    sorted.get((sorted.len() * percent as usize).div_ceil(100).saturating_sub(1)).copied()
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { matches, waiting, gave_up, summary, .. } = self;
        for started in matches.iter().take(MAX_LISTED) {
            writeln!(
                out,
                "{:>9.1} s  {}: {}",
                started.at,
                started.game,
                started.players.join(", ")
            )?;
        }
        if matches.len() > MAX_LISTED {
            writeln!(out, "and {} more matches", matches.len() - MAX_LISTED)?;
        }
        for UnplacedPlayer { player, waited, reason } in waiting.iter().take(MAX_LISTED) {
            writeln!(out, "{player} still waits, after {waited:.0} s: {reason}")?;
        }
        if summary.placed > 0 {
            let row = |table: &BTreeMap<u32, f64>, places: usize| {
                table.values().map(|value| format!("{value:>9.places$}")).collect::<String>()
            };
            writeln!(out, "\npercentile  {}", PERCENTILES.map(|at| format!("{at:>9}")).concat())?;
            writeln!(
                out,
                "wait (s)    {}\nsatisfaction{}",
                row(&summary.wait, 1),
                row(&summary.satisfaction, 2)
            )?;
            let waits = self.sorted(|started| &started.waits);
            let satisfactions = self.sorted(|started| &started.satisfaction);
            plot(out, "wait (s)", &waits, percentile(&waits, 100).unwrap_or(0.0).max(1.0))?;
            plot(out, "satisfaction", &satisfactions, 1.0)?;
            writeln!(out)?;
        }
        write!(
            out,
            "matches: {}, placed: {}, waiting: {}, ",
            matches.len(),
            summary.placed,
            waiting.len()
        )?;
        write!(out, "gave up: {}, declined: {}, ", gave_up.len(), summary.declined)?;
        write!(out, "total satisfaction: {:.2}", summary.total_satisfaction)
    }
}

/// Draws a bar for each percentile, where `top` is the value of a full bar.
fn plot(out: &mut fmt::Formatter<'_>, title: &str, sorted: &[f64], top: f64) -> fmt::Result {
    const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let columns = (1..=100 / PLOT_STEP).filter_map(|column| percentile(sorted, column * PLOT_STEP));
    // In eighths of a row, which is what the block characters can show.
    let heights: Vec<_> =
        columns.map(|value| (value / top * (8 * PLOT_ROWS) as f64).round() as usize).collect();
    writeln!(out, "\n{title} by percentile")?;
    for row in (0..PLOT_ROWS).rev() {
        let bars: String =
            heights.iter().map(|height| EIGHTHS[height.saturating_sub(8 * row).min(8)]).collect();
        writeln!(out, "{:>10.2} ┤{}", top * (row + 1) as f64 / PLOT_ROWS as f64, bars.trim_end())?;
    }
    let marks: String =
        (1..=5).map(|fifth| format!("{:>1$}", 20 * fifth, heights.len() / 5)).collect();
    writeln!(out, "{:>10} └{}\n{:>12}{marks}", 0, "─".repeat(heights.len()), 0)
}
