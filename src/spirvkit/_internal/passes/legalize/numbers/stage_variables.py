"""Inputs and outputs that hold missing integers, as words in the same locations and components.

flat in int16_t id;           =>     flat in int id;
flat out u64vec2 keys;               flat out uvec4 keys;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import locate, trace
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.context import Context
from spirvkit._internal.edit.convert import TypeConverter, retype_variable
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.emit import U32, Code, Place, Value, replace, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import (
    WIDE_BITS,
    WORD_BITS,
    holders,
    not_emulated,
    with_scalar,
)
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import ExecutionModel, StorageClass

_COMPONENTS: Final = 4  # of one location
_CLASSES: Final = (StorageClass.Input, StorageClass.Output)


def convert_stage_variables(module: Module, integers: list[Instruction], context: Context) -> None:
    holding = holders(module, integers)
    variables = [
        each for each in module.variables() if each.storage_class in _CLASSES and each.type in holding
    ]
    if not variables:
        return
    traces = trace(module, variables)
    for each in traces:
        for access in each.escapes():
            raise not_emulated(
                access, _first_in(each.variable, integers), "here", "copy the variable to a local"
            )
    _warn_of_attributes(module, variables, integers, context)
    accesses = _Accesses(module, variables)
    converter = TypeConverter(module, lambda old: _stand_in(module, old, integers))
    for variable in variables:
        retype_variable(module, variable, converter.convert(variable.type.pointee))
    replace(module, {access for each in traces for access in each.accesses}, accesses.rewrite)
    for function in module.functions:
        remove_instructions(function, {pointer for each in traces for pointer in each.pointers})


def _first_in(variable: Instruction, integers: list[Instruction]) -> Instruction:
    return next(each for each in types.nested_types(variable.type.pointee) if each in integers)


def _warn_of_attributes(
    module: Module, variables: list[Instruction], integers: list[Instruction], context: Context
) -> None:
    vertices = [each for each in module.entry_points if each.model == ExecutionModel.Vertex]
    listed = {variable for each in vertices for variable in each.interface}
    for each in variables:
        is_attribute = each in listed and each.storage_class == StorageClass.Input
        if is_attribute and _first_in(each, integers).width == WIDE_BITS:
            advice = "give it unsigned 32-bit formats with twice the components, over the same bytes"
            context.report.warn(
                diagnose("attribute-split", each, "this attribute is now pairs of words", advice)
            )


def _stand_in(module: Module, old: Instruction, integers: list[Instruction]) -> Instruction | None:
    scalar = types.scalar_of(old)
    if scalar not in integers:
        return None
    if scalar.width < WORD_BITS:
        return with_scalar(module, old, module.int_type(WORD_BITS, scalar.signed))
    location = module.vector_type(module.uint_type(), min(2 * types.lanes(old), _COMPONENTS))
    return location if 2 * types.lanes(old) <= _COMPONENTS else module.array_type(location, 2)


class _Accesses:
    """A part of an old vector is found by the place of that vector in the new variable, and its lane."""

    def __init__(self, module: Module, variables: list[Instruction]) -> None:
        self._module = module
        self._old_types = {each: each.type.pointee for each in variables}

    def rewrite(self, code: Code, access: Instruction) -> Value:
        if access.op == op.Load:
            return _read(*self._find(code, access.pointer))
        source = access.operands[1]
        value = code.value(source) if access.op == op.Store else _read(*self._find(code, source))
        place, _, lane = self._find(code, access.pointer)
        _write(place, value, lane)
        return code.nothing()

    def _find(self, code: Code, old: Instruction) -> tuple[Place, Instruction, Value | None]:
        """With the old type of what it holds in the middle."""
        found = locate(self._module, old)
        if found.variable not in self._old_types:
            return code.place(old), old.type.pointee, None
        whole, path = self._old_types[found.variable], found.indices
        outer = types.indexed_type(whole, path[:-1])
        if path and outer.op == op.TypeVector and outer.element.width == WIDE_BITS:
            place = code.place(found.variable, *path[:-1]).pinned()
            if place.type is not outer:
                return place, outer.element, code.value(path[-1])
        return code.place(found.variable, *path).pinned(), types.indexed_type(whole, path), None


def _read(place: Place, wanted: Instruction, lane: Value | None = None) -> Value:
    scalar = types.scalar_of(wanted)
    if place.type is wanted:
        return place.load()
    if scalar.op != op.TypeInt:
        parts = [_read(part, types.part_type(wanted, at)) for at, part in enumerate(_parts(place))]
        return place.code.construct(wanted, *parts)
    if scalar.width < WORD_BITS:
        return place.load().to(wanted)
    pairs = [[word.load() for word in each] for each in _words(place, wanted, lane)]
    return vector(*[vector(*each).bitcast(scalar) for each in pairs])


def _write(place: Place, value: Value, lane: Value | None = None) -> None:
    if place.type is value.type:
        place.store(value)
    elif types.scalar_of(value.type).op != op.TypeInt:
        for index, part in enumerate(_parts(place)):
            _write(part, value[index])
    elif value.width < WORD_BITS:
        place.store(value.to(place.type))
    else:
        for words, number in zip(_words(place, value.type, lane), value, strict=True):
            for word, bits in zip(words, number.bitcast(place.code.type(U32, 2)), strict=True):
                word.store(bits)


def _parts(place: Place) -> list[Place]:
    count = types.part_count(place.type)
    if count == types.UNKNOWN:
        message, advice = "an array of open length is copied whole", "pass --freeze-spec-const"
        raise UnsupportedError(diagnose("not-emulated", place.pointer(), message, advice))
    return [place[index].pinned() for index in range(count)]


def _words(place: Place, held: Instruction, lane: Value | None) -> list[list[Place]]:
    """The two words of each 64-bit number."""
    if lane is None:
        paths = [place.code.values(divmod(at, _COMPONENTS)) for at in range(2 * types.lanes(held))]
    else:
        lane = lane if lane.width == WORD_BITS else lane.unsigned.to(U32)
        location, low = lane.unsigned >> 1, (lane & 1) << 1
        paths = [[location, low], [location, low + 1]]
    has_two_locations = types.is_array(place.type)
    words = [(place[row] if has_two_locations else place)[column].pinned() for row, column in paths]
    return [words[start : start + 2] for start in range(0, len(words), 2)]
