//! Writes the server's replies as text and tables.
//!
//! Players and scripts choose much of this text, so all of it goes through [`cell`] or
//! [`paragraph`], which make it safe for a terminal.

use std::time::{SystemTime, UNIX_EPOCH};

use retick_core::text::printable;
use retick_library::files::Role;
use retick_server::admin::messages::{
    AuditReply, BoxSource, DoneReply, FileEntry, FileRow, FileSource, FilesReply, LaunchReply,
    LobbyReply, MapsReply, PlanReply, ReportsReply, UsageReply,
};
use serde::Serialize;
use serde_json::json;

pub(super) fn done(reply: &DoneReply) -> String {
    cell(&reply.done)
}

pub(super) fn files(reply: &FilesReply) -> String {
    // The many built-in and packed assets are left out.
    let is_listed = |file: &&FileRow| {
        file.entry.key.role != Role::Asset || file.using == Some(FileSource::Version)
    };
    let rows = reply.files.iter().filter(is_listed).map(file_row);
    let mut text = table(["FILE", "IN USE", "KEPT", "USED BY"], rows, "");
    for FileRow { entry, .. } in &reply.files {
        if let Some(why) = &entry.refused {
            let file = file_key(entry);
            text += &format!("\n\nThe folder's change to {file} is refused: {}", paragraph(why));
        }
    }
    for problem in &reply.problems {
        text += &format!("\n\n{}", paragraph(problem));
    }
    text
}

fn file_row(FileRow { entry, using }: &FileRow) -> [String; 4] {
    let using = match using {
        Some(FileSource::Version) => format!("version {}", number_cell(entry.active)),
        Some(FileSource::Pack) => format!("pack {}", optional_cell(&entry.pack)),
        Some(FileSource::BuiltIn) => "built-in".into(),
        None => "none".into(),
    };
    // Only a pack has a label, and no variant uses a pack directly.
    let note = match &entry.label {
        Some(label) => format!("{}, {}", cell(&label.version), cell(&label.licence)),
        None => list_cell(&entry.used_by),
    };
    [file_key(entry), using, entry.versions.len().to_string(), note]
}

pub(super) fn versions(files: &[&FileEntry]) -> String {
    let mut rows = Vec::new();
    for file in files {
        for version in &file.versions {
            let state = if file.active == Some(version.number) {
                "in use".into()
            } else if let Some(why) = &version.withdrawn {
                format!("reverted {}", cell(why))
            } else {
                String::new()
            };
            rows.push([
                file_key(file),
                version.number.to_string(),
                ago(version.at),
                json_name(version.source),
                short_hash(&version.hash),
                state,
            ]);
        }
    }
    table(["FILE", "VERSION", "CAME", "FROM", "HASH", ""], rows, "It has no versions of its own.")
}

pub(super) fn variants(reply: &FilesReply) -> String {
    let rows = reply.variants.iter().map(|variant| {
        let state = if variant.problem.is_some() {
            "broken"
        } else if variant.on {
            "on"
        } else {
            "off"
        };
        [cell(&variant.name), state.into(), cell(&variant.title), list_cell(&variant.scripts)]
    });
    table(["VARIANT", "STATE", "TITLE", "SCRIPTS"], rows, "There are no variants.")
}

pub(super) fn usage(reply: &UsageReply) -> String {
    let rows = reply.scripts.iter().map(|script| {
        [
            cell(&script.name),
            short_hash(&script.hash),
            script.frames.to_string(),
            script.mean_fuel.to_string(),
            script.peak_fuel.to_string(),
            format!("{:.1} MiB", script.peak_memory_bytes as f64 / f64::from(1 << 20)),
            script.faults.to_string(),
        ]
    });
    let headings = ["SCRIPT", "HASH", "FRAMES", "MEAN FUEL", "PEAK FUEL", "MEMORY", "FAULTS"];
    table(headings, rows, "No script has run yet.")
}

pub(super) fn faults(reply: &UsageReply) -> String {
    // The newest goes last, next to the prompt.
    let rows = reply.faults.iter().rev().map(|fault| {
        [
            ago(fault.at),
            cell(&fault.script),
            optional_cell(&fault.system),
            number_cell(fault.match_id),
            number_cell(fault.frame),
            cell(&fault.message),
        ]
    });
    let headings = ["WHEN", "SCRIPT", "SYSTEM", "MATCH", "FRAME", "CAUSE"];
    let mut text = table(headings, rows, "No script has faulted.");
    for line in reply.faults.first().iter().flat_map(|newest| newest.trace.lines()) {
        text += &format!("\n  {}", cell(line));
    }
    text
}

pub(super) fn matches(lobby: &LobbyReply, site: &str) -> String {
    // On a private server, a link to watch needs the code.
    let mut invite = String::new();
    if let Some(code) = &lobby.invite {
        invite += "&invite=";
        invite.extend(form_urlencoded::byte_serialize(code.as_bytes()));
    }
    let rows = lobby.matches.iter().map(|running| {
        let listing = &running.row.listing;
        let name = cell(&listing.name);
        let link = format!("{site}/#watch={name}{invite}");
        [
            name,
            cell(&listing.variant),
            cell(&listing.map),
            list_cell(&listing.people),
            json_name(running.version),
            cell(running.row.node.as_deref().unwrap_or("-")),
            link,
        ]
    });
    let headings = ["MATCH", "VARIANT", "MAP", "PEOPLE", "SCRIPTS", "NODE", "WATCH"];
    table(headings, rows, "No match is running.")
}

pub(super) fn nodes(lobby: &LobbyReply) -> String {
    let Some(cluster) = &lobby.cluster else {
        return "This server has no store, and hosts its matches itself.".into();
    };
    let rows = cluster.nodes.iter().map(|node| {
        [
            cell(&node.name),
            node.matches.to_string(),
            if node.draining { "draining".into() } else { node.room.to_string() },
            format!("{:.0}%", f64::from(node.load) * 100.0),
            cell(&node.version),
            cell(&node.url),
        ]
    });
    let valkey = cell(&cluster.store);
    let if_empty = if cluster.connected {
        format!("No node is at the store {valkey}, so no match can start.")
    } else {
        format!("The store {valkey} cannot be reached.")
    };
    let mut text =
        table(["NODE", "MATCHES", "ROOM", "LOAD", "VERSION", "ADDRESS"], rows, &if_empty);
    if let Some(trouble) = &cluster.trouble {
        text += &format!("\n\nThe store is in trouble: {}", cell(trouble));
    }
    for node in &cluster.nodes {
        if let Some(trouble) = &node.trouble {
            text += &format!("\n\nNode {} is in trouble: {}", cell(&node.name), cell(trouble));
        }
    }
    text
}

pub(super) fn queue(lobby: &LobbyReply) -> String {
    let rows = lobby
        .queue
        .iter()
        .map(|row| [cell(&row.name), duration(row.waited_ms / 1000), cell(&row.ticket)]);
    table(["PLAYER", "WAITED", "WANTS"], rows, "Nobody is waiting.")
}

/// The players, the mutes, the bans and any invite code.
pub(super) fn players(lobby: &LobbyReply) -> String {
    let players = lobby.players.iter().map(|player| {
        [
            format!("#{}", player.presence.id.0),
            cell(&player.presence.name),
            optional_cell(&player.address),
            json_name(player.presence.doing),
            player.muted_until.and_then(time_left).unwrap_or_default(),
        ]
    });
    let mutes = lobby.mutes.iter().map(|mute| {
        [
            format!("#{}", mute.id.0),
            cell(&mute.name),
            optional_cell(&mute.address),
            time_left(mute.until).unwrap_or_default(),
        ]
    });
    let bans = lobby.bans.iter().map(|ban| {
        [
            format!("#{}", ban.id.0),
            cell(&ban.name),
            optional_cell(&ban.address),
            // Under its heading, this reads "for good".
            ban.until.and_then(|until_ms| time_left(until_ms / 1000)).unwrap_or("good".into()),
            cell(&ban.reason),
        ]
    });
    let mut parts = vec![
        table(["ID", "PLAYER", "ADDRESS", "DOING", "MUTED FOR"], players, "Nobody is here."),
        table(["ID", "MUTED", "ADDRESS", "FOR"], mutes, "Nobody is muted."),
        table(["ID", "BANNED", "ADDRESS", "FOR", "REASON"], bans, "Nobody is banned."),
    ];
    if let Some(code) = &lobby.invite {
        parts.push(format!("The invite code is {}", printable(code, 200)));
    }
    parts.join("\n\n")
}

pub(super) fn launched(reply: &LaunchReply, site: &str) -> String {
    let rows = reply.launched.seats.iter().map(|seat| {
        [seat.seat.0.to_string(), cell(&seat.name), format!("{site}/#seat={}", cell(&seat.token))]
    });
    let seats = table(["SEAT", "PLAYER", "LINK"], rows, "The computer has every seat.");
    format!("{}\n{seats}", cell(&reply.done))
}

pub(super) fn plans(reply: &PlanReply) -> String {
    if reply.matches.is_empty() {
        return "No running match has older scripts.".into();
    }
    let mut lines = Vec::new();
    for plan in &reply.matches {
        lines.push(format!("Match {} ({}):", cell(&plan.name), cell(&plan.variant)));
        for change in &plan.changes {
            lines.push(format!("  {:<9}{}", cell(&change.fate), cell(&change.text)));
        }
        if let Some(error) = &plan.error {
            lines.push(format!("  cannot be swapped: {}", cell(error)));
        }
    }
    lines.join("\n")
}

pub(super) fn maps(reply: &MapsReply) -> String {
    let rows = reply.maps.iter().map(|map| {
        let preferred = map.modes.iter().filter(|mode| mode.source == BoxSource::Preferred);
        let modes: Vec<_> = preferred.map(|mode| mode.mode.clone()).collect();
        [
            cell(&map.name),
            if map.playable { "yes" } else { "no" }.into(),
            map.max_players.to_string(),
            list_cell(&map.tags),
            list_cell(&modes),
        ]
    });
    table(["MAP", "PLAYABLE", "SEATS", "TAGS", "BOXES SET FOR"], rows, "There are no maps.")
}

pub(super) fn reports(reply: &ReportsReply) -> String {
    let rows = reply
        .reports
        .iter()
        .map(|report| [cell(&report.name), ago(report.at), report.bytes.to_string()]);
    table(["REPORT", "WRITTEN", "BYTES"], rows, "No match has gone out of sync.")
}

pub(super) fn audit(reply: &AuditReply) -> String {
    // The newest goes last, next to the prompt.
    let rows = reply.entries.iter().rev().map(|entry| {
        // A refusal may go on with an excerpt of a file, which a table has no room for.
        let what = match entry.refused.as_deref().and_then(|why| why.lines().next()) {
            Some(why) => format!("refused to {}: {}", cell(&entry.what), printable(why, 1000)),
            None => cell(&entry.what),
        };
        [ago(entry.at), json_name(entry.by), what]
    });
    table(["WHEN", "BY", "WHAT"], rows, "Nothing has been done yet.")
}

/// Lines up the rows under the headings. Without any rows, it returns `if_empty`.
fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let mut rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return if_empty.into();
    }
    rows.insert(0, headings.map(String::from));
    // `format!` pads by characters, so they are counted and not bytes.
    let widths: [_; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let mut lines = Vec::new();
    for row in &rows {
        let mut line = String::new();
        for (cell, width) in row.iter().zip(widths) {
            line += &format!("{cell:width$}  ");
        }
        lines.push(line.trim_end().to_owned());
    }
    lines.join("\n")
}

/// Text as one line that is safe for a terminal.
fn cell(text: &str) -> String {
    printable(text, 4000)
}

fn optional_cell(text: &Option<String>) -> String {
    text.as_deref().map(cell).unwrap_or_default()
}

fn number_cell(number: Option<impl Into<u64>>) -> String {
    number.map(|number| number.into().to_string()).unwrap_or_default()
}

fn list_cell(items: &[String]) -> String {
    items.iter().map(|item| cell(item)).collect::<Vec<_>>().join(", ")
}

/// Text of several lines, each made safe for a terminal.
pub(super) fn paragraph(text: &str) -> String {
    text.lines().map(|line| printable(line, 2000)).collect::<Vec<_>>().join("\n")
}

/// The name that a variant of an enum has in the API.
fn json_name(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().into()
}

/// Such as `script/grapple`.
fn file_key(file: &FileEntry) -> String {
    cell(&file.key.to_string())
}

fn short_hash(hash: &str) -> String {
    cell(hash).chars().take(8).collect()
}

/// The time since a moment, which is in seconds since 1970.
fn ago(at: u64) -> String {
    format!("{} ago", duration(now_seconds().saturating_sub(at)))
}

/// The time until a moment, which is in seconds since 1970, unless it has passed.
fn time_left(until: i64) -> Option<String> {
    let seconds = u64::try_from(until).ok()?.checked_sub(now_seconds())?;
    Some(duration(seconds))
}

/// Uses the largest unit of which there are at least two.
fn duration(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}

fn now_seconds() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
