//! The library that new matches get, the ledger of its versions, and what a change does to them.

use std::collections::BTreeMap;
use std::sync::Arc;

use retick_core::text::unknown;
use retick_core::toml_file::FileError;
use retick_library::Library;
use retick_library::files::{File, Files, Key, Role};
use retick_script::Engine;

use super::audit::Actor;
use super::error::ChangeError;
use super::ledger::{Ledger, Source, Version, VersionFolder};
use super::{Published, inventory};
use crate::storage::database::now_seconds;

/// All that a change reads and writes. One lock guards it.
pub struct RegistryState {
    pub engine: Engine,
    pub version_folder: VersionFolder,
    pub published: Arc<Published>,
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

/// A change in a folder that was refused.
pub struct Waiting {
    /// `None` for a removal.
    pub file: Option<File>,
    pub why: String,
    /// Whether the file is bad whatever else changes, and so is not tried again.
    pub is_final: bool,
}

/// A new content for one file, or without a `file` its removal.
#[derive(Clone)]
pub struct Change {
    pub key: Key,
    pub file: Option<File>,
    pub cause: ChangeCause,
}

/// Where a change comes from.
#[derive(Clone)]
pub enum ChangeCause {
    /// An upload, or a file that has come to a folder or has left it.
    Arrival(Source),
    /// To a version that is kept, or to none.
    Revert { to: Option<u32>, why: String },
}

/// What a revert leads to.
#[derive(Clone, Copy)]
pub enum RevertTarget {
    Version(u32),
    /// A pack's file or the built-in one applies, if there is one.
    NoVersion,
}

impl RevertTarget {
    /// As the ledger has it.
    pub fn number(self) -> Option<u32> {
        match self {
            Self::Version(number) => Some(number),
            Self::NoVersion => None,
        }
    }
}

impl RegistryState {
    /// Starts from the versions that were in use when the server last ran.
    pub fn open(
        engine: &Engine,
        version_folder: VersionFolder,
        published: Arc<Published>,
    ) -> Result<Self, FileError> {
        let ledger = version_folder.load()?;
        let given = version_folder.files_in_use(&ledger, engine.limits());
        let library = Arc::new(published.library.borrow().revised(given, ledger.off.clone()));

        Ok(Self {
            engine: engine.clone(),
            version_folder,
            published,
            ledger,
            library,
            waiting: BTreeMap::new(),
            folder_problems: Vec::new(),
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
            self.refresh_inventory();
        }
    }

    /// Switches a variant on or off.
    pub fn switch(&mut self, name: &str, on: bool) -> Result<String, ChangeError> {
        let names: Vec<_> = self.library.offered().map(|(name, _)| name.as_str()).collect();
        if !names.contains(&name) {
            return Err(ChangeError::UnknownName(unknown("variant", name, names)));
        }
        let mut ledger = self.ledger.clone();
        if on {
            ledger.off.remove(name);
        } else {
            ledger.off.insert(name.into());
        }
        self.version_folder
            .save(&self.ledger, &ledger, [].into_iter())
            .map_err(ChangeError::Unwritten)?;
        self.library =
            Arc::new(self.library.revised(self.library.given().clone(), ledger.off.clone()));
        self.ledger = ledger;
        self.publish();
        let done = format!("switched variant/{name} {}", if on { "on" } else { "off" });
        self.published.audit.note(Actor::Admin, &done, None);
        Ok(done)
    }

    /// Gives the library to new matches, with everything in it compiled.
    pub fn publish(&self) {
        // Taking the inventory compiles the scripts, so it comes before the library is sent.
        let inventory = Arc::new(inventory::take(self));
        self.published.library.send_replace(self.library.clone());
        *self.published.inventory.lock() = inventory;
    }

    /// Updates what the admin sees, and leaves the library as it is.
    pub fn refresh_inventory(&self) {
        *self.published.inventory.lock() = Arc::new(inventory::take(self));
    }

    /// Where the admin's revert of a file leads, if anywhere.
    pub fn revert_target(&self, key: &Key) -> Option<RevertTarget> {
        let is_in_use = self.ledger.items.get(key)?.active.is_some();
        let is_removable = is_in_use && key.role == Role::Variant;
        self.fallback(key).or(is_removable.then_some(RevertTarget::NoVersion))
    }

    /// The same without taking a variant away, which is only for the admin to do.
    pub fn fallback(&self, key: &Key) -> Option<RevertTarget> {
        let item = self.ledger.items.get(key)?;
        if let Some(earlier) = item.earlier() {
            return Some(RevertTarget::Version(earlier.number));
        }
        let has_fallback = key.role == Role::Pack
            || Files::builtin().by_key.contains_key(key)
            || self.library.pack_with(key).is_some();
        (has_fallback && item.active.is_some()).then_some(RevertTarget::NoVersion)
    }

    /// The change that goes to a kept version, or with `None` to no version.
    pub fn revert_change(&self, key: &Key, to: Option<u32>, why: &str) -> Change {
        let version = to.and_then(|number| self.ledger.items.get(key)?.version(number));
        let file =
            version.map(|version| self.version_folder.read(key, version, self.engine.limits()));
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
    pub fn apply_to_ledger(&self, ledger: &mut Ledger, change: &Change) -> Option<String> {
        let Change { key, file, cause } = change;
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
                        // Only a step back marks a version, so that later reverts skip it.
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
    pub fn description(&self) -> String {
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
