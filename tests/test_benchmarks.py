"""Each benchmark runs on a tiny set, and the benchmarks and the tests share only the kit."""

import ast
import re
import sys

import pytest

from support.hosting import write_shaders
from support.tools import CASES, ROOT, compile_glsl, spirv_opt, tool
from testkit.tools import TOOLS

SHADERS = {
    "sum.comp": """layout(binding = 0) buffer Io { uint data[4]; };
        uint step(uint x) { return (x ^ data[1]) * data[3]; }
        void main() { if (data[0] % 2 == 0) data[2] = step(data[0]); else data[2] = 1; }""",
    "sky.vert": """layout(location = 0) in vec4 at; layout(location = 0) out vec4 tint;
        layout(location = 1) out mat2 unread;
        void main() { gl_Position = at; tint = at * 0.5; unread = mat2(at); }""",
    "sky.frag": """layout(location = 0) in vec4 tint; layout(location = 0) out vec4 color;
        void main() { color = tint + 0.25; }""",
    "dots.geom": """layout(points) in; layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); }""",
}
WITH_A_WORKLOAD = """#version 450
layout(push_constant) uniform Sizes { uint KX; }; layout(binding = 0) buffer Io { uint data[]; };
void main() { data[gl_WorkGroupID.x] = KX; }"""
MESHES = {
    "flag.mesh": """layout(triangles, max_vertices = 3, max_primitives = 1) out;
        layout(location = 0) out vec4 tint[];
        void main() {
            SetMeshOutputsEXT(3, 1);
            for (int i = 0; i < 3; i++)
                gl_MeshVerticesEXT[i].gl_Position = tint[i] = vec4(i & 1, i / 2, 0, 1);
            gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
        }""",
    "sky.frag": SHADERS["sky.frag"],
}
FOR_MESHES = {"env": "vulkan1.2", "extensions": ["GL_EXT_mesh_shader"]}
# A command, and patterns that its output must hold.
RUNS = {
    "race SET --turns 1 --processes 1 --parts optimize wgsl processes jobs io": [
        "4 modules at -O",
        "3 modules that give WGSL",
        r"as a library: [\d.]+ s",
        "ms a file",
        "-j 2",
        "µs an instruction",
    ],
    "cold-start --turns 1": [r"to WGSL: [\d.]+ ms"],
    "large-shaders --shapes huge-block --scale 0.002 --turns 1": [r"huge-block( \| [^|]+){6} \|"],
    "size SET --sample 2": ["^2 modules", "Bytes at -Os"],
    "shipped-size SET": ["4 of 4 modules", r"^spirvkit: .* of the peer"],
    "validity SET --levels O --targets none,webgpu": [
        r"\[stage\]",
        "valid at -O for no target: 4 of 4",
        "valid at -O for webgpu: 3 of 3",
    ],
    "reach SET --all --allow point-size": [r"\[stage\].*\n +dots.geom", "written: 3 of 4", "Dawn: 3 of 3"],
    "reach SET --bare --only comp": ["Dawn: 1 of 1"],
    "reach SET --spirv --verify --search-time 0": ["tint: 3 of 3", "same: 3 of 3", "in wgpu: 1 of 1"],
    "link-stages SET --verify": [
        "packed and same: 1 of 1",
        "apart, .* 3 locations",
        "linked, .* 1 locations",
    ],
    "host-draws --draws 2000 --turns 8": [r"by name: [\d.]+ ms", r"gzip: (\d|1[0-4]),\d{3} bytes"],
    "npm SET --hosts chromium": [r"download: [\d.]+ MB", "same in chromium: 4 of 4, of which 3 are WGSL"],
    "link-many 3": [r"\| 3 \| .* B \| .* B"],
    "variants PRODUCT --count 2 --turns 1": [r"one by one: [\d.]+ ms", r"in one call: [\d.]+ ms"],
    "structurize 12": [r"nested loops +\d+ blocks"],
    "round-trip SET --through merges": ["same: 1 of 1"],
    "round-trip SET --through halves": ["same: 1 of 1"],
    "verify SET --only comp --routes Os,spirv-opt": ["Os: 1 same", "spirv-opt: 1 same"],
    "mutants SET --stage compute --count 1": ["different: 1 of 1"],
    "reduce SET --crash --instructions 0 1000": [r"sum.comp.spv, IMul of BitwiseXor: \d+ to \d+"],
    "gpu-time SET SET --statistics": ["Compile ms of 1 kernels"],
    "stages STAGES": ["written: 1 of 1", "in verify same: 1 of 1", "the same in Dawn: 1 of 1"],
    "gpu-terrain --size 64 48 --turns 1": [
        r"triangles: .* [\d.]+ times as long; 0.\d+% of the pixels differ"
    ],
    "gpu-ported KERNELS --turns 1": ["1 kernels without", r"1 kernels with wgpu.* [\d.]+ times as long"],
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("set")
    for name, source in SHADERS.items():
        (made / f"{name}.spv").write_bytes(compile_glsl(f"#version 450\n{source}", name[-4:]))
    return made


@pytest.mark.parametrize(
    "command",
    [pytest.param(each, marks=pytest.mark.browser) if "chromium" in each else each for each in RUNS],
)
def test_a_subcommand_gives_its_figures(command, folder, tmp_path, monkeypatch):
    paths = {"SET": folder, "PRODUCT": tmp_path / "product.spv", "KERNELS": tmp_path}
    (tmp_path / "argmax_f32.spv").write_bytes(compile_glsl(WITH_A_WORKLOAD))
    paths["PRODUCT"].write_bytes(compile_glsl((CASES / "quantized" / "product.comp").read_text()))
    paths["STAGES"] = (
        write_shaders(tmp_path / "stages", MESHES, **FOR_MESHES) if "STAGES" in command else None
    )
    monkeypatch.chdir(ROOT)
    output = tool(sys.executable, "-m", "benchmarks", *[paths.get(it, it) for it in command.split()]).decode()
    assert [each for each in RUNS[command] if not re.search(each, output, re.MULTILINE)] == [], output


def test_every_subcommand_is_run_here_and_named_in_the_manual():
    names = {each.stem.replace("_", "-") for each in (ROOT / "benchmarks" / "commands").glob("[!_]*.py")}
    manual = "".join(each.read_text() for each in (ROOT / "docs").glob("*.md"))
    assert {each.split()[0] for each in RUNS} == names
    assert set(re.findall(r"python -m benchmarks (\w[\w-]*)", manual)) == names


def test_the_peer_does_the_same_work_as_a_library(folder, tmp_path):
    library = TOOLS / "lib" / "libSPIRV-Tools-opt.so"
    tool(sys.executable, ROOT / "benchmarks" / "peer_library.py", library, folder, tmp_path / "out")
    for path in folder.iterdir():
        assert (tmp_path / "out" / path.name).read_bytes() == spirv_opt(path.read_bytes(), "-O")


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (each.name.partition(".")[0] for each in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("tests", {"benchmarks"}),
        ("benchmarks", {"tests", "support"}),
        ("testkit", {"benchmarks", "tests", "support"}),
    ],
)
def test_tests_and_benchmarks_share_only_the_kit(package, forbidden):
    paths = list((ROOT / package).rglob("*.py"))
    assert paths
    assert [path for path in paths if forbidden.intersection(imported_packages(path))] == []
