// What a system can do in a frame. Everything that it touches must be declared with it; anything else is a fault.
// A macro that ends in `...` takes a row's members, as in `rt_set(entity, Body, .radius = 2)`.

#pragma once

#include "common.h"
#include "rules.h"

// The current frame, its length in seconds, and the first tick by which so many milliseconds have passed.
rt_tick rt_get_tick(void);
float rt_dt(void);
rt_tick rt_after(uint32_t ms);
// Whether this is the script's last frame, because a live swap replaces or removes it.
bool rt_retiring(void);

// 32 random bits that follow from the match's seed. Every language's SDK draws the same ones.
uint32_t rt_random_bits(void);
// A whole number from 0 to `count - 1`, and a number from `low` up to `high`.
uint32_t rt_random_below(uint32_t count);
float rt_random_between(float low, float high);
// True with this probability, from 0 to 1.
bool rt_random_chance(float probability);
// A unit vector.
rt_vec2 rt_random_direction(void);

// A copy of an entity's component, or NULL.
#define rt_get(entity, Type) ((Type *)rt_get_(entity, &Type##_schema_))
// Whether an entity has a component.
#define rt_has(entity, Type) (rt_get(entity, Type) != NULL)
// Every entity that had a component when the system began, as a `TYPE_column`.
#define rt_all(Type) RT_AS_(Type##_column, rt_all_(&Type##_schema_))
// The same in the frame that a seat's player was seeing. The system declares the component in `rewinds`.
#define rt_get_seen(seat, entity, Type) ((Type *)rt_get_seen_(seat, entity, &Type##_schema_))
#define rt_all_seen(seat, Type) RT_AS_(Type##_column, rt_all_seen_(seat, &Type##_schema_))
// Gives an entity a component, in place of any that it had: from members, or from a pointer.
#define rt_set(entity, Type, ...) rt_set_(entity, &Type##_schema_, &(Type){__VA_ARGS__})
#define rt_store(entity, Type, row) rt_set_(entity, &Type##_schema_, (const Type *){row})
// Takes a component from an entity, if it has it.
#define rt_remove(entity, Type) rt_remove_(entity, &Type##_schema_)
// A copy of a singleton, and its replacement: from members, or from a pointer.
#define rt_single(Type) rt_get(rt_holder_(&Type##_schema_), Type)
#define rt_set_single(Type, ...) rt_set(rt_holder_(&Type##_schema_), Type, __VA_ARGS__)
#define rt_store_single(Type, row) rt_store(rt_holder_(&Type##_schema_), Type, row)

// Creates an entity without components.
rt_entity rt_spawn(void);
// Destroys an entity at the end of the frame.
void rt_despawn(rt_entity entity);
// Whether an entity exists.
bool rt_exists(rt_entity entity);

// Asks for an effect. From `RT_ADJUST` on, it waits for the next frame.
#define rt_post(Type, ...) rt_post_(&Type##_schema_, &(Type){__VA_ARGS__})
// Goes through the pending effects, oldest first, in a system that adjusts or resolves them. `handle` is a
// `bool (TYPE *)` that changes one, or returns false to cancel it.
#define rt_handle(Type, handle) rt_handle_(&Type##_schema_, (bool (*)(void *))(bool (*)(Type *)){handle})
// What the latest `RT_RESOLVE` applied of an effect, as a `TYPE_list`.
#define rt_applied(Type) RT_AS_(Type##_list, rt_applied_(&Type##_schema_))
// Shows or plays something once.
#define rt_emit(Type, ...) rt_emit_(&Type##_schema_, &(Type){__VA_ARGS__})
// The same, to those alone whom a `Secret` names, as in `rt_emit_secretly(RT_TO_SEAT(seat), Shake, .strength = 1)`.
// Some system of the script must declare `Secret`, which keeps the match on the server.
#define rt_emit_secretly(secret, Type, ...) rt_emit_secretly_(&Type##_schema_, &(Type){__VA_ARGS__}, secret)
// A secret that one seat sees, and one that one team sees.
#define RT_TO_SEAT(seat) ((Secret){.seats = RT_BIT(seat)})
#define RT_TO_TEAM(team) ((Secret){.teams = RT_BIT(team)})

// The contents of a data file that `rt_add_asset` has declared. A zero follows them.
typedef RT_LIST(char) rt_bytes;
rt_bytes rt_read_file(const char *file_name);

// An area, by its top left and bottom right corners.
typedef struct {
  rt_vec2 min, max;
} rt_rect;

// A named point on the map. Several may share a name.
typedef struct {
  const char *name;
  size_t name_length;
  rt_vec2 at;
} rt_marker;

// A map as its file describes it.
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
} rt_map;

// The map of this match, which lasts for good.
const rt_map *rt_get_map(void);

// Where a ray was stopped, if `found`.
typedef struct {
  bool found;
  // The normal is the unit vector out of the surface, or zero if the ray began inside it.
  rt_vec2 at, normal;
  float distance;
} rt_hit;

// The first wall or edge of the map on the line from `start` to `end`.
rt_hit rt_raycast(rt_vec2 start, rt_vec2 end);

// An entity found by distance, and its position.
typedef struct {
  rt_entity entity;
  rt_vec2 at;
} rt_neighbour;
typedef RT_LIST(rt_neighbour) rt_neighbours;

// The entities with a component within `radius` of `centre`, nearest first. The system must read `Position` too.
#define rt_within(Type, centre, radius) rt_nearest(Type, centre, radius, UINT32_MAX)
// The first `count` of those.
#define rt_nearest(Type, centre, radius, count) rt_within_(&Type##_schema_, centre, radius, count)

// Who is in a seat.
typedef struct {
  const char *name;
  size_t name_length;
  uint32_t team;
  // Whether scripts are to drive its controls.
  bool computer;
  // Whether a person has left the seat, and if so, whether that was because their connection was lost.
  bool left, lost;
} rt_player;
typedef RT_LIST(rt_player) rt_roster;

// Who is in each seat.
rt_roster rt_players(void);

// A control in this frame.
typedef struct {
  bool active;
  // A stick's direction, the point of a pointer or a press, or where a drag ended; and where a drag began.
  rt_vec2 at, origin;
} rt_control_state;

// A seat's control in this frame.
rt_control_state rt_get_control(rt_seat seat, const rt_control *control);
// Operates a control of a computer seat for this frame. A person's seat is left alone.
void rt_drive(rt_seat seat, const rt_control *control, rt_control_state state);

// Reports how much of the match has been played, from 0 to 1.
void rt_progress(float fraction);
// Ends the match with each team's rank: 0 for the winners, and equal for a tie.
void rt_finish(const uint32_t *ranks, size_t teams);

// The rest of this file is the SDK's own.

typedef RT_LIST(void) rt_any_list_;
typedef struct {
  const rt_entity *entities;
  void *rows;
  size_t count;
} rt_any_column_;
#define RT_AS_(Type, value) __builtin_bit_cast(Type, value)
rt_entity rt_holder_(const rt_schema_ *singleton);
void *rt_get_(rt_entity entity, const rt_schema_ *schema);
void *rt_get_seen_(rt_seat seat, rt_entity entity, const rt_schema_ *schema);
rt_any_column_ rt_all_(const rt_schema_ *schema);
rt_any_column_ rt_all_seen_(rt_seat seat, const rt_schema_ *schema);
void rt_set_(rt_entity entity, const rt_schema_ *schema, const void *row);
void rt_remove_(rt_entity entity, const rt_schema_ *schema);
void rt_post_(const rt_schema_ *schema, const void *row);
void rt_handle_(const rt_schema_ *schema, bool (*handle)(void *));
rt_any_list_ rt_applied_(const rt_schema_ *schema);
void rt_emit_(const rt_schema_ *schema, void *row);
void rt_emit_secretly_(const rt_schema_ *schema, void *row, Secret secret);
rt_neighbours rt_within_(const rt_schema_ *schema, rt_vec2 centre, float radius, uint32_t count);
