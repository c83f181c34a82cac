//! Publishes scenes of a match.

use std::collections::VecDeque;
use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::log::{Frame, Seat};
use retick_session::{MatchResult, Message, Situation};
use retick_sim::{LeavePolicy, Match, Report};

use crate::layout::Layout;
use crate::protocol::{AssetLink, MatchSetup, MatchStatus, MessageLine, RecoveryStatus};
use crate::rows::{Rows, SceneEvent, audience};
use crate::scene::{Batch, Picture, Scene, is_opening};

/// About 30 scenes a second.
const SCENE_MS: u32 = 33;

/// How much of the past a page that has fallen behind can catch up on.
const MAX_BATCHES: usize = 150;
const MAX_EVENTS: usize = 20_000;

const MAX_FAULTS: usize = 3;
const MAX_LINES: usize = 64;

/// Where a publisher's scenes go.
pub trait SceneSink: Send + Sync {
    /// Replaces the newest scene. There is none while nobody is watching.
    fn replace(&self, scene: Option<Arc<Scene>>);

    /// The most that any page wants.
    fn demand(&self) -> Demand;

    /// Whether any page wants the game's own components and events in its views.
    fn wants_own_components(&self) -> bool;
}

/// How much of a match is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Demand {
    Nothing,
    /// The set-up and the status, for pages that run the match themselves.
    Status,
    Views,
}

/// Copies what pages may see of a match into scenes.
pub struct ScenePublisher {
    sink: Arc<dyn SceneSink>,
    /// The launch that the layout is for.
    ruleset: ContentHash,
    layout: Layout,
    files: Arc<[ContentHash]>,
    status: Arc<MatchStatus>,
    /// The events since the last scene.
    pending: Vec<SceneEvent>,
    batches: VecDeque<Arc<Batch>>,
    batches_made: u64,
    last: Option<Arc<Scene>>,
    demand: Demand,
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
    /// The entities and the words of each of the publisher's
    /// [`shown_columns`](ScenePublisher::shown_columns).
    pub columns: Option<Vec<(Vec<u32>, Vec<u32>)>>,
}

impl ScenePublisher {
    /// Publishes the first scene at once.
    pub fn new(
        sink: Arc<dyn SceneSink>,
        game: &Match,
        assets: Vec<AssetLink>,
        results: Results,
    ) -> Self {
        let mut publisher = Self {
            sink,
            ruleset: game.current_ruleset().hash,
            layout: Layout::new(game, assets),
            files: game.launch().content().into(),
            status: Arc::default(),
            pending: Vec::new(),
            batches: VecDeque::new(),
            batches_made: 0,
            last: None,
            demand: Demand::Views,
            results,
            leave_policy: game.launch().leave_policy,
        };
        publisher.publish(game);
        publisher
    }

    /// Makes only as much from now on as pages want. Without this call it makes views.
    pub fn follow_demand(&mut self, game: &Match) {
        let is_opening = is_opening(game.frame(), self.layout.setup.frame_ms);
        let demand = if is_opening { Demand::Views } else { self.sink.demand() };
        if demand == self.demand {
            return;
        }
        self.demand = demand;
        self.last = None;
        self.pending = Vec::new();
        self.batches = VecDeque::new();
        match demand {
            Demand::Nothing => self.sink.replace(None),
            Demand::Status | Demand::Views => self.publish(game),
        }
    }

    /// Call it whenever the match may have other scripts, before anything else. Pages start afresh
    /// only if what they must know has changed.
    pub fn follow_ruleset(&mut self, game: &Match, assets: impl FnOnce() -> Vec<AssetLink>) {
        if self.ruleset == game.current_ruleset().hash {
            return;
        }
        self.ruleset = game.current_ruleset().hash;
        self.files = game.launch().content().into();
        let (setup, whole_setup) = (self.layout.setup.clone(), self.layout.whole_setup.clone());
        self.layout.follow(game, assets());
        if self.last.as_ref().is_some_and(|last| !Arc::ptr_eq(&last.setup, &self.layout.setup)) {
            self.last = None;
        }
        self.drop_outdated_events(&setup, &whole_setup);
    }

    /// An event names its kind by a position in a set-up, so it does not outlast that set-up.
    fn drop_outdated_events(&mut self, setup: &Arc<MatchSetup>, whole_setup: &Arc<MatchSetup>) {
        if Arc::ptr_eq(whole_setup, &self.layout.whole_setup) {
            return;
        }
        let has_same_setup = Arc::ptr_eq(setup, &self.layout.setup);
        let is_current = |event: &SceneEvent| has_same_setup && event.kind < setup.events.len();
        self.pending.retain(is_current);
        for batch in &mut self.batches {
            Arc::make_mut(batch).events.retain(is_current);
        }
    }

    /// The positions among the match's columns of those that the next scene is to have.
    pub fn shown_columns(&self) -> &[usize] {
        let wants_own = self.sink.wants_own_components();
        &self.layout.columns[..self.layout.setup_for(wants_own).components.len()]
    }

    /// Takes the events and faults of the step that led to the match's present frame, and
    /// publishes a scene if one is due.
    pub fn stepped(&mut self, game: &Match, report: &Report) {
        self.collect_report(game.frame(), report);
        let frames_per_scene =
            (SCENE_MS + self.layout.setup.frame_ms / 2) / self.layout.setup.frame_ms;
        if self
            .picture()
            .is_none_or(|last| game.frame().0.abs_diff(last.frame.0) >= frames_per_scene)
        {
            self.publish(game);
        }
    }

    /// Keeps a step's events and faults for the next scene.
    pub fn collect_report(&mut self, frame: Frame, report: &Report) {
        let setup = self.layout.setup_for(self.sink.wants_own_components());
        let known = report.events.iter().filter_map(|event| {
            let (kind, packer) = self.layout.events.get(event.kind)?.as_ref()?;
            // A peer may still hold an event from before a swap.
            let is_current = *setup.events.get(*kind)? == *event.schema;
            is_current.then(|| SceneEvent {
                frame,
                kind: *kind,
                words: packer.pack(&event.words),
                only: audience(&event.schema, &event.words),
                secret: event.secret,
            })
        });
        let game_is_secret = self.layout.setup.is_secret;
        let capacity =
            if self.demand == Demand::Views { MAX_EVENTS - self.pending.len() } else { 0 };
        self.pending.extend(known.take(capacity));
        // A fault's text may hold a secret, and even that there was one may say something.
        for fault in report.faults.iter().filter(|_| !game_is_secret) {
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
        // The time that frames take may depend on a secret.
        if !self.layout.setup.is_secret {
            Arc::make_mut(&mut self.status).figures = figures;
        }
    }

    /// Says why the match is stalled, or that it no longer is. Pages are sent a change at once.
    pub fn set_notice(&mut self, notice: Option<String>) {
        if self.status.notice != notice {
            Arc::make_mut(&mut self.status).notice = notice;
            self.publish_status();
        }
    }

    /// Sets what the dialogs and the menu show. Pages are sent a change at once.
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
    pub fn add_message(&mut self, to: Option<Seat>, message: &Message) {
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
        if let Some(last) = &mut self.last {
            *last = Arc::new(Scene { status: self.status.clone(), ..Scene::clone(last) });
        }
        self.sink.replace(self.last.clone());
    }

    fn picture(&self) -> Option<&Picture> {
        self.last.as_ref()?.picture.as_deref()
    }

    /// Publishes the match as it is now.
    pub fn publish(&mut self, game: &Match) {
        self.publish_with(game, &SceneOverride { is_decided: true, columns: None });
    }

    /// Publishes the match's present frame, as the caller would have it seen.
    pub fn publish_with(&mut self, game: &Match, overrides: &SceneOverride) {
        if self.demand == Demand::Nothing {
            return;
        }
        self.follow_outcome(game, overrides);
        let picture = (self.demand == Demand::Views).then(|| self.take_picture(game, overrides));
        let has_same_status =
            self.last.as_ref().is_some_and(|last| Arc::ptr_eq(&last.status, &self.status));
        if picture.is_none() && has_same_status {
            return;
        }
        self.last = Some(Arc::new(Scene {
            setup: self.layout.setup.clone(),
            whole_setup: self.layout.whole_setup.clone(),
            status: self.status.clone(),
            files: self.files.clone(),
            picture: picture.map(Arc::new),
        }));
        self.sink.replace(self.last.clone());
    }

    fn take_picture(&mut self, game: &Match, overrides: &SceneOverride) -> Picture {
        self.close_batch();
        let rows: Vec<(&[u32], &[u32])> = match &overrides.columns {
            Some(columns) => columns.iter().map(|(ids, words)| (&ids[..], &words[..])).collect(),
            None => {
                let shown = self.shown_columns().iter().map(|&index| &game.columns()[index]);
                shown.map(|column| (column.entities(), column.words())).collect()
            }
        };
        let columns = rows.into_iter().enumerate().map(|(index, (entities, words))| {
            let words = self.layout.column_packers[index].pack(words);
            let rows = Rows { entities: entities.to_vec(), words };
            // Sharing an unchanged column lets each viewer skip it by comparing pointers.
            let last = self.picture().and_then(|last| last.columns.get(index));
            last.filter(|last| ***last == rows).cloned().unwrap_or_else(|| Arc::new(rows))
        });
        Picture {
            frame: game.frame(),
            tick: game.tick(),
            columns: columns.collect(),
            secrets: game.secrets().collect(),
            batches: self.batches.iter().cloned().collect(),
        }
    }

    fn follow_outcome(&mut self, game: &Match, overrides: &SceneOverride) {
        let outcome = game.outcome().filter(|_| overrides.is_decided);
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
