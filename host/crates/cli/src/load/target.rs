//! The server under load. Every address that a player connects to comes from here, and is on
//! loopback.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use retick_core::text::printable;
use retick_net::quic::JoinAddress;
use retick_server::Config;

const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target(SocketAddr);

impl Target {
    /// No name is looked up, since the answer could change.
    pub fn new(url: &str) -> Result<Self> {
        let expected = || {
            format!(
                "`{}` is not a server's page, such as http://127.0.0.1:7450",
                printable(url, 80)
            )
        };
        let uri: Uri = url.trim().to_ascii_lowercase().parse().ok().with_context(expected)?;
        ensure!(
            uri.scheme_str().is_none_or(|scheme| scheme == "http"),
            "only plain http is spoken here"
        );
        let authority = uri.authority().with_context(expected)?;
        let host = loopback(authority.host()).with_context(|| {
            format!(
                "load is sent only to this machine, as 127.0.0.1 or [::1], and not to `{}`",
                authority.host()
            )
        })?;
        let usual = if uri.scheme().is_some() { 80 } else { Config::default().listen.port() };
        let port =
            if authority.as_str() == authority.host() { Some(usual) } else { uri.port_u16() };
        Ok(Self(SocketAddr::new(host, port.with_context(expected)?)))
    }

    pub fn address(self) -> SocketAddr {
        self.0
    }

    /// A server that names its public host in a join address is still reached on loopback.
    pub fn join_address(self, given: &str) -> Result<JoinAddress> {
        let mut address: JoinAddress =
            given.parse().context("the server gave a bad join address")?;
        address.host = loopback(&address.host).unwrap_or(self.0.ip()).to_string();
        Ok(address)
    }

    /// The same holds for the WebSocket of a node, which speaks plainly to its own machine even if
    /// it has a certificate.
    pub fn node(self, url: &str) -> Result<Self> {
        let uri: Uri = url.parse().context("the server gave a bad address for a node")?;
        let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("wss") { 443 } else { 80 });
        Ok(Self(SocketAddr::new(uri.host().and_then(loopback).unwrap_or(self.0.ip()), port)))
    }

    pub fn get(self, route: &str) -> Result<String> {
        let config = ureq::Agent::config_builder()
            .proxy(None)
            .max_redirects(0)
            .timeout_global(Some(PATIENCE));
        let agent = ureq::Agent::from(config.build());
        Ok(agent.get(format!("{self}{route}")).call()?.body_mut().read_to_string()?)
    }

    /// There are none if the server does not show them.
    pub fn metrics(self) -> BTreeMap<String, f64> {
        let figure = |line: &str| {
            line.split_once(' ').and_then(|(name, value)| Some((name.into(), value.parse().ok()?)))
        };
        self.get("metrics").unwrap_or_default().lines().filter_map(figure).collect()
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "http://{}/", self.0)
    }
}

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
            assert_eq!(target.join_address(&given.to_string()).unwrap(), {
                let mut address = given;
                address.host = used.into();
                address
            });
        }
    }
}
