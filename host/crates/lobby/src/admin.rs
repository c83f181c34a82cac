//! What an admin can see and do in the lobby.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use retick_core::log::Seat;
use retick_core::text::printable;
use retick_queue::PlayerId;
use serde::{Deserialize, Serialize};

use crate::chat::{Audience, MAX_LINE_BYTES};
use crate::host::{Attendance, HostCommand, MatchId};
use crate::names::{fold, one_line};
use crate::protocol::{ChatLine, DismissCause, MatchListing, Presence};
use crate::storage::{
    ActiveMute, Moderated, PlayerQuery, PlayerRecord, Sanction, StorageError, StorageRequest,
};
use crate::{Lobby, Output};

const MAX_INVITE_BYTES: usize = 64;

/// Pairs a command with its reply. The caller chooses it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RequestId(pub u64);

/// What an admin wants.
pub enum AdminCommand {
    /// A player is given as `#ID`, or by name in any case. A name means the one who has it now, or
    /// else who had it last.
    Moderate {
        player: String,
        sanction: Sanction,
    },
    /// Says something in the waiting room and in every match.
    Announce(String),
    EndMatch {
        name: String,
        reason: String,
    },
    /// With a code, a newcomer must give it once. Those who are here now, or have given an earlier
    /// code, need not.
    RequireInvite(Option<String>),
    /// Starts a match from a launch file with this name and text. It waits for its people, who get
    /// their seats by the tokens.
    Launch {
        origin: String,
        text: Vec<u8>,
    },
}

/// What has come of an [`AdminCommand`].
pub enum AdminReply {
    Done,
    /// Whom a sanction covers, in words.
    Moderated(String),
    Launched(Launched),
}

/// Why an [`AdminCommand`] was not carried out.
#[derive(Debug, thiserror::Error)]
pub enum AdminError {
    #[error("there is no player `{}`", printable(.0, 80))]
    NoPlayer(String),
    #[error("{0} is not here")]
    NotHere(String),
    #[error("{0} is not banned")]
    NotBanned(String),
    #[error(
        "{0} plays a launch file's seat as a peer, which has no key or address that could be \
        kept out for a time; kick, ban or mute them without those"
    )]
    SeatOnly(String),
    #[error("there is no match `{}`; it may be over", printable(.0, 80))]
    NoMatch(String),
    #[error("an announcement has from 1 to {MAX_LINE_BYTES} bytes")]
    AnnouncementLength,
    #[error("an invite code has from 1 to {MAX_INVITE_BYTES} bytes")]
    InviteLength,
    #[error("the server is running as many matches as it allows")]
    Full,
    #[error("no node has room")]
    NodesFull,
    /// What is wrong with the launch file, or why its match could not be set up.
    #[error("{0}")]
    Launch(String),
    #[error(transparent)]
    Storage(#[from] StorageError),
    #[error("the server is stopping")]
    Stopping,
}

/// Someone whom the lobby has in mind.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PlayerRow {
    #[serde(flatten)]
    pub presence: Presence,
    pub address: Option<String>,
    /// In seconds since 1970.
    pub muted_until: Option<i64>,
}

/// A ticket in the queue.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct TicketRow {
    pub id: u64,
    /// Those of a party are joined by commas.
    pub name: String,
    pub waited_ms: u64,
    pub deadline_ms: u64,
    /// As text.
    pub ticket: String,
    /// Why it is not playing yet.
    pub reason: Option<String>,
}

/// A match that is running.
pub struct MatchSummary {
    pub id: MatchId,
    pub listing: MatchListing,
    pub is_private: bool,
}

/// A match that has been started from a launch file.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Launched {
    pub name: String,
    /// Those that are not the computer's.
    pub seats: Vec<LaunchedSeat>,
}

/// A person's seat in such a match.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LaunchedSeat {
    pub seat: Seat,
    pub name: String,
    pub token: String,
}

impl Lobby {
    /// Those who are connected, hold a seat or are expected back.
    pub fn player_rows(&self) -> Vec<PlayerRow> {
        let rows = self.people.values().map(|person| PlayerRow {
            presence: self.presence(person),
            address: person.record.address.clone(),
            muted_until: (person.muted_until > 0).then_some(person.muted_until / 1000),
        });
        rows.collect()
    }

    /// The queue, with the longest wait first.
    pub fn ticket_rows(&self) -> Vec<TicketRow> {
        let now = self.now.elapsed;
        let ids: BTreeSet<_> = self.people.values().filter_map(|person| person.ticket).collect();
        let mut rows = Vec::new();
        for ticket in ids.into_iter().filter_map(|id| self.queue.ticket(id, now)) {
            let names: Vec<_> = ticket.members.iter().map(|member| member.name.as_str()).collect();
            rows.push(TicketRow {
                id: ticket.id.0,
                name: names.join(", "),
                waited_ms: ticket.waited.as_millis() as u64,
                deadline_ms: ticket.order.deadline.as_millis() as u64,
                ticket: ticket.order.to_string(),
                reason: self.queue.explain(ticket.id, now).map(|status| status.reason),
            });
        }
        rows.sort_by_key(|row| Reverse(row.waited_ms));
        rows
    }

    /// The matches that are not being stopped, oldest first.
    pub fn open_matches(&self) -> Vec<MatchSummary> {
        let summaries = self.matches.open().map(|running| MatchSummary {
            id: running.id,
            listing: running.listing(),
            is_private: running.checkpoint.private,
        });
        summaries.collect()
    }

    /// The code that a newcomer must give, if the server is private.
    pub fn invite_code(&self) -> Option<&str> {
        self.invite.as_deref()
    }

    pub(crate) fn handle_admin(&mut self, request: RequestId, command: AdminCommand) {
        // Those that return early are answered after the database or the host has.
        let reply = match command {
            AdminCommand::Moderate { player, sanction } => match self.find_keyless_peer(&player) {
                Some((id, seat, name)) => self.moderate_seat(id, seat, name, sanction),
                None => {
                    let query = self.player_query(&player);
                    return self.outputs.storage(StorageRequest::Moderate(
                        request,
                        query,
                        tidy_reason(sanction),
                    ));
                }
            },
            AdminCommand::Announce(text) => self.announce(&text),
            AdminCommand::EndMatch { name, reason } => self.end_match(name, &reason),
            AdminCommand::RequireInvite(code) => {
                let code = code.map(|code| code.trim().to_owned());
                if code.as_ref().is_none_or(|code| (1..=MAX_INVITE_BYTES).contains(&code.len())) {
                    let present =
                        self.people.values().map(|person| person.record.key_hash).collect();
                    return self.outputs.storage(StorageRequest::SetInvite {
                        request,
                        code,
                        present,
                    });
                }
                Err(AdminError::InviteLength)
            }
            AdminCommand::Launch { origin, text } => {
                return self.launch_file(request, origin, text);
            }
        };
        self.outputs.push(Output::AdminReply(request, reply));
    }

    fn announce(&mut self, text: &str) -> Result<AdminReply, AdminError> {
        let text = one_line(text, MAX_LINE_BYTES)
            .filter(|_| text.len() <= MAX_LINE_BYTES)
            .ok_or(AdminError::AnnouncementLength)?;
        for id in self.matches.keys() {
            self.outputs.host(*id, HostCommand::Announce(text.clone()));
        }
        let line = ChatLine {
            number: 0,
            from: None,
            name: "Admin".into(),
            text,
            room: None,
            party: false,
        };
        self.broadcast(line, Audience::Everyone(None));
        Ok(AdminReply::Done)
    }

    fn end_match(&mut self, name: String, reason: &str) -> Result<AdminReply, AdminError> {
        let running = self
            .matches
            .named(&name)
            .and_then(|id| self.matches.get_mut(&id))
            .ok_or(AdminError::NoMatch(name))?;
        running.stop(Some(with_reason("an admin has ended the match", reason)), &mut self.outputs);
        Ok(AdminReply::Done)
    }

    pub(crate) fn finish_invite(
        &mut self,
        request: RequestId,
        outcome: Result<Option<String>, StorageError>,
    ) {
        let reply = match outcome {
            Ok(code) => {
                self.invite = code;
                Ok(AdminReply::Done)
            }
            Err(error) => Err(error.into()),
        };
        self.outputs.push(Output::AdminReply(request, reply));
    }

    /// Settles whom a name means among those who are here, and leaves the rest to the database.
    fn player_query(&self, typed: &str) -> PlayerQuery {
        let folded = fold(typed);
        let named = self.people.values().filter(|person| fold(&person.record.name) == folded);
        let named = named
            .max_by_key(|person| (person.visit.is_some(), self.matches.has_seat(person.record.id)));
        // A seat of a launch file has a name of its own.
        let mut claims = self.matches.values().flat_map(|running| running.seats.claims());
        let seated =
            claims.find_map(|(_, claim)| claim.player.filter(|_| fold(&claim.name) == folded));
        let id = player_number(typed).or(named.map(|person| person.record.id)).or(seated);
        PlayerQuery { id, name: typed.trim().into() }
    }

    /// A peer that has taken a launch file's seat by its address has never been a player here.
    fn find_keyless_peer(&self, typed: &str) -> Option<(MatchId, Seat, String)> {
        if self.player_query(typed).id.is_some() {
            return None;
        }
        let folded = fold(typed);
        let mut peers = self
            .matches
            .held_seats()
            .filter(|held| held.running.seats.attendance(held.seat) == Some(Attendance::Peer));
        let held = peers.find(|held| fold(&held.claim.name) == folded)?;
        Some((held.running.id, held.seat, held.claim.name.clone()))
    }

    /// Such a peer has nothing but its seat, so a sanction reaches no further than that match.
    fn moderate_seat(
        &mut self,
        id: MatchId,
        seat: Seat,
        name: String,
        sanction: Sanction,
    ) -> Result<AdminReply, AdminError> {
        let Some(running) = self.matches.get_mut(&id) else {
            return Err(AdminError::NotHere(name));
        };
        match sanction {
            Sanction::Kick { .. } | Sanction::Ban { until: None, by_address: false, .. } => {
                running.seats.free(seat, &mut self.outputs);
            }
            Sanction::Mute { until, by_address: false } => {
                running.muted_seats.insert(seat, until);
                self.outputs.host(id, HostCommand::Mute(seat, true));
            }
            Sanction::Unmute => {
                running.muted_seats.remove(&seat);
                self.outputs.host(id, HostCommand::Mute(seat, false));
            }
            Sanction::Unban => return Err(AdminError::NotBanned(name)),
            Sanction::Ban { .. } | Sanction::Mute { .. } => return Err(AdminError::SeatOnly(name)),
        }
        Ok(AdminReply::Moderated(format!("{name} in the match {}", running.name())))
    }

    pub(crate) fn finish_moderation(
        &mut self,
        request: RequestId,
        outcome: Result<Box<Moderated>, AdminError>,
    ) {
        let reply = outcome.and_then(|moderated| self.enforce(*moderated));
        self.outputs.push(Output::AdminReply(request, reply));
    }

    /// Applies a sanction that the database has taken to those who are here.
    fn enforce(&mut self, moderated: Moderated) -> Result<AdminReply, AdminError> {
        let Moderated { player, sanction, mutes } = moderated;
        let PlayerRecord { id, key_hash, name, address, .. } = player;
        let address = address.filter(|_| {
            matches!(
                sanction,
                Sanction::Mute { by_address: true, .. } | Sanction::Ban { by_address: true, .. }
            )
        });
        match sanction {
            Sanction::Kick { reason } => {
                if self.people.visit_of(id).is_none() && !self.matches.has_seat(id) {
                    return Err(AdminError::NotHere(name));
                }
                self.expel(
                    id,
                    DismissCause::Kicked,
                    &with_reason("an admin has removed you", &reason),
                );
            }
            Sanction::Mute { .. } | Sanction::Unmute => self.apply_mutes(&mutes),
            Sanction::Ban { reason, until, .. } => {
                let mut banned = self.people.ids_where(|person| {
                    person.record.key_hash == key_hash
                        || address.is_some() && person.record.address == address
                });
                // Someone who has gone may still have lines in the chat.
                banned.push(id);
                let notice = ban_notice(&reason, until, self.now.unix_ms);
                for player in banned {
                    self.expel(player, DismissCause::Banned, &notice);
                    self.chat.remove_lines_of(player);
                }
            }
            Sanction::Unban => {}
        }
        // Not everyone who comes through a bot has an address.
        let covered = if address.is_some() { format!("{name} and their address") } else { name };
        Ok(AdminReply::Moderated(covered))
    }

    fn apply_mutes(&mut self, mutes: &[ActiveMute]) {
        let now = self.now.unix_ms;
        let mut changes = Vec::new();
        for (player, person) in self.people.iter_mut() {
            let record = &person.record;
            let covers = |mute: &&ActiveMute| {
                mute.key_hash == record.key_hash
                    || mute.address.is_some() && mute.address == record.address
            };
            let until = mutes.iter().filter(covers).map(|mute| mute.until).max().unwrap_or(0);
            // All times in the past mean the same.
            if until.max(now) != person.muted_until.max(now) {
                person.muted_until = until;
                changes.push((*player, until > now));
            }
        }
        for (player, is_muted) in changes {
            self.note(
                player,
                if is_muted { "an admin has muted you" } else { "you may chat again" },
            );
            self.send_mute_to_matches(player);
            if is_muted {
                self.chat.remove_lines_of(player);
            }
        }
    }

    /// Sends a player out of their matches, their party, the queue and the lobby.
    fn expel(&mut self, player: PlayerId, cause: DismissCause, reason: &str) {
        self.give_up(player);
        self.set_party(player, None);
        for running in self.matches.values_mut() {
            running.free_seats_of(player, |_, _| true, &mut self.outputs);
        }
        self.dismiss(player, cause, reason);
    }
}

/// The player that `#ID` stands for, whoever may have taken that as a name.
pub fn player_number(typed: &str) -> Option<PlayerId> {
    typed.trim().strip_prefix('#')?.parse().ok().map(PlayerId)
}

/// When a sanction of this length ends, in milliseconds since 1970.
pub fn sanction_end(unix_ms: i64, length: Duration) -> i64 {
    /// The latest time that a page can show as a date.
    const LATEST_MS: u128 = 8_640_000_000_000_000;
    (unix_ms as u128 + length.as_millis()).min(LATEST_MS) as i64
}

pub(crate) fn ban_notice(reason: &str, until: Option<i64>, unix_ms: i64) -> String {
    let term = match until {
        Some(until) => format!(" for {} more minutes", (until - unix_ms).max(0) / 60_000 + 1),
        None => String::new(),
    };
    with_reason(&format!("you are banned from this server{term}"), reason)
}

/// A ban's reason is stored, so it is made one short line first.
fn tidy_reason(mut sanction: Sanction) -> Sanction {
    if let Sanction::Ban { reason, .. } = &mut sanction {
        *reason = one_line(reason, MAX_LINE_BYTES).unwrap_or_default();
    }
    sanction
}

fn with_reason(what: &str, reason: &str) -> String {
    match one_line(reason, MAX_LINE_BYTES) {
        Some(reason) => format!("{what}: {reason}"),
        None => what.into(),
    }
}
