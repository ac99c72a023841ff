"""A scene's pipelines and render passes on Vulkan."""

from itertools import accumulate

import spirvkit
from testkit.scenes.vulkan_api import constant, create, vk
from testkit.scenes.vulkan_resources import FORMATS, GENERAL

_PUSH_BYTES = 128  # what every device has
_STAGES = {
    "vert": "vertex-bit",
    "frag": "fragment-bit",
    "comp": "compute-bit",
    "geom": "geometry-bit",
    "tesc": "tessellation-control-bit",
    "tese": "tessellation-evaluation-bit",
    "task": "task-bit-ext",
    "mesh": "mesh-bit-ext",
}
_FLOATS = {1: "R32", 2: "R32G32", 3: "R32G32B32", 4: "R32G32B32A32"}


def pipeline_layout(scope, set_layouts):
    push = vk.PushConstantRange(stageFlags=vk.SHADER_STAGE_ALL, size=_PUSH_BYTES)
    return create(scope, "PipelineLayout", pSetLayouts=set_layouts, pPushConstantRanges=[push])


def attachments_of(render):
    return [image for image in (render.color, render.depth) if image]


def area_of(render):
    width, height = attachments_of(render)[0].size
    return vk.Rect2D(extent=vk.Extent2D(width=width, height=height))


def render_pass(scope, render):
    images = attachments_of(render)
    descriptions = [
        vk.AttachmentDescription(
            format=FORMATS[image.format],
            samples=vk.SAMPLE_COUNT_1_BIT,
            loadOp=vk.ATTACHMENT_LOAD_OP_CLEAR,
            initialLayout=GENERAL,
            finalLayout=GENERAL,
        )
        for image in images
    ]
    references = {
        image: vk.AttachmentReference(attachment=n, layout=GENERAL) for n, image in enumerate(images)
    }
    subpass = vk.SubpassDescription(
        pColorAttachments=[references[render.color]] if render.color else [],
        pDepthStencilAttachment=references.get(render.depth),
    )
    return create(scope, "RenderPass", pAttachments=descriptions, pSubpasses=[subpass])


def compute_pipeline(scope, pipeline, layout):
    (stage,) = _stages(scope, pipeline)
    info = vk.ComputePipelineCreateInfo(stage=stage, layout=layout)
    return scope.create(vk.CreateComputePipelines, vk.DestroyPipeline, 0, 1, info)


def graphics_pipeline(scope, render, pass_handle, pipeline, layout):
    area = area_of(render)
    width, height = area.extent.width / pipeline.viewports, area.extent.height
    viewports = [
        vk.Viewport(x=n * width, width=width, height=height, maxDepth=1.0) for n in range(pipeline.viewports)
    ]
    blend = vk.PipelineColorBlendAttachmentState(
        blendEnable=pipeline.blends,
        srcColorBlendFactor=vk.BLEND_FACTOR_ONE,
        srcAlphaBlendFactor=vk.BLEND_FACTOR_ONE,
        dstColorBlendFactor=vk.BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
        dstAlphaBlendFactor=vk.BLEND_FACTOR_ONE_MINUS_SRC_ALPHA,
        colorWriteMask=0b1111,
    )
    info = vk.GraphicsPipelineCreateInfo(
        pStages=_stages(scope, pipeline),
        pVertexInputState=_vertex_input(pipeline.attributes),
        pInputAssemblyState=vk.PipelineInputAssemblyStateCreateInfo(
            topology=constant("PRIMITIVE_TOPOLOGY", pipeline.topology),
            primitiveRestartEnable="list" not in pipeline.topology,  # as on WebGPU
        ),
        pTessellationState=pipeline.patch_size
        and vk.PipelineTessellationStateCreateInfo(patchControlPoints=pipeline.patch_size),
        pViewportState=vk.PipelineViewportStateCreateInfo(
            pViewports=viewports, pScissors=[area] * len(viewports)
        ),
        pRasterizationState=vk.PipelineRasterizationStateCreateInfo(
            cullMode=constant("CULL_MODE", pipeline.cull), lineWidth=1.0
        ),
        pMultisampleState=vk.PipelineMultisampleStateCreateInfo(rasterizationSamples=vk.SAMPLE_COUNT_1_BIT),
        pDepthStencilState=vk.PipelineDepthStencilStateCreateInfo(
            depthTestEnable=True, depthWriteEnable=True, depthCompareOp=vk.COMPARE_OP_LESS
        ),
        pColorBlendState=vk.PipelineColorBlendStateCreateInfo(pAttachments=[blend] if render.color else []),
        layout=layout,
        renderPass=pass_handle,
    )
    return scope.create(vk.CreateGraphicsPipelines, vk.DestroyPipeline, 0, 1, info)


def _stages(scope, pipeline):
    return [
        vk.PipelineShaderStageCreateInfo(
            stage=constant("SHADER_STAGE", _STAGES[stage]),
            module=create(scope, "ShaderModule", codeSize=len(code), pCode=code),
            pName=spirvkit.reflect(code).entry_points[0].name,
        )
        for stage, code in pipeline.stages.items()
    ]


def _vertex_input(attributes):
    *offsets, stride = accumulate((4 * floats for floats in attributes), initial=0)
    return vk.PipelineVertexInputStateCreateInfo(
        pVertexBindingDescriptions=[vk.VertexInputBindingDescription(stride=stride)] if attributes else [],
        pVertexAttributeDescriptions=[
            vk.VertexInputAttributeDescription(
                location=location, format=constant("FORMAT", f"{_FLOATS[floats]}_SFLOAT"), offset=offset
            )
            for location, (floats, offset) in enumerate(zip(attributes, offsets, strict=True))
        ],
    )
