//! The battle room, which stands for one of the queue's open rooms. An account can host only one.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use retick_lobby::LobbyCommand;
use retick_lobby::protocol::{OpenRoom, TicketForm, WaitingRoom};
use retick_queue::RoomId;

use super::BotCore;
use super::members::Member;
use crate::bots::message::{ChatCommand, Place};

/// How long a room must have been open, as most last only a moment.
const SETTLE: Duration = Duration::from_secs(3);

/// How long an empty battle stays before it moves to a fuller room.
const LEAST_STAY: Duration = Duration::from_secs(30);

/// How long the server has to open a battle, and how long it is left alone if it will not.
const PATIENCE: Duration = Duration::from_secs(60);

const ANNOUNCEMENT_GAP: Duration = Duration::from_secs(300);
const MAX_GUESTS: usize = 16;

#[derive(Default)]
pub struct Battle {
    stage: Stage,
    /// Since when each open room has been so.
    ages: BTreeMap<RoomId, Duration>,
    guests: Vec<String>,
    not_before: Duration,
    announced_at: Option<Duration>,
}

/// Each with its room, and since when.
#[derive(Default)]
enum Stage {
    #[default]
    Shut,
    Opening(RoomId, Duration),
    Open(RoomId, Duration),
}

impl Battle {
    pub fn is_open(&self) -> bool {
        self.room().is_some()
    }

    pub fn room(&self) -> Option<&RoomId> {
        if let Stage::Open(room, _) = &self.stage { Some(room) } else { None }
    }
}

impl BotCore {
    pub fn handle_hall(&mut self, hall: Arc<WaitingRoom>, now: Duration) {
        let open = hall.rooms.iter().filter(|room| room.game.is_some());
        let age = |room: &OpenRoom| {
            (room.id.clone(), self.battle.ages.get(&room.id).copied().unwrap_or(now))
        };
        self.battle.ages = open.map(age).collect();
        self.hall = hall;
        self.invite();
    }

    /// The next step that makes the battle what the hall says that it should be.
    pub(super) fn tend_battle(&mut self, now: Duration) -> Option<ChatCommand> {
        self.network.battle_engine.as_ref()?;
        let hall = self.hall.clone();
        let is_settled = |room: &&OpenRoom| {
            self.battle.ages.get(&room.id).is_some_and(|since| now >= *since + SETTLE)
        };
        // Anyone can see who is in a battle, so a private server has none.
        let rooms = if hall.is_members_only { &[] } else { &hall.rooms[..] };
        // The fullest come first.
        let best = rooms.iter().find(is_settled);
        match &self.battle.stage {
            Stage::Shut => {
                let room = best.filter(|_| now >= self.battle.not_before)?;
                let game = room.game.as_ref()?;
                let name = self.title(&room.variant).to_owned();
                let card = self.offer.variants.iter().find(|card| card.name == room.variant);
                let seats = card.map_or(game.seats(), |card| card.players[1]);
                self.battle.stage = Stage::Opening(room.id.clone(), now);
                let title = format!("Retick quick match: {name} ({})", game.mode);
                Some(ChatCommand::OpenBattle { title, game: name, map: game.map.clone(), seats })
            }
            Stage::Opening(_, since) => {
                if now >= *since + PATIENCE {
                    self.battle_refused(now);
                }
                None
            }
            Stage::Open(id, since) => {
                let may_move = now >= *since + LEAST_STAY
                    && !self.members.iter().any(|member| member.is_in_battle);
                let is_outdone = |room: &OpenRoom| {
                    may_move && best.is_some_and(|it| names(it).count() > names(room).count())
                };
                match rooms.iter().find(|room| room.id == *id && !is_outdone(room)) {
                    Some(room) => self.change_guests(room),
                    None => {
                        self.shut_battle(now);
                        Some(ChatCommand::CloseBattle)
                    }
                }
            }
        }
    }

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
        // One that has come too late stands for no room, and so is closed.
        let id = if let Stage::Opening(id, _) = &self.battle.stage {
            id.clone()
        } else {
            RoomId(String::new())
        };
        self.battle.stage = Stage::Open(id, now);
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
        self.shut_battle(now + PATIENCE);
    }

    /// Those who were in it keep their tickets.
    pub(super) fn shut_battle(&mut self, not_before: Duration) {
        self.battle.stage = Stage::Shut;
        self.battle.not_before = not_before;
        self.battle.guests.clear();
        for member in &mut self.members {
            member.is_in_battle = false;
            member.is_invited_to_battle = false;
            member.waits_in_battle = false;
        }
    }

    /// Someone whom the queue has put in the room already keeps their own ticket.
    pub(super) fn join_battle(&mut self, who: usize, now: Duration) {
        let Some(id) = self.battle.room().cloned() else { return };
        let has_place = self.is_in_battles_room(&self.members[who]);
        let member = &mut self.members[who];
        member.is_in_battle = true;
        member.is_invited_to_battle = true;
        member.is_engaged = true;
        if !has_place && self.admit_command(who, now) {
            let deadline = Some(self.network.deadline.as_secs_f64());
            let ticket =
                TicketForm { room: Some(id), deadline, never_alone: true, ..TicketForm::default() };
            self.members[who].waits_in_battle = self.apply(who, None, ticket, false);
        }
    }

    pub(super) fn leave_battle(&mut self, who: usize) {
        let member = &mut self.members[who];
        member.is_in_battle = false;
        if std::mem::take(&mut member.waits_in_battle) {
            member.tell("You have left the queue.");
            self.ask(who, LobbyCommand::Leave);
        }
    }

    /// No command puts a client in a battle, so those who wait for its game are asked to come.
    fn invite(&mut self) {
        let Some(game) = self.battle_game() else { return };
        for who in 0..self.members.len() {
            if !self.members[who].is_invited_to_battle
                && self.is_in_battles_room(&self.members[who])
            {
                self.members[who].is_invited_to_battle = true;
                let text = format!(
                    "My battle room is open for {game}. Join it to meet the others, or wait where you are."
                );
                self.members[who].tell(text);
            }
        }
    }

    fn battles_room(&self) -> Option<&OpenRoom> {
        self.hall.rooms.iter().find(|room| Some(&room.id) == self.battle.room())
    }

    fn battle_game(&self) -> Option<String> {
        Some(self.describe(self.battles_room()?.game.as_ref()?))
    }

    fn is_in_battles_room(&self, member: &Member) -> bool {
        let both = self.battles_room().zip(self.shown_name(member));
        member.is_waiting && both.is_some_and(|(room, own)| names(room).any(|name| name == own))
    }

    fn shown_name(&self, member: &Member) -> Option<&String> {
        self.hall
            .people
            .iter()
            .find(|person| Some(person.id) == member.player)
            .map(|person| &person.name)
    }
}

fn names(room: &OpenRoom) -> impl Iterator<Item = &String> {
    room.guests.iter().chain(&room.joined)
}
