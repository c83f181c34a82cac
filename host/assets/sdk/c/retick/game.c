// The export that the `variant` world adds.

#include "abi.h"

#ifdef RT_WORLD_VARIANT

static list line_ups;

void rt_add_teams(rt_mode mode, const uint32_t *seats, size_t teams) {
  struct {
    rt_mode mode;
    list teams;
  } *line_up = rt_append_(&line_ups, sizeof *line_up);
  line_up->mode = mode;
  line_up->teams = (list){memcpy(rt_lasting_(4 * teams + 1), seats, 4 * teams), teams};
}

EXPORT("definition", "define") void *rt_define(const struct rt_value_ *parameters, size_t) {
  static struct {
    bool refused;
    union {
      list why;
      struct offer {
        list title, about, mod_name, line_ups, maps, abilities;
        uint32_t frame_ms;
        uint8_t net_mode;
        bool predict_all;
        uint32_t rewind_ms;
        uint8_t recovery, leave_policy;
        bool drop_in, ranked;
        list extras;
        struct rt_rating_window_ rating_window;
      } game;
    };
  } result;
  rt_start_();
  rt_given_ = parameters;
  line_ups.count = 0;
  rt_game own = {.frame_ms = 16, .net_mode = RT_ROLLBACK, .rewind_ms = 220};
  const char *why = game(&own);
  result.refused = why;
  if (why) return result.why = string(why), &result;
  result.game = (struct offer){
      .title = string(own.title),
      .about = string(own.about),
      .mod_name = string(own.mod_name),
      .line_ups = line_ups,
      .maps = rt_strings_(own.maps, LENGTH(own.maps)),
      .abilities = rt_strings_(own.abilities, LENGTH(own.abilities)),
      .frame_ms = own.frame_ms,
      .net_mode = own.net_mode,
      .predict_all = own.predict_all,
      .rewind_ms = own.rewind_ms,
      .recovery = own.recovery,
      .leave_policy = own.on_leave,
      .drop_in = own.drop_in,
      .ranked = own.ranked,
      .extras = rt_strings_(own.extras, LENGTH(own.extras)),
      .rating_window = own.rating_window,
  };
  return &result;
}

#endif
