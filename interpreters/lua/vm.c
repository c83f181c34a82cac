// Lua's virtual machine, which here notes its place at each jump.
//
// Lua notes it only before an instruction that can raise an error. An endless loop may have none, and its fault would
// then name some earlier line.

#define LUA_CORE

#include "lua.h"
// After `lua.h`.
#include "lopcodes.h"

// The machine uses this only to jump, where `ci` is the running call and `pc` its place.
#undef GETARG_sJ
#define GETARG_sJ(instruction) (ci->u.l.savedpc = pc, getarg(instruction, POS_sJ, SIZE_sJ) - OFFSET_sJ)

#include "lvm.c"
