-- What players see and hear. Components are drawn for as long as they exist, at the entity's position and by rising
-- layer; events play once, and need no declaring. Sizes are in map units, and angles in radians.

---@class retick.view: retick.view_rows
local view = require("retick.view_rows")

--- A colour from `0xRRGGBB`. The colour 0 is transparent, and draws nothing.
---@param colour integer
---@param opacity number? From 0 to 1, which is the default.
---@return integer
function view.rgb(colour, opacity)
  return colour << 8 & 0xffffffff | math.floor(math.min(math.max(opacity or 1, 0), 1) * 255)
end

--- An image, a sound or a data file in an `assets` folder.
---@class retick.Asset
---@field name string
---@field id integer The number by which rows refer to it.
---@field _noun string

--- Makes an asset. Declare it with `rules:assets()`, and put its `id` in rows.
---@param file_name string In lower case.
---@return retick.Asset
function view.Asset(file_name)
  -- FNV-1a.
  local id = 0x811c9dc5
  for at = 1, #file_name do
    id = (id ~ file_name:byte(at)) * 0x01000193 & 0xffffffff
  end
  return { name = file_name, id = id, _noun = "asset" }
end

return view
