//! The `retick://` addresses that lead a peer to a match.

use std::net::SocketAddr;

use axum::http::HeaderMap;
use retick_net::quic::{JoinAddress, Pin, transport};

use url::Url;

use crate::http::headers::host;

/// Makes join addresses.
#[derive(Clone)]
pub struct JoinAddressBuilder {
    host: String,
    port: u16,
    /// Whether the host is the admin's choice, and so the same for everyone.
    is_fixed: bool,
    pin: Pin,
    /// The server's page, if this is a lobby.
    page: Option<PageAddress>,
}

#[derive(Clone)]
struct PageAddress {
    url: Url,
    /// Whether it is the admin's choice.
    is_fixed: bool,
}

impl JoinAddressBuilder {
    /// `public` is where the admin says that peers reach the socket at `local`.
    pub fn new(local: SocketAddr, public: Option<(String, u16)>, pin: Pin) -> Self {
        let is_fixed = public.is_some();
        let (host, port) =
            public.unwrap_or_else(|| (crate::reachable(local).ip().to_string(), local.port()));
        Self { host, port, is_fixed, pin, page: None }
    }

    /// Says where the page is, which stands in for the address of a match with secrets.
    pub fn with_page(self, url: Url, is_fixed: bool) -> Self {
        Self { page: Some(PageAddress { url, is_fixed }), ..self }
    }

    /// The builder for whoever made this request, who knows the server by the name in its `Host`
    /// header.
    pub fn seen_by(&self, headers: &HeaderMap) -> Self {
        let mut seen = self.clone();
        if let Some(page) = seen.page.as_mut().filter(|page| !page.is_fixed)
            && let Some(authority) = host(headers)
            && let Ok(url) = Url::parse(&format!("{}://{authority}/", page.url.scheme()))
        {
            page.url = url;
        }
        // The header is the client's own text, so it is used only if it makes a valid address.
        if !self.is_fixed
            && let Some(authority) = host(headers)
            && let Ok((host, _)) =
                transport::split_server(&format!("{}:{}", authority.host(), self.port))
        {
            seen.host = host;
        }
        seen
    }

    /// What `retick join` takes for a match: its address, or the page's if no peer can join it.
    pub fn way_in(&self, match_name: &str, token: Option<&str>, is_secret: bool) -> String {
        match (&self.page, token) {
            (Some(page), Some(token)) if is_secret => format!("{}#seat={token}", page.url),
            (Some(page), None) if is_secret => format!("{}#watch={match_name}", page.url),
            _ => self.address(match_name, token),
        }
    }

    /// The host and the UDP port.
    pub fn server(&self) -> String {
        JoinAddress::new(self.host.clone(), self.port, String::new(), self.pin).server()
    }

    /// With a seat's token it leads to that seat, and without one it is for watching.
    pub fn address(&self, match_name: &str, token: Option<&str>) -> String {
        let mut address =
            JoinAddress::new(self.host.clone(), self.port, match_name.into(), self.pin);
        address.token = token.map(str::to_owned);
        address.to_string()
    }
}

#[cfg(test)]
mod tests {
    use axum::http::header;

    use super::*;

    #[test]
    fn an_address_has_the_host_that_was_asked_for_unless_the_admin_names_one() {
        let start = |public, host: &str| {
            let addresses =
                JoinAddressBuilder::new("0.0.0.0:9".parse().unwrap(), public, Pin::of(b""));
            let address =
                addresses.seen_by(&[(header::HOST, host.parse().unwrap())].into_iter().collect());
            address.address("m", None).split('?').next().unwrap().to_owned()
        };
        assert_eq!(start(None, "play.test:80"), "retick://play.test:9/m");
        assert_eq!(start(None, "[fd00::1]"), "retick://[fd00::1]:9/m");
        assert_eq!(start(None, "it's"), "retick://127.0.0.1:9/m");
        assert_eq!(start(Some(("udp.test".into(), 5)), "play.test"), "retick://udp.test:5/m");
    }
}
