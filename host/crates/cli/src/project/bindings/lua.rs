//! Bindings in Lua, with annotations for its language server.

use std::collections::HashSet;

use retick_script::wit::FieldKind;

use super::{Control, Field, FieldShape, LiteralSyntax, Role, Row, claim, words};

const SYNTAX: LiteralSyntax = LiteralSyntax {
    no: "false",
    yes: "true",
    infinity: "math.huge",
    point: "rt.vec2",
    brackets: ["{ ", " }"],
    string,
};

const KEYWORDS: &str = "and break do else elseif end false for function goto if in local nil not \
                        or repeat return then true until while";

pub(super) fn write(about: &str, rows: &[Row<'_>], controls: &[Control<'_>]) -> String {
    let mut code = format!("-- {about}\n\n");
    if !rows.is_empty() || !controls.is_empty() {
        code += "local rt = require(\"retick\")\n\n";
    }
    code += "local game = {}\n\n";
    for Control { name, identifier, kind } in controls {
        code += &format!("game.{identifier} = rt.Control(\"{name}\", \"{kind}\")\n");
    }
    for Row { name, identifier, role, fields } in rows {
        let options = match role {
            Role::Component { singleton: true } => ", { singleton = true }".into(),
            Role::Effect { budget: Some(budget) } => format!(", {{ budget = {budget} }}"),
            _ => String::new(),
        };
        code += &format!("\n---@class game.{identifier}\n");
        let mut taken: HashSet<_> = KEYWORDS.split(' ').map(str::to_owned).collect();
        let mut members = String::new();
        for field in fields {
            let snake = words(field.name).join("_");
            let key = claim(&mut taken, &[snake.clone(), snake + "_"]);
            let (annotation, maker) = member(field, &key);
            code += &format!("---@field {key} {annotation}\n");
            members += &format!("\n  {maker},");
        }
        let end = if fields.is_empty() { "" } else { "\n" };
        let class = role.class();
        code += &format!(
            "\n---@type retick.{class}<game.{identifier}>\n\
             game.{identifier} = rt.{class}(\"{name}\", {{{members}{end}}}{options})\n"
        );
    }
    code + "\nreturn game\n"
}

/// A field's type for the language server, and the code that makes the field.
fn member(field: &Field<'_>, key: &str) -> (String, String) {
    let (one, maker) = match field.kind {
        FieldKind::Int => ("integer", "rt.field.int"),
        FieldKind::Uint | FieldKind::Text => ("integer", "rt.field.uint"),
        FieldKind::Float => ("number", "rt.field.float"),
        FieldKind::Flag => ("boolean", "rt.field.flag"),
        FieldKind::Entity => ("integer", "rt.field.entity"),
    };
    let (annotation, mut code) = match field.shape() {
        FieldShape::One => (one.into(), format!("{maker}(\"{key}\")")),
        FieldShape::Point => ("retick.Vec2".into(), format!("rt.field.vec2(\"{key}\")")),
        FieldShape::Text { bytes } => {
            ("string".into(), format!("rt.field.text(\"{key}\", {bytes})"))
        }
        FieldShape::Array { length } => {
            (format!("{one}[]"), format!("rt.field.array(\"{key}\", {maker}, {length})"))
        }
    };
    if !field.is_zero() {
        code += &format!(":default({})", field.literal(&SYNTAX));
    }
    if key.strip_suffix('_').unwrap_or(key).replace('_', "-") != field.name {
        code += &format!(":named(\"{}\")", field.name);
    }
    (annotation, code)
}

/// Rust writes the escapes of a string just as Lua reads them. It would write a zero as `\0`, which
/// Lua takes together with any digit that follows.
fn string(text: &str) -> String {
    let pieces: Vec<_> = text.split('\0').map(|piece| format!("{piece:?}")).collect();
    pieces.join(" .. \"\\0\" .. ")
}
