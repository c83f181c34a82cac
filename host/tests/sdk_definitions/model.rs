//! What `definitions.toml` holds, and what the writers of all languages share.

use std::collections::BTreeSet;

use heck::ToUpperCamelCase;
use serde::Deserialize;

pub const GENERATED: &str = "Generated from `guest-sdk/definitions.toml`.";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Definitions {
    pub common: Module,
    pub physics: Module,
    pub view: Module,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Module {
    pub about: String,
    #[serde(default)]
    pub controls: Vec<Control>,
    #[serde(default)]
    pub choices: Vec<Choice>,
    pub rows: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Control {
    pub name: String,
    pub kind: String,
    pub label: String,
    #[serde(default)]
    pub keys: Vec<String>,
    pub about: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Choice {
    pub name: String,
    pub about: String,
    /// Each case's name, and what it means.
    pub cases: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Row {
    pub name: String,
    pub role: Role,
    pub about: String,
    #[serde(default)]
    pub details: String,
    #[serde(default)]
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Component,
    Singleton,
    Effect,
    Event,
}

#[derive(Deserialize)]
pub struct Field {
    pub name: String,
    pub ty: Type,
    pub about: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(from = "String")]
pub enum Type {
    Int,
    Uint,
    Float,
    Flag,
    /// Some of the numbers from 0 to 63, as two words. The low one comes first.
    Set,
    Angle,
    Point,
    Seat,
    /// One seat, or all.
    Audience,
    Entity,
    OptionalEntity,
    Colour,
    Asset,
    Text(usize),
    Choice(String),
}

impl From<String> for Type {
    fn from(name: String) -> Self {
        match name.as_str() {
            "int" => Self::Int,
            "uint" => Self::Uint,
            "float" => Self::Float,
            "flag" => Self::Flag,
            "set" => Self::Set,
            "angle" => Self::Angle,
            "point" => Self::Point,
            "seat" => Self::Seat,
            "audience" => Self::Audience,
            "entity" => Self::Entity,
            "optional-entity" => Self::OptionalEntity,
            "colour" => Self::Colour,
            "asset" => Self::Asset,
            other => match other.strip_prefix("text ") {
                Some(bytes) => Self::Text(bytes.parse().unwrap()),
                None => Self::Choice(name),
            },
        }
    }
}

impl Module {
    pub fn cases(&self, choice: &str) -> impl Iterator<Item = &str> {
        let found = self.choices.iter().find(|known| known.name == choice);
        let choice = found.unwrap_or_else(|| panic!("there is no type `{choice}`"));
        choice.cases.iter().map(|(name, _)| name.as_str())
    }

    /// The identifiers of its events. Every script declares those of `view`.
    pub fn events(&self) -> Vec<String> {
        self.rows.iter().filter(|row| row.role == Role::Event).map(Row::identifier).collect()
    }

    pub fn is_view(&self) -> bool {
        self.rows.iter().all(|row| row.name.starts_with("view."))
    }

    /// What most SDKs call the roles that its rows have, in alphabetical order.
    pub fn classes(&self) -> BTreeSet<&'static str> {
        self.rows.iter().map(Row::class).collect()
    }

    /// The type of each field of each row.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        self.rows.iter().flat_map(|row| &row.fields).map(|field| &field.ty)
    }
}

impl Row {
    /// Its name as a type, without a prefix such as `view.`.
    pub fn identifier(&self) -> String {
        self.name.rsplit('.').next().unwrap().to_upper_camel_case()
    }

    /// What most SDKs call its role.
    pub fn class(&self) -> &'static str {
        match self.role {
            Role::Component | Role::Singleton => "Component",
            Role::Effect => "Effect",
            Role::Event => "Event",
        }
    }
}

/// Some text as lines of at most 100 columns, each with a prefix.
pub fn comment(prefix: &str, text: &str) -> String {
    let mut lines = vec![prefix.to_owned()];
    for word in text.split(' ') {
        if lines.last().unwrap().len() + 1 + word.len() > 100 {
            lines.push(prefix.into());
        }
        *lines.last_mut().unwrap() += &format!(" {word}");
    }
    lines.join("\n") + "\n"
}

/// Some words as string literals, with commas between them.
pub fn quoted<T: AsRef<str>>(words: impl IntoIterator<Item = T>) -> String {
    words.into_iter().map(|word| format!("{:?}", word.as_ref())).collect::<Vec<_>>().join(", ")
}
