"""Features that meet: the heap, emulated stages, shared layouts and the limits."""

import json

import pytest

from support.command import spirvkit
from support.hosting import FULL_SCREEN, host_of, write_shaders
from testkit.host import run_script

ADDRESSES = {"env": "vulkan1.2", "extensions": ["GL_EXT_buffer_reference"]}
PUSHED = "layout(buffer_reference) buffer Words { uint at[]; }; layout(push_constant) uniform P { Words w; };"
CORNERS = "layout(location = 0) in vec2 corner; void main() { gl_Position = vec4(corner, 0.5, 1); %s }"
CONTROL = """layout(vertices = 3) out;
void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelOuter[gl_InvocationID] = gl_TessLevelInner[0] = 1;
    %s
}"""
EVALUATION = """layout(triangles) in; layout(location = 0) out uint value;
void main() {
    gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
    value = %s;
}"""
SHOW = "layout(location = 0) flat in uint value; layout(location = 0) out uint o; void main() { o = %s; }"
HELPERS = """
const { STORAGE, INDEX, VERTEX } = GPUBufferUsage;
const allocate = (bytes) => program.allocate(bytes);
const thrown = (act) => { try { act(); } catch (error) { return error.message; } };
const [target, corners] = [texture([1, 1], "r32uint"), new Float32Array([-1, -1, 3, -1, -1, 3])];
const buffers = [{ arrayStride: 8, attributes: [{ shaderLocation: 0, offset: 0, format: "float32x2" }] }];
const make = (name) =>
  program.renderPipeline(name, { buffers, targets: [{ format: "r32uint" }], patchControlPoints: 3 });
"""


def patches(name, header, vertex="", control="", evaluation="0", fragment="value"):
    parts = {"vert": CORNERS % vertex, "tesc": CONTROL % control, "tese": EVALUATION % evaluation}
    return {f"{name}.{stage}": header + code for stage, code in (parts | {"frag": SHOW % fragment}).items()}


def test_a_kernel_writes_the_heap_that_holds_its_vertices_and_that_its_draw_reads(tmp_path):
    shaders = patches("late", PUSHED, "", "w.at[2 + gl_InvocationID] = 7;", "w.at[0]", "value + w.at[1]")
    shaders |= patches("early", PUSHED, vertex="w.at[0] = 1;")
    script = """
        const [vertices, words] = [corners, new Uint32Array([30, 12, 0, 0, 0])].map(allocate);
        const draw = (pipeline) => run((pass) => {
          pass.setPipeline(pipeline);
          pass.setVertexBuffer(0, vertices.buffer, vertices.offset);
          pass.pushConstants({ w: words.address });
          pass.draw(3);
        }, target);
        const [late, early] = [await make("late"), await make("early")];
        await draw(late);
        const unpacked = (pass) => (pass.setPipeline(late), pass.pushConstants({ w: words }));
        const misuses = [() => draw(early), () => run(unpacked, target), () => run(unpacked)];
        return [await read(target), await read(words), ...misuses.map(thrown)];"""
    module = host_of(tmp_path, shaders, **ADDRESSES)
    picture, words, clash, unpacked, misplaced = run_script(module, HELPERS + script)
    assert "late needs a render pass" in misplaced
    assert (picture, words) == ([[42]], [30, 12, 7, 7, 7])
    assert "give the vertex data of early a buffer of its own" in clash and "takes one address" in unpacked


def test_a_plain_buffer_that_is_bound_twice_names_the_flag(tmp_path):
    copy = """layout(binding = 0) readonly buffer A { uint a[]; }; layout(binding = 1) buffer B { uint b[]; };
        void main() { b[0] = a[1]; }"""
    script = """
        const [copy, one] = [await program.computePipeline("copy"), program.buffer(corners, STORAGE)];
        const set = copy.descriptorSet(0, { A: one, B: one });
        return thrown(() => run((x) => (x.setPipeline(copy), x.setDescriptorSet(0, set), x.dispatch(1))));"""
    message = run_script(host_of(tmp_path, {"copy.comp": copy}), HELPERS + script)
    assert "B (0:1) of copy may write a buffer that is also bound as A (0:0)" in message
    assert "--overlapping-buffers" in message


def test_pipelines_of_one_layout_read_in_one_pass_what_another_wrote(tmp_path):
    header = "layout(binding = 0) buffer B { uint b[]; };"
    shaders = {
        "fill.comp": header + "void main() { b[0] = 30; b[1] = 12; }",
        "both.vert": header + "layout(location = 0) out uint value;" + CORNERS % "value = b[0];",
        "both.frag": header + SHOW % "value + b[1]",
        "late.vert": FULL_SCREEN,
        "late.frag": header + "layout(location = 0) out uint o; void main() { o = b[1]; }",
    }
    write_shaders(tmp_path, shaders)
    manifest = ['[options]\nlayout = "all"']
    for name in ("fill", "both", "late"):
        stages = [f"{each}.spv" for each in shaders if each.startswith(name)]
        manifest.append(f'[[pipeline]]\nname = "{name}"\nstages = {json.dumps(stages)}')
    (tmp_path / "all.toml").write_text("\n".join(manifest))
    done = spirvkit("build", tmp_path / "all.toml", "--host", tmp_path / "all.mjs")
    assert done.status == 0, done.err
    script = """
        const fill = await program.computePipeline("fill");
        const drawn = [await make("late"), await make("both")];
        const set = fill.descriptorSet(0, { B: program.buffer(new Uint32Array(2), STORAGE) });
        await run((pass) => (pass.setPipeline(fill), pass.setDescriptorSet(0, set), pass.dispatch(1)));
        await run((pass) => {
          pass.setDescriptorSet(0, set);
          pass.setVertexBuffer(0, program.buffer(corners, VERTEX));
          for (const each of drawn) pass.setPipeline(each), pass.draw(3);
        }, target);
        return read(target);"""
    assert run_script(tmp_path / "all.mjs", HELPERS + script) == [[42]]


@pytest.mark.parametrize(("in_vertex", "flags"), [(0, []), (7, ["--fit-limits"])])
def test_each_kernel_fits_the_limit_by_itself_and_has_room_for_indices(tmp_path, in_vertex, flags):
    header = "".join(f"layout(binding = {n}) readonly buffer B{n} {{ uint b{n}; }};" for n in range(7))

    def total(count):
        return " + ".join(["0", *[f"b{n}" for n in range(count)]])

    vertex, control = f"gl_Position.z /= 1 + {total(in_vertex)};", f"gl_TessLevelInner[0] += {total(7)};"
    limit = ["--limit", "maxStorageBuffersPerShaderStage=8"]
    module = host_of(tmp_path, patches("many", header, vertex, control, total(7)), *flags, *limit)
    script = """
        const many = await make("many");
        const inHeap = many.tenants.map((each) => each.source.binding);
        const store = (n, bytes) => (inHeap.includes(n) ? allocate(bytes) : program.buffer(bytes, STORAGE));
        const stored = Array.from({ length: 7 }, (_, n) => store(n, new Uint32Array([n])));
        const set = many.descriptorSet(0, { ...stored });
        await run((pass) => {
          pass.setPipeline(many);
          pass.setDescriptorSet(0, set);
          pass.setVertexBuffer(0, program.buffer(corners, VERTEX | STORAGE));
          pass.setIndexBuffer(program.buffer(new Uint32Array([2, 1, 0]), INDEX | STORAGE), "uint32");
          pass.drawIndexed(3);
        }, target);
        return read(target);"""
    assert run_script(module, HELPERS + script) == [[21]]


def test_the_overview_offers_only_flags_that_help(tmp_path):
    shaders = patches("whole", "", vertex="gl_Position.x += gl_DrawID;")
    shaders |= {"part.tesc": shaders["whole.tesc"], "part.tese": shaders["whole.tese"]}
    folder = write_shaders(tmp_path / "in", shaders)
    alone = " ".join(spirvkit("opt", folder, "--emit", "wgsl", "--out-dir", tmp_path, "-j", 1).err.split())
    assert "2 TessellationControl stage on its own --host" in alone and "DrawIndex comes from" in alone
    paired = " ".join(spirvkit("opt", folder, "--host", tmp_path / "all.mjs", "-j", 1).err.split())
    assert "error: part: " in paired and "DrawIndex comes from" not in paired
    assert "1 TessellationControl stage without a Vertex stage 1 another stage of its pipeline" in paired
