//! A server's page, and the connections that a client opens to it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use retick_core::disk::write_durably;
use retick_core::text::printable;
use retick_lobby::protocol::KEY_HEADER;
use retick_tls::trust::{Secured, Trust};
use serde_json::Value;
use tungstenite::HandshakeError;
use tungstenite::protocol::WebSocketConfig;
use url::ParseError;

use super::typed_url::TypedUrl;

const KEY_FILE: &str = "player.key";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(4);
/// A server pings a waiting socket much more often than this.
pub(super) const IO_TIMEOUT: Duration = Duration::from_secs(15);
/// How many of a host's IP addresses are tried.
const MAX_ADDRESSES: usize = 4;
const MAX_ANSWER_BYTES: u64 = 8 << 20;

/// A blocking WebSocket to a server's lobby.
pub type Socket = tungstenite::WebSocket<Box<dyn Transport>>;

/// A connection to a server, with or without TLS.
pub trait Transport: Read + Write + Send {
    fn tcp(&self) -> &TcpStream;
}

impl Transport for TcpStream {
    fn tcp(&self) -> &TcpStream {
        self
    }
}

impl Transport for Secured<TcpStream> {
    fn tcp(&self) -> &TcpStream {
        &self.sock
    }
}

/// A secret by which a lobby can know a new player.
pub fn random_key() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(anyhow::Error::msg)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

/// Sends a request with its `type`, which is not among the fields of the lobby's own structs.
pub fn send(socket: &mut Socket, kind: &str, mut request: Value) -> tungstenite::Result<()> {
    request["type"] = kind.into();
    socket.send(tungstenite::Message::text(request.to_string()))
}

/// The next message, or none if the socket's read timeout passes first.
pub fn try_read(socket: &mut Socket) -> tungstenite::Result<Option<tungstenite::Message>> {
    use ErrorKind::{Interrupted, TimedOut, WouldBlock};
    match socket.read() {
        Err(tungstenite::Error::Io(error))
            if matches!(error.kind(), WouldBlock | TimedOut | Interrupted) =>
        {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The address of a server's page, with the codes of the link that it came from.
pub struct ServerUrl {
    host: String,
    /// `HOST:PORT`.
    authority: String,
    /// The certificates to trust, if the server speaks HTTPS.
    trust: Option<Trust>,
    /// The path that comes before the routes, behind a proxy.
    prefix: String,
    parameters: HashMap<String, String>,
}

impl ServerUrl {
    /// Without a scheme, the port defaults to a Retick server's. `trust` is a PEM file.
    pub fn new(url: &str, trust: Option<&Path>) -> Result<Self> {
        const EXPECTED: &str = "give a server's page as http://HOST:PORT or https://HOST, \
                                or a join address as retick://…";
        let url = match TypedUrl::parse(url) {
            Ok(url) => url,
            Err(ParseError::InvalidPort) => bail!("the address needs a port up to 65535"),
            Err(_) => bail!(EXPECTED),
        };
        let trust = match url.scheme() {
            None | Some("http") => None,
            Some("https") => Some(Trust::new(trust)?),
            Some(_) => bail!(EXPECTED),
        };
        Ok(Self {
            host: url.host().into(),
            authority: format!("{}:{}", url.host(), url.port()),
            trust,
            prefix: url.path().trim_end_matches('/').into(),
            parameters: url.parameters().collect(),
        })
    }

    /// The page's URL. The player's key is derived from it, so its form must not change: it always
    /// has a port and ends in a slash.
    pub fn url(&self) -> String {
        let scheme = if self.trust.is_some() { "https" } else { "http" };
        format!("{scheme}://{}{}/", self.authority, self.prefix)
    }

    /// `HOST:PORT`.
    pub fn authority(&self) -> &str {
        &self.authority
    }

    /// A parameter of the link that was given, such as a party's code.
    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters.get(name).cloned()
    }

    /// The secret by which this server knows the player. It is derived from one in the data folder
    /// and from the server's URL, so that no server can pose as the player on another.
    pub fn player_key(&self, data: &Path) -> Result<String> {
        let path = data.join(KEY_FILE);
        if !path.exists() {
            let secret = random_key()?;
            if let Err(error) = write_durably(&path, secret.as_bytes()) {
                tracing::warn!(
                    "servers will take you for a newcomer next time: {}: {error}",
                    path.display()
                );
                // A secret that is used only once needs no derivation.
                return Ok(secret);
            }
        }
        let mut secret = Vec::new();
        File::open(&path)
            .and_then(|file| file.take(1024).read_to_end(&mut secret))
            .with_context(|| path.display().to_string())?;
        let secret = secret.trim_ascii();
        ensure!(secret.len() >= 32, "{} holds no key; delete it to get a new one", path.display());
        let key = blake3::derive_key("retick player key", secret);
        Ok(blake3::keyed_hash(&key, self.url().to_lowercase().as_bytes()).to_string())
    }

    /// Opens the lobby's WebSocket.
    pub fn open_socket(&self) -> Result<Socket> {
        let Self { authority, prefix, .. } = self;
        let stream = self.connect()?;
        let config = WebSocketConfig::default().max_message_size(Some(MAX_ANSWER_BYTES as usize));
        // The stream has TLS already if the server needs it, so the scheme is always `ws`.
        let url = format!("ws://{authority}{prefix}/ws");
        let status = match tungstenite::client::client_with_config(url, stream, Some(config)) {
            Ok((socket, _)) => return Ok(socket),
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer))) => answer.status(),
            // On a blocking stream this means that a read timed out.
            Err(HandshakeError::Interrupted(_)) => bail!("no answer from {authority}"),
            Err(error) => bail!("{authority}{prefix} is not a Retick server's page: {error}"),
        };
        match status.as_u16() {
            503 => bail!("{authority} has as many connections as it allows"),
            429 => bail!(
                "{authority} has had as many connections from your address as it allows; \
                 try again soon"
            ),
            300..400 => bail!("{authority}{prefix} points elsewhere; it may want https://"),
            _ => bail!("{authority}{prefix} is not a Retick server's page: it answered `{status}`"),
        }
    }

    /// Gets a route's JSON as the player with this key, whatever the answer's status.
    pub fn get_json(&self, route: &str, key: &str) -> Result<Value> {
        let Self { authority, prefix, .. } = self;
        // HTTP/1.0 is answered without chunks, and the answer ends with the connection.
        let request = format!(
            "GET {prefix}/{route} HTTP/1.0\r\nHost: {authority}\r\n{KEY_HEADER}: {key}\r\n\r\n"
        );
        let mut stream = self.connect()?;
        let mut answer = Vec::new();
        let exchanged = stream
            .write_all(request.as_bytes())
            .and_then(|()| stream.take(MAX_ANSWER_BYTES).read_to_end(&mut answer));
        // Some proxies close without ending TLS first. An answer that is cut short fails as JSON.
        if let Err(error) = exchanged
            && error.kind() != ErrorKind::UnexpectedEof
        {
            return Err(error).context(format!("no answer from {authority}"));
        }
        ensure!(!answer.is_empty(), "{authority} closed the connection without an answer");

        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, ""));
        let status = printable(head.lines().next().unwrap_or_default(), 80);
        serde_json::from_str(body).map_err(|_| {
            anyhow!("{authority}{prefix} is not a Retick server's page: it answered `{status}`")
        })
    }

    fn connect(&self) -> Result<Box<dyn Transport>> {
        let authority = &self.authority;
        let addresses = authority
            .to_socket_addrs()
            .with_context(|| format!("cannot find the server {authority}"))?;
        // A name such as `localhost` has several addresses, and the server may listen on only one.
        let mut outcome = Err(ErrorKind::NotFound.into());
        for address in addresses.take(MAX_ADDRESSES) {
            outcome = TcpStream::connect_timeout(&address, CONNECT_TIMEOUT);
            if outcome.is_ok() {
                break;
            }
        }
        let stream = outcome.with_context(|| {
            format!("cannot reach {authority}; check that the server is running")
        })?;
        stream.set_read_timeout(Some(IO_TIMEOUT))?;
        stream.set_write_timeout(Some(IO_TIMEOUT))?;
        let Some(trust) = &self.trust else { return Ok(Box::new(stream)) };
        Ok(Box::new(trust.secure(&self.host, stream).with_context(|| self.url())?))
    }
}
