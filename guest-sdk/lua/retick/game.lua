-- The game that a variant script offers.

local host = require("retick.host")
local Profile = require("retick.profile")

--- Something that each player picks before a match, such as a class, a role or a deck.
---@class retick.PlayerOption
---@field name string
---@field label string What players read.
---@field choices string[] The names that can be picked.
---@field default string[] The picks of the computer, and of someone who has made none. Everyone picks so many.
---@field copies integer? How often one player may pick the same choice: once unless given.

--- A person whom the queue would put in a match.
---@class retick.Entrant
---@field profile retick.Profile What they bring, without their record.
---@field team integer The team that the queue would give them, for even ratings. Teams count from 0.

--- Gets the number of seats on each team. It returns each entrant's team, or `nil` and what the group lacks, for its
--- players to read. The computer takes the seats that are left. A party must stay on one team, unless every team has
--- one seat, and the same question must get the same answer.
---@alias retick.Divide fun(teams: integer[], entrants: retick.Entrant[]): integer[]?, string?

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
---@field options retick.PlayerOption[]? At most 8.
---@field divide retick.Divide? Has the queue ask for the teams of a group that it has matched.

local KEYS = "mod_name title about line_ups maps abilities frame_ms net_mode predict_all rewind_ms recovery on_leave "
  .. "drop_in ranked extras rating_window options divide"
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

  --- The `matchmaking` interface of a script.
  ---@param describe fun(): retick.Game
  ---@return table
  matchmaking_of = function(describe)
    ---@type retick.Game
    local game

    local function get_terms(parameters)
      host.call.parameters = parameters
      game = describe()
      local options = {}
      for index, option in ipairs(game.options or {}) do
        host.check_options("a player's option", option, "name label choices default copies")
        options[index] = setmetatable({ copies = option.copies or 1 }, { __index = option })
      end
      return { options = options, divides = game.divide ~= nil }
    end

    local function divide(words, entrants)
      local teams = { string.unpack("<" .. ("I4"):rep(#words // 4), words) }
      -- `unpack` also gives the position at which it stopped.
      table.remove(teams)
      for _, entrant in ipairs(entrants) do
        entrant.profile = Profile._new(entrant.profile)
      end
      local division, lack = game.divide(teams, entrants)
      if type(division) == "table" then
        return { tag = "ok", value = division }
      elseif division == nil and type(lack) == "string" then
        return { tag = "err", value = lack }
      end
      error("`divide` must return a list of teams, or `nil` and what the group lacks", 0)
    end

    return { get_terms = get_terms, divide = divide }
  end,
}
