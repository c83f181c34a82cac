//! Bindings in C. They are written as the expansion of `RT_COMPONENT`, because that macro cannot
//! spell every name.

use retick_script::wit::FieldKind;

use super::{Control, Field, FieldShape, Role, Row};

pub(super) fn write(about: &str, rows: &[Row<'_>], controls: &[Control<'_>]) -> String {
    let mut code = format!("// {about}\n\n#pragma once\n\n#include <retick.h>\n\n");
    for Control { name, identifier, kind } in controls {
        code += &format!(
            "RT_SHARED_ rt_control {identifier} = {{\"{name}\", RT_{}}};\n",
            kind.to_uppercase()
        );
    }
    for Row { name, identifier, role, fields } in rows {
        let (role, budget) = match *role {
            Role::Component { singleton: true } => ("SINGLETON".into(), 0),
            Role::Effect { budget: Some(budget) } => ("EFFECT".into(), budget),
            role => (role.class().to_uppercase(), 0),
        };
        let members: String = fields.iter().map(member).collect();
        let layout = |field: &Field<'_>| {
            format!(
                "{{\"{}\", RT_{}_, {}}}, ",
                field.name,
                kind_constant(field.kind),
                4 * field.initial.len()
            )
        };
        let layout: String = fields.iter().map(layout).collect();
        let words: String =
            fields.iter().flat_map(|field| field.initial).map(|word| format!("{word}, ")).collect();
        let initial = if fields.iter().all(Field::is_zero) {
            "NULL".into()
        } else {
            format!("(uint32_t[]){{{words}}}")
        };
        code += &format!(
            "\ntypedef struct {{\n{members}}} {identifier};\nRT_LISTS_({identifier});\n\
             RT_SHARED_ rt_schema_ {identifier}_schema_ = {{\n    \
             \"{name}\", RT_{role}_, sizeof({identifier}),\n    \
             (const rt_field_[]){{{layout}{{}}}},\n    \
             .verbatim = true, .budget = {budget}, .initial = {initial}}};\n"
        );
    }
    code
}

fn c_type(kind: FieldKind) -> &'static str {
    match kind {
        FieldKind::Int => "int32_t",
        FieldKind::Uint | FieldKind::Flag => "uint32_t",
        FieldKind::Float => "float",
        FieldKind::Entity => "rt_entity",
        FieldKind::Text => "char",
    }
}

/// The middle of the SDK's constant for a kind, such as `RT_INT_`.
fn kind_constant(kind: FieldKind) -> &'static str {
    match kind {
        FieldKind::Int => "INT",
        FieldKind::Uint => "UINT",
        FieldKind::Float => "FLOAT",
        FieldKind::Flag => "FLAG",
        FieldKind::Entity => "ENTITY",
        FieldKind::Text => "TEXT",
    }
}

fn member(field: &Field<'_>) -> String {
    let ty = c_type(field.kind);
    let identifier = &field.identifier;
    match field.shape() {
        FieldShape::One => format!("  {ty} {identifier};\n"),
        FieldShape::Point => format!("  rt_vec2 {identifier};\n"),
        FieldShape::Text { bytes: length } | FieldShape::Array { length } => {
            format!("  {ty} {identifier}[{length}];\n")
        }
    }
}
