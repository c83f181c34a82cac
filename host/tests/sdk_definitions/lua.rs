use heck::{ToShoutySnakeCase, ToSnakeCase};

use crate::model::*;

pub fn module(name: &str, module: &Module) -> String {
    let mut code = comment("--", &module.about) + &format!("-- {GENERATED}\n\n");
    code += "local data = require(\"retick.data\")\nlocal field = require(\"retick.field\")\n";
    if !module.controls.is_empty() {
        code += "local settings = require(\"retick.settings\")\n";
    }
    code += &format!("\n---@class retick.{name}\nlocal {name} = {{}}\n");
    for Control { name: control, kind, label, keys, about } in &module.controls {
        let keys = if keys.is_empty() { String::new() } else { format!(" {} ", quoted(keys)) };
        code += &format!(
            "\n--- {about}\n{name}.{} = settings.Control({control:?}, {kind:?}, {{\n  \
             label = {label:?},\n  keys = {{{keys}}},\n}})\n",
            control.to_shouty_snake_case(),
        );
    }
    for row in &module.rows {
        let identifier = row.identifier();
        code += &format!("\n---@class retick.{identifier}\n");
        let mut members = String::new();
        for Field { name, ty, about } in &row.fields {
            let key = name.to_snake_case();
            let (annotation, maker, argument) = field_type(module, ty);
            code += &format!("---@field {key} {annotation} {about}\n");
            members += &format!("\n  field.{maker}({key:?}{argument}),");
        }
        let end = if members.is_empty() { "" } else { "\n" };
        let options = if row.role == Role::Singleton { ", { singleton = true }" } else { "" };
        let class = row.class();
        code += &format!(
            "\n{}---@type retick.{class}<retick.{identifier}>\n\
             {name}.{identifier} = data.{class}({:?}, {{{members}{end}}}{options})\n",
            comment("---", &row.about),
            row.name
        );
    }
    if module.is_view() {
        code += &format!("\n{name}._EVENTS = {{\n");
        for event in module.events() {
            code += &format!("  {name}.{event},\n");
        }
        code += "}\n";
    }
    code + &format!("\nreturn {name}\n")
}

/// The annotation for a type, the function that makes such a field, and what follows its key.
fn field_type(module: &Module, ty: &Type) -> (String, &'static str, String) {
    let (annotation, maker) = match ty {
        Type::Int => ("integer", "int"),
        Type::Uint | Type::Seat | Type::Colour | Type::Asset => ("integer", "uint"),
        Type::Float | Type::Angle => ("number", "float"),
        Type::Flag => ("boolean", "flag"),
        Type::Set => ("integer[]", "set"),
        Type::Point => ("retick.Vec2", "vec2"),
        Type::Audience => ("integer?", "optional_seat"),
        Type::Entity | Type::OptionalEntity => ("integer", "entity"),
        Type::Text(bytes) => return ("string".into(), "text", format!(", {bytes}")),
        Type::Choice(name) => {
            let cases = quoted(module.cases(name));
            return (cases.replace(", ", "|"), "choice", format!(", {{ {cases} }}"));
        }
    };
    (annotation.into(), maker, String::new())
}
