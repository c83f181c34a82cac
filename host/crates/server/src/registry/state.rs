//! The library that new matches get, the ledger of its versions, and what a change does to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use retick_core::text::unknown;
use retick_core::toml_file::FileError;
use retick_library::Library;
use retick_library::files::{File, Files, Key, Role};
use retick_script::Engine;

use super::audit::Actor;
use super::ledger::{Ledger, Source, Version, VersionFolder};
use super::{Published, inventory};
use crate::storage::database::now_seconds;

pub struct RegistryState {
    pub engine: Engine,
    pub vault: VersionFolder,
    pub board: Arc<Published>,
    pub ledger: Ledger,
    pub library: Arc<Library>,
    /// Changes in the folders that were refused. They are tried again after any other change.
    pub waiting: BTreeMap<Key, Waiting>,
    /// What is wrong with the folders themselves, or with names in them.
    pub folder_problems: Vec<FileError>,
    /// Until the server has started there is no match to give way to, and nothing is played on
    /// trial.
    pub is_live: bool,
}

pub struct Waiting {
    /// `None` for a removal.
    pub file: Option<File>,
    pub why: String,
    pub is_hopeless: bool,
}

#[derive(Clone)]
pub struct Change {
    pub key: Key,
    pub file: Option<File>,
    pub cause: ChangeCause,
}

#[derive(Clone)]
pub enum ChangeCause {
    Arrival(Source),
    /// To a version that is kept, or to none.
    Revert {
        to: Option<u32>,
        why: String,
    },
}

impl RegistryState {
    /// Starts from the versions that were in use when the server last ran.
    pub fn open(
        engine: &Engine,
        vault: VersionFolder,
        board: Arc<Published>,
    ) -> Result<Self, FileError> {
        let ledger = vault.load()?;
        let given = vault.files_in_use(&ledger, engine.limits());
        let library = Arc::new(board.library.borrow().revised(given, ledger.off.clone()));
        let (waiting, folder_problems) = Default::default();
        Ok(Self {
            engine: engine.clone(),
            vault,
            board,
            ledger,
            library,
            waiting,
            folder_problems,
            is_live: false,
        })
    }

    pub fn set_folder_problems(&mut self, problems: Vec<FileError>) {
        if problems != self.folder_problems {
            for problem in problems.iter().filter(|problem| !self.folder_problems.contains(problem))
            {
                tracing::warn!("{problem}");
            }
            self.folder_problems = problems;
            self.show();
        }
    }

    pub fn switch(&mut self, name: &str, on: bool) -> Result<String, String> {
        let names: Vec<_> = self.library.offered().map(|(name, _)| name.as_str()).collect();
        if !names.contains(&name) {
            return Err(unknown("variant", name, names));
        }
        let mut ledger = self.ledger.clone();
        _ = if on { ledger.off.remove(name) } else { ledger.off.insert(name.into()) };
        self.vault.save(&self.ledger, &ledger, [].into_iter()).map_err(unkept)?;
        self.library =
            Arc::new(self.library.revised(self.library.given().clone(), ledger.off.clone()));
        self.ledger = ledger;
        self.publish();
        let done = format!("switched variant/{name} {}", if on { "on" } else { "off" });
        self.board.audit.note(Actor::Admin, &done, None);
        Ok(done)
    }

    /// Gives the library to new matches, with everything in it compiled.
    pub fn publish(&self) {
        let inventory = Arc::new(inventory::take(self));
        self.board.library.send_replace(self.library.clone());
        *self.board.inventory.lock() = inventory;
    }

    pub fn show(&self) {
        *self.board.inventory.lock() = Arc::new(inventory::take(self));
    }

    /// The version to revert to, if there is anything to revert to.
    pub fn way_back(&self, key: &Key) -> Option<Option<u32>> {
        let is_in_use = self.ledger.items.get(key)?.active.is_some();
        self.fallback(key).or((is_in_use && key.role == Role::Variant).then_some(None))
    }

    /// The same without taking a variant away, which is only for the admin to do.
    pub fn fallback(&self, key: &Key) -> Option<Option<u32>> {
        let item = self.ledger.items.get(key)?;
        let has_fallback = key.role == Role::Pack
            || Files::builtin().by_key.contains_key(key)
            || self.library.pack_with(key).is_some();
        let earlier = item.earlier().map(|version| Some(version.number));
        earlier.or((has_fallback && item.active.is_some()).then_some(None))
    }

    pub fn reversal(&self, key: &Key, to: Option<u32>, why: &str) -> Change {
        let version = to.and_then(|number| self.ledger.items.get(key)?.version(number));
        let file = version.map(|version| self.vault.read(key, version, self.engine.limits()));
        Change { key: key.clone(), file, cause: ChangeCause::Revert { to, why: why.into() } }
    }

    pub fn is_uploaded(&self, key: &Key) -> bool {
        self.ledger
            .items
            .get(key)
            .and_then(|item| item.in_use())
            .is_some_and(|version| version.source == Source::Upload)
    }

    /// Writes a change in a ledger, and says what it does, if anything.
    pub fn enter(
        &self,
        ledger: &mut Ledger,
        Change { key, file, cause }: &Change,
    ) -> Option<String> {
        let item = ledger.items.entry(key.clone()).or_default();
        let hash = hash_of(file);
        match (cause, self.waiting.get(key)) {
            (ChangeCause::Arrival(Source::Folder), _) => item.in_folder.clone_from(&hash),
            // A refused file in the folder must not undo the admin's choice later.
            (_, Some(waiting)) => item.in_folder = hash_of(&waiting.file),
            _ => {}
        }
        item.refused = None;
        item.last_used = item.active.or(item.last_used);
        match (cause, file, hash) {
            (ChangeCause::Revert { to, why }, ..) => {
                for version in &mut item.versions {
                    if Some(version.number) == *to {
                        version.withdrawn = None;
                    } else if Some(version.number) == item.active && item.active > *to {
                        version.withdrawn = Some(why.clone());
                    }
                }
                item.active = *to;
                item.arrival = None;
                Some(match to {
                    Some(number) => format!("reverted {key} to version {number}, {why}"),
                    None if Files::builtin().by_key.contains_key(key) => {
                        format!("reverted {key} to the built-in one, {why}")
                    }
                    None => format!("removed {key}, {why}"),
                })
            }
            (ChangeCause::Arrival(source), Some(file), Some(hash))
                if item.in_use().is_none_or(|version| version.hash != hash) =>
            {
                let number = item.versions.last().map_or(1, |version| version.number + 1);
                let bytes = file.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
                let origin = file.origin.clone();
                let at = now_seconds();
                item.versions.push(Version {
                    number,
                    hash,
                    bytes,
                    source: *source,
                    origin,
                    at,
                    withdrawn: None,
                });
                item.active = Some(number);
                item.arrival = Some((ledger.changes, at));
                Some(format!("took version {number} of {key} from {}", file.origin))
            }
            (ChangeCause::Arrival(_), None, _)
                if item.active.is_some() && !self.is_uploaded(key) =>
            {
                item.active = None;
                item.arrival = None;
                Some(format!("removed {key}, as its file has gone"))
            }
            _ => None,
        }
    }
}

impl Change {
    /// What was asked for, to follow "refused to".
    pub fn wish(&self) -> String {
        match (&self.cause, &self.file) {
            (ChangeCause::Arrival(_), Some(_)) => format!("take a new version of {}", self.key),
            (ChangeCause::Revert { .. }, Some(_)) => format!("revert {}", self.key),
            (_, None) => format!("remove {}", self.key),
        }
    }
}

pub fn hash_of(file: &Option<File>) -> Option<String> {
    file.as_ref()?.hash.map(|hash| hash.to_string())
}

pub fn unkept(error: std::io::Error) -> String {
    format!("the change cannot be written in the data folder: {error}")
}
