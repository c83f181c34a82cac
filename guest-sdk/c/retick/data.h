// Typed data. A row is a struct of 32-bit words, just as the host stores it.
//
//   RT_COMPONENT(Chilled, "frost.chilled", (uint, until), (float, slow), (text, motto, 32));
//
// A field is `(TYPE, NAME)`, or `(TYPE, NAME, LENGTH)` for an array. The types are `int`, `uint`, `float`, `flag`,
// `entity`, `vec2`, `set` and `text`, whose length is in bytes and a multiple of 4. A field's shared name has `-` for
// `_`. Scripts that use one name share the data, so give private ones a prefix.

#pragma once

#include <stddef.h>
#include <stdint.h>

#include "vec2.h"

// A thing in the match. 0 is none.
typedef uint32_t rt_entity;
// A player's place in the match, counted from 0.
typedef uint32_t rt_seat;
// A frame of the match, counted from 0.
typedef uint32_t rt_tick;
// Some of the numbers from 0 to 63, such as seats or teams, with a bit for each: `RT_BIT(0) | RT_BIT(seat)`. It is
// aligned like a word, as a row has no gaps.
typedef uint64_t rt_small_set __attribute__((aligned(4)));
#define RT_BIT(number) ((uint64_t)1 << (number))

// Each of these also defines the types for many rows: `TYPE_list`, with `items` and `count`, and `TYPE_column`, with
// `entities`, `rows` and `count`.

// Data that entities carry.
#define RT_COMPONENT(Type, name, ...) RT_ROW_(Type, name, RT_COMPONENT_, __VA_ARGS__)
// A component that exists exactly once. See `rt_single`.
#define RT_SINGLETON(Type, name, ...) RT_ROW_(Type, name, RT_SINGLETON_, __VA_ARGS__)
// A change that any system may post and that one system resolves. Its first field is `(entity, source)`.
#define RT_EFFECT(Type, name, ...) RT_ROW_(Type, name, RT_EFFECT_, __VA_ARGS__)
// Something to show or play once, which has no bearing on the match.
#define RT_EVENT(Type, name, ...) RT_ROW_(Type, name, RT_EVENT_, __VA_ARGS__)
// Private state, for `rt_keep`.
#define RT_STATE(Type, ...) RT_ROW_(Type, #Type, RT_STATE_, __VA_ARGS__)

// Some components or effects, as in `.reads = RT_OF(Position, Body)`.
#define RT_OF(...) ((rt_schema_ *[]){RT_MAP_(RT_ADDRESS_, , __VA_ARGS__) NULL})

// A list that the SDK gives, and a loop over pointers to its items.
#define RT_LIST(Item) \
  struct {            \
    Item *items;      \
    size_t count;     \
  }
#define RT_EACH(item, ...)                                       \
  for (auto list_ = (__VA_ARGS__); list_.count; list_.count = 0) \
    for (auto item = list_.items; item < list_.items + list_.count; item++)

// The rest of this file is the SDK's own.

enum : uint8_t { RT_INT_, RT_UINT_, RT_FLOAT_, RT_FLAG_, RT_ENTITY_, RT_TEXT_ };
enum : uint8_t { RT_COMPONENT_, RT_SINGLETON_, RT_EFFECT_, RT_EVENT_, RT_STATE_ };

typedef struct {
  const char *name;
  uint8_t kind;
  size_t bytes;
} rt_field_;

// The layout of a row. The macros above define one as `TYPE_schema_`.
typedef struct {
  const char *name;
  uint8_t role;
  size_t bytes;
  // Ends with one that has no name.
  const rt_field_ *fields;
  // Whether the fields' names are shared as they stand.
  bool verbatim;
  uint32_t budget;
  const void *initial;
  // Its index in the manifest, plus 1.
  uint32_t declared;
} rt_schema_;

#define RT_LISTS_(Type)              \
  typedef RT_LIST(Type) Type##_list; \
  typedef struct {                   \
    const rt_entity *entities;       \
    Type *rows;                      \
    size_t count;                    \
  } Type##_column

// One definition, however many files include it.
#define RT_SHARED_ __attribute__((weak))

#define RT_ROW_(Type, name, role, ...)                                                                           \
  typedef struct {                                                                                               \
    RT_MAP_(RT_MEMBER_, Type, __VA_ARGS__)                                                                       \
  } Type;                                                                                                        \
  RT_SHARED_ rt_schema_ Type##_schema_ = {name, role, sizeof(Type),                                              \
                                          (const rt_field_[]){RT_MAP_(RT_FIELD_, Type, __VA_ARGS__){}}};         \
  RT_LISTS_(Type)

#define RT_TYPE_int_ int32_t
#define RT_TYPE_uint_ uint32_t
#define RT_TYPE_float_ float
#define RT_TYPE_flag_ uint32_t
#define RT_TYPE_entity_ rt_entity
#define RT_TYPE_vec2_ rt_vec2
#define RT_TYPE_set_ rt_small_set
#define RT_TYPE_text_ char
#define RT_KIND_int_ RT_INT_
#define RT_KIND_uint_ RT_UINT_
#define RT_KIND_float_ RT_FLOAT_
#define RT_KIND_flag_ RT_FLAG_
#define RT_KIND_entity_ RT_ENTITY_
#define RT_KIND_vec2_ RT_FLOAT_
#define RT_KIND_set_ RT_UINT_
#define RT_KIND_text_ RT_TEXT_

#define RT_ADDRESS_(unused, Type) &Type##_schema_,
#define RT_MEMBER_(Type, field) RT_MEMBER2_ field
#define RT_MEMBER2_(type, name, ...) RT_TYPE_##type##_ name __VA_OPT__([__VA_ARGS__]);
#define RT_FIELD_(Type, field) RT_FIELD2_ field
#define RT_FIELD2_(type, name, ...) {#name, RT_KIND_##type##_, sizeof(RT_TYPE_##type##_ __VA_OPT__([__VA_ARGS__]))},

// Applies a macro to each of up to 256 arguments.
#define RT_MAP_(apply, with, ...) __VA_OPT__(RT_SCAN_(RT_STEP_(apply, with, __VA_ARGS__)))
#define RT_STEP_(apply, with, first, ...) apply(with, first) __VA_OPT__(RT_LATER_ RT_CALL_(apply, with, __VA_ARGS__))
#define RT_LATER_() RT_STEP_
#define RT_CALL_ ()
#define RT_SCAN_(...) RT_SCAN16_(RT_SCAN16_(RT_SCAN16_(RT_SCAN16_(__VA_ARGS__))))
#define RT_SCAN16_(...) RT_SCAN4_(RT_SCAN4_(RT_SCAN4_(RT_SCAN4_(__VA_ARGS__))))
#define RT_SCAN4_(...) RT_SCAN1_(RT_SCAN1_(RT_SCAN1_(RT_SCAN1_(__VA_ARGS__))))
#define RT_SCAN1_(...) __VA_ARGS__
