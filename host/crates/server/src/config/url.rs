//! The address by which players know a page.

use std::fmt;
use std::str::FromStr;

use axum::http::Uri;
use retick_net::quic::transport::split_server;

/// It is shown as a browser would show it, with a `/` at the end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl {
    origin: String,
    host: String,
    /// Empty, or the folder under which a proxy serves the page, without the last `/`.
    path: String,
}

impl PublicUrl {
    /// As in an `Origin` header.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    pub fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// The name or IP address, without brackets.
    pub fn host(&self) -> &str {
        &self.host
    }
}

impl FromStr for PublicUrl {
    type Err = String;

    /// The error follows a key's name.
    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str =
            "must be the address that players open, such as \"https://play.example\"";
        let uri: Uri = text.parse().map_err(|_| EXPECTED)?;
        let (scheme, usual_port) = match uri.scheme_str().map(str::to_ascii_lowercase).as_deref() {
            Some("http") => ("http", 80),
            Some("https") => ("https", 443),
            _ => return Err(EXPECTED.into()),
        };
        let authority = uri.authority().ok_or(EXPECTED)?;
        if text.contains(['?', '#', '@']) {
            return Err("cannot have a user, a `?` or a `#`".into());
        }
        let port =
            if authority.as_str() == authority.host() { Some(usual_port) } else { uri.port_u16() };
        let port = port.filter(|port| *port > 0).ok_or("needs a port from 1 to 65535, or none")?;
        let name = authority.host().to_ascii_lowercase();
        let (host, _) = split_server(&format!("{name}:{port}")).map_err(|_| EXPECTED)?;
        let origin = if port == usual_port {
            format!("{scheme}://{name}")
        } else {
            format!("{scheme}://{name}:{port}")
        };
        Ok(Self { origin, host, path: uri.path().trim_end_matches('/').into() })
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{}/", self.origin, self.path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_put_as_a_browser_puts_it() {
        let read =
            |text: &str| text.parse::<PublicUrl>().map(|url| format!("{url} {}", url.host())).ok();
        for (text, expected) in [
            ("HTTPS://Play.Example:443", "https://play.example/ play.example"),
            ("http://play.example:443/Games/", "http://play.example:443/Games/ play.example"),
            ("https://[fd00::1]:8443", "https://[fd00::1]:8443/ fd00::1"),
        ] {
            assert_eq!(read(text).as_deref(), Some(expected));
        }
        for text in [
            "",
            "play.example",
            "ftp://a",
            "https://",
            "https://a:0",
            "https://a:x",
            "https://u@a",
            "http://a/#b",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
