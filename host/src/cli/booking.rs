//! Asks a server's HTTP routes for a join address.

use std::io::{Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use axum::http::Uri;
use serde_json::{Value, json};

use crate::net::quic::JoinAddress;
use crate::server::Config;
use crate::text::printable;

const CONNECT_TIME_OUT: Duration = Duration::from_secs(4);
const LIST_TIME_OUT: Duration = Duration::from_secs(10);
/// A ticket may wait for another person, or for a match to end.
const QUEUE_TIME_OUT: Duration = Duration::from_secs(3600);
const MAX_ANSWER_BYTES: u64 = 8 << 20;

pub struct Site {
    /// `HOST:PORT`.
    server: String,
    /// What comes before the routes, behind a proxy.
    prefix: String,
}

impl Site {
    /// Without a scheme, the port defaults to the server's own.
    pub fn new(url: &str) -> Result<Self> {
        const EXPECTED: &str = "give a server's page as http://HOST:PORT, or a join address as retick://…";
        let uri: Uri = url.trim().parse().ok().context(EXPECTED)?;
        let usual_port = match uri.scheme_str() {
            None => Config::default().listen.port(),
            Some("http") => 80,
            Some("https") => {
                bail!("https is not spoken here; open the page, press Play and then Native for an address")
            }
            Some(_) => bail!(EXPECTED),
        };
        let authority = uri.authority().filter(|authority| !authority.host().is_empty()).context(EXPECTED)?;
        let port = if authority.as_str() == authority.host() { Some(usual_port) } else { uri.port_u16() };
        let server = format!("{}:{}", authority.host(), port.context("the address needs a port up to 65535")?);
        Ok(Self { server, prefix: uri.path().trim_end_matches('/').into() })
    }

    pub fn book(&self, name: Option<&str>, variant: Option<&str>, wait_for_person: bool) -> Result<JoinAddress> {
        tracing::info!("waiting in the queue of {}", self.server);
        let ticket = json!({ "name": name.unwrap_or_default(), "variant": variant, "waitForPerson": wait_for_person });
        self.address_in(&self.ask("POST", "join", &ticket.to_string(), QUEUE_TIME_OUT)?)
    }

    pub fn newest_match(&self, variant: Option<&str>) -> Result<JoinAddress> {
        let answer = self.ask("GET", "matches", "", LIST_TIME_OUT)?;
        let is_wanted = |listing: &&Value| {
            variant.is_none_or(|wanted| listing["variant"].as_str().is_some_and(|it| it.eq_ignore_ascii_case(wanted)))
        };
        let newest = answer["matches"].as_array().and_then(|matches| matches.iter().rfind(is_wanted));
        let of = variant.map(|variant| format!(" of `{}`", printable(variant, 80))).unwrap_or_default();
        self.address_in(newest.with_context(|| format!("{} has no match{of} to watch", self.server))?)
    }

    fn address_in(&self, answer: &Value) -> Result<JoinAddress> {
        answer["address"]
            .as_str()
            .unwrap_or_default()
            .parse()
            .with_context(|| format!("{} answered badly", self.server))
    }

    /// HTTP/1.0 is answered without chunks, and the answer ends with the connection.
    fn ask(&self, method: &str, route: &str, body: &str, time_out: Duration) -> Result<Value> {
        let Self { server, prefix } = self;
        let (mut stream, mut answer, length) = (self.connect()?, Vec::new(), body.len());
        let request = format!(
            "{method} {prefix}/{route} HTTP/1.0\r\nHost: {server}\r\n\
            Content-Type: application/json\r\nContent-Length: {length}\r\n\r\n{body}"
        );
        (stream.set_read_timeout(Some(time_out)))
            .and_then(|()| stream.write_all(request.as_bytes()))
            .and_then(|()| stream.take(MAX_ANSWER_BYTES).read_to_end(&mut answer))
            .with_context(|| format!("no answer from {server}"))?;
        ensure!(!answer.is_empty(), "{server} closed the connection without an answer");
        let answer = String::from_utf8_lossy(&answer);
        let (head, body) = answer.split_once("\r\n\r\n").unwrap_or((&answer, ""));
        let status = printable(head.lines().next().unwrap_or_default(), 80);
        let body: Value = serde_json::from_str(body)
            .map_err(|_| anyhow!("{server}{prefix} is not a Retick server's page: it answered `{status}`"))?;
        match body["error"].as_str() {
            Some(reason) => bail!("refused by the server: {}", printable(reason, 1000)),
            None => Ok(body),
        }
    }

    fn connect(&self) -> Result<TcpStream> {
        let found = self.server.to_socket_addrs().with_context(|| format!("cannot find the server {}", self.server))?;
        let mut outcome = Err(std::io::ErrorKind::NotFound.into());
        for address in found.take(4) {
            outcome = outcome.or_else(|_| TcpStream::connect_timeout(&address, CONNECT_TIME_OUT));
        }
        outcome.with_context(|| format!("cannot reach {}; check that the server is running", self.server))
    }
}
