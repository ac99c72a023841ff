"""Whole kernels with narrow and wide numbers."""

import numpy as np
import pytest

from support import dawn, random_hints, random_widths, snippets
from support.tools import CASES, compile_glsl
from support.wgsl import to_wgsl

ROWS, COLUMNS = 5, 4096


@pytest.mark.parametrize("first", [0, 5])
def test_random_programs_of_all_widths(first):
    random_widths.assert_agrees(range(first, first + 5))


def test_random_kernels_with_hinted_loops_over_packed_blocks():
    random_hints.assert_agrees(range(4))


@pytest.mark.parametrize("features", [(), ("shader-f16",)])
def test_a_quantized_product_gives_numpys_answer_in_dawn(features):
    generator = np.random.default_rng(0)
    blocks = np.zeros((ROWS, COLUMNS // 32), [("scale", "f2"), ("weights", "i1", 32)])
    blocks["scale"] = generator.uniform(0.01, 0.02, blocks.shape)
    blocks["weights"] = generator.integers(-128, 128, blocks["weights"].shape)
    vector = generator.normal(size=COLUMNS).astype("f4")
    text = to_wgsl(compile_glsl((CASES / "quantized" / "product.comp").read_text()), features=features)
    contents = {(0, 0): blocks.tobytes(), (0, 1): vector.tobytes(), (0, 2): bytes(4 * ROWS)}
    found = dawn.run_buffers(text, contents, groups=(ROWS, 1, 1), features=features)[0, 2]
    matrix = (blocks["weights"] * blocks["scale"].astype(float)[..., None]).reshape(ROWS, COLUMNS)
    assert np.allclose(np.frombuffer(found, "f4"), matrix @ vector, rtol=1e-4, atol=1e-3)


def test_a_very_negative_wide_exponent_gives_zero():
    spirv = snippets.compute(
        """%exponent = OpCompositeConstruct %uvec2 %a %b
        %wide = OpBitcast %long %exponent
        %scaled = OpExtInst %float %glsl Ldexp %f3 %wide
        %bits = OpBitcast %uint %scaled
        OpStore %slot2 %bits""",
        header="OpCapability Int64",
        declarations="%long = OpTypeInt 64 1",
    )
    text = to_wgsl(spirv)
    assert dawn.run_compute(text, [1, 0])[2] == np.float32(6).view("u4")
    assert dawn.run_compute(text, [1, 0xFFFFFFF0])[2] == 0
