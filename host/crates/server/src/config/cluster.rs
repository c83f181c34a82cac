//! The `[cluster]` section.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use retick_core::toml_file::FileError;
use serde::Deserialize;

use super::reader::{Key, Number, Reader};

const SCHEMES: [&str; 4] = ["redis", "rediss", "valkey", "valkeys"];
const MAX_WORD_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    /// Without one, matches are played in the lobby's own process.
    pub store: Option<ValkeyAddress>,
    /// What every key begins with.
    pub prefix: String,
    /// What the admin sees a node as.
    pub node_name: Option<String>,
    /// How long a machine may be silent before it counts as gone.
    pub lease: Duration,
    /// How long a match waits for a node with room, and then for that node to set it up.
    pub patience: Duration,
    /// How soon a ticket must be shown.
    pub ticket: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let [lease, patience, ticket] = [5, 30, 120].map(Duration::from_secs);
        Self { store: None, prefix: "retick".into(), node_name: None, lease, patience, ticket }
    }
}

/// The address of a Valkey or Redis server. It is never shown with its user or password.
#[derive(Clone, PartialEq, Eq)]
pub struct ValkeyAddress {
    whole: String,
    shown: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    store: Key<String>,
    prefix: Key<String>,
    node_name: Key<String>,
    lease_ms: Number,
    patience_ms: Number,
    ticket_ms: Number,
}

impl Written {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let usual = Settings::default();
        Ok(Settings {
            store: read.text("store", self.store, str::parse)?,
            prefix: read.text("prefix", self.prefix, word)?.unwrap_or(usual.prefix),
            node_name: read.text("node_name", self.node_name, word)?,
            lease: read.millis_in("lease_ms", self.lease_ms, 500..=60_000, usual.lease)?,
            patience: read.millis_in(
                "patience_ms",
                self.patience_ms,
                500..=600_000,
                usual.patience,
            )?,
            ticket: read.millis_in("ticket_ms", self.ticket_ms, 1..=600_000, usual.ticket)?,
        })
    }
}

/// A prefix or a node's name. The error follows a key's name.
pub fn word(text: &str) -> Result<String, String> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    let fits = is_plain && (1..=MAX_WORD_BYTES).contains(&text.len());
    fits.then(|| text.into()).ok_or_else(|| {
        format!("must be from 1 to {MAX_WORD_BYTES} letters, digits, `-`, `_` or `.`")
    })
}

impl ValkeyAddress {
    pub fn client(&self) -> redis::Client {
        redis::Client::open(self.whole.as_str()).expect("it was opened when it was read")
    }
}

impl FromStr for ValkeyAddress {
    type Err = String;

    /// The error follows a key's name, and has nothing of the text in it.
    fn from_str(text: &str) -> Result<Self, String> {
        const EXPECTED: &str = "must be such as \"redis://:PASSWORD@HOST:6379/0\", with rediss:// or valkeys:// for TLS";
        let (scheme, rest) = text.trim().split_once("://").ok_or(EXPECTED)?;
        let scheme =
            SCHEMES.iter().find(|known| known.eq_ignore_ascii_case(scheme)).ok_or(EXPECTED)?;
        let (secret, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        if place.contains(['?', '#']) {
            return Err(EXPECTED.into());
        }
        // Generated passwords are pasted as they are.
        let secret =
            secret.replace('/', "%2F").replace('?', "%3F").replace('#', "%23").replace('@', "%40");
        // As for redis-cli, a single word is the password.
        let colon = if secret.contains(':') { "" } else { ":" };
        let whole = format!("{scheme}://{colon}{secret}@{place}");
        redis::Client::open(whole.as_str()).map_err(|_| EXPECTED)?;
        Ok(Self { whole, shown: format!("{scheme}://{place}") })
    }
}

impl fmt::Display for ValkeyAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.fmt(formatter)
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
        for (text, user, password, shown) in [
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
            assert_eq!([address.to_string(), format!("{address:?}")], [shown; 2]);
        }
    }

    #[test]
    fn every_key_is_read_and_an_error_names_the_line_without_the_password() {
        let text = "[Cluster]\nstore = 'redis://h'\nprefix = 'eu'\nnode_name = 'a-1'\nlease-ms = 600\npatience_ms = 700\nticket_ms = 8";
        let [lease, patience, ticket] = [600, 700, 8].map(Duration::from_millis);
        let store = "redis://h".parse().ok();
        let node_name = Some("a-1".into());
        assert_eq!(
            parse(text).unwrap().cluster,
            Settings { store, prefix: "eu".into(), node_name, lease, patience, ticket }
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
