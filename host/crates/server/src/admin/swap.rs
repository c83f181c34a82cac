//! Swapping the newest scripts into running matches. The admin is shown a plan, and confirms it by
//! its id.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use retick_core::content::{Content, ContentHash};
use retick_core::text::{printable, unknown};
use retick_sim::{Launch, Swap};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::{Admin, Answer, Form};
use crate::ServerState;
use crate::lobby::{LobbyHandle, RunningMatch};
use crate::matches::runner::{MatchCommand, MatchSender};
use crate::registry::Actor;

/// A match answers between two frames.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Which {
    #[serde(rename = "match")]
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Confirmation {
    plans: Vec<String>,
}

/// What can be done for one match whose scripts are not the newest.
struct Proposal {
    name: String,
    variant: String,
    inbox: MatchSender,
    swap: Result<Swap, String>,
}

pub async fn plan(State(admin): State<Admin>, Form(Which { name }): Form<Which>) -> Answer {
    let mut matches = admin.lobby.running_matches().await?;
    if let Some(name) = name {
        let is_meant = |running: &RunningMatch| {
            running.name.eq_ignore_ascii_case(&name) || running.id.to_string() == name
        };
        if !matches.iter().any(is_meant) {
            return Err(unknown(
                "running match",
                &name,
                matches.iter().map(|running| running.name.as_str()),
            )
            .into());
        }
        matches.retain(is_meant);
    }
    let plans = propose(&admin, matches).await.into_iter().map(|proposal| {
        let swap = proposal.swap.as_ref();
let id = proposal.id();
        let changes = swap.map(Swap::plan).unwrap_or_default();
        json!({ "match": proposal.name, "variant": proposal.variant, "id": id, "changes": changes, "error": swap.err() })
    });
    Ok(Json(json!({ "matches": plans.collect::<Vec<_>>() })))
}

pub async fn swap(
    State(admin): State<Admin>,
    Form(Confirmation { plans }): Form<Confirmation>,
) -> Answer {
    let mut proposals = propose(&admin, admin.lobby.running_matches().await?).await;
    proposals.retain(|proposal| proposal.id().is_some_and(|id| plans.contains(&id)));
    let left_out = plans.len().saturating_sub(proposals.len());
    let outcome = match carry_out(proposals).await {
        _ if left_out == plans.len() => {
            Err("the match has ended, or the scripts have changed since the plan was made; ask for a new plan".into())
        }
        Ok(done) if left_out > 0 => Ok(format!("{done}; {left_out} of the plans no longer applied")),
        outcome => outcome,
    };
    admin.record("swap scripts into running matches", outcome)
}

/// When a script is reverted for its faults, the matches that run it go back too.
pub(crate) async fn follow_recalls(shared: Arc<ServerState>, lobby: LobbyHandle) -> Infallible {
    let mut recalls = shared.registry.recalls();
    let admin = Admin { shared, lobby };
    loop {
        let Ok(script) = recalls.recv().await else { continue };
        let running = admin.shared.registry.readings().running.clone();
        let mut matches = admin.lobby.running_matches().await.unwrap_or_default();
        matches.retain(|RunningMatch { id, .. }| {
            running.get(id).is_some_and(|launch| launch.scripts.contains(&script))
        });
        let proposals = propose(&admin, matches).await;
        let audit = admin.shared.registry.audit();
        if !proposals.is_empty() {
            match carry_out(proposals).await {
                Ok(done) => audit.note(Actor::Server, &done, None),
                Err(why) => audit.note(Actor::Server, "swap running matches back", Some(&why)),
            }
        }
    }
}

async fn propose(admin: &Admin, matches: Vec<RunningMatch>) -> Vec<Proposal> {
    let mut proposals = Vec::new();
    for RunningMatch { name, sender: inbox, .. } in matches {
        let (answer, answered) = oneshot::channel();
        inbox.send(MatchCommand::Describe(answer));
        let Ok(Ok((running, content))) = tokio::time::timeout(PATIENCE, answered).await else {
            continue;
        };
        let variant = running.variant.clone();
        let swap = admin.blocking(move |shared| newest_for(shared, &running, content)).await;
        proposals.extend(swap.transpose().map(|swap| Proposal { name, variant, inbox, swap }));
    }
    proposals
}

/// There is none for a match that has the newest scripts.
fn newest_for(
    shared: &ServerState,
    running: &Launch,
    mut content: Content,
) -> Result<Option<Swap>, String> {
    let library = shared.registry.library();
    let gone = |_| {
        format!("the variant `{}` is no longer on this server", printable(&running.variant, 80))
    };
    let variant = library.variant(&running.variant).map_err(gone)?;
    let wanted = variant.launch_like(running);
    if (&wanted.scripts, &wanted.assets) == (&running.scripts, &running.assets) {
        return Ok(None);
    }
    for hash in wanted.content() {
        content.share(library.content(), hash);
    }
    let swap =
        shared.engine.in_background(|| Swap::new(&shared.engine, running, &wanted, &content));
    swap.map(Some).map_err(|error| error.to_string())
}

/// Says what was done, and fails if nothing was.
async fn carry_out(proposals: Vec<Proposal>) -> Result<String, String> {
    let mut done = Vec::new();
    let mut failed = Vec::new();
    for Proposal { name, inbox, swap, .. } in proposals {
        let (answer, answered) = oneshot::channel();
        let outcome = match swap.map(|swap| inbox.send(MatchCommand::Swap(swap, answer))) {
            Ok(()) => match tokio::time::timeout(PATIENCE, answered).await {
                Ok(Ok(outcome)) => outcome.map_err(|error| error.to_string()),
                Ok(Err(_)) => Err("it has ended".into()),
                Err(_) => Err("it has not answered yet".into()),
            },
            Err(why) => Err(why),
        };
        match outcome {
            Ok(()) => done.push(name),
            Err(why) => failed.push(format!("{name} is not swapped: {why}")),
        }
    }
    if done.is_empty() {
        return Err(failed.join("; "));
    }
    failed.insert(0, format!("began to swap the newest scripts into {}", done.join(", ")));
    Ok(failed.join("; "))
}

impl Proposal {
    /// It changes with the match's scripts and with the new ones.
    fn id(&self) -> Option<String> {
        let entry = self.swap.as_ref().ok()?.entry();
        Some(
            ContentHash::of(format!("{} {entry:?}", self.name).as_bytes()).to_string()[..16].into(),
        )
    }
}
