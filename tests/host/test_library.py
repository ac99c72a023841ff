"""The host library runs Vulkan's pipelines in Dawn, by their own names."""

import pytest

from support.hosting import FULL_SCREEN, host_of
from testkit.host import ThrownError, run_script

COPY = """layout(local_size_x = 1) in;
layout(constant_id = 3) const uint GAIN = 1;
layout(constant_id = 4) const uint SPARE = 2;
struct Light { vec3 at; bool on; mat3 turn; };
layout(binding = 0) uniform Scene { Light lights[2]; layout(row_major) mat2x3 skew; ivec2 size; } scene;
layout(set = 1, binding = 2) buffer Out { uint count; float values[]; };
layout(push_constant) uniform Push { uint slot; float amount; };
void main() {
    float spare[SPARE]; spare[slot % SPARE] = amount;
    values[slot] = spare[(slot + count) % SPARE] * GAIN + scene.lights[1].turn[2][1]
        + scene.skew[1][2] + scene.size.y
        + float(scene.lights[1].on);
}"""
SET_UP = """const { UNIFORM, STORAGE } = GPUBufferUsage;
const copy = await program.computePipeline("copy", { constants: { GAIN: 2, 99: 1 } });
const scene = { lights: [{}, { on: true, turn: [0, 0, 0, 0, 0, 0, 0, 100, 0] }], skew: [0, 0, 0, 0, 0, 20],
  size: [0, -3] };
const out = program.buffer(copy.pack("Out", { values: Array(9000).fill(0) }), STORAGE);
const first = copy.descriptorSet(0, { scene: program.buffer(copy.pack("Scene", scene), UNIFORM) });
const bind = (pass) => {
  pass.setPipeline(copy);
  pass.setDescriptorSet(0, first);
  pass.setDescriptorSet(1, copy.descriptorSet(1, { 2: out }));
};
"""
IDS = """layout(location = 0) flat out uvec4 ids;
void main() {
    int corner = (gl_VertexIndex - gl_BaseVertex) % 3;
    gl_Position = vec4(vec2(corner & 1, corner >> 1) * vec2(0.9, 4) + vec2(gl_DrawID * 0.5 - 1, -1), 0, 1);
    ids = uvec4(gl_BaseVertex, gl_BaseInstance, gl_DrawID, gl_InstanceIndex);
}"""
SHOW_IDS = (
    "layout(location = 0) flat in uvec4 ids; layout(location = 0) out uvec4 o; void main() { o = ids; }"
)
SAMPLE = """layout(binding = 0) uniform sampler2D picture; layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color; void main() { color = textureLod(picture, uv, 1.0); }"""


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    shaders = {
        "copy.comp": COPY,
        "ids.vert": IDS,
        "ids.frag": SHOW_IDS,
        "show.vert": FULL_SCREEN,
        "show.frag": SAMPLE,
    }
    return host_of(tmp_path_factory.mktemp("host"), shaders)


def test_blocks_push_constants_and_constants_go_by_name(module):
    script = """await run((pass) => {
      bind(pass);
      pass.pushConstants({ slot: 0, amount: 1.5 }); pass.dispatch(1);
      pass.pushConstants({ slot: 1 }); pass.dispatch(1);
      pass.pushConstants(new Float32Array([4]), 4); pass.pushConstants(new Uint32Array([2]));
        pass.dispatch(1);
    });
    return (await read(out, Float32Array)).slice(1, 5);"""
    assert run_script(module, SET_UP + script) == [121, 121, 126, 0]


def test_each_of_thousands_of_dispatches_has_its_own_push_constants_in_each_frame(module):
    script = """for (const frame of [0, 1]) await run((pass) => {
      bind(pass);
      for (let slot = 0; slot < 9000; slot++) { pass.pushConstants({ slot, amount: slot + frame });
        pass.dispatch(1); }
    });
    return [program.ring.epoch, (await read(out, Float32Array)).slice(1)];"""
    chunks, values = run_script(module, SET_UP + script)
    assert values == [2 * (slot + 1) + 118 for slot in range(9000)] and chunks > 2


def test_a_buffer_may_have_a_dynamic_offset(module):
    script = """const moving = await program.computePipeline("copy", { dynamic: ["Scene"] });
    const bytes = new Uint8Array(1024);
    bytes.set(copy.pack("scene", { size: [0, 7] }), 512);
    const set = moving.descriptorSet(0, { Scene: { buffer: program.buffer(bytes, UNIFORM), size: 256 } });
    await run((pass) => { bind(pass); pass.setPipeline(moving); pass.setDescriptorSet(0, set, [512]);
      pass.dispatch(1); });
    return (await read(out, Float32Array))[1];"""
    assert run_script(module, SET_UP + script) == 7


@pytest.mark.parametrize(
    ("draws", "columns"),
    [
        ("pass.draw(3, 2, 6, 4)", [[6, 4, 0, 5]]),
        ("pass.drawIndexed(3, 1, 0, 9, 2)", [[9, 2, 0, 2]]),
        ("pass.drawIndirect(words(3, 1, 6, 4, 3, 2, 3, 7), 0, 2)", [[6, 4, 0, 4], [3, 7, 1, 8]]),
        (
            "pass.drawIndexedIndirect(words(0, 3, 1, 0, 9, 2, 0, 3, 1, 0, 3, 5), 4, 2, 24)",
            [[9, 2, 0, 2], [3, 5, 1, 5]],
        ),
    ],
)
def test_draw_parameters_reach_the_shader(module, draws, columns):
    script = f"""const {{ INDEX, INDIRECT, STORAGE }} = GPUBufferUsage;
    const words = (...values) => program.buffer(new Uint32Array(values), INDEX | INDIRECT | STORAGE);
    const ids = await program.renderPipeline("ids", {{ targets: [{{ format: "rgba32uint" }}] }});
    const target = texture([4, 1], "rgba32uint");
    await run((pass) => {{ pass.setPipeline(ids); pass.setIndexBuffer(words(0, 1, 2), "uint32"); {draws};
      }}, target);
    return (await read(target, Uint32Array, 16))[0];"""
    assert run_script(module, script)[: 4 * len(columns)] == [word for column in columns for word in column]


def test_mipmaps_are_means_and_a_combined_sampler_is_one_resource(module):
    script = """const texels = new Uint8Array(Array.from({ length: 8 }, (_, n) =>
      [n * 20, 0, 0, 255]).flat());
    const picture = texture([4, 2], "rgba8unorm", texels, { mipLevelCount: 3 });
    const encoder = device.createCommandEncoder();
    program.generateMipmaps(encoder, picture);
    program.submit(encoder);
    const show = await program.renderPipeline("show", { targets: [{ format: "rgba8unorm" }] });
    const set = show.descriptorSet(0, { picture: { texture: picture, sampler: program.sampler() } });
    const target = texture([2, 1], "rgba8unorm");
    await run((pass) => { pass.setPipeline(show); pass.setDescriptorSet(0, set); pass.draw(3); }, target);
    return [(await read(target, Uint8Array))[0], (await read(picture, Uint8Array, 4, 2))[0]];"""
    assert run_script(module, script) == [[50, 0, 0, 255, 90, 0, 0, 255], [70, 0, 0, 255]]


SHOW = 'const show = await program.renderPipeline("show", { targets: [{ format: "rgba8unorm" }] });'


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ('await program.computePipeline("cop")', "no pipeline cop has a compute shader; these do: copy"),
        (
            'await program.computePipeline("copy", { constants: { SPARE: 3 } })',
            "frozen at 2; pass --set-spec-const 4=3",
        ),
        ('await program.computePipeline("copy", { constants: { GIAN: 3 } })', "no constant GIAN"),
        (SET_UP + "copy.descriptorSet(0, { Out: out })", "set 0 of copy has no Out; it has scene, Scene"),
        (SET_UP + "copy.descriptorSet(0, { scene: out })", r"scene \(0:0\) of copy needs the usage UNIFORM"),
        (SET_UP + "copy.descriptorSet(0, {})", r"scene \(0:0\) of copy is not in the set"),
        (SET_UP + 'copy.pack("scene", { size: [1] })', r"Scene.size is a vec2<i32>, so it takes 2"),
        (SET_UP + "run((pass) => { bind(pass); pass.pushConstants({ slots: 1 }); })", "has no member slots"),
        (
            SET_UP + "run((pass) => { pass.setPipeline(copy); pass.dispatch(1); })",
            "no descriptor set is bound",
        ),
        (
            SHOW
            + """const sampler = program.sampler();
            show.descriptorSet(0, { picture: { texture: texture([1, 1], "depth32float"), sampler } })""",
            "--texture 0:0=depth",
        ),
        (
            SHOW
            + """const sampler = program.sampler({ addressMode: "clamp-to-border",
              borderColor: "opaque-white" });
            show.descriptorSet(0, { picture: { texture: texture([1, 1], "rgba8unorm"), sampler } })""",
            r"picture \(0:0\) of show .*--sampler 0:0=border-white",
        ),
    ],
    ids=range(11),
)
def test_misuse_names_the_binding_and_the_flag(module, script, message):
    with pytest.raises(ThrownError, match=message):
        run_script(module, script)


@pytest.mark.parametrize("width", [5, 64])
def test_an_image_that_one_pipeline_needs_as_a_buffer_stays_in_step(tmp_path, width):
    count = """layout(binding = 0, r32ui) uniform uimage2D hits;
        void main() { imageAtomicAdd(hits, ivec2(gl_GlobalInvocationID.xy), gl_GlobalInvocationID.y + 1); }"""
    double = """layout(binding = 0, r32ui) uniform uimage2D hits;
        void main() { ivec2 at = ivec2(gl_GlobalInvocationID.xy);
          imageStore(hits, at, imageLoad(hits, at) * 2); }"""
    script = f"""const [count, double] = await Promise.all(["count", "double"].map((name) =>
      program.computePipeline(name)));
    const {{ STORAGE_BINDING, COPY_SRC, COPY_DST }} = GPUTextureUsage;
    const start = Uint32Array.from({{ length: 2 * {width} }}, (_, n) => n);
    const hits = texture([{width}, 2], count.formatOf("hits"), start,
      {{ usage: STORAGE_BINDING | COPY_SRC | COPY_DST }});
    await run((pass) => {{
      pass.setDescriptorSet(0, count.descriptorSet(0, {{ hits }}));
      for (const each of [count, double, count]) {{ pass.setPipeline(each); pass.dispatch({width}, 2); }}
    }});
    return read(hits);"""
    rows = run_script(host_of(tmp_path, {"count.comp": count, "double.comp": double}), script)
    assert rows == [[2 * (y * width + x) + 3 * (y + 1) for x in range(width)] for y in range(2)]


def test_an_image_that_is_read_through_a_copy_and_a_texel_buffer(tmp_path):
    brighten = """layout(binding = 0, rgba8) uniform image2D picture;
      layout(binding = 1) uniform samplerBuffer gains;
        void main() { imageStore(picture, ivec2(0), imageLoad(picture, ivec2(0)) * texelFetch(gains, 1).x);
          }"""
    script = """const brighten = await program.computePipeline("brighten");
    const { STORAGE_BINDING, COPY_SRC, COPY_DST } = GPUTextureUsage;
    const picture = texture([1, 1], "rgba8unorm", new Uint8Array([1, 2, 3, 4]),
      { usage: STORAGE_BINDING | COPY_SRC | COPY_DST });
    const gains = program.buffer(new Float32Array([0, 3]), GPUBufferUsage.STORAGE);
    const set = brighten.descriptorSet(0, { picture, gains });
    await run((pass) => { pass.setPipeline(brighten); pass.setDescriptorSet(0, set); pass.dispatch(1);
      pass.dispatch(1); });
    return read(picture, Uint8Array);"""
    module = host_of(tmp_path, {"brighten.comp": brighten}, "--storage-format", "0:1=r32f")
    assert run_script(module, script) == [[9, 18, 27, 36]]


def test_an_abort_is_printed_once(tmp_path):
    source = "layout(binding = 0) buffer B { uint at; uint data[4]; }; void main() { data[at] = 1u; }"
    script = """const store = await program.computePipeline("store");
    for (const at of [7, 1]) {
      const B = program.buffer(store.pack("B", { at }), GPUBufferUsage.STORAGE);
      await run((pass) => { pass.setPipeline(store);
        pass.setDescriptorSet(0, store.descriptorSet(0, { B })); pass.dispatch(1); });
    }
    return printed;"""
    module = host_of(tmp_path, {"store.comp": source}, "--check-bounds", "--abort-strategy", "buffer")
    (message,) = run_script(module, script)
    assert "7" in message and "4" in message


def test_a_device_of_the_callers_is_told_what_it_lacks(tmp_path):
    module = host_of(tmp_path, {"wide.comp": "layout(local_size_x = 512) in; void main() {}"})
    assert run_script(module, 'return (await program.computePipeline("wide")).name') == "wide"
    script = """const plain = await createProgram(await (await gpu.requestAdapter()).requestDevice());
    await plain.computePipeline("wide");"""
    with pytest.raises(ThrownError, match="wide needs a maxComputeInvocationsPerWorkgroup of 512"):
        run_script(module, script)


def test_a_device_must_promise_the_size_of_its_own_subgroups(tmp_path):
    source = "layout(binding = 0) buffer Io { uint x; }; void main() { x = subgroupAdd(x); }"
    script = 'return (await program.computePipeline("sum")).name'

    def host(*flags):
        return host_of(
            tmp_path, {"sum.comp": source}, *flags, extensions=["GL_KHR_shader_subgroup_arithmetic"]
        )

    assert run_script(host("--feature", "subgroups", "--subgroup-size", "8"), script) == "sum"
    assert run_script(host("--subgroup-size", "32"), script) == "sum"
    with pytest.raises(ThrownError, match="sum needs subgroups of 32, and the device's have 8 to 8"):
        run_script(host("--feature", "subgroups", "--subgroup-size", "32"), script)
