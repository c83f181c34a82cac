// The import `profiles`.

#include "abi.h"

#ifndef RT_WORLD_SCORING

struct rt_selection_ {
  list name;
  rt_pick_list picks;
};

struct rt_tally_ {
  list name;
  int64_t value;
};

IMPORT("profiles", "get-profile") void rt_host_get_profile(rt_seat, rt_profile *);

const rt_profile *rt_get_profile(rt_seat seat) {
  rt_profile *profile = rt_passing_(sizeof *profile);
  rt_host_get_profile(seat, profile);
  return profile;
}

const char *rt_option(const rt_profile *profile, const char *name) {
  rt_pick_list picks = rt_picks(profile, name);
  return picks.count ? picks.items[0].name : "";
}

rt_pick_list rt_picks(const rt_profile *profile, const char *name) {
  RT_EACH(selection, profile->options_) {
    if (!strcmp(selection->name.items, name)) return selection->picks;
  }
  return (rt_pick_list){};
}

int64_t rt_tally(const rt_profile *profile, const char *name) {
  RT_EACH(tally, profile->tallies_) {
    if (!strcmp(tally->name.items, name)) return tally->value;
  }
  return 0;
}

#endif
