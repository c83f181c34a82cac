#include "values.h"

#include <stdio.h>
#include <string.h>

// The typed array for a list of these, or -1.
static int typed_array_of(const struct type *item) {
  return item->kind == WIT_U8 ? JS_TYPED_ARRAY_UINT8 : item->kind == WIT_U32 ? JS_TYPED_ARRAY_UINT32 : -1;
}

static JSValue new_typed_array(JSContext *ctx, const struct type *item, struct list list) {
  JSValue buffer = JS_NewArrayBufferCopy(ctx, list.items, list.count * item->bytes);
  JSValue array = JS_NewTypedArray(ctx, 3, (JSValue[]){buffer, JS_UNDEFINED, JS_UNDEFINED}, typed_array_of(item));
  JS_FreeValue(ctx, buffer);
  return array;
}

static JSValue lift_list(JSContext *ctx, const struct type *item, struct list list) {
  // Most lists of words are empty, and a typed array takes four allocations. So those share one.
  if (item->kind == WIT_U32 && list.count == 0) {
    static JSValue no_words;
    if (!JS_IsObject(no_words)) no_words = new_typed_array(ctx, item, list);
    return JS_DupValue(ctx, no_words);
  }
  if (typed_array_of(item) >= 0) return new_typed_array(ctx, item, list);
  JSValue array = JS_NewArray(ctx);
  for (uint32_t index = 0; index < list.count; index++) {
    JSValue lifted = lift(ctx, item, (char *)list.items + index * item->bytes);
    JS_DefinePropertyValueUint32(ctx, array, index, lifted, JS_PROP_C_W_E);
  }
  return array;
}

static JSValue lift_members(JSContext *ctx, const struct type *type, const char *value) {
  JSValue object = type->kind == WIT_TUPLE ? JS_NewArray(ctx) : JS_NewObject(ctx);
  for (uint32_t index = 0; index < type->count; index++) {
    const struct member *member = &type->members[index];
    JSValue lifted =
        type->kind == WIT_FLAGS ? JS_NewBool(ctx, *value >> index & 1) : lift(ctx, member->type, value + member->offset);
    if (type->kind == WIT_TUPLE) {
      JS_DefinePropertyValueUint32(ctx, object, index, lifted, JS_PROP_C_W_E);
    } else {
      JS_DefinePropertyValueStr(ctx, object, member->name, lifted, JS_PROP_C_W_E);
    }
  }
  return object;
}

static JSValue lift_case(JSContext *ctx, const struct type *type, const char *value) {
  const struct member *member = &type->members[(uint8_t)*value];
  if (type->kind == WIT_ENUM) return JS_NewString(ctx, member->name);
  JSValue lifted = member->type ? lift(ctx, member->type, value + member->offset) : JS_UNDEFINED;
  if (type->kind == WIT_OPTION) return lifted;
  JSValue object = JS_NewObject(ctx);
  JS_DefinePropertyValueStr(ctx, object, "tag", JS_NewString(ctx, member->name), JS_PROP_C_W_E);
  JS_DefinePropertyValueStr(ctx, object, "val", lifted, JS_PROP_C_W_E);
  return object;
}

JSValue lift(JSContext *ctx, const struct type *type, const char *value) {
  const struct list *list = (const struct list *)value;
  switch (type->kind) {
    case WIT_BOOL: return JS_NewBool(ctx, *value);
    case WIT_U8: return JS_NewInt32(ctx, (uint8_t)*value);
    case WIT_U32: return JS_NewUint32(ctx, *(const uint32_t *)value);
    case WIT_S64: return JS_NewBigInt64(ctx, *(const int64_t *)value);
    case WIT_U64: return JS_NewBigUint64(ctx, *(const uint64_t *)value);
    case WIT_F32: return JS_NewFloat64(ctx, *(const float *)value);
    case WIT_F64: return JS_NewFloat64(ctx, *(const double *)value);
    case WIT_STRING: return JS_NewStringLen(ctx, list->items, list->count);
    case WIT_LIST: return lift_list(ctx, type->members->type, *list);
    case WIT_RECORD:
    case WIT_TUPLE:
    case WIT_FLAGS: return lift_members(ctx, type, value);
    case WIT_ENUM:
    case WIT_OPTION:
    case WIT_VARIANT: return lift_case(ctx, type, value);
  }
}

static bool refuse(JSContext *ctx, JSValueConst given, const char *name, const char *expected) {
  const char *quote = JS_IsString(given) ? "\"" : "";
  const char *shown = JS_IsObject(given) ? NULL : JS_ToCString(ctx, given);
  JS_ThrowTypeError(ctx, "`%s` must be %s, not %s%s%s", name, expected, quote, shown ? shown : "an object", quote);
  JS_FreeCString(ctx, shown);
  return false;
}

// Like `lower`, for a value that has just been read, and so may be an exception. It frees that value.
static bool lower_owned(JSContext *ctx, JSValue given, const struct type *type, const char *name, char *value) {
  bool fits = !JS_IsException(given) && lower(ctx, given, type, name, value);
  JS_FreeValue(ctx, given);
  return fits;
}

static bool lower_string(JSContext *ctx, JSValueConst given, const char *name, struct list *string) {
  if (!JS_IsString(given)) return refuse(ctx, given, name, "a string");
  size_t bytes;
  const char *text = JS_ToCStringLen(ctx, &bytes, given);
  if (!text) return false;
  uint8_t *copy = memcpy(scratch(bytes), text, bytes);
  JS_FreeCString(ctx, text);
  // QuickJS encodes a lone surrogate as if it were a character, which UTF-8 forbids. It becomes U+FFFD.
  for (size_t index = 0; index + 2 < bytes; index++) {
    if (copy[index] == 0xed && copy[index + 1] >= 0xa0) memcpy(copy + index, "\xef\xbf\xbd", 3);
  }
  *string = (struct list){copy, bytes};
  return true;
}

static bool lower_typed_array(JSContext *ctx, JSValueConst given, const struct type *item, struct list *list) {
  size_t start, bytes, buffer_bytes;
  JSValue buffer = JS_GetTypedArrayBuffer(ctx, given, &start, &bytes, NULL);
  if (JS_IsException(buffer)) return false;
  const uint8_t *data = JS_GetArrayBuffer(ctx, &buffer_bytes, buffer);
  *list = (struct list){memcpy(scratch(bytes), data + start, bytes), bytes / item->bytes};
  JS_FreeValue(ctx, buffer);
  return true;
}

static bool lower_list(JSContext *ctx, JSValueConst given, const struct type *item, const char *name, struct list *list) {
  int typed_array = JS_GetTypedArrayType(given);
  if (typed_array >= 0 && typed_array == typed_array_of(item)) return lower_typed_array(ctx, given, item, list);
  if (typed_array < 0 && !JS_IsArray(given)) return refuse(ctx, given, name, "an array");
  int64_t count;
  size_t bytes;
  if (JS_GetLength(ctx, given, &count)) return false;
  if (__builtin_mul_overflow(count, item->bytes, &bytes)) return refuse(ctx, given, name, "a shorter array");
  char *items = scratch(bytes);
  *list = (struct list){items, count};
  for (uint32_t index = 0; index < count; index++) {
    if (!lower_owned(ctx, JS_GetPropertyUint32(ctx, given, index), item, name, items + index * item->bytes)) return false;
  }
  return true;
}

static bool lower_members(JSContext *ctx, JSValueConst given, const struct type *type, const char *name, char *value) {
  static const struct type FLAG = {.kind = WIT_BOOL};
  if (!JS_IsObject(given)) return refuse(ctx, given, name, "an object");
  if (type->kind == WIT_FLAGS) *value = 0;
  for (uint32_t index = 0; index < type->count; index++) {
    const struct member *member = &type->members[index];
    bool is_tuple = type->kind == WIT_TUPLE;
    JSValue part = is_tuple ? JS_GetPropertyUint32(ctx, given, index) : JS_GetPropertyStr(ctx, given, member->name);
    if (type->kind == WIT_FLAGS) {
      char flag;
      if (!lower_owned(ctx, part, &FLAG, member->name, &flag)) return false;
      *value |= flag << index;
    } else if (!lower_owned(ctx, part, member->type, is_tuple ? name : member->name, value + member->offset)) {
      return false;
    }
  }
  return true;
}

static bool lower_case(JSContext *ctx, JSValueConst given, const struct type *type, const char *name, char *value) {
  const char *text = JS_IsString(given) ? JS_ToCString(ctx, given) : NULL;
  int found = text ? find_member(type, text) : -1;
  JS_FreeCString(ctx, text);
  *value = found;
  if (found >= 0) return true;

  char choices[256] = "one of ";
  for (uint32_t index = 0; index < type->count; index++) {
    size_t used = strlen(choices);
    snprintf(choices + used, sizeof choices - used, "%s\"%s\"", index ? ", " : "", type->members[index].name);
  }
  return refuse(ctx, given, name, choices);
}

static bool lower_variant(JSContext *ctx, JSValueConst given, const struct type *type, const char *name, char *value) {
  JSValue tag = JS_GetPropertyStr(ctx, given, "tag");
  bool is_known = !JS_IsException(tag) && lower_case(ctx, tag, type, name, value);
  JS_FreeValue(ctx, tag);
  if (!is_known) return false;
  const struct member *member = &type->members[(uint8_t)*value];
  if (!member->type) return true;
  return lower_owned(ctx, JS_GetPropertyStr(ctx, given, "val"), member->type, name, value + member->offset);
}

bool lower(JSContext *ctx, JSValueConst given, const struct type *type, const char *name, char *value) {
  uint32_t word;
  double number;
  // Numbers are converted as a typed array converts them, so `undefined` is the entity 0, which is none.
  switch (type->kind) {
    case WIT_BOOL:
      *value = JS_ToBool(ctx, given);
      return true;
    case WIT_U8:
      if (JS_ToUint32(ctx, &word, given)) return false;
      *value = word;
      return true;
    case WIT_U32: return !JS_ToUint32(ctx, (uint32_t *)value, given);
    case WIT_S64:
    case WIT_U64: return !JS_ToBigInt64(ctx, (int64_t *)value, given);
    case WIT_F32:
      if (JS_ToFloat64(ctx, &number, given)) return false;
      *(float *)value = number;
      return true;
    case WIT_F64: return !JS_ToFloat64(ctx, (double *)value, given);
    case WIT_STRING: return lower_string(ctx, given, name, (struct list *)value);
    case WIT_LIST: return lower_list(ctx, given, type->members->type, name, (struct list *)value);
    case WIT_RECORD:
    case WIT_TUPLE:
    case WIT_FLAGS: return lower_members(ctx, given, type, name, value);
    case WIT_ENUM: return lower_case(ctx, given, type, name, value);
    case WIT_OPTION:
      *value = !JS_IsUndefined(given) && !JS_IsNull(given);
      return !*value || lower(ctx, given, type->members[1].type, name, value + type->members[1].offset);
    case WIT_VARIANT: return lower_variant(ctx, given, type, name, value);
  }
}
