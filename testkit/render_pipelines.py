"""Creating a render pipeline with wgpu from two lowered stages and nothing but their reports."""

import functools

import wgpu

import spirvkit

_ATTRIBUTES = {"float": "float32x4", "int": "sint32x4", "uint": "uint32x4"}
# One channel suits an output of any width.
_TARGETS = {"float": "r16float", "int": "r16sint", "uint": "r16uint"}


@functools.cache
def _device():
    """With no optional feature. The limits are the adapter's."""
    return wgpu.gpu.request_adapter_sync().request_device_sync()


def creation_failure(vertex, fragment):
    """Why wgpu creates no pipeline from the two results, or None if it does."""
    device = _device()
    vertex_entry, fragment_entry = _entry(vertex, "vertex"), _entry(fragment, "fragment")
    attributes = [
        {"format": _ATTRIBUTES[kind], "offset": 0, "shader_location": location}
        for location, kind in _kinds(vertex_entry.inputs).items()
    ]
    outputs = _kinds(fragment_entry.outputs)
    targets = [
        {
            "format": _TARGETS[outputs.get(location, "float")],
            "write_mask": wgpu.ColorWrite.ALL * (location in outputs),
        }
        for location in range(max(outputs, default=-1) + 1)
    ]
    try:
        groups = spirvkit.layout_entries([vertex.report, fragment.report])
        layouts = [device.create_bind_group_layout(entries=entries) for entries in groups]
        device.create_render_pipeline(
            layout=device.create_pipeline_layout(bind_group_layouts=layouts),
            vertex={
                "module": device.create_shader_module(code=vertex.data),
                "entry_point": vertex_entry.name,
                "buffers": [{"array_stride": 16, "attributes": attributes}] if attributes else [],
            },
            fragment={
                "module": device.create_shader_module(code=fragment.data),
                "entry_point": fragment_entry.name,
                "targets": targets,
            },
            depth_stencil={"format": "depth32float", "depth_write_enabled": True, "depth_compare": "always"},
        )
    except wgpu.GPUError as error:
        return str(error)
    return None


def _entry(result, stage):
    return next(each for each in spirvkit.reflect(result.data).entry_points if each.stage == stage)


def _kinds(variables):
    return {
        each.location: (each.type.element or each.type).kind
        for each in variables
        if each.location is not None
    }
