//! When one page is sent a scene.

use std::sync::Arc;
use std::time::Instant;

use retick_core::log::{Choice, Seat};
use retick_view::{Scene, SceneEncoder, Update};

use super::SceneFeed;
use super::window::Window;

/// Follows a match's scenes for one page, at that page's pace.
pub struct Viewer {
    feed: SceneFeed,
    encoder: SceneEncoder,
    window: Window,
    /// Tells the publisher that this page wants views.
    wants_views: Option<Arc<()>>,
    /// Tells it that they should have the game's own components.
    wants_own_components: Option<Arc<()>>,
}

impl Viewer {
    /// A page without a seat only watches.
    pub fn new(mut feed: SceneFeed, seat: Option<Seat>) -> Self {
        feed.scenes.mark_changed();
        let wants_views = feed.views_wanted.upgrade();
        let encoder = SceneEncoder::new(seat);
        Self { feed, encoder, window: Window::default(), wants_views, wants_own_components: None }
    }

    pub fn seat(&self) -> Option<Seat> {
        self.encoder.seat()
    }

    /// See [`SceneEncoder::interpret`].
    pub fn interpret(&self, choice: Choice) -> Option<Choice> {
        self.encoder.interpret(choice)
    }

    /// The newest scene, whether or not the page has it.
    pub fn scene(&self) -> Option<Arc<Scene>> {
        self.feed.scenes.borrow().clone()
    }

    /// See [`SceneEncoder::include_own_components`].
    pub fn include_own_components(&mut self) {
        self.wants_own_components = self.feed.own_components_wanted.upgrade();
        self.encoder.include_own_components();
        self.feed.scenes.mark_changed();
    }

    /// Sends only the set-up and the status from now on.
    pub fn stop_views(&mut self) {
        self.wants_views = None;
        self.encoder.stop_views();
    }

    /// Sends views again, of which the first is whole.
    pub fn restart_views(&mut self) {
        self.wants_views = self.feed.views_wanted.upgrade();
        self.encoder.restart_views();
        self.feed.scenes.mark_changed();
    }

    pub fn acknowledge(&mut self) {
        self.window.acknowledge(Instant::now());
        // A scene that was skipped may be the last for a while, as when a match is paused.
        if self.scene().is_some_and(|scene| !self.encoder.has_sent(&scene)) {
            self.feed.scenes.mark_changed();
        }
    }

    pub fn is_halted(&self) -> bool {
        self.scene().is_some_and(|scene| scene.status.recovery.halt.is_some())
    }

    /// Waits for a new scene that the page is ready for. It is safe to cancel.
    pub async fn ready(&mut self) {
        while self.feed.scenes.changed().await.is_ok() {
            if !self.window.is_full(Instant::now()) {
                return;
            }
        }
        // The match has gone, so no scene will come.
        std::future::pending().await
    }

    /// What brings the page up to the newest scene, if there is one.
    pub fn catch_up(&mut self) -> Option<Update> {
        let scene = self.feed.scenes.borrow_and_update().clone()?;
        let update = self.encoder.update(scene);
        if let Some(view) = &update.view {
            self.window.send(view.len(), Instant::now());
        }
        Some(update)
    }
}
