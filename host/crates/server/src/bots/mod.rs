//! The server as a bot in outside lobbies: IRC networks and Spring lobby servers.
//!
//! `bot_core` makes every decision: who is who, what they ask for, and what is said to whom. A
//! protocol adapter, `irc` or `spring`, turns received lines into `ChatEvent`s and `ChatCommand`s
//! into lines, and a `session` limits the rate at which those are sent. None of these has a socket
//! or a clock. `connection` has both, and `visits` enters each outside user into our lobby as an
//! ordinary visitor.

mod bot_core;
mod connection;
mod irc;
mod message;
mod session;
mod spring;
#[cfg(test)]
mod tests;
mod visits;

use std::convert::Infallible;

use retick_core::toml_file::FileError;
use tokio::task::JoinSet;

use crate::Config;
use crate::lobby::LobbyHandle;
use crate::quic::JoinAddressBuilder;
use crate::storage::database::Database;

/// The bots of a config, with their passwords and certificates read.
pub struct Bots(Vec<connection::BotConnection>);

impl Bots {
    pub fn new(config: &Config) -> Result<Self, FileError> {
        let connections: Vec<_> = config
            .bot
            .networks
            .iter()
            .map(connection::BotConnection::new)
            .collect::<Result<_, _>>()?;
        if !connections.is_empty() && config.public_url.is_none() {
            tracing::warn!(
                "without `public_url`, the bot's join addresses may work on this machine alone"
            );
        }
        Ok(Self(connections))
    }

    /// Keeps them connected until it is cancelled. `page` is the address of the server's page.
    pub async fn run(
        self,
        lobby: LobbyHandle,
        database: Database,
        page: String,
        addresses: JoinAddressBuilder,
    ) -> Infallible {
        let mut bots = JoinSet::new();
        let access = visits::LobbyAccess { lobby, database, page, addresses };
        for connection in self.0 {
            bots.spawn(connection.run(access.clone()));
        }
        while let Some(ended) = bots.join_next().await {
            let Err(why) = ended.unwrap_or_else(|_| Err(std::io::Error::other("it has a bug")));
            tracing::error!("a bot has stopped: {why}");
        }
        // The server carries on without its bots, so this must not return.
        std::future::pending().await
    }
}
