// The imports of the `ability` and `variant` worlds.

#include "transfer.h"

#ifndef RT_WORLD_SCORING

typedef struct {
  bool found;
  list row;
} maybe_row;

IMPORT("context", "frame-ms") uint32_t rt_host_frame_ms(void);
IMPORT("context", "seed") uint64_t rt_host_seed(void);
IMPORT("context", "parameter") void rt_host_parameter(uint32_t, struct rt_value_ *);
IMPORT("context", "retiring") bool rt_host_retiring(void);
IMPORT("entities", "get") void rt_host_get(rt_entity, uint32_t, maybe_row *);
IMPORT("entities", "all") void rt_host_all(uint32_t, list[2]);
IMPORT("entities", "set") void rt_host_set(rt_entity, uint32_t, const void *, size_t);
IMPORT("entities", "remove") void rt_host_remove(rt_entity, uint32_t);
IMPORT("entities", "spawn") rt_entity rt_host_spawn(void);
IMPORT("entities", "despawn") void rt_host_despawn(rt_entity);
IMPORT("entities", "exists") bool rt_host_exists(rt_entity);
IMPORT("history", "get-seen") void rt_host_get_seen(rt_seat, rt_entity, uint32_t, maybe_row *);
IMPORT("history", "all-seen") void rt_host_all_seen(rt_seat, uint32_t, list[2]);
IMPORT("effects", "post") void rt_host_post(uint32_t, const void *, size_t);
IMPORT("effects", "pending") void rt_host_pending(uint32_t, list *);
IMPORT("effects", "settle") void rt_host_settle(uint32_t, const void *, size_t);
IMPORT("effects", "applied") void rt_host_applied(uint32_t, list *);
IMPORT("effects", "emit") void rt_host_emit(uint32_t, const void *, size_t);
IMPORT("secrets", "emit-secretly") void rt_host_emit_secretly(uint32_t, const void *, size_t, const Secret *, size_t);
IMPORT("files", "read-file") void rt_host_read_file(const char *, size_t, rt_bytes *);
IMPORT("space", "get-terrain") void rt_host_terrain(rt_map *);
IMPORT("space", "raycast") void rt_host_raycast(float, float, float, float, rt_hit *);
IMPORT("space", "within") void rt_host_within(float, float, float, uint32_t, uint32_t, rt_neighbours *);
IMPORT("players", "roster") void rt_host_roster(rt_roster *);
IMPORT("players", "control") void rt_host_control(rt_seat, uint32_t, rt_control_state *);
IMPORT("players", "operating") void rt_host_operating(uint32_t, list *);
IMPORT("players", "drive") void rt_host_drive(rt_seat, uint32_t, bool, float, float, float, float);
IMPORT("referee", "progress") void rt_host_progress(float);
IMPORT("referee", "finish") void rt_host_finish(const uint32_t *, size_t);

// The result of an import that writes it through its last argument.
#define ASK(Type, import, ...)                  \
  ({                                            \
    Type answer = {};                           \
    import(__VA_ARGS__ __VA_OPT__(, ) &answer); \
    answer;                                     \
  })

static rt_tick now;
static uint32_t frame_ms;
static bool seeded;
static uint64_t random_state;
const struct rt_value_ *rt_given_;

void rt_begin_frame_(rt_tick tick) { now = tick, seeded = false, frame_ms = frame_ms ?: rt_host_frame_ms(); }
rt_tick rt_get_tick(void) { return now; }
float rt_dt(void) { return frame_ms / 1000.0f; }
rt_tick rt_after(uint32_t ms) { return now + ms / frame_ms + (ms % frame_ms > 0); }
bool rt_retiring(void) { return rt_host_retiring(); }

// SplitMix64.
uint32_t rt_random_bits(void) {
  uint64_t bits = random_state = (seeded ? random_state : rt_host_seed()) + 0x9e3779b97f4a7c15;
  seeded = true;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  return (bits ^ bits >> 27) * 0x94d049bb133111eb >> 32;
}

uint32_t rt_random_below(uint32_t count) { return (uint64_t)rt_random_bits() * count >> 32; }
float rt_random_between(float low, float high) { return low + (high - low) * ((rt_random_bits() >> 8) / 0x1p24f); }
bool rt_random_chance(float probability) { return rt_random_between(0, 1) < probability; }
rt_vec2 rt_random_direction(void) { return rt_from_angle(rt_random_between(0, 6.2831855f)); }

static uint32_t index_of(uint32_t declared, const char *noun, const char *name, const char *remedy) {
  if (!declared) FAIL("the %s `%s` is not declared: add it with %s", noun, name, remedy);
  return declared - 1;
}

static uint32_t component(const rt_schema_ *schema) {
  rt_check_role_(schema, RT_COMPONENT_);
  return index_of(schema->declared, "component", schema->name, "`.reads` or `.writes` on the system");
}

static uint32_t effect(const rt_schema_ *schema) {
  rt_check_role_(schema, RT_EFFECT_);
  const char *remedy = "`.posts`, `.adjusts`, `.resolves` or `.observes` on the system";
  return index_of(schema->declared, "effect", schema->name, remedy);
}

static uint32_t control_index(const rt_control *control) {
  return index_of(control->declared_, "control", control->name, "`rt_add_control`");
}

static struct rt_value_ value(const rt_parameter *parameter, uint8_t tag) {
  uint32_t index = index_of(parameter->declared_, "parameter", parameter->name, "`rt_add_parameter`");
  if (parameter->initial.tag != tag) FAIL("the parameter `%s` has another type", parameter->name);
  return rt_given_ ? rt_given_[index] : ASK(struct rt_value_, rt_host_parameter, index);
}

int64_t rt_integer(const rt_parameter *parameter) { return value(parameter, 0).integer; }
double rt_number(const rt_parameter *parameter) { return value(parameter, 1).number; }
bool rt_flag(const rt_parameter *parameter) { return value(parameter, 2).flag; }
const char *rt_text(const rt_parameter *parameter) { return value(parameter, 3).text.chars; }

// The first entity holds the singletons.
rt_entity rt_holder_(const rt_schema_ *singleton) {
  if (singleton->role != RT_SINGLETON_) FAIL("`%s` is not a singleton", singleton->name);
  return 1;
}

// A script may change what it is given, and an extra may be read again.
static void *copy_of(const uint32_t *words, size_t count) {
  // The spare byte gives even an empty copy an address.
  return memcpy(rt_passing_(4 * count + 1), words, 4 * count);
}

static list row_of(const rt_schema_ *schema, const void *row) {
  // The host wants even an empty row aligned.
  return (list){schema->bytes ? (void *)row : NULL, schema->bytes / 4};
}

void *rt_get_(rt_entity entity, const rt_schema_ *schema) {
  uint32_t index = component(schema), *column = rt_extra_(COLUMN, index).items;
  if (!column) {
    maybe_row answer = ASK(maybe_row, rt_host_get, entity, index);
    return answer.found ? answer.row.items : NULL;
  }
  uint32_t count = column[0], *ids = column + 1, *rows = ids + count, width = schema->bytes / 4;
  for (uint32_t nth = 0; nth < count; nth++) {
    if (ids[nth] == entity) return copy_of(rows + nth * width, width);
  }
  return NULL;
}

void *rt_get_seen_(rt_seat seat, rt_entity entity, const rt_schema_ *schema) {
  maybe_row answer = ASK(maybe_row, rt_host_get_seen, seat, entity, component(schema));
  return answer.found ? answer.row.items : NULL;
}

rt_any_column_ rt_all_(const rt_schema_ *schema) {
  list column = rt_extra_(COLUMN, component(schema));
  if (column.items) {
    uint32_t *words = copy_of(column.items, column.count), count = words[0];
    return (rt_any_column_){words + 1, words + 1 + count, count};
  }
  list answer[2];
  rt_host_all(component(schema), answer);
  return (rt_any_column_){answer[0].items, answer[1].items, answer[0].count};
}

rt_any_column_ rt_all_seen_(rt_seat seat, const rt_schema_ *schema) {
  list answer[2];
  rt_host_all_seen(seat, component(schema), answer);
  return (rt_any_column_){answer[0].items, answer[1].items, answer[0].count};
}

void rt_set_(rt_entity entity, const rt_schema_ *schema, const void *row) {
  uint32_t index = component(schema);
  list words = row_of(schema, row);
  rt_outdate_(COLUMN, index);
  if (!rt_queue_(SET, index, &entity, words)) rt_host_set(entity, index, words.items, words.count);
}

void rt_remove_(rt_entity entity, const rt_schema_ *schema) {
  uint32_t index = component(schema);
  rt_outdate_(COLUMN, index);
  if (!rt_queue_(REMOVE, index, &entity, (list){})) rt_host_remove(entity, index);
}

rt_entity rt_spawn(void) {
  // A command for an entity that does not exist yet must do nothing.
  rt_flush_();
  return rt_host_spawn();
}

void rt_despawn(rt_entity entity) {
  if (!rt_queue_(DESPAWN, 0, &entity, (list){})) rt_host_despawn(entity);
}

bool rt_exists(rt_entity entity) { return rt_host_exists(entity); }

void rt_post_(const rt_schema_ *schema, const void *row) {
  uint32_t index = effect(schema);
  if (!rt_queue_(POST, index, NULL, row_of(schema, row))) rt_host_post(index, row, schema->bytes / 4);
}

// A copy of an effect's pending or applied rows.
static list effect_rows(enum rt_extra_ kind, uint32_t index) {
  list rows = rt_extra_(kind, index);
  if (rows.items) return (list){copy_of(rows.items, rows.count), rows.count};
  return kind == PENDING ? ASK(list, rt_host_pending, index) : ASK(list, rt_host_applied, index);
}

bool rt_has_pending_(uint32_t effect) { return effect_rows(PENDING, effect).count; }
bool rt_has_applied_(uint32_t effect) { return effect_rows(APPLIED, effect).count; }

void rt_handle_(const rt_schema_ *schema, bool (*handle)(void *)) {
  uint32_t index = effect(schema);
  list pending = effect_rows(PENDING, index);
  if (!pending.count) return;
  char *rows = pending.items, *kept = rows;
  for (char *row = rows; row < rows + 4 * pending.count; row += schema->bytes) {
    if (handle(row)) kept = (char *)memmove(kept, row, schema->bytes) + schema->bytes;
  }
  list settled = {rows, (kept - rows) / 4};
  rt_outdate_(PENDING, index);
  if (!rt_queue_(SETTLE, index, NULL, settled)) rt_host_settle(index, settled.items, settled.count);
}

rt_any_list_ rt_applied_(const rt_schema_ *schema) {
  list words = effect_rows(APPLIED, effect(schema));
  return (rt_any_list_){words.items, 4 * words.count / schema->bytes};
}

// Puts an event's row in the form that the host takes, and gives the event's index.
static uint32_t prepare_event(const rt_schema_ *schema, void *row) {
  if (rt_has_audience_(schema)) ((uint32_t *)row)[schema->bytes / 4 - 1]--;
  rt_check_role_(schema, RT_EVENT_);
  return index_of(schema->declared, "event", schema->name, "`rt_add_event`");
}

void rt_emit_(const rt_schema_ *schema, void *row) {
  uint32_t index = prepare_event(schema, row);
  if (!rt_queue_(EMIT, index, NULL, row_of(schema, row))) rt_host_emit(index, row, schema->bytes / 4);
}

void rt_emit_secretly_(const rt_schema_ *schema, void *row, Secret secret) {
  uint32_t index = prepare_event(schema, row);
  // It has no command, and must not overtake the events that wait in the batch.
  rt_flush_();
  rt_host_emit_secretly(index, row, schema->bytes / 4, &secret, sizeof secret / 4);
}

rt_bytes rt_read_file(const char *file_name) { return ASK(rt_bytes, rt_host_read_file, file_name, strlen(file_name)); }

uint32_t rt_asset(const char *file_name) {
  uint32_t id = 0x811c9dc5;
  while (*file_name) id = (id ^ (uint8_t)*file_name++) * 0x01000193;
  return id;
}

const rt_map *rt_get_map(void) {
  static rt_map map;
  if (!map.name) rt_keep_answers_ = true, rt_host_terrain(&map), rt_keep_answers_ = false;
  return &map;
}

rt_hit rt_raycast(rt_vec2 start, rt_vec2 end) { return ASK(rt_hit, rt_host_raycast, start.x, start.y, end.x, end.y); }

rt_neighbours rt_within_(const rt_schema_ *schema, rt_vec2 centre, float radius, uint32_t count) {
  return ASK(rt_neighbours, rt_host_within, centre.x, centre.y, radius, component(schema), count);
}

rt_roster rt_players(void) { return ASK(rt_roster, rt_host_roster); }

// A control's state as the fast path has it, with a whole word for `active`.
struct state_words {
  uint32_t active;
  rt_vec2 at, origin;
};

rt_control_state rt_get_control(rt_seat seat, const rt_control *control) {
  uint32_t index = control_index(control);
  list seats = rt_extra_(CONTROL, index);
  // The import reports a seat that does not exist.
  if (seat >= 4 * seats.count / sizeof(struct state_words)) return ASK(rt_control_state, rt_host_control, seat, index);
  struct state_words state = ((struct state_words *)seats.items)[seat];
  return (rt_control_state){state.active, state.at, state.origin};
}

bool rt_is_operated_(const rt_control *control) { return ASK(list, rt_host_operating, control_index(control)).count; }

void rt_drive(rt_seat seat, const rt_control *control, rt_control_state state) {
  uint32_t index = control_index(control);
  struct state_words words = {state.active, state.at, state.origin};
  rt_outdate_(CONTROL, index);
  if (rt_queue_(DRIVE, index, &seat, (list){&words, sizeof words / 4})) return;
  rt_host_drive(seat, index, state.active, state.at.x, state.at.y, state.origin.x, state.origin.y);
}

void rt_progress(float fraction) { rt_host_progress(fraction); }
void rt_finish(const uint32_t *ranks, size_t teams) { rt_host_finish(ranks, teams); }

#endif
