//! Generates the page's TypeScript types from the Rust ones, and checks that the committed file is
//! up to date.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::path::Path;
use std::{env, fs};

use retick_server::admin::messages::*;
use retick_server::http::protocol::{MatchStatus, Reply, Request};
use retick_server::http::standings::{HistoryPage, Leaderboard};
use retick_session::MatchResult;
use ts_rs::{Config, TS, TypeVisitor};

const COMMAND: &str = "RETICK_WRITE_TYPES=1 cargo test --test page_types";

#[test]
fn the_pages_types_are_those_of_the_server() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../web/protocol.d.ts");
    let generated = generate();
    if env::var("RETICK_WRITE_TYPES").is_ok_and(|value| value == "1") {
        fs::write(&path, &generated).unwrap();
    }
    let committed = fs::read_to_string(&path).unwrap();
    assert!(committed == generated, "host/web/protocol.d.ts is out of date; run `{COMMAND}`");
}

fn generate() -> String {
    // `JSON.parse` reads every integer as a number, and never as a `bigint`.
    let config = Config::new().with_large_int("number");
    let mut types = Declarations { config, by_name: BTreeMap::new() };

    types.visit::<Request>();
    types.visit::<Reply>();
    // `Reply` names these two only in a string, which ts-rs cannot follow.
    types.visit::<MatchStatus>();
    types.visit::<MatchResult>();
    types.visit::<HistoryPage>();
    types.visit::<Leaderboard>();

    types.visit::<AnnounceRequest>();
    types.visit::<BanRequest>();
    types.visit::<BoxesRequest>();
    types.visit::<EndRequest>();
    types.visit::<InviteRequest>();
    types.visit::<KickRequest>();
    types.visit::<MuteRequest>();
    types.visit::<PlanRequest>();
    types.visit::<RevertRequest>();
    types.visit::<SwapRequest>();
    types.visit::<UnbanRequest>();
    types.visit::<VariantRequest>();

    types.visit::<AuditReply>();
    types.visit::<DoneReply>();
    types.visit::<ErrorReply>();
    types.visit::<FilesReply>();
    types.visit::<LaunchReply>();
    types.visit::<LobbyReply>();
    types.visit::<MapsReply>();
    types.visit::<PlanReply>();
    types.visit::<ReportsReply>();
    types.visit::<UsageReply>();

    let mut file = format!(
        "// The messages of the page's WebSocket (`Request` and `Reply`), of its routes and of the admin's API.\n\
         // Generated from the server's Rust types. Do not edit it, but run:\n\
         //     {COMMAND}\n"
    );
    for declaration in types.by_name.values() {
        file += "\n";
        file += &declaration.source;
    }
    file
}

/// Collects the types that it visits, and all those that they refer to.
struct Declarations {
    config: Config,
    by_name: BTreeMap<String, Declaration>,
}

struct Declaration {
    rust_type: TypeId,
    source: String,
}

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        // Numbers, lists and the like need no declaration, and so have no path.
        if T::output_path().is_none() {
            return;
        }
        let name = T::ident(&self.config);
        let rust_type = TypeId::of::<T>();
        if let Some(known) = self.by_name.get(&name) {
            assert_eq!(known.rust_type, rust_type, "two types are called {name}; rename one");
            return;
        }
        let docs = T::docs().unwrap_or_default();
        let source = format_source(&format!("{docs}export {}", T::decl(&self.config)));
        self.by_name.insert(name, Declaration { rust_type, source });
        T::visit_dependencies(self);
    }
}

/// Gives each field a line of its own, so that the file and its diffs can be read.
fn format_source(source: &str) -> String {
    let mut formatted = String::new();
    let mut depth = 0;
    for line in source.lines() {
        if line.starts_with("/**") || line.starts_with(" *") {
            formatted += &format!("{}{line}\n", "  ".repeat(depth));
            continue;
        }
        for part in split_fields(line).lines().map(str::trim).filter(|part| !part.is_empty()) {
            depth -= usize::from(part.starts_with('}'));
            formatted += &format!("{}{part}\n", "  ".repeat(depth));
            depth += usize::from(part.ends_with('{'));
        }
    }
    formatted
}

/// Puts line breaks inside braces and after commas, except for those of a tuple.
fn split_fields(code: &str) -> String {
    let mut split = String::new();
    let mut open_tuples = 0;
    for character in code.chars() {
        match character {
            '[' => open_tuples += 1,
            ']' => open_tuples -= 1,
            '}' => split.push('\n'),
            _ => {}
        }
        split.push(character);
        if character == '{' || (character == ',' && open_tuples == 0) {
            split.push('\n');
        }
    }
    split
}
