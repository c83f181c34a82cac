// Reads components by name. A game need not have them all, so what is missing is empty.

#include "example.h"

RetickEntities entities_with(const RetickWorld *world, const char *component) {
    RetickColumn column;
    retick_world_column(world, component, &column);
    return column.entities;
}

Row row_of(const RetickWorld *world, const char *component, uint32_t entity) {
    RetickColumn column;
    retick_world_column(world, component, &column);
    return (Row){column.schema, retick_column_row(&column, entity)};
}

// Copies a field, if the row has one of that name and size.
static void copy_field(Row row, const char *name, void *to, size_t bytes) {
    RetickField field;
    retick_schema_field(&row.schema, name, &field);
    if (row.words != NULL && field.words * sizeof(uint32_t) == bytes) {
        SDL_memcpy(to, row.words + field.offset, bytes);
    }
}

uint32_t row_uint(Row row, const char *name) {
    uint32_t value = 0;
    copy_field(row, name, &value, sizeof value);
    return value;
}

SDL_FPoint row_point(Row row, const char *name) {
    SDL_FPoint point = {0, 0};
    copy_field(row, name, &point, sizeof point);
    return point;
}

RetickText row_text(Row row, const char *name) {
    RetickField field;
    retick_schema_field(&row.schema, name, &field);
    return retick_row_text(row.words, &field);
}
