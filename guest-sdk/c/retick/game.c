// The exports that the worlds `variant` and `matchmaker` add.

#include "abi.h"

#ifdef RT_WORLD_VARIANT

static list line_ups, options;
static rt_game own;

void rt_add_teams(rt_mode mode, const uint32_t *seats, size_t teams) {
  struct {
    rt_mode mode;
    list teams;
  } *line_up = rt_append_(&line_ups, sizeof *line_up);
  line_up->mode = mode;
  line_up->teams = (list){memcpy(rt_lasting_(4 * teams + 1), seats, 4 * teams), teams};
}

void rt_add_option_(const rt_player_option *option) {
  struct record {
    list name, label, choices, defaults;
    uint32_t copies;
  } *record = rt_append_(&options, sizeof *record);
  *record = (struct record){
      .name = string(option->name),
      .label = string(option->label),
      .choices = rt_strings_(option->choices, LENGTH(option->choices)),
      .defaults = rt_strings_(option->defaults, LENGTH(option->defaults)),
      .copies = option->copies ?: 1,
  };
}

// Has the script fill in `own`. It gives NULL, or why the parameters make no game.
static const char *ask_for_game(const struct rt_value_ *parameters) {
  rt_start_();
  rt_given_ = parameters;
  line_ups.count = options.count = 0;
  own = (rt_game){.frame_ms = 16, .net_mode = RT_ROLLBACK, .rewind_ms = 220};
  return game(&own);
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
  const char *why = ask_for_game(parameters);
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

// The host's own copy is in passing memory, which each `divide` uses again.
static const struct rt_value_ *lasting_copy(const struct rt_value_ *parameters, size_t count) {
  struct rt_value_ *copy = rt_lasting_(count * sizeof *copy + 1), text = RT_TEXT("");
  for (size_t nth = 0; nth < count; nth++) {
    copy[nth] = parameters[nth];
    if (copy[nth].tag == text.tag) copy[nth].text.chars = strndup(copy[nth].text.chars, copy[nth].text.length);
  }
  return copy;
}

EXPORT("matchmaking", "get-terms") void *rt_get_terms(const struct rt_value_ *parameters, size_t count) {
  static struct terms {
    list options;
    bool divides;
  } terms;
  const char *why = ask_for_game(lasting_copy(parameters, count));
  if (why) FAIL("%s", why);
  terms = (struct terms){options, own.divide};
  rt_end_call_();
  return &terms;
}

EXPORT("matchmaking", "divide")
void *rt_divide(const uint32_t *seats, size_t team_count, rt_entrant *entrants, size_t count) {
  static struct answer {
    bool refused;
    list teams_or_lack;
  } answer;
  const char *lack = own.divide((rt_team_sizes){seats, team_count}, (rt_entrants){entrants, count});
  uint32_t *teams = rt_passing_(count * sizeof *teams + 1);
  for (size_t nth = 0; nth < count; nth++) teams[nth] = entrants[nth].team;
  answer = (struct answer){lack, lack ? string(lack) : (list){teams, count}};
  rt_end_call_();
  return &answer;
}

#endif
