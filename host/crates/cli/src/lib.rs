//! The commands of the `retick` binary.
//!
//! Each subcommand is a module with its `Arguments` and a `run` function. Results go to standard
//! output and logs to standard error, so that scripts can read the results.
//!
//! Doc comments on the fields of an `Arguments` are the text of `--help`.

mod admin;
mod build;
mod check;
mod dev;
mod diff;
mod export;
mod http_client;
mod join;
mod load;
mod lone_file;
mod new;
mod node;
mod pack;
mod progress;
mod project;
mod queue_sim;
mod replay;
mod serve;
mod signals;
mod sim;
mod test;
mod types;
#[cfg(windows)]
mod windows;

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};
use retick_library::Library;
use retick_script::Engine;
use retick_sim::Fault;
use serde::Serialize;
use tracing::level_filters::LevelFilter;

/// A game server whose rules are WebAssembly components, with exact rollback.
#[derive(Parser)]
#[command(
    name = "retick",
    version,
    after_help = "Exit status: 0 fine, 1 a check failed, 2 bad input or another error."
)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// How much to log: off, error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", env = "RETICK_LOG", default_value = "info")]
    #[arg(help_heading = "Logging")]
    log: LevelFilter,
    /// Log lines for people, or one JSON object on each line
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        env = "RETICK_LOG_FORMAT",
        default_value = "text"
    )]
    #[arg(ignore_case = true, help_heading = "Logging")]
    log_format: LogFormat,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the page and its matches; bare `retick` does this
    Serve(serve::Arguments),
    /// Host matches for a server of several machines
    Node(node::Arguments),
    /// Play or watch on a server as a peer, which runs the whole match and shows it on a page of
    /// its own
    Join(join::Arguments),
    /// Play a match without a screen, on seeded inputs
    Sim(sim::Arguments),
    /// Verify a recording, or watch it in a browser
    Replay(replay::Arguments),
    /// Compare two out-of-sync reports
    Diff(diff::Arguments),
    /// Run the queue on a scenario, in virtual time
    QueueSim(queue_sim::Arguments),
    /// Manage a running server
    Admin(admin::Arguments),
    /// Put made-up players on a server on this machine, and report how it bears them
    Load(load::Arguments),
    /// Start a project for a script
    New(new::Arguments),
    /// Build a project into a component
    Build(build::Arguments),
    /// Play a script or project with computer players, and report its faults and costs
    Check(check::Arguments),
    /// Run a project's unit tests, in real matches
    Test(test::Arguments),
    /// Runs the matches of a Rust project's unit tests, for `retick test`
    #[command(hide = true)]
    TestHost(test::host::Arguments),
    /// Play a script or project against the computer, and swap in each save
    Dev(dev::Arguments),
    /// Make one file of a project, for an admin to drop in
    Pack(pack::Arguments),
    /// Write a static site that plays a variant against the computer, with no server
    Export(export::Arguments),
    /// Write TypeScript's types for a variant, for a client that uses the npm package
    Types(types::Arguments),
}

/// How a command with valid input ended. The values are exit statuses, and an error exits with 2.
#[derive(Clone, Copy)]
enum Verdict {
    Fine = 0,
    CheckFailed = 1,
}

/// Runs the command that the process was given.
pub fn main() -> ExitCode {
    #[cfg(windows)]
    return windows::run(run_command);
    #[cfg(not(windows))]
    run_command()
}

fn run_command() -> ExitCode {
    let arguments = Arguments::parse();
    start_log(arguments.log, arguments.log_format);
    let command = arguments.command.unwrap_or_else(|| Command::Serve(serve::Arguments::default()));
    let result = match command {
        Command::Serve(arguments) => serve::run(arguments),
        Command::Node(arguments) => node::run(arguments),
        Command::Join(arguments) => join::run(&arguments),
        Command::Sim(arguments) => sim::run(&arguments),
        Command::Replay(arguments) => replay::run(&arguments),
        Command::Diff(arguments) => diff::run(&arguments),
        Command::QueueSim(arguments) => queue_sim::run(&arguments),
        Command::Admin(arguments) => admin::run(&arguments),
        Command::Load(arguments) => load::run(&arguments),
        Command::New(arguments) => new::run(&arguments),
        Command::Build(arguments) => build::run(&arguments),
        Command::Check(arguments) => check::run(&arguments),
        Command::Test(arguments) => test::run(&arguments),
        Command::TestHost(arguments) => test::host::run(&arguments),
        Command::Dev(arguments) => dev::run(&arguments),
        Command::Pack(arguments) => pack::run(&arguments),
        Command::Export(arguments) => export::run(&arguments),
        Command::Types(arguments) => types::run(&arguments),
    };
    match result {
        Ok(verdict) => ExitCode::from(verdict as u8),
        Err(error) => {
            // A JSON log must hold nothing but JSON. With logging off the error is still shown.
            if arguments.log_format == LogFormat::Json && arguments.log != LevelFilter::OFF {
                tracing::error!("{error:#}");
            } else {
                eprintln!("error: {error:#}");
            }
            ExitCode::from(2)
        }
    }
}

fn start_log(level: LevelFilter, format: LogFormat) {
    let log = tracing_subscriber::fmt()
        .with_max_level(level)
        .with_target(false)
        .with_writer(std::io::stderr);
    // The subscriber reports a failed write on standard error, which panics if that is closed.
    let log = log.log_internal_errors(false);
    match format {
        LogFormat::Text => {
            // A console of Windows prints the codes of colours, unless it is asked to obey them.
            let obeys_codes = || anstyle_query::windows::enable_ansi_colors().unwrap_or(true);
            log.with_ansi(std::io::stderr().is_terminal() && obeys_codes()).init();
        }
        LogFormat::Json => {
            log.json().flatten_event(true).with_span_list(false).init();
            // The default hook would write plain text among the JSON lines.
            std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        }
    }
}

/// Loads a library in which `variant` must be valid. Problems in other files are only warnings.
fn library_for(engine: &Engine, folders: &[PathBuf], variant: &str) -> Result<Library> {
    let library = Library::load(engine, folders)?;
    let fatal = progress::during("compiling scripts", || library.vet_variant(variant).err());
    if !folders.is_empty() {
        let problems = library.problems_of_given_files();
        for problem in problems.iter().filter(|problem| Some(*problem) != fatal.as_ref()) {
            tracing::warn!("{problem}");
        }
    }
    match fatal {
        Some(error) => Err(error.into()),
        None => Ok(library),
    }
}

/// Prints a command's result: one JSON object, or a line for people.
fn print(result: &impl Serialize, json: bool, line: String) -> Result<()> {
    let text = if json { serde_json::to_string(result)? } else { line };
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn count_faults(faults: &[Fault]) -> String {
    match faults.len() {
        0 => "no faults".into(),
        1 => "1 fault".into(),
        count => format!("{count} faults"),
    }
}
