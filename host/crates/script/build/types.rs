//! The Rust type for each WIT type.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use wit_parser::{Docs, InterfaceId, Resolve, Type, TypeDefKind, TypeId, TypeOwner};

/// Writes the code for one set of WIT packages.
pub struct Generator<'a> {
    pub resolve: &'a Resolve,
    /// The path of the module that includes the code.
    pub root: &'a str,
}

/// Where a type is used. That decides whether its lists and strings are borrowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    /// In a record, or in the result of an export.
    Owned,
    /// It may point into the script's memory.
    ImportParameter,
    /// It may point into the match.
    ImportResult,
    /// It is borrowed for `'a`.
    ExportParameter,
}

impl Generator<'_> {
    /// A module for each interface that defines types.
    pub fn type_modules(&self) -> String {
        let mut code = String::new();
        for (id, interface) in &self.resolve.interfaces {
            let definitions: String =
                interface.types.iter().filter_map(|(name, id)| self.define(name, *id)).collect();
            if !definitions.is_empty() {
                code += &format!("pub mod {} {{\n{definitions}}}\n", self.module(id));
            }
        }
        code
    }

    /// A call of the macro that defines this type, unless it is only another name for one.
    fn define(&self, name: &str, id: TypeId) -> Option<String> {
        let definition = &self.resolve.types[id];
        let mut members = Vec::new();
        let mut add = |docs: &Docs, name: &str, rust: String| {
            members.push(format!("{}{name:?} {rust},\n", doc_attribute(docs)));
        };
        let kind = match &definition.kind {
            TypeDefKind::Record(record) => {
                for field in &record.fields {
                    let ty = self.rust_type(field.ty, Usage::Owned);
                    add(&field.docs, &field.name, format!("{}: {ty}", identifier(&field.name)));
                }
                "record"
            }
            TypeDefKind::Variant(variant) => {
                for case in &variant.cases {
                    let payload = case.ty.map(|ty| self.rust_type(ty, Usage::Owned));
                    let payload = payload.map_or(String::new(), |ty| format!("(payload: {ty})"));
                    add(&case.docs, &case.name, case.name.to_upper_camel_case() + &payload);
                }
                "variant"
            }
            TypeDefKind::Enum(enumeration) => {
                for case in &enumeration.cases {
                    add(&case.docs, &case.name, case.name.to_upper_camel_case());
                }
                "enumeration"
            }
            TypeDefKind::Flags(flags) => {
                for (bit, flag) in flags.flags.iter().enumerate() {
                    let constant = flag.name.to_shouty_snake_case();
                    add(&flag.docs, &flag.name, format!("{constant} = {bit}"));
                }
                "flags"
            }
            _ => return None,
        };
        let docs = doc_attribute(&definition.docs);
        let is_plain_record = kind == "record" && self.is_plain(Type::Id(id));
        let derive = if is_plain_record { "#[derive(Copy)]\n" } else { "" };
        let name = name.to_upper_camel_case();
        Some(format!(
            "crate::abi::{kind}! {{\n{docs}{derive}{name} {{\n{}}}\n}}\n",
            members.concat()
        ))
    }

    /// Whether it holds only numbers, enums and records of those, and so can be `Copy`.
    fn is_plain(&self, ty: Type) -> bool {
        let Type::Id(id) = ty else { return ty != Type::String };
        match &self.resolve.types[id].kind {
            TypeDefKind::Record(record) => {
                record.fields.iter().all(|field| self.is_plain(field.ty))
            }
            TypeDefKind::Type(aliased) => self.is_plain(*aliased),
            TypeDefKind::Enum(_) | TypeDefKind::Flags(_) => true,
            _ => false,
        }
    }

    pub fn rust_type(&self, ty: Type, usage: Usage) -> String {
        let name = match ty {
            Type::Id(id) => return self.compound_type(id, usage),
            Type::Bool => "bool",
            Type::U8 => "u8",
            Type::U32 => "u32",
            Type::U64 => "u64",
            Type::S64 => "i64",
            Type::F32 => "f32",
            Type::F64 => "f64",
            Type::String => match usage {
                Usage::Owned | Usage::ImportResult => "String",
                Usage::ImportParameter => "std::borrow::Cow<'_, str>",
                Usage::ExportParameter => "&'a str",
            },
            other => panic!("{other:?} needs its case here and in src/abi"),
        };
        name.into()
    }

    /// As [`rust_type`](Self::rust_type), with `()` for no type.
    pub fn optional_type(&self, ty: Option<Type>, usage: Usage) -> String {
        ty.map_or("()".into(), |ty| self.rust_type(ty, usage))
    }

    pub fn tuple_type(&self, types: impl Iterator<Item = Type>, usage: Usage) -> String {
        let members: String = types.map(|ty| self.rust_type(ty, usage) + ",").collect();
        format!("({members})")
    }

    fn compound_type(&self, id: TypeId, usage: Usage) -> String {
        let definition = &self.resolve.types[id];
        match (&definition.kind, &definition.name, definition.owner) {
            (TypeDefKind::Type(aliased), ..) => self.rust_type(*aliased, usage),
            (TypeDefKind::Handle(_), ..) => "crate::abi::Handle".into(),
            (TypeDefKind::List(element), ..) => self.list_type(*element, usage),
            (TypeDefKind::Tuple(tuple), ..) => self.tuple_type(tuple.types.iter().copied(), usage),
            (TypeDefKind::Option(some), ..) => format!("Option<{}>", self.rust_type(*some, usage)),
            (TypeDefKind::Result(result), ..) => {
                let ok = self.optional_type(result.ok, usage);
                let error = self.optional_type(result.err, usage);
                format!("Result<{ok}, {error}>")
            }
            (_, Some(name), TypeOwner::Interface(owner)) => {
                format!("{}::{}::{}", self.root, self.module(owner), name.to_upper_camel_case())
            }
            (other, ..) => panic!("{other:?} needs its case here and in src/abi"),
        }
    }

    fn list_type(&self, element: Type, usage: Usage) -> String {
        let element = self.rust_type(element, usage);
        // Only these lie in a script's memory as they do in the host's.
        let is_raw = element == "u8" || element == "u32";
        match usage {
            Usage::ImportParameter if is_raw => format!("&[{element}]"),
            Usage::ImportResult if is_raw => format!("std::borrow::Cow<'_, [{element}]>"),
            Usage::ExportParameter => format!("&'a [{element}]"),
            _ => format!("Vec<{element}>"),
        }
    }

    pub fn interface_name(&self, id: InterfaceId) -> &str {
        self.resolve.interfaces[id].name.as_deref().expect("no world defines an interface inline")
    }

    fn module(&self, id: InterfaceId) -> String {
        identifier(self.interface_name(id))
    }
}

/// The Rust name of a field, a parameter or a function. It is raw, since it may be a keyword.
pub fn identifier(name: &str) -> String {
    match name {
        // The resource of a method. This keyword cannot be made raw.
        "self" => "handle".into(),
        _ => format!("r#{}", name.to_snake_case()),
    }
}

pub fn doc_attribute(docs: &Docs) -> String {
    docs.contents.as_ref().map_or(String::new(), |text| format!("#[doc = {text:?}]\n"))
}
