"""Which constant operands a front end would evaluate early, and might then refuse."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import steps
from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction, fresh_mark
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, families, op

_WIDTH: Final = 32
_LARGEST_EXPONENT: Final = 15  # of a half
_CLAMPS: Final = (op.GlslFClamp, op.GlslNClamp, op.GlslUClamp, op.GlslSClamp)
_LAST: Final = -1
# These cannot fail once their last operand has passed `_may_refuse_last`.
_HARMLESS: Final = frozenset(
    [
        *(op.VectorShuffle, op.CompositeConstruct, op.CompositeExtract),
        *(op.SNegate, op.IAdd, op.ISub, op.IMul, op.UDiv, op.UMod),
        *(op.ShiftRightLogical, op.ShiftRightArithmetic, op.BitwiseOr, op.BitwiseXor, op.BitwiseAnd, op.Not),
        *(*families.LOGIC, *families.INTEGER_COMPARISONS, *families.FLOAT_COMPARISONS),
    ]
)


class Risks:
    """`positions` says which operands of which instructions to hide."""

    def __init__(self, module: Module, is_text: bool) -> None:
        self.positions: dict[Instruction, list[int]] = {}
        self._is_text = is_text
        self._early = fresh_mark()
        for each in module.globals:
            if each.op != op.Variable:
                each.mark = self._early
        for function in module.functions:
            for block in function.blocks:
                for each in block.body:
                    if any(self._is_early(it) for it in each.operands) and (
                        found := self._risky_operands(each)
                    ):
                        self.positions[each] = found

    def _is_early(self, value: Instruction) -> bool:
        return value.mark == self._early

    def _are_early(self, values: list[Instruction]) -> bool:
        return all(self._is_early(each) for each in values)

    def _risky_operands(self, instruction: Instruction) -> list[int]:
        if effects.is_access_chain(instruction.op):
            return self._risky_indices(instruction)
        last = instruction.operands[_LAST]
        if instruction.op == op.GlslSmoothStep:
            low, high, _ = instruction.operands
            if self._are_early([low, high]) and not _rises(instruction, low, high):
                return [0]
        elif self._is_early(last) and self._may_refuse_last(instruction, last):
            return [_LAST]
        if not effects.is_pure(instruction.op):
            return []
        if not self._is_text:
            return [_LAST] if self._are_early(instruction.operands) else []
        if instruction.op == op.CompositeInsert or not self._are_early(_read_operands(instruction)):
            return []  # an insert is an assignment
        if not _is_harmless(instruction):
            return [_LAST]
        instruction.mark = self._early
        return []

    def _may_refuse_last(self, instruction: Instruction, last: Instruction) -> bool:
        """Some operands are checked even if the others are not constant."""
        opcode, lanes = instruction.op, constants.lane_bits(last)
        if opcode in effects.INTEGER_DIVISIONS:
            return lanes is None or 0 in lanes
        if opcode in families.SHIFTS:
            return lanes is None or max(lanes) >= _WIDTH
        if opcode in families.GROUP_SHUFFLES or (opcode == op.GroupNonUniformBroadcast and self._is_text):
            return lanes is None or max(lanes) >= LARGEST_SUBGROUP
        if opcode == op.GlslLdexp:
            return (
                lanes is None
                or max([constants.to_signed(each, _WIDTH) for each in lanes]) > _LARGEST_EXPONENT
            )
        if opcode == op.VectorExtractDynamic or opcode == op.VectorInsertDynamic:
            return constants.index_into(instruction.operands[0].type, last) == types.UNKNOWN
        if opcode in _CLAMPS:
            _, low, high = instruction.operands
            return self._is_early(low) and not _rises(instruction, low, high)
        if opcode in families.BIT_FIELDS:
            *_, offset, count = instruction.operands
            is_known = constants.is_scalar(offset) and constants.is_scalar(count)
            return self._is_early(offset) and not (is_known and offset.bits + count.bits <= _WIDTH)
        return False

    def _risky_indices(self, chain: Instruction) -> list[int]:
        positions: list[int] = []
        for position, (held, index) in enumerate(steps(chain.pointer.type.pointee, chain.indices), 1):
            count = 1 << _WIDTH - 1 if held.op == op.TypeRuntimeArray else max(types.part_count(held), 1)
            if self._is_early(index) and not (constants.is_scalar(index) and index.bits < count):
                positions.append(position)
        return positions


def _read_operands(instruction: Instruction) -> list[Instruction]:
    """A shuffle may take nothing from one of its vectors."""
    if instruction.op != op.VectorShuffle:
        return instruction.operands
    first, second = instruction.operands
    count = types.lanes(first.type)
    chosen = [lane for lane in instruction.literals if lane < count + types.lanes(second.type)]
    return [first if lane < count else second for lane in chosen]


def _is_harmless(instruction: Instruction) -> bool:
    scalar = types.scalar_of(instruction.type)
    if instruction.op == op.Bitcast:
        return scalar.op == op.TypeInt and types.scalar_of(instruction.operand.type).op == op.TypeInt
    if instruction.op == op.ConvertSToF or instruction.op == op.ConvertUToF:
        return scalar.width == _WIDTH
    return instruction.op in _HARMLESS


def _rises(instruction: Instruction, low: Instruction, high: Instruction) -> bool:
    lows, highs = _numbers(instruction, low), _numbers(instruction, high)
    return lows is not None and highs is not None and all(a < b for a, b in zip(lows, highs, strict=True))


def _numbers(instruction: Instruction, value: Instruction) -> list[float] | None:
    lanes, scalar = constants.lane_bits(value), types.scalar_of(value.type)
    if lanes is None:
        return None
    if scalar.op == op.TypeFloat:
        return [constants.to_float(each, scalar.width) for each in lanes]
    return [float(constants.to_signed(it, _WIDTH) if instruction.op == op.GlslSClamp else it) for it in lanes]
