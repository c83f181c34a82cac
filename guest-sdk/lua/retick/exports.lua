-- Connects what a script's main file defines to the interfaces that the host calls.

local exports = {}

---@param main table
---@param name string
---@return function
local function required(main, name)
  local found = rawget(main, name)
  if type(found) ~= "function" then
    error(("the main file must end with `return { %s = %s }`, where `%s` is a function"):format(name, name, name), 0)
  end
  return found
end

--- Adds the interfaces of a product, and returns that product. Without one, `main` decides.
---@param interfaces table
---@param main table What the main file returned, or else the globals.
---@param product string?
---@return string
function exports.add(interfaces, main, product)
  product = product or rawget(main, "attributes") and "scoring" or rawget(main, "game") and "variant" or "ability"
  if product == "tests" then
    interfaces.test_suite = require("retick.testing")._suite
  elseif product == "scoring" then
    interfaces.scorer = require("retick.scoring").scorer_of(required(main, "attributes")())
  else
    interfaces.systems, interfaces.list_call = require("retick.rules").systems_of(required(main, "rules"))
    interfaces.handover = require("retick.keep").handover
  end
  if product == "variant" then
    local game = require("retick.game")
    interfaces.definition = game.definition_of(required(main, "game"))
    interfaces.matchmaking = game.matchmaking_of(required(main, "game"))
  end
  return product
end

return exports
