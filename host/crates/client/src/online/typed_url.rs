//! A server's address as a person types it: a URL, or only `HOST` or `HOST:PORT`.

use retick_lobby::protocol::DEFAULT_PORT;
use url::{ParseError, Url};

/// Stands in for a missing scheme. `http` would not do, because `Url` drops a port that is the
/// scheme's default, so `HOST:80` would look like `HOST`.
const NO_SCHEME: &str = "no-scheme";

/// A URL that has a host, and whose scheme may have been left out.
pub struct TypedUrl(Url);

impl TypedUrl {
    pub fn parse(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        // `Url` would take the host in `localhost:7450` for a scheme.
        let has_scheme = text.split('#').next().is_some_and(|start| start.contains("://"));
        let url = if has_scheme {
            Url::parse(text)?
        } else {
            Url::parse(&format!("{NO_SCHEME}://{text}"))?
        };
        // Otherwise a slip such as `http:/host` would name the host `http`.
        if !has_scheme && (!url.path().is_empty() || url.query().is_some()) {
            return Err(ParseError::RelativeUrlWithoutBase);
        }
        if url.host_str().is_none_or(str::is_empty) {
            return Err(ParseError::EmptyHost);
        }
        Ok(Self(url))
    }

    /// The scheme in lower case, if one was given.
    pub fn scheme(&self) -> Option<&str> {
        Some(self.0.scheme()).filter(|scheme| *scheme != NO_SCHEME)
    }

    /// An IPv6 address keeps its brackets.
    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// The port that was given, or else the scheme's default, or else a Retick server's.
    pub fn port(&self) -> u16 {
        self.0.port_or_known_default().unwrap_or(DEFAULT_PORT)
    }

    pub fn path(&self) -> &str {
        self.0.path()
    }

    /// The decoded pairs of the query, and then those of the fragment, which the page's links write
    /// in the same form.
    pub fn parameters(&self) -> impl Iterator<Item = (String, String)> {
        let fragment = self.0.fragment().unwrap_or_default();
        let in_fragment = url::form_urlencoded::parse(fragment.as_bytes());
        self.0.query_pairs().into_owned().chain(in_fragment.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_port_follows_from_the_scheme() {
        for (text, scheme, host, port) in [
            ("localhost", None, "localhost", 7450),
            ("localhost:80", None, "localhost", 80),
            ("[::1]:81#next=http://a.invalid", None, "[::1]", 81),
            (" HTTP://a.invalid/play/ ", Some("http"), "a.invalid", 80),
            ("https://a.invalid", Some("https"), "a.invalid", 443),
        ] {
            let url = TypedUrl::parse(text).unwrap();
            assert_eq!((url.scheme(), url.host(), url.port()), (scheme, host, port), "{text}");
        }
    }

    #[test]
    fn text_that_names_no_server_is_refused() {
        for text in ["", "not an address", ":7450", "http://", "http:/a.invalid"] {
            assert!(TypedUrl::parse(text).is_err(), "{text}");
        }
        assert_eq!(TypedUrl::parse("localhost:65536").err(), Some(ParseError::InvalidPort));
    }

    #[test]
    fn parameters_come_from_the_query_and_the_fragment() {
        let url = TypedUrl::parse("http://a.invalid/?invite=ses%61me#party=a+b").unwrap();
        let pairs: Vec<_> = url.parameters().map(|(key, text)| format!("{key}={text}")).collect();
        assert_eq!(pairs, ["invite=sesame", "party=a b"]);
    }
}
