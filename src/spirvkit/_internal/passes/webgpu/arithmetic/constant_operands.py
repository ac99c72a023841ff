"""Keep front ends from evaluating what would make them refuse the module.

WGSL evaluates an expression of constants and overrides early, and an overflow, a NaN or an argument out of
range is then an error, even in code that never runs. SPIR-V only leaves such a result undefined. So the
constant takes a detour through a variable, which the driver's optimizer removes again.

    %r = OpUDiv %uint %a %zero     =>     OpStore %local %zero
                                          %r = OpUDiv %uint %a (OpLoad %uint %local)

In WGSL text the detour is a function, as in `a / at_runtime(0u)`, since Firefox sees through a `let`. There
the operations that cannot fail are left alone, and their results are evaluated early too.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.pointers import steps
from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP
from spirvkit._internal.context import Context
from spirvkit._internal.emit import Code, Helper, Value, replace
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op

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
        *range(op.LogicalEqual, op.FUnordGreaterThanEqual + 1),
    ]
)


def hide_constant_operands(module: Module, context: Context) -> bool:
    is_text = context.target.is_text
    positions = _Risks(module, is_text).positions
    locals_: dict[tuple[Function, Instruction], Instruction] = {}
    at_runtime = Helper("at_runtime", lambda code, value: value)

    def detour(code: Code, value: Instruction) -> Value:
        if is_text:
            return at_runtime(code, value=code.value(value))
        key = (code.builder.function, value.type)
        if key not in locals_:
            locals_[key] = code.builder.local(value.type)
        code.place(locals_[key]).store(value)
        return code.place(locals_[key]).load()

    def hide(code: Code, instruction: Instruction) -> Instruction:
        for position in positions[instruction]:
            instruction.operands[position] = detour(code, instruction.operands[position]).instruction
        return instruction

    return replace(module, positions, hide)


class _Risks:
    """`positions` says which operands of which instructions to hide."""

    def __init__(self, module: Module, is_text: bool) -> None:
        self.positions: dict[Instruction, list[int]] = {}
        self._is_text = is_text
        self._early = {each for each in module.globals if each.op != op.Variable}
        for function in module.functions:
            for block in function.blocks:
                for each in block.body:
                    if not self._early.isdisjoint(each.operands) and (found := self._risky_operands(each)):
                        self.positions[each] = found

    def _risky_operands(self, instruction: Instruction) -> list[int]:
        early = self._early
        if effects.is_access_chain(instruction.op):
            return self._risky_indices(instruction)
        last = instruction.operands[_LAST]
        if instruction.op == op.GlslSmoothStep:
            low, high, _ = instruction.operands
            if low in early and high in early and not _rises(instruction, low, high):
                return [0]
        elif last in early and self._may_refuse_last(instruction, last):
            return [_LAST]
        if not effects.is_pure(instruction.op):
            return []
        if not self._is_text:
            return [_LAST] if early.issuperset(instruction.operands) else []
        if instruction.op == op.CompositeInsert or not early.issuperset(_read_operands(instruction)):
            return []  # an insert is an assignment
        if not _is_harmless(instruction):
            return [_LAST]
        early.add(instruction)
        return []

    def _may_refuse_last(self, instruction: Instruction, last: Instruction) -> bool:
        """Some operands are checked even if the others are not constant."""
        opcode, lanes = instruction.op, constants.lane_bits(last)
        if opcode in effects.INTEGER_DIVISIONS:
            return lanes is None or 0 in lanes
        if op.ShiftRightLogical <= opcode <= op.ShiftLeftLogical:
            return lanes is None or max(lanes) >= _WIDTH
        if op.GroupNonUniformShuffle <= opcode <= op.GroupNonUniformShuffleDown or (
            opcode == op.GroupNonUniformBroadcast and self._is_text
        ):
            return lanes is None or max(lanes) >= LARGEST_SUBGROUP
        if opcode == op.GlslLdexp:
            return (
                lanes is None
                or max([constants.to_signed(each, _WIDTH) for each in lanes]) > _LARGEST_EXPONENT
            )
        if opcode == op.VectorExtractDynamic or opcode == op.VectorInsertDynamic:
            vector, *_ = instruction.operands
            return constants.index_into(vector.type, last) == types.UNKNOWN
        if opcode in _CLAMPS:
            _, low, high = instruction.operands
            return low in self._early and not _rises(instruction, low, high)
        if op.BitFieldInsert <= opcode <= op.BitFieldUExtract:
            *_, offset, count = instruction.operands
            is_known = constants.is_scalar(offset) and constants.is_scalar(count)
            return offset in self._early and not (is_known and offset.bits + count.bits <= _WIDTH)
        return False

    def _risky_indices(self, chain: Instruction) -> list[int]:
        positions: list[int] = []
        for position, (held, index) in enumerate(steps(chain.pointer.type.pointee, chain.indices), 1):
            count = 1 << _WIDTH - 1 if held.op == op.TypeRuntimeArray else max(types.part_count(held), 1)
            if index in self._early and not (constants.is_scalar(index) and index.bits < count):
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
    return [constants.to_signed(each, _WIDTH) if instruction.op == op.GlslSClamp else each for each in lanes]
