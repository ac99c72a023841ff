"""What `--host` writes: the module, its types, and the same plan in the report."""

import json
import re
import subprocess

import spirvkit as library
from spirvkit._internal.formats.host import bundle
from spirvkit._internal.formats.host.parts import PARTS
from spirvkit._internal.report.host import HOST_VALUES
from support.command import only_error, spirvkit
from support.hosting import FULL_SCREEN, host_of, write_shaders
from support.tools import ROOT, spirv_as, spirv_dis
from support.webgpu import glsl
from testkit.host import NODE, run_script

A = """layout(binding = 0) uniform Frame { vec4 tint; }; layout(binding = 1) uniform sampler2D a;
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
void main() { color = texture(a, uv) * tint; }"""
B = """layout(binding = 0) uniform Frame { vec4 tint; }; layout(binding = 1) uniform sampler2D a;
layout(binding = 2) uniform sampler2D b; layout(push_constant) uniform Draw { float amount; };
layout(location = 0) in vec2 uv; layout(location = 0) out vec4 color;
void main() { color = mix(texture(a, uv), texture(b, uv), amount) * tint; }"""
MANIFEST = """[options]
layout = "scene"
[[pipeline]]
name = "plain"
stages = ["screen.vert.spv", "a.frag.spv"]
[[pipeline]]
name = "mixed"
stages = ["screen.vert.spv", "b.frag.spv"]
"""


def built(folder, manifest=MANIFEST):
    write_shaders(folder, {"screen.vert": FULL_SCREEN, "a.frag": A, "b.frag": B})
    (folder / "all.toml").write_text(manifest)
    return spirvkit(
        "build", folder / "all.toml", "--host", folder / "all.mjs", "--report", folder / "all.json"
    )


def test_pipelines_of_one_layout_share_it_and_the_report_has_the_plan(tmp_path):
    assert built(tmp_path).status == 0
    modules = json.loads((tmp_path / "all.json").read_text())["modules"]
    assert [each["pipeline"] for each in modules] == ["plain", "plain", "mixed", "mixed"]
    layouts = [each["report"]["webgpu"]["bindGroupLayouts"] for each in modules]
    assert layouts == [layouts[0]] * 4 and len(layouts[0][0]["entries"]) == 6
    script = (
        'return (await import("./all.mjs")).plans.flatMap((each) => each.modules).map((each) => each.webgpu);'
    )
    assert run_script(tmp_path / "all.mjs", script) == [each["report"]["webgpu"] for each in modules]


def test_pipelines_of_one_layout_must_agree_on_where_things_go(tmp_path):
    done = built(tmp_path, MANIFEST + 'options = { push_constant_binding = "0:9" }')
    assert "same push_constant_binding" in only_error(done, 2)


def typescript_says(folder, code):
    start = 'import { createProgram } from "./all.mjs";\nconst program = await createProgram(null);\n'
    (folder / "use.mts").write_text(start + 'const mixed = await program.renderPipeline("mixed");\n' + code)
    settings = json.loads((ROOT / "tsconfig.json").read_text()) | {"include": ["use.mts"]}
    (folder / "tsconfig.json").write_text(json.dumps(settings))
    return subprocess.run([NODE, NODE.with_name("tsc"), "-p", folder], capture_output=True, text=True).stdout


def test_typescript_knows_the_shaders_names(tmp_path):
    built(tmp_path)
    right = """declare const texture: GPUTexture;
        const Frame = program.buffer(mixed.pack("Frame", { tint: [1, 1, 1, 1] }), 64);
        mixed.descriptorSet(0, { Frame, b: { texture, sampler: program.sampler() } });
        const pass = program.beginRenderPass(program.device.createCommandEncoder(), { colorAttachments: [] });
        pass.setPipeline(mixed);
        pass.pushConstants({ amount: 1 });"""
    assert typescript_says(tmp_path, right) == ""
    wrong = right.replace("tint", "taint").replace(" b:", " c:").replace("amount", "mount")
    assert typescript_says(tmp_path, wrong + 'program.computePipeline("mixed");').count("error TS") == 4


def test_a_name_in_a_shader_stays_text(tmp_path):
    name = "</script>`${evil}`*/\\u2028'__proto__"
    source = glsl("comp", "layout(binding = 0) buffer Named { uint x; }; void main() { x = 1u; }")
    (tmp_path / "k.spv").write_bytes(spirv_as(spirv_dis(source).replace('"Named"', json.dumps(name))))
    assert spirvkit("opt", tmp_path / "k.spv", "--host", tmp_path / "k.mjs").status == 0
    assert "</script" not in (tmp_path / "k.mjs").read_text()
    script = 'return (await program.computePipeline("k")).descriptors[0].names;'
    assert run_script(tmp_path / "k.mjs", script) == [name]


def test_the_library_writes_what_the_command_does(tmp_path):
    module = host_of(tmp_path, {"sky.frag": A, "sky.vert": FULL_SCREEN})
    stages = [library.load(tmp_path / "in" / f"sky.{each}.spv") for each in ("frag", "vert")]
    results = library.optimize_pipeline(stages, library.Options(emit="wgsl", for_host=True))
    assert library.host_module({"sky": results}) == (
        module.read_bytes(),
        module.with_suffix(".d.mts").read_bytes(),
    )


def test_the_library_sets_every_value_that_a_pass_may_ask_for():
    """One that it forgets or misspells would read as 0, without an error."""
    source = "".join(path.read_text() for path in (ROOT / "src" / "spirvkit" / "host").glob("*.js"))
    assert [each.name for each in HOST_VALUES if not re.search(rf"\b{each.name}( =|:) ", source)] == []


def test_a_module_lacks_the_parts_that_its_plans_do_not_use(tmp_path):
    assert built(tmp_path).status == 0
    code, whole = (tmp_path / "all.mjs").read_text(), bundle.library()
    for name in (*PARTS, "formatting.js"):
        heading = (ROOT / "src/spirvkit/host" / name).read_text().partition("\n")[0]
        assert heading in whole and heading not in code


def test_all_parts_fit_in_one_scope():
    subprocess.run([NODE, "--input-type=module"], input=bundle.library(), text=True, check=True)


def test_a_pipeline_is_found_by_the_bytes_of_its_stages(tmp_path):
    again = '[[pipeline]]\nname = "{}"\nstages = ["{}.frag.spv", "screen.vert.spv"]\n'
    variant = again.format("small", "b") + "options = { strip_debug = true }"
    assert built(tmp_path, MANIFEST + again.format("same", "a") + variant).status == 0
    script = """const { findPipeline } = await import("./all.mjs");
    const { readFileSync } = await import("node:fs");
    const [screen, a, b] = ["screen.vert", "a.frag", "b.frag"].map(
      (name) => new Uint8Array(readFileSync(new URL(`${name}.spv`, import.meta.url))));
    const asked = [[new Uint32Array(a.buffer), screen.buffer], [screen], [screen, a, b], [screen, b]];
    return Promise.all(asked.map((stages) => findPipeline(stages).catch((error) => error.message)));"""
    *names, refusal = run_script(tmp_path / "all.mjs", script)
    assert names == ["plain", None, None] and "mixed and small are variants" in refusal
