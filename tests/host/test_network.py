"""Two layers of a network, with quantized weights behind addresses, give NumPy's answer on any device."""

import json

import numpy as np
import pytest

from support.command import spirvkit
from support.tools import CASES, compile_glsl
from testkit.chromium import posted_by_page
from testkit.host import run_script

WIDTHS = (160, 96, 13)  # The last is odd, so a subgroup of the last workgroup returns early.
BLOCK = np.dtype([("scale", "<f2"), ("nibbles", "u1", 16)])
INFER = """export async function infer(program, { inputs, layers }) {
  const pipeline = await program.computePipeline("layer");
  const { device } = program;
  const encoder = device.createCommandEncoder();
  const pass = program.beginComputePass(encoder);
  pass.setPipeline(pipeline);
  let values = program.allocate(new Float32Array(inputs));
  for (const each of layers) {
    const rows = each.biases.length;
    const weights = program.allocate(new Uint8Array(each.weights));
    const biases = program.allocate(new Float32Array(each.biases));
    const blocks = values.size / 4 / 32;
    const layer = program.allocate(new Uint32Array([weights.address, 0, biases.address, 0, rows, blocks]));
    const outputs = program.allocate(4 * rows);
    pass.pushConstants({ layer: layer.address, inputs: values.address, outputs: outputs.address });
    pass.dispatch(Math.ceil(rows / 2));
    values = outputs;
  }
  pass.end();
  const usage = GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST;
  const copy = device.createBuffer({ size: values.size, usage });
  encoder.copyBufferToBuffer(values.buffer, values.offset, copy, 0, values.size);
  await program.submit(encoder);
  await copy.mapAsync(GPUMapMode.READ);
  return [...new Float32Array(copy.getMappedRange())];
}"""
PAGE = """<!doctype html><script type="module">
  import { createProgram } from "./shaders.mjs";
  import { infer } from "./infer.mjs";
  async function answer() {
    const device = await (await navigator.gpu.requestAdapter()).requestDevice();
    return infer(await createProgram(device), %s);
  }
  fetch("/", { method: "POST", body: JSON.stringify(await answer().catch(String)) });
</script>"""


def in_dawn(module, network):
    return run_script(module, f'return (await import("./infer.mjs")).infer(program, {network});')


def in_chromium(module, network):
    module.with_name("index.html").write_text(PAGE % network)
    return json.loads(posted_by_page(module.parent))


def network_and_answer():
    random = np.random.default_rng(0)
    values = random.normal(size=WIDTHS[0]).astype("f4")
    network = {"inputs": values.tolist(), "layers": []}
    for rows in WIDTHS[1:]:
        levels = random.integers(16, size=(rows, len(values) // 32, 32))
        blocks = np.zeros(levels.shape[:2], BLOCK)
        blocks["scale"] = random.uniform(-0.05, 0.05, blocks.shape)
        blocks["nibbles"] = levels[..., ::2] | levels[..., 1::2] << 4
        biases = random.normal(1, size=rows).astype("f4")
        network["layers"].append({"weights": list(blocks.tobytes()), "biases": biases.tolist()})
        weights = (levels - 8) * blocks["scale"][..., None].astype("f8")
        values = np.maximum(weights.reshape(rows, -1) @ values + biases, 0)
    return json.dumps(network), values


@pytest.mark.parametrize("run", [in_dawn, pytest.param(in_chromium, marks=pytest.mark.browser)])
def test_the_network_gives_the_answer_of_numpy(run, tmp_path):
    shader, module = tmp_path / "layer.comp.spv", tmp_path / "shaders.mjs"
    shader.write_bytes(compile_glsl((CASES / "quantized" / "layer.comp").read_text(), env="vulkan1.2"))
    done = spirvkit("opt", shader, "--subgroup-size", "32", "--host", module)
    assert done.status == 0, done.err
    module.with_name("infer.mjs").write_text(INFER)
    network, expected = network_and_answer()
    assert 4 < np.count_nonzero(expected) < len(expected)
    assert run(module, network) == pytest.approx(expected.tolist(), abs=1e-4)
