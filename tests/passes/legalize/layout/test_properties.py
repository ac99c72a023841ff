"""Whatever the layout, the legalized shader sees the bytes that the host wrote."""

import os

import pytest

from support.random_blocks import EVERY, SMALL, WORDS, Block
from support.running import run_buffers, run_compute
from support.tools import compile_glsl, run_passes

SEEDS = range(int(os.environ.get("SPIRVKIT_BLOCK_SEEDS", "2")))
pytestmark = [
    pytest.mark.parametrize("packing", ["std140", "std430", "scalar"]),
    pytest.mark.parametrize("seed", SEEDS),
]


def legalized(source, target, **options):
    env = "vulkan1.1" if target == "webgpu" else target
    return run_passes(compile_glsl(source, env=env), env=env, level="O0", target_env=target, **options)


def assert_reads(block, spirv, **where):
    expected = block.words()
    assert run_compute(spirv, length=1 + len(expected), **where)[1:] == expected


def test_uniform_on_vulkan(seed, packing):
    block = Block(seed, packing, EVERY)
    target = ("vulkan1.0", "vulkan1.1", "vulkan1.3")[seed % 3]
    assert_reads(block, legalized(block.reader(), target), buffers={1: block.bytes})


def test_uniform_on_webgpu(seed, packing):
    block = Block(seed, packing, WORDS)
    assert_reads(block, legalized(block.reader(), "webgpu"), buffers={1: block.bytes}, api="webgpu")


def test_small_numbers_need_no_small_types_on_webgpu(seed, packing):
    block = Block(seed, packing, SMALL, copies=False)
    assert_reads(block, legalized(block.reader(), "webgpu"), buffers={1: block.bytes}, api="webgpu")


def test_storage_buffer_turned_uniform(seed, packing):
    block = Block(seed + 1000, packing, EVERY)
    spirv = legalized(block.reader("buffer"), "vulkan1.1", buffer_to_uniform=[(0, 1)])
    assert_reads(block, spirv, buffers={1: block.bytes})


def test_push_constants(seed, packing):
    blocks = (Block(seed * 1000 + attempt, packing, EVERY) for attempt in range(1000))
    block = next(each for each in blocks if len(each.bytes) <= 128)
    assert_reads(block, legalized(block.reader("push"), "vulkan1.0"), push=block.bytes)


@pytest.mark.parametrize(
    ("target", "scalars"), [("vulkan1.0", EVERY), ("webgpu", WORDS)], ids=["vulkan", "webgpu"]
)
def test_stores_change_only_their_own_bytes(seed, packing, target, scalars):
    block = Block(seed + 2000, packing, scalars)
    old = block.bytes[::-1]
    api = "webgpu" if target == "webgpu" else "vulkan"
    written = run_buffers(legalized(block.copier(), target), buffers={1: block.bytes, 2: old}, api=api)
    assert written[0, 2] == block.copied_over(old)
