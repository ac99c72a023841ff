"""What each part of a module needs: a version of SPIR-V, a capability, an extension.

This one table serves to trim what nothing needs, to add what an older version needs, and to refuse.
Most of it comes from the grammar; the rules here are those that only the specification's prose gives.
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.base.diagnostics import Diagnostic
from spirvkit._internal.config.target import TARGETS
from spirvkit._internal.ir.core import Decoration, Instruction, diagnose
from spirvkit._internal.ir.images import ImageType
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, enums, grammar, op
from spirvkit._internal.spec.enums import Capability, Dim, ImageFormat
from spirvkit._internal.spec.opcode_set import OpcodeSet

STORAGE_BY_WIDTH: Final = {
    8: range(Capability.StorageBuffer8BitAccess, Capability.StoragePushConstant8 + 1),
    16: range(Capability.StorageBuffer16BitAccess, Capability.StorageInputOutput16 + 1),
}

# What numbers of 8 and of 16 bits need in each kind of block.
NARROW_STORAGE: Final = {
    enums.StorageClass.StorageBuffer: {
        8: Capability.StorageBuffer8BitAccess,
        16: Capability.StorageBuffer16BitAccess,
    },
    enums.StorageClass.Uniform: {
        8: Capability.UniformAndStorageBuffer8BitAccess,
        16: Capability.UniformAndStorageBuffer16BitAccess,
    },
    enums.StorageClass.PushConstant: {
        8: Capability.StoragePushConstant8,
        16: Capability.StoragePushConstant16,
    },
}
ARITHMETIC: Final = {
    (op.TypeInt, 8): Capability.Int8,
    (op.TypeInt, 16): Capability.Int16,
    (op.TypeInt, 64): Capability.Int64,
    (op.TypeFloat, 16): Capability.Float16,
    (op.TypeFloat, 64): Capability.Float64,
}


STORAGE_IMAGE_BY_DIM: Final = {
    Dim.Dim1D: Capability.Image1D,
    Dim.Rect: Capability.ImageRect,
    Dim.Buffer: Capability.ImageBuffer,
}
# The least version of each extension whose specification names one. The physical storage buffer extensions
# say 1.3 too, but Vulkan offers them from 1.0, and compilers use them there.
_EXTENSIONS_BY_VERSION: Final = {
    grammar.V1_1: "QCOM_subgroup_size",
    grammar.V1_2: "KHR_float_controls2",
    grammar.V1_3: """EXT_long_vector EXT_shader_subgroup_partitioned KHR_cooperative_matrix KHR_quad_control
        KHR_subgroup_rotate KHR_subgroup_uniform_control_flow KHR_vulkan_memory_model NV_cooperative_matrix
        NV_shader_sm_builtins NV_shader_subgroup_partitioned QCOM_cooperative_matrix_conversion""",
    grammar.V1_4: """AMDX_shader_enqueue EXT_mesh_shader EXT_opacity_micromap EXT_shader_invocation_reorder
        KHR_opacity_micromap KHR_ray_cull_mask KHR_ray_tracing KHR_ray_tracing_position_fetch
        KHR_workgroup_memory_explicit_layout NV_cluster_acceleration_structure NV_displacement_micromap
        NV_linear_swept_spheres NV_ray_tracing_motion_blur NV_shader_invocation_reorder QCOM_image_processing
        QCOM_image_processing2 QCOM_image_processing3""",
    grammar.V1_6: """ARM_cooperative_matrix_layouts NV_cooperative_matrix2 NV_cooperative_matrix_decode_vector
        NV_cooperative_vector NV_tensor_addressing""",
}
_EXTENSION_VERSIONS: Final = {
    "SPV_" + name: version for version, names in _EXTENSIONS_BY_VERSION.items() for name in names.split()
}
# Blocks of built-ins list these whether they are used or not, and only a use needs the capability.
_OPTIONAL_BUILT_INS: Final = (enums.BuiltIn.ClipDistance, enums.BuiltIn.CullDistance)


class Requirement:
    """`place` needs one of `capabilities`, and `version` (0 if none has it) or one of `extensions`.

    Unless it `is_certain`, the module may or may not need that: it can be neither trimmed nor demanded.
    """

    def __init__(
        self,
        name: str,
        place: Instruction | None,
        version: int,
        capabilities: tuple[int, ...],
        extensions: tuple[str, ...],
        is_certain: bool = True,
    ) -> None:
        self.name = name
        self.place = place
        self.version = version
        self.capabilities = capabilities
        self.extensions = extensions
        self.is_certain = is_certain

    def is_core_in(self, version: int) -> bool:
        return 0 < self.version <= version

    def preferred_extension(self) -> str:
        return min(self.extensions, key=lambda name: "_KHR_" not in name)


def requirements(module: Module) -> list[Requirement]:
    """Of the code and the declarations, each kind once, at the first place that has it.

    What any module may use, such as `OpLoad`, is left out.
    """
    return _Survey(module).found


def capability_requirement(capability: int) -> Requirement:
    known = grammar.operand_kind("Capability").enumerants.get(capability)
    if known is None:
        return Requirement(f"Capability {capability}", None, 0, (), ())
    return Requirement(f"Capability {known.name}", None, known.version, (), known.extensions)


def extension_requirement(name: str) -> Requirement:
    return Requirement(name, None, _EXTENSION_VERSIONS.get(name, grammar.V1_0), (), ())


def with_implied(capabilities: list[int]) -> list[int]:
    known = grammar.operand_kind("Capability").enumerants
    found = capabilities.copy()
    for capability in found:
        if capability in known:
            found.extend([each for each in known[capability].capabilities if each not in found])
    return found


class _Survey:
    def __init__(self, module: Module) -> None:
        self.found: list[Requirement] = []
        self._has_longs = any(each.op == op.TypeInt and each.width == 64 for each in module.globals)
        self._opcodes = OpcodeSet()
        self._decorations: set[int] = set()
        self._variants: set[object] = set()
        self._enumerants: set[tuple[str, int]] = set()
        self._scan(module.globals + module.preamble + module.epilogue)
        for function in module.functions:
            self._scan([function, *function.parameters])
            self._scan(function.instructions())
            for mode in function.execution_modes:
                self._enumerant("ExecutionMode", mode.kind, function)
                if mode.operands:
                    self._opcode(op.ExecutionModeId, function)
        for entry_point in module.entry_points:
            self._enumerant("ExecutionModel", entry_point.model, entry_point.function)
        if not module.entry_points:
            self._possibly(None, Capability.Linkage)
        for declaration in module.globals:
            self._declaration(declaration)

    def _scan(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            opcode = instruction.op
            if not self._opcodes.has(opcode):
                self._opcode(opcode, instruction)
            if instruction.literals and grammar.form(opcode).has_enumerants:
                self._literals(instruction)
            for decoration in instruction.decorations:
                self._decoration(decoration, instruction)

    def _possibly(self, place: Instruction | None, *capabilities: int) -> None:
        if capabilities:
            self.found.append(Requirement("", place, grammar.V1_0, capabilities, (), False))

    def _enumerant(self, kind: str, value: int, place: Instruction) -> None:
        if (kind, value) not in self._enumerants:
            self._enumerants.add((kind, value))
            for each in grammar.operand_kind(kind).selected(value):
                if each.capabilities or each.version != grammar.V1_0:
                    name = f"{kind} {each.name}"
                    is_certain = kind != "BuiltIn" or value not in _OPTIONAL_BUILT_INS
                    self.found.append(
                        Requirement(name, place, each.version, each.capabilities, each.extensions, is_certain)
                    )
                if "IdScope" in each.parameters:
                    self._possibly(place, Capability.GroupNonUniform)

    def _decoration(self, decoration: Decoration, place: Instruction) -> None:
        if decoration.kind not in self._decorations:
            self._decorations.add(decoration.kind)
            self._enumerant("Decoration", decoration.kind, place)
        if decoration.kind == enums.Decoration.BuiltIn:
            self._enumerant("BuiltIn", decoration.value, place)
        elif decoration.is_string or decoration.operands:
            self._opcode(op.DecorateString if decoration.is_string else op.DecorateId, place)

    def _opcode(self, opcode: int, place: Instruction) -> None:
        if self._opcodes.has(opcode):
            return
        self._opcodes.add(opcode)
        if opcode == op.DebugPrintf or effects.is_debug(opcode):
            self.found.append(
                Requirement("NonSemantic sets", place, grammar.V1_6, (), ("SPV_KHR_non_semantic_info",))
            )
            return
        form = grammar.form(opcode)
        # An instruction that a capability brings is as old as that capability.
        is_own = form.extensions or not form.capabilities or Capability.Addresses in form.capabilities
        version = form.version if is_own else grammar.V1_0
        if form.capabilities or version != grammar.V1_0:
            self.found.append(Requirement(form.name, place, version, form.capabilities, form.extensions))
        if form.has_scope:  # which may be the subgroup
            self._possibly(place, Capability.GroupNonUniform)
        if "Atomic" in form.name and self._has_longs:
            self._possibly(place, Capability.Int64Atomics)
        elif "Gather" in form.name:
            self._possibly(place, Capability.ImageGatherExtended)

    def _literals(self, place: Instruction) -> None:
        variant: object = (place.op, place.literals)
        if len(place.literals) == 1:  # as for every pointer and variable, and a number is quicker to hash
            variant = place.literals[0] * op.LIMIT + place.op
        if variant in self._variants:
            return
        self._variants.add(variant)
        if place.op == op.CopyMemory and len(place.operands) > 2:  # the scope may be of a second mask
            self._possibly(place, Capability.GroupNonUniform)
        for kind, value in zip(grammar.form(place.op).literal_kinds, place.literals, strict=False):
            if kind.enumerants:
                self._enumerant(kind.name, value, place)
            if kind.has_parameters or kind.encoding == grammar.STRING:
                break

    def _declaration(self, declaration: Instruction) -> None:
        opcode = declaration.op
        if opcode == op.TypeInt or opcode == op.TypeFloat:
            self._possibly(declaration, *STORAGE_BY_WIDTH.get(declaration.width, ()))
            if declaration.width == 64:
                needed = (ARITHMETIC[opcode, 64],)
                self.found.append(Requirement("a 64-bit number", declaration, grammar.V1_0, needed, ()))
            elif (opcode, declaration.width) in ARITHMETIC:  # a capability for storage may do instead
                self._possibly(declaration, ARITHMETIC[opcode, declaration.width])
        elif opcode == op.TypeImage:
            self._image(declaration, ImageType(declaration))
        elif opcode == op.UntypedVariableKHR or (
            opcode == op.Variable and declaration.type.pointee.op == op.TypeRuntimeArray
        ):
            self._possibly(declaration, Capability.RuntimeDescriptorArray)
        elif opcode == op.ExtInstImport and declaration.text.startswith(grammar.NON_SEMANTIC):
            self._opcode(op.DebugPrintf, declaration)

    def _image(self, place: Instruction, image: ImageType) -> None:
        is_cube_array = image.dim == Dim.Cube and image.is_arrayed
        if is_cube_array:
            self._possibly(place, Capability.SampledCubeArray)
        if image.is_sampled:
            return
        if image.dim in STORAGE_IMAGE_BY_DIM:
            self._possibly(place, STORAGE_IMAGE_BY_DIM[image.dim])
        if is_cube_array:
            self._possibly(place, Capability.ImageCubeArray)
        if image.is_multisampled:
            self._possibly(place, Capability.StorageImageMultisample, Capability.ImageMSArray)
        if image.format == ImageFormat.Unknown:
            if self._opcodes.has(op.ImageRead) or self._opcodes.has(op.ImageSparseRead):
                self._possibly(place, Capability.StorageImageReadWithoutFormat)
            if self._opcodes.has(op.ImageWrite):
                self._possibly(place, Capability.StorageImageWriteWithoutFormat)


def too_new(need: Requirement, lacker: str, remedy: str = "use") -> Diagnostic:
    oldest = next(each for each in TARGETS.values() if each.spirv_version >= need.version)
    fact = f"{lacker} has no {need.name}, which needs SPIR-V 1.{need.version >> 8 & 0xFF}"
    return diagnose("version-too-old", need.place, fact, f"{remedy} --target-env {oldest.name}")
