//! Replacing the scripts of a running match, and the plan that tells an admin what that will do.
//! The state itself is carried over in `migrate`.

use std::fmt;
use std::sync::Arc;

use retick_core::content::{Content, ContentHash};
use retick_core::log::Entry;
use retick_core::text::{printable, size};
use retick_script::wit::Parameter;
use retick_script::{Engine, Item, fits};
use serde::Serialize;

use crate::match_state::MatchState;
use crate::migrate::FieldMigration;
use crate::ruleset::{Ruleset, in_script};
use crate::supplement::{Lineage, Supplement};
use crate::{Field, Launch, MatchError, NamedFile, ParameterValue, Schema, format, migrate};

/// The parameter by which a variant script takes its line-ups as text.
pub const LINE_UPS: &str = "line-ups";

/// A parameter whose description ends with this is read only as a match begins.
const NEW_MATCHES_ONLY: &str = "(new matches only)";

/// A change of scripts for one running match, compiled and ready. Clones share it.
///
/// [`Match::prepare`](crate::Match::prepare) it, and put its [`entry`](Self::entry) in the log.
/// That frame is the last of the old scripts, and the state after it is carried over as the
/// [`plan`](Self::plan) says. The match can be rewound across the swap like any other frame.
#[derive(Clone)]
pub struct Swap {
    /// The new scripts, compiled and linked.
    #[doc(hidden)]
    pub ruleset: Ruleset,
    plan: Arc<[SwapChange]>,
    /// The files that are new to the match, compressed here so that recording them does not hold up
    /// a frame.
    pub(super) packed: Arc<[(ContentHash, Vec<u8>)]>,
}

/// One line of a swap's plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct SwapChange {
    /// What happens.
    pub fate: SwapFate,
    /// What it happens to, and how, for people to read.
    pub text: String,
}

/// What a swap does to some part of a match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SwapFate {
    /// The change cannot be made to a running match, which goes on without it.
    Refused,
    /// It starts again from its default.
    Reset,
    /// It is gone.
    Dropped,
    /// It gives way to another version or value.
    Replaced,
    /// It is new.
    Added,
    /// It is carried over.
    Kept,
}

impl Swap {
    /// A swap for the match whose [`launch`](crate::Match::launch) is `running`, to the scripts,
    /// parameters and assets of `wanted`, a launch of the same game. `content` must hold the files
    /// of both.
    ///
    /// It compiles scripts, which can take seconds, so call it away from the thread that runs
    /// frames.
    pub fn new(
        engine: &Engine,
        running: &Launch,
        wanted: &Launch,
        content: &Content,
    ) -> Result<Self, MatchError> {
        let old = Ruleset::new(engine, running, content)?;
        let controls = old.setup.plan.controls.iter().map(|control| control.name.clone()).collect();
        let lineage = Some(Lineage { first: running.id(), last: old.hash, controls });
        // The match keeps its map, which may not be that of `wanted`.
        let map_assets = running.assets.iter().filter(|asset| asset.is_of_map());
        let launch = Launch {
            scripts: wanted.scripts.clone(),
            assets: script_assets(wanted).chain(map_assets).cloned().collect(),
            supplement: Supplement { lineage, ..running.supplement.clone() },
            ..running.clone()
        };
        let ruleset = Ruleset::new(engine, &launch, content).map_err(|error| match error {
            MatchError::Launch(why) => MatchError::Swap(why),
            other => other,
        })?;
        check_launch(&old, &ruleset)?;

        // A ruleset needs no assets, but the swap must be able to pass them on.
        if let Some(asset) = launch.assets.iter().find(|asset| content.get(asset.hash).is_none()) {
            return Err(MatchError::Missing { name: asset.name.clone(), hash: asset.hash });
        }
        let mut plan = Vec::new();
        plan_settings(running, wanted, &mut plan);
        plan_scripts(&old, &ruleset, &mut plan)?;
        plan_components(&old, &ruleset, &mut plan);
        plan.sort_by_key(|change| change.fate);
        let files = launch
            .content()
            .into_iter()
            .chain([ruleset.hash])
            .filter(|hash| old.content.get(*hash).is_none());
        let packed = files
            .filter_map(|hash| Some((hash, format::compress(ruleset.content.get(hash)?))))
            .collect();
        Ok(Self { ruleset, plan: plan.into(), packed })
    }

    /// What is refused, reset, dropped, replaced, added and kept, in that order.
    pub fn plan(&self) -> &[SwapChange] {
        &self.plan
    }

    /// The entry for the log.
    pub fn entry(&self) -> Entry {
        Entry::Swap { launch: self.ruleset.hash }
    }

    /// The match's launch after the swap.
    pub fn launch(&self) -> &Launch {
        self.ruleset.launch()
    }

    /// The files that a peer or a recording needs for it.
    pub fn content(&self) -> &Content {
        &self.ruleset.content
    }
}

impl fmt::Debug for Swap {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Swap").field("plan", &self.plan).finish_non_exhaustive()
    }
}

impl fmt::Display for SwapChange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", format!("{:?}", self.fate).to_lowercase(), self.text)
    }
}

/// Whether a match can go on under this ruleset, which may come from a file or a packet.
pub(super) fn check(live: &MatchState, next: &Ruleset) -> Result<(), MatchError> {
    check_launch(&live.ruleset, next)?;
    let limit = next.setup.limits.store_bytes;
    // A match that is over the limit already may still swap, as long as it does not grow.
    if migrate::store_bytes(&live.state, &live.ruleset, next) > limit.max(live.state.store_bytes())
    {
        return Err(MatchError::Swap(format!(
            "the match's components would go past the limit of {}",
            size(limit)
        )));
    }
    Ok(())
}

/// Checks that the new launch directly follows the old, and changes only what a swap may.
fn check_launch(old: &Ruleset, new: &Ruleset) -> Result<(), MatchError> {
    let running = old.launch();
    let next = new.launch();
    let lineage = next.supplement.lineage.clone();
    let follows = lineage
        .as_ref()
        .is_some_and(|lineage| lineage.last == old.hash && lineage.first == running.id());
    let allowed = Launch {
        scripts: next.scripts.clone(),
        assets: next.assets.clone(),
        supplement: Supplement { lineage, ..running.supplement.clone() },
        ..running.clone()
    };
    if !follows || *next != allowed {
        let why = "it was made for another match, or the scripts have changed since";
        return Err(MatchError::Swap(why.into()));
    }
    let old_game = &running.scripts[0].name;
    let new_game = &next.scripts[0].name;
    if old_game != new_game {
        return Err(MatchError::Swap(format!("`{new_game}` is another game than `{old_game}`")));
    }
    Ok(())
}

fn script_assets(launch: &Launch) -> impl Iterator<Item = &NamedFile> {
    launch.assets.iter().filter(|asset| !asset.is_of_map())
}

fn note(plan: &mut Vec<SwapChange>, fate: SwapFate, text: String) {
    plan.push(SwapChange { fate, text });
}

fn plan_settings(running: &Launch, wanted: &Launch, plan: &mut Vec<SwapChange>) {
    for setting in changed_settings(running, wanted) {
        note(
            plan,
            SwapFate::Refused,
            format!("the change to {setting}, which only new matches get"),
        );
    }
    if !script_assets(running).eq(script_assets(wanted)) {
        note(plan, SwapFate::Replaced, "images, sounds and data files".into());
    }
}

/// What differs between two launches, of the settings that no swap can change.
pub fn changed_settings(running: &Launch, wanted: &Launch) -> Vec<&'static str> {
    let settings = [
        ("the frame length", running.frame_ms == wanted.frame_ms),
        (
            "the net mode",
            running.net_mode == wanted.net_mode && running.predict_all == wanted.predict_all,
        ),
        ("the rewind limit", running.rewind_ms == wanted.rewind_ms),
        ("the recovery policy", running.recovery == wanted.recovery),
        ("the leave policy", running.leave_policy == wanted.leave_policy),
        (
            "who sees the recording",
            running.supplement.hides_recording == wanted.supplement.hides_recording,
        ),
        // Another map is no change, since a variant has several. Another version of this one is.
        ("the map", running.map.name != wanted.map.name || running.map.hash == wanted.map.hash),
    ];
    settings.into_iter().filter(|(_, same)| !same).map(|(setting, _)| setting).collect()
}

fn plan_parameter(
    script: &str,
    declared: &Parameter,
    old: &ParameterValue,
    new: &ParameterValue,
    plan: &mut Vec<SwapChange>,
) {
    let subject =
        format!("the value of the parameter `{script}.{}`, from {old} to {new}", declared.name);
    if declared.name == LINE_UPS || declared.about.ends_with(NEW_MATCHES_ONLY) {
        note(plan, SwapFate::Refused, format!("{subject}, which only new matches get"));
    } else {
        note(plan, SwapFate::Replaced, subject);
    }
}

fn plan_scripts(
    old: &Ruleset,
    new: &Ruleset,
    plan: &mut Vec<SwapChange>,
) -> Result<(), MatchError> {
    for used in old.launch().scripts.iter().filter(|used| new.script(&used.name).is_none()) {
        note(
            plan,
            SwapFate::Dropped,
            format!("the script `{}`, and the entities that it created", used.name),
        );
    }
    for (used, script) in new.launch().scripts.iter().zip(&new.scripts) {
        let name = &used.name;
        let Some(last) = old.script(name) else {
            note(plan, SwapFate::Added, format!("the script `{name}`"));
            continue;
        };
        let was = &old.launch().scripts[last];
        let before = &old.scripts[last];
        for (declared, value) in script.manifest.parameters.iter().zip(&used.parameters) {
            let mut known = before.manifest.parameters.iter().zip(&was.parameters);
            if let Some((_, was)) =
                known.find(|(known, was)| known.name == declared.name && *was != value)
            {
                plan_parameter(name, declared, was, value, plan);
            }
        }
        if before.hash == script.hash {
            note(plan, SwapFate::Kept, format!("the script `{name}`, with all its state"));
            continue;
        }
        note(
            plan,
            SwapFate::Replaced,
            format!("the script `{name}`; its casts are cancelled, and its cooldowns run on"),
        );
        note(
            plan,
            SwapFate::Reset,
            format!("the private state of `{name}`, but for what it keeps"),
        );
        // An old version that cannot save must not stand in the way of one that mends it.
        let items = before.kept().unwrap_or_default();
        let wanted = script.kept().map_err(in_script(name))?;
        plan_private_state(name, &items, &wanted, plan);
    }
    Ok(())
}

/// `items` are what a script's old version keeps, and `wanted` what its new one does.
fn plan_private_state(script: &str, items: &[Item], wanted: &[Item], plan: &mut Vec<SwapChange>) {
    let subject = |item: &Item| {
        format!("`{}` in the private state of `{script}`", printable(&item.name, 200))
    };
    for item in items {
        if fits(item, wanted) {
            note(plan, SwapFate::Kept, subject(item));
        } else if wanted.iter().any(|wanted| wanted.name == item.name) {
            note(plan, SwapFate::Reset, format!("{}, whose type has changed", subject(item)));
        } else {
            note(plan, SwapFate::Dropped, subject(item));
        }
    }
    for item in wanted {
        if items.iter().all(|old| old.name != item.name) {
            note(plan, SwapFate::Added, subject(item));
        }
    }
}

fn plan_components(old: &Ruleset, new: &Ruleset, plan: &mut Vec<SwapChange>) {
    let known = &old.setup.plan.components;
    let components = &new.setup.plan.components;
    for name in known.iter().map(|known| &known.schema.name) {
        if components.iter().all(|component| component.schema.name != *name) {
            note(plan, SwapFate::Dropped, format!("the component `{name}`"));
        }
    }
    let mut same = 0;
    for component in components {
        let name = &component.schema.name;
        match migrate::predecessor(component, old).map(|last| &known[last].schema) {
            Some(schema) if *schema == component.schema => same += 1,
            Some(schema) => plan_fields(schema, &component.schema, plan),
            None if known.iter().any(|known| known.schema.name == *name) => {
                note(
                    plan,
                    SwapFate::Reset,
                    format!("the component `{name}`, a singleton in one version only"),
                );
            }
            None => note(plan, SwapFate::Added, format!("the component `{name}`")),
        }
    }
    note(
        plan,
        SwapFate::Kept,
        format!("unchanged components ({same}), and effects that wait to be resolved"),
    );
}

fn plan_fields(old: &Schema, new: &Schema, plan: &mut Vec<SwapChange>) {
    let subject = |field: &Field| format!("the field `{}` of `{}`", field.name, new.name);
    for field in old.fields.iter().filter(|field| new.find(&field.name).is_none()) {
        note(plan, SwapFate::Dropped, subject(field));
    }
    for field in &new.fields {
        let was = old.fields.iter().find(|was| was.name == field.name);
        match was.map(|was| migrate::field_migration(was, field)) {
            None => note(plan, SwapFate::Added, format!("{}, with its default", subject(field))),
            Some(FieldMigration::Same) => note(plan, SwapFate::Kept, subject(field)),
            Some(FieldMigration::Converted) => {
                note(plan, SwapFate::Kept, format!("{}, converted to its new type", subject(field)))
            }
            Some(FieldMigration::Lost) => {
                note(plan, SwapFate::Reset, format!("{}, whose type has changed", subject(field)))
            }
        }
    }
}
