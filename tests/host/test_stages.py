"""What the library does for emulated stages besides drawing: its bounds, its messages and its exceptions."""

import json

import pytest

from support.command import spirvkit
from support.hosting import write_shaders
from testkit.host import run_script

SHADERS = {
    "dots.vert": """layout(push_constant) uniform Push { float row; };
        void main() { gl_Position = vec4((gl_VertexIndex % 4 + 0.5) / 2 - 1, (row + 0.5) / 2 - 1, 0, 1); }""",
    "dots.geom": """layout(points) in; layout(points, max_vertices = 1) out;
        void main() {
            if (gl_PrimitiveIDIn == 2) debugPrintfEXT("at %.2f", gl_in[0].gl_Position.y);
            gl_Position = gl_in[0].gl_Position; EmitVertex();
        }""",
    "aimed.geom": """layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[0].gl_Position; gl_Layer = gl_ViewportIndex = 1; EmitVertex(); }""",
    "dots.frag": "layout(location = 0) out vec4 color; void main() { color = vec4(1); }",
}
PIPELINES = {"dots": ["dots.geom.spv"], "aimed": ["aimed.geom.spv"], "plain": []}
STATE = '{ targets: [{ format: "r8unorm" }], primitive: { topology: "point-list" } }'


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    """Its pipelines share their vertex and fragment shaders."""
    folder = write_shaders(tmp_path_factory.mktemp("stages"), SHADERS, extensions=["GL_EXT_debug_printf"])
    tables = [
        f'[[pipeline]]\nname = "{name}"\nstages = {json.dumps(["dots.vert.spv", *more, "dots.frag.spv"])}'
        for name, more in PIPELINES.items()
    ]
    (folder / "all.toml").write_text("\n".join(tables))
    done = spirvkit("build", folder / "all.toml", "-j", 1, "--host", folder / "shaders.mjs")
    assert done.status == 0, done.err
    return folder / "shaders.mjs"


def test_a_draw_without_room_is_reported_and_spoils_no_other(module):
    pictures, printed = run_script(
        module,
        f"""const small = await createProgram(device, {{ scratchBytes: 400, print: (x) => printed.push(x) }});
        const dots = await small.renderPipeline("dots", {STATE});
        const plain = await small.renderPipeline("plain", {STATE});
        const [target, pictures] = [texture([4, 4], "r8unorm"), []];
        const mixed = [[dots, 1], [dots, 100], [dots, 2], [plain, 4]];
        for (const draws of [mixed, [[dots, 11]], [[dots, 2 ** 31, 2]]]) {{
          const encoder = device.createCommandEncoder();
          const colorAttachments = [{{ view: target.createView(), loadOp: "clear", storeOp: "store" }}];
          const pass = small.beginRenderPass(encoder, {{ colorAttachments }});
          for (const [row, [pipeline, ...counts]] of draws.entries()) {{
            pass.setPipeline(pipeline);
            pass.pushConstants({{ row }});
            pass.draw(...counts);
          }}
          pass.end();
          await small.submit(encoder);
          pictures.push((await read(target, Uint8Array, 1)).map((row) => row.filter(Boolean).length));
        }}
        return [pictures, printed];""",
    )
    # A point takes 9 words, so 11 just fit once a new pass has all the memory again.
    assert pictures == [[1, 0, 2, 4], [4, 0, 0, 0], [0, 0, 0, 0]]
    lost, message, huge = printed
    assert "no scratch memory for 1 of" in lost and "raise scratchBytes from 400 to at least" in lost
    assert message == "at -0.75" and "no scratch memory for 1 of" in huge


def test_misuse_names_what_to_do(module):
    thrown = run_script(
        module,
        f"""const aimed = await program.renderPipeline("aimed", {STATE});
        const area = (x) => ({{ x, y: 0, width: 2, height: 4 }});
        const at = (...places) => places.map((x) => ({{ ...area(x), scissor: area(x) }}));
        const target = texture([4, 4], "r8unorm");
        const draw = (commands) => run((pass) => (pass.setPipeline(aimed), commands(pass)), target);
        const thrown = [];
        for (const attempt of [
          () => draw((pass) => pass.draw(1)),
          () => draw((pass) => (pass.setLayer(0), pass.draw(1))),
          () => draw((pass) => (pass.setLayer(0), pass.setViewports(at(0, 1)), pass.draw(1))),
          () => draw((pass) => pass.drawMeshTasks(1)),
          () => program.renderPipeline("aimed", {{ primitive: {{ topology: "line-strip" }} }}),
          async () => (await createProgram(device, {{ scratchBytes: 2 ** 40 }})).renderPipeline("dots"),
        ])
          try {{ await attempt(); }} catch (error) {{ thrown.push(error.message); }}
        return thrown;""",
    )
    advice = [
        "setLayer",
        "setViewports",
        "0 and 1 overlap",
        "no mesh shader",
        "no line-strip",
        "scratchBytes must",
    ]
    assert [words for words, message in zip(advice, thrown, strict=True) if words not in message] == []
