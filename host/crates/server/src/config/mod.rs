//! The server's settings, and the TOML file that changes them.

pub mod bot;
pub mod cluster;
mod file;
pub mod frames;
mod http;
mod origins;
mod page_folder;
mod public_url;
mod reader;
pub mod webhook;

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::time::Duration;

pub use http::Networks;
pub use origins::Origins;
pub use page_folder::PageFolder;
pub use public_url::PublicUrl;
use reader::MIB;
use retick_core::disk::read_within;
use retick_core::text::printable;
use retick_core::toml_file::{self, FileError, TomlFile};
use retick_lobby::protocol::DEFAULT_PORT;
use retick_script::Limits;

/// How a [`Server`](crate::Server) is set up. What has no field here is set in a file, with
/// [`Config::read`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// Where the page is served.
    pub listen: SocketAddr,
    /// The address by which players know the page.
    #[doc(hidden)]
    pub public_url: Option<PublicUrl>,
    /// Where peers connect, over UDP. By default it is the page's address and port.
    #[doc(hidden)]
    pub quic_listen: Option<SocketAddr>,
    /// The host and port to put in join addresses. By default they are the host by which the page
    /// was reached, and the port that peers connect to.
    pub(crate) quic_address: Option<(String, u16)>,
    /// The PEM files of a certificate and of its key, in place of the generated ones.
    #[doc(hidden)]
    pub tls: Option<[PathBuf; 2]>,
    /// The folder for what the server writes.
    pub data: PathBuf,
    /// Folders of scripts, variants, maps and assets, each laid over those before it.
    pub scripts: Vec<PathBuf>,
    /// What each script may use.
    #[doc(hidden)]
    pub limits: Limits,
    /// The deadline of a ticket that names none.
    #[doc(hidden)]
    pub deadline: Duration,
    /// The longest that a ready game is held for more players.
    #[doc(hidden)]
    pub hold: Duration,
    /// How long a ready game that could be bigger waits for people to join its room.
    #[doc(hidden)]
    pub room_wait: Duration,
    /// How long people have to accept a match. With zero they are not asked.
    #[doc(hidden)]
    pub ready_check: Duration,
    /// How long someone who does not accept is passed over, the first time.
    #[doc(hidden)]
    pub penalty: Duration,
    /// The variant that is played when nothing else decides.
    pub(crate) favourite: String,
    /// How long a seat is kept for a person whose connection was lost.
    pub(crate) reconnect: Duration,
    /// The time of play between a match's timed saves. With zero there are none.
    pub(crate) autosave: Duration,
    /// The longest that running matches may go on once the server drains.
    #[doc(hidden)]
    pub drain: Duration,
    /// The most matches at once.
    #[doc(hidden)]
    pub max_matches: usize,
    /// The most WebSockets at once.
    pub(crate) max_websockets: usize,
    /// The most QUIC connections at once.
    pub(crate) max_peers: usize,
    /// The most WebSockets from one address, and the most QUIC connections.
    pub(crate) max_per_address: usize,
    /// The most tickets in the queue.
    #[doc(hidden)]
    pub max_tickets: usize,
    /// The most recordings that are kept. With 0, none is made.
    pub(crate) max_recordings: usize,
    /// The most that the recordings may take up.
    pub(crate) max_recording_bytes: u64,
    /// The most that the saves of finished matches may take up.
    pub(crate) max_save_bytes: u64,
    /// The most recordings that are watched at once. With 0, none can be listed, watched or
    /// downloaded.
    pub(crate) max_replays: usize,
    #[doc(hidden)]
    pub http: http::Settings,
    #[doc(hidden)]
    pub frames: frames::Settings,
    #[doc(hidden)]
    pub cluster: cluster::Settings,
    pub(crate) bot: bot::Settings,
    pub(crate) webhook: Option<webhook::Settings>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, DEFAULT_PORT).into(),
            public_url: None,
            quic_listen: None,
            quic_address: None,
            tls: None,
            data: "retick-data".into(),
            scripts: Vec::new(),
            limits: Limits::DEFAULT,
            deadline: Duration::from_millis(1200),
            hold: Duration::from_secs(30),
            room_wait: Duration::from_secs(5),
            ready_check: Duration::ZERO,
            penalty: Duration::from_secs(60),
            favourite: "arena".into(),
            reconnect: Duration::from_secs(30),
            autosave: Duration::from_secs(60),
            drain: Duration::from_secs(600),
            max_matches: 512,
            max_websockets: 512,
            max_peers: 512,
            max_per_address: 32,
            max_tickets: 256,
            max_recordings: 200,
            max_recording_bytes: 1024 * MIB as u64,
            max_save_bytes: 1024 * MIB as u64,
            max_replays: 4,
            http: http::Settings::default(),
            frames: frames::Settings::default(),
            cluster: cluster::Settings::default(),
            bot: bot::Settings::default(),
            webhook: None,
        }
    }
}

/// A text that [`Config::address`] cannot read or resolve.
#[derive(Debug, thiserror::Error)]
#[error("`{}` is not an address such as 127.0.0.1:7450, or a port up to 65535", printable(.0, 80))]
pub struct AddressError(String);

impl Config {
    /// Reads a config file. Folders in it are relative to the file.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = read_file(path)?;
        let toml = TomlFile::new(&path.display().to_string(), &bytes)?;
        let config = file::parse(&toml, path.parent().unwrap_or(Path::new("")))?;
        if let Some(page) = &config.http.page {
            page.check_excludes(path, "the config file")?;
        }
        Ok(config)
    }

    /// Reads `HOST:PORT`, or a host or a port alone. The host is then loopback, or the port 7450.
    #[doc(hidden)]
    pub fn address(text: &str) -> Result<SocketAddr, AddressError> {
        let text = text.trim();
        let text = text.strip_prefix("http://").map_or(text, |rest| rest.trim_end_matches('/'));
        let port = text.strip_prefix(':').unwrap_or(text);
        let found = if port.bytes().all(|byte| byte.is_ascii_digit()) {
            port.parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into())
        } else if let Ok(host) = text.trim_matches(['[', ']']).parse() {
            Some(SocketAddr::new(host, DEFAULT_PORT))
        } else {
            let found = if text.contains(':') {
                text.to_socket_addrs()
            } else {
                (text, DEFAULT_PORT).to_socket_addrs()
            };
            // A name such as `localhost` may have both kinds of address, and then IPv4 is taken.
            found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
        };
        found.ok_or_else(|| AddressError(text.into()))
    }

    /// Checks that the folder of `http.page` has a page, and none of the server's secrets.
    pub(crate) fn check_page(&self) -> Result<(), FileError> {
        let Some(page) = &self.http.page else { return Ok(()) };
        page.check_has_index()?;
        page.check_excludes(&self.data, "the data folder")?;
        for [_, key] in self.tls.iter().chain(&self.http.tls) {
            page.check_excludes(key, "the certificate's key")?;
        }
        Ok(())
    }

    /// The host and port for join addresses, if the admin has chosen them. Peers are served on
    /// `port`.
    pub(crate) fn peer_address(&self, port: u16) -> Option<(String, u16)> {
        if let Some(address) = &self.quic_address {
            return Some(address.clone());
        }
        let url = self.public_url.as_ref()?;
        Some((url.host().into(), port))
    }
}

/// The bytes of a file that is no larger than a TOML file may be.
pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    read_within(path, toml_file::MAX_BYTES).map_err(|error| FileError::new(path.display(), error))
}

/// Reads this text as `etc/retick.toml`.
#[cfg(test)]
pub(super) fn parse(text: &str) -> Result<Config, String> {
    let toml = TomlFile::new("retick.toml", text.as_bytes());
    toml.and_then(|toml| file::parse(&toml, Path::new("etc"))).map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_is_read_as_windows_saves_it() {
        assert_eq!(parse(""), Ok(Config::default()));
        let text = "\u{feff}Listen = 80\r\ndata = 'var'\r\nscripts = 'mods'\r\nreconnect_ms = 6\r\n\
            drain_ms = 11\r\nPublic-URL = 'https://a.test'\r\n\
            [Limits]\r\nper_address = 12\r\nsaves_mib = 13\r\n\
            fuel = 200_000\r\nmemory_MiB = 8\r\nentities = 900\r\n\
            matches = 1\r\nwebsockets = 2\r\ntickets = 3\r\n\
            recordings = 4\r\nrecordings_mib = 5\r\nreplays = 6\r\npeers = 7\r\n\
            [QUIC]\r\nlisten = 81\r\npublic_address = 'a.test:82'\r\n\
            certificate = 'c.pem'\r\nkey = 'k.pem'\r\n\
            [Queue]\r\ndeadline-ms = 5\r\nhold_ms = 7\r\nroom-wait-ms = 8\r\nready_check_ms = 9\r\n\
            penalty_ms = 10\r\nfavourite = ' Duel'";
        let mut limits = Limits::DEFAULT;
        limits.fuel = 200_000;
        limits.memory_bytes = 8 << 20;
        limits.entities = 900;
        let expected = Config {
            listen: "127.0.0.1:80".parse().unwrap(),
            quic_listen: "127.0.0.1:81".parse().ok(),
            quic_address: Some(("a.test".into(), 82)),
            tls: Some(["c.pem", "k.pem"].map(|name| Path::new("etc").join(name))),
            data: Path::new("etc").join("var"),
            scripts: vec![Path::new("etc").join("mods")],
            limits,
            deadline: Duration::from_millis(5),
            hold: Duration::from_millis(7),
            room_wait: Duration::from_millis(8),
            ready_check: Duration::from_millis(9),
            penalty: Duration::from_millis(10),
            favourite: "duel".into(),
            reconnect: Duration::from_millis(6),
            autosave: Duration::from_secs(60),
            max_matches: 1,
            max_websockets: 2,
            max_peers: 7,
            max_tickets: 3,
            max_recordings: 4,
            max_recording_bytes: 5 << 20,
            max_replays: 6,
            drain: Duration::from_millis(11),
            public_url: "https://a.test/".parse().ok(),
            max_per_address: 12,
            max_save_bytes: 13 << 20,
            ..Config::default()
        };
        assert_eq!(parse(text), Ok(expected));
    }

    #[test]
    fn an_error_names_the_line() {
        for (text, start) in [
            ("\n[limits]\nmatches = 0", "retick.toml:3: `matches` must be from 1 to 4096"),
            ("\nlisten = 70000", "retick.toml:2: a port is from 0 to 65535"),
            ("\nlisten = '127.0.0.1:x'", "retick.toml:2: `127.0.0.1:x` is not an address"),
            ("\nquic.public_address = 'a.test'", "retick.toml:2: `public_address` has no port"),
            ("\nquic.key = 'k.pem'", "retick.toml:2: give both `certificate` and `key`"),
            (
                "\npublic_url = 'a.test'",
                "retick.toml:2: `public_url` must be the address that players open",
            ),
            ("\nversion = 2", "retick.toml:2: the file is of version 2"),
            ("\ndata = \"C:\\new\"", "retick.toml:2: a backslash within double quotes"),
            ("\nscripts = ['a', \"mods\\test\"]", "retick.toml:2: a backslash within double"),
            ("\nscripts = 3", "retick.toml:2: expected a folder in quotes"),
            ("\n\ndrain = 1", "retick.toml:3: unknown field `drain`"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.starts_with(start), "{error}");
        }
    }

    #[test]
    fn an_address_may_leave_out_the_host_or_the_port() {
        let read = |text| Config::address(text).map(|address| address.to_string()).ok();
        for (text, address) in [
            (":0", "127.0.0.1:0"),
            (" 8080 ", "127.0.0.1:8080"),
            ("0.0.0.0", "0.0.0.0:7450"),
            ("[::1]:9", "[::1]:9"),
            ("::1", "[::1]:7450"),
            ("http://127.0.0.1:81/", "127.0.0.1:81"),
        ] {
            assert_eq!(read(text).as_deref(), Some(address));
        }
        assert_eq!([read(""), read("65536")], [None, None]);
    }
}
