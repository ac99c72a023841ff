"""Compile a program to WGSL, and draw it with a chequered texture on WebGPU. It needs spirvkit[verify].

python examples/shading_language/draw.py examples/shading_language/picture.shader picture.ppm
"""

import sys
from pathlib import Path

import numpy as np
import wgpu
from compiler import compile_program

import spirvkit

SIDE = 256
RED, CREAM = (200, 40, 40, 255), (250, 240, 210, 255)
CLOTH = np.array([[(RED, CREAM)[(x // 4 + y // 4) % 2] for x in range(32)] for y in range(32)], np.uint8)


def draw(vertex, fragment):
    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    cloth = device.create_texture(size=(32, 32, 1), format="rgba8unorm", usage="TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture({"texture": cloth}, CLOTH, {"bytes_per_row": 32 * 4}, cloth.size)
    smooth = device.create_sampler(
        mag_filter="linear", min_filter="linear", address_mode_u="repeat", address_mode_v="repeat"
    )
    (entries,) = spirvkit.layout_entries([vertex.report, fragment.report])
    layout = device.create_bind_group_layout(entries=entries)
    resources = [{"binding": 0, "resource": cloth.create_view()}, {"binding": 1, "resource": smooth}]
    modules = [device.create_shader_module(code=each.data.decode()) for each in (vertex, fragment)]
    pipeline = device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        vertex={"module": modules[0]},
        fragment={"module": modules[1], "targets": [{"format": "rgba8unorm"}]},
    )

    target = device.create_texture(
        size=(SIDE, SIDE, 1), format="rgba8unorm", usage="RENDER_ATTACHMENT|COPY_SRC"
    )
    encoder = device.create_command_encoder()
    attachment = {"view": target.create_view(), "load_op": "clear", "store_op": "store"}
    render = encoder.begin_render_pass(color_attachments=[attachment])
    render.set_pipeline(pipeline)
    render.set_bind_group(0, device.create_bind_group(layout=layout, entries=resources))
    render.draw(3)
    render.end()
    device.queue.submit([encoder.finish()])
    pixels = device.queue.read_texture({"texture": target}, {"bytes_per_row": SIDE * 4}, target.size)
    return np.frombuffer(pixels, np.uint8).reshape(SIDE, SIDE, 4)


if __name__ == "__main__":
    source, output = sys.argv[1:]
    picture = draw(*compile_program(source, "wgsl"))
    Path(output).write_bytes(f"P6 {SIDE} {SIDE} 255\n".encode() + picture[..., :3].tobytes())
