//! Linking a match's scripts: what they share by name, and what each system may touch.

use std::sync::Arc;

use retick_script::wit;
use retick_script::wit::{Manifest, Powers, Stage};
use xxhash_rust::xxh3::xxh3_64;

use crate::column::MATCH_ENTITY;
use crate::schedule::Schedule;
use crate::{Column, Control, FieldKind, Schema, schedule};

/// The most components, effects, events or controls in a match, and the most systems.
const MAX_SHARED: usize = 256;
const MAX_SYSTEMS: usize = 1024;

/// What the scripts of a match declare together.
pub struct LinkPlan {
    pub(super) components: Vec<Component>,
    pub(super) effects: Vec<Effect>,
    pub(super) events: Vec<Arc<Schema>>,
    pub(super) controls: Vec<Control>,
    pub(super) scripts: Vec<Links>,
    pub(super) systems: Vec<System>,
    pub(super) schedule: Schedule,
    /// The component that the host searches by.
    pub(super) position: Option<usize>,
    /// The component that says whose an entity is.
    pub(super) owner: Option<usize>,
}

pub(super) struct Component {
    pub schema: Arc<Schema>,
    /// The first row of a singleton, and the value of fields that a swap adds.
    pub initial: Vec<u32>,
    pub singleton: bool,
    pub rewound: bool,
}

impl Component {
    /// Its column before any script has run.
    pub fn first_column(&self) -> Column {
        let mut column = Column::new(self.schema.clone());
        if self.singleton {
            column.push(MATCH_ENTITY, &self.initial);
        }
        column
    }
}

pub(super) struct Effect {
    pub schema: Schema,
    /// The value of fields that a swap adds.
    pub initial: Vec<u32>,
    pub budget: Option<u32>,
    pub resolver: Option<usize>,
}

/// For each index in one script's manifest, the index in the match.
pub(super) struct Links {
    pub name: String,
    pub components: Vec<usize>,
    pub effects: Vec<usize>,
    pub events: Vec<usize>,
    pub controls: Vec<usize>,
}

/// A set of components or of effects.
#[derive(Clone, Copy, Default)]
pub(super) struct Set([u64; MAX_SHARED / 64]);

impl Set {
    pub fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    /// Adds a member, and returns whether it is new.
    pub fn insert(&mut self, index: usize) -> bool {
        let is_new = !self.has(index);
        self.0[index / 64] |= 1 << (index % 64);
        is_new
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(other.0).any(|(ours, theirs)| ours & theirs != 0)
    }

    fn of<'a>(links: &[usize], local: impl IntoIterator<Item = &'a u32>) -> Self {
        let mut set = Self::default();
        for index in local.into_iter().map(|local| links[*local as usize]) {
            set.insert(index);
        }
        set
    }
}

pub(super) struct System {
    pub name: String,
    pub script: usize,
    /// Its index within the script.
    pub index: u32,
    pub stage: Stage,
    pub after: Vec<String>,
    pub before: Vec<String>,
    /// Its tuple, with whether each column is written.
    pub columns: Vec<(usize, bool)>,
    /// Includes `writes`.
    pub reads: Set,
    pub writes: Set,
    pub posts: Set,
    pub handles: Set,
    pub observes: Set,
    pub powers: Powers,
    /// Sets its random numbers apart. It follows from names, so other scripts do not disturb it.
    pub salt: u64,
}

impl LinkPlan {
    /// Links scripts by name and checked manifest, or says why they do not fit together.
    pub fn new(scripts: &[(&str, &Manifest)]) -> Result<Self, String> {
        let mut components = NameTable::<Component>::new("component");
        let mut effects = NameTable::<Effect>::new("effect");
        let mut events = NameTable::new("event");
        let mut controls = NameTable::<Control>::new("control");
        let mut links = Vec::<Links>::new();
        for &(script, manifest) in scripts {
            if links.iter().any(|earlier| earlier.name == script) {
                return Err(format!("the script `{script}` is in the match twice"));
            }
            let component = |declared: &wit::Component| {
                let schema = Arc::new(Schema::new(&declared.name, &declared.fields));
                let shape =
                    format!("{}{schema}", if declared.singleton { "the singleton " } else { "" });
                let initial = initial(&declared.fields);
                let component =
                    Component { schema, initial, singleton: declared.singleton, rewound: false };
                components.add(script, &declared.name, shape, component)
            };
            let effect = |declared: &wit::Effect| {
                let schema = Schema::new(&declared.name, &declared.fields);
                let shape = declared.budget.map_or(schema.to_string(), |budget| {
                    format!("{schema} with a budget of {budget}")
                });
                let effect = Effect {
                    schema,
                    initial: initial(&declared.fields),
                    budget: declared.budget,
                    resolver: None,
                };
                effects.add(script, &declared.name, shape, effect)
            };
            let event = |declared: &wit::Event| {
                let schema = Schema::new(&declared.name, &declared.fields);
                events.add(script, &declared.name, schema.to_string(), Arc::new(schema))
            };
            let control = |declared: &wit::Control| {
                let control = Control::new(declared);
                let index = controls.add(
                    script,
                    &declared.name,
                    format!("a {:?}", control.kind).to_lowercase(),
                    control,
                )?;
                let shared = &mut controls.items[index];
                if shared.label.is_empty() {
                    shared.label.clone_from(&declared.label);
                }
                if shared.keys.is_empty() {
                    shared.keys.clone_from(&declared.keys);
                }
                Ok(index)
            };
            links.push(Links {
                name: script.into(),
                components: manifest
                    .components
                    .iter()
                    .map(component)
                    .collect::<Result<_, String>>()?,
                effects: manifest.effects.iter().map(effect).collect::<Result<_, String>>()?,
                events: manifest.events.iter().map(event).collect::<Result<_, String>>()?,
                controls: manifest.controls.iter().map(control).collect::<Result<_, String>>()?,
            });
        }

        let mut systems = Vec::new();
        for (script, ((_, manifest), links)) in scripts.iter().zip(&links).enumerate() {
            for rewound in &manifest.rewound {
                components.items[links.components[*rewound as usize]].rewound = true;
            }
            systems.extend(
                (0..)
                    .zip(&manifest.systems)
                    .map(|(index, declared)| System::new(script, index, declared, links)),
            );
        }
        if systems.len() > MAX_SYSTEMS {
            return Err(format!("the scripts have more than {MAX_SYSTEMS} systems"));
        }
        for (index, effect) in effects.items.iter_mut().enumerate() {
            let mut resolvers = systems
                .iter()
                .filter(|system| system.stage == Stage::Resolve && system.handles.has(index));
            effect.resolver = match (resolvers.next(), resolvers.next()) {
                (Some(first), Some(second)) => {
                    let first = first.full_name(&links);
                    let second = second.full_name(&links);
                    return Err(format!(
                        "both `{first}` and `{second}` resolve the effect `{}`",
                        effect.schema.name
                    ));
                }
                (first, _) => first.map(|system| system.script),
            };
        }
        for control in controls.items.iter_mut().filter(|control| control.label.is_empty()) {
            control.label.clone_from(&control.name);
        }
        Ok(Self {
            position: components.well_known("position", "{at: float×2}", |schema| {
                schema.to_string() == "{at: float×2}"
            })?,
            owner: components.well_known("owner", "a field `seat: uint`", |schema| {
                schema
                    .fields
                    .iter()
                    .any(|field| field.name == "seat" && field.kind == FieldKind::Uint)
            })?,
            schedule: schedule::arrange(&systems, &links)?,
            components: components.items,
            effects: effects.items,
            events: events.items,
            controls: controls.items,
            scripts: links,
            systems,
        })
    }

    /// Puts each control where it is in this list of names, so that inputs made before a swap mean
    /// the same after it. Other controls take the unnamed places and then new ones. Places that are
    /// left are idle.
    pub(super) fn order_controls(&mut self, order: &[String]) -> Result<(), String> {
        let mut names: Vec<&str> = order.iter().map(String::as_str).collect();
        let mut places = Vec::new();
        for Control { name, .. } in &self.controls {
            let place =
                [name, ""].iter().find_map(|wanted| names.iter().position(|name| name == wanted));
            let place = place.unwrap_or(names.len());
            names.resize(names.len().max(place + 1), "");
            names[place] = name;
            places.push(place);
        }
        let len = places.iter().max().map_or(0, |last| last + 1);
        if len > MAX_SHARED {
            return Err(format!(
                "the old scripts and the new have more than {MAX_SHARED} controls between them"
            ));
        }
        let mut controls = vec![Control::vacant(); len];
        for (control, place) in self.controls.drain(..).zip(&places) {
            controls[*place] = control;
        }
        self.controls = controls;
        for index in self.scripts.iter_mut().flat_map(|links| &mut links.controls) {
            *index = places[*index];
        }
        Ok(())
    }
}

impl System {
    fn new(script: usize, index: u32, declared: &wit::System, links: &Links) -> Self {
        let columns = |only_written: bool| {
            declared
                .columns
                .iter()
                .filter(move |column| column.write || !only_written)
                .map(|column| &column.component)
        };
        Self {
            name: declared.name.clone(),
            script,
            index,
            stage: declared.stage,
            after: declared.after.clone(),
            before: declared.before.clone(),
            columns: declared
                .columns
                .iter()
                .map(|column| (links.components[column.component as usize], column.write))
                .collect(),
            reads: Set::of(
                &links.components,
                columns(false).chain(&declared.reads).chain(&declared.writes),
            ),
            writes: Set::of(&links.components, columns(true).chain(&declared.writes)),
            posts: Set::of(&links.effects, &declared.posts),
            handles: Set::of(&links.effects, &declared.handles),
            observes: Set::of(&links.effects, &declared.observes),
            powers: declared.powers,
            salt: xxh3_64(format!("{} {}", links.name, declared.name).as_bytes()),
        }
    }

    pub fn full_name(&self, scripts: &[Links]) -> String {
        format!("{}.{}", scripts[self.script].name, self.name)
    }
}

fn initial(fields: &[wit::Field]) -> Vec<u32> {
    fields.iter().flat_map(|field| field.initial.clone()).collect()
}

/// Things of one kind that scripts share by name.
struct NameTable<T> {
    noun: &'static str,
    items: Vec<T>,
    /// For each item: its name, the first script to declare it, and what it must be like.
    declarations: Vec<(String, String, String)>,
}

impl<T> NameTable<T> {
    fn new(noun: &'static str) -> Self {
        Self { noun, items: Vec::new(), declarations: Vec::new() }
    }

    fn add(&mut self, script: &str, name: &str, shape: String, item: T) -> Result<usize, String> {
        let noun = self.noun;
        match self.declarations.iter().enumerate().find(|(_, (known, ..))| known == name) {
            Some((index, (.., known))) if *known == shape => Ok(index),
            Some((_, (_, first, known))) => Err(format!(
                "the {noun} `{name}` is {known} in the script `{first}`, but {shape} in `{script}`"
            )),
            None if self.items.len() == MAX_SHARED => {
                Err(format!("the scripts have more than {MAX_SHARED} {noun}s"))
            }
            None => {
                self.declarations.push((name.into(), script.into(), shape));
                self.items.push(item);
                Ok(self.items.len() - 1)
            }
        }
    }
}

impl NameTable<Component> {
    /// Finds a component that the host itself reads, and checks that it can.
    fn well_known(
        &self,
        name: &str,
        needs: &str,
        fits: impl Fn(&Schema) -> bool,
    ) -> Result<Option<usize>, String> {
        match self.declarations.iter().position(|(known, ..)| known == name) {
            Some(index) if !fits(&self.items[index].schema) => {
                let (_, script, shape) = &self.declarations[index];
                Err(format!(
                    "the component `{name}` is {shape} in the script `{script}`, but the host needs {needs}"
                ))
            }
            found => Ok(found),
        }
    }
}
