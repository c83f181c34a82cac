//! The bot's core, which knows no protocol. What is heard outside and the lobby's news go in, and tasks for the lobby and
//! speech come out.
//!
//! Each of its `members` sends `commands`, and is told the `news` of their visit. The `relay` carries chat both ways, and
//! the `battle` shows a game that people are gathering for.

mod battle;
mod commands;
mod members;
mod news;
mod relay;

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

pub use members::Regular;
pub use news::News;

use super::message::{Heard, MAX_CHECKED, Speech, User};
use super::pace::Pace;
use crate::queue::Game;
use crate::server::config::bot::Network;
use crate::server::lobby::{Errand, one_line};
use crate::server::protocol::{Hall, Offer};
use members::{Delivery, Member};

/// How often it is asked whether someone who waits is still there, and how long an answer may take about a seat.
const ROLL_CALL: Duration = Duration::from_secs(60);
const CHECK_TIME: Duration = Duration::from_secs(10);

/// How long after the server has refused an address it is sent again.
const RETRY_TIME: Duration = Duration::from_secs(15);

/// How many seats' owners are checked at once. The last one's address follows only a few lines after the answer.
const SEATS_CHECKED: usize = 3;

/// The most that a message spends on naming a game.
const GAME_BYTES: usize = 120;

/// Tells a member's visits apart, and those of different members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VisitId(pub u64);

/// What the clerk wants done in the lobby.
pub enum Task {
    Enter {
        visit: VisitId,
        user: User,
        name: String,
        slot: u8,
        invite: Option<String>,
    },
    Ask(VisitId, Errand),
    /// Ends a visit as a lost connection does, once its errands are done.
    Depart(VisitId),
}

pub struct Clerk {
    network: Network,
    offer: Arc<Offer>,
    hall: Arc<Hall>,
    is_online: bool,
    members: Vec<Member>,
    tasks: VecDeque<Task>,
    visits: u64,
    /// Counts the lines that members and the relay take turns with.
    turns: u64,
    /// For everyone together, as identities cost little.
    arrivals: Pace,
    guesses: Pace,
    relay: relay::Relay,
    battle: battle::Battle,
}

impl Clerk {
    /// Those who were `waiting` when the server stopped go back into the queue, if they are still there.
    pub fn new(network: Network, offer: Arc<Offer>, waiting: Vec<Regular>) -> Self {
        Self {
            network,
            offer,
            hall: Arc::default(),
            is_online: false,
            members: waiting.into_iter().map(Member::expected).collect(),
            tasks: VecDeque::new(),
            visits: 0,
            turns: 0,
            arrivals: Pace::new(32, Duration::from_millis(250)),
            guesses: Pace::new(8, Duration::from_secs(1)),
            relay: relay::Relay::default(),
            battle: battle::Battle::default(),
        }
    }

    pub fn is_online(&self) -> bool {
        self.is_online
    }

    pub fn handle_heard(&mut self, heard: Heard, now: Duration) {
        match heard {
            Heard::Online => self.is_online = true,
            Heard::Private(user, text) => self.meet(user, now).into_iter().for_each(|who| self.obey(who, &text, now)),
            Heard::Said(user, place, text) => self.said(user, place, &text, now),
            Heard::Renamed(user, nick) => self.rename(&user, nick, now),
            Heard::Found(nick, identity) => self.found(&nick, identity.as_deref(), now),
            Heard::Undelivered(nick) => self.position(&nick).into_iter().for_each(|who| self.undelivered(who, now)),
            Heard::BattleOpened => self.battle_opened(now),
            Heard::BattleClosed => self.battle_refused(now),
            Heard::JoinedBattle(user) => self.meet(user, now).into_iter().for_each(|who| self.join_battle(who, now)),
            Heard::LeftBattle(nick) => self.position(&nick).into_iter().for_each(|who| self.leave_battle(who)),
        }
    }

    /// The connection is lost. Nobody could be given an address now, so all leave the queue, and keep their waiting time.
    pub fn handle_offline(&mut self) {
        self.is_online = false;
        self.relay.clear();
        self.shut_battle(Duration::ZERO);
        (0..self.members.len()).for_each(|who| self.depart(who));
        self.members.retain(|member| member.is_waiting || member.seat.is_some());
        self.members.iter_mut().for_each(Member::lose_sight);
    }

    pub fn handle_offer(&mut self, offer: Arc<Offer>) {
        self.offer = offer;
    }

    pub fn poll_task(&mut self) -> Option<Task> {
        self.tasks.pop_front()
    }

    /// The most pressing thing to say. Call it only when a line may be sent, as it goes by what is known then.
    pub fn poll_speech(&mut self, now: Duration) -> Option<Speech> {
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

    fn deliver_seat(&mut self) -> Option<Speech> {
        self.members.iter_mut().find_map(|member| {
            let seat = member.seat.as_mut()?;
            let Delivery::Cleared(sent) = seat.delivery else { return None };
            seat.delivery = if sent + 1 < seat.lines.len() { Delivery::Cleared(sent + 1) } else { Delivery::Sent };
            Some(Speech::Private { nick: member.user.nick.clone(), text: seat.lines.get(sent)?.clone() })
        })
    }

    /// An address is sent only once the nick is known to be its owner's still.
    fn check_seats(&mut self, now: Duration) -> Option<Speech> {
        let is_asked = |delivery| matches!(delivery, Delivery::Checking(since) if now < since + CHECK_TIME);
        if self.members.iter().filter_map(|member| member.seat.as_ref()).any(|seat| is_asked(seat.delivery)) {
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
        (!nicks.is_empty()).then_some(Speech::Check(nicks))
    }

    fn roll_call(&mut self, now: Duration) -> Option<Speech> {
        let mut waiting: Vec<_> = self.members.iter_mut().filter(|member| member.is_waiting).collect();
        waiting.sort_by_key(|member| member.checked_at);
        if waiting.first()?.checked_at.is_some_and(|at| now < at + ROLL_CALL) {
            return None;
        }
        waiting.truncate(MAX_CHECKED);
        waiting.iter_mut().for_each(|member| member.checked_at = Some(now));
        Some(Speech::Check(waiting.iter().map(|member| member.user.nick.clone()).collect()))
    }

    /// A line for the member whose last was longest ago, unless it is the relay's turn.
    fn take_turn(&mut self, is_meant: impl Fn(&Member) -> bool) -> Option<Speech> {
        let due = self.members.iter_mut().filter(|member| member.is_seen && !member.outbox.is_empty());
        let member = due.filter(|member| is_meant(member)).min_by_key(|member| member.turn)?;
        if !member.is_urgent && self.relay.turn().is_some_and(|turn| turn < member.turn) {
            return None;
        }
        self.turns += 1;
        let text = member.outbox.pop_front()?;
        (member.turn, member.is_urgent) = (self.turns, member.is_urgent && !member.outbox.is_empty());
        Some(Speech::Private { nick: member.user.nick.clone(), text })
    }

    fn title<'a>(&'a self, variant: &'a str) -> &'a str {
        self.offer.variants.iter().find(|card| card.name == variant).map_or(variant, |card| &card.title)
    }

    fn describe(&self, game: &Game) -> String {
        one_line(&game.titled(self.title(&game.variant)), GAME_BYTES).unwrap_or_default()
    }
}
