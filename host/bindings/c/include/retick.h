// Retick for C: matches with rollback, on this machine, on a server or over your own transport.
//
// Errors. A function that can fail returns a RetickStatus, and retick_last_error() says why. After
// a failure, `*out` is empty. No pointer may be NULL unless its comment says so or its count
// is 0. NULL and bad UTF-8 are refused. Any other pointer must be valid.
//
// Ownership. A handle (engine, library, match, client, authority or peer) is yours until you pass
// it to its `_free` function. Handles can be freed in any order. Everything else that you are given
// is borrowed from a handle: do not free or change it. Each function says for how long. Arguments
// are used only during the call, unless a comment says otherwise. Fields that begin with `_` are
// private.
//
// Threads. "Shared" means that any number of threads may make the call at once, while nothing
// frees its arguments. "Exclusive" means any thread, but no other call on that handle or on what
// is borrowed from it may run at the same time. Running scripts takes up to 1 MiB of stack.
//
// Text. What you pass is UTF-8 that ends with a zero byte. What you get is a RetickText.

#pragma once

// Generated from the Rust source by `generate`. Do not edit.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The version of the header's structs and functions. It rises when a program that was built with
// an earlier header could no longer use the library.
#define RETICK_ABI_VERSION 1

// Stands for a seat where there is none, such as a spectator's.
#define RETICK_NO_SEAT 255

// There is nothing more to send.
#define RETICK_PACKET_NONE 0

// Up to 1,100 bytes, which the transport may lose, duplicate and reorder.
#define RETICK_PACKET_DATAGRAM 1

// Up to 17 KiB, which the transport must deliver whole, once and in order.
#define RETICK_PACKET_MESSAGE 2

// Outgoing: close the connection after its messages. Incoming: it has closed or failed.
#define RETICK_PACKET_CLOSE 3

// How a call went.
typedef enum {
    // It succeeded.
    RETICK_STATUS_OK = 0,
    // An argument is NULL, not UTF-8 or out of range. Nothing has changed.
    RETICK_STATUS_INVALID_ARGUMENT = 1,
    // Nothing has that name or index.
    RETICK_STATUS_NOT_FOUND = 2,
    // A folder, script, map, variant or saved match cannot be used.
    RETICK_STATUS_FILE = 3,
    // The match cannot start, step, go back to that frame or load that state.
    RETICK_STATUS_MATCH = 4,
    // A server cannot be joined, or a match between machines cannot go on.
    RETICK_STATUS_NETWORK = 5,
    // The player cannot do that now, for example before they have their seat.
    RETICK_STATUS_REFUSED = 6,
    // The system cannot run scripts.
    RETICK_STATUS_SYSTEM = 7,
    // A bug in Retick. Free the handle, and do nothing else with it.
    RETICK_STATUS_PANIC = 8,
} RetickStatus;

// How far a client or a peer has got.
typedef enum {
    // It waits for a match.
    RETICK_STAGE_QUEUED = 0,
    // It is connecting, fetching files or catching up.
    RETICK_STAGE_LOADING = 1,
    // It is in the match.
    RETICK_STAGE_PLAYING = 2,
    // It has left the match, or has lost it.
    RETICK_STAGE_ENDED = 3,
} RetickStage;

// How a control is operated.
typedef enum {
    // A button, active while it is down.
    RETICK_CONTROL_KIND_HOLD = 0,
    // A direction of length 0 to 1.
    RETICK_CONTROL_KIND_STICK = 1,
    // A point on the map.
    RETICK_CONTROL_KIND_POINTER = 2,
    // A button, active for one frame each time that it goes down, with the point aimed at.
    RETICK_CONTROL_KIND_PRESS = 3,
    // An area dragged out on the map, active for one frame.
    RETICK_CONTROL_KIND_DRAG = 4,
} RetickControlKind;

// How the words of a field are read.
typedef enum {
    // uint32_t.
    RETICK_FIELD_KIND_UINT = 0,
    // int32_t.
    RETICK_FIELD_KIND_INT = 1,
    // The bits of a float. A point is two of them.
    RETICK_FIELD_KIND_FLOAT = 2,
    // 0 or 1.
    RETICK_FIELD_KIND_FLAG = 3,
    // An entity's id, or 0 for none.
    RETICK_FIELD_KIND_ENTITY = 4,
    // Text, which retick_row_text reads.
    RETICK_FIELD_KIND_TEXT = 5,
} RetickFieldKind;

// What a news item is about.
typedef enum {
    // A line for the message list of the local `seat`, or of all with RETICK_NO_SEAT.
    RETICK_NEWS_KIND_MESSAGE = 0,
    // A connection has ended.
    RETICK_NEWS_KIND_CLOSED = 1,
    // A connection's state differs from the authority's, which sends it its own.
    RETICK_NEWS_KIND_DESYNC = 2,
    // A script has faulted, and the frame ran without it.
    RETICK_NEWS_KIND_FAULT = 3,
} RetickNewsKind;

// Runs the reference copy of a match, for peers and for players on this machine. It has no socket
// or clock: each `now_us` is your time in microseconds, from any fixed moment.
typedef struct RetickAuthority RetickAuthority;

// One player's end of a match, on this machine or on a server. It keeps time, and gives pictures.
typedef struct RetickClient RetickClient;

// Compiles scripts, and sets their limits. One is enough for a program.
typedef struct RetickEngine RetickEngine;

// The built-in games and your own: scripts, maps, variant files and assets.
typedef struct RetickLibrary RetickLibrary;

// A running match. Its state follows from its launch and its frames' logs alone.
typedef struct RetickMatch RetickMatch;

// Plays or watches an authority's match, whose files it fetches from there. It has no socket or
// clock: each `now_us` is your time in microseconds, from any fixed moment.
typedef struct RetickPeer RetickPeer;

// How an engine runs scripts. All zeros is the default.
typedef struct {
    // A folder in which to keep compiled code between runs, or NULL. Whoever can write there can
    // run code in this process.
    const char *cache_folder;
    // Allows scripts more than any server does. Set it for clients that join and for peers, so
    // that they find no fault where the authority found none.
    bool loose_limits;
} RetickEngineOptions;

// Borrowed bytes.
typedef struct {
    // The first byte.
    const uint8_t *data;
    // The number of bytes.
    size_t length;
} RetickBytes;

// A file that is in memory.
typedef struct {
    // The path that it would have in a folder of scripts, such as "maps/yard.toml".
    const char *path;
    // Its contents.
    RetickBytes bytes;
} RetickFile;

// How a match starts. The same launch gives the same match on every machine.
typedef struct {
    // The game, such as "arena".
    const char *variant;
    // One of its maps, or NULL to let the seed pick.
    const char *map;
    // Where all randomness comes from.
    uint64_t seed;
    // The seats that the computer plays: bit 0 for seat 0, and so on.
    uint64_t computer_seats;
    // The number of seats.
    uint32_t seats;
} RetickLaunch;

// One control being operated.
typedef struct {
    // Who operates it. Only a RetickFrameLog uses this.
    uint8_t seat;
    // The control's `index`.
    uint8_t control;
    // A stick's direction, the point of a pointer or a press, or where a drag ended.
    float at[2];
    // Where a drag began.
    float origin[2];
} RetickAction;

// What a player has chosen, such as a button or a card. It is never predicted.
typedef struct {
    // Who chose. Only a RetickFrameLog uses this.
    uint8_t seat;
    // The entity that was chosen, or 0 for none.
    uint32_t entity;
    // The `index` field of its `view.button` or `view.pick`, or any number that the game knows.
    uint32_t index;
    // What was typed: up to 64 bytes of UTF-8, and a zero byte.
    char text[65];
} RetickChoice;

// What all seats do in one frame.
typedef struct {
    // The controls that are active. The others are idle.
    const RetickAction *actions;
    // The number of actions.
    size_t action_count;
    // The choices, in order.
    const RetickChoice *choices;
    // The number of choices.
    size_t choice_count;
} RetickFrameLog;

// What a frame gave. Events and logged lines that an earlier run of it gave are left out.
typedef struct {
    // The number of events, for retick_match_event_at.
    size_t event_count;
    // The number of lines, for retick_match_line_at.
    size_t line_count;
    // The number of scripts that faulted, and that the frame ran without. The first so many lines
    // say why, and the others are what scripts logged.
    size_t fault_count;
} RetickReport;

// Borrowed UTF-8 that does not end with a zero byte. Print it with "%.*s".
typedef struct {
    // The first byte.
    const char *data;
    // The number of bytes.
    size_t length;
} RetickText;

// The layout of a component or an event.
typedef struct {
    // The name that scripts know it by.
    RetickText name;
    // The number of words in a row.
    size_t row_words;
    // The number of fields.
    size_t field_count;
    const void *_schema;
} RetickSchema;

// Something to show or play once, such as a sound.
typedef struct {
    // Its kind.
    RetickSchema schema;
    // Its row.
    const uint32_t *words;
} RetickEvent;

// One frame of a match, to read. It and all that comes from it are borrowed from the handle that
// gave it.
typedef struct {
    // The game's name, as players see it.
    RetickText title;
    // The number of frames that have run.
    uint32_t frame;
    // The game's own clock, in frames. It equals `frame` until a server loads a save.
    uint32_t tick;
    // The map's bottom right corner. The top left is 0, 0.
    float map_size[2];
    // The number of components.
    size_t column_count;
    // The number of controls.
    size_t control_count;
    // The number of seats.
    size_t player_count;
    // The number of walls.
    size_t wall_count;
    // Each team's rank once the match is over, with 0 for the winners.
    const uint32_t *ranks;
    // The number of ranks. It stays 0 if the match was abandoned.
    size_t rank_count;
    // Whether the match is over.
    bool is_over;
    const void *_match;
    const void *_picture;
} RetickWorld;

// What to ask of a server. All zeros is the default, and each string may be NULL.
typedef struct {
    // The name that others see.
    const char *name;
    // The game to play, or NULL for any.
    const char *variant;
    // What else to ask of the queue, such as "1v1 +10, deadline 30, fill". With NULL the match
    // starts at once, with the computer in the spare seats.
    const char *order;
    // The player's options for each game, such as "bluff.deck=joker,spy football.role=keeper".
    const char *picks;
    // The server's invite code, if it asks for one.
    const char *invite;
    // A folder for the player's identity, fetched files and saves. With NULL nothing is kept.
    const char *data_folder;
    // A PEM file with the server's private certificate for HTTPS, or its issuer's.
    const char *trust_file;
    // Watches instead of playing.
    bool spectate;
    // Runs no scripts, and draws what the server sends. A match with secrets always does.
    bool views_only;
} RetickJoinOptions;

// Where to draw an entity: blended between frames, with corrections smoothed.
typedef struct {
    // The entity.
    uint32_t entity;
    // Its place on the map.
    float at[2];
} RetickPlaced;

// Borrowed entity ids, in rising order.
typedef struct {
    // The first id.
    const uint32_t *ids;
    // The number of ids.
    size_t count;
} RetickEntities;

// What is on the screen now, and what has changed since the last update. It and all that comes
// from it are borrowed from the client or peer, until that is next updated, left or freed. Sending
// controls, choices and chat does not end it.
typedef struct {
    // How far the player has got.
    RetickStage stage;
    // Why they wait, or why it has ended.
    RetickText reason;
    // Whether there is a match to draw. If not, all that follows is empty.
    bool has_world;
    // Whether it starts afresh, as with new scripts or after a lost connection. Fields and
    // controls may have moved. All earlier entities are `gone`, and all present ones have
    // `appeared`, so handle those in that order.
    bool is_first;
    // The player's seat, or RETICK_NO_SEAT.
    uint8_t seat;
    // The components, controls, players and map.
    RetickWorld world;
    // Where to draw each entity that has a place, in rising order of entity.
    const RetickPlaced *positions;
    // The number of positions.
    size_t position_count;
    // The entities that are new.
    RetickEntities appeared;
    // The entities that have gone.
    RetickEntities gone;
    // The number of new events, for retick_picture_event_at. Each comes exactly once.
    size_t event_count;
    // The number of new messages, for retick_picture_message_at.
    size_t message_count;
    // A line to show over the match while it is not empty, such as whom it waits for.
    RetickText notice;
    // The latest fault of a script, if there has been one.
    RetickText fault;
} RetickPicture;

// How one component's rows have changed since the last update.
typedef struct {
    // The entities that have gained it.
    RetickEntities added;
    // Those whose row is different.
    RetickEntities changed;
    // Those that have lost it.
    RetickEntities removed;
} RetickChanges;

// A line of chat, or a line from the server.
typedef struct {
    // Who said it. It is empty unless a player did.
    RetickText name;
    // What was said.
    RetickText text;
} RetickMessage;

// Every entity that has one component, with its row. It points into the match, and is no copy.
typedef struct {
    // The component.
    RetickSchema schema;
    // The entities.
    RetickEntities entities;
    // Their rows, back to back. That of `entities.ids[i]` begins at `i * schema.row_words`.
    const uint32_t *words;
} RetickColumn;

// Something that a player operates.
typedef struct {
    // The name that scripts know it by.
    RetickText name;
    // What players read.
    RetickText label;
    // The first key that the game suggests, as browsers name it, such as "KeyQ" or "MouseLeft".
    RetickText key;
    // How it is operated.
    RetickControlKind kind;
    // What a RetickAction calls it.
    uint8_t index;
} RetickControl;

// Who is in a seat.
typedef struct {
    // Their name.
    RetickText name;
    // Their team, counted from 0.
    uint32_t team;
    // Whether the computer plays the seat.
    bool is_computer;
    // Whether a person has left the seat.
    bool has_left;
} RetickPlayer;

// An area of the map.
typedef struct {
    // The top left corner.
    float min[2];
    // The bottom right corner.
    float max[2];
} RetickRect;

// A named part of a row.
typedef struct {
    // Its name.
    RetickText name;
    // The index of its first word in a row.
    size_t offset;
    // The number of its words.
    size_t words;
    // How they are read.
    RetickFieldKind kind;
} RetickField;

// State of your own, which is stepped, rolled back, checksummed and sent to joiners with the
// match. It must follow from the frames' logs and the match alone.
//
// The callbacks run inside calls on the authority or peer, on the caller's thread. They must not
// use that handle, throw or `longjmp`. What they are passed lasts until they return.
typedef struct {
    // Passed to each callback. It stays yours, and must outlive the authority or peer.
    void *context;
    // Runs one frame, just after the match has. A peer may undo it later, with `load`.
    void (*advance)(void *context, const RetickFrameLog *log, const RetickWorld *world);
    // Points `saved` at the whole state, which is copied as soon as this has returned. It runs
    // after every frame. Equal states must give equal bytes, so beware of padding.
    void (*save)(void *context, RetickBytes *saved);
    // Replaces the state. The bytes may come from the network: return false if they are not valid.
    bool (*load)(void *context, const uint8_t *bytes, size_t length);
} RetickNative;

// Something to send, or something that has arrived.
typedef struct {
    // One of RETICK_PACKET_*.
    uint32_t kind;
    // The number that you gave retick_authority_connect. A peer has no use for it.
    uint64_t connection;
    // The contents.
    RetickBytes bytes;
} RetickPacket;

// An authority after an update.
typedef struct {
    // The current frame.
    RetickWorld world;
    // The match's checksum at that frame.
    uint64_t checksum;
    // The number of events in the frames that the update ran, for retick_authority_event_at.
    size_t event_count;
    // The number of news items, for retick_authority_news_at.
    size_t news_count;
    // Whether the match has been finished, and no peer is left.
    bool is_done;
} RetickAuthorityState;

// Something that has happened to an authority.
typedef struct {
    // What it is about.
    RetickNewsKind kind;
    // The seat, or RETICK_NO_SEAT.
    uint8_t seat;
    // The connection, for CLOSED and DESYNC.
    uint64_t connection;
    // What has happened, in words.
    RetickText text;
} RetickNews;

// How a peer stands with its authority.
typedef struct {
    // When to update again if nothing arrives first, or UINT64_MAX once the connection has ended.
    uint64_t deadline_us;
    // The match's checksum at `confirmed_frame`, or 0 before the match has loaded.
    uint64_t confirmed_checksum;
    // The number of rollbacks so far.
    uint64_t rollbacks;
    // The latest frame that is final.
    uint32_t confirmed_frame;
    // The smoothed round trip.
    float round_trip_ms;
} RetickPeerState;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The RETICK_ABI_VERSION of the library. Check it if you load the library at run time.
//
// Ownership: none. Threads: shared.
uint32_t retick_abi_version(void);

// Why this thread's latest failed call failed, or "" if none has. It ends with a zero byte.
//
// Ownership: borrowed until another call fails on this thread. Threads: each has its own.
const char *retick_last_error(void);

// Creates an engine. `options` may be NULL.
//
// Ownership: free `*out` with retick_engine_free. Threads: shared.
RetickStatus retick_engine_new(const RetickEngineOptions *options, RetickEngine **out);

// Frees an engine, or does nothing with NULL. What was made from it goes on working.
//
// Ownership: takes `engine`. Threads: exclusive.
void retick_engine_free(RetickEngine *engine);

// Loads the built-in games, and those in `count` folders. A bad file breaks only the variants
// that need it.
//
// Ownership: free `*out` with retick_library_free. Threads: shared.
RetickStatus retick_library_load(const RetickEngine *engine,
                                 const char *const *folders,
                                 size_t count,
                                 RetickLibrary **out);

// Loads the built-in games, and those in `count` files that are in memory.
//
// Ownership: copies the files. Free `*out` with retick_library_free. Threads: shared.
RetickStatus retick_library_from_bytes(const RetickEngine *engine,
                                       const RetickFile *files,
                                       size_t count,
                                       RetickLibrary **out);

// Compiles every script, and fails with a message that lists what is wrong with any file.
//
// Ownership: none. Threads: shared.
RetickStatus retick_library_check(const RetickLibrary *library);

// Frees a library, or does nothing with NULL. Its matches go on working.
//
// Ownership: takes `library`. Threads: exclusive.
void retick_library_free(RetickLibrary *library);

// Starts a match at frame 0. It retains `history` frames before the current one, to go back to.
// The first match of a game compiles its scripts, which can take seconds.
//
// Ownership: free `*out` with retick_match_free. Threads: shared.
RetickStatus retick_match_new(const RetickLibrary *library,
                              const RetickLaunch *launch,
                              uint16_t history,
                              RetickMatch **out);

// Runs one frame. With a `log` of NULL every person is idle. `out` may be NULL too.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_match_step(RetickMatch *game, const RetickFrameLog *log, RetickReport *out);

// Gives an event of the latest step, at an index below its report's `event_count`.
//
// Ownership: `*out` is borrowed until the next step or free. Threads: exclusive.
RetickStatus retick_match_event_at(const RetickMatch *game, size_t index, RetickEvent *out);

// Gives a fault or a logged line of the latest step, at an index below its report's `line_count`.
//
// Ownership: `*out` is borrowed until the next step or free. Threads: exclusive.
RetickStatus retick_match_line_at(const RetickMatch *game, size_t index, RetickText *out);

// Gives the current frame, to read.
//
// Ownership: `*out` is borrowed until the next step, rewind, load or free. Threads: exclusive.
RetickStatus retick_match_world(const RetickMatch *game, RetickWorld *out);

// Gives the length of a frame in microseconds, which is how often to step.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_match_frame_length(const RetickMatch *game, uint64_t *out);

// Goes back to a retained frame, scripts' memory and all, and forgets the later ones.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_match_rewind(RetickMatch *game, uint32_t frame);

// Gives the hash of the whole state at a retained frame. Machines that are in step agree on it.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_match_checksum(RetickMatch *game, uint32_t frame, uint64_t *out);

// Gives the whole state of the current frame, as a snapshot that any machine can load.
//
// Ownership: `*out` is borrowed until the next save or free. Threads: exclusive.
RetickStatus retick_match_save(RetickMatch *game, RetickBytes *out);

// Replaces the state and the frame by those that a match of the same launch has saved. After a
// failure the match is as it was.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_match_load(RetickMatch *game, const uint8_t *bytes, size_t length);

// Frees a match, or does nothing with NULL.
//
// Ownership: takes `game`. Threads: exclusive.
void retick_match_free(RetickMatch *game);

// Starts a match on this machine, with the player in `seat`, or watching with RETICK_NO_SEAT.
//
// Ownership: free `*out` with retick_client_free. Threads: shared.
RetickStatus retick_client_local(const RetickLibrary *library,
                                 const RetickLaunch *launch,
                                 uint8_t seat,
                                 RetickClient **out);

// Begins to join a server, and returns at once. `url` is the server's page, a link to a seat or a
// match, or a `retick://` address. `options` may be NULL.
//
// Ownership: free `*out` with retick_client_free. Threads: shared. The client's sockets get
// threads of their own.
RetickStatus retick_client_join(const RetickEngine *engine,
                                const char *url,
                                const RetickJoinOptions *options,
                                RetickClient **out);

// Lets `elapsed_us` microseconds pass, and gives the next picture. Call it once for each picture
// that you draw. It never waits for the network, but one call compiles the match's scripts.
// After a failure, the next picture's stage is ENDED.
//
// Ownership: `*out` is borrowed until the next update, leave or free. Threads: exclusive.
RetickStatus retick_client_update(RetickClient *client, uint64_t elapsed_us, RetickPicture *out);

// Says what the player is doing. Holds, sticks and pointers stay active until a call leaves them
// out. Each press or drag counts once. Before the first picture with a world, it does nothing.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_client_set_controls(RetickClient *client,
                                        const RetickAction *actions,
                                        size_t count);

// Makes a choice, such as pressing a `view.button` or picking a `view.pick`.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_client_choose(RetickClient *client, const RetickChoice *choice);

// Sends a line of chat. If it is refused, a message says why. A local match has no chat.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_client_say(RetickClient *client, const char *line, bool team_only);

// Leaves the queue or the match.
//
// Ownership: ends the last picture. Threads: exclusive.
RetickStatus retick_client_leave(RetickClient *client);

// Frees a client, or does nothing with NULL. Leaving a server takes up to a second.
//
// Ownership: takes `client`. Threads: exclusive.
void retick_client_free(RetickClient *client);

// Gives the changes to a component.
//
// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
RetickStatus retick_picture_changes(const RetickPicture *picture,
                                    const char *name,
                                    RetickChanges *out);

// Where to draw an entity. It is NULL if the entity has no place, or if `picture` is NULL.
//
// Ownership: the result lasts as long as `picture`. Threads: shared.
const RetickPlaced *retick_picture_position(const RetickPicture *picture, uint32_t entity);

// Gives the event at an index below `event_count`.
//
// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
RetickStatus retick_picture_event_at(const RetickPicture *picture, size_t index, RetickEvent *out);

// Gives the message at an index below `message_count`.
//
// Ownership: `*out` lasts as long as `picture`. Threads: exclusive.
RetickStatus retick_picture_message_at(const RetickPicture *picture,
                                       size_t index,
                                       RetickMessage *out);

// Finds a component's column by its name. If the game has no such component, the status is
// NOT_FOUND and `*out` is a column with no entities.
//
// Ownership: `*out` lasts as long as `world`. Threads: exclusive.
RetickStatus retick_world_column(const RetickWorld *world, const char *name, RetickColumn *out);

// Gives the column at an index below `column_count`.
//
// Ownership: `*out` lasts as long as `world`. Threads: exclusive.
RetickStatus retick_world_column_at(const RetickWorld *world, size_t index, RetickColumn *out);

// Finds a control by its name.
//
// Ownership: the texts in `*out` last as long as `world`. Threads: exclusive.
RetickStatus retick_world_control(const RetickWorld *world, const char *name, RetickControl *out);

// Gives the control at an index below `control_count`.
//
// Ownership: the texts in `*out` last as long as `world`. Threads: exclusive.
RetickStatus retick_world_control_at(const RetickWorld *world, size_t index, RetickControl *out);

// Gives the player in a seat below `player_count`.
//
// Ownership: `out->name` lasts as long as `world`. Threads: exclusive.
RetickStatus retick_world_player_at(const RetickWorld *world, size_t seat, RetickPlayer *out);

// Gives the wall at an index below `wall_count`.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_world_wall_at(const RetickWorld *world, size_t index, RetickRect *out);

// Finds a field by its name.
//
// Ownership: `out->name` lasts as long as `schema`. Threads: shared.
RetickStatus retick_schema_field(const RetickSchema *schema, const char *name, RetickField *out);

// Gives the field at an index below `field_count`.
//
// Ownership: `out->name` lasts as long as `schema`. Threads: shared.
RetickStatus retick_schema_field_at(const RetickSchema *schema, size_t index, RetickField *out);

// An entity's row. It is NULL if the entity has none, or if `column` is NULL.
//
// Ownership: the row lasts as long as `column`. Threads: shared.
const uint32_t *retick_column_row(const RetickColumn *column, uint32_t entity);

// The text in a field of a row, up to any byte that is not UTF-8. It is empty if either is NULL.
// The field must be of that row's schema.
//
// Ownership: the text lasts as long as `row`. Threads: shared.
RetickText retick_row_text(const uint32_t *row, const RetickField *field);

// Sets a match up. It starts once each person's seat has a peer or is local, or after 20 seconds.
// `native` may be NULL.
//
// Ownership: copies `*native`. Free `*out` with retick_authority_free. Threads: shared.
RetickStatus retick_authority_new(const RetickLibrary *library,
                                  const RetickLaunch *launch,
                                  const RetickNative *native,
                                  uint64_t now_us,
                                  RetickAuthority **out);

// Lets the peer that shows `token` play a seat. The token must be unguessable.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_reserve(RetickAuthority *authority,
                                      uint8_t seat,
                                      const char *name,
                                      const char *token);

// Gives a seat to a player on this machine.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_admit_local(RetickAuthority *authority,
                                          uint8_t seat,
                                          const char *name);

// Takes a new connection, under a number of your choice.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_connect(RetickAuthority *authority,
                                      uint64_t now_us,
                                      uint64_t connection);

// Takes what has arrived on a connection. Bad contents are no error here, but may end it.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_receive(RetickAuthority *authority,
                                      uint64_t now_us,
                                      const RetickPacket *packet);

// Runs the frames that are due. Call it after anything arrives and at the deadline, and then send
// what retick_authority_poll_packet gives.
//
// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
RetickStatus retick_authority_update(RetickAuthority *authority,
                                     uint64_t now_us,
                                     RetickAuthorityState *out);

// Gives the next thing to send, or a packet of the kind RETICK_PACKET_NONE.
//
// Ownership: `out->bytes` is borrowed until the next poll or free. Threads: exclusive.
RetickStatus retick_authority_poll_packet(RetickAuthority *authority, RetickPacket *out);

// Gives the time at which to update again if nothing arrives first. Ask once all packets have been
// polled, as it is in the past until then.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_authority_deadline(const RetickAuthority *authority, uint64_t *out);

// Gives an event of the latest update, at an index below its `event_count`.
//
// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
RetickStatus retick_authority_event_at(const RetickAuthority *authority,
                                       size_t index,
                                       RetickEvent *out);

// Gives a news item of the latest update, at an index below its `news_count`.
//
// Ownership: `out->text` is borrowed until the next update or free. Threads: exclusive.
RetickStatus retick_authority_news_at(const RetickAuthority *authority,
                                      size_t index,
                                      RetickNews *out);

// As retick_client_set_controls, for a local seat.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_set_controls(RetickAuthority *authority,
                                           uint8_t seat,
                                           const RetickAction *actions,
                                           size_t count);

// As retick_client_choose, for a local seat.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_choose(RetickAuthority *authority,
                                     uint8_t seat,
                                     const RetickChoice *choice);

// As retick_client_say, for a local seat.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_say(RetickAuthority *authority,
                                  uint8_t seat,
                                  const char *line,
                                  bool team_only);

// Runs no more frames, and closes each connection once it has them all. Go on with the usual calls
// until `is_done`.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_authority_finish(RetickAuthority *authority);

// Frees an authority, or does nothing with NULL.
//
// Ownership: takes `authority`, but not its native state's context. Threads: exclusive.
void retick_authority_free(RetickAuthority *authority);

// Creates a peer on a new connection. `token` is that of its seat, or NULL to watch. `native` may
// be NULL if the authority's is.
//
// Ownership: copies `*native`. Free `*out` with retick_peer_free. Threads: shared.
RetickStatus retick_peer_new(const RetickEngine *engine,
                             const char *token,
                             const RetickNative *native,
                             uint64_t now_us,
                             RetickPeer **out);

// Takes what has arrived. Bad contents are no error here, but may end the connection.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_receive(RetickPeer *peer, uint64_t now_us, const RetickPacket *packet);

// Brings the match up to date, and gives the next picture. Then send what retick_peer_poll_packet
// gives. One call compiles the match's scripts.
//
// Ownership: `*out` is borrowed until the next update or free. Threads: exclusive.
RetickStatus retick_peer_update(RetickPeer *peer, uint64_t now_us, RetickPicture *out);

// Gives the next thing to send, or a packet of the kind RETICK_PACKET_NONE.
//
// Ownership: `out->bytes` is borrowed until the next poll or free. Threads: exclusive.
RetickStatus retick_peer_poll_packet(RetickPeer *peer, RetickPacket *out);

// Gives the state of the connection. Its deadline counts once all packets have been polled.
//
// Ownership: `*out` is a copy. Threads: exclusive.
RetickStatus retick_peer_state(const RetickPeer *peer, RetickPeerState *out);

// As retick_client_set_controls. It is REFUSED for a spectator, and while there is no connection.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_set_controls(RetickPeer *peer, const RetickAction *actions, size_t count);

// As retick_client_choose. It is REFUSED for a spectator, and while there is no connection.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_choose(RetickPeer *peer, const RetickChoice *choice);

// As retick_client_say. It is REFUSED for a spectator, and while there is no connection.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_say(RetickPeer *peer, const char *line, bool team_only);

// Begins again on a new connection, with the same token.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_reconnect(RetickPeer *peer, uint64_t now_us);

// Leaves the match. Send what retick_peer_poll_packet gives afterwards.
//
// Ownership: none. Threads: exclusive.
RetickStatus retick_peer_leave(RetickPeer *peer);

// Frees a peer, or does nothing with NULL.
//
// Ownership: takes `peer`, but not its native state's context. Threads: exclusive.
void retick_peer_free(RetickPeer *peer);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus
