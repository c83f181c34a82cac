// Lua includes this header, which WASI's refuses. With `config.h`, it uses nothing from it.
