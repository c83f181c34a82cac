//! A database in memory, which answers as the server's does.

use std::collections::{BTreeMap, BTreeSet};

use retick_lobby::admin::AdminError;
use retick_lobby::protocol::TicketForm;
use retick_lobby::storage::{
    Account, Moderated, PlayerRecord, SavedPlayer, SavedState, SignIn, SignInError, StorageError,
    StorageReply, StorageRequest,
};
use retick_queue::PlayerId;

#[derive(Default)]
pub struct Database {
    pub players: BTreeMap<PlayerId, PlayerRecord>,
    /// The names of the matches that have a result. Like the real table, it takes one for each.
    pub results: BTreeSet<String>,
}

impl Database {
    pub fn saved_state(&self, seated: &BTreeSet<PlayerId>) -> SavedState {
        let is_expected = |record: &&PlayerRecord| {
            record.waiting_since.is_some() || record.party.is_some() || seated.contains(&record.id)
        };
        let players = self
            .players
            .values()
            .filter(is_expected)
            .map(|record| SavedPlayer { record: record.clone(), muted_until: 0 });
        SavedState { players: players.collect(), ..SavedState::default() }
    }

    /// A write that `fails` changes nothing.
    pub fn execute(&mut self, request: StorageRequest, fails: bool) -> Option<StorageReply> {
        let error = StorageError("the disk is full".into());
        Some(match request {
            StorageRequest::SignIn(visit, _) if fails => {
                StorageReply::SignedIn(visit, Err(SignInError::Storage(error)))
            }
            StorageRequest::SignIn(visit, sign_in) => {
                StorageReply::SignedIn(visit, Ok(self.sign_in(&sign_in).into()))
            }
            StorageRequest::SavePlayer(record) if fails => {
                StorageReply::PlayerNotSaved(record.id, error)
            }
            StorageRequest::SavePlayer(record) => {
                self.players.insert(record.id, record);
                return None;
            }
            StorageRequest::StoreResult(finished) if fails => {
                StorageReply::ResultStored(finished, Err(error))
            }
            StorageRequest::StoreResult(finished) => {
                self.results.insert(finished.record.name.clone());
                StorageReply::ResultStored(finished, Ok(Vec::new()))
            }
            StorageRequest::Moderate(request, query, sanction) => {
                let player = query.id.and_then(|id| self.players.get(&id)).cloned();
                let moderated =
                    player.map(|player| Moderated { player, sanction, mutes: Vec::new() }.into());
                StorageReply::Moderated(request, moderated.ok_or(AdminError::NoPlayer(query.name)))
            }
            _ => return None,
        })
    }

    fn sign_in(&mut self, sign_in: &SignIn) -> Account {
        let SignIn { player_key_hash: key_hash, slot, .. } = *sign_in;
        let known =
            self.players.values().find(|record| record.key_hash == key_hash && record.slot == slot);
        let id = known.map_or(PlayerId(self.players.len() as u64 + 1), |record| record.id);
        let record = self.players.entry(id).or_insert(PlayerRecord {
            id,
            key_hash,
            slot,
            name: String::new(),
            ticket: TicketForm::default(),
            waiting_since: None,
            party: None,
            address: None,
        });
        Account {
            player: SavedPlayer { record: record.clone(), muted_until: 0 },
            ignored: BTreeMap::new(),
            ratings: BTreeMap::new(),
            last_result: None,
        }
    }
}
