//! TypeScript's types for what the npm package `retick` reads of a game.
//!
//! `host/web/client/column.js` makes the objects that they describe.

use std::collections::{BTreeMap, HashSet};

use retick_script::wit::{self, FieldKind};
use retick_view::is_well_known;

use super::{claim, control_kind, json_string, pascal, words};
use crate::project::Game;

/// A game that declares it sends clients only well-known rows.
const SECRET_COMPONENT: &str = "retick.secret";

/// The fields of each component or event, by its name.
type Rows<'a> = BTreeMap<&'a str, &'a [wit::Field]>;

impl Game {
    /// A declaration file with the interface `Game`, and one for each component and event.
    pub(crate) fn client_types(&self) -> String {
        let mut components = Rows::new();
        let mut events = Rows::new();
        let mut controls = BTreeMap::new();
        // Several scripts may declare the same thing, which gets one type.
        for manifest in self.scripts.iter().map(|used| &used.script.manifest) {
            components.extend(manifest.components.iter().map(|row| (&*row.name, &*row.fields)));
            events.extend(manifest.events.iter().map(|row| (&*row.name, &*row.fields)));
            controls.extend(manifest.controls.iter().map(|control| (&*control.name, control)));
        }
        if components.contains_key(SECRET_COMPONENT) {
            components.retain(|name, _| is_well_known(name));
            events.retain(|name, _| is_well_known(name));
        }

        let mut code = format!(
            "// What a client of `{0}` can read and send. `retick types {0}` writes this again.\n",
            self.name
        );
        let mut taken = HashSet::from(["Game".to_owned()]);
        let components = declare(&components, &mut taken, &mut code);
        let events = declare(&events, &mut taken, &mut code);
        let controls: String = controls
            .into_iter()
            .map(|(name, control)| member(name, &json_string(&control_kind(control)), "    "))
            .collect();
        code += "\nexport interface Game {\n";
        for (part, members) in
            [("components", components), ("events", events), ("controls", controls)]
        {
            code += &format!("  {part}: {{\n{members}  }};\n");
        }
        code + "}\n"
    }
}

/// Adds an interface for each row to `code`, and gives the members that map their names to them.
fn declare(rows: &Rows<'_>, taken: &mut HashSet<String>, code: &mut String) -> String {
    let mut members = String::new();
    for (name, fields) in rows {
        let identifier = claim(taken, &[pascal(&words(name))]);
        *code += &format!("\n/** `{name}` */\nexport interface {identifier} {{\n");
        for field in *fields {
            *code += &member(&property_name(&field.name), &field_type(field), "  ");
        }
        *code += "}\n";
        members += &member(name, &identifier, "    ");
    }
    members
}

fn member(name: &str, ty: &str, indent: &str) -> String {
    let is_identifier = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    let key = if is_identifier { name.to_owned() } else { json_string(name) };
    format!("{indent}{key}: {ty};\n")
}

/// `per-second` becomes `perSecond`. Names have no capitals, so no two become the same.
fn property_name(field: &str) -> String {
    let mut name = String::new();
    for letter in field.chars() {
        if letter.is_ascii_lowercase() && name.ends_with('-') {
            name.pop();
            name.push(letter.to_ascii_uppercase());
        } else {
            name.push(letter);
        }
    }
    name
}

fn field_type(field: &wit::Field) -> String {
    let one = match field.kind {
        FieldKind::Text => return "string".into(),
        FieldKind::Flag => "boolean",
        FieldKind::Int | FieldKind::Uint | FieldKind::Float | FieldKind::Entity => "number",
    };
    match field.initial.len() {
        1 => one.into(),
        2 => format!("[{one}, {one}]"),
        _ => format!("{one}[]"),
    }
}
