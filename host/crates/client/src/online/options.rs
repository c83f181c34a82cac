//! What a player asks of a server.

use std::path::{Path, PathBuf};

use anyhow::Result;
use retick_lobby::protocol::{Greeting, PlayRequest, TicketForm};
use retick_net::quic::ClientOptions;
use retick_queue::{OptionsByVariant, Order};

use super::server_url::{ServerUrl, random_key};

/// How to [join](crate::Client::join) a server. The default takes any game at once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JoinOptions {
    /// The name that others see. If it is empty, the player keeps their last one.
    pub name: String,
    /// Which games will do, and how long to wait for a better one.
    pub order: Order,
    /// What the player has picked for the options of each game, such as a role or a deck.
    pub picks: OptionsByVariant,
    /// The server's invite code, if it asks for one.
    pub invite: Option<String>,
    /// A folder for the player's identity, fetched files and saves. Without one, the player is a
    /// newcomer each time.
    pub data: Option<PathBuf>,
    /// A PEM file with the server's private certificate for HTTPS, or its issuer's.
    pub trust: Option<PathBuf>,
    /// Watches the newest match, of the order's first variant if it has one, in place of queueing.
    pub spectate: bool,
    /// Runs no scripts on this machine, and so predicts nothing.
    pub views_only: bool,
}

impl Default for JoinOptions {
    fn default() -> Self {
        Self {
            name: String::new(),
            order: TicketForm::default().into_order(std::time::Duration::ZERO),
            picks: OptionsByVariant::new(),
            invite: None,
            data: None,
            trust: None,
            spectate: false,
            views_only: false,
        }
    }
}

impl JoinOptions {
    pub(super) fn request(&self) -> PlayRequest {
        let ticket = TicketForm { options: self.picks.clone(), ..self.order.clone().into() };
        PlayRequest { name: self.name.clone(), variant: None, ticket }
    }
}

/// The greeting of a player who keeps their identity in a folder, if anywhere.
pub fn greeting(server: &ServerUrl, data: Option<&Path>, invite: Option<&str>) -> Result<Greeting> {
    Ok(Greeting {
        key: Some(data.map_or_else(random_key, |data| server.player_key(data))?),
        invite: invite.map(str::to_owned).or_else(|| server.parameter("invite")),
        native: true,
        ..Greeting::default()
    })
}

/// The options of a peer that keeps its files in a folder, if anywhere.
pub fn peer_options(data: Option<&Path>) -> ClientOptions {
    let mut options = ClientOptions::default();
    options.cache = data.map(|data| data.join("cache"));
    options.data = data.map(Path::to_owned);
    options
}
