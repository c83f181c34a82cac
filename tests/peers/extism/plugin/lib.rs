//! The gravity step as an Extism plug-in: every place and then every speed, in and out.

#[allow(dead_code)]
#[path = "../../../scripts/src/orbit.rs"]
mod orbit;

use extism_pdk::{FnResult, plugin_fn};

#[plugin_fn]
pub fn fixed(bodies: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(step(bodies, orbit::gravity))
}

#[plugin_fn]
pub fn double(bodies: Vec<u8>) -> FnResult<Vec<u8>> {
    Ok(step(bodies, orbit::double_gravity))
}

fn step<T: bytemuck::Pod>(mut bytes: Vec<u8>, rule: impl Fn(&mut [T; 2], &mut [T; 2])) -> Vec<u8> {
    let bodies: &mut [[T; 2]] = bytemuck::cast_slice_mut(&mut bytes);
    let (places, speeds) = bodies.split_at_mut(bodies.len() / 2);
    for (at, speed) in places.iter_mut().zip(speeds) {
        rule(at, speed);
    }
    bytes
}
