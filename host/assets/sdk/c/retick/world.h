// What a system can do in a frame. Everything that it touches must be declared with it; anything else is a fault.
// A macro that ends in `...` takes a row's members, as in `rt_set(entity, Body, .radius = 2)`.

#pragma once

#include "rules.h"

// The current frame, its length in seconds, and the first tick by which so many milliseconds have passed.
rt_tick rt_now(void);
float rt_dt(void);
rt_tick rt_after(uint32_t ms);
// Whether this is the script's last frame, because a live swap replaces or removes it.
bool rt_retiring(void);

// Random numbers that follow from the match's seed. Every language's SDK draws the same ones.
uint32_t rt_random_bits(void);
uint32_t rt_random_below(uint32_t count);
float rt_random_between(float low, float high);
bool rt_chance(float probability);

// Ends the call with a fault that has this message and this line.
#define rt_panic(...) rt_panic_(__FILE__, __LINE__, __VA_ARGS__)

// A copy of an entity's component, or NULL.
#define rt_get(entity, Type) ((Type *)rt_get_(entity, &Type##_schema))
// Every entity that had a component when the system began, as a `TYPE_column`.
#define rt_all(Type) RT_AS_(Type##_column, rt_all_(&Type##_schema))
// The same in the frame that a seat's player was seeing. The system declares the component in `rewinds`.
#define rt_get_seen(seat, entity, Type) ((Type *)rt_get_seen_(seat, entity, &Type##_schema))
#define rt_all_seen(seat, Type) RT_AS_(Type##_column, rt_all_seen_(seat, &Type##_schema))
// Gives an entity a component, in place of any that it had: from members, or from a pointer.
#define rt_set(entity, Type, ...) rt_set_(entity, &Type##_schema, &(Type){__VA_ARGS__})
#define rt_store(entity, Type, row) rt_set_(entity, &Type##_schema, (const Type *){row})
#define rt_remove(entity, Type) rt_remove_(entity, &Type##_schema)
// The entity that holds the singletons, for `rt_set` and `rt_store`, and a copy of one.
#define RT_MATCH 1
#define rt_single(Type) rt_get(RT_MATCH, Type)

rt_entity rt_spawn(void);
// Destroys an entity at the end of the frame.
void rt_despawn(rt_entity entity);
bool rt_exists(rt_entity entity);

// Asks for an effect. From `RT_ADJUST` on, it waits for the next frame.
#define rt_post(Type, ...) rt_post_(&Type##_schema, &(Type){__VA_ARGS__})
// Goes through the pending effects, oldest first, in a system that adjusts or resolves them. `handle` is a
// `bool (TYPE *)` that changes one, or returns false to cancel it.
#define rt_handle(Type, handle) rt_handle_(&Type##_schema, (bool (*)(void *))(bool (*)(Type *)){handle})
// What the latest `RT_RESOLVE` applied of an effect, as a `TYPE_list`.
#define rt_applied(Type) RT_AS_(Type##_list, rt_applied_(&Type##_schema))
// Shows or plays something once.
#define rt_emit(Type, ...) rt_emit_(&Type##_schema, &(Type){__VA_ARGS__})

typedef struct {
  rt_vec2 min, max;
} rt_rect;

typedef struct {
  const char *name;
  size_t name_length;
  rt_vec2 at;
} rt_marker;

typedef struct {
  const char *name;
  size_t name_length;
  // The bottom right corner. The top left is 0, 0.
  rt_vec2 size;
  RT_LIST(rt_rect) walls;
  // Where players may begin, at least one for each seat.
  RT_LIST(rt_vec2) starts;
  // By team. Empty if the map has too few.
  RT_LIST(rt_rect) start_boxes;
  RT_LIST(rt_marker) markers;
} rt_terrain;

// The map of this match, which lasts for good.
const rt_terrain *rt_map(void);

typedef struct {
  bool found;
  rt_vec2 at, normal;
  float distance;
} rt_hit;

// The first wall or edge of the map on the line from `start` to `end`.
rt_hit rt_raycast(rt_vec2 start, rt_vec2 end);

typedef struct {
  rt_entity entity;
  rt_vec2 at;
} rt_neighbour;
typedef RT_LIST(rt_neighbour) rt_neighbours;

// The entities with a component within `radius` of `centre`, nearest first. The system must read `Position` too.
#define rt_within(Type, centre, radius) rt_nearest(Type, centre, radius, UINT32_MAX)
#define rt_nearest(Type, centre, radius, count) rt_within_(&Type##_schema, centre, radius, count)

typedef struct {
  const char *name;
  size_t name_length;
  uint32_t team;
  bool computer;
  // Whether a person has left the seat, and if so, whether that was because their connection was lost.
  bool left, lost;
} rt_player;
typedef RT_LIST(rt_player) rt_roster;

// Who is in each seat.
rt_roster rt_players(void);

typedef struct {
  bool active;
  // A stick's direction, the point of a pointer or a press, or where a drag ended; and where a drag began.
  rt_vec2 at, origin;
} rt_control_state;

// A seat's control in this frame.
rt_control_state rt_input(rt_seat seat, const rt_control *control);
// Operates a control of a computer seat for this frame. A person's seat is left alone.
void rt_drive(rt_seat seat, const rt_control *control, rt_control_state state);

// Reports how much of the match has been played, from 0 to 1.
void rt_progress(float fraction);
// Ends the match with each team's rank: 0 for the winners, and equal for a tie.
void rt_finish(const uint32_t *ranks, size_t teams);

RT_LISTS_(void);
#define RT_AS_(Type, value) __builtin_bit_cast(Type, value)
[[noreturn]] __attribute__((format(printf, 3, 4))) void rt_panic_(const char *file, int line, const char *format, ...);
void *rt_get_(rt_entity entity, const rt_schema *schema);
void *rt_get_seen_(rt_seat seat, rt_entity entity, const rt_schema *schema);
void_column rt_all_(const rt_schema *schema);
void_column rt_all_seen_(rt_seat seat, const rt_schema *schema);
void rt_set_(rt_entity entity, const rt_schema *schema, const void *row);
void rt_remove_(rt_entity entity, const rt_schema *schema);
void rt_post_(const rt_schema *schema, const void *row);
void rt_handle_(const rt_schema *schema, bool (*handle)(void *));
void_list rt_applied_(const rt_schema *schema);
void rt_emit_(const rt_schema *schema, const void *row);
rt_neighbours rt_within_(const rt_schema *schema, rt_vec2 centre, float radius, uint32_t count);
