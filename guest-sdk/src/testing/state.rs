//! The store and the frame of a test match.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::bindings::declarations::{ControlKind, Field, Manifest, Stage, System};
use crate::bindings::{players, profiles, space};
use crate::{Entity, Player, vec2};

pub const FRAME_MS: u32 = 16;

pub type Column = BTreeMap<u32, Vec<u32>>;

#[derive(Default)]
pub struct Queue {
    pub posted: Vec<u32>,
    pub pending: Vec<u32>,
    /// Past the budget.
    backlog: Vec<u32>,
    pub applied: Vec<u32>,
    pub ever_applied: Vec<u32>,
}

pub struct State {
    pub manifest: Manifest,
    pub terrain: space::Terrain,
    pub players: Vec<Player>,
    /// Of the seats that a test has given picks or tallies.
    pub profiles: BTreeMap<u32, profiles::Profile>,
    pub seed: u64,
    pub tick: u32,
    /// The running one.
    pub system: Option<usize>,
    pub alive: BTreeSet<u32>,
    next_entity: u32,
    pub doomed: Vec<u32>,
    pub columns: BTreeMap<String, Column>,
    pub last_frame: BTreeMap<String, Column>,
    /// What the running system has set or removed, by component and entity.
    pub changes: BTreeMap<(String, u32), Option<Vec<u32>>>,
    pub queues: BTreeMap<String, Queue>,
    pub events: BTreeMap<String, Vec<u32>>,
    /// By seat and control.
    pub controls: BTreeMap<(u32, u32), players::ControlState>,
    pub progress: f32,
    pub ranks: Option<Vec<u32>>,
}

thread_local! {
    static STATE: RefCell<Option<State>> = const { RefCell::new(None) };
    /// Apart from the state, so that code can log without a match.
    pub static LINES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

pub fn install(state: State) {
    STATE.set(Some(state));
    LINES.take();
}

pub fn with<R>(act: impl FnOnce(&mut State) -> R) -> R {
    STATE.with_borrow_mut(|state| {
        act(state.as_mut().expect("outside WebAssembly, a script needs a `TestMatch`"))
    })
}

fn initial(fields: &[Field]) -> Vec<u32> {
    fields.iter().flat_map(|field| field.initial.clone()).collect()
}

impl State {
    pub fn new(manifest: Manifest) -> Self {
        let singletons = manifest.components.iter().filter(|component| component.singleton);
        let columns = singletons
            .map(|it| (it.name.clone(), [(Entity::MATCH.0, initial(&it.fields))].into()))
            .collect();
        let starts = (0..64u8)
            .map(|seat| (vec2((seat % 8).into(), (seat / 8).into()) * 5.0 + 2.5).into())
            .collect();
        let terrain = space::Terrain {
            name: "test".into(),
            size: vec2(40.0, 40.0).into(),
            walls: Vec::new(),
            starts,
            start_boxes: Vec::new(),
            markers: Vec::new(),
        };
        Self {
            manifest,
            terrain,
            players: Vec::new(),
            profiles: BTreeMap::new(),
            seed: 1,
            tick: 0,
            system: None,
            alive: [Entity::MATCH.0].into(),
            next_entity: Entity::MATCH.0 + 1,
            doomed: Vec::new(),
            columns,
            last_frame: BTreeMap::new(),
            changes: BTreeMap::new(),
            queues: BTreeMap::new(),
            events: BTreeMap::new(),
            controls: BTreeMap::new(),
            progress: 0.0,
            ranks: None,
        }
    }

    pub fn running(&self) -> &System {
        &self.manifest.systems[self.system.expect("only a running system can use the world")]
    }

    pub fn profile(&mut self, seat: u32) -> &mut profiles::Profile {
        assert!((seat as usize) < self.players.len(), "there is no seat {seat}");
        self.profiles.entry(seat).or_insert_with(|| profiles::Profile {
            options: Vec::new(),
            rating: None,
            party: None,
            tallies: Vec::new(),
        })
    }

    pub fn spawn(&mut self) -> u32 {
        self.alive.insert(self.next_entity);
        self.next_entity += 1;
        self.next_entity - 1
    }

    /// Moves effects along as a stage begins, and returns its systems.
    pub fn open(&mut self, stage: Stage) -> Vec<usize> {
        for (name, queue) in &mut self.queues {
            match stage {
                Stage::Adjust => queue.pending = take(&mut queue.posted),
                Stage::Resolve => {
                    let effect = self.manifest.effects.iter().find(|effect| effect.name == *name);
                    let most =
                        effect.and_then(|it| Some(it.budget? as usize * initial(&it.fields).len()));
                    queue.backlog.append(&mut queue.pending);
                    queue.pending = queue
                        .backlog
                        .drain(..queue.backlog.len().min(most.unwrap_or(usize::MAX)))
                        .collect();
                }
                Stage::React => {
                    queue.applied = take(&mut queue.pending);
                    queue.ever_applied.extend(&queue.applied);
                }
                _ => {}
            }
        }
        (0..self.manifest.systems.len())
            .filter(|system| self.manifest.systems[*system].stage == stage)
            .collect()
    }

    /// The system's entities and columns.
    pub fn begin_call(&mut self, system: usize) -> (Vec<u32>, Vec<Vec<u32>>) {
        self.system = Some(system);
        let empty = Column::new();
        let components = &self.manifest.components;
        let names =
            self.running().columns.iter().map(|column| &components[column.component as usize].name);
        let columns: Vec<_> = names.map(|name| self.columns.get(name).unwrap_or(&empty)).collect();
        let has_all = |entity: &u32| {
            !columns.is_empty() && columns.iter().all(|column| column.contains_key(entity))
        };
        let entities: Vec<_> = self.alive.iter().copied().filter(has_all).collect();
        let rows =
            |column: &&Column| entities.iter().flat_map(|entity| column[entity].clone()).collect();
        let rows = columns.iter().map(rows).collect();
        (entities, rows)
    }

    pub fn end_call(&mut self, entities: &[u32], written: Vec<Vec<u32>>) {
        let columns: Vec<_> =
            self.running().columns.iter().filter(|column| column.write).copied().collect();
        for (column, words) in
            columns.into_iter().zip(written).filter(|(_, words)| !words.is_empty())
        {
            let name = &self.manifest.components[column.component as usize].name;
            let rows = words.chunks_exact(words.len() / entities.len()).map(<[u32]>::to_vec);
            self.columns
                .entry(name.clone())
                .or_default()
                .extend(entities.iter().copied().zip(rows));
        }
        for ((name, entity), row) in take(&mut self.changes) {
            let column = self.columns.entry(name).or_default();
            match row {
                Some(row) => column.insert(entity, row),
                None => column.remove(&entity),
            };
        }
        self.system = None;
    }

    pub fn end_frame(&mut self) {
        for entity in take(&mut self.doomed) {
            self.alive.remove(&entity);
            for column in self.columns.values_mut() {
                column.remove(&entity);
            }
        }
        self.controls.retain(|(seat, control), _| {
            let kind = self.manifest.controls[*control as usize].kind;
            !self.players[*seat as usize].computer
                && !matches!(kind, ControlKind::Press | ControlKind::Drag)
        });
        self.last_frame = self.columns.clone();
        self.tick += 1;
    }
}
