#include "values.h"

#include <string.h>

#include "lauxlib.h"

static bool is_packed(const struct type *item) { return item->kind == WIT_U8 || item->kind == WIT_U32; }

static void lift_list(lua_State *L, const struct type *item, struct list list) {
  if (is_packed(item)) {
    lua_pushlstring(L, list.items, list.count * item->bytes);
    return;
  }
  lua_createtable(L, list.count, 0);
  for (uint32_t index = 0; index < list.count; index++) {
    lift(L, item, (char *)list.items + index * item->bytes);
    lua_rawseti(L, -2, index + 1);
  }
}

static void lift_members(lua_State *L, const struct type *type, const char *value) {
  bool is_tuple = type->kind == WIT_TUPLE;
  lua_createtable(L, is_tuple ? type->count : 0, is_tuple ? 0 : type->count);
  for (uint32_t index = 0; index < type->count; index++) {
    const struct member *member = &type->members[index];
    if (type->kind == WIT_FLAGS) {
      lua_pushboolean(L, *value >> index & 1);
    } else {
      lift(L, member->type, value + member->offset);
    }
    if (is_tuple) {
      lua_rawseti(L, -2, index + 1);
    } else {
      lua_setfield(L, -2, member->name);
    }
  }
}

static void lift_case(lua_State *L, const struct type *type, const char *value) {
  const struct member *member = &type->members[(uint8_t)*value];
  if (type->kind == WIT_ENUM) {
    lua_pushstring(L, member->name);
    return;
  }
  if (member->type) {
    lift(L, member->type, value + member->offset);
  } else {
    lua_pushnil(L);
  }
  if (type->kind == WIT_VARIANT) {
    lua_createtable(L, 0, 2);
    lua_insert(L, -2);
    lua_setfield(L, -2, "value");
    lua_pushstring(L, member->name);
    lua_setfield(L, -2, "tag");
  }
}

void lift(lua_State *L, const struct type *type, const char *value) {
  const struct list *list = (const struct list *)value;
  switch (type->kind) {
    case WIT_BOOL: lua_pushboolean(L, *value); break;
    case WIT_U8: lua_pushinteger(L, (uint8_t)*value); break;
    case WIT_U32: lua_pushinteger(L, *(const uint32_t *)value); break;
    case WIT_S64:
    case WIT_U64: lua_pushinteger(L, *(const int64_t *)value); break;
    case WIT_F32: lua_pushnumber(L, *(const float *)value); break;
    case WIT_F64: lua_pushnumber(L, *(const double *)value); break;
    case WIT_STRING: lua_pushlstring(L, list->items, list->count); break;
    case WIT_LIST: lift_list(L, type->members->type, *list); break;
    case WIT_RECORD:
    case WIT_TUPLE:
    case WIT_FLAGS: lift_members(L, type, value); break;
    case WIT_ENUM:
    case WIT_OPTION:
    case WIT_VARIANT: lift_case(L, type, value); break;
  }
}

static void refuse(lua_State *L, int index, const char *name, const char *expected) {
  const char *quote = lua_type(L, index) == LUA_TSTRING ? "\"" : "";
  const char *given = lua_istable(L, index) ? "a table" : luaL_tolstring(L, index, NULL);
  luaL_error(L, "`%s` must be %s, not %s%s%s", name, expected, quote, given, quote);
}

static void expect(lua_State *L, int index, const char *name, int lua_kind, const char *expected) {
  if (lua_type(L, index) != lua_kind) refuse(L, index, name, expected);
}

static lua_Integer to_integer(lua_State *L, int index, const char *name, lua_Integer least, lua_Integer most) {
  int is_integer;
  lua_Integer integer = lua_tointegerx(L, index, &is_integer);
  if (!is_integer || integer < least || integer > most) {
    refuse(L, index, name, least == 0 ? "a whole number from 0 to 4294967295" : "a whole number");
  }
  return integer;
}

// The garbage collector may free the string before the host reads it, so it is copied.
static struct list copy_string(lua_State *L, int index, uint32_t item_bytes) {
  size_t bytes;
  const char *string = lua_tolstring(L, index, &bytes);
  return (struct list){memcpy(scratch(bytes), string, bytes), bytes / item_bytes};
}

// Lua's strings are any bytes, and those of WIT are UTF-8. This puts `?` for each byte that is not.
static void make_utf8(struct list string) {
  for (uint8_t *next = string.items, *end = next + string.count; next < end;) {
    int length = *next < 0x80 ? 1 : *next < 0xc2 ? 0 : *next < 0xe0 ? 2 : *next < 0xf0 ? 3 : *next < 0xf5 ? 4 : 0;
    // These limits on the second byte rule out long forms, surrogates, and what is past U+10FFFF.
    uint8_t least = *next == 0xe0 ? 0xa0 : *next == 0xf0 ? 0x90 : 0x80;
    uint8_t most = *next == 0xed ? 0x9f : *next == 0xf4 ? 0x8f : 0xbf;
    bool is_valid = length > 0 && length <= end - next && (length == 1 || (least <= next[1] && next[1] <= most));
    for (int nth = 2; is_valid && nth < length; nth++) is_valid = (next[nth] & 0xc0) == 0x80;
    if (!is_valid) *next = '?';
    next += is_valid ? length : 1;
  }
}

struct list to_text(lua_State *L, int index) {
  struct list text = copy_string(L, index, 1);
  make_utf8(text);
  return text;
}

// Writes the value on top of the stack, and pops it.
static void lower_top(lua_State *L, const struct type *type, const char *name, char *value) {
  lower(L, lua_gettop(L), type, name, value);
  lua_pop(L, 1);
}

static struct list lower_list(lua_State *L, int index, const struct type *item, const char *name) {
  if (is_packed(item) && lua_type(L, index) == LUA_TSTRING) return copy_string(L, index, item->bytes);
  expect(L, index, name, LUA_TTABLE, "a list");
  uint32_t count = lua_rawlen(L, index);
  size_t bytes;
  if (__builtin_mul_overflow(count, item->bytes, &bytes)) refuse(L, index, name, "a shorter list");
  char *items = scratch(bytes);
  for (uint32_t nth = 0; nth < count; nth++) {
    lua_rawgeti(L, index, nth + 1);
    lower_top(L, item, name, items + nth * item->bytes);
  }
  return (struct list){items, count};
}

static void lower_members(lua_State *L, int index, const struct type *type, const char *name, char *value) {
  expect(L, index, name, LUA_TTABLE, "a table");
  if (type->kind == WIT_FLAGS) *value = 0;
  for (uint32_t nth = 0; nth < type->count; nth++) {
    const struct member *member = &type->members[nth];
    if (type->kind == WIT_TUPLE) {
      lua_geti(L, index, nth + 1);
      lower_top(L, member->type, name, value + member->offset);
    } else if (type->kind == WIT_RECORD) {
      lua_getfield(L, index, member->name);
      lower_top(L, member->type, member->name, value + member->offset);
    } else {
      lua_getfield(L, index, member->name);
      *value |= lua_toboolean(L, -1) << nth;
      lua_pop(L, 1);
    }
  }
}

static int to_case(lua_State *L, int index, const struct type *type, const char *name) {
  int found = lua_type(L, index) == LUA_TSTRING ? find_member(type, lua_tostring(L, index)) : -1;
  if (found >= 0) return found;
  lua_pushliteral(L, "one of ");
  for (uint32_t nth = 0; nth < type->count; nth++) {
    lua_pushfstring(L, "%s\"%s\"", nth ? ", " : "", type->members[nth].name);
    lua_concat(L, 2);
  }
  refuse(L, index, name, lua_tostring(L, -1));
  return 0;
}

static void lower_variant(lua_State *L, int index, const struct type *type, const char *name, char *value) {
  expect(L, index, name, LUA_TTABLE, "a table");
  lua_getfield(L, index, "tag");
  *value = to_case(L, lua_gettop(L), type, name);
  lua_pop(L, 1);
  const struct member *member = &type->members[(uint8_t)*value];
  if (!member->type) return;
  lua_getfield(L, index, "value");
  lower_top(L, member->type, name, value + member->offset);
}

void lower(lua_State *L, int index, const struct type *type, const char *name, char *value) {
  switch (type->kind) {
    case WIT_BOOL: *value = lua_toboolean(L, index); break;
    case WIT_U8: *value = to_integer(L, index, name, 0, UINT8_MAX); break;
    case WIT_U32: *(uint32_t *)value = to_integer(L, index, name, 0, UINT32_MAX); break;
    case WIT_S64:
    case WIT_U64: *(int64_t *)value = to_integer(L, index, name, LUA_MININTEGER, LUA_MAXINTEGER); break;
    case WIT_F32:
      expect(L, index, name, LUA_TNUMBER, "a number");
      *(float *)value = lua_tonumber(L, index);
      break;
    case WIT_F64:
      expect(L, index, name, LUA_TNUMBER, "a number");
      *(double *)value = lua_tonumber(L, index);
      break;
    case WIT_STRING:
      expect(L, index, name, LUA_TSTRING, "a string");
      *(struct list *)value = to_text(L, index);
      break;
    case WIT_LIST: *(struct list *)value = lower_list(L, index, type->members->type, name); break;
    case WIT_RECORD:
    case WIT_TUPLE:
    case WIT_FLAGS: lower_members(L, index, type, name, value); break;
    case WIT_ENUM: *value = to_case(L, index, type, name); break;
    case WIT_OPTION:
      *value = !lua_isnil(L, index);
      if (*value) lower(L, index, type->members[1].type, name, value + type->members[1].offset);
      break;
    case WIT_VARIANT: lower_variant(L, index, type, name, value); break;
  }
}
