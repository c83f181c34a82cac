//! What one page has been sent, and what it is to be sent next.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::ws::Message;

use super::scene::Scene;
use super::{Feed, delta};
use crate::log::Seat;
use crate::server::protocol::Reply;

/// A page acknowledges each view. With this much unacknowledged it is sent nothing, and so skips
/// scenes: a slow page gets fewer views rather than old ones.
const MAX_VIEWS_IN_FLIGHT: usize = 20;
const MAX_BYTES_IN_FLIGHT: usize = 96 << 10;

pub struct Viewer {
    feed: Feed,
    seat: Option<Seat>,
    sent: Option<Arc<Scene>>,
    /// The size of each view that has not been acknowledged.
    in_flight: VecDeque<usize>,
}

impl Viewer {
    /// A page without a seat only watches.
    pub fn new(mut feed: Feed, seat: Option<Seat>) -> Self {
        feed.mark_changed();
        Self { feed, seat, sent: None, in_flight: VecDeque::new() }
    }

    pub fn acknowledge(&mut self) {
        self.in_flight.pop_front();
    }

    /// Waits until there is a new scene and the page is ready for it. It is safe to cancel.
    pub async fn ready(&mut self) {
        let full =
            self.in_flight.len() >= MAX_VIEWS_IN_FLIGHT || self.in_flight.iter().sum::<usize>() >= MAX_BYTES_IN_FLIGHT;
        if full || self.feed.changed().await.is_err() {
            std::future::pending().await
        }
    }

    /// The messages that bring the page up to the newest scene. All of them must be sent.
    pub fn catch_up(&mut self) -> Vec<Message> {
        let Some(scene) = self.feed.borrow_and_update().clone() else { return Vec::new() };
        let before = self.sent.take().filter(|sent| Arc::ptr_eq(&sent.setup, &scene.setup));
        let mut messages = Vec::new();
        if before.is_none() {
            messages.push(Reply::Match { seat: self.seat, setup: &scene.setup }.to_message());
        }
        if before.as_ref().is_none_or(|before| !Arc::ptr_eq(&before.status, &scene.status)) {
            messages.push(Reply::Status(&scene.status).to_message());
        }
        // A page that has just arrived is not shown what happened before it did.
        let shown = before.as_ref().unwrap_or(&scene).batches.last().map_or(0, |batch| batch.number);
        let events = scene.batches.iter().filter(|batch| batch.number > shown).flat_map(|batch| &batch.events);
        let view = delta::encode(before.as_deref(), &scene, events);
        self.in_flight.push_back(view.len());
        messages.push(Message::binary(view));
        self.sent = Some(scene);
        messages
    }
}

#[cfg(test)]
mod tests {
    use super::super::scene::{Batch, Happening};
    use super::*;
    use crate::log::Frame;
    use crate::server::protocol::{Setup, Status};

    #[test]
    fn a_page_that_skips_scenes_gets_each_event_since_it_came_once() {
        let (outlet, feed) = super::super::channel();
        let (setup, status) = (Arc::new(Setup::default()), Arc::new(Status::default()));
        // Each frame has one event, whose one word is that frame.
        let batch = |frame: u32| {
            let event = Happening { frame: Frame(frame), kind: 0, words: vec![frame.cast_signed()] };
            Arc::new(Batch { number: frame.into(), events: vec![event] })
        };
        let mut viewer = Viewer::new(feed, None);
        let mut show = |frame| {
            let (setup, status, batches) = (setup.clone(), status.clone(), (1..=frame).map(batch).collect());
            let scene = Scene { setup, status, frame: Frame(frame), tick: 0, columns: Vec::new(), batches };
            outlet.send_replace(Some(Arc::new(scene)));
            let mut messages = viewer.catch_up();
            (messages.pop().unwrap().into_data().to_vec(), messages.len())
        };
        assert_eq!(show(1), (vec![1, 0, 0], 2));
        assert_eq!(show(4), (vec![4, 0, 0, 2, 0, 4, 1, 0, 6, 0, 0, 8], 0));
        assert_eq!(show(4), (vec![4, 0, 0], 0));
        assert_eq!(show(5), (vec![5, 0, 0, 0, 0, 10], 0));
    }
}
