//! An add-on that runs every relaxed SIMD instruction, whose results differ between processors
//! unless the host pins them down. It keeps a hash of the results.

use std::arch::wasm32::*;
use std::hint::black_box;

use retick_sdk::prelude::*;

/// Zeros of both signs, ones, infinities, NaNs, the ends of the ranges, and values that round.
const AWKWARD: [u32; 14] = [
    0,
    0x8000_0000,
    0x3f80_0000,
    0xbf80_0001,
    0x7f80_0000,
    0xff80_0000,
    0x7fc0_0001,
    0xffff_ffff,
    0x7f7f_ffff,
    0x0000_0001,
    0x8000_8000,
    0x8080_8080,
    0x7ff0_0000,
    0x3ff0_0000,
];

#[derive(Component, Default)]
#[retick(singleton)]
struct Digest {
    hash: u32,
}

retick_sdk::ability!(rules);

fn rules(rules: &mut Rules) {
    rules.system("mix", mix).writes::<Digest>();
}

fn mix(world: World) {
    let mut state = world.tick().0.wrapping_mul(0x9e37_79b9) | 1;
    let mut hash = world.single::<Digest>().hash;
    for _ in 0..50 {
        let [a, b, c] = [(); 3].map(|()| {
            let [x, y, z, w] = [(); 4].map(|()| word(&mut state));
            black_box(u32x4(x, y, z, w))
        });
        for result in relaxed(a, b, c) {
            let halves = [u64x2_extract_lane::<0>(result), u64x2_extract_lane::<1>(result)];
            for byte in halves.into_iter().flat_map(u64::to_le_bytes) {
                hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
            }
        }
    }
    world.set_single(Digest { hash });
}

/// The next number of a xorshift generator, or half of the time an awkward one.
fn word(state: &mut u32) -> u32 {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    AWKWARD.get((*state >> 8) as usize % (2 * AWKWARD.len())).copied().unwrap_or(*state)
}

#[target_feature(enable = "simd128,relaxed-simd")]
fn relaxed(a: v128, b: v128, c: v128) -> [v128; 20] {
    [
        i8x16_relaxed_swizzle(a, b),
        i32x4_relaxed_trunc_f32x4(a),
        u32x4_relaxed_trunc_f32x4(a),
        i32x4_relaxed_trunc_f64x2_zero(a),
        u32x4_relaxed_trunc_f64x2_zero(a),
        f32x4_relaxed_madd(a, b, c),
        f32x4_relaxed_nmadd(a, b, c),
        f64x2_relaxed_madd(a, b, c),
        f64x2_relaxed_nmadd(a, b, c),
        i8x16_relaxed_laneselect(a, b, c),
        i16x8_relaxed_laneselect(a, b, c),
        i32x4_relaxed_laneselect(a, b, c),
        i64x2_relaxed_laneselect(a, b, c),
        f32x4_relaxed_min(a, b),
        f32x4_relaxed_max(a, b),
        f64x2_relaxed_min(a, b),
        f64x2_relaxed_max(a, b),
        i16x8_relaxed_q15mulr(a, b),
        i16x8_relaxed_dot_i8x16_i7x16(a, b),
        i32x4_relaxed_dot_i8x16_i7x16_add(a, b, c),
    ]
}
