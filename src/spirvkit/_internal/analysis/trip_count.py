"""How often a loop runs, found by running the part of it that needs only constants."""

from __future__ import annotations

from spirvkit._internal.analysis.evaluation import evaluate
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.spec import effects, op


class Counting:
    """`counters` are the loop's instructions, header phis included, that are constant in any one trip."""

    def __init__(self, blocks: list[Block], entry: Block, latch: Block) -> None:
        self._entry = entry
        self._latch = latch
        self._phis = [phi for phi in blocks[0].phis if constants.is_scalar(entry.phi_inputs[phi])]
        self.counters: dict[Instruction, None] = {}
        while True:  # a phi counts only if its next value does
            self._find_counters(blocks)
            phis = [phi for phi in self._phis if self._is_known(latch.phi_inputs[phi])]
            if len(phis) == len(self._phis):
                break
            self._phis = phis if len(self._phis) - len(phis) > len(phis) // 8 else []

    def _is_known(self, value: Instruction) -> bool:
        return value in self.counters or constants.is_scalar(value)

    def _find_counters(self, blocks: list[Block]) -> None:
        self.counters = dict.fromkeys(self._phis)
        for block in blocks:
            for each in block.body:
                if (
                    effects.is_lanewise(each.op)
                    and types.is_scalar(each.type)
                    and all(self._is_known(operand) for operand in each.operands)
                ):
                    self.counters[each] = None

    def trips_until(self, condition: Instruction, outcome: bool, limit: int) -> int | None:
        """How many whole trips come before the one in which `condition` is `outcome`."""
        if condition not in self.counters:
            return None
        steps = [each for each in self.counters if each.op != op.Phi]
        values: dict[Instruction, int | None] = {phi: self._entry.phi_inputs[phi].bits for phi in self._phis}
        for trips in range(limit + 1):
            for step in steps:
                known = [_value(operand, values) for operand in step.operands]
                bits = [each for each in known if each is not None]
                operand_types = [operand.type for operand in step.operands]
                values[step] = (
                    evaluate(step.op, step.type, operand_types, bits) if len(bits) == len(known) else None
                )
            if values[condition] is None or values[condition] == int(outcome):
                return None if values[condition] is None else trips
            values = {phi: _value(self._latch.phi_inputs[phi], values) for phi in self._phis}
        return None


def _value(instruction: Instruction, values: dict[Instruction, int | None]) -> int | None:
    return instruction.bits if constants.is_scalar(instruction) else values[instruction]
