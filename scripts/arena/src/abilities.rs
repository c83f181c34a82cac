//! What a fighter can do. Each ability is a future, which is dropped if the fighter dies.

use retick_sdk::prelude::*;

use crate::fighter::{FULL_HEALTH, Fighter, RADIUS};
use crate::geometry::Ray;
use crate::motion::WALK_SPEED;
use crate::{look, rocket};

pub const SHOOT: Control = Control::hold("shoot").label("Shoot").keys(&["MouseLeft"]);
pub const ROCKET: Control = Control::hold("rocket").label("Rocket").keys(&["MouseRight"]);
pub const DASH: Control = Control::press("dash").label("Dash").keys(&["Space"]);
pub const HEAL: Control = Control::press("heal").label("Heal").keys(&["KeyE"]);

pub fn rules(rules: &mut Rules) {
    rules.ability(SHOOT, shoot).reads::<Fighter>().rewinds::<Position>().posts::<Hurt>();
    rules.ability(ROCKET, fire_rocket).reads::<Fighter>().spawns::<rocket::Parts>();
    rules.ability(DASH, dash).writes::<(Fighter, Velocity)>();
    rules.ability(HEAL, heal).writes::<Fighter>().posts::<Heal>();
}

/// Hits foes where the shooter saw them. Whether that hurts is judged on the present, when the
/// effect is resolved, so a dash beats a rewound hit.
async fn shoot(me: Caster) {
    const DAMAGE: u32 = 12;
    const RANGE: f32 = 14.0;
    /// A shot that passes this close to a body still hits.
    const GRAZE: f32 = 0.15;

    let Some(direction) = line_of_fire(me) else { return };
    let ray = Ray::cast(*me, me.position(), direction, RANGE);
    let hit = ray.first_foe(*me, me.owner().team, GRAZE, |foe| me.get_seen(me.seat(), foe));
    if let Some((target, _)) = hit {
        me.post(Hurt { source: me.id(), target, amount: DAMAGE });
    }
    me.start_cooldown(millis(240));

    let length = hit.map_or(ray.length, |(_, distance)| distance);
    let from = ray.point(length.min(RADIUS + 0.2));
    let to = ray.point(length);
    let colour = look::team_colour(me.owner().team);
    me.emit(view::Beam { from, to, width: 0.1, colour, millis: 140 });
    if length < RANGE {
        me.emit(view::Burst { at: to, radius: 0.45, colour, sparks: 4, millis: 200 });
    }
    look::play(*me, look::SHOT, from, 0.35);
}

async fn fire_rocket(me: Caster) {
    let Some(direction) = line_of_fire(me) else { return };
    rocket::launch(me, direction, me.aim().length());
    me.start_cooldown(secs(3));
}

/// A burst of speed along the stick, or else the aim, with a shield that lasts a little longer.
async fn dash(me: Caster) {
    const SPEED: f32 = 24.0;
    const LENGTH: Duration = millis(160);
    const SHIELD: Duration = millis(256);

    let direction =
        me.control(me.seat(), MOVE).at.normalize_or(me.aim().normalize_or(fighter(me).facing));
    me.update(me.id(), |fighter: &mut Fighter| {
        fighter.shielded_until = fighter.shielded_until.max(me.tick() + SHIELD);
        fighter.healing = false;
    });
    me.start_cooldown(secs(2));
    let from = me.position();
    look::play(*me, look::DASH, from, 0.5);

    let end = me.tick() + LENGTH;
    while me.tick() < end {
        me.set(me.id(), Velocity { per_second: direction * SPEED });
        me.next_frame().await;
    }
    me.set(me.id(), Velocity { per_second: direction * WALK_SPEED });
    let colour = look::team_colour(me.owner().team).opacity(0.3);
    me.emit(view::Beam { from, to: me.position(), width: 0.6, colour, millis: 250 });
}

/// Slows the fighter and lowers its weapons while it channels. Damage or a dash interrupts it.
async fn heal(me: Caster) {
    const AMOUNT: u32 = 40;

    if fighter(me).health == FULL_HEALTH {
        return;
    }
    set_healing(me, true);
    let _healing = me.on_end(|me| set_healing(me, false));
    if me.channel_while(millis(1200), || fighter(me).healing).await {
        me.post(Heal { source: me.id(), target: me.id(), amount: AMOUNT });
        me.start_cooldown(secs(8));
        me.emit(view::Burst {
            at: me.position(),
            radius: 1.6,
            colour: look::HEALTH,
            sparks: 10,
            millis: 450,
        });
        look::play(*me, look::MEND, me.position(), 0.5);
    } else {
        me.start_cooldown(secs(1));
    }
}

fn set_healing(me: Caster, healing: bool) {
    me.update(me.id(), |fighter: &mut Fighter| fighter.healing = healing);
}

/// The way that the caster's weapons point, unless it has lowered them to heal.
fn line_of_fire(me: Caster) -> Option<Vec2> {
    let fighter = fighter(me);
    (!fighter.healing).then(|| me.aim().normalize_or(fighter.facing))
}

/// An actor that an add-on made is no fighter, and gets the defaults.
fn fighter(me: Caster) -> Fighter {
    me.get(me.id()).unwrap_or(Fighter { facing: Vec2::X, ..Fighter::default() })
}
