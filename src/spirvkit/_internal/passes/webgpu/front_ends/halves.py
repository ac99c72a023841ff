"""Pack and unpack where a cast changes the number of lanes, which naga cannot do.

OpBitcast %uint %two_halves     =>     PackHalf2x16 %uint (OpFConvert %v2float %two_halves)
"""

from __future__ import annotations

from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import op


def pack_halves(module: Module, context: Context) -> bool:
    return "shader-f16" in context.target.features and rewrite_opcodes(
        module, frozenset([op.Bitcast]), _repack
    )


def _repack(builder: Builder, cast: Instruction) -> Instruction | None:
    module, value = builder.module, cast.operand
    half, word = module.float_type(16), module.uint_type()
    floats = module.vector_type(module.float_type(), 2)
    given, wanted = types.scalar_of(value.type), types.scalar_of(cast.type)
    if given is half and wanted.width == word.width:
        lanes = [builder.emit(op.FConvert, floats.element, [each]) for each in lanes_of(builder, value)]
        pairs = [vector_of(builder, lanes[start : start + 2]) for start in range(0, len(lanes), 2)]
        words = [builder.emit(op.GlslPackHalf2x16, word, [each]) for each in pairs]
        return builder.bitcast(vector_of(builder, words), cast.type)
    if wanted is half and given.width == word.width:
        words = [builder.bitcast(each, word) for each in lanes_of(builder, value)]
        pairs = [builder.emit(op.GlslUnpackHalf2x16, floats, [each]) for each in words]
        lanes = [lane for pair in pairs for lane in lanes_of(builder, pair)]
        return builder.emit(op.FConvert, cast.type, [vector_of(builder, lanes)])
    return None
