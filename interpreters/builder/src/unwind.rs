//! Gives a module a way to unwind its stack, as Lua needs for its errors and yields.
//!
//! A new global says that the stack is being unwound. The export `retick_throw` sets it. After each
//! call that may lead there, the caller returns at once if it is set. The export `retick_catch`
//! clears it after its indirect call, and goes on.

use std::collections::HashSet;

use anyhow::{Context, Result};
use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, GlobalSection, GlobalType, InstructionSink, Module,
};
use wasmparser::{FunctionBody, Operator, Parser, Payload, ValType, Validator};

/// What a function calls.
#[derive(Default)]
struct Calls {
    direct: HashSet<u32>,
    has_indirect: bool,
}

/// Numbers are indexes in the module.
struct Unwinder {
    throw: u32,
    catch: u32,
    /// The global that is set while the stack is being unwound.
    flag: u32,
    may_throw: HashSet<u32>,
    /// The first function that is not an import.
    first_own: u32,
    results: Vec<Vec<ValType>>,
}

pub fn rewrite(module: &[u8]) -> Result<Vec<u8>> {
    let types = Validator::new().validate_all(module)?;
    let types = types.as_ref();
    let mut exports = Vec::new();
    let mut calls = Vec::new();
    for payload in Parser::new(0).parse_all(module) {
        match payload? {
            Payload::ExportSection(section) => {
                exports = section.into_iter().collect::<Result<_, _>>()?
            }
            Payload::CodeSectionEntry(body) => calls.push(calls_of(&body)?),
            _ => {}
        }
    }
    let export = |name: &str| {
        let found = exports.iter().find(|export| export.name == name);
        found.map(|export| export.index).with_context(|| format!("the module has no `{name}`"))
    };
    let throw = export("retick_throw")?;
    let first_own = types.function_count() - calls.len() as u32;
    let results = |function| types[types.core_function_at(function)].unwrap_func().results().into();
    let mut unwinder = Unwinder {
        throw,
        catch: export("retick_catch")?,
        flag: types.global_count(),
        may_throw: callers_of(throw, first_own, &calls),
        first_own,
        results: (0..types.function_count()).map(results).collect(),
    };

    let mut output = Module::new();
    unwinder.parse_core_module(&mut output, Parser::new(0), module)?;
    let output = output.finish();
    Validator::new().validate_all(&output)?;
    Ok(output)
}

fn calls_of(body: &FunctionBody<'_>) -> Result<Calls> {
    let mut calls = Calls::default();
    for operator in body.get_operators_reader()? {
        match operator? {
            Operator::Call { function_index } => _ = calls.direct.insert(function_index),
            Operator::CallIndirect { .. } => calls.has_indirect = true,
            _ => {}
        }
    }
    Ok(calls)
}

/// A function, and all that may lead to it. An indirect call may lead anywhere.
fn callers_of(function: u32, first_own: u32, calls: &[Calls]) -> HashSet<u32> {
    let mut found = HashSet::from([function]);
    loop {
        let known = found.len();
        for (caller, calls) in (first_own..).zip(calls) {
            if calls.has_indirect || !calls.direct.is_disjoint(&found) {
                found.insert(caller);
            }
        }
        if found.len() == known {
            return found;
        }
    }
}

impl Unwinder {
    /// Leaves a function if the flag is set. Its caller will not look at the results.
    fn return_if_unwinding(&self, code: &mut InstructionSink<'_>, function: u32) {
        code.global_get(self.flag).if_(BlockType::Empty);
        for result in &self.results[function as usize] {
            match result {
                ValType::I32 => code.i32_const(0),
                ValType::I64 => code.i64_const(0),
                ValType::F32 => code.f32_const(0.0.into()),
                ValType::F64 => code.f64_const(0.0.into()),
                other => unreachable!("C returns no {other}"),
            };
        }
        code.return_().end();
    }
}

impl Reencode for Unwinder {
    type Error = std::convert::Infallible;

    fn parse_global_section(
        &mut self,
        globals: &mut GlobalSection,
        section: wasmparser::GlobalSectionReader<'_>,
    ) -> Result<(), reencode::Error> {
        utils::parse_global_section(self, globals, section)?;
        let ty = GlobalType { val_type: wasm_encoder::ValType::I32, mutable: true, shared: false };
        globals.global(ty, &ConstExpr::i32_const(0));
        Ok(())
    }

    fn parse_function_body(
        &mut self,
        code: &mut CodeSection,
        body: FunctionBody<'_>,
    ) -> Result<(), reencode::Error> {
        let index = self.first_own + code.len();
        let mut function = self.new_function_with_parsed_locals(&body)?;
        if index == self.throw {
            function.instructions().i32_const(1).global_set(self.flag);
        }
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            function.instruction(&self.instruction(operator.clone())?);
            let mut code = function.instructions();
            match operator {
                Operator::CallIndirect { .. } if index == self.catch => {
                    code.i32_const(0).global_set(self.flag);
                }
                Operator::CallIndirect { .. } => self.return_if_unwinding(&mut code, index),
                Operator::Call { function_index } if self.may_throw.contains(&function_index) => {
                    self.return_if_unwinding(&mut code, index)
                }
                _ => {}
            }
        }
        code.function(&function);
        Ok(())
    }
}
