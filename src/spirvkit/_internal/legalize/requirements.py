"""The extensions that a module needs at its version, now that this is older than it was."""

from __future__ import annotations

from typing import Final

from spirvkit._internal.errors import UnsupportedError
from spirvkit._internal.ir import types
from spirvkit._internal.ir.core import Instruction, describe
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, grammar, op
from spirvkit._internal.target import TARGETS, Target

# Extensions that themselves need a version, which the grammar does not say.
_EXTENSION_VERSIONS: Final = {
    "SPV_KHR_vulkan_memory_model": grammar.V1_3,
    "SPV_KHR_ray_tracing": grammar.V1_4,
    "SPV_EXT_mesh_shader": grammar.V1_4,
    "SPV_KHR_workgroup_memory_explicit_layout": grammar.V1_4,
    "SPV_EXT_shader_invocation_reorder": grammar.V1_4,
    "SPV_NV_shader_invocation_reorder": grammar.V1_4,
    "SPV_NV_cluster_acceleration_structure": grammar.V1_4,
    "SPV_NV_linear_swept_spheres": grammar.V1_4,
    "SPV_QCOM_cooperative_matrix_conversion": grammar.V1_3,
    "SPV_QCOM_image_processing": grammar.V1_4,
    "SPV_QCOM_image_processing2": grammar.V1_4,
}


def declare_requirements(module: Module, target: Target) -> None:
    """Add them, or refuse what no extension offers."""
    needs = _Needs(module, target)
    for capability in module.capabilities:
        needs.enumerant("Capability", capability, None)
    for each in module.globals + module.epilogue:
        needs.instruction(each)
    for function in module.functions:
        for mode in function.execution_modes:
            needs.enumerant("ExecutionMode", mode.kind, function)
            if mode.operands:
                needs.feature("execution mode that names a constant", grammar.V1_2, (), function)
        for each in [function, *function.parameters, *function.instructions()]:
            needs.instruction(each)
    for name in module.extensions:
        needs.feature(name, _EXTENSION_VERSIONS.get(name, 0), (), None)


class _Needs:
    def __init__(self, module: Module, target: Target) -> None:
        self._module = module
        self._target = target
        self._opcodes: set[int] = set()

    def instruction(self, instruction: Instruction) -> None:
        opcode = instruction.op
        if opcode not in self._opcodes:
            self._opcodes.add(opcode)
            self._opcode(opcode, instruction)
        if types.is_pointer(instruction):
            self.enumerant("StorageClass", instruction.storage_class, instruction)
        elif opcode == op.ExtInstImport and instruction.text.startswith(grammar.NON_SEMANTIC):
            self._opcode(op.DebugPrintf, instruction)
        for decoration in instruction.decorations:
            self.enumerant("Decoration", decoration.kind, instruction)
            if decoration.is_string or decoration.operands:
                self._opcode(op.DecorateString if decoration.is_string else op.DecorateId, instruction)

    def enumerant(self, kind: str, value: int, place: Instruction | None) -> None:
        known = grammar.operand_kind(kind).enumerants.get(value)
        if known is not None:
            self.feature(f"{kind} {known.name}", known.version, known.extensions, place)

    def feature(
        self, name: str, version: int, extensions: tuple[str, ...], place: Instruction | None
    ) -> None:
        module = self._module
        if version <= module.version or any(each in module.extensions for each in extensions):
            return
        if not extensions:
            oldest = min(
                [
                    (each.spirv_version, each.name)
                    for each in TARGETS.values()
                    if each.spirv_version >= version
                ]
            )
            where = "" if place is None else f"{describe(place)}: "
            raise UnsupportedError(
                f"{where}{self._target.name} has no {name}, which needs SPIR-V 1.{version >> 8 & 0xFF}; "
                f"use --target-env {oldest[1]}"
            )
        module.require_extension(([each for each in extensions if "_KHR_" in each] or list(extensions))[0])

    def _opcode(self, opcode: int, place: Instruction) -> None:
        if opcode == op.DebugPrintf or effects.is_debug(opcode):
            self.feature("NonSemantic sets", grammar.V1_6, ("SPV_KHR_non_semantic_info",), place)
            return
        form = grammar.form(opcode)
        # An instruction that a capability brings has what it needs from that.
        if form.extensions or not form.capabilities or enums.Capability.Addresses in form.capabilities:
            self.feature(form.name, form.version, form.extensions, place)
