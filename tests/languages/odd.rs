//! An add-on whose names and defaults are awkward to make bindings for. It also declares what every
//! SDK has, so that a match refuses a layer that declares any of that otherwise.

use retick_sdk::prelude::*;
use view::*;

#[derive(Component)]
#[retick(name = "odd.3d_thing")]
struct Thing {
    from: Vec2,
    #[retick(name = "x_1")]
    first: i32,
    #[retick(name = "x-1")]
    second: u32,
    r#type: bool,
    #[retick(name = "9.lives")]
    lives: [f32; 3],
    motto: Text<8>,
    friend: Entity,
    wide: [u32; 40],
}

impl Default for Thing {
    fn default() -> Self {
        let from = vec2(0.1, -2.0);
        let lives = [1e-9, f32::INFINITY, 3.0];
        let motto = "\"é\\".into();
        Self {
            from,
            first: -7,
            second: u32::MAX,
            r#type: true,
            lives,
            motto,
            friend: Entity::default(),
            wide: [0; 40],
        }
    }
}

#[derive(Component, Default)]
#[retick(name = "arena.shape", singleton)]
struct Tally {
    cracks: u32,
}

#[derive(Effect)]
#[retick(name = "odd.crack", budget = 1)]
struct Crack {
    source: Entity,
}

#[derive(Event)]
#[retick(name = "odd.ping")]
struct Ping {
    tick: u32,
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.control(Control::drag("odd.lasso")).event::<Ping>();
    let count = |world: World| {
        world.set_single(Tally {
            cracks: world.single::<Tally>().cracks + world.applied::<Crack>().len() as u32,
        });
    };
    let system =
        rules.system("count", count).stage(Stage::React).observes::<Crack>().writes::<Tally>();
    system
        .reads::<(Thing, Velocity, Shape, Sprite, Line, Label, Bar, Attach, Focus, Hud, Only, Theme)>()
        .posts::<Heal>();
}
