-- The host's imports, and what is known of the current call.

local host = {}

--- The interfaces of `wit/` by name, with `fail` and `fround`. The interpreter provides them.
---@type table<string, any>
host.imports = package.loaded["retick.imports"]

---@class retick.Call
---@field in_frame boolean False while the script's top level runs, which is before any match.
---@field tick integer
---@field frame_ms integer
---@field random integer? The state of `random`, once this call has drawn from it.
---@field has_seeded_math boolean Whether `math.random` has been seeded for this call.
---@field parameters table[]? The parameters of `game`, which has no match to ask.
host.call = { in_frame = false, tick = 0, frame_ms = 0, has_seeded_math = true }

--- Something that a script declares.
---@class retick.Declared
---@field name string The name that scripts share it by.
---@field _noun string
---@field _declaration table
---@field _index integer? Its index in the manifest, once it is there.

local REMEDIES = {
  component = "`reads` or `writes` on the system",
  effect = "`posts`, `adjusts`, `resolves` or `observes` on the system",
  event = "`rules:event()`",
  control = "`rules:control()`",
  parameter = "`rules:parameter()`",
}

---@param item any
---@param noun string
function host.check_kind(item, noun)
  if type(item) ~= "table" or item._noun ~= noun then
    error(("`%s` is no %s"):format(type(item) == "table" and item.name or item, noun), 0)
  end
end

---@param item retick.Declared
---@param noun string
---@return integer
function host.index_of(item, noun)
  local index = type(item) == "table" and item._noun == noun and item._index
  if index then
    return index
  end
  host.check_kind(item, noun)
  error(("the %s `%s` is not declared: add it with %s"):format(noun, item.name, REMEDIES[noun]), 0)
end

--- Refuses a key that would otherwise be ignored in silence.
---@param what string
---@param options table
---@param known string The keys, with spaces between them.
function host.check_options(what, options, known)
  if type(options) ~= "table" then
    error(("%s needs a table of options, and not a %s"):format(what, type(options)), 0)
  end
  for key in pairs(options) do
    if not (" " .. known .. " "):find(" " .. tostring(key) .. " ", 1, true) then
      error(("%s has the option `%s`; there are: %s"):format(what, key, known), 0)
    end
  end
end

return host
