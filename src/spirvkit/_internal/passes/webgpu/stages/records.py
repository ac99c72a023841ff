"""Where each input or output lies in a record. A number or a boolean takes one word.

layout(location = 0) out vec2 uv;       =>     0..3 gl_Position    4..5 uv    6 shade
layout(location = 5) out float shade;
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final

from spirvkit._internal.analysis.stage_variables import Cell, StagePart, location_count
from spirvkit._internal.emit import U32, Scalar, Value
from spirvkit._internal.emit.scalars import kind_of
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Decoration

COMPONENTS: Final = 4  # of a location
_BUILT_IN: Final = -1  # in place of a location: built-in n is at -1 - n

Spacing = Callable[[Instruction], int]  # the words from one value of a type to the next


class Record:
    """Has room for the parts of the stage that writes it and of the one that reads it, after a `header`.

    `reserved` has the words of the built-ins that need room even if no shader uses them.
    """

    def __init__(
        self, parts: Iterable[StagePart], header: int = 0, reserved: Mapping[int, int] | None = None
    ) -> None:
        cells = {each for part in parts for each in _cells(part)}
        cells.update([each for which, words in (reserved or {}).items() for each in _row(which, words)])
        self.offsets = {each: offset for offset, each in enumerate(sorted(cells), header)}
        self.size = header + len(cells)

    def offset_of(self, part: StagePart) -> int:
        which = built_in_of(part)
        if which is not None:
            return self.offset_of_built_in(which)
        return self.offsets[part.location or 0, part.value(Decoration.Component) or 0]

    def offset_of_built_in(self, which: int) -> int:
        return self.offsets[_BUILT_IN - which, 0]


def built_in_of(part: StagePart) -> int | None:
    return part.value(Decoration.BuiltIn)


def spacing_of(part: StagePart) -> Spacing:
    return _by_locations if built_in_of(part) is None else tightly


def _cells(part: StagePart) -> Iterable[Cell]:
    """An array or a struct takes its locations whole, so that its elements are evenly spaced."""
    which, held = built_in_of(part), part.single_type
    if which is not None:
        return _row(which, tightly(held))
    cells = part.cells()
    if is_leaf(held):
        return cells
    return [(location, component) for location, _ in cells for component in range(COMPONENTS)]


def _row(which: int, words: int) -> list[Cell]:
    return [(_BUILT_IN - which, each) for each in range(words)]


def _by_locations(held: Instruction) -> int:
    return COMPONENTS * location_count(held)


def tightly(held: Instruction) -> int:
    words, pending = 0, [(held, 1)]
    while pending:
        current, times = pending.pop()
        if types.is_scalar(current):
            words += times
        elif current.op == op.TypeStruct:
            pending += [(member, times) for member in current.operands]
        else:
            pending.append((current.element, times * types.part_count(current)))
    return words


def is_leaf(held: Instruction) -> bool:
    return types.is_scalar(types.scalar_of(held))


def stride_of(whole: Instruction, spacing: Spacing) -> int:
    """Of the lanes, columns or elements."""
    return 1 if whole.op == op.TypeVector else spacing(whole.element)


def offset_in(whole: Instruction, position: int, spacing: Spacing) -> int:
    if whole.op == op.TypeStruct:
        return sum(map(spacing, whole.operands[:position]))
    return position * stride_of(whole, spacing)


def leaves(held: Instruction, spacing: Spacing) -> Iterator[tuple[tuple[int, ...], int, Instruction]]:
    """The path, the offset and the type of each scalar or vector."""
    pending: list[tuple[tuple[int, ...], int, Instruction]] = [((), 0, held)]
    while pending:
        path, offset, current = pending.pop()
        if is_leaf(current):
            yield path, offset, current
            continue
        for position in reversed(range(types.part_count(current))):
            inner = offset + offset_in(current, position, spacing)
            pending.append(((*path, position), inner, types.part_type(current, position)))


def to_words(value: Value) -> Value:
    """Narrow numbers are widened, which loses nothing."""
    return value.to(U32) if value.kind == "bool" else value.to(Scalar(value.kind)).bitcast(U32)


def from_words(words: Value, held: Instruction) -> Value:
    kind = kind_of(held)
    return words != 0 if kind == "bool" else words.bitcast(Scalar(kind)).to(held)
