//! Small modules that move values between a guest and the exchange, bit for bit.

use std::borrow::Cow;

use retick_runtime::{Number, Signature};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, EntityType, ExportKind, ExportSection,
    FuncType, Function, FunctionSection, GlobalType, ImportSection, InstructionSink, MemArg,
    MemoryType, Module, RefType, TableSection, TableType, TypeSection, ValType,
};

use super::exchange::address_of_value;

/// The types that every module here begins with: nothing, and an index, to nothing.
const PLAIN: u32 = 0;
const INDEXED: u32 = 1;

pub fn function_type(signature: &Signature) -> FuncType {
    let value_type = |number: &Number| match number {
        Number::I32 => ValType::I32,
        Number::I64 => ValType::I64,
        Number::F32 => ValType::F32,
        Number::F64 => ValType::F64,
    };
    FuncType::new(
        signature.parameters.iter().map(value_type),
        signature.result.iter().map(value_type),
    )
}

/// The export of [`for_calls`] that a guest is given for one of the host's functions.
pub fn import_name(index: usize) -> String {
    format!("import{index}")
}

/// The module for calls in both directions. Its export `run` calls the function that JavaScript has
/// put at an index of its exported `table`.
pub fn for_calls(imports: &[FuncType], functions: &[FuncType]) -> Vec<u8> {
    let mut builder = Builder::new();
    builder.imports.import("support", "call_host", EntityType::Function(INDEXED));
    let call_host = 0;
    builder.next_function += 1;

    for (index, ty) in imports.iter().enumerate() {
        let type_index = builder.add_type(ty);
        let stub = builder.add_function(type_index, |code| {
            for (nth, parameter) in ty.params().iter().enumerate() {
                store(code.i32_const(0).local_get(nth as u32), *parameter, nth);
            }
            code.i32_const(index as i32).call(call_host);
            for result in ty.results() {
                load(code, *result, 0);
            }
        });
        builder.exports.export(&import_name(index), ExportKind::Func, stub);
    }

    // The guest's functions lie in the table after their trampolines.
    for (slot, ty) in (functions.len() as i32..).zip(functions) {
        let type_index = builder.add_type(ty);
        builder.add_trampoline(|code| {
            // This is the address for the store of the result.
            code.i32_const(0);
            for (nth, parameter) in ty.params().iter().enumerate() {
                load(code, *parameter, nth);
            }
            code.i32_const(slot).call_indirect(0, type_index);
            match ty.results() {
                [result] => store(code, *result, 0),
                _ => _ = code.drop(),
            }
        });
    }
    builder.finish(functions.len())
}

/// The module for globals. Its export `run` reads global N for the index 2N, and sets it for the
/// next.
pub fn for_globals(globals: &[ValType]) -> Vec<u8> {
    let mut builder = Builder::new();
    for (index, &val_type) in (0..).zip(globals) {
        let ty = GlobalType { val_type, mutable: true, shared: false };
        builder.imports.import("script", &index.to_string(), ty);
        builder.add_trampoline(|code| store(code.i32_const(0).global_get(index), val_type, 0));
        builder.add_trampoline(|code| {
            load(code, val_type, 0);
            code.global_set(index);
        });
    }
    builder.finish(0)
}

/// A module that imports our memory, and has a table that begins with its trampolines.
#[derive(Default)]
struct Builder {
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    exports: ExportSection,
    code: CodeSection,
    next_function: u32,
    trampolines: Vec<u32>,
}

impl Builder {
    fn new() -> Self {
        let mut builder = Self::default();
        builder.add_type(&FuncType::new([], []));
        builder.add_type(&FuncType::new([ValType::I32], []));
        let memory = MemoryType {
            minimum: 0,
            maximum: None,
            memory64: false,
            shared: false,
            page_size_log2: None,
        };
        builder.imports.import("host", "memory", memory);
        builder
    }

    fn add_type(&mut self, ty: &FuncType) -> u32 {
        self.types.ty().func_type(ty);
        self.types.len() - 1
    }

    fn add_function(&mut self, ty: u32, write: impl FnOnce(&mut InstructionSink<'_>)) -> u32 {
        let mut function = Function::new([]);
        write(&mut function.instructions());
        function.instructions().end();
        self.functions.function(ty);
        self.code.function(&function);
        self.next_function += 1;
        self.next_function - 1
    }

    fn add_trampoline(&mut self, write: impl FnOnce(&mut InstructionSink<'_>)) {
        let function = self.add_function(PLAIN, write);
        self.trampolines.push(function);
    }

    fn finish(mut self, free_slots: usize) -> Vec<u8> {
        let run = self.add_function(INDEXED, |code| _ = code.local_get(0).call_indirect(0, PLAIN));
        self.exports.export("run", ExportKind::Func, run).export("table", ExportKind::Table, 0);
        let mut tables = TableSection::new();
        tables.table(TableType {
            element_type: RefType::FUNCREF,
            minimum: (self.trampolines.len() + free_slots) as u64,
            maximum: None,
            table64: false,
            shared: false,
        });
        let mut elements = ElementSection::new();
        elements.active(
            None,
            &ConstExpr::i32_const(0),
            Elements::Functions(Cow::Owned(self.trampolines)),
        );

        let mut module = Module::new();
        module
            .section(&self.types)
            .section(&self.imports)
            .section(&self.functions)
            .section(&tables);
        module.section(&self.exports).section(&elements).section(&self.code);
        module.finish()
    }
}

/// Pushes a value of the exchange.
fn load(code: &mut InstructionSink<'_>, ty: ValType, nth: usize) {
    code.i32_const(0);
    match ty {
        ValType::I32 => code.i32_load(place(nth)),
        ValType::I64 => code.i64_load(place(nth)),
        ValType::F32 => code.f32_load(place(nth)),
        ValType::F64 => code.f64_load(place(nth)),
        _ => code.v128_load(place(nth)),
    };
}

/// Pops a value into the exchange. Below it on the stack must be an address of 0. A 32-bit value is
/// extended with zeros, and a vector takes two places.
fn store(code: &mut InstructionSink<'_>, ty: ValType, nth: usize) {
    match ty {
        ValType::I32 => code.i64_extend_i32_u().i64_store(place(nth)),
        ValType::I64 => code.i64_store(place(nth)),
        ValType::F32 => code.i32_reinterpret_f32().i64_extend_i32_u().i64_store(place(nth)),
        ValType::F64 => code.f64_store(place(nth)),
        _ => code.v128_store(place(nth)),
    };
}

fn place(nth: usize) -> MemArg {
    MemArg { offset: address_of_value(nth), align: 0, memory_index: 0 }
}
