"""WebGPU's names for stages, features, storage formats and limits."""

from spirvkit._internal.base.errors import UsageError
from spirvkit._internal.base.hints import Final
from spirvkit._internal.spec.enums import ExecutionModel

STAGE_NAMES: Final = {
    ExecutionModel.Vertex: "vertex",
    ExecutionModel.Fragment: "fragment",
    ExecutionModel.GLCompute: "compute",
}
EMULATED_STAGES: Final = (
    *(ExecutionModel.TessellationControl, ExecutionModel.TessellationEvaluation, ExecutionModel.Geometry),
    *(ExecutionModel.TaskEXT, ExecutionModel.MeshEXT),
)
PACKED_FEATURE: Final = "packed_4x8_integer_dot_product"
LANGUAGE_FEATURES: Final = (
    "immediate_address_space",
    PACKED_FEATURE,
    "uniform_buffer_standard_layout",
)
# With them, the optional features of a WebGPU device that change what a shader may do.
FEATURES: Final = (
    *LANGUAGE_FEATURES,
    "clip-distances",
    "dual-source-blending",
    "primitive-index",
    "shader-f16",
    "subgroups",
    "texture-formats-tier1",
    "texture-formats-tier2",
)
ONLY_TINT: Final = (
    "tint"  # among the features that the user names, it says that naga will not read the module
)
SUBGROUP_SIZES: Final = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024)  # up to the largest workgroup
QUAD: Final = 4  # no device has smaller subgroups
LARGEST_SUBGROUP: Final = 128  # of a device, and of a ballot

# The image formats of SPIR-V that WebGPU can store to, and what it calls them.
STORAGE_FORMATS: Final[dict[str, str]] = {
    "Rgba8": "rgba8unorm",
    "Rgba8Snorm": "rgba8snorm",
    "Rgba8ui": "rgba8uint",
    "Rgba8i": "rgba8sint",
    "Rgba16f": "rgba16float",
    "Rgba16ui": "rgba16uint",
    "Rgba16i": "rgba16sint",
    "R32f": "r32float",
    "R32ui": "r32uint",
    "R32i": "r32sint",
    "Rg32f": "rg32float",
    "Rg32ui": "rg32uint",
    "Rg32i": "rg32sint",
    "Rgba32f": "rgba32float",
    "Rgba32ui": "rgba32uint",
    "Rgba32i": "rgba32sint",
}
TIER1_STORAGE_FORMATS: Final[dict[str, str]] = {
    "R8": "r8unorm",
    "R8Snorm": "r8snorm",
    "R8ui": "r8uint",
    "R8i": "r8sint",
    "Rg8": "rg8unorm",
    "Rg8Snorm": "rg8snorm",
    "Rg8ui": "rg8uint",
    "Rg8i": "rg8sint",
    "R16": "r16unorm",
    "R16Snorm": "r16snorm",
    "R16f": "r16float",
    "R16ui": "r16uint",
    "R16i": "r16sint",
    "Rg16": "rg16unorm",
    "Rg16Snorm": "rg16snorm",
    "Rg16f": "rg16float",
    "Rg16ui": "rg16uint",
    "Rg16i": "rg16sint",
    "Rgba16": "rgba16unorm",
    "Rgba16Snorm": "rgba16snorm",
    "Rgb10A2": "rgb10a2unorm",
    "Rgb10a2ui": "rgb10a2uint",
    "R11fG11fB10f": "rg11b10ufloat",
}
ALL_STORAGE_FORMATS: Final = STORAGE_FORMATS | TIER1_STORAGE_FORMATS

# What every WebGPU device has. A shader decides only some, but a host may well state them all.
DEFAULT_LIMITS: Final = {
    "maxTextureDimension1D": 8192,
    "maxTextureDimension2D": 8192,
    "maxTextureDimension3D": 2048,
    "maxTextureArrayLayers": 256,
    "maxBindGroups": 4,
    "maxBindGroupsPlusVertexBuffers": 24,
    "maxImmediateSize": 64,
    "maxBindingsPerBindGroup": 1000,
    "maxDynamicUniformBuffersPerPipelineLayout": 8,
    "maxDynamicStorageBuffersPerPipelineLayout": 4,
    "maxSampledTexturesPerShaderStage": 16,
    "maxSamplersPerShaderStage": 16,
    "maxStorageBuffersPerShaderStage": 8,
    "maxStorageBuffersInVertexStage": 8,
    "maxStorageBuffersInFragmentStage": 8,
    "maxStorageTexturesPerShaderStage": 4,
    "maxStorageTexturesInVertexStage": 4,
    "maxStorageTexturesInFragmentStage": 4,
    "maxUniformBuffersPerShaderStage": 12,
    "maxUniformBufferBindingSize": 65536,
    "maxStorageBufferBindingSize": 134217728,
    "minUniformBufferOffsetAlignment": 256,
    "minStorageBufferOffsetAlignment": 256,
    "maxVertexBuffers": 8,
    "maxBufferSize": 268435456,
    "maxVertexAttributes": 16,
    "maxVertexBufferArrayStride": 2048,
    "maxInterStageShaderVariables": 16,
    "maxColorAttachments": 8,
    "maxColorAttachmentBytesPerSample": 32,
    "maxComputeWorkgroupStorageSize": 16384,
    "maxComputeInvocationsPerWorkgroup": 256,
    "maxComputeWorkgroupSizeX": 256,
    "maxComputeWorkgroupSizeY": 256,
    "maxComputeWorkgroupSizeZ": 64,
    "maxComputeWorkgroupsPerDimension": 65535,
}


def check_limit(name: str, value: int) -> None:
    if name not in DEFAULT_LIMITS:
        import difflib

        (closest,) = difflib.get_close_matches(name, DEFAULT_LIMITS, 1, 0)
        raise UsageError(f"unknown WebGPU limit {name!r}; did you mean {closest}?")
    may_be_zero = name.endswith(("InVertexStage", "InFragmentStage"))  # as in compatibility mode
    if value < (0 if may_be_zero else 1):
        raise UsageError(f"the limit {name} must be positive, not {value}")


def check_feature(name: str) -> None:
    if name not in FEATURES and name != ONLY_TINT:
        raise UsageError(f"unknown WebGPU feature {name!r}: choose from {', '.join(FEATURES)}, {ONLY_TINT}")


def storage_format_named(name: str) -> str:
    """SPIR-V's name of a format, from GLSL's (`rgba8_snorm`), WebGPU's (`rgba8snorm`) or its own."""
    wanted = name.lower().replace("_", "")
    for spirv_name, webgpu_name in ALL_STORAGE_FORMATS.items():
        if wanted == spirv_name.lower() or wanted == webgpu_name:
            return spirv_name
    raise UsageError(f"unknown storage format {name!r}: choose from {', '.join(STORAGE_FORMATS).lower()}")
