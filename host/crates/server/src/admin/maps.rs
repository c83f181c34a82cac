//! The routes for the map catalogue, and for the start boxes that the admin prefers.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use axum::extract::State;
use retick_core::text::{printable, unknown};
use retick_library::{Library, Variant};
use retick_queue::{Catalogue, Layout, MapEntry, TeamMode};
use retick_sim::Map;
use retick_sim::Terrain;

use super::body::{JsonBody, JsonReply, Upload};
use super::error::ApiError;
use super::messages::{BoxSource, BoxesRequest, DoneReply, MapRow, MapsReply, ModeBoxes};
use super::{AdminState, ApiResult};
use crate::ServerState;

/// A map that some variant plays on.
struct PlayedMap<'a> {
    file: &'a Map,
    /// The team modes of the line-ups that it has seats for.
    modes: BTreeSet<TeamMode>,
}

pub(super) async fn list(State(admin): State<AdminState>) -> ApiResult<MapsReply> {
    let maps = admin.run_blocking(map_rows).await?;
    Ok(JsonReply(MapsReply { maps }))
}

pub(super) async fn set_boxes(
    State(admin): State<AdminState>,
    JsonBody(request): JsonBody<BoxesRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("set the start boxes of {} for {}", request.map, request.mode);
    let outcome = admin.run_blocking(move |shared| save_boxes(shared, request)).await;
    admin.audit(&attempt, outcome)
}

pub(super) async fn import(State(admin): State<AdminState>, file: Upload) -> ApiResult<DoneReply> {
    let name = printable(&file.name, 200);
    let attempt = format!("import {name}");
    let import = move |shared: &ServerState| -> Result<String, ApiError> {
        let mut imported = Catalogue::default();
        imported.import(&name, &file.bytes)?;
        shared.database.catalogue(imported.maps())?;
        Ok(format!("catalogued {} maps from {name}", imported.maps().len()))
    };
    let outcome = admin.run_blocking(import).await;
    admin.audit(&attempt, outcome)
}

fn save_boxes(shared: &ServerState, request: BoxesRequest) -> Result<String, ApiError> {
    let BoxesRequest { map: name, mode, boxes } = request;
    let library = shared.registry.library();
    let catalogue = catalogue(shared, &library)?;
    let Some(map) = catalogue.get(&name) else {
        let known = catalogue.maps().iter().map(|map| map.name.as_str());
        return Err(ApiError::UnknownName(unknown("map", &name, known)));
    };
    let layout = Layout(boxes);
    if layout.0.is_empty() {
        // The empty layout is stored. With none at all, the boxes of past matches would apply.
        shared.database.prefer_layout(&map.name, mode, &layout)?;
        return Ok(format!(
            "forgot the start boxes of {} for {mode}; new matches use the map's own",
            map.name
        ));
    }
    layout.check(map.size, mode)?;
    // A map that is only catalogued has no file, and so no walls to check against.
    if let Some(played) = played_maps(&library).get(map.name.as_str())
        && let Some(index) = layout.areas().position(|area| !played.file.has_ground_in(&area))
    {
        return Err(ApiError::BoxOnWalls { number: index + 1 });
    }
    shared.database.prefer_layout(&map.name, mode, &layout)?;
    Ok(format!("saved the start boxes of {} for {mode}", map.name))
}

/// Includes the variants that are switched off, so that their maps can be prepared first.
fn working_variants(library: &Library) -> impl Iterator<Item = &Arc<Variant>> {
    library.offered().filter_map(|(_, variant)| variant.ok())
}

/// The variants' maps, and those that have been imported.
fn catalogue(shared: &ServerState, library: &Library) -> Result<Catalogue, ApiError> {
    let mut catalogue = Catalogue::of(working_variants(library));
    for stored in shared.database.catalogued()? {
        // The stored flag may be stale: only the library knows which maps have a file now.
        let mut entry = Arc::unwrap_or_clone(stored);
        entry.playable = false;
        catalogue.insert(entry);
    }
    Ok(catalogue)
}

/// The maps that variants play on, by name.
fn played_maps(library: &Library) -> HashMap<&str, PlayedMap<'_>> {
    let mut maps = HashMap::new();
    for variant in working_variants(library) {
        for map in variant.maps() {
            let played = maps
                .entry(map.name.as_str())
                .or_insert(PlayedMap { file: map.as_ref(), modes: BTreeSet::new() });
            for line_up in variant.line_ups() {
                if line_up.seats() <= map.max_players {
                    played.modes.insert(TeamMode::of(line_up.mode, line_up.teams.len()));
                }
            }
        }
    }
    maps
}

fn map_rows(shared: &ServerState) -> Result<Vec<MapRow>, ApiError> {
    let library = shared.registry.library();
    let catalogue = catalogue(shared, &library)?;
    let played = played_maps(&library);
    let rows =
        catalogue.maps().iter().map(|map| map_row(shared, map, played.get(map.name.as_str())));
    Ok(rows.collect())
}

fn map_row(shared: &ServerState, map: &MapEntry, played: Option<&PlayedMap<'_>>) -> MapRow {
    let modes = match played {
        Some(played) => played.modes.clone(),
        // No variant says which modes apply, so offer those that it has boxes for, and the two
        // usual ones.
        None => {
            let own = map.layouts.iter().map(|layout| TeamMode::Teams(layout.0.len() as u32));
            own.chain([TeamMode::Ffa, TeamMode::Teams(2)]).collect()
        }
    };
    MapRow {
        name: map.name.clone(),
        title: map.title.clone(),
        tags: map.tags.clone(),
        max_players: map.max_players,
        playable: map.playable,
        size: map.size,
        starts: map.starts.clone(),
        walls: played.map(|played| Terrain::from(played.file).walls).unwrap_or_default(),
        modes: modes.into_iter().map(|mode| mode_boxes(shared, map, mode)).collect(),
    }
}

fn mode_boxes(shared: &ServerState, map: &MapEntry, mode: TeamMode) -> ModeBoxes {
    let teams = match mode {
        TeamMode::Teams(teams) => Some(teams as usize),
        TeamMode::Ffa => None,
    };
    let stored = shared.database.layout(&map.name, map.size, mode, teams.unwrap_or(1));
    let (mut boxes, source) = match (stored, own_layout(map, teams)) {
        (Some((layout, true)), _) => (layout.0, BoxSource::Preferred),
        (Some((layout, false)), _) => (layout.0, BoxSource::Typical),
        (None, Some(own)) => (own.0.clone(), BoxSource::Map),
        (None, None) => (Vec::new(), BoxSource::None),
    };
    if let Some(teams) = teams {
        boxes.truncate(teams);
    }
    ModeBoxes { mode: mode.to_string(), teams, boxes, source }
}

/// Of the layouts that came with the map, the smallest with a box for each team. A free-for-all
/// has any number of players, so it gets the largest.
fn own_layout(map: &MapEntry, teams: Option<usize>) -> Option<&Layout> {
    let fitting = map.layouts.iter().filter(|layout| layout.0.len() >= teams.unwrap_or(1));
    match teams {
        Some(_) => fitting.min_by_key(|layout| layout.0.len()),
        None => fitting.max_by_key(|layout| layout.0.len()),
    }
}
