"""Give full precision to what is passed by value to a parameter of full precision.

NVIDIA's compiler keeps a result with `RelaxedPrecision` in a half, and fails where a call passes that on as a
float. glslang's own calls go through memory, so it is optimizing that brings the two together. A driver is
always free to ignore the decoration, so dropping it changes nothing that is defined.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import enums, families, op

_RELAXED: Final = enums.Decoration.RelaxedPrecision
# These hand on the precision of their operands.
_MOVES: Final = frozenset([*families.COMPOSITE_OPERATIONS, op.Select])


def restore_precision(module: Module, sites: dict[Function, list[Instruction]]) -> bool:
    """`sites` has the calls of each function."""
    pending = [
        argument
        for function, found in sites.items()
        for site in found
        for parameter, argument in zip(function.parameters, site.arguments, strict=False)
        if not parameter.has(_RELAXED) and not types.is_pointer(parameter.type)
    ]
    phi_inputs: dict[Instruction, list[Instruction]] = {}
    if pending:
        for function in module.functions:
            for block in function.blocks:
                for phi, value in block.phi_inputs.items():
                    phi_inputs.setdefault(phi, []).append(value)
    changed = False
    seen: set[Instruction] = set()
    while pending:
        value = pending.pop()
        if value not in seen:
            seen.add(value)
            if value.has(_RELAXED):
                value.undecorate(_RELAXED)
                changed = True
            pending += value.operands if value.op in _MOVES else phi_inputs.get(value, [])
    return changed
