//! Plays [Retick](retick) matches in Bevy.
//!
//! A match's rules are scripts, and its state is theirs. This plug-in keeps a copy of that state in
//! Bevy's world for your systems to draw, and sends the player's input the other way.
//!
//! ```no_run
//! use bevy_app::prelude::*;
//! use bevy_ecs::prelude::*;
//! use bevy_retick::retick::{Engine, EngineOptions, Library, Match, MatchOptions, Seat};
//! use bevy_retick::{MirrorApp, RetickPlugin, Session, script_row};
//! use bevy_transform::prelude::*;
//!
//! script_row! {
//!     #[derive(Component)]
//!     struct Body as "body" { radius: f32 }
//! }
//!
//! fn show(bodies: Query<(&Body, &Transform)>) {
//!     for (body, transform) in &bodies {
//!         println!("a circle of {} at {}", body.radius, transform.translation);
//!     }
//! }
//!
//! let engine = Engine::new(EngineOptions::default())?;
//! let library = Library::builtin(&engine);
//! let launch = library.variant("arena")?.launch_for(2, 7)?;
//! let game = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;
//! App::new()
//!     // A game with a window has `DefaultPlugins` in place of the first.
//!     .add_plugins((bevy_time::TimePlugin, RetickPlugin))
//!     .mirror_component::<Body>()
//!     .insert_resource(Session::local(game, Some(Seat(0))))
//!     .add_systems(Update, show)
//!     .run();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | For | See |
//! |---|---|
//! | Starting, joining and leaving a match; choices and chat | [`Session`] |
//! | Components and events | [`script_row!`] and [`MirrorApp`] |
//! | Entities and where they are | [`ScriptEntity`], [`EntityMap`], [`OnMap`] and [`MapPlane`] |
//! | Controls | [`Bindings`] and [`PlayerInput`] |
//! | Reloading a mod | `ModWatcher`, with the feature `reload` |

#![warn(missing_docs)]

mod entities;
mod input;
mod keys;
mod mirror;
mod positions;
#[cfg(feature = "reload")]
mod reload;
mod row;
mod session;

use bevy_app::{App, Plugin, PreUpdate};
use bevy_ecs::prelude::*;
use bevy_input::InputSystems;

pub use entities::{EntityMap, ScriptEntity};
pub use input::{Bindings, PlayerInput};
pub use keys::InputButton;
pub use mirror::MirrorApp;
pub use positions::{MapPlane, OnMap};
#[cfg(feature = "reload")]
pub use reload::{ModReloaded, ModWatcher, ReloadError};
pub use retick;
pub use row::{FieldValue, LayoutError, RowReader, ScriptRow, WantedField};
pub use session::{ChatLine, MatchLoaded, RetickError, Session};

/// Plays the match of the [`Session`] resource, while there is one. It needs Bevy's `TimePlugin`.
pub struct RetickPlugin;

/// The plug-in's steps. They run in this order in `PreUpdate`, so `Update` sees their results.
#[derive(SystemSet, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RetickSystems {
    /// For your systems that write [`PlayerInput`]. From `Update`, it is sent one picture later.
    Input,
    /// Sends the input, moves the match on, and spawns and despawns entities.
    Advance,
    /// Copies components and positions, and writes the match's events as messages.
    Mirror,
}

impl Plugin for RetickPlugin {
    fn build(&self, app: &mut App) {
        use RetickSystems::{Advance, Input, Mirror};

        app.init_resource::<Bindings>()
            .init_resource::<EntityMap>()
            .init_resource::<MapPlane>()
            .init_resource::<PlayerInput>()
            .add_message::<ChatLine>()
            .add_message::<MatchLoaded>()
            .add_message::<RetickError>();

        let mirror = Mirror.run_if(resource_exists::<Session>);
        app.configure_sets(PreUpdate, (Input, Advance, mirror).chain().after(InputSystems));
        let advance = (input::send_controls, session::advance, entities::spawn_and_despawn);
        app.add_systems(PreUpdate, advance.chain().in_set(Advance));
        app.add_systems(PreUpdate, positions::place.in_set(Mirror));

        #[cfg(feature = "reload")]
        app.add_message::<ModReloaded>().add_systems(
            PreUpdate,
            reload::reload
                .run_if(resource_exists::<Session>)
                .run_if(resource_exists::<ModWatcher>)
                .before(Advance),
        );
    }
}
