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

// The `form` of a `Shape`, and the `place` of a `Hud`.
enum { RT_CIRCLE, RT_RECT, RT_TRIANGLE, RT_DIAMOND, RT_CROSS };
enum { RT_TOP, RT_BOARD, RT_BOTTOM, RT_CENTRE };

// A filled or outlined shape.
RT_COMPONENT(Shape, "view.shape", (uint, form), (vec2, size), (float, angle), (uint, fill), (uint, stroke),
             (float, glow), (int, layer));
// An image.
RT_COMPONENT(Sprite, "view.sprite", (uint, image), (vec2, size), (float, angle), (uint, tint), (int, layer));
// A line from the entity to a point, or to `target` if that is set.
RT_COMPONENT(Line, "view.line", (vec2, to), (entity, target), (float, width), (uint, colour), (int, layer));
// Text on the map.
RT_COMPONENT(Label, "view.label", (text, text, 32), (vec2, offset), (float, size), (uint, colour));
// A gauge on the map.
RT_COMPONENT(Bar, "view.bar", (float, fraction), (vec2, offset), (float, width), (uint, colour));
// Draws this entity at another one's position.
RT_COMPONENT(Attach, "view.attach", (entity, to), (vec2, offset));
// Marks the entity that its owner's page centres on, with how much of the map to show, or 0 for all.
RT_COMPONENT(Focus, "view.focus", (float, width));
// A value on the screen. Its entity needs no position.
RT_COMPONENT(Hud, "view.hud", (uint, place), (int, order), (text, label, 32), (text, value, 32), (float, fraction),
             (uint, colour));
// Shows this entity to one seat alone.
RT_COMPONENT(Only, "view.only", (uint, seat));
// The colours of the map.
RT_SINGLETON(Theme, "view.theme", (uint, floor), (uint, grid), (uint, wall), (uint, edge));

// Plays a sound.
RT_EVENT(Sound, "view.sound", (uint, sound), (vec2, at), (float, volume), (audience, only));
// Shows a line that fades.
RT_EVENT(Beam, "view.beam", (vec2, from), (vec2, to), (float, width), (uint, colour), (uint, millis));
// Shows a ring that spreads and fades, with sparks.
RT_EVENT(Burst, "view.burst", (vec2, at), (float, radius), (uint, colour), (uint, sparks), (uint, millis));
// Shows text that rises from a point and fades.
RT_EVENT(Popup, "view.popup", (vec2, at), (text, text, 16), (uint, colour));
// Adds a line to the list of messages.
RT_EVENT(Notice, "view.notice", (text, text, 96), (uint, colour), (audience, only));
// Shakes the screen.
RT_EVENT(Shake, "view.shake", (float, strength), (audience, only));
