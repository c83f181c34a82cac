// Does what tour.rs does.

#include <retick.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "odd.h"

static rt_control ZAP = {"zap", RT_HOLD, "Zap", {"KeyZ", "MouseLeft"}};
static rt_parameter TRICK = {"trick", "What to do on tick 10", RT_TEXT("")};
static rt_parameter REACH = {"reach", "How far", RT_NUMBER(20.5), .range = {1, 50}};
static rt_parameter LOUD = {"loud", "Whether to log", RT_FLAG(true)};

RT_STATE(Diary, (uint, zaps));
static Diary diary;

static rt_step zap(rt_caster *me) {
  rt_entity *line = me->state;
  if (me->phase == 0) {
    rt_set(*line = rt_spawn(), Line, .to = rt_aim(me), .target = me->id, .layer = -2);
    return rt_next_phase(me), RT_AGAIN;
  }
  if (me->phase == 1) rt_next_phase(me);
  if (me->phase == 2 && rt_waited(me, 40)) rt_next_phase(me);
  if (me->phase == 3 && !rt_held(me)) rt_next_phase(me);
  if (me->phase == 3 && rt_channelled(me, 200)) {
    diary.zaps++;
    RT_EACH(target, rt_foes_within(me, rt_number(&REACH))) {
      rt_post(Hurt, me->id, *target, rt_random_below(8));
      rt_post(OddCrack, me->id);
    }
    rt_next_phase(me);
  }
  if (me->phase < 4 || rt_get_tick() % 8) return RT_AGAIN;
  rt_start_cooldown(me, 100);
  return RT_DONE;
}

static void end_zap(rt_caster *me) { rt_despawn(*(rt_entity *)me->state); }
static bool halve(Hurt *hurt) { return hurt->amount /= 2; }
static void armour(const rt_query *) { rt_handle(Hurt, halve); }

static void stun(const rt_query *pawns) {
  for (const rt_entity *pawn = pawns->entities; pawn < pawns->entities + pawns->count; pawn++) {
    if (!rt_has(*pawn, Actor) && rt_random_chance(0.2)) rt_set(*pawn, Actor);
  }
  RT_EACH(hurt, rt_applied(Hurt)) {
    if (hurt->amount == 3) rt_remove(hurt->target, Actor);
  }
}

static void show(const rt_query *) {
  rt_control_state lasso = rt_get_control(0, &ODD_LASSO);
  if (!lasso.active) return;
  Odd3dThing_column old = rt_all(Odd3dThing);
  for (size_t nth = 0; nth < old.count; nth++) rt_despawn(old.entities[nth]);
  Position_column seen = rt_all_seen(0, Position);
  rt_entity pawn = seen.entities[1], thing = rt_spawn();
  rt_hit wall = rt_raycast(lasso.origin, rt_plus(lasso.origin, (rt_vec2){100, 0}));
  uint32_t bell = rt_asset("arena-hit.wav");
  Label label = {.offset = wall.at};
  char text[64];
  snprintf(text, sizeof text, "%s €€€€€€€€€", rt_get_map()->name);
  memcpy(label.text, text, sizeof label.text);

  Odd3dThing fresh = rt_defaults(Odd3dThing);
  rt_store(thing, Odd3dThing, &fresh);
  rt_set(thing, Velocity, rt_plus(rt_minus(seen.rows[1].at, rt_get_seen(1, pawn, Position)->at), wall.normal));
  rt_set(thing, Sprite, .image = bell, .size = rt_get_map()->walls.items[1].max, .angle = wall.distance,
         .tint = RT_RGBA(0x102030, 1.5), .layer = 3);
  rt_store(thing, Label, &label);
  rt_set(thing, Bar, .fraction = rt_dt(), .colour = RT_RGBA(0xffffff, 0.5));
  rt_set(thing, Attach, pawn, lasso.at);
  rt_set(thing, Focus, rt_single(ArenaShape)->cracks);
  rt_set(thing, Only, 1);
  rt_set_single(Theme, .floor = diary.zaps);
  rt_emit(OddPing, rt_after(17));
  rt_emit(Sound, .sound = bell);
  rt_emit(Notice, .text = "né", .only = RT_ONLY(1));
  rt_emit(Beam, .from = lasso.origin, .colour = RT_RGBA(0x102030, -0.5));
  if (rt_flag(&LOUD) && rt_exists(thing)) rt_log_info("%s lassoes on %u", rt_players().items[0].name, rt_get_tick());
}

static void trick(const rt_query *) {
  const char *trick = rt_get_tick() == 10 ? rt_text(&TRICK) : "";
  if (!strcmp(trick, "throw")) rt_panic("no %s", "luck");
  if (!strcmp(trick, "undeclared")) rt_get(0, Fighter);
  if (!strcmp(trick, "confused")) rt_emit(Hurt);
  if (!strcmp(trick, "single")) rt_single(Position);
  if (!strcmp(trick, "sleep")) sleep(1);
  if (!strcmp(trick, "platform")) {
    struct timespec now;
    uint32_t bits;
    timespec_get(&now, TIME_UTC), getentropy(&bits, sizeof bits);
    int year = 1900 + gmtime(&now.tv_sec)->tm_year;
    printf("%lld %d %ld\n", now.tv_sec * 1000 + now.tv_nsec / 1000000, year, now.tv_nsec / 1000000);
    fprintf(stderr, "%u %d", bits, !fopen("notes.txt", "r"));
  }
}

static void shake(const rt_query *) { rt_emit(Shake); }

void tour(void) {
  static const rt_ability ZAPPING = {&ZAP, zap, end_zap, sizeof(rt_entity)};
  rt_add_parameter(&TRICK), rt_add_parameter(&REACH), rt_add_parameter(&LOUD);
  rt_add_asset("arena-hit.wav"), rt_add_control(&ODD_LASSO), rt_add_event(OddPing);
  rt_keep(Diary, diary);
  rt_add_ability(&ZAPPING, .posts = RT_OF(Hurt, OddCrack), .spawns = RT_OF(Line), .despawns = true);
  rt_add_system("armour", armour, .adjusts = RT_OF(Hurt));
  rt_add_system("stun", stun, .stage = RT_REACT, .after = {"odd.count"}, .query = RT_OF(Owner),
                .observes = RT_OF(Hurt), .writes = RT_OF(Actor));
  rt_add_system("show", show, .stage = RT_SHOW, .rewinds = RT_OF(Position), .reads = RT_OF(ArenaShape),
                .spawns = RT_OF(Odd3dThing, Velocity, Sprite, Label, Bar, Attach, Focus, Only, Theme),
                .despawns = true);
  rt_add_system("trick", trick);
  rt_add_system("rows", shake, .query = RT_OF(Line), .needs_rows = true);
  rt_add_system("effects", shake, .observes = RT_OF(Hurt), .needs_effects = true);
  rt_add_system("controls", shake, .needs_controls = {&ZAP, &ODD_LASSO});
}
