//! Blink strike: channel, jump towards the aim, and hurt the foes at the far end.

// Sends `println!` and `dbg!` to the host's log.
#[allow(unused_imports)]
#[macro_use]
extern crate retick_sdk;

use retick_sdk::prelude::*;

/// The game's own components, effects and controls.
pub mod game;

const KEY: Control = Control::press("blink").label("Blink").keys(&["KeyF"]);
const DAMAGE: Parameter<u32> = Parameter::new("damage", 40, "What each foe loses").range(0.0, 1000.0);

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.parameter(DAMAGE);
    rules.ability(KEY, strike).writes::<Position>().posts::<Hurt>();
}

async fn strike(me: Caster) {
    me.channel(millis(300)).await;
    me.teleport(me.aim().clamp_length_max(6.0));
    for foe in me.foes_within(2.0) {
        me.post(Hurt { source: me.id(), target: foe, amount: DAMAGE.get() });
    }
    let colour = view::Colour::rgb(0xb388ff);
    me.emit(view::Burst { at: me.position(), radius: 2.0, colour, sparks: 12, millis: 300 });
    me.start_cooldown(secs(2));
}

#[cfg(test)]
mod tests {
    use super::*;
    use retick_sdk::testing::TestMatch;

    #[test]
    fn it_lands_by_the_foe_after_channelling() {
        let mut game = TestMatch::new(rules);
        let me = game.actor(Seat(0), vec2(5.0, 5.0));
        let foe = game.actor(Seat(1), vec2(10.0, 5.0));
        game.operate(Seat(0), AIM, ControlState::at(vec2(9.0, 5.0)));
        game.operate(Seat(0), KEY, ControlState::DOWN);

        game.run_for(millis(200));
        assert_eq!(game.applied::<Hurt>(), []);
        game.run_for(millis(200));
        assert_eq!(game.get(me), Some(Position { at: vec2(9.0, 5.0) }));
        assert_eq!(game.applied::<Hurt>(), [Hurt { source: me, target: foe, amount: DAMAGE.get() }]);
    }
}
