//! Declaring a script: its systems, abilities, controls, parameters and assets.

use crate::bindings::declarations::{self, Column, Manifest, Powers};
use crate::common::{AIM, Actor, Body, Owner, Position, Remember, Verdict};
use crate::registry::{Kind, Names};
use crate::runner::Runner;
use crate::view::{self, Asset};
use crate::{
    Caster, Component, Components, Control, Effect, Event, Keep, Kept, Parameter, ParameterType,
    Query, Row, Stage, Tuple, World, caster, keep,
};

/// Collects what a script declares.
pub struct Rules {
    manifest: Manifest,
    names: Names,
    runners: Vec<Runner>,
}

impl Rules {
    /// Adds a system, which runs once in every frame, in [`Stage::Act`] unless it says otherwise.
    ///
    /// It is a `fn(World)`, or a `fn(World, &mut Query<…>)` to iterate over a tuple. Whatever else
    /// it touches is declared on the result.
    pub fn system<Shape>(&mut self, name: &str, system: impl IntoSystem<Shape>) -> System<'_> {
        let (columns, runner) = system.into_system(self);
        self.runners.push(runner);
        self.manifest.systems.push(declarations::System {
            name: name.into(),
            stage: Stage::Act,
            after: Vec::new(),
            before: Vec::new(),
            columns,
            reads: Vec::new(),
            writes: Vec::new(),
            posts: Vec::new(),
            handles: Vec::new(),
            observes: Vec::new(),
            powers: Powers::empty(),
        });
        System { rules: self }
    }

    /// Adds an ability: a system, named after its control, that runs `cast` for each [`Actor`]
    /// whose seat operates the control while it is neither casting it nor cooling down.
    ///
    /// The cast is dropped if the entity is destroyed or stops being an actor, and when a live swap
    /// replaces the script. It may read
    /// [`Position`], [`Owner`], [`Body`] and [`Actor`]; the rest is declared on the result.
    pub fn ability<Cast>(&mut self, control: Control, cast: fn(Caster) -> Cast) -> System<'_>
    where
        Cast: Future<Output = ()> + 'static,
    {
        self.control(AIM).control(control);
        let timers: &'static str = format!("ability.{}", control.name).leak();
        let index = self.declare_component::<caster::Timers>(timers);
        let mut system = self.system(control.name, caster::system(control, timers, cast));
        system.declaration().writes.push(index);
        system.reads::<(Position, Body)>()
    }

    /// Declares a control. Players see the controls in this order.
    pub fn control(&mut self, control: Control) -> &mut Self {
        self.declare_control(control);
        self
    }

    /// Declares a parameter.
    pub fn parameter<T: ParameterType>(&mut self, parameter: Parameter<T>) -> &mut Self {
        self.names.intern(Kind::Parameter, parameter.name, || {
            self.manifest.parameters.push(parameter.declaration())
        });
        self
    }

    /// Declares private state that the script's next version takes over in a live swap.
    pub fn keep<T: Keep + Default>(&mut self, kept: &'static Kept<T>) -> &mut Self {
        keep::register(kept);
        self
    }

    /// Declares images, sounds and data files, so that they travel with the match.
    pub fn assets(&mut self, assets: &[Asset]) -> &mut Self {
        self.manifest.assets.extend(assets.iter().map(|asset| asset.file_name().into()));
        self
    }

    /// Declares a cosmetic event of your own. Those of [`view`] need no declaring.
    pub fn event<E: Event>(&mut self) -> &mut Self {
        self.names.intern(Kind::Event, E::NAME, || {
            self.manifest
                .events
                .push(declarations::Event { name: E::NAME.into(), fields: zeroed_fields::<E>() });
        });
        self
    }

    pub(crate) fn new() -> Self {
        let manifest = Manifest {
            components: Vec::new(),
            rewound: Vec::new(),
            effects: Vec::new(),
            events: Vec::new(),
            controls: Vec::new(),
            parameters: Vec::new(),
            assets: Vec::new(),
            systems: Vec::new(),
        };
        let mut rules = Self { manifest, names: Names::default(), runners: Vec::new() };
        view::declare_events(&mut rules);
        rules
    }

    pub(crate) fn finish(mut self) -> (Manifest, Names, Vec<Runner>) {
        for (runner, system) in self.runners.iter_mut().zip(&self.manifest.systems) {
            runner.declared_as(system);
        }
        (self.manifest, self.names, self.runners)
    }

    pub(crate) fn declare_component<C: Component>(&mut self, name: &'static str) -> u32 {
        self.names.intern(Kind::Component, name, || {
            let fields = C::default().with_words(|initial| fields(C::FIELDS, initial));
            self.manifest.components.push(declarations::Component {
                name: name.into(),
                fields,
                singleton: C::SINGLETON,
            });
        })
    }

    fn declare_control(&mut self, control: Control) -> u32 {
        self.names.intern(Kind::Control, control.name, || {
            self.manifest.controls.push(control.declaration())
        })
    }

    fn declare_effect<E: Effect>(&mut self) -> u32 {
        // A script hears verdicts in order to change records.
        if E::NAME == Verdict::NAME {
            self.event::<Remember>();
        }
        self.names.intern(Kind::Effect, E::NAME, || {
            let fields = zeroed_fields::<E>();
            self.manifest.effects.push(declarations::Effect {
                name: E::NAME.into(),
                fields,
                budget: E::BUDGET,
            });
        })
    }
}

fn zeroed_fields<R: Row>() -> Vec<declarations::Field> {
    fields(R::FIELDS, &vec![0; R::WORDS])
}

fn fields(layout: &[(&str, crate::FieldKind, usize)], initial: &[u32]) -> Vec<declarations::Field> {
    let mut words = initial.iter().copied();
    let field = |&(name, kind, size): &(&str, _, _)| declarations::Field {
        name: name.into(),
        kind,
        initial: words.by_ref().take(size).collect(),
    };
    layout.iter().map(field).collect()
}

/// The system just added: its place in the frame, and what it may touch. The host enforces both.
pub struct System<'a> {
    rules: &'a mut Rules,
}

impl System<'_> {
    /// Runs it in this part of the frame.
    pub fn stage(mut self, stage: Stage) -> Self {
        self.declaration().stage = stage;
        self
    }

    /// Runs it after another script's system, named `SCRIPT.NAME`. One that is not in the match is
    /// ignored. Within a stage, a script's own systems run in the order that they were added.
    pub fn after(mut self, system: &str) -> Self {
        self.declaration().after.push(system.into());
        self
    }

    /// Runs it before another system of its stage, named as for [`after`](Self::after).
    pub fn before(mut self, system: &str) -> Self {
        self.declaration().before.push(system.into());
        self
    }

    /// Lets it read these components of any entity.
    pub fn reads<C: Components>(mut self) -> Self {
        let mut indexes = Vec::new();
        C::declare(self.rules, &mut indexes);
        self.declaration().reads.extend(indexes);
        self
    }

    /// Lets it read these components now and as a player saw them, through [`World::get_seen`].
    pub fn rewinds<C: Components>(self) -> Self {
        let mut indexes = Vec::new();
        C::declare(self.rules, &mut indexes);
        self.rules.manifest.rewound.extend(indexes);
        self.reads::<C>()
    }

    /// Lets it read, set and remove these components of any entity.
    pub fn writes<C: Components>(mut self) -> Self {
        let mut indexes = Vec::new();
        C::declare(self.rules, &mut indexes);
        self.declaration().writes.extend(indexes);
        self
    }

    /// Lets it create entities, and write these components.
    pub fn spawns<C: Components>(self) -> Self {
        self.grant(Powers::SPAWN).writes::<C>()
    }

    /// Lets it destroy entities.
    pub fn despawns(self) -> Self {
        self.grant(Powers::DESPAWN)
    }

    /// Lets it post an effect.
    pub fn posts<E: Effect>(mut self) -> Self {
        let index = self.rules.declare_effect::<E>();
        self.declaration().posts.push(index);
        self
    }

    /// Runs it in [`Stage::Adjust`], where [`World::handle`] changes or cancels an effect.
    pub fn adjusts<E: Effect>(self) -> Self {
        self.handles::<E>().stage(Stage::Adjust)
    }

    /// Runs it in [`Stage::Resolve`] as the one system that carries out an effect, through
    /// [`World::handle`].
    pub fn resolves<E: Effect>(self) -> Self {
        self.handles::<E>().stage(Stage::Resolve)
    }

    /// Lets it read what was applied of an effect. In [`Stage::React`] that is this frame's.
    pub fn observes<E: Effect>(mut self) -> Self {
        let index = self.rules.declare_effect::<E>();
        self.declaration().observes.push(index);
        self
    }

    /// Runs it in [`Stage::Input`], where it may operate the controls of computer seats.
    pub fn drives(self) -> Self {
        self.grant(Powers::DRIVE).stage(Stage::Input)
    }

    /// Lets it report progress and end the match. Only a variant script may.
    pub fn referees(self) -> Self {
        self.grant(Powers::REFEREE)
    }

    /// Skips it in frames in which its [`Query`] has no entity. The host then saves the call.
    pub fn needs_rows(mut self) -> Self {
        self.runner().needs_rows = true;
        self
    }

    /// Skips it in frames in which it has no effect to adjust, resolve or observe. The host then
    /// saves the call.
    pub fn needs_effects(mut self) -> Self {
        self.runner().needs_effects = true;
        self
    }

    /// Skips it in frames in which no seat operates any of these controls, which it declares. The
    /// host then saves the call.
    pub fn needs_controls(mut self, controls: &[Control]) -> Self {
        for control in controls {
            let index = self.rules.declare_control(*control);
            self.runner().needed_controls.push(index);
        }
        self
    }

    fn handles<E: Effect>(mut self) -> Self {
        let index = self.rules.declare_effect::<E>();
        self.declaration().handles.push(index);
        self
    }

    fn grant(mut self, power: Powers) -> Self {
        self.declaration().powers |= power;
        self
    }

    fn runner(&mut self) -> &mut Runner {
        self.rules.runners.last_mut().expect("a `System` follows the adding of one")
    }

    fn declaration(&mut self) -> &mut declarations::System {
        self.rules.manifest.systems.last_mut().expect("a `System` follows the adding of one")
    }
}

/// A `fn(World)` or a `fn(World, &mut Query<…>)`, or a closure like them.
pub trait IntoSystem<Shape> {
    #[doc(hidden)]
    fn into_system(self, rules: &mut Rules) -> (Vec<Column>, Runner);
}

impl<F: FnMut(World) + 'static> IntoSystem<()> for F {
    fn into_system(mut self, _: &mut Rules) -> (Vec<Column>, Runner) {
        let body = move |_, _: &mut [u32]| self(World::NOW);
        (Vec::new(), Runner::new(&[], Box::new(body)))
    }
}

impl<T: Tuple + 'static, F: FnMut(World, &mut Query<T>) + 'static> IntoSystem<Query<T>> for F {
    fn into_system(mut self, rules: &mut Rules) -> (Vec<Column>, Runner) {
        let body = move |entities, tuple: &mut [u32]| {
            Query::lend(entities, tuple, |query| self(World::NOW, query));
        };
        (T::declare(rules), Runner::new(T::COLUMNS, Box::new(body)))
    }
}

/// The tuple of every ability.
pub type Actors = (&'static Actor, &'static Owner);
