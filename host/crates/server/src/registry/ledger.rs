//! The versions of each file, and which of them is in use, as they are kept in the data folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use retick_core::content::ContentHash;
use retick_core::disk::write_durably;
use retick_core::toml_file::FileError;
use retick_library::files::{File, Files, Key, MAX_TOTAL_BYTES};
use retick_script::Limits;
use serde::{Deserialize, Serialize};

use crate::storage::check_version;

const FORMAT: u32 = 1;
const MAX_VERSIONS: usize = 10;

/// In the data folder.
pub const VERSIONS: &str = "versions";

/// The folder that holds the ledger, and each version's bytes under their hash.
pub struct VersionFolder(PathBuf);

/// Every version that is kept, and what is in use.
#[derive(Clone, Default)]
pub struct Ledger {
    /// Counts the changes.
    pub changes: u64,
    /// The variants that are switched off.
    pub off: BTreeSet<String>,
    pub items: BTreeMap<Key, Item>,
}

/// All that can be known of a ledger of any version.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

/// The ledger as JSON. The items are a list, since a JSON object's keys must be strings.
#[derive(Serialize, Deserialize)]
struct LedgerJson {
    version: u32,
    changes: u64,
    off: BTreeSet<String>,
    items: Vec<(Key, Item)>,
}

/// The history of one file.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Item {
    /// Oldest first.
    pub versions: Vec<Version>,
    /// The number of the version in use. Without one, a pack's file or the built-in one applies.
    pub active: Option<u32>,
    /// The number of the version that was in use before the latest change.
    pub last_used: Option<u32>,
    /// The hash of the file in the watched folders, as last dealt with.
    pub in_folder: Option<String>,
    /// The hash of a file in the watched folders that was refused.
    pub refused: Option<String>,
    /// The change that made the version in use, and when. A version that was reverted to has none.
    pub arrival: Option<(u64, u64)>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct Version {
    pub number: u32,
    pub hash: String,
    pub bytes: u64,
    pub source: Source,
    /// The path or name of its file.
    pub origin: String,
    /// In seconds since 1970.
    pub at: u64,
    /// Why it was reverted, if it was.
    pub withdrawn: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Folder,
    Upload,
}

impl Item {
    pub fn version(&self, number: u32) -> Option<&Version> {
        self.versions.iter().find(|version| version.number == number)
    }

    pub fn in_use(&self) -> Option<&Version> {
        self.version(self.active?)
    }

    /// While no version is in use, the number of the one that was removed, or else of the newest.
    pub fn to_restore(&self) -> Option<u32> {
        let removed = self.last_used.and_then(|number| self.version(number));
        removed
            .or(self.versions.last())
            .filter(|_| self.active.is_none())
            .map(|version| version.number)
    }

    /// The newest version before the one in use that has not been reverted.
    pub fn earlier(&self) -> Option<&Version> {
        let active = self.active?;
        self.versions.iter().rfind(|version| version.number < active && version.withdrawn.is_none())
    }
}

impl Ledger {
    /// Forgets the oldest versions that are not in use, down to the limits.
    pub fn prune(&mut self) {
        let mut unused_versions = Vec::new();
        for (key, item) in &mut self.items {
            while item.versions.len() > MAX_VERSIONS {
                let is_oldest_in_use = Some(item.versions[0].number) == item.active;
                item.versions.remove(if is_oldest_in_use { 1 } else { 0 });
            }
            let unused = item.versions.iter().filter(|version| Some(version.number) != item.active);
            unused_versions.extend(
                unused.map(|version| (version.at, version.number, version.bytes, key.clone())),
            );
        }
        // Across all files the newest unused versions stay, as far as the totals allow.
        unused_versions.sort();
        let mut total_bytes = 0;
        for (count, (_, number, bytes, key)) in unused_versions.into_iter().rev().enumerate() {
            total_bytes += bytes;
            if total_bytes > MAX_TOTAL_BYTES || count >= retick_library::files::MAX_ENTRIES {
                self.items
                    .entry(key)
                    .or_default()
                    .versions
                    .retain(|version| version.number != number);
            }
        }
        self.items.retain(|_, item| {
            !item.versions.is_empty() || item.in_folder.is_some() || item.refused.is_some()
        });
    }

    pub fn hashes(&self) -> BTreeSet<&str> {
        self.items
            .values()
            .flat_map(|item| &item.versions)
            .map(|version| version.hash.as_str())
            .collect()
    }
}

impl VersionFolder {
    pub fn new(data: &Path) -> Self {
        Self(data.join(VERSIONS))
    }

    pub fn load(&self) -> Result<Ledger, FileError> {
        let path = self.ledger_path();
        // The ledger is written before any version, so versions without one mean that it has been
        // lost.
        let mut entries = fs::read_dir(&self.0).into_iter().flatten().flatten();
        let has_versions =
            entries.any(|entry| entry.file_name().to_string_lossy().parse::<ContentHash>().is_ok());
        if !path.exists() && !has_versions {
            return Ok(Ledger::default());
        }
        let refuse = |why: &dyn std::fmt::Display| {
            FileError::new(
                path.display(),
                format_args!(
                    "{why}; restore the file, or move its folder away to start without uploads"
                ),
            )
        };
        let bytes = fs::read(&path).map_err(|error| refuse(&error))?;
        let Versioned { version } =
            serde_json::from_slice(&bytes).map_err(|error| refuse(&error))?;
        check_version(version, FORMAT).map_err(|why| refuse(&why))?;
        let LedgerJson { changes, off, items, .. } =
            serde_json::from_slice(&bytes).map_err(|error| refuse(&error))?;
        let ledger = Ledger { changes, off, items: items.into_iter().collect() };
        // Hashes become file names, so no other text may pass for one.
        for hash in ledger.hashes() {
            hash.parse::<ContentHash>().map_err(|error| refuse(&error))?;
        }
        Ok(ledger)
    }

    /// Writes the new files and then the ledger, and only then deletes what it no longer names.
    pub fn save<'a>(
        &self,
        old: &Ledger,
        new: &Ledger,
        files: impl Iterator<Item = &'a File>,
    ) -> io::Result<()> {
        self.check(old)?;
        // `load` takes versions without a ledger for a loss, so there must be one before them.
        if !self.ledger_path().exists() {
            self.write(old)?;
        }
        for (hash, bytes) in files.filter_map(|file| file.hashed().ok()) {
            write_durably(&self.0.join(hash.to_string()), &bytes)?;
        }
        self.write(new)?;
        for hash in old.hashes().difference(&new.hashes()) {
            let _ = fs::remove_file(self.0.join(hash));
        }
        Ok(())
    }

    fn write(&self, ledger: &Ledger) -> io::Result<()> {
        let items = ledger.items.clone().into_iter().collect();
        let written =
            LedgerJson { version: FORMAT, changes: ledger.changes, off: ledger.off.clone(), items };
        write_durably(&self.ledger_path(), &serde_json::to_vec(&written)?)
    }

    /// Makes sure that the uploads which a ledger names are still on the disk, as a restart would
    /// need them.
    pub fn check(&self, ledger: &Ledger) -> io::Result<()> {
        let mut in_use = ledger.items.values().filter_map(Item::in_use);
        let has_uploads = in_use.any(|version| version.source == Source::Upload);
        let is_there = fs::metadata(self.ledger_path()).is_ok_and(|file| file.len() > 0);
        // Without uploads or switches, a restart would find all that is in use in the folders.
        if is_there || (!has_uploads && ledger.off.is_empty()) {
            return Ok(());
        }
        Err(io::Error::other(format!("{VERSIONS}/ledger.json has been deleted or emptied")))
    }

    pub fn files_in_use(&self, ledger: &Ledger, limits: &Limits) -> Files {
        let read = |(key, item): (&Key, &Item)| {
            Some((key.clone(), self.read(key, item.in_use()?, limits)))
        };
        Files { by_key: ledger.items.iter().filter_map(read).collect(), skipped: Vec::new() }
    }

    /// Reads a kept version. If it is missing or damaged, the file holds that error.
    pub fn read(&self, key: &Key, version: &Version, limits: &Limits) -> File {
        let file = File::read(&self.0.join(&version.hash), key.role, limits);
        let why = match (&file.bytes, file.hash) {
            (Err(error), _) => error.to_string(),
            (_, Some(hash)) if hash.to_string() != version.hash => {
                format!("{} is damaged", file.origin)
            }
            _ => return File { origin: version.origin.clone(), ..file },
        };
        File::new(
            version.origin.clone(),
            Err(FileError::new(format_args!("version {} of {key}", version.number), why)),
        )
    }

    fn ledger_path(&self) -> PathBuf {
        self.0.join("ledger.json")
    }
}
