//! Publishes scenes of a match.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::log::{Frame, Seat};
use retick_session::{MatchResult, Message, Situation};
use retick_sim::{LeavePolicy, Match, Report, Schema};

use super::SceneSender;
use super::scene::{Batch, Packer, Rows, Scene, SceneEvent, audience, is_well_known};
use crate::http::protocol::{AssetLink, MatchSetup, MatchStatus, MessageLine, RecoveryStatus};

/// About 30 scenes a second.
const SCENE_MS: u32 = 33;

/// How much of the past a page that has fallen behind can catch up on.
const MAX_BATCHES: usize = 150;
const MAX_EVENTS: usize = 20_000;

const MAX_FAULTS: usize = 3;
const MAX_LINES: usize = 64;

/// For each of the match's events that pages know, its position in the set-up.
type EventPackers = Vec<Option<(usize, Packer)>>;

pub struct ScenePublisher {
    outlet: SceneSender,
    /// The launch that the set-up and the packers are for.
    ruleset: ContentHash,
    setup: Arc<MatchSetup>,
    status: Arc<MatchStatus>,
    component_packers: Vec<Packer>,
    event_packers: EventPackers,
    pending: Vec<SceneEvent>,
    batches: VecDeque<Arc<Batch>>,
    batches_made: u64,
    last: Option<Arc<Scene>>,
    is_on_demand: bool,
    is_resting: bool,
    results: Results,
    leave_policy: LeavePolicy,
}

/// Where the results screen comes from.
#[derive(Clone, Copy)]
pub enum Results {
    /// From the authority, which gives a result once it is stored.
    Declared,
    /// From the game's own outcome, which changes no rating for this reason.
    Unrated(&'static str),
}

/// What to show in place of the match's own state.
#[derive(Default)]
pub struct SceneOverride {
    /// Whether the match's outcome, if it has one, is final.
    pub is_decided: bool,
    /// The entities and the words of each well-known column, in the match's order.
    pub columns: Option<Vec<(Vec<u32>, Vec<u32>)>>,
}

impl ScenePublisher {
    /// Publishes the first scene at once.
    pub fn new(
        outlet: SceneSender,
        game: &Match,
        assets: Vec<AssetLink>,
        results: Results,
    ) -> Self {
        let (setup, component_packers, event_packers) = set_up(game, assets);
        let mut stage = Self {
            outlet,
            ruleset: game.current_ruleset().hash,
            setup: Arc::new(setup),
            status: Arc::default(),
            component_packers,
            event_packers,
            pending: Vec::new(),
            batches: VecDeque::new(),
            batches_made: 0,
            last: None,
            is_on_demand: false,
            is_resting: false,
            results,
            leave_policy: game.launch().leave_policy,
        };
        stage.publish(game);
        stage
    }

    /// Makes scenes only while there is a feed besides the one that viewers' are cloned from.
    pub fn on_demand(self) -> Self {
        Self { is_on_demand: true, ..self }
    }

    /// Notices that the first viewer has come, or that the last has gone.
    pub fn attend(&mut self, game: &Match) {
        let is_alone = self.is_on_demand && self.outlet.receiver_count() <= 1;
        match (std::mem::replace(&mut self.is_resting, is_alone), is_alone) {
            (true, false) => self.publish(game),
            (false, true) => {
                (self.last, self.pending, self.batches) = Default::default();
                self.outlet.send_replace(None);
            }
            _ => {}
        }
    }

    /// Call it whenever the match may have other scripts, before anything else. Pages start afresh
    /// only if what they must know has changed.
    pub fn follow(&mut self, game: &Match, assets: impl FnOnce() -> Vec<AssetLink>) {
        if std::mem::replace(&mut self.ruleset, game.current_ruleset().hash) == self.ruleset {
            return;
        }
        let setup;
        (setup, self.component_packers, self.event_packers) = set_up(game, assets());
        if serde_json::to_vec(&setup).ok() != serde_json::to_vec(&*self.setup).ok() {
            self.setup = Arc::new(setup);
            self.last = None;
            self.pending.clear();
            self.batches.clear();
        }
    }

    /// Takes the events and faults of the step that led to the match's present frame, and
    /// publishes a scene if one is due.
    pub fn stepped(&mut self, game: &Match, report: &Report) {
        self.note(game.frame(), report);
        let frames_per_scene = (SCENE_MS + self.setup.frame_ms / 2) / self.setup.frame_ms;
        if self
            .last
            .as_ref()
            .is_none_or(|last| game.frame().0.abs_diff(last.frame.0) >= frames_per_scene)
        {
            self.publish(game);
        }
    }

    /// Keeps a step's events and faults for the next scene.
    pub fn note(&mut self, frame: Frame, report: &Report) {
        let known = report.events.iter().filter_map(|event| {
            let (kind, packer) = self.event_packers.get(event.kind)?.as_ref()?;
            // A peer may still hold an event from before a swap.
            let is_current = self.setup.events[*kind] == *event.schema;
            is_current.then(|| SceneEvent {
                frame,
                kind: *kind,
                words: packer.pack(&event.words),
                only: audience(&event.schema, &event.words),
            })
        });
        let room = if self.is_resting { 0 } else { MAX_EVENTS - self.pending.len() };
        self.pending.extend(known.take(room));
        for fault in &report.faults {
            self.warn(fault.to_string());
        }
    }

    /// Adds to the problems that the page lists.
    pub fn warn(&mut self, problem: String) {
        let faults = &mut Arc::make_mut(&mut self.status).faults;
        faults.push(problem);
        faults.drain(..faults.len().saturating_sub(MAX_FAULTS));
    }

    /// Sets the labels and values that the page adds to its overlay.
    pub fn set_figures(&mut self, figures: Vec<(&'static str, String)>) {
        Arc::make_mut(&mut self.status).figures = figures;
    }

    /// Says why the match stands still, or that it no longer does. Pages hear of a change at once.
    pub fn set_notice(&mut self, notice: Option<String>) {
        if self.status.notice != notice {
            Arc::make_mut(&mut self.status).notice = notice;
            self.publish_status();
        }
    }

    /// Sets what the dialogs and the menu show. Pages hear of a change at once.
    pub fn set_situation(&mut self, situation: Situation) {
        if situation.relayed {
            self.results = Results::Unrated("this game has split from the server's");
        } else {
            self.results = Results::Declared;
            if self.status.result != situation.result {
                Arc::make_mut(&mut self.status).result.clone_from(&situation.result);
                self.publish_status();
            }
        }
        let recovery = RecoveryStatus::from(situation);
        if self.status.recovery != recovery {
            Arc::make_mut(&mut self.status).recovery = recovery;
            self.publish_status();
        }
    }

    /// Adds to the message list of one seat's page, or of all.
    pub fn say(&mut self, to: Option<Seat>, message: &Message) {
        let lines = &mut Arc::make_mut(&mut self.status).lines;
        let number = lines.last().map_or(0, |line| line.number) + 1;
        lines.push(MessageLine::new(number, to, message));
        if let Message::Back { seat, .. } = message
            && self.leave_policy == LeavePolicy::Computer
        {
            lines.push(MessageLine::computer_played(number + 1, *seat));
        }
        lines.drain(..lines.len().saturating_sub(MAX_LINES));
        self.publish_status();
    }

    fn publish_status(&mut self) {
        self.last = self
            .last
            .take()
            .map(|last| Arc::new(Scene { status: self.status.clone(), ..(*last).clone() }));
        self.outlet.send_replace(self.last.clone());
    }

    /// Publishes the match as it is now.
    pub fn publish(&mut self, game: &Match) {
        self.publish_cast(game, &SceneOverride { is_decided: true, columns: None });
    }

    /// Publishes the match's present frame, as the caller would have it seen.
    pub fn publish_cast(&mut self, game: &Match, cast: &SceneOverride) {
        if self.is_resting {
            return;
        }
        self.close_batch();
        self.follow_outcome(game, cast);
        let known = game.columns().iter().filter(|column| is_well_known(&column.schema().name));
        let columns =
            known.zip(&self.component_packers).enumerate().map(|(index, (column, packer))| {
                let (entities, words) = match &cast.columns {
                    Some(columns) => (&columns[index].0[..], &columns[index].1[..]),
                    None => (column.entities(), column.words()),
                };
                let rows = Rows { entities: entities.to_vec(), words: packer.pack(words) };
                let same = self
                    .last
                    .as_ref()
                    .map(|last| &last.columns[index])
                    .filter(|last| ***last == rows);
                same.cloned().unwrap_or_else(|| Arc::new(rows))
            });
        self.last = Some(Arc::new(Scene {
            setup: self.setup.clone(),
            status: self.status.clone(),
            frame: game.frame(),
            tick: game.tick(),
            columns: columns.collect(),
            batches: self.batches.iter().cloned().collect(),
        }));
        self.outlet.send_replace(self.last.clone());
    }

    fn follow_outcome(&mut self, game: &Match, cast: &SceneOverride) {
        let outcome = game.outcome().filter(|_| cast.is_decided);
        if self.status.players != game.players() || self.status.is_over != outcome.is_some() {
            let status = Arc::make_mut(&mut self.status);
            status.players = game.players().to_vec();
            status.is_over = outcome.is_some();
        }
        if let Results::Unrated(why) = self.results {
            let result = outcome.map(|outcome| {
                let mut result = MatchResult::default();
                result.ranks = outcome.ranks.clone();
                result.unrated = Some(why.into());
                result
            });
            if self.status.result != result {
                Arc::make_mut(&mut self.status).result = result;
            }
        }
    }

    fn close_batch(&mut self) {
        if self.pending.is_empty() {
            return;
        }
        self.batches_made += 1;
        self.batches.push_back(Arc::new(Batch {
            number: self.batches_made,
            events: std::mem::take(&mut self.pending),
        }));
        while self.batches.len() > MAX_BATCHES
            || self.batches.iter().map(|batch| batch.events.len()).sum::<usize>() > MAX_EVENTS
        {
            self.batches.pop_front();
        }
    }
}

fn set_up(game: &Match, assets: Vec<AssetLink>) -> (MatchSetup, Vec<Packer>, EventPackers) {
    let schemas = game.columns().iter().map(|column| Schema::clone(column.schema()));
    let components: Vec<_> = schemas.filter(|schema| is_well_known(&schema.name)).collect();
    let mut events = Vec::new();
    let mut event_packers = Vec::new();
    for schema in game.event_schemas() {
        event_packers.push(is_well_known(&schema.name).then(|| {
            events.push(Schema::clone(schema));
            (events.len() - 1, Packer::new(schema))
        }));
    }
    let component_packers = components.iter().map(Packer::new).collect();
    let map = game.map().into();
    let controls = game.controls().to_vec();
    let title = game.launch().title.clone();
    let frame_ms = game.launch().frame_ms;
    let launch = game.launch().id().to_string();
    (
        MatchSetup { title, frame_ms, launch, map, controls, components, events, assets },
        component_packers,
        event_packers,
    )
}
