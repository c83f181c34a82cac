-- Declaring a script: its systems, abilities, controls, parameters and assets.

local ability = require("retick.ability")
local batch = require("retick.batch")
local common = require("retick.common")
local host = require("retick.host")
local keep = require("retick.keep")
local Query = require("retick.query")
local view = require("retick.view")
local World = require("retick.world")

local call, imports = host.call, host.imports

--- A system's place in the frame, and what it may touch. The host enforces both.
---@class retick.Access
---@field query retick.Component<any>[]? The system is given every entity that has all of these.
---@field stage ("setup"|"input"|"act"|"motion"|"adjust"|"resolve"|"react"|"show")? `act`, unless `adjusts`, `resolves`
--- or `drives` needs another.
---@field after string[]? Other scripts' systems that run before it, as `SCRIPT.NAME`.
---@field before string[]? Those that run after it.
---@field reads retick.Component<any>[]? Read, beyond the query.
---@field rewinds retick.Component<any>[]? Read now, and as a player saw them.
---@field writes retick.Component<any>[]? Read, set and removed. Changes to the query's rows of these are stored.
---@field spawns retick.Component<any>[]? It creates entities, and writes these.
---@field despawns boolean? It destroys entities.
---@field posts retick.Effect<any>[]? Asked for, through `world:post`.
---@field adjusts retick.Effect<any>[]? Changed or cancelled, through `world:handle`.
---@field resolves retick.Effect<any>[]? Carried out by this system alone, through `world:handle`.
---@field observes retick.Effect<any>[]? Read through `world:applied`.
---@field drives boolean? It operates the controls of computer seats.
---@field referees boolean? It reports progress and ends the match. Only in a variant script.
---@field needs_rows boolean? It is skipped in frames in which its query has no entity.
---@field needs_effects boolean? It is skipped in frames in which it has no effect to handle or observe.
---@field needs_controls retick.Control[]? It is skipped in frames in which no seat operates any of these.

--- Takes a system's entities and the rows of its columns, and returns the columns that it writes.
---@alias retick.Runner fun(entities: string, columns: string[]): string[]

local ACCESS = "query stage after before reads rewinds writes spawns despawns posts adjusts resolves observes drives "
  .. "referees needs_rows needs_effects needs_controls"

---@type table<string, any[]>
local manifest = {}
for list in ("components rewound effects events controls parameters assets systems"):gmatch("%a+") do
  manifest[list] = {}
end
---@type retick.Runner[]
local runners = {}
--- What `World:all` and the like are called on.
local world = setmetatable({}, World)

--- The index of something in its list of the manifest, where it is added if it is new.
---@param item retick.Declared
---@param noun string
---@return integer
local function intern(item, noun)
  host.check_kind(item, noun)
  if not item._index then
    local list = manifest[noun .. "s"]
    item._index = #list
    list[#list + 1] = item._declaration
    -- A script hears verdicts in order to change records.
    if item == common.Verdict then
      intern(common.Remember, "event")
    end
  end
  return item._index
end

--- The indexes of all that some lists have.
---@param noun string
---@param ... retick.Declared[]?
---@return integer[]
local function intern_all(noun, ...)
  local indexes = {}
  for nth = 1, select("#", ...) do
    local items = select(nth, ...) or {}
    if type(items) ~= "table" or rawget(items, "_noun") then
      error(("a system's %ss go in a list, as in `{ one, other }`"):format(noun), 0)
    end
    -- A misspelt name leaves a gap, at which `ipairs` would stop.
    local last = 0
    for index in pairs(items) do
      last = math.max(last, math.tointeger(index) or 0)
    end
    for index = 1, last do
      indexes[#indexes + 1] = intern(items[index], noun)
    end
  end
  return indexes
end

---@param items integer[]
---@param words_of fun(index: integer): string
---@return boolean
local function has_any(items, words_of)
  for _, index in ipairs(items) do
    if words_of(index) ~= "" then
      return true
    end
  end
  return false
end

--- Wraps a runner so that it is skipped while it lacks what it needs. The host may call a system that has asked to
--- sleep, so those needs are checked here too.
---@param runner retick.Runner
---@param access retick.Access
---@param system table Its declaration.
---@return retick.Runner
local function with_needs(runner, access, system)
  local controls = intern_all("control", access.needs_controls)
  if not access.needs_rows and not access.needs_effects and #controls == 0 then
    return runner
  end

  ---@param entities string
  ---@return boolean
  local function has_work(entities)
    if access.needs_rows then
      batch.queue(batch.Command.SLEEP_UNTIL_ROWS, 0, "")
      if entities == "" then
        return false
      end
    end
    if access.needs_effects then
      batch.queue(batch.Command.SLEEP_UNTIL_EFFECTS, 0, "")
      if not has_any(system.handles, batch.pending) and not has_any(system.observes, batch.applied) then
        return false
      end
    end
    if #controls == 0 then
      return true
    end
    batch.sleep_until_controls(controls)
    return has_any(controls, imports.players.operating)
  end

  return function(entities, columns)
    if has_work(entities) then
      return runner(entities, columns)
    end
    local unchanged = {}
    for nth, column in ipairs(system.columns) do
      unchanged[#unchanged + 1] = column.write and columns[nth] or nil
    end
    return unchanged
  end
end

--- What a system has besides its `Access`.
---@class retick.SystemParts
---@field query retick.Component<any>[]
---@field is_written table<retick.Component<any>, true>
---@field reads retick.Component<any>[]?
---@field writes retick.Component<any>[]?

---@param name string
---@param access retick.Access
---@param parts retick.SystemParts
---@param runner retick.Runner
local function add_system(name, access, parts, runner)
  for _, component in ipairs(intern_all("component", access.rewinds)) do
    table.insert(manifest.rewound, component)
  end
  local columns = {}
  for nth, component in ipairs(intern_all("component", parts.query)) do
    columns[nth] = { component = component, write = parts.is_written[parts.query[nth]] }
  end
  local usual_stage = access.adjusts and "adjust" or access.resolves and "resolve" or access.drives and "input" or "act"
  local system = {
    name = name,
    stage = access.stage or usual_stage,
    after = access.after or {},
    before = access.before or {},
    columns = columns,
    reads = intern_all("component", parts.reads, access.reads, access.rewinds),
    writes = intern_all("component", parts.writes, access.writes, access.spawns),
    posts = intern_all("effect", access.posts),
    handles = intern_all("effect", access.adjusts, access.resolves),
    observes = intern_all("effect", access.observes),
    powers = { spawn = access.spawns, despawn = access.despawns, drive = access.drives, referee = access.referees },
  }
  table.insert(manifest.systems, system)
  table.insert(runners, with_needs(runner, access, system))
end

---@param name any
---@param access any
---@param body any
local function check_system(name, access, body)
  host.check_options(("the system `%s`"):format(name), access, ACCESS)
  if type(body) ~= "function" then
    error(("the system `%s` needs a function, and not %s; define that above this line"):format(name, body), 0)
  end
end

--- Collects what a script declares. Within a stage, its systems run in the order that they are added.
---@class retick.Rules
local Rules = {}
Rules.__index = Rules

--- Adds a system, which runs once in every frame.
---@param name string
---@param access retick.Access
---@param system fun(world: retick.World, rows: retick.Query)
function Rules:system(name, access, system)
  check_system(name, access, system)
  local components = access.query or {}
  local is_written = {}
  for _, component in ipairs(access.writes or {}) do
    is_written[component] = true
  end
  add_system(name, access, { query = components, is_written = is_written }, function(entities, columns)
    local query = Query._new(entities, components, columns)
    -- The system may sort its list, and the rows have to go back in their own order.
    local items = table.move(query, 1, #query, 1, {})
    system(world, query)

    local written = {}
    for nth, component in ipairs(components) do
      if is_written[component] then
        local rows = {}
        for index = 1, #items do
          rows[index] = component:_encode(items[index][1 + nth])
        end
        written[#written + 1] = table.concat(rows)
      end
    end
    return written
  end)
end

--- Adds an ability: a system, named after its control, that runs `cast` for each `Actor` whose seat operates the
--- control while it is neither casting it nor cooling down. It may read `Position`, `Owner`, `Body` and `Actor`.
---@param control retick.Control
---@param access retick.Access
---@param cast async fun(me: retick.Caster)
function Rules:ability(control, access, cast)
  self:control(common.AIM):control(control)
  check_system(control.name, access, cast)
  local timers = ability.timers_of(control)
  local parts = {
    query = { common.Actor, common.Owner },
    is_written = {},
    reads = { common.Position, common.Body },
    writes = { timers },
  }
  add_system(control.name, access, parts, ability.system(control, timers, cast))
end

--- Declares a control. Players see them in the order that they are declared.
---@param control retick.Control
---@return retick.Rules
function Rules:control(control)
  intern(control, "control")
  return self
end

--- Declares a parameter.
---@param parameter retick.Parameter<any>
---@return retick.Rules
function Rules:parameter(parameter)
  intern(parameter, "parameter")
  return self
end

--- Declares images, sounds and data files.
---@param ... retick.Asset
---@return retick.Rules
function Rules:assets(...)
  for _, asset in ipairs({ ... }) do
    host.check_kind(asset, "asset")
    table.insert(manifest.assets, asset.name)
  end
  return self
end

--- Declares a cosmetic event of your own. Those of `view` need no declaring.
---@param event retick.Event<any>
---@return retick.Rules
function Rules:event(event)
  intern(event, "event")
  return self
end

--- Declares private state that the script's next version takes over in a live swap, key by key. One that is new, or
--- whose initial value has another type, starts afresh. Values may be numbers, strings, booleans, vectors, and tables
--- of those.
---@param name string
---@param state table<string, any>
---@return retick.Rules
function Rules:keep(name, state)
  keep.add(name, state)
  return self
end

--- Runs a system. Returns the columns that it has written, and its last commands.
---@param system integer
---@param tick integer
---@param entities string
---@param columns string[]
---@param extras string
---@return string[], string
local function run_with_lists(system, tick, entities, columns, extras)
  if not call.in_frame then
    call.in_frame = true
    call.frame_ms = imports.context.frame_ms()
    World.dt = imports.fround(call.frame_ms / 1000)
  end
  call.tick = tick
  call.random = nil
  call.has_seeded_math = false
  World.tick = tick
  batch.begin_call(extras)
  return runners[1 + system](entities, columns), batch.end_call()
end

---@param system integer
---@param tick integer
---@param entities string
---@param columns string[]
---@return string[]
local function run(system, tick, entities, columns)
  local written, commands = run_with_lists(system, tick, entities, columns, "")
  imports.batch.apply(commands)
  return written
end

local function describe()
  return manifest
end

return {
  --- The interfaces `systems` and `list-call` of a script.
  ---@param declare fun(rules: retick.Rules)
  ---@return table, table
  systems_of = function(declare)
    local rules = setmetatable({}, Rules)
    for _, event in ipairs(view._EVENTS) do
      rules:event(event)
    end
    declare(rules)
    return { describe = describe, run = run }, { run_with_lists = run_with_lists }
  end,
}
