//! The Spring lobby protocol, version 0.38. A user's identity is the number of their account.

use std::collections::HashMap;

use retick_lobby::names::one_line;

use super::message::{
    ChatCommand, ChatEvent, ChatProtocol, Effects, Place, ProtocolError, User, clean, split_word,
};
use crate::config::bot::Network;

const MAX_USERS: usize = 100_000;
const MAX_NAME_BYTES: usize = 40;

const MAX_TITLE_LETTERS: usize = 70;

/// A "sentence" is an argument that may have spaces. Five of this size keep `OPENBATTLE` as short
/// as a line of chat.
const SENTENCE_BYTES: usize = 80;

/// A battle must name a port and a hash that is not 0. No Spring game is ever started, so neither
/// is used.
const PORT: u16 = 8452;
const HASH: i32 = 1;

/// A bit of a user's status.
const IS_BOT: u32 = 1 << 6;

/// Bits of a battle status, whose team and ally team start at bits 2 and 6.
const READY: usize = 1 << 1;
const PLAYER: usize = 1 << 10;
const SYNCED: usize = 1 << 22;
const TEAMS: usize = 16;
const GREY: u32 = 0x80_80_80;

/// The Spring adapter.
pub struct Spring {
    network: Network,
    /// As `LOGIN` carries it.
    password: String,
    login: LoginStep,
    users: HashMap<String, Account>,
    is_in_channel: bool,
    battle: Option<Battle>,
}

/// How far the login has got.
#[derive(PartialEq)]
enum LoginStep {
    /// The greeting that comes before TLS is awaited.
    Plaintext,
    /// `STLS` has been sent.
    Upgrading,
    Greeting,
    LoggingIn,
    Online,
}

/// A user who is logged in.
struct Account {
    identity: String,
    is_bot: bool,
}

/// The battle room that the bot hosts.
struct Battle {
    id: String,
    /// uberserver gives a battle a channel. Teiserver has commands of their own for its chat.
    channel: Option<String>,
    /// By team.
    guests: [Option<Guest>; TEAMS],
}

/// Someone who waits elsewhere, and is shown in the battle as a computer player.
struct Guest {
    name: String,
    /// The name in the battle, which must be one word and unique.
    alias: String,
}

impl Spring {
    pub fn new(network: Network, password: &str) -> Self {
        // The protocol prescribes this form.
        let password = data_encoding::BASE64.encode(&md5::compute(password).0);
        let login = if network.tls.is_some() { LoginStep::Plaintext } else { LoginStep::Greeting };
        Self { network, password, login, users: HashMap::new(), is_in_channel: false, battle: None }
    }

    fn log_in(
        &mut self,
        command: &str,
        rest: &str,
        effects: &mut Effects,
    ) -> Result<(), ProtocolError> {
        match (&self.login, command) {
            (_, "DENIED") => return Err(ProtocolError::LoginRefused(rest.into())),
            (_, "REDIRECT") => return Err(ProtocolError::Redirected(rest.into())),
            (_, "AGREEMENTEND") => return Err(ProtocolError::TermsNotAccepted),
            (LoginStep::Plaintext, "TASSERVER") => {
                self.login = LoginStep::Upgrading;
                effects.lines.push("STLS".into());
            }
            (LoginStep::Upgrading, "OK") => {
                self.login = LoginStep::Greeting;
                effects.starts_tls = true;
            }
            (LoginStep::Upgrading, _) => {
                return Err(ProtocolError::TlsRefused {
                    command: command.into(),
                    rest: rest.into(),
                });
            }
            (LoginStep::Greeting, "TASSERVER") => {
                self.login = LoginStep::LoggingIn;
                let name = &self.network.name;
                let password = &self.password;
                let version = env!("CARGO_PKG_VERSION");
                // The id stands for the client's machine. It is a positive `i32`, as Teiserver
                // refuses 0 from an ordinary account.
                let id = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32 >> 1 | 1;
                effects
                    .lines
                    .push(format!("LOGIN {name} {password} 0 * Retick {version}\t{id}\tsp u"));
            }
            (LoginStep::LoggingIn, "LOGININFOEND") => {
                self.login = LoginStep::Online;
                effects.events.push(ChatEvent::Online);
                self.join(effects);
            }
            _ => {}
        }
        Ok(())
    }

    fn join(&self, effects: &mut Effects) {
        if !self.is_in_channel {
            effects.lines.extend(self.network.join_line());
        }
    }

    /// The specification has a number for the processor before the account's, which is 0. Servers
    /// leave it out.
    fn add_user(&mut self, name: &str, rest: &str) {
        let number = rest.split([' ', '\t']).skip(1).take(2).find(|word| *word != "0");
        let number = number.and_then(|number| number.parse::<u64>().ok());
        if is_word(name) && self.users.len() < MAX_USERS {
            let identity =
                number.map_or_else(|| format!("named {name}"), |number| number.to_string());
            self.users.insert(name.into(), Account { identity, is_bot: false });
        }
    }

    /// Someone who is neither this bot nor another.
    fn person(&self, name: &str) -> Option<User> {
        let account =
            self.users.get(name).filter(|account| !account.is_bot && name != self.network.name)?;
        Some(User { nick: name.into(), identity: account.identity.clone() })
    }

    fn place(&self, channel: &str) -> Option<Place> {
        let is_battle =
            self.battle.as_ref().is_some_and(|battle| battle.channel.as_deref() == Some(channel));
        let is_channel = self.network.channel.as_deref() == Some(channel);
        if is_battle { Some(Place::Battle) } else { is_channel.then_some(Place::Channel) }
    }

    fn is_battle(&self, id: &str) -> bool {
        self.battle.as_ref().is_some_and(|battle| battle.id == id)
    }

    /// The line to send for a command, if it needs one.
    fn encode(&mut self, command: ChatCommand, events: &mut Vec<ChatEvent>) -> Option<String> {
        Some(match command {
            ChatCommand::Private { nick, text } => format!("SAYPRIVATE {nick} {}", clean(&text)?),
            ChatCommand::Say(Place::Channel, text) => {
                format!(
                    "SAY {} {}",
                    self.network.channel.as_ref().filter(|_| self.is_in_channel)?,
                    clean(&text)?
                )
            }
            ChatCommand::Say(Place::Battle, text) => match &self.battle.as_ref()?.channel {
                Some(channel) => format!("SAY {channel} {}", clean(&text)?),
                None => format!("SAYBATTLE {}", clean(&text)?),
            },
            // The server announces every login and logout, so there is no need to ask it.
            ChatCommand::Check(nicks) => {
                let identity =
                    |nick: &str| self.users.get(nick).map(|account| account.identity.clone());
                events.extend(
                    nicks.iter().map(|nick| ChatEvent::Found(nick.clone(), identity(nick))),
                );
                return None;
            }
            ChatCommand::OpenBattle { title, game, map, seats } => {
                let (engine, version) = self.network.battle_engine.as_ref()?;
                let sentence =
                    |text: &String| one_line(text, SENTENCE_BYTES).unwrap_or_else(|| "-".into());
                let sentences =
                    [engine, version, &map, &battle_title(&title), &game].map(sentence).join("\t");
                format!("OPENBATTLE 0 0 * {PORT} {seats} {HASH} 0 {HASH} {sentences}")
            }
            ChatCommand::CloseBattle => {
                self.battle.take()?;
                "LEAVEBATTLE".into()
            }
            ChatCommand::AddGuest(name) => {
                let guests = &mut self.battle.as_mut()?.guests;
                let team = guests.iter().position(Option::is_none)?;
                // No account has a name with a hyphen, and no other guest has this team.
                let letters = name
                    .chars()
                    .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
                let alias = format!("{}-{}", letters.take(16).collect::<String>(), team + 1);
                let line = format!(
                    "ADDBOT {alias} {} {GREY} Guest",
                    READY | PLAYER | SYNCED | team << 2 | team << 6
                );
                guests[team] = Some(Guest { name, alias });
                line
            }
            ChatCommand::RemoveGuest(name) => {
                let mut guests = self.battle.as_mut()?.guests.iter_mut();
                let guest = guests.find_map(|slot| slot.take_if(|guest| guest.name == name))?;
                format!("REMOVEBOT {}", guest.alias)
            }
        })
    }
}

impl ChatProtocol for Spring {
    fn line_end(&self) -> &'static str {
        "\n"
    }

    fn open(&mut self, _: &mut Effects) {}

    fn read(&mut self, line: &str, effects: &mut Effects) -> Result<(), ProtocolError> {
        let (command, rest) = split_word(line);
        let (first, after_first) = split_word(rest);
        let (second, after_second) = split_word(after_first);
        let Effects { events, lines, warnings, .. } = effects;
        match command {
            // Before TLS anyone on the path could have written the line, so only the login sees it.
            _ if matches!(self.login, LoginStep::Plaintext | LoginStep::Upgrading) => {
                return self.log_in(command, rest, effects);
            }
            "ADDUSER" => self.add_user(first, after_first),
            "REMOVEUSER" if self.users.contains_key(first) => {
                self.users.remove(first);
                events.push(ChatEvent::Found(first.into(), None));
            }
            "CLIENTSTATUS" => {
                let is_bot = second.parse::<u32>().is_ok_and(|status| status & IS_BOT != 0);
                if let Some(account) = self.users.get_mut(first) {
                    account.is_bot = is_bot;
                }
            }
            "SERVERMSG" | "FAILED" | "JOINFAILED" => {
                warnings.push(format!("the server says: {rest}"))
            }
            _ if self.login != LoginStep::Online => return self.log_in(command, rest, effects),
            "JOIN" if self.place(first) == Some(Place::Channel) => self.is_in_channel = true,
            "LEFT" if self.place(first) == Some(Place::Channel) && second == self.network.name => {
                self.is_in_channel = false;
                warnings.push(format!("it was removed from the channel {first}"));
            }
            "SAIDPRIVATE" => events.extend(
                self.person(first).map(|user| ChatEvent::Private(user, after_first.into())),
            ),
            "SAID" | "SAIDEX" => {
                let text = format!("{}{after_second}", if command == "SAIDEX" { "* " } else { "" });
                events.extend(
                    self.person(second)
                        .zip(self.place(first))
                        .map(|(user, at)| ChatEvent::Said(user, at, text)),
                );
            }
            "SAIDBATTLE" | "SAIDBATTLEEX"
                if self.battle.as_ref().is_some_and(|battle| battle.channel.is_none()) =>
            {
                let text =
                    format!("{}{after_first}", if command == "SAIDBATTLEEX" { "* " } else { "" });
                events.extend(
                    self.person(first).map(|user| ChatEvent::Said(user, Place::Battle, text)),
                );
            }
            "JOINBATTLEREQUEST" if self.battle.is_some() && is_word(first) => {
                lines.push(format!("JOINBATTLEACCEPT {first}"));
            }
            "OPENBATTLEFAILED" => {
                warnings.push(format!("no battle room could be opened: {rest}"));
                events.push(ChatEvent::BattleClosed);
            }
            // The founder is told that it has joined its own battle.
            "JOINBATTLE" if is_word(first) => {
                let channel = is_word(after_second).then(|| after_second.into());
                self.battle = Some(Battle { id: first.into(), channel, guests: <_>::default() });
                events.push(ChatEvent::BattleOpened);
            }
            "REQUESTBATTLESTATUS" if self.battle.is_some() => {
                lines.push(format!("MYBATTLESTATUS {SYNCED} 0"))
            }
            "JOINEDBATTLE" if self.is_battle(first) => {
                events.extend(self.person(second).map(ChatEvent::JoinedBattle))
            }
            "LEFTBATTLE" if self.is_battle(first) => {
                events.push(ChatEvent::LeftBattle(second.into()))
            }
            "BATTLECLOSED" if self.is_battle(first) => {
                self.battle = None;
                events.push(ChatEvent::BattleClosed);
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, command: ChatCommand, effects: &mut Effects) {
        effects.lines.extend(self.encode(command, &mut effects.events));
    }

    fn keep_alive(&mut self, effects: &mut Effects) {
        effects.lines.push("PING".into());
        self.join(effects);
    }

    fn secrets(&self) -> Vec<String> {
        self.network
            .channel_password
            .iter()
            .map(|key| &key.0)
            .chain([&self.password])
            .cloned()
            .collect()
    }
}

/// A title in the characters and the length that Teiserver allows.
fn battle_title(title: &str) -> String {
    let is_allowed =
        |letter: char| letter.is_ascii_alphanumeric() || "_-[]<>+|:()".contains(letter);
    let words: Vec<_> =
        title.split(|letter| !is_allowed(letter)).filter(|word| !word.is_empty()).collect();
    words.join(" ").chars().take(MAX_TITLE_LETTERS).collect()
}

fn is_word(name: &str) -> bool {
    (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_graphic())
}
