//! A test match whose frames a real host runs, as they are under `retick test`.
//!
//! The host is a child process that has the built script. It is told each change of the scene, a
//! line at a time. After a step it answers with all that the test can look at, a line for each part.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::state::{LINES, State, with};
use crate::bindings::declarations::Manifest;

/// `retick test` sets these to its own path and to the project's.
const HOST_VARIABLE: &str = "RETICK_TEST_HOST";
const PROJECT_VARIABLE: &str = "RETICK_TEST_PROJECT";

pub struct Host {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

/// Some numbers with a space before each.
pub fn spaced(words: &[u32]) -> String {
    words.iter().map(|word| format!(" {word}")).collect()
}

impl Host {
    /// The host for a match of these declarations, if there is one. A test may have declared other
    /// systems than the script's, and those exist only here.
    pub fn connect(manifest: &Manifest) -> Option<Self> {
        let mut command = Command::new(std::env::var_os(HOST_VARIABLE)?);
        command.args(["test-host", "--log", "warn"]).arg(std::env::var_os(PROJECT_VARIABLE)?);
        let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut process = spawned.expect("the host cannot be started");
        let answers = BufReader::new(process.stdout.take().expect("it is piped")).lines();
        let mut host = Self { process, answers };

        let systems: Vec<_> = manifest.systems.iter().map(|system| system.name.as_str()).collect();
        (host.answer() == systems.join(" ")).then_some(host)
    }

    /// Has the host do something. Its refusal fails the test.
    #[track_caller]
    pub fn tell(&mut self, request: &str) -> Vec<String> {
        let input = self.process.stdin.as_mut().expect("it is piped");
        writeln!(input, "{request}").expect("the host has gone");
        let lines: Vec<_> =
            std::iter::repeat_with(|| self.answer()).take_while(|line| line != "end").collect();
        let errors: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("error ")).collect();
        assert!(errors.is_empty(), "{}", errors.join("\n"));
        lines
    }

    /// Runs so many frames, and makes the state what the host has then.
    #[track_caller]
    pub fn step(&mut self, frames: u32) {
        let lines = self.tell(&format!("step - {frames}"));
        LINES.take();
        with(|state| {
            state.columns.clear();
            for line in lines {
                read_line(&line, state).unwrap_or_else(|| panic!("the host has said `{line}`"));
            }
        });
    }

    fn answer(&mut self) -> String {
        self.answers.next().and_then(Result::ok).expect("the host has gone")
    }
}

/// A line is a word that says what it tells of, a name or a `-`, and numbers.
fn read_line(line: &str, state: &mut State) -> Option<()> {
    if let Some(text) = line.strip_prefix("log ") {
        LINES.with_borrow_mut(|lines| lines.push(text.into()));
        return Some(());
    }
    let mut words = line.split(' ');
    let topic = words.next()?;
    let name = words.next()?.to_owned();
    let numbers: Vec<u32> = words.map(|word| word.parse().ok()).collect::<Option<_>>()?;
    match topic {
        "tick" => state.tick = *numbers.first()?,
        "progress" => state.progress = f32::from_bits(*numbers.first()?),
        "ranks" => state.ranks = Some(numbers),
        "entities" => state.alive = numbers.into_iter().collect(),
        "applied" => state.queues.entry(name).or_default().ever_applied = numbers,
        "events" => _ = state.events.insert(name, numbers),
        "row" => {
            let (entity, row) = numbers.split_first()?;
            state.columns.entry(name).or_default().insert(*entity, row.into());
        }
        _ => return None,
    }
    Some(())
}

impl Drop for Host {
    fn drop(&mut self) {
        // It ends once its input is closed, which `wait` does first.
        _ = self.process.wait();
    }
}
