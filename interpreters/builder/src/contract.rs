//! Writes the world `interpreter` as the C tables that `glue/contract.h` declares, with a core
//! function for each import and export.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use wit_parser::abi::{AbiVariant, FlatTypes, WasmType};
use wit_parser::{Function, Int, Resolve, SizeAlign, Type, TypeDefKind, WorldItem, WorldKey};

/// `glue/faults.c` exports this one, since it must work when the interpreter no longer does.
const HANDWRITTEN: &str = "call-stack";

/// How a language spells the name of a function or a field.
type Spelling = fn(&str) -> String;

/// A `struct member`.
struct Member {
    name: String,
    ty: Option<Type>,
    offset: usize,
}

struct Generator<'a> {
    resolve: &'a Resolve,
    sizes: SizeAlign,
    spelling: Spelling,
    code: String,
    /// The index of each `struct type` that has been written, by its definition.
    types: HashMap<String, usize>,
}

/// The C file for the WIT in a folder.
pub fn generate(folder: &str, spelling: Spelling) -> Result<String> {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_path(folder)?;
    let world = &resolve.worlds[resolve.select_world(&[package], Some("interpreter"))?];
    let mut sizes = SizeAlign::default();
    sizes.fill(&resolve);
    let code = "#include \"contract.h\"\n\n".into();
    let mut generator =
        Generator { resolve: &resolve, sizes, spelling, code, types: HashMap::new() };

    let mut imports = String::new();
    for (index, (interface, function)) in functions(&resolve, &world.imports).enumerate() {
        generator.import(index, interface, function);
        imports += &generator.entry(interface, function, &format!("call_{index}"))?;
    }
    let mut exports = String::new();
    for (index, (interface, function)) in functions(&resolve, &world.exports).enumerate() {
        generator.export(index, interface, function);
        exports += &generator.entry(interface, function, "NULL")?;
    }
    Ok(format!(
        "{}const struct function IMPORTS[] = {{\n{imports}  {{0}}}};\n\
         const struct function EXPORTS[] = {{\n{exports}  {{0}}}};\n",
        generator.code
    ))
}

/// The functions among some items of a world, each with its interface's name.
fn functions<'a>(
    resolve: &'a Resolve,
    items: impl IntoIterator<Item = (&'a WorldKey, &'a WorldItem)>,
) -> impl Iterator<Item = (&'a str, &'a Function)> {
    let interfaces = items.into_iter().filter_map(|(_, item)| match item {
        WorldItem::Interface { id, .. } => Some(&resolve.interfaces[*id]),
        _ => None,
    });
    let named = interfaces.flat_map(|interface| {
        let name = interface.name.as_deref().unwrap_or_default();
        interface.functions.values().map(move |function| (name, function))
    });
    named.filter(|(interface, _)| *interface != HANDWRITTEN)
}

impl Generator<'_> {
    /// Declares an import, and a function that calls it with the bits of its parameters.
    fn import(&mut self, index: usize, interface: &str, function: &Function) {
        let signature = self.resolve.wasm_signature(AbiVariant::GuestImport, function);
        assert!(!signature.indirect_params, "`{}` has too many parameters", function.name);
        let types: Vec<_> = signature.params.iter().map(|ty| c_type(*ty)).collect();
        let read = |(nth, ty)| format!("__builtin_bit_cast({ty}, ({})flat[{nth}])", bits_type(ty));
        let mut arguments: Vec<_> = types.iter().copied().enumerate().map(read).collect();
        if signature.retptr {
            arguments.pop();
            arguments.push("(uintptr_t)result".into());
        }
        let (returned, store) = match signature.results.first().map(|ty| c_type(*ty)) {
            Some(ty) => (ty, format!("*({ty} *)result = ")),
            None => ("void", String::new()),
        };
        self.code += &format!(
            "IMPORT({interface:?}, {:?}) {returned} import_{index}({});\n\
             static void call_{index}(const uint64_t *flat, void *result) {{\n  \
               {store}import_{index}({});\n\
             }}\n",
            function.name,
            types.join(", "),
            arguments.join(", "),
        );
    }

    /// Defines an export, which passes on the bits of its parameters.
    fn export(&mut self, index: usize, interface: &str, function: &Function) {
        let signature = self.resolve.wasm_signature(AbiVariant::GuestExport, function);
        assert!(!signature.indirect_params, "`{}` has too many parameters", function.name);
        let mut parameters = Vec::new();
        let mut bits = String::new();
        for (nth, ty) in signature.params.iter().map(|ty| c_type(*ty)).enumerate() {
            parameters.push(format!("{ty} p{nth}"));
            bits += &format!("__builtin_bit_cast({}, p{nth}), ", bits_type(ty));
        }
        let (returned, read) = match signature.results.first().map(|ty| c_type(*ty)) {
            Some(ty) if signature.retptr => (ty, "return (uintptr_t)".into()),
            Some(ty) => (ty, format!("return *({ty} *)")),
            None => ("void", String::new()),
        };
        self.code += &format!(
            "EXPORT({interface:?}, {:?}) {returned} export_{index}({}) {{\n  \
               {read}call_export(&EXPORTS[{index}], (uint64_t[]){{{bits}0}});\n\
             }}\n",
            function.name,
            parameters.join(", "),
        );
    }

    /// A function's `struct function`.
    fn entry(&mut self, interface: &str, function: &Function, call: &str) -> Result<String> {
        let types: Vec<_> = function.params.iter().map(|parameter| parameter.ty).collect();
        let names = function.params.iter().map(|parameter| (self.spelling)(&parameter.name));
        let members = self.fields(names, &types);
        let bytes = self.sizes.record(&types).size.size_wasm32();
        let flat = types.iter().map(|ty| self.flat(ty)).sum();
        let parameters = self.define("RECORD", bytes, flat, &members)?;
        let result = self.reference(function.result)?;
        let interface = (self.spelling)(interface);
        let name = (self.spelling)(&function.name);
        Ok(format!("  {{{interface:?}, {name:?}, {parameters}, {result}, {call}}},\n"))
    }

    /// A pointer to a type's `struct type`, which is written if it is new.
    fn reference(&mut self, ty: Option<Type>) -> Result<String> {
        let Some(ty) = ty else { return Ok("NULL".into()) };
        let (kind, members) = self.describe(ty)?;
        self.define(kind, self.sizes.size(&ty).size_wasm32(), self.flat(&ty), &members)
    }

    /// A type's `enum kind`, and its members.
    fn describe(&self, ty: Type) -> Result<(&'static str, Vec<Member>)> {
        let kind = match ty {
            Type::Bool => "BOOL",
            Type::U8 => "U8",
            Type::U32 => "U32",
            Type::S64 => "S64",
            Type::U64 => "U64",
            Type::F32 => "F32",
            Type::F64 => "F64",
            Type::String => "STRING",
            Type::Id(id) => return self.describe_compound(&self.resolve.types[id].kind),
            other => bail!("the interpreters do not know {other:?}"),
        };
        Ok((kind, Vec::new()))
    }

    fn describe_compound(&self, kind: &TypeDefKind) -> Result<(&'static str, Vec<Member>)> {
        Ok(match kind {
            TypeDefKind::Type(alias) => self.describe(*alias)?,
            TypeDefKind::List(item) => ("LIST", self.fields([String::new()], &[*item])),
            TypeDefKind::Record(record) => {
                let names = record.fields.iter().map(|field| (self.spelling)(&field.name));
                let types: Vec<_> = record.fields.iter().map(|field| field.ty).collect();
                ("RECORD", self.fields(names, &types))
            }
            TypeDefKind::Tuple(tuple) => {
                ("TUPLE", self.fields((1..).map(|nth| format!("item {nth}")), &tuple.types))
            }
            TypeDefKind::Flags(flags) => {
                ensure!(flags.flags.len() <= 8, "flags must fit in a byte");
                let flag = |name| Member { name, ty: None, offset: 0 };
                let names = flags.flags.iter().map(|flag| (self.spelling)(&flag.name));
                ("FLAGS", names.map(flag).collect())
            }
            TypeDefKind::Enum(choice) => {
                ("ENUM", self.cases(choice.cases.iter().map(|case| (&*case.name, None)))?)
            }
            TypeDefKind::Option(some) => {
                ("OPTION", self.cases([("none", None), ("some", Some(*some))])?)
            }
            TypeDefKind::Result(result) => {
                ("VARIANT", self.cases([("ok", result.ok), ("err", result.err)])?)
            }
            TypeDefKind::Variant(variant) => {
                ("VARIANT", self.cases(variant.cases.iter().map(|case| (&*case.name, case.ty)))?)
            }
            other => bail!("the interpreters do not know a {}", other.as_str()),
        })
    }

    /// Members that lie one after another.
    fn fields(&self, names: impl IntoIterator<Item = String>, types: &[Type]) -> Vec<Member> {
        let placed = self.sizes.field_offsets(types).into_iter().zip(names);
        placed
            .map(|((offset, ty), name)| Member {
                name,
                ty: Some(*ty),
                offset: offset.size_wasm32(),
            })
            .collect()
    }

    /// Members that share the room after a byte that chooses between them.
    fn cases<'a>(
        &self,
        cases: impl IntoIterator<Item = (&'a str, Option<Type>)>,
    ) -> Result<Vec<Member>> {
        let cases: Vec<_> = cases.into_iter().collect();
        ensure!(cases.len() <= 256, "a case's number must fit in a byte");
        let types = cases.iter().map(|(_, ty)| ty.as_ref());
        let offset = self.sizes.payload_offset(Int::U8, types).size_wasm32();
        Ok(cases.iter().map(|&(name, ty)| Member { name: name.into(), ty, offset }).collect())
    }

    /// How many core values a type takes. One that takes more than any function has gets 0.
    fn flat(&self, ty: &Type) -> usize {
        let mut room = [WasmType::I32; Resolve::MAX_FLAT_PARAMS];
        let mut types = FlatTypes::new(&mut room);
        if self.resolve.push_flat(ty, &mut types) { types.to_vec().len() } else { 0 }
    }

    /// Writes a `struct type` unless there is an equal one, and returns a pointer to it.
    fn define(
        &mut self,
        kind: &str,
        bytes: usize,
        flat: usize,
        members: &[Member],
    ) -> Result<String> {
        let mut listed = String::new();
        for Member { name, ty, offset } in members {
            listed += &format!("{{{name:?}, {}, {offset}}}, ", self.reference(*ty)?);
        }
        let count = members.len();
        let definition = format!(
            "{{WIT_{kind}, {bytes}, {flat}, {count}, (const struct member[]){{{listed}}}}}"
        );
        let next = self.types.len();
        let index = *self.types.entry(definition).or_insert_with_key(|definition| {
            self.code += &format!("static const struct type type_{next} = {definition};\n");
            next
        });
        Ok(format!("&type_{index}"))
    }
}

fn c_type(ty: WasmType) -> &'static str {
    match ty {
        WasmType::I32 | WasmType::Pointer | WasmType::Length => "uint32_t",
        WasmType::I64 | WasmType::PointerOrI64 => "uint64_t",
        WasmType::F32 => "float",
        WasmType::F64 => "double",
    }
}

/// The integer that is as wide as a C type.
fn bits_type(c_type: &str) -> &'static str {
    if matches!(c_type, "uint64_t" | "double") { "uint64_t" } else { "uint32_t" }
}
