"""Does what tour.rs does."""

import datetime
import importlib
import os
import random as standard_random
import sys
import time
import uuid
from dataclasses import dataclass, field

from odd import ODD_LASSO, ArenaShape, Fighter, Odd3dThing, OddCrack, OddPing
from retick import Actor, Caster, Control, Hurt, Owner, Parameter, Position, Query, Rules, Vec2, Velocity, World, random
from retick.view import Asset, Attach, Bar, Beam, Focus, Label, Line, Notice, Only, Shake, Sound, Sprite, Theme, rgb

ZAP = Control("zap", "hold", label="Zap", keys=["KeyZ", "MouseLeft"])
TRICK = Parameter("trick", "", "What to do on tick 10")
REACH = Parameter("reach", 20.5, "How far", range=(1, 50))
LOUD = Parameter("loud", True, "Whether to log")
BELL = Asset("arena-hit.wav")


@dataclass
class Diary:
    zaps: list[Vec2] = field(default_factory=list)


diary = Diary()


def tour(rules: Rules) -> None:
    rules.parameter(TRICK).parameter(REACH).parameter(LOUD).assets(BELL).control(ODD_LASSO).event(OddPing)
    rules.keep("diary", diary)
    rules.ability(ZAP, zap, posts=[Hurt, OddCrack], spawns=[Line], despawns=True)
    rules.system("armour", lambda world: world.handle(Hurt, halve), adjusts=[Hurt])
    rules.system("stun", stun, stage="react", after=["odd.count"], observes=[Hurt], writes=[Actor])
    spawns = [Odd3dThing, Velocity, Sprite, Label, Bar, Attach, Focus, Only, Theme]
    rules.system("show", show, stage="show", rewinds=[Position], reads=[ArenaShape], despawns=True, spawns=spawns)
    rules.system("trick", trick)
    rules.system("rows", shake_for_lines, needs_rows=True)
    rules.system("effects", shake, observes=[Hurt], needs_effects=True)
    rules.system("controls", shake, needs_controls=[ZAP, ODD_LASSO])


def shake(world: World) -> None:
    world.emit(Shake())


def shake_for_lines(world: World, _: Query[Line]) -> None:
    shake(world)


async def zap(me: Caster) -> None:
    line = me.spawn(Line(to=me.aim(), target=me.id, layer=-2))
    try:
        await me.next_frame()
        await me.wait(40)
        if await me.channel_while(200, me.held):
            diary.zaps.append(me.position())
            for target in me.foes_within(REACH.get()):
                me.post(Hurt(me.id, target, random.below(8)))
                me.post(OddCrack(me.id))
        await me.wait_until(lambda: me.tick % 8 == 0)
        me.start_cooldown(100)
    finally:
        me.despawn(line)


def halve(hurt: Hurt) -> bool:
    hurt.amount //= 2
    return hurt.amount > 0


def stun(world: World, pawns: Query[Owner]) -> None:
    for pawn, _ in pawns:
        if not world.has(pawn, Actor) and random.chance(0.2):
            world.set(pawn, Actor())
    for hurt in world.applied(Hurt):
        if hurt.amount == 3:
            world.remove(hurt.target, Actor)


def show(world: World) -> None:
    lasso = world.control(0, ODD_LASSO)
    if not lasso.active:
        return
    for old, _ in world.all(Odd3dThing):
        world.despawn(old)
    pawn, seen = world.all_seen(0, Position)[1]
    wall, other = world.raycast(lasso.origin, lasso.origin + Vec2(100, 0)), world.get_seen(1, pawn, Position)
    assert wall and other
    thing = world.spawn(
        Odd3dThing(),
        Velocity(seen.at - other.at + wall.normal),
        Sprite(image=BELL.id, size=world.map.walls[1].max, angle=wall.distance, tint=rgb(0x102030, 1.5)),
        Label(text=f"{world.map.name} {'€' * 20}", offset=wall.at),
        Bar(fraction=world.dt, colour=rgb(0xFFFFFF, 0.5)),
        Attach(pawn, lasso.at),
        Focus(world.single(ArenaShape).cracks),
        Only(1),
    )
    world.update(thing, Sprite, lambda sprite: setattr(sprite, "layer", 3))
    world.set_single(Theme(floor=len(diary.zaps)))
    world.emit(OddPing(world.after(17)))
    world.emit(Sound(BELL.id))
    world.emit(Notice("né", only=1))
    world.emit(Beam(from_=lasso.origin, colour=rgb(0x102030, -0.5)))
    if LOUD.get() and world.exists(thing):
        print(world.players()[0].name, "lassoes on", world.tick)


def trick(world: World) -> None:
    match TRICK.get() if world.tick == 10 else "":
        case "throw":
            raise ValueError("no luck")
        case "undeclared":
            world.has(0, Fighter)
        case "confused":
            world.emit(Hurt(0, 0, 0))  # type: ignore[arg-type]
        case "single":
            world.single(Position)
        case "overflow":
            world.emit(OddPing(2**32))
        case "sleep":
            time.sleep(1)
        case "file":
            open("notes.txt")
        case "import":
            importlib.import_module("csv")
        case "platform":
            print(time.time_ns() // 10**6, datetime.datetime.now().year, round(time.monotonic() * 1000))
            print(standard_random.randint(0, 10**9), os.urandom(4).hex(), uuid.uuid4(), file=sys.stderr)
