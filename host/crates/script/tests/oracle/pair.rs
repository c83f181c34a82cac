//! One script on both runtimes, in step.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;

use retick_script::journal::Depth;
use retick_script::{
    FastPath, Instance, Item, Limits, Returned, Script, SystemArguments, to_component,
};
use retick_testkit::fixtures::ENGINE;
use wasmtime::component::InstancePre;

use crate::reference::{self, Reference};
use crate::values::ToVal;
use crate::world::{Exchange, RandomWorld};

pub const DEPTH: Depth = Depth { seals: 8, bytes: usize::MAX };

pub struct Pair {
    pub script: Arc<Script>,
    pub world: RandomWorld,
    pub ours: Instance,
    pub theirs: Reference,
    compiled: InstancePre<VecDeque<Exchange>>,
}

impl Pair {
    pub fn new(file: &[u8]) -> Self {
        Self::of(file, file)
    }

    /// With a different file for each runtime.
    pub fn of(ours: &[u8], theirs: &[u8]) -> Self {
        let script = ENGINE.script(ours).unwrap();
        let compiled = reference::compile(&to_component(theirs, &Limits::DEFAULT).unwrap());
        Self {
            world: RandomWorld::new(&script.manifest),
            ours: Instance::new(script.clone(), FastPath::Ignored, DEPTH, None).unwrap(),
            theirs: Reference::new(&compiled),
            script,
            compiled,
        }
    }

    pub fn restart(&mut self) {
        self.ours = Instance::new(self.script.clone(), FastPath::Ignored, DEPTH, None).unwrap();
        self.theirs = Reference::new(&self.compiled);
    }

    /// Runs a system on both, and compares. If both trap, they start afresh and it gives our cause.
    #[track_caller]
    pub fn run(&mut self, arguments: SystemArguments<'_>) -> Result<(), String> {
        let SystemArguments { system, tick, entities, columns, .. } = arguments;
        let lists: Vec<Vec<u32>> = columns.iter().map(|rows| rows.to_vec()).collect();
        let values = [system.val(), tick.val(), entities.val(), lists.val()];
        let ours = self.ours.run(&mut self.world, Limits::DEFAULT.fuel, arguments).result;
        let exchanges = mem::take(&mut self.world.exchanges);
        match (ours, self.theirs.call("systems.run", &values, exchanges)) {
            (Ok(Returned::Lists(ours)), Ok(theirs)) => assert_eq!(ours.val(), theirs),
            (Err(ours), Err(_)) => {
                self.restart();
                return Err(ours.to_string());
            }
            (ours, theirs) => panic!("for {values:?}, ours gave {ours:?} and theirs {theirs:?}"),
        }
        self.ours.commit();
        self.compare_memories();
        Ok(())
    }

    #[track_caller]
    pub fn load(&mut self, items: &[Item]) {
        self.ours.load(items).unwrap().unwrap();
        self.theirs.call("handover.load", &[items.val()], Vec::new()).unwrap();
        self.compare_memories();
    }

    #[track_caller]
    fn compare_memories(&self) {
        let mut ours = self.ours.regions(0);
        // The last region is the globals, which the other runtime does not show.
        ours.pop();
        let theirs = self.theirs.memories();
        if ours != theirs {
            let address = ours.concat().iter().zip(theirs.concat()).position(|(a, b)| *a != b);
            panic!("the memories differ, first at {address:?}");
        }
    }
}
