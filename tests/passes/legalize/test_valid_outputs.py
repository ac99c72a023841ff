"""What real compilers emit comes out valid, and what no code reads blocks no target."""

import struct

import pytest

import spirvkit
from support import dawn
from support.running import run_compute
from support.tools import CASES, case, compile_opencl, run_passes, spirv_as, spirv_dis, transform, validate
from support.webgpu import BUFFER, compute, glsl, lower
from support.wgsl import to_wgsl

LEVELS = ["O0", "O", "Os"]
ADDRESSES = (
    "GL_EXT_buffer_reference",
    "GL_EXT_scalar_block_layout",
    "GL_EXT_shader_explicit_arithmetic_types",
)
COUNTING = struct.pack("64I", *range(64))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    "name", ["cast-between-buffer-references.comp", "rust-marks-every-image-non-uniform.spvasm"]
)
def test_the_output_is_valid(name, level):
    spirv, env, _, _ = case(f"exact/{name}")
    for target in (None, env):
        run_passes(spirv, env=env, level=level, target_env=target)
    validate(spirvkit.link([spirv], spirvkit.Options(level=level)).data, env)


def test_non_uniform_stays_if_its_capability_is_declared():
    text = (CASES / "exact/rust-marks-every-image-non-uniform.spvasm").read_text()
    text = text.replace(
        "OpCapability Shader", "OpCapability Shader\nOpCapability SampledImageArrayNonUniformIndexing"
    )
    assert spirv_dis(run_passes(spirv_as(text, "vulkan1.2"), env="vulkan1.2")).count(" NonUniform") == 2


@pytest.mark.parametrize("level", LEVELS)
def test_an_unread_address_reaches_webgpu(level):
    spirv = case("exact/unread-address-member.comp").spirv
    assert "Physical" not in spirv_dis(lower(spirv, level).data)
    assert dawn.run_buffers(to_wgsl(spirv, level), {(0, 0): COUNTING[20:]})[0, 1][:4] == COUNTING[20:24]


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize("member", ["R", "double", "uint64_t", "u16vec4", "f16vec4"])
def test_an_unread_member_of_a_copied_struct_keeps_the_others_in_place(member, level):
    declarations = f"""layout(buffer_reference) buffer R;
        layout(buffer_reference) buffer R {{ R next; double x; }};
        struct S {{ uint a; {member} unread; uint b; }};
        layout(binding = 1) readonly buffer In {{ S items[]; }};
        uint sum(S s) {{ return s.a + s.b; }}"""
    spirv = compute("data[0] = sum(items[data[0]]);", declarations, env="vulkan1.2", extensions=ADDRESSES)
    assert dawn.run_compute(to_wgsl(spirv, level), [1], buffers={(0, 1): COUNTING})[0] == 6 + 10


@pytest.mark.parametrize(
    ("pointee", "options"), [("float x; vec3 v[2];", {}), ("uint8_t x;", {"emulate": ["int8"]})]
)
def test_what_lies_behind_an_unread_address_blocks_no_vulkan_target(pointee, options):
    declarations = f"""layout(buffer_reference, scalar) buffer R {{ {pointee} }};
        layout(push_constant) uniform P {{ R p; uint n; }};"""
    unread, read = [
        compute(f"data[0] = {value};", declarations, env="vulkan1.2", extensions=ADDRESSES)
        for value in ("n", "uint(p.x)")
    ]
    result = run_passes(unread, env="vulkan1.2", target_env="vulkan1.2", **options)
    assert "Physical" not in spirv_dis(result).replace("_ptr_Physical", "")
    assert run_compute(result, push=COUNTING[:12])[0] == 2
    with pytest.raises(spirvkit.UnsupportedError):
        transform(read, target_env="vulkan1.2", **options)


@pytest.mark.parametrize("level", ["O0", "O"])
@pytest.mark.parametrize(
    ("step", "in_b", "in_a"),
    [
        ("i & 1", (20, 21, 20, 21), (10, 13, 14, 17)),
        ("c ? -i : i", (20, 21, 22, 23), (10, 11, 12, 13)),
    ],
)
def test_a_pointer_to_a_member_may_be_stepped(step, in_b, in_a, level):
    source = (CASES / "exact/clspv-choice-of-member-or-buffer.cl").read_text()
    text = to_wgsl(compile_opencl(source.replace("i & 1", step), "-pod-ubo"), level)
    a, b = struct.pack("8f", *range(10, 18)), struct.pack("8f", *range(20, 28))
    for choice, expected in enumerate([in_b, in_a]):
        contents = {(0, 0): a, (0, 1): b, (0, 3): struct.pack("4I", choice, 0, 0, 0)}
        result = dawn.run_buffers(text, contents, entry="k", groups=(4, 1, 1))[0, 2]
        assert struct.unpack_from("4f", result) == expected


@pytest.mark.parametrize("level", LEVELS)
def test_the_push_constant_range_is_the_inputs(level):
    (result,) = spirvkit.optimize_pipeline(
        [case("exact/push-range-shrinks.comp").spirv], spirvkit.Options(level=level)
    )
    assert result.report.vulkan["pushConstantRanges"] == [{"stageFlags": 32, "offset": 0, "size": 96}]


def test_a_binding_that_no_layout_serves_is_refused():
    fragment = glsl("frag", BUFFER + "void main() { data[0] = 1; }")
    used, unused = [
        glsl("vert", f"layout(binding = 0) uniform U {{ vec4 v; }}; void main() {{ gl_Position = {value}; }}")
        for value in ("v", "vec4(0)")
    ]
    with pytest.raises(spirvkit.UnsupportedError, match="--allow binding-types-differ"):
        spirvkit.optimize_pipeline([used, fragment], spirvkit.Options())
    result, _ = spirvkit.optimize_pipeline([unused, fragment], spirvkit.Options(level="O0"))
    (binding,) = result.report.vulkan["setLayouts"][0]["bindings"]
    assert binding["descriptorType"] == "VK_DESCRIPTOR_TYPE_STORAGE_BUFFER"
