//! What a frame reports: events, log lines, faults and costs.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use retick_core::log::{Entry, Frame};
use retick_script::{LogLevel, write_trace};
use serde::{Deserialize, Serialize};

use crate::{Audience, Row, Schema};

/// The result of a [`step`](crate::Match::step).
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// Things to show or play. Those that an earlier run of the frame gave are left out.
    pub events: Vec<Event>,
    /// Lines that scripts logged, likewise.
    pub lines: Vec<LogLine>,
    /// Scripts that the frame ran without. A fault in a frame that is later rolled back never
    /// happened, so report these only once the frame is confirmed.
    pub faults: Vec<Fault>,
    /// How many times systems ran side by side on threads.
    #[doc(hidden)]
    pub forks: u32,
    /// One for each system that ran, if the match measures them.
    #[doc(hidden)]
    pub costs: Vec<Cost>,
}

/// What one system used in one frame.
#[derive(Clone, Debug)]
pub struct Cost {
    /// Its script's position in the launch.
    pub script: u8,
    /// Its name.
    pub system: String,
    /// The same on every machine of one version.
    pub fuel: u64,
    /// How long the call took, with the gathering of its tuple.
    pub time: Duration,
    /// The size of its script's memories afterwards.
    pub memory_bytes: usize,
}

impl Report {
    /// The entries to add to this frame's log, so that every machine runs it without the same
    /// scripts.
    pub fn verdicts(&self) -> impl Iterator<Item = Entry> {
        // A fault without a system came from the log, which has its entry already.
        self.faults.iter().filter(|fault| fault.system.is_some()).map(|fault| {
            let script = fault.index;
            if fault.in_handover { Entry::Reset { script } } else { Entry::Fault { script } }
        })
    }

    /// Passes the lines and faults on to `tracing`.
    pub fn log(&self) {
        for LogLine { script, frame, level, text } in &self.lines {
            level.log(format_args!("{script}, frame {frame}"), text);
        }
        for fault in &self.faults {
            tracing::warn!(target: "script", "{fault:#}");
        }
    }
}

/// Something to show or play, which has no bearing on the match.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Event {
    /// Its position in [`Match::event_schemas`](crate::Match::event_schemas).
    pub kind: usize,
    /// Its name and fields.
    pub schema: Arc<Schema>,
    /// Its fields' words.
    pub words: Vec<u32>,
    /// Who may be shown it, if it is secret.
    pub secret: Option<Audience>,
}

impl Event {
    /// An event as a view brings it. A view does not say whether it is a secret.
    #[doc(hidden)]
    pub fn from_view(kind: usize, schema: Arc<Schema>, words: Vec<u32>) -> Self {
        Self { kind, schema, words, secret: None }
    }

    /// Reads its fields.
    pub fn row(&self) -> Row<'_> {
        Row::new(&self.schema, &self.words)
    }
}

/// A line that a script logged.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LogLine {
    /// The script's name.
    pub script: String,
    /// The frame.
    pub frame: Frame,
    /// How much it matters.
    pub level: LogLevel,
    /// What it says, with control characters escaped.
    pub text: String,
}

/// A script's fault. Nothing that the script did in the frame has any effect.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fault {
    /// The script's name.
    pub script: String,
    /// Its position in the launch.
    #[serde(skip)]
    pub index: u8,
    /// The system that faulted, or `None` if the verdict came from the log.
    pub system: Option<String>,
    /// The frame.
    pub frame: Frame,
    /// The panic message or other cause, with control characters escaped.
    pub message: String,
    /// The numbered lines of source around the fault. It is empty unless the script was made from
    /// Lua, JavaScript, TypeScript or Python.
    pub source: String,
    /// A line for each call that was under way, innermost first, if the script can list them.
    pub stack: Vec<String>,
    /// Whether the script has now faulted so often that it runs no more in this match.
    pub switched_off: bool,
    /// Whether it happened while private state was handed over in a swap.
    #[serde(skip)]
    pub(super) in_handover: bool,
}

/// One line. With `{:#}`, the source and the stack follow it.
impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "script `{}` faulted on frame {}", self.script, self.frame)?;
        if let Some(system) = &self.system {
            write!(formatter, " in system `{system}`")?;
        }
        write!(formatter, ": {}", self.message)?;
        if self.switched_off {
            write!(formatter, "; it is switched off")?;
        }
        if formatter.alternate() {
            write_trace(formatter, &self.source, &self.stack)?;
        }
        Ok(())
    }
}

/// How a match ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Each team's rank: 0 for the winners, and equal for a tie. Empty if the match was abandoned
    /// because its variant script was switched off.
    pub ranks: Vec<u32>,
    /// The tick on which it ended.
    pub tick: u32,
}
