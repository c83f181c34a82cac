//! How any [`Match`](retick_sim::Match) gets to pages. It knows nothing of drawing, of sockets, or of
//! who steps the match.
//!
//! Whoever steps the match owns a [`ScenePublisher`], which copies what pages may see into a
//! [`Scene`] and never waits. Each page has a [`SceneEncoder`], which encodes the newest scene as
//! what has changed, whenever that page is ready for one.

mod aliases;
mod delta;
mod encoder;
mod packer;
pub mod protocol;
mod publisher;
mod rows;
mod scene;

pub use encoder::{SceneEncoder, Update};
pub use publisher::{Demand, Results, SceneOverride, ScenePublisher, SceneSink};
pub use rows::is_well_known;
pub use scene::Scene;
