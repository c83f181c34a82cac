"""Rigid bodies, which the built-in script `physics` moves.

Generated from `guest-sdk/definitions.toml`.
"""

import enum

from ._data import Component, Effect, Entity
from ._vec2 import Vec2

__all__ = [
    "Motion",
    "Outline",
    "RigidBody",
    "Collider",
    "Rotation",
    "Gravity",
    "Impulse",
    "Contact",
]


class Motion(enum.Enum):
    """What moves a body."""

    # Gravity, impulses and other bodies.
    DYNAMIC = 0
    # Its velocity alone. It pushes others, and is not pushed.
    KINEMATIC = 1
    # Nothing.
    FIXED = 2


class Outline(enum.Enum):
    """The outline of a collider."""

    # A circle as wide as its size.
    BALL = 0
    # A rectangle.
    BOX = 1


class RigidBody(Component, name="physics.rigid-body"):
    """Has `physics` move an entity with a `position`, and with a `velocity` if it has one."""

    # What moves it.
    motion: Motion = Motion.DYNAMIC
    # 0 counts as 1.
    mass: float = 0.0
    # How fast it slows down, for each second.
    drag: float = 0.0


class Collider(Component, name="physics.collider"):
    """The extent of a rigid body. Without a rigid body, the entity is fixed."""

    # Its outline.
    outline: Outline = Outline.BALL
    # Its width and height.
    size: Vec2 = Vec2()
    # The share of its speed that it keeps in a collision, from 0 to 1.
    bounce: float = 0.0
    # How much it grips, usually from 0 to 1.
    friction: float = 0.0
    # Whether others pass through it. It still reports contacts.
    sensor: bool = False


class Rotation(Component, name="physics.rotation"):
    """Lets a rigid body turn."""

    # Clockwise from the right.
    angle: float = 0.0
    # In radians a second.
    spin: float = 0.0


class Gravity(Component, name="physics.gravity", singleton=True):
    """What pulls every dynamic body. There is none at first."""

    # In map units a second, for each second.
    pull: Vec2 = Vec2()


class Impulse(Effect, name="physics.impulse"):
    """Pushes a dynamic body, which moves that way from the next frame on."""

    # Who gets the credit.
    source: Entity
    # The body.
    target: Entity
    # The change of its velocity, times its mass.
    push: Vec2


class Contact(Effect, name="physics.contact"):
    """Two colliders have begun or ceased to touch. `physics` posts it once for each of the two."""

    # One of them.
    source: Entity
    # The other, or none for a wall or an edge of the map.
    other: Entity | None
    # Whether they touch now.
    began: bool
