//! That each language works as its users know it, within a match.

use retick::{Frame, SeededInputs};
use retick_testkit::fixtures::*;

use crate::support::*;

/// Lua does all of this with `longjmp`, which the build replaces.
#[test]
fn errors_and_yields_unwind_in_lua() {
    let body = r#"
        print(pcall(error, "plain", 0))
        print(pcall(table.sort, { 3, 2, 1 }, function() error("in sort", 0) end))
        print(pcall(string.gsub, "a", ".", function() error("in gsub", 0) end))
        print(xpcall(error, function(problem) return problem .. " handled" end, "is", 0))
        print(select(2, load("local = 1", "=text")))
        print(pcall(function()
          local _ <close> = setmetatable({}, { __close = function(_, problem) print("closed", problem) end })
          error("inner", 0)
        end))
        local across = coroutine.wrap(function() return pcall(function() error(coroutine.yield(1), 0) end) end)
        print(across(), across("resumed"))
        local waiting = coroutine.create(function()
          local _ <close> = setmetatable({}, { __close = function() print("cancelled") end })
          coroutine.yield()
        end)
        coroutine.resume(waiting)
        print(coroutine.close(waiting))
        local function again() return 1 + again() end
        print((pcall(again)))
        -- Were the stack pointer not set back, these would use up the stack.
        for _ = 1, 2000 do pcall(string.gsub, "a", ".", error) end
        print("done")"#;
    let expected = [
        "false plain",
        "false in sort",
        "false in gsub",
        "false is handled",
        "text:1: <name> expected near '='",
        "closed inner",
        "false inner",
        "1 false resumed",
        "cancelled",
        "true",
        "false",
        "done",
    ];
    assert_eq!(printed("lua", body), expected);
}

#[test]
fn luas_random_numbers_follow_the_match_even_after_a_seed_at_the_top() {
    let folder = arena_with_probe().with(
        "probe.lua",
        "math.randomseed(os.time())\n\
         function rules(rules) rules:system('roll', {}, function() print(math.random(1 << 40)) end) end",
    );
    let rolls = |seed| {
        let mut game = folder.start_on(&ENGINE, Default::default(), |launch| launch.seed = seed);
        Vec::from_iter(idle(&mut game, 2).into_iter().map(|report| report.lines[0].text.clone()))
    };
    let [first, again, other] = [1, 1, 2].map(rolls);
    assert_eq!(first, again);
    assert!(first[0] != first[1] && first[0] != other[0], "{first:?} {other:?}");
}

#[test]
fn javascript_has_the_usual_functions_of_the_web() {
    let body = r#"
        console.log(new TextDecoder().decode(new TextEncoder().encode("né")), btoa("a"), "\ud800");
        const copy = structuredClone({ seen: new Map([[1, [2]]]) });
        console.log(copy.seen.get(1), new Date().toISOString());
        queueMicrotask(() => rt.log.info("later, on tick", world.tick));
        const depth = (levels) => (levels ? 1 + depth(levels - 1) : 0);
        console.log(depth(250));"#;
    assert_eq!(
        printed("js", body),
        ["né YQ== \u{fffd}", "[2] 2000-01-01T00:00:00.016Z", "250", "later, on tick 1"]
    );
}

#[test]
fn memory_begins_small_and_stays_level() {
    for extension in ["lua", "js"] {
        // The example variant has no end while nobody can reach its goal.
        let hill = repository().join(format!("scripts/examples/{extension}/variant.{extension}"));
        let variant = "script = 'hill'\nabilities = ['probe']\nmaps = ['foundry']\n\
                       parameters.hill.goal = 100000";
        let folder = Folder::new(&[], variant)
            .with(&format!("hill.{extension}"), std::fs::read(hill).unwrap())
            .with(&format!("probe.{extension}"), example(extension));
        let mut game = start(&folder.library(&ENGINE), "test", 2);
        let inputs = SeededInputs::new(&game, 1);
        let mut memory_at = |frame| {
            while game.frame() < Frame(frame) {
                assert_eq!(game.step(&inputs.log(game.frame())).unwrap().faults, []);
            }
            Vec::from_iter(game.usage().map(|usage| usage.memory_bytes))
        };
        assert!(memory_at(1).iter().all(|bytes| *bytes < 2 << 20), "{extension}");
        // A collector's worst moment may come late, and take one more page. That is less than a
        // byte for each frame.
        for (early, late) in memory_at(10_000).into_iter().zip(memory_at(100_000)) {
            assert!(late <= early + (64 << 10), "{extension}: {early} to {late}");
        }
    }
}
