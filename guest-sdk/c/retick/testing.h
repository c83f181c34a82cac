// Unit tests, which `retick test` runs. They may be in any file, and a script's own build leaves them out.
//
// Each test runs on a fresh instance, and has a real match of the project's script and no other. That has two seats on
// teams of their own, 16 ms frames and an empty map of 40 by 40. Nothing moves or loses health unless the script makes
// it. A macro that ends in `...` takes a row's members.

#pragma once

#include "../retick.h"

// Defines a test, as in `RT_TEST(it_heals) { … }`.
#ifdef RT_TESTS
#define RT_TEST(name)                                                                       \
  static void name(void);                                                                   \
  __attribute__((constructor)) static void name##_add_(void) { rt_add_test_(#name, name); } \
  static void name(void)
#else
#define RT_TEST(name) [[maybe_unused]] static void name(void)
#endif

// Fails the test unless the condition holds.
#define RT_CHECK(...) ((__VA_ARGS__) ? (void)0 : rt_panic("this does not hold: %s", #__VA_ARGS__))

// These eight come before the first step.

// Replaces the seats with one person on each of these teams.
void rt_test_seats(const uint32_t *teams, size_t seats);
// Gives a seat to the computer, so that the script can drive it.
void rt_test_computer(rt_seat seat);
// Sets where the random numbers come from.
void rt_test_seed(uint64_t seed);
// Sets a parameter, as in `rt_test_parameter("damage", RT_INTEGER(10))`.
#define rt_test_parameter(name, ...) rt_test_parameter_(name, (struct rt_value_)__VA_ARGS__)
// Sets what a seat's player has picked for an option, as in `rt_test_pick(0, "deck", "imp", "ogre")`. A test match has
// no game, and so no default picks.
#define rt_test_pick(seat, name, ...) rt_test_pick_(seat, name, (const char *[]){__VA_ARGS__, NULL})
// Sets a number in the record of a seat's player.
void rt_test_tally(rt_seat seat, const char *name, int64_t value);
// Adds a wall or a marker to the map.
void rt_test_wall(rt_rect wall);
void rt_test_marker(const char *name, rt_vec2 at);

// Creates an entity without components.
rt_entity rt_test_spawn(void);
// Creates an `Actor` of a seat, with a `Position`, an `Owner` and a `Body` of radius 0.5.
rt_entity rt_test_actor(rt_seat seat, rt_vec2 at);
// Gives an entity a component, whether or not the script declares it, or replaces a singleton.
#define rt_test_set(entity, Type, ...) rt_test_set_(entity, &Type##_schema_, &(Type){__VA_ARGS__})
#define rt_test_set_single(Type, ...) rt_test_set(1, Type, __VA_ARGS__)
// Takes a component from an entity.
#define rt_test_remove(entity, Type) rt_test_remove_(entity, &Type##_schema_)
// Posts an effect for the next frame, as another script would.
#define rt_test_post(Type, ...) rt_test_post_(&Type##_schema_, &(Type){__VA_ARGS__})
// Operates the control of this name. A press or a drag lasts for one frame, and the others until they are changed.
void rt_test_operate(rt_seat seat, const char *control, rt_control_state state);

// Runs one frame, or as many as it takes for so many milliseconds to pass.
void rt_test_step(void);
void rt_test_run_for(uint32_t ms);

// The frame that the next step will run.
rt_tick rt_test_tick(void);
// Whether an entity exists.
bool rt_test_exists(rt_entity entity);
// A copy of an entity's component or of a singleton, or NULL.
#define rt_test_get(entity, Type) ((Type *)rt_test_get_(entity, &Type##_schema_))
#define rt_test_single(Type) rt_test_get(1, Type)
// Every entity that has a component, as a `TYPE_column`.
#define rt_test_all(Type) RT_AS_(Type##_column, rt_test_all_(&Type##_schema_))
// All that has been applied of an effect, or emitted of an event, since the match began, as a `TYPE_list`.
#define rt_test_applied(Type) RT_AS_(Type##_list, rt_test_applied_(&Type##_schema_))
#define rt_test_events(Type) RT_AS_(Type##_list, rt_test_events_(&Type##_schema_))

// Every line that the script has logged.
typedef struct {
  const char *text;
  size_t length;
} rt_line;
typedef RT_LIST(rt_line) rt_lines;
rt_lines rt_test_log(void);

// What the script last reported.
float rt_test_progress(void);

// Each team's rank, or no items if the script has not ended the match.
typedef RT_LIST(uint32_t) rt_ranks;
rt_ranks rt_test_ranks(void);

// The rest of this file is the SDK's own.

void rt_add_test_(const char *name, void (*test)(void));
void rt_test_pick_(rt_seat seat, const char *name, const char *const *picks);
void rt_test_parameter_(const char *name, struct rt_value_ value);
void rt_test_set_(rt_entity entity, const rt_schema_ *schema, const void *row);
void rt_test_remove_(rt_entity entity, const rt_schema_ *schema);
void rt_test_post_(const rt_schema_ *schema, const void *row);
void *rt_test_get_(rt_entity entity, const rt_schema_ *schema);
rt_any_column_ rt_test_all_(const rt_schema_ *schema);
rt_any_list_ rt_test_applied_(const rt_schema_ *schema);
rt_any_list_ rt_test_events_(const rt_schema_ *schema);
