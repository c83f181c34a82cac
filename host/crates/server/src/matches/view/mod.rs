//! The way of a match's scenes from its thread to its pages' sockets.
//!
//! A publisher sends scenes to a [`SceneFeed`], and never waits. Each page has a [`Viewer`], which
//! takes the newest scene whenever that page is ready for one.

mod viewer;
mod window;

use std::sync::{Arc, Weak};

use retick_view::{Demand, Scene, SceneSink};
use tokio::sync::watch;
pub use viewer::Viewer;

/// The newest scene of a match, once there is one.
#[derive(Clone)]
pub struct SceneFeed {
    scenes: watch::Receiver<Option<Arc<Scene>>>,
    views_wanted: Weak<()>,
    own_components_wanted: Weak<()>,
}

/// The other end of a [`SceneFeed`].
pub type SceneSender = Arc<dyn SceneSink>;

struct Channel {
    scenes: watch::Sender<Option<Arc<Scene>>>,
    /// Each viewer that wants views holds a clone.
    views_wanted: Arc<()>,
    /// So does each that wants the game's own components in them.
    own_components_wanted: Arc<()>,
}

/// The caller keeps the first feed, and clones that for viewers.
pub fn channel() -> (SceneSender, SceneFeed) {
    let (sender, scenes) = watch::channel(None);
    let channel = Channel {
        scenes: sender,
        views_wanted: Arc::default(),
        own_components_wanted: Arc::default(),
    };
    let views_wanted = Arc::downgrade(&channel.views_wanted);
    let own_components_wanted = Arc::downgrade(&channel.own_components_wanted);
    (Arc::new(channel), SceneFeed { scenes, views_wanted, own_components_wanted })
}

impl SceneSink for Channel {
    fn replace(&self, scene: Option<Arc<Scene>>) {
        self.scenes.send_replace(scene);
    }

    fn demand(&self) -> Demand {
        if Arc::strong_count(&self.views_wanted) > 1 {
            Demand::Views
        } else if self.scenes.receiver_count() > 1 {
            Demand::Status
        } else {
            Demand::Nothing
        }
    }

    fn wants_own_components(&self) -> bool {
        Arc::strong_count(&self.own_components_wanted) > 1
    }
}
