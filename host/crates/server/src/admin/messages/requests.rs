//! What the admin sends. A `player` is a name, or `#ID`.

use std::num::NonZeroU32;

use retick_queue::TeamMode;
use serde::{Deserialize, Serialize};

/// The query of the routes that take or return a file.
#[derive(Deserialize)]
pub struct FileQuery {
    pub name: String,
}

/// The body of `POST revert`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct RevertRequest {
    pub file: String,
    /// By default, the version before the one in use. Version 0 removes the file.
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    pub version: Option<u32>,
}

/// The body of `POST variant`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct VariantRequest {
    pub name: String,
    /// Whether players are to be offered the variant.
    pub on: bool,
}

/// The body of `POST plan`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct PlanRequest {
    /// A match's name or id. By default, every running match.
    #[serde(rename = "match")]
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    pub name: Option<String>,
}

/// The body of `POST swap`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct SwapRequest {
    /// The ids of the plans to carry out.
    pub plans: Vec<String>,
}

/// The body of `POST kick`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct KickRequest {
    pub player: String,
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub reason: String,
}

/// The body of `POST mute`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct MuteRequest {
    pub player: String,
    /// By default, an hour. 0 lifts the mute.
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    pub minutes: Option<u32>,
    /// Whether it covers everyone at the player's network address.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub address: bool,
}

/// The body of `POST ban`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct BanRequest {
    pub player: String,
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub reason: String,
    /// By default, the ban is permanent.
    #[cfg_attr(feature = "typescript", ts(optional = nullable))]
    pub minutes: Option<NonZeroU32>,
    /// Whether it covers everyone at the player's network address.
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub address: bool,
}

/// The body of `POST unban`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct UnbanRequest {
    pub player: String,
}

/// The body of `POST announce`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct AnnounceRequest {
    pub text: String,
}

/// The body of `POST end`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct EndRequest {
    #[serde(rename = "match")]
    pub name: String,
    #[serde(default)]
    #[cfg_attr(feature = "typescript", ts(as = "Option<_>", optional))]
    pub reason: String,
}

/// The body of `POST invite`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct InviteRequest {
    /// `null` makes the server public.
    // With `deserialize_with`, serde refuses a missing key. Otherwise it would read `None`, and an
    // empty body would open the server.
    #[serde(deserialize_with = "Option::deserialize")]
    pub code: Option<String>,
}

/// The body of `POST boxes`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(deny_unknown_fields)]
pub struct BoxesRequest {
    pub map: String,
    /// `ffa`, or a number of teams.
    #[cfg_attr(feature = "typescript", ts(as = "String"))]
    pub mode: TeamMode,
    /// Each is x, y, width and height. With none, new matches use the map's own.
    pub boxes: Vec<[f32; 4]>,
}
