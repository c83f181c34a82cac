from retick import AIM, Hurt, Position, Vec2
from retick.testing import TestMatch


def test_it_lands_by_the_foe_after_channelling() -> None:
    game = TestMatch()
    me = game.actor(0, Vec2(5, 5))
    foe = game.actor(1, Vec2(10, 5))
    game.operate(0, AIM, at=Vec2(9, 5))
    game.operate(0, "blink")

    game.run_for(200)
    assert game.applied(Hurt) == []
    game.run_for(200)
    assert game.get(me, Position) == Position(Vec2(9, 5))
    assert game.applied(Hurt) == [Hurt(source=me, target=foe, amount=40)]
