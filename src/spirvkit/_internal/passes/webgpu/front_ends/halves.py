"""Pack and unpack where a cast changes the number of lanes, which naga cannot do.

OpBitcast %uint %two_halves     =>     PackHalf2x16 %uint (OpFConvert %v2float %two_halves)
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.emit import F16, F32, U32, Code, Value, glsl, replace_opcodes, vector
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def pack_halves(module: Module, context: Context) -> bool:
    return "shader-f16" in context.target.features and replace_opcodes(module, [op.Bitcast], _repack)


def _repack(code: Code, cast: Instruction) -> Value | None:
    value, wanted, half = code.value(cast.operand), types.scalar_of(cast.type), code.type(F16)
    if types.scalar_of(value.type) is half and wanted.width == 32:
        lanes = [each.to(F32) for each in value]
        pairs = [vector(*lanes[start : start + 2]) for start in range(0, len(lanes), 2)]
        return vector(*map(glsl.pack_halves, pairs)).bitcast(cast.type)
    if wanted is half and value.width == 32:
        pairs = [glsl.unpack_halves(word) for word in [each.bitcast(U32) for each in value]]
        return vector(*[lane for pair in pairs for lane in pair]).to(F16)
    return None
