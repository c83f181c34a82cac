//! Checking what a script declares, so that the rest of the host can rely on it.

use std::collections::HashSet;
use std::fmt::Display;

use retick_core::text::{is_plain_name, printable};

use crate::Kind;
use crate::wit::types::Value;
use crate::wit::{
    Control, ControlKind, Effect, Event, Field, FieldKind, Manifest, Parameter, Powers, Stage,
    System,
};

/// The most entries in any list of a manifest.
const MAX_ENTRIES: usize = 256;
const MAX_ROW_WORDS: usize = 256;
const MAX_TEXT_BYTES: usize = 200;

/// A name that is not allowed for a file, or for anything that a script declares.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the name `{0}` is not 1 to 64 of the characters a-z, 0-9, `-`, `_` and `.`")]
pub struct NameError(String);

/// What is wrong with a manifest, and in which entry.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(String);

impl ManifestError {
    /// Puts the entry or list that an error was found in before its message.
    fn within(place: impl Display, error: impl Display) -> Self {
        Self(format!("{place}: {error}"))
    }
}

/// A manifest that declares nothing.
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

/// Checks the name of a file, or of anything that a script declares.
pub fn check_name(name: &str) -> Result<(), NameError> {
    if is_plain_name(name, 64) {
        return Ok(());
    }
    Err(NameError(printable(name, 80)))
}

/// Checks every list of a manifest. Afterwards, each index in it is known to be in range.
pub fn check(manifest: &Manifest, kind: Kind) -> Result<(), ManifestError> {
    let Manifest { components, rewound, effects, events, controls, parameters, assets, systems } =
        manifest;
    check_list(
        "component",
        components,
        |component| &component.name,
        |component| check_fields(&component.fields),
    )?;
    check_list("effect", effects, |effect| &effect.name, check_effect)?;
    check_list("event", events, |event| &event.name, check_event)?;
    check_list("control", controls, |control| &control.name, check_control)?;
    check_list("parameter", parameters, |parameter| &parameter.name, check_parameter)?;
    check_list(
        "system",
        systems,
        |system| &system.name,
        |system| check_system(system, manifest, kind),
    )?;
    require(assets.len() <= MAX_ENTRIES, &format!("there are more than {MAX_ENTRIES} assets"))?;
    for asset in assets {
        check_name(asset).map_err(|error| ManifestError::within("asset", error))?;
    }
    check_indexes("rewound component", rewound, components.len())
}

/// Checks the length of a list, and each entry's name and contents.
fn check_list<T>(
    noun: &str,
    list: &[T],
    name: impl Fn(&T) -> &String,
    check: impl Fn(&T) -> Result<(), ManifestError>,
) -> Result<(), ManifestError> {
    require(list.len() <= MAX_ENTRIES, &format!("there are more than {MAX_ENTRIES} {noun}s"))?;
    let mut seen = HashSet::new();
    for entry in list {
        let name = name(entry);
        // The name is checked first, because the other messages quote it.
        check_name(name).map_err(|error| ManifestError::within(noun, error))?;
        let in_entry = |error| ManifestError::within(format_args!("{noun} `{name}`"), error);
        let is_new = seen.insert(name);
        require(is_new, "it is declared twice").map_err(in_entry)?;
        check(entry).map_err(in_entry)?;
    }
    Ok(())
}

fn check_effect(effect: &Effect) -> Result<(), ManifestError> {
    let has_source = effect.fields.first().is_some_and(|field| {
        field.name == "source" && field.kind == FieldKind::Entity && field.initial.len() == 1
    });
    require(has_source, "its first field must be `source`, one entity")?;
    require(effect.budget != Some(0), "with a budget of 0 it would never be resolved")?;
    check_fields(&effect.fields)
}

fn check_event(event: &Event) -> Result<(), ManifestError> {
    require(!event.fields.is_empty(), "it needs at least one field")?;
    check_fields(&event.fields)
}

fn check_control(control: &Control) -> Result<(), ManifestError> {
    require(control.keys.len() <= 16, "it has more than 16 keys")?;
    require(
        control.kind != ControlKind::Stick || control.keys.len().is_multiple_of(4),
        "a stick takes keys in fours",
    )?;
    for key in &control.keys {
        check_text(key)?;
    }
    check_text(&control.label)
}

fn check_fields(fields: &[Field]) -> Result<(), ManifestError> {
    require(width(fields) <= MAX_ROW_WORDS, &format!("it is larger than {MAX_ROW_WORDS} words"))?;
    check_list(
        "field",
        fields,
        |field| &field.name,
        |field| require(!field.initial.is_empty(), "it has no words"),
    )
}

fn check_parameter(parameter: &Parameter) -> Result<(), ManifestError> {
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

fn check_system(system: &System, manifest: &Manifest, kind: Kind) -> Result<(), ManifestError> {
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
    for name in system.after.iter().chain(&system.before) {
        check_text(name)?;
    }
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

fn check_indexes(noun: &str, indexes: &[u32], count: usize) -> Result<(), ManifestError> {
    require(indexes.len() <= 4 * MAX_ENTRIES, &format!("it lists too many {noun}s"))?;
    match indexes.iter().find(|index| **index as usize >= count) {
        Some(index) => Err(ManifestError(format!("there is no {noun} with the index {index}"))),
        None => Ok(()),
    }
}

fn check_text(text: &str) -> Result<(), ManifestError> {
    require(
        text.len() <= MAX_TEXT_BYTES,
        &format!("it has text longer than {MAX_TEXT_BYTES} bytes"),
    )
}

fn require(holds: bool, otherwise: &str) -> Result<(), ManifestError> {
    if holds { Ok(()) } else { Err(ManifestError(otherwise.into())) }
}
