//! Coming and going: signing a visitor in as a player, and what a lost connection costs.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv6Addr};
use std::ops::RangeInclusive;
use std::time::Duration;

use retick_core::log::LeaveReason;
use retick_queue::PlayerId;
use retick_session::Patience;

use crate::admin::ban_notice;
use crate::people::Person;
use crate::protocol::{DismissCause, LobbyEvent};
use crate::storage::{Account, InviteCheck, KeyHash, SignIn, SignInError, StorageRequest};
use crate::{Arrival, EntryError, Lobby, Output, VisitId, secrets};

/// How long a seat is kept for someone who gets its address in a message, and has to read it first.
pub const TIME_TO_READ: Duration = Duration::from_secs(120);

/// The most players of one key. Further visitors with it are new guests.
const MAX_SLOTS: u8 = 64;

const KEY_BYTES: RangeInclusive<usize> = 16..=256;

/// A player's connection.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub id: VisitId,
    /// Whether a peer plays its seats, and not a page.
    pub is_native: bool,
    /// Whether it fetches a match's assets before the start.
    pub fetches: bool,
    /// How long a seat is kept for its first coming.
    pub time_to_arrive: Duration,
    /// Whether the latest ticket status that it was sent is one of a ticket.
    pub shows_status: bool,
}

#[derive(Default)]
pub(crate) struct Visits {
    signed_in: BTreeMap<VisitId, PlayerId>,
    /// Those that wait for the database.
    pending: BTreeMap<VisitId, PendingVisit>,
}

struct PendingVisit {
    arrival: Arrival,
    key_hash: KeyHash,
    slot: Option<u8>,
}

impl Visits {
    pub fn player(&self, visit: VisitId) -> Option<PlayerId> {
        self.signed_in.get(&visit).copied()
    }
}

impl Lobby {
    pub(crate) fn connect(&mut self, arrival: Arrival) {
        let visit = arrival.visit;
        let greeting = &arrival.greeting;
        let key = greeting.key.clone().unwrap_or_else(|| self.secrets.hex(32));
        if !KEY_BYTES.contains(&key.len()) {
            let error = EntryError::KeyLength { least: *KEY_BYTES.start(), most: *KEY_BYTES.end() };
            return self.outputs.push(Output::Entered(visit, Err(error)));
        }
        let key_hash = hash_key(&key);
        let asked_slot = greeting.slot.filter(|slot| *slot < MAX_SLOTS);
        let slot = asked_slot.or_else(|| self.free_slot(&key_hash));
        let sign_in = SignIn {
            key_hash,
            address: arrival.address.map(describe_address),
            player_key_hash: if slot.is_some() {
                key_hash
            } else {
                hash_key(&self.secrets.hex(32))
            },
            slot: slot.unwrap_or(MAX_SLOTS),
            invite: check_invite(self.invite.as_deref(), greeting.invite.as_deref()),
        };
        self.visits.pending.insert(visit, PendingVisit { arrival, key_hash, slot });
        self.outputs.storage(StorageRequest::SignIn(visit, sign_in));
    }

    /// The first of a key's players who is neither connected, nor signing in, nor playing as a
    /// peer.
    fn free_slot(&self, key_hash: &KeyHash) -> Option<u8> {
        let own = self.people.values().filter(|person| person.record.key_hash == *key_hash);
        let busy =
            own.filter(|person| person.visit.is_some() || self.matches.has_peer(person.record.id));
        let pending = self.visits.pending.values().filter(|pending| pending.key_hash == *key_hash);
        let taken: Vec<_> = busy
            .map(|person| person.record.slot)
            .chain(pending.filter_map(|pending| pending.slot))
            .collect();
        (0..MAX_SLOTS).find(|slot| !taken.contains(slot))
    }

    pub(crate) fn finish_sign_in(
        &mut self,
        visit: VisitId,
        account: Result<Box<Account>, SignInError>,
    ) {
        // The visitor may have gone while the database worked.
        let Some(PendingVisit { arrival, .. }) = self.visits.pending.remove(&visit) else { return };
        let entered = match account {
            Ok(account) => {
                self.admit_visitor(arrival, *account);
                Ok(())
            }
            Err(SignInError::Banned { reason, until }) => {
                Err(EntryError::Banned(ban_notice(&reason, until, self.now.unix_ms)))
            }
            Err(SignInError::Uninvited) if arrival.greeting.invite.is_some() => {
                Err(EntryError::WrongInvite)
            }
            Err(SignInError::Uninvited) => Err(EntryError::NoInvite),
            Err(SignInError::Storage(error)) => Err(EntryError::Storage(error)),
        };
        self.outputs.push(Output::Entered(visit, entered));
    }

    fn admit_visitor(&mut self, arrival: Arrival, account: Account) {
        let Arrival { visit, greeting, address, chat_name } = arrival;
        let player = account.player.record.id;
        let muted_until = account.player.muted_until;
        self.dismiss(player, DismissCause::Replaced, "you have come in by another tab");

        // What the lobby has in memory is newer than the database's, if a write has failed.
        let person = self
            .people
            .entry(player)
            .or_insert_with(|| Person::new(account.player, self.now.elapsed));
        person.muted_until = muted_until;
        person.ignored = account.ignored;
        person.ratings = account.ratings;
        person.record.address = address.map(describe_address);
        person.party_shown = None;
        // A tab or a program that names its slot is coming back, and goes into the queue again.
        // Anyone else keeps the time that they have waited, and is put in no match before they ask
        // for one.
        let is_returning = greeting.slot.is_some();
        person.is_ready = is_returning && person.record.waiting_since.is_some();
        let is_in_chat = chat_name.is_some();
        person.visit = Some(Visit {
            id: visit,
            is_native: greeting.native,
            fetches: greeting.fetches,
            time_to_arrive: if is_in_chat { TIME_TO_READ } else { Patience::default().start },
            shows_status: false,
        });
        let name = match chat_name {
            Some(name) if !person.is_muted(self.now.unix_ms) => name,
            _ => person.record.name.clone(),
        };
        self.visits.signed_in.insert(visit, player);

        self.assign_name(player, &name);
        self.save(player);
        self.introduce(player);
        self.send_ignored(player);
        self.replay_chat(player);
        self.explain_loss(player);
        self.requeue(player);
        if !is_returning {
            self.reclaim_seat(player);
        }
        // A bot enters again for each command, and would repeat the result each time.
        if let Some(result) = account.last_result.filter(|_| !is_in_chat) {
            self.send_result(player, result);
        }
    }

    pub(crate) fn disconnect(&mut self, visit: VisitId) {
        self.visits.pending.remove(&visit);
        let Some(player) = self.visits.signed_in.remove(&visit) else { return };
        self.leave_seat(player, LeaveReason::Lost);
        if let Some(person) = self.people.get_mut(&player) {
            person.visit = None;
            person.left_at = self.now.elapsed;
            person.is_ready = false;
        }
        self.requeue(player);
    }

    /// Ends a player's visit, if they have one, and tells them why.
    pub(crate) fn dismiss(&mut self, player: PlayerId, cause: DismissCause, reason: &str) {
        if let Some(visit) = self.people.visit_of(player) {
            self.outputs.notify(visit.id, LobbyEvent::Dismissed { cause, reason: reason.into() });
            self.disconnect(visit.id);
        }
    }
}

fn hash_key(key: &str) -> KeyHash {
    blake3::hash(key.as_bytes()).into()
}

fn check_invite(required: Option<&str>, given: Option<&str>) -> InviteCheck {
    let Some(required) = required else { return InviteCheck::NotAskedFor };
    let tidy = |code: &str| code.trim().to_lowercase();
    if given.is_some_and(|given| secrets::are_equal(&tidy(given), &tidy(required))) {
        InviteCheck::Passed
    } else {
        InviteCheck::Failed
    }
}

/// The address that limits and bans go by. One subscriber has a whole /64 of IPv6.
pub fn subscriber(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

/// An address as the database has it.
fn describe_address(address: IpAddr) -> String {
    match subscriber(address) {
        IpAddr::V6(network) => format!("{network}/64"),
        IpAddr::V4(address) => address.to_string(),
    }
}
