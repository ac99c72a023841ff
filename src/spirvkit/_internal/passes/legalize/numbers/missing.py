"""Which kinds of number the target lacks, and which types of a module hold them."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, grammar, op

WORD_BITS: Final = 32
WIDE_BITS: Final = 64


def is_missing(declared: Instruction, target: Target) -> bool:
    """Whether this is a scalar type that is to be emulated."""
    if declared.op == op.TypeInt:
        return declared.width != WORD_BITS and f"int{declared.width}" in target.missing
    return constants.is_ieee(declared) and declared.width == 16 and "float16" in target.missing


def missing_types(module: Module, target: Target) -> list[Instruction]:
    return [each for each in module.globals if is_missing(each, target)]


def holders(module: Module, scalars: list[Instruction]) -> set[Instruction]:
    """These types, and all that hold them or point to them."""
    outer: dict[Instruction, list[Instruction]] = {}
    for each in module.globals:
        for part in each.operands if effects.is_type(each.op) else []:
            outer.setdefault(part, []).append(each)
    found = scalars.copy()
    for each in found:
        found += outer.pop(each, [])
    return set(found)


def width_of(value: Instruction) -> int:
    """Of a number, or of each lane of a vector."""
    return types.scalar_of(value.type).width


def with_scalar(module: Module, shape: Instruction, scalar: Instruction) -> Instruction:
    """The type that has as many lanes as `shape`, each a `scalar`."""
    return module.vector_type(scalar, types.lanes(shape))


def not_emulated(place: Instruction, scalar: Instruction, where: str, advice: str) -> UnsupportedError:
    kind = "integers" if scalar.op == op.TypeInt else "floats"
    message = f"the target has no {scalar.width}-bit {kind}, and they cannot be emulated {where}"
    return UnsupportedError(diagnose("not-emulated", place, message, advice))


def unknown_user(user: Instruction, scalar: Instruction) -> UnsupportedError:
    where = f"in {user.set_name or grammar.form(user.op).name}"
    return not_emulated(user, scalar, where, "use 32 bits there")
