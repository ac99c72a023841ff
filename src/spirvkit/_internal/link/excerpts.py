"""Cutting out of the inputs what one entry point needs, in a time that follows the size of that alone."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import calls
from spirvkit._internal.context import Context
from spirvkit._internal.edit import clspv
from spirvkit._internal.formats.binary.reader import read
from spirvkit._internal.formats.binary.writer import write_with_ids
from spirvkit._internal.ir.core import Function, Instruction, Location
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.link.entries import EntryKey, key_of
from spirvkit._internal.link.symbols import definitions
from spirvkit._internal.link.unit import Unit
from spirvkit._internal.passes.optimize.cleanup.dce import is_root

_EPILOGUE: Final = 2  # as a section, after the globals and the functions


class Excerpts:
    """An excerpt may have too much, since `dead-globals` follows. The inputs are left as they are."""

    def __init__(self, units: list[Unit], is_library: bool, context: Context) -> None:
        self._units = units
        self._is_library = is_library
        self._places: dict[Instruction, tuple[int, int, int]] = {}  # the input, its section, the position
        self._entry_points: dict[EntryKey, list[tuple[int, EntryPoint]]] = {}
        self._companions = {user: [definition] for user, definition in definitions(units).items()}
        self._roots = [self._index(number, unit.module, context) for number, unit in enumerate(units)]

    def for_entry(self, key: EntryKey) -> dict[int, Unit]:
        """Inputs of its own, by the positions of those that they are cut from."""
        entry_points = self._entry_points[key]
        wanted = [each for _, entry in entry_points for each in [entry.function, *entry.interface]]
        parts: dict[int, list[Instruction]] = {}
        if self._is_library:
            parts = {number: [] for number in range(len(self._units))}
            wanted += [each for roots in self._roots for each in roots]
        seen: set[Instruction] = set()
        while wanted:
            current = wanted.pop()
            if current in self._places and current not in seen:
                seen.add(current)
                number = self._places[current][0]
                if number not in parts:
                    wanted += self._roots[number]
                parts.setdefault(number, []).append(current)
                wanted += _mentions(current) + self._companions.get(current, [])
        return {
            number: self._cut(number, parts[number], [entry for at, entry in entry_points if at == number])
            for number in sorted(parts)
        }

    def _index(self, number: int, module: Module, context: Context) -> list[Instruction]:
        """Gives what every excerpt of this input has."""
        sections: list[list[Instruction]] = [module.globals, [*module.functions], module.epilogue]
        for section, instructions in enumerate(sections):
            for position, each in enumerate(instructions):
                self._places[each] = (number, section, position)
        for entry_point in module.entry_points:
            self._entry_points.setdefault(key_of(entry_point), []).append((number, entry_point))
        roots = [each for each in module.globals if is_root(each, context)] + module.epilogue
        if self._is_library:
            roots += [each for each in module.functions if calls.is_exported(each)]
        elif not context.options.preserve_bindings:
            roots = [each for each in roots if not calls.is_exported(each)]
        dependent = clspv.dependent_records(module)
        for record, subject in dependent.items():
            if subject is not None:
                self._companions.setdefault(subject, []).append(record)
        roots = [each for each in roots if each not in dependent]
        return roots + [mentioned for each in module.preamble for mentioned in _mentions(each)]

    def _cut(self, number: int, parts: list[Instruction], entry_points: list[EntryPoint]) -> Unit:
        unit = self._units[number]
        whole = unit.module
        view = Module(whole.version)
        for name in ("generator", "capabilities", "extensions", "addressing_model", "memory_model"):
            setattr(view, name, getattr(whole, name))
        view.preamble, view.debug_set, view.rust_set = whole.preamble, whole.debug_set, whole.rust_set
        view.entry_points = entry_points
        for each in sorted(parts, key=self._places.__getitem__):
            if isinstance(each, Function):
                view.functions.append(each)
            elif self._places[each][1] == _EPILOGUE:
                view.epilogue.append(each)
            else:
                view.declare(each)
        return Unit(unit.name, _copy(view))


def _copy(module: Module) -> Module:
    """It keeps the ids of the input, for messages."""
    data, originals = write_with_ids(module)
    copy = read(data)
    results = copy.globals + copy.epilogue
    for function in copy.functions:
        results += [function, *function.parameters, *function.blocks, *function.instructions()]
    for each in results:
        each.id = originals[each.id - 1].id if each.id else 0
    return copy


def _mentions(declared: Instruction) -> list[Instruction]:
    found: list[Instruction] = []
    users = [declared]
    if isinstance(declared, Function):
        users += declared.parameters + declared.instructions()
        found += [operand for mode in declared.execution_modes for operand in mode.operands]
        found += [value for block in declared.blocks for value in block.phi_inputs.values()]
    for user in users:
        found.append(user.type)
        found += user.operands
        for decoration in user.decorations:
            found += decoration.operands
    for location in dict.fromkeys([each.location for each in users]):
        if location is not None:
            found += _mentioned_by(location)
    return found


def _mentioned_by(location: Location) -> list[Instruction]:
    found = [location.scope, location.inlined_at]
    spans = [location.span, location.debug_span]
    frame = location.frame
    while frame is not None:
        found.append(frame.callee)
        spans.append(frame.call_site)
        frame = frame.caller
    found += [span.file for span in spans if span is not None]
    return [each.resolved() for each in found if each is not None]
