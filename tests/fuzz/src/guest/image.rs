//! The memory that a fake guest begins with: a valid result for each export, as the canonical ABI
//! lays it out. The fuzzer gets far more out of damaging those than out of starting from zeros.
//!
//! Records are written as words. A list or a string takes two: its address and its length.

use retick_script::wit::{ControlKind, FieldKind, Powers, Stage};
use wit_component::StringEncoding;

/// Less than a WebAssembly page, so that a match is quick to start and to snapshot.
const MEMORY_BYTES: usize = 16 << 10;
/// Nothing is at these addresses, which are short in postcard. Zeros are an empty list too.
pub const ZEROS: u32 = 0;
pub const SCRATCH: u32 = 64;
pub const RUN_RESULT: u32 = 128;
const RESULTS: usize = 144;
/// Where the allocator's blocks begin.
pub const HEAP: u32 = 4096;
/// Where the transfer buffer begins.
pub const BUFFER: u32 = 8192;

const EMPTY: [u32; 2] = [0, 0];

pub struct Image {
    pub bytes: Vec<u8>,
    encoding: StringEncoding,
    /// The name of each export that has a result here, and that result's address.
    results: Vec<(&'static str, u32)>,
}

impl Image {
    pub fn new(encoding: StringEncoding) -> Self {
        let mut image = Self { bytes: vec![0; RESULTS], encoding, results: Vec::new() };
        image.add_result("describe", Self::manifest);
        image.add_result("define", Self::game);
        image.add_result("save", Self::items);
        image.add_result("attributes", Self::attributes);
        image.add_result("rate", |image| image.numbers(&[0.5f32.to_bits()]).into());
        assert!(image.bytes.len() <= HEAP as usize);
        image.bytes.resize(MEMORY_BYTES, 0);
        image
    }

    /// The address of an export's result.
    pub fn result_of(&self, export: &str) -> u32 {
        let result = self.results.iter().find(|(name, _)| *name == export);
        result.map_or(ZEROS, |(_, address)| *address)
    }

    fn add_result(&mut self, export: &'static str, words: fn(&mut Self) -> Vec<u32>) {
        let words = words(self);
        let [address, _] = self.numbers(&words);
        self.results.push((export, address));
    }

    /// It declares enough for every import to succeed in one of its two systems.
    fn manifest(&mut self) -> Vec<u32> {
        let components = [
            self.component("position", "at", FieldKind::Float, 2, false),
            self.component("owner", "seat", FieldKind::Uint, 1, false),
            self.component("clock", "ticks", FieldKind::Int, 1, true),
        ];
        let source = self.fields("source", FieldKind::Entity, 1);
        let budget_of_one = [1, 1];
        let effect = [self.text("damage"), source, budget_of_one].concat();
        let event = [self.text("spark"), self.fields("label", FieldKind::Text, 1)].concat();
        let controls = [
            self.control("move", ControlKind::Stick),
            self.control("aim", ControlKind::Pointer),
            self.control("fire", ControlKind::Press),
            self.control("select", ControlKind::Drag),
        ];
        let parameters = self.parameters();
        let systems = [self.system("act", Stage::Input), self.system("settle", Stage::Resolve)];
        let rewound = [0];
        let lists = [
            self.list(&components),
            self.numbers(&rewound),
            self.list(&[effect]),
            self.list(&[event]),
            self.list(&controls),
            self.list(&parameters),
            EMPTY,
            self.list(&systems),
        ];
        lists.concat()
    }

    fn component(
        &mut self,
        name: &str,
        field: &str,
        kind: FieldKind,
        words: usize,
        singleton: bool,
    ) -> Vec<u32> {
        [&self.text(name)[..], &self.fields(field, kind, words), &[singleton.into()]].concat()
    }

    /// A list of one field.
    fn fields(&mut self, name: &str, kind: FieldKind, words: usize) -> [u32; 2] {
        let initial = self.numbers(&vec![0; words]);
        let field = [&self.text(name)[..], &[kind as u32], &initial].concat();
        self.list(&[field])
    }

    fn control(&mut self, name: &str, kind: ControlKind) -> Vec<u32> {
        let name = self.text(name);
        let keys = self.texts(&["KeyW", "KeyA", "KeyS", "KeyD"]);
        [&name[..], &[kind as u32], &name, &keys].concat()
    }

    /// One of each type. A discriminant takes two words here, as the payloads are aligned to 8.
    fn parameters(&mut self) -> Vec<Vec<u32>> {
        let [text, len] = self.text("hi");
        let no_range = [0; 6];
        let up_to_nine = [1, 0, 0, 0, 0, (9f64.to_bits() >> 32) as u32];
        let mut parameter = |name: &str, default: [u32; 4], range: [u32; 6]| {
            [&self.text(name)[..], &EMPTY, &default, &range].concat()
        };
        vec![
            parameter("lives", [0, 0, 3, 0], up_to_nine),
            parameter("speed", [1, 0, 0, 0], up_to_nine),
            parameter("walls", [2, 0, 1, 0], no_range),
            parameter("motto", [3, 0, text, len], no_range),
        ]
    }

    /// A system that may do all that its stage allows.
    fn system(&mut self, name: &str, stage: Stage) -> Vec<u32> {
        let components = self.numbers(&[0, 1, 2]);
        let effects = self.numbers(&[0]);
        let writes_position = vec![0, 1];
        let (columns, handles, powers) = match stage {
            Stage::Input => (EMPTY, EMPTY, Powers::all()),
            _ => (self.list(&[writes_position]), effects, Powers::empty()),
        };
        let lists = [EMPTY, EMPTY, columns, components, components, effects, handles, effects];
        [&self.text(name)[..], &[stage as u32], &lists.concat(), &[powers.bits().into()]].concat()
    }

    fn game(&mut self) -> Vec<u32> {
        let is_ok = [0];
        let title = self.text("Game");
        let duel = [&[0][..], &self.numbers(&[1, 1])].concat();
        let lists = [title, title, title, self.list(&[duel]), self.texts(&["yard"]), EMPTY];
        // `frame-ms`, two small fields, `rewind-ms`, and four more.
        let settings = [50, 0, 100, 0];
        let extras = self.texts(&["hooks"]);
        let rating_window = [1, 100f32.to_bits(), 50f32.to_bits()];
        [&is_ok[..], &lists.concat(), &settings, &extras, &rating_window].concat()
    }

    fn items(&mut self) -> Vec<u32> {
        let item = [self.text("score"), self.text("u32"), self.text("data")].concat();
        self.list(&[item]).into()
    }

    fn attributes(&mut self) -> Vec<u32> {
        let attribute = [&self.text("players")[..], &self.text("How many"), &[1]].concat();
        self.list(&[attribute]).into()
    }

    /// The text is ASCII, which is the same in UTF-8 and in Latin-1.
    fn text(&mut self, text: &str) -> [u32; 2] {
        let bytes: Vec<u8> = match self.encoding {
            StringEncoding::UTF16 => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            _ => text.into(),
        };
        [self.store(&bytes), text.len() as u32]
    }

    fn texts(&mut self, texts: &[&str]) -> [u32; 2] {
        let texts: Vec<_> = texts.iter().map(|text| self.text(text).to_vec()).collect();
        self.list(&texts)
    }

    fn numbers(&mut self, numbers: &[u32]) -> [u32; 2] {
        [self.store(bytemuck::cast_slice(numbers)), numbers.len() as u32]
    }

    fn list(&mut self, records: &[Vec<u32>]) -> [u32; 2] {
        let [address, _] = self.numbers(&records.concat());
        [address, records.len() as u32]
    }

    /// Appends bytes, aligned for any type, and returns their address.
    fn store(&mut self, bytes: &[u8]) -> u32 {
        let address = self.bytes.len().next_multiple_of(8);
        self.bytes.resize(address, 0);
        self.bytes.extend(bytes);
        address as u32
    }
}
