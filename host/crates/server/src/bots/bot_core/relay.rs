//! Chat between the waiting room, the channel and the battle room.

use std::collections::VecDeque;
use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_lobby::LobbyCommand;
use retick_lobby::chat::{ChatSource, MAX_LINE_BYTES, PublicLine, command};
use retick_lobby::names::one_line;

use super::BotCore;
use crate::bots::message::{ChatCommand, Place, SPRING_CHANNEL_BYTES, TEXT_BYTES, User, wrap};
use crate::config::bot::Protocol;

/// The most lines that wait to go out. The oldest give way.
const MAX_WAITING: usize = 24;

/// Another bridge may bring a relayed line back, which would loop for ever. An echo is recognised
/// by so many bytes of its start, for so long, among so many recent lines.
const ECHO_BYTES: usize = 100;
const ECHO_TIME: Duration = Duration::from_secs(120);
const MAX_ECHOES: usize = 256;

const ROOM_TITLE_BYTES: usize = 40;

/// The lines on their way out to the channel and the battle room.
pub struct Relay {
    waiting: VecDeque<(Place, String)>,
    /// How many lines the channel has missed since it was last told.
    missed: usize,
    turn: u64,
    /// The starts of recent lines, and when each was relayed.
    echoes: VecDeque<(Duration, String)>,
    /// The limit on lines into the waiting room, for all outside users together.
    inward: RateLimiter,
}

impl Default for Relay {
    fn default() -> Self {
        let inward = RateLimiter::new(20, Duration::from_millis(500));
        Self { waiting: VecDeque::new(), missed: 0, turn: 0, echoes: VecDeque::new(), inward }
    }
}

impl Relay {
    pub fn clear(&mut self) {
        self.waiting.clear();
        self.missed = 0;
    }

    /// When it last had its turn, if it wants one.
    pub fn turn(&self) -> Option<u64> {
        (!self.waiting.is_empty()).then_some(self.turn)
    }

    pub fn next(&mut self, turns: &mut u64) -> Option<ChatCommand> {
        let (place, text) = match self.waiting.pop_front() {
            Some(line) => line,
            None if self.missed > 0 => {
                let missed = std::mem::take(&mut self.missed);
                (
                    Place::Channel,
                    format!("* The waiting room was too busy: {missed} lines are left out."),
                )
            }
            None => return None,
        };
        *turns += 1;
        self.turn = *turns;
        Some(ChatCommand::Say(place, text))
    }

    pub fn push(&mut self, place: Place, text: String) {
        self.waiting.push_back((place, text));
        if self.waiting.len() > MAX_WAITING
            && matches!(self.waiting.pop_front(), Some((Place::Channel, _)))
        {
            self.missed += 1;
        }
    }

    fn expect_echo(&mut self, line: &str, now: Duration) {
        self.echoes
            .push_back((now, line[..line.floor_char_boundary(ECHO_BYTES)].trim_end().into()));
        self.echoes.drain(..self.echoes.len().saturating_sub(MAX_ECHOES));
    }

    fn is_echo(&self, text: &str, now: Duration) -> bool {
        self.echoes.iter().any(|(at, start)| now < *at + ECHO_TIME && text.contains(start))
    }
}

impl BotCore {
    /// Sends a line of the waiting room everywhere but where it came from. Every piece begins with
    /// the speaker's name, so no text can be a command to another bot.
    pub fn handle_chat(&mut self, public: &PublicLine, now: Duration) {
        let PublicLine { line, source, is_members_only } = public;
        let speaker = if line.from.is_some() {
            format!("<{}>", line.name)
        } else {
            format!("* {}:", line.name)
        };
        // A room's id begins with its variant, as in `tag/1v1/yard`.
        let room = line
            .room
            .as_ref()
            .and_then(|room| one_line(self.title(room.0.split('/').next()?), ROOM_TITLE_BYTES));
        let room = room.map(|title| format!("[{title} room] ")).unwrap_or_default();
        // What is said on a private server goes only where no stranger can listen.
        let has_channel = self.network.channel.is_some()
            && (!is_members_only || self.network.channel_password.is_some());
        let places = [
            (Place::Channel, has_channel),
            (Place::Battle, self.battle.is_open() && !is_members_only),
        ];
        let line_bytes = if self.network.protocol == Protocol::Spring {
            SPRING_CHANNEL_BYTES
        } else {
            TEXT_BYTES
        };
        for piece in wrap(&line.text, line_bytes.saturating_sub(room.len() + speaker.len() + 1)) {
            let said = format!("{speaker} {piece}");
            self.relay.expect_echo(&said, now);
            for (place, is_there) in places {
                if self.is_online && is_there && *source != Some(self.source(place)) {
                    self.relay.push(place, format!("{room}{said}"));
                }
            }
        }
    }

    /// Handles a public line from outside: a command, or chat for the waiting room.
    pub(super) fn handle_public_line(
        &mut self,
        user: User,
        place: Place,
        text: &str,
        now: Duration,
    ) {
        let Some(text) =
            one_line(text, MAX_LINE_BYTES).filter(|text| !self.relay.is_echo(text, now))
        else {
            return;
        };
        let is_command = match command(&text) {
            // Other bots in a channel have commands of the same names.
            Some((name, _)) if place == Place::Channel && name != "play" => return,
            Some(_) => true,
            None => false,
        };
        let Some(index) = self.find_or_add(user, now) else { return };
        if is_command {
            self.handle_message(index, &text, now);
        } else if self.members[index].lines.try_spend(now) && self.relay.inward.try_spend(now) {
            let room = self.battle.room().filter(|_| place == Place::Battle).cloned();
            self.send_to_lobby(
                index,
                LobbyCommand::Relay { text, room, source: self.source(place) },
            );
        }
    }

    fn source(&self, place: Place) -> ChatSource {
        ChatSource { network: self.network.protocol.name(), is_battle: place == Place::Battle }
    }
}
