"""Integer dot products, as plain arithmetic or as the two that WGSL can have.

dotPacked4x8EXT(a, b)     =>     ivec4 p = bytes(a) * bytes(b);  p.x + p.y + p.z + p.w
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.config.webgpu import PACKED_FEATURE
from spirvkit._internal.context import Context
from spirvkit._internal.edit.lanes import lanes_of, vector_of
from spirvkit._internal.edit.rewriting import rewrite_opcodes
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.legalize.numbers.missing import WORD_BITS, width_of, with_scalar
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
    rewrite_opcodes(module, frozenset(_SIGNS), lambda builder, dot: _expand(builder, dot, has_packed))
    module.capabilities = [each for each in module.capabilities if each not in _CAPABILITIES]
    if has_packed:
        module.capabilities += [Capability.DotProduct, Capability.DotProductInput4x8BitPacked]
    else:
        module.extensions = [each for each in module.extensions if each != _EXTENSION]
    return True


def _expand(builder: Builder, dot: Instruction, has_packed: bool) -> Instruction:
    left, right, *accumulator = dot.operands
    left_signed, right_signed = _SIGNS[dot.op]
    is_word_of_bytes = width_of(left) * types.lanes(left.type) == WORD_BITS and types.lanes(left.type) != 2
    if has_packed and is_word_of_bytes:
        total = _resized(builder, _packed(builder, left, right, left_signed, right_signed), dot.type, True)
    else:
        products = builder.binary(
            op.IMul,
            _lanes(builder, left, dot.type, left_signed),
            _lanes(builder, right, dot.type, right_signed),
        )
        total, *rest = lanes_of(builder, products)
        for each in rest:
            total = builder.binary(op.IAdd, total, each)
    return _saturating_sum(builder, total, accumulator[0], left_signed) if accumulator else total


def _packed(
    builder: Builder, left: Instruction, right: Instruction, left_signed: bool, right_signed: bool
) -> Instruction:
    module = builder.module
    left, right = builder.bitcast(left, module.uint_type()), builder.bitcast(right, module.uint_type())

    def times(bytes_: Instruction) -> Instruction:
        result_type = module.int_type(signed=left_signed)
        return builder.emit(op.SDot if left_signed else op.UDot, result_type, [left, bytes_], _PACKED)

    if left_signed == right_signed:
        return times(right)
    # With its top bit flipped, an unsigned byte reads as a signed one that is 128 less.
    offsets = module.uint(0x80808080)
    return builder.binary(op.ISub, times(builder.binary(op.BitwiseXor, right, offsets)), times(offsets))


def _lanes(builder: Builder, value: Instruction, scalar: Instruction, signed: bool) -> Instruction:
    """The lanes of a vector, or the bytes of a word, each as a `scalar`."""
    if value.type.op != op.TypeVector:
        spread = vector_of(builder, [value] * 4)
        counts = builder.module.vector_type(builder.module.uint_type(), 4)
        at_top = builder.binary(
            op.ShiftLeftLogical, spread, constants.from_lanes(builder.module, counts, [24, 16, 8, 0])
        )
        shift = op.ShiftRightArithmetic if signed else op.ShiftRightLogical
        value = builder.binary(shift, at_top, constants.splat(builder.module, counts, 24))
    return _resized(builder, value, scalar, signed)


def _resized(builder: Builder, value: Instruction, scalar: Instruction, signed: bool) -> Instruction:
    module = builder.module
    if width_of(value) != scalar.width:
        converted = with_scalar(module, value.type, scalar if signed else module.uint_type(scalar.width))
        value = builder.emit(op.SConvert if signed else op.UConvert, converted, [value])
    return builder.bitcast(value, with_scalar(module, value.type, scalar))


def _saturating_sum(builder: Builder, a: Instruction, b: Instruction, signed: bool) -> Instruction:
    module, width = builder.module, a.type.width
    total = builder.binary(op.IAdd, a, b)
    if not signed:
        return builder.select(builder.compare(op.ULessThan, total, a), module.constant(a.type, -1), total)
    is_falling = builder.compare(op.SLessThan, b, module.constant(a.type, 0))
    wraps = builder.compare(op.LogicalNotEqual, is_falling, builder.compare(op.SLessThan, total, a))
    least, most = module.constant(a.type, 1 << width - 1), module.constant(a.type, (1 << width - 1) - 1)
    return builder.select(wraps, builder.select(is_falling, least, most), total)
