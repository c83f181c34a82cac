//! Rewriting a module for a browser: it counts its own fuel, its memories have a limit, and its
//! relaxed SIMD gives what wasmtime's deterministic mode does.

use retick_runtime::marks::{HEADER_BYTES, PAGE};
use wasm_encoder::reencode::{self, Reencode, utils};
use wasm_encoder::{
    BlockType, CodeSection, EntityType, Function, GlobalType, ImportSection, Instruction,
    MemoryType, Module, SectionId, TypeSection, ValType,
};
use wasmparser::{
    CustomSectionReader, FunctionBody, ImportSectionReader, Operator, OperatorsReader, Parser,
    TypeSectionReader,
};

use super::survey::Survey;

type Reencoded<T = ()> = Result<T, reencode::Error>;

/// The functions of `support.wat` that every module is given, with their numbers of operands.
const HELPERS: [(&str, usize); 6] = [
    ("f32x4_madd", 3),
    ("f32x4_nmadd", 3),
    ("f64x2_madd", 3),
    ("f64x2_nmadd", 3),
    ("dot", 2),
    ("dot_add", 3),
];

/// The module's own imports are renamed `script`.`0` and so on, so that none can clash with ours.
pub fn adapt(module: &[u8], survey: &Survey<'_>, memory_bytes: usize) -> Reencoded<Vec<u8>> {
    let max_pages = ((HEADER_BYTES + memory_bytes) / PAGE) as u64;
    let mut adapter = Adapter { module, survey, max_pages, has_types: false, has_imports: false };
    let mut output = Module::new();
    adapter.parse_core_module(&mut output, Parser::new(0), module)?;
    Ok(output.finish())
}

/// Our types and imports go after the module's own, which moves up all that it defines.
struct Adapter<'a> {
    module: &'a [u8],
    survey: &'a Survey<'a>,
    max_pages: u64,
    has_types: bool,
    has_imports: bool,
}

impl Adapter<'_> {
    fn add_types(&mut self, types: &mut TypeSection) {
        for (_, operands) in HELPERS {
            types.ty().function(vec![ValType::V128; operands], [ValType::V128]);
        }
        self.has_types = true;
    }

    fn add_imports(&mut self, imports: &mut ImportSection) {
        for (ty, (name, _)) in (self.survey.types.len() as u32..).zip(HELPERS) {
            imports.import("support", name, EntityType::Function(ty));
        }
        let fuel = GlobalType { val_type: ValType::I64, mutable: true, shared: false };
        imports.import("support", "fuel", fuel);
        self.has_imports = true;
    }

    /// What an instruction becomes, unless it stays as it is.
    fn replacement(&mut self, operator: &Operator<'_>) -> Reencoded<Option<Instruction<'static>>> {
        use {Instruction as New, Operator as Old};
        let first_helper = self.survey.imported_functions;
        let helper = |wanted: &str| {
            let nth = HELPERS.iter().position(|(name, _)| *name == wanted).expect("it is listed");
            New::Call(first_helper + nth as u32)
        };
        Ok(Some(match *operator {
            Old::Call { function_index } => New::Call(self.function_index(function_index)?),
            Old::ReturnCall { function_index } => {
                New::ReturnCall(self.function_index(function_index)?)
            }
            Old::RefFunc { function_index } => New::RefFunc(self.function_index(function_index)?),
            Old::GlobalGet { global_index } => New::GlobalGet(self.global_index(global_index)?),
            Old::GlobalSet { global_index } => New::GlobalSet(self.global_index(global_index)?),

            Old::I8x16RelaxedSwizzle => New::I8x16Swizzle,
            Old::I32x4RelaxedTruncF32x4S => New::I32x4TruncSatF32x4S,
            Old::I32x4RelaxedTruncF32x4U => New::I32x4TruncSatF32x4U,
            Old::I32x4RelaxedTruncF64x2SZero => New::I32x4TruncSatF64x2SZero,
            Old::I32x4RelaxedTruncF64x2UZero => New::I32x4TruncSatF64x2UZero,
            Old::I8x16RelaxedLaneselect
            | Old::I16x8RelaxedLaneselect
            | Old::I32x4RelaxedLaneselect
            | Old::I64x2RelaxedLaneselect => New::V128Bitselect,
            Old::F32x4RelaxedMin => New::F32x4Min,
            Old::F32x4RelaxedMax => New::F32x4Max,
            Old::F64x2RelaxedMin => New::F64x2Min,
            Old::F64x2RelaxedMax => New::F64x2Max,
            Old::I16x8RelaxedQ15mulrS => New::I16x8Q15MulrSatS,
            Old::F32x4RelaxedMadd => helper("f32x4_madd"),
            Old::F32x4RelaxedNmadd => helper("f32x4_nmadd"),
            Old::F64x2RelaxedMadd => helper("f64x2_madd"),
            Old::F64x2RelaxedNmadd => helper("f64x2_nmadd"),
            Old::I16x8RelaxedDotI8x16I7x16S => helper("dot"),
            Old::I32x4RelaxedDotI8x16I7x16AddS => helper("dot_add"),
            _ => return Ok(None),
        }))
    }

    /// Pays for the code that begins here, and traps if the fuel has run out.
    fn charge(&self, function: &mut Function, ahead: OperatorsReader<'_>) -> Reencoded {
        let fuel = self.survey.imported_globals;
        let mut code = function.instructions();
        code.global_get(fuel).i64_const(cost(ahead)?).i64_sub().global_set(fuel);
        code.global_get(fuel).i64_const(0).i64_lt_s().if_(BlockType::Empty).unreachable().end();
        Ok(())
    }
}

/// What a function or a round of a loop costs. It must not be more than a server counts, or a page
/// would find faults that the server did not. So it is half of the instructions that are sure to
/// run, as some of those are free.
fn cost(mut ahead: OperatorsReader<'_>) -> Reencoded<i64> {
    use Operator::*;
    let mut instructions = 0;
    loop {
        match ahead.read()? {
            Block { .. } => {}
            Loop { .. } | If { .. } | End | Br { .. } | BrIf { .. } | BrTable { .. } | Return => {
                break;
            }
            _ => instructions += 1,
        }
    }
    Ok(1 + instructions / 2)
}

impl Reencode for Adapter<'_> {
    type Error = std::convert::Infallible;

    fn function_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(if index < self.survey.imported_functions {
            index
        } else {
            index + HELPERS.len() as u32
        })
    }

    fn global_index(&mut self, index: u32) -> Reencoded<u32> {
        Ok(if index < self.survey.imported_globals { index } else { index + 1 })
    }

    /// Past the limit `memory.grow` fails, where on a server it is a fault. A page learns of those
    /// from the log.
    fn memory_type(&mut self, ty: wasmparser::MemoryType) -> Reencoded<MemoryType> {
        let maximum = ty.maximum.map_or(self.max_pages, |own| own.min(self.max_pages));
        Ok(MemoryType { maximum: Some(maximum), ..utils::memory_type(self, ty) })
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        own: TypeSectionReader<'_>,
    ) -> Reencoded {
        utils::parse_type_section(self, types, own)?;
        self.add_types(types);
        Ok(())
    }

    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        own: ImportSectionReader<'_>,
    ) -> Reencoded {
        for (nth, import) in own.into_imports().enumerate() {
            imports.import("script", &nth.to_string(), self.entity_type(import?.ty)?);
        }
        self.add_imports(imports);
        Ok(())
    }

    /// Adds the two sections where the module has none.
    fn intersperse_section_hook(
        &mut self,
        module: &mut Module,
        _after: Option<SectionId>,
        before: Option<SectionId>,
    ) -> Reencoded {
        if before == Some(SectionId::Type) {
            return Ok(());
        }
        if !self.has_types {
            let mut types = TypeSection::new();
            self.add_types(&mut types);
            module.section(&types);
        }
        if !self.has_imports && before != Some(SectionId::Import) {
            let mut imports = ImportSection::new();
            self.add_imports(&mut imports);
            module.section(&imports);
        }
        Ok(())
    }

    fn parse_function_body(&mut self, code: &mut CodeSection, body: FunctionBody<'_>) -> Reencoded {
        let mut function = self.new_function_with_parsed_locals(&body)?;
        let mut operators = body.get_operators_reader()?;
        self.charge(&mut function, operators.clone())?;
        while !operators.eof() {
            let (operator, start) = operators.read_with_offset()?;
            match self.replacement(&operator)? {
                Some(instruction) => function.instruction(&instruction),
                None => {
                    function.raw(self.module[start..operators.original_position()].iter().copied())
                }
            };
            if let Operator::Loop { .. } = operator {
                self.charge(&mut function, operators.clone())?;
            }
        }
        code.function(&function);
        Ok(())
    }

    /// Names would have the wrong indexes, and the rest is of no use to a browser.
    fn parse_custom_section(&mut self, _: &mut Module, _: CustomSectionReader<'_>) -> Reencoded {
        Ok(())
    }
}
