//! What the benchmark asks of a side. Its arguments are a rule and a size. For each number on
//! standard input it runs so many frames and prints their nanoseconds, and at the end of the input
//! it prints the digest of its state.

#![allow(dead_code)]

#[path = "../scripts/src/orbit.rs"]
pub mod orbit;

use std::time::Instant;

pub trait Side {
    fn frame(&mut self);
    fn state(&self) -> Vec<u8>;
}

pub fn arguments() -> (String, u32) {
    let mut arguments = std::env::args().skip(1);
    (
        arguments.next().expect("a rule"),
        arguments.next().and_then(|size| size.parse().ok()).expect("a size"),
    )
}

pub fn serve(mut side: impl Side) {
    for line in std::io::stdin().lines() {
        let frames = line.unwrap().parse::<u32>().unwrap();
        let began = Instant::now();
        for _ in 0..frames {
            side.frame();
        }
        println!("{}", began.elapsed().as_nanos());
    }
    println!("{}", orbit::digest(&bytemuck::pod_collect_to_vec(&side.state())));
}

/// The place of every body, and then the speed of every body.
pub fn bodies<T: From<i32>>(count: u32) -> Vec<[T; 2]> {
    let (places, speeds): (Vec<_>, Vec<_>) = (0..count).map(orbit::start).unzip();
    places.into_iter().chain(speeds).map(|pair| pair.map(T::from)).collect()
}
