"""Moving bindings and renaming entry points."""

import pytest

import spirvkit
from spirvkit._internal.base.errors import UnsupportedError
from spirvkit._internal.config.options import Options
from support.running import assert_same
from support.tools import transform, validate
from support.webgpu import glsl

KERNEL = """layout(binding = 2) buffer A { uint a; }; layout(binding = 5) buffer B { uint b; };
    layout(set = 1, binding = 5) uniform C { uint c; }; layout(binding = 3) buffer Unused { uint d; };
    void main() { a = b * 3 + c; }"""


def places(data):
    return {each.name: (each.set, each.binding) for each in spirvkit.reflect(data).descriptors}


@pytest.mark.parametrize("target", [None, "webgpu"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"move_bindings": {(0, 2): (0, 5), (0, 5): (0, 2)}}, {"A": (0, 5), "B": (0, 2), "C": (1, 5)}),
        ({"move_sets": {0: 2}, "move_bindings": {(0, 2): (1, 0)}}, {"A": (1, 0), "B": (2, 5), "C": (1, 5)}),
        ({"compact_bindings": True}, {"A": (0, 0), "B": (0, 1), "C": (1, 0)}),
    ],
)
def test_moves_are_made_reported_and_followed(options, expected, target):
    spirv = glsl("comp", KERNEL)
    data, report = transform(spirv, target_env=target, rename_entries={"main": "sum"}, **options)
    validate(data)
    assert places(data) == expected
    assert all(tuple(each["new"].values()) == expected[each["name"]] for each in report.moved_bindings)
    assert (report.renamed_entries, spirvkit.reflect(data).entry_points[0].name) == ({"main": "sum"}, "sum")
    assert_same(spirv, data, report=report)


def test_a_collision_is_an_error_and_an_idle_move_a_warning():
    with pytest.raises(UnsupportedError, match="0:5 and 1:5 would both be at 0:5"):
        transform(glsl("comp", KERNEL), move_sets={1: 0})
    assert transform(glsl("comp", KERNEL), move_sets={7: 0}).report.warnings == ["there is no set 7 to move"]


def test_compacting_is_alike_in_all_stages():
    blocks = "layout(binding = 4) uniform A { vec4 a; }; layout(binding = 9) uniform B { vec4 b; };"
    vertex = glsl("vert", blocks + "void main() { gl_Position = b; }")
    fragment = glsl("frag", blocks + "layout(location = 0) out vec4 o; void main() { o = a + b; }")
    results = spirvkit.optimize_pipeline([vertex, fragment], Options(compact_bindings=True))
    assert [places(each.data) for each in results] == [{"B": (0, 1)}, {"A": (0, 0), "B": (0, 1)}]
    assert [each["stageFlags"] for each in results[0].report.vulkan["setLayouts"][0]["bindings"]] == [16, 17]


def test_members_can_be_preserved():
    spirv = glsl("comp", "layout(binding = 0) buffer A { uint unused; uint a; }; void main() { a = 1; }")
    for preserve, count in ((False, 1), (True, 2)):
        (block,) = spirvkit.reflect(transform(spirv, level="Os", preserve_members=preserve).data).descriptors
        assert len(block.type.members) == count
