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
