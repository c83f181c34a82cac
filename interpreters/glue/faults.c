// How a script fails, and the stack trace that the host then asks for.

#include <string.h>

#include "contract.h"

#define MAX_FRAMES 64

// `call-stack.frame`
struct frame {
  struct list file;
  uint32_t line;
  struct list function;
};

// These are static, since the fault may be that memory has run out.
static struct frame frames[MAX_FRAMES];
static char text[MAX_FRAMES * 128];
static size_t text_used;
static struct list noted = {frames, 0};

IMPORT("log", "panic") void host_panic(const char *message, size_t bytes);

void fail(const char *message, size_t bytes) {
  host_panic(message, bytes);
  __builtin_trap();
}

static struct list keep(const char *string) {
  size_t bytes = strlen(string);
  if (bytes > sizeof text - text_used) bytes = 0;
  struct list kept = {memcpy(text + text_used, string, bytes), bytes};
  text_used += bytes;
  return kept;
}

bool note_frame(const char *file, int line, const char *function) {
  if (noted.count < MAX_FRAMES) frames[noted.count++] = (struct frame){keep(file), line, keep(function)};
  return noted.count < MAX_FRAMES;
}

EXPORT("call-stack", "frames") struct list *export_frames(void) {
  // JavaScript unwinds before an error is known to be uncaught, so its SDK notes that error's frames.
  if (!noted.count) walk_stack();
  return &noted;
}
