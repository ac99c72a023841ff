"""The pointers within a type, each of which has a slot for its storage class.

Slots are in the order of a walk that takes a pointer before its pointee. An array has those of one element.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_MOST_SLOTS: Final = 256  # in one type, which keeps the whole inference linear

Classes = tuple[int, ...]


class Slots:
    def __init__(self, module: Module) -> None:
        self._module = module
        self._declared: dict[Instruction, Classes] = {}
        self._filled: dict[tuple[Instruction, Classes], Instruction] = {}

    def declared(self, wanted: Instruction) -> Classes:
        """The classes that a type states."""
        declared = self._declared
        if wanted in declared:
            return declared[wanted]
        pending = [wanted]
        entered: set[Instruction] = set()
        while pending:
            current = pending[-1]
            missing = [each for each in _parts(current) if each not in declared]
            if missing and current not in entered:
                entered.add(current)
                pending += missing
                continue
            own = (current.storage_class,) if _has_slot(current) else ()
            found = own + tuple([slot for each in _parts(current) for slot in declared.get(each, ())])
            if missing or len(found) > _MOST_SLOTS:
                message = f"this type points to itself, or holds more than {_MOST_SLOTS} pointers"
                raise UnsupportedError(diagnose("generic-pointers", current, message, "use indices instead"))
            declared[pending.pop()] = found
        return declared[wanted]

    def of_part(self, whole: Instruction, path: list[int] | tuple[int, ...]) -> slice:
        """Where the slots of a part stand among those of the whole."""
        start = 0
        for index in path:
            if whole.op == op.TypeStruct:
                start += sum([len(self.declared(each)) for each in whole.operands[:index]])
            whole = types.part_type(whole, index)
        return slice(start, start + len(self.declared(whole)))

    def filled(self, wanted: Instruction, classes: Classes) -> Instruction:
        """The same type with these classes."""
        filled = self._filled
        pending = [(wanted, classes)]
        while pending:
            key = current, given = pending[-1]
            if key in filled or given == self.declared(current):
                filled.setdefault(pending.pop(), current)
                continue
            parts = self._shared_out(current, given)
            missing = [each for each in parts if each not in filled]
            pending += missing
            if not missing:
                twin = current.clone()
                twin.operands[: len(parts)] = [filled[each] for each in parts]
                if _has_slot(current):
                    twin.literals = given[:1]
                filled[key] = self._module.declare(twin)
        return filled[wanted, classes]

    def _shared_out(self, whole: Instruction, classes: Classes) -> list[tuple[Instruction, Classes]]:
        shares: list[tuple[Instruction, Classes]] = []
        end = int(_has_slot(whole))
        for part in _parts(whole):
            start, end = end, end + len(self.declared(part))
            shares.append((part, classes[start:end]))
        return shares


def _has_slot(of: Instruction) -> bool:
    return of.op == op.TypePointer and not is_address(of)


def _parts(of: Instruction) -> list[Instruction]:
    if of.op == op.TypeStruct:
        return of.operands
    return of.operands[:1] if _has_slot(of) or types.is_array(of) else []
