//! What an admin can see and do in the lobby. Each error is a sentence for the admin.
//!
//! A player is given by name, in any case, or as `#ID`. A name means the one who has it now, or
//! else who had it last.

use std::time::Duration;

use retick_core::log::{LeaveReason, Seat};
use retick_core::text::printable;
use retick_queue::PlayerId;
use serde::Serialize;
use tokio::sync::oneshot;

use super::chat::MAX_LINE_BYTES;
use super::launch::{Plan, Terms};
use super::names::{fold, one_line};
use super::people::{INVITE, Person};
use super::remote::{ClusterRow, Remote};
use super::{Lobby, LobbyHandle, random_word};
use crate::http::protocol::{ChatLine, DismissCause, MatchListing, Presence};
use crate::matches::room::Claim;
use crate::matches::runner::{MatchCommand, MatchId, MatchSender};
use crate::storage::database::{Ban, KeyHash, Mute, PlayerRecord, now_ms};

/// How long a match that was started by hand waits for the first of its people.
const FIRST_ARRIVAL: Duration = Duration::from_secs(600);

const MAX_INVITE_BYTES: usize = 64;

#[derive(Serialize)]
pub struct Overview {
    pub players: Vec<PlayerRow>,
    pub queue: Vec<TicketRow>,
    pub matches: Vec<MatchRow>,
    pub bans: Vec<Ban>,
    pub mutes: Vec<Mute>,
    pub invite: Option<String>,
    /// With a store.
    pub cluster: Option<ClusterRow>,
}

#[derive(Serialize)]
pub struct PlayerRow {
    #[serde(flatten)]
    pub presence: Presence,
    pub address: Option<String>,
    /// In seconds since 1970.
    pub muted_until: Option<i64>,
}

#[derive(Serialize)]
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

#[derive(Serialize)]
pub struct MatchRow {
    pub id: u64,
    #[serde(flatten)]
    pub listing: MatchListing,
    pub private: bool,
    /// The name of the node that hosts it.
    pub node: Option<String>,
}

#[derive(Serialize)]
pub struct Launched {
    pub name: String,
    /// Those that are not the computer's.
    pub seats: Vec<LaunchedSeat>,
}

#[derive(Serialize)]
pub struct LaunchedSeat {
    pub seat: Seat,
    pub name: String,
    pub token: String,
}

impl LobbyHandle {
    pub async fn overview(&self) -> Result<Overview, String> {
        self.with(|lobby| lobby.overview()).await?
    }

    /// Sends a player out of their match, the queue and the page. They may come back.
    pub async fn kick(&self, who: String, reason: String) -> Result<String, String> {
        self.with(move |lobby| {
            let PlayerRecord { id, name, .. } = lobby.find(&who)?;
            if lobby.guest(id).is_none() && !lobby.holds_seat(id) {
                return Err(format!("{name} is not here"));
            }
            lobby.expel(
                id,
                DismissCause::Kicked,
                &with_reason("an admin has removed you", &reason),
            );
            Ok(name)
        })
        .await?
    }

    /// A time of zero ends a mute. `by_address` also mutes everyone else at the player's last
    /// address.
    pub async fn mute(
        &self,
        who: String,
        time: Duration,
        by_address: bool,
    ) -> Result<String, String> {
        self.with(move |lobby| {
            let PlayerRecord { key_hash, name, address, .. } = lobby.find(&who)?;
            let database = &lobby.shared.database;
            let muted_address = address.as_deref().filter(|_| by_address && !time.is_zero());
            if time.is_zero() {
                database.unmute(&key_hash, address.as_deref())?;
            } else {
                database.mute(&key_hash, muted_address, after(time))?;
            }
            lobby.follow_mutes()?;
            Ok(reach(&name, muted_address))
        })
        .await?
    }

    /// Without a time it is for ever. `by_address` also keeps out everyone else at the player's
    /// last address.
    pub async fn ban(
        &self,
        who: String,
        reason: String,
        time: Option<Duration>,
        by_address: bool,
    ) -> Result<String, String> {
        self.with(move |lobby| {
            let PlayerRecord { id, key_hash, name, address, .. } = lobby.find(&who)?;
            let address = address.filter(|_| by_address);
            let until = time.map(after);
            let reason = one_line(&reason, MAX_LINE_BYTES).unwrap_or_default();
            lobby.shared.database.ban(id, address.as_deref(), &reason, until)?;
            let neighbours = lobby
                .people
                .values()
                .filter(|other| address.is_some() && other.record.address == address);
            let mut banned: Vec<_> = neighbours.map(|other| other.record.id).chain([id]).collect();
            banned.extend(lobby.with_key(&key_hash));
            for id in banned {
                lobby.expel(id, DismissCause::Banned, &ban_notice(&reason, until));
                lobby.strike_lines(id);
            }
            Ok(reach(&name, address.as_deref()))
        })
        .await?
    }

    pub async fn unban(&self, who: String) -> Result<String, String> {
        self.with(move |lobby| {
            // Someone else may have taken the name since.
            let mut bans =
                lobby.shared.database.bans()?.into_iter().filter(|_| number(&who).is_none());
            let ban = bans.find(|ban| fold(&ban.name) == fold(&who));
            let PlayerRecord { key_hash, name, .. } =
                lobby.find(&ban.map_or(who, |ban| format!("#{}", ban.id.0)))?;
            if lobby.shared.database.unban(&key_hash)? {
                Ok(name)
            } else {
                Err(format!("{name} is not banned"))
            }
        })
        .await?
    }

    /// Says something in the waiting room and in every match.
    pub async fn announce(&self, text: String) -> Result<(), String> {
        let text = one_line(&text, MAX_LINE_BYTES).filter(|_| text.len() <= MAX_LINE_BYTES);
        let text =
            text.ok_or_else(|| format!("an announcement has from 1 to {MAX_LINE_BYTES} bytes"))?;
        self.with(move |lobby| {
            for live in lobby.matches.values() {
                live.room.inbox().send(MatchCommand::Announce(text.clone()));
            }
            let line = ChatLine {
                number: 0,
                from: None,
                name: "Admin".into(),
                text,
                room: None,
                party: false,
            };
            lobby.deliver(line, None, None);
        })
        .await
    }

    pub async fn end_match(&self, name: String, reason: String) -> Result<(), String> {
        self.with(move |lobby| {
            let live = lobby.matches.values_mut().find(|live| live.room.is_called(&name));
            let live = live.ok_or_else(|| {
                format!("there is no match `{}`; it may be over", printable(&name, 80))
            })?;
            live.ending = Some(with_reason("an admin has ended the match", &reason));
            live.room.stop();
            Ok(())
        })
        .await?
    }

    /// With a code, a newcomer must give it once. Those who are here now, or have given an earlier
    /// code, need not.
    pub async fn require_invite(&self, code: Option<String>) -> Result<(), String> {
        let code = code.map(|code| code.trim().to_owned());
        if code.as_ref().is_some_and(|code| !(1..=MAX_INVITE_BYTES).contains(&code.len())) {
            return Err(format!("an invite code has from 1 to {MAX_INVITE_BYTES} bytes"));
        }
        self.with(move |lobby| {
            if code.is_some() {
                lobby
                    .shared
                    .database
                    .invite(lobby.people.values().map(|person| &person.record.key_hash))?;
            }
            Ok(lobby.shared.database.set(INVITE, &code)?)
        })
        .await?
    }

    /// Starts a match from a launch file. It waits for its people, who get their seats by the
    /// tokens.
    pub async fn launch(&self, origin: String, bytes: Vec<u8>) -> Result<Launched, String> {
        let (done, rehearsed) = oneshot::channel();
        let name = origin.clone();
        let plan = self.with(move |lobby| {
            let plan = Plan::read(lobby.shared.registry.library(), &name, bytes)?;
            plan.rehearse(&lobby.shared, |result| _ = done.send(result)).map(|()| plan)
        });
        let mut plan = plan.await??;
        let rehearsed = rehearsed.await.map_err(|error| error.to_string())?;
        plan.memory_bytes =
            rehearsed.map_err(|why| format!("{origin}: the match could not be set up: {why}"))?;
        self.with(move |lobby| lobby.launch_by_hand(&plan)).await?
    }

    /// The way to each match's thread, with the match's name.
    pub async fn inboxes(&self) -> Result<Vec<(MatchId, String, MatchSender)>, String> {
        self.with(|lobby| {
            lobby
                .matches
                .iter()
                .map(|(id, live)| (*id, live.room.name.clone(), live.room.inbox()))
                .collect()
        })
        .await
    }
}

impl Lobby {
    fn overview(&self) -> Result<Overview, String> {
        let players = self.people.values().map(|person| PlayerRow {
            presence: self.presence(person),
            address: person.record.address.clone(),
            muted_until: (person.muted_until > 0).then_some(person.muted_until / 1000),
        });
        let tickets: std::collections::BTreeSet<_> =
            self.people.values().filter_map(|person| person.ticket).collect();
        let tickets = tickets.into_iter().filter_map(|id| self.queue.ticket(id, self.now()));
        let mut queue: Vec<_> = tickets
            .map(|ticket| TicketRow {
                id: ticket.id.0,
                name: ticket
                    .members
                    .iter()
                    .map(|member| member.name.as_str())
                    .collect::<Vec<_>>()
                    .join(", "),
                waited_ms: ticket.waited.as_millis() as u64,
                deadline_ms: ticket.order.deadline.as_millis() as u64,
                ticket: ticket.order.to_string(),
                reason: self.queue.explain(ticket.id, self.now()).map(|status| status.reason),
            })
            .collect();
        queue.sort_by_key(|row| std::cmp::Reverse(row.waited_ms));
        let open = self.matches.iter().filter(|(_, live)| live.room.is_open());
        Ok(Overview {
            players: players.collect(),
            queue,
            matches: open
                .map(|(id, live)| MatchRow {
                    id: id.0,
                    listing: live.describe(),
                    private: live.ledger.private,
                    node: live.remote.as_ref().and_then(Remote::host),
                })
                .collect(),
            bans: self.shared.database.bans()?,
            mutes: self.shared.database.mutes()?,
            invite: self.shared.database.setting(INVITE)?,
            cluster: self.cluster_row(),
        })
    }

    fn find(&self, who: &str) -> Result<PlayerRecord, String> {
        let (who, folded) = (who.trim(), fold(who));
        let named = self.people.values().filter(|person| fold(&person.record.name) == folded);
        let named =
            named.max_by_key(|person| (person.guest.is_some(), self.holds_seat(person.record.id)));
        // A seat of a launch file has a name of its own.
        let mut claims = self.matches.values().flat_map(|live| live.room.claims());
        let seated =
            claims.find_map(|(_, claim)| claim.player.filter(|_| fold(&claim.name) == folded));
        let found = self
            .shared
            .database
            .find_player(number(who).or(named.map(|person| person.record.id)).or(seated), who)?;
        found
            .filter(|_| !who.is_empty())
            .ok_or_else(|| format!("there is no player `{}`", printable(who, 80)))
    }

    /// Brings everyone who is here into line with the mutes in the database.
    fn follow_mutes(&mut self) -> Result<(), String> {
        let now = now_ms();
        let mut changed = Vec::new();
        for (id, Person { record, muted_until, .. }) in &mut self.people {
            let until =
                self.shared.database.muted_until(&record.key_hash, record.address.as_deref())?;
            if until.max(now) != (*muted_until).max(now) {
                *muted_until = until;
                changed.push((*id, until > now));
            }
        }
        for (id, is_muted) in changed {
            self.note(id, if is_muted { "an admin has muted you" } else { "you may chat again" });
            self.mute_seats(id);
            if is_muted {
                self.strike_lines(id);
            }
        }
        Ok(())
    }

    fn with_key(&self, key_hash: &KeyHash) -> Vec<PlayerId> {
        self.people
            .iter()
            .filter(|(_, person)| person.record.key_hash == *key_hash)
            .map(|(id, _)| *id)
            .collect()
    }

    fn expel(&mut self, id: PlayerId, cause: DismissCause, reason: &str) {
        self.give_up(id);
        self.move_to(id, None);
        for live in self.matches.values_mut() {
            let own = live
                .room
                .claims()
                .filter(|(_, claim)| claim.player == Some(id))
                .map(|(seat, _)| seat);
            for seat in own.collect::<Vec<_>>() {
                live.room.vacate(seat, LeaveReason::Quit, Duration::ZERO);
            }
        }
        self.dismiss(id, cause, reason);
    }

    fn launch_by_hand(&mut self, plan: &Plan) -> Result<Launched, String> {
        if self.free_places() == 0 {
            let is_full = if self.cluster.is_some() {
                "no node has room"
            } else {
                "the server is running as many matches as it allows"
            };
            return Err(is_full.into());
        }
        let people = (0..=u8::MAX)
            .map(Seat)
            .zip(&plan.launch.players)
            .filter(|(_, player)| !player.computer);
        let seats = people.map(|(seat, player)| {
            Ok(LaunchedSeat { seat, name: player.name.clone(), token: random_word(32)? })
        });
        let seats = seats.collect::<Result<Vec<_>, String>>()?;
        let id = self.next_match();
        let until = self.now() + FIRST_ARRIVAL;
        let terms = Terms { unrated: Some("it was started by hand"), private: false };
        let room = &mut self.open_room(id, plan, &[], terms)?.room;
        for LaunchedSeat { seat, name, token } in &seats {
            room.reserve(
                *seat,
                Claim { name: name.clone(), token: token.clone(), player: None, is_native: false },
                until,
            );
        }
        Ok(Launched { name: room.name.clone(), seats })
    }
}

pub(super) fn ban_notice(reason: &str, until: Option<i64>) -> String {
    let minutes =
        until.map(|until| format!(" for {} more minutes", (until - now_ms()).max(0) / 60_000 + 1));
    with_reason(&format!("you are banned from this server{}", minutes.unwrap_or_default()), reason)
}

/// Whom a ban or a mute covers, in words. Not everyone who comes through a bot has an address.
fn reach(name: &str, address: Option<&str>) -> String {
    format!("{name}{}", if address.is_some() { " and their address" } else { "" })
}

/// The player that `#ID` stands for, whoever may have taken that as a name.
fn number(who: &str) -> Option<PlayerId> {
    who.trim().strip_prefix('#')?.parse().ok().map(PlayerId)
}

fn with_reason(what: &str, reason: &str) -> String {
    one_line(reason, MAX_LINE_BYTES)
        .map_or_else(|| what.into(), |reason| format!("{what}: {reason}"))
}

/// The latest time that a page can show as a date stands for one that is later still.
fn after(time: Duration) -> i64 {
    (now_ms() as u128 + time.as_millis()).min(8_640_000_000_000_000) as i64
}
