//! Finding the state that a core module defines: its memories and its mutable globals.

use std::collections::BTreeSet;

use wasmparser::{
    ConstExpr, ElementItems, ExternalKind, FunctionBody, Operator, Parser, Payload, Result,
    TypeRef, ValType,
};

/// What a snapshot needs to know of a module. Numbers are indexes in the module.
#[derive(Default)]
pub struct ModuleState {
    /// The memories that it defines.
    pub memories: Vec<u32>,
    /// The mutable globals that it defines.
    pub mutable_globals: Vec<MutableGlobal>,
    /// How many globals it imports and defines.
    pub global_count: usize,
    /// The globals, imported ones too, that its code can set after its start function has run.
    pub assigned_globals: BTreeSet<u32>,
}

pub struct MutableGlobal {
    pub index: u32,
    /// How many 64-bit slots it takes in a snapshot.
    pub slots: usize,
}

/// One pass over a module.
#[derive(Default)]
struct Survey {
    state: ModuleState,
    imported_memories: u32,
    /// The index of the next function whose code comes.
    next_function: u32,
    start: Option<u32>,
    /// What the start function sets. It counts only if that function can run again.
    assigned_at_start: BTreeSet<u32>,
    /// The functions that are called, exported or put in a table.
    used_functions: BTreeSet<u32>,
}

impl ModuleState {
    pub fn of(module: &[u8]) -> Result<Self> {
        let mut survey = Survey::default();
        for payload in Parser::new(0).parse_all(module) {
            survey.section(payload?)?;
        }
        if survey.start.is_some_and(|start| survey.used_functions.contains(&start)) {
            survey.state.assigned_globals.append(&mut survey.assigned_at_start);
        }
        Ok(survey.state)
    }
}

impl Survey {
    fn section(&mut self, payload: Payload<'_>) -> Result<()> {
        match payload {
            // Imports come first in each index space, so the module's own items come after them.
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    match import?.ty {
                        TypeRef::Func(_) => self.next_function += 1,
                        TypeRef::Global(_) => self.state.global_count += 1,
                        TypeRef::Memory(_) => self.imported_memories += 1,
                        _ => {}
                    }
                }
            }
            Payload::MemorySection(memories) => {
                let first = self.imported_memories;
                self.state.memories.extend(first..first + memories.count());
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    if global.ty.mutable {
                        let index = self.state.global_count as u32;
                        let slots = if global.ty.content_type == ValType::V128 { 2 } else { 1 };
                        self.state.mutable_globals.push(MutableGlobal { index, slots });
                    }
                    self.state.global_count += 1;
                    self.constant(&global.init_expr)?;
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.used_functions.insert(export.index);
                    }
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(segments) => {
                for segment in segments {
                    self.elements(segment?.items)?;
                }
            }
            Payload::CodeSectionEntry(body) => self.code(&body)?,
            _ => {}
        }
        Ok(())
    }

    fn elements(&mut self, items: ElementItems<'_>) -> Result<()> {
        match items {
            ElementItems::Functions(functions) => {
                for function in functions {
                    self.used_functions.insert(function?);
                }
            }
            ElementItems::Expressions(_, expressions) => {
                for expression in expressions {
                    self.constant(&expression?)?;
                }
            }
        }
        Ok(())
    }

    /// Code can take a reference only to a function that is named outside of code, as here.
    fn constant(&mut self, expression: &ConstExpr<'_>) -> Result<()> {
        for operator in expression.get_operators_reader() {
            if let Operator::RefFunc { function_index } = operator? {
                self.used_functions.insert(function_index);
            }
        }
        Ok(())
    }

    fn code(&mut self, body: &FunctionBody<'_>) -> Result<()> {
        let assigned = if self.start == Some(self.next_function) {
            &mut self.assigned_at_start
        } else {
            &mut self.state.assigned_globals
        };
        for operator in body.get_operators_reader()? {
            match operator? {
                Operator::GlobalSet { global_index } => _ = assigned.insert(global_index),
                Operator::Call { function_index } | Operator::ReturnCall { function_index }
                    if self.start == Some(function_index) =>
                {
                    self.used_functions.insert(function_index);
                }
                _ => {}
            }
        }
        self.next_function += 1;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_only_the_start_function_sets_is_not_assigned() {
        let assigned = |fields: &str| {
            let module = format!(
                r#"(module (import "a" "b" (func)) (import "a" "c" (global (mut i32)))
                    (global (mut i32) (i32.const 0))
                    (func (global.set 0 (i32.const 1)))
                    (func $start (global.set 1 (i32.const 1))) (start $start) {fields})"#
            );
            let state = ModuleState::of(&wat::parse_str(module).unwrap()).unwrap();
            Vec::from_iter(state.assigned_globals)
        };
        assert_eq!(assigned(""), [0]);
        for second_way_in in [
            "(func call $start)",
            "(func return_call $start)",
            r#"(export "again" (func $start))"#,
            "(elem declare func $start)",
            "(elem funcref (ref.func $start))",
            "(global funcref (ref.func $start))",
        ] {
            assert_eq!(assigned(second_way_in), [0, 1], "{second_way_in}");
        }
    }
}
