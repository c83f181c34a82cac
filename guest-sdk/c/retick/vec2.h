// Points and directions. They give the same bits as the other languages' vectors.

#pragma once

#include <math.h>

// In map units; y grows downwards.
typedef struct {
  float x, y;
} rt_vec2;

static inline rt_vec2 rt_add(rt_vec2 a, rt_vec2 b) { return (rt_vec2){a.x + b.x, a.y + b.y}; }
static inline rt_vec2 rt_sub(rt_vec2 a, rt_vec2 b) { return (rt_vec2){a.x - b.x, a.y - b.y}; }
static inline rt_vec2 rt_scale(rt_vec2 v, float factor) { return (rt_vec2){v.x * factor, v.y * factor}; }
static inline float rt_dot(rt_vec2 a, rt_vec2 b) { return a.x * b.x + a.y * b.y; }
static inline float rt_length(rt_vec2 v) { return sqrtf(rt_dot(v, v)); }
static inline float rt_distance(rt_vec2 a, rt_vec2 b) { return rt_length(rt_sub(a, b)); }

// The same direction with length 1, or zero if it has none.
static inline rt_vec2 rt_normalized(rt_vec2 v) {
  float factor = 1 / rt_length(v);
  return isfinite(factor) && factor > 0 ? rt_scale(v, factor) : (rt_vec2){};
}

// The same direction, no longer than `most`.
static inline rt_vec2 rt_clamp_length(rt_vec2 v, float most) {
  float length = rt_length(v);
  return rt_dot(v, v) > most * most ? rt_scale((rt_vec2){v.x / length, v.y / length}, most) : v;
}
