#include "retick/testing.h"

RT_TEST(a_player_who_walks_to_the_hill_alone_wins) {
  rt_test_parameter("goal", RT_INTEGER(10));
  rt_test_computer(1);
  rt_test_run_for(5000);
  rt_ranks ranks = rt_test_ranks();
  RT_CHECK(ranks.count == 2 && ranks.items[0] == 1 && ranks.items[1] == 0);
}
