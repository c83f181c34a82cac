//! The glue for the functions that scripts import and export.

use heck::{ToShoutySnakeCase, ToUpperCamelCase};
use wit_parser::{Function, InterfaceId};

use crate::types::{Generator, Usage, doc_attribute, identifier};

/// How the methods of a trait are named.
#[derive(Clone, Copy)]
pub enum Naming {
    /// After the function alone: `frame_ms`.
    Plain,
    /// After its resource or interface too: `wall_clock_now`.
    Qualified,
}

impl Generator<'_> {
    /// A trait with a method for each function of these interfaces, and a table that has each
    /// function's type and the code that calls the method.
    pub fn imports(&self, name: &str, interfaces: &[InterfaceId], naming: Naming) -> String {
        let mut methods = String::new();
        let mut entries = String::new();
        for (interface, function) in self.functions(interfaces) {
            let method = self.method_name(interface, function, naming);
            let mut declared = String::new();
            let mut passed = String::new();
            for parameter in &function.params {
                let name = identifier(&parameter.name);
                let ty = self.rust_type(parameter.ty, Usage::ImportParameter);
                declared += &format!("{name}: {ty},");
                passed += &format!("{name},");
            }
            let docs = doc_attribute(&function.docs);
            let result = self.optional_type(function.result, Usage::ImportResult);
            let signature = self.signature(interface, function);
            methods += &format!(
                "{docs}fn {method}(&mut self, {declared}) -> crate::ImportResult<{result}>;\n"
            );
            entries += &format!(
                "({signature}, |host, call| {{
                    let ({passed}) = call.parameters()?;
                    call.finish(&host.{method}({passed})?)
                }}),\n"
            );
        }
        let table = name.to_shouty_snake_case();
        format!(
            "#[allow(clippy::type_complexity)]
            pub trait {name}: crate::Metered {{\n{methods}}}
            pub(crate) type {name}Glue =
                fn(&mut dyn {name}, &mut crate::abi::ImportCall<'_>) -> crate::ImportResult<u64>;
            pub(crate) static {table}_IMPORTS: &[(crate::abi::Signature, {name}Glue)] = &[\n{entries}];\n"
        )
    }

    /// A marker type for each function of these interfaces, and a table of their types.
    pub fn exports(&self, interfaces: &[InterfaceId]) -> String {
        let mut markers = String::new();
        let mut signatures = String::new();
        for (index, (interface, function)) in self.functions(interfaces).enumerate() {
            let marker = function.name.to_upper_camel_case();
            let docs = doc_attribute(&function.docs);
            let parameters = function.params.iter().map(|parameter| parameter.ty);
            let parameters = self.tuple_type(parameters, Usage::ExportParameter);
            let output = self.optional_type(function.result, Usage::Owned);
            markers += &format!(
                "{docs}pub struct {marker};
                impl crate::abi::Export for {marker} {{
                    const INDEX: usize = {index};
                    type Parameters<'a> = {parameters};
                    type Output = {output};
                }}\n"
            );
            signatures += &format!("{},\n", self.signature(interface, function));
        }
        format!(
            "pub(crate) mod exports {{\n{markers}}}
            pub(crate) static EXPORTS: &[crate::abi::Signature] = &[\n{signatures}];\n"
        )
    }

    fn functions(
        &self,
        interfaces: &[InterfaceId],
    ) -> impl Iterator<Item = (InterfaceId, &Function)> {
        interfaces.iter().flat_map(|&id| {
            self.resolve.interfaces[id].functions.values().map(move |function| (id, function))
        })
    }

    fn method_name(&self, interface: InterfaceId, function: &Function, naming: Naming) -> String {
        match (naming, function.name.strip_prefix("[method]")) {
            (Naming::Plain, _) => identifier(&function.name),
            // It has the form `RESOURCE.METHOD`.
            (Naming::Qualified, Some(method)) => identifier(method),
            (Naming::Qualified, None) => {
                identifier(&format!("{}-{}", self.interface_name(interface), function.name))
            }
        }
    }

    /// An expression for the function's `Signature`.
    fn signature(&self, interface: InterfaceId, function: &Function) -> String {
        let package = self.resolve.interfaces[interface].package.expect("it has a name");
        let package = &self.resolve.packages[package].name;
        let package = format!("{}:{}", package.namespace, package.name);
        let interface = self.interface_name(interface);
        let name = &function.name;
        let parameters = function.params.iter().map(|parameter| parameter.ty);
        let parameters = self.tuple_type(parameters, Usage::Owned);
        let result = self.optional_type(function.result, Usage::Owned);
        format!(
            "crate::abi::Signature::new::<{parameters}, {result}>({package:?}, {interface:?}, {name:?})"
        )
    }
}
