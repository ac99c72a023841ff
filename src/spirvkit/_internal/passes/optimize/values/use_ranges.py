"""Use what is known of the values of integers: decide comparisons, and drop masks that change nothing.

uint t = gl_LocalInvocationID.x;      // of 64
if (t >= 64u) ...                       =>      if (false) ...
x = (t & 0xFFu) / 32u;                          x = t >> 5;
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.intervals import Range
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.ranges import Ranges, is_integer, ordering_of
from spirvkit._internal.analysis.workgroup_size import largest_size
from spirvkit._internal.context import Context
from spirvkit._internal.edit import edges
from spirvkit._internal.edit.non_uniform import loses_non_uniform
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.optimize.rules.rewriter import changed_to
from spirvkit._internal.spec import effects, enums, families, op

_DIVISIONS: Final = (op.UDiv, op.SDiv)
_REMAINDERS: Final = (op.UMod, op.SMod, op.SRem)


def use_ranges(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    functions = [each for each in functions if module.is_shader and _has_opportunity(each)]
    size = largest_size(module) if functions else []
    changed: list[Function] = []
    for function in functions:
        tidied = edges.tidy(module, function)
        if _Narrowing(module, Ranges(function, size), not context.is_for_size).run(function) or tidied:
            changed.append(function)
    return changed


def _has_opportunity(function: Function) -> bool:
    for block in function.blocks:
        for each in block.body:
            if _is_reducible(each.op) or (each.op == op.Load and _is_local_id(root_of(each.pointer))):
                return True
    return False


def _is_reducible(opcode: int) -> bool:
    return (
        opcode in families.INTEGER_COMPARISONS
        or opcode in families.RIGHT_SHIFTS
        or opcode in (op.BitwiseAnd, op.GlslUMin, op.GlslSMin, op.UDiv, op.SDiv, op.UMod, op.SMod, op.SRem)
    )


def _is_local_id(variable: Instruction) -> bool:
    return variable.decoration_value(enums.Decoration.BuiltIn) == enums.BuiltIn.LocalInvocationId


class _Narrowing:
    """`may_add_constants` allows rewrites that are faster, but may need a constant more."""

    def __init__(self, module: Module, ranges: Ranges, may_add_constants: bool) -> None:
        self._module = module
        self._ranges = ranges
        self._may_add_constants = may_add_constants

    def run(self, function: Function) -> bool:
        changed = False
        for block in function.blocks:
            for instruction in block.body:
                value = self._simpler(instruction, block)
                if value is not None and (value is instruction or not loses_non_uniform(instruction, value)):
                    changed = True
                    if value is not instruction:
                        instruction.replace_with(value)
        if changed:
            function.resolve()
        return changed

    def _simpler(self, instruction: Instruction, block: Block) -> Instruction | None:
        opcode = instruction.op
        if opcode in families.INTEGER_COMPARISONS:
            outcome = self._outcome(instruction, block) if is_integer(instruction.operands[0]) else None
            return None if outcome is None else constants.splat(self._module, instruction.type, int(outcome))
        if not is_integer(instruction) or types.scalar_of(instruction.type).width < 32:
            return None
        own = self._ranges.of(instruction)
        if own.is_exact() and (effects.is_pure(opcode) or opcode == op.Load):
            return constants.splat(self._module, instruction.type, own.low)
        if not _is_reducible(opcode) or instruction.operands[0].type is not instruction.type:
            return None
        left, right = [self._ranges.at(each, block) for each in instruction.operands]
        return self._reduced(instruction, left, right)

    def _outcome(self, comparison: Instruction, block: Block) -> bool | None:
        ordering = ordering_of(comparison, True)
        if ordering is not None:
            return self._ranges.outcome(ordering, block)
        left, right = [self._ranges.at(each, block) for each in comparison.operands]
        lacks_bits = right.is_exact() and right.low & ~left.possible != 0
        differs = left.high < right.low or right.high < left.low or lacks_bits
        return comparison.op == op.INotEqual if differs else None

    def _reduced(self, instruction: Instruction, left: Range, right: Range) -> Instruction | None:
        opcode, value = instruction.op, instruction.operands[0]
        if opcode == op.BitwiseAnd:
            return value if right.is_exact() and left.possible & ~right.low == 0 else None
        is_signed = opcode in (op.GlslSMin, op.SDiv, op.SMod, op.SRem)
        if is_signed and (left.may_be_negative() or right.may_be_negative()):
            return None
        if opcode == op.GlslUMin or opcode == op.GlslSMin:
            return value if left.high <= right.low else None
        if opcode in _REMAINDERS and left.high < right.low:
            return value
        if not (self._may_add_constants and right.is_exact() and right.low.bit_count() == 1):
            return None
        if opcode in _DIVISIONS:
            shift = constants.splat(self._module, instruction.type, right.low.bit_length() - 1)
            return changed_to(instruction, op.ShiftRightLogical, [value, shift])
        if opcode in _REMAINDERS:
            mask = constants.splat(self._module, instruction.type, right.low - 1)
            return changed_to(instruction, op.BitwiseAnd, [value, mask])
        return None
