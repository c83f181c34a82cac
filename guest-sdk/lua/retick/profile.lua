-- What players bring to a match.

--- What a player has brought. Every machine that runs the match knows all of it.
---@class retick.Profile
---@field rating number? Their rating in this mod, if they came through the queue. A newcomer's is 25.
---@field party integer? A number that those who queued together have in common.
---@field _picks table<string, string[]>
---@field _tallies table<string, integer>
local Profile = {}
Profile.__index = Profile

---@param raw table As the host gives it.
---@return retick.Profile
function Profile._new(raw)
  local profile = { rating = raw.rating, party = raw.party, _picks = {}, _tallies = {} }
  for _, selection in ipairs(raw.options) do
    profile._picks[selection.name] = selection.picks
  end
  for _, tally in ipairs(raw.tallies) do
    profile._tallies[tally.name] = tally.value
  end
  return setmetatable(profile, Profile)
end

--- Their first pick for an option, or `""` if the game has no such option.
---@param name string
---@return string
function Profile:option(name)
  return self:picks(name)[1] or ""
end

--- All their picks for an option.
---@param name string
---@return string[]
function Profile:picks(name)
  return self._picks[name] or {}
end

--- A number of their record, as it was when they took the seat. One that it lacks counts as 0.
---@param name string
---@return integer
function Profile:tally(name)
  return self._tallies[name] or 0
end

return Profile
