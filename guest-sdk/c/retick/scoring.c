// The exports of the `scoring` world.

#include "abi.h"

#ifdef RT_WORLD_SCORING

typedef float (*rater)(const rt_candidate *, const rt_wish *);

static list declared, raters;

void rt_add_attribute(const char *name, const char *about, rt_operand operand, rater rate) {
  struct attribute {
    list name, about;
    rt_operand operand;
  } attribute = {string(name), string(about), operand};
  *(struct attribute *)rt_append_(&declared, sizeof attribute) = attribute;
  *(rater *)rt_append_(&raters, sizeof rate) = rate;
}

bool rt_holds(const rt_wish *wish, double actual) {
  double wished = wish->number;
  bool holds[] = {actual < wished, actual <= wished, actual == wished, actual >= wished, actual > wished};
  return holds[wish->comparison];
}

EXPORT("scorer", "attributes") list *rt_attributes(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  if (!declared.count) attributes();
  return &declared;
}

// The condition is its case, and two values that are a comparison and a number, or a string.
EXPORT("scorer", "rate")
list *rt_rate(uint32_t attribute, uint32_t condition, uint32_t first, uint64_t second, const rt_candidate *games,
              size_t count) {
  static list result;
  rt_attributes();
  rt_wish wish = {.name = condition == 2 ? (const char *)first : ""};
  if (condition == 1) wish.comparison = first, wish.number = __builtin_bit_cast(double, second);
  float *shares = rt_passing_(count * sizeof *shares);
  for (size_t nth = 0; nth < count; nth++) {
    shares[nth] = fminf(fmaxf(((rater *)raters.items)[attribute](&games[nth], &wish), 0), 1);
  }
  result = (list){shares, count};
  rt_end_call_();
  return &result;
}

#endif
