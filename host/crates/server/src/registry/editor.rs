//! Changing the library: each change is tried, then written down, and only then given to new
//! matches.
//!
//! A trial compiles scripts, which can take a minute. The state is unlocked meanwhile, so other
//! changes go ahead. If one has, the trial is repeated on top of it, which is quick as the scripts
//! are compiled by then.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use retick_library::Library;
use retick_library::files::{File, Files, Key, MAX_ENTRIES, MAX_TOTAL_BYTES, Role};

use super::audit::Actor;
use super::error::{ChangeError, Refusal};
use super::ledger::Source;
use super::meter::Alarm;
use super::state::{Change, ChangeCause, RegistryState, RevertTarget, Waiting, hash_of};
use super::trial::Trial;
use crate::storage::database::now_seconds;

/// A version is reverted for its faults only while it is this new.
const PROBATION_SECONDS: u64 = 24 * 3600;
/// With more refused files than this, they are tried all together and one by one, but not all but
/// one.
const MAX_TO_COMBINE: usize = 8;

/// Makes changes. It holds the state's lock, except during trials.
pub struct Editor<'a>(MutexGuard<'a, RegistryState>);

impl<'a> Editor<'a> {
    pub fn lock(state: &'a Mutex<RegistryState>) -> Self {
        Self(state.lock())
    }

    /// Takes what has changed in the folders, given all that is in them.
    pub fn sync_with_folders(&mut self, folders: Files) {
        self.set_folder_problems(folders.skipped);
        let mut all = Vec::new();
        for key in self.ledger.items.keys().filter(|key| !folders.by_key.contains_key(key)) {
            all.push((key.clone(), None));
        }
        all.extend(folders.by_key.into_iter().map(|(key, file)| (key, Some(file))));
        // Only the refused changes that the folders still ask for are put back.
        let mut waited = std::mem::take(&mut self.waiting);
        let mut fresh = Vec::new();
        for (key, file) in all {
            let item = self.ledger.items.get(&key);
            let hash = hash_of(&file);
            let is_unreadable = file.is_some() && hash.is_none();
            // The folder's copy mends a kept one that has been damaged.
            let is_sound =
                self.library.given().by_key.get(&key).is_none_or(|file| file.bytes.is_ok());
            if !is_unreadable
                && item.and_then(|item| item.in_folder.as_ref()) == hash.as_ref()
                && (is_sound || self.is_live)
            {
                continue;
            }
            match waited.remove(&key) {
                Some(waiting) if is_same(&waiting.file, &file) => {
                    self.waiting.insert(key, waiting);
                }
                // It was refused before the restart. Starting plays no trials and might take it, so
                // it is left to `retry`, which does play them.
                None if !self.is_live
                    && hash.is_some()
                    && item.is_some_and(|item| item.refused == hash) =>
                {
                    self.waiting.insert(key, Waiting { file, why: String::new(), is_final: false });
                }
                _ => fresh.push(Change { key, file, cause: ChangeCause::Arrival(Source::Folder) }),
            }
        }
        if fresh.is_empty() && self.is_live {
            self.refresh_inventory();
            return;
        }
        let play = self.is_live;
        let refused = self.apply_all_possible(fresh, play);
        self.retry(refused);
    }

    /// Takes a file from the admin, and says what was done.
    pub fn upload(&mut self, key: Key, file: File) -> Result<String, ChangeError> {
        let known = self.library.given().by_key.get(&key);
        if known.is_some_and(|known| known.hash.is_some() && known.hash == file.hash) {
            return Ok(format!("{key} is already in use as it is"));
        }
        self.apply_requested(
            Actor::Admin,
            &[Change { key, file: Some(file), cause: ChangeCause::Arrival(Source::Upload) }],
        )
    }

    /// Goes to a version by its number, or else to the one before. Version 0 is none of those that
    /// are kept.
    pub fn revert(&mut self, key: &Key, number: Option<u32>) -> Result<String, ChangeError> {
        let why = "by the admin";
        let item =
            self.ledger.items.get(key).ok_or_else(|| ChangeError::NoVersions(key.clone()))?;
        let to = match number {
            // Reverting twice must not bring back what the first time took away.
            None if item.active.is_none() => {
                let last = item.to_restore().ok_or_else(|| ChangeError::NoVersions(key.clone()))?;
                return Err(ChangeError::NotInUse { key: key.clone(), last });
            }
            None => return self.undo(Actor::Admin, key, why),
            Some(0) => None,
            Some(number) if item.version(number).is_some() => Some(number),
            Some(number) => return Err(ChangeError::NoSuchVersion { key: key.clone(), number }),
        };
        if to == item.active {
            return Ok(format!("{key} is already so"));
        }
        let change = self.revert_change(key, to, why);
        self.apply_requested(Actor::Admin, &[change])
    }

    /// Reverts the script that keeps faulting, or the variant file that sets it up, whichever is
    /// newer. Says whether it did.
    pub fn revert_for_alarm(&mut self, alarm: &Alarm) -> bool {
        // The alarm may be about a version that new matches no longer get.
        let variant = self.library.variant(&alarm.variant);
        if !variant.is_ok_and(|variant| variant.script_uses().contains(&alarm.script)) {
            return false;
        }
        let suspects =
            [Key::new(Role::Variant, &alarm.variant), Key::new(Role::Script, &alarm.script.name)];
        let newest = suspects
            .iter()
            .filter_map(|key| self.library.provider(key))
            .filter(|key| self.fallback(key).is_some())
            .filter_map(|key| Some((self.recent_arrival(&key)?, key)))
            .max_by_key(|(change, _)| *change);
        let Some((_, key)) = newest else { return false };
        self.undo(Actor::Server, &key, &alarm.why).is_ok()
    }

    /// The number of the change that brought a file's version, if that is new enough to be reverted
    /// for its faults.
    fn recent_arrival(&self, key: &Key) -> Option<u64> {
        let (change, at) = self.ledger.items.get(key)?.arrival?;
        (now_seconds().saturating_sub(at) <= PROBATION_SECONDS).then_some(change)
    }

    /// Reverts a file, and if it cannot go alone, those that came with it too.
    fn undo(&mut self, by: Actor, key: &Key, why: &str) -> Result<String, ChangeError> {
        let to =
            self.revert_target(key).ok_or_else(|| ChangeError::NoEarlierVersion(key.clone()))?;
        let mut changes = vec![self.revert_change(key, to.number(), why)];
        let arrival = self.ledger.items[key].arrival;
        let mut others = Vec::new();
        for (other, item) in &self.ledger.items {
            if other != key && arrival.is_some() && item.arrival == arrival {
                let to = self.revert_target(other).and_then(RevertTarget::number);
                others.push(self.revert_change(other, to, why));
            }
        }
        if !others.is_empty() && self.validate(&changes, false).is_err() {
            changes.extend(others);
        }
        self.apply_requested(by, &changes)
    }

    /// Makes changes that someone asked for. A version that has been in use is not played on trial
    /// again.
    fn apply_requested(&mut self, by: Actor, changes: &[Change]) -> Result<String, ChangeError> {
        let play = changes.iter().any(|change| matches!(change.cause, ChangeCause::Arrival(_)));
        match self.apply(by, changes, play) {
            Ok(done) => {
                // A change that waits may have needed this one.
                self.retry(Vec::new());
                Ok(done)
            }
            Err(Refusal { error, .. }) => {
                self.published.audit.note(by, &changes[0].description(), Some(&error.to_string()));
                Err(error)
            }
        }
    }

    /// Tries refused changes again, with those that waited from before, and notes which still wait.
    fn retry(&mut self, just_refused: Vec<(Change, Refusal)>) {
        let retriable = self.waiting.iter().filter(|(_, waiting)| !waiting.is_final);
        let change = |(key, waiting): (&Key, &Waiting)| Change {
            key: key.clone(),
            file: waiting.file.clone(),
            cause: ChangeCause::Arrival(Source::Folder),
        };
        let mut again: Vec<_> = retriable.map(change).collect();
        let mut refused = just_refused;
        if !again.is_empty() {
            again.extend(
                refused
                    .extract_if(.., |(_, refusal)| refusal.culprit.is_none())
                    .map(|(change, _)| change),
            );
            refused.extend(self.apply_all_possible(again, true));
        }
        let mut ledger = self.ledger.clone();
        for (change, Refusal { error, culprit }) in &refused {
            let why = error.to_string();
            // Each retry would otherwise log the same refusal again.
            let before = self.waiting.get(&change.key);
            if before.is_none_or(|waiting| without_advice(&waiting.why) != without_advice(&why)) {
                self.published.audit.note(Actor::Folder, &change.description(), Some(&why));
            }
            ledger.items.entry(change.key.clone()).or_default().refused = hash_of(&change.file);
            let waiting = Waiting { file: change.file.clone(), why, is_final: culprit.is_some() };
            self.waiting.insert(change.key.clone(), waiting);
        }
        if !refused.is_empty() {
            ledger.prune();
            let _ = self.version_folder.save(&self.ledger, &ledger, [].into_iter());
            self.ledger = ledger;
            self.refresh_inventory();
        }
    }

    /// Makes as many of the folders' changes as work, and gives back the rest.
    fn apply_all_possible(
        &mut self,
        mut changes: Vec<Change>,
        play: bool,
    ) -> Vec<(Change, Refusal)> {
        // What others need comes before them, and goes after them.
        changes.sort_by_key(|change| {
            if change.file.is_some() { change.key.role as i8 } else { 100 - change.key.role as i8 }
        });
        let mut refused = Vec::new();
        while !changes.is_empty() {
            let Err(refusal) = self.apply(Actor::Folder, &changes, play) else { break };
            let culprit =
                changes.iter().position(|change| Some(&change.key) == refusal.culprit.as_ref());
            if let Some(index) = culprit.or((changes.len() == 1).then_some(0)) {
                refused.push((changes.remove(index), refusal));
                continue;
            }
            let count = changes.len();
            // No one file is to blame, so each is tried alone.
            let mut refusals = Vec::new();
            for change in std::mem::take(&mut changes) {
                if let Err(refusal) = self.apply(Actor::Folder, std::slice::from_ref(&change), play)
                {
                    refusals.push(refusal);
                    changes.push(change);
                }
            }
            // What has been made may be what the rest needed.
            if changes.len() < count {
                continue;
            }
            match self.apply_all_but_one(&changes, play) {
                Some(left_out) => changes = vec![changes.swap_remove(left_out)],
                None => refused.extend(changes.drain(..).zip(refusals)),
            }
        }
        refused
    }

    /// Some changes may need each other, while another is simply wrong. It gives the position of
    /// the one without which the rest were made.
    fn apply_all_but_one(&mut self, changes: &[Change], play: bool) -> Option<usize> {
        // Of two, each has been tried without the other already.
        if !(3..=MAX_TO_COMBINE).contains(&changes.len()) {
            return None;
        }
        for left_out in 0..changes.len() {
            let rest = [&changes[..left_out], &changes[left_out + 1..]].concat();
            if self.apply(Actor::Folder, &rest, play).is_ok() {
                return Some(left_out);
            }
        }
        None
    }

    /// Tries some changes, and gives the library that they make of the one that is current when it
    /// returns.
    fn validate(&mut self, changes: &[Change], play: bool) -> Result<Library, Refusal> {
        // It keeps the scripts compiled for the next round.
        let mut _outdated = None;
        loop {
            let old = self.library.clone();
            let new = self.run_trial(changes, play)?;
            // The lock was released for the trial, so another change may have come first.
            if Arc::ptr_eq(&old, &self.library) {
                return Ok(new);
            }
            // A change to the same file that was asked for later must not be undone by this one,
            // which took longer.
            let hash_in = |library: &Library, key: &Key| {
                library.given().by_key.get(key).map(|file| file.hash)
            };
            let is_overtaken = |key: &&Key| {
                ![hash_in(&old, key), hash_in(&new, key)].contains(&hash_in(&self.library, key))
            };
            if let Some(key) = changes.iter().map(|change| &change.key).find(is_overtaken) {
                let error = ChangeError::Overtaken(key.clone());
                return Err(Refusal { error, culprit: Some(key.clone()) });
            }
            _outdated = Some(new);
        }
    }

    fn run_trial(&mut self, changes: &[Change], play: bool) -> Result<Library, Refusal> {
        let mut given = self.library.given().clone();
        for Change { key, file, cause } in changes {
            match (file, cause) {
                (Some(file), _) => {
                    given.by_key.insert(key.clone(), file.clone());
                }
                // An upload stays when the file that it replaced leaves the folder.
                (None, ChangeCause::Arrival(_)) if self.is_uploaded(key) => {}
                (None, _) => {
                    given.by_key.remove(key);
                }
            }
        }
        let bytes: usize =
            given.by_key.values().flat_map(|file| &file.bytes).map(|bytes| bytes.len()).sum();
        if given.by_key.len() > MAX_ENTRIES || bytes as u64 > MAX_TOTAL_BYTES {
            return Err(ChangeError::LibraryFull.into());
        }
        let changed: Vec<_> = changes.iter().map(|change| change.key.clone()).collect();
        let is_kept = |change: &Change| {
            let mut versions =
                self.ledger.items.get(&change.key).into_iter().flat_map(|item| &item.versions);
            hash_of(&change.file).is_none_or(|hash| versions.any(|version| version.hash == hash))
        };
        let unseen: Vec<_> = changes
            .iter()
            .filter(|change| !is_kept(change))
            .map(|change| change.key.clone())
            .collect();
        let engine = self.engine.clone();
        let old = self.library.clone();
        let off = self.ledger.off.clone();
        let work = || {
            let new = old.revised(given, off);
            Trial {
                engine: &engine,
                old: &old,
                new: &new,
                changed: &changed,
                unseen: &unseen,
                play,
            }
            .run()?;
            // Publishing would compile what the trial did not need, and does so under the lock.
            new.compiled().count();
            Ok(new)
        };
        let is_live = self.is_live;
        let _listed = self.published.list_as_checking(&changed);
        MutexGuard::unlocked(
            &mut self.0,
            || if is_live { engine.in_background(work) } else { work() },
        )
    }

    /// Makes all of the changes or none.
    fn apply(&mut self, by: Actor, changes: &[Change], play: bool) -> Result<String, Refusal> {
        let library = self.validate(changes, play)?;
        let mut ledger = self.ledger.clone();
        ledger.changes += 1;
        let done: Vec<_> =
            changes.iter().filter_map(|change| self.apply_to_ledger(&mut ledger, change)).collect();
        ledger.prune();
        let files = changes.iter().flat_map(|change| &change.file);
        if let Err(error) = self.version_folder.save(&self.ledger, &ledger, files) {
            let error = ChangeError::Unwritten(error);
            if by == Actor::Admin {
                return Err(error.into());
            }
            // What is in a folder will still be there at the next start.
            tracing::warn!("{error}");
        }
        self.ledger = ledger;
        self.library = Arc::new(library);
        for change in changes {
            self.waiting.remove(&change.key);
        }
        if self.is_live {
            self.publish();
        }
        for done in &done {
            self.published.audit.note(by, done, None);
        }
        Ok(done.join("; "))
    }
}

impl Deref for Editor<'_> {
    type Target = RegistryState;

    fn deref(&self) -> &RegistryState {
        &self.0
    }
}

impl DerefMut for Editor<'_> {
    fn deref_mut(&mut self) -> &mut RegistryState {
        &mut self.0
    }
}

fn is_same(a: &Option<File>, b: &Option<File>) -> bool {
    let identity = |file: &Option<File>| {
        file.as_ref().map(|file| (file.hash, file.bytes.as_ref().err().cloned()))
    };
    identity(a) == identity(b)
}

/// The advice after a reason may list other files, and so change with them.
fn without_advice(why: &str) -> &str {
    why.split_once("; ").map_or(why, |(reason, _)| reason)
}
