//! Checking what a script declares, so that the rest of the host can rely on it.

use std::collections::HashSet;

use retick_core::text::printable;

use crate::Kind;
use crate::wit::types::Value;
use crate::wit::{ControlKind, Field, FieldKind, Manifest, Parameter, Powers, Stage, System};

/// The most entries in any list of a manifest.
const MAX_ENTRIES: usize = 256;
const MAX_ROW_WORDS: usize = 256;
const MAX_TEXT_BYTES: usize = 200;

pub fn empty() -> Manifest {
    Manifest {
        components: Vec::new(),
        rewound: Vec::new(),
        effects: Vec::new(),
        events: Vec::new(),
        controls: Vec::new(),
        parameters: Vec::new(),
        assets: Vec::new(),
        systems: Vec::new(),
    }
}

/// The number of words in a row.
pub fn width(fields: &[Field]) -> usize {
    fields.iter().map(|field| field.initial.len()).sum()
}

pub fn check_name(name: &str) -> Result<(), String> {
    let allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
    if (1..=64).contains(&name.len()) && name.bytes().all(allowed) {
        return Ok(());
    }
    Err(format!(
        "the name `{}` is not 1 to 64 of the characters a-z, 0-9, `-`, `_` and `.`",
        printable(name, 80)
    ))
}

pub fn check(manifest: &Manifest, kind: Kind) -> Result<(), String> {
    each(
        "component",
        &manifest.components,
        |component| &component.name,
        |component| check_fields(&component.fields),
    )?;
    each(
        "effect",
        &manifest.effects,
        |effect| &effect.name,
        |effect| {
            let is_source = |field: &Field| {
                field.name == "source"
                    && field.kind == FieldKind::Entity
                    && field.initial.len() == 1
            };
            require(
                effect.fields.first().is_some_and(is_source),
                "its first field must be `source`, one entity",
            )?;
            require(effect.budget != Some(0), "with a budget of 0 it would never be resolved")?;
            check_fields(&effect.fields)
        },
    )?;
    each(
        "event",
        &manifest.events,
        |event| &event.name,
        |event| {
            require(!event.fields.is_empty(), "it needs at least one field")?;
            check_fields(&event.fields)
        },
    )?;
    each(
        "control",
        &manifest.controls,
        |control| &control.name,
        |control| {
            require(control.keys.len() <= 16, "it has more than 16 keys")?;
            require(
                control.kind != ControlKind::Stick || control.keys.len() % 4 == 0,
                "a stick takes keys in fours",
            )?;
            control.keys.iter().chain([&control.label]).try_for_each(|text| check_text(text))
        },
    )?;
    each("parameter", &manifest.parameters, |parameter| &parameter.name, check_parameter)?;
    each(
        "system",
        &manifest.systems,
        |system| &system.name,
        |system| check_system(system, manifest, kind),
    )?;
    require(
        manifest.assets.len() <= MAX_ENTRIES,
        &format!("there are more than {MAX_ENTRIES} assets"),
    )?;
    manifest
        .assets
        .iter()
        .try_for_each(|asset| check_name(asset))
        .map_err(|why| format!("asset: {why}"))?;
    check_indexes("rewound component", &manifest.rewound, manifest.components.len())
}

/// Checks the length of a list, and each entry's name and contents.
fn each<T>(
    noun: &str,
    list: &[T],
    name: impl Fn(&T) -> &String,
    check: impl Fn(&T) -> Result<(), String>,
) -> Result<(), String> {
    require(list.len() <= MAX_ENTRIES, &format!("there are more than {MAX_ENTRIES} {noun}s"))?;
    let mut seen = HashSet::new();
    for entry in list {
        let name = name(entry);
        check_name(name).map_err(|why| format!("{noun}: {why}"))?;
        require(seen.insert(name), "it is declared twice")
            .and_then(|()| check(entry))
            .map_err(|why| format!("{noun} `{name}`: {why}"))?;
    }
    Ok(())
}

fn check_fields(fields: &[Field]) -> Result<(), String> {
    require(width(fields) <= MAX_ROW_WORDS, &format!("it is larger than {MAX_ROW_WORDS} words"))?;
    each(
        "field",
        fields,
        |field| &field.name,
        |field| require(!field.initial.is_empty(), "it has no words"),
    )
}

fn check_parameter(parameter: &Parameter) -> Result<(), String> {
    check_text(&parameter.about)?;
    let in_range = |number: f64| {
        number.is_finite()
            && parameter.range.is_none_or(|(low, high)| (low..=high).contains(&number))
    };
    match &parameter.default {
        Value::Integer(integer) => {
            require(in_range(*integer as f64), "its default is outside its range")
        }
        Value::Number(number) => require(in_range(*number), "its default is outside its range"),
        Value::Flag(_) => Ok(()),
        Value::Text(text) => check_text(text),
    }
}

fn check_system(system: &System, manifest: &Manifest, kind: Kind) -> Result<(), String> {
    let columns: Vec<_> = system.columns.iter().map(|column| column.component).collect();
    for components in [&columns, &system.reads, &system.writes] {
        check_indexes("component", components, manifest.components.len())?;
    }
    require(
        columns.iter().collect::<HashSet<_>>().len() == columns.len(),
        "its tuple has a component twice",
    )?;
    for effects in [&system.posts, &system.handles, &system.observes] {
        check_indexes("effect", effects, manifest.effects.len())?;
    }
    require(
        system.after.len() + system.before.len() <= MAX_ENTRIES,
        "it has too many ordering rules",
    )?;
    system.after.iter().chain(&system.before).try_for_each(|name| check_text(name))?;
    require(
        system.handles.is_empty() || matches!(system.stage, Stage::Adjust | Stage::Resolve),
        "effects are handled only in the `adjust` and `resolve` stages",
    )?;
    require(
        !system.powers.contains(Powers::DRIVE) || system.stage == Stage::Input,
        "controls are driven only in the `input` stage",
    )?;
    require(
        !system.powers.contains(Powers::REFEREE) || kind == Kind::Variant,
        "only a variant script may referee",
    )
}

fn check_indexes(noun: &str, indexes: &[u32], count: usize) -> Result<(), String> {
    require(indexes.len() <= 4 * MAX_ENTRIES, &format!("it lists too many {noun}s"))?;
    match indexes.iter().find(|index| **index as usize >= count) {
        Some(index) => Err(format!("there is no {noun} with the index {index}")),
        None => Ok(()),
    }
}

fn check_text(text: &str) -> Result<(), String> {
    require(
        text.len() <= MAX_TEXT_BYTES,
        &format!("it has text longer than {MAX_TEXT_BYTES} bytes"),
    )
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}
