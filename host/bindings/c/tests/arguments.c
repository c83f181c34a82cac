// Bad arguments are refused, with a message that names them.

#include "check.h"

#include <math.h>

#define REFUSED(call, words) FAILS(call, INVALID_ARGUMENT, words)

static const char *const NOT_UTF8 = "ab\xff";

static void a_null_handle_is_refused_by_every_function(void) {
    // One of each thing that a function gives.
    union {
        RetickLibrary *library;
        RetickMatch *game;
        RetickClient *client;
        RetickAuthority *authority;
        RetickPeer *peer;
        RetickWorld world;
        RetickColumn column;
        RetickField field;
        RetickControl control;
        RetickPlayer player;
        RetickRect rect;
        RetickEvent event;
        RetickText text;
        RetickBytes bytes;
        RetickPicture picture;
        RetickChanges changes;
        RetickMessage message;
        RetickPacket packet;
        RetickNews news;
        RetickAuthorityState authority_state;
        RetickPeerState peer_state;
        uint64_t number;
    } out;
    RetickChoice choice = {0};
    RetickPacket packet = {.kind = RETICK_PACKET_CLOSE};

    REFUSED(retick_library_load(NULL, NULL, 0, &out.library), "`engine` is NULL");
    REFUSED(retick_library_from_bytes(NULL, NULL, 0, &out.library), "`engine` is NULL");
    REFUSED(retick_library_check(NULL), "`library` is NULL");

    REFUSED(retick_match_new(NULL, &COUNTER, 0, &out.game), "`library` is NULL");
    REFUSED(retick_match_step(NULL, NULL, NULL), "`game` is NULL");
    REFUSED(retick_match_event_at(NULL, 0, &out.event), "`game` is NULL");
    REFUSED(retick_match_line_at(NULL, 0, &out.text), "`game` is NULL");
    REFUSED(retick_match_world(NULL, &out.world), "`game` is NULL");
    REFUSED(retick_match_frame_length(NULL, &out.number), "`game` is NULL");
    REFUSED(retick_match_rewind(NULL, 0), "`game` is NULL");
    REFUSED(retick_match_checksum(NULL, 0, &out.number), "`game` is NULL");
    REFUSED(retick_match_save(NULL, &out.bytes), "`game` is NULL");
    REFUSED(retick_match_load(NULL, NULL, 0), "`game` is NULL");

    REFUSED(retick_world_column(NULL, "owner", &out.column), "`world` is NULL");
    REFUSED(retick_world_column_at(NULL, 0, &out.column), "`world` is NULL");
    REFUSED(retick_world_control(NULL, "move", &out.control), "`world` is NULL");
    REFUSED(retick_world_control_at(NULL, 0, &out.control), "`world` is NULL");
    REFUSED(retick_world_player_at(NULL, 0, &out.player), "`world` is NULL");
    REFUSED(retick_world_wall_at(NULL, 0, &out.rect), "`world` is NULL");
    REFUSED(retick_schema_field(NULL, "at", &out.field), "`schema` is NULL");
    REFUSED(retick_schema_field_at(NULL, 0, &out.field), "`schema` is NULL");
    REFUSED(retick_picture_changes(NULL, "owner", &out.changes), "`picture` is NULL");
    REFUSED(retick_picture_event_at(NULL, 0, &out.event), "`picture` is NULL");
    REFUSED(retick_picture_message_at(NULL, 0, &out.message), "`picture` is NULL");
    CHECK(retick_column_row(NULL, 1) == NULL && retick_picture_position(NULL, 1) == NULL);
    CHECK(equals(retick_row_text(NULL, NULL), ""));

    REFUSED(retick_client_local(NULL, &COUNTER, 0, &out.client), "`library` is NULL");
    REFUSED(retick_client_join(NULL, "", NULL, &out.client), "`engine` is NULL");
    REFUSED(retick_client_update(NULL, 0, &out.picture), "`client` is NULL");
    REFUSED(retick_client_set_controls(NULL, NULL, 0), "`client` is NULL");
    REFUSED(retick_client_choose(NULL, &choice), "`client` is NULL");
    REFUSED(retick_client_say(NULL, "", false), "`client` is NULL");
    REFUSED(retick_client_leave(NULL), "`client` is NULL");

    REFUSED(retick_authority_new(NULL, &COUNTER, NULL, 0, &out.authority), "`library` is NULL");
    REFUSED(retick_authority_reserve(NULL, 0, "", ""), "`authority` is NULL");
    REFUSED(retick_authority_admit_local(NULL, 0, ""), "`authority` is NULL");
    REFUSED(retick_authority_connect(NULL, 0, 0), "`authority` is NULL");
    REFUSED(retick_authority_receive(NULL, 0, &packet), "`authority` is NULL");
    REFUSED(retick_authority_update(NULL, 0, &out.authority_state), "`authority` is NULL");
    REFUSED(retick_authority_poll_packet(NULL, &out.packet), "`authority` is NULL");
    REFUSED(retick_authority_deadline(NULL, &out.number), "`authority` is NULL");
    REFUSED(retick_authority_event_at(NULL, 0, &out.event), "`authority` is NULL");
    REFUSED(retick_authority_news_at(NULL, 0, &out.news), "`authority` is NULL");
    REFUSED(retick_authority_set_controls(NULL, 0, NULL, 0), "`authority` is NULL");
    REFUSED(retick_authority_choose(NULL, 0, &choice), "`authority` is NULL");
    REFUSED(retick_authority_say(NULL, 0, "", false), "`authority` is NULL");
    REFUSED(retick_authority_finish(NULL), "`authority` is NULL");

    REFUSED(retick_peer_new(NULL, NULL, NULL, 0, &out.peer), "`engine` is NULL");
    REFUSED(retick_peer_receive(NULL, 0, &packet), "`peer` is NULL");
    REFUSED(retick_peer_update(NULL, 0, &out.picture), "`peer` is NULL");
    REFUSED(retick_peer_poll_packet(NULL, &out.packet), "`peer` is NULL");
    REFUSED(retick_peer_state(NULL, &out.peer_state), "`peer` is NULL");
    REFUSED(retick_peer_set_controls(NULL, NULL, 0), "`peer` is NULL");
    REFUSED(retick_peer_choose(NULL, &choice), "`peer` is NULL");
    REFUSED(retick_peer_say(NULL, "", false), "`peer` is NULL");
    REFUSED(retick_peer_reconnect(NULL, 0), "`peer` is NULL");
    REFUSED(retick_peer_leave(NULL), "`peer` is NULL");

    retick_engine_free(NULL);
    retick_library_free(NULL);
    retick_match_free(NULL);
    retick_client_free(NULL);
    retick_authority_free(NULL);
    retick_peer_free(NULL);
}

static void strings_and_arrays_are_checked(void) {
    RetickEngine *no_engine;
    RetickLibrary *no_library;
    RetickMatch *no_match;
    RetickClient *no_client;
    RetickPeer *no_peer;
    REFUSED(retick_engine_new(NULL, NULL), "`out` is NULL");
    REFUSED(retick_engine_new(&(RetickEngineOptions){.cache_folder = NOT_UTF8}, &no_engine),
            "`cache_folder` is not UTF-8, at byte 2");

    const char *folders[] = {mods, NULL};
    REFUSED(retick_library_load(engine, folders, 2, &no_library), "`folders[1]` is NULL");
    REFUSED(retick_library_load(engine, NULL, 1, &no_library), "its count is 1");
    REFUSED(retick_library_load(engine, folders, (size_t)-1, &no_library), "too large");
    RetickFile file = {"a.lua", {NULL, 3}};
    REFUSED(retick_library_from_bytes(engine, &file, 1, &no_library), "`files[0].bytes`");

    REFUSED(retick_match_new(library, NULL, 0, &no_match), "`launch` is NULL");
    REFUSED(retick_match_new(library, &(RetickLaunch){0}, 0, &no_match), "`launch.variant`");
    REFUSED(retick_client_local(library, &COUNTER, 2, &no_client), "no seat 2");
    REFUSED(retick_client_join(engine, NULL, NULL, &no_client), "`url` is NULL");
    RetickJoinOptions options = {.name = NOT_UTF8};
    REFUSED(retick_client_join(engine, "", &options, &no_client), "`options.name`");
    options = (RetickJoinOptions){.order = "deadline never"};
    REFUSED(retick_client_join(engine, "", &options, &no_client), "`options.order`");
    options = (RetickJoinOptions){.picks = "deck=spy"};
    REFUSED(retick_client_join(engine, "", &options, &no_client), "GAME.OPTION=CHOICE");
    FAILS(retick_client_join(engine, "ftp://127.0.0.1", NULL, &no_client), NETWORK, "");
    REFUSED(retick_peer_new(engine, NOT_UTF8, NULL, 0, &no_peer), "`token`");
    REFUSED(retick_peer_new(engine, NULL, &(RetickNative){0}, 0, &no_peer), "`native.advance`");
}

static void a_bad_log_leaves_the_match_as_it_was(void) {
    RetickMatch *game;
    OK(retick_match_new(library, &COUNTER, UINT16_MAX, &game));
    RetickAction action = {.seat = 2};
    RetickFrameLog log = {.actions = &action, .action_count = 1};
    REFUSED(retick_match_step(game, &log, NULL), "no seat 2");
    action = (RetickAction){.control = 200};
    REFUSED(retick_match_step(game, &log, NULL), "no control 200");
    action = (RetickAction){.at = {NAN, 0}};
    REFUSED(retick_match_step(game, &log, NULL), "not finite");

    RetickChoice choice = {.text = "ab\xff"};
    log = (RetickFrameLog){.choices = &choice, .choice_count = 1};
    REFUSED(retick_match_step(game, &log, NULL), "not UTF-8");
    memset(choice.text, 'a', sizeof choice.text);
    REFUSED(retick_match_step(game, &log, NULL), "zero byte");

    RetickWorld world;
    OK(retick_match_world(game, &world));
    CHECK(world.frame == 0);
    retick_match_free(game);
}

static void what_a_failed_call_gives_is_empty_and_safe_to_pass_on(void) {
    RetickMatch *game;
    RetickWorld world;
    RetickColumn missing;
    RetickField field;
    OK(retick_match_new(library, &COUNTER, 0, &game));
    OK(retick_match_world(game, &world));
    RetickColumn owners = column(&world, "owner");
    FAILS(retick_schema_field(&owners.schema, "chair", &field), NOT_FOUND, "seat: uint");
    FAILS(retick_world_column_at(&world, world.column_count, &missing), NOT_FOUND, "no column");
    FAILS(retick_world_column(&world, "mana", &missing), NOT_FOUND, "`mana`");
    CHECK(missing.entities.count == 0 && retick_column_row(&missing, 1) == NULL);
    REFUSED(retick_schema_field(&missing.schema, "at", &field), "`schema` is empty");
    REFUSED(retick_world_column(&(RetickWorld){0}, "owner", &missing), "`world` is empty");
    retick_match_free(game);

    // A script can put any bytes in a text field.
    uint32_t row;
    memcpy(&row, NOT_UTF8, sizeof row);
    CHECK(equals(retick_row_text(&row, &(RetickField){.words = 1}), "ab"));
}

// A negative time becomes such a number when C converts it.
static void a_huge_time_runs_only_a_few_frames(void) {
    RetickClient *client;
    RetickPicture picture;
    OK(retick_client_local(library, &COUNTER, 0, &client));
    OK(retick_client_update(client, UINT64_MAX, &picture));
    OK(retick_client_update(client, UINT64_MAX, &picture));
    CHECK(picture.has_world && picture.world.frame < 100);
    retick_client_free(client);

    RetickAuthority *authority;
    RetickAuthorityState state;
    OK(retick_authority_new(library, &COUNTER, NULL, 0, &authority));
    OK(retick_authority_admit_local(authority, 0, "Ada"));
    OK(retick_authority_admit_local(authority, 1, "Bo"));
    OK(retick_authority_update(authority, 0, &state));
    OK(retick_authority_update(authority, UINT64_MAX, &state));
    OK(retick_authority_update(authority, 0, &state));
    CHECK(state.world.frame > 0 && state.world.frame < 100);
    retick_authority_free(authority);
}

void test_arguments(void) {
    RUN(a_null_handle_is_refused_by_every_function);
    RUN(strings_and_arrays_are_checked);
    RUN(a_huge_time_runs_only_a_few_frames);
    RUN(a_bad_log_leaves_the_match_as_it_was);
    RUN(what_a_failed_call_gives_is_empty_and_safe_to_pass_on);
}
