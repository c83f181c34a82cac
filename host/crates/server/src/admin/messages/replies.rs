//! What the server answers.

use serde::{Deserialize, Deserializer, Serialize};

use super::{
    AuditEntry, Ban, ClusterRow, FaultRecord, FileEntry, Launched, MatchRow, Mute, PlayerRow,
    TicketRow, Usage, VariantEntry,
};

/// The reply to a change that was made.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct DoneReply {
    /// What was done, for the admin to read.
    pub done: String,
}

/// The reply to any request that failed.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ErrorReply {
    /// Why, for the admin to read. It may have several lines.
    pub error: String,
}

/// The reply to `GET files`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FilesReply {
    pub files: Vec<FileRow>,
    pub variants: Vec<VariantEntry>,
    /// What is wrong with the folders, or with files that are in use.
    pub problems: Vec<String>,
    /// The files that are being compiled and tried now.
    pub checking: Vec<String>,
}

/// A script, variant file, map, asset or pack, with its versions.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct FileRow {
    #[serde(flatten)]
    pub entry: FileEntry,
    /// Where new matches get it from, if it is in use.
    pub using: Option<FileSource>,
}

/// Where the file that is in use comes from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum FileSource {
    /// One of its own versions, from an upload or a watched folder.
    Version,
    Pack,
    BuiltIn,
}

/// The reply to `GET usage`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct UsageReply {
    /// By name, and the latest version first.
    pub scripts: Vec<Usage>,
    /// Newest first.
    pub faults: Vec<FaultRecord>,
    pub limits: ScriptLimits,
}

/// What one script may use.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ScriptLimits {
    /// For a frame.
    pub fuel: u64,
    pub memory_bytes: usize,
}

/// The reply to `GET audit`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct AuditReply {
    /// Newest first.
    pub entries: Vec<AuditEntry>,
}

/// The reply to `GET reports`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ReportsReply {
    /// Newest first.
    pub reports: Vec<ReportRow>,
}

/// The file of an out-of-sync report.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ReportRow {
    pub name: String,
    /// When it was written, in seconds since 1970.
    pub at: u64,
    pub bytes: u64,
}

/// The reply to `POST plan`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PlanReply {
    /// Matches that have the newest scripts are left out.
    pub matches: Vec<MatchPlan>,
}

/// What a swap would do to one match. It has either an `id` or an `error`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MatchPlan {
    #[serde(rename = "match")]
    pub name: String,
    pub variant: String,
    /// What `POST swap` takes to carry the plan out.
    pub id: Option<String>,
    pub changes: Vec<PlannedChange>,
    /// Why the match cannot be swapped.
    pub error: Option<String>,
}

/// One line of a plan.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct PlannedChange {
    /// What happens, such as `kept` or `reset`.
    #[cfg_attr(feature = "typescript", ts(as = "retick_sim::SwapFate"))]
    pub fate: String,
    /// What it happens to.
    pub text: String,
}

/// The reply to `GET lobby`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LobbyReply {
    pub players: Vec<PlayerRow>,
    pub queue: Vec<TicketRow>,
    pub matches: Vec<VersionedMatchRow>,
    pub bans: Vec<Ban>,
    pub mutes: Vec<Mute>,
    /// The code that new players must give, if the server is private.
    pub invite: Option<String>,
    /// A server that hosts its matches itself has none.
    pub cluster: Option<ClusterRow>,
}

/// A running match, and whether its scripts are the newest.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct VersionedMatchRow {
    #[serde(flatten)]
    pub row: MatchRow,
    pub version: MatchVersion,
    /// Whether a swap would bring it up to date.
    pub outdated: bool,
}

/// How a running match compares with a new one of its variant.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum MatchVersion {
    /// It has not yet reported which scripts it runs.
    Starting,
    /// New matches cannot get its variant.
    Removed,
    /// Its scripts or assets differ.
    Older,
    /// Only settings differ, which no swap changes.
    #[serde(rename = "older settings")]
    OlderSettings,
    Newest,
}

/// The reply to `POST launch`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct LaunchReply {
    pub done: String,
    #[serde(flatten)]
    pub launched: Launched,
}

/// The reply to `GET maps`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MapsReply {
    pub maps: Vec<MapRow>,
}

/// A map of the catalogue.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct MapRow {
    pub name: String,
    pub title: String,
    pub tags: Vec<String>,
    pub max_players: usize,
    /// Whether there is a map file for it.
    pub playable: bool,
    pub size: [f32; 2],
    pub starts: Vec<[f32; 2]>,
    /// Each is x, y, width and height.
    pub walls: Vec<[f32; 4]>,
    pub modes: Vec<ModeBoxes>,
}

/// The start boxes that new matches get on a map in one team mode.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
pub struct ModeBoxes {
    /// `ffa`, or `2 teams` and so on.
    pub mode: String,
    /// A free-for-all has no fixed number.
    pub teams: Option<usize>,
    /// Each is x, y, width and height.
    pub boxes: Vec<[f32; 4]>,
    pub source: BoxSource,
}

/// Where start boxes come from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum BoxSource {
    /// An admin saved them.
    Preferred,
    /// Past matches used them most.
    Typical,
    /// They came with the map.
    Map,
    None,
}

/// Reads [`Ban::until`], which is in seconds in JSON and in milliseconds in memory.
pub(crate) fn ms_from_seconds<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<i64>, D::Error> {
    let seconds = Option::<i64>::deserialize(deserializer)?;
    Ok(seconds.map(|seconds| seconds.saturating_mul(1000)))
}
