"""The builder's types. They belong to no module, and equal ones compare equal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.tools.building.arguments import takes_numpy, word


@dataclass(frozen=True)
class Type:
    """Use `u32` and the other scalars, `vector`, `matrix`, `array`, `struct` and `pointer`."""

    kind: str  # void, bool, u, i, f, vector, matrix, array, struct or pointer
    size: int = 0  # bits, lanes, columns or elements; 0 for an array that is as long as its buffer
    parts: tuple[Type, ...] = ()
    names: tuple[str, ...] = ()  # of the members
    spec_id: int | None = None  # of the constant that sizes an array, whose default is `size`
    writable: bool = True  # of a pointer

    def __repr__(self) -> str:
        if self.kind == "struct":
            return f"struct({', '.join(f'{n}={t}' for n, t in zip(self.names, self.parts, strict=True))})"
        if self.parts:
            return f"{self.kind}({self.parts[0]}{f', {self.size}' if self.size else ''})"
        return "boolean" if self.kind == "bool" else f"{self.kind}{self.size or ''}"

    @property
    def scalar(self) -> Type:
        """The lane type of a vector; any other type itself."""
        return self.parts[0] if self.kind == "vector" else self

    @property
    def lanes(self) -> int:
        return self.size if self.kind == "vector" else 1

    @property
    def is_aggregate(self) -> bool:
        return self.kind in ("array", "struct")

    @property
    def is_numeric(self) -> bool:
        """Whether it is a scalar or a vector, booleans included."""
        return self.scalar.kind in ("bool", "u", "i", "f")

    @property
    def is_integer(self) -> bool:
        return self.kind in ("u", "i")

    @property
    def is_sized(self) -> bool:
        return all(part.is_sized for part in self.parts) and (self.kind != "array" or self.size > 0)

    def members(self) -> tuple[Type, ...]:
        """The type of each lane, column, element or member."""
        if self.spec_id is not None:
            raise UsageError(f"the length of {self} is not fixed; index it one element at a time")
        return self.parts if self.kind == "struct" else self.parts * self.size

    def part(self, key: Key) -> tuple[int, Type]:
        """The position and type of a lane, an element or a member."""
        if isinstance(key, str) and key in self.names:
            key = self.names.index(key)
        count = len(self.parts) if self.kind == "struct" else self.size or 1 << 32
        if not self.parts or not isinstance(key, int) or not 0 <= key < count:
            raise UsageError(f"{self} has no part {key!r}")
        return int(key), self.parts[key if self.kind == "struct" else 0]

    def picked(self, key: Key) -> tuple[int, ...]:
        """The positions that a slice, a tuple or a swizzle such as "zyx" names. Empty for any other key."""
        given: Sequence[int | str] = ()
        if isinstance(key, slice) and self.kind in ("vector", "array"):
            if all(each is None or isinstance(each, int) for each in (key.start, key.stop, key.step)):
                given = range(len(self.members()))[key] if key.step != 0 else ()
        elif isinstance(key, tuple) and self.kind == "vector":
            given = key
        elif isinstance(key, str) and self.kind == "vector":
            given = next(([each.index(c) for c in key] for each in _LANE_NAMES if set(key) <= set(each)), ())
        return tuple([self.part(each)[0] for each in given])

    def nested(self) -> list[Type]:
        """Itself and all that it is made of."""
        found = [self]
        for each in found:
            found += dict.fromkeys(each.parts)
        return found


Key = int | str | slice | tuple[int, ...]
_LANE_NAMES = ("xyzw", "rgba")

void = Type("void")
boolean = Type("bool")
u8, u16, u32, u64 = Type("u", 8), Type("u", 16), Type("u", 32), Type("u", 64)
i8, i16, i32, i64 = Type("i", 8), Type("i", 16), Type("i", 32), Type("i", 64)
f16, f32, f64 = Type("f", 16), Type("f", 32), Type("f", 64)


@takes_numpy
def vector(scalar: Type, lanes: int) -> Type:
    if sized(scalar).parts or not isinstance(lanes, int) or not 2 <= lanes <= 4:
        raise UsageError(f"a vector has 2 to 4 scalars, not {lanes} of {scalar}")
    return Type("vector", lanes, (scalar,))


@takes_numpy
def matrix(scalar: Type, columns: int, rows: int) -> Type:
    """Its parts are its columns."""
    if sized(scalar).kind != "f" or not all(isinstance(n, int) and 2 <= n <= 4 for n in (columns, rows)):
        raise UsageError(
            f"a matrix has 2 to 4 columns and rows of floats, not {columns} by {rows} of {scalar}"
        )
    return Type("matrix", columns, (vector(scalar, rows),))


def pointer(pointee: Type, *, writable: bool = True) -> Type:
    """The type of a parameter that takes a place."""
    return Type("pointer", 0, (sized(pointee),), writable=writable)


def of_lanes(scalar: Type, lanes: int) -> Type:
    return scalar if lanes == 1 else vector(scalar, lanes)


def with_scalar(shape: Type, scalar: Type) -> Type:
    """A type with as many lanes as `shape`."""
    return of_lanes(scalar, shape.lanes)


@takes_numpy
def array(element: Type, length: int | None = None, *, spec_id: int | None = None) -> Type:
    """Without a length, it fills the rest of a storage buffer. With `spec_id`, the length is a default."""
    if length is not None and not isinstance(length, int):
        raise UsageError(f"a length is a whole number, not {length!r}; to specialize it, give `spec_id` too")
    if length is not None and word("a length", length) < 1:
        raise UsageError(f"an array has at least one element, not {length}")
    if spec_id is not None and length is None:
        raise UsageError("an array with a `spec_id` needs a length, as the default")
    return Type(
        "array", length or 0, (sized(element),), (), spec_id if spec_id is None else word("id", spec_id)
    )


def struct(**members: Type) -> Type:
    """Only the last member may be an array without a length."""
    if not members:
        raise UsageError("a struct has at least one member")
    *leading, last = members.values()
    for member in leading if isinstance(last, Type) and last.kind == "array" else members.values():
        sized(member)
    return Type("struct", 0, tuple(members.values()), tuple(members))


def sized(value_type: Type) -> Type:
    """The type, if there can be values of it."""
    if not isinstance(value_type, Type):
        raise UsageError(f"{value_type!r} is not a type; take one from spirvkit.build, such as u32")
    if value_type.kind == "pointer":
        raise UsageError(f"only a parameter can be a {value_type}")
    if value_type == void or not value_type.is_sized:
        raise UsageError(f"{value_type} has no size, so no value or variable can have that type")
    return value_type
