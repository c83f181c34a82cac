local fround = require("retick.host").imports.fround

--- A point or a direction in map units; y grows downwards. It computes in 32-bit floats, as components store them, and
--- so gives the same bits as the vectors of the other languages.
---@class retick.Vec2
---@field x number How far to the right.
---@field y number How far down.
---@operator add(retick.Vec2): retick.Vec2
---@operator sub(retick.Vec2): retick.Vec2
---@operator mul(number): retick.Vec2
---@operator div(number): retick.Vec2
---@operator unm: retick.Vec2
local Vec2 = { __name = "Vec2" }
Vec2.__index = Vec2

---@param x number
---@param y number
---@return retick.Vec2
local function new(x, y)
  return setmetatable({ x = fround(x), y = fround(y) }, Vec2)
end
Vec2.new = new

--- The unit vector at an angle.
---@param radians number Clockwise from the right.
---@return retick.Vec2
function Vec2.from_angle(radians)
  return new(math.cos(radians), math.sin(radians))
end

function Vec2.__add(one, other)
  return new(one.x + other.x, one.y + other.y)
end

function Vec2.__sub(one, other)
  return new(one.x - other.x, one.y - other.y)
end

function Vec2.__mul(one, other)
  if type(one) == "number" then
    one, other = other, one
  end
  local factor = fround(other)
  return new(one.x * factor, one.y * factor)
end

function Vec2.__div(vector, number)
  local divisor = fround(number)
  return new(vector.x / divisor, vector.y / divisor)
end

function Vec2.__unm(vector)
  return new(-vector.x, -vector.y)
end

function Vec2.__eq(one, other)
  return one.x == other.x and one.y == other.y
end

function Vec2.__tostring(vector)
  return ("(%.7g, %.7g)"):format(vector.x, vector.y)
end

--- The dot product.
---@param other retick.Vec2
---@return number
function Vec2:dot(other)
  return fround(fround(self.x * other.x) + fround(self.y * other.y))
end

--- Its distance from 0, 0.
---@return number
function Vec2:length()
  return fround(math.sqrt(self:dot(self)))
end

--- Its distance from another point.
---@param other retick.Vec2
---@return number
function Vec2:distance(other)
  return (self - other):length()
end

--- Radians, clockwise from the right.
---@return number
function Vec2:to_angle()
  return math.atan(self.y, self.x)
end

--- The same direction with length 1, or zero if it has none.
---@return retick.Vec2
function Vec2:normalize_or_zero()
  local factor = fround(1 / self:length())
  return factor > 0 and factor < math.huge and self * factor or new(0, 0)
end

--- The same direction, no longer than this.
---@param most number
---@return retick.Vec2
function Vec2:clamp_length_max(most)
  if self:dot(self) > fround(fround(most) ^ 2) then
    return self / self:length() * most
  end
  return self
end

return Vec2
