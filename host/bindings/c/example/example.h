// What the example's files share.

#pragma once

#include <SDL.h>
#include <retick.h>

enum { WIDTH = 960, HEIGHT = 640 };

// rows.c: reads one entity's component by the names of its fields. A game that draws thousands of
// entities would look each field up once, when a picture `is_first`.

typedef struct {
    RetickSchema schema;
    // NULL if the entity lacks the component. Every field then reads as zero.
    const uint32_t *words;
} Row;

// The entities that have a component.
RetickEntities entities_with(const RetickWorld *world, const char *component);
Row row_of(const RetickWorld *world, const char *component, uint32_t entity);
uint32_t row_uint(Row row, const char *name);
SDL_FPoint row_point(Row row, const char *name);
RetickText row_text(Row row, const char *name);

// draw.c

// Converts a pixel of the window to a point of the map.
SDL_FPoint to_map(const RetickWorld *world, int x, int y);
void draw(SDL_Renderer *renderer, const RetickPicture *picture);

// input.c

// Sends what the player has done since the last picture. It returns false if they quit.
bool send_input(RetickClient *client, const RetickPicture *picture);

// main.c

// Prints the library's message if a call has failed. It returns whether the call succeeded.
bool succeeded(RetickStatus status);
