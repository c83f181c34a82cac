//! A launch with its scripts compiled and linked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use retick_core::content::{Content, ContentHash};
use retick_script::{Engine, Kind, Script, ScriptError};

use crate::state::MatchSetup;
use crate::{Launch, LinkError, LinkPlan, Map, MatchError};

/// The rules that a match runs under, from its start or from a swap. Clones share them.
#[derive(Clone)]
pub struct Ruleset {
    /// The hash of the launch.
    pub hash: ContentHash,
    /// The launch as a file, and those of its files that were at hand.
    pub content: Arc<Content>,
    pub(super) setup: Arc<MatchSetup>,
    pub(super) scripts: Vec<Arc<Script>>,
}

impl Ruleset {
    /// Loads and links the files of a launch. It compiles those scripts that the engine does not
    /// hold, which can take seconds.
    pub fn new(engine: &Engine, launch: &Launch, content: &Content) -> Result<Self, MatchError> {
        launch.check().map_err(|error| MatchError::Launch(error.to_string()))?;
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
            // The file must be there even if it is compiled already, as peers and recordings need
            // it.
            let bytes = file(&used.name, used.hash.0)?;
            // Asking by hash first saves hashing the file again.
            let script = match engine.compiled(used.hash) {
                Some(script) => script,
                None => engine.script(bytes).map_err(in_script(&used.name))?,
            };
            let kind = if scripts.is_empty() { Kind::Variant } else { Kind::Ability };
            if script.kind != kind {
                return Err(MatchError::Launch(format!("`{}` is not {}", used.name, kind.noun())));
            }
            let declared = &script.manifest.parameters;
            let mut values = used.parameters.iter().zip(declared);
            // `fit` turns a whole number into a float, but a launch must have the exact type.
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
        let plan =
            shared_plan(launch, &scripts).map_err(|error| MatchError::Launch(error.to_string()))?;
        if plan.has_secrets() && !launch.is_secret() {
            let why = "a script declares secrets, which a match can have only from its start";
            return Err(MatchError::Launch(why.into()));
        }
        for asset in launch.assets.iter().filter(|asset| asset.is_data()) {
            file(&asset.name, asset.hash)?;
        }
        let mut own = Content::default();
        for hash in launch.content() {
            own.share(content, hash);
        }
        let hash = own.insert(launch.file());
        let content = Arc::new(own);
        let limits = *engine.limits();
        let setup =
            MatchSetup { launch: launch.clone(), plan, map, limits, content: content.clone() };
        Ok(Self { hash, content, setup: setup.into(), scripts })
    }

    /// The launch that it was made from.
    pub fn launch(&self) -> &Launch {
        &self.setup.launch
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
                .is_some_and(|successor| next.scripts[successor].hash == self.scripts[index].hash)
        };
        (0..scripts.len()).filter(|index| !stays(*index)).collect()
    }
}

/// Links the scripts. Matches of the same scripts share one plan, so that it stays in the
/// processor's cache while they take turns.
fn shared_plan(launch: &Launch, scripts: &[Arc<Script>]) -> Result<Arc<LinkPlan>, LinkError> {
    /// The key encodes all that a plan depends on: scripts' names and hashes, and the controls'
    /// order.
    static PLANS: Mutex<BTreeMap<Vec<u8>, Weak<LinkPlan>>> = Mutex::new(BTreeMap::new());
    let plans = || PLANS.lock().unwrap_or_else(PoisonError::into_inner);
    let order = launch.supplement.lineage.as_ref().map(|lineage| &lineage.controls);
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
    if let Some(order) = order {
        plan.order_controls(order)?;
    }
    let plan = Arc::new(plan);
    let mut plans = plans();
    plans.retain(|_, plan| plan.strong_count() > 0);
    plans.insert(key, Arc::downgrade(&plan));
    Ok(plan)
}

/// For `map_err`: adds the script's name to its error.
pub(super) fn in_script(name: &str) -> impl FnOnce(ScriptError) -> MatchError {
    move |cause| MatchError::Script { name: name.into(), cause }
}
