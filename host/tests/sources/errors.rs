//! What a modder is told of a mistake.

use retick_testkit::fixtures::*;

use crate::support::*;

#[test]
fn a_fault_has_its_line_with_the_source_and_the_stack() {
    let lua = fault("lua", "local foe = nil\nreturn foe.health");
    assert_eq!(
        format!("{lua:#}"),
        "script `probe` faulted on frame 1 in system `act`: attempt to index a nil value (local \
         'foe') (at probe.lua:4)
    2 | local function act(world)
    3 | local foe = nil
  > 4 | return foe.health
    5 | end
    6 | function rules(rules) rules:system('act', {}, function(world)
  at probe.lua:4, in act
  at probe.lua:7"
    );
    // Players are shown this form.
    assert_eq!(lua.to_string().lines().count(), 1);

    let typescript = fault("ts", "const foe: any = undefined;\nreturn foe.health;");
    assert_contains(&typescript.message, "TypeError: cannot read property 'health' of undefined");
    assert_contains(
        &typescript.source,
        "  3 | const foe: any = undefined;\n> 4 | return foe.health;",
    );
    assert_eq!(typescript.stack, ["at probe.ts:4, in act", "at probe.ts:7"]);
}

#[test]
fn a_runaway_script_is_stopped_where_it_is() {
    for (extension, body, cause) in [
        ("lua", "print(1)\nwhile true do end", "ran out of fuel"),
        (
            "lua",
            "print(1)\nwhile true do pcall(function() while true do end end) end",
            "out of fuel",
        ),
        ("lua", "print(1)\nfor _ = 1, math.huge do local _ = {} end", "ran out of fuel"),
        ("lua", "\ncoroutine.wrap(function() repeat until false end)()", "ran out of fuel"),
        ("lua", "\nlocal function again() return 1 + again() end again()", "stack overflow"),
        ("lua", "\nlocal function again() return (('x'):gsub('.', again)) end again()", "overflow"),
        ("lua", "\nlocal hoard = ('x'):rep(1 << 30)", "more memory than the limit"),
        ("js", "console.log(1);\nwhile (true) {}", "ran out of fuel"),
        ("js", "console.log(1);\nfor (;;) try { for (;;) [{}]; } catch {}", "ran out of fuel"),
        ("js", "\nconst again = () => 1 + again(); again();", "stack"),
        ("js", "\nnew Uint8Array(2 ** 30);", "more memory than the limit"),
    ] {
        let message = fault(extension, body).message;
        assert_contains(&message, cause);
        assert_contains(&message, &format!("(at probe.{extension}:4)"));
    }
}

#[test]
fn a_slip_in_using_the_sdk_names_the_remedy() {
    for (body, expected) in [
        ("world.after(5)", "call a method with `:`"),
        ("world:get(nil, rt.Position)", "the component `position` is not declared"),
        ("world:has(1, rt.Positon)", "`nil` is no component"),
        ("world:raycast(1, 2)", "`start` must be a table, not 1"),
        ("world:emit(rt.view.Popup, { at = 3 })", "the field `at` of `view.popup`: 3 does not fit"),
        ("rt.Component('a', { hp = rt.field.uint })", "needs a list of fields, such as"),
        (
            "rt.Control('a', 'press', { key = 'KeyF' })",
            "has the option `key`; there are: label keys",
        ),
        ("require('socket')", "there is no module `socket`"),
        ("io.open('notes.txt')", "a script has no files"),
        ("error({ code = 1 })", "table: 0x"),
        ("error('caf\\xe9 \\27[2J\\nnext')", "caf? \\u{1b}[2J\\nnext"),
    ] {
        let message = fault("lua", body).message;
        assert_contains(&message, expected);
        assert!(message.ends_with("(at probe.lua:3)"), "{message}");
    }
}

#[test]
fn a_script_that_does_not_load_names_its_line() {
    let deep = format!("// function rules\nlet deep = {};", "(".repeat(100_000));
    for (extension, text, expected) in [
        ("lua", "function rules()\n  local = 1\nend", "<name> expected near '=' (at probe.lua:2)"),
        ("lua", "function rules() end\nlocal quote = “a”", "(at probe.lua:2)"),
        ("lua", "function rules(rules)\n  rules:system('a', {})\nend", "(at probe.lua:2)"),
        ("lua", "require('retick')", "must end with `return { rules = rules }`"),
        ("js", "export function rules() {\n  let = = 1;\n}", "(at probe.js:2)\n    1 | export"),
        (
            "js",
            "\nimport { Hurts } from 'retick';",
            "'Hurts' in module 'sdk/retick.js' (at probe.js:2)",
        ),
        ("js", "import {} from 'retick';\nimport 'fs';", "such as \"./name.js\" (at probe.js:2)"),
        ("js", "import {} from 'retick';\nawait new Promise(() => {});", "nothing will settle"),
        ("js", &deep, "stack"),
        ("ts", "export function rules() {\n  let a: = 1;\n}", "(at probe.ts:2)"),
        ("ts", "export function rules() {}\nenum Kind {}", "`<Type>` cast (at probe.ts:2)"),
        ("ts", &deep, "probe.ts is too large or too deeply nested"),
    ] {
        let error = arena_with_probe().with(&format!("probe.{extension}"), text).error();
        assert!(error.starts_with(&format!("probe.{extension}: ")), "{error}");
        assert_contains(&error, expected);
    }
    let latin = arena_with_probe().with("probe.lua", b"function rules() end\n-- caf\xe9");
    assert_eq!(latin.error(), "probe.lua: line 2 is not UTF-8; save the file as UTF-8");
    let large = format!("function rules() end --{}", "x".repeat(5 << 20));
    assert_contains(&arena_with_probe().with("probe.lua", large).error(), "1000 files and 4 MiB");
}
