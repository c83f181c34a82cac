// An authority with a local player, and a peer, on a line with delay and loss in virtual time.

#include "check.h"

#include <stdlib.h>

enum { TURN_US = 8000, DELAY_US = 40000, CONNECTION = 77, MOST_IN_FLIGHT = 1024 };

// Native state: what each seat has done, and what the world said last.
typedef struct {
    struct {
        uint32_t presses[2];
        uint32_t choices;
        uint32_t frame;
    } state;
    int loads;
    bool refuses_loads;
} Tally;

static void advance(void *context, const RetickFrameLog *log, const RetickWorld *world) {
    Tally *tally = context;
    for (size_t i = 0; i < log->action_count; i++) {
        const RetickAction *action = &log->actions[i];
        tally->state.presses[action->seat] += action->control == control(world, "add");
    }
    for (size_t i = 0; i < log->choice_count; i++) {
        tally->state.choices += strcmp(log->choices[i].text, "así") == 0;
    }
    tally->state.frame = world->frame;
}

static void save(void *context, RetickBytes *saved) {
    Tally *tally = context;
    *saved = (RetickBytes){(const uint8_t *)&tally->state, sizeof tally->state};
}

static bool load(void *context, const uint8_t *bytes, size_t length) {
    Tally *tally = context;
    if (length != sizeof tally->state || tally->refuses_loads) {
        return false;
    }
    memcpy(&tally->state, bytes, length);
    tally->loads++;
    return true;
}

// One direction of the line.
typedef struct {
    RetickPacket packets[MOST_IN_FLIGHT];
    uint64_t due_us[MOST_IN_FLIGHT];
    size_t sent, received, datagrams;
} Line;

static struct {
    uint64_t now_us;
    RetickAuthority *authority;
    RetickAuthorityState state;
    RetickPeer *peer;
    RetickPicture picture;
    RetickStatus peer_status;
    Tally tallies[2];
    Line up, down;
    // How many of each have come so far.
    size_t authority_events, peer_events, authority_chat, peer_chat, desyncs, closes;
} net;

static void send_on(Line *line, RetickPacket packet) {
    if (packet.kind == RETICK_PACKET_DATAGRAM && ++line->datagrams % 10 == 0) {
        return;
    }
    CHECK(line->sent - line->received < MOST_IN_FLIGHT);
    packet.bytes.data = memcpy(malloc(packet.bytes.length), packet.bytes.data, packet.bytes.length);
    packet.connection = CONNECTION;
    line->packets[line->sent % MOST_IN_FLIGHT] = packet;
    line->due_us[line->sent++ % MOST_IN_FLIGHT] = net.now_us + DELAY_US;
}

// The next packet that is due by then, or NULL. The caller frees its bytes.
static RetickPacket *take_from(Line *line, uint64_t now_us) {
    size_t next = line->received % MOST_IN_FLIGHT;
    if (line->received == line->sent || line->due_us[next] > now_us) {
        return NULL;
    }
    line->received++;
    return &line->packets[next];
}

static void empty_the_line(void) {
    for (RetickPacket *packet; (packet = take_from(&net.up, UINT64_MAX));) {
        free((void *)packet->bytes.data);
    }
    for (RetickPacket *packet; (packet = take_from(&net.down, UINT64_MAX));) {
        free((void *)packet->bytes.data);
    }
}

static void run_authority(void) {
    for (RetickPacket *packet; (packet = take_from(&net.up, net.now_us));) {
        OK(retick_authority_receive(net.authority, net.now_us, packet));
        free((void *)packet->bytes.data);
    }
    OK(retick_authority_update(net.authority, net.now_us, &net.state));
    for (size_t i = 0; i < net.state.event_count; i++) {
        RetickEvent event;
        OK(retick_authority_event_at(net.authority, i, &event));
        net.authority_events += equals(event.schema.name, "view.popup");
    }
    for (size_t i = 0; i < net.state.news_count; i++) {
        RetickNews news;
        OK(retick_authority_news_at(net.authority, i, &news));
        net.authority_chat += news.kind == RETICK_NEWS_KIND_MESSAGE && contains(news.text, "hola");
        net.desyncs += news.kind == RETICK_NEWS_KIND_DESYNC && news.seat == 1;
        net.closes += news.kind == RETICK_NEWS_KIND_CLOSED && news.connection == CONNECTION;
    }
    for (;;) {
        RetickPacket packet;
        OK(retick_authority_poll_packet(net.authority, &packet));
        if (packet.kind == RETICK_PACKET_NONE) {
            break;
        }
        CHECK(packet.connection == CONNECTION);
        send_on(&net.down, packet);
    }
}

static void run_peer(void) {
    for (RetickPacket *packet; (packet = take_from(&net.down, net.now_us));) {
        OK(retick_peer_receive(net.peer, net.now_us, packet));
        free((void *)packet->bytes.data);
    }
    net.peer_status = retick_peer_update(net.peer, net.now_us, &net.picture);
    CHECK(net.peer_status == RETICK_STATUS_OK || net.tallies[1].refuses_loads);
    net.peer_events += net.picture.event_count;
    for (size_t i = 0; i < net.picture.message_count; i++) {
        RetickMessage message;
        OK(retick_picture_message_at(&net.picture, i, &message));
        net.peer_chat += equals(message.name, "Ada") && equals(message.text, "hello");
    }
    for (;;) {
        RetickPacket packet;
        OK(retick_peer_poll_packet(net.peer, &packet));
        if (packet.kind == RETICK_PACKET_NONE) {
            break;
        }
        send_on(&net.up, packet);
    }
}

static void run_turns(int turns) {
    for (int turn = 0; turn < turns; turn++) {
        net.now_us += TURN_US;
        run_authority();
        run_peer();
    }
}

#define RUN_UNTIL(condition)                                                                       \
    for (int waited = 0; !(condition); waited++) {                                                 \
        CHECK(waited < 2000);                                                                      \
        run_turns(1);                                                                              \
    }

static void start(const char *token) {
    memset(&net, 0, sizeof net);
    RetickNative native = {&net.tallies[0], advance, save, load};
    OK(retick_authority_new(library, &COUNTER, &native, 0, &net.authority));
    OK(retick_authority_admit_local(net.authority, 0, "Ada"));
    OK(retick_authority_reserve(net.authority, 1, "Bo", "a long secret"));
    OK(retick_authority_connect(net.authority, 0, CONNECTION));
    native.context = &net.tallies[1];
    OK(retick_peer_new(engine, token, &native, 0, &net.peer));
}

static void stop(void) {
    empty_the_line();
    retick_peer_free(net.peer);
    retick_authority_free(net.authority);
}

// Ends the match, and checks that both ends agree on it.
static RetickPeerState finish(void) {
    OK(retick_authority_finish(net.authority));
    RUN_UNTIL(net.state.is_done && net.picture.stage == RETICK_STAGE_ENDED);
    RetickPeerState peer;
    OK(retick_peer_state(net.peer, &peer));
    CHECK(peer.confirmed_frame == net.state.world.frame && peer.deadline_us == UINT64_MAX);
    CHECK(peer.confirmed_checksum == net.state.checksum);
    CHECK(memcmp(&net.tallies[0].state, &net.tallies[1].state, sizeof net.tallies[0].state) == 0);
    stop();
    return peer;
}

static void native_state_is_rolled_back_with_the_match(void) {
    start("a long secret");
    RUN_UNTIL(net.picture.world.frame > 30);
    CHECK(net.picture.seat == 1 && net.picture.stage == RETICK_STAGE_PLAYING);
    uint64_t deadline_us;
    OK(retick_authority_deadline(net.authority, &deadline_us));
    CHECK(deadline_us > net.now_us && deadline_us <= net.now_us + 16000);

    RetickAction add = {.control = control(&net.picture.world, "add")};
    for (int round = 0; round < 5; round++) {
        OK(retick_authority_set_controls(net.authority, 0, &add, 1));
        run_turns(20);
    }
    OK(retick_peer_set_controls(net.peer, &add, 1));
    RetickChoice choice = {.index = 5, .text = "así"};
    OK(retick_peer_choose(net.peer, &choice));
    OK(retick_authority_choose(net.authority, 0, &choice));
    OK(retick_peer_say(net.peer, "hola", false));
    OK(retick_authority_say(net.authority, 0, "hello", false));
    run_turns(100);

    CHECK(read_uint(&net.picture.world, "counter.count", pawn(&net.state.world, 0), "presses") ==
          5);
    CHECK(net.authority_events == 6 && net.peer_events == 6);
    CHECK(net.authority_chat == 1 && net.peer_chat == 1 && net.desyncs == 0);
    RetickPeerState peer = finish();
    CHECK(peer.rollbacks >= 5 && net.tallies[1].loads >= 5 && peer.round_trip_ms >= 80);
    CHECK(net.tallies[1].state.presses[0] == 5 && net.tallies[1].state.presses[1] == 1);
    CHECK(net.tallies[1].state.choices == 2 && net.tallies[1].state.frame == peer.confirmed_frame);
}

static void native_state_that_differs_is_found_and_replaced(void) {
    start("a long secret");
    RUN_UNTIL(net.picture.world.frame > 30);
    net.tallies[0].state.choices = 1000;
    RUN_UNTIL(net.desyncs > 0 && net.tallies[1].state.choices == 1000);
    run_turns(100);
    finish();
}

static void a_load_callback_can_refuse(void) {
    start("a long secret");
    net.tallies[1].refuses_loads = true;
    RUN_UNTIL(net.peer_status != RETICK_STATUS_OK);
    FAILS(net.peer_status, NETWORK, "refused 16 bytes");
    stop();
}

static void a_peer_reconnects_and_leaves(void) {
    start("a long secret");
    RUN_UNTIL(net.picture.world.frame > 30);
    RetickPacket lost = {.kind = RETICK_PACKET_CLOSE, .connection = CONNECTION};
    OK(retick_authority_receive(net.authority, net.now_us, &lost));
    OK(retick_peer_receive(net.peer, net.now_us, &lost));
    run_turns(20);
    CHECK(net.closes == 1 && contains(net.picture.reason, "lost"));
    FAILS(retick_peer_say(net.peer, "hola", false), REFUSED, "seat");

    empty_the_line();
    OK(retick_authority_connect(net.authority, net.now_us, CONNECTION));
    OK(retick_peer_reconnect(net.peer, net.now_us));
    RUN_UNTIL(net.picture.stage == RETICK_STAGE_PLAYING);
    run_turns(50);
    OK(retick_peer_leave(net.peer));
    RUN_UNTIL(net.closes == 2);
    RetickPlayer player;
    run_turns(10);
    OK(retick_world_player_at(&net.state.world, 1, &player));
    CHECK(player.has_left);
    stop();
}

static void a_wrong_token_seat_or_packet_is_refused(void) {
    start("a guess");
    RUN_UNTIL(net.picture.stage == RETICK_STAGE_ENDED);
    CHECK(!net.picture.has_world && contains(net.picture.reason, "refused"));
    FAILS(retick_authority_reserve(net.authority, 2, "Cy", "x"), INVALID_ARGUMENT, "no seat 2");
    FAILS(retick_authority_set_controls(net.authority, 1, NULL, 0), REFUSED, "seat");
    FAILS(retick_authority_set_controls(net.authority, 200, NULL, 0), REFUSED, "seat");
    FAILS(retick_peer_receive(net.peer, 0, &(RetickPacket){.kind = 9}), INVALID_ARGUMENT, "9");
    stop();
}

void test_transport(void) {
    RUN(native_state_is_rolled_back_with_the_match);
    RUN(native_state_that_differs_is_found_and_replaced);
    RUN(a_load_callback_can_refuse);
    RUN(a_peer_reconnects_and_leaves);
    RUN(a_wrong_token_seat_or_packet_is_refused);
}
