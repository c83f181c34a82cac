//! A match with secrets, which no peer may run. It is played on the views that its server sends.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use retick_core::log::{Frame, Seat};
use retick_core::text::printable;
use retick_lobby::protocol::Greeting;
use retick_session::{Closed, Controls};
use retick_sim::{ControlKind, SeededInputs};
use serde::Deserialize;
use serde_json::{Value, json};
use tungstenite::Message;

use super::Arguments;
use super::ending::Ending;
use super::headless::Summary;
use super::server_url::{ServerUrl, Socket};
use crate::page_input::input_request;

/// How long a match may take to begin. The server waits a minute for its other players.
const START_TIMEOUT: Duration = Duration::from_secs(120);

/// A seat in such a match, or a place among those who watch it.
pub(crate) enum ViewLink {
    Seat { token: String },
    Watch { name: String },
}

/// Those of the server's messages that matter here.
#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Reply {
    Match {
        seat: Option<Seat>,
        controls: Vec<Control>,
        map: Terrain,
    },
    Referred {
        url: String,
        ticket: String,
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

#[derive(Deserialize)]
struct Control {
    kind: ControlKind,
}

#[derive(Deserialize)]
struct Terrain {
    size: [f32; 2],
}

impl ViewLink {
    /// What a link to a server's page leads to, if that is a match.
    pub(crate) fn of(link: &ServerUrl) -> Option<Self> {
        let seat = link.parameter("seat").map(|token| Self::Seat { token });
        seat.or_else(|| link.parameter("watch").map(|name| Self::Watch { name }))
    }

    /// Where a browser opens it.
    pub(crate) fn url(&self, server: &ServerUrl) -> String {
        let (key, value) = match self {
            Self::Seat { token } => ("seat", token),
            Self::Watch { name } => ("watch", name),
        };
        let mut fragment = url::form_urlencoded::Serializer::new(String::new());
        format!("{}#{}", server.url(), fragment.append_pair(key, value).finish())
    }

    fn request(&self) -> Value {
        match self {
            Self::Seat { token } => json!({ "type": "resume", "token": token }),
            Self::Watch { name } => json!({ "type": "watch", "name": name }),
        }
    }
}

/// Plays on seeded inputs if `--frames` asks for that. A person is sent to the server's own page,
/// as this machine would have nothing to add to its views.
pub(crate) fn play(
    arguments: &Arguments,
    server: &ServerUrl,
    greeting: Greeting,
    link: &ViewLink,
) -> Result<Option<Ending>> {
    let Some(frames) = arguments.frames else {
        tracing::info!("this match has secrets, so only its server runs it: open this address");
        writeln!(std::io::stdout(), "{}", link.url(server))?;
        return Ok(None);
    };
    let mut lobby = server.open_socket()?;
    let mut hello = json!(Greeting { native: false, ..greeting });
    hello["type"] = "hello".into();
    send(&mut lobby, &hello)?;
    send(&mut lobby, &link.request())?;
    let (summary, reason) = play_frames(arguments, lobby, frames)?;
    crate::print(&summary, arguments.json, summary.describe())?;
    Ok(Some(Ending { reason: Ok(reason), is_out_of_sync: false }))
}

fn play_frames(
    arguments: &Arguments,
    mut socket: Socket,
    frames: u32,
) -> Result<(Summary, Closed)> {
    let began = Instant::now();
    let mut summary = Summary::default();
    let mut inputs = None;
    let mut first_frame = None;
    while summary.frames < frames {
        if first_frame.is_none() && began.elapsed() > START_TIMEOUT {
            bail!("the match has not begun");
        }
        match socket.read().context("the connection to the server was lost")? {
            Message::Binary(view) => {
                // A view begins with its frame.
                let (frame, _) =
                    postcard::take_from_bytes::<Frame>(&view).context("a view is damaged")?;
                summary.frame = frame;
                summary.frames =
                    frame.since(*first_frame.get_or_insert(frame)).unwrap_or(0).min(frames);
                send(&mut socket, &json!({ "type": "ack" }))?;
                if let Some(inputs) = inputs.as_ref().filter(|_| summary.seat.is_some()) {
                    let controls = Controls::from(SeededInputs::input(inputs, Seat(0), frame));

                    send(&mut socket, &input_request(&controls, frame))?;
                }
            }
            Message::Text(text) => {
                match serde_json::from_str(&text).context("the server answered badly")? {
                    Reply::Match { seat, controls, map } => {
                        summary.seat = seat;
                        let kinds = controls.iter().map(|control| control.kind).collect();
                        inputs = Some(SeededInputs::for_one(kinds, map.size, 0));
                    }
                    Reply::Referred { url, ticket } => {
                        socket = follow_referral(arguments, socket, &url, &ticket)?
                    }
                    Reply::Ended { .. } if first_frame.is_some() => {
                        return Ok((summary, Closed::Ended));
                    }
                    Reply::Ended { reason } | Reply::Dismissed { reason } => {
                        bail!(printable(&reason, 1000))
                    }
                    Reply::Other => {}
                }
            }
            _ => {}
        }
    }
    send(&mut socket, &json!({ "type": "leave" }))?;
    // Closing with views unread would reset the connection, and could lose that request.
    let _ = socket.close(None);
    while socket.read().is_ok() {}
    Ok((summary, Closed::Quit))
}

/// Opens a socket at the node that has the match.
fn follow_referral(
    arguments: &Arguments,
    mut lobby: Socket,
    url: &str,
    ticket: &str,
) -> Result<Socket> {
    let page = url.replacen("ws", "http", 1);
    let node = ServerUrl::new(page.trim_end_matches("ws"), arguments.trust.as_deref())?;
    let mut socket = node.open_socket()?;
    send(&mut socket, &json!({ "type": "resume", "token": ticket }))?;
    // The lobby keeps the seat only while its pings are answered, which reading does.
    std::thread::spawn(move || while lobby.read().is_ok() {});
    Ok(socket)
}

fn send(socket: &mut Socket, request: &Value) -> Result<()> {
    socket.send(Message::text(request.to_string())).context("the connection to the server was lost")
}
