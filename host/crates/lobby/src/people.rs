//! The players whom the lobby has in mind: those who are connected, hold a seat or are expected
//! back.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};
use std::time::Duration;

use retick_core::log::MAX_NAME_BYTES;
use retick_core::rate_limit::RateLimiter;
use retick_queue::{PlayerId, TicketId};

use crate::names::{fold, one_line, unique};
use crate::protocol::{Activity, LobbyEvent, Party, Presence};
use crate::storage::{IgnoreList, PlayerRecord, Ratings, SavedPlayer, StorageRequest};
use crate::visits::Visit;
use crate::{Lobby, chat};

/// How long someone who has gone keeps their waiting time and their place in a party.
const KEPT_FOR: Duration = Duration::from_secs(600);

/// The most that are kept so. Past it, those who go are forgotten at once.
const MAX_KEPT: usize = 4096;

pub(crate) struct People(BTreeMap<PlayerId, Person>);

pub(crate) struct Person {
    pub record: PlayerRecord,
    /// Their connection, while they have one.
    pub visit: Option<Visit>,
    pub left_at: Duration,
    /// Whether they have pressed Play. The ticket is in the queue once the rest of the party has
    /// too.
    pub is_ready: bool,
    /// The ticket that they are on, while the queue has it.
    pub ticket: Option<TicketId>,
    /// In milliseconds since 1970, or 0.
    pub muted_until: i64,
    pub ignored: IgnoreList,
    pub ratings: Ratings,
    pub chat_limiter: RateLimiter,
    /// What they were last told of their party.
    pub party_shown: Option<Party>,
}

impl Person {
    pub fn new(saved: SavedPlayer, now: Duration) -> Self {
        Self {
            record: saved.record,
            visit: None,
            left_at: now,
            is_ready: false,
            ticket: None,
            muted_until: saved.muted_until,
            ignored: IgnoreList::new(),
            ratings: Ratings::new(),
            chat_limiter: chat::limiter(),
            party_shown: None,
        }
    }

    pub fn is_muted(&self, unix_ms: i64) -> bool {
        self.muted_until > unix_ms
    }

    pub fn party_code(&self) -> Option<&str> {
        Some(&self.record.party.as_ref()?.code)
    }
}

impl People {
    pub fn expecting(players: Vec<SavedPlayer>, now: Duration) -> Self {
        Self(players.into_iter().map(|saved| (saved.record.id, Person::new(saved, now))).collect())
    }

    pub fn visit_of(&self, player: PlayerId) -> Option<Visit> {
        self.get(&player)?.visit
    }

    pub fn is_ready(&self, player: PlayerId) -> bool {
        self.get(&player).is_some_and(|person| person.is_ready)
    }

    /// A list, so that the caller may change the lobby as it goes through it.
    pub fn ids_where(&self, is_meant: impl Fn(&Person) -> bool) -> Vec<PlayerId> {
        self.values().filter(|person| is_meant(person)).map(|person| person.record.id).collect()
    }

    pub fn on_ticket(&self, ticket: TicketId) -> Vec<PlayerId> {
        self.ids_where(|person| person.ticket == Some(ticket))
    }

    /// In the order in which they joined.
    pub fn party_members(&self, code: &str) -> Vec<&Person> {
        let mut members: Vec<_> =
            self.values().filter(|person| person.party_code() == Some(code)).collect();
        members.sort_by_key(|person| person.record.party.as_ref().map(|party| party.since));
        members
    }
}

impl Deref for People {
    type Target = BTreeMap<PlayerId, Person>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for People {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// The name of someone who has chosen none.
pub(crate) fn guest_name(player: PlayerId) -> String {
    format!("Guest {}", player.0)
}

impl Lobby {
    /// Tells someone who they are, and what their ticket says.
    pub(crate) fn introduce(&mut self, player: PlayerId) {
        let Some(Person { record, is_ready, .. }) = self.people.get(&player) else { return };
        let you = LobbyEvent::You {
            id: player,
            slot: record.slot,
            name: record.name.clone(),
            ticket: record.ticket.clone(),
            queued: *is_ready,
        };
        self.send_to(player, you);
    }

    /// Gives someone the name that they ask for, if they may have it. It says whether they end up
    /// with another.
    pub(crate) fn rename(&mut self, player: PlayerId, wanted: &str) -> bool {
        let Some(person) = self.people.get(&player) else { return false };
        // Everyone sees a name, so changing it would be a way to chat.
        if person.is_muted(self.now.unix_ms) && person.record.name != wanted {
            self.note(player, "an admin has muted you, so you cannot change your name");
            return true;
        }
        if one_line(wanted, MAX_NAME_BYTES).is_none() {
            self.note(player, "that name would look blank, so you keep the one that you had");
            return true;
        }
        self.assign_name(player, wanted)
    }

    /// The name gets a number after it if someone else here has it. It says whether that, or
    /// tidying, has changed it.
    pub(crate) fn assign_name(&mut self, player: PlayerId, wanted: &str) -> bool {
        let tidy = one_line(wanted, MAX_NAME_BYTES).unwrap_or_else(|| guest_name(player));
        let connected = self
            .people
            .values()
            .filter(|other| other.visit.is_some() && other.record.id != player)
            .map(|other| &other.record.name);
        let seated = self
            .matches
            .values()
            .flat_map(|running| running.seats.holders())
            .filter(|(_, claim)| claim.player != Some(player))
            .map(|(_, claim)| &claim.name);
        let taken = connected.chain(seated).map(|name| fold(name)).collect();
        let name = unique(&tidy, &taken);
        if name != tidy {
            self.note(player, format!("someone here is called {tidy} already, so you are {name}"));
        }
        let differs = name != wanted;
        if let Some(person) = self.people.get_mut(&player) {
            person.record.name = name;
        }
        differs
    }

    pub(crate) fn save(&mut self, player: PlayerId) {
        if let Some(person) = self.people.get(&player) {
            self.outputs.storage(StorageRequest::SavePlayer(person.record.clone()));
        }
    }

    pub(crate) fn presence(&self, person: &Person) -> Presence {
        let id = person.record.id;
        let doing = if person.is_ready {
            if self.launches.has_player(id) { Activity::Starting } else { Activity::Waiting }
        } else if self.matches.has_seat(id) {
            Activity::Playing
        } else {
            match person.visit {
                None => Activity::Away,
                Some(visit) if self.matches.is_watched_by(visit.id) => Activity::Watching,
                Some(_) => Activity::Idle,
            }
        };
        Presence { id, name: person.record.name.clone(), doing }
    }

    pub(crate) fn end_expired_mutes(&mut self) {
        let unix_ms = self.now.unix_ms;
        for player in self.people.ids_where(|person| (1..unix_ms).contains(&person.muted_until)) {
            if let Some(person) = self.people.get_mut(&player) {
                person.muted_until = 0;
            }
            self.send_mute_to_matches(player);
        }
    }

    /// Forgets those who have gone and are no longer expected back.
    pub(crate) fn forget_absentees(&mut self) {
        let now = self.now.elapsed;
        let is_crowded = self.people.len() > self.options.max_visitors + MAX_KEPT;
        for player in self.people.ids_where(|person| person.visit.is_none()) {
            let Some(person) = self.people.get_mut(&player) else { continue };
            let has_place = person.record.waiting_since.is_some() || person.record.party.is_some();
            if has_place && !is_crowded && now < person.left_at + KEPT_FOR {
                continue;
            }
            if self.matches.has_seat(player) {
                // Their time away counts from the end of the match.
                person.left_at = now;
                continue;
            }
            // Someone who is overdue may still return to the match without coming here, and is
            // needed if it is then lost.
            let is_needed = self.matches.has_claim(player);
            if has_place || !is_needed {
                person.record.waiting_since = None;
                person.record.party = None;
                self.save(player);
            }
            if !is_needed {
                self.people.remove(&player);
            }
        }
    }
}
