// QuickJS as a script: it gives the SDK the host's imports, and passes each export on to the SDK.

#include <stdlib.h>
#include <string.h>

#include "values.h"

// How much of the C stack in memory calls may take before they throw a `RangeError`. The rest is for reporting that.
// With small frames, the host's limit on the machine's own stack comes first.
#define STACK_BYTES (192 << 10)

// In `engine.c`.
void walk_frames(JSContext *ctx);

static JSContext *context;
// What the SDK's first module gave: an object for each exported interface, and `resolve`, `read` and `report`.
static JSValue sdk;

static JSValue call_sdk(const char *name, int count, JSValue *arguments) {
  JSValue function = JS_GetPropertyStr(context, sdk, name);
  JSValue result = JS_Call(context, function, JS_UNDEFINED, count, arguments);
  JS_FreeValue(context, function);
  for (int index = 0; index < count; index++) JS_FreeValue(context, arguments[index]);
  return result;
}

// Ends the call with an error that the script has not caught.
static _Noreturn void fail_with(JSValue error) {
  static const struct type STRING = {.kind = WIT_STRING};
  JSValue report = call_sdk("report", 1, (JSValue[]){JS_DupValue(context, error)});
  // The SDK may not have started yet, or the script may have broken what it uses.
  if (JS_IsException(report)) report = JS_ToString(context, error);
  struct list message;
  if (!lower(context, report, &STRING, "report", (char *)&message)) __builtin_trap();
  fail(message.items, message.count);
}

static JSValue or_fail(JSValue value) {
  if (JS_IsException(value)) fail_with(JS_GetException(context));
  return value;
}

// Runs the callbacks of promises until none is left.
static void run_jobs(void) {
  JSContext *job_context;
  for (int status; (status = JS_ExecutePendingJob(JS_GetRuntime(context), &job_context));) {
    if (status < 0) or_fail(JS_EXCEPTION);
  }
}

// The value itself, or that of a promise. No job is left for a later call.
static JSValue awaited(JSValue value) {
  or_fail(value);
  run_jobs();
  if (!JS_IsPromise(value)) return value;
  JSPromiseStateEnum state = JS_PromiseState(context, value);
  if (state == JS_PROMISE_PENDING) or_fail(JS_ThrowPlainError(context, "it awaits a promise that nothing will settle"));
  JSValue result = JS_PromiseResult(context, value);
  if (state == JS_PROMISE_REJECTED) fail_with(result);
  JS_FreeValue(context, value);
  return result;
}

static JSValue call_host(JSContext *ctx, JSValueConst, int, JSValueConst *arguments, int import) {
  const struct function *function = &IMPORTS[import];
  struct scratch_mark mark = mark_scratch();
  char *parameters = scratch(function->parameters->bytes);
  bool fits = true;
  // QuickJS pads the arguments to the function's length.
  for (uint32_t index = 0; fits && index < function->parameters->count; index++) {
    const struct member *member = &function->parameters->members[index];
    fits = lower(ctx, arguments[index], member->type, member->name, parameters + member->offset);
  }
  JSValue lifted = JS_EXCEPTION;
  if (fits) {
    const char *result = call_import(function, parameters);
    lifted = result ? lift(ctx, function->result, result) : JS_UNDEFINED;
  }
  release_scratch(mark);
  return lifted;
}

static JSValue js_run_jobs(JSContext *, JSValueConst, int, JSValueConst *) {
  run_jobs();
  return JS_UNDEFINED;
}

// `noteFrame(file, line, function)`. A trap follows, so nothing is freed.
static JSValue js_note_frame(JSContext *ctx, JSValueConst, int, JSValueConst *arguments) {
  int32_t line = 0;
  JS_ToInt32(ctx, &line, arguments[1]);
  note_frame(JS_ToCString(ctx, arguments[0]), line, JS_ToCString(ctx, arguments[2]));
  return JS_UNDEFINED;
}

// `encode(text)`: its UTF-8.
static JSValue js_encode(JSContext *ctx, JSValueConst, int, JSValueConst *arguments) {
  size_t bytes;
  const char *text = JS_ToCStringLen(ctx, &bytes, arguments[0]);
  JSValue array = text ? JS_NewUint8ArrayCopy(ctx, (const uint8_t *)text, bytes) : JS_EXCEPTION;
  JS_FreeCString(ctx, text);
  return array;
}

// `decode(bytes)`: the text of some UTF-8.
static JSValue js_decode(JSContext *ctx, JSValueConst, int, JSValueConst *arguments) {
  size_t count;
  const uint8_t *bytes = JS_GetUint8Array(ctx, &count, arguments[0]);
  return bytes ? JS_NewStringLen(ctx, (const char *)bytes, count) : JS_EXCEPTION;
}

// `clone(value)`: a deep copy.
static JSValue js_clone(JSContext *ctx, JSValueConst, int, JSValueConst *arguments) {
  size_t count;
  uint8_t *bytes = JS_WriteObject(ctx, &count, arguments[0], JS_WRITE_OBJ_REFERENCE);
  JSValue copy = bytes ? JS_ReadObject(ctx, bytes, count, JS_READ_OBJ_REFERENCE) : JS_EXCEPTION;
  js_free(ctx, bytes);
  return copy;
}

// The object that the SDK calls `host`: an object for each interface, and our own functions.
static JSValue new_host(JSContext *ctx) {
  static const JSCFunctionListEntry OWN[] = {
      JS_CFUNC_DEF2("runJobs", 0, js_run_jobs, JS_PROP_C_W_E),
      JS_CFUNC_DEF2("noteFrame", 3, js_note_frame, JS_PROP_C_W_E),
      JS_CFUNC_DEF2("encode", 1, js_encode, JS_PROP_C_W_E),
      JS_CFUNC_DEF2("decode", 1, js_decode, JS_PROP_C_W_E),
      JS_CFUNC_DEF2("clone", 1, js_clone, JS_PROP_C_W_E),
  };
  JSValue host = JS_NewObject(ctx);
  JS_SetPropertyFunctionList(ctx, host, OWN, sizeof OWN / sizeof *OWN);
  JSValue interface = JS_UNDEFINED;
  for (int import = 0; IMPORTS[import].name; import++) {
    const struct function *function = &IMPORTS[import];
    // The functions of an interface are listed together.
    if (import == 0 || strcmp(function->interface, function[-1].interface)) {
      interface = JS_NewObject(ctx);
      JS_DefinePropertyValueStr(ctx, host, function->interface, interface, JS_PROP_C_W_E);
    }
    int length = function->parameters->count;
    JSValue callable = JS_NewCFunctionMagic(ctx, call_host, function->name, length, JS_CFUNC_generic_magic, import);
    JS_DefinePropertyValueStr(ctx, interface, function->name, callable, JS_PROP_C_W_E);
  }
  return host;
}

// The path of the module that another one imports.
static char *resolve_module(JSContext *ctx, const char *importer, const char *specifier, void *) {
  JSValue path = call_sdk("resolve", 2, (JSValue[]){JS_NewString(ctx, importer), JS_NewString(ctx, specifier)});
  if (JS_IsException(path)) return NULL;
  const char *text = JS_ToCString(ctx, path);
  char *copy = js_strdup(ctx, text);
  JS_FreeCString(ctx, text);
  JS_FreeValue(ctx, path);
  return copy;
}

static JSValue compile_module(const char *path, const char *code, size_t bytes) {
  return JS_Eval(context, code, bytes, path, JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
}

static JSModuleDef *load_module(JSContext *ctx, const char *path, void *) {
  JSValue text = call_sdk("read", 1, (JSValue[]){JS_NewString(ctx, path)});
  if (JS_IsException(text)) return NULL;
  size_t bytes;
  const char *code = JS_ToCStringLen(ctx, &bytes, text);
  JSValue module = compile_module(path, code, bytes);
  JS_FreeCString(ctx, code);
  JS_FreeValue(ctx, text);
  if (JS_IsException(module)) return NULL;
  // The context holds the module too.
  JS_FreeValue(ctx, module);
  return JS_VALUE_GET_PTR(module);
}

void start_interpreter(const char *path, const char *code, size_t bytes) {
  JSRuntime *runtime = JS_NewRuntime();
  JS_SetMaxStackSize(runtime, STACK_BYTES);
  JS_SetModuleLoaderFunc(runtime, resolve_module, load_module, NULL);
  context = JS_NewContext(runtime);
  sdk = JS_UNDEFINED;

  // The parser needs a zero after the code.
  char *terminated = strndup(code, bytes);
  JSValue module = or_fail(compile_module(path, terminated, bytes));
  free(terminated);
  awaited(JS_EvalFunction(context, JS_DupValue(context, module)));
  JSValue start = JS_GetPropertyStr(context, JS_GetModuleNamespace(context, JS_VALUE_GET_PTR(module)), "start");
  sdk = awaited(JS_Call(context, start, JS_UNDEFINED, 1, (JSValue[]){new_host(context)}));
}

void run_export(const struct function *function, const void *parameters, void *result) {
  JSValue arguments[MAX_FLAT];
  uint32_t count = function->parameters->count;
  for (uint32_t index = 0; index < count; index++) {
    const struct member *member = &function->parameters->members[index];
    arguments[index] = lift(context, member->type, (const char *)parameters + member->offset);
  }
  JSValue interface = JS_GetPropertyStr(context, sdk, function->interface);
  JSValue callable = or_fail(JS_GetPropertyStr(context, interface, function->name));
  JSValue returned = awaited(JS_Call(context, callable, JS_UNDEFINED, count, arguments));
  if (function->result && !lower(context, returned, function->result, function->name, result)) or_fail(JS_EXCEPTION);

  JS_FreeValue(context, returned);
  JS_FreeValue(context, callable);
  JS_FreeValue(context, interface);
  for (uint32_t index = 0; index < count; index++) JS_FreeValue(context, arguments[index]);
}

void walk_stack(void) { walk_frames(context); }
