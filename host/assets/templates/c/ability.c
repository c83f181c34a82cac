// Blink strike: channel, jump towards the aim, and hurt the foes at the far end.

#include <retick.h>

// The game's own components, effects and controls.
#include "game.h"

static rt_control KEY = {"blink", RT_PRESS, .label = "Blink", .keys = {"KeyF"}};
static rt_parameter DAMAGE = {"damage", "What each foe loses", RT_INTEGER(40), .range = {0, 1000}};

// It is called in every frame of a cast.
static rt_step strike(rt_caster *me) {
  if (!rt_channelled(me, 300)) return RT_AGAIN;
  rt_teleport(me, rt_clamp_length_max(rt_aim(me), 6));
  RT_EACH(foe, rt_foes_within(me, 2)) {
    rt_post(Hurt, .source = me->id, .target = *foe, .amount = rt_integer(&DAMAGE));
  }
  rt_emit(Burst, .at = rt_position(me), .radius = 2, .colour = RT_RGB(0xb388ff), .sparks = 12, .millis = 300);
  rt_start_cooldown(me, 2000);
  return RT_DONE;
}

static const rt_ability STRIKE = {&KEY, strike};

void rules(void) {
  rt_add_parameter(&DAMAGE);
  rt_add_ability(&STRIKE, .writes = RT_OF(Position), .posts = RT_OF(Hurt));
}
