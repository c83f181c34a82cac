use heck::{ToLowerCamelCase, ToShoutySnakeCase};

use crate::model::*;

pub fn module(module: &Module) -> String {
    let mut code = comment("//", &module.about) + &format!("// {GENERATED}\n\n");
    let classes = Vec::from_iter(module.classes()).join(", ");
    code += &format!("import {{ {classes}, field }} from \"./data.js\";\n");
    if !module.controls.is_empty() {
        code += "import { Control } from \"./settings.js\";\n";
    }
    for Control { name, kind, label, keys, about } in &module.controls {
        code += &format!(
            "\n/** {about} */\nexport const {} = new Control({name:?}, {kind:?}, {{\n  \
             label: {label:?},\n  keys: [{}],\n}});\n",
            name.to_shouty_snake_case(),
            quoted(keys)
        );
    }
    for row in &module.rows {
        let mut members = String::new();
        for Field { name, ty, about } in &row.fields {
            let key = name.to_lower_camel_case();
            members += &format!("\n  /** {about} */\n  {key}: field.{},", field_type(module, ty));
        }
        let end = if members.is_empty() { "" } else { "\n" };
        let options = if row.role == Role::Singleton { ", { singleton: true }" } else { "" };
        code += &format!(
            "\n/** {} */\nexport const {} = new {}({:?}, {{{members}{end}}}{options});\n",
            row.about,
            row.identifier(),
            row.class(),
            row.name
        );
    }
    if module.is_view() {
        code += &format!("\nexport const _EVENTS = [{}];\n", module.events().join(", "));
    }
    code
}

fn field_type(module: &Module, ty: &Type) -> String {
    match ty {
        Type::Int => "int".into(),
        Type::Uint | Type::Seat | Type::Colour | Type::Asset => "uint".into(),
        Type::Float | Type::Angle => "float".into(),
        Type::Flag => "flag".into(),
        Type::Set => "set".into(),
        Type::Point => "vec2".into(),
        Type::Audience => "optionalSeat".into(),
        Type::Entity | Type::OptionalEntity => "entity".into(),
        Type::Text(bytes) => format!("text({bytes})"),
        Type::Choice(name) => format!("choice([{}])", quoted(module.cases(name))),
    }
}
