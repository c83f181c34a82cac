// The rules that the benchmarks run both in a script and natively.

/// A gravity step in fixed point, towards the origin: a square root and two divisions.
#[inline]
pub fn gravity(at: &mut [i32; 2], speed: &mut [i32; 2]) {
    let [x, y] = at.map(i64::from);
    let squared = x * x + y * y + 1;
    let distance = (squared as f64).sqrt() as i64;
    let cubed = (squared >> 20) * distance + 1;
    *speed = [
        speed[0].wrapping_sub(((x << 26) / cubed) as i32),
        speed[1].wrapping_sub(((y << 26) / cubed) as i32),
    ];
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

/// The same step in `f64`, which is what Lua computes in.
#[inline]
pub fn double_gravity(at: &mut [f64; 2], speed: &mut [f64; 2]) {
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

/// Changes a hundredth of the words, side by side, and other ones than in the tick before.
pub fn contiguous(tick: u32, words: &mut [u32]) {
    let count = words.len() / 100;
    words[tick as usize % 100 * count..][..count].iter_mut().for_each(stir);
}

/// Changes every hundredth word, and so every page.
pub fn scattered(tick: u32, words: &mut [u32]) {
    words[tick as usize % 100..].iter_mut().step_by(100).for_each(stir);
}

fn stir(word: &mut u32) {
    *word = word.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
}

/// A hash by which the sides of a benchmark show that they computed the same.
pub fn digest(words: &[u32]) -> u32 {
    words
        .iter()
        .fold(0x811c_9dc5, |sum, word| (sum ^ word).wrapping_mul(0x0100_0193).rotate_left(5))
}
