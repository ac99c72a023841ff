"""The product's Vulkan binding, with the few names added that only scenes use."""

from spirvkit._internal.device.vulkan import registry
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope, barrier
from spirvkit._internal.device.vulkan.resources import create_buffer

__all__ = ["Device", "Scope", "barrier", "constant", "create", "create_buffer", "vk"]

registry.STRUCTS["ImageBlit"] = (
    None,
    "srcSubresource:ImageSubresourceLayers srcOffsets:Offset3D[2] "
    "dstSubresource:ImageSubresourceLayers dstOffsets:Offset3D[2]",
)
registry.COMMANDS |= {
    "CmdBindIndexBuffer": ("", "address u64 u64 i32"),
    "CmdBlitImage": ("", "address u64 i32 u64 i32 u32 *ImageBlit i32"),
    "CmdDrawIndexed": ("", "address u32 u32 u32 i32 u32"),
    "CmdDrawIndexedIndirect": ("", "address u64 u64 u32 u32"),
    "CmdDrawIndirect": ("", "address u64 u64 u32 u32"),
    "CmdDrawMeshTasksIndirectEXT": ("", "address u64 u64 u32 u32"),
}
registry.CONSTANTS |= {
    "BLEND_FACTOR_ONE": 1,
    "BLEND_FACTOR_ONE_MINUS_SRC_ALPHA": 7,
    "BUFFER_USAGE_INDEX_BUFFER_BIT": 0x40,
    "BUFFER_USAGE_INDIRECT_BUFFER_BIT": 0x100,
    "CULL_MODE_BACK": 2,
    "CULL_MODE_FRONT": 1,
    "CULL_MODE_NONE": 0,
    "INDEX_TYPE_UINT32": 1,
    "PRIMITIVE_TOPOLOGY_LINE_STRIP": 2,
    "PRIMITIVE_TOPOLOGY_LINE_STRIP_WITH_ADJACENCY": 7,
    "PRIMITIVE_TOPOLOGY_TRIANGLE_FAN": 5,
    "PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP": 4,
    "PRIMITIVE_TOPOLOGY_TRIANGLE_STRIP_WITH_ADJACENCY": 9,
    "SAMPLE_COUNT_1_BIT": 1,
    "SHADER_STAGE_ALL": 0x7FFFFFFF,
}


def constant(prefix, word):
    """Such as that of "PRIMITIVE_TOPOLOGY" and "point-list"."""
    return getattr(vk, f"{prefix}_{word.upper().replace('-', '_')}")


def create(scope, kind, **members):
    """An object of a kind such as "Sampler", from the members of its create info."""
    info = getattr(vk, f"{kind}CreateInfo")(**members)
    return scope.create(getattr(vk, f"Create{kind}"), getattr(vk, f"Destroy{kind}"), info)
