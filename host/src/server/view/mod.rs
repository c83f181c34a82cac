//! How any [`Match`](crate::Match) gets to pages. It knows nothing of drawing, of the queue, or of
//! who steps the match.
//!
//! Whoever steps the match owns a [`Stage`], which publishes scenes to a [`Feed`] and never waits.
//! Each page has a [`Viewer`], which encodes the newest scene whenever that page is ready for one.

mod delta;
mod scene;
mod stage;
mod viewer;
mod window;

use std::sync::Arc;

use tokio::sync::watch;

pub use scene::is_well_known;
pub use stage::{Cast, Results, Stage};
pub use viewer::Viewer;

/// The newest scene of a match, once there is one.
pub type Feed = watch::Receiver<Option<Arc<scene::Scene>>>;

/// The other end of a [`Feed`].
pub type Outlet = watch::Sender<Option<Arc<scene::Scene>>>;

pub fn channel() -> (Outlet, Feed) {
    watch::channel(None)
}
