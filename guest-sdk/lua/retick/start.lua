-- The first file that the interpreter runs. It loads the others, and returns what the script exports.

---@type table The host's imports, by interface.
local host = ...

---@type table<string, function> Each module's code, by the name that `require` takes.
local preload = {}
---@type table<string, any>
local loaded = { ["retick.imports"] = host }
for _, name in ipairs({ "_G", "coroutine", "debug", "math", "os", "string", "table", "utf8" }) do
  loaded[name] = _G[name]
end

--- Stands for a module that has begun to load and not yet ended.
local LOADING = {}

--- Runs a module, unless that has been done, and gives what it returned. `a.b` is `src/a/b.lua` or
--- `src/a/b/init.lua`.
---@param name string
---@return any
local function require(name)
  name = name:gsub("/", ".")
  if loaded[name] == LOADING then
    error(("the module `%s` requires itself, perhaps by way of others"):format(name), 2)
  elseif loaded[name] == nil then
    if not preload[name] then
      error(("there is no module `%s`; a script can require only what is in its project's `src`"):format(name), 2)
    end
    loaded[name] = LOADING
    -- A module that fails may be required again.
    local _ <close> = setmetatable({}, {
      __close = function()
        loaded[name] = loaded[name] ~= LOADING and loaded[name] or nil
      end,
    })
    local result = preload[name](name)
    -- A module that returns nothing may have put itself into `package.loaded`.
    if result ~= nil then
      loaded[name] = result
    elseif loaded[name] == LOADING then
      loaded[name] = true
    end
  end
  return loaded[name]
end

_G.require = require
_G.package = { loaded = loaded, preload = preload, path = "", cpath = "", config = "/\n;\n?\n!\n-\n" }
loaded.package = _G.package

--- Compiles a file now, so that a mistake in any of them is found before a match.
---@param path string
---@param text string
---@return function
local function compile(path, text)
  -- A line such as `#!/usr/bin/lua` is left out, as Lua's own loader does.
  local chunk, problem = load(text:gsub("^#[^\n]*", ""), "@" .. path, "t")
  return chunk or host.fail(problem)
end

---@param path string
---@return string
local function module_name(path)
  local name = path:gsub("^src/", ""):gsub("^sdk/", ""):gsub("%.%a+$", ""):gsub("/init$", ""):gsub("/", ".")
  return name
end

local exports = { loader = {} }

---@param files { path: string, contents: string }[]
---@param entries string[]
---@param product string?
---@return table
function exports.loader.load_source(files, entries, product)
  local chunks = {}
  for index = 2, #files do
    local path = files[index].path
    chunks[path] = compile(path, files[index].contents)
    -- The SDK's files come first, and keep their names.
    preload[module_name(path)] = preload[module_name(path)] or chunks[path]
    files[index] = false ---@diagnostic disable-line: assign-type-mismatch
  end

  require("retick.platform")
  local main
  for _, path in ipairs(entries) do
    -- A lone file may be named like one of the SDK's modules, or like one of Lua's.
    main = path:find("/") and require(module_name(path)) or chunks[path]()
  end
  product = require("retick.exports").add(exports, type(main) == "table" and main or _G, product)

  -- This collects, and makes all that is left old. Later collections then pass over it, so they take little fuel and
  -- change few blocks of the snapshot.
  collectgarbage("generational")
  return { tag = "loaded", value = product }
end

return exports
