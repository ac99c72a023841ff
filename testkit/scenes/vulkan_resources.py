"""A scene's buffers, images, samplers and descriptor sets on Vulkan. Images stay in the general layout."""

import ctypes
from functools import cache
from typing import NamedTuple

from testkit.scenes.description import Buffer, Image, Sampled, Sampler
from testkit.scenes.vulkan_api import barrier, constant, create, create_buffer, vk

GENERAL = vk.IMAGE_LAYOUT_GENERAL
FORMATS = {
    "rgba8unorm": vk.FORMAT_R8G8B8A8_UNORM,
    "rgba16float": vk.FORMAT_R16G16B16A16_SFLOAT,
    "r32uint": vk.FORMAT_R32_UINT,
    "depth32float": vk.FORMAT_D32_SFLOAT,
}
_ANY_BUFFER = (
    vk.BUFFER_USAGE_UNIFORM_BUFFER_BIT
    | vk.BUFFER_USAGE_STORAGE_BUFFER_BIT
    | vk.BUFFER_USAGE_VERTEX_BUFFER_BIT
    | vk.BUFFER_USAGE_INDEX_BUFFER_BIT
    | vk.BUFFER_USAGE_INDIRECT_BUFFER_BIT
)
_ANY_IMAGE = vk.IMAGE_USAGE_SAMPLED_BIT | vk.IMAGE_USAGE_TRANSFER_SRC_BIT | vk.IMAGE_USAGE_TRANSFER_DST_BIT


class BoundSet(NamedTuple):
    handle: int
    layout: int


class Resources:
    """Makes each when it is first asked for. What fills it is recorded in `uploads`."""

    def __init__(self, scope, uploads):
        self._scope, self._uploads = scope, uploads
        self.buffer, self.image = cache(self._buffer), cache(self._image)
        self.sampler, self.descriptor_set = cache(self._sampler), cache(self._descriptor_set)

    def view(self, image, levels):
        return create(
            self._scope,
            "ImageView",
            image=self.image(image),
            viewType=vk.IMAGE_VIEW_TYPE_2D_ARRAY if image.layers else vk.IMAGE_VIEW_TYPE_2D,
            format=FORMATS[image.format],
            subresourceRange=_first_levels(image, levels),
        )

    def fill_levels(self, commands, image):
        handle = self.image(image)
        for level in range(1, image.levels):
            blit = vk.ImageBlit(srcSubresource=_level(image, level - 1), dstSubresource=_level(image, level))
            blit.srcOffsets[1], blit.dstOffsets[1] = _corner(image, level - 1), _corner(image, level)
            vk.CmdBlitImage(commands, handle, GENERAL, handle, GENERAL, 1, blit, vk.FILTER_LINEAR)
            barrier(commands)

    def read_back(self, commands, image):
        """What gives its texels, of four bytes each, once the commands have run."""
        blank = bytes(4 * image.size[0] * image.size[1] * (image.layers or 1))
        buffer, read = create_buffer(self._scope, blank, vk.BUFFER_USAGE_TRANSFER_DST_BIT)
        vk.CmdCopyImageToBuffer(commands, self.image(image), GENERAL, buffer, 1, _copy_of(image))
        return read

    def _buffer(self, buffer):
        return create_buffer(self._scope, buffer.data, _ANY_BUFFER)[0]

    def _image(self, image):
        scope, device = self._scope, self._scope.device.handle
        attachment = "depth-stencil-attachment" if _is_depth(image) else "color-attachment"
        handle = create(
            scope,
            "Image",
            imageType=vk.IMAGE_TYPE_2D,
            format=FORMATS[image.format],
            extent=_extent(image),
            mipLevels=image.levels,
            arrayLayers=image.layers or 1,
            samples=vk.SAMPLE_COUNT_1_BIT,
            usage=_ANY_IMAGE
            | constant("IMAGE_USAGE", f"{'storage' if image.is_storage else attachment}-bit"),
        )
        requirements = vk.MemoryRequirements()
        vk.GetImageMemoryRequirements(device, handle, requirements)
        vk.BindImageMemory(device, handle, scope.allocate(requirements, 0).handle, 0)
        transition = vk.ImageMemoryBarrier(
            dstAccessMask=vk.ACCESS_MEMORY_WRITE_BIT,
            newLayout=GENERAL,
            image=handle,
            subresourceRange=_first_levels(image, image.levels),
        )
        stages = vk.PIPELINE_STAGE_ALL_COMMANDS_BIT
        vk.CmdPipelineBarrier(self._uploads, stages, stages, 0, 0, None, 0, None, 1, transition)
        if image.texels:
            staging, _ = create_buffer(scope, image.texels, vk.BUFFER_USAGE_TRANSFER_SRC_BIT)
            vk.CmdCopyBufferToImage(self._uploads, staging, handle, GENERAL, 1, _copy_of(image))
        return handle

    def _sampler(self, sampler):
        address = constant("SAMPLER_ADDRESS_MODE", "clamp-to-border" if sampler.border else sampler.address)
        return create(
            self._scope,
            "Sampler",
            magFilter=constant("FILTER", sampler.filter),
            minFilter=constant("FILTER", sampler.filter),
            mipmapMode=constant("SAMPLER_MIPMAP_MODE", sampler.filter),
            addressModeU=address,
            addressModeV=address,
            addressModeW=address,
            borderColor=constant("BORDER_COLOR_FLOAT", sampler.border or "transparent-black"),
            compareEnable=bool(sampler.compare),
            compareOp=constant("COMPARE_OP", sampler.compare or "always"),
            mipLodBias=sampler.bias,
            maxLod=32.0,  # WebGPU's default
        )

    def _descriptor_set(self, descriptors):
        scope, device = self._scope, self._scope.device.handle
        writes = [self._write(*each) for each in enumerate(descriptors.bindings) if each[1]]
        bindings = [
            vk.DescriptorSetLayoutBinding(
                binding=each.dstBinding,
                descriptorType=each.descriptorType,
                descriptorCount=each.descriptorCount,
                stageFlags=vk.SHADER_STAGE_ALL,
            )
            for each in writes
        ]
        sizes = [
            vk.DescriptorPoolSize(type=each.descriptorType, descriptorCount=each.descriptorCount)
            for each in writes
        ]
        layout = create(scope, "DescriptorSetLayout", pBindings=bindings)
        pool = create(scope, "DescriptorPool", maxSets=1, pPoolSizes=sizes)
        handle = ctypes.c_uint64()
        info = vk.DescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout])
        vk.AllocateDescriptorSets(device, info, handle)
        for each in writes:
            each.dstSet = handle.value
        vk.UpdateDescriptorSets(device, len(writes), writes, 0, None)
        return BoundSet(handle.value, layout)

    def _write(self, binding, resource):
        match resource:
            case Buffer():
                kind = "uniform-buffer" if resource.is_uniform else "storage-buffer"
                info = vk.DescriptorBufferInfo(buffer=self.buffer(resource), range=len(resource.data))
                elements = {"pBufferInfo": [info]}
            case Image():
                kind = "storage-image" if resource.is_storage else "sampled-image"
                elements = {"pImageInfo": [self._image_info(resource)]}
            case Sampler():
                kind = "sampler"
                elements = {"pImageInfo": [vk.DescriptorImageInfo(sampler=self.sampler(resource))]}
            case _:
                array = [resource] if isinstance(resource, Sampled) else resource
                infos = [self._image_info(each.image, self.sampler(each.sampler)) for each in array]
                kind, elements = "combined-image-sampler", {"pImageInfo": infos}
        descriptor_type = constant("DESCRIPTOR_TYPE", kind)
        return vk.WriteDescriptorSet(dstBinding=binding, descriptorType=descriptor_type, **elements)

    def _image_info(self, image, sampler=0):
        view = self.view(image, image.levels)
        return vk.DescriptorImageInfo(sampler=sampler, imageView=view, imageLayout=GENERAL)


def _is_depth(image):
    return image.format.startswith("depth")


def _aspect(image):
    return vk.IMAGE_ASPECT_DEPTH_BIT if _is_depth(image) else vk.IMAGE_ASPECT_COLOR_BIT


def _first_levels(image, count):
    return vk.ImageSubresourceRange(aspectMask=_aspect(image), levelCount=count, layerCount=image.layers or 1)


def _level(image, level):
    return vk.ImageSubresourceLayers(aspectMask=_aspect(image), mipLevel=level, layerCount=image.layers or 1)


def _corner(image, level):
    width, height = (max(side >> level, 1) for side in image.size)
    return vk.Offset3D(x=width, y=height, z=1)


def _extent(image):
    return vk.Extent3D(width=image.size[0], height=image.size[1], depth=1)


def _copy_of(image):
    return vk.BufferImageCopy(imageSubresource=_level(image, 0), imageExtent=_extent(image))
