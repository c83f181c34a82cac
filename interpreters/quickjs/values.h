// JavaScript's values, to and from the canonical ABI's layout.
//
// | WIT | JavaScript |
// |---|---|
// | `s64`, `u64` | A `BigInt` |
// | `list<u8>`, `list<u32>` | A typed array. An array of numbers is taken too |
// | Other lists, tuples | An array |
// | Records, flags | An object with keys in camel case |
// | Enums | The case's name |
// | Options | The value, or `undefined` |
// | Variants | `{ tag: NAME, val: VALUE }` |

#pragma once

#include "../glue/contract.h"
#include "quickjs.h"

JSValue lift(JSContext *ctx, const struct type *type, const char *value);

// Writes a value. If that does not fit, it throws an error that calls it by `name`, and returns false.
bool lower(JSContext *ctx, JSValueConst given, const struct type *type, const char *name, char *value);
