//! Maps that were saved by the editor Tiled.
//!
//! Each becomes an ordinary map's file, and some assets from which pages draw it. So a launch, a
//! recording and a page's own peer know nothing of Tiled.
//!
//! ```text
//!   xml ──┐                                        ┌─► ground ───► the map's TOML
//!         ├─► element ─► guard ─► the crate `tiled` ┤
//!   json ─┘                                        └─► picture ──► `_map.tiles` and images
//! ```

mod cells;
mod element;
mod ground;
mod guard;
mod json;
mod layers;
mod picture;
mod xml;

use std::collections::BTreeMap;
use std::io::{self, Cursor};
use std::path::Path;
use std::sync::Arc;

use retick_core::content::ContentHash;
use retick_core::text::{decode, is_plain_name, printable};
use retick_core::toml_file::{FileError, fold_name};

use crate::files::{File, Files, Key, Role};
use element::Element;
use guard::Guard;

/// The work that all the maps of a library may take, counted in bytes read and in tiles. A small
/// file can unpack to a large map, so the limits on files alone would not bound it.
const MAX_LIBRARY_WORK: usize = 128 << 20;

/// What the crate is told that the map is called. No file of a library can have this name.
const MAP_NAME: &str = "<map>";

/// A map in our own terms.
pub struct Converted {
    pub toml: String,
    /// Its own assets, by name. There are none if it has nothing to draw.
    pub assets: Vec<(String, ContentHash, Arc<[u8]>)>,
}

/// The result of converting a map.
pub struct Conversion {
    pub map: Result<Converted, FileError>,
    /// The tilesets, templates and images that it has used.
    pub parts: Vec<Key>,
    /// Whether it has failed because one of those is missing or broken.
    pub is_part_at_fault: bool,
}

/// Converts the maps of one library.
pub struct Converter<'a> {
    files: &'a Files,
    work_left: usize,
}

/// What is wrong with a file.
#[derive(Debug)]
struct Problem {
    line: Option<usize>,
    why: String,
}

/// The conversion of one map.
struct Job<'a, 'b> {
    files: &'a Files,
    map: &'a File,
    guard: Guard<'b>,
    /// What the crate is given for each file, by [`part_name`].
    documents: BTreeMap<String, String>,
    parts: Vec<Key>,
    is_part_at_fault: bool,
}

/// The extension that suits a map's file, if it is Tiled's. TOML can begin with neither `<` nor `{`.
pub fn extension_of(bytes: &[u8]) -> Option<&'static str> {
    // This passes over a byte order mark, and the zeros of UTF-16.
    match bytes.iter().find(|byte| byte.is_ascii_graphic())? {
        b'<' => Some("tmx"),
        b'{' => Some("tmj"),
        _ => None,
    }
}

impl<'a> Converter<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, work_left: MAX_LIBRARY_WORK }
    }

    pub fn convert(&mut self, map: &'a File) -> Conversion {
        let mut job = Job {
            files: self.files,
            map,
            guard: Guard::new(&mut self.work_left),
            documents: BTreeMap::new(),
            parts: Vec::new(),
            is_part_at_fault: false,
        };
        let map = job.run();
        Conversion { map, parts: job.parts, is_part_at_fault: job.is_part_at_fault }
    }
}

impl<'a> Job<'a, '_> {
    fn run(&mut self) -> Result<Converted, FileError> {
        let origin = &self.map.origin;
        self.prepare(MAP_NAME.into(), self.map, "map")?;
        let map = self.parse()?;
        let layers = layers::flatten(&map);
        let toml = ground::to_toml(&map, &layers).map_err(|problem| problem.at(origin))?;
        let picture = picture::draw(&map, &layers).map_err(|problem| problem.at(origin))?;
        let mut assets = Vec::new();
        for sheet in picture.sheets() {
            let (hash, bytes) = self.part(&sheet.source)?.hashed()?;
            assets.push((sheet.name.clone(), hash, bytes));
        }
        if !assets.is_empty() {
            let (name, bytes) = picture.to_asset();
            assets.push((name, ContentHash::of(&bytes), bytes));
        }
        Ok(Converted { toml, assets })
    }

    /// Checks a file and those that it refers to. The guard lets a map refer to templates and
    /// tilesets, and a template only to a tileset, so this cannot go round in a circle.
    fn prepare(&mut self, name: String, file: &File, tag: &str) -> Result<(), FileError> {
        let bytes = file.bytes.clone()?;
        let checked = self.guard.spend(bytes.len()).and_then(|()| read(&bytes, tag));
        let checked = checked.and_then(|root| self.guard.check(root, tag));
        let checked = checked.map_err(|problem| problem.at(&file.origin))?;
        self.documents.insert(name, checked.root.to_xml());
        for (name, tag) in checked.references {
            if self.documents.contains_key(&name) {
                continue;
            }
            let part = self.part(&name)?;
            self.prepare(name, part, tag).inspect_err(|_| self.is_part_at_fault = true)?;
        }
        Ok(())
    }

    fn parse(&self) -> Result<tiled::Map, FileError> {
        let read = |path: &Path| {
            let document =
                self.documents.get(&*path.to_string_lossy()).ok_or(io::ErrorKind::NotFound)?;
            Ok::<_, io::Error>(Cursor::new(document.as_bytes()))
        };
        let map = tiled::Loader::with_reader(read).load_tmx_map(MAP_NAME);
        map.map_err(|error| Problem::new(error).at(&self.map.origin))
    }

    /// Finds a file by its name alone, since packs and uploads keep no folders.
    fn part(&mut self, name: &str) -> Result<&'a File, FileError> {
        let keys = [Role::Tileset, Role::Asset].map(|role| Key::new(role, name));
        let Some((key, file)) = keys.iter().find_map(|key| self.files.by_key.get_key_value(key))
        else {
            self.is_part_at_fault = true;
            let why = if is_plain_name(name, 64) {
                "which is in no folder named `maps`, `tilesets` or `assets`"
            } else {
                "whose name may have only 64 letters, digits, spaces, `-`, `_` and `.`"
            };
            return Err(Problem::new(format_args!("it needs `{name}`, {why}")).at(&self.map.origin));
        };
        self.parts.push(key.clone());
        if let Err(error) = &file.bytes {
            self.is_part_at_fault = true;
            return Err(error.clone());
        }
        Ok(file)
    }
}

impl Problem {
    fn new(why: impl ToString) -> Self {
        Self { line: None, why: why.to_string() }
    }

    fn at(self, origin: &str) -> FileError {
        let why = printable(&self.why, 500);
        match self.line {
            Some(line) => FileError::new(format_args!("{origin}:{line}"), why),
            None => FileError::new(origin, why),
        }
    }
}

fn read(bytes: &[u8], tag: &str) -> Result<Element, Problem> {
    let text = decode(bytes).map_err(Problem::new)?;
    match text.trim_start().chars().next() {
        Some('<') => xml::read(&text),
        Some('{') => json::read(&text, tag),
        Some(_) => {
            Err(Problem::new("this is neither XML nor JSON, as it begins with no `<` or `{`"))
        }
        None => Err(Problem::new("the file is empty")),
    }
}

/// The name under which a library has the file at a path, which may have been written on Windows.
fn part_name(source: &str) -> String {
    fold_name(source.rsplit(['/', '\\']).next().unwrap_or(source)).replace(' ', "-")
}
