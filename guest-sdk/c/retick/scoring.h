// Scoring scripts: what players can wish for, and how far a game grants each wish.

#pragma once

#include "game.h"

// A word that describes a map.
typedef struct {
  const char *name;
  size_t name_length;
} rt_tag;

// A game that the queue could start.
typedef struct {
  const char *variant_name;
  size_t variant_name_length;
  const char *mod_name;
  size_t mod_name_length;
  rt_mode mode;
  uint32_t players;
  const char *map_name;
  size_t map_name_length;
  // In lower case.
  RT_LIST(rt_tag) map_tags;
} rt_candidate;

// What a wish says besides the attribute's name.
typedef enum : uint8_t { RT_NO_OPERAND, RT_NUMBER_OPERAND, RT_MAP_OPERAND, RT_MOD_OPERAND } rt_operand;

// The rest of a wish, in the form that its attribute asks for.
typedef struct {
  // For `RT_NUMBER_OPERAND`.
  enum { RT_LESS, RT_AT_MOST, RT_EQUAL, RT_AT_LEAST, RT_GREATER } comparison;
  double number;
  // For a map or a mod.
  const char *name;
} rt_wish;

// A scoring script defines this, and adds its attributes in it.
void attributes(void);

// Adds something about a game that players can wish for. `rate` says how far a game grants the wish, from 0 to 1.
void rt_add_attribute(const char *name, const char *about, rt_operand operand,
                      float (*rate)(const rt_candidate *game, const rt_wish *wish));

// Whether a game's number relates to the wished one as the wish says.
bool rt_holds(const rt_wish *wish, double actual);
