"""Which values an integer can have: its least and greatest, read as unsigned, and which bits may be set.

    ranges = Ranges(function, largest_size(module))
    ranges.at(index, block).high < 64

Knowledge comes from constants, narrow types, the workgroup size, counted loops, and the comparisons that
had to hold for a block to be reached. The range of a vector covers all its lanes.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.graphs import graph_of
from spirvkit._internal.analysis.intervals import Range, anything, exactly, of_operation
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Function, Instruction
from spirvkit._internal.spec import effects, enums, families, op
from spirvkit._internal.spec.enums import BuiltIn

_MAX_GUARDS: Final = 4  # the latest ones on each value, so that a look-up takes constant time
_MAX_SUBGROUP_SIZE: Final = 128


class Ordering:
    """`less + gap <= greater`, where the gap is 1 for a strict comparison and else 0."""

    def __init__(self, less: Instruction, greater: Instruction, gap: int, is_signed: bool) -> None:
        self.less = less
        self.greater = greater
        self.gap = gap
        self.is_signed = is_signed


def ordering_of(comparison: Instruction, outcome: bool) -> Ordering | None:
    """What it means that a comparison of integers has this outcome."""
    if comparison.op not in families.INTEGER_ORDERINGS:
        return None
    # The opcodes run >, >=, <, <=, each unsigned and then signed.
    number = comparison.op - op.UGreaterThan
    left, right = comparison.operands
    is_less, is_strict = (number >= 4) == outcome, (number & 2 == 0) == outcome
    return Ordering(left if is_less else right, right if is_less else left, int(is_strict), number & 1 == 1)


def is_integer(value: Instruction) -> bool:
    return types.scalar_of(value.type).op == op.TypeInt


class Ranges:
    def __init__(self, function: Function, workgroup_size: list[int]) -> None:
        """`workgroup_size` is the `largest_size` of the module."""
        self._workgroup_size = workgroup_size
        graph = graph_of(function)
        self._dominators = graph.dominators()
        self._predecessors = graph.predecessors()
        self._known: dict[Instruction, Range] = {}
        self._guards: dict[Instruction, list[tuple[Block, Range]]] = {}
        for block in self._dominators.preorder:
            self._visit(block)

    def of(self, value: Instruction) -> Range:
        """The range of an integer wherever it is used."""
        found = self._known.get(value)
        if found is None:
            found = self._known[value] = _of_constant(value)
        return found

    def at(self, value: Instruction, block: Block) -> Range:
        """The range of an integer whenever `block` runs."""
        found = self.of(value)
        guards = self._guards.get(value)
        if guards is not None:
            for guarded, allowed in guards:
                if self._dominators.dominates(guarded, block):
                    found = found.within(allowed)
        return found

    def outcome(self, ordering: Ordering, block: Block) -> bool | None:
        """Whether an ordering always or never holds there."""
        less, greater = self.at(ordering.less, block), self.at(ordering.greater, block)
        if ordering.is_signed and (less.may_be_negative() or greater.may_be_negative()):
            return None
        if less.high + ordering.gap <= greater.low:
            return True
        return False if less.low + ordering.gap > greater.high else None

    def _visit(self, block: Block) -> None:
        sources = self._predecessors[block.index]
        if len(sources) == 1 and sources[0].terminator.op == op.BranchConditional:
            if_true, if_false = sources[0].targets
            if if_true is not if_false:
                self._assume(sources[0].terminator.operand, block is if_true, block)
        for phi in block.phis:
            if is_integer(phi):
                self._known[phi] = self._of_phi(phi, block)
        for instruction in block.body:
            if is_integer(instruction):
                self._known[instruction] = self._of_instruction(instruction, block)

    def _assume(self, condition: Instruction, outcome: bool, block: Block) -> None:
        is_joint = condition.op == (op.LogicalAnd if outcome else op.LogicalOr)
        for part in condition.operands if is_joint else [condition]:
            ordering = ordering_of(part, outcome)
            if ordering is None:
                continue
            less, greater = self.at(ordering.less, block), self.at(ordering.greater, block)
            width = less.width
            if not ordering.is_signed or not (less.may_be_negative() or greater.may_be_negative()):
                self._guard(ordering.less, block, Range(width, 0, max(greater.high - ordering.gap, 0)))
                self._guard(ordering.greater, block, Range(width, less.low + ordering.gap, (1 << width) - 1))
            elif not less.may_be_negative():
                self._guard(ordering.less, block, Range(width, 0, (1 << width - 1) - 1 - ordering.gap))
                self._guard(ordering.greater, block, Range(width, less.low, (1 << width - 1) - 1))

    def _guard(self, value: Instruction, block: Block, allowed: Range) -> None:
        # Each use of `OpUndef` may see another value.
        if value.op != op.Undef and not constants.is_scalar(value):
            guards = self._guards.setdefault(value, [])
            guards.append((block, allowed))
            if len(guards) > _MAX_GUARDS:
                del guards[0]

    def _of_phi(self, phi: Instruction, block: Block) -> Range:
        found: Range | None = None
        for source in self._predecessors[block.index]:
            value = source.phi_inputs[phi]
            if source.index < block.index and (value in self._known or constants.is_scalar(value)):
                arriving = self.at(value, source)
            elif found is not None and len(self._predecessors[block.index]) == 2:
                arriving = self._of_counter(phi, found, block, source)
            else:
                return anything(types.scalar_of(phi.type).width)
            found = arriving if found is None else found.joined(arriving)
        return anything(types.scalar_of(phi.type).width) if found is None else found

    def _of_counter(self, phi: Instruction, start: Range, header: Block, latch: Block) -> Range:
        """The later values of `for (i = start; i < limit; i += step)`, if they cannot wrap."""
        width = start.width
        step = latch.phi_inputs[phi]
        test = header.targets[0] if len(header.targets) == 1 else header
        if step.op != op.IAdd or step.operands[0] is not phi or not constants.is_scalar(step.operands[1]):
            return anything(width)
        if test.terminator.op != op.BranchConditional or header.merge not in test.targets:
            return anything(width)
        if not self._dominators.dominates(test, latch) or test.targets[0] is test.targets[1]:
            return anything(width)
        ordering = ordering_of(test.terminator.operand, test.targets[1] is header.merge)
        if ordering is None or ordering.less is not phi or (ordering.is_signed and start.may_be_negative()):
            return anything(width)
        top = (1 << width - int(ordering.is_signed)) - 1
        stride = step.operands[1].bits
        high = min(self.at(ordering.greater, header).high, top) - ordering.gap + stride
        if high > top:
            return anything(width)
        steps = start.possible | stride
        return Range(width, start.low, max(high, start.high), -(steps & -steps))

    def _of_instruction(self, instruction: Instruction, block: Block) -> Range:
        opcode = instruction.op
        width = types.scalar_of(instruction.type).width
        if opcode == op.Load:
            pointer = instruction.pointer
            is_lane = pointer.op == op.AccessChain and constants.is_scalar(pointer.operands[-1])
            return self._of_variable(root_of(pointer), pointer.operands[-1].bits if is_lane else -1, width)
        if opcode == op.CompositeExtract and instruction.operand.type.op == op.TypeVector:
            whole = instruction.operand
            if whole.op == op.Load:
                return self._of_variable(root_of(whole.pointer), instruction.lane, width)
            return self.at(whole, block)
        operands = instruction.operands[1:] if opcode == op.Select else instruction.operands
        if not (effects.is_lanewise(opcode) or opcode == op.CopyObject or opcode == op.Bitcast):
            return anything(width)
        for operand in operands:
            if not is_integer(operand):
                return anything(width)
        return of_operation(opcode, width, [self.at(operand, block) for operand in operands])

    def _of_variable(self, variable: Instruction, lane: int, width: int) -> Range:
        """A negative lane stands for any."""
        built_in = variable.decoration_value(enums.Decoration.BuiltIn) if variable.decorations else None
        size = self._workgroup_size
        count = 0
        if built_in == BuiltIn.LocalInvocationId:
            count = size[lane] if 0 <= lane < len(size) else max(size) if min(size) else 0
        elif built_in == BuiltIn.LocalInvocationIndex:
            count = size[0] * size[1] * size[2]
        elif built_in == BuiltIn.SubgroupLocalInvocationId:
            count = _MAX_SUBGROUP_SIZE
        return Range(width, 0, count - 1) if 0 < count <= 1 << width else anything(width)


def _of_constant(value: Instruction) -> Range:
    width = types.scalar_of(value.type).width
    lanes = constants.lane_bits(value)
    if lanes is None:
        return anything(width)
    found = exactly(width, lanes[0])
    for lane in lanes[1:]:
        found = found.joined(exactly(width, lane))
    return found
