// Calls across the boundary. Parameters cross as core values, and interpreters see them in memory.

#include <stdlib.h>
#include <string.h>

#include "contract.h"

// A block that did not fit in the usual room.
struct spill {
  struct spill *older;
  _Alignas(8) char bytes[];
};

// Every call uses the same few blocks of this, so few of them differ from the last snapshot.
static _Alignas(8) char room[16 << 10];
static struct scratch_mark taken;
// Whether what has been handed out belongs to an export that is over.
static bool is_stale;

void *scratch(size_t bytes) {
  if (is_stale) {
    is_stale = false;
    release_scratch((struct scratch_mark){0});
  }
  if (bytes <= sizeof room - taken.used) {
    void *block = room + taken.used;
    taken.used += (bytes + 7) & ~(size_t)7;
    return block;
  }
  struct spill *spill = bytes < SIZE_MAX / 2 ? malloc(sizeof *spill + bytes) : NULL;
  if (!spill) __builtin_trap();
  spill->older = taken.spills;
  taken.spills = spill;
  return spill->bytes;
}

struct scratch_mark mark_scratch(void) { return taken; }

void release_scratch(struct scratch_mark mark) {
  while (taken.spills != mark.spills) {
    struct spill *spill = taken.spills;
    taken.spills = spill->older;
    free(spill);
  }
  taken.used = mark.used;
}

// The host only asks for new blocks, as its strings are UTF-8 like ours.
__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *, size_t, size_t, size_t bytes) {
  return scratch(bytes);
}

// Writes a value's core values. Cases of a variant share them as bits, so no conversion is needed.
static void flatten(const struct type *type, const char *value, uint64_t *flat) {
  switch (type->kind) {
    case WIT_STRING:
    case WIT_LIST:
      flat[0] = (uintptr_t)((const struct list *)value)->items;
      flat[1] = ((const struct list *)value)->count;
      break;
    case WIT_RECORD:
    case WIT_TUPLE:
      for (const struct member *member = type->members; member < type->members + type->count; member++) {
        flatten(member->type, value + member->offset, flat);
        flat += member->type->flat;
      }
      break;
    case WIT_OPTION:
    case WIT_VARIANT: {
      memset(flat, 0, type->flat * sizeof *flat);
      flat[0] = (uint8_t)*value;
      const struct member *member = &type->members[flat[0]];
      if (member->type) flatten(member->type, value + member->offset, flat + 1);
      break;
    }
    default:
      *flat = type->bytes == 8 ? *(const uint64_t *)value : type->bytes == 4 ? *(const uint32_t *)value : (uint8_t)*value;
  }
}

// The reverse of `flatten`.
static void unflatten(const struct type *type, const uint64_t *flat, char *value) {
  switch (type->kind) {
    case WIT_STRING:
    case WIT_LIST:
      *(struct list *)value = (struct list){(void *)(uintptr_t)flat[0], flat[1]};
      break;
    case WIT_RECORD:
    case WIT_TUPLE:
      for (const struct member *member = type->members; member < type->members + type->count; member++) {
        unflatten(member->type, flat, value + member->offset);
        flat += member->type->flat;
      }
      break;
    case WIT_OPTION:
    case WIT_VARIANT: {
      *value = flat[0];
      const struct member *member = &type->members[flat[0]];
      if (member->type) unflatten(member->type, flat + 1, value + member->offset);
      break;
    }
    default:
      if (type->bytes == 8) *(uint64_t *)value = *flat;
      if (type->bytes == 4) *(uint32_t *)value = *flat;
      if (type->bytes == 1) *value = *flat;
  }
}

// A result of one core value is read and written as all of that value, which may be wider than its type.
static void *room_for_result(const struct function *function) {
  if (!function->result) return NULL;
  uint64_t *result = scratch(function->result->bytes);
  *result = 0;
  return result;
}

void *call_import(const struct function *function, const void *parameters) {
  uint64_t flat[MAX_FLAT];
  flatten(function->parameters, parameters, flat);
  void *result = room_for_result(function);
  function->call(flat, result);
  return result;
}

// `loader.file`
struct file {
  struct list path;
  struct list contents;
};

void *call_export(const struct function *function, const uint64_t *flat) {
  char *parameters = scratch(function->parameters->bytes);
  unflatten(function->parameters, flat, parameters);

  // The first call is always `load-source`, whose first parameter lists the files.
  static bool has_started;
  if (!has_started) {
    has_started = true;
    const struct file *first = ((struct list *)parameters)->items;
    start_interpreter(strndup(first->path.items, first->path.count), first->contents.items, first->contents.count);
  }

  void *result = room_for_result(function);
  run_export(function, parameters, result);
  // The next call frees it all, which saves the host a call of a post-return function.
  is_stale = true;
  return result;
}

int find_member(const struct type *type, const char *name) {
  for (uint32_t index = 0; index < type->count; index++) {
    if (!strcmp(type->members[index].name, name)) return index;
  }
  return -1;
}
