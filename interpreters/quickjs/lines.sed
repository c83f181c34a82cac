# Lets the fault of an endless loop name that loop's line.

# At a jump, QuickJS asks whether it should stop. Fuel sees to that, so it notes its place there instead.
s/if (unlikely(js_poll_interrupts(ctx)))/if (sf->cur_pc = pc + 1, false)/

# A loop with an empty body would have no line of its own.
/^static __exception int js_parse_statement_or_decl(.*[^;]$/,/^}/ s/^    case TOK_\(WHILE\|DO\|FOR\):$/& emit_source_loc(s);/
