//! What the modder is shown of entities, and of the line on which a script faulted.

use std::collections::BTreeMap;

use retick_script::Excerpt;
use retick_sim::{Column, FieldKind, Match, Row};
use serde::{Deserialize, Serialize};

const MAX_LISTED: usize = 100;

/// What the page wants to see.
#[derive(Deserialize)]
pub(crate) struct Focus {
    /// A part of a component's name.
    #[serde(default)]
    filter: String,
    entity: Option<u32>,
    /// A point of the map, which picks the entity that is nearest.
    x: Option<f32>,
    y: Option<f32>,
}

/// What the page's entity inspector shows.
#[derive(Serialize)]
pub(crate) struct Entities {
    /// The first that fit the filter, each with its components' names.
    listed: Vec<(u32, Vec<String>)>,
    count: usize,
    entity: Option<u32>,
    /// That entity's components, each with its fields' names and values.
    components: Vec<(String, Vec<(String, String)>)>,
}

pub(crate) fn entities(game: &Match, focus: &Focus) -> Entities {
    let filter = focus.filter.trim().to_lowercase();
    let fitting = game.columns().iter().filter(|column| column.schema().name.contains(&filter));
    let mut all: Vec<_> = fitting.flat_map(Column::entities).copied().collect();
    all.sort_unstable();
    all.dedup();
    let rows = |entity| {
        game.columns().iter().filter_map(move |column| Some((column, column.get(entity)?)))
    };
    let names = |entity| rows(entity).map(|(column, _)| column.schema().name.clone()).collect();

    let entity = nearest_entity(game, focus).or(focus.entity);
    let components = entity
        .into_iter()
        .flat_map(rows)
        .map(|(column, row)| (column.schema().name.clone(), fields(column, row)));
    Entities {
        listed: all.iter().take(MAX_LISTED).map(|entity| (*entity, names(*entity))).collect(),
        count: all.len(),
        entity,
        components: components.collect(),
    }
}

/// The entity that is nearest to the focus's point, if it has one.
fn nearest_entity(game: &Match, focus: &Focus) -> Option<u32> {
    let (x, y) = focus.x.zip(focus.y)?;
    let distances = game.column("position")?.rows().filter_map(|(entity, row)| {
        let at = row.point("at")?;
        Some((entity, (at[0] - x).hypot(at[1] - y)))
    });
    let (entity, _) = distances.min_by(|(_, a), (_, b)| a.total_cmp(b))?;
    Some(entity)
}

/// The name of each field of a row, and its value as text.
fn fields(column: &Column, row: Row<'_>) -> Vec<(String, String)> {
    let fields = column.schema().layout().map(|(field, place)| {
        let show = |word: &u32| match field.kind {
            FieldKind::Int => word.cast_signed().to_string(),
            FieldKind::Float => f32::from_bits(*word).to_string(),
            FieldKind::Flag => (*word != 0).to_string(),
            FieldKind::Entity if *word == 0 => "none".into(),
            FieldKind::Entity => format!("#{word}"),
            _ => word.to_string(),
        };
        let value = match field.kind {
            FieldKind::Text => format!("{:?}", row.text(&field.name).unwrap_or_default()),
            _ => row.words()[place].iter().map(show).collect::<Vec<_>>().join(", "),
        };
        (field.name.clone(), value)
    });
    fields.collect()
}

/// The first line of these files that a message names, as `src/lib.rs:12` or `app.py", line 12`.
pub(crate) fn excerpt(message: &str, sources: &BTreeMap<String, String>) -> Option<Excerpt> {
    let mentions = sources.iter().flat_map(|(file, text)| {
        message.match_indices(file.as_str()).filter_map(move |(at, _)| {
            // `sdk/src/lib.rs` is not `src/lib.rs`.
            let before = message[..at].trim_end_matches("./").trim_end_matches('/');
            if before.ends_with(|last: char| last.is_alphanumeric() || "-_".contains(last)) {
                return None;
            }
            let rest = &message[at + file.len()..];
            let rest = rest.strip_prefix(':').or(rest.strip_prefix("\", line "))?;
            let line: usize =
                rest.split(|next: char| !next.is_ascii_digit()).next()?.parse().ok()?;
            (1..=text.lines().count()).contains(&line).then_some((at, file, text, line))
        })
    });
    // The tuples start with their place in the message, so this is the first mention.
    let (_, file, text, line) = mentions.min()?;
    Excerpt::around(file, text, line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_placed_in_the_projects_own_source() {
        let sources = ["src/lib.rs", "app.py"]
            .map(|file| (file.to_owned(), "a\r\nb\nc\nd\ne\nf".to_owned()))
            .into();
        let place = |message| {
            excerpt(message, &sources)
                .map(|found| format!("{}:{} {}", found.file, found.line, found.lines.concat()))
        };
        assert_eq!(place("panicked at src/lib.rs:4:9: no").unwrap(), "src/lib.rs:4 bcdef");
        assert_eq!(place("File \"/app.py\", line 1, in go").unwrap(), "app.py:1 abc");
        assert_eq!(place("sdk/src/lib.rs:2 from ./src/lib.rs:6").unwrap(), "src/lib.rs:6 def");
        assert_eq!(
            [place("myapp.py:2"), place("app.py:7"), place("app.py:0"), place("out of fuel")],
            [None, None, None, None]
        );
    }
}
