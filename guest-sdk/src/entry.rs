//! The exports of the three worlds, and the macros that hook a script up to them.

#![allow(missing_docs)]

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;

use crate::bindings::declarations::Manifest;
use crate::bindings::types::Value;
use crate::bindings::{buffer_call, definition, handover, matchmaking, scorer, systems};
use crate::game::Divide;
use crate::runner::Runner;
use crate::scoring::Attribute;
use crate::{Entrant, Game, Profile, Rules, keep, log, parameter, registry, transfer};

/// Makes this crate an ability script, given a `fn(&mut Rules)` that declares it.
#[macro_export]
macro_rules! ability {
    ($rules:path) => {
        $crate::__export!(ability::export_ability, AbilityScript { const RULES: fn(&mut $crate::Rules) = $rules; });
        $crate::__export!(fast::export_fast, AbilityScript { const RULES: fn(&mut $crate::Rules) = $rules; });
        $crate::__export!(keeper::export_keeper, AbilityScript { const RULES: fn(&mut $crate::Rules) = $rules; });
    };
}

/// Makes this crate a variant script, given a `fn(&mut Rules)` that declares it and a
/// `fn() -> Result<Game, String>` that defines its game. The second may read parameters.
#[macro_export]
macro_rules! variant {
    ($rules:path, $define:path) => {
        $crate::ability!($rules);
        $crate::__export!(variant::export_variant, VariantScript {
            const RULES: fn(&mut $crate::Rules) = $rules;
            const DEFINE: fn() -> Result<$crate::Game, String> = $define;
        });
    };
}

/// Makes this crate a scoring script, given a `fn() -> Vec<Attribute>`.
#[macro_export]
macro_rules! scoring {
    ($attributes:path) => {
        $crate::__export!(scoring::export_scoring, ScoringScript {
            const ATTRIBUTES: fn() -> Vec<$crate::scoring::Attribute> = $attributes;
        });
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export {
    ($world:ident::$export:ident, $role:ident { $($item:tt)* }) => {
        #[allow(dead_code)]
        const _: () = {
            struct Script;
            impl $crate::__private::$role for Script { $($item)* }
            type Exports = $crate::__private::Exports<Script>;
            // A native linker refuses the export names, and unit tests have no use for them.
            #[cfg(target_arch = "wasm32")]
            $crate::__private::$world::$export!(Exports with_types_in $crate::__private::$world);
        };
    };
}

pub trait AbilityScript {
    const RULES: fn(&mut Rules);
}

pub trait VariantScript {
    const RULES: fn(&mut Rules);
    const DEFINE: fn() -> Result<Game, String>;
}

pub trait ScoringScript {
    const ATTRIBUTES: fn() -> Vec<Attribute>;
}

pub struct Exports<S>(PhantomData<S>);

thread_local! {
    static RUNNERS: RefCell<Option<Vec<Runner>>> = const { RefCell::new(None) };
    /// Set by `get-terms`, which the host calls before `divide`.
    static DIVIDE: Cell<Option<Divide>> = const { Cell::new(None) };
}

fn declare(describe: fn(&mut Rules)) -> (Manifest, Vec<Runner>) {
    log::report_panics();
    let mut rules = Rules::new();
    describe(&mut rules);
    let (manifest, names, runners) = rules.finish();
    registry::install(names);
    (manifest, runners)
}

/// Lends the script's systems. It is declared first, if this is its first call.
fn with_runners<S: AbilityScript, R>(work: impl FnOnce(&mut [Runner]) -> R) -> R {
    RUNNERS.with_borrow_mut(|runners| work(runners.get_or_insert_with(|| declare(S::RULES).1)))
}

impl<S: AbilityScript> systems::Guest for Exports<S> {
    fn describe() -> Manifest {
        declare(S::RULES).0
    }

    fn run(system: u32, tick: u32, entities: Vec<u32>, columns: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        with_runners::<S, _>(|runners| runners[system as usize].run_plain(tick, &entities, columns))
    }
}

impl<S: AbilityScript> buffer_call::Guest for Exports<S> {
    fn reserve(words: u32) -> u32 {
        transfer::reserve(words as usize) as u32
    }

    fn run_in_buffer(system: u32, tick: u32, entities: u32, input: u32) -> u32 {
        with_runners::<S, _>(|runners| {
            let runner = &mut runners[system as usize];
            let entities = entities as usize;
            let tuple_words = runner.tuple_words(entities);
            let run = |tuple: &mut [u32]| runner.run(tick, entities, tuple);
            transfer::call(tuple_words, input as usize, run) as u32
        })
    }
}

impl<S: AbilityScript> handover::Guest for Exports<S> {
    fn save() -> Vec<handover::Item> {
        with_runners::<S, _>(|_| ());
        keep::save()
    }

    fn load(items: Vec<handover::Item>) {
        with_runners::<S, _>(|_| ());
        keep::load(&items);
    }
}

fn define<S: VariantScript>(parameters: Vec<Value>) -> Result<Game, String> {
    declare(S::RULES);
    parameter::provide(parameters);
    S::DEFINE()
}

impl<S: VariantScript> definition::Guest for Exports<S> {
    fn define(parameters: Vec<Value>) -> Result<definition::Game, String> {
        define::<S>(parameters).map(|game| game.definition)
    }
}

impl<S: VariantScript> matchmaking::Guest for Exports<S> {
    fn get_terms(parameters: Vec<Value>) -> matchmaking::Terms {
        let game = define::<S>(parameters).expect("these parameters have made a game before");
        DIVIDE.set(game.divide);
        let options = game.options.into_iter().map(|option| option.0).collect();
        matchmaking::Terms { options, divides: game.divide.is_some() }
    }

    fn divide(teams: Vec<u32>, entrants: Vec<matchmaking::Entrant>) -> Result<Vec<u32>, String> {
        let divide = DIVIDE.get().expect("the terms have said that the game divides");
        let entrant = |raw: matchmaking::Entrant| Entrant {
            profile: Profile::new(raw.profile),
            team: raw.team,
        };
        let entrants: Vec<_> = entrants.into_iter().map(entrant).collect();
        divide(&teams, &entrants)
    }
}

impl<S: ScoringScript> scorer::Guest for Exports<S> {
    fn attributes() -> Vec<scorer::Attribute> {
        log::report_panics();
        S::ATTRIBUTES().iter().map(Attribute::declaration).collect()
    }

    fn rate(
        attribute: u32,
        condition: scorer::Condition,
        candidates: Vec<scorer::Candidate>,
    ) -> Vec<f32> {
        log::report_panics();
        let attribute = &S::ATTRIBUTES()[attribute as usize];
        candidates.iter().map(|candidate| attribute.rate(&condition, candidate)).collect()
    }
}
