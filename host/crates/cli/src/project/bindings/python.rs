//! Bindings in Python.

use retick_script::wit::FieldKind;

use super::{Control, Field, FieldShape, LiteralSyntax, Role, Row, json_string};

const SYNTAX: LiteralSyntax = LiteralSyntax {
    no: "False",
    yes: "True",
    infinity: "float(\"inf\")",
    point: "Vec2",
    brackets: ["[", "]"],
    string: json_string,
};

pub(super) fn write(about: &str, rows: &[Row<'_>], controls: &[Control<'_>]) -> String {
    let mut code = format!("\"\"\"{about}\"\"\"\n\n# ruff: noqa: F401\n");
    code += "from dataclasses import field\nfrom typing import Annotated\n\n";
    code += "from retick import Component, Control, Effect, Entity, Event, \
             Length, Named, Uint, Vec2\n\n";
    for Control { name, identifier, kind } in controls {
        code += &format!("{identifier} = Control(\"{name}\", \"{kind}\")\n");
    }
    for Row { name, identifier, role, fields } in rows {
        let option = match role {
            Role::Component { singleton: true } => ", singleton=True".into(),
            Role::Effect { budget: Some(budget) } => format!(", budget={budget}"),
            _ => String::new(),
        };
        let members = if fields.is_empty() {
            "    pass\n".into()
        } else {
            fields.iter().map(member).collect::<String>()
        };
        code += &format!(
            "\n\nclass {identifier}({}, name=\"{name}\"{option}):\n{members}",
            role.class()
        );
    }
    code
}

fn member(field: &Field<'_>) -> String {
    let one = match field.kind {
        FieldKind::Int => "int",
        FieldKind::Uint | FieldKind::Text => "Uint",
        FieldKind::Float => "float",
        FieldKind::Flag => "bool",
        FieldKind::Entity => "Entity",
    };
    let mut initial = field.literal(&SYNTAX);
    let mut parts = match field.shape() {
        FieldShape::One => vec![one.into()],
        FieldShape::Point => vec!["Vec2".into()],
        FieldShape::Text { bytes } => vec!["str".into(), format!("Length({bytes})")],
        FieldShape::Array { length } => {
            // A dataclass refuses a list as a default value.
            initial = format!("field(default_factory=lambda: {initial})");
            vec![format!("list[{one}]"), format!("Length({length})")]
        }
    };
    if field.needs_name() {
        parts.push(format!("Named(\"{}\")", field.name));
    }
    let hint =
        if parts.len() == 1 { parts.remove(0) } else { format!("Annotated[{}]", parts.join(", ")) };
    format!("    {}: {hint} = {initial}\n", field.identifier)
}
