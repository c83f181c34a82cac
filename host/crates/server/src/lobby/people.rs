//! Who is here: identities, names, and coming and going.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::time::Duration;

use retick_core::log::{LeaveReason, MAX_NAME_BYTES};
use retick_queue::{PlayerId, TicketId};

use super::names::{fold, one_line, unique};
use super::{EntryError, Guest, Lobby, random_word};
use crate::http::protocol::{Activity, DismissCause, Greeting, LobbyEvent, Party, Presence};
use crate::storage::database::{DatabaseError, KeyHash, PlayerRecord, now_ms};

/// How long someone who has gone keeps their waiting time and their place in a party.
const KEPT: Duration = Duration::from_secs(600);

/// The most that are kept so. Past it, those who go are forgotten at once.
const MAX_KEPT: usize = 4096;

/// The most players of one key. Further visitors with it are new guests.
const MAX_SLOTS: u8 = 64;
const KEY_BYTES: std::ops::RangeInclusive<usize> = 16..=256;

/// The name of the setting that holds the invite code.
pub const INVITE: &str = "invite";

pub struct Person {
    /// What the database holds.
    pub record: PlayerRecord,
    pub guest: Option<Guest>,
    pub left_at: Duration,
    /// Has pressed Play. The ticket is in the queue once the rest of the party has too.
    pub is_ready: bool,
    /// The ticket that they are on, while the queue has it.
    pub ticket: Option<TicketId>,
    pub muted_until: i64,
    pub ignored: BTreeMap<PlayerId, String>,
    /// When their chat lines so far would be over, were they evenly spaced.
    pub talks_until: Duration,
    /// What they were last told of their party.
    pub party_shown: Option<Party>,
}

impl Person {
    pub fn new(record: PlayerRecord, now: Duration) -> Self {
        Self {
            record,
            guest: None,
            left_at: now,
            is_ready: false,
            ticket: None,
            muted_until: 0,
            ignored: BTreeMap::new(),
            talks_until: now,
            party_shown: None,
        }
    }

    pub fn is_muted(&self) -> bool {
        self.muted_until > now_ms()
    }
}

impl Lobby {
    /// Takes back those who were in the queue or in a party when the server last stopped.
    pub(super) fn expect_people(&mut self) -> Result<(), DatabaseError> {
        let records = self.shared.database.expected_players()?;
        let now = self.now();
        self.people.extend(records.into_iter().map(|record| (record.id, Person::new(record, now))));
        Ok(())
    }

    /// Whether the server asks for an invite code. While the database cannot say, it is taken to.
    pub(super) fn is_members_only(&self) -> bool {
        !matches!(self.shared.database.setting::<Option<String>>(INVITE), Ok(None))
    }

    /// Takes back someone who had a seat when the server last stopped, and says whether they are
    /// muted.
    pub(super) fn recall(&mut self, id: PlayerId) -> Result<bool, DatabaseError> {
        let Some(record) =
            self.shared.database.find_player(Some(id), "")?.filter(|record| record.id == id)
        else {
            return Ok(false);
        };
        let muted_until =
            self.shared.database.muted_until(&record.key_hash, record.address.as_deref())?;
        let now = self.now();
        self.people.entry(id).or_insert_with(|| Person::new(record, now)).muted_until = muted_until;
        Ok(muted_until > now_ms())
    }

    /// Finds or makes the player who greets, if they may come in. It also gives their address as
    /// bans know it.
    pub(super) fn identify(
        &mut self,
        greeting: &Greeting,
        address: Option<IpAddr>,
    ) -> Result<(PlayerId, Option<String>), EntryError> {
        let database = self.shared.database.clone();
        let address = address.map(subscriber);
        let key = greeting.key.clone().map_or_else(|| random_word(32), Ok)?;
        if !KEY_BYTES.contains(&key.len()) {
            return Err(format!(
                "a key has from {} to {} bytes",
                KEY_BYTES.start(),
                KEY_BYTES.end()
            )
            .into());
        }
        let key_hash: KeyHash = blake3::hash(key.as_bytes()).into();
        if let Some(ban) = database.ban_on(&key_hash, address.as_deref())? {
            return Err(EntryError {
                cause: DismissCause::Banned,
                reason: super::admin::ban_notice(&ban.reason, ban.until),
            });
        }
        let code: Option<String> = database.setting(INVITE)?;
        let code = if code.is_some() && database.is_invited(&key_hash)? { None } else { code };
        // Hashes compare in constant time.
        let hash = |code: &str| blake3::hash(code.trim().to_lowercase().as_bytes());
        if code
            .as_deref()
            .is_some_and(|code| greeting.invite.as_deref().map(hash) != Some(hash(code)))
        {
            let reason = match greeting.invite {
                Some(_) => "that is not this server's invite code",
                None => "this server asks for an invite code",
            };
            return Err(EntryError { cause: DismissCause::Uninvited, reason: reason.into() });
        }

        let is_busy = |person: &&Person| person.guest.is_some() || self.has_peer(person.record.id);
        let own = self.people.values().filter(|person| person.record.key_hash == key_hash);
        let busy: Vec<_> = own.filter(is_busy).map(|person| person.record.slot).collect();
        let free = (0..MAX_SLOTS).find(|slot| !busy.contains(slot));
        let record = match greeting.slot.filter(|slot| *slot < MAX_SLOTS).or(free) {
            Some(slot) => database.player(&key_hash, slot)?,
            None => {
                database.player(&blake3::hash(random_word(32)?.as_bytes()).into(), MAX_SLOTS)?
            }
        };
        if code.is_some() {
            database.invite([&key_hash])?;
        }
        let id = record.id;
        let now = self.now();
        let muted_until = database.muted_until(&key_hash, address.as_deref())?;
        let ignored = database.ignored(id)?;
        let person = self.people.entry(id).or_insert_with(|| Person::new(record, now));
        person.muted_until = muted_until;
        person.ignored = ignored;
        Ok((id, address))
    }

    /// Someone who `returns` by the same tab or program goes back into the queue. Anyone else keeps
    /// the time that they have waited, and is not put in a match before they ask for one.
    pub(super) fn arrive(&mut self, guest: Guest, address: Option<String>, returns: bool) {
        let id = guest.player;
        self.dismiss(id, DismissCause::Replaced, "you have come in by another tab");
        let Some(person) = self.people.get_mut(&id) else { return };
        person.is_ready = returns && person.record.waiting_since.is_some();
        person.guest = Some(guest);
        person.record.address = address;
        person.party_shown = None;
        let name = person.record.name.clone();
        self.give_name(id, &name);
        self.save(id);
        self.introduce(id);
        self.tell_ignored(id);
        self.replay_chat(id);
        self.explain_loss(id);
        self.requeue(id);
        if !returns {
            self.reclaim_seat(id);
        }
    }

    pub(super) fn is_visit(&self, player: PlayerId, visit: TicketId) -> bool {
        self.guest(player).is_some_and(|guest| guest.id == visit)
    }

    /// The connection has gone. The seat, the waiting time and the place in a party are kept for a
    /// while.
    pub(super) fn depart(&mut self, id: PlayerId) {
        self.stand(id, LeaveReason::Lost);
        let now = self.now();
        let Some(person) = self.people.get_mut(&id) else { return };
        person.guest = None;
        person.left_at = now;
        person.is_ready = false;
        self.requeue(id);
    }

    pub(super) fn dismiss(&mut self, id: PlayerId, cause: DismissCause, reason: &str) {
        if self.guest(id).is_some() {
            self.tell(id, LobbyEvent::Dismissed { cause, reason: reason.into() });
            self.depart(id);
        }
    }

    /// Tells someone who they are, and what their ticket says.
    pub(super) fn introduce(&self, id: PlayerId) {
        let Some(Person { record, is_ready, .. }) = self.people.get(&id) else { return };
        let name = record.name.clone();
        let ticket = record.ticket.clone();
        self.tell(id, LobbyEvent::You { id, slot: record.slot, name, ticket, queued: *is_ready });
    }

    /// Gives someone the name that they ask for, if they may have it. It says whether the name that
    /// they have now is another than they asked for.
    pub(super) fn rename(&mut self, id: PlayerId, wanted: &str) -> bool {
        // Everyone sees a name, so changing it would be a way to chat.
        if self
            .people
            .get(&id)
            .is_some_and(|person| person.is_muted() && person.record.name != wanted)
        {
            self.note(id, "an admin has muted you, so you cannot change your name");
            return true;
        }
        if one_line(wanted, MAX_NAME_BYTES).is_none() {
            self.note(id, "that name would look blank, so you keep the one that you had");
            return true;
        }
        self.give_name(id, wanted)
    }

    /// The name gets a number after it if another who is here has it. It says whether that, or
    /// tidying, has changed it.
    pub(super) fn give_name(&mut self, id: PlayerId, wanted: &str) -> bool {
        let tidy = one_line(wanted, MAX_NAME_BYTES).unwrap_or_else(|| format!("Guest {}", id.0));
        let present =
            self.people.values().filter(|other| other.guest.is_some() && other.record.id != id);
        let seated = self.matches.values().flat_map(|live| live.room.holders());
        let seated = seated
            .filter(|(_, claim)| claim.player != Some(id))
            .map(|(_, claim)| claim.name.as_str());
        let name = unique(
            &tidy,
            &present.map(|other| other.record.name.as_str()).chain(seated).map(fold).collect(),
        );
        if name != tidy {
            self.note(id, format!("someone here is called {tidy} already, so you are {name}"));
        }
        let differs = name != wanted;
        self.people.entry(id).and_modify(|person| person.record.name = name);
        differs
    }

    /// Play goes on if the database fails, but the player must not believe that the change is safe.
    pub(super) fn save(&self, id: PlayerId) {
        if let Some(Err(error)) =
            self.people.get(&id).map(|person| self.shared.database.save_player(&person.record))
        {
            tracing::error!("{error}");
            self.note(
                id,
                "the server could not save that, and will have forgotten it after a restart",
            );
        }
    }

    pub(super) fn presence(&self, person: &Person) -> Presence {
        let id = person.record.id;
        let doing = match () {
            () if person.is_ready && self.is_starting(id) => Activity::Starting,
            () if person.is_ready => Activity::Waiting,
            () if self.holds_seat(id) => Activity::Playing,
            () if person.guest.is_none() => Activity::Away,
            () if self.matches.values().any(|live| live.room.is_watched_by(id)) => {
                Activity::Watching
            }
            () => Activity::Idle,
        };
        Presence { id, name: person.record.name.clone(), doing }
    }

    /// Ends mutes that have run out, and forgets those who are no longer expected.
    pub(super) fn tend_people(&mut self) {
        let now = self.now();
        let wall = now_ms();
        let is_crowded = self.people.len() > self.shared.config.max_websockets + MAX_KEPT;
        let mut unmuted = Vec::new();
        let mut gone = Vec::new();
        for (id, person) in &mut self.people {
            if (1..wall).contains(&person.muted_until) {
                person.muted_until = 0;
                unmuted.push(*id);
            }
            let is_expected =
                person.record.waiting_since.is_some() || person.record.party.is_some();
            if person.guest.is_none()
                && (!is_expected || is_crowded || now >= person.left_at + KEPT)
            {
                gone.push(*id);
            }
        }
        for id in unmuted {
            self.mute_seats(id);
        }
        for id in gone {
            if self.holds_seat(id) {
                // The time counts from the end of the match.
                self.people.entry(id).and_modify(|person| person.left_at = now);
            } else {
                self.people.entry(id).and_modify(|person| {
                    (person.record.waiting_since, person.record.party) = (None, None)
                });
                self.save(id);
                self.people.remove(&id);
            }
        }
    }
}

/// One subscriber has a whole /64 of IPv6.
fn subscriber(address: IpAddr) -> String {
    match address.to_canonical() {
        IpAddr::V6(address) => format!("{}/64", Ipv6Addr::from_bits(address.to_bits() >> 64 << 64)),
        address => address.to_string(),
    }
}
