"""Bring a module down to the SPIR-V version that the target takes.

What an extension offers there gets the extension, what can be spelled another way is, and hints are
dropped. Anything else is refused. A module that is old enough keeps its version.

    %b = OpCopyLogical %Plain %a     =>     %x = OpCompositeExtract %float %a 0
                                            %b = OpCompositeConstruct %Plain %x
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis import memory
from spirvkit._internal.analysis.pointers import root_of
from spirvkit._internal.analysis.requirements import (
    Requirement,
    capability_requirement,
    extension_requirement,
    requirements,
    too_new,
)
from spirvkit._internal.analysis.uses import find
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.target import Target
from spirvkit._internal.context import Context
from spirvkit._internal.edit.memory_operands import expand_copy
from spirvkit._internal.edit.removal import remove_decorations
from spirvkit._internal.edit.rewriting import rewrite, rewrite_opcodes
from spirvkit._internal.edit.workgroup_size import lower_size_ids
from spirvkit._internal.ir import constants, images, types
from spirvkit._internal.ir.builder import Builder
from spirvkit._internal.ir.core import Function, Instruction, diagnose
from spirvkit._internal.ir.module import Module, is_interned
from spirvkit._internal.passes.legalize.composites import copy_logically, select_by_parts
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import effects, enums, grammar, op
from spirvkit._internal.spec.enums import (
    Capability,
    ImageOperands,
    LoopControl,
    MemoryModel,
    StorageClass,
)

_QUAD: Final = 4
_RESPELLED: Final = frozenset([op.CopyLogical, op.Select, op.CopyMemory])
_IMAGE_OPCODES: Final = images.ACCESSES | images.SPARSE_ACCESSES
_EXTENSIONS: Final = ImageOperands.SignExtend | ImageOperands.ZeroExtend
_MEMORY_MODEL: Final = (Capability.VulkanMemoryModel, Capability.VulkanMemoryModelDeviceScope)
_HINTS: Final = (enums.Decoration.NoSignedWrap, enums.Decoration.NoUnsignedWrap, enums.Decoration.UniformId)
_OWN_MEMORY: Final = (StorageClass.Function, StorageClass.Private)


def lower_version(module: Module, context: Context) -> bool:
    target = context.target
    version = target.spirv_version
    # Ids as the size of a workgroup need Vulkan 1.3, or WGSL.
    changed = version < grammar.V1_6 and lower_size_ids(module, only_fixed=target.is_text)
    if module.version <= version:
        return changed
    if module.version == grammar.V1_6:
        _test_for_helpers(module)
    module.version = version
    _drop_image_hints(module, version)
    if version < grammar.V1_5:
        _lower_to_1_4(module)
    if version < grammar.V1_4:
        rewrite_opcodes(module, _RESPELLED, _respell)
        _respell_constants(module)
        _drop_hints(module)
    if version < grammar.V1_3:
        _leave_vulkan_memory_model(module)
    if version < grammar.V1_1:
        module.preamble = [each for each in module.preamble if each.op != op.ModuleProcessed]
    run_passes("complete-interfaces", module, context)
    if target.has_extensions:
        for each in [*map(capability_requirement, module.capabilities), *requirements(module)]:
            _meet(module, target, each)
        for name in module.extensions:
            _meet(module, target, extension_requirement(name))
    return True


def _meet(module: Module, target: Target, need: Requirement) -> None:
    """Add the extension that offers what the version lacks, or refuse."""
    if need.version <= module.version or any(each in module.extensions for each in need.extensions):
        return
    if not need.extensions:
        raise UnsupportedError(too_new(need, target.name))
    module.require_extension(need.preferred_extension())


def _drop_image_hints(module: Module, version: int) -> None:
    """None of these bits has an operand. The texel's type says how to extend it where the bits do not."""
    unknown = ImageOperands.Nontemporal | (_EXTENSIONS if version < grammar.V1_4 else 0)
    for each in find(module, _IMAGE_OPCODES):
        mask = each.mask
        if mask & unknown & _EXTENSIONS:
            scalar = images.image_type_of(images.handle_of(each).type).scalar
            if scalar.op == op.TypeInt and scalar.signed != (mask & ImageOperands.SignExtend != 0):
                raise UnsupportedError(
                    diagnose(
                        "version-too-old",
                        each,
                        "before SPIR-V 1.4 a texel must have the signedness of its image",
                    )
                )
        if mask & unknown:
            each.literals = (mask & ~unknown,) if mask & ~unknown else ()


def _test_for_helpers(module: Module) -> None:
    """Before 1.6, the built-in does not notice a demotion."""
    if Capability.DemoteToHelperInvocation not in module.capabilities:
        return
    loads = {
        each
        for each in find(module, frozenset([op.Load]))
        if root_of(each.pointer).decoration_value(enums.Decoration.BuiltIn) == enums.BuiltIn.HelperInvocation
    }
    rewrite(module, loads, lambda builder, load: builder.emit(op.IsHelperInvocationEXT, load.type, []))


def _lower_to_1_4(module: Module) -> None:
    joined = {Capability.ShaderLayer: Capability.ShaderViewportIndexLayerEXT}
    joined[Capability.ShaderViewportIndex] = Capability.ShaderViewportIndexLayerEXT
    if any(each in joined for each in module.capabilities):
        module.require_extension("SPV_EXT_shader_viewport_index_layer")
    module.capabilities = list(dict.fromkeys([joined.get(each, each) for each in module.capabilities]))
    for each in find(module, frozenset([op.GroupNonUniformBroadcast])):
        *_, lane = each.operands
        if not _is_constant(lane):
            each.op = op.GroupNonUniformShuffle
            module.require(Capability.GroupNonUniformShuffle)
    rewrite_opcodes(module, frozenset([op.GroupNonUniformQuadBroadcast]), _broadcast_each)


def _broadcast_each(builder: Builder, broadcast: Instruction) -> Instruction | None:
    """In place of a computed index into a quad, take from all four invocations and choose."""
    scope, value, index = broadcast.operands
    if _is_constant(index):
        return None
    lanes = [builder.module.constant(index.type, lane) for lane in range(_QUAD)]
    chosen, *others = [builder.emit(broadcast.op, value.type, [scope, value, lane]) for lane in lanes]
    for lane, other in zip(lanes[1:], others, strict=True):
        chosen = select_by_parts(builder, builder.compare(op.IEqual, index, lane), other, chosen, broadcast)
    return chosen


def _is_constant(value: Instruction) -> bool:
    return effects.is_constant(value.op) or effects.is_spec_constant(value.op)


def _leave_vulkan_memory_model(module: Module) -> None:
    """rust-gpu declares it in every module. Without communication between invocations it says nothing."""
    has_matrices = any("Cooperative" in grammar.label("Capability", each) for each in module.capabilities)
    if module.memory_model != MemoryModel.Vulkan or has_matrices:
        return
    for function in module.functions:
        for each in function.instructions():
            if _depends_on_memory_model(each):
                return
    module.memory_model = MemoryModel.GLSL450
    module.capabilities = [each for each in module.capabilities if each not in _MEMORY_MODEL]
    module.extensions = [each for each in module.extensions if each != "SPV_KHR_vulkan_memory_model"]


def _depends_on_memory_model(instruction: Instruction) -> bool:
    if instruction.op in (op.Load, op.Store, op.CopyMemory):
        return not memory.is_plain_access(instruction)
    if instruction.op in _IMAGE_OPCODES:
        return instruction.mask & (ImageOperands.NonPrivateTexel | ImageOperands.VolatileTexel) != 0
    name = grammar.form(instruction.op).name
    return "Atomic" in name or "Barrier" in name


def _drop_hints(module: Module) -> None:
    """Those of SPIR-V 1.1 to 1.4."""
    values = [each for each in module.globals if not is_interned(each.op)]
    for function in module.functions:
        values += function.parameters + function.instructions()
        for block in function.blocks:
            if block.continue_target is not None:
                block.control = (block.control[0] & (LoopControl.Unroll | LoopControl.DontUnroll),)
    for each in values:
        if each.decorations:
            remove_decorations(each, _HINTS)
            if types.is_pointer(each.type) and each.type.storage_class in _OWN_MEMORY:
                each.undecorate(enums.Decoration.NonWritable)


def _respell_constants(module: Module) -> None:
    """Specialization constants get the code that instructions would, with each step a constant of its own."""
    newer = [
        each
        for each in module.globals
        if each.op == op.SpecConstantOp and each.wrapped_op in (op.Select, op.UConvert)
    ]
    for constant in newer:
        builder = Builder(module, Function(constant.type))
        respell = _respell if constant.wrapped_op == op.Select else _convert_as_signed
        if respell(builder, constant) is None:
            continue
        for step in builder.block.body:
            if step.op == op.CompositeConstruct:
                step.op = op.SpecConstantComposite
            else:
                step.become(op.SpecConstantOp, step.operands, (step.op, *step.literals))
        *steps, result = builder.block.body
        module.globals += steps
        constant.become(result.op, result.operands, result.literals)


def _convert_as_signed(builder: Builder, conversion: Instruction) -> Instruction:
    converted = builder.emit(op.SConvert, conversion.type, [conversion.operand])
    width = types.scalar_of(conversion.operand.type).width
    if width > types.scalar_of(conversion.type).width:
        return converted
    mask = constants.splat(builder.module, conversion.type, (1 << width) - 1)
    return builder.binary(op.BitwiseAnd, converted, mask)


def _respell(builder: Builder, instruction: Instruction) -> Instruction | None:
    if instruction.op == op.CopyMemory:
        return expand_copy(builder, instruction) if instruction.literals else None
    if instruction.op == op.CopyLogical:
        return copy_logically(builder, instruction.operand, instruction.type, instruction)
    condition, if_true, if_false = instruction.operands
    if instruction.type.op == op.TypeVector and condition.type.op == op.TypeVector:
        return None
    if instruction.type.op not in (op.TypeVector, op.TypeMatrix, op.TypeArray, op.TypeStruct):
        return None
    return select_by_parts(builder, condition, if_true, if_false, instruction)
