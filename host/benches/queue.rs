//! The quality and the speed of the queue.

fn main() {}
