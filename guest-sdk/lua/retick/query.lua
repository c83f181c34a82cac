--- Entities with their rows, in order of creation. It is a list, each of whose items is `{ entity, row, … }`.
---@class retick.Query
---@field [integer] any[]
local Query = {}
Query.__index = Query

---@param entities string
---@param components retick.Component<any>[]
---@param columns string[] The rows of each component.
---@return retick.Query
function Query._new(entities, components, columns)
  local query = {}
  for index = 1, #entities // 4 do
    local item = { (string.unpack("<I4", entities, 4 * index - 3)) }
    for nth = 1, #components do
      item[1 + nth] = components[nth]:_load(columns[nth], index)
    end
    query[index] = item
  end
  return setmetatable(query, Query)
end

--- For a loop such as `for entity, position, owner in pawns:each() do`.
---@return fun(): integer, ...: any
function Query:each()
  local index = 0
  return function()
    index = index + 1
    return table.unpack(self[index] or {})
  end
end

return Query
