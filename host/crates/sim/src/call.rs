//! One call of one system: what it may see, and what it has asked for.
//!
//! A call only reads the state. Its changes wait in an [`Output`], so calls can run side by side.

use std::borrow::Cow;

use retick_core::log::{LeaveReason, Seat};
use retick_core::text::{size, unknown};
use retick_script::wit::players::ControlState;
use retick_script::wit::profiles::Profile;
use retick_script::wit::space::{Hit, Neighbour, Terrain};
use retick_script::wit::types::{Value, Vec2};
use retick_script::wit::{Powers, players};
use retick_script::{ImportResult, Metered, World};
use xxhash_rust::xxh3::xxh3_64;

use crate::access::{Access, lookup, permit, refuse, undeclared};
use crate::column::MATCH_ENTITY;
use crate::extras::{Requests, Sleep};
use crate::grid::Grid;
use crate::map::vec2;
use crate::output::Output;
use crate::plan::{IndexSet, Links, System};
use crate::state::State;
use crate::{Audience, Column, Entity, Event, LinkPlan, Row, Schema, batch, controls, secrets};

/// Events past this many in one call are dropped. Nobody could see them, and they change nothing.
const MAX_EVENTS: usize = 1024;

/// A list that goes to the script, straight from the entity store if it is there.
type WordList<'a> = Cow<'a, [u32]>;

/// Answers a script's imports during one call of one system.
pub struct Call<'a> {
    state: &'a State,
    system: &'a System,
    /// Those of the system's script.
    links: &'a Links,
    output: &'a mut Output,
    /// For its later calls.
    pub requests: Requests,
    output_words: usize,
    /// The components that it has searched among.
    searched: IndexSet,
    /// The fuel that the current import has cost so far.
    cost: u64,
}

impl<'a> Call<'a> {
    /// It replaces what `output` holds.
    pub fn new(
        state: &'a State,
        system: &'a System,
        requests: Requests,
        output: &'a mut Output,
    ) -> Self {
        output.clear();
        Self {
            state,
            system,
            links: &state.setup.plan.scripts[system.script],
            output,
            requests: Requests { sleep: Sleep::Awake, ..requests },
            output_words: 0,
            searched: IndexSet::default(),
            cost: 0,
        }
    }

    pub fn charge(&mut self, fuel: u64) {
        self.cost += fuel;
    }

    pub fn pass_control(&mut self, local: u32) -> ImportResult<()> {
        lookup("control", &self.links.controls, local)?;
        self.requests.controls |= 1u32.unbounded_shl(local);
        Ok(())
    }

    pub fn pass_column(&mut self, local: u32) -> ImportResult<()> {
        self.readable(local)?;
        self.requests.columns |= 1u64.unbounded_shl(local);
        Ok(())
    }

    pub fn sleep(&mut self, sleep: Sleep) -> ImportResult<()> {
        if let Sleep::UntilControls(controls) = sleep
            && let Some(last) = controls.checked_ilog2()
        {
            lookup("control", &self.links.controls, last)?;
        }
        self.requests.sleep = sleep;
        Ok(())
    }

    fn plan(&self) -> &'a LinkPlan {
        &self.state.setup.plan
    }

    /// The match's index of a component that the system may read. `local` is the script's index.
    fn readable(&self, local: u32) -> ImportResult<usize> {
        let component = lookup("component", &self.links.components, local)?;
        permit(
            &self.system.reads,
            component,
            Access::READ,
            &self.plan().components[component].schema,
        )
    }

    /// A component that the system may change on this entity.
    fn writable(&self, local: u32, entity: Entity, removing: bool) -> ImportResult<usize> {
        let component = lookup("component", &self.links.components, local)?;
        let declared = &self.plan().components[component];
        if declared.singleton && (removing || entity != MATCH_ENTITY) {
            let name = &declared.schema.name;
            return refuse(format!(
                "the singleton `{name}` cannot be removed, or put on an entity"
            ));
        }
        permit(&self.system.writes, component, Access::WRITE, &declared.schema)
    }

    fn effect(
        &self,
        local: u32,
        permitted: &IndexSet,
        access: Access,
    ) -> ImportResult<(usize, &'a Schema)> {
        let effect = lookup("effect", &self.links.effects, local)?;
        let schema = &self.plan().effects[effect].schema;
        Ok((permit(permitted, effect, access, schema)?, schema))
    }

    fn require_power(&self, power: Powers, access: Access) -> ImportResult<()> {
        if self.system.powers.contains(power) {
            Ok(())
        } else {
            Err(undeclared(access.action, access.option))
        }
    }

    fn seat(&self, seat: u32) -> ImportResult<usize> {
        let seats = self.state.core.players.len();
        if (seat as usize) < seats {
            Ok(seat as usize)
        } else {
            refuse(format!("there is no seat {seat} among {seats}"))
        }
    }

    /// A control's index, and its place in `Scratch::controls` for a seat.
    fn control_of(&self, seat: u32, local: u32) -> ImportResult<(usize, usize)> {
        let control = lookup("control", &self.links.controls, local)?;
        Ok((control, self.seat(seat)? * self.plan().controls.len() + control))
    }

    /// The column as a seat's player was seeing it.
    fn seen(&self, seat: u32, local: u32) -> ImportResult<&'a Column> {
        let component = self.readable(local)?;
        let behind = self.state.scratch.behind[self.seat(seat)?];
        let ring = &self.state.history[component];
        if ring.is_empty() {
            let name = &self.plan().components[component].schema.name;
            return refuse(format!("no script lists the component `{name}` as rewound"));
        }
        // The ring has the column at the end of each tick, so its newest is the tick before this.
        let tick = self.state.core.tick.saturating_sub(1 + u32::from(behind));
        Ok(&ring[tick as usize % ring.len()])
    }

    fn is_alive(&self, entity: Entity) -> bool {
        match entity.checked_sub(self.state.core.next_entity) {
            // Those that this call has spawned are not in the store yet.
            Some(nth) => nth < self.output.spawned,
            None => self.state.entities.index_of(entity).is_some(),
        }
    }

    /// Charges for words that the script passes to the host, and enforces the limit on them.
    fn charge_output(&mut self, words: usize) -> ImportResult<()> {
        self.cost += words as u64;
        // The extra word makes requests without a row, such as spawns, count too.
        self.output_words += words + 1;
        let limit = self.state.setup.limits.output_bytes;
        if 4 * self.output_words > limit {
            return refuse(format!(
                "it set and posted more than the limit of {} in one call",
                size(limit)
            ));
        }
        Ok(())
    }

    fn add_event(&mut self, local: u32, row: &[u32], secret: Option<Audience>) -> ImportResult<()> {
        let kind = lookup("event", &self.links.events, local)?;
        let schema = self.plan().events[kind].clone();
        check_row(&schema, row)?;
        self.cost += row.len() as u64;
        if self.plan().remember == Some(kind) {
            // It is never dropped, so it is paid for in full, with the look at the earlier ones.
            self.charge_output(row.len())?;
            self.cost += 2000 + 100 * self.output.events.len() as u64;
            self.state
                .check_remembered(Row::new(&schema, row), &self.output.events)
                .or_else(refuse)?;
        } else if self.output.events.len() >= MAX_EVENTS {
            return Ok(());
        }
        self.output.events.push(Event { kind, schema, words: row.into(), secret });
        Ok(())
    }

    /// Charges for words that go to the script.
    fn charged(&mut self, words: &'a [u32]) -> WordList<'a> {
        self.cost += words.len() as u64;
        words.into()
    }
}

fn check_row(schema: &Schema, row: &[u32]) -> ImportResult<()> {
    if row.len() == schema.words {
        return Ok(());
    }
    refuse(format!("a row of `{}` has {} words, not {}", schema.name, schema.words, row.len()))
}

fn finite(what: &str, Vec2 { x, y }: Vec2) -> ImportResult<[f32; 2]> {
    if x.is_finite() && y.is_finite() {
        Ok([x, y])
    } else {
        refuse(format!("{what} is not finite: {x}, {y}"))
    }
}

impl Metered for Call<'_> {
    fn take_cost(&mut self) -> u64 {
        std::mem::take(&mut self.cost)
    }
}

impl World for Call<'_> {
    fn apply(&mut self, commands: &[u32]) -> ImportResult<()> {
        batch::apply(self, commands)
    }

    fn frame_ms(&mut self) -> ImportResult<u32> {
        Ok(self.state.setup.launch.frame_ms)
    }

    fn retiring(&mut self) -> ImportResult<bool> {
        Ok(self.state.scratch.retiring.contains(&self.system.script))
    }

    fn seed(&mut self) -> ImportResult<u64> {
        let parts = [self.state.setup.launch.seed, self.system.salt, self.state.core.tick.into()];
        Ok(xxh3_64(bytemuck::bytes_of(&parts)))
    }

    fn parameter(&mut self, parameter: u32) -> ImportResult<Value> {
        let script = &self.state.setup.launch.scripts[self.system.script];
        let Some(value) = script.parameters.get(parameter as usize) else {
            return refuse(format!("it has declared no parameter with the index {parameter}"));
        };
        let value = value.to_wit();
        if let Value::Text(text) = &value {
            self.cost += text.len() as u64;
        }
        Ok(value)
    }

    fn get(&mut self, entity: u32, component: u32) -> ImportResult<Option<WordList<'_>>> {
        let component = self.readable(component)?;
        let column = &self.state.columns[component];
        // A call sees its own changes, although they are not in the store yet.
        let change = self.output.changes.get(component).and_then(|changes| changes.get(&entity));
        let row = match change {
            Some(offset) => {
                offset.map(|offset| &self.output.rows[offset..][..column.schema().words])
            }
            None => column.index_of(entity).map(|index| column.row(index)),
        };
        self.cost += row.map_or(0, <[u32]>::len) as u64;
        Ok(row.map(WordList::from))
    }

    fn all(&mut self, component: u32) -> ImportResult<(WordList<'_>, WordList<'_>)> {
        let column = &self.state.columns[self.readable(component)?];
        Ok((self.charged(column.entities()), self.charged(column.words())))
    }

    fn set(&mut self, entity: u32, component: u32, row: &[u32]) -> ImportResult<()> {
        let component = self.writable(component, entity, false)?;
        check_row(&self.plan().components[component].schema, row)?;
        self.charge_output(row.len())?;
        if self.is_alive(entity) {
            let offset = self.output.rows.len();
            self.output.changes.entry(component).insert(entity, Some(offset));
            self.output.rows.extend(row);
        }
        Ok(())
    }

    fn remove(&mut self, entity: u32, component: u32) -> ImportResult<()> {
        let component = self.writable(component, entity, true)?;
        self.output.changes.entry(component).insert(entity, None);
        self.charge_output(0)
    }

    fn spawn(&mut self) -> ImportResult<u32> {
        self.require_power(Powers::SPAWN, Access::SPAWN)?;
        // Two systems that spawn never share a wave, so no other call can take this id.
        let entity = self.state.core.next_entity + self.output.spawned;
        if entity == Entity::MAX {
            return refuse("the match has used up its entity ids");
        }
        self.output.spawned += 1;
        self.charge_output(0)?;
        Ok(entity)
    }

    fn despawn(&mut self, entity: u32) -> ImportResult<()> {
        self.require_power(Powers::DESPAWN, Access::DESPAWN)?;
        if entity == MATCH_ENTITY {
            return refuse("entity 1 is the match itself, and cannot be despawned");
        }
        if self.is_alive(entity) {
            self.output.despawned.push(entity);
        }
        self.charge_output(0)
    }

    fn exists(&mut self, entity: u32) -> ImportResult<bool> {
        Ok(self.is_alive(entity))
    }

    fn get_seen(
        &mut self,
        seat: u32,
        entity: u32,
        component: u32,
    ) -> ImportResult<Option<WordList<'_>>> {
        let row = self.seen(seat, component)?.get(entity).map(|row| row.words());
        Ok(row.map(|row| self.charged(row)))
    }

    fn all_seen(
        &mut self,
        seat: u32,
        component: u32,
    ) -> ImportResult<(WordList<'_>, WordList<'_>)> {
        let column = self.seen(seat, component)?;
        Ok((self.charged(column.entities()), self.charged(column.words())))
    }

    fn post(&mut self, effect: u32, row: &[u32]) -> ImportResult<()> {
        let (effect, schema) = self.effect(effect, &self.system.posts, Access::POST)?;
        check_row(schema, row)?;
        self.output.posted.entry(effect).extend(row);
        self.charge_output(row.len())
    }

    fn pending(&mut self, effect: u32) -> ImportResult<WordList<'_>> {
        let (effect, _) = self.effect(effect, &self.system.handles, Access::HANDLE)?;
        let rows = self.output.settled.get(effect).unwrap_or(&self.state.queues[effect].pending);
        self.cost += rows.len() as u64;
        Ok(rows.into())
    }

    fn settle(&mut self, effect: u32, rows: &[u32]) -> ImportResult<()> {
        let (effect, schema) = self.effect(effect, &self.system.handles, Access::HANDLE)?;
        let most = self.state.queues[effect].pending.len();
        if rows.len() > most || !rows.len().is_multiple_of(schema.words) {
            let name = &schema.name;
            let most = most / schema.words;
            let width = schema.words;
            return refuse(format!(
                "it settled `{name}` with {} words, not at most {most} rows of {width}",
                rows.len()
            ));
        }
        self.cost += rows.len() as u64;
        rows.clone_into(self.output.settled.entry(effect));
        Ok(())
    }

    fn applied(&mut self, effect: u32) -> ImportResult<WordList<'_>> {
        let (effect, _) = self.effect(effect, &self.system.observes, Access::OBSERVE)?;
        Ok(self.charged(&self.state.queues[effect].applied))
    }

    fn emit(&mut self, event: u32, row: &[u32]) -> ImportResult<()> {
        self.add_event(event, row, None)
    }

    fn emit_secretly(&mut self, event: u32, row: &[u32], secret: &[u32]) -> ImportResult<()> {
        let name = secrets::COMPONENT;
        if !self.plan().secret.is_some_and(|secret| self.links.components.contains(&secret)) {
            return refuse(format!(
                "only a script that declares the component `{name}` has secrets"
            ));
        }
        match Audience::of(secret, &self.state.core.players) {
            Some(audience) => self.add_event(event, row, Some(audience)),
            None => refuse(format!("a row of `{name}` has 4 words, not {}", secret.len())),
        }
    }

    fn read_file(&mut self, name: Cow<'_, str>) -> ImportResult<Cow<'_, [u8]>> {
        let setup = &self.state.setup;
        let files = setup.launch.assets.iter();
        let own = files.filter(|file| file.is_data() && self.links.assets.contains(&file.name));
        let file = own.clone().find(|file| file.name == name);
        let Some(bytes) = file.and_then(|file| setup.content.get(file.hash)) else {
            let known = own.map(|file| file.name.as_str());
            return refuse(unknown("data file among its assets named", &name, known));
        };
        self.cost += bytes.len() as u64;
        Ok(Cow::Borrowed(bytes))
    }

    fn get_profile(&mut self, seat: u32) -> ImportResult<Profile> {
        let profile = self.state.profile(Seat(self.seat(seat)? as u8));
        let picks: usize = profile.options.values().map(Vec::len).sum();
        self.cost += 200 * (profile.options.len() + picks + profile.record.len()) as u64;
        Ok(profile.into())
    }

    fn get_terrain(&mut self) -> ImportResult<Terrain> {
        let terrain = self.state.setup.map.terrain(&self.state.setup.launch);
        // Like all the weights here, these depend on no timing, so every machine charges alike.
        self.cost += 16 * (terrain.walls.len() + terrain.starts.len()) as u64
            + 400 * terrain.markers.len() as u64;
        Ok(terrain)
    }

    fn raycast(&mut self, start: Vec2, end: Vec2) -> ImportResult<Option<Hit>> {
        let map = &self.state.setup.map;
        self.cost += 16 * map.walls.len() as u64;
        Ok(map.raycast(finite("the start of a ray", start)?, finite("the end of a ray", end)?))
    }

    fn within(
        &mut self,
        centre: Vec2,
        radius: f32,
        component: u32,
        limit: u32,
    ) -> ImportResult<Vec<Neighbour>> {
        let component = self.readable(component)?;
        let centre = finite("the centre of a search", centre)?;
        let position = self.plan().position.filter(|position| self.system.reads.has(*position));
        let Some(position) = position else {
            return refuse(
                "a search needs it to declare that it may read the component `position`",
            );
        };
        if radius.is_nan() || radius < 0.0 {
            return refuse(format!("the radius of a search is {radius}"));
        }
        let State { setup, columns, scratch, .. } = self.state;
        let grid = scratch.grids[component].get_or_init(|| {
            Grid::new(setup.map.size, &columns[position], &columns[component]).into()
        });
        let (found, work) = grid.within(centre, radius, limit as usize);
        // Each call pays for the grid, as which of them happens to build it may depend on threads.
        let is_first_search = self.searched.insert(component);
        let building = if is_first_search { columns[component].entities().len() } else { 0 };
        self.cost += (6 * work + 20 * building) as u64;
        Ok(found
            .into_iter()
            .map(|spot| Neighbour { entity: spot.entity, at: vec2(spot.at) })
            .collect())
    }

    fn roster(&mut self) -> ImportResult<Vec<players::Player>> {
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

    fn control(&mut self, seat: u32, control: u32) -> ImportResult<ControlState> {
        let (_, place) = self.control_of(seat, control)?;
        Ok(self.output.controls.as_ref().unwrap_or(&self.state.scratch.controls)[place])
    }

    fn operating(&mut self, control: u32) -> ImportResult<WordList<'_>> {
        let mut seats = Vec::new();
        for seat in 0..self.state.core.players.len() as u32 {
            if self.control(seat, control)?.active {
                seats.push(seat);
            }
            self.cost += 10;
        }
        Ok(seats.into())
    }

    fn drive(&mut self, seat: u32, control: u32, state: ControlState) -> ImportResult<()> {
        self.require_power(Powers::DRIVE, Access::DRIVE)?;
        let (control, place) = self.control_of(seat, control)?;
        let at = finite("a control", state.at)?;
        let origin = finite("a control", state.origin)?;
        let operated = self.plan().controls[control].operated(at, origin);
        // Driving a seat that a person holds is no fault, and has no effect.
        if self.state.core.players[seat as usize].computer {
            let all = self.output.controls.get_or_insert_with(|| {
                self.cost += self.state.scratch.controls.len() as u64;
                self.state.scratch.controls.clone()
            });
            all[place] = if state.active { operated } else { controls::IDLE };
        }
        Ok(())
    }

    fn progress(&mut self, fraction: f32) -> ImportResult<()> {
        self.require_power(Powers::REFEREE, Access::REFEREE)?;
        if fraction.is_nan() {
            return refuse("the progress is not a number");
        }
        self.output.progress = Some(fraction.clamp(0.0, 1.0));
        Ok(())
    }

    fn finish(&mut self, ranks: &[u32]) -> ImportResult<()> {
        self.require_power(Powers::REFEREE, Access::REFEREE)?;
        let teams = self.state.setup.launch.teams();
        if ranks.len() != teams {
            return refuse(format!(
                "it finished the match with {} ranks for {teams} teams",
                ranks.len()
            ));
        }
        // The first result counts.
        self.output.ranks.get_or_insert_with(|| ranks.into());
        Ok(())
    }
}
