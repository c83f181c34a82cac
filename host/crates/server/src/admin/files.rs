//! The routes for files and their versions, scripts' usage, the audit log, reports and backups.

use std::fmt::Display;
use std::fs;
use std::io::Seek;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

use axum::extract::State;
use axum::http::Uri;
use axum::response::Response;

use super::body::{JsonBody, JsonReply, Upload, file_name};
use super::error::ApiError;
use super::messages::{
    AuditReply, DoneReply, FileEntry, FileRow, FileSource, FilesReply, ReportRow, ReportsReply,
    RevertRequest, ScriptLimits, UsageReply, VariantRequest,
};
use super::{AdminState, ApiResult};
use crate::http::page;
use crate::registry::{Actor, ScriptRegistry};
use crate::{ServerState, storage};

/// An out-of-sync report in the data folder.
struct ReportFile {
    name: String,
    path: PathBuf,
}

pub(super) async fn list(State(admin): State<AdminState>) -> JsonReply<FilesReply> {
    let registry = &admin.shared.registry;
    let inventory = registry.inventory();
    JsonReply(FilesReply {
        files: inventory.files.iter().map(file_row).collect(),
        variants: inventory.variants.clone(),
        problems: inventory.problems.clone(),
        checking: registry.checking(),
    })
}

fn file_row(entry: &FileEntry) -> FileRow {
    let using = entry.using.map(|source| match source {
        "version" => FileSource::Version,
        "pack" => FileSource::Pack,
        _ => FileSource::BuiltIn,
    });
    FileRow { entry: entry.clone(), using }
}

pub(super) async fn upload(State(admin): State<AdminState>, file: Upload) -> ApiResult<DoneReply> {
    change_registry(&admin, move |registry| registry.upload(&file.name, file.bytes[..].into()))
        .await
}

pub(super) async fn revert(
    State(admin): State<AdminState>,
    JsonBody(request): JsonBody<RevertRequest>,
) -> ApiResult<DoneReply> {
    change_registry(&admin, move |registry| registry.revert(&request.file, request.version)).await
}

pub(super) async fn switch_variant(
    State(admin): State<AdminState>,
    JsonBody(request): JsonBody<VariantRequest>,
) -> ApiResult<DoneReply> {
    change_registry(&admin, move |registry| registry.switch(&request.name, request.on)).await
}

/// The registry writes its own entries in the audit log, so none is added here.
async fn change_registry<E: Display>(
    admin: &AdminState,
    change: impl FnOnce(&ScriptRegistry) -> Result<String, E> + Send + 'static,
) -> ApiResult<DoneReply> {
    let work = move |shared: &ServerState| change(&shared.registry).map_err(ApiError::registry);
    let done = admin.run_blocking(work).await?;
    Ok(JsonReply(DoneReply { done }))
}

pub(super) async fn usage(State(admin): State<AdminState>) -> JsonReply<UsageReply> {
    let limits = admin.shared.engine.limits();
    let readings = admin.shared.registry.readings();
    JsonReply(UsageReply {
        scripts: readings.scripts(),
        faults: readings.faults(),
        limits: ScriptLimits { fuel: limits.fuel, memory_bytes: limits.memory_bytes },
    })
}

pub(super) async fn audit(State(admin): State<AdminState>) -> JsonReply<AuditReply> {
    JsonReply(AuditReply { entries: admin.shared.registry.audit().recent() })
}

pub(super) async fn reports(State(admin): State<AdminState>) -> ApiResult<ReportsReply> {
    let list = |shared: &ServerState| -> Result<Vec<_>, ApiError> {
        Ok(report_files(shared).filter_map(report_row).collect())
    };
    let mut reports = admin.run_blocking(list).await?;
    reports.sort_by(|a, b| (b.at, &b.name).cmp(&(a.at, &a.name)));
    Ok(JsonReply(ReportsReply { reports }))
}

pub(super) async fn report(State(admin): State<AdminState>, uri: Uri) -> Result<Vec<u8>, ApiError> {
    let name = file_name(&uri)?;
    let read = move |shared: &ServerState| {
        // The name is only compared, and never made into a path, so it cannot reach another file.
        let found = report_files(shared).find(|file| file.name == name);
        let file = found.ok_or(ApiError::NoReport(name))?;
        fs::read(file.path).map_err(ApiError::ReportUnreadable)
    };
    admin.run_blocking(read).await
}

fn report_files(shared: &ServerState) -> impl Iterator<Item = ReportFile> {
    // A folder that is missing or unreadable has no reports.
    let entries = fs::read_dir(shared.config.data.join("reports")).into_iter().flatten().flatten();
    entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        name.ends_with(".report").then(|| ReportFile { name, path: entry.path() })
    })
}

fn report_row(file: ReportFile) -> Option<ReportRow> {
    let metadata = fs::metadata(file.path).ok()?;
    let written = metadata.modified().ok()?.duration_since(UNIX_EPOCH).ok()?;
    Some(ReportRow { name: file.name, at: written.as_secs(), bytes: metadata.len() })
}

pub(super) async fn backup(State(admin): State<AdminState>) -> Result<Response, ApiError> {
    admin.run_blocking(write_backup).await
}

fn write_backup(shared: &ServerState) -> Result<Response, ApiError> {
    // The whole backup is written before any of it is sent, so that a failure can still be the
    // reply. The file has no name, and is gone once it is closed.
    let data = &shared.config.data;
    let mut file = tempfile::tempfile_in(data).map_err(ApiError::BackupUnwritable)?;
    storage::back_up(data, &mut file)?;
    let length = file.stream_position().map_err(ApiError::BackupUnwritable)?;
    file.rewind().map_err(ApiError::BackupUnwritable)?;
    shared.registry.audit().note(Actor::Admin, "took a backup", None);
    Ok(page::attachment(file, length))
}
