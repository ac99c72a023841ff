"""--robust-access and --check-bounds, with indices far out of range."""

import pytest

import spirvkit
from spirvkit import Options
from support.command import spirvkit as command
from support.dawn import run_compute as run_on_dawn
from support.running import printf_messages, run_buffers, run_compute
from support.tools import compile_glsl, opcodes, run_passes

FAR = [4, 1000, 2**31, 2**32 - 1]


def kernel(body, declarations="", flags=()):
    return compile_glsl(
        f"""#version 450
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        #extension GL_EXT_nonuniform_qualifier : require
        #extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 0) buffer Io {{ int n; int io[]; }};
        {declarations}
        void main() {{
            {body}
        }}""",
        flags=flags,
    )


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(
    ("body", "inside", "last"),
    [
        ("int a[4] = {5, 6, 7, 8}; io[0] = a[n];", 6, 8),
        ("int a[4] = {5, 6, 7, 8}; a[n] = 1; io[0] = a[3];", 8, 1),
        ("io[0] = (ivec3(5, 6, 7) + io[1])[n];", 6, 7),
        ("mat3x2 m = mat3x2(1, 2, 3, 4, 5, 6); io[0] = int(m[n][n]);", 4, 6),
        ("int a[4] = {5, 6, 7, 8}; io[0] = a[int8_t(n | n >> 28 | n >> 3)];", 6, 8),
        ("for (int i = 0; i < size; i++) tile[i] = i * 10; io[0] = tile[n];", 10, 20),
        ("io[1] = 3; io[3] = 9; io[0] = io[n];", 3, 9),
    ],
)
def test_an_index_is_clamped_to_the_last_element(body, inside, last, level):
    source = kernel(body, "layout(constant_id = 0) const int size = 3; shared int tile[size];")
    spirv = run_passes(source, level=level, robust_access=True)
    assert [run_compute(spirv, [n], length=5)[1] for n in [1, *FAR]] == [inside] + [last] * len(FAR)


def test_clamping_carries_over_to_wgsl():
    wgsl = spirvkit.optimize(kernel("io[n] = 7;"), Options(robust_access=True, emit="wgsl")).data.decode()
    assert "arrayLength" in wgsl
    assert run_on_dawn(wgsl, [1000], length=3) == [1000, 0, 7]


@pytest.mark.parametrize("n", FAR)
def test_texels_are_clamped_to_the_image(n):
    source = kernel(
        """io[0] = int(100 * texelFetchOffset(t, ivec2(n), n, ivec2(1)).x);
        imageStore(image, ivec2(n, -n), uvec4(40)); memoryBarrierImage();
        io[1] = int(imageAtomicAdd(image, ivec2(n), 2u));""",
        """layout(binding = 1) uniform texture2D t;
            layout(binding = 2, r32ui) coherent uniform uimage2D image;""",
    )
    found = run_buffers(run_passes(source, robust_access=True), [n], texel=1)
    assert (found[0, 0][4], found[0, 0][8], found[0, 2][0]) == (100, 40, 42)


@pytest.mark.parametrize("flag", ["robust_access", "check_bounds"])
def test_what_is_provably_in_range_costs_nothing(flag):
    body = "for (int i = 0; i < 64; i++) tile[i] = n + i; n = tile[n & 63] + tile[gl_LocalInvocationIndex];"
    source = kernel(body, "shared int tile[64];")
    found, plain = opcodes(run_passes(source, **{flag: True})), opcodes(run_passes(source))
    assert [found[each] for each in ("OpBranchConditional", "OpExtInst", "UMin")] == [
        plain[each] for each in ("OpBranchConditional", "OpExtInst", "UMin")
    ]


def test_what_cannot_be_bounded_is_named():
    source = kernel("n = all_of[n].x;", "layout(binding = 1) buffer B { int x; } all_of[];")
    with pytest.raises(spirvkit.UnsupportedError, match=r"--allow unchecked-index"):
        spirvkit.optimize(source, Options(robust_access=True))
    allowed = Options(robust_access=True, allow=["unchecked-index"])
    (warning,) = spirvkit.optimize(source, allowed).report.diagnostics
    assert (warning.code, "unsized array of descriptors" in warning.message) == ("unchecked-index", True)


@pytest.mark.parametrize("level", ["O0", "O"])
def test_a_failed_check_names_the_line_and_the_index(level):
    source = kernel("for (int i = 0; i < 3; i += 1 + io[n]) io[0] = 0; io[1] = 5;", flags=("-g",))
    spirv = run_passes(source, level=level, check_bounds=True, abort_strategy="debug-printf")
    assert run_compute(spirv, [2])[2] == 5
    assert run_compute(spirv, [99])[2] == 0
    (message,) = printf_messages(spirv, [99])
    assert ":8:" in message
    assert "index out of bounds: the len is 15 but the index is 99" in message


def test_the_command_traces_a_texel_through_the_abort_buffer(tmp_path):
    source = kernel("n = int(texelFetch(t, ivec2(n, 0), 0).x);", "layout(binding = 1) uniform texture2D t;")
    flags = [
        "--check-bounds",
        "--abort-strategy",
        "buffer",
        "--abort-binding",
        "0:5",
        "--report",
        tmp_path / "r.json",
    ]
    assert command("opt", "-", "-o", tmp_path / "out.spv", *flags, stdin=source).status == 0
    (report,) = spirvkit.read_reports(tmp_path / "r.json").values()
    recorded = run_buffers((tmp_path / "out.spv").read_bytes(), [-3])[0, 5]
    assert "texel out of bounds: the size is 1, 1 but the texel is -3, 0" in spirvkit.trace(report, recorded)
