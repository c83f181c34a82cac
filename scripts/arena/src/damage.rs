//! The one place where health changes, and what follows from it.

use retick_sdk::prelude::*;

use crate::fighter::{self, Dead, FULL_HEALTH, Fighter, RESPAWN_DELAY};
use crate::round::{self, Round, Team};
use crate::{hud, look};

pub fn rules(rules: &mut Rules) {
    rules
        .system("health", resolve)
        .resolves::<Hurt>()
        .resolves::<Heal>()
        .reads::<Owner>()
        .writes::<Fighter>()
        .needs_effects();
    rules
        .system("wounds", react)
        .stage(Stage::React)
        .observes::<Hurt>()
        .observes::<Heal>()
        .reads::<(Fighter, Owner, Position, Round)>()
        .writes::<(Actor, Body, Dead, Team, Velocity)>()
        .spawns::<hud::BannerParts>()
        .despawns()
        .needs_effects();
}

/// Leaves in each effect what it really did, which is what observers such as add-ons see.
/// Damage comes first, so a heal in the same frame cannot undo a killing blow.
fn resolve(world: World) {
    let living = |entity| world.get::<Fighter>(entity).filter(|fighter| fighter.health > 0);
    let team = |entity| world.get::<Owner>(entity).map(|owner| owner.team);

    world.handle(|hurt: &mut Hurt| {
        let Some(victim) = living(hurt.target) else { return false };
        let friendly = hurt.source != hurt.target && team(hurt.source) == team(hurt.target);
        if friendly || hurt.amount == 0 || victim.is_shielded(world.tick()) {
            return false;
        }
        hurt.amount = hurt.amount.min(victim.health);
        world.set(
            hurt.target,
            Fighter { health: victim.health - hurt.amount, healing: false, ..victim },
        );
        true
    });
    world.handle(|heal: &mut Heal| {
        let Some(patient) = living(heal.target) else { return false };
        heal.amount = heal.amount.min(FULL_HEALTH.saturating_sub(patient.health));
        world.set(heal.target, Fighter { health: patient.health + heal.amount, ..patient });
        heal.amount > 0
    });
}

fn react(world: World) {
    // Newest first: the last blow that was applied to a dead fighter is the one that killed it.
    for Hurt { source, target, amount } in world.applied::<Hurt>().into_iter().rev() {
        let (Some(victim), Some(Position { at })) = (world.get::<Owner>(target), world.get(target))
        else {
            continue;
        };
        let attacker = world.get::<Owner>(source).filter(|attacker| attacker.team != victim.team);

        world.emit(view::Popup { at, text: text!("{amount}"), colour: look::DAMAGE });
        world.emit(view::Shake { strength: 0.05 + amount as f32 * 0.006, only: Some(victim.seat) });
        world.emit(view::Sound { sound: look::HURT, at, volume: 0.6, only: Some(victim.seat) });
        if let Some(attacker) = attacker {
            world.emit(view::Sound {
                sound: look::HIT,
                at,
                volume: 0.5,
                only: Some(attacker.seat),
            });
        }

        if world.get::<Fighter>(target).is_some_and(|fighter| fighter.health == 0)
            && !world.has::<Dead>(target)
        {
            fighter::kill(world, target);
            if let Some(attacker) = attacker {
                round::award_point(world, attacker.team);
            }
            report_death(world, victim, attacker, at);
        }
    }
    for Heal { target, amount, .. } in world.applied::<Heal>() {
        if let Some(Position { at }) = world.get(target) {
            world.emit(view::Popup { at, text: text!("+{amount}"), colour: look::HEALTH });
        }
    }
}

fn report_death(world: World, victim: Owner, killer: Option<Owner>, at: Vec2) {
    let fallen = hud::name(world, victim.seat);
    let colour = look::team_colour(killer.unwrap_or(victim).team);
    let (feed, banner) = match killer.map(|killer| hud::name(world, killer.seat)) {
        Some(killer) => (text!("{killer} took out {fallen}"), text!("Taken out by {killer}")),
        None => (text!("{fallen} fell"), "You fell".into()),
    };
    world.emit(view::Notice { text: feed, colour, only: None });
    if !world.single::<Round>().is_over() {
        hud::announce(world, banner, colour, RESPAWN_DELAY, Some(victim.seat));
    }
    world.emit(view::Burst {
        at,
        radius: 2.4,
        colour: look::team_colour(victim.team),
        sparks: 32,
        millis: 700,
    });
    world.emit(view::Shake { strength: 0.45, only: Some(victim.seat) });
    look::play(world, look::DEATH, at, 0.7);
}
