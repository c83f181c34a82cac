//! The host's part of a match's state, and its snapshots.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use retick_core::content::Content;
use retick_core::log::MAX_NAME_BYTES;
use retick_script::Limits;
use retick_script::journal::{Depth, Journal, Place};
use retick_script::wit::players::ControlState;
use serde::{Deserialize, Serialize};

use crate::column::{MATCH_ENTITY, Words};
use crate::grid::Grid;
use crate::records::{self, Newcomer};
use crate::{Column, Entity, Launch, LinkPlan, Map, Outcome, Player, Schema, controls, format};

/// What only a swap changes during a match.
pub struct MatchSetup {
    pub launch: Launch,
    pub plan: Arc<LinkPlan>,
    pub map: Map,
    pub limits: Limits,
    /// The launch's files.
    pub content: Arc<Content>,
}

impl MatchSetup {
    /// The most frames that a player's view counts as being behind.
    pub fn max_behind(&self) -> u8 {
        (self.launch.rewind_ms / self.launch.frame_ms).try_into().unwrap_or(u8::MAX)
    }
}

/// Everything in a match but the scripts' own memories and globals.
pub struct State {
    pub setup: Arc<MatchSetup>,
    pub core: Core,
    /// Every entity, with the script that created it.
    pub entities: Column,
    pub columns: Vec<Column>,
    /// For each rewound component, a ring of its column at the end of recent ticks.
    pub history: Vec<Vec<Column>>,
    /// One for each effect.
    pub queues: Vec<EffectQueue>,
    pub scratch: Scratch,
}

/// The small part of the state, which is encoded whole for every snapshot.
#[derive(Clone, Serialize, Deserialize)]
pub struct Core {
    pub tick: u32,
    pub next_entity: Entity,
    pub players: Vec<Player>,
    pub scripts: Vec<ScriptHealth>,
    pub progress: f32,
    pub outcome: Option<Outcome>,
    /// Those who have brought a profile since the start, in order.
    #[serde(skip)]
    pub newcomers: Vec<Newcomer>,
}

impl Core {
    /// Simulation version 1 had no newcomers. So they follow the rest, and only if there are any.
    fn encode(&self) -> Vec<u8> {
        let mut bytes = format::encode(self);
        if !self.newcomers.is_empty() {
            bytes.extend(format::encode(&self.newcomers));
        }
        bytes
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (mut core, rest) = postcard::take_from_bytes::<Self>(bytes).ok()?;
        if !rest.is_empty() {
            core.newcomers = format::decode_short(rest)?;
        }
        Some(core)
    }
}

/// A script's record of faults.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ScriptHealth {
    /// Whether it has had its `setup` stage.
    pub started: bool,
    /// Its recent faults.
    pub strikes: u8,
    /// The tick of the latest.
    pub last_fault: u32,
}

/// The rows of one effect. They go from `posted` through the adjusters to `backlog`, and from there
/// through the resolver to `applied`.
#[derive(Default)]
pub struct EffectQueue {
    /// Not yet seen by the adjusters.
    pub posted: Words,
    /// Adjusted, and waiting for the budget or the resolver.
    pub backlog: Words,
    /// What the latest `resolve` stage left, for observers.
    pub applied: Words,
    /// What the adjusters or the resolver are working on. Empty between frames.
    pub pending: Vec<u32>,
}

/// What lasts for one frame, and is in no snapshot.
#[derive(Default)]
pub struct Scratch {
    /// Each seat's controls in turn.
    pub controls: Vec<ControlState>,
    /// For each seat, how many frames its player's view is behind.
    pub behind: Vec<u8>,
    /// The entities to destroy as the frame ends.
    pub despawned: Vec<Entity>,
    /// The scripts whose last frame this is.
    pub retiring: Vec<usize>,
    /// In the closing frame, the rows of `retick.verdict` that the host posts.
    pub verdicts: Vec<u32>,
    /// For each component, its entities by position, built when first searched.
    pub grids: Vec<OnceLock<Box<Grid>>>,
}

/// In the journal, region 0 is the core and the rest are `State::regions`.
const CORE: usize = 0;

impl State {
    pub fn new(setup: Arc<MatchSetup>) -> Self {
        let MatchSetup { launch, plan, .. } = &*setup;
        let mut entities = Column::new(Arc::new(Schema::unnamed(1)));
        entities.push(MATCH_ENTITY, &[0]);
        let mut columns = Vec::new();
        let mut history = Vec::new();
        for component in &plan.components {
            let column = Column::new(component.schema.clone());
            let past = if component.rewound { usize::from(setup.max_behind()) + 1 } else { 0 };
            history.push(vec![column; past]);
            columns.push(component.first_column());
        }
        let core = Core {
            tick: 0,
            next_entity: MATCH_ENTITY + 1,
            players: launch.players.clone(),
            scripts: vec![ScriptHealth::default(); launch.scripts.len()],
            progress: 0.0,
            outcome: None,
            newcomers: Vec::new(),
        };
        let scratch = Scratch {
            controls: vec![controls::IDLE; launch.players.len() * plan.controls.len()],
            behind: vec![0; launch.players.len()],
            despawned: Vec::new(),
            retiring: Vec::new(),
            verdicts: Vec::new(),
            grids: plan.components.iter().map(|_| OnceLock::new()).collect(),
        };
        let queues = plan.effects.iter().map(|_| EffectQueue::default()).collect();
        Self { setup, core, entities, columns, history, queues, scratch }
    }

    /// A state from the regions of a snapshot, if they make one that is safe to run.
    pub fn from_regions(setup: Arc<MatchSetup>, regions: &[Vec<u8>]) -> Option<Self> {
        let mut state = Self::new(setup);
        let (core, rest) = regions.split_first()?;
        state.core = Core::decode(core)?;
        let mut rest = VecDeque::from_iter(rest);
        for words in state.regions() {
            *words.edit() = to_words(rest.pop_front()?);
        }
        (rest.is_empty() && state.is_valid()).then_some(state)
    }

    /// Whether it meets what frames assume when they index it. A snapshot may come from anywhere.
    fn is_valid(&self) -> bool {
        let MatchSetup { launch, plan, .. } = &*self.setup;
        let core = &self.core;
        let teams =
            |players: &[Player]| players.iter().map(|player| player.team).collect::<Vec<_>>();
        let mut columns =
            self.columns.iter().chain(self.history.iter().flatten()).chain([&self.entities]);
        teams(&core.players) == teams(&launch.players)
            && core.players.iter().all(|player| player.name.len() <= MAX_NAME_BYTES)
            && core.scripts.len() == launch.scripts.len()
            && records::are_valid(&core.newcomers, core.players.len())
            && core
                .outcome
                .as_ref()
                .is_none_or(|outcome| [0, launch.teams()].contains(&outcome.ranks.len()))
            && columns.all(|column| {
                column.is_valid() && column.entities().last() < Some(&core.next_entity)
            })
            && self.queues.iter().zip(&plan.effects).all(|(queue, effect)| {
                [&queue.posted, &queue.backlog, &queue.applied]
                    .iter()
                    .all(|rows| rows.len() % effect.schema.words == 0)
            })
    }

    /// A journal whose only version is this state.
    pub fn journal(&mut self, depth: Depth) -> Journal {
        let regions = self.regions().count() + 1;
        let mut journal = Journal::new(vec![Arc::default(); regions], depth);
        self.commit(&mut journal);
        journal.seal_as_first();
        journal
    }

    /// Records what has changed as a new version in the journal.
    pub fn commit(&mut self, journal: &mut Journal) {
        journal.record_all(CORE, &self.core.encode());
        // This must stay `for_each`: a `for` loop over chained iterators is several times as slow.
        self.regions().enumerate().for_each(|(nth, words)| {
            if words.take_dirty() {
                journal.record_all(CORE + 1 + nth, bytemuck::cast_slice(words));
            }
        });
        journal.seal();
    }

    /// Returns to the state so many commits before the latest, even from the middle of a frame.
    pub fn rewind(&mut self, journal: &mut Journal, back: usize) {
        let mut touched = Vec::<Place>::new();
        journal.rewind(back, &mut touched);
        self.core = Core::decode(&journal.read(0, CORE)).expect("we encoded it");
        let mut regions: Vec<_> = self.regions().collect();
        // The journal does not know which blocks an unfinished frame wrote, so such lists are read
        // back whole.
        for (region, words) in (CORE + 1..).zip(&mut regions) {
            if words.take_dirty() {
                *words.edit_unmarked() = to_words(&journal.read(0, region));
            }
        }
        for place in touched.into_iter().filter(|place| place.region != CORE) {
            let words = regions[place.region - 1].edit_unmarked();
            words.resize(journal.len(place.region) / 4, 0);
            journal.restore(place, bytemuck::cast_slice_mut(words));
        }
        for queue in &mut self.queues {
            queue.pending.clear();
        }
    }

    /// The columns so many commits before the latest.
    pub fn past_columns(&self, journal: &Journal, back: usize) -> Vec<Column> {
        // The columns come first after the core, each as its ids and then its rows.
        let past = |(index, column): (usize, &Column)| {
            let mut column = Column::new(column.schema().clone());
            *column.ids.edit() = to_words(&journal.read(back, CORE + 1 + 2 * index));
            *column.rows.edit() = to_words(&journal.read(back, CORE + 2 + 2 * index));
            column
        };
        self.columns.iter().enumerate().map(past).collect()
    }

    /// Everything but the core, in the order of a snapshot.
    fn regions(&mut self) -> impl Iterator<Item = &mut Words> {
        let columns = self
            .columns
            .iter_mut()
            .chain([&mut self.entities])
            .chain(self.history.iter_mut().flatten());
        let queues = self
            .queues
            .iter_mut()
            .flat_map(|queue| [&mut queue.posted, &mut queue.backlog, &mut queue.applied]);
        columns.flat_map(|column| [&mut column.ids, &mut column.rows]).chain(queues)
    }

    /// How many of the entities were created by this script.
    pub fn entities_of(&self, script: usize) -> usize {
        // The first is the match's own entity, which no script created.
        let creators = self.entities.words().iter().skip(1);
        creators.filter(|creator| **creator as usize == script).count()
    }

    /// The size of the components, with the history that they will have.
    pub fn store_bytes(&self) -> usize {
        (0..self.columns.len()).map(|component| self.component_bytes(component)).sum()
    }

    /// One component's part of that.
    pub fn component_bytes(&self, component: usize) -> usize {
        self.columns[component].bytes() * (1 + self.history[component].len())
    }

    /// Borrows a column for changing, and drops the grids that were built from it.
    pub fn column_mut(&mut self, component: usize) -> &mut Column {
        if self.setup.plan.position == Some(component) {
            self.forget_grids();
        }
        self.scratch.grids[component].take();
        &mut self.columns[component]
    }

    pub fn forget_grids(&mut self) {
        for grid in &mut self.scratch.grids {
            drop(grid.take());
        }
    }
}

/// Reads bytes as words. They are copied, as they may not be aligned.
pub fn to_words(bytes: &[u8]) -> Vec<u32> {
    let (words, _) = bytes.as_chunks();
    words.iter().copied().map(u32::from_le_bytes).collect()
}
