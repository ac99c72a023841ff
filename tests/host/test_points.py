"""Points that are drawn as quads give the picture of a model of Vulkan's rules for points."""

import json
import random
import struct
from types import SimpleNamespace

import pytest

from support.hosting import FULL_SCREEN, host_of
from support.scenes import built, shaders
from testkit.host import ThrownError, run_script
from testkit.scenes.description import Pipeline

WIDTH, HEIGHT = 24, 16
SHADERS = {
    "dots.vert": """layout(location = 0) in vec4 place; layout(location = 2) in float size;
        layout(location = 3) in vec2 shift; layout(location = 0) flat out uvec2 ids;
        void main() {
            gl_Position = place + vec4(shift * place.w, 0, 0);
            gl_PointSize = size;
            ids = uvec2(gl_VertexIndex + 256 * gl_InstanceIndex,
                1 + gl_DrawID + 16 * gl_BaseInstance + 256 * (gl_BaseVertex + 100));
        }""",
    "dots.frag": """layout(location = 0) flat in uvec2 ids; layout(location = 0) out vec4 o;
        void main() { o = gl_FrontFacing ? vec4(ids, gl_PointCoord) : vec4(-1); }""",
    **{
        f"{kind}.{stage}": source
        for kind in ("vec4", "uvec4", "ivec4")
        for stage, source in {
            "vert": f"""layout(location = 0) in {kind} given; layout(location = 0) out vec4 seen;
                void main() {{ seen = vec4(given); gl_PointSize = 1.5;
                    gl_Position = vec4(gl_VertexIndex / 2.0 - 0.75, 0, 0, 1); }}""",
            "frag": """layout(location = 0) in vec4 seen; layout(location = 0) out vec4 o;
                void main() { o = seen; }""",
        }.items()
    },
}


def _vertices():
    """Centre in pixels, depth, w and size. No edge passes through the centre of a pixel."""
    chance = random.Random(5)
    return [
        (
            chance.randrange(-2, WIDTH + 2) + 0.25,
            chance.randrange(-2, HEIGHT + 2) + 0.75,
            chance.choice([0.5] * 8 + [-0.1, 1.1]),
            chance.choice([0.5, 1, 4] * 3 + [-1]),
            chance.choice([0.25, 1, 2, 5, 8]),
        )
        for _ in range(40)
    ]


VERTICES = _vertices()
SHIFTS = [(0, 0), (3, 1), (-2, 4), (1, -3), (6, 0)]  # of each instance, in pixels
INDICES = random.Random(6).choices(range(4, 30), k=24)
FLOATS = [
    each
    for x, y, z, w, size in VERTICES
    for each in (size, (2 * x / WIDTH - 1) * w, (2 * y / HEIGHT - 1) * w, z * w, w)
]
SET_UP = f"""const {{ VERTEX, INDEX, INDIRECT, STORAGE }} = GPUBufferUsage;
const buffer = (data) => program.buffer(data, VERTEX | INDEX | INDIRECT | STORAGE);
const words = (...values) => buffer(new Int32Array(values));
const options = {{
  targets: [{{ format: "rgba32float" }}],
  primitive: {{ topology: "point-list", cullMode: "front", frontFace: "cw" }},
  buffers: [
    {{ arrayStride: 20, attributes: [{{ shaderLocation: 2, offset: 0, format: "float32" }},
      {{ shaderLocation: 0, offset: 4, format: "float32x4" }}] }},
    null,
    {{ arrayStride: 8, stepMode: "instance",
      attributes: [{{ shaderLocation: 3, offset: 0, format: "float32x2" }}] }},
  ],
}};
const dots = await program.renderPipeline("dots", options);
const target = texture([{WIDTH}, {HEIGHT}], "rgba32float");
const draw = (commands) => run((pass) => {{
  pass.setPipeline(dots);
  pass.setViewport(0, 0, {WIDTH}, {HEIGHT});
  pass.setVertexBuffer(0, buffer(new Float32Array([9, 9, 9, ...{FLOATS}])), 12);
  pass.setVertexBuffer(2,
    buffer(new Float32Array({[[2 * x / WIDTH, 2 * y / HEIGHT] for x, y in SHIFTS]}.flat())));
  commands(pass);
}}, target);
const shorts = (pass) => pass.setIndexBuffer(buffer(new Uint16Array([9, ...{INDICES}])), "uint16", 2);
const longs = (pass) => pass.setIndexBuffer(words(...{INDICES}), "uint32");
"""


def plain(count, instances, first, first_instance, number=0):
    return range(first, first + count), instances, first, first_instance, number


def indexed(count, instances, first, base, first_instance, number=0):
    return [each + base for each in INDICES[first : first + count]], instances, base, first_instance, number


# The commands, and the draws that they mean.
CASES = {
    "pass.draw(40)": [plain(40, 1, 0, 0)],
    "pass.draw(20, 3, 7, 2); pass.draw(5)": [plain(20, 3, 7, 2), plain(5, 1, 0, 0)],
    "shorts(pass); pass.drawIndexed(21, 2, 3, -4, 1); pass.draw(4)": [
        indexed(21, 2, 3, -4, 1),
        plain(4, 1, 0, 0),
    ],
    "longs(pass); pass.drawIndexed(12, 1, 1, 9); shorts(pass); pass.drawIndexed(5)": [
        indexed(12, 1, 1, 9, 0),
        indexed(5, 1, 0, 0, 0),
    ],
    "pass.draw(3); pass.drawIndirect(words(9, 15, 2, 6, 3, 9, 9, 1, 30, 0), 4, 2, 20); pass.draw(2)": [
        *(plain(3, 1, 0, 0), plain(15, 2, 6, 3)),
        *(plain(9, 1, 30, 0, 1), plain(2, 1, 0, 0)),
    ],
    "shorts(pass); pass.drawIndexedIndirect(words(11, 2, 5, -3, 1, 9, 1, 0, 8, 4), 0, 2)": [
        indexed(11, 2, 5, -3, 1),
        indexed(9, 1, 0, 8, 4, 1),
    ],
    # So many that their values fill several chunks of the ring.
    """const many = new Int32Array(4 * 3001); many.set([9, 1, 2, 0]); many.set([30, 1, 9, 1], 4 * 3000);
    pass.drawIndirect(buffer(many), 0, 3001)""": [plain(9, 1, 2, 0), plain(30, 1, 9, 1, 3000)],
}


def rasterized(draws, is_flipped=False):
    picture = [[(0, 0, 0, 0)] * WIDTH for _ in range(HEIGHT)]
    for vertices, instances, base_vertex, base_instance, number in draws:
        parameters = 1 + number + 16 * base_instance + 256 * (base_vertex + 100)
        for instance in range(base_instance, base_instance + instances):
            for vertex in vertices:
                x, y, z, w, size = VERTICES[vertex]
                x, y, size = x + SHIFTS[instance][0], y + SHIFTS[instance][1], max(size, 1)
                y = HEIGHT - y if is_flipped else y
                if w > 0 and 0 <= x <= WIDTH and 0 <= y <= HEIGHT and 0 <= z <= 1:
                    for row, column in [(row, column) for row in range(HEIGHT) for column in range(WIDTH)]:
                        s, t = 0.5 + (column + 0.5 - x) / size, 0.5 + (row + 0.5 - y) / size
                        if 0 < s < 1 and 0 < t < 1:
                            picture[row][column] = (vertex + 256 * instance, parameters, s, t)
    return [lane for row in picture for pixel in row for lane in pixel]


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return host_of(tmp_path_factory.mktemp("points"), SHADERS, "--points")


def pictures_of(module, cases):
    steps = [
        f"await draw((pass) => {{ {each} }}); all.push((await read(target, Float32Array, 16)).flat());"
        for each in cases
    ]
    return run_script(module, f"{SET_UP} const all = []; {' '.join(steps)} return all;")


def test_every_kind_of_draw_gives_vulkans_points(module):
    for (commands, draws), picture in zip(CASES.items(), pictures_of(module, CASES), strict=True):
        assert any(picture) and picture == pytest.approx(rasterized(draws), abs=1e-3), commands


def test_the_coordinate_starts_at_the_top_also_without_the_flip(tmp_path):
    sources = {name: SHADERS[name] for name in ("dots.vert", "dots.frag")}
    (picture,) = pictures_of(host_of(tmp_path, sources, "--points", "--no-flip-y", "-O0"), ["pass.draw(40)"])
    assert picture == pytest.approx(rasterized([plain(40, 1, 0, 0)], is_flipped=True), abs=1e-3)


def test_a_point_without_attributes_has_its_own_number_and_no_depth_bias(tmp_path):
    sources = {
        "bare.vert": "void main() { gl_Position = vec4(0, 0, 0.5, 1); gl_PointSize = 2; }",
        "bare.frag": """layout(location = 0) out vec4 o;
            void main() { o = vec4(gl_PointCoord, gl_PrimitiveID, 1); }""",
    }
    script = """const depthStencil =
      { format: "depth32float", depthCompare: "equal", depthWriteEnabled: false, depthBias: 99 };
    const bare = await program.renderPipeline("bare",
      { targets: [{ format: "rgba32float" }], primitive: { topology: "point-list" }, depthStencil });
    const [target, encoder] = [texture([2, 2], "rgba32float"), device.createCommandEncoder()];
    const depth = texture([2, 2], "depth32float").createView();
    const pass = program.beginRenderPass(encoder, {
      colorAttachments: [{ view: target.createView(), loadOp: "clear", storeOp: "store" }],
      depthStencilAttachment:
        { view: depth, depthClearValue: 0.5, depthLoadOp: "clear", depthStoreOp: "store" },
    });
    pass.setPipeline(bare); pass.setViewport(0, 0, 2, 2);
    const { INDIRECT, STORAGE } = GPUBufferUsage;
    pass.drawIndirect(program.buffer(new Uint32Array([4, 1, 7, 0]), INDIRECT | STORAGE));
    pass.end(); program.submit(encoder);
    return (await read(target, Float32Array, 16)).flat();"""
    module = host_of(tmp_path, sources, "--points", "--feature", "primitive-index")
    assert run_script(module, script) == [
        lane for t in (0.25, 0.75) for s in (0.25, 0.75) for lane in (s, t, 3, 1)
    ]


def test_points_and_triangles_share_a_layout_a_set_and_a_pass(tmp_path):
    tinted = """layout(binding = 0) uniform Tint { vec4 tint; }; layout(location = 0) out vec4 o;
        void main() { o = tint * %s; }"""
    sized = """layout(location = 0) in float size;
        void main() { gl_Position = vec4(-0.5, 0, 0, 1); gl_PointSize = size; }"""
    pipelines = [
        Pipeline("dot", shaders(vert=sized, frag=tinted % 2)),
        Pipeline("sky", shaders(vert=FULL_SCREEN, frag=tinted % 1)),
    ]
    options = dict.fromkeys(["dot", "sky"], 'points = true\nlayout = "all"')
    module = built(SimpleNamespace(pipelines=pipelines), tmp_path, **options)
    script = """const { VERTEX, STORAGE, UNIFORM } = GPUBufferUsage, targets = [{ format: "rgba32float" }];
    const buffers = [{ arrayStride: 4, attributes: [{ shaderLocation: 0, offset: 0, format: "float32" }] }];
    const dot = await program.renderPipeline("dot",
      { targets, buffers, primitive: { topology: "point-list" } });
    const [sky, target] = [await program.renderPipeline("sky", { targets }), texture([4, 1], "rgba32float")];
    const Tint = program.buffer(new Float32Array([3, 0, 0, 0]), UNIFORM);
    await run((pass) => {
      pass.setViewport(0, 0, 4, 1);
      pass.setDescriptorSet(0, sky.descriptorSet(0, { Tint }));
      for (const size of [9, 2]) {
        pass.setVertexBuffer(0, program.buffer(new Float32Array([size]), VERTEX | STORAGE));
        pass.setPipeline(sky); pass.draw(3);
        pass.setPipeline(dot); pass.draw(1);
      }
    }, target);
    return (await read(target, Float32Array, 16))[0];"""
    assert run_script(module, script)[::4] == [6, 6, 3, 3]


def decoded(name, data):
    """The four lanes that WebGPU's specification gives a shader."""
    if name == "unorm10-10-10-2":
        (word,) = struct.unpack_from("<I", data)
        return [(word >> 10 * lane & 1023) / (1023 if lane < 3 else 3) for lane in range(4)]
    if name == "unorm8x4-bgra":
        return [data[lane] / 255 for lane in (2, 1, 0, 3)]
    scalar, _, count = name.partition("x")
    kind = scalar.rstrip("0123456789")
    bits = int(scalar.removeprefix(kind))
    letter = {16: "e", 32: "f"}[bits] if kind == "float" else {8: "b", 16: "h", 32: "i"}[bits]
    lanes = struct.unpack_from(f"<{count}{letter.upper() if kind[0] == 'u' else letter}", data)
    if kind.endswith("norm"):
        lanes = [max(each / (2 ** (bits - (kind == "snorm")) - 1), -1) for each in lanes]
    return [*lanes, *[0, 0, 0, 1][len(lanes) :]]


def test_every_vertex_format_is_decoded(module):
    chance = random.Random(7)
    data = bytes([chance.choice([0x80, 0x3C, 0xC1, 0x47, 0xB5, 0x29]) for _ in range(96)])
    script = f"""const {{ plans }} = await import({json.dumps(str(module))});
    const {{ formats }} = plans[0].modules.map((each) => each.webgpu.points).find(Boolean);
    const data = program.buffer(new Uint8Array({list(data)}), GPUBufferUsage.VERTEX | GPUBufferUsage.STORAGE);
    const target = texture([4, 1], "rgba32float"), all = [];
    for (const format of Object.keys(formats)) {{
      const offset = /8$/.test(format) ? 3 : /(8x2|16)$/.test(format) ? 2 : 4;
      const name = {{ uint: "uvec4", sint: "ivec4" }}[format.slice(0, 4)] ?? "vec4";
      const pipeline = await program.renderPipeline(name, {{
        targets: [{{ format: "rgba32float" }}], primitive: {{ topology: "point-list" }},
        buffers: [{{ arrayStride: 24, attributes: [{{ shaderLocation: 0, offset, format }}] }}] }});
      await run((pass) => {{ pass.setPipeline(pipeline); pass.setViewport(0, 0, 4, 1);
        pass.setVertexBuffer(0, data); pass.draw(4); }}, target);
      all.push([format, offset, (await read(target, Float32Array, 16))[0]]);
    }}
    return all;"""
    results = run_script(module, script)
    assert len(results) == 41
    for name, offset, seen in results:
        wanted = [lane for vertex in range(4) for lane in decoded(name, data[24 * vertex + offset :])]
        assert seen == pytest.approx(wanted, rel=1e-6, abs=0), name


MISUSES = {
    'program.renderPipeline("dots", { ...options, primitive: {} })': "cannot draw a triangle-list",
    'program.renderPipeline("dots", { ...options, buffers: [] })': "dots needs an attribute at location 0",
    "draw((pass) => { pass.setVertexBuffer(2, bare); pass.draw(1); })": (
        "vertex buffer 2 of dots, with --points, needs the usage STORAGE"
    ),
    'draw((pass) => { pass.setIndexBuffer(bare, "uint16"); pass.drawIndexed(1); })': (
        "the index buffer of dots, with --points, needs the usage STORAGE"
    ),
    "draw((pass) => pass.drawIndexed(1))": "the index buffer of dots, with --points, is not set",
    "draw((pass) => pass.drawIndirect(bare))": "a buffer of draws, with --points, needs the usage STORAGE",
    "run((pass) => { pass.setPipeline(dots); pass.draw(1); }, target)": "call setViewport",
}


def test_misuse_names_its_cause(module):
    attempts = ", ".join([f"async () => {each}" for each in MISUSES])
    script = f"""const bare = program.buffer(new Uint32Array(8), VERTEX | INDEX | INDIRECT);
    return Promise.all([{attempts}].map((each) => each().catch((error) => error.message)));"""
    for message, wanted in zip(run_script(module, SET_UP + script), MISUSES.values(), strict=True):
        assert wanted in message


def test_more_buffers_than_the_device_has_room_for_are_an_error(tmp_path):
    sources = {name: SHADERS[name] for name in ("dots.vert", "dots.frag")}
    module = host_of(tmp_path, sources, "--points", "--limit", "maxStorageBuffersPerShaderStage=2")
    with pytest.raises(ThrownError, match=r"room for 2 .* --limit maxStorageBuffersPerShaderStage"):
        pictures_of(module, ["longs(pass); pass.drawIndexed(1)"])
