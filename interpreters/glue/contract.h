// The WIT as tables, and the parts of the canonical ABI that need no language.
//
// `retick-interpreter-builder` generates the tables. An interpreter walks them to turn its own values into the ABI's
// layout in memory, and back. So a new function of the contract needs no code here.

#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define IMPORT(interface, name) __attribute__((import_module("retick:rules/" interface "@1.0.0"), import_name(name)))
#define EXPORT(interface, name) __attribute__((export_name("retick:rules/" interface "@1.0.0#" name)))

// The most core parameters that a function has.
#define MAX_FLAT 16

enum kind {
  WIT_BOOL,
  WIT_U8,
  WIT_U32,
  WIT_S64,
  WIT_U64,
  WIT_F32,
  WIT_F64,
  WIT_STRING,
  // Its one member is the item.
  WIT_LIST,
  WIT_RECORD,
  WIT_TUPLE,
  // One byte, with a bit for each member.
  WIT_FLAGS,
  // These begin with a byte that says which member they hold. A result is a variant of `ok` and `err`.
  WIT_ENUM,
  WIT_OPTION,
  WIT_VARIANT,
};

struct member {
  const char *name;
  // NULL for a flag, and for a case without a value.
  const struct type *type;
  uint32_t offset;
};

struct type {
  enum kind kind;
  uint32_t bytes;
  // How many core values it takes as a parameter.
  uint32_t flat;
  uint32_t count;
  const struct member *members;
};

struct function {
  const char *interface;
  const char *name;
  // A record of all of them.
  const struct type *parameters;
  // NULL if it has none.
  const struct type *result;
  // Calls an import with the bits of its core parameters.
  void (*call)(const uint64_t *flat, void *result);
};

// A list or a string, in memory.
struct list {
  void *items;
  uint32_t count;
};

// Each ends with a function that has no name.
extern const struct function IMPORTS[];
extern const struct function EXPORTS[];

// Room for values on their way to or from the host. It lasts until the export has returned and been read.
void *scratch(size_t bytes);

// What `scratch` has handed out so far.
struct scratch_mark {
  size_t used;
  struct spill *spills;
};
struct scratch_mark mark_scratch(void);
// Takes back all that has been handed out since the mark.
void release_scratch(struct scratch_mark mark);

// Calls an import whose parameters are in memory, and returns the address of its result.
void *call_import(const struct function *function, const void *parameters);

// Has the interpreter run an export, and returns the address of its result.
void *call_export(const struct function *function, const uint64_t *flat);

// The index of the member with this name, or -1.
int find_member(const struct type *type, const char *name);

// Gives the host the reason for a fault, and traps. The stack is left as it is, for `walk_stack`.
_Noreturn void fail(const char *message, size_t bytes);

// Adds a call to the stack trace, unless that is full. Returns whether there is room for more.
bool note_frame(const char *file, int line, const char *function);

// Each interpreter defines the rest.

// Starts the interpreter, and runs the first part of the SDK.
void start_interpreter(const char *path, const char *code, size_t bytes);

// Calls the SDK's function for an export, and writes its result.
void run_export(const struct function *function, const void *parameters, void *result);

// After a trap, passes each call that was under way to `note_frame`. The trap may have come in the middle of anything,
// such as a garbage collection, so this must not allocate.
void walk_stack(void);
