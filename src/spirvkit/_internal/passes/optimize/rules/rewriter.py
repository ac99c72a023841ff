"""What a rule is, and what it may ask."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.analysis.requirements import ARITHMETIC
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, op


class Rewriter:
    def __init__(self, module: Module, rounds_to_nearest: bool, is_lax: bool) -> None:
        self.module = module
        self._rounds_to_nearest = rounds_to_nearest
        self._is_lax = is_lax

    def emit(
        self,
        opcode: int,
        result_type: Instruction,
        operands: list[Instruction],
        literals: tuple[int, ...] = (),
    ) -> Instruction:
        """A value computed just before the instruction in hand, and simplified in its turn."""
        return self.add_new(Instruction(opcode, result_type, operands, literals))

    def add_new(self, instruction: Instruction) -> Instruction:
        raise NotImplementedError  # the walk of `simplify` knows where

    def rounds_to_nearest(self, instruction: Instruction) -> bool:
        return self._rounds_to_nearest and not instruction.has(enums.Decoration.FPRoundingMode)

    def is_lax(self, instruction: Instruction) -> bool:
        return (
            self._is_lax
            and not instruction.has(enums.Decoration.NoContraction)
            and not instruction.has(enums.Decoration.FPFastMathMode)
        )

    def allows_constants(self, value_type: Instruction) -> bool:
        """A narrow type that is enabled only for storage has none."""
        scalar = types.scalar_of(value_type)
        if scalar.op != op.TypeInt and scalar.op != op.TypeFloat:
            return True
        return scalar.width >= 32 or ARITHMETIC.get((scalar.op, scalar.width)) in self.module.capabilities


# A rule gives an equal value, or the instruction itself after changing it, or None to leave it.
Rule = Callable[[Rewriter, Instruction], Instruction | None]


def changed_to(
    instruction: Instruction, opcode: int, operands: list[Instruction], literals: tuple[int, ...] = ()
) -> Instruction:
    """`become`, less the decorations that only made sense for the old operation."""
    instruction.become(opcode, operands, literals)
    allow_overflow(instruction)
    return instruction


def allow_overflow(instruction: Instruction) -> None:
    """Take back a promise not to wrap. Breaking one is undefined even if the result is never used."""
    if instruction.decorations:
        instruction.undecorate(enums.Decoration.NoSignedWrap)
        instruction.undecorate(enums.Decoration.NoUnsignedWrap)
