//! What the admin is shown of the library.

use std::collections::{BTreeMap, BTreeSet};

use retick_library::files::{Files, Key, Role};
use retick_library::pack::PackManifest;
use serde::{Deserialize, Serialize};

use super::ledger::Version;
use super::state::RegistryState;

#[derive(Default)]
pub struct Inventory {
    pub files: Vec<FileEntry>,
    pub variants: Vec<VariantEntry>,
    /// What is wrong with the folders, or with files that are in use.
    pub problems: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FileEntry {
    #[serde(flatten)]
    pub key: Key,
    /// `version`, `pack`, `built-in`, or nothing if it is not in use.
    #[serde(skip)]
    pub using: Option<&'static str>,
    pub active: Option<u32>,
    /// The pack that has a file of this name.
    pub pack: Option<String>,
    /// Newest first.
    pub versions: Vec<Version>,
    pub can_revert: bool,
    /// The version that Restore brings back, while none is in use.
    pub restores: Option<u32>,
    /// Why the folder's change to it has not been taken.
    pub refused: Option<String>,
    /// Of a script: its world, and the hash by which matches know it.
    pub kind: Option<String>,
    pub hash: Option<String>,
    pub used_by: Vec<String>,
    pub label: Option<PackManifest>,
}

#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct VariantEntry {
    pub name: String,
    pub title: String,
    pub on: bool,
    pub scripts: Vec<String>,
    pub maps: Vec<String>,
    pub problem: Option<String>,
}

/// Lists the files and variants. It compiles any script that has not been compiled yet.
pub fn take(state: &RegistryState) -> Inventory {
    let RegistryState { library, ledger, waiting, folder_problems, .. } = state;
    let variants = library.offered().map(|(name, variant)| {
        let working = variant.as_ref().ok();
        VariantEntry {
            name: name.clone(),
            title: working.map_or(name.as_str(), |variant| variant.title()).into(),
            on: !ledger.off.contains(name),
            scripts: working
                .iter()
                .flat_map(|variant| variant.script_uses())
                .map(|used| used.name.clone())
                .collect(),
            maps: working
                .iter()
                .flat_map(|variant| variant.maps())
                .map(|map| map.name.clone())
                .collect(),
            problem: variant.as_ref().err().map(ToString::to_string),
        }
    });
    let variants: Vec<_> = variants.collect();
    let scripts: BTreeMap<_, _> = library.compiled().collect();

    let builtin = &Files::builtin().by_key;
    let packs = library.given().of_role(Role::Pack).filter_map(|(name, _)| library.pack(name));
    let packed = packs.flat_map(|pack| pack.files.by_key.keys());
    let kept =
        ledger.items.iter().filter(|(_, item)| !item.versions.is_empty()).map(|(key, _)| key);
    let keys: BTreeSet<_> =
        builtin.keys().chain(packed).chain(kept).chain(waiting.keys()).collect();
    let entry = |key: &Key| {
        let item = ledger.items.get(key);
        let pack = library.pack_with(key).cloned();
        let active = item.and_then(|item| item.active);
        // In order of precedence.
        let sources = [
            ("version", active.is_some()),
            ("pack", pack.is_some()),
            ("built-in", builtin.contains_key(key)),
        ];
        let script = scripts.get(&key.name).filter(|_| key.role == Role::Script);
        let uses = |variant: &&VariantEntry| match key.role {
            Role::Script => variant.scripts.contains(&key.name),
            Role::Map => variant.maps.contains(&key.name),
            _ => false,
        };
        FileEntry {
            key: key.clone(),
            using: sources.into_iter().find_map(|(source, has_it)| has_it.then_some(source)),
            active,
            pack,
            versions: item.iter().flat_map(|item| item.versions.iter().rev()).cloned().collect(),
            can_revert: state.revert_target(key).is_some(),
            restores: item.and_then(|item| item.to_restore()),
            refused: waiting.get(key).map(|waiting| waiting.why.clone()),
            kind: script.map(|script| format!("{:?}", script.kind).to_lowercase()),
            hash: script.map(|script| script.hash.to_string()),
            used_by: variants.iter().filter(uses).map(|variant| variant.name.clone()).collect(),
            label: library
                .pack(&key.name)
                .filter(|_| key.role == Role::Pack)
                .map(|pack| pack.label.clone()),
        }
    };
    let files = keys.into_iter().map(entry).collect();
    let problems =
        folder_problems.iter().chain(&library.problems()).map(ToString::to_string).collect();
    Inventory { files, variants, problems }
}
