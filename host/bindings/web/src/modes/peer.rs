//! A peer of a server's match.

use std::sync::Arc;
use std::time::Duration;

use retick_core::content::{Content, ContentHash};
use retick_net::{Cache, Hello, PeerDriver, PeerNews, Phase};
use retick_screen::{LineState, PeerScreen};
use retick_script::Limits;
use retick_session::{Controls, Transmit};
use retick_sim::Match;
use retick_view::SceneSink;
use retick_view::protocol::{self, AssetLink};
use wasm_bindgen::JsError;

use super::Mode;
use crate::page::{Page, Request};
use crate::runtime;

/// The peer shows nothing until it has played for this long, by when its clock has settled and its
/// inputs have begun to arrive.
const SETTLING: Duration = Duration::from_millis(300);

pub struct PeerMode {
    driver: PeerDriver,
    page: Page,
    sink: Arc<dyn SceneSink>,
    screen: Option<PeerScreen>,
    playing_since: Option<Duration>,
    /// What the player holds. It is kept for when the driver begins to take controls.
    held: Controls,
    line: LineState,
}

/// The files that the page has found in its cache. It keeps those that are fetched.
struct PageCache {
    found: Content,
    page: Page,
}

impl PeerMode {
    pub fn new(page: Page, sink: Arc<dyn SceneSink>, cached: Content, now: Duration) -> Self {
        // A loop on a mispredicted frame holds the worker until its fuel is gone. A frame that
        // truly needs more than this is too slow for a page anyway.
        let mut limits = Limits::LOOSE;
        limits.fuel = 2 * Limits::DEFAULT.fuel;
        // The server knows which seat the page has, so the hello needs no token.
        let driver = PeerDriver::new(&runtime::engine(limits), Hello::spectator(), (), now)
            .of_page()
            .with_cache(PageCache { found: cached, page: page.clone() });
        let held = Controls::default();
        Self {
            driver,
            page,
            sink,
            screen: None,
            playing_since: None,
            held,
            line: LineState::default(),
        }
    }

    fn flush(&mut self) {
        while let Some(transmit) = self.driver.poll_transmit() {
            match &transmit {
                Transmit::Datagram(bytes) => self.page.datagram(bytes),
                Transmit::Message(bytes) => self.page.message(bytes),
                // The news of it follows, and ends the session.
                Transmit::Close => continue,
            }
            if let Transmit::Datagram(bytes) | Transmit::Message(bytes) = transmit {
                self.line.sent += bytes.len() as u64;
            }
        }
    }

    fn show(&mut self, news: &[PeerNews], now: Duration) {
        if self.driver.phase() != Phase::Playing {
            self.playing_since = None;
        } else if self.screen.is_none() && now >= *self.playing_since.get_or_insert(now) + SETTLING
        {
            // The server has the assets at these addresses already.
            let assets = Box::new(|game: &Match| AssetLink::all(game.launch()));
            self.screen = PeerScreen::new(&self.driver, self.line, self.sink.clone(), assets, now);
        }
        if let Some(screen) = &mut self.screen {
            screen.update(&self.driver, self.line, news, now);
        }
    }
}

impl Mode for PeerMode {
    fn handle_request(&mut self, _: Duration, request: Request) {
        let Request::Input { held, presses, seen, .. } = request else { return };
        let mut controls = protocol::controls(held, presses, seen);
        PeerScreen::correct_seen(self.screen.as_ref(), &mut controls);
        self.held.held.clone_from(&controls.held);
        // Until the peer has taken over, the page sends its presses to the server.
        let _ = self.driver.handle_controls(&controls);
    }

    fn handle_datagram(&mut self, now: Duration, bytes: &[u8]) {
        self.line.received += bytes.len() as u64;
        self.driver.handle_datagram(now, bytes);
    }

    fn handle_message(&mut self, now: Duration, bytes: &[u8]) {
        self.line.received += bytes.len() as u64;
        self.driver.handle_message(now, bytes);
    }

    fn update(&mut self, now: Duration) -> Result<(), JsError> {
        if self.screen.is_none() {
            // Its first input replaces the page's own, and must not let go of a key.
            let _ = self.driver.handle_controls(&self.held);
        }
        let news = self.driver.update(now)?;
        self.flush();
        if self.driver.is_desynced() {
            return Err(JsError::new("it went out of sync with the server"));
        }
        if let Phase::Closed(reason) = self.driver.phase() {
            return Err(reason.into());
        }
        self.show(&news, now);
        Ok(())
    }

    fn deadline(&self) -> Option<Duration> {
        self.driver.deadline()
    }
}

impl Cache for PageCache {
    fn get(&mut self, hash: ContentHash) -> Option<Arc<[u8]>> {
        self.found.get(hash).cloned()
    }

    fn put(&mut self, hash: ContentHash, bytes: &Arc<[u8]>) {
        self.page.file(&hash.to_string(), bytes);
    }
}
