"""Pipelines of one layout take each resource in one form."""

import json

import pytest

from support.command import spirvkit
from support.hosting import write_shaders
from testkit.host import run_script

OUT = "layout(binding = 1) buffer Out { uint result; };"
MANIFEST = """[options]
layout = "both"
[[pipeline]]
name = "write"
stages = ["write.comp.spv"]
[[pipeline]]
name = "read"
stages = ["read.comp.spv"]
"""
READ_IMAGE = "uniform readonly uimage2D shared_; void main() { result = imageLoad(shared_, ivec2(1)).x; }"
STORE = "uniform writeonly uimage2D shared_; void main() { imageStore(shared_, ivec2(1), uvec4(7)); }"
CASES = {
    "atomics": (
        "layout(binding = 0, r32ui) uniform uimage2D shared_;"
        "void main() { imageAtomicAdd(shared_, ivec2(1), 7u); }",
        f"layout(binding = 0, r32ui) {READ_IMAGE}",
        "buffer",
    ),
    "store": (
        f"layout(binding = 0, r32ui) {STORE}",
        f"layout(binding = 0, r32ui) {READ_IMAGE}",
        "storageTexture",
    ),
    "widened": (
        f"layout(binding = 0, r8ui) {STORE}",
        f"layout(binding = 0, r8ui) {READ_IMAGE}",
        "storageTexture",
    ),
}


def entries_of(folder, writer, reader):
    write_shaders(folder, {"write.comp": writer, "read.comp": OUT + reader})
    (folder / "all.toml").write_text(MANIFEST)
    done = spirvkit(
        "build", folder / "all.toml", "--host", folder / "all.mjs", "--report", folder / "all.json"
    )
    assert done.status == 0, done.err
    first, second = [
        each["report"]["webgpu"]["bindGroupLayouts"]
        for each in json.loads((folder / "all.json").read_text())["modules"]
    ]
    assert first == second
    return first[0]["entries"]


def result_of(folder, resource):
    return run_script(
        folder / "all.mjs",
        f"""const write = await program.computePipeline("write");
        const reading = await program.computePipeline("read");
        const out = program.buffer(new Uint32Array(1), GPUBufferUsage.STORAGE);
        const set = write.descriptorSet(0, {{ 0: {resource}, 1: out }});
        await run((pass) => {{
          pass.setDescriptorSet(0, set);
          for (const each of [write, reading]) pass.setPipeline(each), pass.dispatch(1);
        }});
        return read(out);""",
    )


@pytest.mark.parametrize("case", CASES)
def test_an_image_has_one_binding(case, tmp_path):
    writer, reader, kind = CASES[case]
    image, _ = entries_of(tmp_path, writer, reader)
    assert kind in image
    usage = "GPUTextureUsage.STORAGE_BINDING | GPUTextureUsage.COPY_SRC | GPUTextureUsage.COPY_DST"
    assert result_of(tmp_path, f'texture([4, 4], write.formatOf("shared_"), null, {{ usage: {usage} }})') == [
        7
    ]


def test_a_buffer_that_another_pipeline_writes_is_no_longer_taken_for_uniform(tmp_path):
    writer = "layout(binding = 0) buffer Shared { uint count; }; void main() { count = 7u; }"
    reader = """layout(local_size_x = 2) in; layout(binding = 0) readonly buffer Shared { uint count; };
    void main() { for (uint n = 0u; n < count; n++) { barrier(); atomicAdd(result, 1u); } }"""
    buffer, _ = entries_of(tmp_path, writer, reader)
    assert buffer["buffer"]["type"] == "storage"
    assert result_of(tmp_path, "program.buffer(new Uint32Array(1), GPUBufferUsage.STORAGE)") == [14]
