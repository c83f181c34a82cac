// The manifest, and the exports of the `ability`, `keeper` and `fast-buffer` worlds.

#include "transfer.h"

#ifndef RT_WORLD_SCORING

static struct {
  list components, rewound, effects, events, controls, parameters, assets, systems;
} manifest;

// Adds a WIT record with these members to a list, and gives its index plus 1.
#define APPEND(items, members, ...)                                    \
  ({                                                                   \
    struct members record = {__VA_ARGS__};                             \
    memcpy(rt_append_(&items, sizeof record), &record, sizeof record); \
    items.count;                                                       \
  })

struct field { list name; uint8_t kind; list initial; };
struct component { list name, fields; bool singleton; };
struct effect { list name, fields; bool has_budget; uint32_t budget; };
struct event { list name, fields; };
struct control { list name; uint8_t kind; list label, keys; };
struct parameter { list name, about; struct rt_value_ initial; bool has_range; double low, high; };
struct column { uint32_t component; bool write; };
struct index { uint32_t index; };
struct system {
  list name;
  uint8_t stage;
  list after, before, columns, reads, writes, posts, handles, observes;
  uint8_t powers;
};
struct item { list name, shape, data; };
struct runner { rt_runner_ run; void *with; rt_access access; size_t needed_controls; };

static list runners, kept;
// The words of a row, for each component.
static list widths;

static list shared_name(const rt_schema_ *schema, const rt_field_ *field) {
  char *name = strdup(field->name);
  for (char *letter = name; *letter && !schema->verbatim; letter++) {
    if (*letter == '_') *letter = '-';
  }
  return string(name);
}

void rt_check_role_(const rt_schema_ *schema, uint8_t role) {
  if ((schema->role == RT_SINGLETON_ ? RT_COMPONENT_ : schema->role) != role) {
    FAIL("`%s` is no %s", schema->name, role == RT_EFFECT_ ? "effect" : role == RT_EVENT_ ? "event" : "component");
  }
}

uint32_t rt_declare_(rt_schema_ *schema, uint8_t role) {
  rt_check_role_(schema, role);
  if (schema->declared) return schema->declared - 1;

  list name = string(schema->name), fields = {};
  char *initial = (char *)schema->initial ?: rt_lasting_(schema->bytes + 1);
  for (const rt_field_ *field = schema->fields; field->name; initial += field++->bytes) {
    if (field->bytes % 4) FAIL("the length of `%s` in `%s` must be a multiple of 4", field->name, schema->name);
    APPEND(fields, field, shared_name(schema, field), field->kind, {initial, field->bytes / 4});
  }
  if (role == RT_COMPONENT_) APPEND(widths, index, schema->bytes / 4);
  uint32_t budget = schema->budget;
  schema->declared = role == RT_EFFECT_  ? APPEND(manifest.effects, effect, name, fields, budget > 0, budget)
                     : role == RT_EVENT_ ? APPEND(manifest.events, event, name, fields)
                                         : APPEND(manifest.components, component, name, fields, schema->role != role);
  // A script hears verdicts in order to change records.
  if (schema == &Verdict_schema_) rt_add_event(Remember);
  return schema->declared - 1;
}

void rt_add_control(rt_control *control) {
  if (control->declared_) return;
  list label = string(control->label), keys = rt_strings_(control->keys, LENGTH(control->keys));
  control->declared_ = APPEND(manifest.controls, control, string(control->name), control->kind, label, keys);
}

void rt_add_parameter(rt_parameter *parameter) {
  if (parameter->declared_) return;
  double low = parameter->range[0], high = parameter->range[1];
  list name = string(parameter->name), about = string(parameter->about);
  parameter->declared_ =
      APPEND(manifest.parameters, parameter, name, about, parameter->initial, low || high, low, high);
}

void rt_add_asset(const char *file_name) { *(list *)rt_append_(&manifest.assets, sizeof(list)) = string(file_name); }

static list declare_all(list indexes, rt_schema_ **schemas, uint8_t role) {
  for (; schemas && *schemas; schemas++) APPEND(indexes, index, rt_declare_(*schemas, role));
  return indexes;
}

void rt_add_runner_(const char *name, rt_runner_ run, void *with, rt_access access, rt_schema_ **reads,
                    rt_schema_ **writes) {
  uint8_t usual = access.adjusts ? RT_ADJUST : access.resolves ? RT_RESOLVE : access.drives ? RT_INPUT : RT_ACT;
  struct system system = {
      .name = string(name),
      .stage = (access.stage ?: usual) - RT_SETUP,
      .after = rt_strings_(access.after, LENGTH(access.after)),
      .before = rt_strings_(access.before, LENGTH(access.before)),
      .powers = !!access.spawns | access.despawns << 1 | access.drives << 2 | access.referees << 3,
  };
  for (rt_schema_ **column = access.query; column && *column; column++) {
    bool write = false;
    for (rt_schema_ **written = access.writes; written && *written && !reads; written++) write |= *written == *column;
    APPEND(system.columns, column, rt_declare_(*column, RT_COMPONENT_), write);
  }
  struct {
    list *indexes;
    rt_schema_ **schemas;
    uint8_t role;
  } lists[] = {
      {&system.reads, reads},
      {&system.reads, access.reads},
      {&system.reads, access.rewinds},
      {&manifest.rewound, access.rewinds},
      {&system.writes, writes},
      {&system.writes, access.writes},
      {&system.writes, access.spawns},
      {&system.posts, access.posts, RT_EFFECT_},
      {&system.handles, access.adjusts, RT_EFFECT_},
      {&system.handles, access.resolves, RT_EFFECT_},
      {&system.observes, access.observes, RT_EFFECT_},
  };
  for (size_t nth = 0; nth < LENGTH(lists); nth++) {
    *lists[nth].indexes = declare_all(*lists[nth].indexes, lists[nth].schemas, lists[nth].role);
  }
  *(struct system *)rt_append_(&manifest.systems, sizeof system) = system;
  size_t needed = 0;
  for (; needed < LENGTH(access.needs_controls) && access.needs_controls[needed]; needed++) {
    rt_add_control(access.needs_controls[needed]);
  }
  APPEND(runners, runner, run, with, access, needed);
}

static void run_plain(const rt_query *query, void *system) { ((void (*)(const rt_query *))system)(query); }

void rt_add_system_(const char *name, void (*system)(const rt_query *), rt_access access) {
  rt_add_runner_(name, run_plain, system, access, NULL, NULL);
}

void rt_start_(void) {
  static bool started;
  if (started) return;
  started = true;
  setvbuf(stdout, NULL, _IONBF, 0);
  free(declare_all((list){}, RT_VIEW_EVENTS_, RT_EVENT_).items);
  rules();
}

EXPORT("systems", "describe") void *rt_describe(void) { return rt_start_(), &manifest; }

// What an `rt_query` is the start of.
struct query {
  rt_query entities;
  const struct system *system;
  list *columns;
};

void *rt_rows_(const rt_query *query, const rt_schema_ *schema) {
  const struct query *whole = (const struct query *)query;
  const struct column *columns = whole->system->columns.items;
  for (size_t nth = 0; nth < whole->system->columns.count; nth++) {
    if (columns[nth].component + 1 == schema->declared) return whole->columns[nth].items;
  }
  FAIL("the component `%s` is not in the system's `query`", schema->name);
}

static bool any(list indexes, bool (*holds)(uint32_t)) {
  for (size_t nth = 0; nth < indexes.count; nth++) {
    if (holds(((uint32_t *)indexes.items)[nth])) return true;
  }
  return false;
}

// Whether a system has all that it needs. The host may call one that has asked to sleep.
static bool has_work(const struct runner *runner, const struct query *query) {
  if (runner->access.needs_rows) {
    rt_queue_(SLEEP_UNTIL_ROWS, 0, NULL, (list){});
    if (!query->entities.count) return false;
  }
  if (runner->access.needs_effects) {
    rt_queue_(SLEEP_UNTIL_EFFECTS, 0, NULL, (list){});
    if (!any(query->system->handles, rt_has_pending_) && !any(query->system->observes, rt_has_applied_)) return false;
  }
  if (!runner->needed_controls) return true;
  rt_sleep_until_controls_(runner->access.needs_controls, runner->needed_controls);
  for (size_t nth = 0; nth < runner->needed_controls; nth++) {
    if (rt_is_operated_(runner->access.needs_controls[nth])) return true;
  }
  return false;
}

static void run_system(uint32_t index, rt_tick tick, const struct query *query) {
  rt_begin_frame_(tick);
  struct runner *runner = (struct runner *)runners.items + index;
  if (has_work(runner, query)) runner->run(&query->entities, runner->with);
}

EXPORT("buffer-call", "run-in-buffer")
size_t rt_run_in_buffer(uint32_t index, rt_tick tick, size_t count, size_t input) {
  rt_start_();
  const struct system *system = (struct system *)manifest.systems.items + index;
  list *columns = rt_passing_(system->columns.count * sizeof(list));
  // Each column follows the one before, and the first follows the entities.
  size_t start = count;
  for (size_t nth = 0; nth < system->columns.count; nth++) {
    uint32_t component = ((struct column *)system->columns.items)[nth].component;
    columns[nth] = (list){rt_buffer_() + start, count * ((uint32_t *)widths.items)[component]};
    start += columns[nth].count;
  }
  rt_open_buffer_(start, input);
  run_system(index, tick, &(struct query){{rt_buffer_(), count}, system, columns});
  rt_end_call_();
  return rt_close_buffer_();
}

EXPORT("systems", "run")
list *rt_run(uint32_t index, rt_tick tick, const rt_entity *entities, size_t count, list *columns, size_t width) {
  static list written;
  rt_start_();
  struct query query = {{entities, count}, (struct system *)manifest.systems.items + index, columns};
  run_system(index, tick, &query);

  written = (list){columns, 0};
  for (size_t nth = 0; nth < width; nth++) {
    if (((struct column *)query.system->columns.items)[nth].write) columns[written.count++] = columns[nth];
  }
  rt_end_call_();
  return &written;
}

void rt_keep_(const char *name, const rt_schema_ *schema, void *state) {
  for (const rt_field_ *field = schema->fields; field->name; state = (char *)state + field++->bytes) {
    size_t size = strlen(name) + strlen(field->name) + 2;
    char *path = rt_lasting_(size), *shape = rt_lasting_(16);
    snprintf(path, size, "%s.%s", name, field->name);
    snprintf(shape, 16, "%dx%zu", field->kind, field->bytes);
    APPEND(kept, item, string(path), string(shape), {state, field->bytes});
  }
}

EXPORT("handover", "save") list *rt_save(void) { return rt_start_(), &kept; }

EXPORT("handover", "load") void rt_load(const struct item *items, size_t count) {
  rt_start_();
  for (const struct item *old = items; old < items + count; old++) {
    for (struct item *own = kept.items; own < (struct item *)kept.items + kept.count; own++) {
      if (strcmp(own->name.items, old->name.items) || own->data.count != old->data.count) continue;
      memcpy(own->data.items, old->data.items, old->data.count);
    }
  }
  rt_end_call_();
}

#endif
