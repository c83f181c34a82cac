//! How any [`Match`](retick_sim::Match) gets to pages. It knows nothing of drawing, of the queue,
//! or of who steps the match.
//!
//! Whoever steps the match owns a [`ScenePublisher`], which publishes scenes to a [`SceneFeed`] and
//! never waits. Each page has a [`Viewer`], which encodes the newest scene whenever that page is
//! ready for one.

mod publisher;
mod scene;
mod viewer;
mod window;

use std::sync::Arc;

pub use publisher::{Results, SceneOverride, ScenePublisher};
use tokio::sync::watch;
pub use viewer::Viewer;

/// The newest scene of a match, once there is one.
pub type SceneFeed = watch::Receiver<Option<Arc<scene::Scene>>>;

/// The other end of a [`SceneFeed`].
pub type SceneSender = watch::Sender<Option<Arc<scene::Scene>>>;

pub fn channel() -> (SceneSender, SceneFeed) {
    watch::channel(None)
}
