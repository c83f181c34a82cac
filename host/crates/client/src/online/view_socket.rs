//! Follows a match as a page does: on the views that a WebSocket brings.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use retick_core::log::Seat;
use retick_core::text::printable;
use retick_lobby::protocol::Greeting;
use retick_view::protocol::{MatchSetup, MatchStatus};
use serde::Deserialize;
use serde_json::json;
use tungstenite::Message;

use super::booking::{self, RECONNECT_INTERVAL, RECONNECT_TIMEOUT, Waiter};
use super::connector::{Arrival, Channels};
use super::server_url::{IO_TIMEOUT, ServerUrl, Socket, send, try_read};
use super::view_link::ViewLink;
use crate::client::LEFT;

/// One thread both reads and writes, so controls wait up to this long for each socket.
const READ_TIMEOUT: Duration = Duration::from_millis(2);

pub(super) struct ViewSocket<'a> {
    pub server: &'a ServerUrl,
    pub greeting: Greeting,
    pub link: ViewLink,
    pub trust: Option<&'a Path>,
    pub channels: &'a Channels,
}

/// The sockets of one attempt.
struct Connection {
    /// It keeps the seat only while its pings are answered, which reading does.
    lobby: Socket,
    /// The machine that has the match, if the server has several, and the stay that it was opened
    /// for.
    node: Option<(Socket, String)>,
    /// When the socket with the match last brought anything.
    heard_at: Instant,
    has_had_view: bool,
}

/// How a connection ends, unless it is lost.
enum Ending {
    Over(String),
    Refused(anyhow::Error),
}

/// Those of the server's messages that matter here.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Reply {
    Match {
        seat: Option<Seat>,
        #[serde(flatten)]
        setup: Box<MatchSetup>,
    },
    Status(Box<MatchStatus>),
    Referred {
        url: String,
        ticket: String,
        stay: String,
    },
    Ended {
        reason: String,
    },
    Dismissed {
        reason: String,
    },
    #[serde(other)]
    Other,
}

impl ViewSocket<'_> {
    /// Plays until the match ends, and returns why it has. A lost connection is made again.
    pub fn run(self) -> Result<String> {
        // When the last connection that had views was lost.
        let mut lost_at = None;
        loop {
            let ending = self.open().and_then(|mut connection| {
                let ending = self.follow(&mut connection);
                if connection.has_had_view {
                    lost_at = Some(Instant::now());
                }
                ending
            });
            match ending {
                // Without a view there never was a match to end.
                Ok(Ending::Over(why)) if lost_at.is_none() => return Err(anyhow!(why)),
                Ok(Ending::Over(why)) => return Ok(why),
                Ok(Ending::Refused(error)) => return Err(error),
                Err(error) => {
                    let has_hope = lost_at.is_some_and(|at| at.elapsed() < RECONNECT_TIMEOUT);
                    if !has_hope || self.channels.has_given_up() {
                        return Err(error.context("the connection to the server was lost"));
                    }
                    std::thread::sleep(RECONNECT_INTERVAL);
                }
            }
        }
    }

    fn open(&self) -> Result<Connection> {
        let mut lobby = open_socket(self.server)?;
        send(&mut lobby, "hello", json!(Greeting { native: false, ..self.greeting.clone() }))?;
        send(&mut lobby, "own-components", json!({}))?;
        let (kind, request) = self.link.request();
        send(&mut lobby, kind, request)?;
        // Presses from during an outage would land long after they were meant.
        self.channels.requests.try_iter().for_each(drop);
        Ok(Connection { lobby, node: None, heard_at: Instant::now(), has_had_view: false })
    }

    /// An error means that the connection is lost.
    fn follow(&self, connection: &mut Connection) -> Result<Ending> {
        while !self.channels.has_given_up() {
            for request in self.channels.requests.try_iter() {
                connection.with_match().send(Message::text(request.to_string()))?;
            }
            let beside_node =
                if connection.node.is_some() { try_read(&mut connection.lobby)? } else { None };
            let about_match = try_read(connection.with_match())?;
            if about_match.is_some() {
                connection.heard_at = Instant::now();
            }
            ensure!(connection.heard_at.elapsed() < IO_TIMEOUT, "it has fallen silent");
            for message in about_match.into_iter().chain(beside_node) {
                if let Some(ending) = self.handle(connection, message)? {
                    return Ok(ending);
                }
            }
        }
        booking::leave(&mut connection.lobby);
        Ok(Ending::Over(LEFT.into()))
    }

    fn handle(&self, connection: &mut Connection, message: Message) -> Result<Option<Ending>> {
        let arrival = match message {
            Message::Binary(view) => {
                connection.has_had_view = true;
                send(connection.with_match(), "ack", json!({}))?;
                Arrival::View(view.into())
            }
            Message::Text(text) => match serde_json::from_str(&text) {
                Ok(Reply::Match { seat, setup }) => Arrival::Setup(setup, seat),
                Ok(Reply::Status(status)) => Arrival::Status(status),
                Ok(Reply::Referred { url, ticket, stay }) => {
                    self.follow_referral(connection, &url, &ticket, stay)?;
                    return Ok(None);
                }
                Ok(Reply::Ended { reason }) => {
                    return Ok(Some(Ending::Over(printable(&reason, 1000))));
                }
                Ok(Reply::Dismissed { reason }) => {
                    let error = anyhow!("refused by the server: {}", printable(&reason, 1000));
                    return Ok(Some(Ending::Refused(error)));
                }
                Ok(Reply::Other) => return Ok(None),
                Err(error) => {
                    let error = anyhow!(error).context("the server answered badly");
                    return Ok(Some(Ending::Refused(error)));
                }
            },
            _ => return Ok(None),
        };
        // The client has gone only if it has given up, which the next turn sees.
        let _ = self.channels.arrivals.send(arrival);
        Ok(None)
    }

    /// Opens a socket at the node that has the match, unless there is one already.
    fn follow_referral(
        &self,
        connection: &mut Connection,
        url: &str,
        ticket: &str,
        stay: String,
    ) -> Result<()> {
        if connection.node.as_ref().is_some_and(|(_, known)| *known == stay) {
            return Ok(());
        }
        let page = url.replacen("ws", "http", 1);
        let node = ServerUrl::new(page.trim_end_matches("ws"), self.trust)?;
        let mut socket = open_socket(&node).context("the match's machine cannot be reached")?;
        send(&mut socket, "own-components", json!({}))?;
        send(&mut socket, "resume", json!({ "token": ticket }))?;
        connection.node = Some((socket, stay));
        connection.heard_at = Instant::now();
        Ok(())
    }
}

impl Connection {
    fn with_match(&mut self) -> &mut Socket {
        self.node.as_mut().map_or(&mut self.lobby, |(socket, _)| socket)
    }
}

fn open_socket(server: &ServerUrl) -> Result<Socket> {
    let socket = server.open_socket()?;
    socket.get_ref().tcp().set_read_timeout(Some(READ_TIMEOUT))?;
    socket.get_ref().tcp().set_nodelay(true)?;
    Ok(socket)
}
