//! Typed bindings to what a game declares, in each language, and for JavaScript clients.

mod c;
mod client;
mod javascript;
mod lua;
mod python;
mod rust;

use std::collections::HashSet;

use retick_script::wit;
use retick_script::wit::FieldKind;

use super::{Game, Language};

/// What every SDK declares already, besides `retick.*` and `view.*`.
const COMMON: &str = "\
    position velocity owner actor body hurt heal move aim physics.collider physics.contact \
    physics.gravity physics.impulse physics.rigid-body physics.rotation";
/// Names of types that generated code uses, or that a C file has from the SDK.
const RESERVED_TYPES: &str = "\
    Actor Annotated Array Attach Bar Beam Body Burst Component Control Default Effect Entity \
    Event False Focus Heal Hud Hurt Infinity Label Length Line NaN Named None Notice Only Option \
    Owner Popup Position Row Self Shake Shape Some Sound Sprite Text Theme True Uint Vec2 \
    Velocity NULL EOF FILE NAN INFINITY";
/// More of the SDK's types. They clash only in C, which has no modules.
const RESERVED_C_TYPES: &str = "\
    Button Choice Collider Contact Crop Gravity Impulse Layer Loop Panel Pick Remember RigidBody \
    Rotation Secret Statistic TextBox Verdict";
/// Words that cannot name a field in at least one of the languages.
const RESERVED_FIELDS: &str = "\
    abstract alignas alignof and as asm assert async auto await become bool box break case char \
    class const constexpr continue crate def default del do double dyn elif else enum errno \
    except extern false field final finally float fn for from gen global goto if impl import in \
    inline int is lambda let list long loop macro match mod move mut nonlocal not nullptr or \
    override pass priv pub raise ref register restrict return self short signed sizeof static \
    str struct super switch trait true try type typedef typeof union unsafe unsigned unsized use \
    virtual void volatile where while with yield";

/// What a declared row type is used as.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Component { singleton: bool },
    Effect { budget: Option<u32> },
    Event,
}

impl Role {
    /// What the SDKs call it.
    fn class(self) -> &'static str {
        match self {
            Self::Component { .. } => "Component",
            Self::Effect { .. } => "Effect",
            Self::Event => "Event",
        }
    }
}

/// A component, effect or event, which becomes a type.
struct Row<'a> {
    name: &'a str,
    /// In Pascal case.
    identifier: String,
    role: Role,
    fields: Vec<Field<'a>>,
}

/// A field of a [`Row`].
struct Field<'a> {
    name: &'a str,
    /// In snake case.
    identifier: String,
    kind: FieldKind,
    initial: &'a [u32],
}

/// How a field's words make a value.
enum FieldShape {
    One,
    Point,
    Text { bytes: usize },
    Array { length: usize },
}

/// How a language writes values.
struct LiteralSyntax {
    no: &'static str,
    yes: &'static str,
    infinity: &'static str,
    point: &'static str,
    /// What a list begins and ends with.
    brackets: [&'static str; 2],
    string: fn(&str) -> String,
}

/// A JSON string is a valid literal in JavaScript and in Python.
fn json_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

impl Field<'_> {
    fn shape(&self) -> FieldShape {
        match (self.kind, self.initial.len()) {
            (FieldKind::Text, words) => FieldShape::Text { bytes: 4 * words },
            (_, 1) => FieldShape::One,
            (FieldKind::Float, 2) => FieldShape::Point,
            (_, length) => FieldShape::Array { length },
        }
    }

    /// Whether the SDKs would not find the name from the identifier.
    fn needs_name(&self) -> bool {
        let is_word = |word: &str| word.starts_with(|first: char| first.is_ascii_lowercase());
        !self.name.split('-').all(is_word)
            || self.identifier.trim_end_matches('_').replace('_', "-") != self.name
    }

    fn is_zero(&self) -> bool {
        self.initial.iter().all(|word| *word == 0)
    }

    /// The initial value in JavaScript, Lua or Python.
    fn literal(&self, syntax: &LiteralSyntax) -> String {
        let &LiteralSyntax { no, yes, infinity, point, brackets: [open, close], string } = syntax;
        let one = |word: &u32| match (self.kind, f32::from_bits(*word)) {
            (FieldKind::Int, _) => word.cast_signed().to_string(),
            (FieldKind::Flag, _) => if *word == 0 { no } else { yes }.into(),
            // Zero times infinity is NaN in each language.
            (FieldKind::Float, nan) if nan.is_nan() => format!("0 * {infinity}"),
            (FieldKind::Float, float) => format!("{float:?}").replace("inf", infinity),
            _ => word.to_string(),
        };
        let items = self.initial.iter().map(one).collect::<Vec<_>>().join(", ");
        match self.shape() {
            FieldShape::One => items,
            FieldShape::Point => format!("{point}({items})"),
            FieldShape::Array { .. } => format!("{open}{items}{close}"),
            FieldShape::Text { .. } => {
                let text = String::from_utf8_lossy(bytemuck::cast_slice(self.initial));
                string(text.trim_end_matches('\0'))
            }
        }
    }
}

/// A control, which becomes a constant.
struct Control<'a> {
    name: &'a str,
    /// In capitals.
    identifier: String,
    /// In lower case.
    kind: String,
}

/// The source file with the bindings to all of a game's scripts.
pub(crate) fn generate(game: &Game, language: Language) -> String {
    let manifests: Vec<_> = game.scripts.iter().map(|used| &used.script.manifest).collect();
    write(&game.name, &format!("{}.", game.scripts[0].name), &manifests, language)
}

/// Names lose `prefix` where that leaves them distinct.
fn write(game: &str, prefix: &str, manifests: &[&wit::Manifest], language: Language) -> String {
    let mut seen = HashSet::new();
    let mut taken: HashSet<_> = RESERVED_TYPES.split(' ').map(str::to_owned).collect();
    if language == Language::C {
        taken.extend(RESERVED_C_TYPES.split(' ').map(str::to_owned));
    }
    // Several scripts may declare the same thing, which gets one binding.
    let mut is_new = |noun, name| !is_in_sdks(name) && seen.insert((noun, name));
    let mut rows = Vec::new();
    let mut controls = Vec::new();
    for manifest in manifests {
        let components = manifest.components.iter().map(|component| {
            let role = Role::Component { singleton: component.singleton };
            (&component.name, &component.fields, role)
        });
        let effects = manifest
            .effects
            .iter()
            .map(|effect| (&effect.name, &effect.fields, Role::Effect { budget: effect.budget }));
        let events = manifest.events.iter().map(|event| (&event.name, &event.fields, Role::Event));
        for (name, fields, role) in components.chain(effects).chain(events) {
            if is_new(role.class(), name.as_str()) {
                let choices = [name.strip_prefix(prefix).unwrap_or(name), name]
                    .map(|name| pascal(&words(name)));
                rows.push(Row {
                    name,
                    identifier: claim(&mut taken, &choices),
                    role,
                    fields: name_fields(fields),
                });
            }
        }
        for control in &manifest.controls {
            if !is_new("Control", control.name.as_str()) {
                continue;
            }
            let identifier = claim(&mut taken, &[words(&control.name).join("_").to_uppercase()]);
            controls.push(Control { name: &control.name, identifier, kind: control_kind(control) });
        }
    }
    let about = format!(
        "What `{game}` declares, beyond what the SDK does. \
         `retick build --refresh` writes this again."
    );
    match language {
        Language::Lua => lua::write(&about, &rows, &controls),
        Language::Rust => rust::write(&about, &rows, &controls),
        Language::C => c::write(&about, &rows, &controls),
        Language::Js | Language::Ts => javascript::write(&about, &rows, &controls),
        Language::Python => python::write(&about, &rows, &controls),
    }
}

/// What the SDKs call a control's kind.
fn control_kind(control: &wit::Control) -> String {
    // The debug form is `ControlKind::Press` or the like, and the SDKs use its last word.
    format!("{:?}", control.kind).rsplit(':').next().unwrap_or_default().to_lowercase()
}

fn is_in_sdks(name: &str) -> bool {
    name.starts_with("retick.")
        || name.starts_with("view.")
        || COMMON.split(' ').any(|common| common == name)
}

fn name_fields(fields: &[wit::Field]) -> Vec<Field<'_>> {
    let mut taken = RESERVED_FIELDS.split(' ').map(str::to_owned).collect();
    let mut named = Vec::new();
    for wit::Field { name, kind, initial } in fields {
        let snake = words(name).join("_");
        named.push(Field {
            name,
            identifier: claim(&mut taken, &[snake.clone(), snake + "_"]),
            kind: *kind,
            initial,
        });
    }
    named
}

/// A name's words. The first begins with a letter, as an identifier must.
fn words(name: &str) -> Vec<&str> {
    let mut words: Vec<_> = name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    if words.first().is_none_or(|first| first.starts_with(|first: char| first.is_ascii_digit())) {
        words.insert(0, "n");
    }
    words
}

fn pascal(words: &[&str]) -> String {
    words.iter().map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// Takes the first identifier of `choices` that is free, or else the first with a number added.
fn claim(taken: &mut HashSet<String>, choices: &[String]) -> String {
    let numbered = (2..).map(|number| format!("{}{number}", choices[0]));
    for choice in choices.iter().cloned().chain(numbered) {
        if taken.insert(choice.clone()) {
            return choice;
        }
    }
    unreachable!("the numbered choices never run out")
}
