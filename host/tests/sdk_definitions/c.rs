use heck::{ToShoutySnakeCase, ToSnakeCase};

use crate::model::*;

fn constant(name: &str) -> String {
    format!("RT_{}", name.to_shouty_snake_case())
}

pub fn header(module: &Module) -> String {
    let mut code = comment("//", &module.about);
    code += &format!("// {GENERATED}\n\n#pragma once\n\n#include \"rules.h\"\n");
    for Control { name, about, .. } in &module.controls {
        code += &format!("\n{}extern rt_control {};\n", comment("//", about), constant(name));
    }
    for Choice { about, cases, .. } in &module.choices {
        code += &format!("\n{}enum {{\n", comment("//", about));
        for (case, about) in cases {
            code += &format!("{}  {},\n", comment("  //", about), constant(case));
        }
        code += "};\n";
    }
    for row in &module.rows {
        let role = match row.role {
            Role::Singleton => "Singleton",
            _ => row.class(),
        };
        let about = comment("//", &row.about);
        code += &format!("\n{about}{}({}, {:?}", constant(role), row.identifier(), row.name);
        for field in &row.fields {
            code += &format!(",\n{}  {}", comment("  //", &field.about), member(field));
        }
        code += ");\n";
    }
    if module.is_view() {
        let has_audience = |row: &&Row| row.fields.last().is_some_and(|it| it.ty == Type::Audience);
        let with_audience: Vec<_> =
            module.rows.iter().filter(has_audience).map(Row::identifier).collect();
        code += &format!(
            "\n// The events that every script declares, and those that end with an `rt_audience`.\n\
             #define RT_VIEW_EVENTS_ RT_OF({})\n#define RT_AUDIENCE_EVENTS_ RT_OF({})\n",
            module.events().join(", "),
            with_audience.join(", ")
        );
    }
    code
}

pub fn controls(module: &Module) -> String {
    let mut code = format!("// {GENERATED}\n\n#include \"common.h\"\n");
    for Control { name, kind, label, keys, .. } in &module.controls {
        code += &format!(
            "\nrt_control {} = {{\n    {name:?}, {}, {label:?}, {{{}}}}};\n",
            constant(name),
            constant(kind),
            quoted(keys)
        );
    }
    code
}

fn member(field: &Field) -> String {
    let name = field.name.to_snake_case();
    let ty = match field.ty {
        Type::Int => "int",
        Type::Uint | Type::Seat | Type::Colour | Type::Asset | Type::Choice(_) => "uint",
        Type::Float | Type::Angle => "float",
        Type::Flag => "flag",
        Type::Set => "set",
        Type::Point => "vec2",
        Type::Audience => "audience",
        Type::Entity | Type::OptionalEntity => "entity",
        Type::Text(bytes) => return format!("(text, {name}, {bytes})"),
    };
    format!("({ty}, {name})")
}
