//! Bindings in Rust.

use retick_script::wit::FieldKind;

use super::{Control, Field, FieldShape, Role, Row};

pub(super) fn write(about: &str, rows: &[Row<'_>], controls: &[Control<'_>]) -> String {
    let mut code =
        format!("//! {about}\n\n#[allow(unused_imports)]\nuse retick_sdk::prelude::*;\n\n");
    for Control { name, identifier, kind } in controls {
        code += &format!("pub const {identifier}: Control = Control::{kind}(\"{name}\");\n");
    }
    for Row { name, identifier, role, fields } in rows {
        let option = match role {
            Role::Component { singleton: true } => ", singleton".into(),
            Role::Effect { budget: Some(budget) } => format!(", budget = {budget}"),
            _ => String::new(),
        };
        // The standard library has no default for longer arrays.
        let is_derived = fields.iter().all(|field| field.is_zero() && field.initial.len() <= 32);
        let class = role.class();
        let default = if is_derived { " Default," } else { "" };
        code += &format!("\n#[derive({class}, Clone, Copy, Debug,{default} PartialEq)]\n");
        code += &format!("#[retick(name = \"{name}\"{option})]\npub struct {identifier}");
        let members: String = fields.iter().map(member).collect();
        code += &if fields.is_empty() { ";\n".into() } else { format!(" {{\n{members}}}\n") };
        if !is_derived {
            let words: Vec<_> = fields.iter().flat_map(|field| field.initial).collect();
            code += &format!("\nimpl Default for {identifier} {{\n    fn default() -> Self {{\n");
            code += &format!("        retick_sdk::Row::load(&{words:?})\n    }}\n}}\n");
        }
    }
    code
}

fn member(field: &Field<'_>) -> String {
    let one = match field.kind {
        FieldKind::Int => "i32",
        FieldKind::Uint | FieldKind::Text => "u32",
        FieldKind::Float => "f32",
        FieldKind::Flag => "bool",
        FieldKind::Entity => "Entity",
    };
    let ty = match field.shape() {
        FieldShape::One => one.into(),
        FieldShape::Point => "Vec2".into(),
        FieldShape::Text { bytes } => format!("Text<{bytes}>"),
        FieldShape::Array { length } => format!("[{one}; {length}]"),
    };
    let named = if field.needs_name() {
        format!("    #[retick(name = \"{}\")]\n", field.name)
    } else {
        String::new()
    };
    format!("{named}    pub {}: {ty},\n", field.identifier)
}
