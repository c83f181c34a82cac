// Lua's values, to and from the canonical ABI's layout.
//
// | WIT | Lua |
// |---|---|
// | `list<u8>`, `list<u32>` | A string, for `string.unpack`. A table of numbers is taken too |
// | Other lists, tuples | A sequence |
// | Records, flags | A table with keys in snake case |
// | Enums | The case's name |
// | Options | The value, or `nil` |
// | Variants | `{ tag = NAME, value = VALUE }` |

#pragma once

#include "../glue/contract.h"
#include "lua.h"

// Pushes a value.
void lift(lua_State *L, const struct type *type, const char *value);

// Writes the value at an absolute index. If it does not fit, the error calls it by `name`.
void lower(lua_State *L, int index, const struct type *type, const char *name, char *value);

// A copy of the string at an index, as valid UTF-8.
struct list to_text(lua_State *L, int index);
