// Lua's errors and yields, without `longjmp`.
//
// The exception handling of WebAssembly keeps state where no snapshot sees it, so the host refuses it. Instead, the
// builder rewrites the module: after `retick_throw`, every function returns at once, up to the nearest `retick_catch`.

#include "unwind.h"

#include <stddef.h>

#define REWRITTEN(name) __attribute__((export_name(name), noinline))

const struct protected_call *innermost_call;
// The handler that the stack is being unwound to.
static void *volatile target;

// Lua's header says that this does not return. For its callers, the rewriting makes that true.
REWRITTEN("retick_throw") void begin_unwinding(void *handler) { target = handler; }
__attribute__((alias("begin_unwinding"))) void unwind_to(void *handler);

REWRITTEN("retick_catch") void protect(void (*body)(lua_State *, void *), lua_State *thread, void *data, void *handler) {
  // This is on the C stack. So returning sets the stack pointer back, which the unwound functions did not do.
  struct protected_call call = {thread, innermost_call};
  innermost_call = &call;
  body(thread, data);
  innermost_call = call.outer;

  // An error in a coroutine that is not running goes to a handler further out.
  if (target && target != handler) {
    begin_unwinding(target);
  } else {
    target = NULL;
  }
}
