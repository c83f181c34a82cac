//! Random programs with and without the barrier.

use std::sync::LazyLock;

use retick_runtime::marks::{self, BLOCK, HEADER_BYTES};
use wasmtime::{Engine, Instance, Module, Store, Trap};

use super::insert;

/// Each with an instruction that gives a value of its type, in which no byte is zero.
const STORES: [(&str, &str); 12] = [
    ("i32.store", "i32.const -1"),
    ("i32.store8", "i32.const -1"),
    ("i32.store16", "i32.const -1"),
    ("i64.store", "i64.const -1"),
    ("i64.store8", "i64.const -1"),
    ("i64.store16", "i64.const -1"),
    ("i64.store32", "i64.const -1"),
    ("f32.store", "f32.const 0.1"),
    ("f64.store", "f64.const 0.1"),
    ("v128.store", "v128.const i64x2 -1 -1"),
    ("v128.store8_lane", "v128.const i64x2 -1 -1"),
    ("v128.store64_lane", "v128.const i64x2 -1 -1"),
];

/// What the export `run` of a module did.
struct Run {
    result: Result<i32, Trap>,
    before: [Vec<u8>; 2],
    after: [Vec<u8>; 2],
}

fn run(module: &[u8]) -> Run {
    static ENGINE: LazyLock<Engine> = LazyLock::new(Engine::default);
    let mut store = Store::new(&ENGINE, ());
    let instance = Instance::new(&mut store, &Module::new(&ENGINE, module).unwrap(), &[]).unwrap();
    let memories = ["a", "b"].map(|name| instance.get_memory(&mut store, name).unwrap());
    let before = memories.map(|memory| memory.data(&store).to_vec());
    let result = instance.get_typed_func(&mut store, "run").unwrap().call(&mut store, ());
    let after = memories.map(|memory| memory.data(&store).to_vec());
    Run { result: result.map_err(|error| error.downcast().unwrap()), before, after }
}

fn module(body: &str) -> Vec<u8> {
    let text = format!(
        r#"(module
            (memory $a (export "a") 8 10)
            (memory $b (export "b") 8)
            (data (memory $a) (i32.const 3) "constant")
            (data (memory $b) (offset (i32.add (i32.const 5) (i32.const 1))) "computed")
            (data $passive "{passive}")
            (func $same (param i32) (result i32) local.get 0)
            (func (export "run") (result i32) (local $0 i32) (local $1 i32) (local $2 i32)
                (local $round1 i32) (local $round2 i32) (local $round3 i32)
                {body}))"#,
        passive = "x".repeat(4 * BLOCK)
    );
    wat::parse_str(text).unwrap()
}

/// Runs a function with the barrier and without. Returns how many blocks it changed, or else the
/// first of them that has no mark.
fn compare(body: &str, barrier: impl Fn(&[u8]) -> Vec<u8>) -> Result<usize, usize> {
    let plain = run(&module(body));
    let mut ours = run(&barrier(&module(body)));
    assert_eq!(ours.result, plain.result, "{body}");
    let mut changed = 0;
    for ((whole, before), after) in ours.after.iter_mut().zip(&plain.before).zip(&plain.after) {
        let (header, bytes) = whole.split_at_mut(HEADER_BYTES);
        assert!(bytes == after, "{body}");
        let mut written = Vec::new();
        marks::take(header, 0..bytes.len() / BLOCK, &mut written);
        for (index, (old, new)) in before.chunks(BLOCK).zip(after.chunks(BLOCK)).enumerate() {
            if old != new && !written.iter().any(|run| run.contains(&index)) {
                return Err(index);
            }
            changed += usize::from(old != new);
        }
    }
    Ok(changed)
}

fn with_barrier(module: &[u8]) -> Vec<u8> {
    insert(module).unwrap()
}

/// Writes functions in the text format.
struct Writer {
    random: u64,
}

impl Writer {
    fn below(&mut self, bound: usize) -> usize {
        self.random += 1;
        xxhash_rust::xxh3::xxh3_64(&self.random.to_le_bytes()) as usize % bound
    }

    /// Close to a multiple of the block size, where a wrong mark shows.
    fn edge(&mut self, blocks: usize) -> usize {
        (BLOCK * self.below(blocks) + self.below(20)).saturating_sub(16)
    }

    fn address(&mut self) -> String {
        let local = self.below(3);
        match self.below(8) {
            0 => format!("(i32.const {})", self.edge(2)),
            1 => format!("(local.tee ${local} (i32.const {}))", self.edge(200)),
            2 => format!("(i32.add (local.get ${local}) (i32.const {}))", self.edge(50)),
            4 | 5 => format!("(i32.add (local.get ${local}) (i32.const {}))", self.edge(2)),
            3 => format!("(call $same (local.get ${local}))"),
            _ => format!("(local.get ${local})"),
        }
    }

    fn assignment(&mut self) -> String {
        let [to, from] = [3, 3].map(|locals| self.below(locals));
        let moved = format!("(i32.add (local.get ${from}) (i32.const {}))", self.edge(40));
        format!("(local.set ${to} (i32.and {moved} (i32.const 0x3ffff)))")
    }

    fn statements(&mut self, depth: usize) -> String {
        (0..2 + self.below(5)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let memory = ["$a", "$a", "$b"][self.below(3)];
        let condition = format!("(i32.const {})", self.below(2));
        match self.below(if depth == 0 { 10 } else { 14 }) {
            0..6 => {
                let (store, value) = STORES[self.below(STORES.len())];
                let lane = if store.ends_with("lane") { "1" } else { "" };
                let offset = self.edge(3);
                let address = self.address();
                // The local may change while its old value waits on the stack.
                let between = if self.below(4) == 0 { self.assignment() } else { String::new() };
                format!("{address} {between} {value} {store} {memory} offset={offset} {lane}\n")
            }
            6..9 => self.assignment(),
            9 => {
                let length = self.edge(4);
                let length = match self.below(2) {
                    0 => format!("(i32.const {length})"),
                    _ => format!("(call $same (i32.const {length}))"),
                };
                let operation = ["fill M", "copy M $a", "init M $passive"][self.below(3)];
                let operation = operation.replace('M', memory);
                format!("(memory.{operation} {} (i32.const 3) {length})\n", self.address())
            }
            10 => {
                let [then, otherwise] = [0, 1].map(|_| self.statements(depth - 1));
                format!("(if {condition} (then {then}) (else {otherwise}))\n")
            }
            11 => {
                let [first, second] = [0, 1].map(|_| self.statements(depth - 1));
                format!("(block {first} (br_if 0 {condition}) {second})\n")
            }
            _ => format!(
                "(local.set $round{depth} (i32.const 3))
                (loop {} (br_if 0
                    (local.tee $round{depth} (i32.sub (local.get $round{depth}) (i32.const 1)))))\n",
                self.statements(depth - 1)
            ),
        }
    }
}

fn programs() -> impl Iterator<Item = String> {
    (0..200).map(|seed| Writer { random: seed << 32 }.statements(2) + "i32.const 0")
}

#[test]
fn every_changed_block_is_marked_and_nothing_else_differs() {
    let mut changed = 0;
    for body in programs() {
        changed += compare(&body, with_barrier)
            .unwrap_or_else(|block| panic!("block {block} has no mark in {body}"));
    }
    assert!(changed > 2000, "only {changed} blocks changed");
}

#[test]
fn a_lost_mark_is_noticed() {
    // This turns the first `i32.const 1; i32.store8` into a store of 0.
    let faulty = |module: &[u8]| {
        let mut module = with_barrier(module);
        if let Some(start) = module.windows(3).position(|code| code == [0x41, 1, 0x3a]) {
            module[start + 1] = 0;
        }
        module
    };
    assert!(programs().any(|body| compare(&body, faulty).is_err()));
}

#[test]
fn no_address_reaches_the_header() {
    let end = 8 << 16;
    for address in [0, end - 4, end - 3, end, end + 1, -1, -4, -(HEADER_BYTES as i32)] {
        let address = format!("(call $same (i32.const {address}))");
        let mut accesses = vec![
            format!("(drop (i32.load {address}))"),
            format!("(drop (i32.load offset={} {address}))", u32::MAX - 3),
            format!("(i32.store {address} (i32.const 1))"),
        ];
        for length in [0, 4] {
            accesses.extend([
                format!("(memory.fill {address} (i32.const 1) (i32.const {length}))"),
                format!("(memory.copy (i32.const 64) {address} (i32.const {length}))"),
                format!("(memory.copy {address} (i32.const 3) (i32.const {length}))"),
            ]);
        }
        for access in accesses {
            compare(&format!("{access} i32.const 0"), with_barrier).unwrap();
        }
    }
}

#[test]
fn sizes_leave_out_the_header() {
    for (body, expected) in [
        ("memory.size", 8),
        ("(memory.grow (i32.const 2))", 8),
        ("(memory.grow (i32.const 3))", -1),
        ("(drop (memory.grow $b (i32.const 5))) memory.size $b", 13),
    ] {
        assert_eq!(run(&with_barrier(&module(body))).result, Ok(expected), "{body}");
    }
}

#[test]
fn the_fields_of_a_struct_share_one_mark() {
    let field = |offset| format!("(i32.store offset={offset} (local.get $0) (i32.const 7))");
    let marks = |body: String| {
        let module = with_barrier(&module(&(body + "i32.const 0")));
        module.windows(3).filter(|code| code == &[0x41, 1, 0x3a]).count()
    };
    assert_eq!(marks(format!("{} (loop {}) {}", field(0), field(4), field(8))), 1);
    assert_eq!(marks(format!("(block {}) {}", field(0), field(4))), 2);
}
