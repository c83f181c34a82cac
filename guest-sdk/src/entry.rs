//! The exports of the three worlds, and the macros that hook a script up to them.

#![allow(missing_docs)]

use std::cell::RefCell;
use std::marker::PhantomData;

use crate::bindings::declarations::Manifest;
use crate::bindings::types::Value;
use crate::bindings::{definition, handover, scorer, systems};
use crate::rules::Runner;
use crate::scoring::Attribute;
use crate::{Game, Rules, keep, log, parameter, random, registry, time};

/// Makes this crate an ability script, given a `fn(&mut Rules)` that declares it.
#[macro_export]
macro_rules! ability {
    ($rules:path) => {
        $crate::__export!(ability::export_ability, AbilityScript { const RULES: fn(&mut $crate::Rules) = $rules; });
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
}

fn declare(describe: fn(&mut Rules)) -> (Manifest, Vec<Runner>) {
    log::report_panics();
    let mut rules = Rules::new();
    describe(&mut rules);
    let (manifest, names, runners) = rules.finish();
    registry::install(names);
    (manifest, runners)
}

impl<S: AbilityScript> systems::Guest for Exports<S> {
    fn describe() -> Manifest {
        declare(S::RULES).0
    }

    fn run(system: u32, tick: u32, entities: Vec<u32>, columns: Vec<Vec<u32>>) -> Vec<Vec<u32>> {
        time::begin_call(tick);
        random::begin_call();
        RUNNERS.with_borrow_mut(|runners| {
            runners.get_or_insert_with(|| declare(S::RULES).1)[system as usize](entities, columns)
        })
    }
}

impl<S: AbilityScript> handover::Guest for Exports<S> {
    fn save() -> Vec<handover::Item> {
        RUNNERS.with_borrow_mut(|runners| _ = runners.get_or_insert_with(|| declare(S::RULES).1));
        keep::save()
    }

    fn load(items: Vec<handover::Item>) {
        RUNNERS.with_borrow_mut(|runners| _ = runners.get_or_insert_with(|| declare(S::RULES).1));
        keep::load(&items);
    }
}

impl<S: VariantScript> definition::Guest for Exports<S> {
    fn define(parameters: Vec<Value>) -> Result<definition::Game, String> {
        declare(S::RULES);
        parameter::provide(parameters);
        S::DEFINE().map(|game| game.0)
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
