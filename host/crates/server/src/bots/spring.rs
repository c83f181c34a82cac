//! The Spring lobby protocol, version 0.38. A user's identity is the number of their account.

use std::collections::HashMap;

use retick_lobby::names::one_line;

use super::message::{
    ChatCommand, ChatEvent, ChatProtocol, Effects, Place, User, clean, split_word,
};
use crate::config::bot::Network;

const MAX_USERS: usize = 100_000;
const MAX_NAME_BYTES: usize = 40;

const MAX_TITLE_LETTERS: usize = 70;

/// Five of these keep `OPENBATTLE` as short as a line of chat.
const SENTENCE_BYTES: usize = 80;

/// A battle must name a port and a hash that is not 0. No Spring game is ever started, so neither
/// is used.
const PORT: u16 = 8452;
const HASH: i32 = 1;

/// Of a user's status.
const IS_BOT: u32 = 1 << 6;

/// Of a battle status, whose team and ally team start at bits 2 and 6.
const READY: usize = 1 << 1;
const PLAYER: usize = 1 << 10;
const SYNCED: usize = 1 << 22;
const TEAMS: usize = 16;
const GREY: u32 = 0x80_80_80;

pub struct Spring {
    network: Network,
    /// As `LOGIN` carries it.
    password: String,
    stage: Stage,
    users: HashMap<String, Account>,
    is_in_channel: bool,
    battle: Option<Battle>,
}

#[derive(PartialEq)]
enum Stage {
    /// The greeting that comes before TLS is awaited.
    Plain,
    Upgrading,
    Greeting,
    LoggingIn,
    Online,
}

struct Account {
    identity: String,
    is_bot: bool,
}

struct Battle {
    id: String,
    /// uberserver gives a battle a channel. Teiserver has commands of their own for its chat.
    channel: Option<String>,
    /// By team: each guest's name, and what the battle calls them.
    guests: [Option<(String, String)>; TEAMS],
}

impl Spring {
    pub fn new(network: Network, password: &str) -> Self {
        let password = data_encoding::BASE64.encode(&md5::compute(password).0);
        let stage = if network.tls.is_some() { Stage::Plain } else { Stage::Greeting };
        Self { network, password, stage, users: HashMap::new(), is_in_channel: false, battle: None }
    }

    fn log_in(&mut self, command: &str, rest: &str, effects: &mut Effects) -> Result<(), String> {
        match (&self.stage, command) {
            (_, "DENIED") => return Err(format!("the login was refused: {rest}")),
            (_, "REDIRECT") => {
                return Err(format!("the server has moved to {rest}; change `server` to go there"));
            }
            (_, "AGREEMENTEND") => {
                return Err("the account has yet to accept the server's terms; log in once with a lobby client".into());
            }
            (Stage::Plain, "TASSERVER") => {
                self.stage = Stage::Upgrading;
                effects.lines.push("STLS".into());
            }
            (Stage::Upgrading, "OK") => {
                self.stage = Stage::Greeting;
                effects.starts_tls = true;
            }
            (Stage::Upgrading, _) => {
                return Err(format!("the server does not start TLS: {command} {rest}"));
            }
            (Stage::Greeting, "TASSERVER") => {
                self.stage = Stage::LoggingIn;
                let name = &self.network.name;
                let password = &self.password;
                let version = env!("CARGO_PKG_VERSION");
                // It stands for the client's machine. Teiserver refuses 0 from an ordinary account.
                let id = xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32 >> 1 | 1;
                effects
                    .lines
                    .push(format!("LOGIN {name} {password} 0 * Retick {version}\t{id}\tsp u"));
            }
            (Stage::LoggingIn, "LOGININFOEND") => {
                self.stage = Stage::Online;
                effects.heard.push(ChatEvent::Online);
                self.join(effects);
            }
            _ => {}
        }
        Ok(())
    }

    fn join(&self, effects: &mut Effects) {
        if let Some(channel) = self.network.channel.as_ref().filter(|_| !self.is_in_channel) {
            let key = self
                .network
                .channel_password
                .as_ref()
                .map_or(String::new(), |key| format!(" {}", key.0));
            effects.lines.push(format!("JOIN {channel}{key}"));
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
        is_battle.then_some(Place::Battle).or(is_channel.then_some(Place::Channel))
    }

    fn is_battle(&self, id: &str) -> bool {
        self.battle.as_ref().is_some_and(|battle| battle.id == id)
    }

    fn line(&mut self, speech: ChatCommand, heard: &mut Vec<ChatEvent>) -> Option<String> {
        Some(match speech {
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
            ChatCommand::Check(nicks) => {
                let identity =
                    |nick: &str| self.users.get(nick).map(|account| account.identity.clone());
                heard.extend(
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
            ChatCommand::CloseBattle => self.battle.take().map(|_| "LEAVEBATTLE".into())?,
            ChatCommand::AddGuest(name) => {
                let guests = &mut self.battle.as_mut()?.guests;
                let team = guests.iter().position(Option::is_none)?;
                // No account has a name with a hyphen, and no other guest has this team.
                let letters = name
                    .chars()
                    .map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
                let word = format!("{}-{}", letters.take(16).collect::<String>(), team + 1);
                let line = format!(
                    "ADDBOT {word} {} {GREY} Guest",
                    READY | PLAYER | SYNCED | team << 2 | team << 6
                );
                guests[team] = Some((name, word));
                line
            }
            ChatCommand::RemoveGuest(name) => {
                let mut guests = self.battle.as_mut()?.guests.iter_mut();
                format!(
                    "REMOVEBOT {}",
                    guests.find_map(|guest| guest.take_if(|(own, _)| *own == name))?.1
                )
            }
        })
    }
}

impl ChatProtocol for Spring {
    fn line_end(&self) -> &'static str {
        "\n"
    }

    fn open(&mut self, _: &mut Effects) {}

    fn read(&mut self, line: &str, effects: &mut Effects) -> Result<(), String> {
        let (command, rest) = split_word(line);
        let (first, after_first) = split_word(rest);
        let (second, after_second) = split_word(after_first);
        let Effects { heard, lines, warnings, .. } = effects;
        match command {
            _ if matches!(self.stage, Stage::Plain | Stage::Upgrading) => {
                return self.log_in(command, rest, effects);
            }
            "ADDUSER" => self.add_user(first, after_first),
            "REMOVEUSER" => {
                heard.extend(self.users.remove(first).map(|_| ChatEvent::Found(first.into(), None)))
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
            _ if self.stage != Stage::Online => return self.log_in(command, rest, effects),
            "JOIN" if self.place(first) == Some(Place::Channel) => self.is_in_channel = true,
            "LEFT" if self.place(first) == Some(Place::Channel) && second == self.network.name => {
                self.is_in_channel = false;
                warnings.push(format!("it was removed from the channel {first}"));
            }
            "SAIDPRIVATE" => heard.extend(
                self.person(first).map(|user| ChatEvent::Private(user, after_first.into())),
            ),
            "SAID" | "SAIDEX" => {
                let text = format!("{}{after_second}", if command == "SAIDEX" { "* " } else { "" });
                heard.extend(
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
                heard.extend(
                    self.person(first).map(|user| ChatEvent::Said(user, Place::Battle, text)),
                );
            }
            "JOINBATTLEREQUEST" if self.battle.is_some() && is_word(first) => {
                lines.push(format!("JOINBATTLEACCEPT {first}"));
            }
            "OPENBATTLEFAILED" => {
                warnings.push(format!("no battle room could be opened: {rest}"));
                heard.push(ChatEvent::BattleClosed);
            }
            // The founder is told that it has joined its own battle.
            "JOINBATTLE" if is_word(first) => {
                let channel = is_word(after_second).then(|| after_second.into());
                self.battle = Some(Battle { id: first.into(), channel, guests: <_>::default() });
                heard.push(ChatEvent::BattleOpened);
            }
            "REQUESTBATTLESTATUS" if self.battle.is_some() => {
                lines.push(format!("MYBATTLESTATUS {SYNCED} 0"))
            }
            "JOINEDBATTLE" if self.is_battle(first) => {
                heard.extend(self.person(second).map(ChatEvent::JoinedBattle))
            }
            "LEFTBATTLE" if self.is_battle(first) => {
                heard.push(ChatEvent::LeftBattle(second.into()))
            }
            "BATTLECLOSED" if self.is_battle(first) => {
                self.battle = None;
                heard.push(ChatEvent::BattleClosed);
            }
            _ => {}
        }
        Ok(())
    }

    fn write(&mut self, speech: ChatCommand, effects: &mut Effects) {
        effects.lines.extend(self.line(speech, &mut effects.heard));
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
