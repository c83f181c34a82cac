// The exports and imports of the `unit-tests` world.

#include "testing.h"

#include "abi.h"

#ifdef RT_TESTS

#define FRAME_MS 16
#define BED(name) IMPORT("test-match", name)
// A string as two parameters.
#define TEXT(text) text, strlen(text)

BED("start") void bed_start(void);
BED("seats") void bed_seats(const uint32_t *teams, size_t count);
BED("computer") void bed_computer(uint32_t seat);
BED("seed") void bed_seed(uint64_t seed);
BED("parameter") void bed_parameter(const char *name, size_t length, uint32_t tag, uint64_t bits, size_t text_length);
BED("pick") void bed_pick(uint32_t seat, const char *name, size_t length, const void *picks, size_t count);
BED("tally") void bed_tally(uint32_t seat, const char *name, size_t length, int64_t value);
BED("wall") void bed_wall(float min_x, float min_y, float max_x, float max_y);
BED("marker") void bed_marker(const char *name, size_t length, float x, float y);
BED("spawn") uint32_t bed_spawn(void);
BED("set") void bed_set(uint32_t entity, const char *name, size_t length, const void *row, size_t words);
BED("remove") void bed_remove(uint32_t entity, const char *name, size_t length);
BED("post") void bed_post(const char *name, size_t length, const void *row, size_t words);
BED("operate") void bed_operate(uint32_t seat, const char *name, size_t length, bool active, float, float, float, float);
BED("step") void bed_step(uint32_t frames);
BED("tick") uint32_t bed_tick(void);
BED("exists") bool bed_exists(uint32_t entity);
BED("get") void bed_get(uint32_t entity, const char *name, size_t length, void *result);
BED("all") void bed_all(const char *name, size_t length, void *result);
BED("applied") void bed_applied(const char *name, size_t length, void *result);
BED("events") void bed_events(const char *name, size_t length, void *result);
BED("log") void bed_log(void *result);
BED("progress") float bed_progress(void);
BED("ranks") void bed_ranks(void *result);

struct optional_list {
  bool is_some;
  list value;
};

static list names, tests;
static uint32_t teams[64] = {0, 1};
static size_t seat_count = 2;

void rt_add_test_(const char *name, void (*test)(void)) {
  *(list *)rt_append_(&names, sizeof(list)) = string(name);
  *(typeof(test) *)rt_append_(&tests, sizeof test) = test;
}

EXPORT("test-suite", "test-names") list *rt_test_names(void) { return &names; }

EXPORT("test-suite", "run-test") void rt_run_test(uint32_t test) {
#ifndef RT_WORLD_SCORING
  bed_start();
#endif
  ((void (**)(void))tests.items)[test]();
}

void rt_test_seats(const uint32_t *new_teams, size_t seats) {
  // The host refuses more seats than `teams` has room for.
  bed_seats(new_teams, seats);
  memcpy(teams, new_teams, seats * sizeof *teams);
  seat_count = seats;
}

void rt_test_computer(rt_seat seat) { bed_computer(seat); }
void rt_test_seed(uint64_t seed) { bed_seed(seed); }
void rt_test_tally(rt_seat seat, const char *name, int64_t value) { bed_tally(seat, TEXT(name), value); }
void rt_test_wall(rt_rect wall) { bed_wall(wall.min.x, wall.min.y, wall.max.x, wall.max.y); }
void rt_test_marker(const char *name, rt_vec2 at) { bed_marker(TEXT(name), at.x, at.y); }

void rt_test_pick_(rt_seat seat, const char *name, const char *const *picks) {
  list strings = rt_strings_(picks, SIZE_MAX);
  bed_pick(seat, TEXT(name), strings.items, strings.count);
}

void rt_test_parameter_(const char *name, struct rt_value_ value) {
  // The cases of a variant share their parameters. A number's bits are read as an integer here.
  enum { FLAG = 2, STRING = 3 };
  uint64_t bits = value.tag == FLAG ? value.flag : value.tag == STRING ? (uintptr_t)value.text.chars : value.integer;
  bed_parameter(TEXT(name), value.tag, bits, value.tag == STRING ? value.text.length : 0);
}

rt_entity rt_test_spawn(void) { return bed_spawn(); }

rt_entity rt_test_actor(rt_seat seat, rt_vec2 at) {
  if (seat >= seat_count) FAIL("there is no seat %u", seat);
  rt_entity entity = bed_spawn();
  rt_test_set(entity, Actor);
  rt_test_set(entity, Position, at);
  rt_test_set(entity, Owner, seat, teams[seat]);
  rt_test_set(entity, Body, 0.5f);
  return entity;
}

void rt_test_set_(rt_entity entity, const rt_schema_ *schema, const void *row) {
  // A marker's row has no members, and so may lie at any address.
  bed_set(entity, TEXT(schema->name), schema->bytes ? row : NULL, schema->bytes / 4);
}

void rt_test_remove_(rt_entity entity, const rt_schema_ *schema) { bed_remove(entity, TEXT(schema->name)); }
void rt_test_post_(const rt_schema_ *schema, const void *row) { bed_post(TEXT(schema->name), row, schema->bytes / 4); }

void rt_test_operate(rt_seat seat, const char *control, rt_control_state state) {
  bed_operate(seat, TEXT(control), state.active, state.at.x, state.at.y, state.origin.x, state.origin.y);
}

void rt_test_step(void) { bed_step(1); }
void rt_test_run_for(uint32_t ms) { bed_step(ms / FRAME_MS + (ms % FRAME_MS != 0)); }
rt_tick rt_test_tick(void) { return bed_tick(); }
bool rt_test_exists(rt_entity entity) { return bed_exists(entity); }
float rt_test_progress(void) { return bed_progress(); }

void *rt_test_get_(rt_entity entity, const rt_schema_ *schema) {
  struct optional_list row;
  bed_get(entity, TEXT(schema->name), &row);
  return row.is_some ? row.value.items : NULL;
}

rt_any_column_ rt_test_all_(const rt_schema_ *schema) {
  struct {
    list entities, words;
  } column;
  bed_all(TEXT(schema->name), &column);
  return (rt_any_column_){column.entities.items, column.words.items, column.entities.count};
}

rt_any_list_ rt_test_applied_(const rt_schema_ *schema) {
  list words;
  bed_applied(TEXT(schema->name), &words);
  return (list){words.items, 4 * words.count / schema->bytes};
}

rt_any_list_ rt_test_events_(const rt_schema_ *schema) {
  list words;
  bed_events(TEXT(schema->name), &words);
  size_t width = schema->bytes / 4;
  if (rt_has_audience_(schema)) {
    for (size_t last = width - 1; last < words.count; last += width) ((uint32_t *)words.items)[last]++;
  }
  return (list){words.items, words.count / width};
}

rt_lines rt_test_log(void) {
  rt_lines lines;
  bed_log(&lines);
  return lines;
}

rt_ranks rt_test_ranks(void) {
  struct optional_list ranks;
  bed_ranks(&ranks);
  return ranks.is_some ? RT_AS_(rt_ranks, ranks.value) : (rt_ranks){};
}

#endif
