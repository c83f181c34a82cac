//! What people send the bot: a `!command`, or a queue order such as `1v1 +5, deadline 2m`.

use std::time::Duration;

use retick_core::text::printable;
use retick_lobby::LobbyCommand;
use retick_lobby::chat::{command, list_games};
use retick_lobby::names::one_line;
use retick_lobby::protocol::TicketForm;
use retick_queue::{Order, TicketError};
use retick_script::Operand;

use super::BotCore;
use super::members::{Delivery, PendingTicket};

const MAX_MESSAGE_BYTES: usize = 4096;

/// After so many messages in a row that make no sense, more of them get no answer. The sender may
/// be another bot.
const MAX_BAD_MESSAGES: u32 = 5;

const WARNING_GAP: Duration = Duration::from_secs(60);

const HELP: &str = "I find you a match, and send you its address. `!games` lists the games, and \
    `!play 1,2,3` queues for any of those. Or send wishes, as in `1v1 +5, player count >= 4 -2, \
    deadline 2m, fill`, where `fill` lets computers take spare seats; `!wishes` lists them. \
    Also: `!pick`, `!status`, `!rooms`, `!stop`, `!seat`.";

/// Why a message makes no sense.
#[derive(Debug, thiserror::Error)]
enum CommandError {
    #[error("A message may have at most {MAX_MESSAGE_BYTES} bytes")]
    TooLong,
    #[error("There is no command `!{}`", printable(.0, 40))]
    Unknown(String),
    #[error("{0}")]
    BadOrder(TicketError),
    #[error("Here `drop in` is a part of `fill`, so ask for that")]
    DropInWithoutFill,
}

impl BotCore {
    /// Handles a message that a member has addressed to the bot.
    pub(super) fn handle_message(&mut self, index: usize, text: &str, now: Duration) {
        self.members[index].is_engaged = true;
        if !self.admit_command(index, now) {
            return;
        }
        let understood = match one_line(text, usize::MAX) {
            _ if text.len() > MAX_MESSAGE_BYTES => Err(CommandError::TooLong),
            None => return,
            Some(text) if text.eq_ignore_ascii_case("help") => {
                self.run_command(index, "help", "", now)
            }
            Some(text) => match command(&text) {
                Some((name, rest)) => self.run_command(index, &name, rest, now),
                None => self.queue_order(index, &text),
            },
        };
        let member = &mut self.members[index];
        member.bad_messages =
            if understood.is_ok() { 0 } else { member.bad_messages.saturating_add(1) };
        if let Err(error) = understood
            && member.bad_messages <= MAX_BAD_MESSAGES
        {
            member.send_private(format!("{} Send `!help` for help.", sentence(&error.to_string())));
        }
    }

    /// Counts a command against the member's rate limit, and returns whether it is within it.
    pub(super) fn admit_command(&mut self, index: usize, now: Duration) -> bool {
        let member = &mut self.members[index];
        let is_admitted = member.commands.try_spend(now);
        if !is_admitted && member.warned_at.is_none_or(|at| now >= at + WARNING_GAP) {
            member.warned_at = Some(now);
            member.send_private("You are writing too fast, and some of your messages are ignored.");
        }
        is_admitted
    }

    fn run_command(
        &mut self,
        index: usize,
        name: &str,
        rest: &str,
        now: Duration,
    ) -> Result<(), CommandError> {
        let member = &mut self.members[index];
        let is_waiting = member.is_waiting || member.pending_ticket.is_some();
        let answer = match name {
            "help" => HELP.into(),
            "play" if !rest.is_empty() => {
                let ticket = TicketForm {
                    deadline: Some(self.network.deadline.as_secs_f64()),
                    ..TicketForm::default()
                };
                self.apply(index, Some(rest.into()), ticket, true);
                return Ok(());
            }
            "play" | "games" => format!("Games: {}", list_games(&self.offer)),
            "pick" => {
                self.send_to_lobby(index, LobbyCommand::Pick(rest.into()));
                return Ok(());
            }
            "wishes" => self.list_wishes(),
            "rooms" => self.list_rooms(),
            "status" | "stop" if !is_waiting => "You are not in the queue.".into(),
            "status" => match &member.ticket_status {
                Some(ticket) => format!(
                    "You have waited {:.0} s of {:.0}. {}",
                    ticket.status.waited, ticket.deadline, ticket.status.reason
                ),
                None => "You are in the queue.".into(),
            },
            "stop" => {
                self.send_to_lobby(index, LobbyCommand::Leave);
                "You have left the queue.".into()
            }
            "ready" | "decline" => match member.check_until.take() {
                Some(until) if now < until => {
                    self.send_to_lobby(index, LobbyCommand::Ready(name == "ready"));
                    if name == "decline" {
                        return Ok(());
                    }
                    "Waiting for the others to accept.".into()
                }
                _ => "No match waits for your answer.".into(),
            },
            "seat" => match &mut member.seat {
                Some(seat) => {
                    seat.is_repeat |= seat.delivery == Delivery::Sent;
                    seat.delivery = Delivery::Due;
                    return Ok(());
                }
                None => "No seat is being kept for you.".into(),
            },
            "invite" if member.player.is_some() => "You are in already, and need no code.".into(),
            "invite" if rest.is_empty() => "Send the code too, as in `!invite CODE`.".into(),
            // A code is part of the greeting, so trying one takes a new visit.
            "invite" if self.invite_attempts.try_spend(now) => {
                self.begin_visit(index, Some(rest.into()));
                return Ok(());
            }
            "invite" => "Too many codes are being tried. Send yours again in a moment.".into(),
            _ => return Err(CommandError::Unknown(name.into())),
        };
        self.members[index].send_private(answer);
        Ok(())
    }

    fn queue_order(&mut self, index: usize, text: &str) -> Result<(), CommandError> {
        let order: Order = text.parse().map_err(CommandError::BadOrder)?;
        let Order {
            wishes,
            deadline,
            variants,
            sizes,
            extras,
            room,
            fill,
            never_alone,
            drop_in,
            always_ready,
            ..
        } = order;
        if drop_in && !fill {
            return Err(CommandError::DropInWithoutFill);
        }
        let deadline = Some(deadline.as_secs_f64());
        let ticket = TicketForm {
            variants,
            sizes,
            extras,
            wishes,
            deadline,
            fill,
            never_alone,
            room,
            ..TicketForm::default()
        };
        self.apply(index, None, ticket, always_ready);
        Ok(())
    }

    /// Hands in a ticket, unless the bot serves too many people. Returns whether it did.
    pub(super) fn apply(
        &mut self,
        index: usize,
        games: Option<String>,
        ticket: TicketForm,
        is_always_ready: bool,
    ) -> bool {
        let is_full = self.members.iter().filter(|member| member.is_busy()).count()
            >= self.network.max_waiting;
        if is_full && !self.members[index].is_busy() {
            self.members[index]
                .send_private("As many people wait here as I can serve. Try again soon.");
            return false;
        }
        self.send_to_lobby(index, LobbyCommand::Apply { games, ticket: ticket.clone() });
        let member = &mut self.members[index];
        member.pending_ticket = Some(PendingTicket { ticket, is_always_ready });
        member.waits_in_battle = false;
        true
    }

    fn list_wishes(&self) -> String {
        let forms = self.offer.attributes.iter().map(|attribute| match attribute.operand {
            Operand::Number => format!("{} >= NUMBER", attribute.name),
            Operand::MapName => format!("{} = MAP", attribute.name),
            Operand::ModName => format!("{} = MOD", attribute.name),
            _ => attribute.name.clone(),
        });
        format!(
            "Give each wish a weight from -10 to +10, or `required` or `forbidden`: {}. Mods: {}. \
             Maps: {}.",
            forms.collect::<Vec<_>>().join(", "),
            self.offer.mods.join(", "),
            self.offer.maps.join(", ")
        )
    }

    fn list_rooms(&self) -> String {
        let open = self.waiting_room.rooms.iter().filter_map(|room| {
            let game = self.describe(room.game.as_ref()?);
            let people = room.guests.len() + room.joined.len();
            Some(format!("{people} for {game} (send `room {}`)", room.id.0))
        });
        let open: Vec<_> = open.take(5).collect();
        if open.is_empty() {
            "Nobody is gathering for a game.".into()
        } else {
            format!("Waiting: {}.", open.join("; "))
        }
    }
}

/// Adds the capital and the full stop that the lobby's reasons lack.
pub fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!(
        "{}{rest}{}",
        first.to_uppercase(),
        if text.ends_with(['.', '?', '!']) { "" } else { "." }
    )
}
