from retick import Choice
from retick.testing import TestMatch


def test_a_test_sets_picks_and_tallies() -> None:
    game = TestMatch().pick(1, "deck", ["ogre", "imp"]).tally(1, "wins", -5_000_000_000)
    game.post(Choice(source=0, seat=1, index=2, text="hi")).step()
    assert game.log()[1] == " [] ogre+imp -5000000000 -1 -1"
    assert game.log()[3] == "1 2 hi Onward"
