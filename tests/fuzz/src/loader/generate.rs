//! Components around one valid core module, which `wasm-smith` makes from the fuzzer's bytes.

use std::sync::LazyLock;

use arbitrary::Unstructured;
use wasm_encoder::{Component, ComponentSectionId, RawSection};
use wasm_smith::{Config, Module};

/// The sections that instantiate the module, and make the component pass for an ability script.
static LATER_SECTIONS: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let text = r#"(component
        (core instance (instantiate 0))
        (instance)
        (export "retick:rules/systems@1.0.0" (instance 0)))"#;
    wat::parse_str(text).unwrap().split_off(Component::HEADER.len())
});

pub fn component(choices: &[u8]) -> arbitrary::Result<Vec<u8>> {
    let mut choices = Unstructured::new(choices);
    let config = Config {
        // A script may use these two proposals only in part, so most modules do without them.
        bulk_memory_enabled: choices.ratio(1, 4)?,
        reference_types_enabled: choices.ratio(1, 8)?,
        exceptions_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        max_imports: 0,
        max_memories: 2,
        min_types: 1,
        min_funcs: 1,
        max_instructions: 500,
        ..Config::default()
    };
    let module = Module::new(config, &mut choices)?.to_bytes();
    let mut component = Component::new();
    component.section(&RawSection { id: ComponentSectionId::CoreModule.into(), data: &module });
    Ok([&component.finish()[..], &LATER_SECTIONS].concat())
}
