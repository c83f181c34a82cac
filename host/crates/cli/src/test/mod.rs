//! `retick test`: runs a project's unit tests, whose matches are those of the real host.
//!
//! In Rust the tests are cargo's, and reach a `host` process. In the other languages they are a
//! component beside the script.

pub(crate) mod host;

use std::path::PathBuf;

use std::sync::Arc;

use anyhow::{Context, Result};
use retick_core::text::printable;
use retick_library::files::{Files, Role};
use retick_library::project::code_under;
use retick_script::Script;
use retick_script::{Engine, TestSuite};
use retick_sim::TestBed;
use serde::Serialize;

use crate::Verdict;
use crate::build::{self, BuildOutcome};
use crate::project::{self, Language, Project, Target};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The project
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Run only the tests whose names have this in them
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

/// What `--json` prints.
#[derive(Default, Serialize)]
struct Summary {
    passed: bool,
    /// Why no test could be run.
    errors: Option<String>,
    tests: Vec<TestReport>,
}

#[derive(Serialize)]
struct TestReport {
    name: String,
    passed: bool,
    /// Why it failed, and what was logged before that.
    output: String,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let filter = arguments.filter.as_deref().unwrap_or_default();
    let mut summary = Summary::default();
    match run_all(&project, filter)? {
        Ok(tests) if tests.is_empty() => summary.errors = Some(no_tests(&project, filter)),
        Ok(tests) => summary.tests = tests,
        Err(errors) => summary.errors = Some(errors),
    }
    summary.passed = summary.errors.is_none() && summary.tests.iter().all(|test| test.passed);
    crate::print(&summary, arguments.json, describe(&summary))?;
    Ok(if summary.passed { Verdict::Fine } else { Verdict::CheckFailed })
}

/// The inner error says why the script or its tests do not build.
fn run_all(project: &Project, filter: &str) -> Result<Result<Vec<TestReport>, String>> {
    let mut tools = project.toolbox()?;
    let script = match build::build(project, &mut tools)? {
        BuildOutcome::Built { component } => component,
        BuildOutcome::Failed { errors } => return Ok(Err(errors)),
    };
    if project.manifest.language == Language::Rust {
        return run_with_cargo(project, filter);
    }
    // C's tests may be in any file.
    let language = project.manifest.language;
    let test_files = code_under(&project.root.join("tests"), language.extensions());
    if test_files.is_empty() && language != Language::C {
        return Ok(Ok(Vec::new()));
    }
    Ok(match build::compile(project, &mut tools, Target::Tests)? {
        BuildOutcome::Built { component } => {
            run_suite(project, &tools.engine, &script, &component, filter)
                .map_err(|error| error.to_string())
        }
        BuildOutcome::Failed { errors } => Err(errors),
    })
}

/// A test bed in which the script finds its data files.
fn test_bed(project: &Project, engine: &Engine, script: Arc<Script>) -> Result<TestBed> {
    let mut bed = TestBed::new(engine, project.manifest.script_name(), script.clone());
    if script.manifest.assets.is_empty() {
        return Ok(bed);
    }
    for (name, file) in Files::read(&project.root, engine.limits())?.of_role(Role::Asset) {
        if script.manifest.assets.contains(name) {
            bed.add_file(name, file.bytes.clone()?);
        }
    }
    Ok(bed)
}

fn run_suite(
    project: &Project,
    engine: &Engine,
    script: &[u8],
    tests: &[u8],
    filter: &str,
) -> Result<Vec<TestReport>> {
    let script = engine.script(script)?;
    let suite = TestSuite::new(engine, tests)?;
    let mut reports = Vec::new();
    for (index, name) in suite.names.iter().enumerate().filter(|(_, name)| name.contains(filter)) {
        let mut bed = test_bed(project, engine, script.clone())?;
        let outcome = suite.run(index, &mut bed)?;
        let mut output = Vec::new();
        if let Some(failure) = &outcome.failure {
            output.extend(bed.lines().iter().map(|line| format!("the script logged: {line}")));
            output.extend(bed.fault.iter().map(|fault| format!("{fault:#}")));
            output.push(failure.to_string());
        }
        output.splice(..0, outcome.lines.into_iter().map(|(_, line)| line));
        let passed = outcome.failure.is_none();
        reports.push(TestReport { name: printable(name, 200), passed, output: output.join("\n") });
    }
    Ok(reports)
}

fn run_with_cargo(project: &Project, filter: &str) -> Result<Result<Vec<TestReport>, String>> {
    let mut cargo = project::cargo(project)?;
    cargo.args(["test", "--no-fail-fast", "--color", "never", "--", "--format=pretty", filter]);
    cargo.env("RETICK_TEST_HOST", std::env::current_exe()?);
    cargo.env("RETICK_TEST_PROJECT", &project.root);
    let output = crate::progress::during("running cargo test", || cargo.output());
    let output = output.context("cannot run cargo")?;
    let reports = read_cargo_output(&String::from_utf8_lossy(&output.stdout));
    // Cargo also fails when the tests do not build, or when one ends the whole process.
    if !output.status.success() && reports.iter().all(|report| report.passed) {
        return Ok(Err(String::from_utf8_lossy(&output.stderr).trim().into()));
    }
    Ok(Ok(reports))
}

/// Each test has a line `test NAME ... ok`, and one that fails also has a part headed by its name.
fn read_cargo_output(printed: &str) -> Vec<TestReport> {
    let report = |line: &str| {
        let (name, result) = line.strip_prefix("test ")?.rsplit_once(" ... ")?;
        let name = name.trim_end_matches(" - should panic");
        let part = printed.split_once(&format!("\n---- {name} stdout ----\n"));
        let rest = part.map_or("", |(_, rest)| rest);
        let ends = ["\n---- ", "\nfailures:\n"].into_iter().filter_map(|end| rest.find(end));
        let output = rest[..ends.min().unwrap_or(rest.len())].trim().into();
        let passed = result == "ok";
        (passed || result == "FAILED").then(|| TestReport { name: name.into(), passed, output })
    };
    printed.lines().filter_map(report).collect()
}

fn no_tests(project: &Project, filter: &str) -> String {
    if !filter.is_empty() {
        return format!("no test has `{filter}` in its name");
    }
    let how = match project.manifest.language {
        Language::Lua => "call `test` of `retick.testing` in tests/test_main.lua",
        Language::Js | Language::Ts => "call `test` of `retick/testing` in tests/test_main.js",
        Language::Python => "define a function `test_NAME` in tests/test_main.py",
        Language::Rust => "give a function the attribute `#[test]`",
        Language::C => "use `RT_TEST` of `retick/testing.h`, which `retick build --refresh` writes",
    };
    format!("the project has no tests; {how}")
}

fn describe(summary: &Summary) -> String {
    if let Some(errors) = &summary.errors {
        return errors.clone();
    }
    let mut lines = Vec::new();
    for TestReport { name, passed, output } in &summary.tests {
        lines.push(format!("{} {name}", if *passed { "ok    " } else { "FAILED" }));
        lines.extend(output.lines().map(|line| format!("       {line}")));
    }
    let passed = summary.tests.iter().filter(|test| test.passed).count();
    lines.push(format!("{passed} passed, {} failed", summary.tests.len() - passed));
    lines.join("\n")
}
