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
        struct rt_rating_window rating_window;
      } game;
    };
  } result;
  rt_start_();
  rt_given_ = parameters;
  line_ups.count = 0;
  rt_game game = {.frame_ms = 16, .net_mode = RT_ROLLBACK, .rewind_ms = 220};
  const char *why = define_game(&game);
  result.refused = why;
  if (why) return result.why = string(why), &result;
  result.game = (struct offer){
      .title = string(game.title),
      .about = string(game.about),
      .mod_name = string(game.mod_name),
      .line_ups = line_ups,
      .maps = rt_strings_(game.maps, LENGTH(game.maps)),
      .abilities = rt_strings_(game.abilities, LENGTH(game.abilities)),
      .frame_ms = game.frame_ms,
      .net_mode = game.net_mode,
      .predict_all = game.predict_all,
      .rewind_ms = game.rewind_ms,
      .recovery = game.recovery,
      .leave_policy = game.leave_policy,
      .drop_in = game.drop_in,
      .ranked = game.ranked,
      .extras = rt_strings_(game.extras, LENGTH(game.extras)),
      .rating_window = game.rating_window,
  };
  return &result;
}

#endif
