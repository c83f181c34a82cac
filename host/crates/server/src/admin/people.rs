//! The routes for players, the queue and running matches, which all go through the lobby.

use std::num::NonZeroU32;
use std::time::Duration;

use axum::extract::State;
use retick_library::Library;
use retick_lobby::admin::{AdminCommand, sanction_end};
use retick_lobby::host::MatchId;
use retick_lobby::storage::Sanction;
use retick_sim::{Launch, changed_settings};

use super::body::{JsonBody, JsonReply, Upload};
use super::error::ApiError;
use super::messages::{
    AnnounceRequest, BanRequest, DoneReply, EndRequest, InviteRequest, KickRequest, LaunchReply,
    LobbyReply, MatchVersion, MuteRequest, UnbanRequest, VersionedMatchRow,
};
use super::swap::needs_swap;
use super::{AdminState, ApiResult};
use crate::lobby::Overview;
use crate::storage::database::now_ms;

const DEFAULT_MUTE_MINUTES: u32 = 60;

pub(super) async fn overview(State(admin): State<AdminState>) -> ApiResult<LobbyReply> {
    let Overview { players, queue, matches: rows, bans, mutes, invite, cluster } =
        admin.lobby.overview().await?;
    let library = admin.shared.registry.library();
    // Running matches take this lock too, so the launches are copied out before they are compared.
    let launches = admin.shared.registry.readings().running.clone();
    let mut matches = Vec::new();
    for row in rows {
        let version = match launches.get(&MatchId(row.id)) {
            Some(launch) => match_version(launch, &library),
            None => MatchVersion::Starting,
        };
        matches.push(VersionedMatchRow { row, version, outdated: version == MatchVersion::Older });
    }
    Ok(JsonReply(LobbyReply { players, queue, matches, bans, mutes, invite, cluster }))
}

fn match_version(running: &Launch, library: &Library) -> MatchVersion {
    let Ok(variant) = library.variant(&running.variant) else { return MatchVersion::Removed };
    let newest = variant.launch_like(running);
    if needs_swap(running, &newest) {
        MatchVersion::Older
    } else if !changed_settings(running, &newest).is_empty() {
        MatchVersion::OlderSettings
    } else {
        MatchVersion::Newest
    }
}

pub(super) async fn kick(
    State(admin): State<AdminState>,
    JsonBody(KickRequest { player, reason }): JsonBody<KickRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("kick {player}");
    let suffix = reason_suffix(&reason);
    let outcome = admin.lobby.moderate(player, Sanction::Kick { reason }).await;
    admin.audit(&attempt, outcome.map(|name| format!("kicked {name}{suffix}")))
}

pub(super) async fn mute(
    State(admin): State<AdminState>,
    JsonBody(MuteRequest { player, minutes, address }): JsonBody<MuteRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("mute {player}");
    let minutes = minutes.unwrap_or(DEFAULT_MUTE_MINUTES);
    if minutes == 0 {
        let outcome = admin.lobby.moderate(player, Sanction::Unmute).await;
        return admin.audit(&attempt, outcome.map(|name| format!("unmuted {name}")));
    }
    let sanction = Sanction::Mute { until: end_after(minutes), by_address: address };
    let outcome = admin.lobby.moderate(player, sanction).await;
    admin.audit(&attempt, outcome.map(|name| format!("muted {name} for {minutes} min")))
}

pub(super) async fn ban(
    State(admin): State<AdminState>,
    JsonBody(BanRequest { player, reason, minutes, address }): JsonBody<BanRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("ban {player}");
    let minutes = minutes.map(NonZeroU32::get);
    let term = minutes.map(|minutes| format!(" for {minutes} min")).unwrap_or_default();
    let suffix = reason_suffix(&reason);
    let sanction = Sanction::Ban { reason, until: minutes.map(end_after), by_address: address };
    let outcome = admin.lobby.moderate(player, sanction).await;
    admin.audit(&attempt, outcome.map(|name| format!("banned {name}{term}{suffix}")))
}

pub(super) async fn unban(
    State(admin): State<AdminState>,
    JsonBody(UnbanRequest { player }): JsonBody<UnbanRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("unban {player}");
    let outcome = admin.lobby.moderate(player, Sanction::Unban).await;
    admin.audit(&attempt, outcome.map(|name| format!("unbanned {name}")))
}

pub(super) async fn announce(
    State(admin): State<AdminState>,
    JsonBody(AnnounceRequest { text }): JsonBody<AnnounceRequest>,
) -> ApiResult<DoneReply> {
    let done = format!("announced: {text}");
    let outcome = admin.lobby.admin(AdminCommand::Announce(text)).await;
    admin.audit("announce", outcome.map(|_| done))
}

pub(super) async fn end(
    State(admin): State<AdminState>,
    JsonBody(EndRequest { name, reason }): JsonBody<EndRequest>,
) -> ApiResult<DoneReply> {
    let attempt = format!("end the match {name}");
    let done = format!("ended the match {name}{}", reason_suffix(&reason));
    let outcome = admin.lobby.admin(AdminCommand::EndMatch { name, reason }).await;
    admin.audit(&attempt, outcome.map(|_| done))
}

pub(super) async fn invite(
    State(admin): State<AdminState>,
    JsonBody(InviteRequest { code }): JsonBody<InviteRequest>,
) -> ApiResult<DoneReply> {
    // The code is a secret, and stays out of the logs.
    let done = if code.is_some() { "required an invite code" } else { "opened the server to all" };
    let outcome = admin.lobby.admin(AdminCommand::RequireInvite(code)).await;
    admin.audit("change the invite code", outcome.map(|_| done.into()))
}

pub(super) async fn launch(
    State(admin): State<AdminState>,
    Upload { name, bytes }: Upload,
) -> ApiResult<LaunchReply> {
    let outcome = if admin.shared.drain.is_on() {
        Err(ApiError::Draining)
    } else {
        admin.lobby.launch(name.clone(), bytes.into()).await.map_err(ApiError::from)
    };
    let launched = match outcome {
        Ok(launched) => launched,
        Err(error) => return Err(admin.audit_refusal(&format!("launch {name}"), error)),
    };
    let done = format!("started the match {} from {name}", launched.name);
    admin.audit_done(&done);
    Ok(JsonReply(LaunchReply { done, launched }))
}

/// When a sanction that begins now ends, in milliseconds since 1970.
fn end_after(minutes: u32) -> i64 {
    sanction_end(now_ms(), Duration::from_secs(u64::from(minutes) * 60))
}

/// `: REASON`, or nothing if no reason was given.
fn reason_suffix(reason: &str) -> String {
    let reason = reason.trim();
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}
