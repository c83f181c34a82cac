//! A script's unit tests, which are a component of their own.

use std::sync::Arc;

use crate::explanation::Explanation;
use crate::sandbox::{Program, Sandbox};
use crate::wit::TestMatch;
use crate::wit::exports::{RunTest, TestNames};
use crate::{Engine, LogLevel, ScriptError, inspect, to_component};

/// The fuel for one test's own code. The script under test has its usual limit in each frame.
const TEST_FUEL: u64 = 4_000_000_000;

/// A compiled component that exports `test-suite`.
pub struct TestSuite {
    program: Arc<Program>,
    pub names: Vec<String>,
}

/// How a test went.
pub struct TestOutcome {
    pub failure: Option<Explanation>,
    /// What the test itself has logged.
    pub lines: Vec<(LogLevel, String)>,
}

impl TestSuite {
    pub fn new(engine: &Engine, file: &[u8]) -> Result<Self, ScriptError> {
        let component = to_component(file, engine.limits())?;
        inspect::inspect(&component)?;
        let (program, _) = engine.program(&component)?;
        // A project whose SDK is older than `retick test` has no such export.
        let has_tests = program.exports::<TestNames>();
        let names =
            if has_tests { Sandbox::new(&program)?.ask::<TestNames>(())? } else { Vec::new() };
        Ok(Self { program, names })
    }

    /// Runs the test with this index on a fresh instance, so that no test sees what another did.
    pub fn run(&self, test: usize, game: &mut dyn TestMatch) -> Result<TestOutcome, ScriptError> {
        let function = self.program.export::<RunTest>()?;
        let mut sandbox = Sandbox::new(&self.program)?;
        sandbox.set_fuel(TEST_FUEL);
        let result = sandbox.call_as_test::<RunTest>(function, game, &(test as u32,));
        let lines = sandbox.take_lines();
        let budget = format!("{TEST_FUEL} for a test");
        let failure =
            result.err().map(|trap| sandbox.explain_in(&trap, &budget, self.program.sources()));
        Ok(TestOutcome { failure, lines })
    }
}
