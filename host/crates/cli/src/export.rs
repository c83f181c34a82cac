//! `retick export`: writes a static site that plays a variant with no server.
//!
//! The site is the page, with `game.json` for what it can launch and `files/HASH` for the scripts,
//! maps and assets. `host/web/solo/page.js` reads those.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64;
use retick_core::content::ContentHash;
use retick_core::text::size;
use retick_library::Variant;
use retick_script::{Engine, EngineOptions};
use serde::Serialize;
use serde_json::json;

use crate::{Verdict, library_for, print};

const GAME_FILE: &str = "game.json";
const FILES_FOLDER: &str = "files";
/// These parts of the page need a server.
const LEFT_OUT: [&str; 4] = ["admin/", "dev/", "index.html", "main.js"];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The variant to play
    variant: String,
    /// The folder to write. It must be new, empty, or an earlier export
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// A folder of scripts, variants and maps; may be repeated
    #[arg(long, value_name = "DIR")]
    scripts: Vec<PathBuf>,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Game<'a> {
    title: &'a str,
    about: &'a str,
    /// If so, it seats one person.
    #[serde(rename = "isSecret")]
    is_secret: bool,
    setups: Vec<Setup<'a>>,
}

/// One line-up on one map.
#[derive(Serialize)]
struct Setup<'a> {
    map: &'a str,
    teams: &'a [u32],
    /// Its launch file in Base64, with the computer in every seat.
    launch: String,
    /// The hashes of the files that it needs.
    files: Vec<String>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Verdict> {
    let folder = &arguments.output;
    check_output(folder)?;
    let engine = Engine::new(EngineOptions::default())?;
    let library = library_for(&engine, &arguments.scripts, &arguments.variant)?;
    let variant = library.variant(&arguments.variant)?;
    let (game, hashes) = describe(variant)?;

    let mut bytes = 0;
    let mut write = |path: &str, contents: &[u8]| {
        let path = folder.join(path);
        bytes += contents.len();
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, contents))
            .with_context(|| format!("cannot write {}", path.display()))
    };
    // This goes first, so that an export which fails half way can be made again.
    write(GAME_FILE, &serde_json::to_vec(&game)?)?;
    for hash in &hashes {
        let file = library.content().get(*hash).context("a file of the variant has gone")?;
        write(&format!("{FILES_FOLDER}/{hash}"), file)?;
    }
    for (path, file) in retick_web::files() {
        if !LEFT_OUT.iter().any(|part| path.starts_with(part)) {
            write(&path, &file.bytes)?;
        }
    }
    write("index.html", retick_web::index_with("solo/page.js").as_bytes())?;
    remove_stale_files(&folder.join(FILES_FOLDER), &hashes)?;

    let line = format!(
        "exported {} to {} ({}). Put that folder on any static host",
        variant.title(),
        folder.display(),
        size(bytes)
    );
    print(&json!({ "output": folder, "bytes": bytes }), arguments.json, line)?;
    Ok(Verdict::Fine)
}

/// Refuses a folder in which the site might overwrite someone's own files.
fn check_output(folder: &Path) -> Result<()> {
    if !folder.exists() {
        return Ok(());
    }
    let mut entries =
        fs::read_dir(folder).with_context(|| format!("cannot use {}", folder.display()))?;
    let earlier = fs::read(folder.join(GAME_FILE)).ok();
    let earlier = earlier.and_then(|file| serde_json::from_slice::<serde_json::Value>(&file).ok());
    ensure!(
        entries.next().is_none() || earlier.is_some_and(|game| game["setups"].is_array()),
        "{} is not empty, and is not an earlier export. Choose another --output",
        folder.display()
    );
    Ok(())
}

/// Every way to play a variant, and the files that they need.
fn describe(variant: &Variant) -> Result<(Game<'_>, BTreeSet<ContentHash>)> {
    let mut setups = Vec::new();
    let mut hashes = BTreeSet::new();
    for line_up in variant.line_ups() {
        for map in variant.maps().iter().filter(|map| map.max_players >= line_up.seats()) {
            // The page picks the seed.
            let launch = variant.launch(line_up, map, 0)?;
            hashes.extend(launch.content());
            setups.push(Setup {
                map: &map.title,
                teams: &line_up.teams,
                launch: BASE64.encode(&launch.file()),
                files: launch.content().iter().map(ToString::to_string).collect(),
            });
        }
    }
    Ok((
        Game {
            title: variant.title(),
            about: variant.about(),
            is_secret: variant.is_secret(),
            setups,
        },
        hashes,
    ))
}

/// Deletes what only an earlier export needed.
fn remove_stale_files(folder: &Path, needed: &BTreeSet<ContentHash>) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let hash = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if hash.is_some_and(|hash| !needed.contains(&hash)) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
