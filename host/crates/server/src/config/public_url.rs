//! The address by which players know a page.

use std::fmt;
use std::str::FromStr;

use retick_net::quic::transport::split_server;
use url::{ParseError, Position, Url};

/// An HTTP or HTTPS address with no user, query or fragment. Its path ends with one `/`, and is
/// longer than that only if a proxy serves the page under a folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PublicUrl(Url);

/// Why a text is no [`PublicUrl`]. The message follows the name of a key or an option.
#[derive(Debug, thiserror::Error)]
pub enum PublicUrlError {
    #[error("must be the address that players open, such as \"https://play.example\"")]
    Malformed,
    #[error("cannot have a user, a `?` or a `#`")]
    ExtraPart,
    #[error("needs a port from 1 to 65535, or none")]
    BadPort,
}

impl PublicUrl {
    /// As in an `Origin` header.
    pub fn origin(&self) -> &str {
        &self.0[..Position::BeforePath]
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// The name or IP address, without brackets.
    pub fn host(&self) -> &str {
        self.0[Position::BeforeHost..Position::AfterHost].trim_matches(['[', ']'])
    }
}

impl FromStr for PublicUrl {
    type Err = PublicUrlError;

    fn from_str(text: &str) -> Result<Self, PublicUrlError> {
        let mut url = match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => url,
            Err(ParseError::InvalidPort) => return Err(PublicUrlError::BadPort),
            _ => return Err(PublicUrlError::Malformed),
        };
        if text.contains(['?', '#', '@']) {
            return Err(PublicUrlError::ExtraPart);
        }
        let port = url.port_or_known_default().filter(|port| *port > 0);
        let port = port.ok_or(PublicUrlError::BadPort)?;
        // The host also goes into join addresses, which allow less punctuation than a URL does.
        let host = url.host_str().unwrap_or_default();
        split_server(&format!("{host}:{port}")).map_err(|_| PublicUrlError::Malformed)?;

        let folder = format!("{}/", url.path().trim_end_matches('/'));
        url.set_path(&folder);
        Ok(Self(url))
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.0.as_str())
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
