"""The last step of each emulation: give the stand-in type to all that held a missing one.

Up to this step the old types tell how wide each value is. Code that is written before it crosses between
a value and its stand-in with a cast, which then has nothing left to do.

    %x = OpBitcast %uint %byte     =>     (its users take %byte, which is a %uint now)
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.edit.convert import TypeConverter
from spirvkit._internal.edit.non_uniform import forward
from spirvkit._internal.edit.rewriting import Rule, rewrite
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import NO_TYPE, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, op
from spirvkit._internal.spec.enums import Decoration

_CASTS: Final = frozenset([op.Bitcast, op.CopyObject, op.CopyLogical])
# These say something else about the stand-in, or would be invalid on it.
_OUTDATED: Final = (
    *(Decoration.NoSignedWrap, Decoration.NoUnsignedWrap, Decoration.RelaxedPrecision),
    Decoration.FPRoundingMode,
)
_LAYOUT: Final = (Decoration.Offset, Decoration.MatrixStride, Decoration.RowMajor, Decoration.ColMajor)


def rewrite_users(module: Module, scalars: list[Instruction], rule: Rule) -> None:
    """Apply a rule to the instructions that take or give these numbers, alone or in vectors."""
    chosen = {
        each
        for function in module.functions
        for block in function.blocks
        for each in block.body
        if not effects.is_debug(each.op)
        and any(types.scalar_of(value.type) in scalars for value in [each, *each.operands])
    }
    rewrite(module, chosen, rule)


def standing_for(instruction: Instruction, value: Instruction) -> Instruction:
    """Make an instruction a cast of the value that was computed for it. It keeps its name and its type."""
    instruction.become(op.Bitcast, [value])
    _drop(instruction, _OUTDATED)
    return instruction


def retype(
    module: Module,
    holding: set[Instruction],
    stand_in: Callable[[Instruction], Instruction | None],
    constant: Callable[[Instruction], Instruction],
) -> None:
    """`stand_in` maps the types that change by themselves, and `constant` each scalar of such a type."""
    for function in module.functions:
        for each in [function, *function.parameters, *function.instructions()]:
            if each.decorations and each.type in holding:
                _drop(each, _OUTDATED)
    for each in module.globals.copy():
        if each.op == op.Constant and each.type in holding:
            each.replace_with(constant(each))
        elif each in holding or each.type in holding:
            _drop(each, _OUTDATED)
    TypeConverter(module, stand_in).convert_everywhere()
    for cast in find(module, _CASTS):
        if cast.type is cast.operand.type:
            forward(cast, cast.operand.resolved())
    module.resolve()


def forget_offsets(module: Module, holding: set[Instruction]) -> None:
    """Drop the layouts that the stand-ins would not fit. No memory that the host sees has these types."""
    for each in module.globals.copy():
        if each in holding and each.op == op.TypeStruct:
            _drop(each, _LAYOUT)
        elif each in holding and types.is_array(each) and each.decorations:
            each.replace_with(module.intern(each.op, NO_TYPE, each.operands.copy()))
    module.resolve()


def _drop(target: Instruction, kinds: tuple[int, ...]) -> None:
    target.decorations = tuple([each for each in target.decorations if each.kind not in kinds])
