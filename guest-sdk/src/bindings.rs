//! The generated bindings, with each interface generated once.

#![allow(missing_docs, clippy::too_many_arguments)]

pub mod ability {
    wit_bindgen::generate!({
        path: "../wit",
        world: "ability",
        pub_export_macro: true,
        export_macro_name: "export_ability",
    });
}

/// What the worlds `variant` and `matchmaker` add to `ability`.
pub mod variant {
    wit_bindgen::generate!({
        path: "../wit",
        inline: "
            package retick:sdk;
            world extras {
                import retick:rules/referee@1.0.0;
                export retick:rules/definition@1.0.0;
                export retick:rules/matchmaking@1.0.0;
            }",
        pub_export_macro: true,
        export_macro_name: "export_variant",
        generate_all,
        with: {
            "retick:rules/profiles@1.0.0": super::ability::retick::rules::profiles,
            "retick:rules/types@1.0.0": super::types,
        },
    });
}

pub mod keeper {
    wit_bindgen::generate!({
        path: "../wit",
        world: "keeper",
        pub_export_macro: true,
        export_macro_name: "export_keeper",
    });
}

pub mod fast {
    wit_bindgen::generate!({
        path: "../wit",
        world: "fast-buffer",
        pub_export_macro: true,
        export_macro_name: "export_fast",
        generate_unused_types: true,
    });
}

pub mod scoring {
    wit_bindgen::generate!({
        path: "../wit",
        world: "scoring",
        pub_export_macro: true,
        export_macro_name: "export_scoring",
        with: {
            "retick:rules/log@1.0.0": super::log,
            "retick:rules/types@1.0.0": super::types,
        },
    });
}

pub use ability::exports::retick::rules::systems;
#[cfg(target_arch = "wasm32")]
pub use ability::retick::rules::{
    context, effects, entities, files, history, log, players, profiles, secrets, space,
};
pub use ability::retick::rules::{declarations, types};
pub use fast::exports::retick::rules::buffer_call;
pub use fast::retick::rules::batch;
pub use keeper::exports::retick::rules::handover;
pub use scoring::exports::retick::rules::scorer;
pub use variant::exports::retick::rules::{definition, matchmaking};
#[cfg(target_arch = "wasm32")]
pub use variant::retick::rules::referee;

#[cfg(not(target_arch = "wasm32"))]
pub use crate::testing::imports::{
    context, effects, entities, files, history, log, players, profiles, referee, secrets, space,
};

impl From<glam::Vec2> for types::Vec2 {
    fn from(vector: glam::Vec2) -> Self {
        Self { x: vector.x, y: vector.y }
    }
}

impl From<types::Vec2> for glam::Vec2 {
    fn from(vector: types::Vec2) -> Self {
        Self::new(vector.x, vector.y)
    }
}
