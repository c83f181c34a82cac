//! How any [`Match`](retick_sim::Match) gets to pages. It knows nothing of drawing, of sockets, or of
//! who steps the match.
//!
//! Whoever steps the match owns a [`ScenePublisher`], which copies what pages may see into a
//! [`Scene`] and never waits. Each page has a [`SceneEncoder`], which encodes the newest scene as
//! what has changed, whenever that page is ready for one. A [`Decoder`] reads that.

mod aliases;
mod decoder;
mod delta;
mod encoder;
mod layout;
mod mailbox;
mod packer;
pub mod protocol;
mod publisher;
mod rows;
mod scene;

pub use decoder::{DecodeError, Decoder, View, ViewEvent};
pub use encoder::{SceneEncoder, Update};
pub use mailbox::Mailbox;
pub use packer::{Packer, unpack_float};
pub use publisher::{Demand, Results, SceneOverride, ScenePublisher, SceneSink};
pub use rows::{Rows, is_well_known};
pub use scene::Scene;
