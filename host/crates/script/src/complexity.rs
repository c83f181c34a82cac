//! Limits on a script's code, which bound the memory and the time that compiling it takes.
//!
//! The size of a file says little about those: the compiler needs about 10 KiB for a branch that
//! takes 3 bytes, and its time grows with the cube of the depth of loops. So this counts what is
//! costly, in one pass over the file and before any compiling. The counts depend on the file alone,
//! so every machine refuses the same scripts.

use wasmparser::{FunctionBody, Operator, Parser, Payload};

use crate::{ScriptError, segments};

/// Something that is counted, with the most that one function and a whole script may have of it.
struct Limit {
    what: &'static str,
    in_function: u64,
    in_script: u64,
}

const BYTES: Limit = Limit { what: "bytes of code", in_function: 2 << 20, in_script: 24 << 20 };
const BLOCKS: Limit =
    Limit { what: "blocks and branches", in_function: 30_000, in_script: 1_500_000 };
const CALLS: Limit = Limit { what: "calls", in_function: 50_000, in_script: 1_000_000 };
const TARGETS: Limit =
    Limit { what: "targets of `br_table`", in_function: 65_000, in_script: 1_000_000 };
/// The compiler may have to track every local through every block.
const TRACKED: Limit =
    Limit { what: "locals times blocks", in_function: 4_000_000, in_script: 60_000_000 };
const LIMITS: [Limit; 5] = [BYTES, BLOCKS, CALLS, TARGETS, TRACKED];

const MAX_LOOP_DEPTH: usize = 64;

/// The compiler makes a function of its own for each type too.
const MAX_FUNCTIONS: u64 = 100_000;
const MAX_TYPES: u64 = 20_000;

/// Segments, table entries and globals are set up by one function for each module, which is
/// compiled like any other.
const MAX_SEGMENTS: u64 = 25_000;
const MAX_SEGMENTS_AS_WRITTEN: u64 = 200_000;
const MAX_ELEMENT_BYTES: u64 = 128 << 10;
const MAX_GLOBALS: u64 = 50_000;

/// What is known of a script that is within the limits.
pub struct Complexity {
    /// For each function, the largest share that it has of any limit on one function.
    shares: Vec<f64>,
}

/// The counts for the whole script so far.
#[derive(Default)]
struct Totals {
    /// In the order of [`LIMITS`].
    code: [u64; LIMITS.len()],
    functions: u64,
    types: u64,
    segments: u64,
    segments_as_written: u64,
    element_bytes: u64,
    globals: u64,
}

impl Complexity {
    /// Measures a valid component, and refuses it at the first limit that it passes.
    pub fn check(component: &[u8]) -> Result<Self, ScriptError> {
        let mut totals = Totals::default();
        let mut shares = Vec::new();
        // The core module that the parser is in.
        let mut module = &component[..0];
        for payload in Parser::new(0).parse_all(component) {
            match payload? {
                Payload::ModuleSection { unchecked_range, .. } => {
                    module = &component[unchecked_range]
                }
                Payload::CodeSectionEntry(body) => shares.push(check_function(&body, &mut totals)?),
                Payload::TypeSection(types) => totals.types += u64::from(types.count()),
                Payload::GlobalSection(globals) => totals.globals += u64::from(globals.count()),
                Payload::ElementSection(elements) => {
                    totals.element_bytes += elements.range().len() as u64
                }
                Payload::DataSection(data) => {
                    totals.segments_as_written += u64::from(data.count());
                    // Merging takes memory for each segment, so their number is checked first.
                    totals.check()?;
                    let merged = segments::merge(module)?;
                    let count = merged.map_or(data.count(), |merged| merged.len());
                    totals.segments += u64::from(count);
                }
                _ => {}
            }
            totals.check()?;
        }
        Ok(Self { shares })
    }

    /// How many functions may be compiled at once, so that together they need no more memory than
    /// one at the limits.
    pub fn threads(mut self, cores: usize) -> usize {
        // The worst case is that the largest functions are all compiled at the same time.
        self.shares.sort_unstable_by(|one, other| other.total_cmp(one));
        let mut sum = 0.0;
        let mut threads = 0;
        for share in self.shares.iter().take(cores) {
            sum += share;
            if sum > 1.0 {
                break;
            }
            threads += 1;
        }
        threads.max(1)
    }
}

impl Totals {
    fn check(&self) -> Result<(), ScriptError> {
        let code =
            LIMITS.iter().zip(self.code).map(|(limit, count)| (limit.what, count, limit.in_script));
        let others = [
            ("functions", self.functions, MAX_FUNCTIONS),
            ("function types", self.types, MAX_TYPES),
            ("data segments", self.segments_as_written, MAX_SEGMENTS_AS_WRITTEN),
            ("data segments that cannot be merged", self.segments, MAX_SEGMENTS),
            ("bytes of table entries", self.element_bytes, MAX_ELEMENT_BYTES),
            ("globals", self.globals, MAX_GLOBALS),
        ];
        match code.chain(others).find(|(_, count, most)| count > most) {
            Some((what, _, most)) => {
                Err(ScriptError::TooComplex(format!("it has more than {most} {what}")))
            }
            None => Ok(()),
        }
    }
}

/// Adds a function to the totals, and gives its largest share of any limit on one function.
fn check_function(body: &FunctionBody<'_>, totals: &mut Totals) -> Result<f64, ScriptError> {
    let refusal = |problem: String| {
        let offset = body.range().start;
        ScriptError::TooComplex(format!(
            "the function at offset {offset:#x} has {problem}. Split it, or keep generated \
             tables as data"
        ))
    };
    let ControlFlow { blocks, calls, targets, loop_depth } = ControlFlow::of(body)?;
    if loop_depth > MAX_LOOP_DEPTH {
        return Err(refusal(format!(
            "loops nested {loop_depth} deep, and the limit is {MAX_LOOP_DEPTH}"
        )));
    }
    let mut locals = 0;
    for group in body.get_locals_reader()? {
        let (count, _) = group?;
        locals += u64::from(count);
    }
    // A function without a block still costs as much for each local.
    let tracked = locals * blocks.max(1);
    // In the order of `LIMITS`.
    let counts = [body.range().len() as u64, blocks, calls, targets, tracked];

    let mut largest_share = 0.0f64;
    for ((limit, count), total) in LIMITS.iter().zip(counts).zip(&mut totals.code) {
        if count > limit.in_function {
            return Err(refusal(format!(
                "{count} {}, and the limit is {}",
                limit.what, limit.in_function
            )));
        }
        *total += count;
        largest_share = largest_share.max(count as f64 / limit.in_function as f64);
    }
    totals.functions += 1;
    Ok(largest_share)
}

/// The control flow of one function.
#[derive(Default)]
struct ControlFlow {
    blocks: u64,
    calls: u64,
    targets: u64,
    loop_depth: usize,
}

impl ControlFlow {
    fn of(body: &FunctionBody<'_>) -> Result<Self, ScriptError> {
        let mut flow = Self::default();
        // For each open block, how many loops it is inside of, counting itself.
        let mut open = vec![0];
        for operator in body.get_operators_reader()? {
            let loops = open.last().copied().unwrap_or(0);
            match operator? {
                Operator::Block { .. } | Operator::If { .. } => {
                    open.push(loops);
                    flow.blocks += 1;
                }
                Operator::Loop { .. } => {
                    open.push(loops + 1);
                    flow.blocks += 1;
                    flow.loop_depth = flow.loop_depth.max(loops + 1);
                }
                Operator::End => _ = open.pop(),
                Operator::BrTable { targets } => {
                    flow.blocks += 1;
                    flow.targets += u64::from(targets.len());
                }
                // These have no block in the file, and the compiler makes several for their checks.
                Operator::BrIf { .. }
                | Operator::CallIndirect { .. }
                | Operator::ReturnCallIndirect { .. }
                | Operator::TableGet { .. }
                | Operator::MemoryGrow { .. }
                | Operator::MemoryFill { .. }
                | Operator::MemoryCopy { .. }
                | Operator::MemoryInit { .. } => flow.blocks += 1,
                Operator::Call { .. } | Operator::ReturnCall { .. } | Operator::RefFunc { .. } => {
                    flow.calls += 1
                }
                _ => {}
            }
        }
        Ok(flow)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_functions_are_compiled_on_fewer_threads() {
        let threads = |shares: &[f64]| Complexity { shares: shares.into() }.threads(4);
        assert_eq!(threads(&[0.01; 9]), 4);
        assert_eq!(threads(&[0.01, 0.6, 0.3, 0.2]), 2);
        assert_eq!(threads(&[1.0, 1.0]), 1);
        assert_eq!(threads(&[]), 1);
    }
}
