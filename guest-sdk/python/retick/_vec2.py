"""Points and directions."""

import math
from array import array
from collections.abc import Iterator
from typing import ClassVar


def f32(number: float) -> float:
    """The nearest 32-bit float, which is what a component would store."""
    return array("f", (number,))[0]


class Vec2:
    """A point or a direction in map units; y grows downwards. It never changes.

    It computes in 32-bit floats, as components store them, and so gives the same bits as the other languages' vectors.
    """

    __slots__ = ("_x", "_y")
    ZERO: ClassVar["Vec2"]

    def __init__(self, x: float = 0.0, y: float = 0.0) -> None:
        self._x, self._y = array("f", (x, y))

    @property
    def x(self) -> float:
        """How far to the right."""
        return self._x

    @property
    def y(self) -> float:
        """How far down."""
        return self._y

    @staticmethod
    def from_angle(radians: float) -> "Vec2":
        """The unit vector at an angle, clockwise from the right."""
        return Vec2(math.cos(radians), math.sin(radians))

    def __add__(self, other: "Vec2") -> "Vec2":
        return Vec2(self._x + other._x, self._y + other._y)

    def __sub__(self, other: "Vec2") -> "Vec2":
        return Vec2(self._x - other._x, self._y - other._y)

    def __neg__(self) -> "Vec2":
        return Vec2(-self._x, -self._y)

    def __mul__(self, factor: float) -> "Vec2":
        factor = f32(factor)
        return Vec2(self._x * factor, self._y * factor)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Vec2":
        divisor = f32(divisor)
        return Vec2(self._x / divisor, self._y / divisor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Vec2) and self._x == other._x and self._y == other._y

    def __hash__(self) -> int:
        return hash((self._x, self._y))

    def __iter__(self) -> Iterator[float]:
        return iter((self._x, self._y))

    def __repr__(self) -> str:
        return f"Vec2({self._x}, {self._y})"

    def dot(self, other: "Vec2") -> float:
        """The dot product."""
        return f32(f32(self._x * other._x) + f32(self._y * other._y))

    def length(self) -> float:
        """Its distance from 0, 0."""
        return f32(math.sqrt(self.dot(self)))

    def distance(self, other: "Vec2") -> float:
        """Its distance from another point."""
        return (self - other).length()

    def to_angle(self) -> float:
        """Radians, clockwise from the right."""
        return math.atan2(self._y, self._x)

    def normalize_or_zero(self) -> "Vec2":
        """The same direction with length 1, or zero if it has none."""
        factor = f32(1 / length) if (length := self.length()) else 0
        return self * factor if 0 < factor < math.inf else Vec2()

    def clamp_length_max(self, most: float) -> "Vec2":
        """The same direction, no longer than this."""
        return self / self.length() * most if self.dot(self) > f32(f32(most) ** 2) else self


Vec2.ZERO = Vec2()
