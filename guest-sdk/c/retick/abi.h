// What the SDK's own files share. The canonical ABI lays out a WIT record just as C does a struct.

#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../retick.h"

#define IMPORT(interface, name) __attribute__((import_module("retick:rules/" interface "@1.0.0"), import_name(name)))
#define EXPORT(interface, name) __attribute__((export_name("retick:rules/" interface "@1.0.0#" name)))
#define LENGTH(array) (sizeof(array) / sizeof *(array))
#define FAIL(...) rt_panic_(NULL, 0, __VA_ARGS__)

// A WIT list or string.
typedef rt_any_list_ list;

static inline list string(const char *text) { return (list){(void *)text, text ? strlen(text) : 0}; }

// Zeroed memory: for good, or until `rt_end_call_`.
void *rt_lasting_(size_t bytes);
void *rt_passing_(size_t bytes);
// While this is set, what the host gives is lasting.
extern bool rt_keep_answers_;
void rt_end_call_(void);
// Lengthens a lasting list, and returns its new item.
void *rt_append_(list *items, size_t bytes);
// The strings before the first NULL.
list rt_strings_(const char *const *texts, size_t most);

// Faults unless it is a component, an effect or an event, as the role says.
void rt_check_role_(const rt_schema_ *schema, uint8_t role);

// Whether an event ends with an `rt_audience`, for which the host wants the seat or -1.
static inline bool rt_has_audience_(const rt_schema_ *event) {
  for (rt_schema_ **each = RT_AUDIENCE_EVENTS_; *each; each++) {
    if (*each == event) return true;
  }
  return false;
}

void rt_begin_frame_(rt_tick tick);
// Runs the script's `rules`, the first time.
void rt_start_(void);
// The parameters of `game`, which has no match to ask.
extern const struct rt_value_ *rt_given_;

typedef void (*rt_runner_)(const rt_query *query, void *with);
// `reads` and `writes` are in addition to those of `access`.
void rt_add_runner_(const char *name, rt_runner_ run, void *with, rt_access access, rt_schema_ **reads,
                    rt_schema_ **writes);
