//! One call of one system: what it may see, and what it has asked for.
//!
//! A call only reads the state. Its changes wait in an [`Output`], so calls can run side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use retick_core::log::LeaveReason;
use retick_core::text::size;
use retick_script::wit::players::ControlState;
use retick_script::wit::space::{Hit, Neighbour, Terrain};
use retick_script::wit::types::{Value, Vec2};
use retick_script::wit::{Powers, players};
use retick_script::{Answer, World};
use xxhash_rust::xxh3::xxh3_64;

use crate::column::{Changes, MATCH_ENTITY};
use crate::grid::Grid;
use crate::map::vec2;
use crate::plan::{Links, Set, System};
use crate::state::State;
use crate::{Column, Entity, Event, LinkPlan, Schema, controls};

/// Events past this many in one call are dropped. Nobody could see them, and they change nothing.
const MAX_EVENTS: usize = 1024;

/// What a call has asked for, by the match's indexes.
#[derive(Default)]
pub struct Output {
    pub changes: BTreeMap<usize, Changes>,
    /// The rows that `changes` point into.
    pub rows: Vec<u32>,
    pub spawned: u32,
    pub despawned: Vec<Entity>,
    pub posted: BTreeMap<usize, Vec<u32>>,
    pub settled: BTreeMap<usize, Vec<u32>>,
    pub events: Vec<Event>,
    /// By place in `Scratch::controls`.
    pub driven: BTreeMap<usize, ControlState>,
    pub progress: Option<f32>,
    pub ranks: Option<Vec<u32>>,
}

pub struct Call {
    state: Arc<State>,
    system: usize,
    pub output: Output,
    output_words: usize,
    /// The components that it has searched among.
    searched: Set,
    cost: u64,
}

impl Call {
    pub fn new(state: Arc<State>, system: usize) -> Self {
        Self {
            state,
            system,
            output: Output::default(),
            output_words: 0,
            searched: Set::default(),
            cost: 0,
        }
    }

    fn plan(&self) -> &LinkPlan {
        &self.state.setting.plan
    }

    fn system(&self) -> &System {
        &self.plan().systems[self.system]
    }

    fn links(&self) -> &Links {
        &self.plan().scripts[self.system().script]
    }

    fn readable(&self, local: u32) -> Answer<usize> {
        let component = lookup("component", &self.links().components, local)?;
        permit(
            &self.system().reads,
            component,
            ("read the component", "reads"),
            &self.plan().components[component].schema,
        )
    }

    /// A component that the system may change on this entity.
    fn writable(&self, local: u32, entity: Entity, removing: bool) -> Answer<usize> {
        let component = lookup("component", &self.links().components, local)?;
        let declared = &self.plan().components[component];
        if declared.singleton && (removing || entity != MATCH_ENTITY) {
            return Err(format!(
                "the singleton `{}` cannot be removed, or put on an entity",
                declared.schema.name
            ));
        }
        permit(
            &self.system().writes,
            component,
            ("write the component", "writes"),
            &declared.schema,
        )
    }

    fn effect(&self, local: u32, permitted: &Set, deed: Access) -> Answer<(usize, &Schema)> {
        let effect = lookup("effect", &self.links().effects, local)?;
        let schema = &self.plan().effects[effect].schema;
        Ok((permit(permitted, effect, deed, schema)?, schema))
    }

    fn power(&self, power: Powers, (deed, option): Access) -> Answer<()> {
        if self.system().powers.contains(power) { Ok(()) } else { Err(undeclared(deed, option)) }
    }

    fn seat(&self, seat: u32) -> Answer<usize> {
        let seats = self.state.core.players.len();
        if (seat as usize) < seats {
            Ok(seat as usize)
        } else {
            Err(format!("there is no seat {seat} among {seats}"))
        }
    }

    /// A control's index, and its place in `Scratch::controls` for a seat.
    fn control_of(&self, seat: u32, local: u32) -> Answer<(usize, usize)> {
        let control = lookup("control", &self.links().controls, local)?;
        Ok((control, self.seat(seat)? * self.plan().controls.len() + control))
    }

    /// The column as a seat's player was seeing it.
    fn seen(&self, seat: u32, local: u32) -> Answer<&Column> {
        let component = self.readable(local)?;
        let behind = self.state.scratch.behind[self.seat(seat)?];
        let ring = &self.state.history[component];
        if ring.is_empty() {
            return Err(format!(
                "no script lists the component `{}` as rewound",
                self.plan().components[component].schema.name
            ));
        }
        Ok(&ring[self.state.core.tick.saturating_sub(1 + u32::from(behind)) as usize % ring.len()])
    }

    fn is_alive(&self, entity: Entity) -> bool {
        entity.checked_sub(self.state.core.next_entity).map_or_else(
            || self.state.entities.index_of(entity).is_some(),
            |since| since < self.output.spawned,
        )
    }

    /// Counts words that the host now has to keep.
    fn keep(&mut self, words: usize) -> Answer<()> {
        self.cost += words as u64;
        self.output_words += words + 1;
        let limit = self.state.setting.limits.output_bytes;
        if 4 * self.output_words > limit {
            return Err(format!(
                "it set and posted more than the limit of {} in one call",
                size(limit)
            ));
        }
        Ok(())
    }

    /// Counts words that go to the script.
    fn give(&mut self, words: Vec<u32>) -> Vec<u32> {
        self.cost += words.len() as u64;
        words
    }
}

fn lookup(noun: &str, links: &[usize], local: u32) -> Answer<usize> {
    links
        .get(local as usize)
        .copied()
        .ok_or_else(|| format!("it has declared no {noun} with the index {local}"))
}

/// What a system is about to do, and the option of every SDK that declares it.
type Access = (&'static str, &'static str);

fn permit(permitted: &Set, index: usize, (verb, option): Access, schema: &Schema) -> Answer<usize> {
    if permitted.has(index) {
        Ok(index)
    } else {
        Err(undeclared(&format!("{verb} `{}`", schema.name), option))
    }
}

fn undeclared(deed: &str, option: &str) -> String {
    format!("it has not declared that it may {deed}: add `{option}` to the system")
}

fn check_row(schema: &Schema, row: &[u32]) -> Answer<()> {
    if row.len() == schema.words {
        return Ok(());
    }
    Err(format!("a row of `{}` has {} words, not {}", schema.name, schema.words, row.len()))
}

fn finite(what: &str, Vec2 { x, y }: Vec2) -> Answer<[f32; 2]> {
    if x.is_finite() && y.is_finite() {
        Ok([x, y])
    } else {
        Err(format!("{what} is not finite: {x}, {y}"))
    }
}

impl World for Call {
    fn take_cost(&mut self) -> u64 {
        std::mem::take(&mut self.cost)
    }

    fn frame_ms(&mut self) -> Answer<u32> {
        Ok(self.state.setting.launch.frame_ms)
    }

    fn retiring(&mut self) -> Answer<bool> {
        Ok(self.state.scratch.retiring.contains(&self.system().script))
    }

    fn seed(&mut self) -> Answer<u64> {
        let parts =
            [self.state.setting.launch.seed, self.system().salt, self.state.core.tick.into()];
        Ok(xxh3_64(bytemuck::bytes_of(&parts)))
    }

    fn parameter(&mut self, parameter: u32) -> Answer<Value> {
        let value = self.state.setting.launch.scripts[self.system().script]
            .parameters
            .get(parameter as usize);
        let value = value
            .ok_or_else(|| format!("it has declared no parameter with the index {parameter}"))?
            .to_wit();
        if let Value::Text(text) = &value {
            self.cost += text.len() as u64;
        }
        Ok(value)
    }

    fn get(&mut self, entity: u32, component: u32) -> Answer<Option<Vec<u32>>> {
        let component = self.readable(component)?;
        let column = &self.state.columns[component];
        let row = match self.output.changes.get(&component).and_then(|changes| changes.get(&entity))
        {
            Some(offset) => {
                offset.map(|offset| &self.output.rows[offset..][..column.schema().words])
            }
            None => column.index_of(entity).map(|index| column.row(index)),
        };
        Ok(row.map(<[u32]>::to_vec).map(|row| self.give(row)))
    }

    fn all(&mut self, component: u32) -> Answer<(Vec<u32>, Vec<u32>)> {
        let column = &self.state.columns[self.readable(component)?];
        let ids = column.entities().to_vec();
        let rows = column.words().to_vec();
        Ok((self.give(ids), self.give(rows)))
    }

    fn set(&mut self, entity: u32, component: u32, row: Vec<u32>) -> Answer<()> {
        let component = self.writable(component, entity, false)?;
        check_row(&self.plan().components[component].schema, &row)?;
        self.keep(row.len())?;
        if self.is_alive(entity) {
            self.output
                .changes
                .entry(component)
                .or_default()
                .insert(entity, Some(self.output.rows.len()));
            self.output.rows.extend(row);
        }
        Ok(())
    }

    fn remove(&mut self, entity: u32, component: u32) -> Answer<()> {
        let component = self.writable(component, entity, true)?;
        self.output.changes.entry(component).or_default().insert(entity, None);
        self.keep(0)
    }

    fn spawn(&mut self) -> Answer<u32> {
        self.power(Powers::SPAWN, ("spawn entities", "spawns"))?;
        let entity = self.state.core.next_entity + self.output.spawned;
        if entity == Entity::MAX {
            return Err("the match has used up its entity ids".into());
        }
        self.output.spawned += 1;
        self.keep(0).map(|()| entity)
    }

    fn despawn(&mut self, entity: u32) -> Answer<()> {
        self.power(Powers::DESPAWN, ("despawn entities", "despawns"))?;
        if entity == MATCH_ENTITY {
            return Err("entity 1 is the match itself, and cannot be despawned".into());
        }
        if self.is_alive(entity) {
            self.output.despawned.push(entity);
        }
        self.keep(0)
    }

    fn exists(&mut self, entity: u32) -> Answer<bool> {
        Ok(self.is_alive(entity))
    }

    fn get_seen(&mut self, seat: u32, entity: u32, component: u32) -> Answer<Option<Vec<u32>>> {
        let row = self.seen(seat, component)?.get(entity).map(|row| row.words().to_vec());
        Ok(row.map(|row| self.give(row)))
    }

    fn all_seen(&mut self, seat: u32, component: u32) -> Answer<(Vec<u32>, Vec<u32>)> {
        let column = self.seen(seat, component)?;
        let ids = column.entities().to_vec();
        let rows = column.words().to_vec();
        Ok((self.give(ids), self.give(rows)))
    }

    fn post(&mut self, effect: u32, row: Vec<u32>) -> Answer<()> {
        let (effect, schema) =
            self.effect(effect, &self.system().posts, ("post the effect", "posts"))?;
        check_row(schema, &row)?;
        self.output.posted.entry(effect).or_default().extend(&row);
        self.keep(row.len())
    }

    fn pending(&mut self, effect: u32) -> Answer<Vec<u32>> {
        let (effect, _) = self.effect(
            effect,
            &self.system().handles,
            ("handle the effect", "adjusts` or `resolves"),
        )?;
        let rows =
            self.output.settled.get(&effect).unwrap_or(&self.state.queues[effect].pending).clone();
        Ok(self.give(rows))
    }

    fn settle(&mut self, effect: u32, rows: Vec<u32>) -> Answer<()> {
        let (effect, schema) = self.effect(
            effect,
            &self.system().handles,
            ("handle the effect", "adjusts` or `resolves"),
        )?;
        let most = self.state.queues[effect].pending.len();
        if rows.len() > most || !rows.len().is_multiple_of(schema.words) {
            let name = &schema.name;
            let most = most / schema.words;
            let width = schema.words;
            return Err(format!(
                "it settled `{name}` with {} words, not at most {most} rows of {width}",
                rows.len()
            ));
        }
        self.cost += rows.len() as u64;
        self.output.settled.insert(effect, rows);
        Ok(())
    }

    fn applied(&mut self, effect: u32) -> Answer<Vec<u32>> {
        let (effect, _) =
            self.effect(effect, &self.system().observes, ("observe the effect", "observes"))?;
        Ok(self.give(self.state.queues[effect].applied.to_vec()))
    }

    fn emit(&mut self, event: u32, row: Vec<u32>) -> Answer<()> {
        let kind = lookup("event", &self.links().events, event)?;
        let schema = self.plan().events[kind].clone();
        check_row(&schema, &row)?;
        self.cost += row.len() as u64;
        if self.output.events.len() < MAX_EVENTS {
            self.output.events.push(Event { kind, schema, words: row });
        }
        Ok(())
    }

    fn get_terrain(&mut self) -> Answer<Terrain> {
        let terrain = self.state.setting.map.terrain(&self.state.setting.launch);
        self.cost += 16 * (terrain.walls.len() + terrain.starts.len()) as u64
            + 400 * terrain.markers.len() as u64;
        Ok(terrain)
    }

    fn raycast(&mut self, start: Vec2, end: Vec2) -> Answer<Option<Hit>> {
        let map = &self.state.setting.map;
        self.cost += 16 * map.walls.len() as u64;
        Ok(map.raycast(finite("the start of a ray", start)?, finite("the end of a ray", end)?))
    }

    fn within(
        &mut self,
        centre: Vec2,
        radius: f32,
        component: u32,
        limit: u32,
    ) -> Answer<Vec<Neighbour>> {
        let component = self.readable(component)?;
        let centre = finite("the centre of a search", centre)?;
        let position = self.plan().position.filter(|position| self.system().reads.has(*position));
        let position = position
            .ok_or("a search needs it to declare that it may read the component `position`")?;
        if radius.is_nan() || radius < 0.0 {
            return Err(format!("the radius of a search is {radius}"));
        }
        let State { setting, columns, scratch, .. } = &*self.state;
        let grid = scratch.grids[component].get_or_init(|| {
            Grid::new(setting.map.size, &columns[position], &columns[component]).into()
        });
        let (found, work) = grid.within(centre, radius, limit as usize);
        // Each call pays for the grid, as which of them happens to build it may depend on threads.
        let building =
            if self.searched.insert(component) { columns[component].entities().len() } else { 0 };
        self.cost += (6 * work + 20 * building) as u64;
        Ok(found
            .into_iter()
            .map(|spot| Neighbour { entity: spot.entity, at: vec2(spot.at) })
            .collect())
    }

    fn roster(&mut self) -> Answer<Vec<players::Player>> {
        self.cost += 200 * self.state.core.players.len() as u64;
        let player = |player: &crate::Player| players::Player {
            name: player.name.clone(),
            team: player.team,
            computer: player.computer,
            left: player.left.map(|reason| match reason {
                LeaveReason::Quit => players::LeaveReason::Quit,
                _ => players::LeaveReason::Lost,
            }),
        };
        Ok(self.state.core.players.iter().map(player).collect())
    }

    fn control(&mut self, seat: u32, control: u32) -> Answer<ControlState> {
        let (_, place) = self.control_of(seat, control)?;
        Ok(*self.output.driven.get(&place).unwrap_or(&self.state.scratch.controls[place]))
    }

    fn operating(&mut self, control: u32) -> Answer<Vec<u32>> {
        let mut seats = Vec::new();
        for seat in 0..self.state.core.players.len() as u32 {
            seats.extend(self.control(seat, control)?.active.then_some(seat));
            self.cost += 10;
        }
        Ok(seats)
    }

    fn drive(&mut self, seat: u32, control: u32, state: ControlState) -> Answer<()> {
        self.power(Powers::DRIVE, ("drive controls", "drives"))?;
        let (control, place) = self.control_of(seat, control)?;
        let operated = self.plan().controls[control]
            .operated(finite("a control", state.at)?, finite("a control", state.origin)?);
        if self.state.core.players[seat as usize].computer {
            self.output.driven.insert(place, if state.active { operated } else { controls::IDLE });
        }
        Ok(())
    }

    fn progress(&mut self, fraction: f32) -> Answer<()> {
        self.power(Powers::REFEREE, ("referee", "referees"))?;
        if fraction.is_nan() {
            return Err("the progress is not a number".into());
        }
        self.output.progress = Some(fraction.clamp(0.0, 1.0));
        Ok(())
    }

    fn finish(&mut self, ranks: Vec<u32>) -> Answer<()> {
        self.power(Powers::REFEREE, ("referee", "referees"))?;
        let teams = self.state.setting.launch.teams();
        if ranks.len() != teams {
            return Err(format!(
                "it finished the match with {} ranks for {teams} teams",
                ranks.len()
            ));
        }
        self.output.ranks.get_or_insert(ranks);
        Ok(())
    }
}
