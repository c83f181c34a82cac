//! The server's settings, and the TOML file that changes them.

use std::fs::File;
use std::io::Read;
use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use toml::Spanned;

use crate::net::quic::transport::split_server;
use crate::text::printable;
use crate::toml_file::{self, TomlFile};
use crate::{FileError, Limits};

const PORT: u16 = 7450;
const MIB: usize = 1 << 20;

/// How a [`Server`](super::Server) is set up.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// Where the page is served.
    pub listen: SocketAddr,
    /// Where peers connect, over UDP. By default it is the page's address and port.
    pub quic_listen: Option<SocketAddr>,
    /// The host and port to put in join addresses. By default they are the host by which the page was
    /// reached, and the port that peers connect to.
    pub quic_address: Option<(String, u16)>,
    /// The PEM files of a certificate and of its key, in place of the generated ones.
    pub tls: Option<[PathBuf; 2]>,
    /// The folder for what the server writes.
    pub data: PathBuf,
    /// Folders of scripts, variants, maps and assets, each laid over those before it.
    pub scripts: Vec<PathBuf>,
    /// What each script may use.
    pub limits: Limits,
    /// The deadline of a ticket that names none.
    pub gather: Duration,
    /// The longest that a ready game is held for more players.
    pub hold: Duration,
    /// How long a ready game that could be bigger waits for people to join its room.
    pub room_wait: Duration,
    /// How long people have to accept a match. With zero they are not asked.
    pub ready_check: Duration,
    /// How long someone who does not accept is passed over, the first time.
    pub penalty: Duration,
    /// The variant that is played when nothing else decides.
    pub favourite: String,
    /// How long a seat is kept for a person whose connection was lost.
    pub reconnect: Duration,
    /// The time of play between a match's timed saves. With zero there are none.
    pub autosave: Duration,
    /// The most matches at once.
    pub max_matches: usize,
    /// The most WebSockets at once.
    pub max_connections: usize,
    /// The most QUIC connections at once.
    pub max_peers: usize,
    /// The most tickets in the queue.
    pub max_tickets: usize,
    /// The most recordings that are kept. With 0, none is made.
    pub max_recordings: usize,
    /// The most that the recordings may take up.
    pub max_recording_bytes: u64,
    /// The most recordings that are watched at once. With 0, none can be listed, watched or downloaded.
    pub max_replays: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, PORT).into(),
            quic_listen: None,
            quic_address: None,
            tls: None,
            data: "retick-data".into(),
            scripts: Vec::new(),
            limits: Limits::DEFAULT,
            gather: Duration::from_millis(1200),
            hold: Duration::from_secs(30),
            room_wait: Duration::from_secs(5),
            ready_check: Duration::ZERO,
            penalty: Duration::from_secs(60),
            favourite: "arena".into(),
            reconnect: Duration::from_secs(30),
            autosave: Duration::from_secs(60),
            max_matches: 32,
            max_connections: 512,
            max_peers: 512,
            max_tickets: 256,
            max_recordings: 200,
            max_recording_bytes: 1024 * MIB as u64,
            max_replays: 4,
        }
    }
}

type Number = Option<Spanned<i64>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    listen: Option<Spanned<Listen>>,
    data: Option<PathBuf>,
    scripts: Option<Folders>,
    gather_ms: Number,
    reconnect_ms: Number,
    autosave_ms: Number,
    #[serde(default)]
    queue: WrittenQueue,
    #[serde(default)]
    quic: WrittenQuic,
    #[serde(default)]
    limits: WrittenLimits,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenQueue {
    hold_ms: Number,
    room_wait_ms: Number,
    ready_check_ms: Number,
    penalty_ms: Number,
    favourite: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenQuic {
    listen: Option<Spanned<Listen>>,
    address: Option<Spanned<String>>,
    certificate: Option<Spanned<PathBuf>>,
    key: Option<Spanned<PathBuf>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenLimits {
    fuel: Number,
    memory_mib: Number,
    entities: Number,
    matches: Number,
    connections: Number,
    peers: Number,
    tickets: Number,
    recordings: Number,
    recordings_mib: Number,
    replays: Number,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an address in quotes, such as \"127.0.0.1:7450\", or a port")]
enum Listen {
    Port(i64),
    Address(String),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a folder in quotes, or a list of them")]
enum Folders {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

impl Config {
    /// Reads a config file. Folders in it are relative to the file.
    pub fn read(path: &Path) -> Result<Self, FileError> {
        let bytes = read_file(path)?;
        Self::parse(&TomlFile::new(&path.display().to_string(), &bytes)?, path.parent().unwrap_or(Path::new("")))
    }

    /// Reads `HOST:PORT`, or a host or a port alone. The host is then loopback, or the port 7450.
    pub fn address(text: &str) -> Result<SocketAddr, String> {
        let text = text.trim();
        let text = text.strip_prefix("http://").map_or(text, |rest| rest.trim_end_matches('/'));
        let port = text.strip_prefix(':').unwrap_or(text);
        let found = if port.bytes().all(|byte| byte.is_ascii_digit()) {
            port.parse().ok().map(|port| (Ipv4Addr::LOCALHOST, port).into())
        } else if let Ok(host) = text.trim_matches(['[', ']']).parse() {
            Some(SocketAddr::new(host, PORT))
        } else {
            let found = if text.contains(':') { text.to_socket_addrs() } else { (text, PORT).to_socket_addrs() };
            found.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6))
        };
        found.ok_or_else(|| {
            format!("`{}` is not an address such as 127.0.0.1:7450, or a port up to 65535", printable(text, 80))
        })
    }

    fn parse(file: &TomlFile, folder: &Path) -> Result<Self, FileError> {
        let Written { listen, data, scripts, gather_ms, reconnect_ms, autosave_ms, queue, quic, limits } =
            file.parse(&[])?;
        let number = |key: &str, written: Number, range: RangeInclusive<usize>, default: usize| {
            let Some(written) = written else { return Ok(default) };
            let value = usize::try_from(*written.get_ref()).ok().filter(|value| range.contains(value));
            value.ok_or_else(|| {
                file.error(written.span(), &format!("`{key}` must be from {} to {}", range.start(), range.end()))
            })
        };
        let millis = |key, written, default: Duration| {
            number(key, written, 0..=600_000, default.as_millis() as usize)
                .map(|millis| Duration::from_millis(millis as u64))
        };
        let address = |listen: Spanned<Listen>| {
            let address = match listen.get_ref() {
                Listen::Port(port) => u16::try_from(*port)
                    .map_err(|_| "a port is from 0 to 65535".into())
                    .and_then(|port| Self::address(&port.to_string())),
                Listen::Address(text) => Self::address(text),
            };
            address.map_err(|why| file.error(listen.span(), &why))
        };
        let (usual, most) = (Self::default(), Limits::MAX);
        let memory_mib =
            number("memory_mib", limits.memory_mib, 2..=most.memory_bytes / MIB, usual.limits.memory_bytes / MIB)?;
        let recordings_mib = (usual.max_recording_bytes / MIB as u64) as usize;
        let listen = listen.map_or(Ok(usual.listen), address)?;
        let public = |text: Spanned<String>| {
            split_server(text.get_ref().trim()).map_err(|why| file.error(text.span(), &format!("`address` {why}")))
        };
        Ok(Self {
            listen,
            quic_listen: quic.listen.map(address).transpose()?,
            quic_address: quic.address.map(public).transpose()?,
            tls: match (quic.certificate, quic.key) {
                (Some(certificate), Some(key)) => Some([certificate, key].map(|path| folder.join(path.get_ref()))),
                (Some(one), None) | (None, Some(one)) => {
                    return Err(file.error(one.span(), "give both `certificate` and `key`; they may be one file"));
                }
                (None, None) => None,
            },
            data: data.map_or(usual.data, |data| folder.join(data)),
            scripts: match scripts {
                None => Vec::new(),
                Some(Folders::One(one)) => vec![folder.join(one)],
                Some(Folders::Several(several)) => several.iter().map(|one| folder.join(one)).collect(),
            },
            limits: Limits {
                fuel: number("fuel", limits.fuel, 100_000..=most.fuel as usize, usual.limits.fuel as usize)? as u64,
                memory_bytes: memory_mib * MIB,
                entities: number("entities", limits.entities, 100..=most.entities, usual.limits.entities)?,
                ..usual.limits
            },
            gather: millis("gather_ms", gather_ms, usual.gather)?,
            hold: millis("hold_ms", queue.hold_ms, usual.hold)?,
            room_wait: millis("room_wait_ms", queue.room_wait_ms, usual.room_wait)?,
            ready_check: millis("ready_check_ms", queue.ready_check_ms, usual.ready_check)?,
            penalty: millis("penalty_ms", queue.penalty_ms, usual.penalty)?,
            favourite: queue.favourite.as_deref().map_or(usual.favourite, toml_file::fold_name),
            reconnect: millis("reconnect_ms", reconnect_ms, usual.reconnect)?,
            autosave: millis("autosave_ms", autosave_ms, usual.autosave)?,
            max_matches: number("matches", limits.matches, 1..=4096, usual.max_matches)?,
            max_connections: number("connections", limits.connections, 1..=100_000, usual.max_connections)?,
            max_peers: number("peers", limits.peers, 1..=100_000, usual.max_peers)?,
            max_tickets: number("tickets", limits.tickets, 1..=4096, usual.max_tickets)?,
            max_replays: number("replays", limits.replays, 0..=1024, usual.max_replays)?,
            max_recordings: number("recordings", limits.recordings, 0..=100_000, usual.max_recordings)?,
            max_recording_bytes: number("recordings_mib", limits.recordings_mib, 1..=MIB, recordings_mib)? as u64
                * MIB as u64,
        })
    }
}

/// A TOML file's bytes, or enough of them to show that it is too large.
pub fn read_file(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(toml_file::MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.map(|_| bytes).map_err(|error| FileError::new(path.display(), error))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Config, String> {
        let file = TomlFile::new("retick.toml", text.as_bytes());
        file.and_then(|file| Config::parse(&file, Path::new("etc"))).map_err(|error| error.to_string())
    }

    #[test]
    fn every_key_is_read_as_windows_saves_it() {
        assert_eq!(parse(""), Ok(Config::default()));
        let text = "\u{feff}Listen = 80\r\ndata = 'var'\r\nscripts = 'mods'\r\ngather-ms = 5\r\nreconnect_ms = 6\r\n[Limits]\r\n\
            fuel = 200_000\r\nmemory_MiB = 8\r\nentities = 900\r\nmatches = 1\r\nconnections = 2\r\ntickets = 3\r\n\
            recordings = 4\r\nrecordings_mib = 5\r\nreplays = 6\r\npeers = 7\r\n[QUIC]\r\nlisten = 81\r\naddress = 'a.test:82'\r\n\
            certificate = 'c.pem'\r\nkey = 'k.pem'\r\n[Queue]\r\nhold_ms = 7\r\nroom-wait-ms = 8\r\nready_check_ms = 9\r\n\
            penalty_ms = 10\r\nfavourite = ' Duel'";
        let expected = Config {
            listen: "127.0.0.1:80".parse().unwrap(),
            quic_listen: "127.0.0.1:81".parse().ok(),
            quic_address: Some(("a.test".into(), 82)),
            tls: Some(["c.pem", "k.pem"].map(|name| Path::new("etc").join(name))),
            data: Path::new("etc").join("var"),
            scripts: vec![Path::new("etc").join("mods")],
            limits: Limits { fuel: 200_000, memory_bytes: 8 << 20, entities: 900, ..Limits::DEFAULT },
            gather: Duration::from_millis(5),
            hold: Duration::from_millis(7),
            room_wait: Duration::from_millis(8),
            ready_check: Duration::from_millis(9),
            penalty: Duration::from_millis(10),
            favourite: "duel".into(),
            reconnect: Duration::from_millis(6),
            autosave: Duration::from_secs(60),
            max_matches: 1,
            max_connections: 2,
            max_peers: 7,
            max_tickets: 3,
            max_recordings: 4,
            max_recording_bytes: 5 << 20,
            max_replays: 6,
        };
        assert_eq!(parse(text), Ok(expected));
    }

    #[test]
    fn an_error_names_the_line() {
        for (text, start) in [
            ("\n[limits]\nmatches = 0", "retick.toml:3: `matches` must be from 1 to 4096"),
            ("\nlisten = 70000", "retick.toml:2: a port is from 0 to 65535"),
            ("\nlisten = '127.0.0.1:x'", "retick.toml:2: `127.0.0.1:x` is not an address"),
            ("\nquic.address = 'a.test'", "retick.toml:2: `address` has no port"),
            ("\nquic.key = 'k.pem'", "retick.toml:2: give both `certificate` and `key`"),
            ("\nscripts = 3", "retick.toml:2: expected a folder in quotes"),
            ("\n\ngather = 1", "retick.toml:3: unknown field `gather`"),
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
