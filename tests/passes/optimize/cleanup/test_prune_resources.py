import re

import pytest

from support.running import run_compute
from support.snippets import compute
from support.tools import CASES, case, compile_glsl, run_passes, spirv_dis, transform, validate

CASE = "prune-textures-used-without-sampling.comp"


def bindings(spirv):
    return sorted(int(each) for each in re.findall(r"OpDecorate \S+ Binding (\d+)", spirv_dis(spirv)))


def pruned(declarations, code="", **options):
    source = f"""#version 450
        #extension GL_EXT_samplerless_texture_functions : require
        layout(local_size_x = 1) in;
        layout(binding = 0, std430) buffer Io {{ uint data[]; }};
        {declarations}
        void main() {{ {code} }}"""
    return run_passes(compile_glsl(source, env="vulkan1.2"), ["prune-resources"], "vulkan1.2", **options)


@pytest.mark.parametrize("passes", [["prune-resources"], None])
def test_known_answer(passes):
    known = case(CASE)
    result = transform(known.spirv, passes)
    validate(result.data, known.env)
    assert bindings(result.data) == [0, 1, 2, 3]
    assert run_compute(result.data, known.input)[:3] == known.expect
    assert result.report.removed_resources == [
        {"set": 0, "binding": 4, "name": "idle_texture"},
        {"set": 0, "binding": 5, "name": "idle_sampler"},
    ]


def test_debug_information_is_no_use_and_is_cleaned_up():
    spirv = compile_glsl((CASES / CASE).read_text(), env="vulkan1.2", flags=("-gV",))
    spirv = run_passes(spirv, ["prune-resources"], "vulkan1.2")
    assert bindings(spirv) == [0, 1, 2, 3]
    assert "%idle_texture" not in spirv_dis(spirv)


KINDS = """layout(binding = 1) uniform texture2D textures[2];
    layout(binding = 2) uniform sampler samplers[2];
    layout(binding = 3, r32f) uniform image2D storage;
    layout(binding = 4) uniform sampler2D combined;"""


@pytest.mark.parametrize(
    ("options", "kept"),
    [({}, [0, 3, 4]), ({"prune_all_resources": True}, [0]), ({"preserve_bindings": True}, [0, 1, 2, 3, 4])],
)
def test_which_kinds_go(options, kept):
    assert bindings(pruned(KINDS, **options)) == kept


def test_a_use_through_a_copy_counts():
    spirv = compute(
        """%loaded = OpLoad %Image %texture
        %copy = OpCopyObject %Image %loaded
        %levels = OpImageQueryLevels %uint %copy
        OpStore %slot0 %levels""",
        header="OpCapability ImageQuery",
        decorations="OpDecorate %texture DescriptorSet 0\nOpDecorate %texture Binding 1",
        declarations="""%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
        %to_Image = OpTypePointer UniformConstant %Image
        %texture = OpVariable %to_Image UniformConstant""",
    )
    assert bindings(run_passes(spirv, ["prune-resources"])) == [0, 1]


def test_arguments_are_followed_through_any_depth_of_calls():
    spirv = pruned(
        """layout(binding = 1) uniform texture2D ignored;
        layout(binding = 2) uniform texture2D needed[2];
        layout(binding = 3) uniform sampler filtering;
        float inner(texture2D a, texture2D b, sampler s) { return textureLod(sampler2D(b, s), vec2(0), 0).r; }
        float outer(texture2D b, texture2D a) { return inner(a, b, filtering); }""",
        "data[0] = uint(10 * outer(needed[1], ignored));",
    )
    assert bindings(spirv) == [0, 2, 3]
    assert run_compute(spirv)[0] == 5


def test_a_use_that_no_entry_point_reaches_does_not_count():
    source = """#version 450
        #extension GL_EXT_samplerless_texture_functions : require
        layout(binding = 1) uniform texture2D image;
        int uncalled() { return textureSize(image, 0).x; }
        void main() {}"""
    spirv = compile_glsl(source, flags=("--keep-uncalled",))
    assert bindings(spirv) == [1]
    assert bindings(run_passes(spirv, ["prune-resources"])) == []
