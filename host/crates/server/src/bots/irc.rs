//! IRC, as in RFC 2812. A user's identity is their `user@host`.

use std::collections::VecDeque;

use super::message::{
    ChatCommand, ChatEvent, ChatProtocol, Effects, Place, ProtocolError, User, clean, split_word,
};
use crate::config::bot::Network;

const MAX_NICK_BYTES: usize = 50;
const MAX_IDENTITY_BYTES: usize = 200;

/// How many other nicks are tried while the bot's own is taken.
const SPARE_NICKS: u32 = 9;

/// A server that has left so many checks unanswered answers none.
const MAX_CHECKS: usize = 256;

/// The IRC adapter.
pub struct Irc {
    network: Network,
    password: Option<String>,
    /// The one that the server knows the bot by, or has been asked for.
    nick: String,
    nicks_refused: u32,
    is_online: bool,
    is_in_channel: bool,
    /// The nicks of each `USERHOST` that has yet to be answered. An answer leaves out those that
    /// nobody has.
    checks: VecDeque<Vec<String>>,
}

impl Irc {
    pub fn new(network: Network, password: Option<String>) -> Self {
        let nick = network.name.clone();
        let checks = VecDeque::new();
        Self {
            network,
            password,
            nick,
            nicks_refused: 0,
            is_online: false,
            is_in_channel: false,
            checks,
        }
    }

    fn is_own(&self, nick: &str) -> bool {
        nick.eq_ignore_ascii_case(&self.nick)
    }

    fn is_channel(&self, name: &str) -> bool {
        self.network.channel.as_ref().is_some_and(|channel| channel.eq_ignore_ascii_case(name))
    }

    fn join(&self, effects: &mut Effects) {
        if !self.is_in_channel {
            effects.lines.extend(self.network.join_line());
        }
    }

    fn message(&self, user: User, target: &str, text: &str) -> Option<ChatEvent> {
        // Byte 1 begins a CTCP message. Only `ACTION` (`/me`) in the channel is understood.
        if text.starts_with('\u{1}') {
            let action = text.strip_prefix("\u{1}ACTION ").filter(|_| self.is_channel(target))?;
            let action = format!("* {}", action.trim_end_matches('\u{1}'));
            Some(ChatEvent::Said(user, Place::Channel, strip_formatting(&action)))
        } else if self.is_own(target) {
            Some(ChatEvent::Private(user, strip_formatting(text)))
        } else if self.is_channel(target) {
            Some(ChatEvent::Said(user, Place::Channel, strip_formatting(text)))
        } else {
            None
        }
    }

    /// Reads a `USERHOST` reply, whose answers look like `Ann*=+~ann@host`.
    fn read_userhost_reply(&mut self, answers: &str, effects: &mut Effects) {
        // A reply does not repeat its question, so replies are paired with checks by their order.
        for nick in self.checks.pop_front().unwrap_or_default() {
            let mut pairs = answers.split(' ').filter_map(|answer| answer.split_once('='));
            // A `*` after the nick marks an operator.
            let answer = pairs.find(|(name, _)| name.trim_end_matches('*') == nick);
            // The `+` or `-` before the identity says whether the user is away.
            let owner = answer.and_then(|(_, rest)| rest.get(1..)).map(identity);
            effects.events.push(ChatEvent::Found(nick, owner));
        }
    }
}

impl ChatProtocol for Irc {
    fn line_end(&self) -> &'static str {
        "\r\n"
    }

    /// ircu, the strictest of the common servers, charges 2 s for a line and 1 s for each 120 bytes
    /// of it.
    fn extra_cost(&self, line: &str) -> u32 {
        ((line.len() + self.line_end().len()) / 120) as u32
    }

    fn open(&mut self, effects: &mut Effects) {
        effects.lines.extend(self.password.iter().map(|password| format!("PASS :{password}")));
        effects
            .lines
            .extend([format!("NICK {}", self.nick), "USER retick 0 * :Retick quick match".into()]);
    }

    fn read(&mut self, line: &str, effects: &mut Effects) -> Result<(), ProtocolError> {
        let (source, command, parameters) = parse(line);
        let user = user(source);
        let last = parameters.last().copied().unwrap_or_default();
        let is_own = self.is_own(source.split('!').next().unwrap_or_default());
        match (command, parameters.as_slice()) {
            ("PING", _) => effects.lines.push(format!("PONG :{}", clean(last).unwrap_or_default())),
            ("ERROR", _) => return Err(ProtocolError::Fatal(last.into())),
            // RPL_WELCOME, which has the nick that the server has given the bot.
            ("001", [nick, ..]) if !self.is_online => {
                self.nick = (*nick).into();
                self.is_online = true;
                effects.events.push(ChatEvent::Online);
                self.join(effects);
            }
            // The nick is in use, or unavailable for now.
            ("433" | "436" | "437", _) if !self.is_online && self.nicks_refused < SPARE_NICKS => {
                self.nicks_refused += 1;
                let name = &self.network.name;
                // A longer nick might pass the server's limit, so the suffix replaces the last two
                // letters. Every server allows nine, so seven can always stay.
                let kept = name.len().saturating_sub(2).max(7).min(name.len());
                self.nick = format!("{}_{}", &name[..kept], self.nicks_refused);
                effects.warnings.push(format!(
                    "the nick {name} is taken, and is asked for again from time to time"
                ));
                effects.lines.push(format!("NICK {}", self.nick));
            }
            // There is no usable nick, the password is wrong, or the bot is banned.
            ("432" | "433" | "436" | "437" | "464" | "465", _) if !self.is_online => {
                return Err(ProtocolError::LoginRefused(last.into()));
            }
            ("NICK", [nick]) if is_own => self.nick = (*nick).into(),
            ("NICK", [nick]) if is_nick(nick) => {
                effects.events.extend(user.map(|user| ChatEvent::Renamed(user, (*nick).into())));
            }
            // Someone whose new nick is not safe to write to counts as gone.
            ("NICK", [_]) | ("QUIT", _) => {
                effects.events.extend(user.map(|user| ChatEvent::Found(user.nick, None)))
            }
            // ERR_NOSUCHNICK.
            ("401", [_, nick, ..]) => effects.events.push(ChatEvent::Found((*nick).into(), None)),
            // ircu and Solanum limit how many people one client may begin to write to.
            ("439" | "707", [_, nick, ..]) if is_nick(nick) => {
                effects.warnings.push(format!("a message to {nick} was refused: {last}"));
                effects.events.push(ChatEvent::Undelivered((*nick).into()));
            }
            // RPL_USERHOST.
            ("302", _) => self.read_userhost_reply(parameters.get(1).unwrap_or(&""), effects),
            // A refused check gets no reply, and would shift the later replies by one.
            ("263" | "421" | "461", [_, "USERHOST", ..]) => _ = self.checks.pop_front(),
            ("JOIN" | "PART", [channel, ..]) if is_own && self.is_channel(channel) => {
                self.is_in_channel = command == "JOIN";
            }
            ("KICK", [channel, nick, ..]) if self.is_own(nick) && self.is_channel(channel) => {
                self.is_in_channel = false;
                effects.warnings.push(format!("it was kicked from {channel}: {last}"));
            }
            ("PRIVMSG", [target, text]) if !is_own => {
                effects.events.extend(user.and_then(|user| self.message(user, target, text)));
            }
            // Any error about the channel, such as a ban or a wrong key.
            (code, [_, channel, _]) if code.starts_with('4') && self.is_channel(channel) => {
                effects.warnings.push(format!("{channel}: {last}"));
            }
            _ => {}
        }
        if self.checks.len() >= MAX_CHECKS {
            return Err(ProtocolError::ChecksUnanswered);
        }
        Ok(())
    }

    fn write(&mut self, command: ChatCommand, effects: &mut Effects) {
        let message =
            |target: &str, text: &str| Some(format!("PRIVMSG {target} :{}", clean(text)?));
        effects.lines.extend(match command {
            ChatCommand::Private { nick, text } => message(&nick, &text),
            ChatCommand::Say(Place::Channel, text) if self.is_in_channel => {
                self.network.channel.as_ref().and_then(|channel| message(channel, &text))
            }
            ChatCommand::Check(nicks) => {
                let line = format!("USERHOST {}", nicks.join(" "));
                self.checks.push_back(nicks);
                Some(line)
            }
            _ => None,
        });
    }

    fn keep_alive(&mut self, effects: &mut Effects) {
        effects.lines.push("PING :retick".into());
        if !self.is_own(&self.network.name) {
            effects.lines.push(format!("NICK {}", self.network.name));
        }
        self.join(effects);
    }

    fn secrets(&self) -> Vec<String> {
        self.password
            .iter()
            .chain(self.network.channel_password.iter().map(|key| &key.0))
            .cloned()
            .collect()
    }
}

/// The source, the command and its parameters.
fn parse(line: &str) -> (&str, &str, Vec<&str>) {
    // IRCv3 message tags are skipped.
    let line = if line.starts_with('@') { split_word(line).1 } else { line };
    let (source, rest) = line.strip_prefix(':').map_or(("", line), split_word);
    let (words, trailing) =
        rest.split_once(" :").map_or((rest, None), |(words, trailing)| (words, Some(trailing)));
    let mut words = words.split(' ').filter(|word| !word.is_empty());
    (source, words.next().unwrap_or_default(), words.chain(trailing).collect())
}

/// The user in a source of the form `nick!user@host`.
fn user(source: &str) -> Option<User> {
    let (nick, rest) = source.split_once('!')?;
    (is_nick(nick) && rest.len() <= MAX_IDENTITY_BYTES)
        .then(|| User { nick: nick.into(), identity: identity(rest) })
}

fn identity(user_and_host: &str) -> String {
    user_and_host.to_ascii_lowercase()
}

/// Whether a message to this goes to one user, and not to a channel, a mask or a list.
fn is_nick(text: &str) -> bool {
    let is_allowed = |letter: char| letter.is_alphanumeric() || "[]\\`_^{|}-/".contains(letter);
    (1..=MAX_NICK_BYTES).contains(&text.len()) && text.chars().all(is_allowed)
}

/// Text without the codes for colours and styles.
fn strip_formatting(text: &str) -> String {
    fn after_number(text: &str) -> Option<&str> {
        let digits = text.bytes().take(2).take_while(u8::is_ascii_digit).count();
        (digits > 0).then(|| &text[digits..])
    }
    // Byte 3 sets a colour, and may be followed by `FOREGROUND` or `FOREGROUND,BACKGROUND`.
    let mut parts = text.split('\u{3}');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = after_number(part)
            .map(|rest| rest.strip_prefix(',').and_then(after_number).unwrap_or(rest));
        plain.push_str(rest.unwrap_or(part));
    }
    // Bold, reset, monospace, reverse, italics, strikethrough and underline.
    plain.replace(['\u{2}', '\u{f}', '\u{11}', '\u{16}', '\u{1d}', '\u{1e}', '\u{1f}'], "")
}
