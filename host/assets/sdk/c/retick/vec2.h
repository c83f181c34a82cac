// Points and directions. They give the same bits as the other languages' vectors.

#pragma once

#include <math.h>

// In map units; y grows downwards.
typedef struct {
  float x, y;
} rt_vec2;

// The sum, the way from `b` to `a`, and a multiple.
static inline rt_vec2 rt_plus(rt_vec2 a, rt_vec2 b) { return (rt_vec2){a.x + b.x, a.y + b.y}; }
static inline rt_vec2 rt_minus(rt_vec2 a, rt_vec2 b) { return (rt_vec2){a.x - b.x, a.y - b.y}; }
static inline rt_vec2 rt_times(rt_vec2 v, float factor) { return (rt_vec2){v.x * factor, v.y * factor}; }

// The dot product, the distance from 0, 0, and that between two points.
static inline float rt_dot(rt_vec2 a, rt_vec2 b) { return a.x * b.x + a.y * b.y; }
static inline float rt_length(rt_vec2 v) { return sqrtf(rt_dot(v, v)); }
static inline float rt_distance(rt_vec2 a, rt_vec2 b) { return rt_length(rt_minus(a, b)); }

// The unit vector at an angle, and the angle of a vector, in radians clockwise from the right.
static inline rt_vec2 rt_from_angle(float radians) { return (rt_vec2){cosf(radians), sinf(radians)}; }
static inline float rt_to_angle(rt_vec2 v) { return atan2f(v.y, v.x); }

// The same direction with length 1, or zero if it has none.
static inline rt_vec2 rt_normalize_or_zero(rt_vec2 v) {
  float factor = 1 / rt_length(v);
  return isfinite(factor) && factor > 0 ? rt_times(v, factor) : (rt_vec2){};
}

// The same direction, no longer than `most`.
static inline rt_vec2 rt_clamp_length_max(rt_vec2 v, float most) {
  float length = rt_length(v);
  return rt_dot(v, v) > most * most ? rt_times((rt_vec2){v.x / length, v.y / length}, most) : v;
}
