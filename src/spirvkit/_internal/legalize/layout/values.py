"""Values of any type, read from words and written to them.

Numbers of 8 and 16 bits are taken from their word as 32-bit ones and narrowed last. A module may be
allowed to do nothing else with them, and a widening that follows can then skip the small type.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import layout
from spirvkit._internal.edit.lanes import vector_of
from spirvkit._internal.edit.memory_operands import device_scope
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.legalize.layout.places import Place, Places
from spirvkit._internal.legalize.layout.words import WORD, Cursor
from spirvkit._internal.spec import enums, op

MAX_NUMBERS: Final = 1 << 15  # in one value that is moved whole


class Values:
    def __init__(self, module: Module, places: Places, may_bitcast_halves: bool) -> None:
        self._module = module
        self._places = places
        self._may_bitcast_halves = may_bitcast_halves  # which keeps denormals and the payload of a NaN
        self._wide: dict[Instruction, Instruction] = {}  # what each small value was narrowed from
        self._counts: dict[Instruction, int] = {}

    def check_movable(self, value_type: Instruction) -> None:
        if self._count(value_type) > MAX_NUMBERS:
            raise UnsupportedError(f"it is copied in one piece of more than {MAX_NUMBERS} numbers")

    def read(self, cursor: Cursor, place: Place) -> Instruction:
        builder = cursor.builder
        value_type = place.type
        if value_type.op == op.TypeMatrix and place.matrix.row_major:
            rows = self._rows(place)
            return builder.emit(op.Transpose, value_type, [self.read(cursor, rows)])
        if types.scalar_of(value_type).op == op.TypeBool:  # only in workgroup memory, as a word for each
            flags = vector_of(builder, [cursor.load_word(each) for each in lane_positions(place)])
            return builder.compare(op.INotEqual, flags, constants.splat(self._module, flags.type, 0))
        if not _is_numbers(value_type):
            return builder.construct(value_type, [self.read(cursor, part) for part in self._parts(place)])

        size = layout.scalar_size(value_type)
        positions = lane_positions(place)
        scalar = types.scalar_of(value_type)
        if size < WORD:
            return self._read_small(cursor, value_type, positions)
        if size > WORD:
            lanes = [builder.bitcast(cursor.load_words(each, 2), scalar) for each in positions]
            return vector_of(builder, lanes)
        if len(positions) > 1 and not place.lane_stride:
            return builder.bitcast(cursor.load_words(place.offset, len(positions)), value_type)
        return builder.bitcast(vector_of(builder, [cursor.load_word(each) for each in positions]), value_type)

    def widened(self, builder: Builder, conversion: Instruction) -> Instruction | None:
        """The result of a conversion of a small value that was read here, computed without the small type."""
        narrow = conversion.operand.resolved()
        value = self._wide.get(narrow)
        width = types.scalar_of(conversion.type).width
        if value is None or width < 32:
            return None
        opcode = conversion.op
        if opcode == op.SConvert or opcode == op.ConvertSToF:
            signed = self._module.vector_type(self._module.int_type(), types.lanes(value.type))
            spare = constants.splat(self._module, value.type, 32 - types.scalar_of(narrow.type).width)
            at_top = builder.bitcast(builder.binary(op.ShiftLeftLogical, value, spare), signed)
            value = builder.binary(op.ShiftRightArithmetic, at_top, spare)
        if width == 32 and op.UConvert <= opcode <= op.FConvert:
            return builder.bitcast(value, conversion.type)
        return builder.emit(opcode, conversion.type, [value])

    def write(self, cursor: Cursor, place: Place, value: Instruction) -> None:
        builder = cursor.builder
        if not _is_numbers(place.type):
            for index, part in enumerate(self._parts(place)):
                self.write(cursor, part, builder.extract(value, index))
            return
        size = layout.scalar_size(place.type)
        word = self._module.uint_type()
        if types.scalar_of(place.type).op == op.TypeBool:
            flags = self._wide_type(place.type)
            value = builder.select(value, *[constants.splat(self._module, flags, each) for each in (1, 0)])
        if size < WORD and not self._keeps_half_bits(place.type):
            wide = self._wide_type(place.type)
            value = builder.emit(op.FConvert if _is_float(wide) else op.UConvert, wide, [value])
        for index, position in enumerate(lane_positions(place)):
            lane = builder.extract(value, index) if value.type.op == op.TypeVector else value
            if size < WORD:
                self._write_small(cursor, position, size, lane)
            elif size == WORD:
                cursor.store_word(position, builder.bitcast(lane, word))
            else:
                pair = builder.bitcast(lane, self._module.vector_type(word, 2))
                cursor.store_word(position, builder.extract(pair, 0))
                cursor.store_word(position + WORD, builder.extract(pair, 1))

    def _count(self, value_type: Instruction) -> int:
        if _is_numbers(value_type):
            if _is_float(value_type) and not constants.is_ieee(types.scalar_of(value_type)):
                raise UnsupportedError("it holds floats of an unknown encoding")
            return types.lanes(value_type)
        if value_type not in self._counts:
            parts = types.part_count(value_type)
            if parts == types.UNKNOWN:
                raise UnsupportedError("an array in it has no fixed length and is copied whole")
            if value_type.op == op.TypeStruct:
                self._counts[value_type] = max(1, sum([self._count(each) for each in value_type.operands]))
            else:
                self._counts[value_type] = parts * self._count(value_type.element)
        return self._counts[value_type]

    def _parts(self, whole: Place) -> list[Place]:
        return [self._places.part(whole, index) for index in range(types.part_count(whole.type))]

    def _rows(self, matrix: Place) -> Place:
        """A row-major matrix, seen as its column-major transpose."""
        column = matrix.type.element
        row = self._module.vector_type(column.element, types.part_count(matrix.type))
        rows = matrix.copy()
        rows.type = self._module.matrix_type(row, types.lanes(column))
        rows.matrix = layout.MatrixLayout(matrix.matrix.stride)
        return rows

    def _wide_type(self, small: Instruction) -> Instruction:
        scalar = self._module.float_type() if _is_float(small) else self._module.uint_type()
        return self._module.vector_type(scalar, types.lanes(small))

    def _keeps_half_bits(self, small: Instruction) -> bool:
        return self._may_bitcast_halves and _is_float(small)

    def _read_small(self, cursor: Cursor, value_type: Instruction, positions: list[int]) -> Instruction:
        module = self._module
        builder = cursor.builder
        scalar = types.scalar_of(value_type)
        lanes: list[Instruction] = []
        for position in positions:
            field = [cursor.load_word(position), cursor.bit_offset(position), module.uint(scalar.width)]
            lane = builder.emit(op.BitFieldUExtract, module.uint_type(), field)
            if self._keeps_half_bits(scalar):
                lane = builder.extract(builder.bitcast(lane, module.vector_type(scalar, 2)), 0)
            elif _is_float(scalar):
                pair = builder.emit(op.GlslUnpackHalf2x16, module.vector_type(module.float_type(), 2), [lane])
                lane = builder.extract(pair, 0)
            lanes.append(lane)
        wide = vector_of(builder, lanes)
        if wide.type is value_type:
            return wide
        narrowing = op.FConvert if _is_float(scalar) else op.SConvert if scalar.signed else op.UConvert
        narrow = builder.emit(narrowing, value_type, [wide])
        self._wide[narrow] = wide
        return narrow

    def _write_small(self, cursor: Cursor, position: int, size: int, lane: Instruction) -> None:
        """With atomics, since another invocation may be writing the rest of the word."""
        module = self._module
        builder = cursor.builder
        word = module.uint_type()
        if _is_float(lane.type):
            pair = vector_of(builder, [lane, module.constant(lane.type, 0)])
            lane = builder.emit(op.Bitcast if lane.type.width == 16 else op.GlslPackHalf2x16, word, [pair])
        shift = cursor.bit_offset(position)
        ones = builder.binary(op.ShiftLeftLogical, module.uint((1 << 8 * size) - 1), shift)
        scope, relaxed = device_scope(module), module.uint(enums.MemorySemantics.Relaxed)
        pointer = cursor.word_pointer(position)
        held = pointer.type.pointee
        kept, added = builder.emit(op.Not, word, [ones]), builder.binary(op.ShiftLeftLogical, lane, shift)
        for opcode, bits in ((op.AtomicAnd, kept), (op.AtomicOr, added)):
            builder.emit(opcode, held, [pointer, scope, relaxed, builder.bitcast(bits, held)])


def _is_numbers(value_type: Instruction) -> bool:
    return op.TypeBool <= value_type.op <= op.TypeVector or types.is_pointer(value_type)


def _is_float(value_type: Instruction) -> bool:
    return types.scalar_of(value_type).op == op.TypeFloat


def lane_positions(place: Place) -> list[int]:
    """Of a scalar or vector. Code finds a number in whole words or within one, so none may straddle."""
    positions = [place.offset + lane * place.stride() for lane in range(types.lanes(place.type))]
    alignment = min(layout.scalar_size(place.type), WORD)
    if any(each % alignment for each in positions + [stride for _, stride in place.terms]):
        raise UnsupportedError(f"a number in it is not aligned to {alignment} bytes")
    return positions
