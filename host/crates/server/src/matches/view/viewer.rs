//! What one page has been sent, and what it is to be sent next.

use std::sync::Arc;
use std::time::Instant;

use axum::extract::ws::Message;
use retick_core::log::Seat;
use retick_view::Rows;

use super::SceneFeed;
use super::scene::Scene;
use super::window::Window;
use crate::http::protocol::{MatchStatus, Reply};

/// Turns a match's scenes into the messages for one page.
pub struct Viewer {
    feed: SceneFeed,
    seat: Option<Seat>,
    sent: Option<Arc<Scene>>,
    /// The part of its columns that this seat may see.
    sent_columns: Vec<Arc<Rows>>,
    window: Window,
}

impl Viewer {
    /// A page without a seat only watches.
    pub fn new(mut feed: SceneFeed, seat: Option<Seat>) -> Self {
        feed.mark_changed();
        Self { feed, seat, sent: None, sent_columns: Vec::new(), window: Window::default() }
    }

    pub fn acknowledge(&mut self) {
        self.window.acknowledge(Instant::now());
        // A scene that was skipped may be the last for a while, as when a match is paused.
        if self.feed.borrow().as_ref().map(Arc::as_ptr) != self.sent.as_ref().map(Arc::as_ptr) {
            self.feed.mark_changed();
        }
    }

    pub fn is_halted(&self) -> bool {
        self.feed.borrow().as_ref().is_some_and(|scene| scene.status.recovery.halt.is_some())
    }

    /// Waits for a new scene that the page is ready for. It is safe to cancel.
    pub async fn ready(&mut self) {
        while self.feed.changed().await.is_ok() {
            if !self.window.is_full(Instant::now()) {
                return;
            }
        }
        // The match has gone, so no scene will come.
        std::future::pending().await
    }

    /// The messages that bring the page up to the newest scene. All of them must be sent.
    pub fn catch_up(&mut self) -> Vec<Message> {
        let Some(scene) = self.feed.borrow_and_update().clone() else { return Vec::new() };
        // A new set-up makes the page start afresh, as if it had been sent nothing.
        let before = self.sent.take().filter(|sent| Arc::ptr_eq(&sent.setup, &scene.setup));
        let mut messages = Vec::new();
        if before.is_none() {
            self.sent_columns.clear();
            messages.push(Reply::Match { seat: self.seat, setup: &scene.setup }.to_message());
        }
        if before.as_ref().is_none_or(|before| !Arc::ptr_eq(&before.status, &scene.status)) {
            let read = before
                .as_ref()
                .and_then(|before| before.status.lines.last())
                .map_or(0, |line| line.number);
            let mut status = MatchStatus::clone(&scene.status);
            status.lines.retain(|line| {
                // An older line for this seat was an answer to the page before.
                let is_current = before.is_some() || line.is_about_return();
                line.number > read && line.to.is_none_or(|to| is_current && Some(to) == self.seat)
            });
            messages.push(Reply::Status(&status).to_message());
        }
        // A page that has just arrived is not shown what happened before it did.
        let shown =
            before.as_ref().unwrap_or(&scene).batches.last().map_or(0, |batch| batch.number);
        let events = scene
            .batches
            .iter()
            .filter(|batch| batch.number > shown)
            .flat_map(|batch| &batch.events);
        let columns = scene.columns_for(self.seat);
        let events: Vec<_> = events.filter(|event| event.is_for(self.seat)).collect();
        let view =
            retick_view::encode(scene.frame, scene.tick, &self.sent_columns, &columns, &events);
        self.sent_columns = columns;
        self.window.send(view.len(), Instant::now());
        messages.push(Message::binary(view));
        self.sent = Some(scene);
        messages
    }
}

#[cfg(test)]
mod tests {
    use retick_core::log::Frame;
    use retick_view::SceneEvent;

    use super::*;
    use crate::http::protocol::MatchSetup;
    use crate::matches::view::scene::Batch;

    #[test]
    fn a_page_that_skips_scenes_gets_each_event_since_it_came_once() {
        let (scene_sender, feed) = crate::matches::view::channel();
        let setup = Arc::new(MatchSetup::default());
        let status = Arc::new(MatchStatus::default());
        // Each frame has one event, whose one word is that frame.
        let batch = |frame: u32| {
            let event = SceneEvent {
                frame: Frame(frame),
                kind: 0,
                words: vec![frame.cast_signed()],
                only: None,
            };
            Arc::new(Batch { number: frame.into(), events: vec![event] })
        };
        let mut viewer = Viewer::new(feed, None);
        let mut show = |frame| {
            let setup = setup.clone();
            let status = status.clone();
            let batches = (1..=frame).map(batch).collect();
            let scene =
                Scene { setup, status, frame: Frame(frame), tick: 0, columns: Vec::new(), batches };
            scene_sender.send_replace(Some(Arc::new(scene)));
            let mut messages = viewer.catch_up();
            (messages.pop().unwrap().into_data().to_vec(), messages.len())
        };
        assert_eq!(show(1), (vec![1, 0, 0], 2));
        assert_eq!(show(4), (vec![4, 0, 0, 2, 0, 4, 1, 0, 6, 0, 0, 8], 0));
        assert_eq!(show(4), (vec![4, 0, 0], 0));
        assert_eq!(show(5), (vec![5, 0, 0, 0, 0, 10], 0));
    }
}
