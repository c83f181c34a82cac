//! The order of a frame's systems, and which of them can run at once.

use std::collections::HashMap;

use retick_script::wit::{Powers, Stage};

use crate::LinkError;
use crate::plan::{Links, System};

const STAGES: [Stage; 8] = [
    Stage::Setup,
    Stage::Input,
    Stage::Act,
    Stage::Motion,
    Stage::Adjust,
    Stage::Resolve,
    Stage::React,
    Stage::Show,
];

/// Systems, by index, of which none conflicts with another. They are in order of script.
pub type Wave = Vec<usize>;

/// Every stage with its waves. This order, not the timing of threads, decides that of posts and
/// ids.
pub type Schedule = Vec<(Stage, Vec<Wave>)>;

/// Sorts the systems into waves. Within a stage, systems follow the order of their scripts and of
/// their declarations, except that one is moved forward to stand ahead of whatever must come after
/// it.
pub fn arrange(systems: &[System], scripts: &[Links]) -> Result<Schedule, LinkError> {
    let names: Vec<_> = systems.iter().map(|system| system.full_name(scripts)).collect();
    let earlier = orderings(systems, &names)?;
    let mut order = Vec::new();
    for system in 0..systems.len() {
        visit(system, &earlier, &mut Vec::new(), &mut order).map_err(|cycle| LinkError::Cycle {
            systems: cycle.iter().map(|system| names[*system].clone()).collect(),
        })?;
    }

    let stage = |stage: Stage| {
        let mut waves: Vec<Wave> = Vec::new();
        for &system in order.iter().filter(|system| systems[**system].stage == stage) {
            let blocks = |other: &usize| {
                earlier[system].contains(other) || conflict(&systems[system], &systems[*other])
            };
            // It goes after the last wave that blocks it, not into the first that does not, so
            // that systems which conflict keep their order.
            let first_free =
                waves.iter().rposition(|wave| wave.iter().any(blocks)).map_or(0, |wave| wave + 1);
            waves.resize(waves.len().max(first_free + 1), Wave::new());
            waves[first_free].push(system);
            waves[first_free].sort_unstable();
        }
        (stage, waves)
    };
    Ok(STAGES.map(stage).into())
}

/// For each system, those of its stage that must run before it.
fn orderings(systems: &[System], names: &[String]) -> Result<Vec<Vec<usize>>, LinkError> {
    let by_name: HashMap<_, _> = names.iter().map(String::as_str).zip(0..).collect();
    let mut earlier = vec![Vec::new(); systems.len()];
    for (index, system) in systems.iter().enumerate() {
        // A script's systems of one stage run in the order that it declares them.
        let previous = systems[..index]
            .iter()
            .rposition(|other| other.script == system.script && other.stage == system.stage);
        earlier[index].extend(previous);
        // A name that no system has is ignored, so a script can refer to one that is optional.
        let find = |name: &String| by_name.get(name.as_str()).copied();
        let after = system.after.iter().filter_map(find).map(|other| (other, index));
        let before = system.before.iter().filter_map(find).map(|other| (index, other));
        for (first, second) in after.chain(before) {
            let first_stage = systems[first].stage;
            let second_stage = systems[second].stage;
            if first_stage == second_stage {
                earlier[second].push(first);
            } else if first_stage as u8 > second_stage as u8 {
                return Err(LinkError::OrderAcrossStages {
                    first: names[first].clone(),
                    second: names[second].clone(),
                });
            }
        }
    }
    Ok(earlier)
}

/// Adds a system to the order after those that it waits for, or returns a cycle among them.
fn visit(
    system: usize,
    earlier: &[Vec<usize>],
    path: &mut Vec<usize>,
    order: &mut Vec<usize>,
) -> Result<(), Vec<usize>> {
    if order.contains(&system) {
        return Ok(());
    }
    if let Some(start) = path.iter().position(|waiting| *waiting == system) {
        return Err([&path[start..], &[system]].concat());
    }
    path.push(system);
    for &first in &earlier[system] {
        visit(first, earlier, path, order)?;
    }
    path.pop();
    order.push(system);
    Ok(())
}

/// Whether two systems must not run at the same time.
fn conflict(a: &System, b: &System) -> bool {
    a.script == b.script
        || a.writes.intersects(&b.reads)
        || b.writes.intersects(&a.reads)
        || a.handles.intersects(&b.handles)
        // Both would take the next id.
        || (a.powers & b.powers).contains(Powers::SPAWN)
        // Any system may read controls.
        || (a.powers | b.powers).contains(Powers::DRIVE)
}
