"""Preserving what the host relies on, and setting and freezing specialization constants."""

import pytest

from spirvkit._internal.base.errors import Error
from support.optimizing import ENV, glsl
from support.running import run_compute
from support.tools import opcodes, run_passes, spirv_dis, transform

UNUSED = """layout(binding = 1) uniform texture2D spare_image; layout(location = 0) in vec4 spare_input;
    layout(constant_id = 3) const int spare_constant = 1; layout(location = 0) out vec4 spare_output;"""


@pytest.mark.parametrize(
    ("option", "kept", "gone"),
    [
        ("strip_nonsemantic", ["output"], ["image", "input", "constant"]),
        ("preserve_bindings", ["image"], ["input", "constant"]),
        ("preserve_interface", ["input", "image"], ["constant"]),
        ("preserve_spec_constants", ["constant"], ["image", "input"]),
    ],
)
@pytest.mark.parametrize("level", ["O", "Os"])
def test_what_is_unused_goes_unless_it_is_preserved(option, kept, gone, level):
    text = spirv_dis(run_passes(glsl("data[3] = a;", UNUSED, "frag"), env=ENV, level=level, **{option: True}))
    assert [name for name in kept + gone if f"%spare_{name} =" in text] == kept


def specialized():
    return glsl(
        """uint t[count + 1]; for (uint i = 0; i <= count; i++) t[i] = i * i;
        data[3] = is_wanted ? t[count] : 1; data[4] = uint(scale * 4); data[5] = gl_WorkGroupSize.x;
        data[6] = uint(wide >> 32); data[7] = uint(int(narrow)); if (count > 3) data[8] = 1;""",
        """layout(constant_id = 0) const uint count = 2; layout(constant_id = 1) const bool is_wanted = false;
        layout(constant_id = 2) const float scale = 1; layout(local_size_x_id = 3) in;
        layout(constant_id = 4) const uint64_t wide = 1;
        layout(constant_id = 5) const int16_t narrow = int16_t(1);""",
    )


VALUES = {0: 5, 1: True, 2: 2.5, 3: 2, 4: 7 << 32, 5: -3}
ANSWER = [25, 10, 2, 7, 2**32 - 3, 1]


def test_defaults_are_not_folded():
    assert run_compute(run_passes(specialized(), env=ENV), spec=VALUES)[3:9] == ANSWER


def test_new_defaults_can_still_be_overridden():
    result = run_passes(specialized(), env=ENV, spec_constants=VALUES)
    assert run_compute(result)[3:9] == ANSWER
    assert run_compute(result, spec={0: 3})[3] == 9


@pytest.mark.parametrize("level", ["O0", "O"])
def test_freezing_leaves_no_specialization_constant(level):
    result = run_passes(
        specialized(), env=ENV, level=level, spec_constants=VALUES, freeze_spec_constants=True
    )
    assert run_compute(result)[3:9] == ANSWER
    assert "Spec" not in spirv_dis(result)
    assert level == "O0" or opcodes(result)["OpSelectionMerge"] == 0


@pytest.mark.parametrize("values", [{0: -1}, {0: 2**32}, {0: 1.5}, {5: 2**16}, {0: 2**32 - 1}])
def test_a_value_that_cannot_be_is_refused(values):
    with pytest.raises(Error, match="specialization constant"):
        transform(specialized(), spec_constants=values, freeze_spec_constants=True)


def test_an_unknown_id_is_a_warning():
    (warning,) = transform(specialized(), spec_constants={9: 1}).report.warnings
    assert "9" in warning
