//! A map's file, in TOML or from Tiled, and what a library makes of it.

use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_core::toml_file::FileError;
use retick_sim::{Map, NamedFile};

use crate::Loaded;
use crate::files::{File, Key};
use crate::tiled::{Conversion, Converted, Converter};

pub(crate) struct MapFile {
    pub map: Loaded<Map>,
    /// The assets from which pages draw it.
    pub assets: Vec<NamedFile>,
    /// The tilesets, templates and images that it is made of.
    pub parts: Vec<Key>,
    /// Whether it fails only because one of those is missing or broken.
    pub is_part_at_fault: bool,
    /// What messages call the TOML, which for a Tiled map is not the modder's file.
    toml_origin: String,
}

impl MapFile {
    /// Reads a map, and adds all that a launch on it needs to `content`.
    pub fn load<'a>(
        name: &str,
        file: &'a File,
        converter: &mut Converter<'a>,
        content: &mut Content,
    ) -> Self {
        let mut assets = Vec::new();
        let mut parts = Vec::new();
        let mut is_part_at_fault = false;
        let mut toml_origin = file.origin.clone();
        let mut toml = file.bytes.clone();
        if file.is_tiled() && toml.is_ok() {
            let converted;
            Conversion { map: converted, parts, is_part_at_fault } = converter.convert(file);
            toml_origin += " (as TOML)";
            toml = converted.map(|Converted { toml, assets: own }| {
                for (name, hash, bytes) in own {
                    assets.push(NamedFile::new(&name, content.insert_hashed(hash, bytes)));
                }
                toml.into_bytes().into()
            });
        }
        let map = toml.and_then(|toml| {
            content.insert_hashed(ContentHash::of(&toml), toml.clone());
            Map::parse(name, &toml_origin, &toml).map(Arc::new)
        });
        Self { map, assets, parts, is_part_at_fault, toml_origin }
    }

    /// Why a map that loads should be refused as a new file.
    pub fn objection(&self, content: &Content) -> Option<FileError> {
        let map = self.map.as_ref().ok()?;
        map.validate(&self.toml_origin, content.get(map.hash)?).err()
    }
}
