"""A boolean that is turned into 0 or 1 and compared again becomes the boolean itself.

Compilers that keep booleans as bytes emit this. Where the number passes through phis, each gets a
boolean phi beside it; `dce` then removes the integer ones, and with them often the need for `Int8`.

    %n = OpSelect %uchar %c %1 %0
    %b = OpINotEqual %bool %n %0        =>     OpBranchConditional %c ...
    OpBranchConditional %b ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.edit.removal import remove_if_unused
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op

_NEITHER: Final = -1


def fuse_bools(module: Module, context: Context, functions: list[Function]) -> list[Function]:
    return [each for each in functions if fuse_bools_in(module, each)]


class _Test:
    """A comparison that asks whether `number` is 1 or, if `inverted`, whether it is 0."""

    def __init__(self, comparison: Instruction, number: Instruction, inverted: bool) -> None:
        self.comparison = comparison
        self.number = number
        self.inverted = inverted


def fuse_bools_in(module: Module, function: Function) -> bool:
    tests: list[_Test] = []
    for block in function.blocks:
        for instruction in block.body:
            if instruction.op == op.INotEqual or instruction.op == op.IEqual:
                left, right = instruction.operands
                number, other = (left, right) if left.op == op.Phi or left.op == op.Select else (right, left)
                if (number.op == op.Phi or _is_widening(number)) and _bit(other) != _NEITHER:
                    inverted = (instruction.op == op.IEqual) == (_bit(other) == 0)
                    tests.append(_Test(instruction, number, inverted))
    if not tests:
        return False

    twins = _add_boolean_phis(module, function, [test.number for test in tests if test.number.op == op.Phi])
    bypassed: list[Instruction] = []
    for test in tests:
        comparison = test.comparison
        if test.number.op == op.Select:
            answer = _narrowed(module, test.number, test.inverted, comparison)
        elif test.number in twins:
            answer = _negated(twins[test.number], comparison) if test.inverted else twins[test.number]
        else:
            continue
        bypassed.append(test.number)
        if answer is not comparison:
            comparison.replace_with(answer)
    if bypassed:
        function.resolve()
        remove_if_unused(function, bypassed)
    return len(bypassed) > 0


def _bit(value: Instruction) -> int:
    """0 or 1 for a constant with that value in every lane."""
    lanes = constants.lane_bits(value)
    return lanes[0] if lanes is not None and lanes[0] <= 1 and len(set(lanes)) == 1 else _NEITHER


def _is_widening(value: Instruction) -> bool:
    if value.op != op.Select:
        return False
    _, if_true, if_false = value.operands
    return _bit(if_true) != _NEITHER and _bit(if_false) == 1 - _bit(if_true)


def _boolean_type(module: Module, number: Instruction) -> Instruction:
    return module.bool_type_like(number.type)


def _negated(value: Instruction, spare: Instruction) -> Instruction:
    spare.become(op.LogicalNot, [value])
    return spare


def _narrowed(module: Module, widening: Instruction, inverted: bool, spare: Instruction) -> Instruction:
    """Whether a select gives 1, or with `inverted` 0. If that takes an instruction, `spare` becomes it."""
    condition, if_true, _ = widening.operands
    negate = inverted == (_bit(if_true) == 1)
    if condition.type is spare.type:
        return _negated(condition, spare) if negate else condition
    arms = [constants.splat(module, spare.type, int(bit)) for bit in (not negate, negate)]
    spare.become(op.Select, [condition, *arms])  # one condition for all lanes
    return spare


def _add_boolean_phis(
    module: Module, function: Function, wanted: list[Instruction]
) -> dict[Instruction, Instruction]:
    """Give a twin to each wanted phi that can only be 0 or 1, and to the phis that feed it."""
    if not wanted:
        return {}
    sources: dict[Instruction, list[Block]] = {}
    for block in function.blocks:
        for target in block.successors():
            for phi in target.phis:
                sources.setdefault(phi, []).append(block)
    others = _phis_with_other_values(sources)
    twins: dict[Instruction, Instruction] = {}
    pending = [phi for phi in wanted if phi in sources and phi not in others]
    while pending:
        phi = pending.pop()
        if phi not in twins:
            twins[phi] = Instruction(op.Phi, _boolean_type(module, phi), [], (), phi.location)
            pending += [each.phi_inputs[phi] for each in sources[phi] if each.phi_inputs[phi].op == op.Phi]

    for phi, twin in twins.items():
        for source in sources[phi]:
            value = source.phi_inputs[phi]
            source.phi_inputs[twin] = twins[value] if value.op == op.Phi else _boolean(module, value, source)
    if twins:
        for block in function.blocks:
            block.phis += [twins[phi] for phi in block.phis if phi in twins]
    return twins


def _phis_with_other_values(sources: dict[Instruction, list[Block]]) -> set[Instruction]:
    fed_by: dict[Instruction, list[Instruction]] = {}
    pending: list[Instruction] = []
    for phi, blocks in sources.items():
        for block in blocks:
            value = block.phi_inputs[phi]
            if value in sources:
                fed_by.setdefault(value, []).append(phi)
            elif not (value.op == op.Undef or _is_widening(value) or _bit(value) != _NEITHER):
                pending.append(phi)
    found: set[Instruction] = set()
    while pending:
        phi = pending.pop()
        if phi not in found:
            found.add(phi)
            pending += fed_by.get(phi, [])
    return found


def _boolean(module: Module, number: Instruction, block: Block) -> Instruction:
    """Whether a phi input is 1, at the end of the block that passes it."""
    boolean_type = _boolean_type(module, number)
    if number.op == op.Undef:
        return module.undef(boolean_type)
    if number.op != op.Select:
        return constants.splat(module, boolean_type, _bit(number))
    spare = Instruction(op.Nop, boolean_type, [], (), block.terminator.location)
    answer = _narrowed(module, number, False, spare)
    if answer is spare:
        block.body.append(spare)
    return answer
