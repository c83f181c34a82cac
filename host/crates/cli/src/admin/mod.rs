//! `retick admin`.

mod backup;
mod client;
mod show;
mod tls;

use std::io::{BufRead, IsTerminal, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use client::{Client, Refused};
use retick_library::files::Key;
use retick_server::admin::{TOKEN_FILE, read_token};
use retick_server::{Config, reachable, storage};
use serde_json::{Value, json};

use crate::{Verdict, print};

const RESTORE_FROM_AFAR: &str =
    "a restore is made on the server's machine, once it has stopped; give --data";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    order: AdminCommand,
    /// The server's page [default: http://127.0.0.1:7450]
    #[arg(long, global = true, value_name = "URL", env = "RETICK_SERVER")]
    server: Option<String>,
    /// The admin's token [default: the one in the data folder]
    #[arg(long, global = true, env = "RETICK_ADMIN_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// The server's data folder [default: retick-data]
    #[arg(long, global = true, value_name = "DIR")]
    data: Option<PathBuf>,
    /// The config of a server on this machine, which gives its address and its data folder
    #[arg(long, global = true, value_name = "FILE", env = "RETICK_CONFIG")]
    config: Option<PathBuf>,
    /// A PEM file with the server's private certificate for HTTPS, or its issuer's
    #[arg(long, global = true, value_name = "FILE", env = "RETICK_TRUST")]
    trust: Option<PathBuf>,
    /// Print the server's answer as one JSON object
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum AdminCommand {
    /// Print the address of the admin page, with the token in it
    Page,
    /// List scripts, variant files, maps and packs, or the versions of one
    Files {
        /// Such as `grapple` or `variant/arena`
        file: Option<String>,
    },
    /// Give new matches these scripts, variant files, maps, assets or packs
    Upload {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Go back to a file's version before this one, or to one by number
    Revert { file: String, version: Option<u32> },
    /// Stop using a file; a built-in one of its name applies again
    Remove { file: String },
    /// List the variants
    Variants,
    /// Offer a variant to players
    On { variant: String },
    /// Stop offering a variant
    Off { variant: String },
    /// Show what the newest scripts would do to running matches, and then swap them in
    Swap {
        /// One match, and not all
        #[arg(value_name = "MATCH")]
        name: Option<String>,
        /// Swap without asking; without it, and without a terminal, only the plan is shown
        #[arg(long, short)]
        yes: bool,
    },
    /// Show each script's fuel and memory in play
    Usage,
    /// List scripts' recent faults
    Faults,
    /// List the running matches
    Matches,
    /// List the nodes of a server of several machines
    Nodes,
    /// List those who wait for a match
    Queue,
    /// List the players, and the bans
    Players,
    /// Disconnect a player
    Kick {
        /// A name, or #ID
        player: String,
        #[arg(long, default_value = "")]
        reason: String,
    },
    /// Keep a player from chatting and from changing their name
    Mute {
        player: String,
        #[arg(long, default_value_t = 60)]
        minutes: u32,
        /// Mute everyone at their network address
        #[arg(long)]
        address: bool,
    },
    /// Let a player chat again
    Unmute { player: String },
    /// Disconnect a player, and keep them out
    Ban {
        player: String,
        #[arg(long, default_value = "")]
        reason: String,
        /// [default: for good]
        #[arg(long)]
        minutes: Option<NonZeroU32>,
        /// Keep out everyone at their network address
        #[arg(long)]
        address: bool,
    },
    /// Lift a ban
    Unban { player: String },
    /// Say something to everyone
    Announce {
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// End a match
    End {
        #[arg(value_name = "MATCH")]
        name: String,
        #[arg(long, default_value = "")]
        reason: String,
    },
    /// Require an invite code of new players
    Invite {
        #[arg(required_unless_present = "off")]
        code: Option<String>,
        /// Let anyone in again
        #[arg(long, conflicts_with = "code")]
        off: bool,
    },
    /// Start a match from a launch file
    Launch { file: PathBuf },
    /// List the maps, with their start boxes
    Maps,
    /// Set the preferred start boxes of a map for a team mode; with no boxes, forget them
    Boxes {
        map: String,
        /// `ffa`, or a number of teams
        mode: String,
        /// One for each team
        #[arg(value_name = "X,Y,WIDTH,HEIGHT", value_parser = parse_box)]
        boxes: Vec<[f32; 4]>,
    },
    /// Add a list of maps to the catalogue
    Catalogue { file: PathBuf },
    /// List the server's out-of-sync reports, or save one here
    Reports { name: Option<String> },
    /// Show the audit log
    Audit,
    /// Save the database, the versions and the keys in a new file: from the data folder, or with
    /// --server from afar
    Backup { file: PathBuf },
    /// Put a backup in the data folder of a server that is stopped, and keep what it replaces
    Restore { file: PathBuf },
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let config = arguments.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    let folder = arguments.data.as_ref().unwrap_or(&config.data);
    let outcome = match &arguments.order {
        AdminCommand::Backup { file } if arguments.server.is_none() => {
            backup::save(file, |output| Ok(storage::back_up(folder, output)?)).map(done)
        }
        AdminCommand::Restore { file }
            if arguments.server.is_none() || arguments.data.is_some() =>
        {
            backup::restore(file, folder).map(done)
        }
        AdminCommand::Restore { .. } => bail!(RESTORE_FROM_AFAR),
        order => obey(&connect(arguments, &config, folder)?, order, arguments.json),
    };
    match outcome {
        Ok((answer, text)) => print(&answer, arguments.json, text).map(|()| Verdict::Fine),
        Err(error) => {
            let Refused(why) = error.downcast()?;
            if arguments.json {
                print(&json!({ "error": why }), true, String::new())?;
            }
            eprintln!("refused: {why}");
            Ok(Verdict::CheckFailed)
        }
    }
}

fn connect(arguments: &Arguments, config: &Config, folder: &Path) -> Result<Client> {
    let token = match &arguments.token {
        Some(token) => token.trim().to_owned(),
        None => read_token(&folder.join(TOKEN_FILE)).context(
            "give the server's data folder with --data, or its token in RETICK_ADMIN_TOKEN",
        )?,
    };
    let own = reachable(config.listen).to_string();
    let mut client = Client::new(
        arguments.server.as_deref().unwrap_or(&own),
        token,
        arguments.trust.as_deref(),
    )?;
    if let Some(url) = config.public_url.as_ref().filter(|_| arguments.server.is_none()) {
        client.public_site = url.to_string().trim_end_matches('/').into();
    }
    Ok(client)
}

/// The server's answer, and the same for people.
fn obey(client: &Client, order: &AdminCommand, json: bool) -> Result<(Value, String)> {
    let said = |answer: Value| (answer.clone(), show::text(&answer["done"]));
    let post = |route, form: Value| client.post(route, &form).map(said);
    // Several commands share a route, and each gives only its own keys of the answer.
    let get = |route, keys: &[&str], show: &dyn Fn(&Value) -> String| {
        let answer = client.get(route)?;
        anyhow::Ok((
            keys.iter().map(|key| (*key, answer[key].clone())).collect::<Value>(),
            show(&answer),
        ))
    };
    match order {
        AdminCommand::Page => {
            client.get("files").map(|_| (json!({ "url": client.page() }), client.page()))
        }
        AdminCommand::Files { file: None } => {
            get("files", &["files", "problems", "checking"], &show::files)
        }
        AdminCommand::Files { file: Some(file) } => show::versions(&client.get("files")?, file),
        AdminCommand::Upload { files } => upload(client, files),
        AdminCommand::Revert { file, version } => {
            post("revert", json!({ "file": file, "version": version }))
        }
        AdminCommand::Remove { file } => post("revert", json!({ "file": file, "version": 0 })),
        AdminCommand::Variants => get("files", &["variants"], &show::variants),
        AdminCommand::On { variant } => post("variant", json!({ "name": variant, "on": true })),
        AdminCommand::Off { variant } => post("variant", json!({ "name": variant, "on": false })),
        AdminCommand::Swap { name, yes } => swap(client, name.as_deref(), *yes, json),
        AdminCommand::Usage => get("usage", &["scripts", "limits"], &show::usage),
        AdminCommand::Faults => get("usage", &["faults"], &show::faults),
        AdminCommand::Matches => {
            get("lobby", &["matches"], &|lobby| show::matches(lobby, &client.public_site))
        }
        AdminCommand::Nodes => get("lobby", &["cluster"], &show::nodes),
        AdminCommand::Queue => get("lobby", &["queue"], &show::queue),
        AdminCommand::Players => get("lobby", &["players", "bans", "invite"], &show::players),
        AdminCommand::Kick { player, reason } => {
            post("kick", json!({ "player": player, "reason": reason }))
        }
        AdminCommand::Mute { player, minutes, address } => {
            post("mute", json!({ "player": player, "minutes": minutes, "address": address }))
        }
        AdminCommand::Unmute { player } => post("mute", json!({ "player": player, "minutes": 0 })),
        AdminCommand::Ban { player, reason, minutes, address } => post(
            "ban",
            json!({ "player": player, "reason": reason, "minutes": minutes, "address": address }),
        ),
        AdminCommand::Unban { player } => post("unban", json!({ "player": player })),
        AdminCommand::Announce { text } => post("announce", json!({ "text": text.join(" ") })),
        AdminCommand::End { name, reason } => {
            post("end", json!({ "match": name, "reason": reason }))
        }
        AdminCommand::Invite { code, .. } => post("invite", json!({ "code": code })),
        AdminCommand::Launch { file } => client
            .upload("launch", file, &name_of(file))
            .map(|answer| (answer.clone(), show::launched(&answer, &client.public_site))),
        AdminCommand::Maps => get("maps", &["maps"], &show::maps),
        AdminCommand::Boxes { map, mode, boxes } => {
            post("boxes", json!({ "map": map, "mode": mode, "boxes": boxes }))
        }
        AdminCommand::Catalogue { file } => {
            client.upload("catalogue", file, &name_of(file)).map(said)
        }
        AdminCommand::Reports { name: None } => get("reports", &["reports"], &show::reports),
        AdminCommand::Reports { name: Some(name) } => {
            let bytes = client.download("report", name)?;
            let path = name_of(Path::new(name));
            let is_another = std::fs::read(&path).is_ok_and(|there| there != bytes);
            ensure!(
                !is_another,
                "{path} is here already, and is not this report; move it away first"
            );
            std::fs::write(&path, bytes).with_context(|| format!("cannot write {path}"))?;
            Ok(done(format!("saved {path}")))
        }
        AdminCommand::Audit => get("audit", &["entries"], &show::audit),
        AdminCommand::Backup { file } => {
            backup::save(file, |output| client.download_to("backup", output)).map(done)
        }
        AdminCommand::Restore { .. } => bail!(RESTORE_FROM_AFAR),
    }
}

fn done(text: String) -> (Value, String) {
    (json!({ "done": text }), text)
}

/// Each file goes after those that it may need.
fn upload(client: &Client, files: &[PathBuf]) -> Result<(Value, String)> {
    let mut files: Vec<_> = files.iter().collect();
    if let Some(missing) = files.iter().find(|file| !file.is_file()) {
        bail!("{} is not a file; `retick pack` makes one of a project", missing.display());
    }
    let role = |file: &Path| {
        Key::of(file).or_else(|| Key::of(Path::new(&name_of(file)))).map(|key| key.role)
    };
    files.sort_by_key(|file| role(file));
    let mut done = Vec::new();
    for file in files {
        let activity = format!("the server is compiling and trying {}", name_of(file));
        let answer =
            crate::progress::during(&activity, || client.upload("upload", file, &name_of(file)));
        done.push(show::text(
            &answer.inspect_err(|_| done.iter().for_each(|done| eprintln!("{done}")))?["done"],
        ));
    }
    Ok((json!({ "done": done.join("; ") }), done.join("\n")))
}

fn swap(client: &Client, name: Option<&str>, yes: bool, json: bool) -> Result<(Value, String)> {
    let planned = client.post("plan", &json!({ "match": name }))?;
    let plans: Vec<_> =
        show::items(&planned["matches"]).filter_map(|plan| plan["id"].as_str()).collect();
    let text = show::plans(&planned);
    let can_ask = std::io::stdin().is_terminal() && !json;
    if plans.is_empty() && yes && show::items(&planned["matches"]).next().is_some() {
        return Err(Refused(text).into());
    } else if plans.is_empty() {
        return Ok((planned, text));
    } else if !yes && !can_ask {
        return Ok((planned, format!("{text}\nNothing was swapped; add --yes to swap.")));
    }
    eprintln!("{text}");
    if !yes {
        eprint!("Swap? [y/N] ");
        std::io::stderr().flush()?;
        let reply = std::io::stdin().lock().lines().next().transpose()?.unwrap_or_default();
        if !["y", "yes"].contains(&reply.trim().to_lowercase().as_str()) {
            return Ok((planned, "Nothing was swapped.".into()));
        }
    }
    let mut answer = client.post("swap", &json!({ "plans": plans }))?;
    answer["matches"] = planned["matches"].clone();
    let text = show::text(&answer["done"]);
    Ok((answer, text))
}

fn name_of(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}

fn parse_box(text: &str) -> Result<[f32; 4]> {
    let numbers = text.trim_matches(['[', ']']).split(',').map(|number| number.trim().parse());
    let numbers = numbers.collect::<Result<Vec<f32>, _>>()?;
    ensure!(numbers.iter().all(|number| number.is_finite()), "the numbers must be finite");
    numbers.try_into().ok().context("a box is four numbers")
}
