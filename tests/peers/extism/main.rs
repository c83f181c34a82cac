//! An Extism plug-in, with no fuel and no time limit. The host owns the bodies, and passes them as
//! raw bytes.

#[path = "../side.rs"]
mod side;

use extism::{Plugin, PluginBuilder};

struct Host {
    plugin: Plugin,
    rule: String,
    bodies: Vec<u8>,
}

impl side::Side for Host {
    fn frame(&mut self) {
        let output: &[u8] = self.plugin.call(&self.rule, &self.bodies[..]).unwrap();
        self.bodies.copy_from_slice(output);
    }

    fn state(&self) -> Vec<u8> {
        self.bodies.clone()
    }
}

fn main() {
    let (rule, count) = side::arguments();
    let module = std::fs::read(std::env::var_os("PLUGIN").expect("the plug-in's path")).unwrap();
    let plugin = PluginBuilder::new(module).with_wasi(false).with_cache_disabled().build().unwrap();
    let bodies = match rule.as_str() {
        "fixed" => bytemuck::cast_slice(&side::bodies::<i32>(count)).to_vec(),
        _ => bytemuck::cast_slice(&side::bodies::<f64>(count)).to_vec(),
    };
    side::serve(Host { plugin, rule, bodies });
}
