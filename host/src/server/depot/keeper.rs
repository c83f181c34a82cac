//! Changing the library: each change is tried, then written down, and only then given to new matches.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::audit::Actor;
use super::ledger::{Ledger, Source, Vault, Version};
use super::meter::Alarm;
use super::trial::{Refusal, Trial};
use super::{Board, inventory};
use crate::library::files::{File, Files, Key, MAX_ENTRIES, MAX_TOTAL_BYTES, Role};
use crate::server::lock;
use crate::server::store::now_seconds;
use crate::text::unknown;
use crate::{Engine, FileError, Library};

/// A version is reverted for its faults only while it is this new.
const PROBATION_SECONDS: u64 = 24 * 3600;
/// With more refused files than this, they are tried all together and one by one, but not all but one.
const MAX_TO_COMBINE: usize = 8;

pub struct Keeper {
    engine: Engine,
    vault: Vault,
    board: Arc<Board>,
    pub ledger: Ledger,
    pub library: Arc<Library>,
    /// Changes in the folders that were refused. They are tried again after any other change.
    pub waiting: BTreeMap<Key, Waiting>,
    /// What is wrong with the folders themselves, or with names in them.
    pub folder_problems: Vec<FileError>,
    /// Until the server has started there is no match to give way to, and nothing is played on trial.
    pub is_live: bool,
}

pub struct Waiting {
    /// `None` for a removal.
    pub file: Option<File>,
    pub why: String,
    is_hopeless: bool,
}

#[derive(Clone)]
struct Change {
    key: Key,
    file: Option<File>,
    cause: Cause,
}

#[derive(Clone)]
enum Cause {
    Arrival(Source),
    /// To a version that is kept, or to none.
    Revert {
        to: Option<u32>,
        why: String,
    },
}

impl Keeper {
    /// Starts from the versions that were in use when the server last ran.
    pub fn open(engine: &Engine, vault: Vault, board: Arc<Board>) -> Result<Self, FileError> {
        let (ledger, mut given) = (vault.load()?, Files::default());
        for (key, item) in &ledger.items {
            given.by_key.extend(item.in_use().map(|version| (key.clone(), vault.read(key, version, engine.limits()))));
        }
        let library = Arc::new(board.library.borrow().revised(given, ledger.off.clone()));
        let (waiting, folder_problems) = Default::default();
        Ok(Self { engine: engine.clone(), vault, board, ledger, library, waiting, folder_problems, is_live: false })
    }

    /// Takes what has changed in the folders, given all that is in them.
    pub fn follow(&mut self, folders: Files) {
        self.set_folder_problems(folders.skipped);
        let gone =
            self.ledger.items.keys().filter(|key| !folders.by_key.contains_key(key)).map(|key| (key.clone(), None));
        let all: Vec<_> = gone.chain(folders.by_key.clone().into_iter().map(|(key, file)| (key, Some(file)))).collect();
        let (mut waited, mut fresh) = (std::mem::take(&mut self.waiting), Vec::new());
        for (key, file) in all {
            let (item, hash) = (self.ledger.items.get(&key), hash_of(&file));
            let is_unreadable = file.is_some() && hash.is_none();
            // The folder's copy mends a kept one that has been damaged.
            let is_sound = self.library.given().by_key.get(&key).is_none_or(|file| file.bytes.is_ok());
            if !is_unreadable
                && item.and_then(|item| item.in_folder.as_ref()) == hash.as_ref()
                && (is_sound || self.is_live)
            {
                continue;
            }
            match waited.remove(&key) {
                Some(waiting) if is_same(&waiting.file, &file) => _ = self.waiting.insert(key, waiting),
                None if !self.is_live && hash.is_some() && item.is_some_and(|item| item.refused == hash) => {
                    self.waiting.insert(key, Waiting { file, why: String::new(), is_hopeless: false });
                }
                _ => fresh.push(Change { key, file, cause: Cause::Arrival(Source::Folder) }),
            }
        }
        if fresh.is_empty() && self.is_live {
            return self.show();
        }
        let refused = self.settle(fresh, self.is_live);
        self.retry(refused);
    }

    pub fn set_folder_problems(&mut self, problems: Vec<FileError>) {
        if problems != self.folder_problems {
            problems
                .iter()
                .filter(|problem| !self.folder_problems.contains(problem))
                .for_each(|problem| tracing::warn!("{problem}"));
            self.folder_problems = problems;
            self.show();
        }
    }

    /// Says what came of it.
    pub fn upload(&mut self, key: Key, file: File) -> Result<String, String> {
        if self.library.given().by_key.get(&key).is_some_and(|known| known.hash.is_some() && known.hash == file.hash) {
            return Ok(format!("{key} is already in use as it is"));
        }
        self.order(Actor::Admin, &[Change { key, file: Some(file), cause: Cause::Arrival(Source::Upload) }])
    }

    /// Goes to a version by its number, or else to the one before. Version 0 is none of those that are kept.
    pub fn revert(&mut self, key: &Key, number: Option<u32>) -> Result<String, String> {
        let why = "by the admin";
        let item = self.ledger.items.get(key).ok_or_else(|| format!("{key} has no versions"))?;
        let to = match number {
            // Reverting twice must not bring back what the first time took away.
            None if item.active.is_none() => {
                let last = item.versions.last().map_or(1, |version| version.number);
                return Err(format!(
                    "no version of {key} is in use; to bring back its latest, revert to version {last}"
                ));
            }
            None => return self.undo(Actor::Admin, key, why),
            Some(0) => None,
            Some(number) => Some(item.version(number).ok_or_else(|| format!("{key} has no version {number}"))?.number),
        };
        if to == item.active {
            return Ok(format!("{key} is already so"));
        }
        self.order(Actor::Admin, &[self.reversal(key, to, why)])
    }

    pub fn switch(&mut self, name: &str, on: bool) -> Result<String, String> {
        let names: Vec<_> = self.library.offered().map(|(name, _)| name.as_str()).collect();
        if !names.contains(&name) {
            return Err(unknown("variant", name, names));
        }
        let mut ledger = self.ledger.clone();
        _ = if on { ledger.off.remove(name) } else { ledger.off.insert(name.into()) };
        self.vault.save(&self.ledger, &ledger, [].into_iter()).map_err(unkept)?;
        self.library = Arc::new(self.library.revised(self.library.given().clone(), ledger.off.clone()));
        self.ledger = ledger;
        self.publish();
        let done = format!("switched variant/{name} {}", if on { "on" } else { "off" });
        self.board.audit.note(Actor::Admin, &done, None);
        Ok(done)
    }

    /// Reverts the script that keeps faulting, or the variant file that sets it up, whichever is newer.
    /// Says whether it did.
    pub fn answer(&mut self, alarm: &Alarm) -> bool {
        if !self.library.variant(&alarm.variant).is_ok_and(|variant| variant.script_uses().contains(&alarm.script)) {
            return false;
        }
        let suspects = [Key::new(Role::Variant, &alarm.variant), Key::new(Role::Script, &alarm.script.name)];
        let suspects = suspects.iter().filter_map(|key| self.library.provider(key)).filter_map(|key| {
            let (change, at) = self.ledger.items.get(&key)?.arrival?;
            (now_seconds().saturating_sub(at) <= PROBATION_SECONDS).then_some((change, key))
        });
        let suspect = suspects.filter(|(_, key)| self.way_back(key).is_some()).max_by_key(|(change, _)| *change);
        suspect.is_some_and(|(_, key)| self.undo(Actor::Server, &key, &alarm.why).is_ok())
    }

    /// Gives the library to new matches, with everything in it compiled.
    pub fn publish(&self) {
        let inventory = Arc::new(inventory::take(self));
        self.board.library.send_replace(self.library.clone());
        *lock(&self.board.inventory) = inventory;
    }

    fn show(&self) {
        *lock(&self.board.inventory) = Arc::new(inventory::take(self));
    }

    /// The version to revert to, if there is anything to revert to.
    pub fn way_back(&self, key: &Key) -> Option<Option<u32>> {
        let item = self.ledger.items.get(key)?;
        let has_fallback = key.role == Role::Pack
            || Files::builtin().by_key.contains_key(key)
            || self.library.pack_with(key).is_some();
        let earlier = item.earlier().map(|version| Some(version.number));
        earlier.or((has_fallback && item.active.is_some()).then_some(None))
    }

    /// Reverts a file, and if it cannot go alone, those that came with it too.
    fn undo(&mut self, by: Actor, key: &Key, why: &str) -> Result<String, String> {
        let to = self.way_back(key).ok_or_else(|| format!("{key} has no earlier version; it can be removed"))?;
        let mut changes = vec![self.reversal(key, to, why)];
        let arrival = self.ledger.items[key].arrival;
        let others = self
            .ledger
            .items
            .iter()
            .filter(|(other, item)| *other != key && arrival.is_some() && item.arrival == arrival);
        let others: Vec<_> =
            others.map(|(other, _)| self.reversal(other, self.way_back(other).flatten(), why)).collect();
        if !others.is_empty() && self.judge(&changes, false).is_err() {
            changes.extend(others);
        }
        self.order(by, &changes)
    }

    fn reversal(&self, key: &Key, to: Option<u32>, why: &str) -> Change {
        let version = to.and_then(|number| self.ledger.items.get(key)?.version(number));
        let file = version.map(|version| self.vault.read(key, version, self.engine.limits()));
        Change { key: key.clone(), file, cause: Cause::Revert { to, why: why.into() } }
    }

    /// Makes changes that someone asked for. A version that has been in use is not played on trial again.
    fn order(&mut self, by: Actor, changes: &[Change]) -> Result<String, String> {
        let play = changes.iter().any(|change| matches!(change.cause, Cause::Arrival(_)));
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
            cause: Cause::Arrival(Source::Folder),
        };
        let mut again: Vec<_> = hopeful.map(change).collect();
        let mut refused = just_refused;
        if !again.is_empty() {
            again.extend(refused.extract_if(.., |(_, refusal)| refusal.culprit.is_none()).map(|(change, _)| change));
            refused.extend(self.settle(again, true));
        }
        let mut ledger = self.ledger.clone();
        for (change, Refusal { why, culprit }) in &refused {
            if self.waiting.get(&change.key).is_none_or(|waiting| without_advice(&waiting.why) != without_advice(why)) {
                self.board.audit.note(Actor::Folder, &change.wish(), Some(why));
            }
            ledger.items.entry(change.key.clone()).or_default().refused = hash_of(&change.file);
            let waiting = Waiting { file: change.file.clone(), why: why.clone(), is_hopeless: culprit.is_some() };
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
        changes.sort_by_key(
            |change| if change.file.is_some() { change.key.role as i8 } else { 100 - change.key.role as i8 },
        );
        let mut refused = Vec::new();
        while !changes.is_empty() {
            let Err(refusal) = self.attempt(Actor::Folder, &changes, play) else { break };
            let culprit = changes.iter().position(|change| Some(&change.key) == refusal.culprit.as_ref());
            if let Some(index) = culprit.or((changes.len() == 1).then_some(0)) {
                refused.push((changes.remove(index), refusal));
                continue;
            }
            let count = changes.len();
            let alone = |change: Change| {
                Some((self.attempt(Actor::Folder, std::slice::from_ref(&change), play).err()?, change))
            };
            let (refusals, rest): (Vec<_>, Vec<_>) = changes.into_iter().filter_map(alone).unzip();
            changes = rest;
            if changes.len() < count {
                continue;
            }
            // Some may need each other, while another is simply wrong.
            let odd = (0..count).filter(|_| (3..=MAX_TO_COMBINE).contains(&count)).find(|odd| {
                self.attempt(Actor::Folder, &[&changes[..*odd], &changes[odd + 1..]].concat(), play).is_ok()
            });
            match odd {
                Some(odd) => changes = vec![changes.swap_remove(odd)],
                None => refused.extend(changes.drain(..).zip(refusals)),
            }
        }
        refused
    }

    fn judge(&self, changes: &[Change], play: bool) -> Result<Library, Refusal> {
        let mut given = self.library.given().clone();
        for Change { key, file, cause } in changes {
            match (file, cause) {
                (Some(file), _) => _ = given.by_key.insert(key.clone(), file.clone()),
                (None, Cause::Arrival(_)) if self.is_uploaded(key) => {}
                (None, _) => _ = given.by_key.remove(key),
            }
        }
        let bytes: usize = given.by_key.values().flat_map(|file| &file.bytes).map(|bytes| bytes.len()).sum();
        if given.by_key.len() > MAX_ENTRIES || bytes as u64 > MAX_TOTAL_BYTES {
            return Err(Refusal {
                why: format!("a server holds at most {MAX_ENTRIES} files and 1 GiB"),
                culprit: None,
            });
        }
        let changed: Vec<_> = changes.iter().map(|change| change.key.clone()).collect();
        let (engine, old, off) = (&self.engine, &*self.library, self.ledger.off.clone());
        let work = || {
            let new = old.revised(given, off);
            Trial { engine, old, new: &new, changed: &changed, play }.run().map(|()| new)
        };
        *lock(&self.board.checking) = changed.iter().map(Key::to_string).collect();
        let judged = if self.is_live { engine.in_background(work) } else { work() };
        lock(&self.board.checking).clear();
        judged
    }

    fn is_uploaded(&self, key: &Key) -> bool {
        self.ledger
            .items
            .get(key)
            .and_then(|item| item.in_use())
            .is_some_and(|version| version.source == Source::Upload)
    }

    /// Makes all of the changes or none.
    fn attempt(&mut self, by: Actor, changes: &[Change], play: bool) -> Result<String, Refusal> {
        let library = self.judge(changes, play)?;
        let mut ledger = self.ledger.clone();
        ledger.changes += 1;
        let done: Vec<_> = changes.iter().filter_map(|change| self.enter(&mut ledger, change)).collect();
        ledger.prune();
        match self.vault.save(&self.ledger, &ledger, changes.iter().flat_map(|change| &change.file)) {
            // What is in a folder will still be there at the next start.
            Err(error) if by != Actor::Admin => tracing::warn!("{}", unkept(error)),
            saved => saved.map_err(|error| Refusal { why: unkept(error), culprit: None })?,
        }
        (self.ledger, self.library) = (ledger, Arc::new(library));
        changes.iter().for_each(|change| _ = self.waiting.remove(&change.key));
        if self.is_live {
            self.publish();
        }
        done.iter().for_each(|done| self.board.audit.note(by, done, None));
        Ok(done.join("; "))
    }

    /// Writes a change in a ledger, and says what it does, if anything.
    fn enter(&self, ledger: &mut Ledger, Change { key, file, cause }: &Change) -> Option<String> {
        let (item, hash) = (ledger.items.entry(key.clone()).or_default(), hash_of(file));
        match (cause, self.waiting.get(key)) {
            (Cause::Arrival(Source::Folder), _) => item.in_folder.clone_from(&hash),
            // A refused file in the folder must not undo the admin's choice later.
            (_, Some(waiting)) => item.in_folder = hash_of(&waiting.file),
            _ => {}
        }
        item.refused = None;
        match (cause, file, hash) {
            (Cause::Revert { to, why }, ..) => {
                for version in &mut item.versions {
                    if Some(version.number) == *to {
                        version.withdrawn = None;
                    } else if Some(version.number) == item.active && item.active > *to {
                        version.withdrawn = Some(why.clone());
                    }
                }
                (item.active, item.arrival) = (*to, None);
                Some(match to {
                    Some(number) => format!("reverted {key} to version {number}, {why}"),
                    None if Files::builtin().by_key.contains_key(key) => {
                        format!("reverted {key} to the built-in one, {why}")
                    }
                    None => format!("removed {key}, {why}"),
                })
            }
            (Cause::Arrival(source), Some(file), Some(hash))
                if item.in_use().is_none_or(|version| version.hash != hash) =>
            {
                let number = item.versions.last().map_or(1, |version| version.number + 1);
                let (bytes, origin, at) =
                    (file.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64), file.origin.clone(), now_seconds());
                item.versions.push(Version { number, hash, bytes, source: *source, origin, at, withdrawn: None });
                (item.active, item.arrival) = (Some(number), Some((ledger.changes, at)));
                Some(format!("took version {number} of {key} from {}", file.origin))
            }
            (Cause::Arrival(_), None, _) if item.active.is_some() && !self.is_uploaded(key) => {
                (item.active, item.arrival) = (None, None);
                Some(format!("removed {key}, as its file has gone"))
            }
            _ => None,
        }
    }
}

impl Change {
    /// What was asked for, to follow "refused to".
    fn wish(&self) -> String {
        match (&self.cause, &self.file) {
            (Cause::Arrival(_), Some(_)) => format!("take a new version of {}", self.key),
            (Cause::Revert { .. }, Some(_)) => format!("revert {}", self.key),
            (_, None) => format!("remove {}", self.key),
        }
    }
}

fn hash_of(file: &Option<File>) -> Option<String> {
    file.as_ref()?.hash.map(|hash| hash.to_string())
}

fn is_same(a: &Option<File>, b: &Option<File>) -> bool {
    let gist = |file: &Option<File>| file.as_ref().map(|file| (file.hash, file.bytes.as_ref().err().cloned()));
    gist(a) == gist(b)
}

/// The advice after a reason may list other files, and so change with them.
fn without_advice(why: &str) -> &str {
    why.split_once("; ").map_or(why, |(reason, _)| reason)
}

fn unkept(error: std::io::Error) -> String {
    format!("the change cannot be written in the data folder: {error}")
}
