//! What people say to the bot: an order, or a command.

use std::time::Duration;

use retick_core::text::printable;
use retick_lobby::LobbyCommand;
use retick_lobby::chat::{command, list_games};
use retick_lobby::names::one_line;
use retick_lobby::protocol::TicketForm;
use retick_queue::Order;
use retick_script::Operand;

use super::BotCore;
use super::members::Delivery;

const MAX_MESSAGE_BYTES: usize = 4096;

/// After so many messages in a row that make no sense, more of them get no answer. The sender may
/// be another bot.
const MAX_FUMBLES: u32 = 5;

const WARNING_GAP: Duration = Duration::from_secs(60);

const HELP: &str = "I find you a match, and send you its address. `!games` lists the games, and `!play 1,2,3` queues for \
    any of those. Or send wishes, as in `1v1 +5, player count >= 4 -2, deadline 2m, fill`, where `fill` lets computers \
    take spare seats; `!wishes` lists them. Also: `!status`, `!rooms`, `!stop`, `!seat`.";

impl BotCore {
    pub(super) fn obey(&mut self, who: usize, text: &str, now: Duration) {
        self.members[who].is_engaged = true;
        if !self.admit_command(who, now) {
            return;
        }
        let understood = match one_line(text, usize::MAX) {
            _ if text.len() > MAX_MESSAGE_BYTES => {
                Err(format!("A message may have at most {MAX_MESSAGE_BYTES} bytes"))
            }
            None => return,
            Some(text) if text.eq_ignore_ascii_case("help") => self.run(who, "help", "", now),
            Some(text) => match command(&text) {
                Some((word, rest)) => self.run(who, &word, rest, now),
                None => self.order(who, &text),
            },
        };
        let member = &mut self.members[who];
        member.fumbles = if understood.is_ok() { 0 } else { member.fumbles.saturating_add(1) };
        if let Some(why) = understood.err().filter(|_| member.fumbles <= MAX_FUMBLES) {
            member.tell(format!("{} Send `!help` for help.", sentence(&why)));
        }
    }

    pub(super) fn admit_command(&mut self, who: usize, now: Duration) -> bool {
        let member = &mut self.members[who];
        let is_admitted = member.commands.try_spend(now);
        if !is_admitted && member.warned_at.is_none_or(|at| now >= at + WARNING_GAP) {
            member.warned_at = Some(now);
            member.tell("You are writing too fast, and some of your messages are ignored.");
        }
        is_admitted
    }

    fn run(&mut self, who: usize, word: &str, rest: &str, now: Duration) -> Result<(), String> {
        let member = &mut self.members[who];
        let is_waiting = member.is_waiting || member.asked.is_some();
        let answer = match word {
            "help" => HELP.into(),
            "play" if !rest.is_empty() => {
                let ticket = TicketForm {
                    deadline: Some(self.network.deadline.as_secs_f64()),
                    ..TicketForm::default()
                };
                self.apply(who, Some(rest.into()), ticket, true);
                return Ok(());
            }
            "play" | "games" => format!("Games: {}", list_games(&self.offer)),
            "wishes" => self.list_wishes(),
            "rooms" => self.list_rooms(),
            "status" | "stop" if !is_waiting => "You are not in the queue.".into(),
            "status" => {
                member.standing.as_ref().map_or("You are in the queue.".into(), |standing| {
                    let status = &standing.status;
                    format!(
                        "You have waited {:.0} s of {:.0}. {}",
                        status.waited, standing.deadline, status.reason
                    )
                })
            }
            "stop" => {
                self.ask(who, LobbyCommand::Leave);
                "You have left the queue.".into()
            }
            "ready" | "decline" if member.check_until.take().is_some_and(|until| now < until) => {
                self.ask(who, LobbyCommand::Ready(word == "ready"));
                if word == "decline" {
                    return Ok(());
                }
                "Waiting for the others to accept.".into()
            }
            "ready" | "decline" => "No match waits for your answer.".into(),
            "seat" => match &mut member.seat {
                Some(seat) => {
                    seat.delivery = Delivery::Due;
                    return Ok(());
                }
                None => "No seat is being kept for you.".into(),
            },
            "invite" if member.player.is_some() => "You are in already, and need no code.".into(),
            "invite" if rest.is_empty() => "Send the code too, as in `!invite CODE`.".into(),
            "invite" if self.guesses.try_spend(now) => {
                self.enter(who, Some(rest.into()));
                return Ok(());
            }
            "invite" => "Too many codes are being tried. Send yours again in a moment.".into(),
            _ => return Err(format!("There is no command `!{}`", printable(word, 40))),
        };
        self.members[who].tell(answer);
        Ok(())
    }

    fn order(&mut self, who: usize, text: &str) -> Result<(), String> {
        let order: Order = text.parse().map_err(|error| format!("{error}"))?;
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
            return Err("Here `drop in` is a part of `fill`, so ask for that".into());
        }
        let deadline = Some(deadline.as_secs_f64());
        let ticket =
            TicketForm { variants, sizes, extras, wishes, deadline, fill, never_alone, room };
        self.apply(who, None, ticket, always_ready);
        Ok(())
    }

    /// It says whether the lobby was asked.
    pub(super) fn apply(
        &mut self,
        who: usize,
        games: Option<String>,
        ticket: TicketForm,
        is_always_ready: bool,
    ) -> bool {
        let is_full = self.members.iter().filter(|member| member.is_busy()).count()
            >= self.network.max_waiting;
        if is_full && !self.members[who].is_busy() {
            self.members[who].tell("As many people wait here as I can serve. Try again soon.");
            return false;
        }
        self.ask(who, LobbyCommand::Apply { games, ticket: ticket.clone() });
        let member = &mut self.members[who];
        member.asked = Some((ticket, is_always_ready));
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
            "Give each wish a weight from -10 to +10, or `required` or `forbidden`: {}. Mods: {}. Maps: {}.",
            forms.collect::<Vec<_>>().join(", "),
            self.offer.mods.join(", "),
            self.offer.maps.join(", ")
        )
    }

    fn list_rooms(&self) -> String {
        let open = self.hall.rooms.iter().filter_map(|room| {
            let game = self.describe(room.game.as_ref()?);
            let people = room.guests.len() + room.joined.len();
            Some(format!("{people} for {game} (send `room {}`)", room.id.0))
        });
        match open.take(5).collect::<Vec<_>>() {
            open if open.is_empty() => "Nobody is gathering for a game.".into(),
            open => format!("Waiting: {}.", open.join("; ")),
        }
    }
}

/// The lobby's reasons have no capital and no full stop.
pub fn sentence(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    format!(
        "{}{rest}{}",
        first.to_uppercase(),
        if text.ends_with(['.', '?', '!']) { "" } else { "." }
    )
}
