//! Telling scripts what has begun or ceased to touch.
//!
//! Rapier has events of its own, but would repeat them whenever a body is rebuilt. Comparing two
//! frames' lists does not, and also reports the end of a contact whose collider has gone.

use retick_sdk::physics::Contact;
use retick_sdk::prelude::*;

/// Two things that touch. All walls and edges count as one thing.
#[derive(Keep, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Touch {
    pub source: Entity,
    pub other: Option<Entity>,
}

/// Those of the last frame, sorted. A new version of this script takes them over.
pub static TOUCHES: Kept<Vec<Touch>> = Kept::new("touches");

pub fn report(world: World, mut now: Vec<Touch>) {
    now.sort();
    now.dedup();
    TOUCHES.with(|before| {
        for (touches, others, began) in [(&*before, &now, false), (&now, &*before, true)] {
            for touch in touches.iter().filter(|touch| others.binary_search(touch).is_err()) {
                world.post(Contact { source: touch.source, other: touch.other, began });
            }
        }
        *before = now;
    });
}
