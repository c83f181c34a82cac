//! From the names that a script declared to the indexes that the host knows them by.

use std::cell::RefCell;

#[derive(Clone, Copy)]
pub enum Kind {
    Component,
    Effect,
    Event,
    Control,
    Parameter,
}

/// The declared names of each kind, in the order of the manifest.
#[derive(Default)]
pub struct Names([Vec<&'static str>; 5]);

impl Names {
    /// The index of a name. A new one is appended, and `declare` is called to do the same for the
    /// manifest.
    pub fn intern(&mut self, kind: Kind, name: &'static str, declare: impl FnOnce()) -> u32 {
        self.find(kind, name).unwrap_or_else(|| {
            declare();
            let names = &mut self.0[kind as usize];
            names.push(name);
            names.len() as u32 - 1
        })
    }

    fn find(&self, kind: Kind, name: &'static str) -> Option<u32> {
        let names = &self.0[kind as usize];
        // Equal literals nearly always share an address, and comparing bytes is slow in
        // WebAssembly.
        let same_address = names.iter().position(|known| std::ptr::eq(*known, name));
        same_address
            .or_else(|| names.iter().position(|known| *known == name))
            .map(|index| index as u32)
    }
}

thread_local! {
    static NAMES: RefCell<Names> = RefCell::default();
}

pub fn install(names: Names) {
    NAMES.set(names);
}

#[track_caller]
pub fn index(kind: Kind, name: &'static str) -> u32 {
    if let Some(index) = NAMES.with_borrow(|names| names.find(kind, name)) {
        return index;
    }
    let (noun, remedy) = match kind {
        Kind::Component => ("component", "`.reads()` or `.writes()` on the system"),
        Kind::Effect => {
            ("effect", "`.posts()`, `.adjusts()`, `.resolves()` or `.observes()` on the system")
        }
        Kind::Event => ("event", "`rules.event()`"),
        Kind::Control => ("control", "`rules.control()`"),
        Kind::Parameter => ("parameter", "`rules.parameter()`"),
    };
    panic!("the {noun} `{name}` is not declared: add it with {remedy}")
}
