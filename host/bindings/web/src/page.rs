//! What passes between a session and the page.

use retick_core::log::{Frame, Seat};
use retick_screen::replay::{Playback, ReplayCommand};
use retick_view::protocol::{MatchSetup, MatchStatus, Motion, PageAction};
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// Takes a session's output. The bytes that it is given are only lent.
    #[derive(Clone)]
    pub type Page;

    #[wasm_bindgen(method, js_name = reply)]
    fn reply_json(this: &Page, json: &str);

    #[wasm_bindgen(method)]
    pub fn view(this: &Page, bytes: &[u8]);

    /// For the server.
    #[wasm_bindgen(method)]
    pub fn datagram(this: &Page, bytes: &[u8]);

    /// For the server, reliably.
    #[wasm_bindgen(method)]
    pub fn message(this: &Page, bytes: &[u8]);

    /// A file that the page should have: a peer's for its cache, and otherwise an asset to show.
    #[wasm_bindgen(method)]
    pub fn file(this: &Page, hash: &str, bytes: &[u8]);
}

impl Page {
    pub fn reply(&self, reply: &Reply<'_>) {
        self.reply_json(&serde_json::to_string(reply).expect("replies have only text keys"));
    }
}

/// Those of the server's requests that a session answers.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Request {
    Input {
        held: Vec<PageAction>,
        presses: Vec<PageAction>,
        seen: Frame,
        /// Where several people share the page, whose input it is.
        seat: Option<Seat>,
    },
    Motion {
        motion: Motion,
    },
    Replay(ReplayCommand),
    Ack,
    RestartViews,
    OwnComponents,
}

/// Those of the server's replies that a session gives.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Reply<'a> {
    Match {
        seat: Option<Seat>,
        predictable: bool,
        #[serde(flatten)]
        setup: &'a MatchSetup,
    },
    Status(&'a MatchStatus),
    Playback(&'a Playback),
}
