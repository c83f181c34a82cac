// Usage: tests MODS CACHE [SERVER]. Without a server it leaves out the tests that join one.

#include "check.h"

#include <stdio.h>
#include <stdlib.h>

RetickEngine *engine;
RetickLibrary *library;
const char *mods;
const char *server;
static int passed;

const RetickLaunch COUNTER = {.variant = "counter", .seats = 2, .seed = 7};

void check(bool holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: failed: %s\nlast error: %s\n", file, line, what,
                retick_last_error());
        _Exit(1);
    }
}

void run(void (*test)(void), const char *name) {
    printf("%s\n", name);
    fflush(stdout);
    test();
    passed++;
}

int main(int argc, char **argv) {
    CHECK(argc >= 3);
    mods = argv[1];
    server = argv[3];
    CHECK(retick_abi_version() == RETICK_ABI_VERSION);
    OK(retick_engine_new(&(RetickEngineOptions){.cache_folder = argv[2]}, &engine));
    OK(retick_library_load(engine, &mods, 1, &library));

    test_library();
    test_match();
    test_arguments();
    test_transport();
    test_client();

    retick_engine_free(engine);
    retick_library_free(library);
    // The leak checker would not report what these still point to.
    engine = NULL;
    library = NULL;
    printf("%d passed, 0 failed\n", passed);
}
