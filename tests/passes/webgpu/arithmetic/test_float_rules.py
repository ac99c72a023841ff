"""What a shader demands of its floats holds in WGSL, or the shader is refused."""

import struct

import pytest

from support import dawn
from support.exact import exact_case, refused_for
from support.webgpu import BUFFER, compute, glsl
from support.wgsl import to_wgsl

INTRINSICS = ("GL_EXT_spirv_intrinsics", "GL_EXT_shader_explicit_arithmetic_types_float16")
ROUND_TO_ZERO, PRESERVE = (4468, 4463), (4466, 4461)  # a capability and its execution mode


def bits(*numbers):
    return list(struct.unpack(f"{len(numbers)}I", struct.pack(f"{len(numbers)}f", *numbers)))


def under(mode, width, body):
    declared = f"""spirv_execution_mode(
        extensions = ["SPV_KHR_float_controls"], capabilities = [{mode[0]}], {mode[1]}, {width});"""
    return compute(body, declared, extensions=INTRINSICS)


@pytest.mark.parametrize("level", ["O0", "O", "Os"])
@pytest.mark.parametrize("name", ["precise-dropped.comp", "negative-zero.comp"])
def test_a_case_gives_its_words(name, level):
    spirv, _, words, expected = exact_case(name)
    assert dawn.run_compute(to_wgsl(spirv, level), words)[: len(expected)] == expected


def test_precise_vectors_and_matrices_are_kept_apart_too():
    body = """vec2 a = uintBitsToFloat(uvec2(data[0], data[1])), b = uintBitsToFloat(uvec2(data[1], data[0]));
        precise vec2 lost = b - ((a + b) - a);
        precise mat2 gone = mat2(b, b) - ((mat2(a, a) + mat2(b, b)) - mat2(a, a));
        data[2] = floatBitsToUint(lost.x); data[3] = floatBitsToUint(gone[1].x);"""
    assert dawn.run_compute(to_wgsl(compute(body)), bits(2**24, 1))[2:4] == bits(1, 1)


def test_an_invariant_varying_beside_an_invariant_position_is_refused():
    source = """layout(location = 0) in vec4 corner; layout(location = 0) invariant out float depth;
        invariant gl_Position; void main() { gl_Position = corner; depth = corner.x * corner.y; }"""
    assert refused_for(glsl("vert", source)) == ["invariance-dropped"]


def test_precise_holds_in_a_fragment_shader():
    source = f"""{BUFFER} layout(location = 0) out float o;
        void main() {{ float a = uintBitsToFloat(data[0]), b = uintBitsToFloat(data[1]);
            precise float lost = b - ((a + b) - a); o = lost; }}"""
    contents = {(0, 0): struct.pack("16f", 2**24, 1, *[0] * 14)}
    assert dawn.draw(dawn.FULL_SCREEN, to_wgsl(glsl("frag", source)), contents).pixels[0][0][0] == 1


def test_a_rounding_mode_that_only_conversions_obey_is_kept():
    spirv = under(ROUND_TO_ZERO, 16, "data[1] = packFloat2x16(f16vec2(uintBitsToFloat(data[0])));")
    assert refused_for(spirv, features=["shader-f16"]) == []
    assert dawn.run_compute(to_wgsl(spirv), bits(2051.0))[1] & 0xFFFF == 0x6801  # 2050, where nearest is 2052


@pytest.mark.parametrize(
    ("mode", "width", "body", "codes"),
    [
        (ROUND_TO_ZERO, 16, "data[1] = uint(float16_t(data[0]) * 3.0hf);", ["execution-mode-dropped"]),
        (ROUND_TO_ZERO, 32, "data[1] = floatBitsToUint(float(data[0]));", ["execution-mode-dropped"]),
        (PRESERVE, 32, "data[1] = data[0] * 3u;", []),
        (PRESERVE, 64, "data[1] = uint(float(data[0]) * 0.3);", []),
    ],
)
def test_a_float_control_is_refused_where_it_governs_something(mode, width, body, codes):
    assert refused_for(under(mode, width, body)) == codes
