//! Comparing the types in a component with those of the WIT.
//!
//! The recursion follows our type, so a component cannot make it deep or long.

use retick_core::text::printable;
use wasmtime_environ::component::{ComponentTypes, InterfaceType, TypeFuncIndex};

use crate::abi::{Signature, Type};

/// The first difference between two types.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Mismatch {
    #[error("expected {0}")]
    Kind(&'static str),
    #[error("expected {expected} members, and found {found}")]
    Count { expected: usize, found: usize },
    #[error("expected `{expected}`, and found `{found}`")]
    Name { expected: &'static str, found: String },
    #[error("in `{0}`, {1}")]
    Within(&'static str, Box<Mismatch>),
}

type Compared = Result<(), Mismatch>;

/// The names of parameters do not matter.
pub fn compare_function(
    expected: &Signature,
    found: TypeFuncIndex,
    types: &ComponentTypes,
) -> Compared {
    let function = &types[found];
    let parameters = match expected.parameters {
        Type::Tuple(parameters) => parameters,
        _ => &[],
    };
    let comparer = Comparer(types);
    comparer.tuple(parameters, &types[function.params].types).map_err(within("parameters"))?;
    let result = types[function.results].types.first().copied();
    comparer.compare(&expected.result, result).map_err(within("result"))
}

struct Comparer<'a>(&'a ComponentTypes);

impl Comparer<'_> {
    /// `found` is `None` where the component has no value.
    fn compare(&self, expected: &Type, found: Option<InterfaceType>) -> Compared {
        use InterfaceType as Found;
        let types = self.0;
        let Some(found) = found else {
            return if let Type::Unit = expected { Ok(()) } else { Err(wrong_kind(expected)) };
        };
        match (*expected, found) {
            (Type::Bool, Found::Bool)
            | (Type::U8, Found::U8)
            | (Type::U32, Found::U32)
            | (Type::U64, Found::U64)
            | (Type::S64, Found::S64)
            | (Type::F32, Found::Float32)
            | (Type::F64, Found::Float64)
            | (Type::String, Found::String)
            | (Type::Handle, Found::Own(_) | Found::Borrow(_)) => Ok(()),
            (Type::List(element), Found::List(list)) => {
                self.compare(element, Some(types[list].element))
            }
            (Type::Option(some), Found::Option(option)) => {
                self.compare(some, Some(types[option].ty))
            }
            (Type::Result(ok, error), Found::Result(result)) => {
                self.compare(ok, types[result].ok)?;
                self.compare(error, types[result].err)
            }
            (Type::Tuple(members), Found::Tuple(tuple)) => self.tuple(members, &types[tuple].types),
            (Type::Record(fields), Found::Record(record)) => {
                let found = types[record].fields.iter();
                self.members(fields, found.map(|field| (&field.name, Some(field.ty))))
            }
            (Type::Variant(cases), Found::Variant(variant)) => {
                self.members(cases, types[variant].cases.iter().map(|(name, ty)| (name, *ty)))
            }
            (Type::Enum(cases), Found::Enum(found)) => names(cases, types[found].names.iter()),
            (Type::Flags(flags), Found::Flags(found)) => names(flags, types[found].names.iter()),
            _ => Err(wrong_kind(expected)),
        }
    }

    fn tuple(&self, expected: &[Type], found: &[InterfaceType]) -> Compared {
        same_count(expected.len(), found.len())?;
        for (expected, found) in expected.iter().zip(found) {
            self.compare(expected, Some(*found))?;
        }
        Ok(())
    }

    /// The fields of a record, or the cases of a variant.
    fn members<'a>(
        &self,
        expected: &[(&'static str, Type)],
        found: impl ExactSizeIterator<Item = (&'a String, Option<InterfaceType>)>,
    ) -> Compared {
        same_count(expected.len(), found.len())?;
        for ((name, ty), (found_name, found_type)) in expected.iter().zip(found) {
            same_name(name, found_name)?;
            self.compare(ty, found_type).map_err(within(name))?;
        }
        Ok(())
    }
}

fn names<'a>(
    expected: &[&'static str],
    found: impl ExactSizeIterator<Item = &'a String>,
) -> Compared {
    same_count(expected.len(), found.len())?;
    for (expected, found) in expected.iter().zip(found) {
        same_name(expected, found)?;
    }
    Ok(())
}

fn same_count(expected: usize, found: usize) -> Compared {
    if expected == found { Ok(()) } else { Err(Mismatch::Count { expected, found }) }
}

fn same_name(expected: &'static str, found: &str) -> Compared {
    if expected == found {
        return Ok(());
    }
    Err(Mismatch::Name { expected, found: printable(found, 80) })
}

fn within(member: &'static str) -> impl Fn(Mismatch) -> Mismatch {
    move |mismatch| Mismatch::Within(member, Box::new(mismatch))
}

fn wrong_kind(expected: &Type) -> Mismatch {
    Mismatch::Kind(match expected {
        Type::Unit => "no value",
        Type::Bool => "`bool`",
        Type::U8 => "`u8`",
        Type::U32 => "`u32`",
        Type::U64 => "`u64`",
        Type::S64 => "`s64`",
        Type::F32 => "`f32`",
        Type::F64 => "`f64`",
        Type::String => "`string`",
        Type::Handle => "a handle",
        Type::List(_) => "a list",
        Type::Tuple(_) => "a tuple",
        Type::Record(_) => "a record",
        Type::Variant(_) => "a variant",
        Type::Enum(_) => "an enum",
        Type::Flags(_) => "flags",
        Type::Option(_) => "an option",
        Type::Result(..) => "a result",
    })
}
