//! The waiting room's chat, which the open rooms share, and its commands.

use std::collections::VecDeque;
use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_queue::{PlayerId, RoomId};

use crate::names::one_line;
use crate::output::Outputs;
use crate::people::Person;
use crate::protocol::{ChatLine, GameOffer, LobbyEvent, NamedPlayer, TicketForm};
use crate::storage::{IgnoreList, StorageRequest};
use crate::{Lobby, LobbyCommand, Output};

pub const MAX_LINE_BYTES: usize = 500;

/// One person's lines must be this far apart, once they have used up a burst of them.
const LINE_GAP: Duration = Duration::from_secs(2);
const LINE_BURST: u32 = 8;

/// How many lines a newcomer is shown.
const KEPT_LINES: usize = 30;

const MAX_IGNORED: usize = 256;

const HELP: &str = "`!games` lists the games, `!play 1,2,3` queues for any of those, `!pick` \
    sets a game's options, and `!stop` leaves the queue";

/// The latest public lines.
#[derive(Default)]
pub(crate) struct ChatLog {
    lines: VecDeque<ChatLine>,
    last_number: u64,
}

/// The outside channel in which a line was first said.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ChatSource {
    pub network: &'static str,
    pub is_battle: bool,
}

/// A line that is for everyone.
#[derive(Clone)]
pub struct PublicLine {
    pub line: ChatLine,
    pub source: Option<ChatSource>,
    /// Whether the server asks for an invite code.
    pub is_members_only: bool,
}

/// Who gets a line.
pub(crate) enum Audience {
    Everyone(Option<ChatSource>),
    /// The party with this code.
    Party(String),
}

/// Why a line was not sent, or a command not carried out.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ChatError {
    #[error("a line may have at most {MAX_LINE_BYTES} bytes")]
    TooLong,
    #[error("you are in no party")]
    NoParty,
    #[error("an admin has muted you")]
    Muted,
    #[error("that was not sent, as you are writing too fast")]
    TooFast,
    #[error("you are not in the queue")]
    NotQueued,
    #[error("there is no command `!{0}`; {HELP}")]
    UnknownCommand(String),
    #[error("you can ignore at most {MAX_IGNORED} players")]
    TooManyIgnored,
}

pub(crate) fn limiter() -> RateLimiter {
    RateLimiter::new(LINE_BURST, LINE_GAP)
}

impl ChatLog {
    /// Keeps a player's lines from those who come later.
    pub fn remove_lines_of(&mut self, player: PlayerId) {
        self.lines.retain(|line| line.from != Some(player));
    }
}

impl Lobby {
    pub(crate) fn say(
        &mut self,
        player: PlayerId,
        text: &str,
        is_for_party: bool,
    ) -> Result<(), ChatError> {
        if text.len() > MAX_LINE_BYTES {
            return Err(ChatError::TooLong);
        }
        let Some(text) = one_line(text, MAX_LINE_BYTES) else { return Ok(()) };
        if let Some((word, rest)) = command(&text) {
            return self.run_chat_command(player, word, rest);
        }
        let Some(person) = self.people.get(&player) else { return Ok(()) };
        let audience = if is_for_party {
            Audience::Party(person.party_code().ok_or(ChatError::NoParty)?.into())
        } else {
            Audience::Everyone(None)
        };
        let room = person.record.ticket.room.clone().filter(|_| person.ticket.is_some());
        self.speak(player, text, room, audience)
    }

    /// Repeats what someone has said in an outside channel, which is never a command.
    pub(crate) fn relay(
        &mut self,
        player: PlayerId,
        text: &str,
        room: Option<RoomId>,
        source: ChatSource,
    ) -> Result<(), ChatError> {
        let Some(text) = one_line(text, MAX_LINE_BYTES) else { return Ok(()) };
        self.speak(player, text, room, Audience::Everyone(Some(source)))
    }

    fn speak(
        &mut self,
        player: PlayerId,
        text: String,
        room: Option<RoomId>,
        audience: Audience,
    ) -> Result<(), ChatError> {
        let Some(person) = self.people.get_mut(&player) else { return Ok(()) };
        if person.is_muted(self.now.unix_ms) {
            return Err(ChatError::Muted);
        }
        // Half a gap of slack lets through lines that a bot has paced exactly, and the network has
        // bunched.
        if person.chat_limiter.next_allowed_at() >= self.now.elapsed + LINE_GAP / 2 {
            return Err(ChatError::TooFast);
        }
        person.chat_limiter.spend(self.now.elapsed);
        let party = matches!(audience, Audience::Party(_));
        let line = ChatLine {
            number: 0,
            from: Some(player),
            name: person.record.name.clone(),
            text,
            room,
            party,
        };
        self.broadcast(line, audience);
        Ok(())
    }

    /// Numbers a line and sends it.
    pub(crate) fn broadcast(&mut self, mut line: ChatLine, audience: Audience) {
        // Numbers go on rising after a restart, so that a page can tell the lines that it has.
        self.chat.last_number = (self.chat.last_number + 1).max(self.now.unix_ms as u64);
        line.number = self.chat.last_number;
        match audience {
            Audience::Party(code) => {
                for person in self.people.party_members(&code) {
                    send_line(&mut self.outputs, person, &line);
                }
            }
            Audience::Everyone(source) => {
                for person in self.people.values() {
                    send_line(&mut self.outputs, person, &line);
                }
                let is_members_only = self.invite.is_some();
                self.outputs.push(Output::PublicLine(PublicLine {
                    line: line.clone(),
                    source,
                    is_members_only,
                }));
                if self.chat.lines.len() == KEPT_LINES {
                    self.chat.lines.pop_front();
                }
                self.chat.lines.push_back(line);
            }
        }
    }

    pub(crate) fn replay_chat(&mut self, player: PlayerId) {
        let Some(person) = self.people.get(&player) else { return };
        for line in &self.chat.lines {
            send_line(&mut self.outputs, person, line);
        }
    }

    fn run_chat_command(
        &mut self,
        player: PlayerId,
        word: String,
        rest: &str,
    ) -> Result<(), ChatError> {
        let Some(person) = self.people.get(&player) else { return Ok(()) };
        match word.as_str() {
            "play" if !rest.is_empty() => {
                // The named games take the place of the ticks, and the rest of the ticket stays.
                let TicketForm { wishes, deadline, fill, never_alone, .. } =
                    person.record.ticket.clone();
                let ticket =
                    TicketForm { wishes, deadline, fill, never_alone, ..TicketForm::default() };
                self.play_by_chat(player, Some(rest), ticket);
            }
            "play" | "games" => self.note(player, list_games(&self.board.offer)),
            "stop" if person.is_ready => self.handle_command(player, LobbyCommand::Leave),
            "stop" => return Err(ChatError::NotQueued),
            "pick" => self.pick_by_chat(player, rest),
            "help" => self.note(player, HELP),
            _ => return Err(ChatError::UnknownCommand(word)),
        }
        Ok(())
    }

    pub(crate) fn set_ignored(
        &mut self,
        player: PlayerId,
        other: PlayerId,
        is_ignored: bool,
    ) -> Result<(), ChatError> {
        let Some(person) = self.people.get(&player).filter(|_| player != other) else {
            return Ok(());
        };
        if is_ignored && person.ignored.len() >= MAX_IGNORED {
            return Err(ChatError::TooManyIgnored);
        }
        self.outputs.storage(StorageRequest::SetIgnored { player, other, is_ignored });
        Ok(())
    }

    pub(crate) fn take_ignored(&mut self, player: PlayerId, ignored: IgnoreList) {
        if let Some(person) = self.people.get_mut(&player) {
            person.ignored = ignored;
            self.send_ignored(player);
        }
    }

    pub(crate) fn send_ignored(&mut self, player: PlayerId) {
        let Some(person) = self.people.get(&player) else { return };
        let players = person
            .ignored
            .iter()
            .map(|(id, name)| NamedPlayer { id: *id, name: name.clone() })
            .collect();
        self.send_to(player, LobbyEvent::Ignored { players });
    }
}

/// The word after `!` in lower case, and the rest, if the text is a command.
pub fn command(text: &str) -> Option<(String, &str)> {
    let text =
        text.trim().strip_prefix('!').filter(|rest| rest.starts_with(char::is_alphabetic))?;
    let word_bytes = text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len());
    let (word, rest) = text.split_at(word_bytes);
    Some((word.to_lowercase(), rest.trim()))
}

/// The answer to `!games`.
pub fn list_games(offer: &GameOffer) -> String {
    let games: Vec<_> = offer
        .variants
        .iter()
        .map(|card| format!("{}: {} ({})", card.number, card.title, card.name))
        .collect();
    if games.is_empty() { "this server has no games".into() } else { games.join(", ") }
}

fn send_line(outputs: &mut Outputs, person: &Person, line: &ChatLine) {
    let is_ignored = line.from.is_some_and(|from| person.ignored.contains_key(&from));
    if let Some(visit) = person.visit.filter(|_| !is_ignored) {
        outputs.notify(visit.id, LobbyEvent::Chat(line.clone()));
    }
}
