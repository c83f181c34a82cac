// More things that players can wish for in the queue, beside the built-in ones. Here is one of each kind.

#include <retick.h>
#include <strings.h>

static float duel(const rt_candidate *game, const rt_wish *) { return game->mode == RT_DUEL; }
static float crowd(const rt_candidate *game, const rt_wish *) { return game->players / 8.0f; }
static float count(const rt_candidate *game, const rt_wish *wish) { return rt_holds(wish, game->players); }
static float map(const rt_candidate *game, const rt_wish *wish) { return !strcasecmp(game->map_name, wish->name); }
static float mod(const rt_candidate *game, const rt_wish *wish) { return !strcasecmp(game->mod_name, wish->name); }

static float small(const rt_candidate *game, const rt_wish *) {
  RT_EACH(tag, game->map_tags) {
    if (!strcasecmp(tag->name, "small")) return 1;
  }
  return 0;
}

void attributes(void) {
  rt_add_attribute("duel", "One against one", RT_NO_OPERAND, duel);
  rt_add_attribute("crowd", "The more players, the better", RT_NO_OPERAND, crowd);
  rt_add_attribute("close quarters", "A small map", RT_NO_OPERAND, small);
  rt_add_attribute("seats", "How many play", RT_NUMBER_OPERAND, count);
  rt_add_attribute("place", "A particular map", RT_MAP_OPERAND, map);
  rt_add_attribute("rules", "A particular game", RT_MOD_OPERAND, mod);
}
