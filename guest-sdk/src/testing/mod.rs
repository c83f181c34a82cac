//! Unit tests: a small match that runs one script.
//!
//! ```
//! use retick_sdk::prelude::*;
//! use retick_sdk::testing::TestMatch;
//!
//! fn rules(rules: &mut Rules) {
//!     rules.system("armour", |world: World| world.handle(|hurt: &mut Hurt| {
//!         hurt.amount /= 2;
//!         true
//!     })).adjusts::<Hurt>();
//! }
//!
//! let mut game = TestMatch::new(rules);
//! let target = game.actor(Seat(0), vec2(5.0, 5.0));
//! game.post(Hurt { source: target, target, amount: 10 });
//! game.step();
//! assert_eq!(game.applied::<Hurt>()[0].amount, 5);
//! ```
//!
//! No other script is in it, so nothing moves or loses health unless this one makes it. A thread has
//! one such match at a time.
//!
//! Under `retick test`, a real host runs the frames, with the project's built script. Seats,
//! picks, tallies, parameters, the seed and the map are then set before the first step.
//!
//! Under plain `cargo test`, or for rules with other systems than the script's, the frames run
//! natively. That keeps the host's order of stages and effects, and panics where the host would find
//! a fault of access. It has no fuel, and what a player saw is always the last frame.

mod hosted;
pub(crate) mod imports;
mod state;

use std::marker::PhantomData;

use hosted::{Host, spaced};
use state::{FRAME_MS, State, with};

use crate::bindings::{players, profiles, space, types};
use crate::common::{Actor, Body, Owner, Position};
use crate::runner::Runner;
use crate::{
    Component, Control, ControlState, Duration, Effect, Entity, Event, Parameter, ParameterType,
    Player, Rect, Row, Rules, Seat, Stage, Tick, Vec2, parameter, registry,
};

/// A match of one script, with two seats on teams of their own, 16 ms frames and an empty map of 40
/// by 40.
pub struct TestMatch {
    runners: Vec<Runner>,
    host: Option<Host>,
    /// Its state is the thread's.
    not_send: PhantomData<*const ()>,
}

/// Setting the scene.
impl TestMatch {
    /// Starts a script, given the function that declares it.
    pub fn new(declare: fn(&mut Rules)) -> Self {
        let mut rules = Rules::new();
        declare(&mut rules);
        let (manifest, names, runners) = rules.finish();
        registry::install(names);
        parameter::provide(Vec::new());
        crate::space::forget_map();
        let host = Host::connect(&manifest);
        state::install(State::new(manifest));
        let mut game = Self { runners, host, not_send: PhantomData };
        game.seats(&[0, 1]);
        game
    }

    /// Passes a change of the scene on to the real host, if there is one.
    #[track_caller]
    fn tell(&mut self, request: String) -> &mut Self {
        if let Some(host) = &mut self.host {
            host.tell(&request);
        }
        self
    }

    /// Replaces the seats with one person on each of these teams.
    pub fn seats(&mut self, teams: &[u32]) -> &mut Self {
        let player = |(seat, team): (u32, &u32)| Player {
            name: format!("Player {seat}"),
            team: *team,
            computer: false,
            left: None,
        };
        with(|state| state.players = (1..).zip(teams).map(player).collect());
        self.tell(format!("seats -{}", spaced(teams)))
    }

    /// Gives a seat to the computer, so that the script can drive it.
    pub fn computer(&mut self, seat: Seat) -> &mut Self {
        with(|state| state.players[seat.0 as usize].computer = true);
        self.tell(format!("computer - {}", seat.0))
    }

    /// Sets where the random numbers come from.
    pub fn seed(&mut self, seed: u64) -> &mut Self {
        with(|state| state.seed = seed);
        self.tell(format!("seed - {} {}", seed >> 32, seed as u32))
    }

    /// Sets a parameter, as a variant file would.
    pub fn parameter<T: ParameterType>(
        &mut self,
        parameter: Parameter<T>,
        value: T::Literal,
    ) -> &mut Self {
        let index = registry::index(registry::Kind::Parameter, parameter.name);
        let value = T::to_value(value);
        let (kind, bytes) = match &value {
            types::Value::Integer(integer) => ("integer", integer.to_le_bytes().into()),
            types::Value::Number(number) => ("number", number.to_le_bytes().into()),
            types::Value::Flag(flag) => ("flag", vec![u8::from(*flag)]),
            types::Value::Text(text) => ("text", text.clone().into_bytes()),
        };
        with(|state| state.manifest.parameters[index as usize].default = value);
        let bytes: Vec<_> = bytes.into_iter().map(u32::from).collect();
        self.tell(format!("{kind} {}{}", parameter.name, spaced(&bytes)))
    }

    /// Sets what a seat's player has picked for an option. A test match has no game, and so no
    /// default picks.
    pub fn pick(&mut self, seat: Seat, name: &str, picks: &[&str]) -> &mut Self {
        let owned = picks.iter().map(|pick| (*pick).into()).collect();
        with(|state| {
            let options = &mut state.profile(seat.0).options;
            options.retain(|selection| selection.name != name);
            options.push(profiles::Selection { name: name.into(), picks: owned });
        });
        let bytes: Vec<_> = picks.join("\n").bytes().map(u32::from).collect();
        self.tell(format!("pick {name} {}{}", seat.0, spaced(&bytes)))
    }

    /// Sets a number in the record of a seat's player.
    pub fn tally(&mut self, seat: Seat, name: &str, value: i64) -> &mut Self {
        with(|state| {
            let tallies = &mut state.profile(seat.0).tallies;
            tallies.retain(|tally| tally.name != name);
            tallies.push(profiles::Tally { name: name.into(), value });
        });
        self.tell(format!("tally {name} {} {} {}", seat.0, (value >> 32) as u32, value as u32))
    }

    /// Adds a wall to the map.
    pub fn wall(&mut self, wall: Rect) -> &mut Self {
        crate::space::forget_map();
        with(|state| {
            state.terrain.walls.push(types::Rect { min: wall.min.into(), max: wall.max.into() })
        });
        self.tell(format!("wall -{}{}", spaced_point(wall.min), spaced_point(wall.max)))
    }

    /// Adds a marker to the map.
    pub fn marker(&mut self, name: &str, at: Vec2) -> &mut Self {
        crate::space::forget_map();
        with(|state| {
            state.terrain.markers.push(space::Marker { name: name.into(), at: at.into() })
        });
        self.tell(format!("marker {name}{}", spaced_point(at)))
    }

    /// Creates an entity without components.
    pub fn spawn(&mut self) -> Entity {
        let Some(host) = &mut self.host else { return Entity(with(State::spawn)) };
        let entity = host.tell("spawn -")[0].parse().expect("the host gives an entity");
        with(|state| state.alive.insert(entity));
        Entity(entity)
    }

    /// Creates an [`Actor`] of a seat, with a [`Position`], an [`Owner`] and a [`Body`] of radius
    /// 0.5.
    pub fn actor(&mut self, seat: Seat, at: Vec2) -> Entity {
        let entity = self.spawn();
        let team = with(|state| state.players[seat.0 as usize].team);
        self.set(entity, Actor).set(entity, Position { at }).set(entity, Owner { seat, team });
        self.set(entity, Body { radius: 0.5 });
        entity
    }

    /// Gives an entity a component, whether or not the script declares it.
    pub fn set<C: Component>(&mut self, entity: Entity, component: C) -> &mut Self {
        let row = component.with_words(<[u32]>::to_vec);
        self.tell(format!("set {} {}{}", C::NAME, entity.0, spaced(&row)));
        with(|state| state.columns.entry(C::NAME.into()).or_default().insert(entity.0, row));
        self
    }

    /// Replaces a singleton component.
    pub fn set_single<C: Component>(&mut self, component: C) -> &mut Self {
        self.set(Entity::MATCH, component)
    }

    /// Takes a component from an entity.
    pub fn remove<C: Component>(&mut self, entity: Entity) -> &mut Self {
        with(|state| state.columns.get_mut(C::NAME).map(|column| column.remove(&entity.0)));
        self.tell(format!("remove {} {}", C::NAME, entity.0))
    }

    /// Posts an effect for the next frame, as another script would.
    pub fn post<E: Effect>(&mut self, effect: E) -> &mut Self {
        let row = effect.with_words(<[u32]>::to_vec);
        self.tell(format!("post {}{}", E::NAME, spaced(&row)));
        with(|state| state.queues.entry(E::NAME.into()).or_default().posted.extend(row));
        self
    }

    /// Operates a control. A press or a drag lasts for one frame, and the others until they are
    /// changed.
    pub fn operate(&mut self, seat: Seat, control: Control, state: ControlState) -> &mut Self {
        let index = registry::index(registry::Kind::Control, control.name);
        let raw = players::ControlState {
            active: state.active,
            at: state.at.into(),
            origin: state.origin.into(),
        };
        with(|state| state.controls.insert((seat.0, index), raw));
        let points = spaced_point(state.at) + &spaced_point(state.origin);
        self.tell(format!("operate {} {} {}{points}", control.name, seat.0, u8::from(state.active)))
    }
}

/// Playing.
impl TestMatch {
    /// Runs one frame.
    #[track_caller]
    pub fn step(&mut self) -> &mut Self {
        self.run_for(Duration::from_millis(FRAME_MS.into()))
    }

    fn step_natively(&mut self) {
        use Stage::*;
        let tick = self.tick().0;
        for stage in [Setup, Input, Act, Motion, Adjust, Resolve, React, Show]
            .into_iter()
            .skip(usize::from(tick > 0))
        {
            for system in with(|state| state.open(stage)) {
                let (entities, columns) = with(|state| state.begin_call(system));
                let written = self.runners[system].run_plain(tick, &entities, columns);
                with(|state| state.end_call(&entities, written));
            }
        }
        with(State::end_frame);
    }

    /// Runs as many frames as it takes for this much time to pass.
    #[track_caller]
    pub fn run_for(&mut self, duration: Duration) -> &mut Self {
        let frames = (self.tick() + duration).0 - self.tick().0;
        match &mut self.host {
            Some(host) => host.step(frames),
            None => {
                for _ in 0..frames {
                    self.step_natively();
                }
            }
        }
        self
    }
}

/// Looking at what came of it.
impl TestMatch {
    /// The frame that the next step will run.
    pub fn tick(&self) -> Tick {
        Tick(with(|state| state.tick))
    }

    /// Whether an entity exists.
    pub fn exists(&self, entity: Entity) -> bool {
        with(|state| state.alive.contains(&entity.0))
    }

    /// An entity's component.
    pub fn get<C: Component>(&self, entity: Entity) -> Option<C> {
        with(|state| Some(C::load(state.columns.get(C::NAME)?.get(&entity.0)?)))
    }

    /// A singleton component that the script declares.
    pub fn single<C: Component>(&self) -> C {
        self.get(Entity::MATCH).expect("the script declares no such singleton")
    }

    /// Every entity that has a component, in order of creation.
    pub fn all<C: Component>(&self) -> Vec<(Entity, C)> {
        let row = |(entity, words): (&u32, &Vec<u32>)| (Entity(*entity), C::load(words));
        with(|state| state.columns.get(C::NAME).into_iter().flatten().map(row).collect())
    }

    /// All that has been applied of an effect since the match began.
    pub fn applied<E: Effect>(&self) -> Vec<E> {
        with(|state| rows(state.queues.get(E::NAME).map(|queue| &queue.ever_applied)))
    }

    /// Every event of a kind since the match began.
    pub fn events<E: Event>(&self) -> Vec<E> {
        with(|state| rows(state.events.get(E::NAME)))
    }

    /// Every line that the script has logged.
    pub fn log(&self) -> Vec<String> {
        state::LINES.with_borrow(Clone::clone)
    }

    /// What the script last reported.
    pub fn progress(&self) -> f32 {
        with(|state| state.progress)
    }

    /// Each team's rank, if the script has ended the match.
    pub fn ranks(&self) -> Option<Vec<u32>> {
        with(|state| state.ranks.clone())
    }
}

/// Casts that are still running would clean up, outside any frame, if they were dropped.
impl Drop for TestMatch {
    fn drop(&mut self) {
        std::mem::forget(std::mem::take(&mut self.runners));
    }
}

fn spaced_point(point: Vec2) -> String {
    spaced(&point.to_array().map(f32::to_bits))
}

fn rows<R: Row>(words: Option<&Vec<u32>>) -> Vec<R> {
    words.map_or(Vec::new(), |words| words.chunks_exact(R::WORDS).map(R::load).collect())
}

#[cfg(test)]
mod tests;
