//! The Spring battle room, which mirrors one of the queue's open rooms. An account can host only
//! one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use retick_lobby::LobbyCommand;
use retick_lobby::protocol::{OpenRoom, TicketForm, WaitingRoom};
use retick_queue::RoomId;

use super::BotCore;
use super::members::Member;
use crate::bots::message::{ChatCommand, Place};

/// How long a room must have been open to get the battle, as most last only a moment.
const MIN_ROOM_AGE: Duration = Duration::from_secs(3);

/// How long an empty battle stays before it moves to a fuller room.
const MIN_STAY: Duration = Duration::from_secs(30);

/// How long the outside server has to open a battle, and how long the bot waits to ask again after
/// a refusal.
const OPEN_TIMEOUT: Duration = Duration::from_secs(60);

const ANNOUNCEMENT_GAP: Duration = Duration::from_secs(300);
const MAX_GUESTS: usize = 16;

/// The state of the battle room.
#[derive(Default)]
pub struct Battle {
    state: BattleState,
    /// Since when each open room has been so.
    open_since: BTreeMap<RoomId, Duration>,
    /// Those who wait for its game elsewhere, and are shown in it as computer players.
    guests: Vec<String>,
    /// The earliest time to open one.
    not_before: Duration,
    announced_at: Option<Duration>,
}

#[derive(Default)]
enum BattleState {
    #[default]
    Closed,
    /// The outside server has yet to confirm it.
    Opening {
        room: RoomId,
        since: Duration,
    },
    Open {
        room: RoomId,
        since: Duration,
    },
}

impl Battle {
    pub fn is_open(&self) -> bool {
        self.room().is_some()
    }

    pub fn room(&self) -> Option<&RoomId> {
        if let BattleState::Open { room, .. } = &self.state { Some(room) } else { None }
    }
}

impl BotCore {
    pub fn handle_waiting_room(&mut self, waiting_room: Arc<WaitingRoom>, now: Duration) {
        let open = waiting_room.rooms.iter().filter(|room| room.game.is_some());
        let open_since = |room: &OpenRoom| {
            (room.id.clone(), self.battle.open_since.get(&room.id).copied().unwrap_or(now))
        };
        self.battle.open_since = open.map(open_since).collect();
        self.waiting_room = waiting_room;
        self.invite();
    }

    /// The next command that brings the battle into line with the waiting room.
    pub(super) fn next_battle_command(&mut self, now: Duration) -> Option<ChatCommand> {
        self.network.battle_engine.as_ref()?;
        let waiting_room = self.waiting_room.clone();
        let is_settled = |room: &&OpenRoom| {
            self.battle.open_since.get(&room.id).is_some_and(|since| now >= *since + MIN_ROOM_AGE)
        };
        // Anyone can see who is in a battle, so a private server has none.
        let rooms = if waiting_room.is_members_only { &[] } else { &waiting_room.rooms[..] };
        // The fullest come first.
        let best = rooms.iter().find(is_settled);
        match &self.battle.state {
            BattleState::Closed => {
                let room = best.filter(|_| now >= self.battle.not_before)?;
                let game = room.game.as_ref()?;
                let name = self.title(&room.variant).to_owned();
                let card = self.offer.variants.iter().find(|card| card.name == room.variant);
                let seats = card.map_or(game.seats(), |card| card.players[1]);
                self.battle.state = BattleState::Opening { room: room.id.clone(), since: now };
                let title = format!("Retick quick match: {name} ({})", game.mode);
                Some(ChatCommand::OpenBattle { title, game: name, map: game.map.clone(), seats })
            }
            BattleState::Opening { since, .. } => {
                if now >= *since + OPEN_TIMEOUT {
                    self.battle_refused(now);
                }
                None
            }
            BattleState::Open { room: id, since } => {
                let may_move = now >= *since + MIN_STAY
                    && !self.members.iter().any(|member| member.is_in_battle);
                let has_fuller_rival = |room: &OpenRoom| {
                    may_move && best.is_some_and(|best| names(best).count() > names(room).count())
                };
                match rooms.iter().find(|room| room.id == *id && !has_fuller_rival(room)) {
                    Some(room) => self.change_guests(room),
                    None => {
                        self.close_battle(now);
                        Some(ChatCommand::CloseBattle)
                    }
                }
            }
        }
    }

    /// Removes or adds one guest, as each takes a line.
    fn change_guests(&mut self, room: &OpenRoom) -> Option<ChatCommand> {
        let inside = self.members.iter().filter(|member| member.is_in_battle);
        let inside: Vec<_> = inside.filter_map(|member| self.shown_name(member)).collect();
        let wanted: Vec<_> =
            names(room).filter(|name| !inside.contains(name)).take(MAX_GUESTS).collect();
        if let Some(index) = self.battle.guests.iter().position(|name| !wanted.contains(&name)) {
            return Some(ChatCommand::RemoveGuest(self.battle.guests.remove(index)));
        }
        let name = wanted.into_iter().find(|name| !self.battle.guests.contains(name))?;
        self.battle.guests.push(name.clone());
        Some(ChatCommand::AddGuest(name.clone()))
    }

    pub(super) fn battle_opened(&mut self, now: Duration) {
        // A battle that opens after the timeout mirrors no room, so the next step closes it.
        let room = match &self.battle.state {
            BattleState::Opening { room, .. } => room.clone(),
            _ => RoomId(String::new()),
        };
        self.battle.state = BattleState::Open { room, since: now };
        if let Some(game) = self.battle_game()
            && self.battle.announced_at.is_none_or(|at| now >= at + ANNOUNCEMENT_GAP)
        {
            self.battle.announced_at = Some(now);
            self.relay.push(
                Place::Channel,
                format!("* People are gathering for {game}. Join my battle room to play."),
            );
        }
        self.invite();
    }

    pub(super) fn battle_refused(&mut self, now: Duration) {
        self.close_battle(now + OPEN_TIMEOUT);
    }

    /// Those who were in the battle keep their tickets.
    pub(super) fn close_battle(&mut self, not_before: Duration) {
        self.battle.state = BattleState::Closed;
        self.battle.not_before = not_before;
        self.battle.guests.clear();
        for member in &mut self.members {
            member.is_in_battle = false;
            member.is_invited_to_battle = false;
            member.waits_in_battle = false;
        }
    }

    /// Someone whom the queue has put in the room already keeps their own ticket.
    pub(super) fn join_battle(&mut self, index: usize, now: Duration) {
        let Some(id) = self.battle.room().cloned() else { return };
        let has_place = self.is_in_battles_room(&self.members[index]);
        let member = &mut self.members[index];
        member.is_in_battle = true;
        member.is_invited_to_battle = true;
        member.is_engaged = true;
        if !has_place && self.admit_command(index, now) {
            let deadline = Some(self.network.deadline.as_secs_f64());
            let ticket =
                TicketForm { room: Some(id), deadline, never_alone: true, ..TicketForm::default() };
            self.members[index].waits_in_battle = self.apply(index, None, ticket, false);
        }
    }

    pub(super) fn leave_battle(&mut self, index: usize) {
        let member = &mut self.members[index];
        member.is_in_battle = false;
        if member.waits_in_battle {
            member.waits_in_battle = false;
            member.send_private("You have left the queue.");
            self.send_to_lobby(index, LobbyCommand::Leave);
        }
    }

    /// No command puts a client in a battle, so those who wait for its game are asked to come.
    fn invite(&mut self) {
        let Some(game) = self.battle_game() else { return };
        for index in 0..self.members.len() {
            if !self.members[index].is_invited_to_battle
                && self.is_in_battles_room(&self.members[index])
            {
                self.members[index].is_invited_to_battle = true;
                let text = format!(
                    "My battle room is open for {game}. Join it to meet the others, or wait where \
                     you are."
                );
                self.members[index].send_private(text);
            }
        }
    }

    fn battles_room(&self) -> Option<&OpenRoom> {
        self.waiting_room.rooms.iter().find(|room| Some(&room.id) == self.battle.room())
    }

    fn battle_game(&self) -> Option<String> {
        Some(self.describe(self.battles_room()?.game.as_ref()?))
    }

    fn is_in_battles_room(&self, member: &Member) -> bool {
        let both = self.battles_room().zip(self.shown_name(member));
        member.is_waiting && both.is_some_and(|(room, own)| names(room).any(|name| name == own))
    }

    fn shown_name(&self, member: &Member) -> Option<&String> {
        self.waiting_room
            .people
            .iter()
            .find(|person| Some(person.id) == member.player)
            .map(|person| &person.name)
    }
}

/// Everyone who is gathering in a room.
fn names(room: &OpenRoom) -> impl Iterator<Item = &String> {
    room.guests.iter().chain(&room.joined)
}
