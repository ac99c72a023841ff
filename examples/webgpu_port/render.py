"""Lower a pair of Vulkan shaders for WebGPU, and draw with them through wgpu.

    python examples/webgpu_port/render.py card.png

The shaders have push constants and a combined image-sampler, and WebGPU has neither. The host still
supplies the same bytes and the same texture: the report says where. The .spvasm files are glslang's
output for card.vert and card.frag. Needs the `verify` extra, which brings wgpu.
"""

import struct
import sys
import zlib
from pathlib import Path

import wgpu

import spirvkit

SIZE = 256
PUSH_CONSTANTS = struct.pack("8f", 0.65, 0.25, -0.25, 0.65, 1.0, 0.4, 0.1, 0.8)  # turn, tint
CHECKS = b"".join(b"\xff\xff\xff\xff" if (n + n // 8) % 2 else b"\x10\x30\x80\xff" for n in range(64))


def render():
    sources = [spirvkit.load(Path(__file__).with_name(f"card.{stage}.spvasm")) for stage in ("vert", "frag")]
    vertex, fragment = spirvkit.optimize_pipeline(sources, spirvkit.Options(target_env="webgpu"))
    (entries,) = spirvkit.layout_entries([vertex.report, fragment.report])

    device = wgpu.gpu.request_adapter_sync().request_device_sync()
    pattern = texture(device, 8, "TEXTURE_BINDING|COPY_DST")
    device.queue.write_texture({"texture": pattern}, CHECKS, {"bytes_per_row": 32}, pattern.size)
    resources = {  # by what feeds a binding, and the part of it that the binding takes
        ("push-constants", "buffer"): device.create_buffer_with_data(data=PUSH_CONSTANTS, usage="UNIFORM"),
        ("descriptor", "texture"): pattern.create_view(),
        ("descriptor", "sampler"): device.create_sampler(),
    }
    bound = {
        each["binding"]: resources[each["source"]["kind"], each["kind"]]
        for each in vertex.report.bindings + fragment.report.bindings
    }
    layout = device.create_bind_group_layout(entries=entries)
    group = device.create_bind_group(
        layout=layout, entries=[{"binding": number, "resource": each} for number, each in bound.items()]
    )
    pipeline = device.create_render_pipeline(
        layout=device.create_pipeline_layout(bind_group_layouts=[layout]),
        vertex={"module": device.create_shader_module(code=vertex.data), "entry_point": "main"},
        primitive={"topology": "triangle-strip"},
        fragment={
            "module": device.create_shader_module(code=fragment.data),
            "entry_point": "main",
            "targets": [{"format": "rgba8unorm"}],
        },
    )

    image = texture(device, SIZE, "RENDER_ATTACHMENT|COPY_SRC")
    cleared = {"view": image.create_view(), "clear_value": (0, 0, 0, 1), "load_op": "clear"}
    encoder = device.create_command_encoder()
    drawing = encoder.begin_render_pass(color_attachments=[cleared | {"store_op": "store"}])
    drawing.set_pipeline(pipeline)
    drawing.set_bind_group(0, group)
    drawing.draw(4)
    drawing.end()
    device.queue.submit([encoder.finish()])
    return bytes(device.queue.read_texture({"texture": image}, {"bytes_per_row": 4 * SIZE}, image.size))


def texture(device, size, usage):
    return device.create_texture(size=(size, size, 1), format="rgba8unorm", usage=usage)


def png(pixels):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    rows = b"".join(b"\0" + pixels[start : start + 4 * SIZE] for start in range(0, len(pixels), 4 * SIZE))
    header = struct.pack(">4s2I5B", b"IHDR", SIZE, SIZE, 8, 6, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT" + zlib.compress(rows)) + chunk(b"IEND")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    Path(sys.argv[1]).write_bytes(png(render()))
