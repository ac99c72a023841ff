"""The float rewrites that change a rounding, or lose a NaN or an infinity. Only `--fast-math` asks for them.

    x * 0       =>  0                   (x * 2) * 3     =>  x * 6
    x / 4       =>  x * 0.25            (x + 1) - 3     =>  x + -2
    x - x       =>  0                   (x * y) / y     =>  x

`precise` instructions, float controls and invariant outputs still get exact results.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import evaluation, float_controls
from spirvkit._internal.context import Context
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, op

_PRODUCTS: Final = (op.FMul, op.VectorTimesScalar)
_OPCODES: Final = frozenset([*_PRODUCTS, op.FAdd, op.FSub, op.FDiv, op.FNegate, op.Dot, op.GlslFMix])


def fast_math(module: Module, context: Context) -> bool:
    is_exact = not float_controls.is_lax(module) or not float_controls.rounds_to_nearest(module)
    return (
        not is_exact
        and not float_controls.invariant_outputs(module)
        and rewrite_opcodes(module, _OPCODES, _rewrite)
    )


def _is_free(value: Instruction) -> bool:
    return constants.is_ieee(types.scalar_of(value.type)) and all(
        each.kind == enums.Decoration.RelaxedPrecision for each in value.decorations
    )


def _numbers(value: Instruction, count: int) -> list[float] | None:
    """The lanes of a finite constant. A scalar is repeated."""
    scalar = types.scalar_of(value.type)
    lanes = [evaluation.ordinary_float(scalar, bits) for bits in constants.lane_bits(value) or []]
    numbers = [each for each in lanes if each is not None]
    return numbers * (count // len(numbers)) if numbers and len(numbers) == len(lanes) else None


def _constant(module: Module, value_type: Instruction, numbers: list[float]) -> Instruction | None:
    """None if one would overflow or vanish."""
    scalar = types.scalar_of(value_type)
    lanes = [constants.float_bits(each, scalar.width) for each in numbers]
    for number, bits in zip(numbers, lanes, strict=True):
        rounded = evaluation.ordinary_float(scalar, bits)
        if rounded is None or (rounded == 0) != (number == 0):
            return None
    return constants.from_lanes(module, value_type, lanes)


def _rewrite(builder: Builder, instruction: Instruction) -> Instruction | None:
    if not _is_free(instruction):
        return None
    return _vanishing(builder, instruction) or _cancelled(instruction) or _joined(builder, instruction)


def _vanishing(builder: Builder, instruction: Instruction) -> Instruction | None:
    opcode, operands = instruction.op, instruction.operands
    numbers = [_numbers(each, types.lanes(each.type)) for each in operands]
    is_zero = [each is not None and not any(each) for each in numbers]
    if opcode == op.GlslFMix:
        is_one = numbers[2] is not None and set(numbers[2]) == {1}
        return operands[0] if is_zero[2] else operands[1] if is_one else None
    if opcode == op.FDiv and operands[0] is operands[1]:
        return constants.number(builder.module, instruction.type, 1)
    if (
        ((opcode in _PRODUCTS or opcode == op.Dot) and any(is_zero))
        or (opcode == op.FDiv and is_zero[0])
        or (opcode == op.FSub and operands[0] is operands[1])
    ):
        return constants.number(builder.module, instruction.type, 0)
    weights = numbers[-1] or []
    if opcode == op.Dot and sorted(weights) == [0] * (len(weights) - 1) + [1]:
        return builder.extract(operands[0], weights.index(1))
    return None


def _cancelled(instruction: Instruction) -> Instruction | None:
    undone = {op.FDiv: op.FMul, op.FMul: op.FDiv, op.FSub: op.FAdd, op.FAdd: op.FSub}.get(instruction.op)
    if undone is None:
        return None
    is_commutative = effects.is_commutative(instruction.op)
    operands = instruction.operands
    for inner, other in [operands, operands[::-1]] if is_commutative else [operands]:
        if inner.op == undone and _is_free(inner):
            first, second = inner.operands
            if second is other or (first is other and not is_commutative):
                return first if second is other else second
    return None


def _affine(value: Instruction) -> tuple[bool, Instruction, list[float]] | None:
    """A value as another, times or plus a constant. The flag says whether it is a product."""
    count = types.lanes(value.type)
    if value.op not in _OPCODES or value.op in (op.Dot, op.GlslFMix) or not _is_free(value):
        return None
    if value.op == op.FNegate:
        return True, value.operand, [-1.0] * count
    other, numbers = value.operands[0], _numbers(value.operands[1], count)
    if numbers is None or (value.op == op.FDiv and not all(numbers)):
        return None
    if value.op == op.FAdd or value.op == op.FSub:
        return False, other, numbers if value.op == op.FAdd else [-each for each in numbers]
    return True, other, [1 / each for each in numbers] if value.op == op.FDiv else numbers


def _joined(builder: Builder, instruction: Instruction) -> Instruction | None:
    outer = _affine(instruction)
    if outer is None:
        return None
    is_product, value, numbers = outer
    inner = _affine(value)
    if inner is not None and inner[0] == is_product:
        value = inner[1]
        numbers = [a * b if is_product else a + b for a, b in zip(numbers, inner[2], strict=True)]
    elif instruction.op != op.FDiv:
        return None
    constant = _constant(builder.module, instruction.type, numbers)
    if constant is None:
        return None
    instruction.become(op.FMul if is_product else op.FAdd, [value, constant])
    return instruction
