//! The `[cluster]` section.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use retick_core::toml_file::FileError;
use serde::Deserialize;

use super::reader::{Key, Number, Reader};

const SCHEMES: [&str; 4] = ["redis", "rediss", "valkey", "valkeys"];
const MAX_NAME_BYTES: usize = 64;

/// How the lobby and its nodes find each other, and how long they wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The Valkey server, named as its key is. Without one, matches are played in the lobby's own
    /// process.
    pub store: Option<ValkeyAddress>,
    /// What every Valkey key begins with.
    pub prefix: String,
    /// The name under which the admin sees this node.
    pub node_name: Option<String>,
    /// How long a machine may be silent before it counts as gone.
    pub lease: Duration,
    /// How long a match waits for a node with room, and then for that node to set it up.
    pub placement_timeout: Duration,
    /// How long a player's signed ticket for a node stays valid.
    pub ticket: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            store: None,
            prefix: "retick".into(),
            node_name: None,
            lease: Duration::from_secs(5),
            placement_timeout: Duration::from_secs(30),
            ticket: Duration::from_secs(120),
        }
    }
}

/// The address of a Valkey or Redis server. It is never shown with its user or password.
#[derive(Clone, PartialEq, Eq)]
pub struct ValkeyAddress {
    url: String,
    redacted: String,
}

/// The message follows the name of a key or an option. It quotes nothing, as the text may hold a
/// password.
#[derive(Debug, thiserror::Error)]
#[error("must be such as \"redis://:PASSWORD@HOST:6379/0\", with rediss:// or valkeys:// for TLS")]
pub struct ValkeyAddressError;

/// The message follows the name of a key or an option.
#[derive(Debug, thiserror::Error)]
#[error("must be from 1 to {MAX_NAME_BYTES} letters, digits, `-`, `_` or `.`")]
pub struct NameError;

/// The section as it is in the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    store: Key<String>,
    prefix: Key<String>,
    node_name: Key<String>,
    lease_ms: Number,
    patience_ms: Number,
    ticket_ms: Number,
}

impl Section {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let defaults = Settings::default();
        Ok(Settings {
            store: read.text("store", self.store, str::parse)?,
            prefix: read.text("prefix", self.prefix, parse_name)?.unwrap_or(defaults.prefix),
            node_name: read.text("node_name", self.node_name, parse_name)?,
            lease: read.millis_in("lease_ms", self.lease_ms, 500..=60_000, defaults.lease)?,
            placement_timeout: read.millis_in(
                "patience_ms",
                self.patience_ms,
                500..=600_000,
                defaults.placement_timeout,
            )?,
            ticket: read.millis_in("ticket_ms", self.ticket_ms, 1..=600_000, defaults.ticket)?,
        })
    }
}

/// Checks a prefix or a node's name.
pub fn parse_name(text: &str) -> Result<String, NameError> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&text.len()) {
        Ok(text.into())
    } else {
        Err(NameError)
    }
}

impl ValkeyAddress {
    pub fn client(&self) -> redis::Client {
        redis::Client::open(self.url.as_str()).expect("it was opened when it was read")
    }
}

impl FromStr for ValkeyAddress {
    type Err = ValkeyAddressError;

    fn from_str(text: &str) -> Result<Self, ValkeyAddressError> {
        let (scheme, rest) = text.trim().split_once("://").ok_or(ValkeyAddressError)?;
        let scheme = SCHEMES
            .iter()
            .find(|known| known.eq_ignore_ascii_case(scheme))
            .ok_or(ValkeyAddressError)?;
        // The last `@`, since a password may have one too.
        let (credentials, server) = rest.rsplit_once('@').unwrap_or(("", rest));
        if server.contains(['?', '#']) {
            return Err(ValkeyAddressError);
        }
        // People paste generated passwords unescaped, so escape what would end that part of a URL.
        let credentials = credentials
            .replace('/', "%2F")
            .replace('?', "%3F")
            .replace('#', "%23")
            .replace('@', "%40");
        // As for redis-cli, a single word is the password.
        let colon = if credentials.contains(':') { "" } else { ":" };
        let url = format!("{scheme}://{colon}{credentials}@{server}");
        redis::Client::open(url.as_str()).map_err(|_| ValkeyAddressError)?;
        Ok(Self { url, redacted: format!("{scheme}://{server}") })
    }
}

impl fmt::Display for ValkeyAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.redacted.fmt(formatter)
    }
}

impl fmt::Debug for ValkeyAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;

    #[test]
    fn a_password_is_taken_as_it_is_pasted_and_never_shown() {
        for (text, user, password, redacted) in [
            (" Redis://:a/b+c=@db.test ", None, Some("a/b+c="), "redis://db.test"),
            (
                "valkey://ann:12#3?@4@db.test:1/2",
                Some("ann"),
                Some("12#3?@4"),
                "valkey://db.test:1/2",
            ),
            ("rediss://50%25@[::1]:7", None, Some("50%"), "rediss://[::1]:7"),
            ("valkeys://db.test", None, None, "valkeys://db.test"),
        ] {
            let address: ValkeyAddress = text.parse().unwrap();
            let client = address.client();
            let settings = client.get_connection_info().redis_settings();
            assert_eq!((settings.username(), settings.password()), (user, password));
            assert_eq!([address.to_string(), format!("{address:?}")], [redacted; 2]);
        }
    }

    #[test]
    fn every_key_is_read_and_an_error_names_the_line_without_the_password() {
        let text = "[Cluster]\nstore = 'redis://h'\nprefix = 'eu'\nnode_name = 'a-1'\n\
            lease-ms = 600\npatience_ms = 700\nticket_ms = 8";
        let [lease, placement_timeout, ticket] = [600, 700, 8].map(Duration::from_millis);
        let store = "redis://h".parse().ok();
        let node_name = Some("a-1".into());
        assert_eq!(
            parse(text).unwrap().cluster,
            Settings { store, prefix: "eu".into(), node_name, lease, placement_timeout, ticket }
        );
        for (line, start) in [
            ("store = 'http://:hunter2@h'", "`store` must be such as"),
            ("store = 'redis://:hunter2@h:port'", "`store` must be such as"),
            ("store = 'redis://:hunter2'", "`store` must be such as"),
            ("store = 'redis://h?pass=hunter2'", "`store` must be such as"),
            ("store = 'redis://:hunter2@h", ""),
            ("stor = 'redis://:hunter2@h'", "unknown field `stor`"),
            ("prefix = 'a*'", "`prefix` must be from 1 to 64 letters"),
            ("lease_ms = 1", "`lease_ms` must be from 500 to 60000"),
        ] {
            let error = parse(&format!("[cluster]\n{line}")).unwrap_err();
            assert!(
                error.starts_with(&format!("retick.toml:2: {start}")) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
