//! The `[bot.irc]` and `[bot.spring]` sections.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use retick_core::toml_file::FileError;
use retick_net::quic::transport::split_server;
use serde::Deserialize;
use toml::Spanned;

use super::read_file;
use super::reader::{Key, Number, Reader};

const MAX_PASSWORD_BYTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    pub networks: Vec<Network>,
}

/// An outside lobby, and how the bot behaves there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Network {
    pub protocol: Protocol,
    pub host: String,
    pub port: u16,
    pub tls: Option<Tls>,
    pub name: String,
    pub password: Option<Password>,
    pub channel: Option<String>,
    pub channel_password: Option<Secret>,
    /// Nicks that are never heard.
    pub ignore: Vec<String>,
    /// The engine and the version that a battle room names, if one is opened.
    pub battle_engine: Option<(String, String)>,
    /// That of `!play`.
    pub deadline: Duration,
    pub max_waiting: usize,
    pub line_gap: Duration,
    /// The first pause after a failure.
    pub retry: Duration,
    pub ping: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Irc,
    Spring,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    /// In place of the system's authorities.
    pub trust: Option<PathBuf>,
}

/// Only a server that runs the bot reads a file or a variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Password {
    Written(Secret),
    File(PathBuf),
    Variable(String),
}

#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub String);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Written {
    irc: Key<WrittenNetwork>,
    spring: Key<WrittenNetwork>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenNetwork {
    server: Spanned<String>,
    name: Spanned<String>,
    tls: Key<bool>,
    trust: Key<PathBuf>,
    password: Key<Quoted>,
    password_file: Key<PathBuf>,
    password_env: Key<String>,
    channel: Key<String>,
    channel_password: Key<Quoted>,
    #[serde(default)]
    ignore: Vec<String>,
    battles: Key<bool>,
    engine: Key<String>,
    deadline_ms: Number,
    max_waiting: Number,
    line_gap_ms: Number,
    retry_ms: Number,
    ping_ms: Number,
}

/// Text whose errors do not repeat what was written.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a password in quotes")]
enum Quoted {
    Text(String),
}

impl Written {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let sections = [(Protocol::Irc, self.irc), (Protocol::Spring, self.spring)].into_iter();
        let networks = sections
            .filter_map(|(protocol, written)| Some(written?.into_inner().read(protocol, read)));
        Ok(Settings { networks: networks.collect::<Result<_, _>>()? })
    }
}

impl WrittenNetwork {
    fn read(mut self, protocol: Protocol, read: &Reader) -> Result<Network, FileError> {
        let tls = self.tls(read)?;
        let password = self.password(read)?;
        let is_irc = protocol == Protocol::Irc;
        let battle_engine = self.battle_engine(is_irc, tls.is_some(), read)?;
        if !is_irc && password.is_none() {
            return Err(read.error(
                &self.name,
                "the account needs `password_file`, `password_env` or `password`",
            ));
        }
        let usual_port = if is_irc { tls.as_ref().map_or(6667, |_| 6697) } else { 8200 };
        let server = self.server.get_ref().trim();
        let has_port = server.contains(':') && !server.ends_with(']');
        let server =
            split_server(&if has_port { server.into() } else { format!("{server}:{usual_port}") });
        let (host, port) = server.map_err(|why| {
            read.error(&self.server, format!("`server` is HOST or HOST:PORT, and {why}"))
        })?;
        let name = protocol
            .own_name(self.name.get_ref().trim())
            .map_err(|why| read.error(&self.name, why))?;
        let key = |written: Spanned<Quoted>| {
            let Quoted::Text(text) = written.get_ref();
            let is_word = !text.contains([' ', ',']) && !text.starts_with(':');
            let key = checked(text).ok().filter(|_| is_word).map(Secret);
            key.ok_or_else(|| {
                read.error(&written, "`channel_password` must be one word, with no comma")
            })
        };
        let [seconds, millis] = [Duration::from_secs, Duration::from_millis];
        Ok(Network {
            channel: read.text("channel", self.channel, |text| protocol.channel(text))?,
            channel_password: self.channel_password.map(key).transpose()?,
            ignore: self.ignore.iter().map(|nick| nick.trim().into()).collect(),
            deadline: read.millis("deadline_ms", self.deadline_ms, seconds(30))?,
            max_waiting: read.number("max_waiting", self.max_waiting, 1..=1024, 64)?,
            line_gap: read.millis_in(
                "line_gap_ms",
                self.line_gap_ms,
                1..=10_000,
                millis(if is_irc { 2000 } else { 400 }),
            )?,
            retry: read.millis_in("retry_ms", self.retry_ms, 10..=300_000, seconds(2))?,
            ping: read.millis_in("ping_ms", self.ping_ms, 100..=50_000, seconds(30))?,
            protocol,
            host,
            port,
            tls,
            name,
            password,
            battle_engine,
        })
    }

    fn tls(&self, read: &Reader) -> Result<Option<Tls>, FileError> {
        match (self.tls.as_ref().is_none_or(|tls| *tls.get_ref()), &self.trust) {
            (true, file) => {
                Ok(Some(Tls { trust: file.as_ref().map(|file| read.path(file)).transpose()? }))
            }
            (false, Some(file)) => Err(read.error(file, "`trust` needs `tls`")),
            (false, None) => Ok(None),
        }
    }

    fn password(&self, read: &Reader) -> Result<Option<Password>, FileError> {
        match (&self.password, &self.password_file, &self.password_env) {
            (None, None, None) => Ok(None),
            (Some(written), None, None) => {
                let Quoted::Text(text) = written.get_ref();
                Ok(Some(Password::Written(Secret(
                    checked(text).map_err(|why| read.error(written, why))?,
                ))))
            }
            (None, Some(file), None) => Ok(Some(Password::File(read.path(file)?))),
            (None, None, Some(name)) => Ok(Some(Password::Variable(name.get_ref().trim().into()))),
            _ => Err(read.error(
                &self.name,
                "give only one of `password`, `password_file` and `password_env`",
            )),
        }
    }

    fn battle_engine(
        &mut self,
        is_irc: bool,
        has_tls: bool,
        read: &Reader,
    ) -> Result<Option<(String, String)>, FileError> {
        let is_wanted =
            self.battles.as_ref().map_or(has_tls && !is_irc, |battles| *battles.get_ref());
        match (&self.battles, &self.engine) {
            (Some(battles), _) if is_wanted && is_irc => {
                return Err(read.error(battles, "IRC has no battle rooms"));
            }
            (Some(battles), _) if is_wanted && !has_tls => {
                return Err(read.error(battles, "hosting a battle needs `tls`"));
            }
            (_, Some(engine)) if !is_wanted => {
                return Err(read.error(engine, "`engine` is for battle rooms alone"));
            }
            _ => {}
        }
        let parse = |text: &str| {
            let both =
                text.split_once(' ').map(|(name, version)| (name.into(), version.trim().into()));
            both.ok_or_else(|| "must be a name and a version, such as \"spring 105.0\"".into())
        };
        let engine = read.text("engine", self.engine.take(), parse)?;
        Ok(is_wanted
            .then(|| engine.unwrap_or_else(|| ("Retick".into(), env!("CARGO_PKG_VERSION").into()))))
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        ["irc", "spring"][self as usize]
    }

    fn own_name(self, name: &str) -> Result<String, &'static str> {
        match self {
            Self::Irc
                if is_made_of(name, "[]\\`_^{|}-", 30)
                    && !name.starts_with(|it: char| it == '-' || it.is_numeric()) =>
            {
                Ok(name.into())
            }
            Self::Irc => Err(
                "`name` must be a nick: up to 30 letters, digits and []\\`_^{|}-, with no digit or - first",
            ),
            Self::Spring if is_made_of(name, "[]_", 20) => Ok(name.into()),
            Self::Spring => Err("`name` must be an account's: up to 20 letters, digits and []_"),
        }
    }

    /// With its `#` for IRC, and without for Spring, however it was written.
    fn channel(self, name: &str) -> Result<String, String> {
        let bare = name.trim_start_matches('#');
        let is_breaking = |it: char| it.is_whitespace() || it.is_control() || it == ',';
        match self {
            Self::Irc if bare.is_empty() || name.len() > 49 || name.contains(is_breaking) => {
                Err("must have up to 49 bytes, with no space or comma".into())
            }
            Self::Irc => {
                Ok(if name.starts_with(['#', '&']) { name.into() } else { format!("#{name}") })
            }
            Self::Spring if is_made_of(bare, "[]_", 20) => Ok(bare.into()),
            Self::Spring => Err("must have up to 20 letters, digits and []_".into()),
        }
    }
}

impl Password {
    pub fn read(&self) -> Result<String, FileError> {
        match self {
            Self::Written(secret) => Ok(secret.0.clone()),
            Self::File(path) => {
                let password = retick_core::text::decode(&read_file(path)?)
                    .map_err(|error| error.to_string())
                    .and_then(|text| checked(text.trim()));
                password.map_err(|why| FileError::new(path.display(), why))
            }
            Self::Variable(name) => {
                let text = std::env::var(name)
                    .map_err(|_| "the variable that `password_env` names is not set".into());
                text.and_then(|text| checked(text.trim()))
                    .map_err(|why| FileError::new("the bot's password", why))
            }
        }
    }
}

fn checked(password: &str) -> Result<String, String> {
    match (1..=MAX_PASSWORD_BYTES).contains(&password.len()) && !password.contains(char::is_control)
    {
        true => Ok(password.into()),
        false => Err(format!("a password is one line of 1 to {MAX_PASSWORD_BYTES} bytes")),
    }
}

fn is_made_of(name: &str, marks: &str, most: usize) -> bool {
    (1..=most).contains(&name.len())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || marks.contains(it))
}

impl fmt::Display for Network {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "{} bot {} at {}:{}",
            self.protocol.name(),
            self.name,
            self.host,
            self.port
        )
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("…")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse;

    #[test]
    fn each_protocol_has_its_defaults_and_there_is_no_default_host() {
        assert_eq!(parse("[bot]").unwrap().bot.networks, []);
        let text = "\u{feff}[bot.IRC]\r\nServer = ' a.test '\r\nname = 'qm'\r\nchannel = 'play'\r\npassword = 'hunter2'\r\n\
            [bot.spring]\r\nserver = '[::1]'\r\nname = '[x]qm'\r\nchannel = '#play'\r\npassword-file = 'p'";
        let settings = parse(text).unwrap().bot;
        let [irc, spring] = &settings.networks[..] else { panic!("{settings:?}") };
        assert_eq!(
            (irc.to_string(), irc.channel.as_deref()),
            ("irc bot qm at a.test:6697".into(), Some("#play"))
        );
        assert_eq!(
            (spring.port, spring.channel.as_deref(), &spring.tls),
            (8200, Some("play"), &Some(Tls { trust: None }))
        );
        assert!(irc.battle_engine.is_none() && spring.battle_engine.is_some());
        assert!(!format!("{settings:?}").contains("hunter2"));
    }

    #[test]
    fn an_error_names_the_line_and_never_the_password() {
        for (protocol, rest, expected) in [
            ("irc", "channel = 'a b'", "4: `channel` must have"),
            ("irc", "password = \"hunter2\\nQUIT\"", "4: a password is one line"),
            ("irc", "password = hunter2", "4: "),
            ("irc", "password = 31337", "4: expected a password in quotes"),
            ("irc", "Pasword = 'hunter2'", "4: unknown field"),
            ("irc", "channel_password = 'hunter2 x'", "4: `channel_password` must be one word"),
            ("irc", "password = 'hunter2'\npassword_env = 'P'", "3: give only one"),
            ("irc", "tls = false\ntrust = 'ca.pem'", "5: `trust` needs `tls`"),
            ("irc", "battles = true", "4: IRC has no battle rooms"),
            ("spring", "", "3: the account needs"),
            (
                "spring",
                "password = 'hunter2'\ntls = false\nbattles = true",
                "6: hosting a battle needs `tls`",
            ),
        ] {
            let error =
                parse(&format!("[bot.{protocol}]\nserver = 'a.test'\nname = 'qm1'\n{rest}"))
                    .unwrap_err();
            assert!(error.starts_with(&format!("retick.toml:{expected}")), "{error}");
            assert!(!error.contains("hunter2") && !error.contains("31337"), "{error}");
        }
        assert!(parse("[bot.irc]\nname = 'qm'").unwrap_err().contains("missing field `server`"));
    }

    #[test]
    fn a_password_file_is_read_as_windows_saves_it() {
        let folder = tempfile::tempdir().unwrap();
        let read = |bytes: &[u8]| {
            std::fs::write(folder.path().join("p"), bytes).unwrap();
            Password::File(folder.path().join("p")).read().map_err(|error| error.to_string())
        };
        assert_eq!(read("\u{feff}two wörds\r\n".as_bytes()).as_deref(), Ok("two wörds"));
        assert!(
            read(b"one\ntwo").unwrap_err().ends_with("a password is one line of 1 to 200 bytes")
        );
        assert_eq!(read(b"\xff\xfea\0").as_deref(), Ok("a"));
        assert!(
            read(b"caf\xe9").unwrap_err().ends_with("line 1 is not UTF-8; save the file as UTF-8")
        );
    }
}
