//! The outside users whom the bot knows: who they are, their visits to the lobby, and the lines
//! that wait for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use retick_core::rate_limit::RateLimiter;
use retick_lobby::LobbyCommand;
use retick_lobby::protocol::{TicketForm, TicketStatus};
use retick_queue::{Game, PlayerId};
use serde::{Deserialize, Serialize};

use super::{BotCore, BotVisitId, Task};
use crate::bots::message::{TEXT_BYTES, User, wrap};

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

/// An outside user who has written to the bot, chatted, or joined its battle.
pub struct Member {
    pub user: User,
    /// Tells apart those who share an identity.
    pub slot: u8,
    /// Their latest visit to the lobby.
    pub visit: BotVisitId,
    /// Whether that visit is still going on.
    pub is_in_lobby: bool,
    /// Once the lobby has let that visit in.
    pub player: Option<PlayerId>,
    /// Whether they have been seen since the bot last connected.
    pub is_seen: bool,
    /// When it was last asked or seen who has their nick.
    pub checked_at: Option<Duration>,
    pub active_at: Duration,
    /// Whether they have addressed the bot. Someone who has only chatted in the channel gets no
    /// message.
    pub is_engaged: bool,
    pub is_waiting: bool,
    pub is_always_ready: bool,
    /// The ticket that they have just handed in.
    pub pending_ticket: Option<PendingTicket>,
    /// Whether the lobby has yet to answer an invite code of theirs.
    pub has_sent_invite: bool,
    pub ticket_status: Option<Arc<TicketStatus>>,
    /// What they have been told is wrong with their ticket.
    pub sent_notes: Vec<String>,
    /// The game that is about to start, and until when a ready check for it is open.
    pub game: Option<Game>,
    pub check_until: Option<Duration>,
    pub seat: Option<SeatMessage>,
    pub outbox: VecDeque<String>,
    /// Whether the outbox has a ready check, and so goes before other members'.
    pub is_urgent: bool,
    /// The value of `BotCore::turns` when they were last sent a line.
    pub turn: u64,
    /// The rate limits of their commands, and of their chat.
    pub commands: RateLimiter,
    pub lines: RateLimiter,
    pub warned_at: Option<Duration>,
    /// How many messages in a row have made no sense.
    pub bad_messages: u32,
    /// Whether the channel has asked them to write to the bot, since they last did.
    pub is_asked_to_write: bool,
    /// The line that asks them, until it has been sent.
    pub request_to_write: Option<String>,
    pub is_in_battle: bool,
    pub is_invited_to_battle: bool,
    /// Their ticket was made by joining the battle, and ends if they leave it.
    pub waits_in_battle: bool,
}

/// A ticket that the lobby has yet to answer.
pub struct PendingTicket {
    pub ticket: TicketForm,
    pub is_always_ready: bool,
}

/// The message with a seat's addresses.
pub struct SeatMessage {
    pub lines: Vec<String>,
    pub delivery: Delivery,
    pub kept_until: Duration,
    /// Whether it is only being sent again because its owner has asked.
    pub is_repeat: bool,
}

/// How far a seat's address has got on its way to the owner.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    /// The owner of the nick has yet to be checked.
    Due,
    /// Since when it has been asked who has the nick.
    Checking(Duration),
    /// The nick is still theirs, and this many lines have been sent.
    Sending(usize),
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
            is_in_lobby: false,
            player: None,
            is_seen: false,
            checked_at: None,
            active_at: Duration::ZERO,
            is_engaged: false,
            is_waiting: false,
            is_always_ready: false,
            pending_ticket: None,
            has_sent_invite: false,
            ticket_status: None,
            sent_notes: Vec::new(),
            game: None,
            check_until: None,
            seat: None,
            outbox: VecDeque::new(),
            is_urgent: false,
            turn: 0,
            commands: RateLimiter::new(10, Duration::from_secs(2)),
            lines: RateLimiter::new(8, Duration::from_secs(2)),
            warned_at: None,
            bad_messages: 0,
            is_asked_to_write: false,
            request_to_write: None,
            is_in_battle: false,
            is_invited_to_battle: false,
            waits_in_battle: false,
        }
    }

    /// A member who was in the queue when the server stopped.
    pub fn restored(SavedMember { user, slot, is_always_ready }: SavedMember) -> Self {
        Self { is_engaged: true, is_waiting: true, is_always_ready, ..Self::new(user, slot) }
    }

    /// Whether they are owed something, and so take up one of the bot's places.
    pub fn is_busy(&self) -> bool {
        self.is_waiting
            || self.pending_ticket.is_some()
            || self.seat.as_ref().is_some_and(|seat| seat.delivery != Delivery::Sent)
    }

    /// Queues a private message, unless it repeats the last one that waits.
    pub fn send_private(&mut self, text: impl AsRef<str>) {
        let mut lines = wrap(text.as_ref(), TEXT_BYTES);
        lines.truncate(MAX_MESSAGE_LINES);
        if self.is_engaged && self.outbox.back() != lines.last() {
            self.outbox.extend(lines);
            self.outbox.drain(..self.outbox.len().saturating_sub(MAX_OUTBOX_LINES));
        }
    }

    pub fn stop_waiting(&mut self) {
        self.is_waiting = false;
        self.ticket_status = None;
        self.check_until = None;
        // Someone who has left the battle and come back has asked again.
        self.waits_in_battle &= self.pending_ticket.is_some();
        self.sent_notes.clear();
    }

    /// The bot has lost its connection, so anyone may have the nick by the time that it is back.
    pub fn handle_offline(&mut self) {
        self.is_seen = false;
        self.checked_at = None;
        self.is_urgent = false;
        self.outbox.clear();
        // What was written last may never have left the old connection.
        if let Some(seat) = &mut self.seat {
            seat.delivery = Delivery::Due;
        }
    }

    fn recheck_seat(&mut self) {
        if let Some(seat) = self.seat.as_mut().filter(|seat| seat.delivery != Delivery::Sent) {
            seat.delivery = Delivery::Due;
        }
    }
}

impl BotCore {
    pub fn waiting(&self) -> Vec<SavedMember> {
        let to_saved = |member: &Member| SavedMember {
            user: member.user.clone(),
            slot: member.slot,
            is_always_ready: member.is_always_ready,
        };
        self.members.iter().filter(|member| member.is_waiting).map(to_saved).collect()
    }

    /// Forgets addresses that have run out, and those who have been idle.
    pub fn handle_time(&mut self, now: Duration) {
        // Backwards, so that a removal shifts only those that are done.
        for index in (0..self.members.len()).rev() {
            let member = &mut self.members[index];
            let lapsed = member.seat.take_if(|seat| seat.kept_until <= now);
            if lapsed.is_some_and(|seat| seat.delivery != Delivery::Sent && !seat.is_repeat) {
                member.send_private(
                    "A match was found for you, but its address could not be sent in \
                        time. Please queue again.",
                );
                self.send_to_lobby(index, LobbyCommand::AddressUndelivered);
            }
            let member = &self.members[index];
            if !member.is_busy() && !member.is_in_battle && now >= member.active_at + IDLE {
                self.remove(index);
            }
        }
    }

    pub(super) fn position(&self, nick: &str) -> Option<usize> {
        self.members.iter().position(|member| member.user.nick == nick)
    }

    /// Finds or makes the member who has just done something, unless they are ignored or there are
    /// too many.
    pub(super) fn find_or_add(&mut self, user: User, now: Duration) -> Option<usize> {
        self.handle_nick_owner(&user.nick, Some(&user.identity), now);
        if self.network.ignore.iter().any(|nick| nick.eq_ignore_ascii_case(&user.nick)) {
            return None;
        }
        let index = self.position(&user.nick).or_else(|| self.add(user, now))?;
        let member = &mut self.members[index];
        member.is_seen = true;
        member.checked_at = Some(now);
        member.active_at = now;
        member.is_asked_to_write = false;
        Some(index)
    }

    fn add(&mut self, user: User, now: Duration) -> Option<usize> {
        if !self.arrivals.try_spend(now) {
            return None;
        }
        // A nick change that the bot did not see leaves a stale member behind, so an identity with
        // all its slots taken gives up an idle one too.
        let is_crowded = self.members.len() >= 2 * self.network.max_waiting;
        let has_same_identity = |member: &Member| member.user.identity == user.identity;
        let is_full = self.members.iter().filter(|member| has_same_identity(member)).count()
            >= MAX_SLOTS.into();
        if is_crowded || is_full {
            let may_go =
                |member: &Member| !member.is_busy() && (!is_full || has_same_identity(member));
            let idle = self.members.iter().enumerate().filter(|(_, member)| may_go(member));
            let (longest_idle, _) = idle.min_by_key(|(_, member)| member.active_at)?;
            self.remove(longest_idle);
        }
        let slot = (0..MAX_SLOTS).find(|slot| {
            !self.members.iter().any(|other| has_same_identity(other) && other.slot == *slot)
        })?;
        self.members.push(Member::new(user, slot));
        Some(self.members.len() - 1)
    }

    /// Takes in who has a nick now. A member who no longer has theirs is removed.
    pub(super) fn handle_nick_owner(&mut self, nick: &str, identity: Option<&str>, now: Duration) {
        let Some(index) = self.position(nick) else { return };
        let member = &mut self.members[index];
        if identity != Some(&member.user.identity) {
            return self.remove(index);
        }
        if let Some(seat) =
            member.seat.as_mut().filter(|seat| matches!(seat.delivery, Delivery::Checking(_)))
        {
            seat.delivery = Delivery::Sending(0);
        }
        member.is_seen = true;
        member.checked_at = Some(now);
        // They left the lobby when the bot lost its connection, and can take their place again.
        if member.is_waiting && !member.is_in_lobby {
            self.begin_visit(index, None);
        }
    }

    /// The outside server has refused a message to a member. Such servers let the bot answer
    /// whoever writes to it first, so the member is asked in the channel to do that.
    pub(super) fn handle_undelivered(&mut self, index: usize, now: Duration) {
        let member = &mut self.members[index];
        member.outbox.clear();
        let advice = if let Some(seat) = &mut member.seat {
            seat.delivery = Delivery::Refused(now);
            self.send_to_lobby(index, LobbyCommand::AddressUndelivered);
            "your match is ready; send me `!seat` in private"
        } else if member.is_waiting {
            // They could not be given an address either, so no match may count on them.
            member.stop_waiting();
            self.send_to_lobby(index, LobbyCommand::Leave);
            "you are out of the queue; queue again by a private message to me"
        } else {
            return;
        };
        let member = &mut self.members[index];
        if !member.is_asked_to_write {
            member.is_asked_to_write = true;
            member.request_to_write = Some(format!(
                "* {}: this network will not let me write to you first, and {advice}.",
                member.user.nick
            ));
        }
    }

    pub(super) fn rename(&mut self, user: &User, nick: String, now: Duration) {
        if nick == user.nick {
            return;
        }
        // Any member who had the new nick has evidently lost it.
        self.handle_nick_owner(&nick, None, now);
        self.handle_nick_owner(&user.nick, Some(&user.identity), now);
        let Some(index) = self.position(&user.nick) else { return };
        self.members[index].user.nick = nick;
        self.members[index].recheck_seat();
        if self.members[index].is_in_lobby {
            self.send_to_lobby(index, LobbyCommand::Rename(self.name(index)));
        }
    }

    /// A member's name in the waiting room. The suffix keeps it apart from that of a page's player,
    /// who may well be the same person.
    fn name(&self, index: usize) -> String {
        format!("{}@{}", self.members[index].user.nick, self.network.protocol.name())
    }

    /// Sends the lobby a command in the member's name, and begins a visit for it if there is none.
    pub(super) fn send_to_lobby(&mut self, index: usize, command: LobbyCommand) {
        if !self.members[index].is_in_lobby {
            self.begin_visit(index, None);
        }
        self.tasks.push_back(Task::Command(self.members[index].visit, command));
    }

    /// Begins a new visit, in place of any other.
    pub(super) fn begin_visit(&mut self, index: usize, invite: Option<String>) {
        self.end_visit(index);
        self.visits += 1;
        let name = self.name(index);
        let member = &mut self.members[index];
        member.visit = BotVisitId(self.visits);
        member.is_in_lobby = true;
        member.has_sent_invite = invite.is_some();
        let visit = member.visit;
        let user = member.user.clone();
        let slot = member.slot;
        self.tasks.push_back(Task::Enter { visit, user, name, slot, invite });
    }

    /// Ends the visit as a lost connection would.
    pub(super) fn end_visit(&mut self, index: usize) {
        let member = &mut self.members[index];
        member.player = None;
        member.pending_ticket = None;
        member.ticket_status = None;
        member.check_until = None;
        if member.is_in_lobby {
            member.is_in_lobby = false;
            self.tasks.push_back(Task::Disconnect(member.visit));
        }
    }

    /// Whatever they have yet to be told goes with them, so that it reaches nobody who takes their
    /// nick.
    fn remove(&mut self, index: usize) {
        if self.members[index].is_in_lobby {
            self.send_to_lobby(index, LobbyCommand::Leave);
        }
        self.end_visit(index);
        self.members.remove(index);
    }
}
