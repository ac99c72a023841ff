"""What real kernels need of the optimizer as a whole, and how its output grows."""

import re

import pytest

from support.running import assert_same, run_compute
from support.tools import case, compile_glsl, opcodes, run_passes, spirv_dis
from testkit import shapes


def test_a_helper_with_literal_arguments_is_inlined():
    spirv = case("optimize/helper-with-literal-arguments.comp").spirv
    optimized = run_passes(spirv, strip_debug=True)
    assert opcodes(optimized)["OpFunctionCall"] == 0
    assert len(optimized) <= 1352
    assert_same(spirv, optimized)


def test_ten_rewrites():
    spirv = case("optimize/ten-missed-rewrites.comp").spirv
    optimized = run_passes(spirv)
    found, text = opcodes(optimized), spirv_dis(optimized)
    assert found["OpUDiv"] + found["OpUMod"] + found["OpISub"] + found["OpUGreaterThanEqual"] == 0
    assert (found["OpLoad"], found["OpIMul"], found["OpShiftRightLogical"]) == (4, 2, 2)
    assert "Workgroup %" not in text
    assert not re.search("OpLoad|OpIMul", text.partition("OpLoopMerge")[2])
    assert_same(spirv, optimized)


@pytest.mark.parametrize(
    ("qualifier", "binding", "loads"), [("", 1, 2), ("restrict", 1, 1), ("restrict", 0, 2)]
)
def test_only_restrict_keeps_two_buffers_apart(qualifier, binding, loads):
    source = f"""#version 450
        layout(binding = 0) {qualifier} buffer A {{ uint a[]; }};
        layout(binding = {binding}) buffer B {{ uint b[]; }};
        void main() {{ b[0] = a[0] + 1; b[1] = a[0]; }}"""
    assert opcodes(run_passes(compile_glsl(source)))["OpLoad"] == loads


def test_float_results_change_only_with_fast_math():
    source = "#version 450\nlayout(binding = 0) buffer A { float f; }; void main() { f = (f + 1e9) - 1e9; }"
    one = 0x3F800000
    assert opcodes(run_passes(compile_glsl(source)))["OpFAdd"] == 1
    assert run_compute(run_passes(compile_glsl(source), fast_math=True), [one])[0] == one
    precise = compile_glsl(
        source.replace("f = (f + 1e9) - 1e9;", "precise float g = (f + 1e9) - 1e9; f = g;")
    )
    assert run_compute(run_passes(precise, fast_math=True), [one])[0] == 0


@pytest.mark.parametrize("shape", ["switch-in-loop", "many-breaks", "insert-chain"])
def test_the_output_stays_in_proportion(shape, tmp_path):
    shapes.compile_shape(shape, 150, tmp_path / "shape.spv")
    spirv = (tmp_path / "shape.spv").read_bytes()
    optimized = run_passes(spirv)
    assert len(optimized) < 2 * len(spirv)
    assert opcodes(optimized)["OpCompositeInsert"] == 0
    words = [n * 7 % 23 + 3 for n in range(200)]
    assert run_compute(optimized, words) == run_compute(spirv, words)
