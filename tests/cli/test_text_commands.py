from pathlib import Path

import pytest

from support.command import SHADER, on_terminal, only_error, spirvkit
from support.tools import spirv_as, spirv_dis


def test_dis_prints_what_spirv_dis_prints():
    binary = Path("in.spv").read_bytes()
    assert spirvkit("dis", "in.spvasm", "--no-header").out.decode() == spirv_dis(binary)
    flags = ["--raw-id", "--no-indent"]
    assert spirvkit("dis", "--no-header", *flags, stdin=binary).out.decode() == spirv_dis(binary, *flags)


def test_dis_is_coloured_only_on_a_terminal():
    assert "\x1b[94m%main\x1b[0m = OpFunction" in on_terminal("dis", "in.spv")
    assert "\x1b" not in on_terminal("dis", "in.spv", NO_COLOR="1")
    assert b"\x1b" not in spirvkit("dis", "in.spv").out


def test_a_string_cannot_steer_the_terminal():
    Path("in.spvasm").write_text(SHADER.replace('"texture"', '"\x1b]0;title\x07"'))
    assert b"\x1b]" not in spirvkit("dis", "in.spvasm", "--color").out
    assert "\x1b" not in on_terminal("dis", "in.spvasm", "--no-color")


@pytest.mark.parametrize("env", ["spv1.0", "spv1.5", "vulkan1.1", "vulkan1.3", "opengl4.5", "opencl2.2"])
def test_as_writes_what_spirv_as_writes(env):
    assert spirvkit("as", "in.spvasm", "--target-env", env).status == 0
    ours, theirs = Path("out.spv").read_bytes(), spirv_as(SHADER, env)
    assert (ours[:8], ours[12:]) == (theirs[:8], theirs[12:])  # all but the generator


def test_as_names_the_line_of_a_mistake():
    Path("in.spvasm").write_text(SHADER.replace("OpIAdd", "OpIAd"))
    message = only_error(spirvkit("as", "in.spvasm"))
    assert message == "in.spvasm: line 31: unknown opcode 'OpIAd'; did you mean OpIAdd?"
    assert "binary module already" in only_error(spirvkit("as", "in.spv"))
