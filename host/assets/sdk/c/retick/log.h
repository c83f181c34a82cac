// Messages for the script's author, formatted as by `printf`.

#pragma once

#include <stdint.h>

// A line for the host's log: detail for finding a fault, normal operation as on `stdout`, or that something is wrong
// as on `stderr`. Each is written once, however often its frame is run.
#define rt_log_debug(...) rt_log_(0, __VA_ARGS__)
#define rt_log_info(...) rt_log_(1, __VA_ARGS__)
#define rt_log_warn(...) rt_log_(2, __VA_ARGS__)

// Ends the call with a fault that has this message and this line.
#define rt_panic(...) rt_panic_(__FILE__, __LINE__, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) void rt_log_(uint8_t level, const char *format, ...);
[[noreturn]] __attribute__((format(printf, 3, 4))) void rt_panic_(const char *file, int line, const char *format, ...);
