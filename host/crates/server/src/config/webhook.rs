//! The `[webhook]` section.

use std::fmt;
use std::path::PathBuf;

use data_encoding::BASE64;
use retick_core::toml_file::FileError;
use serde::Deserialize;
use toml::Spanned;
use url::Url;

use super::reader::{Key, Reader};

/// The least that Standard Webhooks allows.
const MIN_SECRET_BYTES: usize = 24;

/// Where results are sent.
#[derive(Clone, PartialEq, Eq)]
pub struct Settings {
    pub url: Url,
    /// What requests are signed with.
    pub secret: Vec<u8>,
    /// The PEM file of the certificates to trust, in place of the system's.
    pub trust: Option<PathBuf>,
}

/// A URL's path often holds a secret too.
impl fmt::Debug for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Settings")
            .field("host", &self.url.host_str())
            .finish_non_exhaustive()
    }
}

/// The section as it is in the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    url: Spanned<String>,
    secret: Spanned<String>,
    trust: Key<PathBuf>,
}

impl Section {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let url = Url::parse(self.url.get_ref().trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
            read.error(&self.url, "`url` must be such as \"https://example.org/results\"")
        })?;
        let secret = decode_secret(self.secret.get_ref().trim()).ok_or_else(|| {
            let why = format!(
                "`secret` must be `whsec_` and at least {MIN_SECRET_BYTES} random bytes in Base64, \
                 as `echo whsec_$(openssl rand -base64 32)` gives"
            );
            read.error(&self.secret, why)
        })?;
        let trust = self.trust.map(|trust| read.path(&trust)).transpose()?;
        Ok(Settings { url, secret, trust })
    }
}

fn decode_secret(text: &str) -> Option<Vec<u8>> {
    let secret = BASE64.decode(text.strip_prefix("whsec_")?.as_bytes()).ok()?;
    (secret.len() >= MIN_SECRET_BYTES).then_some(secret)
}

#[cfg(test)]
mod tests {
    use crate::config::parse;

    const SECRET: &str = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

    #[test]
    fn a_mistake_names_its_line_and_no_secret_is_shown() {
        let read = |url: &str, secret: &str| {
            parse(&format!("[webhook]\nurl = '{url}'\nsecret = '{secret}'"))
        };
        let config = read(" https://a.test/hidden ", SECRET).unwrap();
        assert!(!format!("{config:?}").contains("hidden"));
        assert_eq!(config.webhook.unwrap().secret, [0; 24]);

        for (url, secret, start) in [
            ("a.test/hidden", SECRET, "retick.toml:2: `url` must be such as"),
            ("ftp://a.test/hidden", SECRET, "retick.toml:2: `url` must be such as"),
            ("http://a.test", "hidden", "retick.toml:3: `secret` must be `whsec_`"),
            ("http://a.test", "whsec_AAAA", "retick.toml:3: `secret` must be `whsec_`"),
        ] {
            let error = read(url, secret).unwrap_err();
            assert!(error.starts_with(start) && !error.contains("hidden"), "{error}");
        }
        assert!(parse("webhook.url = 'http://a.test'").unwrap_err().contains("`secret`"));
    }
}
