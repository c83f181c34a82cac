// Abilities: functions that are called in every frame of a cast, until they say that it is done.

#pragma once

#include "common.h"

// The entity that casts an ability.
typedef struct {
  rt_entity id;
  rt_seat seat;
  // Its seat and team, to put on what it creates.
  Owner owner;
  // Counts `rt_next_phase` from 0, with the tick on which this phase began.
  uint32_t phase;
  rt_tick since;
  // The cast's own `state_bytes`, which start as zeros.
  void *state;
} rt_caster;

// Whether a cast is over, or is to be called again in the next frame.
typedef enum { RT_DONE, RT_AGAIN } rt_step;

// An ability, for `rt_add_ability`.
typedef struct {
  // Starts for each `Actor` whose seat operates the control while it is neither casting it nor cooling down.
  rt_control *control;
  // Called in every frame of a cast.
  rt_step (*cast)(rt_caster *me);
  // Runs however a cast ends: also if the entity is destroyed or stops being an actor, and before a live swap.
  void (*on_end)(rt_caster *me);
  // The size of each cast's `state`.
  size_t state_bytes;
} rt_ability;

typedef RT_LIST(rt_entity) rt_entities;

// Adds an ability: a system that is named after its control. It may read `Position`, `Owner`, `Body` and `Actor`,
// and the rest are the members of `rt_access`.
//
//   static const rt_ability DASH = {&DASH_KEY, dash};
//   rt_add_ability(&DASH, .writes = RT_OF(Velocity));
#define rt_add_ability(ability, ...) rt_add_ability_(ability, (rt_access){__VA_ARGS__})

// Whether this phase has lasted so many milliseconds.
bool rt_waited(const rt_caster *me, uint32_t ms);
// The same, and shows players the progress meanwhile.
bool rt_channelled(rt_caster *me, uint32_t ms);
// Adds 1 to `phase`, which ends a channel and starts the time anew.
void rt_next_phase(rt_caster *me);
// Keeps the ability from being cast again for so many milliseconds, from now.
void rt_start_cooldown(rt_caster *me, uint32_t ms);

// Where it is.
rt_vec2 rt_position(const rt_caster *me);
// The way from it to the point that its player aims at now.
rt_vec2 rt_aim(const rt_caster *me);
// Whether the ability's control is active in this frame.
bool rt_held(const rt_caster *me);
// The bodies of other teams within `radius` of it, nearest first.
rt_entities rt_foes_within(const rt_caster *me, float radius);
// Moves it by `offset`, or until it meets a wall. The ability must write `Position`.
void rt_teleport(const rt_caster *me, rt_vec2 offset);

void rt_add_ability_(const rt_ability *ability, rt_access access);
