//! Scripts and their versions, what they use in play, and what the server has written down.

use std::fs;
use std::io::{self, Seek};
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use axum::Json;
use axum::extract::State;
use axum::http::{StatusCode, Uri};
use axum::response::Response;
use retick_core::text::printable;
use serde::Deserialize;
use serde_json::json;

use super::{Admin, Answer, Form, Named, Refusal, Upload, done};
use crate::http::page;
use crate::registry::Actor;
use crate::{ServerState, storage};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Revert {
    file: String,
    version: Option<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    name: String,
    on: bool,
}

pub async fn list(State(admin): State<Admin>) -> Answer {
    let registry = &admin.shared.registry;
    let mut list = json!(registry.inventory());
    list["checking"] = registry.checking().into();
    Ok(Json(list))
}

pub async fn upload(State(admin): State<Admin>, Upload { name, bytes }: Upload) -> Answer {
    done(admin.blocking(move |shared| Ok(shared.registry.upload(&name, bytes[..].into())?)).await)
}

pub async fn revert(
    State(admin): State<Admin>,
    Form(Revert { file, version }): Form<Revert>,
) -> Answer {
    done(admin.blocking(move |shared| Ok(shared.registry.revert(&file, version)?)).await)
}

pub async fn switch(State(admin): State<Admin>, Form(Switch { name, on }): Form<Switch>) -> Answer {
    done(admin.blocking(move |shared| Ok(shared.registry.switch(&name, on)?)).await)
}

pub async fn usage(State(admin): State<Admin>) -> Answer {
    let limits = admin.shared.engine.limits();
    let readings = admin.shared.registry.readings();
    let scripts = readings.scripts();
    let faults = readings.faults();
    drop(readings);
    let limits = json!({ "fuel": limits.fuel, "memory_bytes": limits.memory_bytes });
    Ok(Json(json!({ "scripts": scripts, "faults": faults, "limits": limits })))
}

pub async fn audit(State(admin): State<Admin>) -> Answer {
    Ok(Json(json!({ "entries": admin.shared.registry.audit().recent() })))
}

pub async fn reports(State(admin): State<Admin>) -> Answer {
    let describe = |(name, path): (String, PathBuf)| {
        let metadata = fs::metadata(path).ok()?;
        Some((
            metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?.as_secs(),
            name,
            metadata.len(),
        ))
    };
    let mut reports: Vec<_> = admin
        .blocking(move |shared| Ok(report_files(shared).filter_map(describe).collect()))
        .await?;
    reports.sort();
    let reports = reports
        .into_iter()
        .rev()
        .map(|(at, name, bytes)| json!({ "name": name, "at": at, "bytes": bytes }));
    Ok(Json(json!({ "reports": reports.collect::<Vec<_>>() })))
}

pub async fn report(State(admin): State<Admin>, uri: Uri) -> Result<Vec<u8>, Refusal> {
    let name = Named::of(&uri)?;
    // The name is only ever compared, and never made into a path.
    let read = move |shared: &ServerState| {
        let found = report_files(shared).find(|(known, _)| *known == name);
        let (_, path) =
            found.ok_or_else(|| format!("there is no report `{}`", printable(&name, 200)))?;
        fs::read(path).map_err(|error| format!("the report cannot be read: {error}"))
    };
    admin.blocking(read).await.map_err(|why| Refusal(StatusCode::NOT_FOUND, why))
}

pub async fn backup(State(admin): State<Admin>) -> Result<Response, Refusal> {
    let write = |shared: &ServerState| {
        let unwritten =
            |error: io::Error| format!("the backup cannot be written in the data folder: {error}");
        let mut file = tempfile::tempfile_in(&shared.config.data).map_err(unwritten)?;
        storage::back_up(&shared.config.data, &mut file).map_err(|error| error.to_string())?;
        let length = file.stream_position().map_err(unwritten)?;
        file.rewind().map_err(unwritten)?;
        shared.registry.audit().note(Actor::Admin, "took a backup", None);
        Ok(page::attachment(file, length))
    };
    Ok(admin.blocking(write).await?)
}

fn report_files(shared: &ServerState) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = fs::read_dir(shared.config.data.join("reports")).into_iter().flatten().flatten();
    let named =
        entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry.path())));
    named.filter(|(name, _)| name.ends_with(".report"))
}
