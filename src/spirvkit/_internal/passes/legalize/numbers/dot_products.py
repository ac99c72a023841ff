"""Integer dot products, as plain arithmetic or as the two that WGSL can have.

dotPacked4x8EXT(a, b)     =>     ivec4 p = bytes(a) * bytes(b);  p.x + p.y + p.z + p.w
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.config.webgpu import PACKED_FEATURE
from spirvkit._internal.context import Context
from spirvkit._internal.emit import I32, U32, Code, Operand, Value, replace_opcodes, select
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import WORD_BITS
from spirvkit._internal.passes.legalize.numbers.mixed_dots import expand_mixed_dots
from spirvkit._internal.spec import op
from spirvkit._internal.spec.enums import Capability, PackedVectorFormat

_EXTENSION: Final = "SPV_KHR_integer_dot_product"
_CAPABILITIES: Final = range(Capability.DotProductInputAll, Capability.DotProduct + 1)
# Whether each operand is signed.
_SIGNS: Final = {
    **dict.fromkeys([op.SDot, op.SDotAccSat], (True, True)),
    **dict.fromkeys([op.UDot, op.UDotAccSat], (False, False)),
    **dict.fromkeys([op.SUDot, op.SUDotAccSat], (True, False)),
}
_PACKED: Final = (PackedVectorFormat.PackedVectorFormat4x8Bit,)


def emulate_dot_products(module: Module, context: Context) -> bool:
    target = context.target
    had_mixed = ("float16" in target.missing or not target.has_extensions) and expand_mixed_dots(module)
    if "dot-product" not in target.missing or not any(each in _CAPABILITIES for each in module.capabilities):
        return had_mixed
    has_packed = PACKED_FEATURE in target.features
    replace_opcodes(module, _SIGNS, lambda code, dot: _expand(code, dot, has_packed))
    module.capabilities = [each for each in module.capabilities if each not in _CAPABILITIES]
    if has_packed:
        module.capabilities += [Capability.DotProduct, Capability.DotProductInput4x8BitPacked]
    else:
        module.extensions = [each for each in module.extensions if each != _EXTENSION]
    return True


def _expand(code: Code, dot: Instruction, has_packed: bool) -> Value:
    left, right, *accumulator = code.values(dot.operands)
    left_signed, right_signed = _SIGNS[dot.op]
    if has_packed and left.width * left.lanes == WORD_BITS and left.lanes != 2:
        total = _packed(left, right, left_signed, right_signed).signed.to(dot.type)
    else:
        total = (_lanes(left, dot.type, left_signed) * _lanes(right, dot.type, right_signed)).fold(op.IAdd)
    return _saturating_sum(total, accumulator[0], left_signed) if accumulator else total


def _packed(left: Value, right: Value, left_signed: bool, right_signed: bool) -> Value:
    code, word = left.code, left.code.type(U32)
    left, right = left.bitcast(word), right.bitcast(word)

    def times(bytes_: Operand) -> Value:
        opcode, result = (op.SDot, I32) if left_signed else (op.UDot, U32)
        return code.emit(opcode, result, left, bytes_, literals=_PACKED)

    if left_signed == right_signed:
        return times(right)
    # With its top bit flipped, an unsigned byte reads as a signed one that is 128 less.
    return times(right ^ 0x80808080) - times(0x80808080)


def _lanes(value: Value, scalar: Instruction, signed: bool) -> Value:
    """The lanes of a vector, or the bytes of a word, each as a `scalar`."""
    if value.lanes == 1:
        value = (value.splat(4) << [24, 16, 8, 0]).read_as(signed) >> 24
    return value.read_as(signed).to(value.code.type(scalar, value.lanes))


def _saturating_sum(a: Value, b: Value, signed: bool) -> Value:
    total = a + b
    if not signed:
        return select(total.unsigned < a, -1, total)
    is_falling, least = b.signed < 0, 1 << a.width - 1
    return select(is_falling != (total.signed < a), select(is_falling, a.like(least), least - 1), total)
