"""Remove the capabilities and extensions that the module provably does not need.

Only those listed here are judged: the ones whose every use shows in the grammar or in a rule below.
Many others permit things that no instruction spells out, such as a dynamic index, and so they stay.
A type that is declared counts as used, so run `dce` first.

    OpCapability Shader
    OpCapability Int8           =>     OpCapability Shader
    (no 8-bit type)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.context import Context
from spirvkit._internal.ir.core import Decoration, Instruction
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import effects, grammar, op
from spirvkit._internal.spec.enums import Capability, Dim, ImageFormat
from spirvkit._internal.spec.enums import Decoration as DecorationKind

_STORAGE_BY_WIDTH: Final = {
    8: range(Capability.StorageBuffer8BitAccess, Capability.StoragePushConstant8 + 1),
    16: range(Capability.StorageBuffer16BitAccess, Capability.StorageInputOutput16 + 1),
}
_ARITHMETIC: Final = {
    (op.TypeInt, 8): Capability.Int8,
    (op.TypeInt, 16): Capability.Int16,
    (op.TypeInt, 64): Capability.Int64,
    (op.TypeFloat, 16): Capability.Float16,
    (op.TypeFloat, 64): Capability.Float64,
}
_STORAGE_IMAGE_BY_DIM: Final = {
    Dim.Dim1D: Capability.Image1D,
    Dim.Rect: Capability.ImageRect,
    Dim.Buffer: Capability.ImageBuffer,
}
_JUDGED: Final = frozenset(
    [
        *_ARITHMETIC.values(),
        *_STORAGE_BY_WIDTH[8],
        *_STORAGE_BY_WIDTH[16],
        *_STORAGE_IMAGE_BY_DIM.values(),
        *range(Capability.GroupNonUniform, Capability.GroupNonUniformQuad + 1),
        *(Capability.Sampled1D, Capability.SampledRect, Capability.SampledBuffer, Capability.InputAttachment),
        *(Capability.SampledCubeArray, Capability.ImageCubeArray, Capability.StorageImageExtendedFormats),
        *(Capability.StorageImageMultisample, Capability.ImageMSArray),
        *(Capability.StorageImageReadWithoutFormat, Capability.StorageImageWriteWithoutFormat),
        *(Capability.ImageQuery, Capability.ImageGatherExtended, Capability.MinLod),
        *(Capability.SparseResidency, Capability.DerivativeControl, Capability.InterpolationFunction),
        *(Capability.ClipDistance, Capability.CullDistance, Capability.DrawParameters),
        *(Capability.Geometry, Capability.Tessellation, Capability.MultiView, Capability.DeviceGroup),
        *(Capability.SampleRateShading, Capability.StencilExportEXT, Capability.FragmentShadingRateKHR),
        *(Capability.DemoteToHelperInvocation, Capability.ShaderClockKHR, Capability.RayQueryKHR),
        *(Capability.Int64Atomics, Capability.Linkage),
        *(Capability.ShaderNonUniform, Capability.RuntimeDescriptorArray),
    ]
)
_JUDGED_EXTENSIONS: Final = frozenset(
    [
        *("SPV_KHR_8bit_storage", "SPV_KHR_16bit_storage", "SPV_KHR_storage_buffer_storage_class"),
        *("SPV_KHR_shader_draw_parameters", "SPV_KHR_multiview", "SPV_KHR_device_group"),
        *("SPV_KHR_shader_clock", "SPV_KHR_ray_query", "SPV_KHR_fragment_shading_rate"),
        *("SPV_KHR_no_integer_wrap_decoration", "SPV_KHR_terminate_invocation", "SPV_KHR_non_semantic_info"),
        *("SPV_EXT_descriptor_indexing", "SPV_EXT_shader_stencil_export"),
        "SPV_EXT_demote_to_helper_invocation",
        *("SPV_GOOGLE_decorate_string", "SPV_GOOGLE_hlsl_functionality1", "SPV_GOOGLE_user_type"),
    ]
)


def trim_capabilities(module: Module, context: Context) -> bool:
    """Remove capabilities and extensions that nothing needs."""
    if _JUDGED.isdisjoint(module.capabilities) and _JUDGED_EXTENSIONS.isdisjoint(module.extensions):
        return False
    known = grammar.operand_kind("Capability").enumerants
    if any(capability not in known for capability in module.capabilities):
        return False
    needs = _Needs(module)

    capabilities = [each for each in module.capabilities if needs.keeps(each)]
    provided = _with_implied(capabilities)
    for capability in _with_implied(module.capabilities):  # one that went may have stood for another
        if capability not in provided and needs.keeps(capability):
            capabilities.append(capability)
            provided = _with_implied(capabilities)
    for capability in provided:
        needs.note_origin(known[capability].version, known[capability].extensions)
    extensions = [
        each for each in module.extensions if each not in _JUDGED_EXTENSIONS or each in needs.extensions
    ]
    changed = capabilities != module.capabilities or extensions != module.extensions
    module.capabilities = capabilities
    module.extensions = extensions
    return changed


def _with_implied(capabilities: list[int]) -> list[int]:
    known = grammar.operand_kind("Capability").enumerants
    found = capabilities.copy()
    for capability in found:
        found.extend([each for each in known[capability].capabilities if each not in found])
    return found


class _Needs:
    """Where the grammar offers a choice of capabilities or extensions, all of them count as needed."""

    def __init__(self, module: Module) -> None:
        self.version = module.version
        self.capabilities: set[int] = set()
        self.extensions: set[str] = set()
        self.opcodes: set[int] = set()
        self.variants: set[tuple[int, tuple[int, ...]]] = set()

        self._scan(module.globals + module.preamble + module.epilogue)
        for function in module.functions:
            self._scan([function, *function.parameters, *function.instructions()])
            for mode in function.execution_modes:
                self._note_value("ExecutionMode", mode.kind)
        for entry_point in module.entry_points:
            self._note_value("ExecutionModel", entry_point.model)
        if not module.entry_points:
            self.capabilities.add(Capability.Linkage)
        for declaration in module.globals:
            self._note_declaration(declaration)
        for opcode in self.opcodes:
            self._note_opcode(opcode)
        for opcode, literals in self.variants:
            self._note_literals(opcode, literals)

    def keeps(self, capability: int) -> bool:
        return capability not in _JUDGED or capability in self.capabilities

    def note_origin(self, core_version: int, extensions: tuple[str, ...]) -> None:
        if not 0 < core_version <= self.version:
            self.extensions.update(extensions)

    def _scan(self, instructions: list[Instruction]) -> None:
        for instruction in instructions:
            opcode = instruction.op
            self.opcodes.add(opcode)
            if instruction.literals and opcode != op.CompositeExtract and opcode != op.Constant:
                self.variants.add((opcode, instruction.literals))
            for decoration in instruction.decorations:
                self._note_decoration(decoration)

    def _note_value(self, kind: str, value: int) -> None:
        self._note_enumerants(grammar.operand_kind(kind), value)

    def _note_enumerants(self, kind: grammar.OperandKind, value: int) -> None:
        for enumerant in kind.selected(value):
            self.capabilities.update(enumerant.capabilities)
            self.note_origin(enumerant.version, enumerant.extensions)

    def _note_decoration(self, decoration: Decoration) -> None:
        self._note_value("Decoration", decoration.kind)
        if decoration.kind == DecorationKind.BuiltIn:
            self._note_value("BuiltIn", decoration.value)
        elif decoration.is_string:
            self.opcodes.add(op.DecorateString)
        elif decoration.operands:
            self.opcodes.add(op.DecorateId)

    def _note_opcode(self, opcode: int) -> None:
        form = grammar.form(opcode)
        self.capabilities.update(form.capabilities)
        self.note_origin(form.version, form.extensions)
        if any(slot.kind.name == "IdScope" for slot in form.slots):  # which may be the subgroup
            self.capabilities.add(Capability.GroupNonUniform)
        if "Atomic" in form.name and Capability.Int64 in self.capabilities:
            self.capabilities.add(Capability.Int64Atomics)
        elif "Gather" in form.name:
            self.capabilities.add(Capability.ImageGatherExtended)
        elif effects.is_debug(opcode) or opcode == op.DebugPrintf:
            self._note_non_semantic()

    def _note_non_semantic(self) -> None:
        self.note_origin(grammar.V1_6, ("SPV_KHR_non_semantic_info",))

    def _note_literals(self, opcode: int, literals: tuple[int, ...]) -> None:
        kinds = [slot.kind for slot in grammar.form(opcode).slots if slot.kind.encoding != grammar.ID]
        for kind, value in zip(kinds, literals, strict=False):
            if kind.enumerants:
                self._note_enumerants(kind, value)
            if kind.has_parameters or kind.encoding == grammar.STRING:
                break

    def _note_declaration(self, declaration: Instruction) -> None:
        opcode = declaration.op
        if opcode == op.TypeInt or opcode == op.TypeFloat:
            self.capabilities.update(_STORAGE_BY_WIDTH.get(declaration.width, ()))
            if (opcode, declaration.width) in _ARITHMETIC:
                self.capabilities.add(_ARITHMETIC[opcode, declaration.width])
        elif opcode == op.TypeImage:
            self._note_image(declaration)
        elif opcode == op.UntypedVariableKHR or (
            opcode == op.Variable and declaration.type.pointee.op == op.TypeRuntimeArray
        ):
            self.capabilities.add(Capability.RuntimeDescriptorArray)
        elif opcode == op.ExtInstImport and declaration.text.startswith(grammar.NON_SEMANTIC):
            self._note_non_semantic()

    def _note_image(self, image: Instruction) -> None:
        dim, _, arrayed, multisampled, sampled, texel_format, *_ = image.literals
        if dim == Dim.Cube and arrayed:
            self.capabilities.add(Capability.SampledCubeArray)
        if sampled == 1:
            return
        if dim in _STORAGE_IMAGE_BY_DIM:
            self.capabilities.add(_STORAGE_IMAGE_BY_DIM[dim])
        if dim == Dim.Cube and arrayed:
            self.capabilities.add(Capability.ImageCubeArray)
        if multisampled:
            self.capabilities.update((Capability.StorageImageMultisample, Capability.ImageMSArray))
        if texel_format == ImageFormat.Unknown:
            if op.ImageRead in self.opcodes or op.ImageSparseRead in self.opcodes:
                self.capabilities.add(Capability.StorageImageReadWithoutFormat)
            if op.ImageWrite in self.opcodes:
                self.capabilities.add(Capability.StorageImageWriteWithoutFormat)
