local testing = require("retick.testing")

testing.test("a player who walks to the hill alone wins", function()
  local game = testing.TestMatch():parameter("goal", 10):computer(1)
  game:run_for(5000)
  testing.assert_equal(game:ranks(), { 1, 0 })
end)
