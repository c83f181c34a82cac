//! A game's way into a match, whether that runs on this machine, on a peer or only on a server.
//!
//! Each of those gives views, as a server gives a page. So one path leads from all of them to the
//! screen, and a game cannot come to depend on where its match runs.
//!
//! ```text
//!   local match ─┐
//!   peer ────────┼─► views ─► timeline ─► picture
//!   server ──────┘            which two   what has changed, and where things are between the two
//! ```

mod changes;
mod client;
mod error;
mod local;
#[cfg(feature = "online")]
pub mod online;
mod peer_viewer;
mod picture;
mod placement;
mod reader;
mod timeline;

pub use changes::Changes;
pub use client::{Client, Stage};
pub use error::ClientError;
pub use peer_viewer::PeerViewer;
pub use picture::Picture;
pub use placement::Placed;
pub use retick_view::protocol::{LineKind, MessageLine};
