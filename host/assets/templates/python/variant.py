"""King of the hill: whoever is nearest to the middle scores, and the first to the goal wins."""

from retick import (
    MOVE,
    Actor,
    Body,
    Component,
    ControlState,
    Game,
    LineUp,
    Owner,
    Parameter,
    Position,
    Query,
    Rules,
    Uint,
    Vec2,
    World,
    random,
)
from retick.view import Hud, Place, Shape, rgb

GOAL = Parameter("goal", 600, "Frames on the hill that win", range=(1, 100_000))
HILL = 3
SPEED = 7
COLOURS = [0x4FC3F7, 0xFF8A65, 0xAED581, 0xFFD54F]


class Score(Component, name="blink.score"):
    points: Uint = 0


def game() -> Game:
    return Game(
        mod_name="blink",
        title="Blink",
        about="Stay nearest to the middle.",
        maps=["blink"],
        line_ups=[LineUp("duel", [1, 1]), LineUp("ffa", [1, 1, 1, 1])],
    )


def rules(rules: Rules) -> None:
    rules.control(MOVE).parameter(GOAL)
    rules.system("enter", enter, stage="setup", spawns=[Position, Owner, Actor, Body, Score, Shape, Hud])
    rules.system("bots", bots, drives=True)
    rules.system("walk", walk, stage="motion", writes=[Position])
    rules.system("score", score, stage="react", reads=[Position], writes=[Score, Hud], referees=True)


def enter(world: World) -> None:
    world.spawn(Position(world.map.size * 0.5), Shape(size=Vec2(2 * HILL, 2 * HILL), stroke=rgb(0xFFFFFF), layer=-1))
    for player in world.players():
        colour = rgb(COLOURS[player.seat])
        world.spawn(
            Position(world.map.starts[player.seat]),
            Owner(player.seat, player.team),
            Actor(),
            Body(radius=0.5),
            Score(),
            Shape(size=Vec2(1, 1), fill=colour),
            Hud(place=Place.BOARD, label=player.name, colour=colour),
        )


def bots(world: World, pawns: Query[Position, Owner]) -> None:
    """Heads for somewhere on the hill. Driving a person's seat does nothing."""
    for _, position, owner in pawns:
        stray = Vec2(random.between(-HILL, HILL), random.between(-HILL, HILL))
        way = world.map.size * 0.5 + stray - position.at
        world.drive(owner.seat, MOVE, ControlState(active=True, at=way.normalize_or_zero()))


def walk(world: World, pawns: Query[Position, Owner]) -> None:
    for _, position, owner in pawns:
        to = position.at + world.control(owner.seat, MOVE).at * SPEED * world.dt
        if not world.raycast(position.at, to):
            position.at = to


def score(world: World, pawns: Query[Score, Hud]) -> None:
    kings = [king.entity for king in world.nearest(Score, world.map.size * 0.5, HILL, 1)]
    for pawn, own, hud in pawns:
        own.points += pawn in kings
        hud.value = str(own.points)
    points = [own.points for _, own, _ in pawns]
    best = max(points)
    world.progress(best / GOAL.get())
    if best >= GOAL.get():
        world.finish([int(own < best) for own in points])
