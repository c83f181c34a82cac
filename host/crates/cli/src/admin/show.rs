//! The server's answers as tables.

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, bail};
use retick_core::text::{printable, unknown};
use retick_core::toml_file::fold_name;
use serde_json::{Value, json};

pub fn items(list: &Value) -> impl DoubleEndedIterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A value as one line that is safe for a terminal.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => printable(text, 4000),
        Value::Array(list) => list.iter().map(text).collect::<Vec<_>>().join(", "),
        other => printable(&other.to_string(), 4000),
    }
}

pub fn files(answer: &Value) -> String {
    let is_listed = |file: &&Value| file["role"] != "asset" || file["using"] == "version";
    let row = |file: &Value| {
        let using = match file["using"].as_str() {
            Some("version") => format!("version {}", file["active"]),
            Some("pack") => format!("pack {}", text(&file["pack"])),
            other => other.unwrap_or("none").into(),
        };
        let label = &file["label"];
        let note = if label.is_null() {
            text(&file["used_by"])
        } else {
            text(&json!([label["version"], label["licence"]]))
        };
        [key(file), using, items(&file["versions"]).count().to_string(), note]
    };
    let mut report = table(
        ["FILE", "IN USE", "KEPT", "USED BY"],
        items(&answer["files"]).filter(is_listed).map(row),
        "",
    );
    for file in items(&answer["files"]).filter(|file| !file["refused"].is_null()) {
        report += &format!(
            "\n\nThe folder's change to {} is refused: {}",
            key(file),
            paragraph(&file["refused"])
        );
    }
    items(&answer["problems"])
        .fold(report, |report, problem| format!("{report}\n\n{}", paragraph(problem)))
}

pub fn versions(answer: &Value, name: &str) -> Result<(Value, String)> {
    let name = fold_name(name);
    let files: Vec<_> =
        items(&answer["files"]).filter(|file| file["name"] == name || key(file) == name).collect();
    if files.is_empty() {
        bail!(unknown(
            "file",
            &name,
            items(&answer["files"]).filter_map(|file| file["name"].as_str())
        ));
    }
    let rows = files.iter().flat_map(|file| {
        items(&file["versions"]).map(|version| {
            let state = match &version["withdrawn"] {
                _ if version["number"] == file["active"] => "in use".into(),
                Value::Null => String::new(),
                why => format!("reverted {}", text(why)),
            };
            [
                key(file),
                text(&version["number"]),
                ago(&version["at"]),
                text(&version["source"]),
                short(&version["hash"]),
                state,
            ]
        })
    });
    let report = table(
        ["FILE", "VERSION", "CAME", "FROM", "HASH", ""],
        rows,
        "It has no versions of its own.",
    );
    Ok((json!({ "files": files }), report))
}

pub fn variants(answer: &Value) -> String {
    let row = |variant: &Value| {
        let state = if !variant["problem"].is_null() {
            "broken"
        } else if variant["on"] == true {
            "on"
        } else {
            "off"
        };
        [text(&variant["name"]), state.into(), text(&variant["title"]), text(&variant["scripts"])]
    };
    table(
        ["VARIANT", "STATE", "TITLE", "SCRIPTS"],
        items(&answer["variants"]).map(row),
        "There are no variants.",
    )
}

pub fn usage(answer: &Value) -> String {
    let row = |script: &Value| {
        let memory = format!(
            "{:.1} MiB",
            script["peak_memory_bytes"].as_f64().unwrap_or(0.0) / f64::from(1 << 20)
        );
        let [name, frames, mean, peak, faults] =
            ["name", "frames", "mean_fuel", "peak_fuel", "faults"].map(|key| text(&script[key]));
        [name, short(&script["hash"]), frames, mean, peak, memory, faults]
    };
    let headings = ["SCRIPT", "HASH", "FRAMES", "MEAN FUEL", "PEAK FUEL", "MEMORY", "FAULTS"];
    table(headings, items(&answer["scripts"]).map(row), "No script has run yet.")
}

pub fn faults(answer: &Value) -> String {
    let row = |fault: &Value| {
        let [script, system, id, frame, message] =
            ["script", "system", "match_id", "frame", "message"].map(|key| text(&fault[key]));
        [ago(&fault["at"]), script, system, id, frame, message]
    };
    let headings = ["WHEN", "SCRIPT", "SYSTEM", "MATCH", "FRAME", "CAUSE"];
    table(headings, items(&answer["faults"]).rev().map(row), "No script has faulted.")
}

pub fn matches(lobby: &Value, site: &str) -> String {
    let encoded = |code: &str| form_urlencoded::byte_serialize(code.as_bytes()).collect::<String>();
    let invite = lobby["invite"]
        .as_str()
        .map(|code| format!("&invite={}", encoded(code)))
        .unwrap_or_default();
    let row = |listing: &Value| {
        let [name, variant, map, people] =
            ["name", "variant", "map", "people"].map(|key| text(&listing[key]));
        let scripts = text(&listing["version"]);
        let link = format!("{site}/#watch={name}{invite}");
        let node = if listing["node"].is_null() { "-".into() } else { text(&listing["node"]) };
        [name, variant, map, people, scripts, node, link]
    };
    table(
        ["MATCH", "VARIANT", "MAP", "PEOPLE", "SCRIPTS", "NODE", "WATCH"],
        items(&lobby["matches"]).map(row),
        "No match is running.",
    )
}

pub fn nodes(lobby: &Value) -> String {
    let cluster = &lobby["cluster"];
    let row = |node: &Value| {
        let room =
            if node["draining"] == true { "draining".into() } else { node["room"].to_string() };
        let load = format!("{:.0}%", node["load"].as_f64().unwrap_or(0.0) * 100.0);
        [
            text(&node["name"]),
            node["matches"].to_string(),
            room,
            load,
            text(&node["version"]),
            text(&node["url"]),
        ]
    };
    let if_empty = match cluster["connected"].as_bool() {
        None => "This server has no store, and hosts its matches itself.".into(),
        Some(false) => format!("The store {} cannot be reached.", text(&cluster["store"])),
        Some(true) => {
            format!("No node is at the store {}, so no match can start.", text(&cluster["store"]))
        }
    };
    let headings = ["NODE", "MATCHES", "ROOM", "LOAD", "VERSION", "ADDRESS"];
    let mut report = table(headings, items(&cluster["nodes"]).map(row), &if_empty);
    if !cluster["trouble"].is_null() {
        report += &format!("\n\nThe store is in trouble: {}", text(&cluster["trouble"]));
    }
    for node in items(&cluster["nodes"]).filter(|node| !node["trouble"].is_null()) {
        report +=
            &format!("\n\nNode {} is in trouble: {}", text(&node["name"]), text(&node["trouble"]));
    }
    report
}

pub fn queue(lobby: &Value) -> String {
    let row = |entry: &Value| {
        [
            text(&entry["name"]),
            span(entry["waited_ms"].as_u64().unwrap_or(0) / 1000),
            text(&entry["ticket"]),
        ]
    };
    table(["PLAYER", "WAITED", "WANTS"], items(&lobby["queue"]).map(row), "Nobody is waiting.")
}

pub fn players(lobby: &Value) -> String {
    let left = |until: &Value| until.as_u64().and_then(|until| until.checked_sub(now())).map(span);
    let player = |player: &Value| {
        let [name, address, doing] = ["name", "address", "doing"].map(|key| text(&player[key]));
        [
            format!("#{}", player["id"]),
            name,
            address,
            doing,
            left(&player["muted_until"]).unwrap_or_default(),
        ]
    };
    let ban = |ban: &Value| {
        let [name, address, reason] = ["name", "address", "reason"].map(|key| text(&ban[key]));
        [
            format!("#{}", ban["id"]),
            name,
            address,
            left(&ban["until"]).unwrap_or("good".into()),
            reason,
        ]
    };
    let players = table(
        ["ID", "PLAYER", "ADDRESS", "DOING", "MUTED FOR"],
        items(&lobby["players"]).map(player),
        "Nobody is here.",
    );
    let bans = table(
        ["ID", "BANNED", "ADDRESS", "FOR", "REASON"],
        items(&lobby["bans"]).map(ban),
        "Nobody is banned.",
    );
    let invite = lobby["invite"]
        .as_str()
        .map(|code| format!("\n\nThe invite code is {}", printable(code, 200)));
    let mute = |mute: &Value| {
        [
            format!("#{}", mute["id"]),
            text(&mute["name"]),
            text(&mute["address"]),
            left(&mute["until"]).unwrap_or_default(),
        ]
    };
    let mutes = table(
        ["ID", "MUTED", "ADDRESS", "FOR"],
        items(&lobby["mutes"]).map(mute),
        "Nobody is muted.",
    );
    format!("{players}\n\n{mutes}\n\n{bans}{}", invite.unwrap_or_default())
}

pub fn launched(answer: &Value, site: &str) -> String {
    let row = |seat: &Value| {
        [text(&seat["seat"]), text(&seat["name"]), format!("{site}/#seat={}", text(&seat["token"]))]
    };
    let seats = table(
        ["SEAT", "PLAYER", "LINK"],
        items(&answer["seats"]).map(row),
        "The computer has every seat.",
    );
    format!("{}\n{seats}", text(&answer["done"]))
}

pub fn plans(answer: &Value) -> String {
    let plan = |plan: &Value| {
        let changes = items(&plan["changes"])
            .map(|change| format!("\n  {:<9}{}", text(&change["fate"]), text(&change["text"])));
        let refusal = plan["error"]
            .as_str()
            .map(|_| format!("\n  cannot be swapped: {}", text(&plan["error"])));
        format!(
            "Match {} ({}):{}",
            text(&plan["match"]),
            text(&plan["variant"]),
            changes.chain(refusal).collect::<String>()
        )
    };
    let plans: Vec<_> = items(&answer["matches"]).map(plan).collect();
    if plans.is_empty() { "No running match has older scripts.".into() } else { plans.join("\n") }
}

pub fn maps(answer: &Value) -> String {
    let row = |map: &Value| {
        let drawn = items(&map["modes"])
            .filter(|mode| mode["source"] == "preferred")
            .map(|mode| mode["mode"].clone());
        let playable = if map["playable"] == true { "yes" } else { "no" };
        [
            text(&map["name"]),
            playable.into(),
            text(&map["max_players"]),
            text(&map["tags"]),
            text(&drawn.collect()),
        ]
    };
    table(
        ["MAP", "PLAYABLE", "SEATS", "TAGS", "BOXES SET FOR"],
        items(&answer["maps"]).map(row),
        "There are no maps.",
    )
}

pub fn reports(answer: &Value) -> String {
    let row = |report: &Value| [text(&report["name"]), ago(&report["at"]), text(&report["bytes"])];
    table(
        ["REPORT", "WRITTEN", "BYTES"],
        items(&answer["reports"]).map(row),
        "No match has gone out of sync.",
    )
}

pub fn audit(answer: &Value) -> String {
    let row = |entry: &Value| {
        let what = match entry["refused"].as_str().and_then(|why| why.lines().next()) {
            Some(why) => format!("refused to {}: {}", text(&entry["what"]), printable(why, 1000)),
            None => text(&entry["what"]),
        };
        [ago(&entry["at"]), text(&entry["by"]), what]
    };
    table(
        ["WHEN", "BY", "WHAT"],
        items(&answer["entries"]).rev().map(row),
        "Nothing has been done yet.",
    )
}

fn table<const N: usize>(
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
    if_empty: &str,
) -> String {
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: [_; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        row.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell:width$}  "))
            .collect::<String>()
            .trim_end()
            .to_owned()
    };
    if rows.len() == 1 {
        if_empty.into()
    } else {
        rows.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

fn key(file: &Value) -> String {
    format!("{}/{}", text(&file["role"]), text(&file["name"]))
}

fn paragraph(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_default()
        .lines()
        .map(|line| printable(line, 2000))
        .collect::<Vec<_>>()
        .join("\n")
}

fn short(hash: &Value) -> String {
    text(hash).chars().take(8).collect()
}

fn ago(at: &Value) -> String {
    format!("{} ago", span(now().saturating_sub(at.as_u64().unwrap_or(0))))
}

fn span(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
