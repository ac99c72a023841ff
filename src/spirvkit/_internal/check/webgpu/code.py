"""The instructions that WebGPU has, and the operands that its texture functions take."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.layout import is_address
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.webgpu.refusal import LEAVE_OUT, lack, needs_feature
from spirvkit._internal.config.target import Target
from spirvkit._internal.config.webgpu import LARGEST_SUBGROUP, PACKED_FEATURE, QUAD
from spirvkit._internal.ir import images, types
from spirvkit._internal.ir.core import Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Decoration, GroupOperation, ImageOperands
from spirvkit._internal.spec.families import ATOMICS, FLOAT_ATOMICS, SUBGROUP_MASKS, SUBGROUP_OPCODES

_REWRITTEN: Final = frozenset([op.ImageTexelPointer, op.ImageQueryLod])
_QUADS: Final = frozenset([op.GroupNonUniformQuadBroadcast, op.GroupNonUniformQuadSwap])
_BALLOTS: Final = frozenset(
    [op.SubgroupBallotKHR, *range(op.GroupNonUniformBallot, op.GroupNonUniformBallotFindMSB + 1)]
)
_PARTITIONED: Final = frozenset(
    range(GroupOperation.PartitionedReduceEXT, GroupOperation.PartitionedExclusiveScanEXT + 1)
)
_OPCODES: Final = frozenset(
    [
        *(op.Nop, op.Undef, op.FunctionCall, op.Variable, op.Load, op.Store, op.CopyMemory, op.CopyLogical),
        *(op.AssumeTrueKHR, op.ExpectKHR, op.IsHelperInvocationEXT, *SUBGROUP_OPCODES, *_REWRITTEN),
        *(op.AccessChain, op.InBoundsAccessChain, op.ArrayLength, op.SampledImage, op.Image, *images.USES),
        *(*families.COMPOSITE_OPERATIONS, *families.CONVERSIONS, op.QuantizeToF16, op.Bitcast),
        *(*families.ARITHMETIC, *families.EXTENDED_ARITHMETIC, *families.MATRIX_PRODUCTS),
        *(op.OuterProduct, op.Dot, op.Any, op.All, op.IsNan, op.IsInf, *families.DERIVATIVES),
        *(*families.LOGIC, *families.INTEGER_COMPARISONS, *families.FLOAT_COMPARISONS),
        *(*families.BITWISE, *families.BIT_FIELDS, op.BitReverse, op.BitCount),
        *(*families.BARRIERS, *ATOMICS, *FLOAT_ATOMICS),
        *(op.Phi, *families.CORE_TERMINATORS, op.TerminateInvocation, op.DemoteToHelperInvocation),
        *[each for each in families.GLSL_FUNCTIONS if each not in families.INTERPOLATIONS],
    ]
)
_ON_ADDRESSES: Final = frozenset(
    [op.PtrAccessChain, op.InBoundsPtrAccessChain, op.ConvertUToPtr, op.ConvertPtrToU]
)
_CONSTRUCTS: Final = {
    op.GlslInterpolateAtCentroid: ("interpolation functions", "declare the input as centroid"),
    op.GlslInterpolateAtSample: ("interpolation functions", "declare the input as per-sample"),
    op.GlslInterpolateAtOffset: ("interpolation functions", "step along the input's derivatives"),
}
_IMAGE_OPERANDS: Final = {
    op.ImageSampleImplicitLod: ImageOperands.ConstOffset | ImageOperands.Bias,
    op.ImageSampleExplicitLod: ImageOperands.ConstOffset | ImageOperands.Lod | ImageOperands.Grad,
    op.ImageSampleDrefImplicitLod: ImageOperands.ConstOffset,
    op.ImageSampleDrefExplicitLod: ImageOperands.ConstOffset | ImageOperands.Lod,
    op.ImageGather: ImageOperands.ConstOffset,
    op.ImageDrefGather: ImageOperands.ConstOffset,
    op.ImageFetch: ImageOperands.Lod | ImageOperands.Sample,
}


def lacking_instructions(module: Module, target: Target) -> Iterator[Diagnostic]:
    known = _OPCODES | {op.SDot, op.UDot} if PACKED_FEATURE in target.features else _OPCODES
    for function in module.functions:
        if not function.blocks:
            yield lack("imported-function", function, "imported functions", "link the module that defines it")
        for each in function.instructions():
            if each.op not in known and not _concerns_address(each):
                yield _lack_of(each)
            elif each.type.op == op.TypeFloat and each.type.width > 32:
                yield lack("number-width", each, "64-bit floats", "compute in 32 bits")
            elif (
                each.op == op.ImageTexelPointer
                and images.ImageType(each.pointer.type.pointee).is_multisampled
            ):
                remedy = "keep the counters in a storage buffer"
                yield lack("instruction", each, "atomics on multisampled images", remedy)


def _concerns_address(instruction: Instruction) -> bool:
    is_step_or_cast = instruction.op in _ON_ADDRESSES
    return is_step_or_cast and (is_address(instruction.type) or is_address(instruction.operands[0].type))


def lacking_subgroups(module: Module, target: Target) -> Iterator[Diagnostic]:
    operations = find(module, SUBGROUP_OPCODES)
    for each in [each for each in operations if not _PARTITIONED.isdisjoint(each.literals)][:1]:
        yield lack("instruction", each, "partitioned subgroup operations", "loop over the parts")
    if not target.has_subgroups:
        for each in operations[:1]:
            yield lack("subgroups", each, "subgroup operations by default", needs_feature("subgroups"))
    elif 0 < target.subgroup_size < QUAD:
        for each in find(module, _QUADS)[:1]:
            construct = f"quads in subgroups of {target.subgroup_size}"
            yield lack("subgroups", each, construct, "pass a larger --subgroup-size, or none")
    elif target.subgroup_size > LARGEST_SUBGROUP:
        masks = [
            each for each in module.variables() if each.decoration_value(Decoration.BuiltIn) in SUBGROUP_MASKS
        ]
        for each in [*find(module, _BALLOTS), *masks][:1]:
            construct = f"ballots or masks in subgroups of {target.subgroup_size}"
            yield lack("subgroups", each, construct, f"pass a --subgroup-size of at most {LARGEST_SUBGROUP}")


def left_in_image_code(module: Module, target: Target) -> Iterator[Diagnostic]:
    for each in find(module, images.ACCESSES | _REWRITTEN):
        if each.op in _REWRITTEN:
            yield _lack_of(each)
            continue
        surplus = each.mask & ~_IMAGE_OPERANDS.get(each.op, 0)
        if surplus:
            yield lacking_operand(each, surplus)
        scalars = [types.scalar_of(operand.type) for operand in each.operands]
        if any(scalar.op == op.TypeFloat and scalar.width != 32 for scalar in scalars):
            yield lack("number-width", each, "16-bit operands of texture functions", "convert them to float")


def lacking_operand(access: Instruction, mask: int) -> Diagnostic:
    """About the lowest bit of the mask."""
    bit = mask & -mask
    what = "gather" if access.op in images.GATHERS else grammar.form(access.op).name
    if bit == ImageOperands.Lod or bit == ImageOperands.Bias:
        return lack("image-operand", access, f"{what} at a chosen level", "bind a view of that level")
    return lack("image-operand", access, f"{what} with {grammar.label('ImageOperands', bit)}", LEAVE_OUT)


def _lack_of(instruction: Instruction) -> Diagnostic:
    name = instruction.set_name or grammar.form(instruction.op).name
    if "CooperativeMatrix" in name:
        return lack("instruction", instruction, "cooperative matrices", LEAVE_OUT)
    return lack("instruction", instruction, *_CONSTRUCTS.get(instruction.op, (name, LEAVE_OUT)))
