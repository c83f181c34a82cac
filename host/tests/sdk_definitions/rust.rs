use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};

use crate::model::*;

pub fn module(module: &Module) -> String {
    let mut code = comment("//!", &module.about) + &format!("\n// {GENERATED}\n\n");
    code += &imports(module);
    for Control { name, kind, label, keys, about } in &module.controls {
        let constant = name.to_shouty_snake_case();
        let keys = if keys.is_empty() {
            String::new()
        } else {
            format!("\n    .keys(&[{}])", quoted(keys))
        };
        code += &format!(
            "\n{}#[rustfmt::skip]\n\
             pub const {constant}: Control = Control::{kind}({name:?}).label({label:?}){keys};\n",
            comment("///", about)
        );
    }
    for Choice { name, about, cases } in &module.choices {
        code += &format!(
            "\n{}#[derive(Field, Clone, Copy, Debug, Default, PartialEq, Eq)]\n\
             #[non_exhaustive]\npub enum {} {{\n",
            comment("///", about),
            name.to_upper_camel_case()
        );
        for (nth, (case, about)) in cases.iter().enumerate() {
            let default = if nth == 0 { "    #[default]\n" } else { "" };
            let case = case.to_upper_camel_case();
            code += &format!("{}{default}    {case},\n", comment("    ///", about));
        }
        code += "}\n";
    }
    for row in &module.rows {
        code += &structure(row);
    }
    if module.is_view() {
        code += "\npub(crate) fn declare_events(rules: &mut Rules) {\n";
        for event in module.events() {
            code += &format!("    rules.event::<{event}>();\n");
        }
        code += "}\n";
    }
    code
}

fn imports(module: &Module) -> String {
    let mut code = String::new();
    let mut names = module.classes();
    if module.is_view() {
        code += "use super::{Asset, Colour};\n";
        names.insert("Rules");
    }
    if !module.controls.is_empty() {
        names.insert("Control");
    }
    if !module.choices.is_empty() {
        names.insert("Field");
    }
    let used: String = module.types().map(type_name).collect();
    let types = ["Entity", "Seat", "SmallSet", "Text", "Vec2"];
    names.extend(types.into_iter().filter(|name| used.contains(name)));
    code + &format!("use crate::{{{}}};\n", Vec::from_iter(names).join(", "))
}

fn structure(row: &Row) -> String {
    // An effect without its source or target would mean nothing.
    let default = if row.role == Role::Effect { "" } else { " Default," };
    let mut code = format!(
        "\n{}#[derive({}, Clone, Copy, Debug,{default} PartialEq)]\n",
        comment("///", &row.about),
        row.class()
    );
    if row.name.contains('.') {
        let singleton = if row.role == Role::Singleton { ", singleton" } else { "" };
        code += &format!("#[retick(name = {:?}{singleton})]\n", row.name);
    }
    code += &format!("pub struct {}", row.identifier());
    if row.fields.is_empty() {
        return code + ";\n";
    }
    code += " {\n";
    for Field { name, ty, about } in &row.fields {
        code += &comment("    ///", about);
        code += &format!("    pub {}: {},\n", name.to_snake_case(), type_name(ty));
    }
    code + "}\n"
}

fn type_name(ty: &Type) -> String {
    match ty {
        Type::Int => "i32".into(),
        Type::Uint => "u32".into(),
        Type::Float | Type::Angle => "f32".into(),
        Type::Flag => "bool".into(),
        Type::Set => "SmallSet".into(),
        Type::Point => "Vec2".into(),
        Type::Seat => "Seat".into(),
        Type::Audience => "Option<Seat>".into(),
        Type::Entity => "Entity".into(),
        Type::OptionalEntity => "Option<Entity>".into(),
        Type::Colour => "Colour".into(),
        Type::Asset => "Asset".into(),
        Type::Text(bytes) => format!("Text<{bytes}>"),
        Type::Choice(name) => name.to_upper_camel_case(),
    }
}
