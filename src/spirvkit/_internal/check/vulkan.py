"""What Vulkan lacks: OpenCL's and OpenGL's constructs, and whatever the module uses without declaring it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from spirvkit._internal.analysis.calls import globals_used
from spirvkit._internal.analysis.legality import is_nested_array
from spirvkit._internal.analysis.requirements import (
    ARITHMETIC,
    STORAGE_BY_WIDTH,
    Requirement,
    capability_requirement,
    extension_requirement,
    requirements,
    too_new,
    with_implied,
)
from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.check.stages import LIMITED_OPCODES, out_of_stage
from spirvkit._internal.config.target import Target
from spirvkit._internal.ir import constants, types
from spirvkit._internal.ir.core import Instruction, diagnose
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import families, grammar, op
from spirvkit._internal.spec.enums import Capability, Decoration, StorageClass

_FOR_VULKAN: Final = "compile the shader for Vulkan, as `glslang -V` does"
_OPENGL_CAPABILITIES: Final = (Capability.AtomicStorage, Capability.SampledRect)  # others imply these
_OPENGL_FEATURES: Final = frozenset(
    [
        *("ExecutionMode OriginLowerLeft", "ExecutionMode PixelCenterInteger", "BuiltIn VertexId"),
        *("Decoration GLSLShared", "Decoration GLSLPacked"),
    ]
)
_DESCRIPTORS: Final = (StorageClass.UniformConstant, StorageClass.Uniform, StorageClass.StorageBuffer)
_IN_WORKGROUPS: Final = {
    8: Capability.WorkgroupMemoryExplicitLayout8BitAccessKHR,
    16: Capability.WorkgroupMemoryExplicitLayout16BitAccessKHR,
}
_ONLY_MOVE: Final = (op.Load, op.CopyObject, op.UConvert, op.SConvert, op.FConvert)


def opencl_module(module: Module, target: Target) -> Iterator[Diagnostic]:
    if any(each in (Capability.Kernel, Capability.Addresses) for each in with_implied(module.capabilities)):
        message = "this is an OpenCL module, with the capability Kernel or Addresses, which Vulkan lacks"
        advice = "compile the kernels with clspv, or leave out --target-env"
        yield Diagnostic("opencl-module", message, advice)


def unlinked(module: Module, target: Target) -> Iterator[Diagnostic]:
    if Capability.Linkage in module.capabilities:
        message = "the module is a library or has imports, and Vulkan takes neither"
        yield Diagnostic("needs-linking", message, "finish it with `spirvkit link`")


def early_extensions(module: Module, target: Target) -> Iterator[Diagnostic]:
    """They are as the compiler wrote them, and drivers tend to take them."""
    for need in map(extension_requirement, module.extensions):
        if need.version > module.version:
            yield too_new(need, "the module's version", "compile it with")


def lacking_features(module: Module, target: Target) -> Iterator[Diagnostic]:
    declared = set(with_implied(module.capabilities))
    needs = [each for each in requirements(module) if each.is_certain]
    for each in _OPENGL_CAPABILITIES:
        if each in declared:
            yield Diagnostic("not-vulkan", f"Vulkan has no {capability_requirement(each).name}", _FOR_VULKAN)
    for need in needs:
        if need.name in _OPENGL_FEATURES:
            yield diagnose("not-vulkan", need.place, f"Vulkan has no {need.name}", _FOR_VULKAN)
        elif not need.capabilities:
            yield from _unavailable(module, need)
        elif declared.isdisjoint(need.capabilities) and not _is_of_amd_ballots(module, need):
            wanted = " or ".join([grammar.label("Capability", each) for each in need.capabilities])
            yield _undeclared(need, f"the capability {wanted}")
    for capability in module.capabilities:
        yield from _unavailable(module, capability_requirement(capability))
    # The needs tell which opcodes there are, and that usually saves a second sweep.
    opcodes = LIMITED_OPCODES.intersection([each.place.op for each in needs if each.place is not None])
    yield from out_of_stage(module, target, opcodes)


def _is_of_amd_ballots(module: Module, need: Requirement) -> bool:
    """That extension allows group operations, though the grammar does not say so."""
    return need.name.startswith("GroupOperation") and "SPV_AMD_shader_ballot" in module.extensions


def _unavailable(module: Module, need: Requirement) -> list[Diagnostic]:
    if need.is_core_in(module.version) or any(each in module.extensions for each in need.extensions):
        return []
    if need.extensions:
        return [_undeclared(need, "the extension " + " or ".join(need.extensions))]
    return [too_new(need, "the module's version", "compile it with")] if need.version else []


def _undeclared(need: Requirement, wanted: str) -> Diagnostic:
    message = f"{need.name} needs {wanted}, which the module does not declare"
    return diagnose("undeclared-feature", need.place, message, "--validate says whether the input did")


def undeclared_widths(module: Module, target: Target) -> Iterator[Diagnostic]:
    """With only a capability for storage, narrow numbers may be moved and converted, and nothing else."""
    if any(each.startswith("SPV_AMD_gpu_shader_") for each in module.extensions):
        return  # These allow them without a capability.
    declared = set(with_implied(module.capabilities))
    for scalar in module.globals:
        if not (scalar.op == op.TypeInt or constants.is_ieee(scalar)) or scalar.width not in STORAGE_BY_WIDTH:
            continue
        arithmetic = ARITHMETIC[scalar.op, scalar.width]
        if arithmetic in declared:
            continue
        storage = (*STORAGE_BY_WIDTH[scalar.width], _IN_WORKGROUPS[scalar.width])
        culprit = scalar if declared.isdisjoint(storage) else _first_computation(module, scalar)
        if culprit is not None:
            need = Requirement(f"this use of {scalar.width}-bit numbers", culprit, grammar.V1_0, (), ())
            yield _undeclared(need, f"the capability {grammar.label('Capability', arithmetic)}")


def _first_computation(module: Module, scalar: Instruction) -> Instruction | None:
    code = [each for function in module.functions for each in function.instructions()]
    results = [each for each in module.globals + code if types.scalar_of(each.type) is scalar]
    return next((each for each in results if each.op not in _ONLY_MOVE), None)


def unbindable_resources(module: Module, target: Target) -> Iterator[Diagnostic]:
    """The resources in use that no descriptor can feed."""
    suspects = {each: lack for each in module.globals if each.op == op.Variable and (lack := _lack(each))}
    if suspects:
        for entry_point in module.entry_points:
            for variable in globals_used(entry_point.function):
                if variable in suspects:
                    yield diagnose("not-vulkan", variable, f"Vulkan has no {suspects[variable]}", _FOR_VULKAN)


def _lack(variable: Instruction) -> str | None:
    if variable.storage_class not in _DESCRIPTORS or variable.has(Decoration.BuiltIn):
        return None
    held = types.without_arrays(variable.type.pointee)
    if variable.storage_class == StorageClass.UniformConstant:
        if held.op in families.BASIC_TYPES or held.op == op.TypeStruct:
            return "uniform outside a block"
    elif not (held.has(Decoration.Block) or held.has(Decoration.BufferBlock)):
        return "buffer that is not a Block"
    if is_nested_array(variable):
        return "array of arrays of descriptors"
    is_bound = variable.has(Decoration.Binding) and variable.has(Decoration.DescriptorSet)
    return None if is_bound else "resource without a set and a binding"
