// A small client that plays on a Retick server. Try it with `arena` and with `bluff`:
//
//   cc *.c -o example $(pkg-config --cflags --libs retick sdl2 SDL2_gfx)
//   ./example http://127.0.0.1:7450 arena Ada
//
// WASD moves, the mouse aims and picks, 1 to 9 press buttons, and Escape quits.

#include "example.h"

#include <stdio.h>

bool succeeded(RetickStatus status) {
    if (status != RETICK_STATUS_OK) {
        fprintf(stderr, "error: %s\n", retick_last_error());
    }
    return status == RETICK_STATUS_OK;
}

// Shows what the game asks of the player, or else where they are.
static void set_title(SDL_Window *window, const RetickPicture *picture) {
    const RetickWorld *world = &picture->world;
    char title[128] = "Retick";
    RetickEntities actors = entities_with(world, "actor");
    for (size_t i = 0; i < actors.count; i++) {
        const RetickPlaced *placed = retick_picture_position(picture, actors.ids[i]);
        if (placed && row_uint(row_of(world, "owner", actors.ids[i]), "seat") == picture->seat) {
            snprintf(title, sizeof title, "Retick: at %.0f, %.0f", placed->at[0], placed->at[1]);
        }
    }
    RetickEntities panels = entities_with(world, "view.panel");
    if (panels.count > 0) {
        RetickText text = row_text(row_of(world, "view.panel", panels.ids[0]), "title");
        snprintf(title, sizeof title, "Retick: %.*s", (int)text.length, text.data);
    }
    SDL_SetWindowTitle(window, title);
}

static bool play(RetickClient *client, SDL_Window *window, SDL_Renderer *renderer) {
    enum { PICTURE_MS = 16 };
    Uint64 before_ms = SDL_GetTicks64();
    for (;;) {
        Uint64 now_ms = SDL_GetTicks64();
        RetickPicture picture;
        if (!succeeded(retick_client_update(client, 1000 * (now_ms - before_ms), &picture))) {
            return false;
        }
        before_ms = now_ms;

        if (!send_input(client, &picture)) {
            return succeeded(retick_client_leave(client));
        }
        set_title(window, &picture);
        draw(renderer, &picture);

        Uint64 spent_ms = SDL_GetTicks64() - now_ms;
        SDL_Delay(spent_ms < PICTURE_MS ? PICTURE_MS - spent_ms : 0);
    }
}

static bool play_in_a_window(RetickClient *client) {
    SDL_Window *window = NULL;
    SDL_Renderer *renderer = NULL;
    bool is_ok = false;
    if (SDL_Init(SDL_INIT_VIDEO) == 0 &&
        SDL_CreateWindowAndRenderer(WIDTH, HEIGHT, 0, &window, &renderer) == 0) {
        is_ok = play(client, window, renderer);
        SDL_DestroyRenderer(renderer);
        SDL_DestroyWindow(window);
    } else {
        fprintf(stderr, "error: cannot open a window: %s\n", SDL_GetError());
    }
    SDL_Quit();
    return is_ok;
}

int main(int argc, char **argv) {
    if (argc != 4) {
        fprintf(stderr, "usage: %s URL GAME NAME\n", argv[0]);
        return 2;
    }
    RetickEngine *engine = NULL;
    RetickClient *client = NULL;
    RetickEngineOptions engine_options = {.loose_limits = true};
    RetickJoinOptions options = {.variant = argv[2], .name = argv[3]};
    bool is_ok = succeeded(retick_engine_new(&engine_options, &engine)) &&
                 succeeded(retick_client_join(engine, argv[1], &options, &client)) &&
                 play_in_a_window(client);
    retick_client_free(client);
    retick_engine_free(engine);
    return is_ok ? 0 : 1;
}
