"""Typed data, and how it maps to the 32-bit words that the host stores."""

import dataclasses
import enum
import struct
import typing
from array import array
from collections.abc import Callable, Iterable, Iterator
from collections.abc import Set as AbstractSet
from typing import Annotated, Any, ClassVar, NamedTuple, Self, dataclass_transform

from ._host import host
from ._vec2 import Vec2


class _Kind(enum.Enum):
    INT = "i"
    UINT = "I"
    ENTITY = "L"


# `int` is signed. These are not.
Uint = Annotated[int, _Kind.UINT]
# A player's place in the match, counted from 0.
Seat = Uint
# A frame of the match, counted from 0.
Tick = Uint
# A thing in the match. 0 is none.
Entity = Annotated[int, _Kind.ENTITY]
# Some of the numbers from 0 to 63, such as seats or teams.
SmallSet = AbstractSet[int]


@dataclasses.dataclass(frozen=True)
class Length:
    """The bytes of a text field, as in `Annotated[str, Length(32)]`, or the items of a `list` or `tuple`."""

    count: int


@dataclasses.dataclass(frozen=True)
class Named:
    """A field's shared name, where that is not its own with `-` for `_`, as in `Annotated[int, Named("x_1")]`."""

    name: str


class _Codec(NamedTuple):
    kind: str
    # For `struct`.
    layout: str
    zero: Any
    load: Callable[[Iterator[Any]], Any]
    store: Callable[[Any], Iterable[Any]]


def _one(value: Any) -> tuple[Any]:
    return (value,)


def _text(size: int) -> _Codec:
    def store(text: str) -> tuple[bytes]:
        return (text.encode()[:size].decode(errors="ignore").encode(),)

    return _Codec("TEXT", f"{-(-size // 4) * 4}s", "", lambda it: next(it).rstrip(b"\0").decode(errors="ignore"), store)


def _load_set(values: Iterator[Any]) -> SmallSet:
    bits = next(values)
    return frozenset(number for number in range(bits.bit_length()) if bits >> number & 1)


def _store_set(numbers: Iterable[int]) -> tuple[int]:
    if any(not 0 <= number < 64 for number in numbers):
        raise ValueError("a set holds only the numbers from 0 to 63")
    return (sum(1 << number for number in set(numbers)),)


def _sequence(build: Any, item: _Codec, count: int) -> _Codec:
    return _Codec(
        item.kind,
        item.layout * count,
        [item.zero] * count,
        lambda values: build([item.load(values) for _ in range(count)]),
        lambda items: [value for each in items for value in item.store(each)],
    )


def _codec(hint: Any) -> _Codec:
    plain, *notes = typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint,)
    length = next((note.count for note in notes if isinstance(note, Length)), None)
    origin, parts = typing.get_origin(plain), typing.get_args(plain)
    if plain is int:
        kind = next((note for note in notes if isinstance(note, _Kind)), _Kind.INT)
        return _Codec(kind.name, kind.value, 0, next, _one)
    if plain is float:
        return _Codec("FLOAT", "f", 0.0, next, _one)
    if plain is bool:
        return _Codec("FLAG", "I", False, lambda values: next(values) != 0, lambda flag: (bool(flag),))
    if plain is Vec2:
        return _Codec("FLOAT", "ff", Vec2(), lambda values: Vec2(next(values), next(values)), iter)
    if plain == SmallSet:
        return _Codec("UINT", "Q", frozenset(), _load_set, _store_set)
    if plain is str and length:
        return _text(length)
    if origin in (list, tuple) and length:
        return _sequence(origin, _codec(parts[0]), length)
    if parts == (Entity, type(None)):
        return _Codec("ENTITY", "I", None, lambda values: next(values) or None, lambda entity: (entity or 0,))
    if parts == (Seat, type(None)):
        return _Codec(
            "INT", "i", None, lambda it: None if (s := next(it)) < 0 else s, lambda s: (-1 if s is None else s,)
        )
    if isinstance(plain, enum.EnumType):
        members: list[Any] = list(plain)
        load = dict(enumerate(members)).get
        return _Codec("UINT", "I", members[0], lambda it: load(next(it), members[0]), lambda one: (members.index(one),))
    raise TypeError(f"{hint} cannot be a field: use int, Uint, float, bool, Entity, Vec2, an enum, or a `Length`")


class Row:
    """A dataclass whose fields the host stores.

    Scripts that use one name share the data, so give private ones a prefix, as in `my-mod.charge`.
    """

    _name: ClassVar[str]
    _noun: ClassVar[str]
    _options: ClassVar[dict[str, Any]]
    _codecs: ClassVar[dict[str, _Codec]]
    _layout: ClassVar[struct.Struct]

    @classmethod
    def _define(cls, name: str, **options: Any) -> None:
        fields = dataclasses.fields(typing.cast(Any, dataclasses.dataclass(cls)))
        hints = typing.get_type_hints(cls, include_extras=True)
        cls._name, cls._options = name, options
        cls._codecs = {field.name: _codec(hints[field.name]) for field in fields}
        cls._layout = struct.Struct("<" + "".join(codec.layout for codec in cls._codecs.values()))

    @classmethod
    def _load(cls, words: list[int], count: int = 0) -> list[Self]:
        """The rows in some words. A marker has none, so it needs the count."""
        if not cls._codecs:
            return [cls() for _ in range(count)]
        loaders = [codec.load for codec in cls._codecs.values()]
        rows = map(iter, cls._layout.iter_unpack(array("I", words)))
        return [cls(*[load(values) for load in loaders]) for values in rows]

    @classmethod
    def _store(cls, rows: Iterable[Any]) -> list[int]:
        words = array("I")
        for row in rows:
            values: list[Any] = []
            try:
                for name, codec in cls._codecs.items():
                    values += codec.store(getattr(row, name))
                words.frombytes(cls._layout.pack(*values))
            except (struct.error, TypeError, ValueError, OverflowError) as error:
                raise TypeError(f"{row!r} does not fit `{cls._name}`: {error}") from None
        return words.tolist()

    @classmethod
    def _declaration(cls) -> Any:
        wit, hints, fields = host.declarations, typing.get_type_hints(cls, include_extras=True), []
        for field in dataclasses.fields(typing.cast(Any, cls)):
            codec, notes = cls._codecs[field.name], typing.get_args(hints[field.name])
            initial = codec.zero if field.default is dataclasses.MISSING else field.default
            if field.default_factory is not dataclasses.MISSING:
                initial = field.default_factory()
            words = array("I", struct.pack("<" + codec.layout, *codec.store(initial))).tolist()
            name = next(
                (note.name for note in notes if isinstance(note, Named)), field.name.strip("_").replace("_", "-")
            )
            fields.append(wit.Field(name, wit.FieldKind[codec.kind], words))
        return getattr(wit, cls._noun.title())(cls._name, fields, **cls._options)


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Component(Row):
    """Data that entities carry. A singleton exists exactly once, starting from its defaults.

    class Chilled(Component, name="frost.chilled"):
        until: Tick = 0
        slow: float = 0.5
    """

    _noun = "component"

    def __init_subclass__(cls, *, name: str, singleton: bool = False) -> None:
        cls._define(name, singleton=singleton)


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Effect(Row):
    """A change that any system may post and that one system resolves. Its first field is `source: Entity`.

    With a `budget`, at most so many are resolved in one frame, and the rest wait their turn.
    """

    _noun = "effect"

    def __init_subclass__(cls, *, name: str, budget: int | None = None) -> None:
        cls._define(name, budget=budget)


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Event(Row):
    """Something to show or play once, which has no bearing on the match."""

    _noun = "event"

    def __init_subclass__(cls, *, name: str) -> None:
        cls._define(name)
