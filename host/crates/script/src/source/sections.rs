//! Sources as WebAssembly's custom sections.
//!
//! A script that was made from source has them, so that a fault can show its lines. A module with
//! nothing else is how a library holds several files as one, and how a server keeps its versions.

use wasm_encoder::{CustomSection, Module};
use wasmparser::{BinaryReader, Parser};

use super::{Product, Sources};
use crate::explanation::SourceTexts;

/// It comes first, and holds the word for the product. Its name has the format's version.
const HEADER: &str = "retick:sources-1";
/// These go on with a file's path, and hold its text.
const ENTRY: &str = "retick:entry:";
const FILE: &str = "retick:file:";

const PRODUCTS: [(Product, &str); 4] = [
    (Product::Ability, "ability"),
    (Product::Variant, "variant"),
    (Product::Scoring, "scoring"),
    (Product::Tests, "tests"),
];

impl Sources {
    /// All of them as one file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut module = Module::new();
        for section in self.sections() {
            module.section(&section);
        }
        module.finish()
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave. Any other file gives `None`.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        if !Parser::is_core_wasm(bytes) {
            return None;
        }
        read(bytes)
    }

    pub(super) fn sections(&self) -> Vec<CustomSection<'_>> {
        let product = PRODUCTS.iter().find(|(product, _)| Some(*product) == self.product);
        let word = product.map_or("", |(_, word)| word);
        let mut sections =
            vec![CustomSection { name: HEADER.into(), data: word.as_bytes().into() }];
        for (path, text) in &self.texts {
            let prefix = if self.entries.contains(path) { ENTRY } else { FILE };
            let name = format!("{prefix}{path}").into();
            sections.push(CustomSection { name, data: text.as_bytes().into() });
        }
        sections
    }
}

/// Whether this is a component that a host has made from source.
pub fn is_joined(file: &[u8]) -> bool {
    Parser::is_component(file) && custom_sections(file).any(|(name, _)| name == HEADER)
}

/// The source files that a component was made from, if any.
pub fn texts_of(component: &[u8]) -> SourceTexts {
    read(component).map(|sources| sources.texts).unwrap_or_default()
}

/// The sections may come from anywhere, so they meet the same checks as files do.
fn read(file: &[u8]) -> Option<Sources> {
    let mut sections = custom_sections(file).skip_while(|(name, _)| *name != HEADER);
    let (_, word) = sections.next()?;
    let product = PRODUCTS.iter().find(|(_, known)| known.as_bytes() == word);
    let mut sources =
        Sources { product: product.map(|(product, _)| *product), ..Sources::default() };
    for (name, text) in sections {
        if let Some(path) = name.strip_prefix(ENTRY) {
            sources.add_entry(path, text).ok()?;
        } else if let Some(path) = name.strip_prefix(FILE) {
            sources.add(path, text).ok()?;
        }
    }
    Some(sources)
}

/// The name and the data of each outermost custom section, up to any damage.
fn custom_sections(file: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    // After the 8-byte header, each section is an id, a size and that many bytes.
    let mut reader = BinaryReader::new(file.get(8..).unwrap_or_default(), 8);
    let sections =
        std::iter::from_fn(move || Some((reader.read_u8().ok()?, reader.read_reader().ok()?)));
    sections.filter(|(id, _)| *id == 0).filter_map(|(_, mut section)| {
        let name = section.read_string().ok()?;
        Some((name, section.read_bytes(section.bytes_remaining()).ok()?))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sources_come_back_as_they_were() {
        let mut sources = Sources { product: Some(Product::Variant), ..Sources::default() };
        sources.add_entry("src/main.lua", b"return require('caf\xc3\xa9')").unwrap();
        sources.add("src/café.lua", b"").unwrap();
        let bytes = sources.to_bytes();
        assert_eq!(Sources::from_bytes(&bytes), Some(sources));
        assert!(!is_joined(&bytes));
        assert_eq!(Sources::from_bytes(&Module::new().finish()), None);
    }
}
