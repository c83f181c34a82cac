// What players bring to a match.

#pragma once

#include "data.h"

// One of the names that a player has picked for an option.
typedef struct {
  const char *name;
  size_t name_length;
} rt_pick;
typedef RT_LIST(rt_pick) rt_pick_list;

// What a player has brought. Every machine that runs the match knows all of it.
typedef struct {
  RT_LIST(struct rt_selection_) options_;
  // Their rating in this mod, if they came through the queue. A newcomer's is 25.
  bool has_rating;
  float rating;
  // A number that those who queued together have in common.
  bool has_party;
  uint32_t party;
  RT_LIST(struct rt_tally_) tallies_;
} rt_profile;

// What the latest player to take a seat has brought.
const rt_profile *rt_get_profile(rt_seat seat);
// Their first pick for an option, or "" if the game has no such option.
const char *rt_option(const rt_profile *profile, const char *name);
// All their picks for an option.
rt_pick_list rt_picks(const rt_profile *profile, const char *name);
// A number of their record, as it was when they took the seat. One that it lacks counts as 0.
int64_t rt_tally(const rt_profile *profile, const char *name);
