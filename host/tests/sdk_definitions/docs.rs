use crate::model::*;

/// It comes before each generated table of a page.
const MARK: &str = "<!-- Generated from guest-sdk/definitions.toml. -->\n\n";

/// A page with these in place of its generated tables.
pub fn with_tables(page: &str, tables: &[String]) -> String {
    let mut parts = page.split(MARK);
    let mut text = parts.next().unwrap().to_owned();
    for table in tables {
        text += &format!("{MARK}{table}");
        // Nothing follows a table at the end of the page.
        if let Some((_, rest)) = parts.next().expect("the page has a mark").split_once("\n\n") {
            text += &format!("\n{rest}");
        }
    }
    text
}

/// One table of all that a module has, with the cases of its choices.
pub fn whole(module: &Module) -> String {
    let mut table = "| Name | Kind | Fields | Meaning |\n|---|---|---|---|\n".to_owned();
    for row in &module.rows {
        let Row { name, about, .. } = row;
        let kind = if row.role == Role::Singleton { "Singleton" } else { row.class() };
        table += &format!("| `{name}` | {kind} | {} | {about} |\n", fields(row));
    }
    for Control { name, kind, about, .. } in &module.controls {
        table += &format!("| `{name}` | Control, a {kind} | | {about} |\n");
    }
    for Choice { name, about, cases } in &module.choices {
        table += &format!("| `{name}` | Values of that field | | {about}");
        for (number, (case, about)) in cases.iter().enumerate() {
            table += &format!("<br>{number}, `{case}`: {about}");
        }
        table += " |\n";
    }
    table
}

/// The tables of components, of choices and of events.
pub fn view(module: &Module) -> [String; 3] {
    let rows = |are_events: bool| {
        let mut table = "| Name | Fields | Meaning |\n|---|---|---|\n".to_owned();
        for row in module.rows.iter().filter(|row| (row.role == Role::Event) == are_events) {
            let singleton = if row.role == Role::Singleton { "It is a singleton." } else { "" };
            let meaning = [&*row.about, &row.details, singleton].join(" ");
            table += &format!("| `{}` | {} | {} |\n", row.name, fields(row), meaning.trim());
        }
        table
    };
    let mut choices = "| Field | Number | Name | Meaning |\n|---|---|---|---|\n".to_owned();
    for Choice { name, cases, .. } in &module.choices {
        for (number, (case, about)) in cases.iter().enumerate() {
            choices += &format!("| `{name}` | {number} | `{case}` | {about} |\n");
        }
    }
    [rows(false), choices, rows(true)]
}

fn fields(row: &Row) -> String {
    let described = |field: &Field| {
        let ty = match field.ty {
            Type::Int => "int".into(),
            Type::Uint | Type::Seat | Type::Choice(_) => "uint".into(),
            Type::Float => "float".into(),
            Type::Flag => "flag".into(),
            Type::Set => "set".into(),
            Type::Angle => "angle".into(),
            Type::Point => "point".into(),
            Type::Audience => "audience".into(),
            Type::Entity | Type::OptionalEntity => "entity".into(),
            Type::Colour => "colour".into(),
            Type::Asset => "asset".into(),
            Type::Text(bytes) => format!("text {bytes}"),
        };
        if ty == field.name { format!("`{ty}`") } else { format!("`{}` {ty}", field.name) }
    };
    row.fields.iter().map(described).collect::<Vec<_>>().join(", ")
}
