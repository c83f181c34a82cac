//! Write Retick game rules in Rust.
//!
//! A script is ordinary code with ordinary state. The host snapshots its memory, so statics,
//! collections and suspended futures all roll back, save and replay by themselves.
//!
//! ```
//! use retick_sdk::prelude::*;
//!
//! const BLINK: Control = Control::press("blink").label("Blink strike").keys(&["KeyF"]);
//!
//! retick_sdk::ability!(rules);
//!
//! fn rules(rules: &mut Rules) {
//!     rules.ability(BLINK, blink_strike).writes::<Position>().posts::<Hurt>();
//! }
//!
//! async fn blink_strike(me: Caster) {
//!     me.channel(millis(300)).await;
//!     me.teleport(me.aim().clamp_length_max(6.0));
//!     for foe in me.foes_within(2.0) {
//!         me.post(Hurt { source: me.id(), target: foe, amount: 40 });
//!     }
//!     me.start_cooldown(secs(8));
//! }
//! ```
//!
//! Start at [`Rules`], which declares systems and abilities, and [`World`], which is what they can
//! do. [`common`] holds what games and add-ons share, [`view`] what the page draws, and [`physics`]
//! what drives rigid bodies. [`testing`] runs a script in plain `cargo test`.
//!
//! [`Vec2`] and the `f32` functions give the same bits on every machine: they are compiled into the
//! script, and the host makes NaNs canonical.
//!
//! What these pages show is stable, and [`Vec2`] is that of `glam`. Hidden items are for the
//! macros, so implement [`Row`] and [`Keep`] only by their derives, and no other trait but
//! [`Field`].

#![warn(missing_docs)]

extern crate self as retick_sdk;

mod bindings;
mod caster;
pub mod common;
mod control;
mod data;
mod entry;
mod game;
mod host;
mod keep;
pub mod log;
mod parameter;
pub mod physics;
mod profile;
mod query;
mod random;
mod registry;
mod rules;
mod runner;
pub mod scoring;
mod secret;
mod space;
#[cfg(not(target_arch = "wasm32"))]
pub mod testing;
mod time;
mod transfer;
pub mod view;
mod world;

pub use bindings::declarations::{FieldKind, Stage};
pub use bindings::players::{LeaveReason, Player};
pub use bindings::types::Mode;
pub use caster::Caster;
pub use control::{Control, ControlState};
pub use data::{Component, Components, Effect, Entity, Event, Field, Row, Seat, Text};
pub use game::{Game, LeavePolicy, NetMode, Recovery};
pub use glam::{Vec2, vec2};
pub use keep::{Keep, Kept};
pub use parameter::{Parameter, ParameterType};
pub use profile::{Entrant, PlayerOption, Profile};
pub use query::{Query, Tuple};
pub use random::Random;
pub use retick_derive::{Component, Effect, Event, Field, Keep};
pub use rules::{IntoSystem, Rules, System};
pub use secret::SmallSet;
pub use space::{Hit, Map, Marker, Neighbour, Rect};
pub use time::{Duration, Tick, millis, secs};
pub use world::World;

/// What nearly every script uses.
pub mod prelude {
    pub use crate::common::*;
    pub use crate::{
        Caster, Component, Control, ControlState, Duration, Effect, Entity, Entrant, Event, Field,
        Game, Keep, Kept, Mode, Parameter, PlayerOption, Query, Rules, Seat, Stage, Text, Tick,
        Vec2, World, log, millis, physics, secs, text, vec2, view,
    };
}

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::{ability, fast, keeper, scoring, variant};
    pub use crate::entry::{AbilityScript, Exports, ScoringScript, VariantScript};
    pub use crate::keep::{Part, read_field, shape_of_field, write_field};
}
