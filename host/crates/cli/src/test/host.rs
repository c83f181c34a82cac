//! `retick test-host`: one test match, for a Rust test that runs natively in another process.
//!
//! It first prints the names of the script's systems. Each request is then a line: a word, a name or
//! `-`, and numbers, with floats as their bits. Each answer is some lines and `end`. The other side
//! is `testing/hosted.rs` of the Rust SDK.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use retick_script::wit::TestMatch;
use retick_script::wit::players::ControlState;
use retick_script::wit::types::{Rect, Value, Vec2};
use retick_sim::TestBed;

use crate::Verdict;
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A project that has been built
    folder: PathBuf,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let project = Project::open(&arguments.folder)?;
    let engine = project.toolbox()?.engine;
    let script = engine.script(&std::fs::read(project.output())?)?;
    let systems: Vec<_> = script.manifest.systems.iter().map(|it| it.name.as_str()).collect();
    writeln!(io::stdout(), "{}", systems.join(" "))?;

    let mut bed = super::test_bed(&project, &engine, script)?;
    bed.start()?;
    for request in io::stdin().lines() {
        let lines = answer(&mut bed, &request?).unwrap_or_else(|error| {
            let text = bed.fault.take().map_or(error.to_string(), |fault| format!("{fault:#}"));
            text.lines().map(|line| format!("error {line}")).collect()
        });
        let lines: String = lines.iter().map(|line| format!("{line}\n")).collect();
        writeln!(io::stdout(), "{lines}end")?;
    }
    Ok(Verdict::Fine)
}

fn answer(bed: &mut TestBed, request: &str) -> Result<Vec<String>> {
    let mut words = request.split(' ');
    let (verb, name) = words.next().zip(words.next()).context("a request needs a name")?;
    let numbers: Vec<u32> = words.map(str::parse).collect::<Result<_, _>>()?;
    let name = name.into();
    let bytes = || numbers.iter().map(|byte| *byte as u8).collect::<Vec<_>>();
    let point = |x, y| Vec2 { x: f32::from_bits(x), y: f32::from_bits(y) };
    match (verb, &numbers[..]) {
        ("seats", teams) => bed.seats(teams)?,
        ("computer", &[seat]) => bed.computer(seat)?,
        ("seed", &[high, low]) => bed.seed(u64::from(high) << 32 | u64::from(low))?,
        ("integer", _) => {
            bed.parameter(name, Value::Integer(i64::from_le_bytes(bytes()[..].try_into()?)))?
        }
        ("number", _) => {
            bed.parameter(name, Value::Number(f64::from_le_bytes(bytes()[..].try_into()?)))?
        }
        ("flag", &[flag]) => bed.parameter(name, Value::Flag(flag != 0))?,
        ("text", _) => bed.parameter(name, Value::Text(String::from_utf8(bytes())?))?,
        ("wall", &[left, top, right, bottom]) => {
            bed.wall(Rect { min: point(left, top), max: point(right, bottom) })?
        }
        ("marker", &[x, y]) => bed.marker(name, point(x, y))?,
        ("pick", &[seat, ..]) => {
            let picks = String::from_utf8(bytes()[1..].into())?;
            bed.pick(seat, name, picks.lines().map(Into::into).collect())?
        }
        ("tally", &[seat, high, low]) => {
            bed.tally(seat, name, (u64::from(high) << 32 | u64::from(low)) as i64)?
        }
        ("spawn", []) => return Ok(vec![bed.spawn()?.to_string()]),
        ("set", [entity, row @ ..]) => bed.set(*entity, name, row)?,
        ("remove", &[entity]) => bed.remove(entity, name)?,
        ("post", row) => bed.post(name, row)?,
        ("operate", &[seat, active, x, y, from_x, from_y]) => {
            let origin = point(from_x, from_y);
            bed.operate(seat, name, ControlState { active: active != 0, at: point(x, y), origin })?
        }
        ("step", &[frames]) => {
            bed.step(frames)?;
            return state(bed);
        }
        _ => bail!("the SDK is of another version; `retick build --refresh` writes this one's"),
    }
    Ok(Vec::new())
}

/// All that a test can look at.
fn state(bed: &mut TestBed) -> Result<Vec<String>> {
    let line = |topic: &str, name: &str, numbers: &[u32]| {
        let numbers: String = numbers.iter().map(|number| format!(" {number}")).collect();
        format!("{topic} {name}{numbers}")
    };
    let mut lines = vec![
        line("tick", "-", &[bed.tick()?]),
        line("progress", "-", &[bed.progress()?.to_bits()]),
        line("entities", "-", bed.entities()),
    ];
    lines.extend(bed.ranks()?.map(|ranks| line("ranks", "-", &ranks)));
    for (name, column) in bed.columns() {
        for (entity, row) in column.rows() {
            lines.push(line("row", name, &[&[entity], row.words()].concat()));
        }
    }
    for (topic, history) in
        ["applied", "events"].into_iter().zip(bed.history().into_iter().flatten())
    {
        lines.extend(history.iter().map(|(name, rows)| line(topic, name, rows)));
    }
    lines.extend(bed.lines().iter().map(|text| format!("log {text}")));
    Ok(lines)
}
