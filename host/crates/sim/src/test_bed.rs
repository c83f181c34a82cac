//! A match of one script, in which a unit test does what a game and its players would do.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_core::log::{Action, FrameLog, Input, MAX_SEATS, Point, Seat};
use retick_core::text::{printable, unknown};
use retick_script::wit::players::ControlState;
use retick_script::wit::{TestMatch, types};
use retick_script::{Engine, ImportError, ImportResult, Metered, Script};

use crate::column::MATCH_ENTITY;
use crate::state::{MatchSetup, State};
use crate::{
    Column, Entity, Fault, Launch, LinkPlan, Map, Match, MatchOptions, NamedFile, ParameterValue,
    Player, Rect, Ruleset, Schema, ScriptUse,
};

const FRAME_MS: u32 = 16;
const REWIND_MS: u32 = 220;
/// The map is so many squares across and down, with a start in the middle of each.
const SQUARES: usize = 8;
const SQUARE_SIDE: f32 = 5.0;

/// The most that one test may run, and may add to the map.
const MAX_FRAMES: u32 = 100_000;
const MAX_MAP_ITEMS: usize = 4096;
/// The most words of effects, events and log lines that are kept for a test to look at.
const MAX_HISTORY_WORDS: usize = 1 << 24;
/// What a test pays for each word that it passes or gets. This bounds the memory that it can fill.
const WORD_FUEL: usize = 100;

/// The host's side of `test-match`.
pub struct TestBed {
    engine: Engine,
    name: String,
    script: Arc<Script>,
    /// The script's data files.
    files: Vec<NamedFile>,
    content: Arc<Content>,
    scene: Option<Scene>,
    /// The fault of the script that has ended the test, if one has.
    pub fault: Option<Fault>,
    cost: usize,
}

/// One match, and what the test keeps beside it.
struct Scene {
    game: Match,
    inputs: Vec<Input>,
    /// Components that the script does not declare, and so cannot see.
    undeclared: BTreeMap<String, Column>,
    applied: BTreeMap<String, Vec<u32>>,
    events: BTreeMap<String, Vec<u32>>,
    lines: Vec<String>,
    history_words: usize,
}

fn refuse<T>(why: impl ToString) -> ImportResult<T> {
    Err(ImportError::new(why.to_string()))
}

impl TestBed {
    /// `name` is what faults call the script.
    pub fn new(engine: &Engine, name: &str, script: Arc<Script>) -> Self {
        Self {
            engine: engine.clone(),
            name: name.into(),
            script,
            files: Vec::new(),
            content: Arc::default(),
            scene: None,
            fault: None,
            cost: 0,
        }
    }

    /// Gives the script a data file to read.
    pub fn add_file(&mut self, name: &str, bytes: Arc<[u8]>) {
        let hash = Arc::make_mut(&mut self.content).insert(bytes);
        self.files.push(NamedFile::new(name, hash));
    }

    /// Every line that the script has logged in the latest match.
    pub fn lines(&self) -> &[String] {
        self.scene.as_ref().map_or(&[], |scene| &scene.lines)
    }

    /// Every entity that exists.
    pub fn entities(&self) -> &[Entity] {
        self.scene.as_ref().map_or(&[], |scene| scene.game.live.state.entities.entities())
    }

    /// Every component that the script declares, or that the test has set.
    pub fn columns(&self) -> impl Iterator<Item = (&str, &Column)> {
        self.scene.iter().flat_map(|scene| {
            let declared = scene.game.columns().iter().map(|it| (it.schema().name.as_str(), it));
            declared.chain(scene.undeclared.iter().map(|(name, column)| (name.as_str(), column)))
        })
    }

    /// All that has been applied of each effect, and all that has been emitted of each event.
    pub fn history(&self) -> Option<[&BTreeMap<String, Vec<u32>>; 2]> {
        self.scene.as_ref().map(|scene| [&scene.applied, &scene.events])
    }

    fn scene(&mut self) -> ImportResult<&mut Scene> {
        self.scene.as_mut().ok_or_else(|| ImportError::new("the test has not started a match"))
    }

    fn seat(&mut self, seat: u32) -> ImportResult<Seat> {
        if seat as usize >= self.scene()?.game.players().len() {
            return refuse(format_args!("there is no seat {seat}"));
        }
        Ok(Seat(seat as u8))
    }

    fn pay_for(&mut self, words: usize) {
        self.cost += WORD_FUEL * words;
    }

    /// A match that differs from a real one only in that it needs no variant script.
    fn new_match(&self, launch: Launch, map: Map) -> ImportResult<Match> {
        launch.check().or_else(refuse)?;
        let plan = LinkPlan::new(&[(&self.name, &self.script.manifest)]).or_else(refuse)?;
        let hash = launch.hash();
        let limits = *self.engine.limits();
        let content = self.content.clone();
        let setup = MatchSetup { launch, plan: plan.into(), map, limits, content };
        let scripts = vec![self.script.clone()];
        let ruleset = Ruleset { hash, content: Arc::default(), setup: setup.into(), scripts };
        Match::of_ruleset(&self.engine, ruleset, &Content::default(), MatchOptions::default())
            .or_else(refuse)
    }

    /// Starts the match again with another launch or map, and with all that the test has put in it.
    fn set_up(&mut self, change: impl FnOnce(&mut Launch, &mut Map)) -> ImportResult<()> {
        let old = &self.scene()?.game;
        if old.tick() > 0 {
            return refuse(
                "seats, options, records, parameters, the seed and the map are set before the first step",
            );
        }
        let mut launch = old.launch().clone();
        let mut map = old.map().clone();
        change(&mut launch, &mut map);
        if map.walls.len() + map.markers.values().flatten().count() > MAX_MAP_ITEMS {
            return refuse(format_args!("a test has at most {MAX_MAP_ITEMS} walls and markers"));
        }
        let mut game = self.new_match(launch, map)?;
        self.pay_for(self.script.memory_bytes() / 64);

        let scene = self.scene()?;
        let new = &mut game.live.state;
        let old = &mut scene.game.live.state;
        new.core.next_entity = old.core.next_entity;
        new.entities.copy_from(&old.entities);
        for (new, old) in new.columns.iter_mut().zip(&old.columns) {
            new.copy_from(old);
        }
        for (new, old) in new.queues.iter_mut().zip(&mut old.queues) {
            new.posted.edit().append(old.posted.edit());
        }
        scene.inputs.resize(game.players().len(), Input::default());
        scene.game = game;
        Ok(())
    }
}

impl Scene {
    fn state(&mut self) -> &mut State {
        &mut self.game.live.state
    }

    fn column(&self, name: &str) -> Option<&Column> {
        self.game.column(name).or_else(|| self.undeclared.get(name))
    }

    fn declared(&self, component: &str) -> Option<usize> {
        self.game.columns().iter().position(|column| column.schema().name == component)
    }

    fn exists(&self, entity: Entity) -> bool {
        self.game.live.state.entities.index_of(entity).is_some()
    }

    /// Runs one frame, and notes what came of it.
    fn step(&mut self) -> ImportResult<Option<Fault>> {
        if self.game.tick() == MAX_FRAMES {
            return refuse(format_args!("a test runs at most {MAX_FRAMES} frames"));
        }
        let log = FrameLog { inputs: self.inputs.clone(), entries: Vec::new() };
        let report = self.game.step(&log).or_else(refuse)?;
        for input in &mut self.inputs {
            input.presses.clear();
        }

        let state = &self.game.live.state;
        for (effect, queue) in state.setup.plan.effects.iter().zip(&state.queues) {
            self.applied.entry(effect.schema.name.clone()).or_default().extend(&*queue.applied);
            self.history_words += queue.applied.len();
        }
        for event in report.events {
            self.history_words += event.words.len();
            self.events.entry(event.schema.name.clone()).or_default().extend(event.words);
        }
        for line in report.lines {
            self.history_words += line.text.len();
            self.lines.push(line.text);
        }
        if self.history_words > MAX_HISTORY_WORDS {
            return refuse("the match has more effects, events and log lines than a test can keep");
        }
        // An entity that is gone takes these with it too.
        for column in self.undeclared.values_mut() {
            let is_gone = |entity: &Entity| state.entities.index_of(*entity).is_none();
            let gone: Vec<_> = column.entities().iter().copied().filter(is_gone).collect();
            column.remove(&gone);
        }
        Ok(report.faults.into_iter().next())
    }
}

fn check_width(noun: &str, name: &str, schema: &Schema, row: &[u32]) -> ImportResult<()> {
    if row.len() == schema.words {
        return Ok(());
    }
    let name = printable(name, 80);
    refuse(format_args!("the {noun} `{name}` has {} words, and not {}", schema.words, row.len()))
}

fn people(teams: &[u32]) -> Vec<Player> {
    let person = |(number, team): (u32, &u32)| Player {
        computer: false,
        ..Player::computer(format!("Player {number}"), *team)
    };
    (1..).zip(teams).map(person).collect()
}

fn empty_map() -> Map {
    let middle = |square: usize| (square as f32 + 0.5) * SQUARE_SIDE;
    Map {
        name: "test".into(),
        title: "Test".into(),
        hash: ContentHash::of(&[]),
        size: [SQUARES as f32 * SQUARE_SIDE; 2],
        tags: Vec::new(),
        max_players: MAX_SEATS,
        walls: Vec::new(),
        starts: (0..MAX_SEATS)
            .map(|seat| [middle(seat % SQUARES), middle(seat / SQUARES)])
            .collect(),
        start_boxes: Vec::new(),
        markers: BTreeMap::new(),
    }
}

fn finite(point: types::Vec2) -> ImportResult<[f32; 2]> {
    let point = [point.x, point.y];
    if point.iter().all(|it| it.is_finite()) { Ok(point) } else { refuse("a point must be finite") }
}

impl Metered for TestBed {
    fn take_cost(&mut self) -> u64 {
        std::mem::take(&mut self.cost) as u64
    }
}

impl TestMatch for TestBed {
    fn start(&mut self) -> ImportResult<()> {
        let map = empty_map();
        let declared = self.script.manifest.parameters.iter();
        let parameters = declared.map(|it| ParameterValue::from_wit(&it.default)).collect();
        let launch = Launch {
            seed: 1,
            frame_ms: FRAME_MS,
            rewind_ms: REWIND_MS,
            players: people(&[0, 1]),
            assets: self.files.clone(),
            scripts: vec![ScriptUse::new(self.name.clone(), self.script.hash, parameters)],
            ..Launch::blank("test", NamedFile::new(&map.name, map.hash))
        };
        self.pay_for(self.script.memory_bytes() / 64);
        self.scene = Some(Scene {
            inputs: vec![Input::default(); launch.players.len()],
            game: self.new_match(launch, map)?,
            undeclared: BTreeMap::new(),
            applied: BTreeMap::new(),
            events: BTreeMap::new(),
            lines: Vec::new(),
            history_words: 0,
        });
        Ok(())
    }

    fn seats(&mut self, teams: &[u32]) -> ImportResult<()> {
        // One too many is enough for the launch to be refused.
        let teams = &teams[..teams.len().min(MAX_SEATS + 1)];
        self.set_up(|launch, _| launch.players = people(teams))
    }

    fn computer(&mut self, seat: u32) -> ImportResult<()> {
        let seat = self.seat(seat)?;
        self.set_up(|launch, _| launch.players[seat.index()].computer = true)
    }

    fn seed(&mut self, seed: u64) -> ImportResult<()> {
        self.set_up(|launch, _| launch.seed = seed)
    }

    fn parameter(&mut self, name: Cow<'_, str>, value: types::Value) -> ImportResult<()> {
        let declared = &self.script.manifest.parameters;
        let Some(index) = declared.iter().position(|parameter| parameter.name == name) else {
            return refuse(unknown("parameter", &name, declared.iter().map(|it| &*it.name)));
        };
        let value = ParameterValue::from_wit(&value).fit(&declared[index]);
        let value = value.or_else(|expected| refuse(format_args!("`{name}` takes {expected}")))?;
        self.set_up(|launch, _| launch.scripts[0].parameters[index] = value)
    }

    fn pick(
        &mut self,
        seat: u32,
        name: Cow<'_, str>,
        picks: Vec<Cow<'_, str>>,
    ) -> ImportResult<()> {
        let seat = self.seat(seat)?;
        let picks = picks.into_iter().map(Cow::into_owned).collect();
        self.set_up(|launch, _| _ = launch.profile_mut(seat).options.insert(name.into(), picks))
    }

    fn tally(&mut self, seat: u32, name: Cow<'_, str>, value: i64) -> ImportResult<()> {
        let seat = self.seat(seat)?;
        self.set_up(|launch, _| _ = launch.profile_mut(seat).record.insert(name.into(), value))
    }

    fn wall(&mut self, wall: types::Rect) -> ImportResult<()> {
        let wall = Rect { min: finite(wall.min)?, max: finite(wall.max)? };
        self.set_up(|_, map| map.walls.push(wall))
    }

    fn marker(&mut self, name: Cow<'_, str>, at: types::Vec2) -> ImportResult<()> {
        retick_script::check_name(&name).or_else(refuse)?;
        let at = finite(at)?;
        self.set_up(|_, map| map.markers.entry(name.into()).or_default().push(at))
    }

    fn spawn(&mut self) -> ImportResult<u32> {
        let state = self.scene()?.state();
        let most = state.setup.limits.entities;
        if state.entities.entities().len() >= most {
            return refuse(format_args!("a test has at most {most} entities"));
        }
        let entity = state.core.next_entity;
        state.entities.push(entity, &[0]);
        state.core.next_entity += 1;
        Ok(entity)
    }

    fn set(&mut self, entity: u32, component: Cow<'_, str>, row: &[u32]) -> ImportResult<()> {
        retick_script::check_name(&component).or_else(refuse)?;
        self.pay_for(component.len() + row.len());
        let scene = self.scene()?;
        if !scene.exists(entity) {
            return refuse(format_args!("there is no entity {entity}"));
        }
        let column = match scene.declared(&component) {
            Some(index) if scene.state().setup.plan.components[index].singleton => {
                if entity != MATCH_ENTITY {
                    return refuse(format_args!("`{component}` is a singleton"));
                }
                scene.state().column_mut(index)
            }
            Some(index) => scene.state().column_mut(index),
            None => {
                let new = || Column::new(Schema::unnamed(row.len()).into());
                scene.undeclared.entry(component.to_string()).or_insert_with(new)
            }
        };
        check_width("component", &component, column.schema(), row)?;
        column.apply(&[(entity, Some(0))].into(), row);
        Ok(())
    }

    fn remove(&mut self, entity: u32, component: Cow<'_, str>) -> ImportResult<()> {
        let scene = self.scene()?;
        if let Some(index) = scene.declared(&component) {
            if scene.state().setup.plan.components[index].singleton {
                return refuse(format_args!("`{component}` is a singleton"));
            }
            scene.state().column_mut(index).remove(&[entity]);
        } else if let Some(column) = scene.undeclared.get_mut(&*component) {
            column.remove(&[entity]);
        }
        Ok(())
    }

    fn post(&mut self, effect: Cow<'_, str>, row: &[u32]) -> ImportResult<()> {
        self.pay_for(effect.len() + row.len());
        let scene = self.scene()?;
        let state = &mut scene.game.live.state;
        let effects = &state.setup.plan.effects;
        match effects.iter().position(|declared| declared.schema.name == effect) {
            Some(index) => {
                check_width("effect", &effect, &effects[index].schema, row)?;
                state.queues[index].posted.edit().extend(row);
            }
            // An effect that nothing resolves counts as applied as it stands.
            None => scene.applied.entry(effect.into()).or_default().extend(row),
        }
        Ok(())
    }

    fn operate(&mut self, seat: u32, name: Cow<'_, str>, state: ControlState) -> ImportResult<()> {
        let scene = self.scene()?;
        let controls = scene.game.controls();
        let Some(index) = controls.iter().position(|control| control.name == name) else {
            return refuse(unknown("control", &name, controls.iter().map(|it| &*it.name)));
        };
        let Some(input) = scene.inputs.get_mut(seat as usize) else {
            return refuse(format_args!("there is no seat {seat}"));
        };
        let is_held = controls[index].kind.is_held();
        let actions = if is_held { &mut input.held } else { &mut input.presses };
        let control = index as u8;
        actions.retain(|action| action.control != control);
        if state.active {
            let at = Point::from_units(finite(state.at)?);
            let origin = Some(Point::from_units(finite(state.origin)?));
            actions.push(Action { control, at, origin });
        }
        Ok(())
    }

    fn step(&mut self, frames: u32) -> ImportResult<()> {
        for _ in 0..frames {
            if let Some(fault) = self.scene()?.step()? {
                self.fault = Some(fault);
                return refuse("the script faulted in this step");
            }
        }
        Ok(())
    }

    fn tick(&mut self) -> ImportResult<u32> {
        Ok(self.scene()?.game.tick())
    }

    fn exists(&mut self, entity: u32) -> ImportResult<bool> {
        Ok(self.scene()?.exists(entity))
    }

    fn get(&mut self, entity: u32, name: Cow<'_, str>) -> ImportResult<Option<Cow<'_, [u32]>>> {
        let row = self.scene()?.column(&name).and_then(|column| column.get(entity));
        Ok(row.map(|row| row.words().into()))
    }

    fn all(&mut self, name: Cow<'_, str>) -> ImportResult<(Cow<'_, [u32]>, Cow<'_, [u32]>)> {
        let column = self.scene()?.column(&name);
        Ok(column.map(|it| (it.entities().into(), it.words().into())).unwrap_or_default())
    }

    fn applied(&mut self, effect: Cow<'_, str>) -> ImportResult<Cow<'_, [u32]>> {
        Ok(self.scene()?.applied.get(&*effect).map(Cow::from).unwrap_or_default())
    }

    fn events(&mut self, event: Cow<'_, str>) -> ImportResult<Cow<'_, [u32]>> {
        Ok(self.scene()?.events.get(&*event).map(Cow::from).unwrap_or_default())
    }

    fn log(&mut self) -> ImportResult<Vec<String>> {
        Ok(self.scene()?.lines.clone())
    }

    fn progress(&mut self) -> ImportResult<f32> {
        Ok(self.scene()?.game.progress())
    }

    fn ranks(&mut self) -> ImportResult<Option<Cow<'_, [u32]>>> {
        Ok(self.scene()?.game.outcome().map(|outcome| Cow::from(&outcome.ranks)))
    }
}
