"""What happens to a number that may be out of bounds: it is clamped, or the invocation aborts."""

from __future__ import annotations

from collections.abc import Callable

from spirvkit._internal.emit import Value, glsl, when
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.spec import op

# Takes a scalar or vector, the count that it must stay below, and the words for both. Gives what to use.
Policy = Callable[[Value, Value, tuple[str, str]], Value]


def clamp(value: Value, count: Value, words: tuple[str, str]) -> Value:
    """A signed value goes to the nearest end. An empty array has no last element, and gets index 0."""
    if constants.is_scalar(count.instruction):
        last = value.like(count.instruction.bits - 1)
    else:
        last = glsl.max(count.bitcast(value.type).unsigned, 1) - 1
    if value.kind == "i":
        return glsl.clamp(value, 0, last)
    if _are_known(value, last):
        return value if value.instruction.bits < last.instruction.bits else last
    return glsl.min(value, last)


def abort_outside(value: Value, count: Value, words: tuple[str, str]) -> Value:
    code, (what, bound) = value.code, words
    text = (
        f"{what} out of bounds: the {bound} is {_format(count.type)} but the {what} is {_format(value.type)}"
    )
    with when(glsl.any(value.bitcast(count.type) >= count)):
        code.end(op.Abort, code.module.string("panic"), code.module.string(text), count, value)
    is_hopeless = _are_known(value, count)  # and illegal in some targets
    return clamp(value, count, words) if is_hopeless else value


def _are_known(*values: Value) -> bool:
    return all(constants.is_scalar(each.instruction) for each in values)


def _format(shown: Instruction) -> str:
    scalar, lanes = types.scalar_of(shown), types.lanes(shown)
    size = (f"v{lanes}" if lanes > 1 else "") + ("l" if scalar.width == 64 else "")
    return f"%{size}{'i' if scalar.signed else 'u'}"
