//! Linking a match's scripts: what they share by name, and what each system may touch.

use std::collections::BTreeSet;
use std::sync::Arc;

use retick_script::wit;
use retick_script::wit::batch::Extra;
use retick_script::wit::{Manifest, Powers, Stage};
use xxhash_rust::xxh3::xxh3_64;

use crate::column::MATCH_ENTITY;
use crate::name_table::{Declaration, NameTables};
use crate::schedule::Schedule;
use crate::{Column, Control, FieldKind, Schema, choices, records, schedule, secrets};

/// The most components, effects, events or controls in a match, and the most systems.
pub(super) const MAX_SHARED: usize = 256;
const MAX_SYSTEMS: usize = 1024;

/// Why some scripts cannot be in one match.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("the script `{0}` is in the match twice")]
    DuplicateScript(String),
    #[error("the scripts have more than {limit} {noun}s")]
    TooMany { noun: &'static str, limit: usize },
    #[error("the old scripts and the new have more than {MAX_SHARED} controls between them")]
    TooManyControlsInSwap,
    #[error(
        "the {noun} `{}` is {} in the script `{}`, but {shape} in `{script}`",
        .first.name, .first.shape, .first.script
    )]
    Mismatch { noun: &'static str, first: Box<Declaration>, script: String, shape: String },
    #[error(
        "the {noun} `{}` is {} in the script `{}`, but the host needs {needs}",
        .found.name, .found.shape, .found.script
    )]
    WellKnown { noun: &'static str, found: Declaration, needs: &'static str },
    #[error("both `{first}` and `{second}` resolve the effect `{effect}`")]
    TwoResolvers { first: String, second: String, effect: String },
    #[error("`{first}` cannot run before `{second}`, which is in an earlier stage")]
    OrderAcrossStages { first: String, second: String },
    #[error("these systems each ask to run after the next: `{}`", .systems.join("`, `"))]
    Cycle { systems: Vec<String> },
}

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
    /// The component that hides an entity.
    pub(super) secret: Option<usize>,
    /// The two effects that the host posts.
    pub(super) choice: Option<usize>,
    pub(super) verdict: Option<usize>,
    /// The event that changes a record.
    pub(super) remember: Option<usize>,
}

/// A component, as all the scripts that declare it share it.
pub(super) struct Component {
    pub schema: Arc<Schema>,
    /// The first row of a singleton, and the value of fields that a swap adds.
    pub initial: Vec<u32>,
    pub singleton: bool,
    /// Whether its past columns are kept, so that scripts can see what a player saw.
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

/// An effect, as all the scripts that declare it share it.
pub(super) struct Effect {
    pub schema: Schema,
    /// The value of fields that a swap adds.
    pub initial: Vec<u32>,
    /// The most rows that are resolved in one frame.
    pub budget: Option<u32>,
    /// The script that resolves it.
    pub resolver: Option<usize>,
}

/// For each index in one script's manifest, the index in the match.
pub(super) struct Links {
    pub name: String,
    pub components: Vec<usize>,
    pub effects: Vec<usize>,
    pub events: Vec<usize>,
    pub controls: Vec<usize>,
    /// The names of its own assets.
    pub assets: Vec<String>,
}

/// A set of components or of effects, with one bit for each index.
#[derive(Clone, Copy, Default)]
pub(super) struct IndexSet([u64; MAX_SHARED / 64]);

impl IndexSet {
    pub fn has(&self, index: usize) -> bool {
        self.0[index / 64] >> (index % 64) & 1 == 1
    }

    /// Adds a member, and returns whether it is new.
    pub fn insert(&mut self, index: usize) -> bool {
        let is_new = !self.has(index);
        self.0[index / 64] |= 1 << (index % 64);
        is_new
    }

    pub fn intersects(&self, other: &Self) -> bool {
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

/// One column of a system's tuple.
pub(super) struct TupleColumn {
    pub component: usize,
    pub is_written: bool,
}

/// A system, with the match's indexes in place of its script's.
pub(super) struct System {
    pub name: String,
    pub script: usize,
    /// Its index within the script.
    pub index: u32,
    pub stage: Stage,
    pub after: Vec<String>,
    pub before: Vec<String>,
    /// Its tuple.
    pub columns: Vec<TupleColumn>,
    /// Includes `writes`.
    pub reads: IndexSet,
    pub writes: IndexSet,
    pub posts: IndexSet,
    pub handles: IndexSet,
    pub observes: IndexSet,
    /// The same effects, each once and by its index in the script's manifest, as the fast path
    /// passes them.
    pub passed_effects: Vec<(Extra, usize)>,
    pub powers: Powers,
    /// Gives it random numbers of its own. It is a hash of names and not of positions, so adding
    /// another script does not change them.
    pub salt: u64,
}

impl LinkPlan {
    /// Links scripts by name and checked manifest, or says why they do not fit together.
    pub fn new(scripts: &[(&str, &Manifest)]) -> Result<Self, LinkError> {
        let mut tables = NameTables::new();
        let mut links = Vec::<Links>::new();
        for &(script, manifest) in scripts {
            if links.iter().any(|earlier| earlier.name == script) {
                return Err(LinkError::DuplicateScript(script.into()));
            }
            links.push(tables.link(script, manifest)?);
        }
        let NameTables { mut components, mut effects, events, mut controls } = tables;

        let mut systems = Vec::new();
        for (script, ((_, manifest), links)) in scripts.iter().zip(&links).enumerate() {
            for rewound in &manifest.rewound {
                components.items[links.components[*rewound as usize]].rewound = true;
            }
            for (index, declared) in (0..).zip(&manifest.systems) {
                systems.push(System::new(script, index, declared, links));
            }
        }
        if systems.len() > MAX_SYSTEMS {
            return Err(LinkError::TooMany { noun: "system", limit: MAX_SYSTEMS });
        }
        for (index, effect) in effects.items.iter_mut().enumerate() {
            let mut resolvers = systems
                .iter()
                .filter(|system| system.stage == Stage::Resolve && system.handles.has(index));
            let Some(first) = resolvers.next() else { continue };
            if let Some(second) = resolvers.next() {
                return Err(LinkError::TwoResolvers {
                    first: first.full_name(&links),
                    second: second.full_name(&links),
                    effect: effect.schema.name.clone(),
                });
            }
            effect.resolver = Some(first.script);
        }
        // This waits until every script has had its chance to give a label.
        for control in controls.items.iter_mut().filter(|control| control.label.is_empty()) {
            control.label.clone_from(&control.name);
        }

        let is_position = |schema: &Schema| schema.to_string() == "{at: float×2}";
        let has_seat = |schema: &Schema| {
            schema.fields.iter().any(|field| field.name == "seat" && field.kind == FieldKind::Uint)
        };
        Ok(Self {
            position: components.well_known("position", "{at: float×2}", is_position)?,
            owner: components.well_known("owner", "a field `seat: uint`", has_seat)?,
            secret: components.shaped(secrets::COMPONENT, secrets::SHAPE)?,
            choice: effects.shaped(choices::EFFECT, choices::SHAPE)?,
            verdict: effects.shaped(records::VERDICT, records::VERDICT_SHAPE)?,
            remember: events.shaped(records::REMEMBER, records::REMEMBER_SHAPE)?,
            schedule: schedule::arrange(&systems, &links)?,
            components: components.items,
            effects: effects.items,
            events: events.items,
            controls: controls.items,
            scripts: links,
            systems,
        })
    }

    /// Whether a script hides things from players.
    pub fn has_secrets(&self) -> bool {
        self.secret.is_some()
    }

    /// Puts each control where it is in this list of names, so that inputs made before a swap mean
    /// the same after it. Other controls take the unnamed places and then new ones. Places that are
    /// left are idle.
    pub(super) fn order_controls(&mut self, order: &[String]) -> Result<(), LinkError> {
        let mut names: Vec<&str> = order.iter().map(String::as_str).collect();
        let mut places = Vec::new();
        for Control { name, .. } in &self.controls {
            let place_of = |wanted: &str| names.iter().position(|name| *name == wanted);
            let place = place_of(name).or_else(|| place_of("")).unwrap_or(names.len());
            if place == names.len() {
                names.push("");
            }
            names[place] = name;
            places.push(place);
        }
        let len = places.iter().max().map_or(0, |last| last + 1);
        if len > MAX_SHARED {
            return Err(LinkError::TooManyControlsInSwap);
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
        let mut passed_effects = Vec::new();
        for (extra, effects) in
            [(Extra::Pending, &declared.handles), (Extra::Applied, &declared.observes)]
        {
            let distinct: BTreeSet<_> = effects.iter().collect();
            passed_effects.extend(distinct.into_iter().map(|effect| (extra, *effect as usize)));
        }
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
                .map(|column| TupleColumn {
                    component: links.components[column.component as usize],
                    is_written: column.write,
                })
                .collect(),
            reads: IndexSet::of(
                &links.components,
                columns(false).chain(&declared.reads).chain(&declared.writes),
            ),
            writes: IndexSet::of(&links.components, columns(true).chain(&declared.writes)),
            posts: IndexSet::of(&links.effects, &declared.posts),
            handles: IndexSet::of(&links.effects, &declared.handles),
            observes: IndexSet::of(&links.effects, &declared.observes),
            passed_effects,
            powers: declared.powers,
            salt: xxh3_64(format!("{} {}", links.name, declared.name).as_bytes()),
        }
    }

    /// Its name as other scripts write it: `SCRIPT.SYSTEM`.
    pub fn full_name(&self, scripts: &[Links]) -> String {
        format!("{}.{}", scripts[self.script].name, self.name)
    }
}
