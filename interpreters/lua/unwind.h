#pragma once

#include "lua.h"

// A protected call that is under way. Resuming a coroutine makes one too.
struct protected_call {
  lua_State *thread;
  const struct protected_call *outer;
};

// Its thread is the one that is running.
extern const struct protected_call *innermost_call;
