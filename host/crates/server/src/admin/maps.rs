//! The map catalogue, and the start boxes that the admin prefers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use retick_core::text::{printable, unknown};
use retick_library::{Library, Variant};
use retick_lobby::protocol::Terrain;
use retick_queue::{Catalogue, Layout, MapEntry, TeamMode};
use retick_sim::Map;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Admin, Answer, Form, Upload};
use crate::ServerState;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Boxes {
    map: String,
    mode: TeamMode,
    boxes: Vec<[f32; 4]>,
}

/// For each playable map, its file and the team modes in which a variant plays it.
type Uses<'a> = HashMap<&'a str, (&'a Map, BTreeSet<TeamMode>)>;

pub async fn list(State(admin): State<Admin>) -> Answer {
    let list = |shared: &ServerState| {
        let library = shared.registry.library();
        let catalogue = catalogue(shared, &library)?;
        let uses = uses(&library);
        Ok(catalogue.maps().iter().map(|map| describe(shared, map, &uses)).collect::<Vec<_>>())
    };
    Ok(Json(json!({ "maps": admin.blocking(list).await? })))
}

pub async fn prefer(
    State(admin): State<Admin>,
    Form(Boxes { map, mode, boxes }): Form<Boxes>,
) -> Answer {
    let wish = format!("set the start boxes of {map} for {mode}");
    let prefer = move |shared: &ServerState| {
        let library = shared.registry.library();
        let catalogue = catalogue(shared, &library)?;
        let missing = || unknown("map", &map, catalogue.maps().iter().map(|map| map.name.as_str()));
        let map = catalogue.get(&map).ok_or_else(missing)?;
        let layout = Layout(boxes);
        if layout.0.is_empty() {
            shared.database.prefer_layout(&map.name, mode, &layout)?;
            return Ok(format!(
                "forgot the start boxes of {} for {mode}; new matches use the map's own",
                map.name
            ));
        }
        layout.check(map.size, mode).map_err(|error| error.to_string())?;
        if let Some((file, _)) = uses(&library).get(map.name.as_str())
            && let Some(index) = layout.areas().position(|area| !file.has_ground_in(&area))
        {
            return Err(format!("box {} lies on walls, where nobody can start", index + 1));
        }
        shared.database.prefer_layout(&map.name, mode, &layout)?;
        Ok(format!("saved the start boxes of {} for {mode}", map.name))
    };
    admin.record(&wish, admin.blocking(prefer).await)
}

pub async fn import(State(admin): State<Admin>, Upload { name, bytes }: Upload) -> Answer {
    let name = printable(&name, 200);
    let wish = format!("import {name}");
    let import = move |shared: &ServerState| {
        let mut imported = Catalogue::default();
        imported.import(&name, &bytes).map_err(|error| error.to_string())?;
        shared.database.catalogue(imported.maps())?;
        Ok(format!("catalogued {} maps from {name}", imported.maps().len()))
    };
    admin.record(&wish, admin.blocking(import).await)
}

/// Those that are switched off too, so that their maps can be made ready first.
fn variants(library: &Library) -> impl Iterator<Item = &Arc<Variant>> {
    library.offered().filter_map(|(_, variant)| variant.ok())
}

fn catalogue(shared: &ServerState, library: &Library) -> Result<Catalogue, String> {
    let mut catalogue = Catalogue::of(variants(library));
    for map in shared.database.catalogued()? {
        // It may have had a file when it was stored.
        catalogue.insert({
            let mut entry = Arc::unwrap_or_clone(map);
            entry.playable = false;
            entry
        });
    }
    Ok(catalogue)
}

fn uses(library: &Library) -> Uses<'_> {
    let mut uses = Uses::new();
    for (variant, map) in
        variants(library).flat_map(|variant| variant.maps().iter().map(move |map| (variant, map)))
    {
        let fitting =
            variant.line_ups().iter().filter(|line_up| line_up.seats() <= map.max_players);
        let (_, modes) = uses.entry(&map.name).or_insert((map.as_ref(), BTreeSet::new()));
        modes.extend(fitting.map(|line_up| TeamMode::of(line_up.mode, line_up.teams.len())));
    }
    uses
}

fn describe(shared: &ServerState, map: &MapEntry, uses: &Uses<'_>) -> Value {
    let used = uses.get(map.name.as_str());
    let own = map.layouts.iter().map(|layout| TeamMode::Teams(layout.0.len() as u32));
    let modes = used.map_or_else(
        || own.chain([TeamMode::Ffa, TeamMode::Teams(2)]).collect(),
        |(_, modes)| modes.clone(),
    );
    let mode = |mode: TeamMode| {
        let teams = if let TeamMode::Teams(teams) = mode { Some(teams as usize) } else { None };
        let fitting = map.layouts.iter().filter(|own| own.0.len() >= teams.unwrap_or(1));
        let own = if teams.is_some() {
            fitting.min_by_key(|own| own.0.len())
        } else {
            fitting.max_by_key(|own| own.0.len())
        };
        let (mut boxes, source) =
            match (shared.database.layout(&map.name, map.size, mode, teams.unwrap_or(1)), own) {
                (Some((layout, true)), _) => (layout.0, "preferred"),
                (Some((layout, false)), _) => (layout.0, "typical"),
                (None, Some(own)) => (own.0.clone(), "map"),
                (None, None) => (Vec::new(), "none"),
            };
        boxes.truncate(teams.unwrap_or(usize::MAX));
        json!({ "mode": mode, "teams": teams, "boxes": boxes, "source": source })
    };
    json!({
        "name": map.name,
        "title": map.title,
        "tags": map.tags,
        "max_players": map.max_players,
        "playable": map.playable,
        "size": map.size,
        "starts": map.starts,
        "walls": used.map_or(json!([]), |(file, _)| json!(Terrain::from(*file))["walls"].take()),
        "modes": modes.into_iter().map(mode).collect::<Value>(),
    })
}
