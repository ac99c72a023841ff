"""Remove the capabilities and extensions that the module provably does not need.

Only those listed here are judged: the ones whose every use shows in `analysis/requirements.py`.
Many others permit things that no instruction spells out, such as a dynamic index, and so they stay.
A type that is declared counts as used, so run `dce` first.

    OpCapability Shader
    OpCapability Int8           =>     OpCapability Shader
    (no 8-bit type)
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.requirements import (
    ARITHMETIC,
    STORAGE_BY_WIDTH,
    STORAGE_IMAGE_BY_DIM,
    capability_requirement,
    requirements,
    with_implied,
)
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.spec import grammar
from spirvkit._internal.spec.enums import Capability

_JUDGED: Final = frozenset(
    [
        *ARITHMETIC.values(),
        *STORAGE_BY_WIDTH[8],
        *STORAGE_BY_WIDTH[16],
        *STORAGE_IMAGE_BY_DIM.values(),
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
    if _JUDGED.isdisjoint(module.capabilities) and _JUDGED_EXTENSIONS.isdisjoint(module.extensions):
        return False
    known = grammar.operand_kind("Capability").enumerants
    if any(capability not in known for capability in module.capabilities):
        return False
    needs = requirements(module)
    # Where there is a choice of capabilities or extensions, all of them count as needed.
    asked_for = {capability for each in needs for capability in each.capabilities}
    kept = [each for each in with_implied(module.capabilities) if each in asked_for or each not in _JUDGED]
    capabilities = [each for each in module.capabilities if each in kept]
    provided = with_implied(capabilities)
    for capability in kept:  # one that went may have stood for another
        if capability not in provided:
            capabilities.append(capability)
            provided = with_implied(capabilities)
    if module.extensions:
        needs += [capability_requirement(each) for each in provided]
    needed = {name for each in needs if not each.is_core_in(module.version) for name in each.extensions}
    extensions = [each for each in module.extensions if each not in _JUDGED_EXTENSIONS or each in needed]
    changed = capabilities != module.capabilities or extensions != module.extensions
    module.capabilities = capabilities
    module.extensions = extensions
    return changed
