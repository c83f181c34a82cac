//! Reading the types of a module's exports, and counting its imports.

use std::collections::HashMap;

use wasm_encoder::{FuncType, ValType};
use wasmparser::{ExternalKind, Parser, Payload, Result, TypeRef};

/// What a module declares. The lists are by index, so imports come first.
#[derive(Default)]
pub struct Survey<'a> {
    pub types: Vec<wasmparser::FuncType>,
    pub imported_functions: u32,
    pub imported_globals: u32,
    /// The index of each one's type.
    functions: Vec<u32>,
    globals: Vec<wasmparser::ValType>,
    exports: HashMap<&'a str, (ExternalKind, u32)>,
}

impl<'a> Survey<'a> {
    pub fn of(module: &'a [u8]) -> Result<Self> {
        let mut survey = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            survey.read(payload?)?;
        }
        Ok(survey)
    }

    pub fn function_type(&self, export: &str) -> Option<FuncType> {
        let (ExternalKind::Func, index) = *self.exports.get(export)? else { return None };
        self.types[self.functions[index as usize] as usize].clone().try_into().ok()
    }

    pub fn global_type(&self, export: &str) -> Option<ValType> {
        let (ExternalKind::Global, index) = *self.exports.get(export)? else { return None };
        self.globals[index as usize].try_into().ok()
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                self.types = types.into_iter_err_on_gc_types().collect::<Result<_>>()?;
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    match import?.ty {
                        TypeRef::Func(ty) => self.functions.push(ty),
                        TypeRef::Global(ty) => self.globals.push(ty.content_type),
                        _ => {}
                    }
                }
                self.imported_functions = self.functions.len() as u32;
                self.imported_globals = self.globals.len() as u32;
            }
            Payload::FunctionSection(types) => {
                for ty in types {
                    self.functions.push(ty?);
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    self.globals.push(global?.ty.content_type);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    self.exports.insert(export.name, (export.kind, export.index));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
