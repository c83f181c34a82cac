//! An add-on that counts each seat's presses of F, and shows the counts along the top.

use retick_sdk::prelude::*;
use retick_sdk::view::Hud;

const COUNT: Control = Control::press("count").keys(&["KeyF"]);

#[derive(Component, Default)]
struct Presses {
    seat: Seat,
    count: u32,
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.control(COUNT);
    rules.system("set-up", set_up).stage(Stage::Setup).spawns::<(Presses, Hud)>();
    rules.system("count", count);
}

fn set_up(world: World) {
    for (seat, _) in world.players() {
        let label = format!("Seat {}", seat.0).as_str().into();
        world.spawn((Presses { seat, count: 0 }, Hud { label, ..Hud::default() }));
    }
}

fn count(world: World, counters: &mut Query<(&mut Presses, &mut Hud)>) {
    counters.each(|_, (presses, hud)| {
        presses.count += u32::from(world.control(presses.seat, COUNT).active);
        hud.value = presses.count.to_string().as_str().into();
    });
}
