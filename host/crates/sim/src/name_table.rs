//! Merging what scripts declare under the same name.

use std::sync::Arc;

use retick_script::wit;
use retick_script::wit::Manifest;

use crate::plan::{Component, Effect, Links, MAX_SHARED};
use crate::{Control, LinkError, Schema};

/// Everything that the scripts so far have declared.
pub(super) struct NameTables {
    pub components: NameTable<Component>,
    pub effects: NameTable<Effect>,
    pub events: NameTable<Arc<Schema>>,
    pub controls: NameTable<Control>,
}

impl NameTables {
    pub fn new() -> Self {
        Self {
            components: NameTable::new("component"),
            effects: NameTable::new("effect"),
            events: NameTable::new("event"),
            controls: NameTable::new("control"),
        }
    }

    /// Adds what a script declares, and returns the match's index for each of the script's own.
    pub fn link(&mut self, script: &str, manifest: &Manifest) -> Result<Links, LinkError> {
        let mut links = Links {
            name: script.into(),
            components: Vec::new(),
            effects: Vec::new(),
            events: Vec::new(),
            controls: Vec::new(),
            assets: manifest.assets.clone(),
        };
        for declared in &manifest.components {
            links.components.push(self.add_component(script, declared)?);
        }
        for declared in &manifest.effects {
            links.effects.push(self.add_effect(script, declared)?);
        }
        for declared in &manifest.events {
            links.events.push(self.add_event(script, declared)?);
        }
        for declared in &manifest.controls {
            links.controls.push(self.add_control(script, declared)?);
        }
        Ok(links)
    }

    fn add_component(
        &mut self,
        script: &str,
        declared: &wit::Component,
    ) -> Result<usize, LinkError> {
        let schema = Arc::new(Schema::new(&declared.name, &declared.fields));
        let singleton = declared.singleton;
        let shape = format!("{}{schema}", if singleton { "the singleton " } else { "" });
        let initial = initial_row(&declared.fields);
        let component = Component { schema, initial, singleton, rewound: false };
        self.components.add(script, &declared.name, shape, component)
    }

    fn add_effect(&mut self, script: &str, declared: &wit::Effect) -> Result<usize, LinkError> {
        let schema = Schema::new(&declared.name, &declared.fields);
        let shape = match declared.budget {
            Some(budget) => format!("{schema} with a budget of {budget}"),
            None => schema.to_string(),
        };
        let initial = initial_row(&declared.fields);
        let effect = Effect { schema, initial, budget: declared.budget, resolver: None };
        self.effects.add(script, &declared.name, shape, effect)
    }

    fn add_event(&mut self, script: &str, declared: &wit::Event) -> Result<usize, LinkError> {
        let schema = Schema::new(&declared.name, &declared.fields);
        self.events.add(script, &declared.name, schema.to_string(), Arc::new(schema))
    }

    fn add_control(&mut self, script: &str, declared: &wit::Control) -> Result<usize, LinkError> {
        let control = Control::new(declared);
        let shape = format!("a {:?}", control.kind).to_lowercase();
        let index = self.controls.add(script, &declared.name, shape, control)?;
        // Scripts need only agree on the kind. The first to give a label or keys decides those.
        let shared = &mut self.controls.items[index];
        if shared.label.is_empty() {
            shared.label.clone_from(&declared.label);
        }
        if shared.keys.is_empty() {
            shared.keys.clone_from(&declared.keys);
        }
        Ok(index)
    }
}

fn initial_row(fields: &[wit::Field]) -> Vec<u32> {
    fields.iter().flat_map(|field| field.initial.clone()).collect()
}

/// Things of one kind that scripts share by name.
pub(super) struct NameTable<T> {
    noun: &'static str,
    pub items: Vec<T>,
    /// One for each item.
    declarations: Vec<Declaration>,
}

/// The first declaration of a name.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: String,
    pub script: String,
    /// All that later declarations must agree on, as text. It is both compared and shown in errors.
    pub shape: String,
}

impl<T> NameTable<T> {
    fn new(noun: &'static str) -> Self {
        Self { noun, items: Vec::new(), declarations: Vec::new() }
    }

    fn index_of(&self, name: &str) -> Option<usize> {
        self.declarations.iter().position(|declaration| declaration.name == name)
    }

    /// Finds something that the host itself reads or writes, and that must have just this shape.
    pub fn shaped(&self, name: &str, needs: &'static str) -> Result<Option<usize>, LinkError> {
        let Some(index) = self.index_of(name) else { return Ok(None) };
        let found = &self.declarations[index];
        if found.shape != needs {
            return Err(LinkError::WellKnown { noun: self.noun, found: found.clone(), needs });
        }
        Ok(Some(index))
    }

    /// The index of the item with this name, which is added if no script has declared it yet.
    fn add(
        &mut self,
        script: &str,
        name: &str,
        shape: String,
        item: T,
    ) -> Result<usize, LinkError> {
        let noun = self.noun;
        if let Some(index) = self.index_of(name) {
            let first = &self.declarations[index];
            if first.shape != shape {
                let first = Box::new(first.clone());
                return Err(LinkError::Mismatch { noun, first, script: script.into(), shape });
            }
            return Ok(index);
        }
        if self.items.len() == MAX_SHARED {
            return Err(LinkError::TooMany { noun, limit: MAX_SHARED });
        }
        self.declarations.push(Declaration { name: name.into(), script: script.into(), shape });
        self.items.push(item);
        Ok(self.items.len() - 1)
    }
}

impl NameTable<Component> {
    /// Finds a component that the host itself reads, and checks that it can.
    pub fn well_known(
        &self,
        name: &str,
        needs: &'static str,
        fits: impl Fn(&Schema) -> bool,
    ) -> Result<Option<usize>, LinkError> {
        let Some(index) = self.index_of(name) else { return Ok(None) };
        if !fits(&self.items[index].schema) {
            let found = self.declarations[index].clone();
            return Err(LinkError::WellKnown { noun: self.noun, found, needs });
        }
        Ok(Some(index))
    }
}
