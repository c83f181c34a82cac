//! Wrapping a core module, which is what most compilers produce, as a component.

use std::collections::BTreeSet;

use retick_assets::WIT;
use retick_core::text::printable;
use wasmparser::{Parser, Payload};
use wit_component::{ComponentEncoder, StringEncoding};

use crate::inspect::{VERSION, foreign_import, interface, validate};
use crate::wasi::SeekError;
use crate::{ScriptError, wasi};

/// Whether a file is a core module. A page only gets scripts that a server has wrapped, so its
/// download leaves out the code for that.
pub fn can_wrap(file: &[u8]) -> bool {
    cfg!(not(target_family = "wasm")) && Parser::is_core_wasm(file)
}

/// Wraps a module whose imports and exports follow the canonical ABI. It need not embed any WIT,
/// and it may import WASI preview 1.
///
/// A save names its scripts by the hash of the result. So whatever changes those bytes must keep a
/// way to make the old ones, as [`earlier_component`] does.
pub fn wrap(module: &[u8]) -> Result<Vec<u8>, ScriptError> {
    wrap_with(module, SeekError::CannotSeek)
}

/// The component that version 0.1.0 made of a file, if it differs from today's. Saves from then
/// name it, and do not hold it.
pub fn earlier_component(file: &[u8]) -> Option<Vec<u8>> {
    if !can_wrap(file) {
        return None;
    }
    let imports = Parser::new(0).parse_all(file).find_map(|payload| match payload {
        Ok(Payload::ImportSection(imports)) => Some(imports),
        _ => None,
    })?;
    let mut imports = imports.into_imports().map_while(Result::ok);
    if !imports.any(|import| import.module == wasi::MODULE && wasi::SEEKING.contains(&import.name))
    {
        return None;
    }
    wrap_with(file, SeekError::BadDescriptor).ok()
}

fn wrap_with(module: &[u8], seek_error: SeekError) -> Result<Vec<u8>, ScriptError> {
    let types = validate(module)?;
    let mut has_wit = false;
    let mut has_wasi = false;
    let mut is_command = false;
    let mut imports = BTreeSet::new();
    let mut exports = BTreeSet::new();
    let mut version = VERSION;
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::CustomSection(section) => {
                has_wit |= section.name().starts_with("component-type")
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    let import = import?;
                    match interface(import.module)? {
                        Some(name) => _ = imports.insert(name),
                        None if import.module == wasi::MODULE => has_wasi = true,
                        None => {
                            return Err(foreign_import(&format!(
                                "{}.{}",
                                import.module, import.name
                            )));
                        }
                    }
                }
            }
            Payload::ExportSection(section) => {
                for export in section {
                    let name = export?.name;
                    is_command |= name == "_start";
                    // The canonical ABI names an export `INTERFACE#FUNCTION`.
                    let owner = name.split('#').next().unwrap_or(name);
                    if let Some(name) = interface(owner)? {
                        exports.insert(name);
                        version = plain_version(owner).unwrap_or(version);
                    }
                }
            }
            _ => {}
        }
    }
    if is_command {
        return Err(ScriptError::Foreign(
            "it is a program, as it exports `_start`. Build it as a library, with \
             `-buildmode=c-shared` (Go), `-mexec-model=reactor` (C) or the crate type `cdylib` \
             (Rust)"
                .into(),
        ));
    }
    if exports.is_empty() {
        let example = format!("retick:rules/systems@{VERSION}#run");
        return Err(ScriptError::Foreign(format!(
            "it exports nothing of retick:rules, such as `{example}`"
        )));
    }

    let mut module =
        if has_wasi { wasi::answer(module, &types, seek_error)? } else { module.to_vec() };
    if has_wit {
        // Its own WIT describes its imports and exports. Ours need only add what WASI calls.
        imports = BTreeSet::new();
        exports = BTreeSet::new();
        version = VERSION;
    }
    if has_wasi {
        imports.extend(wasi::INTERFACES);
    }
    // The encoder asserts on some malformed WIT sections.
    let encoded = std::panic::catch_unwind(move || {
        if has_wasi || !has_wit {
            embed_world(&mut module, version, &imports, &exports)?;
        }
        ComponentEncoder::default()
            .module(&module)
            .and_then(|mut encoder| encoder.encode())
            .map_err(contract_error)
    });
    encoded.map_err(|_| ScriptError::Invalid("its embedded WIT is damaged".into()))?
}

/// The version in the name of an interface, if it is numbers alone.
fn plain_version(name: &str) -> Option<&str> {
    let (_, version) = name.split_once('@')?;
    version.split('.').all(|part| part.parse::<u32>().is_ok()).then_some(version)
}

/// Adds a world with these interfaces of the contract. Exports are found by their exact names, so
/// the contract takes the version that the module was built for.
fn embed_world(
    module: &mut Vec<u8>,
    version: &str,
    imports: &BTreeSet<&str>,
    exports: &BTreeSet<&str>,
) -> Result<(), ScriptError> {
    let mut sources = wit_parser::SourceMap::new();
    for file in WIT.files() {
        let source = file.contents_utf8().unwrap_or_default();
        sources.push(
            file.path(),
            source.replace(&format!("rules@{VERSION};"), &format!("rules@{version};")),
        );
    }
    let mut resolve = wit_parser::Resolve::new();
    let contract = resolve
        .push_group(sources.parse().map_err(|(_, error)| contract_error(error))?)
        .map_err(contract_error)?;
    let mut world = String::new();
    for (direction, names) in [("import", imports), ("export", exports)] {
        for name in names {
            if !resolve.packages[contract].interfaces.contains_key(*name) {
                return Err(contract_error(format_args!(
                    "retick:rules has no interface `{name}` to {direction}"
                )));
            }
            // `%` lets a name be a keyword of WIT.
            world += &format!("{direction} retick:rules/%{name}@{version};");
        }
    }
    let package = format!("package retick:wrapped; world module {{ {world} }}");
    let package = resolve.push_source("module.wit", &package).map_err(contract_error)?;
    let world = resolve.select_world(&[package], None).map_err(contract_error)?;
    wit_component::embed_component_metadata(module, &resolve, world, StringEncoding::UTF8)
        .map_err(contract_error)
}

fn contract_error(error: impl std::fmt::Display) -> ScriptError {
    ScriptError::Foreign(printable(&format!("{error:#}"), 1000))
}
