//! The values that variant files and launch files give scripts' parameters.

use retick_core::text::unknown;
use retick_script::Script;
use retick_sim::ParameterValue;

/// The position of the parameter that someone means.
pub fn find_parameter(script_name: &str, script: &Script, written: &str) -> Result<usize, String> {
    let mut names = script.manifest.parameters.iter().map(|parameter| parameter.name.as_str());
    let known = names.clone();
    let index = names.position(|name| same_name(name, written));
    index.ok_or_else(|| unknown(&format!("parameter of `{script_name}` named"), written, known))
}

/// A value in the type of the parameter at this position.
pub fn read_parameter(
    script_name: &str,
    script: &Script,
    index: usize,
    given: &toml::Value,
) -> Result<ParameterValue, String> {
    let value = match given {
        toml::Value::Integer(integer) => ParameterValue::Integer(*integer),
        toml::Value::Float(number) => ParameterValue::Number(*number),
        toml::Value::Boolean(flag) => ParameterValue::Flag(*flag),
        toml::Value::String(text) => ParameterValue::Text(text.clone()),
        // No parameter takes this, so it gets the message that says what is wanted.
        _ => ParameterValue::Number(f64::NAN),
    };
    let declared = &script.manifest.parameters[index];
    value
        .fit(declared)
        .map_err(|wanted| format!("`{script_name}.{}` must be {wanted}", declared.name))
}

/// Whether two names differ at most in `-` against `_`.
pub fn same_name(a: &str, b: &str) -> bool {
    a.replace('_', "-") == b.replace('_', "-")
}
