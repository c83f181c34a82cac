//! Carries out the lobby's storage requests.

use std::collections::BTreeMap;

use retick_lobby::admin::{AdminError, player_number};
use retick_lobby::names::fold;
use retick_lobby::storage::{
    Account, InviteCheck, KeyHash, Moderated, PlayerQuery, PlayerRecord, Sanction, SavedPlayer,
    SavedState, SignIn, SignInError, StorageError, StorageReply, StorageRequest,
};
use retick_queue::PlayerId;

use super::{Database, DatabaseError};

/// The name of the setting that holds the invite code.
const INVITE: &str = "invite";

/// The name of the setting that holds the numbers of the variants.
const MENU: &str = "menu";

impl Database {
    /// What a lobby starts with. `seated` are the players of the matches that it takes up again.
    pub fn saved_state(
        &self,
        seated: impl Iterator<Item = PlayerId>,
    ) -> Result<SavedState, DatabaseError> {
        let mut records: BTreeMap<_, _> =
            self.expected_players()?.into_iter().map(|record| (record.id, record)).collect();
        for id in seated {
            // A restored backup may not have them.
            if let Some(record) = self.find_player(Some(id), "")?.filter(|record| record.id == id) {
                records.insert(id, record);
            }
        }
        let mut players = Vec::new();
        for record in records.into_values() {
            let muted_until = self.muted_until(&record.key_hash, record.address.as_deref())?;
            players.push(SavedPlayer { record, muted_until });
        }
        Ok(SavedState { players, menu: self.setting(MENU)?, invite: self.invite_code()? })
    }

    /// The code that a newcomer must give, if the server is private.
    pub fn invite_code(&self) -> Result<Option<String>, DatabaseError> {
        self.setting(INVITE)
    }

    /// Gives the reply, if the request has one.
    pub fn execute(&self, request: StorageRequest) -> Option<StorageReply> {
        match request {
            StorageRequest::SignIn(visit, sign_in) => {
                Some(StorageReply::SignedIn(visit, self.sign_in(&sign_in)))
            }
            StorageRequest::SavePlayer(record) => {
                let error = self.save_player(&record).err()?;
                Some(StorageReply::PlayerNotSaved(record.id, error.into()))
            }
            StorageRequest::SetIgnored { player, other, is_ignored } => {
                let ignored =
                    self.ignore(player, other, is_ignored).and_then(|()| self.ignored(player));
                Some(StorageReply::Ignored(player, ignored.map_err(Into::into)))
            }
            StorageRequest::ForgetLastResult(player) => {
                // At worst they are told of it once more.
                let _ = self.forget_last_result(player);
                None
            }
            StorageRequest::SaveMenu(menu) => {
                logged(self.set(MENU, &menu));
                None
            }
            StorageRequest::BeginMatch(record) => {
                if let Err(error) = self.begin_match(&record) {
                    tracing::error!(
                        "match {} enters the history only with its result: {error}",
                        record.name
                    );
                }
                None
            }
            StorageRequest::LoadPastLengths(id, game) => {
                Some(StorageReply::PastLengths(id, self.past_lengths(&game).unwrap_or_default()))
            }
            StorageRequest::StoreResult(finished) => {
                let stored = self.finish_match(&finished).map_err(Into::into);
                Some(StorageReply::ResultStored(finished, stored))
            }
            StorageRequest::Moderate(request, query, sanction) => {
                Some(StorageReply::Moderated(request, self.moderate(query, sanction)))
            }
            StorageRequest::SetInvite { request, code, present } => {
                let outcome = self.set_invite(code.as_deref(), &present).map(|()| code);
                Some(StorageReply::InviteSet(request, outcome.map_err(Into::into)))
            }
        }
    }

    fn sign_in(&self, sign_in: &SignIn) -> Result<Box<Account>, SignInError> {
        let SignIn { key_hash, address, player_key_hash, slot, invite } = sign_in;
        if let Some(ban) = self.ban_on(key_hash, address.as_deref())? {
            return Err(SignInError::Banned { reason: ban.reason, until: ban.until });
        }
        let needs_code = *invite != InviteCheck::NotAskedFor && !self.is_invited(key_hash)?;
        if needs_code && *invite == InviteCheck::Failed {
            return Err(SignInError::Uninvited);
        }
        let record = self.player(player_key_hash, *slot)?;
        if needs_code {
            // An invitation is a mark on the key's players, so there must be one first.
            self.invite([key_hash])?;
        }
        let id = record.id;
        Ok(Box::new(Account {
            player: SavedPlayer {
                record,
                muted_until: self.muted_until(key_hash, address.as_deref())?,
            },
            ignored: self.ignored(id)?,
            // A player can do without these two.
            ratings: logged(self.ratings(id)),
            last_result: logged(self.last_result(id)),
        }))
    }

    fn moderate(
        &self,
        mut query: PlayerQuery,
        sanction: Sanction,
    ) -> Result<Box<Moderated>, AdminError> {
        if matches!(sanction, Sanction::Unban) && player_number(&query.name).is_none() {
            // Someone else may have taken the name since the ban.
            let banned = self.bans()?.into_iter().find(|ban| fold(&ban.name) == fold(&query.name));
            query.id = banned.map(|ban| ban.id).or(query.id);
        }
        let found = self.find_player(query.id, &query.name)?.filter(|_| !query.name.is_empty());
        let player = found.ok_or(AdminError::NoPlayer(query.name))?;
        let PlayerRecord { id, key_hash, address, .. } = &player;
        let address = address.as_deref();
        match &sanction {
            Sanction::Kick { .. } => {}
            Sanction::Mute { until, by_address } => {
                self.mute(key_hash, address.filter(|_| *by_address), *until)?
            }
            Sanction::Unmute => self.unmute(key_hash, address)?,
            Sanction::Ban { reason, until, by_address } => {
                self.ban(*id, address.filter(|_| *by_address), reason, *until)?
            }
            Sanction::Unban => {
                if !self.unban(key_hash)? {
                    return Err(AdminError::NotBanned(player.name));
                }
            }
        }
        Ok(Box::new(Moderated { player, sanction, mutes: self.active_mutes()? }))
    }

    fn set_invite(&self, code: Option<&str>, present: &[KeyHash]) -> Result<(), DatabaseError> {
        if code.is_some() {
            self.invite(present)?;
        }
        self.set(INVITE, &code)
    }
}

/// The value, or after a failure the default.
fn logged<T: Default>(outcome: Result<T, DatabaseError>) -> T {
    outcome.inspect_err(|error| tracing::error!("{error}")).unwrap_or_default()
}

impl From<DatabaseError> for StorageError {
    fn from(error: DatabaseError) -> Self {
        Self(error.to_string())
    }
}

impl From<DatabaseError> for SignInError {
    fn from(error: DatabaseError) -> Self {
        Self::Storage(error.into())
    }
}

impl From<DatabaseError> for AdminError {
    fn from(error: DatabaseError) -> Self {
        Self::Storage(error.into())
    }
}
