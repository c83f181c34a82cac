//! The three things that a session can be: a peer, a replay, or a match with no server.

mod peer;
mod replay;
mod solo;

use std::time::Duration;

pub use peer::PeerMode;
pub use replay::ReplayMode;
use retick_core::log::Choice;
use retick_sim::Match;
use retick_view::protocol::AssetLink;
pub use solo::SoloMode;
use wasm_bindgen::JsError;

use crate::page::{Page, Request};

/// Runs a match, and publishes scenes of it.
pub trait Mode {
    fn handle_request(&mut self, now: Duration, request: Request);

    /// Only a match with no server takes these. Otherwise they go to the server.
    fn handle_choice(&mut self, _choice: Choice) {}

    fn handle_datagram(&mut self, _now: Duration, _bytes: &[u8]) {}

    fn handle_message(&mut self, _now: Duration, _bytes: &[u8]) {}

    fn update(&mut self, now: Duration) -> Result<(), JsError>;

    /// Sends the page what it must learn after the scene of the latest update.
    fn send_state(&mut self) -> Result<(), JsError> {
        Ok(())
    }

    fn deadline(&self) -> Option<Duration>;
}

/// Gives the page a match's assets, where no server has them.
fn hand_over_assets(page: &Page, game: &Match) -> Vec<AssetLink> {
    let links = AssetLink::all(game.launch());
    for link in &links {
        if let Some(bytes) = game.content().get(link.hash) {
            page.file(&link.hash.to_string(), bytes);
        }
    }
    links
}
