// The transfer buffer of the fast path: the extras that a call is given, and its commands. See `wit/fast.wit`.
// Outside such a call there are no extras and no room for commands.

#pragma once

#include "abi.h"

// The cases of `batch.extra` and `batch.command`.
enum rt_extra_ { PENDING, APPLIED, CONTROL, COLUMN };
enum rt_command_ {
  SET,
  REMOVE,
  DESPAWN,
  POST,
  SETTLE,
  EMIT,
  DRIVE,
  PROGRESS,
  PASS_CONTROL,
  PASS_COLUMN,
  SLEEP_UNTIL_ROWS,
  SLEEP_UNTIL_EFFECTS,
  SLEEP_UNTIL_CONTROLS,
};

// The start of the buffer.
uint32_t *rt_buffer_(void);
// Begins a call whose extras lie between these words of the buffer.
void rt_open_buffer_(size_t tuple, size_t input);
// Ends it, and gives the number of words that its commands take.
size_t rt_close_buffer_(void);

// The words of an extra. `items` is NULL if the caller must ask an import, which then sees all earlier commands.
// A control or a column that is missing is requested for later calls.
list rt_extra_(enum rt_extra_ kind, uint32_t index);
// Notes that an extra no longer holds.
void rt_outdate_(enum rt_extra_ kind, uint32_t index);

// Adds a command whose words are `*first`, unless that is NULL, and then `rest`. If it gives false, there is no room
// and no earlier command waits, so the command's import can be called in its place.
bool rt_queue_(enum rt_command_ kind, uint32_t index, const uint32_t *first, list rest);
// Has the host carry out the commands so far.
void rt_flush_(void);

// Asks not to be called until one of some controls is operated. The host can watch only the first 32.
void rt_sleep_until_controls_(rt_control *const *controls, size_t count);
// Whether a system has a pending row of an effect, an applied one, or a seat that operates a control.
bool rt_has_pending_(uint32_t effect);
bool rt_has_applied_(uint32_t effect);
bool rt_is_operated_(const rt_control *control);
