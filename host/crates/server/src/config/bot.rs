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

/// The bots to run: at most one for each protocol.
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
    /// Nicks whose messages are ignored.
    pub ignore: Vec<String>,
    /// The engine and the version that a battle room names, if one is opened.
    pub battle_engine: Option<(String, String)>,
    /// The deadline of a ticket that `!play` makes.
    pub deadline: Duration,
    pub max_waiting: usize,
    /// The pause between lines that the bot sends, once it has used up a burst.
    pub line_gap: Duration,
    /// The first pause after a failure.
    pub retry: Duration,
    pub ping: Duration,
}

impl Network {
    /// The command that joins the channel, if there is one. Both protocols spell it alike.
    pub(crate) fn join_line(&self) -> Option<String> {
        let channel = self.channel.as_ref()?;
        Some(match &self.channel_password {
            Some(password) => format!("JOIN {channel} {}", password.0),
            None => format!("JOIN {channel}"),
        })
    }
}

/// What an outside lobby speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Irc,
    Spring,
}

/// How the outside lobby's certificate is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tls {
    /// A file of certificates to trust in place of the system's authorities.
    pub trust: Option<PathBuf>,
}

/// Where the password is. A file or a variable is read only by a server that runs the bot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Password {
    Written(Secret),
    File(PathBuf),
    Variable(String),
}

/// Text that `Debug` does not show.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub String);

/// What is wrong with one value. The messages that begin with "must" follow the key's name.
#[derive(Debug, thiserror::Error)]
enum ValueError {
    #[error(
        "`name` must be a nick: up to 30 letters, digits and []\\`_^{{|}}-, with \
         no digit or - first"
    )]
    IrcName,
    #[error("`name` must be an account's: up to 20 letters, digits and []_")]
    SpringName,
    #[error("must have up to 49 bytes, with no space or comma")]
    IrcChannel,
    #[error("must have up to 20 letters, digits and []_")]
    SpringChannel,
    #[error("must be a name and a version, such as \"spring 105.0\"")]
    Engine,
    #[error("a password is one line of 1 to {MAX_PASSWORD_BYTES} bytes")]
    Password,
}

/// The sections as they are in the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    irc: Key<NetworkSection>,
    spring: Key<NetworkSection>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NetworkSection {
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

/// A password. With a plain `String`, the error for a password that is a bare number would quote
/// it.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a password in quotes")]
enum Quoted {
    Text(String),
}

impl Section {
    pub(super) fn read(self, read: &Reader) -> Result<Settings, FileError> {
        let mut networks = Vec::new();
        for (protocol, section) in [(Protocol::Irc, self.irc), (Protocol::Spring, self.spring)] {
            if let Some(section) = section {
                networks.push(section.into_inner().read(protocol, read)?);
            }
        }
        Ok(Settings { networks })
    }
}

impl NetworkSection {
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
        let (host, port) = self.server(protocol.default_port(tls.is_some()), read)?;
        let name = protocol
            .own_name(self.name.get_ref().trim())
            .map_err(|why| read.error(&self.name, why))?;
        let line_gap = Duration::from_millis(if is_irc { 2000 } else { 400 });
        Ok(Network {
            channel: read.text("channel", self.channel, |text| protocol.channel(text))?,
            channel_password: channel_password(self.channel_password, read)?,
            ignore: self.ignore.iter().map(|nick| nick.trim().into()).collect(),
            deadline: read.millis("deadline_ms", self.deadline_ms, Duration::from_secs(30))?,
            max_waiting: read.number("max_waiting", self.max_waiting, 1..=1024, 64)?,
            line_gap: read.millis_in("line_gap_ms", self.line_gap_ms, 1..=10_000, line_gap)?,
            retry: read.millis_in(
                "retry_ms",
                self.retry_ms,
                10..=300_000,
                Duration::from_secs(2),
            )?,
            ping: read.millis_in("ping_ms", self.ping_ms, 100..=50_000, Duration::from_secs(30))?,
            protocol,
            host,
            port,
            tls,
            name,
            password,
            battle_engine,
        })
    }

    fn server(&self, default_port: u16, read: &Reader) -> Result<(String, u16), FileError> {
        let server = self.server.get_ref().trim();
        // The colons of a bare IPv6 address such as `[::1]` are within its brackets.
        let has_port = server.contains(':') && !server.ends_with(']');
        let server = if has_port { server.into() } else { format!("{server}:{default_port}") };
        split_server(&server).map_err(|why| {
            read.error(&self.server, format!("`server` is HOST or HOST:PORT, and {why}"))
        })
    }

    fn tls(&self, read: &Reader) -> Result<Option<Tls>, FileError> {
        let is_on = self.tls.as_ref().is_none_or(|tls| *tls.get_ref());
        match &self.trust {
            Some(file) if is_on => Ok(Some(Tls { trust: Some(read.path(file)?) })),
            Some(file) => Err(read.error(file, "`trust` needs `tls`")),
            None => Ok(is_on.then_some(Tls { trust: None })),
        }
    }

    fn password(&self, read: &Reader) -> Result<Option<Password>, FileError> {
        match (&self.password, &self.password_file, &self.password_env) {
            (None, None, None) => Ok(None),
            (Some(written), None, None) => {
                let Quoted::Text(text) = written.get_ref();
                let password = check_password(text).map_err(|why| read.error(written, why))?;
                Ok(Some(Password::Written(Secret(password))))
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
        if !is_wanted {
            return Ok(None);
        }
        let engine = read.text("engine", self.engine.take(), parse_engine)?;
        Ok(Some(engine.unwrap_or_else(|| ("Retick".into(), env!("CARGO_PKG_VERSION").into()))))
    }
}

impl Protocol {
    pub fn name(self) -> &'static str {
        match self {
            Self::Irc => "irc",
            Self::Spring => "spring",
        }
    }

    fn default_port(self, has_tls: bool) -> u16 {
        match self {
            Self::Irc if has_tls => 6697,
            Self::Irc => 6667,
            Self::Spring => 8200,
        }
    }

    fn own_name(self, name: &str) -> Result<String, ValueError> {
        let starts_badly = name.starts_with(|first: char| first == '-' || first.is_numeric());
        match self {
            Self::Irc if is_made_of(name, "[]\\`_^{|}-", 30) && !starts_badly => Ok(name.into()),
            Self::Irc => Err(ValueError::IrcName),
            Self::Spring if is_made_of(name, "[]_", 20) => Ok(name.into()),
            Self::Spring => Err(ValueError::SpringName),
        }
    }

    /// With its `#` for IRC, and without for Spring, however it was written.
    fn channel(self, name: &str) -> Result<String, ValueError> {
        let bare = name.trim_start_matches('#');
        let is_separator = |c: char| c.is_whitespace() || c.is_control() || c == ',';
        match self {
            Self::Irc if bare.is_empty() || name.len() > 49 || name.contains(is_separator) => {
                Err(ValueError::IrcChannel)
            }
            Self::Irc if name.starts_with(['#', '&']) => Ok(name.into()),
            Self::Irc => Ok(format!("#{name}")),
            Self::Spring if is_made_of(bare, "[]_", 20) => Ok(bare.into()),
            Self::Spring => Err(ValueError::SpringChannel),
        }
    }
}

impl Password {
    pub fn read(&self) -> Result<String, FileError> {
        match self {
            Self::Written(secret) => Ok(secret.0.clone()),
            Self::File(path) => {
                let bytes = read_file(path)?;
                let text = retick_core::text::decode(&bytes)
                    .map_err(|why| FileError::new(path.display(), why))?;
                check_password(text.trim()).map_err(|why| FileError::new(path.display(), why))
            }
            Self::Variable(name) => {
                let origin = "the bot's password";
                let Ok(text) = std::env::var(name) else {
                    let why = "the variable that `password_env` names is not set";
                    return Err(FileError::new(origin, why));
                };
                check_password(text.trim()).map_err(|why| FileError::new(origin, why))
            }
        }
    }
}

fn channel_password(written: Key<Quoted>, read: &Reader) -> Result<Option<Secret>, FileError> {
    let Some(written) = written else { return Ok(None) };
    let Quoted::Text(text) = written.get_ref();
    // In IRC a space ends a parameter, a comma parts a list, and a colon starts the last parameter.
    let is_word = !text.contains([' ', ',']) && !text.starts_with(':');
    match check_password(text) {
        Ok(password) if is_word => Ok(Some(Secret(password))),
        _ => Err(read.error(&written, "`channel_password` must be one word, with no comma")),
    }
}

fn parse_engine(text: &str) -> Result<(String, String), ValueError> {
    let (name, version) = text.split_once(' ').ok_or(ValueError::Engine)?;
    Ok((name.into(), version.trim().into()))
}

fn check_password(password: &str) -> Result<String, ValueError> {
    // Both protocols send it within a line, so a line break would start another command.
    if !(1..=MAX_PASSWORD_BYTES).contains(&password.len()) || password.contains(char::is_control) {
        return Err(ValueError::Password);
    }
    Ok(password.into())
}

fn is_made_of(name: &str, punctuation: &str, max_bytes: usize) -> bool {
    (1..=max_bytes).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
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
        let text = "\u{feff}[bot.IRC]\r\nServer = ' a.test '\r\nname = 'qm'\r\n\
            channel = 'play'\r\npassword = 'hunter2'\r\n\
            [bot.spring]\r\nserver = '[::1]'\r\nname = '[x]qm'\r\n\
            channel = '#play'\r\npassword-file = 'p'";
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
