"""Opening a Vulkan device with every shader feature that it has, and owning objects on it."""

import ctypes
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, TypeVar

from spirvkit._internal.base.errors import VerifyError
from spirvkit._internal.device.devices import NO_DRIVER, choose_device
from spirvkit._internal.device.failures import CannotRunError, DriverFailedError
from spirvkit._internal.device.vulkan import registry
from spirvkit._internal.device.vulkan.api import vk

_VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
_PORTABILITY = "VK_KHR_portability_enumeration"
_OLDEST_MINOR, _NEWEST_MINOR = 2, 4
_LEAST_ALLOCATION = 1 << 16

_CORE_FEATURES = [
    (2, vk.PhysicalDeviceVulkan11Features),
    (2, vk.PhysicalDeviceVulkan12Features),
    (3, vk.PhysicalDeviceVulkan13Features),
    (4, vk.PhysicalDeviceVulkan14Features),
]
_EXTENSION_FEATURES = {
    "VK_EXT_fragment_shader_interlock": vk.PhysicalDeviceFragmentShaderInterlockFeaturesEXT,
    "VK_EXT_mesh_shader": vk.PhysicalDeviceMeshShaderFeaturesEXT,
    "VK_EXT_robustness2": vk.PhysicalDeviceRobustness2FeaturesKHR,
    "VK_EXT_shader_atomic_float": vk.PhysicalDeviceShaderAtomicFloatFeaturesEXT,
    "VK_EXT_shader_atomic_float2": vk.PhysicalDeviceShaderAtomicFloat2FeaturesEXT,
    "VK_EXT_shader_image_atomic_int64": vk.PhysicalDeviceShaderImageAtomicInt64FeaturesEXT,
    "VK_EXT_shader_replicated_composites": vk.PhysicalDeviceShaderReplicatedCompositesFeaturesEXT,
    "VK_EXT_shader_stencil_export": None,
    "VK_EXT_shader_subgroup_ballot": None,
    "VK_EXT_shader_subgroup_vote": None,
    "VK_EXT_shader_viewport_index_layer": None,
    "VK_GOOGLE_decorate_string": None,
    "VK_GOOGLE_hlsl_functionality1": None,
    "VK_GOOGLE_user_type": None,
    "VK_KHR_acceleration_structure": vk.PhysicalDeviceAccelerationStructureFeaturesKHR,
    "VK_KHR_compute_shader_derivatives": vk.PhysicalDeviceComputeShaderDerivativesFeaturesKHR,
    "VK_KHR_cooperative_matrix": vk.PhysicalDeviceCooperativeMatrixFeaturesKHR,
    "VK_KHR_deferred_host_operations": None,
    "VK_KHR_fragment_shader_barycentric": vk.PhysicalDeviceFragmentShaderBarycentricFeaturesKHR,
    "VK_KHR_fragment_shading_rate": vk.PhysicalDeviceFragmentShadingRateFeaturesKHR,
    "VK_KHR_pipeline_executable_properties": vk.PhysicalDevicePipelineExecutablePropertiesFeaturesKHR,
    "VK_KHR_portability_subset": vk.PhysicalDevicePortabilitySubsetFeaturesKHR,
    "VK_KHR_ray_query": vk.PhysicalDeviceRayQueryFeaturesKHR,
    "VK_KHR_ray_tracing_pipeline": vk.PhysicalDeviceRayTracingPipelineFeaturesKHR,  # often declared idly
    "VK_KHR_ray_tracing_position_fetch": vk.PhysicalDeviceRayTracingPositionFetchFeaturesKHR,
    "VK_KHR_shader_fma": vk.PhysicalDeviceShaderFmaFeaturesKHR,
    "VK_KHR_shader_maximal_reconvergence": vk.PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR,
    "VK_KHR_shader_non_semantic_info": None,
    "VK_KHR_shader_quad_control": vk.PhysicalDeviceShaderQuadControlFeaturesKHR,
    "VK_KHR_shader_relaxed_extended_instruction": (
        vk.PhysicalDeviceShaderRelaxedExtendedInstructionFeaturesKHR
    ),
    "VK_KHR_workgroup_memory_explicit_layout": vk.PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR,
}
_Reused = TypeVar("_Reused")
_Callback = ctypes.CFUNCTYPE(ctypes.c_uint32, ctypes.c_uint32, ctypes.c_uint32, *[ctypes.c_void_p] * 2)


def _minor(version: int) -> int:
    return version >> 12 & 0x3FF


def _true_members(structure: Any) -> set[str]:
    return {name for name, _ in structure._fields_ if getattr(structure, name) == 1}


def _name(physical: int) -> str:
    driver = vk.PhysicalDeviceVulkan12Properties()
    both = vk.PhysicalDeviceProperties2(pNext=driver)
    vk.GetPhysicalDeviceProperties2(physical, both)
    parts = (both.properties.deviceName, driver.driverName, driver.driverInfo)
    return "{}, {} {}".format(*(part.decode(errors="replace") for part in parts))


def _properties(physical: int) -> Any:
    properties = vk.PhysicalDeviceProperties()
    vk.GetPhysicalDeviceProperties(physical, properties)
    return properties


class Memory(NamedTuple):
    handle: int
    mapped: int  # where the host finds it, or 0


class Device:
    def __init__(self, wanted: str | None, validate: bool) -> None:
        self.messages: list[str] = []
        self._callback = _Callback(self._on_message)
        self._create_instance(validate)
        candidates = [
            physical
            for physical in vk.enumerate(vk.EnumeratePhysicalDevices, ctypes.c_void_p, vk.instance)
            if _minor(_properties(physical).apiVersion) >= _OLDEST_MINOR
        ]
        candidates.sort(key=lambda physical: _properties(physical).deviceType == vk.PHYSICAL_DEVICE_TYPE_CPU)
        self.physical = candidates[choose_device([_name(each) for each in candidates], wanted)]
        self.name = _name(self.physical)
        properties = _properties(self.physical)
        self.limits, self.is_cpu = properties.limits, properties.deviceType == vk.PHYSICAL_DEVICE_TYPE_CPU
        self._memory = vk.PhysicalDeviceMemoryProperties()
        vk.GetPhysicalDeviceMemoryProperties(self.physical, self._memory)
        families = vk.enumerate(
            vk.GetPhysicalDeviceQueueFamilyProperties, vk.QueueFamilyProperties, self.physical
        )
        both = vk.QUEUE_GRAPHICS_BIT | vk.QUEUE_COMPUTE_BIT
        usable = [index for index, family in enumerate(families) if family.queueFlags & both == both]
        if not usable:
            raise VerifyError(f"{self.name} cannot both draw and compute; pick another device")
        self.family = usable[0]
        self.handle, self._enabled = self._create_device()
        self.queue = ctypes.c_void_p()
        vk.GetDeviceQueue(self.handle, self.family, 0, self.queue)
        # On a GPU, making and freeing these takes far longer than a run.
        self.spare: defaultdict[object, list[Any]] = defaultdict(list)

    def _create_instance(self, validate: bool) -> None:
        offered = vk.enumerate(vk.EnumerateInstanceExtensionProperties, vk.ExtensionProperties, None)
        portable = any(each.extensionName.decode() == _PORTABILITY for each in offered)
        info = vk.InstanceCreateInfo(
            flags=vk.INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR if portable else 0,
            pApplicationInfo=vk.ApplicationInfo(apiVersion=1 << 22 | _NEWEST_MINOR << 12),
            ppEnabledLayerNames=[_VALIDATION_LAYER] * validate,
            ppEnabledExtensionNames=[_PORTABILITY] * portable + ["VK_EXT_debug_utils"] * validate,
        )
        instance = ctypes.c_void_p()
        try:
            vk.CreateInstance(info, None, instance)
        except DriverFailedError as error:
            missing_layer = "LAYER_NOT_PRESENT" in str(error)
            advice = "install the validation layer, on the library path" if missing_layer else NO_DRIVER
            raise VerifyError(f"Vulkan did not start ({error}): {advice}") from None
        vk.instance = instance.value
        if validate:
            messenger = vk.DebugUtilsMessengerCreateInfoEXT(
                messageSeverity=vk.DEBUG_UTILS_MESSAGE_SEVERITY_INFO_BIT_EXT
                | vk.DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT
                | vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
                messageType=vk.DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
                pfnUserCallback=ctypes.cast(self._callback, ctypes.c_void_p),
            )
            vk.CreateDebugUtilsMessengerEXT(vk.instance, messenger, None, ctypes.c_uint64())

    def _on_message(self, _severity: int, _types: int, address: int, _user: int) -> int:
        data = vk.DebugUtilsMessengerCallbackDataEXT.from_address(address)
        name = ctypes.string_at(data.pMessageIdName) if data.pMessageIdName else b""
        self.messages.append((name + b": " + ctypes.string_at(data.pMessage)).decode(errors="replace"))
        return 0

    def _create_device(self) -> tuple[int | None, set[str]]:
        """The device, and the names of the versions, extensions, features and properties that it has."""
        minor = min(_minor(_properties(self.physical).apiVersion), _NEWEST_MINOR)
        offered = vk.enumerate(
            vk.EnumerateDeviceExtensionProperties, vk.ExtensionProperties, self.physical, None
        )
        extensions = sorted({each.extensionName.decode() for each in offered} & _EXTENSION_FEATURES.keys())
        kinds = [kind for since, kind in _CORE_FEATURES if since <= minor]
        kinds += filter(None, (_EXTENSION_FEATURES[name] for name in extensions))
        chain = [None]
        for kind in kinds:
            chain.append(kind(pNext=chain[-1]))
        features = vk.PhysicalDeviceFeatures2(pNext=chain[-1])
        vk.GetPhysicalDeviceFeatures2(self.physical, features)
        info = vk.DeviceCreateInfo(
            pNext=features,
            pQueueCreateInfos=[
                vk.DeviceQueueCreateInfo(queueFamilyIndex=self.family, pQueuePriorities=[1.0])
            ],
            ppEnabledExtensionNames=extensions,
        )
        handle = ctypes.c_void_p()
        vk.CreateDevice(self.physical, info, None, handle)
        float_controls = vk.PhysicalDeviceVulkan12Properties()
        vk.GetPhysicalDeviceProperties2(self.physical, vk.PhysicalDeviceProperties2(pNext=float_controls))
        enabled = {*extensions, *(f"VK_VERSION_1_{each}" for each in range(minor + 1))}
        return handle.value, enabled.union(
            *map(_true_members, [features.features, float_controls, *chain[1:]])
        )

    def has(self, feature: str) -> bool:
        return feature in self._enabled

    def require_capability(self, capability: str) -> None:
        enablers = registry.CAPABILITIES.get(capability)
        if enablers is not None and self._enabled.isdisjoint(enablers.split()):
            raise CannotRunError(f"the capability {capability} is not enabled on the device")

    def require_limit(self, limit: str, needed: int) -> None:
        if needed > getattr(self.limits, limit):
            raise CannotRunError(
                f"the device's {limit} is {getattr(self.limits, limit)}, and {needed} is needed"
            )

    def memory_type(self, allowed: int, flags: int) -> int:
        for index in range(self._memory.memoryTypeCount):
            if allowed >> index & 1 and self._memory.memoryTypes[index].propertyFlags & flags == flags:
                return index
        raise CannotRunError("the device has no suitable memory type")

    def new_memory(self, memory_type: int, size: int, is_mapped: bool, has_address: bool) -> Memory:
        more = (
            vk.MemoryAllocateFlagsInfo(flags=vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT) if has_address else None
        )
        info = vk.MemoryAllocateInfo(pNext=more, allocationSize=size, memoryTypeIndex=memory_type)
        memory, mapped = ctypes.c_uint64(), ctypes.c_void_p()
        vk.AllocateMemory(self.handle, info, None, memory)
        if is_mapped:
            vk.MapMemory(self.handle, memory.value, 0, size, 0, mapped)
        return Memory(memory.value, mapped.value or 0)

    def new_commands(self) -> int:
        flags = vk.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool, commands = ctypes.c_uint64(), ctypes.c_void_p()
        vk.CreateCommandPool(
            self.handle, vk.CommandPoolCreateInfo(flags=flags, queueFamilyIndex=self.family), None, pool
        )
        info = vk.CommandBufferAllocateInfo(commandPool=pool.value, commandBufferCount=1)
        vk.AllocateCommandBuffers(self.handle, info, commands)
        return commands.value or 0


class Scope(ExitStack):
    """Owns Vulkan objects, and destroys them in reverse order when it closes."""

    def __init__(self, device: Device) -> None:
        super().__init__()
        self.device = device

    def create(self, create: Callable[..., None], destroy: Callable[..., None], *arguments: Any) -> int:
        handle = ctypes.c_uint64()
        create(self.device.handle, *arguments, None, handle)
        self.callback(destroy, self.device.handle, handle.value, None)
        return handle.value

    def borrow(self, kind: object, make: Callable[[], _Reused]) -> _Reused:
        """An object that goes back to the device when this closes, for the next that wants its kind."""
        spare = self.device.spare[kind]
        borrowed: _Reused = spare.pop() if spare else make()
        self.callback(spare.append, borrowed)
        return borrowed

    def begin_commands(self) -> int:
        commands = self.borrow("commands", self.device.new_commands)
        vk.ResetCommandBuffer(commands, 0)  # An error may have cut its last recording short.
        vk.BeginCommandBuffer(commands, vk.CommandBufferBeginInfo())
        return commands

    def run_commands(self, commands: int) -> None:
        """And wait until all that they write can be read."""
        barrier(commands)
        vk.EndCommandBuffer(commands)
        vk.QueueSubmit(self.device.queue, 1, vk.SubmitInfo(pCommandBuffers=[commands]), 0)
        vk.QueueWaitIdle(self.device.queue)

    def allocate(self, requirements: Any, flags: int, has_address: bool = False) -> Memory:
        """Its contents are undefined."""
        index = self.device.memory_type(requirements.memoryTypeBits, flags)
        size = max(1 << (requirements.size - 1).bit_length(), _LEAST_ALLOCATION)
        kind = (index, size, bool(flags & vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT), has_address)
        return self.borrow(kind, lambda: self.device.new_memory(*kind))


def barrier(commands: int) -> None:
    """Make every write so far visible to all that follows, the host included."""
    everything = vk.MemoryBarrier(
        srcAccessMask=vk.ACCESS_MEMORY_WRITE_BIT,
        dstAccessMask=vk.ACCESS_MEMORY_READ_BIT | vk.ACCESS_MEMORY_WRITE_BIT | vk.ACCESS_HOST_READ_BIT,
    )
    stages = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
    later = stages | vk.PIPELINE_STAGE_HOST_BIT
    vk.CmdPipelineBarrier(commands, stages, later, 0, 1, everything, 0, None, 0, None)
