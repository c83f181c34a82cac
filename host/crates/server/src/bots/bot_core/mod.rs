//! The bot's core, which knows no protocol. What is heard outside and the lobby's news go in, and
//! tasks for the lobby and speech come out.
//!
//! Each of its `members` sends `commands`, and is told the `news` of their visit. The `relay`
//! carries chat both ways, and the `battle` shows a game that people are gathering for.

mod battle;
mod commands;
mod members;
mod news;
mod relay;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use members::SavedMember;
use members::{Delivery, Member};
pub use news::LobbyUpdate;
use retick_core::rate_limit::RateLimiter;
use retick_lobby::LobbyCommand;
use retick_lobby::names::one_line;
use retick_lobby::protocol::{GameOffer, WaitingRoom};
use retick_queue::Game;

use super::message::{ChatCommand, ChatEvent, MAX_CHECKED, User};
use crate::config::bot::Network;

/// How often it is asked whether someone who waits is still there, and how long an answer may take
/// about a seat.
const ROLL_CALL: Duration = Duration::from_secs(60);
const CHECK_TIME: Duration = Duration::from_secs(10);

/// How long after the server has refused an address it is sent again.
const RETRY_TIME: Duration = Duration::from_secs(15);

/// How many seats' owners are checked at once. The last one's address follows only a few lines
/// after the answer.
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
    Ask(BotVisitId, LobbyCommand),
    /// Ends a visit as a lost connection does, once its commands are done.
    Depart(BotVisitId),
}

pub struct BotCore {
    network: Network,
    offer: Arc<GameOffer>,
    hall: Arc<WaitingRoom>,
    is_online: bool,
    members: Vec<Member>,
    tasks: VecDeque<Task>,
    visits: u64,
    /// Counts the lines that members and the relay take turns with.
    turns: u64,
    /// For everyone together, as identities cost little.
    arrivals: RateLimiter,
    guesses: RateLimiter,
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
            hall: Arc::default(),
            is_online: false,
            members: waiting.into_iter().map(Member::expected).collect(),
            tasks: VecDeque::new(),
            visits: 0,
            turns: 0,
            arrivals: RateLimiter::new(32, Duration::from_millis(250)),
            guesses: RateLimiter::new(8, Duration::from_secs(1)),
            relay: relay::Relay::default(),
            battle: battle::Battle::default(),
        }
    }

    pub fn is_online(&self) -> bool {
        self.is_online
    }

    pub fn handle_heard(&mut self, heard: ChatEvent, now: Duration) {
        match heard {
            ChatEvent::Online => self.is_online = true,
            ChatEvent::Private(user, text) => {
                if let Some(who) = self.meet(user, now) {
                    self.obey(who, &text, now);
                }
            }
            ChatEvent::Said(user, place, text) => self.said(user, place, &text, now),
            ChatEvent::Renamed(user, nick) => self.rename(&user, nick, now),
            ChatEvent::Found(nick, identity) => self.found(&nick, identity.as_deref(), now),
            ChatEvent::Undelivered(nick) => {
                if let Some(who) = self.position(&nick) {
                    self.undelivered(who, now);
                }
            }
            ChatEvent::BattleOpened => self.battle_opened(now),
            ChatEvent::BattleClosed => self.battle_refused(now),
            ChatEvent::JoinedBattle(user) => {
                if let Some(who) = self.meet(user, now) {
                    self.join_battle(who, now);
                }
            }
            ChatEvent::LeftBattle(nick) => {
                if let Some(who) = self.position(&nick) {
                    self.leave_battle(who);
                }
            }
        }
    }

    /// The connection is lost. Nobody could be given an address now, so all leave the queue, and
    /// keep their waiting time.
    pub fn handle_offline(&mut self) {
        self.is_online = false;
        self.relay.clear();
        self.shut_battle(Duration::ZERO);
        for who in 0..self.members.len() {
            self.depart(who);
        }
        self.members.retain(|member| member.is_waiting || member.seat.is_some());
        self.members.iter_mut().for_each(Member::lose_sight);
    }

    pub fn handle_offer(&mut self, offer: Arc<GameOffer>) {
        self.offer = offer;
    }

    pub fn poll_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    /// The most pressing thing to say. Call it only when a line may be sent, as it goes by what is
    /// known then.
    pub fn poll_speech(&mut self, now: Duration) -> Option<ChatCommand> {
        if !self.is_online {
            return None;
        }
        (self.deliver_seat())
            .or_else(|| self.check_seats(now))
            .or_else(|| self.take_turn(|member| member.is_urgent))
            .or_else(|| self.roll_call(now))
            .or_else(|| self.tend_battle(now))
            .or_else(|| self.take_turn(|_| true))
            .or_else(|| self.relay.next(&mut self.turns))
    }

    fn deliver_seat(&mut self) -> Option<ChatCommand> {
        self.members.iter_mut().find_map(|member| {
            let seat = member.seat.as_mut()?;
            let Delivery::Cleared(sent) = seat.delivery else { return None };
            seat.delivery = if sent + 1 < seat.lines.len() {
                Delivery::Cleared(sent + 1)
            } else {
                Delivery::Sent
            };
            Some(ChatCommand::Private {
                nick: member.user.nick.clone(),
                text: seat.lines.get(sent)?.clone(),
            })
        })
    }

    /// An address is sent only once the nick is known to be its owner's still.
    fn check_seats(&mut self, now: Duration) -> Option<ChatCommand> {
        let is_asked =
            |delivery| matches!(delivery, Delivery::Checking(since) if now < since + CHECK_TIME);
        if self
            .members
            .iter()
            .filter_map(|member| member.seat.as_ref())
            .any(|seat| is_asked(seat.delivery))
        {
            return None;
        }
        let is_due = |delivery| match delivery {
            Delivery::Due | Delivery::Checking(_) => true,
            Delivery::Refused(at) => now >= at + RETRY_TIME,
            Delivery::Cleared(_) | Delivery::Sent => false,
        };
        let due = self.members.iter_mut().filter_map(|member| {
            let seat = member.seat.as_mut().filter(|seat| is_due(seat.delivery))?;
            seat.delivery = Delivery::Checking(now);
            Some(member.user.nick.clone())
        });
        let nicks: Vec<_> = due.take(SEATS_CHECKED).collect();
        (!nicks.is_empty()).then_some(ChatCommand::Check(nicks))
    }

    fn roll_call(&mut self, now: Duration) -> Option<ChatCommand> {
        let mut waiting: Vec<_> =
            self.members.iter_mut().filter(|member| member.is_waiting).collect();
        waiting.sort_by_key(|member| member.checked_at);
        if waiting.first()?.checked_at.is_some_and(|at| now < at + ROLL_CALL) {
            return None;
        }
        waiting.truncate(MAX_CHECKED);
        for member in &mut waiting {
            member.checked_at = Some(now);
        }
        Some(ChatCommand::Check(waiting.iter().map(|member| member.user.nick.clone()).collect()))
    }

    /// A line for the member whose last was longest ago, unless it is the relay's turn.
    fn take_turn(&mut self, is_meant: impl Fn(&Member) -> bool) -> Option<ChatCommand> {
        let due =
            self.members.iter_mut().filter(|member| member.is_seen && !member.outbox.is_empty());
        let member = due.filter(|member| is_meant(member)).min_by_key(|member| member.turn)?;
        if !member.is_urgent && self.relay.turn().is_some_and(|turn| turn < member.turn) {
            return None;
        }
        self.turns += 1;
        let text = member.outbox.pop_front()?;
        (member.turn, member.is_urgent) =
            (self.turns, member.is_urgent && !member.outbox.is_empty());
        Some(ChatCommand::Private { nick: member.user.nick.clone(), text })
    }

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
