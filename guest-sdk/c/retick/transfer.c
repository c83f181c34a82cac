// The transfer buffer, and the entries in it.

#include "transfer.h"

#ifndef RT_WORLD_SCORING

IMPORT("batch", "apply") void rt_host_apply(const uint32_t *commands, size_t words);

static uint32_t *buffer;
static size_t buffer_words;

static struct call {
  uint32_t *extras, *commands;
  size_t room, used;
  // For each kind of extra, a bit for each index. Indexes past 63 share the bits, which costs only speed.
  uint64_t outdated[4], requested[4];
} call;

static uint32_t header(uint32_t kind, uint32_t index) { return kind + 256 * index; }
static uint64_t bit(uint32_t index) { return 1ull << index % 64; }

EXPORT("buffer-call", "reserve") uint32_t *rt_reserve(size_t words) {
  free(buffer);
  buffer = aligned_alloc(1024, 4 * words);
  if (!buffer) FAIL("out of memory");
  buffer_words = words;
  return buffer;
}

uint32_t *rt_buffer_(void) { return buffer; }

void rt_open_buffer_(size_t tuple, size_t input) {
  call = (struct call){.extras = buffer + tuple, .commands = buffer + input, .room = buffer_words - input};
}

size_t rt_close_buffer_(void) {
  size_t used = call.used;
  call = (struct call){};
  return used;
}

list rt_extra_(enum rt_extra_ kind, uint32_t index) {
  if (call.outdated[kind] & bit(index)) {
    rt_flush_();
    return (list){};
  }
  for (uint32_t *entry = call.extras; entry < call.commands; entry += 2 + entry[1]) {
    if (entry[0] == header(kind, index)) return (list){entry + 2, entry[1]};
  }
  if ((kind == CONTROL || kind == COLUMN) && !(call.requested[kind] & bit(index))) {
    call.requested[kind] |= bit(index);
    rt_queue_(kind == CONTROL ? PASS_CONTROL : PASS_COLUMN, index, NULL, (list){});
  }
  return (list){};
}

void rt_outdate_(enum rt_extra_ kind, uint32_t index) { call.outdated[kind] |= bit(index); }

bool rt_queue_(enum rt_command_ kind, uint32_t index, const uint32_t *first, list rest) {
  size_t count = (first != NULL) + rest.count;
  if (2 + count > call.room - call.used) rt_flush_();
  if (2 + count > call.room) return false;

  uint32_t *word = call.commands + call.used;
  *word++ = header(kind, index);
  *word++ = count;
  if (first) *word++ = *first;
  if (rest.count) memcpy(word, rest.items, 4 * rest.count);
  call.used += 2 + count;
  return true;
}

void rt_flush_(void) {
  if (call.used) rt_host_apply(call.commands, call.used);
  call.used = 0;
}

void rt_sleep_until_controls_(rt_control *const *controls, size_t count) {
  uint32_t bits = 0;
  for (size_t nth = 0; nth < count; nth++) {
    uint32_t index = controls[nth]->declared_ - 1;
    if (index >= 32) return;
    bits |= 1u << index;
  }
  rt_queue_(SLEEP_UNTIL_CONTROLS, 0, &bits, (list){});
}

#endif
