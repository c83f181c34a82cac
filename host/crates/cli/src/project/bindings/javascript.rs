//! Bindings in JavaScript, from which TypeScript infers the types of rows.

use std::collections::HashSet;

use retick_script::wit::FieldKind;

use super::{
    Control, Field, FieldShape, LiteralSyntax, Role, Row, claim, json_string, pascal, words,
};

const SYNTAX: LiteralSyntax = LiteralSyntax {
    no: "false",
    yes: "true",
    infinity: "Infinity",
    point: "vec2",
    brackets: ["[", "]"],
    string: json_string,
};

pub(super) fn write(about: &str, rows: &[Row<'_>], controls: &[Control<'_>]) -> String {
    let mut code = format!("// {about}\n\n");
    code +=
        "import { Component, Control, Effect, Event, field, vec2 } from \"../sdk/retick.js\";\n\n";
    for Control { name, identifier, kind } in controls {
        code += &format!("export const {identifier} = new Control(\"{name}\", \"{kind}\");\n");
    }
    for Row { name, identifier, role, fields } in rows {
        let options = match role {
            Role::Component { singleton: true } => ", { singleton: true }".into(),
            Role::Effect { budget: Some(budget) } => format!(", {{ budget: {budget} }}"),
            _ => String::new(),
        };
        // Every JavaScript object has a `constructor` already.
        let mut taken = HashSet::from(["constructor".to_owned()]);
        let members: String = fields.iter().map(|field| member(field, &mut taken)).collect();
        let end = if fields.is_empty() { "" } else { "\n" };
        code += &format!(
            "\nexport const {identifier} = new {}(\"{name}\", {{{members}{end}}}{options});\n",
            role.class()
        );
    }
    code
}

fn member(field: &Field<'_>, taken: &mut HashSet<String>) -> String {
    let one = match field.kind {
        FieldKind::Int => "field.int",
        FieldKind::Uint | FieldKind::Text => "field.uint",
        FieldKind::Float => "field.float",
        FieldKind::Flag => "field.flag",
        FieldKind::Entity => "field.entity",
    };
    let mut ty = match field.shape() {
        FieldShape::One => one.into(),
        FieldShape::Point => "field.vec2".into(),
        FieldShape::Text { bytes } => format!("field.text({bytes})"),
        FieldShape::Array { length } => format!("field.array({one}, {length})"),
    };
    if !field.is_zero() {
        ty += &format!(".default({})", field.literal(&SYNTAX));
    }
    let words = words(field.name);
    let camel = format!("{}{}", words[0], pascal(&words[1..]));
    let key = claim(taken, std::slice::from_ref(&camel));
    if field.needs_name() || key != camel {
        ty += &format!(".named(\"{}\")", field.name);
    }
    format!("\n  {key}: {ty},")
}
