// The game that a variant script offers.

#pragma once

#include "data.h"

// How the seats are divided.
typedef enum : uint8_t { RT_DUEL, RT_TEAMS, RT_FFA } rt_mode;

// A game on offer. It starts with 16 ms frames, rollback, 220 ms of history, resync, the computer taking over from
// players who leave, no drop-in and no ratings.
typedef struct {
  // What its variants have in common, for players who wish for a mod by name.
  const char *mod_name;
  // The name that players see, and one line that tells them what to do.
  const char *title, *about;
  // The names of its maps.
  const char *maps[64];
  // Ability scripts that it needs.
  const char *abilities[32];
  // Words for what sets it apart, which players can ask to have on or off.
  const char *extras[16];
  // The length of a frame, 1 to 250.
  uint32_t frame_ms;
  // How machines keep in step.
  enum : uint8_t { RT_LOCKSTEP, RT_ROLLBACK } net_mode;
  // Whether a peer draws everything as predicted.
  bool predict_all;
  // How far back `rt_get_seen` reaches.
  uint32_t rewind_ms;
  // What happens when machines fall out of step, and when a person leaves.
  enum : uint8_t { RT_RESYNC, RT_ASK } recovery;
  enum : uint8_t { RT_COMPUTER, RT_REMOVE } on_leave;
  // Whether a person may take over a computer seat, and whether results change ratings.
  bool drop_in, ranked;
  // How far apart ratings may be at first, and how much further after each minute in the queue, if `given`.
  struct rt_rating_window_ {
    bool given;
    float start, per_minute;
  } rating_window;
} rt_game;

// A variant script defines this. It may read parameters, and returns NULL, or why they make no game.
const char *game(rt_game *game);

// Adds a way to fill the game, as the number of seats on each team: `rt_add_line_up(RT_TEAMS, 2, 2)`.
#define rt_add_line_up(mode, ...) \
  rt_add_teams(mode, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
// The same, from an array.
void rt_add_teams(rt_mode mode, const uint32_t *seats, size_t teams);
