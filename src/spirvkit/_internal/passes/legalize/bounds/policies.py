"""What happens to a number that may be out of bounds: it is clamped, or the invocation aborts."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Block, Instruction
from spirvkit._internal.spec import op

# Takes a scalar or vector, the count that it must stay below, and the words for both. Gives what to use.
Policy = Callable[[Builder, Instruction, Instruction, tuple[str, str]], Instruction]


def clamp(builder: Builder, value: Instruction, count: Instruction, words: tuple[str, str]) -> Instruction:
    """A signed value goes to the nearest end. An empty array has no last element, and gets index 0."""
    module, kind = builder.module, value.type
    one = constants.splat(module, kind, 1)
    if constants.is_scalar(count):
        last = constants.splat(module, kind, count.bits - 1)
    else:
        last = builder.binary(op.ISub, builder.binary(op.GlslUMax, builder.bitcast(count, kind), one), one)
    if types.scalar_of(kind).signed:
        return builder.emit(op.GlslSClamp, kind, [value, constants.splat(module, kind, 0), last])
    if constants.is_scalar(value) and constants.is_scalar(last):
        return value if value.bits < last.bits else last
    return builder.binary(op.GlslUMin, value, last)


def abort_outside(
    builder: Builder, value: Instruction, count: Instruction, words: tuple[str, str]
) -> Instruction:
    module = builder.module
    outside = builder.compare(op.UGreaterThanEqual, builder.bitcast(value, count.type), count)
    if types.lanes(value.type) > 1:
        outside = builder.emit(op.Any, module.bool_type(), [outside])
    failed, passed = Block(), Block()
    builder.branch_if(outside, failed, passed, passed)
    builder.enter(failed)
    what, bound = words
    text = (
        f"{what} out of bounds: the {bound} is {_format(count.type)} but the {what} is {_format(value.type)}"
    )
    builder.terminate(op.Abort, [module.string("panic"), module.string(text), count, value], [])
    builder.enter(passed)
    is_hopeless = constants.is_scalar(value) and constants.is_scalar(count)  # and illegal in some targets
    return clamp(builder, value, count, words) if is_hopeless else value


def _format(shown: Instruction) -> str:
    scalar, lanes = types.scalar_of(shown), types.lanes(shown)
    size = (f"v{lanes}" if lanes > 1 else "") + ("l" if scalar.width == 64 else "")
    return f"%{size}{'i' if scalar.signed else 'u'}"
