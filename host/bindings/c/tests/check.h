// What the tests share. A failed check prints its place, and ends the program.

#pragma once

#include <retick.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == RETICK_STATUS_OK)
// The call must fail with this status, and with a message that has these words.
#define FAILS(call, status, words)                                                                 \
    CHECK((call) == RETICK_STATUS_##status && strstr(retick_last_error(), words) != NULL)
#define RUN(test) run(test, #test)

extern RetickEngine *engine;
// The built-in games, and those in the folder `mods`.
extern RetickLibrary *library;
extern const char *mods;
// A server that has those too, or NULL.
extern const char *server;

extern const RetickLaunch COUNTER;

void check(bool holds, const char *what, const char *file, int line);
void run(void (*test)(void), const char *name);

bool equals(RetickText text, const char *expected);
bool contains(RetickText text, const char *part);
uint8_t control(const RetickWorld *world, const char *name);
RetickColumn column(const RetickWorld *world, const char *name);
// The first entity that a seat owns.
uint32_t pawn(const RetickWorld *world, uint8_t seat);

// Each reads one field of an entity's component.
uint32_t read_uint(const RetickWorld *world, const char *name, uint32_t entity, const char *field);
RetickText read_text(const RetickWorld *world, const char *name, uint32_t entity,
                     const char *field);
float read_x(const RetickWorld *world, uint32_t entity);

void test_arguments(void);
void test_client(void);
void test_library(void);
void test_match(void);
void test_transport(void);
