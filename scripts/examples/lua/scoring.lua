-- More things that players can wish for in the queue, beside the built-in ones. Here is one of each kind.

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
    Attribute.plain("duel", "One against one", function(game)
      return game.mode == "duel"
    end),
    Attribute.plain("crowd", "The more players, the better", function(game)
      return game.players / 8
    end),
    Attribute.plain("close quarters", "A small map", function(game)
      return has_tag(game, "small")
    end),
    Attribute.number("seats", "How many play", function(game, how, wished)
      return rt.holds(how, game.players, wished)
    end),
    Attribute.map("place", "A particular map", function(game, wished)
      return game.map_name == wished:lower()
    end),
    Attribute.mod_name("rules", "A particular game", function(game, wished)
      return game.mod_name:lower() == wished:lower()
    end),
  }
end

return { attributes = attributes }
