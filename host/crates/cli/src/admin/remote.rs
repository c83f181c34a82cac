//! Carries out the commands that go to a running server.

use std::io::{self, BufRead, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use retick_core::text::unknown;
use retick_core::toml_file::fold_name;
use retick_library::files::{Key, Role};
use retick_server::admin::messages::{
    AnnounceRequest, BanRequest, BoxesRequest, DoneReply, EndRequest, FilesReply, InviteRequest,
    KickRequest, MuteRequest, PlanReply, PlanRequest, RevertRequest, SwapRequest, UnbanRequest,
    VariantRequest,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::{Client, Refused};
use super::{AdminCommand, Output, RESTORE_IS_LOCAL, backup, show};
use crate::progress;

/// Turns a command into requests, and their replies into output.
pub(super) struct RemoteAdmin {
    pub client: Client,
    pub prints_json: bool,
}

impl RemoteAdmin {
    pub(super) fn run(&self, command: AdminCommand) -> Result<Output> {
        let site = &self.client.public_site;
        match command {
            AdminCommand::Page => self.page(),
            AdminCommand::Files { file: None } => {
                self.list("files", &["files", "problems", "checking"], show::files)
            }
            AdminCommand::Files { file: Some(file) } => self.versions(&file),
            AdminCommand::Upload { files } => self.upload(files),
            AdminCommand::Revert { file, version } => {
                self.change("revert", RevertRequest { file, version })
            }
            AdminCommand::Remove { file } => {
                self.change("revert", RevertRequest { file, version: Some(0) })
            }
            AdminCommand::Variants => self.list("files", &["variants"], show::variants),
            AdminCommand::On { variant } => {
                self.change("variant", VariantRequest { name: variant, on: true })
            }
            AdminCommand::Off { variant } => {
                self.change("variant", VariantRequest { name: variant, on: false })
            }
            AdminCommand::Swap { name, yes } => self.swap(name, yes),
            AdminCommand::Usage => self.list("usage", &["scripts", "limits"], show::usage),
            AdminCommand::Faults => self.list("usage", &["faults"], show::faults),
            AdminCommand::Matches => {
                self.list("lobby", &["matches"], |lobby| show::matches(lobby, site))
            }
            AdminCommand::Nodes => self.list("lobby", &["cluster"], show::nodes),
            AdminCommand::Queue => self.list("lobby", &["queue"], show::queue),
            AdminCommand::Players => {
                self.list("lobby", &["players", "bans", "mutes", "invite"], show::players)
            }
            AdminCommand::Kick { player, reason } => {
                self.change("kick", KickRequest { player, reason })
            }
            AdminCommand::Mute { player, minutes, address } => {
                self.change("mute", MuteRequest { player, minutes: Some(minutes), address })
            }
            AdminCommand::Unmute { player } => {
                self.change("mute", MuteRequest { player, minutes: Some(0), address: false })
            }
            AdminCommand::Ban { player, reason, minutes, address } => {
                self.change("ban", BanRequest { player, reason, minutes, address })
            }
            AdminCommand::Unban { player } => self.change("unban", UnbanRequest { player }),
            AdminCommand::Announce { text } => {
                self.change("announce", AnnounceRequest { text: text.join(" ") })
            }
            AdminCommand::End { name, reason } => self.change("end", EndRequest { name, reason }),
            // clap has made sure that there is no code only with `--off`.
            AdminCommand::Invite { code, .. } => self.change("invite", InviteRequest { code }),
            AdminCommand::Launch { file } => {
                let reply = self.client.upload("launch", &file, &file_name(&file))?;
                self.output(reply, |reply| show::launched(reply, site))
            }
            AdminCommand::Maps => self.list("maps", &["maps"], show::maps),
            AdminCommand::Boxes { map, mode, boxes } => {
                self.change("boxes", BoxesRequest { map, mode: mode.parse()?, boxes })
            }
            AdminCommand::Catalogue { file } => {
                let reply = self.client.upload("catalogue", &file, &file_name(&file))?;
                self.output(reply, show::done)
            }
            AdminCommand::Reports { name: None } => {
                self.list("reports", &["reports"], show::reports)
            }
            AdminCommand::Reports { name: Some(name) } => self.save_report(&name),
            AdminCommand::Audit => self.list("audit", &["entries"], show::audit),
            AdminCommand::Backup { file } => {
                backup::save(&file, |output| self.client.download_to("backup", output))
                    .map(Output::done)
            }
            AdminCommand::Restore { .. } => bail!(RESTORE_IS_LOCAL),
        }
    }

    /// The reply as it came, or as `show` writes it for people.
    fn output<T: DeserializeOwned>(
        &self,
        json: Value,
        show: impl FnOnce(&T) -> String,
    ) -> Result<Output> {
        // Without the types, `--json` also works with a server whose replies do not fit them.
        let text = if self.prints_json { String::new() } else { show(&self.client.parse(&json)?) };
        Ok(Output { json, text })
    }

    /// Gets a route. Several commands share one, so `--json` prints only the command's own `keys`.
    fn list<T: DeserializeOwned>(
        &self,
        route: &str,
        keys: &[&str],
        show: impl FnOnce(&T) -> String,
    ) -> Result<Output> {
        let Output { json, text } = self.output(self.client.get(route)?, show)?;
        let json = keys.iter().map(|key| (*key, json[key].clone())).collect();
        Ok(Output { json, text })
    }

    /// Posts a request that is answered with a [`DoneReply`].
    fn change(&self, route: &str, request: impl Serialize) -> Result<Output> {
        self.output(self.client.post(route, &request)?, show::done)
    }

    fn page(&self) -> Result<Output> {
        // The address is printed only if the server takes its token.
        self.client.get("files")?;
        let url = self.client.page_url();
        Ok(Output { json: json!({ "url": url }), text: url })
    }

    /// The versions of the files that `grapple` or `script/grapple` names.
    fn versions(&self, name: &str) -> Result<Output> {
        let reply = self.client.get("files")?;
        let FilesReply { files, .. } = self.client.parse(&reply)?;
        let name = fold_name(name);
        let mut named = Vec::new();
        let mut named_json = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let key = &file.entry.key;
            if key.name == name || key.to_string() == name {
                named.push(&file.entry);
                named_json.push(&reply["files"][index]);
            }
        }
        if named.is_empty() {
            bail!(unknown("file", &name, files.iter().map(|file| file.entry.key.name.as_str())));
        }
        Ok(Output { json: json!({ "files": named_json }), text: show::versions(&named) })
    }

    fn upload(&self, mut files: Vec<PathBuf>) -> Result<Output> {
        if let Some(missing) = files.iter().find(|file| !file.is_file()) {
            bail!("{} is not a file; `retick pack` makes one of a project", missing.display());
        }
        // The server tries each file as it comes, and a file can need only those of earlier roles.
        files.sort_by_key(|file| role_of(file));
        let mut lines = Vec::new();
        for file in &files {
            let name = file_name(file);
            let activity = format!("the server is compiling and trying {name}");
            match progress::during(&activity, || self.client.upload("upload", file, &name)) {
                Ok(reply) => lines.push(show::done(&self.client.parse(&reply)?)),
                Err(error) => {
                    // The files before this one stay uploaded, which the admin has to know.
                    for line in &lines {
                        eprintln!("{line}");
                    }
                    return Err(error);
                }
            }
        }
        Ok(Output { json: json!(DoneReply { done: lines.join("; ") }), text: lines.join("\n") })
    }

    /// Shows the plans, and carries them out once they are confirmed.
    fn swap(&self, name: Option<String>, is_confirmed: bool) -> Result<Output> {
        let plan_json = self.client.post("plan", &PlanRequest { name })?;
        let reply: PlanReply = self.client.parse(&plan_json)?;
        let text = show::plans(&reply);
        let plans: Vec<_> = reply.matches.iter().filter_map(|plan| plan.id.clone()).collect();
        if plans.is_empty() {
            // A caller who gave `--yes` must learn from the exit status that matches stay outdated.
            if is_confirmed && !reply.matches.is_empty() {
                return Err(Refused(text).into());
            }
            return Ok(Output { json: plan_json, text });
        }
        let can_ask = io::stdin().is_terminal() && !self.prints_json;
        if !is_confirmed && !can_ask {
            let text = format!("{text}\nNothing was swapped; add --yes to swap.");
            return Ok(Output { json: plan_json, text });
        }
        eprintln!("{text}");
        if !is_confirmed && !ask_to_swap()? {
            return Ok(Output { json: plan_json, text: "Nothing was swapped.".into() });
        }
        let mut output = self.change("swap", SwapRequest { plans })?;
        output.json["matches"] = plan_json["matches"].clone();
        Ok(output)
    }

    /// Saves an out-of-sync report in the current folder.
    fn save_report(&self, name: &str) -> Result<Output> {
        let bytes = self.client.download("report", name)?;
        let path = file_name(Path::new(name));
        let is_another = std::fs::read(&path).is_ok_and(|existing| existing != bytes);
        ensure!(!is_another, "{path} is here already, and is not this report; move it away first");
        std::fs::write(&path, bytes).with_context(|| format!("cannot write {path}"))?;
        Ok(Output::done(format!("saved {path}")))
    }
}

fn ask_to_swap() -> Result<bool> {
    eprint!("Swap? [y/N] ");
    io::stderr().flush()?;
    let mut answer = String::new();
    io::stdin().lock().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// What a file is for, as far as its path or else its name tells.
fn role_of(file: &Path) -> Option<Role> {
    let key = Key::of(file).or_else(|| Key::of(Path::new(&file_name(file))))?;
    Some(key.role)
}

fn file_name(file: &Path) -> String {
    file.file_name().unwrap_or_default().to_string_lossy().into()
}
