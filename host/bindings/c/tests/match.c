// A match that the caller steps.

#include "check.h"

static RetickMatch *start(void) {
    RetickMatch *game;
    OK(retick_match_new(library, &COUNTER, 8, &game));
    OK(retick_match_step(game, NULL, NULL));
    return game;
}

static RetickWorld world_of(const RetickMatch *game) {
    RetickWorld world;
    OK(retick_match_world(game, &world));
    return world;
}

// Runs a frame in which seat 1 operates one control.
static RetickReport operate(RetickMatch *game, const char *name, float x) {
    RetickWorld world = world_of(game);
    RetickAction action = {.seat = 1, .control = control(&world, name), .at = {x, 0}};
    RetickReport report;
    OK(retick_match_step(game, &(RetickFrameLog){.actions = &action, .action_count = 1}, &report));
    return report;
}

static uint64_t checksum(RetickMatch *game) {
    uint64_t value;
    OK(retick_match_checksum(game, world_of(game).frame, &value));
    return value;
}

static void a_world_describes_its_game(void) {
    RetickMatch *game = start();
    RetickWorld world = world_of(game);
    CHECK(equals(world.title, "Counter") && world.frame == 1 && world.tick == 1 && !world.is_over);
    CHECK(world.map_size[0] == 30 && world.map_size[1] == 20 && world.player_count == 2);
    uint64_t length_us;
    OK(retick_match_frame_length(game, &length_us));
    CHECK(length_us == 16000);

    RetickRect wall;
    OK(retick_world_wall_at(&world, 0, &wall));
    CHECK(world.wall_count == 1 && wall.min[0] == 9 && wall.max[1] == 8);
    RetickControl add;
    OK(retick_world_control_at(&world, control(&world, "add"), &add));
    CHECK(add.kind == RETICK_CONTROL_KIND_PRESS && equals(add.label, "Add"));
    CHECK(equals(add.key, "KeyQ"));

    RetickColumn counts = column(&world, "counter.count");
    CHECK(counts.entities.count == 2 && counts.schema.row_words == 6);
    RetickField note;
    OK(retick_schema_field_at(&counts.schema, counts.schema.field_count - 1, &note));
    CHECK(equals(note.name, "note") && note.kind == RETICK_FIELD_KIND_TEXT);
    CHECK(note.offset == 2 && note.words == 4);
    CHECK(retick_column_row(&counts, counts.entities.ids[1]) == counts.words + 6);
    CHECK(retick_column_row(&counts, 1000) == NULL);

    // A column that is found twice is at one address, as it is no copy.
    size_t found = 0;
    for (size_t i = 0; i < world.column_count; i++) {
        RetickColumn each;
        OK(retick_world_column_at(&world, i, &each));
        found += each.words == counts.words;
    }
    CHECK(found == 1);
    retick_match_free(game);
}

static void a_rollback_corrects_a_wrong_guess(void) {
    RetickMatch *right = start();
    RetickMatch *guessed = start();
    for (int frame = 0; frame < 8; frame++) {
        operate(right, "move", -1);
        operate(guessed, "move", 1);
    }
    CHECK(checksum(guessed) != checksum(right));

    FAILS(retick_match_rewind(guessed, 0), MATCH, "frames 1 to 9");
    OK(retick_match_rewind(guessed, 1));
    for (int frame = 0; frame < 8; frame++) {
        operate(guessed, "move", -1);
    }
    CHECK(checksum(guessed) == checksum(right));
    RetickWorld world = world_of(guessed);
    CHECK(read_x(&world, pawn(&world, 0)) == 3 && read_x(&world, pawn(&world, 1)) == 26);
    retick_match_free(right);
    retick_match_free(guessed);
}

static void an_event_comes_once_though_its_frame_runs_twice(void) {
    RetickMatch *game = start();
    RetickReport report = operate(game, "add", 5);
    CHECK(report.event_count == 1 && report.line_count == 1 && report.fault_count == 0);
    RetickEvent event;
    RetickField text;
    OK(retick_match_event_at(game, 0, &event));
    OK(retick_schema_field(&event.schema, "text", &text));
    CHECK(equals(event.schema.name, "view.popup"));
    CHECK(equals(retick_row_text(event.words, &text), "añadido"));
    RetickText line;
    OK(retick_match_line_at(game, 0, &line));
    CHECK(equals(line, "counter: pressed"));

    OK(retick_match_rewind(game, 1));
    CHECK(operate(game, "add", 5).event_count == 0);
    FAILS(retick_match_event_at(game, 0, &event), NOT_FOUND, "no event 0");
    retick_match_free(game);
}

static void a_script_that_never_returns_is_a_fault(void) {
    RetickMatch *game = start();
    CHECK(operate(game, "trap", 0).fault_count == 1);
    RetickText line;
    OK(retick_match_line_at(game, 0, &line));
    CHECK(contains(line, "counter") && contains(line, "fuel"));
    CHECK(operate(game, "add", 0).event_count == 1);
    retick_match_free(game);
}

static void a_choice_reaches_the_script(void) {
    RetickMatch *game = start();
    RetickChoice choice = {.seat = 1, .index = 99, .text = "así"};
    OK(retick_match_step(game, &(RetickFrameLog){.choices = &choice, .choice_count = 1}, NULL));
    RetickWorld world = world_of(game);
    CHECK(equals(read_text(&world, "counter.count", pawn(&world, 1), "note"), "así"));
    CHECK(world.is_over && world.rank_count == 2 && world.ranks[0] == 1 && world.ranks[1] == 0);
    retick_match_free(game);
}

static void a_save_loads_into_another_match_unless_it_is_damaged(void) {
    RetickMatch *game = start();
    RetickMatch *copy = start();
    operate(game, "add", 0);
    RetickBytes saved;
    OK(retick_match_save(game, &saved));

    uint64_t before = checksum(copy);
    FAILS(retick_match_load(copy, saved.data, saved.length / 2), FILE, "");
    FAILS(retick_match_load(copy, NULL, 0), FILE, "");
    CHECK(checksum(copy) == before);
    OK(retick_match_load(copy, saved.data, saved.length));
    CHECK(world_of(copy).frame == 2);

    RetickMatch *other;
    OK(retick_match_new(library, &(RetickLaunch){.variant = "counter", .seats = 2}, 0, &other));
    FAILS(retick_match_load(other, saved.data, saved.length), MATCH, "another match");
    CHECK(checksum(copy) == checksum(game));
    retick_match_free(game);
    retick_match_free(copy);
    retick_match_free(other);
}

void test_match(void) {
    RUN(a_world_describes_its_game);
    RUN(a_rollback_corrects_a_wrong_guess);
    RUN(an_event_comes_once_though_its_frame_runs_twice);
    RUN(a_script_that_never_returns_is_a_fault);
    RUN(a_choice_reaches_the_script);
    RUN(a_save_loads_into_another_match_unless_it_is_damaged);
}
