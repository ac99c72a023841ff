"""CPU time of a frame of many draws with push constants: the host library against hand-written WebGPU.

Both run in Dawn under Node, in turns. The hand-written frame is the usual fast one: all push constants go to
one buffer in one write, and each draw sets a dynamic offset. The time is that of the JavaScript thread, up to
and with the submit.
"""

import gzip
import subprocess
import tempfile
from pathlib import Path
from statistics import mean

import spirvkit
from spirvkit._internal.formats.host.bundle import library
from spirvkit._internal.formats.host.parts import PARTS
from testkit.host import NODE, run_script
from testkit.shapes import compile_stage

WARM_UP = 5  # frames
VERTEX = """#version 450
layout(push_constant) uniform Draw { mat4 model; vec4 tint; };
layout(location = 0) out vec4 shade;
void main() { gl_Position = model * vec4(gl_VertexIndex & 1, gl_VertexIndex >> 1, 0, 1); shade = tint; }"""
FRAGMENT = """#version 450
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;
void main() { color = shade; }"""


def add_arguments(parser):
    parser.add_argument("--draws", type=int, default=10_000)
    parser.add_argument("--turns", type=int, default=100, help="the mean counts, since the clock is coarse")


def run(arguments):
    frames = Path(__file__).with_suffix(".mjs").as_uri()
    script = f"""const {{ timeFrames }} = await import("{frames}");
    const {{ plans }} = await import("./shaders.mjs");
    return timeFrames(program, plans[0], {arguments.draws}, {WARM_UP + arguments.turns});"""
    with tempfile.TemporaryDirectory() as scratch:
        module = Path(scratch, "shaders.mjs")
        module.write_bytes(spirvkit.host_module({"draws": translated(Path(scratch))}).code)
        times = {name: mean(each[WARM_UP:]) for name, each in run_script(module, script, timeout=600).items()}
        least, most = [minified_size(Path(scratch), library(left_out)) for left_out in (PARTS, ())]
    for name, each in times.items():
        print(f"{name}: {each:.2f} ms, {each / times['by hand']:.2f} times the hand-written frame")
    print(f"the library, minified and compressed with gzip: {least:,} bytes, or {most:,} with all parts")


def translated(folder):
    for stage, source in {"vert": VERTEX, "frag": FRAGMENT}.items():
        compile_stage(source, stage, folder / stage)
    stages = [spirvkit.load(folder / stage) for stage in ("vert", "frag")]
    return spirvkit.optimize_pipeline(stages, spirvkit.Options(emit="wgsl", for_host=True))


def minified_size(folder, code):
    (folder / "index.html").write_text('<script type="module" src="./library.js"></script>')
    (folder / "library.js").write_text(code + "globalThis.kept = programOf;")
    subprocess.run([NODE, NODE.with_name("vite"), "build", "--logLevel", "error"], cwd=folder, check=True)
    (script,) = (folder / "dist" / "assets").glob("*.js")
    return len(gzip.compress(script.read_bytes()))
