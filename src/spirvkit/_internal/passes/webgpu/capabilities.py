"""Declare what a lowered module uses, in place of what its source did.

OpCapability Int64                              =>     OpCapability Shader
OpExtension "SPV_KHR_vulkan_memory_model"
"""

from __future__ import annotations

from typing import Final

from spirvkit._internal.analysis.uses import find
from spirvkit._internal.config.webgpu import PACKED_FEATURE
from spirvkit._internal.context import Context
from spirvkit._internal.ir.module import Module
from spirvkit._internal.passes.registry import run_passes
from spirvkit._internal.spec import grammar, op
from spirvkit._internal.spec.enums import AddressingModel, Capability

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


def declare_capabilities(module: Module, context: Context) -> bool:
    features = context.target.features
    module.version = grammar.V1_3
    module.addressing_model = AddressingModel.Logical
    module.extensions = []
    optional = [each for feature in sorted(set(features)) for each in _FEATURE_CAPABILITIES.get(feature, ())]
    module.capabilities = [*_CAPABILITIES, *optional]
    run_passes("trim-capabilities", module, context)
    if find(module, frozenset([op.SDot, op.UDot])):
        module.extensions = ["SPV_KHR_integer_dot_product"]
    return True
