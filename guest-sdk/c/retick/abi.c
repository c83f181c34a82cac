// Memory for the host's answers, the log and panics.

#include "abi.h"

#include <stdarg.h>

IMPORT("log", "write") void rt_host_write(uint32_t level, const char *message, size_t length);
IMPORT("log", "panic") void rt_host_panic(const char *message, size_t length);

static char message[1024];

// Cuts a longer message between characters, as the host takes only UTF-8.
static void compose(const char *format, va_list values) {
  size_t end = 900;
  if (vsnprintf(message, end + 2, format, values) <= (int)end) return;
  while (end && (message[end] & 0xc0) == 0x80) end--;
  message[end] = 0;
}

void rt_log_(uint8_t level, const char *format, ...) {
  va_list values;
  va_start(values, format);
  compose(format, values);
  va_end(values);
  rt_host_write(level, message, strlen(message));
}

void rt_panic_(const char *file, int line, const char *format, ...) {
  va_list values;
  va_start(values, format);
  compose(format, values);
  va_end(values);
  if (file) snprintf(message + strlen(message), 124, " (at %s:%d)", file, line);
  rt_host_panic(message, strlen(message));
  __builtin_trap();
}

void __assert_fail(const char *condition, const char *file, int line, const char *) {
  rt_panic_(file, line, "assertion failed: %s", condition);
}

void *rt_lasting_(size_t bytes) { return calloc(1, bytes) ?: (FAIL("out of memory"), NULL); }

void *rt_append_(list *items, size_t bytes) {
  items->items = realloc(items->items, ++items->count * bytes);
  return memset((char *)items->items + (items->count - 1) * bytes, 0, bytes);
}

list rt_strings_(const char *const *texts, size_t most) {
  list strings = {};
  while (strings.count < most && texts[strings.count]) {
    list text = string(texts[strings.count]);
    *(list *)rt_append_(&strings, sizeof text) = text;
  }
  return strings;
}

// Passing memory is cut from chunks, which each call uses again.
static struct chunk {
  struct chunk *next;
  size_t size;
  alignas(8) char bytes[];
} first, *current = &first;
static size_t used;

void *rt_passing_(size_t bytes) {
  bytes = (bytes + 7) & ~(size_t)7;
  for (; bytes > current->size - used; current = current->next, used = 0) {
    if (current->next) continue;
    size_t size = 2 * current->size + bytes + 4096;
    current->next = rt_lasting_(sizeof first + size);
    current->next->size = size;
  }
  used += bytes;
  return memset(current->bytes + used - bytes, 0, bytes);
}

// A result stays as it is until the next call, and the host reads it before that.
void rt_end_call_(void) { current = &first, used = 0; }

bool rt_keep_answers_;

// One more byte than the host asks for ends each of its strings with a zero.
__attribute__((export_name("cabi_realloc"))) void *rt_realloc(void *old, size_t old_bytes, size_t, size_t bytes) {
  void *new = (rt_keep_answers_ ? rt_lasting_ : rt_passing_)(bytes + 1);
  return old_bytes ? memcpy(new, old, old_bytes < bytes ? old_bytes : bytes) : new;
}
