//! What a request's headers say of where it comes from, as far as they can be believed.

use std::net::{IpAddr, SocketAddr};
use std::sync::Once;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, Uri, header};
use retick_core::text::printable;

use crate::Config;
use crate::config::{Networks, PublicUrl};
use crate::http::page_socket::is_own_origin;

const FORWARDED_FOR: &str = "x-forwarded-for";

pub struct SourceCheck {
    proxies: Networks,
    public_url: Option<PublicUrl>,
    pub allows_any_origin: bool,
    /// A mistake in the config shows in every request, and is logged for the first.
    untrusted_proxy: Once,
    foreign_page: Once,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Client {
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
            untrusted_proxy: Once::new(),
            foreign_page: Once::new(),
        }
    }

    pub fn is_proxy(&self, address: IpAddr) -> bool {
        self.proxies.contains(address)
    }

    /// Each proxy adds the address that it heard from. What comes before the last untrusted one is
    /// the client's word.
    pub fn client(&self, from: IpAddr, headers: &HeaderMap) -> Client {
        let mut address = from.to_canonical();
        if !self.is_proxy(address) {
            let is_masked = [FORWARDED_FOR, "forwarded", "x-real-ip"]
                .iter()
                .any(|name| headers.contains_key(*name));
            if is_masked && address.is_loopback() {
                self.untrusted_proxy.call_once(|| {
                    tracing::warn!(
                        "{address} seems to be a proxy; unless it is in `http.trusted_proxies`, \
                        bans and limits take all its clients for one"
                    );
                });
            }
            return Client { address, is_masked };
        }
        let lines = headers.get_all(FORWARDED_FOR).iter().rev();
        for hop in lines.flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b',')) {
            let hop = str::from_utf8(hop).unwrap_or_default().trim();
            let Ok(found) =
                hop.parse().or_else(|_| hop.parse().map(|with_port: SocketAddr| with_port.ip()))
            else {
                return Client { address, is_masked: true };
            };
            address = IpAddr::to_canonical(&found);
            if !self.is_proxy(address) {
                break;
            }
        }
        Client { address, is_masked: false }
    }

    /// With a `public_url`, another name that leads to this server is not its own: anyone can point
    /// a name here.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), String> {
        let Some(origin) = headers.get(header::ORIGIN) else { return Ok(()) };
        let origin = String::from_utf8_lossy(origin.as_bytes());
        if self.allows_any_origin
            || self
                .public_url
                .as_ref()
                .is_some_and(|url| url.origin().eq_ignore_ascii_case(&origin))
        {
            return Ok(());
        }
        let is_plain = |host: Authority| {
            host.host().eq_ignore_ascii_case("localhost")
                || host.host().trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        };
        let why = match &self.public_url {
            None if is_own_origin(headers) => return Ok(()),
            Some(_) if is_own_origin(headers) && host(headers).is_some_and(is_plain) => {
                return Ok(());
            }
            None => "the Origin header does not match the Host header".into(),
            Some(url) => format!("this server's page is {url}"),
        };
        self.foreign_page.call_once(|| {
            let origin = printable(&origin, 200);
            tracing::warn!(
                "a page at {origin} was refused; if that is this server's, set `public_url` to it"
            );
        });
        Err(why)
    }

    /// Where to send a request that came without TLS.
    pub fn secure_address(&self, headers: &HeaderMap, uri: &Uri) -> Option<String> {
        let origin = self
            .public_url
            .as_ref()
            .filter(|url| url.is_https())
            .map(|url| url.origin().to_owned());
        let origin = origin.or_else(|| Some(format!("https://{}", host(headers)?)))?;
        let path = uri.path_and_query().map(|path| path.as_str());
        Some(origin + path.filter(|path| path.starts_with('/') && path.is_ascii()).unwrap_or("/"))
    }
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    Authority::try_from(headers.get(header::HOST)?.as_bytes()).ok()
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
        let vetting = SourceCheck::new(&parse("http.trusted_proxies = '10.0.0.0/8'").unwrap());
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
            let expected = Client { address: address.parse().unwrap(), is_masked };
            assert_eq!(
                vetting.client(from.parse().unwrap(), &headers(&lines)),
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
