//! A launch with its scripts compiled and linked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::{Content, ContentHash};
use retick_script::{Engine, Kind, Script, ScriptError};

use crate::state::MatchSetup;
use crate::{Launch, LinkPlan, Map, MatchError};

/// The rules that a match runs under, from its start or from a swap. Clones share them.
#[derive(Clone)]
pub struct Ruleset {
    /// That of the launch.
    pub hash: ContentHash,
    /// The launch as a file, and those of its files that were at hand.
    pub content: Arc<Content>,
    pub(super) setting: Arc<MatchSetup>,
    pub(super) scripts: Vec<Arc<Script>>,
}

impl Ruleset {
    /// It compiles those scripts that the engine does not hold, which can take seconds.
    pub fn new(engine: &Engine, launch: &Launch, content: &Content) -> Result<Self, MatchError> {
        launch.check().map_err(MatchError::Launch)?;
        let file = |name: &str, hash: ContentHash| {
            content.get(hash).ok_or(MatchError::Missing { name: name.into(), hash })
        };
        let map = Map::parse(
            &launch.map.name,
            &launch.map.name,
            file(&launch.map.name, launch.map.hash)?,
        )?;
        if launch.players.len() > map.max_players {
            return Err(MatchError::Launch(format!(
                "the map `{}` has room for {} players",
                map.name, map.max_players
            )));
        }

        let mut scripts = Vec::new();
        for used in &launch.scripts {
            let compile =
                || engine.script(file(&used.name, used.hash.0)?).map_err(blame(&used.name));
            let script = file(&used.name, used.hash.0)
                .and_then(|_| engine.compiled(used.hash).map_or_else(compile, Ok))?;
            let kind = if scripts.is_empty() { Kind::Variant } else { Kind::Ability };
            if script.kind != kind {
                return Err(MatchError::Launch(format!("`{}` is not {}", used.name, kind.noun())));
            }
            let declared = &script.manifest.parameters;
            let mut values = used.parameters.iter().zip(declared);
            if used.parameters.len() != declared.len()
                || values.any(|(value, declared)| value.fit(declared).as_ref() != Ok(value))
            {
                return Err(MatchError::Launch(format!(
                    "the parameters of `{}` are not those that it declares",
                    used.name
                )));
            }
            scripts.push(script);
        }
        let plan = shared_plan(launch, &scripts).map_err(MatchError::Launch)?;
        let setting =
            Arc::new(MatchSetup { launch: launch.clone(), plan, map, limits: *engine.limits() });
        let mut own = Content::default();
        for hash in launch.content() {
            own.share(content, hash);
        }
        Ok(Self { hash: own.insert(launch.file()), content: own.into(), setting, scripts })
    }

    pub fn launch(&self) -> &Launch {
        &self.setting.launch
    }

    /// The position of the script with this name.
    pub(super) fn script(&self, name: &str) -> Option<usize> {
        self.launch().scripts.iter().position(|used| used.name == name)
    }

    /// The positions of the scripts that the next ruleset replaces or lacks.
    pub(super) fn retiring(&self, next: &Self) -> Vec<usize> {
        let scripts = &self.launch().scripts;
        let stays = |index: usize| {
            next.script(&scripts[index].name)
                .is_some_and(|heir| next.scripts[heir].hash == self.scripts[index].hash)
        };
        (0..scripts.len()).filter(|index| !stays(*index)).collect()
    }
}

/// Matches of the same scripts have one plan, which so stays in the processor's cache while they
/// take turns.
fn shared_plan(launch: &Launch, scripts: &[Arc<Script>]) -> Result<Arc<LinkPlan>, String> {
    /// By all that a plan follows from.
    static PLANS: Mutex<BTreeMap<Vec<u8>, Weak<LinkPlan>>> = Mutex::new(BTreeMap::new());
    let plans = || PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    let order = launch.lineage.as_ref().map(|lineage| &lineage.controls);
    let named = || launch.scripts.iter().zip(scripts).map(|(used, script)| (&*used.name, script));
    let key = crate::format::encode(&(
        named().map(|(name, script)| (name, script.hash)).collect::<Vec<_>>(),
        order,
    ));
    if let Some(plan) = plans().get(&key).and_then(Weak::upgrade) {
        return Ok(plan);
    }
    let mut plan =
        LinkPlan::new(&named().map(|(name, script)| (name, &script.manifest)).collect::<Vec<_>>())?;
    order.into_iter().try_for_each(|order| plan.order_controls(order))?;
    let plan = Arc::new(plan);
    let mut plans = plans();
    plans.retain(|_, plan| plan.strong_count() > 0);
    plans.insert(key, Arc::downgrade(&plan));
    Ok(plan)
}

pub(super) fn blame(name: &str) -> impl FnOnce(ScriptError) -> MatchError {
    move |cause| MatchError::Script { name: name.into(), cause }
}
