// Draws walls, shapes, labels, figures, panels and buttons. The page draws more, such as images.

#include "example.h"

#include <SDL2_gfxPrimitives.h>

// Colours are 0xRRGGBBAA, as in scripts.
static const uint32_t FLOOR = 0x1b2230ff, WALL = 0x4a5568ff, WHITE = 0xffffffff, GREY = 0x8892a0ff;

// The map lies between a strip for figures and one for panels. A letter is a square.
enum { TOP = 60, BOTTOM = 90, LETTER = 8, LINE = 14, MARGIN = 10 };

// SDL2_gfx takes a colour as four arguments.
#define RGBA(colour) (colour) >> 24, (colour) >> 16 & 255, (colour) >> 8 & 255, (colour)&255

static float scale_of(const RetickWorld *world) {
    return SDL_min(WIDTH / world->map_size[0], (HEIGHT - TOP - BOTTOM) / world->map_size[1]);
}

static float left_of(const RetickWorld *world) {
    return (WIDTH - world->map_size[0] * scale_of(world)) / 2;
}

// A script can give any number, and SDL2_gfx takes only small ones. NaN becomes the lowest.
static Sint16 pixels(float value) {
    return value > -4000 ? (Sint16)SDL_min(value, 4000) : -4000;
}

static SDL_Point to_window(const RetickWorld *world, float x, float y) {
    float scale = scale_of(world);
    return (SDL_Point){pixels(left_of(world) + x * scale), pixels(TOP + y * scale)};
}

SDL_FPoint to_map(const RetickWorld *world, int x, int y) {
    float scale = scale_of(world);
    return (SDL_FPoint){(x - left_of(world)) / scale, (y - TOP) / scale};
}

// The font has only ASCII. It returns where the text ends.
static int draw_text(SDL_Renderer *renderer, int x, int y, RetickText text, uint32_t colour) {
    for (size_t i = 0; i < text.length && x < WIDTH; i++) {
        unsigned char letter = text.data[i];
        if (letter >= ' ' && letter < 127) {
            characterRGBA(renderer, x, y, letter, RGBA(colour));
            x += LETTER;
        }
    }
    return x;
}

static void draw_map(SDL_Renderer *renderer, const RetickWorld *world) {
    SDL_Point min = to_window(world, 0, 0);
    SDL_Point max = to_window(world, world->map_size[0], world->map_size[1]);
    boxRGBA(renderer, min.x, min.y, max.x, max.y, RGBA(FLOOR));
    for (size_t i = 0; i < world->wall_count; i++) {
        RetickRect wall;
        retick_world_wall_at(world, i, &wall);
        min = to_window(world, wall.min[0], wall.min[1]);
        max = to_window(world, wall.max[0], wall.max[1]);
        boxRGBA(renderer, min.x, min.y, max.x, max.y, RGBA(WALL));
    }
}

static void draw_entity(SDL_Renderer *renderer, const RetickWorld *world, RetickPlaced placed) {
    enum { FORM_RECT = 1 };
    SDL_Point at = to_window(world, placed.at[0], placed.at[1]);
    float scale = scale_of(world);

    Row shape = row_of(world, "view.shape", placed.entity);
    SDL_FPoint size = row_point(shape, "size");
    SDL_Point half = {pixels(size.x * scale / 2), pixels(size.y * scale / 2)};
    uint32_t fill = row_uint(shape, "fill");
    uint32_t stroke = row_uint(shape, "stroke");
    if (row_uint(shape, "form") == FORM_RECT) {
        SDL_Point min = {at.x - half.x, at.y - half.y};
        SDL_Point max = {at.x + half.x, at.y + half.y};
        boxRGBA(renderer, min.x, min.y, max.x, max.y, RGBA(fill));
        rectangleRGBA(renderer, min.x, min.y, max.x, max.y, RGBA(stroke));
    } else {
        filledEllipseRGBA(renderer, at.x, at.y, half.x, half.y, RGBA(fill));
        ellipseRGBA(renderer, at.x, at.y, half.x, half.y, RGBA(stroke));
    }

    // A disc of its tint stands in for a sprite.
    Row sprite = row_of(world, "view.sprite", placed.entity);
    Sint16 radius = pixels(row_point(sprite, "size").x * scale / 4);
    uint32_t tint = row_uint(sprite, "tint");
    filledCircleRGBA(renderer, at.x, at.y, radius, RGBA(tint));

    Row label = row_of(world, "view.label", placed.entity);
    RetickText text = row_text(label, "text");
    SDL_FPoint offset = row_point(label, "offset");
    int x = at.x + pixels(offset.x * scale) - (int)text.length * LETTER / 2;
    int y = at.y + pixels(offset.y * scale) - LETTER / 2;
    draw_text(renderer, x, y, text, row_uint(label, "colour"));
}

static void draw_figures(SDL_Renderer *renderer, const RetickWorld *world) {
    enum { IN_A_ROW = 4, ROWS = 3 };
    RetickEntities figures = entities_with(world, "view.hud");
    for (size_t i = 0; i < SDL_min(figures.count, IN_A_ROW * ROWS); i++) {
        Row figure = row_of(world, "view.hud", figures.ids[i]);
        int x = MARGIN + i % IN_A_ROW * (WIDTH / IN_A_ROW);
        int y = MARGIN + i / IN_A_ROW * LINE;
        x = draw_text(renderer, x, y, row_text(figure, "label"), GREY);
        draw_text(renderer, x + LETTER, y, row_text(figure, "value"), WHITE);
    }
}

// The first panel, and each button with the key that presses it.
static void draw_panel(SDL_Renderer *renderer, const RetickWorld *world) {
    int y = HEIGHT - BOTTOM + MARGIN;
    RetickEntities panels = entities_with(world, "view.panel");
    if (panels.count > 0) {
        Row panel = row_of(world, "view.panel", panels.ids[0]);
        draw_text(renderer, MARGIN, y, row_text(panel, "title"), WHITE);
        draw_text(renderer, MARGIN, y + LINE, row_text(panel, "text"), GREY);
    }
    int x = MARGIN;
    RetickEntities buttons = entities_with(world, "view.button");
    for (size_t i = 0; i < SDL_min(buttons.count, 9); i++) {
        Row button = row_of(world, "view.button", buttons.ids[i]);
        uint32_t colour = row_uint(button, "disabled") ? GREY : WHITE;
        char key[] = {'[', '1' + i, ']', ' '};
        x = draw_text(renderer, x, y + 3 * LINE, (RetickText){key, sizeof key}, colour);
        x = draw_text(renderer, x, y + 3 * LINE, row_text(button, "label"), colour) + 3 * LETTER;
    }
}

void draw(SDL_Renderer *renderer, const RetickPicture *picture) {
    SDL_SetRenderDrawColor(renderer, 0, 0, 0, 255);
    SDL_RenderClear(renderer);
    if (picture->has_world) {
        draw_map(renderer, &picture->world);
        for (size_t i = 0; i < picture->position_count; i++) {
            draw_entity(renderer, &picture->world, picture->positions[i]);
        }
        draw_figures(renderer, &picture->world);
        draw_panel(renderer, &picture->world);
    }
    RetickText line = picture->reason.length > 0 ? picture->reason : picture->notice;
    draw_text(renderer, MARGIN, HEIGHT - LINE, line, WHITE);
    SDL_RenderPresent(renderer);
}
