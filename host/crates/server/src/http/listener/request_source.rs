//! What a request's headers say of where it comes from, as far as they can be believed.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use axum::http::{HeaderMap, Uri, header};
use retick_core::text::printable;

use crate::Config;
use crate::config::{Networks, PublicUrl};
use crate::http::headers::{host, is_host_literal, is_own_origin};

const FORWARDED_FOR: &str = "x-forwarded-for";

/// Finds a request's client behind trusted proxies, and refuses other sites' pages.
pub struct SourceCheck {
    proxies: Networks,
    public_url: Option<PublicUrl>,
    pub allows_any_origin: bool,
    /// A mistake in the config shows in every request, and is logged for the first.
    proxy_warning: Once,
    origin_warning: Once,
}

/// Why a request from a page is refused.
#[derive(Debug, thiserror::Error)]
pub enum OriginError {
    #[error("the Origin header does not match the Host header")]
    NotHost,
    #[error("this server's page is {0}")]
    NotPublicUrl(PublicUrl),
}

/// Who has made a request. The listener adds it to the request's extensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClientAddress {
    pub address: IpAddr,
    /// Whether the address seems to be a proxy's, with a client behind it who could be anyone.
    pub is_masked: bool,
}

impl SourceCheck {
    pub fn new(config: &Config) -> Self {
        Self {
            proxies: config.http.trusted_proxies.clone(),
            public_url: config.public_url.clone(),
            allows_any_origin: false,
            proxy_warning: Once::new(),
            origin_warning: Once::new(),
        }
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.contains(address)
    }

    /// Each proxy appends the address that it got the request from, so the list is read backwards
    /// up to the first address that is not a trusted proxy's. The client could have forged the
    /// rest.
    pub fn client(&self, from: IpAddr, headers: &HeaderMap) -> ClientAddress {
        let mut address = from.to_canonical();
        if !self.is_proxy(address) {
            let is_masked = [FORWARDED_FOR, "forwarded", "x-real-ip"]
                .iter()
                .any(|name| headers.contains_key(*name));
            if is_masked && address.is_loopback() {
                self.proxy_warning.call_once(|| {
                    tracing::warn!(
                        "{address} seems to be a proxy; unless it is in `http.trusted_proxies`, \
                        bans and limits take all its clients for one"
                    );
                });
            }
            return ClientAddress { address, is_masked };
        }
        let lines = headers.get_all(FORWARDED_FOR).iter().rev();
        for hop in lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')) {
            let Some(found) = parse_hop(hop) else {
                return ClientAddress { address, is_masked: true };
            };
            address = found.to_canonical();
            if !self.is_proxy(address) {
                break;
            }
        }
        ClientAddress { address, is_masked: false }
    }

    /// With a `public_url`, another name that leads to this server is not its own: anyone can point
    /// a name here.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), OriginError> {
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = String::from_utf8_lossy(origin.as_bytes());
        if self.allows_any_origin {
            return Ok(());
        }
        let error = match &self.public_url {
            None if is_own_origin(headers) => return Ok(()),
            None => OriginError::NotHost,
            Some(url) if url.origin().eq_ignore_ascii_case(&origin) => return Ok(()),
            // The page still works when it is opened as `localhost` or by an IP address.
            Some(_) if is_own_origin(headers) && is_host_literal(headers) => return Ok(()),
            Some(url) => OriginError::NotPublicUrl(url.clone()),
        };
        self.origin_warning.call_once(|| {
            let origin = printable(&origin, 200);
            tracing::warn!(
                "a page at {origin} was refused; if that is this server's, set `public_url` to it; \
                if it is a client of yours, add it to `http.allowed_origins`"
            );
        });
        Err(error)
    }

    /// Where to send a request that came without TLS.
    pub fn secure_address(&self, headers: &HeaderMap, uri: &Uri) -> Option<String> {
        let origin = match &self.public_url {
            Some(url) if url.is_https() => url.origin().to_owned(),
            _ => format!("https://{}", host(headers)?),
        };
        let path = uri.path_and_query().map(|path| path.as_str());
        Some(origin + path.filter(|path| path.starts_with('/') && path.is_ascii()).unwrap_or("/"))
    }
}

/// One entry of `X-Forwarded-For`. Some proxies add the port.
fn parse_hop(hop: &[u8]) -> Option<IpAddr> {
    let hop = str::from_utf8(hop).ok()?.trim();
    match hop.parse::<SocketAddr>() {
        Ok(with_port) => Some(with_port.ip()),
        Err(_) => hop.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;

    fn headers(lines: &[(&'static str, &str)]) -> HeaderMap {
        lines
            .iter()
            .map(|(name, value)| (header::HeaderName::from_static(name), value.parse().unwrap()))
            .collect()
    }

    #[test]
    fn only_what_trusted_proxies_have_added_is_believed() {
        let source_check = SourceCheck::new(&parse("http.trusted_proxies = '10.0.0.0/8'").unwrap());
        for (from, lines, address, is_masked) in [
            ("192.0.2.1", &[][..], "192.0.2.1", false),
            ("192.0.2.1", &["127.0.0.1"], "192.0.2.1", true),
            ("10.0.0.1", &[], "10.0.0.1", false),
            ("::ffff:10.0.0.1", &["127.0.0.1, 192.0.2.7"], "192.0.2.7", false),
            ("10.0.0.1", &["nonsense", "192.0.2.7:81 ,10.0.0.2"], "192.0.2.7", false),
            ("10.0.0.1", &["[2001:db8::1]:81", "10.0.0.3"], "2001:db8::1", false),
            ("10.0.0.1", &["192.0.2.7, unknown"], "10.0.0.1", true),
        ] {
            let lines: Vec<_> = lines.iter().map(|line| (FORWARDED_FOR, *line)).collect();
            let expected = ClientAddress { address: address.parse().unwrap(), is_masked };
            assert_eq!(
                source_check.client(from.parse().unwrap(), &headers(&lines)),
                expected,
                "{lines:?}"
            );
        }
    }

    #[test]
    fn a_public_url_is_the_only_name_that_a_page_may_have() {
        let allows = |config: &str, origin: &str, host: &str| {
            SourceCheck::new(&parse(config).unwrap())
                .check_origin(&headers(&[("origin", origin), ("host", host)]))
                .is_ok()
        };
        let public = "public_url = 'https://play.test/games'";
        assert!(allows(public, "https://play.test", "127.0.0.1:7450"));
        assert!(
            allows(public, "http://localhost:9", "localhost:9")
                && allows(public, "http://[::1]:9", "[::1]:9")
        );
        for origin in
            ["http://play.test", "https://play.test:8443", "https://play.test.example", "null"]
        {
            assert!(!allows(public, origin, "play.test"), "{origin}");
        }
        assert!(
            !allows(public, "http://other.test", "other.test")
                && !allows(public, "http://localhost:8", "localhost:9")
        );
        assert!(
            allows("", "http://other.test", "other.test")
                && !allows("", "https://play.test", "127.0.0.1:7450")
        );
    }
}
