-- Random numbers that follow from the match's seed. Every language's SDK draws the same ones.

local host = require("retick.host")
local Vec2 = require("retick.vec2")

local call, fround = host.call, host.imports.fround

local random = {}

--- 32 random bits.
---@return integer
function random.bits()
  -- SplitMix64.
  local before = call.random or call.in_frame and host.imports.context.seed() or 0
  local state = before + 0x9e3779b97f4a7c15
  call.random = state
  local mixed = (state ~ (state >> 30)) * 0xbf58476d1ce4e5b9
  return ((mixed ~ (mixed >> 27)) * 0x94d049bb133111eb) >> 32
end

--- A whole number from 0 to `count - 1`.
---@param count integer
---@return integer
function random.below(count)
  return (random.bits() * count) >> 32
end

--- A number from `low` up to `high`.
---@param low number
---@param high number
---@return number
function random.between(low, high)
  local share = (random.bits() >> 8) / 2 ^ 24
  return fround(fround(low) + fround(fround(fround(high) - fround(low)) * share))
end

--- True with this probability, from 0 to 1.
---@param probability number
---@return boolean
function random.chance(probability)
  return random.between(0, 1) < fround(probability)
end

--- A unit vector.
---@return retick.Vec2
function random.direction()
  return Vec2.from_angle(random.between(0, 2 * math.pi))
end

--- One of the items, unless there are none.
---@generic T
---@param items T[]
---@return T?
function random.pick(items)
  return items[1 + random.below(#items)]
end

return random
