//! Everything that fixes a match before its first frame.

use std::ops::RangeInclusive;
use std::time::Duration;

use retick_core::content::{ContentHash, ScriptHash};
use retick_core::log::{LeaveReason, MAX_NAME_BYTES, MAX_SEATS, NetMode, Recovery, Seat};
use retick_core::profile::ProfileError;
use retick_script::{FastPath, NameError, check_name, wit};
use serde::{Deserialize, Serialize};

use crate::supplement::Supplement;

/// The simulation that new launches name. It rises whenever a log could lead to another checksum,
/// so machines must agree on it. A launch of an earlier version still plays as it did.
pub const SIMULATION_VERSION: u32 = 2;

/// The lengths that a frame may have.
pub const FRAME_MS: RangeInclusive<u32> = 1..=250;
/// The values that [`Launch::rewind_ms`] may have.
pub const REWIND_MS: RangeInclusive<u32> = 0..=1000;
/// The most scripts in a match.
pub const MAX_SCRIPTS: usize = 32;
/// The extensions of the assets that scripts may read.
pub const DATA_EXTENSIONS: [&str; 6] = ["bin", "csv", "json", "toml", "tsv", "txt"];
/// What the names of a map's own assets begin with.
pub const MAP_ASSET_PREFIX: &str = "_map.";
const MAX_ASSETS: usize = 1024;
const MAX_TEXT_BYTES: usize = 4096;

/// A match as it starts, from `Variant::launch`. It names its
/// files by hash, so it means the same on every machine.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Launch {
    /// The [`SIMULATION_VERSION`] that it was made for.
    pub simulation: u32,
    /// The variant's name.
    pub variant: String,
    /// The name that players see.
    pub title: String,
    /// Where all randomness in the match comes from.
    pub seed: u64,
    /// Who is in each seat.
    pub players: Vec<Player>,
    /// The seat that becomes master after a save is loaded, if a person then holds it.
    pub host: Option<Seat>,
    /// The length of a frame.
    pub frame_ms: u32,
    /// How machines keep in step.
    pub net_mode: NetMode,
    /// Whether a peer draws everything as predicted, rather than only what its seat owns.
    pub predict_all: bool,
    /// How far back scripts can look at what a player was seeing.
    pub rewind_ms: u32,
    /// What happens when machines fall out of step.
    pub recovery: Recovery,
    /// What happens when a person leaves.
    pub leave_policy: LeavePolicy,
    /// The variant script, and then the ability scripts.
    pub scripts: Vec<ScriptUse>,
    /// The map.
    pub map: NamedFile,
    /// The images, sounds and data files of the scripts and the map.
    pub assets: Vec<NamedFile>,
    /// Where each team is to begin. If there are none, the map's own apply.
    pub start_boxes: Vec<crate::Rect>,
    #[doc(hidden)]
    pub supplement: Supplement,
}

/// Why a launch is not valid.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("it is for simulation version {0}, and this is version {SIMULATION_VERSION}")]
    Version(u32),
    #[error("{what} is {value}, and must be from {} to {}", .range.start(), .range.end())]
    OutOfRange { what: &'static str, value: usize, range: RangeInclusive<usize> },
    #[error("it may have up to {MAX_SEATS} start boxes, each with a width and a height")]
    StartBoxes,
    #[error("seat {seat}: {error}")]
    Profile { seat: usize, error: ProfileError },
    #[error(transparent)]
    Name(#[from] NameError),
}

/// What a parameter takes, when a value does not fit it. It prints as the end of "it must be".
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ExpectedValue {
    #[error("a whole number{}", range_text(*.range))]
    Integer { range: Option<(f64, f64)> },
    #[error("a number{}", range_text(*.range))]
    Number { range: Option<(f64, f64)> },
    #[error("true or false")]
    Flag,
    #[error("text of at most {MAX_TEXT_BYTES} bytes")]
    Text,
}

fn range_text(range: Option<(f64, f64)>) -> String {
    range.map_or(String::new(), |(low, high)| format!(" from {low} to {high}"))
}

/// Who is in a seat.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[non_exhaustive]
pub struct Player {
    /// The name to show, of at most [`MAX_NAME_BYTES`].
    pub name: String,
    /// The seat's team, counted from 0.
    pub team: u32,
    /// Whether scripts drive its controls.
    pub computer: bool,
    /// Set from the frame on which a person leaves until one joins.
    pub left: Option<LeaveReason>,
}

/// A script as one match uses it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ScriptUse {
    /// Its file's name, without the extension.
    pub name: String,
    /// Its component.
    pub hash: ScriptHash,
    /// The value of each parameter that it declares, in that order.
    pub parameters: Vec<ParameterValue>,
}

/// A map or an asset.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NamedFile {
    /// What scripts call it.
    pub name: String,
    /// Its contents.
    pub hash: ContentHash,
}

impl Player {
    /// A seat that the computer plays.
    #[doc(hidden)]
    pub fn computer(name: String, team: u32) -> Self {
        Self { name, team, computer: true, left: None }
    }
}

impl ScriptUse {
    #[doc(hidden)]
    pub fn new(name: String, hash: ScriptHash, parameters: Vec<ParameterValue>) -> Self {
        Self { name, hash, parameters }
    }
}

impl NamedFile {
    #[doc(hidden)]
    pub fn new(name: &str, hash: ContentHash) -> Self {
        Self { name: name.into(), hash }
    }

    /// Whether it is an asset that scripts may read.
    #[doc(hidden)]
    pub fn is_data(&self) -> bool {
        self.name
            .rsplit_once('.')
            .is_some_and(|(_, extension)| DATA_EXTENSIONS.contains(&extension))
    }

    /// Whether it is an asset that belongs to the map, and to no script.
    #[doc(hidden)]
    pub fn is_of_map(&self) -> bool {
        self.name.starts_with(MAP_ASSET_PREFIX)
    }

    /// The number by which components and events refer to an asset: the FNV-1a hash of its name.
    pub fn id(&self) -> u32 {
        self.name
            .bytes()
            .fold(0x811c_9dc5, |id, byte| (id ^ u32::from(byte)).wrapping_mul(0x0100_0193))
    }
}

/// The value of a script's parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ParameterValue {
    /// A whole number.
    Integer(i64),
    /// A finite number.
    Number(f64),
    /// On or off.
    Flag(bool),
    /// Text.
    Text(String),
}

impl std::fmt::Display for ParameterValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(integer) => write!(formatter, "{integer}"),
            // Most defaults were single floats in their scripts, and would show digits that nobody
            // wrote.
            Self::Number(number) if f64::from(*number as f32) == *number => {
                write!(formatter, "{}", *number as f32)
            }
            Self::Number(number) => write!(formatter, "{number}"),
            Self::Flag(flag) => write!(formatter, "{flag}"),
            Self::Text(text) => {
                write!(formatter, "\"{}\"", retick_core::text::printable(text, 200))
            }
        }
    }
}

/// What happens to the seat of a person who leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LeavePolicy {
    /// It becomes a computer seat.
    Computer,
    /// The entities that it owns are destroyed.
    Remove,
}

impl Launch {
    /// A launch with no players, scripts or frame length, for a variant to fill in.
    #[doc(hidden)]
    pub fn blank(variant: &str, map: NamedFile) -> Self {
        Self {
            simulation: SIMULATION_VERSION,
            variant: variant.into(),
            title: String::new(),
            seed: 0,
            players: Vec::new(),
            host: None,
            frame_ms: 0,
            net_mode: NetMode::Rollback,
            predict_all: false,
            rewind_ms: 0,
            recovery: Recovery::Resync,
            leave_policy: LeavePolicy::Computer,
            scripts: Vec::new(),
            map,
            assets: Vec::new(),
            start_boxes: Vec::new(),
            supplement: Supplement::default(),
        }
    }

    /// Whether its scripts may take the fast path. A script can tell, and version 1 had none.
    pub(crate) fn fast_path(&self) -> FastPath {
        if self.simulation == 1 { FastPath::Ignored } else { FastPath::Allowed }
    }

    /// The length of a frame.
    pub fn frame_length(&self) -> Duration {
        Duration::from_millis(self.frame_ms.into())
    }

    /// The number of teams.
    pub fn teams(&self) -> usize {
        self.players.iter().map(|player| player.team as usize + 1).max().unwrap_or(0)
    }

    /// The files that it needs, each once.
    pub fn content(&self) -> Vec<ContentHash> {
        let files = self.assets.iter().chain([&self.map]).map(|file| file.hash);
        let mut hashes: Vec<_> =
            self.scripts.iter().map(|script| script.hash.0).chain(files).collect();
        hashes.sort_unstable();
        hashes.dedup();
        hashes
    }

    /// The identity of its match: the hash of the launch that the match began with, before
    /// any swap.
    pub fn id(&self) -> ContentHash {
        self.supplement.lineage.as_ref().map_or_else(|| self.hash(), |lineage| lineage.first)
    }

    /// The launch as a file among the content, which is how snapshots and swaps name it.
    #[doc(hidden)]
    pub fn file(&self) -> Vec<u8> {
        crate::format::encode(self)
    }

    /// The hash of [`file`](Self::file).
    #[doc(hidden)]
    pub fn hash(&self) -> ContentHash {
        ContentHash::of(&self.file())
    }

    /// Checks all that does not depend on its files, as a launch may come from a file or a packet.
    #[doc(hidden)]
    pub fn check(&self) -> Result<(), LaunchError> {
        if !(1..=SIMULATION_VERSION).contains(&self.simulation) {
            return Err(LaunchError::Version(self.simulation));
        }
        let within = |what: &'static str, value: usize, range: RangeInclusive<usize>| {
            if range.contains(&value) {
                Ok(())
            } else {
                Err(LaunchError::OutOfRange { what, value, range })
            }
        };
        let wide = |range: RangeInclusive<u32>| *range.start() as usize..=*range.end() as usize;
        within("the number of seats", self.players.len(), 1..=MAX_SEATS)?;
        within("the number of teams", self.teams(), 1..=self.players.len())?;
        within("the number of scripts", self.scripts.len(), 1..=MAX_SCRIPTS)?;
        within("the number of assets", self.assets.len(), 0..=MAX_ASSETS)?;
        within("frame_ms", self.frame_ms as usize, wide(FRAME_MS))?;
        within("rewind_ms", self.rewind_ms as usize, wide(REWIND_MS))?;
        let Supplement { lineage, profiles, .. } = &self.supplement;
        let controls = lineage.as_ref().map_or(0, |lineage| lineage.controls.len());
        within("the number of controls", controls, 0..=256)?;
        within("the host's seat", self.host.map_or(0, Seat::index), 0..=self.players.len() - 1)?;
        for player in &self.players {
            within("the length of a player's name", player.name.len(), 0..=MAX_NAME_BYTES)?;
        }
        within("the number of profiles", profiles.len(), 0..=self.players.len())?;
        for (seat, profile) in profiles.iter().enumerate() {
            profile.check().map_err(|error| LaunchError::Profile { seat, error })?;
        }
        if self.start_boxes.len() > MAX_SEATS || !self.start_boxes.iter().all(crate::Rect::is_valid)
        {
            return Err(LaunchError::StartBoxes);
        }
        let files = self.assets.iter().chain([&self.map]).map(|file| &file.name);
        let scripts = self.scripts.iter().map(|script| &script.name);
        for name in files.chain(scripts).chain([&self.variant]) {
            check_name(name)?;
        }
        Ok(())
    }
}

impl ParameterValue {
    #[doc(hidden)]
    pub fn from_wit(value: &wit::types::Value) -> Self {
        match value {
            wit::types::Value::Integer(integer) => Self::Integer(*integer),
            wit::types::Value::Number(number) => Self::Number(*number),
            wit::types::Value::Flag(flag) => Self::Flag(*flag),
            wit::types::Value::Text(text) => Self::Text(text.clone()),
        }
    }

    #[doc(hidden)]
    pub fn to_wit(&self) -> wit::types::Value {
        match self {
            Self::Integer(integer) => wit::types::Value::Integer(*integer),
            Self::Number(number) => wit::types::Value::Number(*number),
            Self::Flag(flag) => wit::types::Value::Flag(*flag),
            Self::Text(text) => wit::types::Value::Text(text.clone()),
        }
    }

    /// The value in the parameter's type, or what the parameter takes instead.
    #[doc(hidden)]
    pub fn fit(&self, parameter: &wit::Parameter) -> Result<Self, ExpectedValue> {
        let in_range = |number: f64| {
            number.is_finite()
                && parameter.range.is_none_or(|(low, high)| (low..=high).contains(&number))
        };
        let range = parameter.range;
        // A parameter's type is that of its default.
        match (Self::from_wit(&parameter.default), self) {
            (Self::Integer(_), Self::Integer(integer)) if in_range(*integer as f64) => {
                Ok(self.clone())
            }
            (Self::Integer(_), _) => Err(ExpectedValue::Integer { range }),
            (Self::Number(_), Self::Integer(integer)) if in_range(*integer as f64) => {
                Ok(Self::Number(*integer as f64))
            }
            (Self::Number(_), Self::Number(number)) if in_range(*number) => Ok(self.clone()),
            (Self::Number(_), _) => Err(ExpectedValue::Number { range }),
            (Self::Flag(_), Self::Flag(_)) => Ok(self.clone()),
            (Self::Flag(_), _) => Err(ExpectedValue::Flag),
            (Self::Text(_), Self::Text(text)) if text.len() <= MAX_TEXT_BYTES => Ok(self.clone()),
            (Self::Text(_), _) => Err(ExpectedValue::Text),
        }
    }
}
