-- The game that a variant script offers.

local host = require("retick.host")

--- What a variant script's `game` function returns. It may read parameters, and raises an error if they make no game.
---@class retick.Game
---@field mod_name string What its variants have in common, for players who wish for a mod by name.
---@field title string The name that players see.
---@field about string One line that tells players what to do.
---@field line_ups { mode: "duel"|"teams"|"ffa", teams: integer[] }[] The number of seats on each team.
---@field maps string[] The names of its maps.
---@field abilities string[]? Ability scripts that it needs.
---@field frame_ms integer? 16 unless given.
---@field net_mode ("rollback"|"lockstep")? How machines keep in step.
---@field predict_all boolean? Whether a peer draws everything as predicted.
---@field rewind_ms integer? How far back `get_seen` reaches: 220 unless given.
---@field recovery ("resync"|"ask")? What happens when machines fall out of step.
---@field on_leave ("computer"|"remove")? What happens when a person leaves.
---@field drop_in boolean? Whether a person may take over a computer seat.
---@field ranked boolean? Whether results change ratings.
---@field extras string[]? Words for what sets it apart, which players can ask to have on or off.
---@field rating_window { start: number, per_minute: number }? How far apart its players' ratings may be at once, and
--- what each minute of waiting adds.

local KEYS = "mod_name title about line_ups maps abilities frame_ms net_mode predict_all rewind_ms recovery on_leave "
  .. "drop_in ranked extras rating_window"
local USUAL =
  { abilities = {}, frame_ms = 16, net_mode = "rollback", rewind_ms = 220, recovery = "resync", extras = {} }

return {
  --- The `definition` interface of a script.
  ---@param describe fun(): retick.Game
  ---@return table
  definition_of = function(describe)
    local function define(parameters)
      host.call.parameters = parameters
      local is_game, game = pcall(describe)
      if not is_game then
        return { tag = "err", value = tostring(game) }
      end
      host.check_options("a game", game, KEYS)
      ---@type table<string, any>
      local whole = { leave_policy = game.on_leave or "computer" }
      for key in KEYS:gmatch("%S+") do
        whole[key] = game[key] or USUAL[key]
      end
      return { tag = "ok", value = whole }
    end
    return { define = define }
  end,
}
