// Turns keys and the mouse into controls and choices.

#include "example.h"

// What has gone down since the last picture. A quick tap is over before the keyboard is read.
typedef struct {
    bool keys[SDL_NUM_SCANCODES];
    uint32_t buttons;
} Taps;

static bool is(RetickText text, const char *expected) {
    return text.length == SDL_strlen(expected) && !SDL_memcmp(text.data, expected, text.length);
}

// Whether the key that a game suggests, by a browser's name for it, is among these.
static bool is_down(RetickText key, const bool *keys, uint32_t buttons) {
    if (is(key, "MouseLeft") || is(key, "MouseRight")) {
        return buttons & (is(key, "MouseLeft") ? SDL_BUTTON_LMASK : SDL_BUTTON_RMASK);
    }
    char name[32];
    SDL_snprintf(name, sizeof name, "%.*s", (int)key.length, key.data);
    // SDL calls "KeyQ" just "Q".
    SDL_Scancode code = SDL_GetScancodeFromName(SDL_strncmp(name, "Key", 3) ? name : name + 3);
    return code != SDL_SCANCODE_UNKNOWN && keys[code];
}

static void send_controls(RetickClient *client, const RetickWorld *world, const Taps *taps) {
    bool held[SDL_NUM_SCANCODES];
    const Uint8 *keyboard = SDL_GetKeyboardState(NULL);
    for (int code = 0; code < SDL_NUM_SCANCODES; code++) {
        held[code] = keyboard[code] || taps->keys[code];
    }
    int x, y;
    uint32_t buttons = SDL_GetMouseState(&x, &y) | taps->buttons;
    SDL_FPoint mouse = to_map(world, x, y);

    RetickAction actions[UINT8_MAX + 1];
    size_t count = 0;
    for (size_t i = 0; i < world->control_count; i++) {
        RetickControl control;
        retick_world_control_at(world, i, &control);
        RetickAction action = {.control = control.index, .at = {mouse.x, mouse.y}};
        bool is_active = false;
        switch (control.kind) {
        case RETICK_CONTROL_KIND_STICK:
            action.at[0] = held[SDL_SCANCODE_D] - held[SDL_SCANCODE_A];
            action.at[1] = held[SDL_SCANCODE_S] - held[SDL_SCANCODE_W];
            is_active = action.at[0] != 0 || action.at[1] != 0;
            break;
        case RETICK_CONTROL_KIND_POINTER:
            is_active = true;
            break;
        case RETICK_CONTROL_KIND_HOLD:
            is_active = is_down(control.key, held, buttons);
            break;
        case RETICK_CONTROL_KIND_PRESS:
            is_active = is_down(control.key, taps->keys, taps->buttons);
            break;
        case RETICK_CONTROL_KIND_DRAG:
            break;
        }
        if (is_active) {
            actions[count++] = action;
        }
    }
    succeeded(retick_client_set_controls(client, actions, count));
}

static void choose(RetickClient *client, uint32_t entity, Row row) {
    RetickChoice choice = {.entity = entity, .index = row_uint(row, "index")};
    succeeded(retick_client_choose(client, &choice));
}

// The keys 1 to 9 press buttons, and a click picks what is under the mouse.
static void send_choices(RetickClient *client, const RetickPicture *picture, const Taps *taps) {
    const RetickWorld *world = &picture->world;
    RetickEntities buttons = entities_with(world, "view.button");
    for (size_t i = 0; i < SDL_min(buttons.count, 9); i++) {
        if (taps->keys[SDL_SCANCODE_1 + i]) {
            choose(client, buttons.ids[i], row_of(world, "view.button", buttons.ids[i]));
        }
    }
    if (!(taps->buttons & SDL_BUTTON_LMASK)) {
        return;
    }
    int x, y;
    SDL_GetMouseState(&x, &y);
    SDL_FPoint mouse = to_map(world, x, y);
    RetickEntities picks = entities_with(world, "view.pick");
    for (size_t i = 0; i < picks.count; i++) {
        const RetickPlaced *placed = retick_picture_position(picture, picks.ids[i]);
        SDL_FPoint size = row_point(row_of(world, "view.shape", picks.ids[i]), "size");
        if (placed != NULL && SDL_fabsf(mouse.x - placed->at[0]) < size.x / 2 &&
            SDL_fabsf(mouse.y - placed->at[1]) < size.y / 2) {
            choose(client, picks.ids[i], row_of(world, "view.pick", picks.ids[i]));
        }
    }
}

bool send_input(RetickClient *client, const RetickPicture *picture) {
    Taps taps = {0};
    for (SDL_Event event; SDL_PollEvent(&event);) {
        if (event.type == SDL_QUIT) {
            return false;
        } else if (event.type == SDL_KEYDOWN && !event.key.repeat) {
            taps.keys[event.key.keysym.scancode] = true;
        } else if (event.type == SDL_MOUSEBUTTONDOWN) {
            taps.buttons |= SDL_BUTTON(event.button.button);
        }
    }
    if (picture->has_world) {
        send_controls(client, &picture->world, &taps);
        send_choices(client, picture, &taps);
    }
    return !taps.keys[SDL_SCANCODE_ESCAPE];
}
