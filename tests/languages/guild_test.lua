local rt = require("retick")
local testing = require("retick.testing")

testing.test("a test sets picks and tallies", function()
  local game = testing.TestMatch():pick(1, "deck", { "ogre", "imp" }):tally(1, "wins", -5000000000)
  game:post(rt.Choice, { source = 0, seat = 1, index = 2, text = "hi" }):step()
  testing.assert_equal(game:log()[2], " [] ogre+imp -5000000000 -1 -1")
  testing.assert_equal(game:log()[4], "1 2 hi Onward")
end)
