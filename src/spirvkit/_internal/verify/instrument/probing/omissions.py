"""Arithmetic that the host can switch off, one operation at a time, to see whether the outputs need it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from spirvkit._internal.emit.code import Code
from spirvkit._internal.emit.values import select
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.verify.instrument import additions
from spirvkit._internal.verify.instrument.dataflow import COMPARISONS
from spirvkit._internal.verify.instrument.probing.rations import may_wait

_ARITHMETIC = {
    *range(op.SNegate, op.VectorTimesScalar + 1),
    *range(op.ShiftRightLogical, op.BitwiseAnd + 1),
}
_MOST_STEPS = 2000  # Each takes about one run to try, and makes the copy slower to compile.


@dataclass(frozen=True)
class Step:
    """One operation, reached by one chain of calls."""

    original: Instruction
    entering: int  # the site that enters its block


class Omissions:
    """A step that is left out passes on its first operand, and a comparison gives the wrong answer.

    Each step has one of the `flags`.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self.steps: list[Step] = []
        self.flags = additions.Flags(module)

    @staticmethod
    def suits(instruction: Instruction) -> bool:
        if instruction.op in COMPARISONS:
            return True
        if instruction.op not in _ARITHMETIC or instruction.operand.type is not instruction.type:
            return False
        scalar = types.scalar_of(instruction.type)
        is_number = scalar.op == op.TypeInt or constants.is_ieee(scalar)
        return is_number and instruction.type.op != op.TypeCooperativeMatrixKHR

    @staticmethod
    def are_practical(module: Module, is_contained: bool) -> bool:
        """Invocations that a missing step drives apart may wait for each other for good, and stall a GPU."""
        code = [each for function in module.functions for each in function.instructions()]
        is_safe = is_contained or not any(map(may_wait, code))
        return is_safe and sum(map(Omissions.suits, code)) <= _MOST_STEPS

    def choose(self, builder: Builder, computed: Instruction, result: Instruction, step: Step) -> Instruction:
        """`result` is the value of the instruction `computed`, unless the step is left out."""
        word, mask = self.flags.add()
        self.steps.append(step)
        is_off = Code(builder).value(builder.load(word)) & mask != 0
        chosen = is_off != result if computed.op in COMPARISONS else select(is_off, computed.operand, result)
        return chosen.instruction


def switches(count: int, omitted: Iterable[int]) -> bytes:
    """The words that leave out these of `count` steps."""
    bits = np.zeros(count + -count % 32, bool)
    bits[list(omitted)] = True
    return np.packbits(bits, bitorder="little").view("<u4").astype("u4").tobytes()
