//! The bot's logic, which knows no chat protocol. Events of the outside lobby and updates from ours
//! go in. Tasks for our lobby and commands for the outside one come out.
//!
//! Each of its `members` sends `commands`, and is told the `updates` about their visit. The `relay`
//! carries chat both ways, and the `battle` shows a game that people are gathering for.

mod battle;
mod commands;
mod members;
mod relay;
mod updates;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use members::SavedMember;
use members::{Delivery, Member};
use retick_core::rate_limit::RateLimiter;
use retick_lobby::LobbyCommand;
use retick_lobby::names::one_line;
use retick_lobby::protocol::{GameOffer, WaitingRoom};
use retick_queue::Game;
pub use updates::LobbyUpdate;

use super::message::{ChatCommand, ChatEvent, MAX_CHECKED, Place, User};
use crate::config::bot::Network;

/// How often the bot checks that someone who waits is still there.
const PRESENCE_CHECK_GAP: Duration = Duration::from_secs(60);
/// How long the check of a seat's owner may go unanswered before it is repeated.
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);

/// How long after the server has refused an address it is sent again.
const RETRY_TIME: Duration = Duration::from_secs(15);

/// How many seats' owners are checked at once. It is few, so that a nick has little time to change
/// hands between the answer and the last address.
const SEATS_CHECKED: usize = 3;

/// The most that a message spends on naming a game.
const GAME_BYTES: usize = 120;

/// Tells a member's visits apart, and those of different members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BotVisitId(pub u64);

/// What the bot core wants done in the lobby.
pub enum Task {
    Enter {
        visit: BotVisitId,
        user: User,
        name: String,
        slot: u8,
        invite: Option<String>,
    },
    Command(BotVisitId, LobbyCommand),
    /// Ends a visit as a lost connection does, once its commands are done.
    Disconnect(BotVisitId),
}

/// The state of the bot on one network. It outlasts connections.
pub struct BotCore {
    network: Network,
    offer: Arc<GameOffer>,
    waiting_room: Arc<WaitingRoom>,
    is_online: bool,
    members: Vec<Member>,
    tasks: VecDeque<Task>,
    visits: u64,
    /// Counts the lines that members and the relay take turns with.
    turns: u64,
    /// These two limits are for all users together, as a new identity costs little.
    arrivals: RateLimiter,
    invite_attempts: RateLimiter,
    relay: relay::Relay,
    battle: battle::Battle,
}

impl BotCore {
    /// Those who were `waiting` when the server stopped go back into the queue, if they are still
    /// there.
    pub fn new(network: Network, offer: Arc<GameOffer>, waiting: Vec<SavedMember>) -> Self {
        Self {
            network,
            offer,
            waiting_room: Arc::default(),
            is_online: false,
            members: waiting.into_iter().map(Member::restored).collect(),
            tasks: VecDeque::new(),
            visits: 0,
            turns: 0,
            arrivals: RateLimiter::new(32, Duration::from_millis(250)),
            invite_attempts: RateLimiter::new(8, Duration::from_secs(1)),
            relay: relay::Relay::default(),
            battle: battle::Battle::default(),
        }
    }

    pub fn is_online(&self) -> bool {
        self.is_online
    }

    pub fn handle_chat_event(&mut self, event: ChatEvent, now: Duration) {
        match event {
            ChatEvent::Online => self.is_online = true,
            ChatEvent::Private(user, text) => {
                if let Some(index) = self.find_or_add(user, now) {
                    self.handle_message(index, &text, now);
                }
            }
            ChatEvent::Said(user, place, text) => self.handle_public_line(user, place, &text, now),
            ChatEvent::Renamed(user, nick) => self.rename(&user, nick, now),
            ChatEvent::Found(nick, identity) => {
                self.handle_nick_owner(&nick, identity.as_deref(), now)
            }
            ChatEvent::Undelivered(nick) => {
                if let Some(index) = self.position(&nick) {
                    self.handle_undelivered(index, now);
                }
            }
            ChatEvent::BattleOpened => self.battle_opened(now),
            ChatEvent::BattleClosed => self.battle_refused(now),
            ChatEvent::JoinedBattle(user) => {
                if let Some(index) = self.find_or_add(user, now) {
                    self.join_battle(index, now);
                }
            }
            ChatEvent::LeftBattle(nick) => {
                if let Some(index) = self.position(&nick) {
                    self.leave_battle(index);
                }
            }
        }
    }

    /// The connection is lost. Nobody could be given an address now, so all leave the queue, and
    /// keep their waiting time.
    pub fn handle_offline(&mut self) {
        self.is_online = false;
        self.relay.clear();
        self.close_battle(Duration::ZERO);
        for index in 0..self.members.len() {
            self.end_visit(index);
        }
        self.members.retain(|member| member.is_waiting || member.seat.is_some());
        for member in &mut self.members {
            member.handle_offline();
        }
    }

    pub fn handle_offer(&mut self, offer: Arc<GameOffer>) {
        self.offer = offer;
    }

    pub fn poll_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    /// The most urgent command for the outside lobby. Call it only when a line can be sent at once,
    /// as the choice depends on the state at that moment.
    pub fn poll_command(&mut self, now: Duration) -> Option<ChatCommand> {
        if !self.is_online {
            return None;
        }
        self.deliver_seat()
            .or_else(|| self.ask_to_write())
            .or_else(|| self.check_seats(now))
            .or_else(|| self.next_private_line(|member| member.is_urgent))
            .or_else(|| self.check_presence(now))
            .or_else(|| self.next_battle_command(now))
            .or_else(|| self.next_private_line(|_| true))
            .or_else(|| self.relay.next(&mut self.turns))
    }

    /// The next line of a seat's address whose owner has been confirmed.
    fn deliver_seat(&mut self) -> Option<ChatCommand> {
        for member in &mut self.members {
            let Some(seat) = &mut member.seat else { continue };
            let Delivery::Sending(sent) = seat.delivery else { continue };
            seat.delivery = if sent + 1 < seat.lines.len() {
                Delivery::Sending(sent + 1)
            } else {
                Delivery::Sent
            };
            if let Some(text) = seat.lines.get(sent) {
                return Some(ChatCommand::Private {
                    nick: member.user.nick.clone(),
                    text: text.clone(),
                });
            }
        }
        None
    }

    /// Asks a member in the channel to write to the bot first. This goes before new attempts at
    /// refused addresses, since a few of those take up every line that the bot may send.
    fn ask_to_write(&mut self) -> Option<ChatCommand> {
        let line = self.members.iter_mut().find_map(|member| member.request_to_write.take())?;
        Some(ChatCommand::Say(Place::Channel, line))
    }

    /// Asks who has the nicks that addresses are due for. An address is a secret, and the nick may
    /// have passed to someone else.
    fn check_seats(&mut self, now: Duration) -> Option<ChatCommand> {
        let is_asked =
            |delivery| matches!(delivery, Delivery::Checking(since) if now < since + CHECK_TIMEOUT);
        let mut seats = self.members.iter().filter_map(|member| member.seat.as_ref());
        if seats.any(|seat| is_asked(seat.delivery)) {
            return None;
        }
        let is_due = |delivery| match delivery {
            Delivery::Due | Delivery::Checking(_) => true,
            Delivery::Refused(at) => now >= at + RETRY_TIME,
            Delivery::Sending(_) | Delivery::Sent => false,
        };
        let mut nicks = Vec::new();
        for member in &mut self.members {
            if nicks.len() < SEATS_CHECKED
                && let Some(seat) = &mut member.seat
                && is_due(seat.delivery)
            {
                seat.delivery = Delivery::Checking(now);
                nicks.push(member.user.nick.clone());
            }
        }
        (!nicks.is_empty()).then_some(ChatCommand::Check(nicks))
    }

    /// Asks whether those who wait are still there, as IRC tells of a quit only to those who share
    /// a channel.
    fn check_presence(&mut self, now: Duration) -> Option<ChatCommand> {
        let mut waiting: Vec<_> =
            self.members.iter_mut().filter(|member| member.is_waiting).collect();
        // Those who were never checked come first. Once one is due, others fill up the same line.
        waiting.sort_by_key(|member| member.checked_at);
        if waiting.first()?.checked_at.is_some_and(|at| now < at + PRESENCE_CHECK_GAP) {
            return None;
        }
        waiting.truncate(MAX_CHECKED);
        for member in &mut waiting {
            member.checked_at = Some(now);
        }
        Some(ChatCommand::Check(waiting.iter().map(|member| member.user.nick.clone()).collect()))
    }

    /// A line for the member whose last was longest ago, unless it is the relay's turn.
    fn next_private_line(&mut self, is_eligible: impl Fn(&Member) -> bool) -> Option<ChatCommand> {
        let due =
            self.members.iter_mut().filter(|member| member.is_seen && !member.outbox.is_empty());
        let member = due.filter(|member| is_eligible(member)).min_by_key(|member| member.turn)?;
        if !member.is_urgent && self.relay.turn().is_some_and(|turn| turn < member.turn) {
            return None;
        }
        self.turns += 1;
        let text = member.outbox.pop_front()?;
        member.turn = self.turns;
        member.is_urgent &= !member.outbox.is_empty();
        Some(ChatCommand::Private { nick: member.user.nick.clone(), text })
    }

    /// A variant's title, or its name if it is not on offer.
    fn title<'a>(&'a self, variant: &'a str) -> &'a str {
        self.offer
            .variants
            .iter()
            .find(|card| card.name == variant)
            .map_or(variant, |card| &card.title)
    }

    fn describe(&self, game: &Game) -> String {
        one_line(&game.titled(self.title(&game.variant)), GAME_BYTES).unwrap_or_default()
    }
}
