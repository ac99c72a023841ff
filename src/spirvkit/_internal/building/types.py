"""The builder's types. They belong to no module, and equal ones compare equal."""

from __future__ import annotations

from dataclasses import dataclass

from spirvkit._internal.errors import UsageError


@dataclass(frozen=True)
class Type:
    """Use `u32` and the other scalars, `vector`, `array` and `struct`."""

    kind: str  # void, bool, u, i, f, vector, array or struct
    size: int = 0  # bits, lanes or elements; 0 for an array that is as long as its buffer
    parts: tuple[Type, ...] = ()
    names: tuple[str, ...] = ()  # of the members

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
    def is_integer(self) -> bool:
        return self.kind in ("u", "i")

    @property
    def is_sized(self) -> bool:
        return all(part.is_sized for part in self.parts) and (self.kind != "array" or self.size > 0)

    def members(self) -> tuple[Type, ...]:
        """The type of each lane, element or member."""
        return self.parts if self.kind == "struct" else self.parts * self.size

    def part(self, key: int | str) -> tuple[int, Type]:
        """The position and type of a lane, an element or a member."""
        if isinstance(key, str) and key in self.names:
            key = self.names.index(key)
        count = len(self.parts) if self.kind == "struct" else self.size or 1 << 32
        if not self.parts or isinstance(key, str) or not 0 <= key < count:
            raise UsageError(f"{self} has no part {key!r}")
        return key, self.parts[key if self.kind == "struct" else 0]


void = Type("void")
boolean = Type("bool")
u32, u64 = Type("u", 32), Type("u", 64)
i32, i64 = Type("i", 32), Type("i", 64)
f32, f64 = Type("f", 32), Type("f", 64)


def vector(scalar: Type, lanes: int) -> Type:
    if sized(scalar).parts or not 2 <= lanes <= 4:
        raise UsageError(f"a vector has 2 to 4 scalars, not {lanes} of {scalar}")
    return Type("vector", lanes, (scalar,))


def with_scalar(shape: Type, scalar: Type) -> Type:
    """A type with as many lanes as `shape`."""
    return vector(scalar, shape.lanes) if shape.lanes > 1 else scalar


def array(element: Type, length: int | None = None) -> Type:
    """Without a length, it fills the rest of a storage buffer."""
    if length is not None and length < 1:
        raise UsageError(f"an array has at least one element, not {length}")
    return Type("array", length or 0, (sized(element),))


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
    if value_type == void or not value_type.is_sized:
        raise UsageError(f"{value_type} has no size, so no value or variable can have that type")
    return value_type
