"""Blink strike: channel, jump towards the aim, and hurt the foes at the far end.

The game's own components, effects and controls are in game.py.
"""

from retick import Caster, Control, Hurt, Parameter, Position, Rules, view

KEY = Control("blink", "press", label="Blink", keys=["KeyF"])
DAMAGE = Parameter("damage", 40, "What each foe loses", range=(0, 1000))


def rules(rules: Rules) -> None:
    rules.parameter(DAMAGE)
    rules.ability(KEY, strike, writes=[Position], posts=[Hurt])


async def strike(me: Caster) -> None:
    await me.channel(300)
    me.teleport(me.aim().clamp_length_max(6))
    for foe in me.foes_within(2):
        me.post(Hurt(source=me.id, target=foe, amount=DAMAGE.get()))
    me.emit(view.Burst(at=me.position(), radius=2, colour=view.rgb(0xB388FF), sparks=12, millis=300))
    me.start_cooldown(2000)
