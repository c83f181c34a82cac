//! A Spring lobby server for one client, written from the protocol's description. Where
//! uberserver's source is stricter, so is this. The test plays every other user.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::{Duration, Instant};

use retick_testkit::server::{PATIENCE, until};
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::PrivatePkcs8KeyDer;
use tokio_rustls::rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

pub const GREETING: &str = "TASSERVER 0.38 * 8201 0";
pub const NAME: &str = "[x]qm";
pub const ROOM: &str = "__battle__1";

/// The Base64 of the MD5 of `hunter2`.
pub const PASSWORD: &str = "KrljkMfb40Od500MmwsXZw==";

/// What an ordinary account may send in ten seconds.
const FLOOD_BYTES: usize = 20_000;

/// The protocol, without a socket.
#[derive(Default)]
pub struct Rules {
    pub is_secure: bool,
    is_logged_in: bool,
    /// The others, with the numbers of their accounts.
    pub users: BTreeMap<String, u32>,
    channels: BTreeSet<String>,
    battles_opened: u32,
    pub battle: Option<u32>,
    pub bots: BTreeSet<String>,
}

impl Rules {
    /// The answer to a line. The error is the refusal.
    pub fn answer(&mut self, line: &str) -> Result<String, String> {
        let (command, rest) = line.split_once(' ').unwrap_or((line, ""));
        let count = match command {
            "PING" | "STLS" | "LEAVEBATTLE" => 0,
            "JOIN" | "REMOVEBOT" => 1,
            "SAY" | "SAYPRIVATE" | "MYBATTLESTATUS" => 2,
            "ADDBOT" => 4,
            "LOGIN" => 5,
            "OPENBATTLE" => 9,
            _ => return Err(format!("SERVERMSG {command} is no command")),
        };
        let arguments: Vec<_> =
            rest.splitn(count, ' ').filter(|argument| !argument.is_empty()).collect();
        let is_number = |text: &&str| text.parse::<i32>().is_ok();
        let refuse = |why: &str| Err(format!("FAILED cmd={command}\tmsg={why}"));
        Ok(match (command, &arguments[..]) {
            _ if arguments.len() != count || line.len() > 10_000 => {
                return refuse("wrong arguments");
            }
            ("PING", _) => "PONG".into(),
            ("STLS", _) if !self.is_secure && !self.is_logged_in => "OK cmd=STLS".into(),
            ("LOGIN", [name, password, _, _, sentences]) if !self.is_logged_in => {
                self.log_in(name, password, sentences)?
            }
            _ if !self.is_logged_in => return refuse("not logged in"),
            ("JOIN", [channel])
                if channel.chars().all(|it| it.is_ascii_alphanumeric() || "[]_".contains(it)) =>
            {
                self.channels.insert((*channel).into());
                format!(
                    "JOIN {channel}\nJOINED {channel} {NAME}\nCHANNELTOPIC {channel} ChanServ \nCLIENTS {channel} {NAME}"
                )
            }
            ("SAY" | "SAYPRIVATE", [_, text]) if text.contains('\t') => {
                return refuse("a sentence has no tab");
            }
            ("SAY", [channel, text]) if self.channels.contains(*channel) => {
                format!("SAID {channel} {NAME} {text}")
            }
            ("SAYPRIVATE", [user, _]) if self.users.contains_key(*user) => line.into(),
            ("OPENBATTLE", [kind, nat, _, port, seats, hash, rank, map_hash, sentences]) => {
                let is_sound = [kind, nat, seats, hash, rank, map_hash].into_iter().all(is_number)
                    && port.parse::<u16>().is_ok_and(|port| port > 0)
                    && *hash != "0"
                    && sentences.split('\t').map(|it| it.trim().is_empty()).eq([false; 5]);
                if !is_sound || !self.is_secure || self.battle.is_some() {
                    return Err("OPENBATTLEFAILED refused".into());
                }
                self.battles_opened += 1;
                let id = *self.battle.insert(self.battles_opened);
                self.channels.insert(ROOM.into());
                format!(
                    "BATTLEOPENED {id} {kind} {nat} {NAME} 127.0.0.1 {port} {seats} 0 {rank} {map_hash} {sentences}\t{ROOM}\n\
                    OPENBATTLE {id}\nJOINBATTLE {id} {hash} {ROOM}\nJOIN {ROOM}\nSETSCRIPTTAGS \nREQUESTBATTLESTATUS"
                )
            }
            _ if self.battle.is_none() => return refuse("not allowed"),
            ("MYBATTLESTATUS", both) if both.iter().all(is_number) => {
                format!("CLIENTBATTLESTATUS {NAME} {rest}")
            }
            ("ADDBOT", [name, status, colour, ai])
                if is_number(status) && is_number(colour) && self.bots.insert((*name).into()) =>
            {
                format!("ADDBOT {} {name} {NAME} {status} {colour} {ai}", self.battles_opened)
            }
            ("REMOVEBOT", [name]) if self.bots.remove(*name) => {
                format!("REMOVEBOT {} {name}", self.battles_opened)
            }
            ("LEAVEBATTLE", _) => {
                self.battle = None;
                self.bots = BTreeSet::new();
                self.channels.remove(ROOM);
                format!("LEFT {ROOM} {NAME}\nBATTLECLOSED {}", self.battles_opened)
            }
            _ => return refuse("not allowed"),
        })
    }

    fn log_in(&mut self, name: &str, password: &str, sentences: &str) -> Result<String, String> {
        let is_sound = matches!(sentences.split('\t').collect::<Vec<_>>()[..], [agent, id, flags]
            if agent.len() <= 64 && id.parse::<u32>().is_ok() && BTreeSet::from_iter(flags.split(' ')) == ["sp", "u"].into());
        if !is_sound || (name, password) != (NAME, PASSWORD) {
            return Err("DENIED Bad name, password or flags".into());
        }
        self.is_logged_in = true;
        let users: String = self
            .users
            .iter()
            .map(|(name, id)| format!("ADDUSER {name} ?? {id} Some lobby\n"))
            .collect();
        Ok(format!("ACCEPTED {NAME}\nMOTD Hello\nADDUSER {NAME} ?? 1 Retick\n{users}LOGININFOEND"))
    }
}

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

pub struct Mock {
    pub rules: Rules,
    /// As PEM.
    certificate: String,
    /// Every line so far, with when it was read.
    pub lines: Vec<(Instant, String)>,
    listener: TcpListener,
    tls: Arc<ServerConfig>,
    connection: Option<(TcpStream, Box<dyn Stream>)>,
}

impl Mock {
    /// Its certificate is as uberserver makes its own: self-signed, for no name, and of version 1.
    #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
    pub fn start(users: &[(&str, u32)]) -> Self {
        let made = rcgen::generate_simple_self_signed(Vec::<String>::new()).unwrap();
        let provider = ring::default_provider();
        let mut der = made.cert.der().to_vec();
        let version = der.windows(5).position(|bytes| bytes == [0xa0, 3, 2, 1, 2]).unwrap();
        der.drain(version..version + 5);
        for end in [4, version] {
            let (low, borrows) = der[end - 1].overflowing_sub(5);
            der[end - 2] -= u8::from(borrows);
            der[end - 1] = low;
        }
        let key = provider
            .key_provider
            .load_private_key(PrivatePkcs8KeyDer::from(made.signing_key.serialize_der()).into());
        let base64 = data_encoding::BASE64.encode(&der);
        let certificate =
            format!("-----BEGIN CERTIFICATE-----\n{base64}\n-----END CERTIFICATE-----\n");
        let certified = CertifiedKey::new(vec![der.into()], key.unwrap());
        let tls = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap();
        let tls = Arc::new(
            tls.with_no_client_auth()
                .with_cert_resolver(Arc::new(SingleCertAndKey::from(certified))),
        );
        let rules = Rules {
            users: users.iter().map(|(name, id)| ((*name).into(), *id)).collect(),
            ..Rules::default()
        };
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self { rules, certificate, lines: Vec::new(), listener, tls, connection: None }
    }

    pub fn section(&self, password: &str) -> String {
        let address = self.listener.local_addr().unwrap();
        format!(
            "[bot.spring]\nserver = '{address}'\nname = '{NAME}'\npassword = '{password}'\ntrust = 'ca.pem'\n\
            channel = 'play'\nretry_ms = 50\nline_gap_ms = 50\n"
        )
    }

    pub fn ca_file(&self) -> (&str, &[u8]) {
        ("ca.pem", self.certificate.as_bytes())
    }

    pub fn hang_up(&mut self) {
        self.connection = None;
    }

    pub fn accept(&mut self) {
        until("the bot connects", || {
            self.connection = self.listener.accept().ok().map(|(stream, _)| {
                stream.set_nonblocking(false).and(stream.set_read_timeout(Some(PATIENCE))).unwrap();
                (stream.try_clone().unwrap(), Box::new(stream) as _)
            });
            self.connection.as_ref().map(drop)
        });
        self.rules = Rules { users: std::mem::take(&mut self.rules.users), ..Rules::default() };
        self.send(GREETING);
    }

    pub fn send(&mut self, lines: &str) {
        // A client that has gone shows in the next read.
        let stream = &mut self.connection.as_mut().unwrap().1;
        let _ = stream.write_all(format!("{lines}\n").as_bytes()).and_then(|()| stream.flush());
    }

    pub fn add_user(&mut self, name: &str, id: u32) {
        self.rules.users.insert(name.into(), id);
        self.send(&format!("ADDUSER {name} ?? {id} Some lobby"));
    }

    pub fn remove_user(&mut self, name: &str) {
        self.rules.users.remove(name);
        self.send(&format!("REMOVEUSER {name}"));
    }

    /// Reads and answers one line. The error is the refusal, or why there was no line.
    pub fn step(&mut self) -> Result<String, String> {
        let (socket, stream) = self.connection.as_mut().unwrap();
        let mut line = Vec::new();
        let mut byte = [0];
        while stream
            .read_exact(&mut byte)
            .map(|()| byte != *b"\n")
            .map_err(|error| error.to_string())?
        {
            line.extend(byte);
        }
        let line = String::from_utf8(line).expect("the protocol is UTF-8");
        let socket = socket.try_clone().unwrap();
        self.lines.push((Instant::now(), line.clone()));
        let recent = self.lines.iter().filter(|(at, _)| at.elapsed() < Duration::from_secs(10));
        assert!(
            recent.map(|(_, line)| line.len() + 1).sum::<usize>() <= FLOOD_BYTES,
            "the bot floods"
        );
        let answer = self.rules.answer(&line);
        self.send(answer.as_ref().unwrap_or_else(|refusal| refusal));
        if answer? == "OK cmd=STLS" {
            self.connection.as_mut().unwrap().1 = Box::new(StreamOwned::new(
                ServerConnection::new(self.tls.clone()).unwrap(),
                socket,
            ));
            self.rules.is_secure = true;
            self.send(GREETING);
        }
        Ok(line)
    }

    /// A line that starts so, among those so far or still to come. Each is found once, and none may
    /// be refused.
    #[track_caller]
    pub fn expect(&mut self, start: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            if let Some((_, line)) = self.lines.iter_mut().find(|(_, line)| line.starts_with(start))
            {
                return std::mem::replace(line, format!("*{line}"));
            }
            let step = self.step();
            assert!(
                step.is_ok() && Instant::now() < deadline,
                "no `{start}`, but {step:?} after {:#?}",
                self.lines
            );
        }
    }
}

#[test]
fn the_mock_refuses_what_a_server_would() {
    let mut rules = Rules::default();
    let login = format!("LOGIN {NAME} {PASSWORD} 0 * Retick 1\t0\tsp u");
    let battle = "OPENBATTLE 0 0 * 8452 2 1 0 1 Retick\t1\tmap\ttitle\tgame";
    let refuses = |rules: &mut Rules, lines: &[&str]| {
        lines.iter().for_each(|it| assert!(rules.answer(it).is_err(), "{it}"))
    };
    refuses(
        &mut rules,
        &["JOIN play", &login.replace(PASSWORD, "aHVudGVyMg=="), &login.replace("\t0\t", "\t")],
    );
    rules.answer(&login).unwrap();
    refuses(
        &mut rules,
        &[
            battle,
            "SAY play hi",
            "SAYPRIVATE Nobody hi",
            "FORCEJOINBATTLE Ann 1",
            "ADDBOT a 0 0 b",
            "JOIN",
        ],
    );
    rules.is_secure = true;
    refuses(
        &mut rules,
        &[
            &battle.replace("title", "ti\ttle"),
            &battle.replace("2 1 0", "2 0 0"),
            &battle.replace("8452", "0"),
        ],
    );
    rules.answer(battle).and(rules.answer("ADDBOT a 0 0 b")).unwrap();
    refuses(&mut rules, &["ADDBOT a 0 0 b", "ADDBOT two words 0 0 b", "REMOVEBOT b"]);
}
