// The game that a variant script offers.

#pragma once

#include "profile.h"

// How the seats are divided.
typedef enum : uint8_t { RT_DUEL, RT_TEAMS, RT_FFA } rt_mode;

// A person whom the queue would put in a match.
typedef struct {
  // What they bring, without their record.
  rt_profile profile;
  // At first the team that the queue would give them, for even ratings.
  uint32_t team;
} rt_entrant;
typedef RT_LIST(rt_entrant) rt_entrants;
// The number of seats on each team.
typedef RT_LIST(const uint32_t) rt_team_sizes;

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
  // Has the queue ask for the teams of a group that it has matched. It changes each entrant's `team` and returns NULL,
  // or says what the group lacks, for its players to read. The computer takes the seats that are left. A party must
  // stay on one team, unless every team has one seat, and the same question must get the same answer.
  const char *(*divide)(rt_team_sizes teams, rt_entrants entrants);
} rt_game;

// A variant script defines this. It may read parameters, and returns NULL, or why they make no game.
const char *game(rt_game *game);

// Adds a way to fill the game, as the number of seats on each team: `rt_add_line_up(RT_TEAMS, 2, 2)`.
#define rt_add_line_up(mode, ...) \
  rt_add_teams(mode, (uint32_t[]){__VA_ARGS__}, sizeof((uint32_t[]){__VA_ARGS__}) / sizeof(uint32_t))
// The same, from an array.
void rt_add_teams(rt_mode mode, const uint32_t *seats, size_t teams);

// Something that each player picks before a match, such as a class, a role or a deck.
typedef struct {
  // The label is what players read.
  const char *name, *label;
  // The names that can be picked.
  const char *choices[256];
  // The picks of the computer, and of someone who has made none. Everyone picks so many.
  const char *defaults[64];
  // How often one player may pick the same choice. 0 counts as 1.
  uint32_t copies;
} rt_player_option;

// Adds one of at most 8 options to the game: `rt_add_option("role", "Role", {"fighter", "healer"}, {"fighter"})`.
#define rt_add_option(...) rt_add_option_(&(rt_player_option){__VA_ARGS__})
void rt_add_option_(const rt_player_option *option);
