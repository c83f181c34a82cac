//! Gets a join address from a server: by waiting in its queue, or from its list of matches.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use retick_core::text::printable;
use retick_lobby::protocol::Greeting;
use retick_lobby::protocol::PlayRequest;
use retick_net::quic::JoinAddress;
use serde_json::{Value, json};
use tungstenite::Message;

use super::server_url::{self, ServerUrl, Socket};
use super::view_link::ViewLink;

pub(super) const RECONNECT_INTERVAL: Duration = Duration::from_millis(500);
pub(super) const RECONNECT_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const LEAVE_TIMEOUT: Duration = Duration::from_secs(1);

/// Who waits in the queue.
pub trait Waiter {
    /// Takes the latest reason why there is no match yet.
    fn explain(&mut self, reason: &str);

    /// It is asked about once a second.
    fn has_given_up(&self) -> bool {
        false
    }
}

/// How a match is joined.
pub enum WayIn {
    Peer(JoinAddress),
    Views(ViewLink),
}

impl WayIn {
    /// What a server has given as a match's address. A match with secrets has a link to its page.
    pub fn read(address: &str) -> Result<Self> {
        let Some((_, fragment)) = address.split_once('#').filter(|_| address.starts_with("http"))
        else {
            return Ok(Self::Peer(address.parse()?));
        };
        // Only the fragment counts, since a server may not know the name by which it was reached.
        let link = ServerUrl::new(&format!("http://server/#{fragment}"), None)?;
        ViewLink::of(&link).map(Self::Views).context("the link leads to no match")
    }
}

/// Waits in the queue for a seat. If the server restarts meanwhile, the player keeps their waiting
/// time.
pub fn book_seat(
    server: &ServerUrl,
    mut greeting: Greeting,
    request: &PlayRequest,
    waiter: &mut impl Waiter,
) -> Result<WayIn> {
    let authority = server.authority();
    let mut socket = server.open_socket()?;
    tracing::info!("waiting in the queue of {authority}");
    loop {
        if let Some(address) = wait_in_queue(server, &mut socket, &mut greeting, request, waiter)? {
            return Ok(address);
        }
        // The slot comes with the server's first answer. Without one there is no place to resume.
        ensure!(greeting.slot.is_some(), "{authority} closed the connection without an answer");
        tracing::warn!("the connection to {authority} was lost; trying again");
        socket = reconnect(server)?;
    }
}

/// The address for watching the server's newest match, of one variant or of any.
pub fn newest_match(
    server: &ServerUrl,
    greeting: &Greeting,
    variant: Option<&str>,
) -> Result<WayIn> {
    let key = greeting.key.as_deref().unwrap_or_default();
    let mut answer = server.get_json("matches", key)?;
    // A private server lists its matches only for a key that has entered its lobby.
    if answer["error"].is_string() {
        register_key(server, greeting)?;
        answer = server.get_json("matches", key)?;
    }
    let is_wanted = |listing: &&Value| {
        variant.is_none_or(|wanted| {
            listing["variant"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted))
        })
    };
    let newest = answer["matches"].as_array().and_then(|matches| matches.iter().rfind(is_wanted));
    let Some(newest) = newest else {
        let of = variant.map(|variant| format!(" of `{}`", printable(variant, 80)));
        bail!("{} has no match{} to watch", server.authority(), of.unwrap_or_default());
    };
    address_in(server, newest)
}

fn reconnect(server: &ServerUrl) -> Result<Socket> {
    let lost_at = Instant::now();
    loop {
        std::thread::sleep(RECONNECT_INTERVAL);
        let socket = server.open_socket();
        if socket.is_ok() || lost_at.elapsed() >= RECONNECT_TIMEOUT {
            return socket;
        }
    }
}

/// Returns `None` if the connection is lost. The slot that the server assigns is left in
/// `greeting`, for the next connection.
fn wait_in_queue(
    server: &ServerUrl,
    socket: &mut Socket,
    greeting: &mut Greeting,
    request: &PlayRequest,
    waiter: &mut impl Waiter,
) -> Result<Option<WayIn>> {
    // An error in sending is ignored, since a failed connection shows in the next read.
    let send = |socket: &mut Socket, kind, message| _ = server_url::send(socket, kind, message);
    send(socket, "hello", json!(greeting));
    let party = server.parameter("party").map(|code| code.trim().to_lowercase());
    let wants_party = party.is_some();
    let mut is_greeted = false;
    let mut is_in_party = false;
    let mut is_queued = false;
    while let Ok(message) = socket.read() {
        if waiter.has_given_up() {
            leave(socket);
            bail!("you have left the queue");
        }
        let reply = parse_reply(&message);
        let text = |key: &str| printable(reply[key].as_str().unwrap_or_default(), 1000);
        match reply["type"].as_str().unwrap_or_default() {
            "you" if !is_greeted => {
                greeting.slot = reply["slot"].as_u64().and_then(|slot| slot.try_into().ok());
                is_greeted = true;
                // After a reconnection the ticket may still be in the queue.
                is_queued = reply["queued"] == true;
                // A link without a code means playing alone, so any earlier party is left.
                let action = if wants_party { "join" } else { "leave" };
                send(socket, "party", json!({ "action": action, "code": party }));
            }
            "party" if wants_party && reply["party"]["code"].as_str() == party.as_deref() => {
                is_in_party = true;
            }
            "party" if is_in_party => bail!("you are no longer in the party"),
            // A note in place of the party says why it could not be joined.
            "note" if is_greeted && wants_party && !is_in_party => bail!(text("text")),
            "ready-check" => send(socket, "ready", json!({ "ready": true })),
            "note" => tracing::info!("{}", text("text")),
            "standing" => waiter.explain(&text("reason")),
            "refused" | "dismissed" => bail!("refused by the server: {}", text("reason")),
            "booked" => return address_in(server, &reply).map(Some),
            _ => {}
        }
        // Queueing before the party is joined could get the player a match without it.
        if is_greeted && is_in_party == wants_party && !is_queued {
            is_queued = true;
            send(socket, "play", json!(request));
        }
    }
    Ok(None)
}

/// Gives up any seat or ticket, and closes the socket.
pub(super) fn leave(socket: &mut Socket) {
    let _ = server_url::send(socket, "leave", json!({}));
    // Closing with messages unread would reset the connection, and could lose that request.
    let _ = socket.close(None);
    let _ = socket.get_ref().tcp().set_read_timeout(Some(LEAVE_TIMEOUT));
    let began = Instant::now();
    while socket.read().is_ok() && began.elapsed() < LEAVE_TIMEOUT {}
}

/// Enters the lobby and leaves at once, after which a private server knows the key.
fn register_key(server: &ServerUrl, greeting: &Greeting) -> Result<()> {
    let mut socket = server.open_socket()?;
    let closed = || format!("{} closed the connection without an answer", server.authority());
    server_url::send(&mut socket, "hello", json!(greeting)).with_context(closed)?;
    loop {
        let reply = parse_reply(&socket.read().with_context(closed)?);
        let reason = printable(reply["reason"].as_str().unwrap_or_default(), 1000);
        match reply["type"].as_str().unwrap_or_default() {
            "you" => return Ok(()),
            "dismissed" => bail!("refused by the server: {reason}"),
            _ => {}
        }
    }
}

/// A message that is not JSON, such as a ping, becomes null and so has no type.
fn parse_reply(message: &Message) -> Value {
    serde_json::from_str(message.to_text().unwrap_or_default()).unwrap_or_default()
}

fn address_in(server: &ServerUrl, answer: &Value) -> Result<WayIn> {
    let address = answer["address"].as_str().unwrap_or_default();
    WayIn::read(address).with_context(|| format!("{} answered badly", server.authority()))
}
