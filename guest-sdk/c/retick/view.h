// What players see and hear. Components are drawn for as long as they exist, at the entity's position and by rising
// layer; events play once. Sizes are in map units, angles in radians and colours 0xRRGGBBAA.

#pragma once

#include "data.h"

// An opaque colour from 0xRRGGBB. The colour 0 is transparent, and draws nothing.
#define RT_RGB(rgb) ((uint32_t)(rgb) << 8 | 0xff)
// The same with an opacity from 0 to 1.
#define RT_RGBA(rgb, opacity) ((uint32_t)(rgb) << 8 | (uint8_t)(__builtin_fminf(__builtin_fmaxf(opacity, 0), 1) * 255))

// Whom an event reaches: everyone if its `only` is left out, or one seat with `.only = RT_ONLY(seat)`.
typedef struct {
  uint32_t seat_plus_one_;
} rt_audience;
#define RT_ONLY(seat) ((rt_audience){(seat) + 1})
#define RT_TYPE_audience_ rt_audience
#define RT_KIND_audience_ RT_INT_

// The number by which rows refer to a file of `rt_add_asset`.
uint32_t rt_asset(const char *file_name);

#include "view_rows.h"
