"""What the benchmarks ask about a module: its size, and which measurements it counts for."""

from array import array

import spirvkit
from spirvkit.passes import enums, op

PORTABLE_CAPABILITIES = {
    *("Matrix", "Shader", "ImageQuery", "DerivativeControl", "SampleRateShading", "Sampled1D", "Image1D"),
    *("SampledCubeArray", "ImageCubeArray", "StorageImageExtendedFormats", "ImageGatherExtended"),
    *("StorageImageReadWithoutFormat", "StorageImageWriteWithoutFormat"),
    *("UniformBufferArrayDynamicIndexing", "SampledImageArrayDynamicIndexing"),
    *("StorageBufferArrayDynamicIndexing", "StorageImageArrayDynamicIndexing"),
    *("VulkanMemoryModel", "VulkanMemoryModelDeviceScope", "DemoteToHelperInvocation", "DrawParameters"),
    *("ShaderNonUniform", "SampledImageArrayNonUniformIndexing"),
}
WEBGPU_STAGES = {"vertex", "fragment", "compute"}
VERIFIED_STAGES = WEBGPU_STAGES | {
    "geometry",
    "tessellation-control",
    "tessellation-evaluation",
    "task",
    "mesh",
}
# The keywords of Options with which shaders go to WebGPU: for any device, and when porting an engine.
PORTABLE = {"storage_format": "rgba8"}
FITTING = PORTABLE | {"fit_limits": True, "array_size": 4}
PORTING = FITTING | {
    "features": ("shader-f16", "subgroups", "clip-distances", "dual-source-blending", "primitive-index")
}
_HEADER_WORDS = 5


def instructions(spirv):
    """The position in words, the opcode and the operands of each."""
    words, position = array("I", spirv), _HEADER_WORDS
    while position < len(words):
        length, opcode = divmod(words[position], 1 << 16)
        yield position, opcode, words[position + 1 : position + length]
        position += max(length, 1)


def instruction_count(spirv):
    return sum(1 for _ in instructions(spirv))


def function_instruction_count(spirv):
    count, is_inside = 0, False
    for _, opcode, _ in instructions(spirv):
        is_inside = is_inside or opcode == op.Function
        count += is_inside
        is_inside = is_inside and opcode != op.FunctionEnd
    return count


def capabilities(spirv):
    return {operands[0] for _, opcode, operands in instructions(spirv) if opcode == op.Capability}


def stages(spirv):
    """Empty for a module that spirvkit does not read."""
    try:
        return {each.stage for each in spirvkit.reflect(spirv).entry_points}
    except spirvkit.InvalidModuleError:
        return set()


def is_portable(spirv):
    """With only the stages and capabilities that WebGPU could be expected to serve."""
    return (
        capabilities(spirv) <= {getattr(enums.Capability, each) for each in PORTABLE_CAPABILITIES}
        and set() < stages(spirv) <= WEBGPU_STAGES
        and all(each.count is not None for each in spirvkit.reflect(spirv).descriptors)
        and all(opcode != op.ImageTexelPointer for _, opcode, _ in instructions(spirv))
    )


def counts_for_porting(spirv):
    """Of WebGPU's stages, without cooperative matrices."""
    beyond = {enums.Capability.CooperativeMatrixKHR, enums.Capability.CooperativeMatrixNV}
    return set() < stages(spirv) <= WEBGPU_STAGES and not capabilities(spirv) & beyond


def stage_pairs(paths):
    """Files such as sky.vert.spv and sky.frag.spv."""
    partners = {each: each.with_name(each.name.replace(".vert.", ".frag.")) for each in paths}
    return [(path, partner) for path, partner in partners.items() if partner != path and partner in partners]
