//! `retick admin`: its arguments, and the choice between a server and its data folder.

mod backup;
mod client;
mod remote;
mod show;

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use client::{Client, Refused};
use remote::RemoteAdmin;
use retick_server::admin::messages::{DoneReply, ErrorReply};
use retick_server::admin::{TOKEN_FILE, read_token};
use retick_server::{Config, reachable, storage};
use serde_json::{Value, json};

use crate::{Verdict, print};

const RESTORE_IS_LOCAL: &str =
    "a restore is made on the server's machine, once it has stopped; give --data";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    command: AdminCommand,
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

#[derive(Clone, clap::Subcommand)]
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

/// What a command prints.
struct Output {
    /// With `--json`.
    json: Value,
    /// Without it.
    text: String,
}

impl Output {
    /// For something that the command has done itself, in the form of the server's replies.
    fn done(text: String) -> Self {
        Self { json: json!(DoneReply { done: text.clone() }), text }
    }
}

pub fn run(arguments: &Arguments) -> Result<Verdict> {
    let config = match &arguments.config {
        Some(path) => Config::read(path)?,
        None => Config::default(),
    };
    let folder = arguments.data.as_ref().unwrap_or(&config.data);
    let outcome = match &arguments.command {
        AdminCommand::Backup { file } if arguments.server.is_none() => {
            backup::save(file, |output| Ok(storage::back_up(folder, output)?)).map(Output::done)
        }
        // The server may be named by the environment, so `--data` overrules it.
        AdminCommand::Restore { file }
            if arguments.server.is_none() || arguments.data.is_some() =>
        {
            backup::restore(file, folder).map(Output::done)
        }
        AdminCommand::Restore { .. } => bail!(RESTORE_IS_LOCAL),
        command => {
            let client = connect(arguments, &config, folder)?;
            RemoteAdmin { client, prints_json: arguments.json }.run(command.clone())
        }
    };
    match outcome {
        Ok(Output { json, text }) => {
            print(&json, arguments.json, text)?;
            Ok(Verdict::Fine)
        }
        Err(error) => {
            // A refusal has an exit status of its own. Any other error is passed on.
            let Refused(why) = error.downcast()?;
            if arguments.json {
                print(&ErrorReply { error: why.clone() }, true, String::new())?;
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
    let trust = arguments.trust.as_deref();
    if let Some(server) = &arguments.server {
        return Client::new(server, token, trust);
    }
    let mut client = Client::new(&reachable(config.listen).to_string(), token, trust)?;
    // The server is reached on this machine, but links must work from others.
    if let Some(url) = &config.public_url {
        client.public_site = url.to_string().trim_end_matches('/').into();
    }
    Ok(client)
}

/// Reads `X,Y,WIDTH,HEIGHT`, with or without brackets around it.
fn parse_box(text: &str) -> Result<[f32; 4]> {
    let numbers = text.trim_matches(['[', ']']).split(',').map(|number| number.trim().parse());
    let numbers = numbers.collect::<Result<Vec<f32>, _>>()?;
    ensure!(numbers.iter().all(|number| number.is_finite()), "the numbers must be finite");
    numbers.try_into().ok().context("a box is four numbers")
}
