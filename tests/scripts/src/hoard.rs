//! Much private state, of which a hundredth changes in each frame, for the comparison with other
//! engines.

#[allow(dead_code)]
mod orbit;

use fixtures::Tally;
use retick_sdk::prelude::*;

const WORDS: Parameter<u32> = Parameter::new("words", 100, "How much state");
const SCATTERED: Parameter<bool> =
    Parameter::new("scattered", false, "Whether the changes are on every page");
/// Puts a digest of the state in the tally, in place of a step.
const DIGEST: Control = Control::press("digest");

retick_sdk::variant!(rules, fixtures::define);

fn rules(rules: &mut Rules) {
    rules.parameter(WORDS).parameter(SCATTERED).control(DIGEST);
    let mut state = None;
    let step = move |world: World| {
        let words: &mut Vec<u32> = state.get_or_insert_with(|| (0..WORDS.get()).collect());
        if world.control(Seat(0), DIGEST).active {
            world.set_single(Tally { count: orbit::digest(words) });
        } else if SCATTERED.get() {
            orbit::scattered(world.tick().0, words);
        } else {
            orbit::contiguous(world.tick().0, words);
        }
    };
    rules.system("step", step).writes::<Tally>();
}
