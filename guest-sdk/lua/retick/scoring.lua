-- Scoring scripts: what players can wish for, and how far a game grants each wish.

--- A game that the queue could start.
---@class retick.Candidate
---@field variant_name string
---@field mod_name string
---@field mode "duel"|"teams"|"ffa"
---@field players integer
---@field map_name string
---@field map_tags string[] In lower case.

--- How a number must relate to a wish's.
---@alias retick.Comparison "less"|"at-most"|"equal"|"at-least"|"greater"

--- How far a game grants a wish: true or false, or 0 to 1 for partial points.
---@alias retick.Share number|boolean

--- Something about a game that players can wish for. A scoring script's `attributes` function returns a list.
---@class retick.Attribute
---@field name string
---@field about string
---@field operand string
---@field _rate fun(game: retick.Candidate, ...: any): retick.Share

local scoring = {}

---@param operand string
---@return function
local function maker(operand)
  return function(name, about, rate)
    return { name = name, about = about, operand = operand, _rate = rate }
  end
end

---@alias retick.RatePlain fun(game: retick.Candidate): retick.Share
---@alias retick.RateNumber fun(game: retick.Candidate, comparison: retick.Comparison, wished: number): retick.Share
---@alias retick.RateName fun(game: retick.Candidate, wished: string): retick.Share

--- Each makes an attribute.
scoring.Attribute = {
  --- One that is wished for by its name alone.
  ---@type fun(name: string, about: string, rate: retick.RatePlain): retick.Attribute
  plain = maker("none"),
  --- One that is compared with a number.
  ---@type fun(name: string, about: string, rate: retick.RateNumber): retick.Attribute
  number = maker("number"),
  --- One that names a map.
  ---@type fun(name: string, about: string, rate: retick.RateName): retick.Attribute
  map = maker("map-name"),
  --- One that names a mod.
  ---@type fun(name: string, about: string, rate: retick.RateName): retick.Attribute
  mod_name = maker("mod-name"),
}

--- Whether a game's number relates to the wished one in this way.
---@param comparison retick.Comparison
---@param actual number
---@param wished number
---@return boolean
function scoring.holds(comparison, actual, wished)
  if actual < wished then
    return comparison == "less" or comparison == "at-most"
  elseif actual > wished then
    return comparison == "greater" or comparison == "at-least"
  end
  return comparison == "at-most" or comparison == "equal" or comparison == "at-least"
end

--- The `scorer` interface of a script.
---@param attributes retick.Attribute[]
---@return table
function scoring.scorer_of(attributes)
  local scorer = {}

  function scorer.attributes()
    return attributes
  end

  function scorer.rate(attribute, condition, candidates)
    local wish = type(condition.value) == "table" and condition.value or { condition.value }
    local shares = {}
    for index, game in ipairs(candidates) do
      local share = attributes[1 + attribute]._rate(game, table.unpack(wish))
      shares[index] = type(share) == "number" and math.min(math.max(share, 0), 1) or share and 1 or 0
    end
    return shares
  end

  return scorer
end

return scoring
