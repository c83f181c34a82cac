//! The server as a bot in outside lobbies.
//!
//! The `clerk` decides everything: who is who, what they ask for, and what is said to whom. A dialect, `irc` or `spring`,
//! turns lines into what is `Heard` and `Speech` into lines, and a `session` paces them. None of these has a socket or
//! a clock. The `link` has, and makes a visit to the lobby for each of the clerk's people.

mod clerk;
mod irc;
mod link;
mod message;
mod pace;
mod session;
mod spring;
#[cfg(test)]
mod tests;
mod visits;

use std::convert::Infallible;

use tokio::task::JoinSet;

use super::Config;
use super::door::Signpost;
use super::lobby::LobbyHandle;
use crate::FileError;

/// The bots of a config, with their passwords and certificates read.
pub struct Bots(Vec<link::Link>);

impl Bots {
    pub fn new(config: &Config) -> Result<Self, FileError> {
        let links: Vec<_> = config.bot.networks.iter().map(link::Link::new).collect::<Result<_, _>>()?;
        if !links.is_empty() && config.public_url.is_none() {
            tracing::warn!("without `public_url`, the bot's join addresses may work on this machine alone");
        }
        Ok(Self(links))
    }

    /// Keeps them connected until it is cancelled. `page` is the address of the server's page.
    pub async fn run(self, lobby: LobbyHandle, page: String, signpost: Signpost) -> Infallible {
        let (mut bots, office) = (JoinSet::new(), visits::Office { lobby, page, signpost });
        for link in self.0 {
            bots.spawn(link.run(office.clone()));
        }
        while let Some(ended) = bots.join_next().await {
            let Err(why) = ended.unwrap_or_else(|_| Err("it has a bug".into()));
            tracing::error!("a bot has stopped: {why}");
        }
        std::future::pending().await
    }
}
