//! Players, the queue and running matches, through the lobby.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use retick_library::Library;
use retick_lobby::admin::{AdminCommand, sanction_end};
use retick_lobby::host::MatchId;
use retick_lobby::storage::Sanction;
use retick_sim::{Launch, changed_settings};
use serde::Deserialize;
use serde_json::json;

use super::{Admin, Answer, Form, Refusal, Upload};
use crate::storage::database::now_ms;

const USUAL_MUTE_MINUTES: u32 = 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kick {
    player: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mute {
    player: String,
    minutes: Option<u32>,
    #[serde(default)]
    address: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ban {
    player: String,
    #[serde(default)]
    reason: String,
    minutes: Option<NonZeroU32>,
    #[serde(default)]
    address: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Unban {
    player: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Announcement {
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ending {
    #[serde(rename = "match")]
    name: String,
    #[serde(default)]
    reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Invite {
    /// It must be there, so that an empty body does not open the server.
    #[serde(deserialize_with = "Option::deserialize")]
    code: Option<String>,
}

pub async fn overview(State(admin): State<Admin>) -> Answer {
    let mut overview = json!(admin.lobby.overview().await?);
    let library = admin.shared.registry.library();
    let running = admin.shared.registry.readings().running.clone();
    for listing in overview["matches"].as_array_mut().into_iter().flatten() {
        let launch = listing["id"].as_u64().and_then(|id| running.get(&MatchId(id)));
        let version = launch.map_or("starting", |launch| version(launch, &library));
        listing["outdated"] = (version == OLDER).into();
        listing["version"] = version.into();
    }
    Ok(Json(overview))
}

/// A swap would bring such a match up to date.
const OLDER: &str = "older";

/// How a running match compares with a new one of its variant.
fn version(running: &Launch, library: &Library) -> &'static str {
    let Ok(variant) = library.variant(&running.variant) else { return "removed" };
    let newest = variant.launch_like(running);
    if (&newest.scripts, &newest.assets) != (&running.scripts, &running.assets) {
        OLDER
    } else if !changed_settings(running, &newest).is_empty() {
        "older settings"
    } else {
        "newest"
    }
}

pub async fn kick(State(admin): State<Admin>, Form(Kick { player, reason }): Form<Kick>) -> Answer {
    let kicked =
        admin.lobby.moderate(player.clone(), Sanction::Kick { reason: reason.clone() }).await;
    admin.record(
        &format!("kick {player}"),
        kicked.map(|name| format!("kicked {name}{}", because(&reason))),
    )
}

pub async fn mute(
    State(admin): State<Admin>,
    Form(Mute { player, minutes, address }): Form<Mute>,
) -> Answer {
    let minutes = minutes.unwrap_or(USUAL_MUTE_MINUTES);
    let sanction = match minutes {
        0 => Sanction::Unmute,
        _ => Sanction::Mute { until: end_after(minutes), by_address: address },
    };
    let muted = admin.lobby.moderate(player.clone(), sanction).await;
    let done = |name| {
        if minutes == 0 {
            format!("unmuted {name}")
        } else {
            format!("muted {name} for {minutes} min")
        }
    };
    admin.record(&format!("mute {player}"), muted.map(done))
}

pub async fn ban(
    State(admin): State<Admin>,
    Form(Ban { player, reason, minutes, address }): Form<Ban>,
) -> Answer {
    let minutes = minutes.map(NonZeroU32::get);
    let sanction = Sanction::Ban {
        reason: reason.clone(),
        until: minutes.map(end_after),
        by_address: address,
    };
    let banned = admin.lobby.moderate(player.clone(), sanction).await;
    let term = minutes.map(|minutes| format!(" for {minutes} min")).unwrap_or_default();
    admin.record(
        &format!("ban {player}"),
        banned.map(|name| format!("banned {name}{term}{}", because(&reason))),
    )
}

pub async fn unban(State(admin): State<Admin>, Form(Unban { player }): Form<Unban>) -> Answer {
    let lifted = admin.lobby.moderate(player.clone(), Sanction::Unban).await;
    admin.record(&format!("unban {player}"), lifted.map(|name| format!("unbanned {name}")))
}

pub async fn announce(
    State(admin): State<Admin>,
    Form(Announcement { text }): Form<Announcement>,
) -> Answer {
    let told = admin.lobby.admin(AdminCommand::Announce(text.clone())).await;
    admin.record("announce", told.map(|_| format!("announced: {text}")))
}

pub async fn end(
    State(admin): State<Admin>,
    Form(Ending { name, reason }): Form<Ending>,
) -> Answer {
    let ended = admin
        .lobby
        .admin(AdminCommand::EndMatch { name: name.clone(), reason: reason.clone() })
        .await;
    admin.record(
        &format!("end the match {name}"),
        ended.map(|_| format!("ended the match {name}{}", because(&reason))),
    )
}

/// The code is a secret, and stays out of the logs.
pub async fn invite(State(admin): State<Admin>, Form(Invite { code }): Form<Invite>) -> Answer {
    let done = if code.is_some() { "required an invite code" } else { "opened the server to all" };
    admin.record(
        "change the invite code",
        admin.lobby.admin(AdminCommand::RequireInvite(code)).await.map(|_| done.into()),
    )
}

pub async fn launch(State(admin): State<Admin>, Upload { name, bytes }: Upload) -> Answer {
    let launched = match admin.shared.drain.is_on() {
        true => Err(retick_lobby::DRAINING.into()),
        false => {
            admin.lobby.launch(name.clone(), bytes.into()).await.map_err(|error| error.to_string())
        }
    };
    let outcome = launched
        .as_ref()
        .map(|launched| format!("started the match {} from {name}", launched.name));
    let Json(done) = admin.record(&format!("launch {name}"), outcome)?;
    let mut answer = json!(launched.map_err(Refusal::from)?);
    answer["done"] = done["done"].clone();
    Ok(Json(answer))
}

fn end_after(minutes: u32) -> i64 {
    sanction_end(now_ms(), Duration::from_secs(u64::from(minutes) * 60))
}

fn because(reason: &str) -> String {
    if reason.trim().is_empty() { String::new() } else { format!(": {}", reason.trim()) }
}
