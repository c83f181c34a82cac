// How Lua is set up for a sandbox. `lua.h` includes this, as `LUA_USER_H`, so Lua's sources stay as they are.

#pragma once

// Runaway recursion then ends in an error after about 1 MiB. With the usual million slots it would take 94.
#undef LUAI_MAXSTACK
#define LUAI_MAXSTACK 50000

// These would read the clock.
#define luai_makeseed(L) 0u
#define l_randomizePivot() (~0u)

// WebAssembly has no `longjmp`. See `unwind.c`.
struct lua_State;
void protect(void (*body)(struct lua_State *, void *), struct lua_State *thread, void *data, void *handler);
_Noreturn void unwind_to(void *handler);
#define luai_jmpbuf char
#define LUAI_THROW(L, handler) unwind_to(handler)
// Its one use has the body in `f` and that body's data in `ud`.
#define LUAI_TRY(L, handler, statement) protect(f, L, ud, handler)

// WASI has no such clock. The SDK replaces `os.clock`.
#define clock() 0
