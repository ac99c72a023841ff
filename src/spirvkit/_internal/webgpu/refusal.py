"""Saying what WebGPU cannot express: the place, the construct, and what the user can do."""

from __future__ import annotations

from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def refusal(code: str, place: Instruction, construct: str, remedy: str) -> UnsupportedError:
    return UnsupportedError(diagnose(code, place, f"WebGPU has no {construct}", remedy))


def first_use(module: Module, declaration: Instruction) -> Instruction:
    """Where to report a variable or a type: the first use with a source line, else a variable of it."""
    for function in module.functions:
        for each in function.instructions():
            is_use = each.type is declaration or declaration in each.operands
            if is_use and each.location is not None and each.location.source is not None:
                return each
    for each in module.globals:
        if each.op == op.Variable and types.without_arrays(each.type.pointee) is declaration:
            return each
    return declaration


def needs_feature(name: str) -> str:
    return f"pass --feature {name} if the device has it"
