//! What a system can do in a frame.

use crate::bindings::{entities, files, history, players, profiles, referee};
use crate::common::Secret;
use crate::registry::{Kind, index};
use crate::view::Asset;
use crate::{
    Component, Components, Control, ControlState, Effect, Entity, Event, Player, Profile, Random,
    Row, Seat, Tick, host, time,
};

/// The match, as the running system sees it. It borrows nothing, so it can be kept across `await`.
///
/// Everything that a system touches must be declared on its [`System`](crate::System); anything
/// else is a fault. What it sets, it can read back at once, and later systems of the frame see it.
#[derive(Clone, Copy)]
pub struct World(());

/// Time and chance.
impl World {
    pub(crate) const NOW: Self = Self(());

    /// Whether this is the script's last frame, because a live swap replaces or removes it.
    pub fn retiring(self) -> bool {
        crate::bindings::context::retiring()
    }

    /// The current frame.
    pub fn tick(self) -> Tick {
        time::now()
    }

    /// The length of a frame in seconds.
    pub fn dt(self) -> f32 {
        time::frame_ms() as f32 / 1000.0
    }

    /// Random numbers that are the same on every machine.
    pub fn random(self) -> Random {
        Random(())
    }
}

/// The script's own data.
impl World {
    /// The contents of a data file that [`Rules::assets`](crate::Rules::assets) has declared.
    pub fn read_file(self, file: Asset) -> Vec<u8> {
        files::read_file(file.file_name())
    }
}

/// Entities and components.
impl World {
    /// An entity's component.
    #[track_caller]
    pub fn get<C: Component>(self, entity: Entity) -> Option<C> {
        self.get_named(entity, C::NAME)
    }

    /// Whether an entity has a component.
    #[track_caller]
    pub fn has<C: Component>(self, entity: Entity) -> bool {
        self.get::<C>(entity).is_some()
    }

    /// Every entity that had a component when the system began, in order of creation.
    #[track_caller]
    pub fn all<C: Component>(self) -> Vec<(Entity, C)> {
        let (ids, words) = host::all(index(Kind::Component, C::NAME));
        load_column(&ids, &words)
    }

    /// An entity's component in the frame that a seat's player was seeing. Judging a shot there
    /// favours the attacker. The system declares it with [`rewinds`](crate::System::rewinds).
    #[track_caller]
    pub fn get_seen<C: Component>(self, seat: Seat, entity: Entity) -> Option<C> {
        history::get_seen(seat.0, entity.0, index(Kind::Component, C::NAME))
            .map(|words| C::load(&words))
    }

    /// Every entity that had a component in the frame that a seat's player was seeing.
    /// Some may be gone by now.
    #[track_caller]
    pub fn all_seen<C: Component>(self, seat: Seat) -> Vec<(Entity, C)> {
        let (ids, words) = history::all_seen(seat.0, index(Kind::Component, C::NAME));
        load_column(&ids, &words)
    }

    /// Gives an entity a component or a tuple of them, in place of any that it had.
    /// Nothing happens to an entity that is gone.
    #[track_caller]
    pub fn set(self, entity: Entity, components: impl Components) {
        components.set_on(entity);
    }

    /// Changes an entity's component, if it has it.
    #[track_caller]
    pub fn update<C: Component, R>(
        self,
        entity: Entity,
        change: impl FnOnce(&mut C) -> R,
    ) -> Option<R> {
        let mut component = self.get::<C>(entity)?;
        let result = change(&mut component);
        self.set(entity, component);
        Some(result)
    }

    /// Takes a component from an entity.
    #[track_caller]
    pub fn remove<C: Component>(self, entity: Entity) {
        host::remove(entity.0, index(Kind::Component, C::NAME));
    }

    /// A singleton component.
    #[track_caller]
    pub fn single<C: Component>(self) -> C {
        const { assert!(C::SINGLETON, "the component needs `#[retick(singleton)]`") };
        self.get(Entity::MATCH).expect("a singleton always exists")
    }

    /// Replaces a singleton component.
    #[track_caller]
    pub fn set_single<C: Component>(self, component: C) {
        const { assert!(C::SINGLETON, "the component needs `#[retick(singleton)]`") };
        self.set(Entity::MATCH, component);
    }

    /// Creates an entity with a component or a tuple of them.
    #[track_caller]
    pub fn spawn(self, components: impl Components) -> Entity {
        let entity = Entity(host::spawn());
        self.set(entity, components);
        entity
    }

    /// Destroys an entity at the end of the frame.
    pub fn despawn(self, entity: Entity) {
        host::despawn(entity.0);
    }

    /// Whether an entity exists.
    pub fn exists(self, entity: Entity) -> bool {
        entities::exists(entity.0)
    }

    #[track_caller]
    pub(crate) fn get_named<C: Component>(self, entity: Entity, name: &'static str) -> Option<C> {
        host::get(entity.0, index(Kind::Component, name), C::WORDS).map(|words| C::load(&words))
    }

    #[track_caller]
    pub(crate) fn set_named<C: Component>(self, entity: Entity, name: &'static str, component: &C) {
        let index = index(Kind::Component, name);
        component.with_words(|words| host::set(entity.0, index, words));
    }
}

fn load_column<C: Component>(ids: &[u32], words: &[u32]) -> Vec<(Entity, C)> {
    ids.iter()
        .enumerate()
        .map(|(row, id)| (Entity(*id), C::load(&words[row * C::WORDS..][..C::WORDS])))
        .collect()
}

/// Effects and events.
impl World {
    /// Asks for an effect. From [`Stage::Adjust`](crate::Stage::Adjust) on, it waits for the next
    /// frame.
    #[track_caller]
    pub fn post<E: Effect>(self, effect: E) {
        let index = index(Kind::Effect, E::NAME);
        effect.with_words(|words| host::post(index, words));
    }

    /// Goes through the pending effects, oldest first, in a system that adjusts or resolves them.
    ///
    /// `handle` returns false to cancel one. What it leaves in the others is what will be resolved,
    /// or, in the resolver, what was really applied.
    #[track_caller]
    pub fn handle<E: Effect>(self, mut handle: impl FnMut(&mut E) -> bool) {
        let index = index(Kind::Effect, E::NAME);
        let pending = host::pending(index);
        if pending.is_empty() {
            return;
        }
        let mut settled = Vec::with_capacity(pending.len());
        for mut effect in load_all::<E>(&pending) {
            if handle(&mut effect) {
                effect.with_words(|words| settled.extend_from_slice(words));
            }
        }
        host::settle(index, &settled);
    }

    /// What the latest [`Stage::Resolve`](crate::Stage::Resolve) applied of an effect.
    #[track_caller]
    pub fn applied<E: Effect>(self) -> Vec<E> {
        load_all(&host::applied(index(Kind::Effect, E::NAME))).collect()
    }

    /// Shows or plays something once.
    #[track_caller]
    pub fn emit<E: Event>(self, event: E) {
        let index = index(Kind::Event, E::NAME);
        event.with_words(|words| host::emit(index, words));
    }

    /// Shows or plays something once, to those alone whom a secret names. Some system of the script
    /// must declare [`Secret`], which keeps the match on the server.
    #[track_caller]
    pub fn emit_secretly<E: Event>(self, event: E, secret: Secret) {
        let index = index(Kind::Event, E::NAME);
        event.with_words(|row| secret.with_words(|secret| host::emit_secretly(index, row, secret)));
    }
}

fn load_all<R: Row>(words: &[u32]) -> impl Iterator<Item = R> {
    words.chunks_exact(R::WORDS).map(R::load)
}

/// Players and the outcome.
impl World {
    /// Every seat and who is in it.
    pub fn players(self) -> Vec<(Seat, Player)> {
        (0..).map(Seat).zip(players::roster()).collect()
    }

    /// What the latest player to take a seat has brought: their options, rating, party and record.
    pub fn profile(self, seat: Seat) -> Profile {
        Profile::new(profiles::get_profile(seat.0))
    }

    /// A seat's control in this frame.
    #[track_caller]
    pub fn control(self, seat: Seat, control: Control) -> ControlState {
        host::control(seat.0, index(Kind::Control, control.name))
    }

    /// Operates a control of a computer seat for this frame. A person's seat is left alone.
    #[track_caller]
    pub fn drive(self, seat: Seat, control: Control, state: ControlState) {
        host::drive(seat.0, index(Kind::Control, control.name), state);
    }

    /// Reports how much of the match has been played, from 0 to 1.
    pub fn progress(self, fraction: f32) {
        host::progress(fraction);
    }

    /// Ends the match with each team's rank: 0 for the winners, and equal for a tie.
    /// Frames still run afterwards, and the first outcome stands.
    pub fn finish(self, ranks: &[u32]) {
        referee::finish(ranks);
    }
}
