-- The system that starts, resumes and cancels the casts of one ability.

local batch = require("retick.batch")
local Caster = require("retick.caster")
local common = require("retick.common")
local data = require("retick.data")
local field = require("retick.field")
local host = require("retick.host")
local World = require("retick.world")

local call, imports = host.call, host.imports
local Owner = common.Owner
local unpack = string.unpack

local ability = {}

--- The component from which pages draw cooldowns and channels. Each pair is a first tick and the tick at which it is
--- over, so both outlive a swap of the script.
---@param control retick.Control
---@return retick.Component<any>
function ability.timers_of(control)
  local fields = { field.array("cooldown", field.uint, 2), field.array("channel", field.uint, 2) }
  return data.Component("ability." .. control.name, fields)
end

--- Some words as a set.
---@param words string
---@return table<integer, true>
local function set_of(words)
  local set = {}
  for at = 1, #words, 4 do
    set[unpack("<I4", words, at)] = true
  end
  return set
end

--- Closes a cast's to-be-closed variables, if it has not finished, and runs its endings.
---@param caster retick.Caster
local function finish(caster)
  local is_clean, problem = coroutine.close(caster._thread)
  if not is_clean then
    imports.fail(problem)
  end
  local endings = caster._endings or {}
  for nth = #endings, 1, -1 do
    endings[nth]()
  end
end

---@param control retick.Control
---@param timers retick.Component<any>
---@param cast fun(me: retick.Caster)
---@return retick.Runner
function ability.system(control, timers, cast)
  ---@type table<integer, retick.Caster>
  local casters = {}
  local last_actors = ""

  --- Cancels casts in order of entity.
  ---@param spared table<integer, true>
  local function cancel_all_but(spared)
    local entities = {}
    for entity in pairs(casters) do
      entities[#entities + 1] = not spared[entity] and entity or nil
    end
    table.sort(entities)
    for _, entity in ipairs(entities) do
      finish(casters[entity])
      casters[entity] = nil
    end
  end

  ---@param caster retick.Caster
  local function resume(caster)
    local is_fine, problem = coroutine.resume(caster._thread, caster)
    if not is_fine then
      imports.fail(problem, caster._thread)
    elseif coroutine.status(caster._thread) == "dead" then
      casters[caster.id] = nil
      finish(caster)
    end
  end

  ---@param entity integer
  ---@param owner retick.Owner
  local function start(entity, owner)
    local last = World:get(entity, timers)
    if last and call.tick < last.cooldown[2] then
      return
    end
    local caster = { id = entity, owner = owner, seat = owner.seat, _control = control, _timers = timers }
    caster._thread = coroutine.create(cast)
    casters[entity] = setmetatable(caster, Caster)
    resume(casters[entity])
  end

  return function(actors, columns)
    if actors ~= last_actors then
      last_actors = actors
      cancel_all_but(set_of(actors))
    end
    local operating = imports.players.operating(control._index)
    local seats = operating ~= "" and set_of(operating)
    local owners = columns[2]
    for index = 1, (seats or next(casters)) and #actors // 4 or 0 do
      local entity = unpack("<I4", actors, 4 * index - 3)
      if casters[entity] then
        resume(casters[entity])
      elseif seats and seats[unpack("<I4", owners, 1 + (index - 1) * Owner._bytes)] then
        start(entity, Owner:_load(owners, index))
      end
    end

    if next(casters) and imports.context.retiring() then
      cancel_all_but({})
    end
    if not next(casters) then
      batch.sleep_until_controls({ control._index })
    end
    return {}
  end
end

return ability
