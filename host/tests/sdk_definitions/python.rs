use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::model::*;

pub fn module(module: &Module) -> String {
    let mut code = format!("\"\"\"{}\n\n{GENERATED}\n\"\"\"\n\n", module.about);
    code += &imports(module);
    // `retick/__init__.py` lists the names of the module that has the controls.
    if module.controls.is_empty() {
        code += "\n__all__ = [\n";
        let choices = module.choices.iter().map(|choice| choice.name.to_upper_camel_case());
        for name in choices.chain(module.rows.iter().map(Row::identifier)) {
            code += &format!("    {name:?},\n");
        }
        code += "]\n";
    }
    for Control { name, kind, label, keys, about } in &module.controls {
        code += &format!(
            "\n# {about}\n{} = Control(\n    {name:?},\n    {kind:?},\n    label={label:?},\n    \
             keys=[{}],\n)\n",
            name.to_shouty_snake_case(),
            quoted(keys)
        );
    }
    for Choice { name, about, cases } in &module.choices {
        let class = name.to_upper_camel_case();
        code += &format!("\n\nclass {class}(enum.Enum):\n    \"\"\"{about}\"\"\"\n\n");
        for (number, (case, about)) in cases.iter().enumerate() {
            code += &format!("    # {about}\n    {} = {number}\n", case.to_shouty_snake_case());
        }
    }
    for row in &module.rows {
        code += &class(module, row);
    }
    if module.is_view() {
        code += &format!("\n\nVIEW_EVENTS = ({})\n", module.events().join(", "));
    }
    code
}

fn imports(module: &Module) -> String {
    let hints: String = module.types().map(|ty| field_type(module, ty).0).collect();
    let mut code = "import enum\n".to_owned();
    if hints.contains("Annotated") {
        code += "from typing import Annotated\n";
    }
    let mut names = module.classes();
    let types = ["Entity", "Length", "Seat", "SmallSet", "Uint"];
    names.extend(types.into_iter().filter(|name| hints.contains(name)));
    code += &format!("\nfrom ._data import {}\n", Vec::from_iter(names).join(", "));
    if !module.controls.is_empty() {
        code += "from ._settings import Control\n";
    }
    code + "from ._vec2 import Vec2\n"
}

fn class(module: &Module, row: &Row) -> String {
    let option = if row.role == Role::Singleton { ", singleton=True" } else { "" };
    let mut code = format!(
        "\n\nclass {}({}, name={:?}{option}):\n    \"\"\"{}\"\"\"\n",
        row.identifier(),
        row.class(),
        row.name,
        row.about
    );
    if !row.fields.is_empty() {
        code += "\n";
    }
    for Field { name, ty, about } in &row.fields {
        let keyword = if name == "from" { "_" } else { "" };
        let (hint, default) = field_type(module, ty);
        // An effect without its source or target would mean nothing.
        let is_required = row.role == Role::Effect && !matches!(ty, Type::Text(_));
        let default = if is_required { String::new() } else { format!(" = {default}") };
        code += &format!("    # {about}\n    {}{keyword}: {hint}{default}\n", name.to_snake_case());
    }
    code
}

/// The hint for a type, and its default.
fn field_type(module: &Module, ty: &Type) -> (String, String) {
    let (hint, default) = match ty {
        Type::Int => ("int", "0"),
        Type::Uint | Type::Colour | Type::Asset => ("Uint", "0"),
        Type::Float | Type::Angle => ("float", "0.0"),
        Type::Flag => ("bool", "False"),
        Type::Set => ("SmallSet", "frozenset()"),
        Type::Point => ("Vec2", "Vec2()"),
        Type::Seat => ("Seat", "0"),
        Type::Audience => ("Seat | None", "None"),
        Type::Entity => ("Entity", "0"),
        Type::OptionalEntity => ("Entity | None", "None"),
        Type::Text(bytes) => return (format!("Annotated[str, Length({bytes})]"), "\"\"".into()),
        Type::Choice(name) => {
            let class = name.to_upper_camel_case();
            let first = module.cases(name).next().unwrap().to_shouty_snake_case();
            return (class.clone(), format!("{class}.{first}"));
        }
    };
    (hint.into(), default.into())
}
