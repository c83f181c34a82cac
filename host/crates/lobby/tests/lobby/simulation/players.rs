//! Players at their pages, who know only what the lobby has told them.

use retick_lobby::protocol::{Greeting, LobbyEvent, Party, PartyRequest, PlayRequest, TicketForm};
use retick_lobby::{Arrival, LobbyCommand, Notice, VisitId};
use retick_queue::PlayerId;
use retick_testkit::queue_model::Dice;

use super::world::VARIANTS;

#[derive(Default)]
pub struct Player {
    pub name: String,
    pub id: Option<PlayerId>,
    pub visit: Option<VisitId>,
    pub is_signed_in: bool,
    /// Whether the last that they heard is that they are in the queue.
    pub believes_waiting: bool,
    /// Whether the lobby owes them their place in the queue when they next connect.
    pub is_owed_ticket: bool,
    pub party: Option<Party>,
    token: Option<String>,
    pub has_ready_check: bool,
    /// Whether a new match has been found for them since they last queued.
    pub is_launching: bool,
}

impl Player {
    pub fn named(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    /// Opens the same tab again.
    pub fn connect(&mut self, visit: VisitId, fetches: bool) -> Arrival {
        self.visit = Some(visit);
        let greeting = Greeting {
            key: Some(format!("{:-<16}", self.name)),
            slot: Some(0),
            fetches,
            ..Greeting::default()
        };
        Arrival { visit, greeting, address: None, chat_name: None }
    }

    pub fn lose_connection(&mut self) {
        self.is_owed_ticket |= self.believes_waiting;
        self.visit = None;
        self.is_signed_in = false;
        self.believes_waiting = false;
        self.has_ready_check = false;
    }

    /// `parties` are the codes that friends have passed round.
    pub fn choose_command(
        &mut self,
        dice: &mut Dice,
        parties: &[String],
        others: &[PlayerId],
    ) -> LobbyCommand {
        if std::mem::take(&mut self.has_ready_check) {
            return LobbyCommand::Ready(dice.chance(0.8));
        }
        match (dice.within(0, 19), &self.token) {
            (0, _) => LobbyCommand::Leave,
            (1, _) => LobbyCommand::Party(PartyRequest::Create { private: dice.chance(0.4) }),
            (2..=4, _) if !parties.is_empty() => {
                LobbyCommand::Party(PartyRequest::Join { code: dice.pick(parties).clone() })
            }
            (5, _) => LobbyCommand::Party(PartyRequest::Leave),
            (6, _) => LobbyCommand::Party(PartyRequest::Remove { player: *dice.pick(others) }),
            (7..=8, Some(token)) => {
                // Asking for a seat gives up the ticket, as the page knows.
                self.believes_waiting = false;
                LobbyCommand::Resume(token.clone())
            }
            (9, _) => LobbyCommand::Prefer(self.request(dice)),
            (10..=11, _) => LobbyCommand::Fetched,
            _ => LobbyCommand::Play(self.request(dice)),
        }
    }

    /// With nothing ticked, a ticket takes any game and gets a ready check.
    pub fn request(&self, dice: &mut Dice) -> PlayRequest {
        let variants =
            VARIANTS.iter().filter(|_| dice.chance(0.5)).map(|name| name.to_string()).collect();
        let ticket = TicketForm {
            variants,
            deadline: Some(dice.within(0, 8) as f64),
            ..TicketForm::default()
        };
        PlayRequest { name: self.name.clone(), variant: None, ticket }
    }

    pub fn hear(&mut self, notice: Notice) {
        match notice {
            Notice::Event(LobbyEvent::You { id, queued, .. }) => {
                self.id = Some(id);
                self.believes_waiting = queued;
                self.is_owed_ticket &= !queued;
            }
            Notice::Event(LobbyEvent::Queued { .. }) => {
                self.believes_waiting = true;
                self.is_launching = false;
            }
            Notice::Event(LobbyEvent::Found { .. }) => self.is_launching = true,
            Notice::Event(LobbyEvent::Left | LobbyEvent::Refused { .. }) => {
                self.believes_waiting = false
            }
            Notice::Event(LobbyEvent::Dismissed { .. }) => {
                self.believes_waiting = false;
                self.lose_connection();
            }
            Notice::Event(LobbyEvent::Party { party }) => self.party = party,
            Notice::Event(LobbyEvent::ReadyCheck { .. }) => self.has_ready_check = true,
            Notice::Seated { token, .. } => {
                self.believes_waiting = false;
                self.token = Some(token);
            }
            _ => {}
        }
    }
}
