//! Gets a join address from a server: by waiting in its queue, or from its list of matches.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::extract::Query;
use axum::http::Uri;
use retick_core::disk::write_durably;
use retick_core::text::printable;
use retick_lobby::protocol::{Greeting, PlayRequest};
use retick_net::quic::JoinAddress;
use retick_server::{Config, KEY_HEADER, random_word};
use retick_tls::trust::Trust;
use serde_json::{Value, json};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{HandshakeError, Message};

use crate::join::lobby_proxy::{Socket, Wire};

const KEY_FILE: &str = "player.key";
const CONNECT_TIME_OUT: Duration = Duration::from_secs(4);
/// A server pings a waiting socket much more often.
const SILENCE: Duration = Duration::from_secs(15);
const REDIAL_PAUSE: Duration = Duration::from_millis(500);
const REDIAL_TIME: Duration = Duration::from_secs(60);
const EXPLAIN_EVERY: Duration = Duration::from_secs(10);
const MAX_ANSWER_BYTES: u64 = 8 << 20;

pub struct ServerUrl {
    /// `HOST:PORT`.
    server: String,
    /// Whom to believe, if the server speaks HTTPS.
    trust: Option<Trust>,
    /// What comes before the routes, behind a proxy.
    prefix: String,
    parameters: HashMap<String, String>,
}

impl ServerUrl {
    /// Without a scheme, the port defaults to the server's own.
    pub fn new(url: &str, trust: Option<&Path>) -> Result<Self> {
        const EXPECTED: &str = "give a server's page as http://HOST:PORT or https://HOST, or a join address as retick://…";
        let (url, fragment) = url.trim().split_once('#').unwrap_or((url.trim(), ""));
        let uri: Uri = url.parse().ok().context(EXPECTED)?;
        let usual_port = match uri.scheme_str() {
            None => Config::default().listen.port(),
            Some("http") => 80,
            Some("https") => 443,
            Some(_) => bail!(EXPECTED),
        };
        let authority =
            uri.authority().filter(|authority| !authority.host().is_empty()).context(EXPECTED)?;
        let port =
            if authority.as_str() == authority.host() { Some(usual_port) } else { uri.port_u16() };
        let server = format!(
            "{}:{}",
            authority.host(),
            port.context("the address needs a port up to 65535")?
        );
        // A link has its codes in the fragment, which is written like a query, or in the query
        // itself.
        let query: Uri = format!("/?{}&{fragment}", uri.query().unwrap_or_default())
            .parse()
            .ok()
            .context(EXPECTED)?;
        let Query(parameters) = Query::try_from_uri(&query).ok().context(EXPECTED)?;
        let trust = (uri.scheme_str() == Some("https")).then(|| Trust::new(trust)).transpose()?;
        Ok(Self { server, trust, prefix: uri.path().trim_end_matches('/').into(), parameters })
    }

    pub fn url(&self) -> String {
        format!(
            "http{}://{}{}/",
            if self.trust.is_some() { "s" } else { "" },
            self.server,
            self.prefix
        )
    }

    /// The secret by which this server knows the player. Each server gets another, made from one in
    /// the data folder.
    pub fn key(&self, data: &Path) -> Result<String> {
        let path = data.join(KEY_FILE);
        if !path.exists() {
            let secret = random_word(32).map_err(anyhow::Error::msg)?;
            if let Err(error) = write_durably(&path, secret.as_bytes()) {
                tracing::warn!(
                    "servers will take you for a newcomer next time: {}: {error}",
                    path.display()
                );
                return Ok(secret);
            }
        }
        let mut secret = Vec::new();
        (File::open(&path).and_then(|file| file.take(1024).read_to_end(&mut secret)))
            .with_context(|| path.display().to_string())?;
        ensure!(
            secret.trim_ascii().len() >= 32,
            "{} holds no key; delete it to get a new one",
            path.display()
        );
        let key = blake3::derive_key("retick player key", secret.trim_ascii());
        Ok(blake3::keyed_hash(&key, self.url().to_lowercase().as_bytes()).to_string())
    }

    /// Waits in the queue for a seat. If the server restarts meanwhile, the time that has been
    /// waited is kept.
    pub fn book(&self, mut greeting: Greeting, application: &PlayRequest) -> Result<JoinAddress> {
        let mut socket = self.socket()?;
        tracing::info!("waiting in the queue of {}", self.server);
        loop {
            if let Some(address) = self.wait(&mut socket, &mut greeting, application)? {
                return Ok(address);
            }
            ensure!(
                greeting.slot.is_some(),
                "{} closed the connection without an answer",
                self.server
            );
            tracing::warn!("the connection to {} was lost; trying again", self.server);
            let lost_at = Instant::now();
            socket = loop {
                std::thread::sleep(REDIAL_PAUSE);
                match self.socket() {
                    Err(_) if lost_at.elapsed() < REDIAL_TIME => {}
                    outcome => break outcome?,
                }
            };
        }
    }

    /// It gives nothing if the connection is lost.
    fn wait(
        &self,
        socket: &mut Socket,
        greeting: &mut Greeting,
        ticket: &PlayRequest,
    ) -> Result<Option<JoinAddress>> {
        // A connection that has failed shows in the next read.
        let send = |socket: &mut Socket, kind: &str, mut request: Value| {
            request["type"] = kind.into();
            let _ = socket.send(Message::text(request.to_string()));
        };
        send(socket, "hello", json!(greeting));
        let party = self.parameter("party").map(|code| code.trim().to_lowercase());
        let mut is_greeted = false;
        let mut is_in_party = false;
        let mut is_queued = false;
        let mut explained_at = Instant::now();
        while let Ok(message) = socket.read() {
            let reply: Value =
                serde_json::from_str(message.to_text().unwrap_or_default()).unwrap_or_default();
            let text = |key: &str| printable(reply[key].as_str().unwrap_or_default(), 1000);
            match reply["type"].as_str().unwrap_or_default() {
                "you" if !is_greeted => {
                    greeting.slot = reply["slot"].as_u64().and_then(|slot| slot.try_into().ok());
                    is_greeted = true;
                    is_queued = reply["queued"] == true;
                    let action = if party.is_some() { "join" } else { "leave" };
                    send(socket, "party", json!({ "action": action, "code": party }));
                }
                "party"
                    if party.is_some() && reply["party"]["code"].as_str() == party.as_deref() =>
                {
                    is_in_party = true
                }
                "party" if is_in_party => bail!("you are no longer in the party"),
                "note" if is_greeted && party.is_some() && !is_in_party => bail!(text("text")),
                "ready-check" => send(socket, "ready", json!({ "ready": true })),
                "note" => tracing::info!("{}", text("text")),
                "standing" if explained_at.elapsed() >= EXPLAIN_EVERY => {
                    tracing::info!("{}", text("reason"));
                    explained_at = Instant::now();
                }
                "refused" | "dismissed" => bail!("refused by the server: {}", text("reason")),
                "booked" => return self.address_in(&reply).map(Some),
                _ => {}
            }
            if is_greeted
                && party.is_some() == is_in_party
                && !std::mem::replace(&mut is_queued, true)
            {
                send(socket, "play", json!(ticket));
            }
        }
        Ok(None)
    }

    /// A parameter of the link that was given, such as a party's code.
    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters.get(name).cloned()
    }

    pub fn socket(&self) -> Result<Socket> {
        let Self { server, prefix, .. } = self;
        let stream = self.connect()?;
        let config = WebSocketConfig::default().max_message_size(Some(MAX_ANSWER_BYTES as usize));
        match tungstenite::client::client_with_config(
            format!("ws://{server}{prefix}/ws"),
            stream,
            Some(config),
        ) {
            Ok((socket, _)) => Ok(socket),
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer)))
                if answer.status() == 503 =>
            {
                bail!("{server} has as many connections as it allows")
            }
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer)))
                if answer.status() == 429 =>
            {
                bail!(
                    "{server} has had as many connections from your address as it allows; try again soon"
                )
            }
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer)))
                if answer.status().is_redirection() =>
            {
                bail!("{server}{prefix} points elsewhere; it may want https://")
            }
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer))) => {
                bail!(
                    "{server}{prefix} is not a Retick server's page: it answered `{}`",
                    answer.status()
                )
            }
            Err(HandshakeError::Interrupted(_)) => bail!("no answer from {server}"),
            Err(error) => bail!("{server}{prefix} is not a Retick server's page: {error}"),
        }
    }

    /// Comes in and goes again, after which a private server knows the key.
    fn enter(&self, greeting: &Greeting) -> Result<()> {
        let mut socket = self.socket()?;
        let mut hello = json!(greeting);
        hello["type"] = "hello".into();
        let silent = || format!("{} closed the connection without an answer", self.server);
        socket.send(Message::text(hello.to_string())).with_context(silent)?;
        loop {
            let message = socket.read().with_context(silent)?;
            let reply: Value =
                serde_json::from_str(message.to_text().unwrap_or_default()).unwrap_or_default();
            let reason = printable(reply["reason"].as_str().unwrap_or_default(), 1000);
            match reply["type"].as_str().unwrap_or_default() {
                "you" => return Ok(()),
                "dismissed" => bail!("refused by the server: {reason}"),
                _ => {}
            }
        }
    }

    pub fn newest_match(&self, greeting: &Greeting, variant: Option<&str>) -> Result<JoinAddress> {
        let key = greeting.key.as_deref().unwrap_or_default();
        let mut answer = self.get("matches", key)?;
        if answer["error"].is_string() {
            self.enter(greeting)?;
            answer = self.get("matches", key)?;
        }
        let is_wanted = |listing: &&Value| {
            variant.is_none_or(|wanted| {
                listing["variant"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(wanted))
            })
        };
        let newest =
            answer["matches"].as_array().and_then(|matches| matches.iter().rfind(is_wanted));
        let of =
            variant.map(|variant| format!(" of `{}`", printable(variant, 80))).unwrap_or_default();
        self.address_in(
            newest.with_context(|| format!("{} has no match{of} to watch", self.server))?,
        )
    }

    fn address_in(&self, answer: &Value) -> Result<JoinAddress> {
        answer["address"]
            .as_str()
            .unwrap_or_default()
            .parse()
            .with_context(|| format!("{} answered badly", self.server))
    }

    /// HTTP/1.0 is answered without chunks, and the answer ends with the connection.
    fn get(&self, route: &str, key: &str) -> Result<Value> {
        let Self { server, prefix, .. } = self;
        let mut stream = self.connect()?;
        let mut answer = Vec::new();
        let request = format!(
            "GET {prefix}/{route} HTTP/1.0\r\nHost: {server}\r\n{KEY_HEADER}: {key}\r\n\r\n"
        );
        (stream.write_all(request.as_bytes()))
            .and_then(|()| stream.take(MAX_ANSWER_BYTES).read_to_end(&mut answer))
            // Some proxies close without ending TLS first, and JSON shows by itself whether it is
            // whole.
            .or_else(
                |error| if error.kind() == ErrorKind::UnexpectedEof { Ok(0) } else { Err(error) },
            )
            .with_context(|| format!("no answer from {server}"))?;
        ensure!(!answer.is_empty(), "{server} closed the connection without an answer");
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, ""));
        let status = printable(head.lines().next().unwrap_or_default(), 80);
        serde_json::from_str(body).map_err(|_| {
            anyhow!("{server}{prefix} is not a Retick server's page: it answered `{status}`")
        })
    }

    fn connect(&self) -> Result<Box<dyn Wire>> {
        let found = self
            .server
            .to_socket_addrs()
            .with_context(|| format!("cannot find the server {}", self.server))?;
        let mut outcome = Err(ErrorKind::NotFound.into());
        for address in found.take(4) {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME_OUT));
        }
        let stream = outcome.with_context(|| {
            format!("cannot reach {}; check that the server is running", self.server)
        })?;
        stream.set_read_timeout(Some(SILENCE))?;
        stream.set_write_timeout(Some(SILENCE))?;
        let Some(trust) = &self.trust else { return Ok(Box::new(stream)) };
        let host = self.server.rsplit_once(':').map_or("", |(host, _)| host);
        Ok(Box::new(trust.secure(host, stream).with_context(|| self.url())?))
    }
}
