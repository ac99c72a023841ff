"""Compiling a job's shaders into a pipeline, with its layout and render pass."""

import ctypes
import struct
from typing import Any

from spirvkit._internal.device.failures import CannotRunError
from spirvkit._internal.device.formats import ATTRIBUTE_SIZE, DEPTH_TARGET
from spirvkit._internal.device.job import Attribute, Binding, Draw, Job, Raster, Shader
from spirvkit._internal.device.vulkan.api import vk
from spirvkit._internal.device.vulkan.device import Device, Scope
from spirvkit._internal.device.vulkan.resources import vulkan_format
from spirvkit._internal.formats.binary import words
from spirvkit._internal.spec import enums, grammar, op

DESCRIPTOR_TYPES = {
    "uniform-buffer": vk.DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    "storage-buffer": vk.DESCRIPTOR_TYPE_STORAGE_BUFFER,
    "sampler": vk.DESCRIPTOR_TYPE_SAMPLER,
    "sampled-image": vk.DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    "combined-image-sampler": vk.DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    "storage-image": vk.DESCRIPTOR_TYPE_STORAGE_IMAGE,
    "uniform-texel-buffer": vk.DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
    "storage-texel-buffer": vk.DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    "input-attachment": vk.DESCRIPTOR_TYPE_INPUT_ATTACHMENT,
    "acceleration-structure": vk.DESCRIPTOR_TYPE_ACCELERATION_STRUCTURE_KHR,
}
_DESCRIPTOR_LIMITS = {
    "uniform-buffer": "maxPerStageDescriptorUniformBuffers",
    "storage-buffer": "maxPerStageDescriptorStorageBuffers",
    "sampler": "maxPerStageDescriptorSamplers",
    "sampled-image": "maxPerStageDescriptorSampledImages",
    "combined-image-sampler": "maxPerStageDescriptorSampledImages",
    "storage-image": "maxPerStageDescriptorStorageImages",
    "uniform-texel-buffer": "maxPerStageDescriptorSampledImages",
    "storage-texel-buffer": "maxPerStageDescriptorStorageImages",
    "input-attachment": "maxPerStageDescriptorInputAttachments",
}
_STAGES = {
    "compute": vk.SHADER_STAGE_COMPUTE_BIT,
    "vertex": vk.SHADER_STAGE_VERTEX_BIT,
    "fragment": vk.SHADER_STAGE_FRAGMENT_BIT,
    "geometry": vk.SHADER_STAGE_GEOMETRY_BIT,
    "tessellation-control": vk.SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    "tessellation-evaluation": vk.SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    "task": vk.SHADER_STAGE_TASK_BIT_EXT,
    "mesh": vk.SHADER_STAGE_MESH_BIT_EXT,
}
_TOPOLOGIES = {
    "point": vk.PRIMITIVE_TOPOLOGY_POINT_LIST,
    "line": vk.PRIMITIVE_TOPOLOGY_LINE_LIST,
    "triangle": vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST,
    "line-with-adjacency": vk.PRIMITIVE_TOPOLOGY_LINE_LIST_WITH_ADJACENCY,
    "triangle-with-adjacency": vk.PRIMITIVE_TOPOLOGY_TRIANGLE_LIST_WITH_ADJACENCY,
    "patch": vk.PRIMITIVE_TOPOLOGY_PATCH_LIST,
}
_UNUSED_ATTACHMENT = 0xFFFFFFFF


def rectangle(x: int, y: int, width: int, height: int) -> Any:
    return vk.Rect2D(offset=vk.Offset2D(x=x, y=y), extent=vk.Extent2D(width=width, height=height))


def resolved_targets(raster: Raster) -> tuple[Attribute, ...]:
    return raster.targets if raster.samples > 1 else ()


def input_attachments(job: Job) -> list[tuple[Binding, int]]:
    """Each input attachment as its binding and array element, in the framebuffer's order."""
    return [
        (binding, element)
        for binding in job.bindings
        if binding.kind == "input-attachment"
        for element in range(len(binding.resources))
    ]


class Pipeline:
    """Its render pass has the colour targets, the depth, the resolved colours and the input attachments."""

    def __init__(self, device: Device, job: Job, compute_flags: int = 0) -> None:
        _require_support(device, job)
        self.scope = Scope(device)
        self.stage = sum({_STAGES[each.stage] for each in job.shaders})
        whole = ((self.stage, 0, len(job.push_constants)),) if job.push_constants else ()
        self.push_ranges = job.push_ranges or whole
        try:
            self._build(job, compute_flags)
        except BaseException:
            self.scope.close()
            raise

    def _build(self, job: Job, compute_flags: int) -> None:
        scope = self.scope
        self.set_layouts = [self._set_layout(job, index) for index in range(job.set_count())]
        self.sets = (ctypes.c_uint64 * len(self.set_layouts))()
        if job.bindings:
            self._allocate_sets(job)
        ranges = [
            vk.PushConstantRange(stageFlags=stages, offset=at, size=size)
            for stages, at, size in self.push_ranges
        ]
        layout = vk.PipelineLayoutCreateInfo(pSetLayouts=self.set_layouts, pPushConstantRanges=ranges)
        self.layout = scope.create(vk.CreatePipelineLayout, vk.DestroyPipelineLayout, layout)
        stages = [self._stage(shader) for shader in job.shaders]
        if isinstance(job.work, Draw):
            self.bind_point = vk.PIPELINE_BIND_POINT_GRAPHICS
            self.render_pass = self._render_pass(job, job.work.raster)
            info = self._graphics(job, job.work, stages)
            self.handle = scope.create(vk.CreateGraphicsPipelines, vk.DestroyPipeline, 0, 1, info)
        else:
            self.bind_point = vk.PIPELINE_BIND_POINT_COMPUTE
            info = vk.ComputePipelineCreateInfo(flags=compute_flags, stage=stages[0], layout=self.layout)
            self.handle = scope.create(vk.CreateComputePipelines, vk.DestroyPipeline, 0, 1, info)

    def _allocate_sets(self, job: Job) -> None:
        sizes = [
            vk.DescriptorPoolSize(type=DESCRIPTOR_TYPES[binding.kind], descriptorCount=binding.count)
            for binding in job.bindings
        ]
        pool_info = vk.DescriptorPoolCreateInfo(maxSets=len(self.sets), pPoolSizes=sizes)
        pool = self.scope.create(vk.CreateDescriptorPool, vk.DestroyDescriptorPool, pool_info)
        info = vk.DescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self.set_layouts)
        vk.AllocateDescriptorSets(self.scope.device.handle, info, self.sets)

    def _set_layout(self, job: Job, index: int) -> int:
        bindings = [
            vk.DescriptorSetLayoutBinding(
                binding=binding.binding,
                descriptorType=DESCRIPTOR_TYPES[binding.kind],
                descriptorCount=binding.count,
                stageFlags=_STAGES["fragment"]
                if binding.kind == "input-attachment"
                else binding.stage_flags or self.stage,
            )
            for binding in job.bindings
            if binding.set == index
        ]
        info = vk.DescriptorSetLayoutCreateInfo(pBindings=bindings)
        return self.scope.create(vk.CreateDescriptorSetLayout, vk.DestroyDescriptorSetLayout, info)

    def _stage(self, shader: Shader) -> Any:
        # In a fragment shader, unrolling sways the derivatives that divergent code leaves undefined.
        is_rolled = self.scope.device.is_cpu and shader.stage == "compute"
        binary = _with_rolled_loops(shader.code) if is_rolled else shader.code
        code = vk.ShaderModuleCreateInfo(codeSize=len(binary), pCode=binary)
        entries, data = [], b""
        for constant in shader.constants:
            value = struct.pack(constant.code, constant.value)
            entries.append(
                vk.SpecializationMapEntry(constantID=constant.id, offset=len(data), size=len(value))
            )
            data += value.ljust(8, b"\0")
        return vk.PipelineShaderStageCreateInfo(
            stage=_STAGES[shader.stage],
            module=self.scope.create(vk.CreateShaderModule, vk.DestroyShaderModule, code),
            pName=shader.entry,
            pSpecializationInfo=vk.SpecializationInfo(pMapEntries=entries, pData=data) if entries else None,
        )

    def _render_pass(self, job: Job, raster: Raster) -> int:
        general = vk.IMAGE_LAYOUT_GENERAL
        attachments: list[Any] = []

        def attach(texel_format: str, load: int, samples: int = 1) -> Any:
            attachments.append(
                vk.AttachmentDescription(
                    format=vulkan_format(texel_format),
                    samples=samples,
                    loadOp=load,
                    initialLayout=general,
                    finalLayout=general,
                )
            )
            return vk.AttachmentReference(attachment=len(attachments) - 1, layout=general)

        def with_gaps(references: dict[int, Any]) -> list[Any]:
            unused = vk.AttachmentReference(attachment=_UNUSED_ATTACHMENT)
            return [references.get(index, unused) for index in range(max(references, default=-1) + 1)]

        clear, load = vk.ATTACHMENT_LOAD_OP_CLEAR, vk.ATTACHMENT_LOAD_OP_LOAD
        colors = {each.location: attach(each.format, clear, raster.samples) for each in raster.targets}
        depth = attach(DEPTH_TARGET, clear, raster.samples)
        resolved = {each.location: attach(each.format, load) for each in resolved_targets(raster)}
        inputs = {}
        for binding, element in input_attachments(job):
            image = binding.resources[element].image
            assert image is not None
            inputs[binding.attachment_index + element] = attach(image.format, load)
        subpass = vk.SubpassDescription(
            pInputAttachments=with_gaps(inputs),
            pColorAttachments=with_gaps(colors),
            pResolveAttachments=with_gaps(resolved) or None,
            pDepthStencilAttachment=depth,
        )
        info = vk.RenderPassCreateInfo(pAttachments=attachments, pSubpasses=[subpass])
        return self.scope.create(vk.CreateRenderPass, vk.DestroyRenderPass, info)

    def _graphics(self, job: Job, draw: Draw, stages: list[Any]) -> Any:
        attributes = [
            vk.VertexInputAttributeDescription(
                location=attribute.location,
                format=vulkan_format(attribute.format),
                offset=index * ATTRIBUTE_SIZE,
            )
            for index, attribute in enumerate(draw.attributes)
        ]
        vertex_buffer = vk.VertexInputBindingDescription(
            stride=len(attributes) * ATTRIBUTE_SIZE,
            inputRate=vk.VERTEX_INPUT_RATE_INSTANCE if draw.per_instance else vk.VERTEX_INPUT_RATE_VERTEX,
        )
        raster = draw.raster
        viewports = [
            vk.Viewport(x=x, y=y, width=width, height=height, maxDepth=1.0)
            if raster.is_upright
            else vk.Viewport(x=x, y=y + height, width=width, height=-height, maxDepth=1.0)
            for x, y, width, height in raster.viewports()
        ]
        color_count = max((target.location + 1 for target in raster.targets), default=0)
        return vk.GraphicsPipelineCreateInfo(
            pStages=stages,
            pVertexInputState=vk.PipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[vertex_buffer] if attributes else [],
                pVertexAttributeDescriptions=attributes,
            ),
            pInputAssemblyState=vk.PipelineInputAssemblyStateCreateInfo(
                topology=_TOPOLOGIES[raster.topology]
            ),
            pTessellationState=vk.PipelineTessellationStateCreateInfo(patchControlPoints=raster.patch_size),
            pViewportState=vk.PipelineViewportStateCreateInfo(
                pViewports=viewports, pScissors=[rectangle(*each) for each in raster.viewports()]
            ),
            pRasterizationState=vk.PipelineRasterizationStateCreateInfo(
                rasterizerDiscardEnable=not job.rasterizes(), lineWidth=1.0
            ),
            pMultisampleState=vk.PipelineMultisampleStateCreateInfo(rasterizationSamples=raster.samples),
            pDepthStencilState=vk.PipelineDepthStencilStateCreateInfo(
                depthTestEnable=True,
                depthWriteEnable=True,
                depthCompareOp=vk.COMPARE_OP_LESS if raster.tests_depth else vk.COMPARE_OP_ALWAYS,
            ),
            pColorBlendState=vk.PipelineColorBlendStateCreateInfo(
                pAttachments=[vk.PipelineColorBlendAttachmentState(colorWriteMask=0b1111)] * color_count
            ),
            layout=self.layout,
            renderPass=self.render_pass,
        )


def _with_rolled_loops(code: bytes) -> bytes:
    """Hints change no result, and lavapipe takes minutes to compile what `[[unroll]]` makes of a kernel."""
    original = words.unpack(code)
    changed, start = list(original), grammar.HEADER_WORDS
    while start < len(original):
        if original[start] == 4 << 16 | op.LoopMerge:  # A longer one has a hint with a count.
            changed[start + 3] = enums.LoopControl.DontUnroll
        start = words.instruction_end(original, start)
    return words.pack(changed)


def _require_support(device: Device, job: Job) -> None:
    for shader in job.shaders:
        for capability in shader.capabilities:
            device.require_capability(capability)
    device.require_limit("maxPushConstantsSize", len(job.push_constants))
    for binding in job.bindings:
        device.require_limit("maxBoundDescriptorSets", binding.set + 1)
        if binding.kind == "acceleration-structure":
            device.require_capability("RayQueryKHR")
        else:
            device.require_limit(_DESCRIPTOR_LIMITS[binding.kind], binding.count)
        if binding.kind == "uniform-buffer":
            device.require_limit("maxUniformBufferRange", len(binding.resources[0].buffer or b""))
        image = binding.resources[0].image
        if binding.kind == "input-attachment" and image and image.multisampled_color:
            raise CannotRunError("multisampled input attachments are not supported")
    if isinstance(job.work, Draw):
        for attribute in job.work.attributes:
            device.require_limit("maxVertexInputAttributes", attribute.location + 1)
        for target in job.work.raster.targets:
            device.require_limit("maxColorAttachments", target.location + 1)
    else:
        device.require_limit("maxComputeWorkGroupInvocations", job.work.invocations)
