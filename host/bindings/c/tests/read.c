// Reads a world by names, and fails if one is missing.

#include "check.h"

bool equals(RetickText text, const char *expected) {
    return text.length == strlen(expected) && contains(text, expected);
}

bool contains(RetickText text, const char *part) {
    size_t length = strlen(part);
    for (size_t start = 0; start + length <= text.length; start++) {
        if (memcmp(text.data + start, part, length) == 0) {
            return true;
        }
    }
    return false;
}

uint8_t control(const RetickWorld *world, const char *name) {
    RetickControl found;
    OK(retick_world_control(world, name, &found));
    return found.index;
}

RetickColumn column(const RetickWorld *world, const char *name) {
    RetickColumn found;
    OK(retick_world_column(world, name, &found));
    return found;
}

static const uint32_t *find(const RetickWorld *world, const char *name, uint32_t entity,
                            const char *field_name, RetickField *field) {
    RetickColumn rows = column(world, name);
    OK(retick_schema_field(&rows.schema, field_name, field));
    const uint32_t *row = retick_column_row(&rows, entity);
    CHECK(row != NULL);
    return row;
}

uint32_t read_uint(const RetickWorld *world, const char *name, uint32_t entity, const char *field) {
    RetickField found;
    const uint32_t *row = find(world, name, entity, field, &found);
    return row[found.offset];
}

RetickText read_text(const RetickWorld *world, const char *name, uint32_t entity,
                     const char *field) {
    RetickField found;
    const uint32_t *row = find(world, name, entity, field, &found);
    return retick_row_text(row, &found);
}

float read_x(const RetickWorld *world, uint32_t entity) {
    uint32_t bits = read_uint(world, "position", entity, "at");
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

uint32_t pawn(const RetickWorld *world, uint8_t seat) {
    RetickEntities owned = column(world, "owner").entities;
    for (size_t i = 0; i < owned.count; i++) {
        if (read_uint(world, "owner", owned.ids[i], "seat") == seat) {
            return owned.ids[i];
        }
    }
    CHECK(!"the seat owns an entity");
    return 0;
}
