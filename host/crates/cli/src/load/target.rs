//! The server under load. Every address that a player connects to comes from here, and is on
//! loopback.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use retick_core::text::printable;
use retick_net::quic::JoinAddress;
use retick_tls::trust::Trust;
use url::Url;

use crate::http_client;
use retick_client::online::typed_url::TypedUrl;

const HTTP_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_ANSWER_BYTES: u64 = 10 << 20;

/// A server or a node, at a loopback address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(SocketAddr);

impl Target {
    /// Accepts only `localhost` and loopback addresses. No name is looked up, since the answer
    /// could change.
    pub(crate) fn new(url: &str) -> Result<Self> {
        let expected = || {
            format!(
                "`{}` is not a server's page, such as http://127.0.0.1:7450",
                printable(url, 80)
            )
        };
        let url = TypedUrl::parse(&url.to_ascii_lowercase()).ok().with_context(expected)?;
        ensure!(
            url.scheme().is_none_or(|scheme| scheme == "http"),
            "only plain http is spoken here"
        );
        let host = url.host();
        let ip = loopback(host).with_context(|| {
            format!("load is sent only to this machine, as 127.0.0.1 or [::1], and not to `{host}`")
        })?;
        Ok(Self(SocketAddr::new(ip, url.port())))
    }

    pub(crate) fn address(self) -> SocketAddr {
        self.0
    }

    /// A server that names its public host in a join address is still reached on loopback.
    pub(crate) fn join_address(self, given: &str) -> Result<JoinAddress> {
        let mut address: JoinAddress =
            given.parse().context("the server gave a bad join address")?;
        address.host = loopback(&address.host).unwrap_or(self.0.ip()).to_string();
        Ok(address)
    }

    /// The same holds for the WebSocket of a node, which speaks plainly to its own machine even if
    /// it has a certificate.
    pub(crate) fn node(self, url: &str) -> Result<Self> {
        let url = Url::parse(url).context("the server gave a bad address for a node")?;
        let ip = url.host_str().and_then(loopback).unwrap_or(self.0.ip());
        Ok(Self(SocketAddr::new(ip, url.port_or_known_default().unwrap_or(80))))
    }

    pub(crate) fn get(self, route: &str) -> Result<String> {
        // A proxy or a redirect could lead the request off this machine.
        let client = http_client::direct(Trust::nobody()).build()?;
        let response = client.get(format!("{self}{route}")).timeout(HTTP_TIMEOUT).send()?;
        let mut text = String::new();
        response.error_for_status()?.take(MAX_ANSWER_BYTES).read_to_string(&mut text)?;
        Ok(text)
    }

    /// There are none if the server does not show them.
    pub(crate) fn metrics(self) -> BTreeMap<String, f64> {
        let figure = |line: &str| {
            let (name, value) = line.split_once(' ')?;
            Some((name.into(), value.parse().ok()?))
        };
        // This is called inside the runtime, where reqwest's blocking client may otherwise panic.
        let text = tokio::task::block_in_place(|| self.get("metrics"));
        text.unwrap_or_default().lines().filter_map(figure).collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "http://{}/", self.0)
    }
}

/// The host's address, if it is on loopback.
fn loopback(host: &str) -> Option<IpAddr> {
    if host.eq_ignore_ascii_case("localhost") {
        return Some(Ipv4Addr::LOCALHOST.into());
    }
    host.trim_matches(['[', ']']).parse().ok().filter(IpAddr::is_loopback)
}

/// These only read text, and open no socket.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_is_a_target() {
        let read = |url| {
            Target::new(url).map(|target| target.0.to_string()).map_err(|error| error.to_string())
        };
        for (url, address) in [
            (" HTTP://LocalHost:81/#seat=x ", "127.0.0.1:81"),
            ("127.0.0.2", "127.0.0.2:7450"),
            ("http://[::1]", "[::1]:80"),
        ] {
            assert_eq!(read(url).as_deref(), Ok(address));
        }
        for url in [
            "192.0.2.1:7450",
            "http://[2001:db8::1]:1",
            "127.0.0.1.invalid",
            "http://127.0.0.1@a.invalid:1",
        ] {
            assert!(
                read(url).unwrap_err().starts_with("load is sent only to this machine"),
                "{url}"
            );
        }
        assert!(
            ["", "127.0.0.1:65536", "https://127.0.0.1"].into_iter().all(|url| read(url).is_err())
        );
    }

    #[test]
    fn a_server_cannot_lead_players_elsewhere() {
        let target = Target::new("127.0.0.1:1").unwrap();
        for (host, used) in
            [("play.invalid", "127.0.0.1"), ("192.0.2.1", "127.0.0.1"), ("127.0.0.3", "127.0.0.3")]
        {
            assert_eq!(
                target.node(&format!("ws://{host}:2/ws")).unwrap().0.to_string(),
                format!("{used}:2")
            );
            let pin = retick_net::quic::Pin::of(b"");
            let given = JoinAddress::new(host.into(), 2, "m".into(), pin);
            let mut expected = given.clone();
            expected.host = used.into();
            assert_eq!(target.join_address(&given.to_string()).unwrap(), expected);
        }
    }
}
