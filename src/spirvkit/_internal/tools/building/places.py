"""The places that hold values."""

from __future__ import annotations

import copy
from typing import NoReturn

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.tools.building.arguments import takes_numpy
from spirvkit._internal.tools.building.declarations import NO_LAYOUT, Declarations
from spirvkit._internal.tools.building.types import Key, Type, of_lanes, u32
from spirvkit._internal.tools.building.values import EVERY_STAGE, Emitter, Stages, Value


@takes_numpy
class Place:
    """A variable, or a part of one. Indexing emits nothing; a function's `load` and `store` do."""

    def __init__(
        self,
        variable: Instruction,
        value_type: Type,
        owner: Declarations | Emitter,
        layout: int = NO_LAYOUT,
        writable: bool = True,
    ) -> None:
        self.variable = variable
        self.type = value_type
        self.owner = owner  # a module's declarations, or a function's emitter
        self.layout = layout
        self.writable = writable
        self.path: tuple[int | Value, ...] = ()
        self.lanes: tuple[int, ...] = ()  # of a swizzle, in the vector that `path` leads to
        self._stages, self._what = EVERY_STAGE, ""

    def only_in(self, stages: Stages, what: str) -> Place:
        self._stages, self._what = stages, what
        return self

    @property
    def storage_class(self) -> int:
        return self.variable.type.storage_class

    def __repr__(self) -> str:
        return f"<a place of type {self.type}>"

    def __getitem__(self, key: Key | Value) -> Place:
        if isinstance(key, Place):
            key._not_loaded()
        if isinstance(key, Value):
            if self.lanes or not key.type.is_integer or self.type.kind not in ("array", "vector", "matrix"):
                raise UsageError(f"this {self.type} cannot be indexed by a value of type {key.type}")
            return self._narrowed(self.type.parts[0], (key,))
        picked = self.type.picked(key) if self.type.kind == "vector" else ()
        if not picked:
            position, part = self.type.part(key)
            return self._narrowed(part, (self.lanes[position] if self.lanes else position,))
        lanes = tuple([self.lanes[each] for each in picked]) if self.lanes else picked
        if len(lanes) == 1:
            return self._narrowed(self.type.scalar, lanes)
        return self._narrowed(of_lanes(self.type.scalar, len(lanes)), (), lanes)

    __iter__ = None  # or Python would count up through a runtime array

    def _not_loaded(self, *_: object) -> NoReturn:
        raise UsageError(f"{self!r} is not a value; use `load` on a place")

    def __eq__(self, other: object) -> bool:
        """Python's own answer to `place == 0` would be taken for a constant condition."""
        if other is not self and isinstance(other, Place | Value | int | float | tuple):
            self._not_loaded()
        return other is self

    __hash__ = object.__hash__
    __add__ = __sub__ = __mul__ = __truediv__ = __mod__ = __and__ = __or__ = __xor__ = _not_loaded
    __lshift__ = __rshift__ = __lt__ = __le__ = __gt__ = __ge__ = __neg__ = __invert__ = _not_loaded
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rmod__ = __rand__ = __ror__ = __rxor__ = _not_loaded

    def _narrowed(self, part: Type, steps: tuple[int | Value, ...], lanes: tuple[int, ...] = ()) -> Place:
        narrowed = copy.copy(self)
        narrowed.type, narrowed.path, narrowed.lanes = part, self.path + steps, lanes
        return narrowed

    @property
    def is_in_parts(self) -> bool:
        """Whether no one pointer has its type: in a buffer, an aggregate has another SPIR-V type."""
        return bool(self.lanes) or (self.type.is_aggregate and self.layout != NO_LAYOUT)

    def root(self, emitter: Emitter) -> Instruction:
        if self.owner is not emitter and self.owner is not emitter.declarations:
            raise UsageError("this place belongs to another function or module")
        if self._what:
            emitter.only_in(self._stages, self._what)
        return self.variable

    def pointer(self, emitter: Emitter) -> Instruction:
        if self.lanes:
            raise UsageError("a swizzle can only be loaded and stored; copy it to a `local`")
        steps = [
            emitter.own(each) if isinstance(each, Value) else emitter.operand(each, u32) for each in self.path
        ]
        return emitter.open().access(self.root(emitter), steps)

    def check_writable(self) -> None:
        if not self.writable:
            raise UsageError("this place is read-only")
        if len(set(self.lanes)) < len(self.lanes):
            raise UsageError("a swizzle that is stored to cannot name a lane twice")
