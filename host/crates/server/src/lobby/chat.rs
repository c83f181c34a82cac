//! The waiting room's chat, which the open rooms share, and its commands.

use std::collections::VecDeque;
use std::time::Duration;

use retick_queue::{PlayerId, RoomId};
use tokio::sync::broadcast;

use super::Lobby;
use super::names::one_line;
use super::people::Person;
use crate::http::protocol::{ChatLine, GameOffer, LobbyEvent, NamedPlayer, TicketForm};
use crate::storage::database::now_ms;

pub const MAX_LINE_BYTES: usize = 500;

/// One person's lines must be this far apart, once they have used up a burst of them.
const LINE_GAP: Duration = Duration::from_secs(2);
const LINE_BURST: u32 = 8;

/// How many lines a newcomer is shown.
const KEPT_LINES: usize = 30;
const MAX_IGNORED: usize = 256;

const HELP: &str =
    "`!games` lists the games, `!play 1,2,3` queues for any of those, and `!stop` leaves the queue";

/// How far a bot may fall behind before it misses lines.
const OVERHEARD_LINES: usize = 64;

pub struct Log {
    lines: VecDeque<ChatLine>,
    number: u64,
    pub overheard: broadcast::Sender<PublicLine>,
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

impl Default for Log {
    fn default() -> Self {
        Self {
            lines: VecDeque::new(),
            number: 0,
            overheard: broadcast::Sender::new(OVERHEARD_LINES),
        }
    }
}

impl Lobby {
    pub(super) fn say(&mut self, id: PlayerId, text: &str, party: bool) -> Result<(), String> {
        if text.len() > MAX_LINE_BYTES {
            return Err(format!("a line may have at most {MAX_LINE_BYTES} bytes"));
        }
        let Some(text) = one_line(text, MAX_LINE_BYTES) else { return Ok(()) };
        if let Some((word, rest)) = command(&text) {
            return self.obey(id, &word, rest);
        }
        let Some(person) = self.people.get(&id) else { return Ok(()) };
        let code = person.record.party.as_ref().filter(|_| party).map(|party| party.code.clone());
        if party && code.is_none() {
            return Err("you are in no party".into());
        }
        let room = person.record.ticket.room.clone().filter(|_| person.ticket.is_some());
        let line = self.line(id, text, room)?;
        self.deliver(ChatLine { party, ..line }, code, None);
        Ok(())
    }

    /// Repeats what someone has said in an outside channel, which is never a command.
    pub(super) fn relay(
        &mut self,
        id: PlayerId,
        text: &str,
        room: Option<RoomId>,
        source: ChatSource,
    ) -> Result<(), String> {
        let Some(text) = one_line(text, MAX_LINE_BYTES) else { return Ok(()) };
        let line = self.line(id, text, room)?;
        self.deliver(line, None, Some(source));
        Ok(())
    }

    /// A player's line, if they may speak.
    fn line(
        &mut self,
        id: PlayerId,
        text: String,
        room: Option<RoomId>,
    ) -> Result<ChatLine, String> {
        let now = self.now();
        let person = self.people.get_mut(&id).ok_or("you are not here")?;
        if person.is_muted() {
            return Err("an admin has muted you".into());
        }
        if person.talks_until >= now + LINE_GAP * (LINE_BURST - 1) + LINE_GAP / 2 {
            return Err("that was not sent, as you are writing too fast".into());
        }
        person.talks_until = person.talks_until.max(now) + LINE_GAP;
        Ok(ChatLine {
            number: 0,
            from: Some(id),
            name: person.record.name.clone(),
            text,
            room,
            party: false,
        })
    }

    /// Sends a line to everyone, or to one party.
    pub(super) fn deliver(
        &mut self,
        mut line: ChatLine,
        party: Option<String>,
        source: Option<ChatSource>,
    ) {
        // Numbers go on rising after a restart, so that a page can tell the lines that it has.
        self.chat.number = (self.chat.number + 1).max(now_ms() as u64);
        line.number = self.chat.number;
        let is_in = |person: &Person| {
            party.is_none() || person.record.party.as_ref().map(|it| &it.code) == party.as_ref()
        };
        for person in self.people.values().filter(|person| is_in(person)) {
            hear(person, &line);
        }
        if party.is_none() {
            // Without a bot, nobody listens.
            let _ = self.chat.overheard.send(PublicLine {
                line: line.clone(),
                source,
                is_members_only: self.is_members_only(),
            });
            self.chat.lines.push_back(line);
            self.chat.lines.drain(..self.chat.lines.len().saturating_sub(KEPT_LINES));
        }
    }

    pub(super) fn replay_chat(&self, id: PlayerId) {
        for line in &self.chat.lines {
            hear(&self.people[&id], line);
        }
    }

    /// Keeps a player's lines from those who come later.
    pub(super) fn strike_lines(&mut self, id: PlayerId) {
        self.chat.lines.retain(|line| line.from != Some(id));
    }

    fn obey(&mut self, id: PlayerId, word: &str, rest: &str) -> Result<(), String> {
        match word {
            "play" if !rest.is_empty() => {
                let TicketForm { wishes, deadline, fill, never_alone, .. } =
                    self.people[&id].record.ticket.clone();
                self.apply(
                    id,
                    Some(rest),
                    TicketForm { wishes, deadline, fill, never_alone, ..TicketForm::default() },
                );
            }
            "play" | "games" => self.note(id, list_games(&self.board.offer.borrow())),
            "stop" if self.people[&id].is_ready => self.errand(id, super::LobbyCommand::Leave),
            "stop" => return Err("you are not in the queue".into()),
            "help" => self.note(id, HELP),
            _ => return Err(format!("there is no command `!{word}`; {HELP}")),
        }
        Ok(())
    }

    pub(super) fn ignore(
        &mut self,
        id: PlayerId,
        other: PlayerId,
        ignored: bool,
    ) -> Result<(), String> {
        let Some(person) = self.people.get_mut(&id).filter(|_| id != other) else { return Ok(()) };
        if ignored && person.ignored.len() >= MAX_IGNORED {
            return Err(format!("you can ignore at most {MAX_IGNORED} players"));
        }
        self.shared.database.ignore(id, other, ignored)?;
        person.ignored = self.shared.database.ignored(id)?;
        self.tell_ignored(id);
        Ok(())
    }

    pub(super) fn tell_ignored(&self, id: PlayerId) {
        let named = |(id, name): (&PlayerId, &String)| NamedPlayer { id: *id, name: name.clone() };
        self.tell(
            id,
            LobbyEvent::Ignored { players: self.people[&id].ignored.iter().map(named).collect() },
        );
    }
}

/// The word after `!` in lower case, and the rest, if the text is a command.
pub fn command(text: &str) -> Option<(String, &str)> {
    let text =
        text.trim().strip_prefix('!').filter(|rest| rest.starts_with(char::is_alphabetic))?;
    let (word, rest) =
        text.split_at(text.find(|letter: char| !letter.is_alphabetic()).unwrap_or(text.len()));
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

fn hear(person: &Person, line: &ChatLine) {
    if let Some(guest) = &person.guest
        && !line.from.is_some_and(|from| person.ignored.contains_key(&from))
    {
        guest.tell(LobbyEvent::Chat(line.clone()));
    }
}
