//! The people whom the bot core has heard from: who they are, their coming and going, and what they
//! have yet to be told.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_lobby::LobbyCommand;
use retick_lobby::protocol::{TicketForm, TicketStatus};
use retick_queue::{Game, PlayerId};
use serde::{Deserialize, Serialize};

use super::{BotCore, BotVisitId, Task};
use crate::bots::message::{Place, TEXT_BYTES, User, wrap};

/// How long someone who neither waits nor speaks stays in the waiting room.
const IDLE: Duration = Duration::from_secs(600);

/// The most nicks with one identity.
const MAX_SLOTS: u8 = 8;

/// The most lines of one message, and the most that wait for one member. The oldest give way.
const MAX_MESSAGE_LINES: usize = 6;
const MAX_OUTBOX_LINES: usize = 12;

/// Someone who waits, as a restart of the server must know them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedMember {
    pub user: User,
    pub slot: u8,
    pub is_always_ready: bool,
}

pub struct Member {
    pub user: User,
    /// Tells apart those who share an identity.
    pub slot: u8,
    /// The latest, and whether it is still on.
    pub visit: BotVisitId,
    pub is_inside: bool,
    /// Once the lobby has let that visit in.
    pub player: Option<PlayerId>,
    /// Whether they have been seen since the bot last connected.
    pub is_seen: bool,
    pub checked_at: Option<Duration>,
    pub active_at: Duration,
    /// Someone who has only chatted in the channel gets no message.
    pub is_engaged: bool,
    pub is_waiting: bool,
    pub is_always_ready: bool,
    /// The ticket that the lobby has yet to answer for, and whether it is always ready.
    pub asked: Option<(TicketForm, bool)>,
    /// The invite code that the lobby has yet to answer for.
    pub has_guessed: bool,
    pub standing: Option<Arc<TicketStatus>>,
    /// What they have been told is wrong with their ticket.
    pub noted: Vec<String>,
    /// The game that is about to start, and until when a ready check for it is open.
    pub game: Option<Game>,
    pub check_until: Option<Duration>,
    pub seat: Option<SeatMessage>,
    pub outbox: VecDeque<String>,
    pub is_urgent: bool,
    pub turn: u64,
    pub commands: RateLimiter,
    pub lines: RateLimiter,
    pub warned_at: Option<Duration>,
    /// How many messages in a row have made no sense.
    pub fumbles: u32,
    /// Whether the channel has asked them to write to the bot, since they last did.
    pub is_called: bool,
    pub is_in_battle: bool,
    pub is_invited_to_battle: bool,
    /// Their ticket was made by joining the battle, and ends if they leave it.
    pub waits_in_battle: bool,
}

/// The message with a seat's addresses.
pub struct SeatMessage {
    pub lines: Vec<String>,
    pub delivery: Delivery,
    pub kept_until: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Due,
    /// Since when it has been asked who has the nick.
    Checking(Duration),
    /// The owner has it, and has been sent so many lines.
    Cleared(usize),
    /// When the server refused to pass it on.
    Refused(Duration),
    Sent,
}

impl Member {
    fn new(user: User, slot: u8) -> Self {
        Self {
            user,
            slot,
            visit: BotVisitId::default(),
            is_inside: false,
            player: None,
            is_seen: false,
            checked_at: None,
            active_at: Duration::ZERO,
            is_engaged: false,
            is_waiting: false,
            is_always_ready: false,
            asked: None,
            has_guessed: false,
            standing: None,
            noted: Vec::new(),
            game: None,
            check_until: None,
            seat: None,
            outbox: VecDeque::new(),
            is_urgent: false,
            turn: 0,
            commands: RateLimiter::new(10, Duration::from_secs(2)),
            lines: RateLimiter::new(8, Duration::from_secs(2)),
            warned_at: None,
            fumbles: 0,
            is_called: false,
            is_in_battle: false,
            is_invited_to_battle: false,
            waits_in_battle: false,
        }
    }

    pub fn expected(SavedMember { user, slot, is_always_ready }: SavedMember) -> Self {
        Self { is_engaged: true, is_waiting: true, is_always_ready, ..Self::new(user, slot) }
    }

    /// Whether they are owed something, and so take up one of the bot's places.
    pub fn is_busy(&self) -> bool {
        self.is_waiting
            || self.asked.is_some()
            || self.seat.as_ref().is_some_and(|it| it.delivery != Delivery::Sent)
    }

    pub fn tell(&mut self, text: impl AsRef<str>) {
        let mut lines = wrap(text.as_ref(), TEXT_BYTES);
        lines.truncate(MAX_MESSAGE_LINES);
        if self.is_engaged && self.outbox.back() != lines.last() {
            self.outbox.extend(lines);
            self.outbox.drain(..self.outbox.len().saturating_sub(MAX_OUTBOX_LINES));
        }
    }

    pub fn stop_waiting(&mut self) {
        self.is_waiting = false;
        self.standing = None;
        self.check_until = None;
        // Someone who has left the battle and come back has asked again.
        self.waits_in_battle &= self.asked.is_some();
        self.noted.clear();
    }

    pub fn lose_sight(&mut self) {
        self.is_seen = false;
        self.checked_at = None;
        self.is_urgent = false;
        self.outbox.clear();
        // What was written last may never have left the old connection.
        if let Some(seat) = &mut self.seat {
            seat.delivery = Delivery::Due;
        }
    }

    fn check_again(&mut self) {
        if let Some(seat) = self.seat.as_mut().filter(|seat| seat.delivery != Delivery::Sent) {
            seat.delivery = Delivery::Due;
        }
    }
}

impl BotCore {
    pub fn waiting(&self) -> Vec<SavedMember> {
        let regular = |it: &Member| SavedMember {
            user: it.user.clone(),
            slot: it.slot,
            is_always_ready: it.is_always_ready,
        };
        self.members.iter().filter(|member| member.is_waiting).map(regular).collect()
    }

    /// Forgets addresses that have run out, and those who have been idle.
    pub fn handle_time(&mut self, now: Duration) {
        for who in (0..self.members.len()).rev() {
            let member = &mut self.members[who];
            let lapsed = member.seat.take_if(|seat| seat.kept_until <= now);
            if lapsed.is_some_and(|seat| seat.delivery != Delivery::Sent) {
                member
                    .tell("A match was found for you, but its address could not be sent in time. Please queue again.");
                self.ask(who, LobbyCommand::AddressUndelivered);
            }
            let member = &self.members[who];
            if !member.is_busy() && !member.is_in_battle && now >= member.active_at + IDLE {
                self.remove(who);
            }
        }
    }

    pub(super) fn position(&self, nick: &str) -> Option<usize> {
        self.members.iter().position(|member| member.user.nick == nick)
    }

    /// Finds or makes the member who has just done something, unless they are ignored or there are
    /// too many.
    pub(super) fn meet(&mut self, user: User, now: Duration) -> Option<usize> {
        self.found(&user.nick, Some(&user.identity), now);
        if self.network.ignore.iter().any(|nick| nick.eq_ignore_ascii_case(&user.nick)) {
            return None;
        }
        let who = self.position(&user.nick).or_else(|| self.add(user, now))?;
        let member = &mut self.members[who];
        member.is_seen = true;
        member.checked_at = Some(now);
        member.active_at = now;
        member.is_called = false;
        Some(who)
    }

    fn add(&mut self, user: User, now: Duration) -> Option<usize> {
        if !self.arrivals.try_spend(now) {
            return None;
        }
        // A nick that was changed out of sight leaves its old self behind, so an identity's idle
        // ones give way too.
        let is_crowded = self.members.len() >= 2 * self.network.max_waiting;
        let is_kin = |member: &Member| member.user.identity == user.identity;
        let is_full =
            self.members.iter().filter(|member| is_kin(member)).count() >= MAX_SLOTS.into();
        if is_crowded || is_full {
            let idle = self
                .members
                .iter()
                .enumerate()
                .filter(|(_, it)| !it.is_busy() && (!is_full || is_kin(it)));
            self.remove(idle.min_by_key(|(_, member)| member.active_at)?.0);
        }
        let slot = (0..MAX_SLOTS)
            .find(|slot| !self.members.iter().any(|it| is_kin(it) && it.slot == *slot))?;
        self.members.push(Member::new(user, slot));
        Some(self.members.len() - 1)
    }

    /// Takes the word of the outside server on who has a nick.
    pub(super) fn found(&mut self, nick: &str, identity: Option<&str>, now: Duration) {
        let Some(who) = self.position(nick) else { return };
        let member = &mut self.members[who];
        if identity != Some(&member.user.identity) {
            return self.remove(who);
        }
        if let Some(seat) =
            member.seat.as_mut().filter(|seat| matches!(seat.delivery, Delivery::Checking(_)))
        {
            seat.delivery = Delivery::Cleared(0);
        }
        member.is_seen = true;
        member.checked_at = Some(now);
        if member.is_waiting && !member.is_inside {
            self.enter(who, None);
        }
    }

    /// Servers that refuse new targets let the bot answer whoever writes to it, so the channel asks
    /// them to.
    pub(super) fn undelivered(&mut self, who: usize, now: Duration) {
        let member = &mut self.members[who];
        member.outbox.clear();
        let advice = if let Some(seat) = &mut member.seat {
            seat.delivery = Delivery::Refused(now);
            self.ask(who, LobbyCommand::AddressUndelivered);
            "your match is ready; send me `!seat` in private"
        } else if member.is_waiting {
            // They could not be given an address either, so no match may count on them.
            member.stop_waiting();
            self.ask(who, LobbyCommand::Leave);
            "you are out of the queue; queue again by a private message to me"
        } else {
            return;
        };
        let member = &mut self.members[who];
        if !std::mem::replace(&mut member.is_called, true) {
            let call = format!(
                "* {}: this network will not let me write to you first, and {advice}.",
                member.user.nick
            );
            self.relay.push(Place::Channel, call);
        }
    }

    pub(super) fn rename(&mut self, user: &User, nick: String, now: Duration) {
        if nick == user.nick {
            return;
        }
        self.found(&nick, None, now);
        self.found(&user.nick, Some(&user.identity), now);
        let Some(who) = self.position(&user.nick) else { return };
        self.members[who].user.nick = nick;
        self.members[who].check_again();
        if self.members[who].is_inside {
            self.ask(who, LobbyCommand::Rename(self.name(who)));
        }
    }

    /// What the waiting room calls a member. The network's name keeps it from a page's player, who
    /// may well be the same person.
    fn name(&self, who: usize) -> String {
        format!("{}@{}", self.members[who].user.nick, self.network.protocol.name())
    }

    pub(super) fn ask(&mut self, who: usize, command: LobbyCommand) {
        if !self.members[who].is_inside {
            self.enter(who, None);
        }
        self.tasks.push_back(Task::Ask(self.members[who].visit, command));
    }

    pub(super) fn enter(&mut self, who: usize, invite: Option<String>) {
        self.depart(who);
        self.visits += 1;
        let name = self.name(who);
        let member = &mut self.members[who];
        member.visit = BotVisitId(self.visits);
        member.is_inside = true;
        member.has_guessed = invite.is_some();
        let visit = member.visit;
        let user = member.user.clone();
        let slot = member.slot;
        self.tasks.push_back(Task::Enter { visit, user, name, slot, invite });
    }

    pub(super) fn depart(&mut self, who: usize) {
        let member = &mut self.members[who];
        member.player = None;
        member.asked = None;
        member.standing = None;
        member.check_until = None;
        if std::mem::take(&mut member.is_inside) {
            self.tasks.push_back(Task::Depart(member.visit));
        }
    }

    /// Whatever they have yet to be told goes with them, so that it reaches nobody who takes their
    /// nick.
    fn remove(&mut self, who: usize) {
        if self.members[who].is_inside {
            self.ask(who, LobbyCommand::Leave);
        }
        self.depart(who);
        self.members.remove(who);
    }
}
