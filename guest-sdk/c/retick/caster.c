// The system that runs an ability's casts.

#include "transfer.h"

#ifndef RT_WORLD_SCORING

// The component `ability.CONTROL`, from which pages draw cooldowns and channels. Each pair is a first tick and the
// tick at which it is over, so both outlive a swap of the script.
RT_COMPONENT(RtTimers, "", (uint, cooldown, 2), (uint, channel, 2));

// What an `rt_caster` is the start of.
struct cast {
  rt_caster me;
  struct running *of;
  bool channelling;
  struct cast *next;
};

struct running {
  rt_ability ability;
  rt_schema_ timers;
  // In entity order.
  struct cast *casts;
};

static RtTimers timers(const struct running *of, rt_entity entity) {
  return *((RtTimers *)rt_get_(entity, &of->timers) ?: &(RtTimers){});
}

static void show_channel(struct cast *cast, rt_tick start, rt_tick end) {
  RtTimers changed = timers(cast->of, cast->me.id);
  changed.channel[0] = start, changed.channel[1] = end;
  rt_set_(cast->me.id, &cast->of->timers, &changed);
  cast->channelling = end;
}

static void end_channel(struct cast *cast) {
  if (cast->channelling) show_channel(cast, 0, 0);
}

void rt_start_cooldown(rt_caster *me, uint32_t ms) {
  struct running *of = ((struct cast *)me)->of;
  RtTimers changed = timers(of, me->id);
  changed.cooldown[0] = rt_get_tick(), changed.cooldown[1] = rt_after(ms);
  rt_set_(me->id, &of->timers, &changed);
}

static rt_tick end_of(const rt_caster *me, uint32_t ms) { return me->since + (rt_after(ms) - rt_get_tick()); }

bool rt_waited(const rt_caster *me, uint32_t ms) { return rt_get_tick() >= end_of(me, ms); }

bool rt_channelled(rt_caster *me, uint32_t ms) {
  struct cast *cast = (struct cast *)me;
  if (rt_waited(me, ms)) return end_channel(cast), true;
  if (!cast->channelling) show_channel(cast, me->since, end_of(me, ms));
  return false;
}

void rt_next_phase(rt_caster *me) { end_channel((struct cast *)me), me->phase++, me->since = rt_get_tick(); }

rt_vec2 rt_position(const rt_caster *me) { return (rt_get(me->id, Position) ?: &(Position){})->at; }

rt_vec2 rt_aim(const rt_caster *me) {
  rt_control_state aim = rt_get_control(me->seat, &RT_AIM);
  return aim.active ? rt_minus(aim.at, rt_position(me)) : (rt_vec2){};
}

bool rt_held(const rt_caster *me) { return rt_get_control(me->seat, ((struct cast *)me)->of->ability.control).active; }

rt_entities rt_foes_within(const rt_caster *me, float radius) {
  rt_neighbours bodies = rt_within(Body, rt_position(me), radius);
  rt_entities foes = {rt_passing_(bodies.count * sizeof(rt_entity))};
  RT_EACH(body, bodies) {
    Owner *owner = rt_get(body->entity, Owner);
    if (owner && owner->team != me->owner.team) foes.items[foes.count++] = body->entity;
  }
  return foes;
}

void rt_teleport(const rt_caster *me, rt_vec2 offset) {
  rt_vec2 start = rt_position(me), direction = rt_normalize_or_zero(offset);
  float radius = (rt_get(me->id, Body) ?: &(Body){})->radius;
  rt_hit wall = rt_raycast(start, rt_plus(rt_plus(start, offset), rt_times(direction, radius)));
  if (wall.found) offset = rt_times(direction, fmaxf(wall.distance - radius, 0));
  rt_set(me->id, Position, rt_plus(start, offset));
}

// Ends a cast and takes it out of its list.
static void end(struct cast **link) {
  struct cast *cast = *link;
  end_channel(cast);
  if (cast->of->ability.on_end) cast->of->ability.on_end(&cast->me);
  *link = cast->next;
  free(cast->me.state);
  free(cast);
}

// Ends the casts of lost actors, then runs the others in entity order.
static void run(const rt_query *actors, void *with) {
  struct running *of = with;
  struct cast **link = &of->casts;
  for (size_t nth = 0; *link;) {
    while (nth < actors->count && actors->entities[nth] < (*link)->me.id) nth++;
    if (nth < actors->count && actors->entities[nth] == (*link)->me.id) link = &(*link)->next;
    else end(link);
  }

  link = &of->casts;
  const Owner *owners = rt_rows(actors, Owner);
  for (size_t nth = 0; nth < actors->count; nth++) {
    rt_entity entity = actors->entities[nth];
    if (!*link || (*link)->me.id != entity) {
      if (!rt_get_control(owners[nth].seat, of->ability.control).active) continue;
      if (rt_get_tick() < timers(of, entity).cooldown[1]) continue;
      struct cast *cast = rt_lasting_(sizeof *cast);
      void *state = rt_lasting_(of->ability.state_bytes + 1);
      *cast = (struct cast){{entity, owners[nth].seat, owners[nth], 0, rt_get_tick(), state}, of};
      cast->next = *link, *link = cast;
    }
    if (of->ability.cast(&(*link)->me) == RT_DONE) end(link);
    else link = &(*link)->next;
  }
  if (of->casts && rt_retiring()) {
    while (of->casts) end(&of->casts);
  }
  if (!of->casts) rt_sleep_until_controls_(&of->ability.control, 1);
}

void rt_add_ability_(const rt_ability *ability, rt_access access) {
  struct running *of = rt_lasting_(sizeof *of);
  *of = (struct running){*ability, RtTimers_schema_};
  size_t size = sizeof "ability." + strlen(ability->control->name);
  char *name = rt_lasting_(size);
  snprintf(name, size, "ability.%s", ability->control->name);
  of->timers.name = name;

  rt_add_control(&RT_AIM);
  rt_add_control(ability->control);
  access.query = RT_OF(Actor, Owner);
  rt_add_runner_(ability->control->name, run, of, access, RT_OF(Position, Body), (rt_schema_ *[]){&of->timers, NULL});
}

#endif
