// Clients, on this machine and on a server. The same checks run on each.

// For `nanosleep`, as MinGW has no <threads.h>.
#define _POSIX_C_SOURCE 199309L

#include "check.h"

#include <time.h>

enum { PICTURE_US = 16000 };

static RetickClient *client;
static RetickPicture picture;
static bool is_remote;

static void update(void) {
    if (is_remote) {
        nanosleep(&(struct timespec){.tv_nsec = 1000L * PICTURE_US}, NULL);
    }
    OK(retick_client_update(client, PICTURE_US, &picture));
}

// Takes at least one picture, and gives up after two minutes of them.
#define UPDATE_UNTIL(condition)                                                                    \
    for (int waited = 0; update(), !(condition); waited++) {                                       \
        check(waited < 7500 && picture.stage != RETICK_STAGE_ENDED, #condition, __FILE__,          \
              __LINE__);                                                                           \
    }

static void start_local(const char *variant) {
    is_remote = false;
    RetickLaunch launch = {.variant = variant, .seats = 2, .computer_seats = 1};
    OK(retick_client_local(library, &launch, 1, &client));
}

static void join(const char *variant, bool views_only) {
    is_remote = true;
    RetickJoinOptions options = {.name = "Ada", .variant = variant, .views_only = views_only};
    options.order = "size 1v1, deadline 0, fill";
    options.picks = "slow-bluff.deck=spy,spy";
    OK(retick_client_join(engine, server, &options, &client));
}

static void leave(void) {
    OK(retick_client_leave(client));
    UPDATE_UNTIL(picture.stage == RETICK_STAGE_ENDED);
    retick_client_free(client);
    client = NULL;
}

static RetickChanges changes(const char *name) {
    RetickChanges found;
    OK(retick_picture_changes(&picture, name, &found));
    return found;
}

static void play_counter(void) {
    const RetickWorld *world = &picture.world;
    UPDATE_UNTIL(picture.has_world);
    CHECK(picture.is_first && picture.seat < 2 && equals(world->title, "Counter"));
    UPDATE_UNTIL(picture.position_count == 2);
    CHECK(!picture.is_first && world->wall_count == 1);
    uint32_t own = pawn(world, picture.seat);

    // A stick stays held.
    RetickAction move = {.control = control(world, "move"), .at = {0, 1}};
    OK(retick_client_set_controls(client, &move, 1));
    UPDATE_UNTIL(retick_picture_position(&picture, own)->at[1] > 12);
    CHECK(retick_picture_position(&picture, 1000) == NULL);

    RetickAction add = {.control = control(world, "add")};
    OK(retick_client_set_controls(client, &add, 1));
    UPDATE_UNTIL(picture.event_count > 0);
    RetickEvent event;
    OK(retick_picture_event_at(&picture, 0, &event));
    CHECK(equals(event.schema.name, "view.popup"));

    OK(retick_client_choose(client, &(RetickChoice){.index = 1, .text = "así"}));
    UPDATE_UNTIL(changes("counter.token").added.count == 1);
    uint32_t token = changes("counter.token").added.ids[0];
    CHECK(picture.appeared.count == 1 && picture.appeared.ids[0] == token);
    CHECK(read_uint(world, "counter.count", own, "presses") == 1);
    CHECK(equals(read_text(world, "counter.count", own, "note"), "así"));

    OK(retick_client_choose(client, &(RetickChoice){.entity = token, .index = 2}));
    UPDATE_UNTIL(changes("counter.count").changed.count == 1 && picture.event_count == 0);
    if (picture.gone.count == 0) {
        // A peer draws its own entities ahead of the others.
        UPDATE_UNTIL(picture.gone.count == 1);
    }
    CHECK(picture.gone.ids[0] == token && changes("counter.token").removed.ids[0] == token);

    if (is_remote) {
        OK(retick_client_say(client, "<b>%s</b>", false));
        UPDATE_UNTIL(picture.message_count > 0);
        RetickMessage message;
        OK(retick_picture_message_at(&picture, 0, &message));
        CHECK(equals(message.name, "Ada") && equals(message.text, "<b>%s</b>"));
    }

    OK(retick_client_choose(client, &(RetickChoice){.index = 99}));
    UPDATE_UNTIL(world->is_over);
    CHECK(world->rank_count == 2 && world->ranks[picture.seat] == 0);
    leave();
}

static void choose(const char *component, uint32_t entity) {
    uint32_t index = read_uint(&picture.world, component, entity, "index");
    OK(retick_client_choose(client, &(RetickChoice){.entity = entity, .index = index}));
}

// The button whose label has these words, or 0.
static uint32_t button(const char *words) {
    RetickEntities buttons = column(&picture.world, "view.button").entities;
    for (size_t i = 0; i < buttons.count; i++) {
        if (contains(read_text(&picture.world, "view.button", buttons.ids[i], "label"), words)) {
            return buttons.ids[i];
        }
    }
    return 0;
}

// Claims one card, or believes a claim. It returns false if the game is over.
static bool take_a_turn_of_bluff(void) {
    UPDATE_UNTIL(picture.has_world && (picture.world.is_over || button("")));
    if (picture.world.is_over) {
        return false;
    }
    if (button("Believe")) {
        choose("view.button", button("Believe"));
        UPDATE_UNTIL(!button("Believe"));
    } else {
        choose("view.pick", column(&picture.world, "view.pick").entities.ids[0]);
        UPDATE_UNTIL(button("Claim one"));
        choose("view.button", button("Claim one"));
        UPDATE_UNTIL(!button("Claim one"));
    }
    return true;
}

static void a_local_client_plays(void) {
    start_local("counter");
    play_counter();
}

static void a_picture_shows_a_fault(void) {
    start_local("counter");
    UPDATE_UNTIL(picture.position_count == 2);
    CHECK(picture.fault.length == 0);
    RetickAction trap = {.control = control(&picture.world, "trap")};
    OK(retick_client_set_controls(client, &trap, 1));
    UPDATE_UNTIL(contains(picture.fault, "fuel"));
    leave();
}

static void a_local_client_plays_bluff_to_the_end(void) {
    start_local("slow-bluff");
    int turns = 0;
    while (take_a_turn_of_bluff()) {
        CHECK(++turns < 1000);
    }
    CHECK(turns >= 4 && picture.world.rank_count == 2);
    leave();
}

static void a_client_plays_on_a_server_as_a_peer(void) {
    join("counter", false);
    play_counter();
}

static void a_client_plays_on_a_server_on_views(void) {
    join("counter", true);
    play_counter();
}

static void a_client_plays_bluff_on_a_server_and_sees_one_hand(void) {
    join("slow-bluff", false);
    UPDATE_UNTIL(picture.has_world && column(&picture.world, "view.shape").entities.count > 0);
    // Every hand lies below the pile. This one has six cards, and the two spies that were picked.
    int cards = 0;
    int spies = 0;
    for (size_t i = 0; i < picture.position_count; i++) {
        RetickPlaced card = picture.positions[i];
        if (card.at[1] > 4) {
            cards++;
            spies += equals(read_text(&picture.world, "view.label", card.entity, "text"), "S");
        }
    }
    CHECK(cards == 8 && spies == 2 && picture.world.player_count == 2);
    CHECK(take_a_turn_of_bluff() && take_a_turn_of_bluff());
    leave();
}

static void a_game_that_the_server_lacks_is_named(void) {
    join("no-such-game", false);
    RetickStatus status;
    for (int waited = 0; !(status = retick_client_update(client, PICTURE_US, &picture)); waited++) {
        CHECK(waited < 7500 && picture.stage != RETICK_STAGE_ENDED);
        nanosleep(&(struct timespec){.tv_nsec = 1000L * PICTURE_US}, NULL);
    }
    FAILS(status, NETWORK, "no-such-game");
    retick_client_free(client);
    client = NULL;
}

void test_client(void) {
    RUN(a_local_client_plays);
    RUN(a_picture_shows_a_fault);
    RUN(a_local_client_plays_bluff_to_the_end);
    if (server != NULL) {
        RUN(a_client_plays_on_a_server_as_a_peer);
        RUN(a_client_plays_on_a_server_on_views);
        RUN(a_client_plays_bluff_on_a_server_and_sees_one_hand);
        RUN(a_game_that_the_server_lacks_is_named);
    }
}
