#include "retick/testing.h"

RT_TEST(it_lands_by_the_foe_after_channelling) {
  rt_entity me = rt_test_actor(0, (rt_vec2){5, 5});
  rt_entity foe = rt_test_actor(1, (rt_vec2){10, 5});
  rt_test_operate(0, "aim", (rt_control_state){.active = true, .at = {9, 5}});
  rt_test_operate(0, "blink", (rt_control_state){.active = true});

  rt_test_run_for(200);
  RT_CHECK(rt_test_applied(Hurt).count == 0);
  rt_test_run_for(200);
  RT_CHECK(rt_test_get(me, Position)->at.x == 9);
  Hurt_list hurts = rt_test_applied(Hurt);
  RT_CHECK(hurts.count == 1 && hurts.items[0].target == foe && hurts.items[0].amount == 40);
}
