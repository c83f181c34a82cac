//! The other sites whose pages may play on this server.

use retick_core::text::printable;
use url::{Position, Url};

/// Exact origins, each as a browser writes it in an `Origin` header.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origins(Vec<String>);

/// Why a text is no origin.
#[derive(Debug, thiserror::Error)]
pub enum BadOrigin {
    #[error("`{0}` is not an origin such as \"https://game.example\" or \"http://localhost:5173\"")]
    Malformed(String),
    #[error("`{0}` has a wildcard; list each origin in full")]
    Wildcard(String),
    #[error(
        "`{written}` is more than an origin; a whole site is allowed or not, so write \"{origin}\""
    )]
    ExtraPart { written: String, origin: String },
}

impl Origins {
    pub fn parse(texts: &[String]) -> Result<Self, BadOrigin> {
        let origins = texts.iter().map(|text| parse_origin(text.trim()));
        Ok(Self(origins.collect::<Result<_, _>>()?))
    }

    pub fn contains(&self, origin: &str) -> bool {
        self.0.iter().any(|allowed| allowed == origin)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn parse_origin(text: &str) -> Result<String, BadOrigin> {
    let written = printable(text, 80);
    if text.contains('*') {
        return Err(BadOrigin::Wildcard(written));
    }
    // A URL's host may have commas and the like, which here mean two origins in one text.
    let is_list = text.contains([',', ';', ' ']);
    let url = match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && !is_list => url,
        _ => return Err(BadOrigin::Malformed(written)),
    };
    let origin = url.origin().ascii_serialization();
    if &url[Position::BeforePath..] != "/" || text.contains('@') {
        return Err(BadOrigin::ExtraPart { written, origin });
    }
    Ok(origin)
}

#[cfg(test)]
mod tests {
    use crate::config::parse;

    #[test]
    fn an_origin_is_put_as_a_browser_puts_it_or_refused_with_its_line() {
        let origins = |value: &str| {
            let config = parse(&format!("[http]\nallowed_origins = {value}"));
            config.map(|config| config.http.allowed_origins)
        };
        let allowed = origins("[' HTTPS://Game.Example:443/', 'http://[::1]:5173']").unwrap();
        assert!(allowed.contains("https://game.example") && allowed.contains("http://[::1]:5173"));
        for other in ["http://game.example", "https://game.example:8443", "https://a.game.example"]
        {
            assert!(!allowed.contains(other), "{other}");
        }
        for (value, why) in [
            ("'*'", "has a wildcard"),
            ("['https://*.a.test']", "has a wildcard"),
            ("'null'", "is not an origin"),
            ("'localhost:5173'", "is not an origin"),
            ("'https://a.test,https://b.test'", "is not an origin"),
            ("'https://a.test/game/'", "write \"https://a.test\""),
            ("true", "expected an address in quotes"),
        ] {
            let error = origins(value).unwrap_err();
            assert!(error.starts_with("retick.toml:2: ") && error.contains(why), "{error}");
        }
    }
}
