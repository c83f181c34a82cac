// King of the hill: whoever is nearest to the middle scores, and the first to the goal wins.

#include <retick.h>
#include <stdio.h>

static rt_parameter GOAL = {"goal", "Frames on the hill that win", RT_INTEGER(600), .range = {1, 100000}};
static const float HILL = 3, SPEED = 7;
static const uint32_t COLOURS[4] = {0x4fc3f7, 0xff8a65, 0xaed581, 0xffd54f};

RT_COMPONENT(Score, "blink.score", (uint, points));

const char *game(rt_game *offer) {
  offer->mod_name = "blink";
  offer->title = "Blink";
  offer->about = "Stay nearest to the middle.";
  offer->maps[0] = "blink";
  rt_add_line_up(RT_DUEL, 1, 1);
  rt_add_line_up(RT_FFA, 1, 1, 1, 1);
  return NULL;
}

static rt_vec2 middle(void) { return rt_times(rt_get_map()->size, 0.5); }

static void enter(const rt_query *) {
  rt_entity hill = rt_spawn();
  rt_set(hill, Position, .at = middle());
  rt_set(hill, Shape, .size = {2 * HILL, 2 * HILL}, .stroke = RT_RGB(0xffffff), .layer = -1);
  rt_roster players = rt_players();
  for (rt_seat seat = 0; seat < players.count; seat++) {
    rt_entity pawn = rt_spawn();
    rt_set(pawn, Position, .at = rt_get_map()->starts.items[seat]);
    rt_set(pawn, Owner, .seat = seat, .team = players.items[seat].team);
    rt_set(pawn, Actor);
    rt_set(pawn, Body, .radius = 0.5);
    rt_set(pawn, Score);
    rt_set(pawn, Shape, .size = {1, 1}, .fill = RT_RGB(COLOURS[seat]));
    Hud hud = {.place = RT_BOARD, .colour = RT_RGB(COLOURS[seat])};
    snprintf(hud.label, sizeof hud.label, "%s", players.items[seat].name);
    rt_store(pawn, Hud, &hud);
  }
}

// Heads for somewhere on the hill. Driving a person's seat does nothing.
static void bots(const rt_query *pawns) {
  for (size_t nth = 0; nth < pawns->count; nth++) {
    float x = rt_random_between(-HILL, HILL), y = rt_random_between(-HILL, HILL);
    rt_vec2 way = rt_minus(rt_plus(middle(), (rt_vec2){x, y}), rt_rows(pawns, Position)[nth].at);
    rt_control_state stick = {.active = true, .at = rt_normalize_or_zero(way)};
    rt_drive(rt_rows(pawns, Owner)[nth].seat, &RT_MOVE, stick);
  }
}

static void walk(const rt_query *pawns) {
  Position *positions = rt_rows(pawns, Position);
  for (size_t nth = 0; nth < pawns->count; nth++) {
    rt_vec2 stick = rt_get_control(rt_rows(pawns, Owner)[nth].seat, &RT_MOVE).at;
    rt_vec2 to = rt_plus(positions[nth].at, rt_times(rt_times(stick, SPEED), rt_dt()));
    if (!rt_raycast(positions[nth].at, to).found) positions[nth].at = to;
  }
}

static void score(const rt_query *pawns) {
  rt_neighbours king = rt_nearest(Score, middle(), HILL, 1);
  Score *scores = rt_rows(pawns, Score);
  Hud *huds = rt_rows(pawns, Hud);
  uint32_t best = 0, ranks[4];
  for (size_t nth = 0; nth < pawns->count; nth++) {
    if (king.count && king.items[0].entity == pawns->entities[nth]) scores[nth].points++;
    snprintf(huds[nth].value, sizeof huds[nth].value, "%u", scores[nth].points);
    if (scores[nth].points > best) best = scores[nth].points;
  }
  rt_progress((float)best / rt_integer(&GOAL));
  for (size_t nth = 0; nth < pawns->count; nth++) ranks[nth] = scores[nth].points < best;
  if (best >= rt_integer(&GOAL)) rt_finish(ranks, pawns->count);
}

void rules(void) {
  rt_add_control(&RT_MOVE);
  rt_add_parameter(&GOAL);
  rt_add_system("enter", enter, .stage = RT_SETUP, .spawns = RT_OF(Position, Owner, Actor, Body, Score, Shape, Hud));
  rt_add_system("bots", bots, .query = RT_OF(Position, Owner), .drives = true);
  rt_add_system("walk", walk, .stage = RT_MOTION, .query = RT_OF(Position, Owner), .writes = RT_OF(Position));
  rt_add_system("score", score, .stage = RT_REACT, .query = RT_OF(Score, Hud), .reads = RT_OF(Position),
                .writes = RT_OF(Score, Hud), .referees = true);
}
