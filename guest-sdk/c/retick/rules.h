// Declaring a script: its systems, controls, parameters and assets.

#pragma once

#include "data.h"

// The script defines this, and makes its declarations in it. Within a stage, systems run in the order of adding.
void rules(void);

// Something that a player operates. Scripts that use one name share it.
//
//   static rt_control SHOUT = {"shout", RT_PRESS, .label = "Shout", .keys = {"KeyT"}};
typedef struct {
  const char *name;
  // A button that is active while it is down, a direction, a point on the map, a button that is active for one frame,
  // or an area dragged out on the map.
  enum : uint8_t { RT_HOLD, RT_STICK, RT_POINTER, RT_PRESS, RT_DRAG } kind;
  const char *label;
  // As browsers name them (`KeyQ`, `Space`), or `MouseLeft`, `MouseMiddle` and `MouseRight`. A stick takes them in
  // fours: up, left, down, right.
  const char *keys[16];
  uint32_t declared_;
} rt_control;

// A setting that an admin can change in a variant file, as `SCRIPT.NAME`.
//
//   static rt_parameter REACH = {"reach", "How far it flies", RT_NUMBER(9), .range = {1, 50}};
typedef struct {
  const char *name, *about;
  struct rt_value_ {
    uint8_t tag;
    union {
      int64_t integer;
      double number;
      bool flag;
      struct {
        const char *chars;
        size_t length;
      } text;
    };
  } initial;
  // The lowest and highest number, unless both are 0.
  double range[2];
  uint32_t declared_;
} rt_parameter;

// A parameter's type and default.
#define RT_INTEGER(value) {0, .integer = value}
#define RT_NUMBER(value) {1, .number = value}
#define RT_FLAG(value) {2, .flag = value}
#define RT_TEXT(literal) {3, .text = {literal, sizeof literal - 1}}

// A parameter's value in this match.
int64_t rt_integer(const rt_parameter *parameter);
double rt_number(const rt_parameter *parameter);
bool rt_flag(const rt_parameter *parameter);
const char *rt_text(const rt_parameter *parameter);

// Every entity that has all the components of a system's `query`, in order of creation.
typedef struct {
  const rt_entity *entities;
  size_t count;
} rt_query;

// The query's rows of one component. Changes are stored if the system also lists it in `writes`.
#define rt_rows(query, Type) ((Type *)rt_rows_(query, &Type##_schema_))

// A system's place in the frame, and what it may touch. The host enforces both. The lists come from `RT_OF`.
typedef struct {
  // `RT_ACT`, unless `adjusts`, `resolves` or `drives` needs another.
  enum : uint8_t { RT_SETUP = 1, RT_INPUT, RT_ACT, RT_MOTION, RT_ADJUST, RT_RESOLVE, RT_REACT, RT_SHOW } stage;
  // Other scripts' systems that run before it, and after it, as `SCRIPT.NAME`.
  const char *after[8], *before[8];
  // The components whose entities the system is given.
  rt_schema_ **query;
  // Read, beyond the query.
  rt_schema_ **reads;
  // Read now, and as a player saw them.
  rt_schema_ **rewinds;
  // Read, set and removed.
  rt_schema_ **writes;
  // It creates entities, and writes these.
  rt_schema_ **spawns;
  // It destroys entities.
  bool despawns;
  // Asked for, through `rt_post`.
  rt_schema_ **posts;
  // Changed or cancelled, or else carried out by this system alone, through `rt_handle`.
  rt_schema_ **adjusts, **resolves;
  // Read through `rt_applied`.
  rt_schema_ **observes;
  // It operates the controls of computer seats.
  bool drives;
  // It reports progress and ends the match. Only in a variant script.
  bool referees;
  // It is skipped in frames in which its query has no entity, in which it has no effect to handle or observe, or in
  // which no seat operates any of these controls.
  bool needs_rows, needs_effects;
  rt_control *needs_controls[8];
} rt_access;

// Adds a system, which runs once in every frame. The rest are the members of `rt_access`.
//
//   rt_add_system("drift", drift, .query = RT_OF(Position, Velocity), .writes = RT_OF(Position));
#define rt_add_system(name, system, ...) rt_add_system_(name, system, (rt_access){__VA_ARGS__})

// Declares a control. Players see them in the order that they are added.
void rt_add_control(rt_control *control);
// Declares a parameter.
void rt_add_parameter(rt_parameter *parameter);
// An image, a sound or a data file in an `assets` folder. Rows refer to it by `rt_asset`.
void rt_add_asset(const char *file_name);
// A cosmetic event of your own. Those of `view.h` need no adding.
#define rt_add_event(Type) rt_declare_(&Type##_schema_, RT_EVENT_)

// Gives a singleton its first row, and any component the values of fields that a live swap adds. Call it before the
// component is listed in a system.
#define rt_set_defaults(Type, ...)              \
  do {                                          \
    static const Type initial_ = {__VA_ARGS__}; \
    Type##_schema_.initial = &initial_;          \
  } while (0)
// A row with those values, or with zeros if there are none. In `rt_set`, a member that is left out is always 0.
#define rt_defaults(Type) (*((const Type *)Type##_schema_.initial ?: &(Type){}))
// Lets at most so many of an effect be resolved in one frame. Call it before the effect is listed in a system.
#define rt_set_budget(Type, most) (Type##_schema_.budget = (most))

// Has the script's next version take over a static of an `RT_STATE` type in a live swap, field by field. One that is
// new, or whose type has changed, starts afresh.
#define rt_keep(Type, variable) rt_keep_(#variable, &Type##_schema_, (Type *){&variable})

void *rt_rows_(const rt_query *query, const rt_schema_ *schema);
void rt_add_system_(const char *name, void (*system)(const rt_query *), rt_access access);
uint32_t rt_declare_(rt_schema_ *schema, uint8_t role);
void rt_keep_(const char *name, const rt_schema_ *schema, void *state);
