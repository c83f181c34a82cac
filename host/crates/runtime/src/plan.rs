//! Core modules, and how to link them.

/// The most parameters of a function that the host calls or provides. The canonical ABI passes 16
/// values, and then the address for the result.
pub const MAX_PARAMETERS: usize = 17;

/// A script as core modules. The host names functions, memories and globals by their indexes here.
#[derive(Default)]
pub struct Plan {
    /// Each in the binary format.
    pub modules: Vec<Vec<u8>>,
    /// In the order of their creation.
    pub instances: Vec<Instantiation>,
    /// The functions that the host provides.
    pub host_functions: Vec<Signature>,
    /// The functions that the host calls. Each takes only numbers, and returns at most one.
    pub functions: Vec<Item>,
    /// Every memory, in the order of creation. Each begins with its [`marks`](crate::marks).
    pub memories: Vec<Export>,
    /// Every mutable global. None holds a reference.
    pub globals: Vec<Export>,
}

/// How to create one instance.
pub struct Instantiation {
    /// An index into [`Plan::modules`].
    pub module: usize,
    /// What it is given, in the order of the module's imports.
    pub imports: Vec<Item>,
}

/// A function, table, memory or global.
#[derive(Clone)]
pub enum Item {
    Export(Export),
    /// An index into [`Plan::host_functions`].
    HostFunction(usize),
}

/// Something that an instance exports.
#[derive(Clone)]
pub struct Export {
    /// An index into [`Plan::instances`].
    pub instance: usize,
    pub name: String,
}

/// The type of a function that the host provides.
pub struct Signature {
    pub parameters: Vec<Number>,
    pub result: Option<Number>,
}

/// One of WebAssembly's number types.
#[derive(Clone, Copy)]
pub enum Number {
    I32,
    I64,
    F32,
    F64,
}
