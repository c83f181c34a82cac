//! The order of a frame's systems, and which of them can run at once.

use retick_script::wit::{Powers, Stage};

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

/// Within a stage, systems follow the order of their scripts and of their declarations, except that
/// one is moved forward to stand ahead of whatever must come after it.
pub fn arrange(systems: &[System], scripts: &[Links]) -> Result<Schedule, String> {
    let names: Vec<_> = systems.iter().map(|system| system.full_name(scripts)).collect();
    let earlier = orderings(systems, &names)?;
    let mut order = Vec::new();
    for system in 0..systems.len() {
        visit(system, &earlier, &mut Vec::new(), &mut order).map_err(|cycle| {
            let cycle: Vec<_> =
                cycle.iter().map(|system| format!("`{}`", names[*system])).collect();
            format!("these systems each ask to run after the next: {}", cycle.join(", "))
        })?;
    }

    let stage = |stage: Stage| {
        let mut waves: Vec<Wave> = Vec::new();
        for &system in order.iter().filter(|system| systems[**system].stage == stage) {
            let blocks = |other: &usize| {
                earlier[system].contains(other) || conflict(&systems[system], &systems[*other])
            };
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
fn orderings(systems: &[System], names: &[String]) -> Result<Vec<Vec<usize>>, String> {
    let by_name: std::collections::HashMap<_, _> =
        names.iter().map(String::as_str).zip(0..).collect();
    let mut earlier = vec![Vec::new(); systems.len()];
    for (index, system) in systems.iter().enumerate() {
        earlier[index].extend(
            systems[..index]
                .iter()
                .rposition(|own| (own.script, own.stage) == (system.script, system.stage)),
        );
        let find = |name: &String| by_name.get(name.as_str()).copied();
        let after = system.after.iter().filter_map(find).map(|other| (other, index));
        for (first, second) in
            after.chain(system.before.iter().filter_map(find).map(|other| (index, other)))
        {
            let first_stage = systems[first].stage;
            let second_stage = systems[second].stage;
            if first_stage == second_stage {
                earlier[second].push(first);
            } else if first_stage as u8 > second_stage as u8 {
                return Err(format!(
                    "`{}` cannot run before `{}`, which is in an earlier stage",
                    names[first], names[second]
                ));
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
    earlier[system].iter().try_for_each(|first| visit(*first, earlier, path, order))?;
    path.pop();
    order.push(system);
    Ok(())
}

fn conflict(a: &System, b: &System) -> bool {
    a.script == b.script
        || a.writes.meets(&b.reads)
        || b.writes.meets(&a.reads)
        || a.handles.meets(&b.handles)
        // Both would take the next id.
        || (a.powers & b.powers).contains(Powers::SPAWN)
        // Any system may read controls.
        || (a.powers | b.powers).contains(Powers::DRIVE)
}
