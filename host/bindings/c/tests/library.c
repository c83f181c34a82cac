// Engines, libraries and launches.

#include "check.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static RetickFile read_file(const char *path) {
    enum { MOST_BYTES = 1 << 16 };
    char full_path[4096];
    snprintf(full_path, sizeof full_path, "%s/%s", mods, path);
    FILE *file = fopen(full_path, "rb");
    CHECK(file != NULL);
    uint8_t *bytes = malloc(MOST_BYTES);
    size_t length = fread(bytes, 1, MOST_BYTES, file);
    fclose(file);
    return (RetickFile){path, {bytes, length}};
}

// The checksum after 20 frames. It frees the match.
static uint64_t play(RetickMatch *game) {
    for (int frame = 0; frame < 20; frame++) {
        OK(retick_match_step(game, NULL, NULL));
    }
    uint64_t checksum;
    OK(retick_match_checksum(game, 20, &checksum));
    retick_match_free(game);
    return checksum;
}

static uint64_t play_launch(const RetickLaunch *launch) {
    RetickMatch *game;
    OK(retick_match_new(library, launch, 0, &game));
    return play(game);
}

static void bytes_give_the_same_match_as_a_folder_and_need_not_last(void) {
    RetickFile files[] = {read_file("counter.lua"), read_file("maps/counter.toml")};
    RetickLibrary *own;
    OK(retick_library_from_bytes(engine, files, 2, &own));
    free((void *)files[0].bytes.data);
    free((void *)files[1].bytes.data);

    RetickMatch *game;
    OK(retick_match_new(own, &COUNTER, 0, &game));
    retick_library_free(own);
    CHECK(play(game) == play_launch(&COUNTER));
}

static void a_bad_file_is_named_with_its_line(void) {
    const char *map = "size = [30, 20]\nwalls = 3\n";
    RetickFile file = {"maps/broken.toml", {(const uint8_t *)map, strlen(map)}};
    RetickLibrary *own;
    OK(retick_library_from_bytes(engine, &file, 1, &own));
    FAILS(retick_library_check(own), FILE, "maps/broken.toml:2");
    retick_library_free(own);

    OK(retick_library_check(library));
    const char *folder = "no-such-folder";
    FAILS(retick_library_load(engine, &folder, 1, &own), FILE, "no-such-folder");
    CHECK(own == NULL);
}

static void a_launch_picks_the_map_and_the_computers(void) {
    RetickLaunch launch = {.variant = "arena", .map = "canyon", .seats = 2, .computer_seats = 2};
    RetickMatch *game;
    RetickWorld worlds[2];
    // These two seeds would pick different maps.
    for (launch.seed = 0; launch.seed < 2; launch.seed++) {
        OK(retick_match_new(library, &launch, 0, &game));
        OK(retick_match_world(game, &worlds[launch.seed]));
        for (size_t seat = 0; seat < 2; seat++) {
            RetickPlayer player;
            OK(retick_world_player_at(&worlds[launch.seed], seat, &player));
            CHECK(player.is_computer == (seat == 1) && player.team == seat);
            CHECK(equals(player.name, seat == 1 ? "Bot 2" : "Player 1"));
        }
        retick_match_free(game);
    }
    CHECK(worlds[0].wall_count == worlds[1].wall_count);
    CHECK(worlds[0].map_size[0] == worlds[1].map_size[0]);

    launch.map = "moon";
    FAILS(retick_match_new(library, &launch, 0, &game), NOT_FOUND, "no map `moon`");
    launch.seats = 1000;
    FAILS(retick_match_new(library, &launch, 0, &game), MATCH, "not played by 1000");
    launch.variant = "arenna";
    FAILS(retick_match_new(library, &launch, 0, &game), FILE, "arenna");
}

static void *play_on_a_thread(void *checksum) {
    CHECK(strcmp(retick_last_error(), "") == 0);
    *(uint64_t *)checksum = play_launch(&COUNTER);
    FAILS(retick_match_rewind(NULL, 0), INVALID_ARGUMENT, "`game`");
    return NULL;
}

static void threads_share_a_library_and_have_their_own_errors(void) {
    FAILS(retick_library_check(NULL), INVALID_ARGUMENT, "`library`");
    pthread_t threads[3];
    uint64_t checksums[3];
    for (int i = 0; i < 3; i++) {
        CHECK(pthread_create(&threads[i], NULL, play_on_a_thread, &checksums[i]) == 0);
    }
    for (int i = 0; i < 3; i++) {
        CHECK(pthread_join(threads[i], NULL) == 0);
        CHECK(checksums[i] == checksums[0]);
    }
    CHECK(strstr(retick_last_error(), "`library`") != NULL);
}

void test_library(void) {
    RUN(bytes_give_the_same_match_as_a_folder_and_need_not_last);
    RUN(a_bad_file_is_named_with_its_line);
    RUN(a_launch_picks_the_map_and_the_computers);
    RUN(threads_share_a_library_and_have_their_own_errors);
}
