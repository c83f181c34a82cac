-- What players can wish for in the queue. This takes the place of the built-in scoring script.

local rt = require("retick")

local Attribute = rt.Attribute

---@param game retick.Candidate
---@param tag string
---@return boolean
local function has_tag(game, tag)
  for _, own in ipairs(game.map_tags) do
    if own == tag then
      return true
    end
  end
  return false
end

---@return retick.Attribute[]
local function attributes()
  return {
    Attribute.plain("1v1", "One against one", function(game)
      return game.mode == "duel"
    end),
    Attribute.plain("crowd", "The more players, the better", function(game)
      return game.players / 8
    end),
    Attribute.plain("small map", "Close quarters", function(game)
      return has_tag(game, "small")
    end),
    Attribute.number("player count", "How many play", function(game, how, wished)
      return rt.holds(how, game.players, wished)
    end),
    Attribute.map("map", "A particular map", function(game, wished)
      return game.map_name == wished:lower()
    end),
    Attribute.mod_name("mod", "A particular game", function(game, wished)
      return game.mod_name:lower() == wished:lower()
    end),
  }
end

return { attributes = attributes }
