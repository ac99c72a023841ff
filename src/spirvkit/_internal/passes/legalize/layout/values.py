"""Values of any type, read from words and written to them.

Numbers of 8 and 16 bits are taken from their word as 32-bit ones and narrowed last. A module may be
allowed to do nothing else with them, and a widening that follows can then skip the small type.
"""

from __future__ import annotations

from typing import Final, NamedTuple

from spirvkit._internal.analysis import float_controls, layout
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.emit import F32, U32, Code, Value, glsl, vector
from spirvkit._internal.emit.narrow import extended
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.layout.cursor import Cursor
from spirvkit._internal.passes.legalize.layout.places import Places, Position
from spirvkit._internal.passes.legalize.layout.words import WORD
from spirvkit._internal.spec import enums, families, op

MAX_NUMBERS: Final = 1 << 15  # in one value that is moved whole
_FULL: Final = 0xFFFFFFFF
_NEAREST: Final = enums.FPRoundingMode.RTE


class _Field(NamedTuple):
    """A small number on its way into a word. An integer has been widened with zeros."""

    position: int
    size: int
    value: Value


class Values:
    def __init__(self, module: Module, places: Places, may_bitcast_halves: bool) -> None:
        self._module = module
        self._places = places
        self._may_bitcast_halves = may_bitcast_halves  # which keeps denormals and the payload of a NaN
        self._rounds_to_nearest = float_controls.rounds_to_nearest(module)
        self._wide: dict[Instruction, Instruction] = {}  # what each small value was cut from
        # Small numbers that are yet to be stored, beside those that are sure to be in the same word.
        self._waiting: dict[int, list[_Field]] = {}
        self._writer: Cursor | None = None  # from which their positions count
        self._counts: dict[Instruction, int] = {}

    def check_movable(self, value_type: Instruction) -> None:
        if self._count(value_type) > MAX_NUMBERS:
            raise UnsupportedError(f"it is copied in one piece of more than {MAX_NUMBERS} numbers")

    def read(self, cursor: Cursor, place: Position) -> Value:
        value_type, scalar = place.type, types.scalar_of(place.type)
        if value_type.op == op.TypeMatrix and place.matrix.row_major:
            return cursor.code.emit(op.Transpose, value_type, self.read(cursor, self._rows(place)))
        if scalar.op == op.TypeBool:  # only in workgroup memory, as a word for each
            return vector(*map(cursor.load_word, lane_positions(cursor, place))) != 0
        if not _is_numbers(value_type):
            return cursor.code.construct(
                value_type, *[self.read(cursor, part) for part in self._parts(place)]
            )
        size, positions = layout.scalar_size(value_type), lane_positions(cursor, place)
        if size < WORD:
            return self._read_small(cursor, value_type, positions)
        if size > WORD:
            return vector(*[cursor.load_words(each, 2).bitcast(scalar) for each in positions])
        if len(positions) > 1 and not place.lane_stride:
            return cursor.load_words(place.offset, len(positions)).bitcast(value_type)
        return vector(*map(cursor.load_word, positions)).bitcast(value_type)

    def widened(self, builder: Builder, conversion: Instruction) -> Instruction | None:
        """The result of a conversion of a small value that was read here, computed without the small type."""
        narrow = conversion.operand.resolved()
        value = self._wide.get(narrow)
        if value is None:
            return None
        width = types.scalar_of(conversion.type).width
        if width < 32:
            return None
        opcode = conversion.op
        if not _is_float(narrow.type):
            is_signed = opcode == op.SConvert or opcode == op.ConvertSToF
            value = extended(
                Code(builder).value(value), types.scalar_of(narrow.type).width, is_signed
            ).instruction
        if width == 32 and opcode in families.WIDTH_CONVERSIONS:
            return builder.bitcast(value, conversion.type)
        return builder.emit(opcode, conversion.type, [value])

    def write(self, cursor: Cursor, place: Position, value: Value, may_wait: bool) -> None:
        """Small numbers that `may_wait` are stored by `finish_stores`, together with their neighbours."""
        may_wait = may_wait and _is_numbers(place.type) and layout.scalar_size(place.type) < WORD
        if not (may_wait and self._joins_waiting(cursor, place)):
            self.finish_stores()
            self._writer = cursor
        self._write(cursor, place, value)
        if not may_wait:
            self.finish_stores()

    def finish_stores(self) -> None:
        if self._writer is not None:
            for fields in self._waiting.values():
                self._write_fields(self._writer, fields)
        self._waiting, self._writer = {}, None

    def _joins_waiting(self, cursor: Cursor, place: Position) -> bool:
        """Whether it is a neighbour of theirs, and overwrites none."""
        writer, size = self._writer, layout.scalar_size(place.type)
        if writer is None or writer.origin != cursor.origin or not writer.knows_words_like(cursor):
            return False
        ahead = cursor.offset.constant - writer.offset.constant
        return not any(
            each.position < position + ahead + size and position + ahead < each.position + each.size
            for position in lane_positions(cursor, place)
            for each in self._waiting.get(cursor.unit_of(position), [])
        )

    def _write(self, cursor: Cursor, place: Position, value: Value) -> None:
        if not _is_numbers(place.type):
            for index, part in enumerate(self._parts(place)):
                self._write(cursor, part, value[index])
            return
        ahead = cursor.offset.constant - (self._writer or cursor).offset.constant
        size = layout.scalar_size(place.type)
        if value.kind == "bool":
            value = value.to(U32)
        elif size == WORD:
            value = value.bitcast(U32)
        if size < WORD and not self._keeps_half_bits(place.type):
            value = self._as_wide(value)
        for position, lane in zip(lane_positions(cursor, place), value, strict=True):
            if size < WORD:
                field = _Field(position + ahead, size, lane)
                self._waiting.setdefault(cursor.unit_of(position), []).append(field)
            else:
                words = lane.bitcast(cursor.code.type(U32, size // WORD))
                for index in range(words.lanes):
                    cursor.store_word(position + index * WORD, words[index])

    def _as_wide(self, small: Value) -> Value:
        if small.kind != "f":
            return small.unsigned.to(U32)
        made, wide = small.instruction, small.shaped(F32)
        is_rounded_here = made.op == op.FConvert and made.operand.type is wide and self._rounds_to_nearest
        if is_rounded_here and made.decoration_value(enums.Decoration.FPRoundingMode) in (None, _NEAREST):
            return small.code.value(made.operand)  # packing rounds it the same way
        return small.to(wide)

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

    def _parts(self, whole: Position) -> list[Position]:
        return [self._places.part(whole, index) for index in range(types.part_count(whole.type))]

    def _rows(self, matrix: Position) -> Position:
        """A row-major matrix, seen as its column-major transpose."""
        column = matrix.type.element
        row = self._module.vector_type(column.element, types.part_count(matrix.type))
        rows = matrix.copy()
        rows.type = self._module.matrix_type(row, types.lanes(column))
        rows.matrix = layout.MatrixLayout(matrix.matrix.stride)
        return rows

    def _keeps_half_bits(self, small: Instruction) -> bool:
        return self._may_bitcast_halves and _is_float(small)

    def _read_small(self, cursor: Cursor, value_type: Instruction, positions: list[int]) -> Value:
        scalar = types.scalar_of(value_type)
        lanes: list[Value] = []
        for position in positions:
            word, shift = cursor.load_word(position), cursor.bit_offset(position).instruction
            is_known_half = _is_float(scalar) and constants.is_scalar(shift)
            if not is_known_half and shift is not self._module.uint(0):
                word >>= shift
            if _is_float(scalar):
                keeps_bits = self._keeps_half_bits(scalar)
                pair = word.bitcast(cursor.code.type(scalar, 2)) if keeps_bits else glsl.unpack_halves(word)
                word = pair[shift.bits // scalar.width if is_known_half else 0]
            lanes.append(word)
        wide = vector(*lanes)
        narrow = wide.to(value_type)
        if narrow.type is not wide.type:
            self._wide[narrow.instruction] = wide.instruction
        return narrow

    def _write_fields(self, cursor: Cursor, fields: list[_Field]) -> None:
        """With atomics unless they fill their word, since another invocation may be writing the rest."""
        fields.sort(key=lambda each: each.position)
        start = fields[0].position
        bits = self._joined(fields)
        mask = sum([((1 << 8 * each.size) - 1) << 8 * (each.position - start) for each in fields])
        if mask == _FULL:
            cursor.store_word(start, bits)
            return
        shift = cursor.bit_offset(start)
        is_known = constants.is_scalar(shift.instruction)
        ones = cursor.code.value(mask << shift.instruction.bits) if is_known else mask << shift
        added = bits if is_known and not shift.instruction.bits else bits << shift
        word = cursor.element(start)
        word.atomic(op.AtomicAnd, (~ones).bitcast(word.type))
        word.atomic(op.AtomicOr, added.bitcast(word.type))

    def _joined(self, fields: list[_Field]) -> Value:
        """In one word, with the first at the bottom."""
        if len(fields) == 2 and all(each.value.kind == "f" for each in fields):
            return self._packed(vector(*[each.value for each in fields]))
        word, *rest = [self._packed(each.value) if each.value.kind == "f" else each.value for each in fields]
        for field, bits in zip(fields[1:], rest, strict=True):
            word |= bits << 8 * (field.position - fields[0].position)
        return word

    def _packed(self, floats: Value) -> Value:
        if not self._may_bitcast_halves:
            return glsl.pack_halves(floats)
        return floats.resized(2).bitcast(floats.code.type(U32))


def _is_numbers(value_type: Instruction) -> bool:
    return value_type.op in families.SCALARS_AND_VECTORS or types.is_pointer(value_type)


def _is_float(value_type: Instruction) -> bool:
    return types.scalar_of(value_type).op == op.TypeFloat


def lane_positions(cursor: Cursor, place: Position) -> list[int]:
    """Of a scalar or vector. Code finds a number in whole words or within one, so none may straddle."""
    positions = [place.offset + lane * place.stride() for lane in range(types.lanes(place.type))]
    alignment = min(layout.scalar_size(place.type), WORD)
    if not all(cursor.offset.aligns(each, alignment) for each in positions):
        raise UnsupportedError(f"a number in it is not aligned to {alignment} bytes")
    return positions
