//! Playing a match and drawing it, wherever it runs.
//!
//! A [`Client`] takes the player's controls and gives a [`Picture`]: where things are, what has
//! appeared, changed and gone, and each event once.
//!
//! ```
//! use std::time::Duration;
//!
//! use retick::client::Client;
//! use retick::{Engine, EngineOptions, Library, Match, MatchOptions, Seat};
//!
//! let engine = Engine::new(EngineOptions::default())?;
//! let library = Library::builtin(&engine);
//! let launch = library.variant("arena")?.launch_for(2, 7)?;
//! let game = Match::new(&engine, &launch, library.content(), MatchOptions::default())?;
//!
//! let mut client = Client::local(game, Some(Seat(0)));
//! for _ in 0..60 {
//!     client.update(Duration::from_millis(16))?;
//!     let Some(picture) = client.picture() else { continue };
//!     for &entity in picture.appeared() {
//!         println!("{entity} has appeared at {:?}", picture.position(entity));
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! With the feature `client`, `Client::join` gives the same for a server's match. A game with a
//! transport of its own gets the same pictures from a [`PeerViewer`].

#[cfg(feature = "client")]
pub use retick_client::online::JoinOptions;
pub use retick_client::{
    Changes, Client, ClientError, LineKind, MessageLine, PeerViewer, Picture, Placed, Stage,
};
