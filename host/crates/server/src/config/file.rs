//! The layout of the config file, and its top-level keys and its `[queue]`, `[quic]` and `[limits]`
//! sections.

use std::path::{Path, PathBuf};

use retick_core::toml_file::{self, FileError, TomlFile};
use retick_net::quic::transport::split_server;
use retick_script::Limits;
use serde::Deserialize;
use toml::Spanned;

use super::reader::{Key, Listen, MIB, Number, Reader};
use super::{Config, bot, cluster, frames, http, webhook};

const DAY_MS: usize = 24 * 3600 * 1000;

/// The file as it is written, before its values are checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConfigFile {
    listen: Key<Listen>,
    public_url: Key<String>,
    data: Key<PathBuf>,
    scripts: Key<Folders>,
    reconnect_ms: Number,
    autosave_ms: Number,
    drain_ms: Number,
    http: Option<http::Section>,
    #[serde(default)]
    queue: QueueSection,
    #[serde(default)]
    quic: QuicSection,
    #[serde(default)]
    limits: LimitsSection,
    frames: Option<frames::Section>,
    cluster: Option<cluster::Section>,
    bot: Option<bot::Section>,
    webhook: Option<webhook::Section>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct QueueSection {
    deadline_ms: Number,
    hold_ms: Number,
    room_wait_ms: Number,
    ready_check_ms: Number,
    penalty_ms: Number,
    favourite: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct QuicSection {
    listen: Key<Listen>,
    public_address: Key<String>,
    certificate: Key<PathBuf>,
    key: Key<PathBuf>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LimitsSection {
    fuel: Number,
    memory_mib: Number,
    entities: Number,
    matches: Number,
    websockets: Number,
    peers: Number,
    per_address: Number,
    tickets: Number,
    recordings: Number,
    recordings_mib: Number,
    saves_mib: Number,
    replays: Number,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a folder in quotes, or a list of them")]
enum Folders {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

impl Folders {
    fn read(written: Spanned<Self>, read: &Reader) -> Result<Vec<PathBuf>, FileError> {
        // An untagged enum loses the spans of its parts, so errors point at the whole value.
        let span = written.span();
        let folders = match written.into_inner() {
            Self::One(one) => vec![one],
            Self::Several(several) => several,
        };
        folders.into_iter().map(|folder| read.path(&Spanned::new(span.clone(), folder))).collect()
    }
}

/// The defaults, with what the file changes. Paths in it are relative to `folder`.
pub(super) fn parse(file: &TomlFile, folder: &Path) -> Result<Config, FileError> {
    let written: ConfigFile = file.parse(&[])?;
    let read = Reader { file, folder };
    let ConfigFile { queue, quic, limits, .. } = written;
    let defaults = Config::default();
    let max = Limits::MAX;

    let memory_mib = read.number(
        "memory_mib",
        limits.memory_mib,
        2..=max.memory_bytes / MIB,
        defaults.limits.memory_bytes / MIB,
    )?;
    let fuel = read.number(
        "fuel",
        limits.fuel,
        100_000..=max.fuel as usize,
        defaults.limits.fuel as usize,
    )?;
    Ok(Config {
        listen: read.listen(written.listen)?.unwrap_or(defaults.listen),
        public_url: read.text("public_url", written.public_url, str::parse)?,
        quic_listen: read.listen(quic.listen)?,
        quic_address: read.text("public_address", quic.public_address, split_server)?,
        tls: read.key_pair(quic.certificate, quic.key)?,
        data: written.data.map_or(Ok(defaults.data), |data| read.path(&data))?,
        scripts: written.scripts.map_or(Ok(Vec::new()), |scripts| Folders::read(scripts, &read))?,
        limits: script_limits(
            fuel,
            memory_mib,
            read.number("entities", limits.entities, 100..=max.entities, defaults.limits.entities)?,
        ),
        deadline: read.millis("deadline_ms", queue.deadline_ms, defaults.deadline)?,
        hold: read.millis("hold_ms", queue.hold_ms, defaults.hold)?,
        room_wait: read.millis("room_wait_ms", queue.room_wait_ms, defaults.room_wait)?,
        ready_check: read.millis("ready_check_ms", queue.ready_check_ms, defaults.ready_check)?,
        penalty: read.millis("penalty_ms", queue.penalty_ms, defaults.penalty)?,
        favourite: queue.favourite.as_deref().map_or(defaults.favourite, toml_file::fold_name),
        reconnect: read.millis("reconnect_ms", written.reconnect_ms, defaults.reconnect)?,
        autosave: read.millis("autosave_ms", written.autosave_ms, defaults.autosave)?,
        drain: read.millis_in("drain_ms", written.drain_ms, 0..=DAY_MS, defaults.drain)?,
        max_matches: read.number("matches", limits.matches, 1..=4096, defaults.max_matches)?,
        max_websockets: read.number(
            "websockets",
            limits.websockets,
            1..=100_000,
            defaults.max_websockets,
        )?,
        max_peers: read.number("peers", limits.peers, 1..=100_000, defaults.max_peers)?,
        max_per_address: read.number(
            "per_address",
            limits.per_address,
            1..=100_000,
            defaults.max_per_address,
        )?,
        max_tickets: read.number("tickets", limits.tickets, 1..=4096, defaults.max_tickets)?,
        max_replays: read.number("replays", limits.replays, 0..=1024, defaults.max_replays)?,
        max_recordings: read.number(
            "recordings",
            limits.recordings,
            0..=100_000,
            defaults.max_recordings,
        )?,
        max_recording_bytes: read.mebibytes(
            "recordings_mib",
            limits.recordings_mib,
            defaults.max_recording_bytes,
        )?,
        max_save_bytes: read.mebibytes("saves_mib", limits.saves_mib, defaults.max_save_bytes)?,
        http: written.http.map_or(Ok(defaults.http), |section| section.read(&read))?,
        frames: written.frames.map_or(Ok(defaults.frames), |section| section.read(&read))?,
        cluster: written.cluster.map_or(Ok(defaults.cluster), |section| section.read(&read))?,
        bot: written.bot.map_or(Ok(defaults.bot), |section| section.read(&read))?,
        webhook: written.webhook.map(|section| section.read(&read)).transpose()?,
    })
}

fn script_limits(fuel: usize, memory_mib: usize, entities: usize) -> Limits {
    let mut limits = Limits::DEFAULT;
    limits.fuel = fuel as u64;
    limits.memory_bytes = memory_mib * MIB;
    limits.entities = entities;
    limits
}
