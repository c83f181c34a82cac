//! The routes that swap the newest scripts into running matches.
//!
//! The admin is shown a plan, and confirms it by its id. No plan is stored: `swap` makes the plans
//! again, and carries out those that still have a confirmed id.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use retick_core::content::{Content, ContentHash};
use retick_core::text::{printable, unknown};
use retick_sim::{Launch, MatchError, Swap, SwapChange};
use tokio::sync::oneshot;
use tokio::time::timeout;

use super::body::{JsonBody, JsonReply};
use super::error::{ApiError, WorkerError};
use super::messages::{DoneReply, MatchPlan, PlanReply, PlanRequest, PlannedChange, SwapRequest};
use super::{AdminState, ApiResult};
use crate::ServerState;
use crate::lobby::{LobbyHandle, MatchHandle};
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::registry::Actor;

/// How long to wait for a match, which answers only between two frames.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);
const PLAN_ID_DIGITS: usize = 16;

/// A match whose scripts are not the newest, and the swap that would update it.
struct PreparedSwap {
    name: String,
    variant: String,
    sender: MatchSender,
    swap: Result<Swap, SwapError>,
}

/// Why one match is not swapped.
#[derive(Debug, thiserror::Error)]
enum SwapError {
    #[error("the variant `{}` is no longer on this server", printable(.0, 80))]
    VariantRemoved(String),
    #[error("it has ended")]
    Ended,
    #[error("it has not answered yet")]
    TimedOut,
    #[error(transparent)]
    Match(#[from] MatchError),
    #[error(transparent)]
    Worker(#[from] WorkerError),
}

pub(super) async fn plan(
    State(admin): State<AdminState>,
    JsonBody(request): JsonBody<PlanRequest>,
) -> ApiResult<PlanReply> {
    let mut matches = admin.lobby.running_matches().await?;
    if let Some(name) = request.name {
        let is_named = |running: &MatchHandle| {
            running.name.eq_ignore_ascii_case(&name) || running.id.to_string() == name
        };
        if !matches.iter().any(is_named) {
            let known = matches.iter().map(|running| running.name.as_str());
            return Err(ApiError::UnknownName(unknown("running match", &name, known)));
        }
        matches.retain(is_named);
    }
    let swaps = prepare_swaps(&admin, matches).await;
    Ok(JsonReply(PlanReply { matches: swaps.iter().map(PreparedSwap::plan).collect() }))
}

pub(super) async fn swap(
    State(admin): State<AdminState>,
    JsonBody(SwapRequest { plans }): JsonBody<SwapRequest>,
) -> ApiResult<DoneReply> {
    let matches = admin.lobby.running_matches().await?;
    let mut swaps = prepare_swaps(&admin, matches).await;
    swaps.retain(|swap| swap.plan_id().is_some_and(|id| plans.contains(&id)));
    let outdated = plans.len().saturating_sub(swaps.len());
    let mut outcome =
        if swaps.is_empty() { Err(ApiError::PlansOutdated) } else { start_swaps(swaps).await };
    if let Ok(done) = &mut outcome
        && outdated > 0
    {
        *done += &format!("; {outdated} of the plans no longer applied");
    }
    admin.audit("swap scripts into running matches", outcome)
}

/// Whenever the registry reverts a script for its faults, swaps it out of the matches that run it.
pub(crate) async fn follow_recalls(shared: Arc<ServerState>, lobby: LobbyHandle) -> Infallible {
    let mut recalls = shared.registry.recalls();
    let admin = AdminState { shared, lobby };
    loop {
        // The channel cannot close while `admin` holds the registry, so an error only means that
        // some recalls were missed.
        let Ok(script) = recalls.recv().await else { continue };
        let launches = admin.shared.registry.readings().running.clone();
        let mut matches = admin.lobby.running_matches().await.unwrap_or_default();
        matches.retain(|running| {
            launches.get(&running.id).is_some_and(|launch| launch.scripts.contains(&script))
        });
        let swaps = prepare_swaps(&admin, matches).await;
        if swaps.is_empty() {
            continue;
        }
        let audit = admin.shared.registry.audit();
        match start_swaps(swaps).await {
            Ok(done) => audit.note(Actor::Server, &done, None),
            Err(error) => {
                audit.note(Actor::Server, "swap running matches back", Some(&error.to_string()));
            }
        }
    }
}

/// Whether a running match has other scripts or assets than a new one would get. Other settings do
/// not count, since a swap cannot change them.
pub(super) fn needs_swap(running: &Launch, newest: &Launch) -> bool {
    running.scripts != newest.scripts || running.assets != newest.assets
}

/// Leaves out the matches that are up to date, have ended, or do not answer.
async fn prepare_swaps(admin: &AdminState, matches: Vec<MatchHandle>) -> Vec<PreparedSwap> {
    let mut swaps = Vec::new();
    for MatchHandle { name, sender, .. } in matches {
        let (answer, answered) = oneshot::channel();
        sender.send(MatchCommand::Describe(answer));
        let Ok(Ok((running, content))) = timeout(ANSWER_TIMEOUT, answered).await else { continue };
        let variant = running.variant.clone();
        let swap =
            admin.run_blocking(move |shared| swap_to_newest(shared, &running, content)).await;
        if let Some(swap) = swap.transpose() {
            swaps.push(PreparedSwap { name, variant, sender, swap });
        }
    }
    swaps
}

/// Returns `None` for a match that has the newest scripts.
fn swap_to_newest(
    shared: &ServerState,
    running: &Launch,
    mut content: Content,
) -> Result<Option<Swap>, SwapError> {
    let library = shared.registry.library();
    let variant = library
        .variant(&running.variant)
        .map_err(|_| SwapError::VariantRemoved(running.variant.clone()))?;
    let newest = variant.launch_like(running);
    if !needs_swap(running, &newest) {
        return Ok(None);
    }
    // The swap loads both sets of scripts, and the library may have only the new ones.
    for hash in newest.content() {
        content.share(library.content(), hash);
    }
    let engine = &shared.engine;
    let swap = engine.in_background(|| Swap::new(engine, running, &newest, &content))?;
    Ok(Some(swap))
}

/// Says what became of each match. It fails only if no swap began.
async fn start_swaps(swaps: Vec<PreparedSwap>) -> Result<String, ApiError> {
    let mut started = Vec::new();
    let mut sentences = Vec::new();
    for prepared in swaps {
        let name = prepared.name.clone();
        match prepared.start().await {
            Ok(()) => started.push(name),
            Err(error) => sentences.push(format!("{name} is not swapped: {error}")),
        }
    }
    if started.is_empty() {
        return Err(ApiError::NothingSwapped(sentences));
    }
    sentences.insert(0, format!("began to swap the newest scripts into {}", started.join(", ")));
    Ok(sentences.join("; "))
}

impl PreparedSwap {
    /// It changes with the match's scripts and with the new ones, so the admin cannot confirm a
    /// plan other than the one that was shown.
    fn plan_id(&self) -> Option<String> {
        let entry = self.swap.as_ref().ok()?.entry();
        let hash = ContentHash::of(format!("{} {entry:?}", self.name).as_bytes());
        Some(hash.to_string()[..PLAN_ID_DIGITS].into())
    }

    fn plan(&self) -> MatchPlan {
        let changes = self.swap.as_ref().map(Swap::plan).unwrap_or_default();
        MatchPlan {
            name: self.name.clone(),
            variant: self.variant.clone(),
            id: self.plan_id(),
            changes: changes.iter().map(planned_change).collect(),
            error: self.swap.as_ref().err().map(ToString::to_string),
        }
    }

    async fn start(self) -> Result<(), SwapError> {
        let (answer, answered) = oneshot::channel();
        self.sender.send(MatchCommand::Swap(self.swap?, answer));
        match timeout(ANSWER_TIMEOUT, answered).await {
            Ok(Ok(outcome)) => Ok(outcome?),
            Ok(Err(_)) => Err(SwapError::Ended),
            Err(_) => Err(SwapError::TimedOut),
        }
    }
}

fn planned_change(change: &SwapChange) -> PlannedChange {
    PlannedChange { fate: format!("{:?}", change.fate).to_lowercase(), text: change.text.clone() }
}
