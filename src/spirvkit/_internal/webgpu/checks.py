"""Refuse what no rewrite can give WebGPU, and declare the capabilities of what is left.

`check_stages` comes before the rewrites, and `check_types` after them, since they remove some types.

    OpEntryPoint Geometry %main "main"     =>     error: WebGPU has no Geometry stage; ...
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.calls import reachable_functions
from spirvkit._internal.context import Context
from spirvkit._internal.contract import define
from spirvkit._internal.diagnostics import Diagnostic
from spirvkit._internal.edit.rewriting import find
from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.core import Function, Instruction
from spirvkit._internal.ir.module import EntryPoint, Module
from spirvkit._internal.legalize.facts import LEGAL_LAYOUT, TARGET_VERSION
from spirvkit._internal.legalize.numbers.dot_products import PACKED_FEATURE
from spirvkit._internal.optimize.cleanup.trim_capabilities import trim_capabilities
from spirvkit._internal.optimize.values.specialize import refuse_empty_arrays
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import (
    AddressingModel,
    Capability,
    Decoration,
    Dim,
    ExecutionModel,
    StorageClass,
)
from spirvkit._internal.webgpu.arithmetic.subgroups import SUBGROUP_OPCODES
from spirvkit._internal.webgpu.facts import (
    DEPTH_TYPES,
    DIRECT_RESOURCES,
    EXPRESSIBLE,
    FLOAT_SAMPLING,
    NO_ATTACHMENTS,
    NO_TEXEL_BUFFERS,
    NOTHING_UNUSED,
    ONLY_SEMANTICS,
    PLAIN_ANNOTATIONS,
    TYPED_STORAGE_IMAGES,
    WEBGPU_SHAPES,
    WEBGPU_TYPES,
)
from spirvkit._internal.webgpu.memory.memory_model import ATOMICS, FLOAT_ATOMICS
from spirvkit._internal.webgpu.refusal import Obstacles, first_use, needs_feature, refusal
from spirvkit._internal.webgpu.resources.bindings import STAGE_NAMES

_OPCODES: Final = frozenset(
    [
        *(op.Nop, op.Undef, op.FunctionCall, op.Variable, op.Load, op.Store, op.CopyMemory, op.CopyLogical),
        *(op.AssumeTrueKHR, op.ExpectKHR),
        *(op.AccessChain, op.InBoundsAccessChain, op.ArrayLength, op.SampledImage, op.Image, *images.USES),
        *range(op.VectorExtractDynamic, op.Transpose + 1),
        *(*range(op.ConvertFToU, op.QuantizeToF16 + 1), op.Bitcast),
        *range(op.SNegate, op.IsInf + 1),
        *range(op.LogicalEqual, op.FwidthCoarse + 1),
        *(op.ControlBarrier, op.MemoryBarrier, *ATOMICS, *FLOAT_ATOMICS),
        *(op.Phi, *range(op.Branch, op.Unreachable + 1), op.TerminateInvocation, op.DemoteToHelperInvocation),
        *range(op.GlslRound, op.GlslFindUMsb + 1),
        *range(op.GlslNMin, op.GlslNClamp + 1),
    ]
)
_DECLARATIONS: Final = frozenset(
    [
        *(op.String, op.ExtInstImport, op.Undef, op.Variable),
        *(*range(op.TypeVoid, op.TypeStruct + 1), op.TypePointer, op.TypeFunction),
        *range(op.ConstantTrue, op.ConstantComposite + 1),
        *range(op.ConstantNull, op.SpecConstantOp + 1),
    ]
)
_MOST_LANES: Final = 4
_LEAVE_OUT: Final = "build a variant of the shader without it"
_CONSTRUCTS: Final = {
    op.ImageTexelPointer: ("atomics on multisampled images", "keep the counters in a storage buffer"),
    op.IsHelperInvocationEXT: ("test for helper invocations", "keep a flag of your own"),
    op.GlslInterpolateAtCentroid: ("interpolation functions", "declare the input as centroid"),
    op.GlslInterpolateAtSample: ("interpolation functions", "declare the input as per-sample"),
    op.GlslInterpolateAtOffset: ("interpolation functions", "step along the input's derivatives"),
}
_STORAGE_CLASSES: Final = (
    *(StorageClass.UniformConstant, StorageClass.Input, StorageClass.Uniform, StorageClass.Output),
    *(StorageClass.Workgroup, StorageClass.Private, StorageClass.Function, StorageClass.PushConstant),
    *(StorageClass.Image, StorageClass.StorageBuffer),
)
_CAPABILITIES: Final = (
    *(Capability.Shader, Capability.ImageQuery, Capability.DerivativeControl, Capability.SampleRateShading),
    *(Capability.Sampled1D, Capability.Image1D, Capability.SampledCubeArray),
    Capability.StorageImageExtendedFormats,
)
_FEATURE_CAPABILITIES: Final[dict[str, tuple[int, ...]]] = {
    "clip-distances": (Capability.ClipDistance,),
    "primitive-index": (Capability.Geometry,),
    PACKED_FEATURE: (Capability.DotProduct, Capability.DotProductInput4x8BitPacked),
    "shader-f16": (
        Capability.Float16,
        Capability.StorageBuffer16BitAccess,
        Capability.UniformAndStorageBuffer16BitAccess,
    ),
    "subgroups": (
        *range(Capability.GroupNonUniform, Capability.GroupNonUniformShuffleRelative + 1),
        Capability.GroupNonUniformQuad,
    ),
}


@define(
    "webgpu-check-stages",
    "Refuse the stages and instructions that WebGPU lacks",
    requires=[
        ONLY_SEMANTICS,
        DIRECT_RESOURCES,
        NOTHING_UNUSED,
        NO_TEXEL_BUFFERS,
        NO_ATTACHMENTS,
        FLOAT_SAMPLING,
    ],
    provides=[EXPRESSIBLE],
)
def check_stages(module: Module, context: Context) -> bool:
    if not module.entry_points:
        raise UnsupportedError(
            Diagnostic("no-entry-point", "WebGPU has no module without an entry point", "link it with one")
        )
    with Obstacles() as obstacles:
        for entry_point in module.entry_points:
            with obstacles.noted():
                _check_stage(entry_point)
        for each in module.globals:
            if each.op in (op.TypePointer, op.TypeImage, op.TypeVector) or each.decorations:
                with obstacles.noted():
                    _check_declaration(module, each)
        for function in module.functions:
            _check_code(function, context, obstacles)
    if not module.is_shader:
        message = "WebGPU has no OpenCL modules, and this one has the capability Kernel"
        raise UnsupportedError(Diagnostic("opencl-module", message, "compile the kernels with clspv"))
    for each in module.globals:  # last, since an instruction says more about the place
        if each.op not in _DECLARATIONS:
            raise refusal("instruction", first_use(module, each), grammar.form(each.op).name, _LEAVE_OUT)
    return False


def _check_stage(entry_point: EntryPoint) -> None:
    if entry_point.model not in STAGE_NAMES:
        stage = grammar.label("ExecutionModel", entry_point.model)
        raise refusal(
            "stage", entry_point.function, f"{stage} stage", "do its work in a compute or vertex shader"
        )
    if entry_point.model == ExecutionModel.GLCompute:
        _check_compute(entry_point.function)


def _check_code(function: Function, context: Context, obstacles: Obstacles) -> None:
    if not function.blocks:
        obstacles.add(
            refusal("imported-function", function, "imported functions", "link the module that defines it")
        )
    for each in function.instructions():
        if each.op not in _OPCODES and not _is_optional(each, context.options.features):
            obstacles.add(_lack_of(each))
        elif each.type.op == op.TypeFloat and each.type.width > 32:
            obstacles.add(refusal("number-width", each, "64-bit floats", "compute in 32 bits"))


def _check_compute(kernel: Function) -> None:
    for function in reachable_functions([kernel]):
        for each in function.instructions():
            if op.DPdx <= each.op <= op.FwidthCoarse or each.op in images.IMPLICIT_LEVELS:
                raise refusal(
                    "compute-derivative",
                    each,
                    "derivatives in compute shaders",
                    "compute them, or give the level",
                )


def _check_declaration(module: Module, declared: Instruction) -> None:
    if declared.op == op.TypePointer and declared.storage_class not in _STORAGE_CLASSES:
        if declared.storage_class == StorageClass.PhysicalStorageBuffer:
            raise refusal(
                "buffer-address",
                first_use(module, declared),
                "buffer addresses",
                "bind the buffer, and pass an index",
            )
        name = grammar.label("StorageClass", declared.storage_class)
        raise refusal(
            "storage-class", first_use(module, declared), f"storage class {name}", "use a storage buffer"
        )
    if declared.op == op.TypeImage and images.ImageType(declared).dim > Dim.Cube:
        raise refusal("image-kind", first_use(module, declared), "images of this kind", "use a 2D texture")
    if any(each.kind == Decoration.PerVertexKHR for each in declared.decorations):
        remedy = "pass each corner's value in a flat input of its own"
        raise refusal("per-vertex-input", first_use(module, declared), "per-vertex fragment inputs", remedy)
    if types.lanes(declared) > _MOST_LANES:
        raise refusal(
            "wide-vector", first_use(module, declared), "vectors of more than 4 lanes", "use an array"
        )


def _is_optional(instruction: Instruction, features: tuple[str, ...]) -> bool:
    if instruction.op in (op.SDot, op.UDot):
        return PACKED_FEATURE in features
    return instruction.op in SUBGROUP_OPCODES and "subgroups" in features


def _lack_of(instruction: Instruction) -> UnsupportedError:
    if instruction.op in SUBGROUP_OPCODES:
        return refusal("subgroups", instruction, "subgroup operations by default", needs_feature("subgroups"))
    name = instruction.set_name or grammar.form(instruction.op).name
    if "CooperativeMatrix" in name:
        return refusal("instruction", instruction, "cooperative matrices", _LEAVE_OUT)
    return refusal("instruction", instruction, *_CONSTRUCTS.get(instruction.op, (name, _LEAVE_OUT)))


@define(
    "webgpu-check-types",
    "Refuse the types that WebGPU lacks, and declare capabilities",
    requires=[
        TARGET_VERSION,
        PLAIN_ANNOTATIONS,
        DEPTH_TYPES,
        TYPED_STORAGE_IMAGES,
        WEBGPU_SHAPES,
        LEGAL_LAYOUT,
    ],
    provides=[WEBGPU_TYPES],
)
def check_types(module: Module, context: Context) -> bool:
    features = context.options.features
    refuse_empty_arrays(module)
    for each in module.globals:
        if effects.is_type(each.op):
            _check_type(module, each, features)
    module.version = grammar.V1_3
    module.addressing_model = AddressingModel.Logical
    module.extensions = []
    optional = [each for feature in sorted(set(features)) for each in _FEATURE_CAPABILITIES.get(feature, ())]
    module.capabilities = [*_CAPABILITIES, *optional]
    trim_capabilities(module, context)
    if find(module, frozenset([op.SDot, op.UDot])):
        module.extensions = ["SPV_KHR_integer_dot_product"]
    return True


def _check_type(module: Module, declared: Instruction, features: tuple[str, ...]) -> None:
    if declared.op == op.TypeInt or declared.op == op.TypeFloat:
        if constants.is_ieee(declared) and declared.width == 16:
            if "shader-f16" not in features:
                raise refusal(
                    "shader-f16",
                    first_use(module, declared),
                    "16-bit floats by default",
                    needs_feature("shader-f16"),
                )
        elif declared.width != 32:
            kind = "integers" if declared.op == op.TypeInt else "floats"
            raise refusal(
                "number-width",
                first_use(module, declared),
                f"{declared.width}-bit {kind}",
                "compute in 32 bits",
            )
    elif declared.op == op.TypeStruct and not declared.operands:
        raise refusal(
            "empty-struct", first_use(module, declared), "empty structs", "give the struct a member"
        )
    elif declared.op == op.TypeImage:
        image = images.ImageType(declared)
        if image.is_multisampled and image.is_arrayed:
            raise refusal(
                "image-kind",
                first_use(module, declared),
                "multisampled texture arrays",
                "bind each layer by itself",
            )
