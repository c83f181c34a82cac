"""What players operate, and what admins set."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from ._host import PARAMETERS, call, host
from ._vec2 import Vec2

T = TypeVar("T", bool, int, float, str)


class Control:
    """Something that a player operates. Scripts that use one name share it.

    It is a button that is active while it is down (`hold`) or for one frame (`press`), a direction, a point on the map
    or an area dragged out on it. Keys are as browsers name them (`KeyQ`, `Space`), or `MouseLeft`, `MouseMiddle` and
    `MouseRight`. A stick takes them in fours: up, left, down, right.
    """

    _noun = "control"

    def __init__(
        self,
        name: str,
        kind: Literal["hold", "press", "stick", "pointer", "drag"],
        *,
        label: str = "",
        keys: Sequence[str] = (),
    ) -> None:
        self._name, self._kind, self._label = name, kind, label
        self._keys = [keys] if isinstance(keys, str) else list(keys)

    def _declaration(self) -> Any:
        wit = host.declarations
        return wit.Control(self._name, wit.ControlKind[self._kind.upper()], self._label, self._keys)


class ControlState(NamedTuple):
    """A control in this frame."""

    active: bool
    # A stick's direction, the point of a pointer or a press, or where a drag ended.
    at: Vec2 = Vec2()
    # Where a drag began.
    origin: Vec2 = Vec2()


class Parameter(Generic[T]):
    """A setting that an admin can change in a variant file, as `SCRIPT.NAME`. It has the type of its default."""

    _noun = "parameter"

    def __init__(self, name: str, default: T, about: str, *, range: tuple[float, float] | None = None) -> None:
        self._name, self._about, self._range = name, about, range and (float(range[0]), float(range[1]))
        self._default: T = default

    def get(self) -> T:
        """Its value in this match."""
        if call.parameters is None and not call.in_frame:
            raise RuntimeError(f"the parameter `{self._name}` has no value before a match")
        index = PARAMETERS[self]
        value: T = (call.parameters[index] if call.parameters else host.context.parameter(index)).value
        return value

    def _declaration(self) -> Any:
        case = {bool: "Flag", int: "Integer", float: "Number", str: "Text"}[type(self._default)]
        default = getattr(host.types, f"Value_{case}")(self._default)
        return host.declarations.Parameter(self._name, self._about, default, self._range)
