//! Changing the library: each change is tried, then written down, and only then given to new
//! matches.
//!
//! A trial compiles scripts, which can take a minute. The keeper is unlocked meanwhile, so other
//! changes go ahead. If one has, the trial is repeated on top of it, which is quick as the scripts
//! are compiled by then.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use retick_library::Library;
use retick_library::files::{File, Files, Key, MAX_ENTRIES, MAX_TOTAL_BYTES, Role};

use super::audit::Actor;
use super::ledger::Source;
use super::meter::Alarm;
use super::state::{Change, ChangeCause, RegistryState, Waiting, hash_of, unkept};
use super::trial::{Refusal, Trial};
use crate::storage::database::now_seconds;

/// A version is reverted for its faults only while it is this new.
const PROBATION_SECONDS: u64 = 24 * 3600;
/// With more refused files than this, they are tried all together and one by one, but not all but
/// one.
const MAX_TO_COMBINE: usize = 8;

/// The keeper, locked except during trials.
pub struct Editor<'a>(MutexGuard<'a, RegistryState>);

impl<'a> Editor<'a> {
    pub fn lock(keeper: &'a Mutex<RegistryState>) -> Self {
        Self(keeper.lock())
    }

    /// Takes what has changed in the folders, given all that is in them.
    pub fn follow(&mut self, folders: Files) {
        self.set_folder_problems(folders.skipped);
        let gone = self
            .ledger
            .items
            .keys()
            .filter(|key| !folders.by_key.contains_key(key))
            .map(|key| (key.clone(), None));
        let all: Vec<_> = gone
            .chain(folders.by_key.clone().into_iter().map(|(key, file)| (key, Some(file))))
            .collect();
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
                    _ = self.waiting.insert(key, waiting)
                }
                None if !self.is_live
                    && hash.is_some()
                    && item.is_some_and(|item| item.refused == hash) =>
                {
                    self.waiting
                        .insert(key, Waiting { file, why: String::new(), is_hopeless: false });
                }
                _ => fresh.push(Change { key, file, cause: ChangeCause::Arrival(Source::Folder) }),
            }
        }
        if fresh.is_empty() && self.is_live {
            return self.show();
        }
        let play = self.is_live;
        let refused = self.settle(fresh, play);
        self.retry(refused);
    }

    /// Says what came of it.
    pub fn upload(&mut self, key: Key, file: File) -> Result<String, String> {
        if self
            .library
            .given()
            .by_key
            .get(&key)
            .is_some_and(|known| known.hash.is_some() && known.hash == file.hash)
        {
            return Ok(format!("{key} is already in use as it is"));
        }
        self.order(
            Actor::Admin,
            &[Change { key, file: Some(file), cause: ChangeCause::Arrival(Source::Upload) }],
        )
    }

    /// Goes to a version by its number, or else to the one before. Version 0 is none of those that
    /// are kept.
    pub fn revert(&mut self, key: &Key, number: Option<u32>) -> Result<String, String> {
        let why = "by the admin";
        let item = self.ledger.items.get(key).ok_or_else(|| format!("{key} has no versions"))?;
        let to = match number {
            // Reverting twice must not bring back what the first time took away.
            None if item.active.is_none() => {
                let last = item.to_restore().ok_or_else(|| format!("{key} has no versions"))?;
                return Err(format!(
                    "no version of {key} is in use; to bring it back, revert to version {last}"
                ));
            }
            None => return self.undo(Actor::Admin, key, why),
            Some(0) => None,
            Some(number) => Some(
                item.version(number)
                    .ok_or_else(|| format!("{key} has no version {number}"))?
                    .number,
            ),
        };
        if to == item.active {
            return Ok(format!("{key} is already so"));
        }
        let reversal = self.reversal(key, to, why);
        self.order(Actor::Admin, &[reversal])
    }

    /// Reverts the script that keeps faulting, or the variant file that sets it up, whichever is
    /// newer. Says whether it did.
    pub fn answer(&mut self, alarm: &Alarm) -> bool {
        if !self
            .library
            .variant(&alarm.variant)
            .is_ok_and(|variant| variant.script_uses().contains(&alarm.script))
        {
            return false;
        }
        let suspects =
            [Key::new(Role::Variant, &alarm.variant), Key::new(Role::Script, &alarm.script.name)];
        let suspects =
            suspects.iter().filter_map(|key| self.library.provider(key)).filter_map(|key| {
                let (change, at) = self.ledger.items.get(&key)?.arrival?;
                (now_seconds().saturating_sub(at) <= PROBATION_SECONDS).then_some((change, key))
            });
        let suspect = suspects
            .filter(|(_, key)| self.fallback(key).is_some())
            .max_by_key(|(change, _)| *change);
        suspect.is_some_and(|(_, key)| self.undo(Actor::Server, &key, &alarm.why).is_ok())
    }

    /// Reverts a file, and if it cannot go alone, those that came with it too.
    fn undo(&mut self, by: Actor, key: &Key, why: &str) -> Result<String, String> {
        let to = self
            .way_back(key)
            .ok_or_else(|| format!("{key} has no earlier version; it can be removed"))?;
        let mut changes = vec![self.reversal(key, to, why)];
        let arrival = self.ledger.items[key].arrival;
        let others =
            self.ledger.items.iter().filter(|(other, item)| {
                *other != key && arrival.is_some() && item.arrival == arrival
            });
        let others: Vec<_> = others
            .map(|(other, _)| self.reversal(other, self.way_back(other).flatten(), why))
            .collect();
        if !others.is_empty() && self.judge(&changes, false).is_err() {
            changes.extend(others);
        }
        self.order(by, &changes)
    }

    /// Makes changes that someone asked for. A version that has been in use is not played on trial
    /// again.
    fn order(&mut self, by: Actor, changes: &[Change]) -> Result<String, String> {
        let play = changes.iter().any(|change| matches!(change.cause, ChangeCause::Arrival(_)));
        let done = self.attempt(by, changes, play).map_err(|refusal| refusal.why);
        match &done {
            Ok(_) => self.retry(Vec::new()),
            Err(why) => self.board.audit.note(by, &changes[0].wish(), Some(why)),
        }
        done
    }

    /// Tries refused changes again, with those that waited from before, and notes which still wait.
    fn retry(&mut self, just_refused: Vec<(Change, Refusal)>) {
        let hopeful = self.waiting.iter().filter(|(_, waiting)| !waiting.is_hopeless);
        let change = |(key, waiting): (&Key, &Waiting)| Change {
            key: key.clone(),
            file: waiting.file.clone(),
            cause: ChangeCause::Arrival(Source::Folder),
        };
        let mut again: Vec<_> = hopeful.map(change).collect();
        let mut refused = just_refused;
        if !again.is_empty() {
            again.extend(
                refused
                    .extract_if(.., |(_, refusal)| refusal.culprit.is_none())
                    .map(|(change, _)| change),
            );
            refused.extend(self.settle(again, true));
        }
        let mut ledger = self.ledger.clone();
        for (change, Refusal { why, culprit }) in &refused {
            if self
                .waiting
                .get(&change.key)
                .is_none_or(|waiting| without_advice(&waiting.why) != without_advice(why))
            {
                self.board.audit.note(Actor::Folder, &change.wish(), Some(why));
            }
            ledger.items.entry(change.key.clone()).or_default().refused = hash_of(&change.file);
            let waiting = Waiting {
                file: change.file.clone(),
                why: why.clone(),
                is_hopeless: culprit.is_some(),
            };
            self.waiting.insert(change.key.clone(), waiting);
        }
        if !refused.is_empty() {
            ledger.prune();
            let _ = self.vault.save(&self.ledger, &ledger, [].into_iter());
            self.ledger = ledger;
            self.show();
        }
    }

    /// Makes as many of the folders' changes as work, and gives back the rest.
    fn settle(&mut self, mut changes: Vec<Change>, play: bool) -> Vec<(Change, Refusal)> {
        // What others need comes before them, and goes after them.
        changes.sort_by_key(|change| {
            if change.file.is_some() { change.key.role as i8 } else { 100 - change.key.role as i8 }
        });
        let mut refused = Vec::new();
        while !changes.is_empty() {
            let Err(refusal) = self.attempt(Actor::Folder, &changes, play) else { break };
            let culprit =
                changes.iter().position(|change| Some(&change.key) == refusal.culprit.as_ref());
            if let Some(index) = culprit.or((changes.len() == 1).then_some(0)) {
                refused.push((changes.remove(index), refusal));
                continue;
            }
            let count = changes.len();
            let alone = |change: Change| {
                Some((
                    self.attempt(Actor::Folder, std::slice::from_ref(&change), play).err()?,
                    change,
                ))
            };
            let (refusals, rest): (Vec<_>, Vec<_>) = changes.into_iter().filter_map(alone).unzip();
            changes = rest;
            if changes.len() < count {
                continue;
            }
            // Some may need each other, while another is simply wrong.
            let odd = (0..count).filter(|_| (3..=MAX_TO_COMBINE).contains(&count)).find(|odd| {
                self.attempt(Actor::Folder, &[&changes[..*odd], &changes[odd + 1..]].concat(), play)
                    .is_ok()
            });
            match odd {
                Some(odd) => changes = vec![changes.swap_remove(odd)],
                None => refused.extend(changes.drain(..).zip(refusals)),
            }
        }
        refused
    }

    /// Tries some changes, and gives the library that they make of the one that is current when it
    /// returns.
    fn judge(&mut self, changes: &[Change], play: bool) -> Result<Library, Refusal> {
        // It keeps the scripts compiled for the next round.
        let mut _outdated = None;
        loop {
            let old = self.library.clone();
            let new = self.run_trial(changes, play)?;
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
                let why = format!("{key} was changed again while this version was on trial");
                return Err(Refusal { why, culprit: Some(key.clone()) });
            }
            _outdated = Some(new);
        }
    }

    fn run_trial(&mut self, changes: &[Change], play: bool) -> Result<Library, Refusal> {
        let mut given = self.library.given().clone();
        for Change { key, file, cause } in changes {
            match (file, cause) {
                (Some(file), _) => _ = given.by_key.insert(key.clone(), file.clone()),
                (None, ChangeCause::Arrival(_)) if self.is_uploaded(key) => {}
                (None, _) => _ = given.by_key.remove(key),
            }
        }
        let bytes: usize =
            given.by_key.values().flat_map(|file| &file.bytes).map(|bytes| bytes.len()).sum();
        if given.by_key.len() > MAX_ENTRIES || bytes as u64 > MAX_TOTAL_BYTES {
            return Err(Refusal {
                why: format!("a server holds at most {MAX_ENTRIES} files and 1 GiB"),
                culprit: None,
            });
        }
        let changed: Vec<_> = changes.iter().map(|change| change.key.clone()).collect();
        let is_kept = |Change { key, file, .. }: &&Change| {
            let mut versions =
                self.ledger.items.get(key).into_iter().flat_map(|item| &item.versions);
            hash_of(file).is_none_or(|hash| versions.any(|version| version.hash == hash))
        };
        let unseen: Vec<_> =
            changes.iter().filter(|change| !is_kept(change)).map(|it| it.key.clone()).collect();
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
        let _listed = self.board.list_as_checking(&changed);
        MutexGuard::unlocked(
            &mut self.0,
            || if is_live { engine.in_background(work) } else { work() },
        )
    }

    /// Makes all of the changes or none.
    fn attempt(&mut self, by: Actor, changes: &[Change], play: bool) -> Result<String, Refusal> {
        let library = self.judge(changes, play)?;
        let mut ledger = self.ledger.clone();
        ledger.changes += 1;
        let done: Vec<_> =
            changes.iter().filter_map(|change| self.enter(&mut ledger, change)).collect();
        ledger.prune();
        match self.vault.save(&self.ledger, &ledger, changes.iter().flat_map(|change| &change.file))
        {
            // What is in a folder will still be there at the next start.
            Err(error) if by != Actor::Admin => tracing::warn!("{}", unkept(error)),
            saved => saved.map_err(|error| Refusal { why: unkept(error), culprit: None })?,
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
            self.board.audit.note(by, done, None);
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
    let gist = |file: &Option<File>| {
        file.as_ref().map(|file| (file.hash, file.bytes.as_ref().err().cloned()))
    };
    gist(a) == gist(b)
}

/// The advice after a reason may list other files, and so change with them.
fn without_advice(why: &str) -> &str {
    why.split_once("; ").map_or(why, |(reason, _)| reason)
}
