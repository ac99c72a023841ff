"""Dot products of halves that accumulate, as arithmetic on floats.

OpFDot2MixAcc32VALVE %float %a %b %sum     =>     dot(vec2(a), vec2(b)) + sum
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.emit import F32, Code, Value, glsl, replace_opcodes
from spirvkit._internal.ir import constants
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability

_OPCODES: Final = frozenset([op.FDot2MixAcc32VALVE, op.FDot2MixAcc16VALVE])
_OF_HALVES: Final = (Capability.DotProductFloat16AccFloat32VALVE, Capability.DotProductFloat16AccFloat16VALVE)
_OF_OTHERS: Final = (Capability.DotProductBFloat16AccVALVE, Capability.DotProductFloat8AccFloat32VALVE)
_EXTENSION: Final = "SPV_VALVE_mixed_float_dot_product"


def expand_mixed_dots(module: Module) -> bool:
    if not any(each in _OF_HALVES for each in module.capabilities):
        return False
    replace_opcodes(module, _OPCODES, _expand)
    module.capabilities = [each for each in module.capabilities if each not in _OF_HALVES]
    module.require(Capability.Float16)  # which those implied
    if not any(each in _OF_OTHERS for each in module.capabilities):
        module.extensions = [each for each in module.extensions if each != _EXTENSION]
    return True


def _expand(code: Code, dot: Instruction) -> Value | None:
    if not constants.is_ieee(dot.operands[0].type.element):
        return None
    left, right, start = [each.to(F32) for each in code.values(dot.operands)]
    return (glsl.dot(left, right) + start).to(dot.type)
