//! The queries that a server needs in order to try out and apply changes to a library.

use std::collections::BTreeSet;
use std::sync::Arc;

use retick_core::toml_file::FileError;
use retick_script::{Candidate, Script};
use retick_sim::{Launch, NamedFile, ScriptUse};

use crate::files::{Files, Key, Role};
use crate::pack::Pack;
use crate::{Library, Variant};

impl Library {
    /// A library of other files, with the variants in `off` switched off. It reuses the compiled
    /// scripts and unpacked packs of this one.
    #[doc(hidden)]
    pub fn revised(&self, given: Files, off: BTreeSet<String>) -> Self {
        Self { off, ..Self::new(&self.engine, given, Some(self)) }
    }

    /// The files from folders or uploads, without the built-in ones.
    #[doc(hidden)]
    pub fn given(&self) -> &Files {
        &self.given
    }

    /// Why a file cannot be loaded, leaving aside the files that it refers to.
    #[doc(hidden)]
    pub fn flaw(&self, key: &Key) -> Option<FileError> {
        let name = &key.name;
        match key.role {
            Role::Asset => self.assets.get(name)?.clone().err(),
            Role::Tileset => self.file(key)?.bytes.clone().err(),
            Role::Map => {
                // A map may come to a server before its tileset does.
                let file = self.map_files.get(name).filter(|file| !file.is_part_at_fault)?;
                file.map.clone().err()
            }
            Role::Script => self.compile(self.scripts.get(name)?).err(),
            Role::Variant => self.variant_files.get(name)?.bytes.clone().err(),
            Role::Pack => {
                let keys = self.pack(name)?.files.by_key.keys();
                keys.filter(|key| !self.may_be_stray(key)).find_map(|key| self.flaw(key))
            }
        }
    }

    /// The tilesets, templates and images that a map is made of, or why it cannot be loaded.
    #[doc(hidden)]
    pub fn map_parts(&self, name: &str) -> Result<&[Key], FileError> {
        let Some(file) = self.map_files.get(name) else { return Ok(&[]) };
        file.map.clone().map(|_| &file.parts[..])
    }

    /// The packs that cannot be read, clash with another or lack something.
    #[doc(hidden)]
    pub fn bad_packs(&self) -> impl Iterator<Item = (&String, FileError)> {
        self.packs.names().filter_map(|name| Some((name, self.pack_flaw(name)?)))
    }

    /// A pack by the name of its file, if it could be opened.
    #[doc(hidden)]
    pub fn pack(&self, name: &str) -> Option<&Arc<Pack>> {
        self.packs.get(name)?.as_ref().ok()
    }

    /// The pack that has this file, even if a loose file replaces it.
    #[doc(hidden)]
    pub fn pack_with(&self, key: &Key) -> Option<&String> {
        self.packs
            .names()
            .find(|name| self.pack(name).is_some_and(|pack| pack.files.by_key.contains_key(key)))
    }

    /// The given file that is this one or holds it. There is none for a built-in file.
    #[doc(hidden)]
    pub fn provider(&self, key: &Key) -> Option<Key> {
        if self.given.by_key.contains_key(key) {
            return Some(key.clone());
        }
        Some(Key::new(Role::Pack, self.pack_with(key)?))
    }

    #[doc(hidden)]
    pub fn has_variant_file(&self, name: &str) -> bool {
        self.variant_files.contains_key(name)
    }

    /// The scripts that compile, by name.
    #[doc(hidden)]
    pub fn compiled(&self) -> impl Iterator<Item = (&String, Arc<Script>)> {
        self.scripts.iter().filter_map(|(name, file)| Some((name, self.compile(file).ok()?)))
    }
}

impl Variant {
    /// A launch to plan a swap with: this variant's scripts and settings, on its own version of the
    /// running match's map. It has no players.
    #[doc(hidden)]
    pub fn launch_like(&self, running: &Launch) -> Launch {
        let own = self.maps.iter().find(|map| map.name == running.map.name);
        let mut launch = self.template.clone();
        launch.map =
            NamedFile::new(&running.map.name, own.map_or(running.map.hash, |map| map.hash));
        launch
    }

    /// A game of each line-up, on one map or another, to try a scoring script on.
    #[doc(hidden)]
    pub fn sample_games(&self) -> impl Iterator<Item = Candidate> {
        self.line_ups.iter().zip(self.maps.iter().cycle()).map(|(line_up, map)| Candidate {
            variant: self.name().into(),
            mod_name: self.mod_name.clone(),
            mode: line_up.mode,
            players: line_up.seats() as u32,
            map: map.name.clone(),
            map_tags: map.tags.clone(),
        })
    }

    /// The assets that its scripts declare.
    #[doc(hidden)]
    pub fn asset_keys(&self) -> impl Iterator<Item = Key> {
        self.template.assets.iter().map(|asset| Key::new(Role::Asset, &asset.name))
    }

    /// The variant script, and then the ability scripts.
    #[doc(hidden)]
    pub fn script_uses(&self) -> &[ScriptUse] {
        &self.template.scripts
    }
}
