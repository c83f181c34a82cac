//! What a swap costs.

fn main() {}
