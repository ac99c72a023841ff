"""Emulation computes what the input does, or refuses."""

import random
import struct

import numpy as np
import pytest

from spirvkit import UnsupportedError
from support import dawn
from support.emulating import EXTENSIONS, compute, emulated
from support.running import run_compute
from support.tools import CASES, case, compile_glsl, run_passes, spirv_as, spirv_dis, transform
from support.webgpu import glsl
from support.wgsl import to_wgsl

LEVELS = ["O0", "O"]
SUBGROUPS = ("GL_KHR_shader_subgroup_arithmetic", "GL_EXT_shader_subgroup_extended_types_int64")


def codes(spirv, api="vulkan", **options):
    return [each.code for each in emulated(spirv, api, **options).report.diagnostics]


def refusal(spirv, **options):
    with pytest.raises(UnsupportedError) as caught:
        emulated(spirv, "vulkan", **options)
    return [each.code for each in caught.value.diagnostics]


def with_mode(spirv, name):
    text = spirv_dis(spirv).replace("OpCapability Shader", f"OpCapability Shader\nOpCapability {name}")
    return spirv_as(
        text.replace("LocalSize 1 1 1", f"LocalSize 1 1 1\nOpExecutionMode %main {name} 16"), "vulkan1.2"
    )


@pytest.mark.parametrize("level", LEVELS)
def test_debug_information_may_name_a_narrow_specialization_constant(level):
    name = "exact/emulate-narrow-spec-constant-with-debug-info.comp"
    _, env, words, expected = case(name)
    spirv = compile_glsl((CASES / name).read_text(), env=env, flags=("-gV",))
    assert run_compute(emulated(spirv, "vulkan", level, env).data, words) == expected


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("kind", ["uint8_t", "int16_t", "uint64_t", "float16_t"])
def test_debug_information_may_name_any_emulated_value(kind, level):
    source = f"""layout(binding = 0) buffer B {{ uint data[]; }};
        layout(constant_id = 0) const {kind} A = {kind}(3);
        layout(constant_id = 1) const {kind} IDLE = {kind}(1);
        const {kind} C = {kind}(5); {kind} g = C; const uint N = uint(C); shared {kind} s[N];
        {kind} twice({kind} x) {{ {kind} y = x + x; return y; }}
        void main() {{ {kind} a = A; s[1] = a; data[1] = uint(twice({kind}(data[0])) + s[1] + g); }}"""
    spirv = glsl("comp", source, "vulkan1.2", EXTENSIONS, ("-gV",))
    result = emulated(spirv, "vulkan", level, "vulkan1.2", spec_constants={0: 4})
    assert run_compute(result.data, [2])[:2] == [2, 13]


def test_a_wide_scan_of_minima():
    spirv, env, words, expected = case("exact/emulate-wide-subgroup-scan-of-minimum.comp")
    assert run_compute(emulated(spirv, "vulkan", "O", env).data, words) == expected


@pytest.mark.parametrize("kind", ["uint64_t", "int64_t"])
@pytest.mark.parametrize("scan", ["InclusiveMin", "InclusiveMax", "ExclusiveMin", "ExclusiveMax"])
def test_wide_scans_break_ties_in_every_part(scan, kind):
    body = f"""{kind} x = {kind}(pack64(uvec2(data[2 * id], data[2 * id + 1])));
        uvec2 y = unpack32(uint64_t(subgroup{scan}(x))); data[2 * id] = y.x; data[2 * id + 1] = y.y;"""
    spirv = compute(body, invocations=64, extensions=SUBGROUPS)
    result, choose = emulated(spirv, "vulkan").data, random.Random(0).choice
    parts = [0, 1, 0xFFFF]
    for highs in ([7], [0, 0x80000000, 0xFFFFFFFF], [1, 2]):
        words = [word for _ in range(64) for word in (choose(parts) << 16 | choose(parts), choose(highs))]
        assert run_compute(result, words, length=128) == run_compute(spirv, words, length=128)


@pytest.mark.parametrize("level", LEVELS)
def test_a_mixed_dot_product_becomes_plain_arithmetic(level):
    spirv, env, _, _ = case("exact/emulated-halves-in-mixed-dot.spvasm")
    words, expected = struct.unpack("2I", struct.pack("2ef", 2, 3, 14))
    result = emulated(spirv, "vulkan", level, env).data
    assert "VALVE" not in spirv_dis(result)
    assert run_compute(result, [words])[0] == expected
    assert dawn.run_compute(to_wgsl(spirv, level), [words])[0] == expected


@pytest.mark.parametrize("level", LEVELS)
def test_halves_in_a_cooperative_matrix_are_refused(level):
    spirv, env, _, _ = case("exact/emulated-halves-in-a-cooperative-matrix.comp")
    assert refusal(spirv, level=level, env=env) == ["not-emulated"]


@pytest.mark.parametrize("kind", ["float16_t", "uint8_t"])
def test_a_cooperative_matrix_cannot_be_loaded_from_numbers_that_change_size(kind):
    body = """coopmat<float, gl_ScopeSubgroup, 16, 16, gl_MatrixUseAccumulator> m;
        coopMatLoad(m, tile, 0, 64, 0); coopMatStore(m, data, 0, 16, 0);"""
    extensions = ("GL_KHR_cooperative_matrix", "GL_KHR_memory_scope_semantics")
    spirv = compute(body, f"shared {kind} tile[1024];", 32, extensions, "vulkan1.3")
    assert refusal(spirv, env="vulkan1.3") == ["not-emulated"]


def test_an_atomic_on_halves_is_refused():
    body = "data[0] = uint(atomicAdd(sum, float16_t(data[1])));"
    spirv = compute(body, "shared float16_t sum;", extensions=("GL_EXT_shader_atomic_float2",))
    assert refusal(spirv) == ["not-emulated"]


@pytest.mark.parametrize("level", LEVELS)
def test_precise_halves_are_rounded(level):
    spirv, _, words, expected = case("exact/precise-halves.comp")
    result = emulated(spirv, "vulkan", level)
    assert "NoContraction" in spirv_dis(result.data) and result.report.diagnostics == []
    assert run_compute(result.data, words)[:4] == expected
    assert dawn.run_compute(to_wgsl(spirv, level), words)[:4] == expected


@pytest.mark.parametrize("by_mode", [False, True])
def test_each_step_rounds_to_the_nearest_half(by_mode):
    body = f"""for (int i = 0; i < 64; i++) {{
        f16vec2 v = unpackFloat2x16(data[i]); {"" if by_mode else "precise"} f16vec2 r = v * v.yx + v;
        data[i] = floatBitsToUint(float(r.x)); }}"""
    spirv = with_mode(compute(body, env="vulkan1.2"), "RoundingModeRTE") if by_mode else compute(body)
    rng = np.random.default_rng(0)
    pairs = (rng.normal(size=(64, 2)) * 2.0 ** rng.integers(-9, 12, (64, 2))).astype(np.float16)
    pairs[0] = 300, -300
    with np.errstate(over="ignore"):
        expected = (pairs[:, 0] * pairs[:, 1] + pairs[:, 0]).astype(np.float32).view(np.uint32).tolist()
    result = emulated(spirv, "vulkan", env="vulkan1.2").data
    assert run_compute(result, pairs.view(np.uint32).ravel().tolist(), length=64) == expected


def test_a_precise_matrix_is_rounded():
    body = "precise f16mat2 m = f16mat2(float16_t(data[0])) * f16mat2(float16_t(3)); data[1] = uint(m[1][1]);"
    text = spirv_dis(compute(body))
    product = next(line.split()[0] for line in text.splitlines() if "OpMatrixTimesMatrix" in line)
    spirv = spirv_as(text.replace("OpDecorate", f"OpDecorate {product} NoContraction\nOpDecorate", 1))
    assert run_compute(emulated(spirv, "vulkan").data, [683])[1] == 2048


@pytest.mark.parametrize("mode", ["RoundingModeRTZ", "DenormFlushToZero"])
def test_a_float_control_that_floats_cannot_follow_is_refused(mode):
    spirv = compute("data[0] = uint(float16_t(data[0]) + float16_t(data[1]));", env="vulkan1.2")
    assert refusal(with_mode(spirv, mode), env="vulkan1.2") == ["execution-mode-dropped"]


def test_a_length_that_would_round_down_is_refused():
    spirv = case("exact/emulated-bytes-at-the-end.comp").spirv
    assert refusal(spirv) == codes(spirv, allow=["array-length-rounded"]) == ["array-length-rounded"]
    assert codes(spirv, "webgpu") == []  # whose bindings are whole words


@pytest.mark.parametrize(
    ("members", "value", "expected"),
    [("u8vec4 tail[];", "tail.length()", []), ("uint8_t tail[];", "uint(tail[1])", ["larger-binding-size"])],
)
def test_only_a_partial_word_concerns_the_host(members, value, expected):
    spirv = compute(f"data[0] = {value};", f"layout(binding = 1) buffer T {{ {members} }};")
    assert codes(spirv) == expected


def test_vulkan_freezes_a_constant_only_on_request():
    spirv, env, _, _ = case("exact/frozen-on-vulkan.comp")
    assert refusal(spirv, env=env) == ["spec-constant-frozen"]
    for request, value in ({"spec_constants": {0: 9}}, 9), ({"freeze_spec_constants": True}, 3):
        assert (
            run_compute(run_passes(spirv, env=env, target_env=env, emulate=["int64"], **request))[0] == value
        )
    assert [each.code for each in transform(spirv, emit="wgsl").report.diagnostics] == [
        "spec-constant-frozen"
    ]


def test_an_unused_wide_constant_is_no_obstacle():
    assert codes(compute("data[0] = 1;", "layout(constant_id = 0) const uint64_t IDLE = 3ul;")) == []
