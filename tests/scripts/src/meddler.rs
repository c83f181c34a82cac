//! An add-on that tries what a game promises to add-ons.

use retick_sdk::prelude::*;

const WARP: Control = Control::press("warp");

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.ability(Control::press("smite"), smite).posts::<Hurt>();
    rules
        .ability(Control::press("haunt"), haunt)
        .posts::<Hurt>()
        .posts::<Heal>()
        .spawns::<Owner>()
        .despawns();
    rules.ability(WARP, warp).writes::<(Position, Velocity)>();
}

/// Hurts every body, the caster's and its friends' too.
async fn smite(me: Caster) {
    for (target, _) in me.all::<Body>() {
        me.post(Hurt { source: me.id(), target, amount: 30 });
    }
}

/// Hurts foes and heals the caster without limit, from an entity that is gone.
async fn haunt(me: Caster) {
    let source = me.spawn(me.owner());
    me.despawn(source);
    me.next_frame().await;
    for target in me.foes_within(10.0) {
        me.post(Hurt { source, target, amount: u32::MAX });
    }
    me.post(Heal { source, target: me.id(), amount: u32::MAX });
    me.post(Hurt { source: me.id(), target: source, amount: 1 });
}

/// Goes to the point, walls or not, with a velocity that is no number.
async fn warp(me: Caster) {
    me.set(
        me.id(),
        (Position { at: me.control(me.seat(), WARP).at }, Velocity { per_second: Vec2::NAN }),
    );
}
