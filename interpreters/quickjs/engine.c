// QuickJS itself, and the one function that needs its private types.

#include "quickjs.c"
// After the engine, which has to choose how the system's headers are read.
#include "../glue/contract.h"

void walk_frames(JSContext *ctx) {
  for (JSStackFrame *frame = ctx->rt->current_stack_frame; frame; frame = frame->prev_frame) {
    JSObject *function = JS_VALUE_GET_OBJ(frame->cur_func);
    if (!js_class_has_bytecode(function->class_id)) continue;
    JSFunctionBytecode *code = function->u.func.function_bytecode;
    // A call that has only just begun has no place yet.
    int column;
    int line = frame->cur_pc ? find_line_num(ctx, code, frame->cur_pc - code->byte_code_buf - 1, &column) : code->line_num;

    char file[256];
    char name[ATOM_GET_STR_BUF_SIZE] = "";
    JS_AtomGetStr(ctx, file, sizeof file, code->filename);
    if (code->func_name != JS_ATOM_NULL) JS_AtomGetStr(ctx, name, sizeof name, code->func_name);
    if (!note_frame(file, line, name)) return;
  }
}
