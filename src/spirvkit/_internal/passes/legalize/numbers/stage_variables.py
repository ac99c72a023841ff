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
from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.removal import remove_instructions
from spirvkit._internal.edit.rewriting import rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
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
    rewrite(module, {access for each in traces for access in each.accesses}, accesses.rewrite)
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
    """A place is a pointer into the new variable, and for a part of an old vector the lane too."""

    def __init__(self, module: Module, variables: list[Instruction]) -> None:
        self._module = module
        self._old_types = {each: each.type.pointee for each in variables}

    def rewrite(self, builder: Builder, access: Instruction) -> Instruction:
        if access.op == op.Load:
            return self._load(builder, access.pointer)
        value = access.stored if access.op == op.Store else self._load(builder, access.operands[1])
        pointer, _, lane = self._place(builder, access.pointer)
        self._write(builder, pointer, value, lane)
        return builder.block  # nothing uses a store, so any other instruction may take its place

    def _load(self, builder: Builder, old_pointer: Instruction) -> Instruction:
        return self._read(builder, *self._place(builder, old_pointer))

    def _place(
        self, builder: Builder, old: Instruction
    ) -> tuple[Instruction, Instruction, Instruction | None]:
        """With the old type of what it holds in the middle."""
        found = locate(self._module, old)
        if found.variable not in self._old_types:
            return old, old.type.pointee, None
        whole, path = self._old_types[found.variable], found.indices
        outer = types.indexed_type(whole, path[:-1])
        if path and outer.op == op.TypeVector and outer.element.width == WIDE_BITS:
            pointer = builder.access(found.variable, path[:-1])
            if pointer.type.pointee is not outer:
                return pointer, outer.element, path[-1]
        return builder.access(found.variable, path), types.indexed_type(whole, path), None

    def _read(
        self, builder: Builder, pointer: Instruction, wanted: Instruction, lane: Instruction | None = None
    ) -> Instruction:
        scalar = types.scalar_of(wanted)
        if pointer.type.pointee is wanted:
            return builder.load(pointer)
        if scalar.op != op.TypeInt:
            parts = self._parts(builder, pointer)
            return builder.construct(
                wanted,
                [self._read(builder, part, types.part_type(wanted, at)) for at, part in enumerate(parts)],
            )
        if scalar.width < WORD_BITS:
            return builder.emit(
                op.SConvert if scalar.signed else op.UConvert, wanted, [builder.load(pointer)]
            )
        pairs = [[builder.load(x) for x in each] for each in self._words(builder, pointer, wanted, lane)]
        return vector_of(builder, [builder.bitcast(vector_of(builder, each), scalar) for each in pairs])

    def _write(
        self, builder: Builder, pointer: Instruction, value: Instruction, lane: Instruction | None = None
    ) -> None:
        scalar, held = types.scalar_of(value.type), pointer.type.pointee
        if held is value.type:
            builder.store(pointer, value)
        elif scalar.op != op.TypeInt:
            for index, part in enumerate(self._parts(builder, pointer)):
                self._write(builder, part, builder.extract(value, index))
        elif scalar.width < WORD_BITS:
            builder.store(pointer, builder.emit(op.SConvert if scalar.signed else op.UConvert, held, [value]))
        else:
            pair_type = self._module.vector_type(self._module.uint_type(), 2)
            places = self._words(builder, pointer, value.type, lane)
            for number, words in zip(lanes_of(builder, value), places, strict=True):
                for word, place in zip(
                    lanes_of(builder, builder.bitcast(number, pair_type)), words, strict=True
                ):
                    builder.store(place, word)

    def _parts(self, builder: Builder, pointer: Instruction) -> list[Instruction]:
        count = types.part_count(pointer.type.pointee)
        if count == types.UNKNOWN:
            raise UnsupportedError(
                diagnose(
                    "not-emulated",
                    pointer,
                    "an array of open length is copied whole",
                    "pass --freeze-spec-const",
                )
            )
        return [builder.access(pointer, [self._module.uint(index)]) for index in range(count)]

    def _words(
        self, builder: Builder, pointer: Instruction, held: Instruction, lane: Instruction | None
    ) -> list[list[Instruction]]:
        """The pointers to the two words of each 64-bit number."""
        uint = self._module.uint
        has_two_locations = types.is_array(pointer.type.pointee)
        if lane is None:
            paths = [[uint(at // _COMPONENTS), uint(at % _COMPONENTS)] for at in range(2 * types.lanes(held))]
        else:
            if lane.type.width != WORD_BITS:
                lane = builder.emit(op.UConvert, self._module.uint_type(), [lane])
            location = builder.binary(op.ShiftRightLogical, lane, uint(1))
            low = builder.binary(op.ShiftLeftLogical, builder.binary(op.BitwiseAnd, lane, uint(1)), uint(1))
            paths = [[location, low], [location, builder.binary(op.IAdd, low, uint(1))]]
        words = [builder.access(pointer, each if has_two_locations else each[1:]) for each in paths]
        return [words[start : start + 2] for start in range(0, len(words), 2)]
