from retick.testing import TestMatch


def test_a_player_who_walks_to_the_hill_alone_wins() -> None:
    game = TestMatch().parameter("goal", 10).computer(1)
    game.run_for(5000)
    assert game.ranks() == [1, 0]
