"""Random numbers that follow from the match's seed. Every language's SDK draws the same ones."""

import math
from collections.abc import Sequence
from typing import TypeVar

from ._host import call, host
from ._vec2 import Vec2, f32

__all__ = ["below", "between", "bits", "chance", "direction", "pick"]

T = TypeVar("T")
_MASK = (1 << 64) - 1


def bits() -> int:
    """32 random bits."""
    # SplitMix64.
    if call.random is None:
        call.random = int(host.context.seed()) if call.in_frame else 0
    state = call.random = (call.random + 0x9E3779B97F4A7C15) & _MASK
    mixed = (state ^ state >> 30) * 0xBF58476D1CE4E5B9 & _MASK
    return ((mixed ^ mixed >> 27) * 0x94D049BB133111EB & _MASK) >> 32


def below(count: int) -> int:
    """A whole number from 0 to `count - 1`."""
    return bits() * count >> 32


def between(low: float, high: float) -> float:
    """A number from `low` up to `high`."""
    return f32(f32(low) + f32(f32(f32(high) - f32(low)) * ((bits() >> 8) / (1 << 24))))


def chance(probability: float) -> bool:
    """True with this probability, from 0 to 1."""
    return between(0, 1) < f32(probability)


def direction() -> Vec2:
    """A unit vector."""
    return Vec2.from_angle(between(0, math.tau))


def pick(items: Sequence[T]) -> T | None:
    """One of the items, unless there are none."""
    index = below(len(items))
    return items[index] if items else None
