//! Limits on a composed component, which bound the cost of flattening it.
//!
//! A part may be instantiated many times, and so may its own parts. So a small file can stand for a
//! huge program. This counts each part as often as it is instantiated, before anything is
//! flattened.

use wasmparser::component_types::{ComponentDefinedType, ComponentValType};
use wasmparser::types::Types;
use wasmparser::{ComponentInstance, Encoding, Instance, Parser, Payload, ValidPayload, Validator};

use crate::ScriptError;
use crate::inspect::{FEATURES, refuse_async};

const MAX_INSTANCES: usize = 1_000;
/// The compiler makes a function for each that is lifted or lowered.
const MAX_CANONICAL_FUNCTIONS: usize = 2_000;
/// How much larger than its file a component may be once it is flattened.
const MAX_REPEATED_BYTES: usize = 8 << 20;
/// An adapter between two parts has code for each field, case and element in a function's type.
const MAX_TYPE_MEMBERS: usize = 500;

/// What instantiating a module or a component once comes to.
#[derive(Clone, Copy, Default)]
struct Size {
    instances: usize,
    canonical_functions: usize,
    bytes: usize,
}

/// A module or a component that the parser is in.
#[derive(Default)]
struct Scope {
    is_module: bool,
    size: Size,
    modules: Vec<Size>,
    components: Vec<Size>,
}

/// Measures a valid component, and refuses it at the first limit that it passes.
pub fn check(component: &[u8]) -> Result<(), ScriptError> {
    let mut validator = Validator::new_with_features(FEATURES);
    let mut scopes: Vec<Scope> = Vec::new();
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        if let Payload::Version { encoding, .. } = payload {
            let size = Size { instances: 1, ..Size::default() };
            scopes.push(Scope {
                is_module: encoding == Encoding::Module,
                size,
                ..Scope::default()
            });
        }
        let Some(scope) = scopes.last_mut() else { break };
        scope.add(&payload)?;
        scope.size.check(component.len())?;
        if let ValidPayload::End(types) = validator.payload(&payload)? {
            end_scope(&mut scopes, &types)?;
        }
    }
    Ok(())
}

fn end_scope(scopes: &mut Vec<Scope>, types: &Types) -> Result<(), ScriptError> {
    let Some(scope) = scopes.pop() else { return Ok(()) };
    if !scope.is_module {
        // An import, export or alias takes an index too, so the lists would have been misnumbered.
        let types = types.as_ref();
        if scope.modules.len() != types.module_count() as usize
            || scope.components.len() != types.component_count() as usize
        {
            return Err(passed_around());
        }
        let mut functions = 0..types.component_function_count();
        if functions.any(|index| types[types.component_function_at(index)].async_) {
            return refuse_async();
        }
    }
    match scopes.last_mut() {
        Some(parent) if scope.is_module => parent.modules.push(scope.size),
        Some(parent) => {
            check_function_types(types)?;
            parent.components.push(scope.size);
        }
        None => {}
    }
    Ok(())
}

impl Scope {
    fn add(&mut self, payload: &Payload<'_>) -> Result<(), ScriptError> {
        match payload {
            // These count when they are instantiated.
            Payload::ModuleSection { .. } | Payload::ComponentSection { .. } => return Ok(()),
            Payload::InstanceSection(instances) => {
                for instance in instances.clone() {
                    if let Instance::Instantiate { module_index, .. } = instance? {
                        self.size.add(self.modules.get(module_index as usize))?;
                    }
                }
            }
            Payload::ComponentInstanceSection(instances) => {
                for instance in instances.clone() {
                    if let ComponentInstance::Instantiate { component_index, .. } = instance? {
                        self.size.add(self.components.get(component_index as usize))?;
                    }
                }
            }
            Payload::ComponentCanonicalSection(functions) => {
                self.size.canonical_functions += functions.count() as usize;
            }
            _ => {}
        }
        self.size.bytes += payload.as_section().map_or(0, |(_, range)| range.len());
        Ok(())
    }
}

impl Size {
    fn add(&mut self, part: Option<&Self>) -> Result<(), ScriptError> {
        let part = part.ok_or_else(passed_around)?;
        self.instances = self.instances.saturating_add(part.instances);
        self.canonical_functions =
            self.canonical_functions.saturating_add(part.canonical_functions);
        self.bytes = self.bytes.saturating_add(part.bytes);
        Ok(())
    }

    fn check(&self, file_bytes: usize) -> Result<(), ScriptError> {
        let counts = [
            ("instances", self.instances, MAX_INSTANCES),
            ("lifted and lowered functions", self.canonical_functions, MAX_CANONICAL_FUNCTIONS),
            ("bytes in repeated parts", self.bytes.saturating_sub(file_bytes), MAX_REPEATED_BYTES),
        ];
        match counts.into_iter().find(|(_, count, most)| count > most) {
            Some((what, _, most)) => {
                Err(ScriptError::TooComplex(format!("it has more than {most} {what}")))
            }
            None => Ok(()),
        }
    }
}

fn passed_around() -> ScriptError {
    ScriptError::Unsupported(
        "a module or a component that is imported, exported or aliased. Link it statically".into(),
    )
}

/// Checks the functions of a nested component, since only those are called through adapters.
fn check_function_types(types: &Types) -> Result<(), ScriptError> {
    for index in 0..types.as_ref().component_function_count() {
        let function = &types[types.as_ref().component_function_at(index)];
        let mut open: Vec<_> = function.params.iter().map(|(_, ty)| *ty).collect();
        open.extend(function.result);
        let mut members = open.len();
        while let Some(ty) = open.pop() {
            if let ComponentValType::Type(id) = ty {
                members += add_members(&types[id], &mut open);
            }
            if members > MAX_TYPE_MEMBERS {
                return Err(ScriptError::TooComplex(format!(
                    "one of its parts has a function whose type has more than {MAX_TYPE_MEMBERS} \
                     fields, cases and elements"
                )));
            }
        }
    }
    Ok(())
}

/// Adds the types directly within one to a list, and returns how many members it has.
fn add_members(ty: &ComponentDefinedType, open: &mut Vec<ComponentValType>) -> usize {
    let before = open.len();
    match ty {
        ComponentDefinedType::Record(record) => open.extend(record.fields.values()),
        ComponentDefinedType::Tuple(tuple) => open.extend(&tuple.types),
        ComponentDefinedType::List { element: ty, .. }
        | ComponentDefinedType::Option { ty, .. } => open.push(*ty),
        ComponentDefinedType::Result { ok, err, .. } => open.extend(ok.iter().chain(err)),
        ComponentDefinedType::Variant(variant) => {
            open.extend(variant.cases.values().filter_map(|case| case.ty));
            return variant.cases.len();
        }
        _ => {}
    }
    open.len() - before
}
