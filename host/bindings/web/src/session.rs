//! One match in the worker, with the way of its scenes to the page.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::Content;
use retick_core::log::Seat;
use retick_view::protocol::Motion;
use retick_view::{Mailbox, SceneEncoder, Update};
use wasm_bindgen::prelude::*;

use crate::modes::{Mode, PeerMode, ReplayMode, SoloMode};
use crate::page::{Page, Reply, Request};

/// A page that draws slowly gets fewer views, and not old ones.
const MAX_UNACKNOWLEDGED_VIEWS: u32 = 4;

/// Files that a session starts with.
#[wasm_bindgen]
#[derive(Default)]
pub struct Files(Content);

#[wasm_bindgen]
impl Files {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// A file is known by its hash, so a damaged one is simply never asked for.
    pub fn add(&mut self, bytes: Vec<u8>) {
        self.0.insert(bytes);
    }
}

/// Times are in milliseconds, from any fixed moment. After anything has been passed to it, and when
/// it has asked to be, call [`update`](Self::update). An error is final.
#[wasm_bindgen]
pub struct Session {
    mode: Box<dyn Mode>,
    page: Page,
    mailbox: Arc<Mailbox>,
    encoder: SceneEncoder,
    unacknowledged_views: u32,
}

#[wasm_bindgen]
impl Session {
    /// Follows a server's match, for a page that has this seat or watches.
    pub fn peer(page: Page, seat: Option<u8>, cached: Files, now: f64) -> Self {
        let mailbox = Arc::<Mailbox>::default();
        let mode = PeerMode::new(page.clone(), mailbox.clone(), cached.0, time(now));
        Self::new(Box::new(mode), page, mailbox, seat)
    }

    /// Plays a recording.
    pub fn replay(page: Page, recording: &[u8]) -> Result<Self, JsError> {
        let mailbox = Arc::<Mailbox>::default();
        let mode = ReplayMode::new(page.clone(), mailbox.clone(), recording)?;
        Ok(Self::new(Box::new(mode), page, mailbox, None))
    }

    /// Plays a launch file with people in so many seats, and the computer in the rest. The page is
    /// shown what the first seat sees.
    pub fn solo(
        page: Page,
        launch: &[u8],
        files: Files,
        people: usize,
        seed: u32,
    ) -> Result<Self, JsError> {
        let mailbox = Arc::<Mailbox>::default();
        let mode = SoloMode::new(&page, mailbox.clone(), launch, &files.0, people, seed.into())?;
        Ok(Self::new(Box::new(mode), page, mailbox, Some(0)))
    }

    /// Takes a request of the page, as JSON.
    pub fn request(&mut self, now: f64, json: &str) -> Result<(), JsError> {
        match serde_json::from_str(json)? {
            Request::Ack => self.unacknowledged_views = self.unacknowledged_views.saturating_sub(1),
            Request::RestartViews => self.encoder.restart(),
            Request::OwnComponents => {
                self.mailbox.include_own_components();
                self.encoder.include_own_components();
            }
            Request::Motion { motion: Motion::Choose { choice } } => {
                if let Some(choice) = self.encoder.interpret(choice) {
                    self.mode.handle_choice(choice);
                }
            }
            request => self.mode.handle_request(time(now), request),
        }
        Ok(())
    }

    /// Takes a datagram from the server.
    pub fn datagram(&mut self, now: f64, bytes: &[u8]) {
        self.mode.handle_datagram(time(now), bytes);
    }

    /// Takes a reliable message from the server.
    pub fn message(&mut self, now: f64, bytes: &[u8]) {
        self.mode.handle_message(time(now), bytes);
    }

    /// Does what is due, and returns when to call it again if nothing arrives first.
    pub fn update(&mut self, now: f64) -> Result<Option<f64>, JsError> {
        self.mode.update(time(now))?;
        // The scene goes first, so that a page which learns that a seek is done has the frame.
        self.send_scene();
        self.mode.send_state()?;
        Ok(self.mode.deadline().map(|deadline| deadline.as_secs_f64() * 1000.0))
    }

    fn new(mode: Box<dyn Mode>, page: Page, mailbox: Arc<Mailbox>, seat: Option<u8>) -> Self {
        let encoder = SceneEncoder::new(seat.map(Seat));
        Self { mode, page, mailbox, encoder, unacknowledged_views: 0 }
    }

    fn send_scene(&mut self) {
        let scene = self.mailbox.newest().filter(|scene| !self.encoder.has_sent(scene));
        let Some(scene) = scene else { return };
        if self.unacknowledged_views >= MAX_UNACKNOWLEDGED_VIEWS {
            return;
        }
        let Update { setup, status, view } = self.encoder.update(scene);
        if let Some(setup) = &setup {
            self.page.reply(&Reply::Match { seat: self.encoder.seat(), predictable: false, setup });
        }
        if let Some(status) = &status {
            self.page.reply(&Reply::Status(status));
        }
        if let Some(view) = &view {
            self.unacknowledged_views += 1;
            self.page.view(view);
        }
    }
}

fn time(milliseconds: f64) -> Duration {
    Duration::from_micros((milliseconds * 1000.0) as u64)
}
