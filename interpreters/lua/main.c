// Lua as a script: it gives the SDK the host's imports, and passes each export on to the SDK.

#include <string.h>

#include "lauxlib.h"
#include "lualib.h"
#include "unwind.h"
#include "values.h"

// Room on Lua's stack for the most deeply nested value of the contract.
#define VALUE_SLOTS 32

// The main thread's stack keeps these between calls.
enum { HANDLER = 1, EXPORTS_TABLE };

static lua_State *main_thread;
// A coroutine that an error has ended. Its stack is still there to be read.
static lua_State *failed_coroutine;

// `fail(error, coroutine)`, and the handler of every error that the script does not catch.
static int fail_with_error(lua_State *L) {
  failed_coroutine = lua_tothread(L, 2);
  luaL_tolstring(L, 1, NULL);
  struct list message = to_text(L, -1);
  fail(message.items, message.count);
}

// `fround(number)`: the nearest float of 32 bits.
static int round_to_float(lua_State *L) {
  lua_pushnumber(L, (float)luaL_checknumber(L, 1));
  return 1;
}

// Pushes each member of a record or a tuple as a value of its own.
static int push_each(lua_State *L, const struct type *type, const char *value) {
  for (uint32_t index = 0; index < type->count; index++) {
    lift(L, type->members[index].type, value + type->members[index].offset);
  }
  return type->count;
}

// The reverse of `push_each`, for the values from index 1 on.
static void lower_each(lua_State *L, const struct type *type, char *value) {
  lua_settop(L, type->count);
  for (uint32_t index = 0; index < type->count; index++) {
    const struct member *member = &type->members[index];
    lower(L, index + 1, member->type, member->name, value + member->offset);
  }
}

// An import. A tuple comes back as several results.
static int call_host(lua_State *L) {
  const struct function *function = lua_touserdata(L, lua_upvalueindex(1));
  luaL_checkstack(L, VALUE_SLOTS, NULL);
  struct scratch_mark mark = mark_scratch();
  char *parameters = scratch(function->parameters->bytes);
  lower_each(L, function->parameters, parameters);
  const char *result = call_import(function, parameters);

  int count = 0;
  if (result && function->result->kind == WIT_TUPLE) {
    count = push_each(L, function->result, result);
  } else if (result) {
    lift(L, function->result, result);
    count = 1;
  }
  release_scratch(mark);
  return count;
}

// Pushes the table that the SDK calls `host`: a table of functions for each interface, and our own two.
static void push_host(lua_State *L) {
  static const luaL_Reg OWN[] = {{"fail", fail_with_error}, {"fround", round_to_float}, {0}};
  luaL_newlib(L, OWN);
  for (const struct function *function = IMPORTS; function->name; function++) {
    luaL_getsubtable(L, -1, function->interface);
    lua_pushlightuserdata(L, (void *)function);
    lua_pushcclosure(L, call_host, 1);
    lua_setfield(L, -2, function->name);
    lua_pop(L, 1);
  }
}

// Calls the function below so many arguments. An error ends in a trap.
static void call_or_fail(lua_State *L, int arguments, int results) {
  if (lua_pcall(L, arguments, results, HANDLER) == LUA_OK) return;
  // Lua calls no handler when it has no memory or stack left for one.
  lua_insert(L, 1);
  fail_with_error(L);
}

void start_interpreter(const char *path, const char *code, size_t bytes) {
  static const luaL_Reg LIBRARIES[] = {
      {LUA_GNAME, luaopen_base},         {LUA_COLIBNAME, luaopen_coroutine}, {LUA_TABLIBNAME, luaopen_table},
      {LUA_STRLIBNAME, luaopen_string},  {LUA_MATHLIBNAME, luaopen_math},    {LUA_UTF8LIBNAME, luaopen_utf8},
      {LUA_OSLIBNAME, luaopen_os},       {LUA_DBLIBNAME, luaopen_debug},     {0},
  };
  lua_State *L = main_thread = luaL_newstate();
  for (const luaL_Reg *library = LIBRARIES; library->name; library++) {
    luaL_requiref(L, library->name, library->func, true);
    lua_pop(L, 1);
  }
  lua_pushcfunction(L, fail_with_error);
  // Lua takes a name that begins with `@` for a file's.
  const char *name = lua_pushfstring(L, "@%s", path);
  if (luaL_loadbuffer(L, code, bytes, name) != LUA_OK) lua_error(L);
  lua_remove(L, -2);
  push_host(L);
  // The chunk returns a table of functions for each exported interface.
  call_or_fail(L, 1, 1);
}

struct export_call {
  const struct function *function;
  const void *parameters;
  void *result;
};

// Takes the table of exports, and the call. A tuple is returned as several results.
static int call_sdk(lua_State *L) {
  const struct export_call *call = lua_touserdata(L, 2);
  const struct function *function = call->function;
  luaL_checkstack(L, VALUE_SLOTS, NULL);
  lua_getfield(L, 1, function->interface);
  lua_getfield(L, -1, function->name);
  lua_replace(L, 1);
  lua_settop(L, 1);
  lua_call(L, push_each(L, function->parameters, call->parameters), LUA_MULTRET);

  if (function->result && function->result->kind == WIT_TUPLE) {
    lower_each(L, function->result, call->result);
  } else if (function->result) {
    lua_settop(L, 1);
    lower(L, 1, function->result, function->name, call->result);
  }
  return 0;
}

void run_export(const struct function *function, const void *parameters, void *result) {
  struct export_call call = {function, parameters, result};
  lua_pushcfunction(main_thread, call_sdk);
  lua_pushvalue(main_thread, EXPORTS_TABLE);
  lua_pushlightuserdata(main_thread, &call);
  call_or_fail(main_thread, 2, 0);
}

// Returns whether the trace has room for more.
static bool walk_thread(lua_State *L) {
  lua_Debug call;
  for (int level = 0; lua_getstack(L, level, &call); level++) {
    lua_getinfo(L, "nSl", &call);
    // Other sources are functions in C, and text that was passed to `load`.
    if (call.source[0] != '@') continue;
    // A function is named after the variable through which it was called. The SDK's would mean nothing.
    lua_Debug caller;
    bool is_from_sdk = lua_getstack(L, level + 1, &caller) && lua_getinfo(L, "S", &caller) &&
                       !strncmp(caller.source, "@sdk/", strlen("@sdk/"));
    const char *name = call.name && !is_from_sdk ? call.name : "";
    if (!note_frame(call.source + 1, call.currentline, name)) return false;
  }
  return true;
}

void walk_stack(void) {
  if (failed_coroutine && !walk_thread(failed_coroutine)) return;
  lua_State *walked = NULL;
  for (const struct protected_call *call = innermost_call; call; call = call->outer) {
    if (call->thread != walked && !walk_thread(call->thread)) return;
    walked = call->thread;
  }
}
