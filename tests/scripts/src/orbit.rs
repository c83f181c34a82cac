// The rules that the benchmarks run both in a script and natively.

/// A gravity step in fixed point, towards the origin: a square root and two divisions.
#[inline]
pub fn gravity(at: &mut [i32; 2], speed: &mut [i32; 2]) {
    let [x, y] = at.map(i64::from);
    let squared = x * x + y * y + 1;
    let distance = (squared as f64).sqrt() as i64;
    let cubed = (squared >> 20) * distance + 1;
    *speed = [speed[0].wrapping_sub(((x << 26) / cubed) as i32), speed[1].wrapping_sub(((y << 26) / cubed) as i32)];
    add(at, speed);
}

/// The same step in `f32`, which a native compiler can vectorise.
#[inline]
pub fn float_gravity(at: &mut [f32; 2], speed: &mut [f32; 2]) {
    let squared = at[0] * at[0] + at[1] * at[1] + 1.0;
    let cubed = squared * squared.sqrt();
    *speed = [speed[0] - 7e13 * at[0] / cubed, speed[1] - 7e13 * at[1] / cubed];
    *at = [at[0] + speed[0], at[1] + speed[1]];
}

/// Next to no work, which leaves the cost of getting at the rows.
#[inline]
pub fn add(at: &mut [i32; 2], speed: &[i32; 2]) {
    *at = [at[0].wrapping_add(speed[0]), at[1].wrapping_add(speed[1])];
}

/// Where a body starts, and how fast, on a roughly circular orbit.
pub fn start(body: u32) -> ([i32; 2], [i32; 2]) {
    ([1_000_000 + 37 * body as i32, 0], [0, 8000])
}
