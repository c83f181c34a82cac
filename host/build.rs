//! Tells Cargo about the folders that the crate embeds.

fn main() {
    println!("cargo::rerun-if-changed=assets");
    println!("cargo::rerun-if-changed=web");
}
