//! What the bindings cost beside the Rust library: `cargo bench --bench bindings`.
//! Words after `--` select the ratios whose keys contain them.

mod bevy;
mod c;

use retick_testkit::timing::is_wanted;

fn main() {
    if is_wanted("c_vs_rust") {
        c::run("c_vs_rust");
    }
    if is_wanted("bevy_vs_rust") {
        bevy::run();
    }
}
