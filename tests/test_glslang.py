"""Most shaders in the tests come from glslang's library, which must give what its command gives."""

import pytest

from support.glslang import compile_in_process
from support.tools import CASES, glslang_command


@pytest.mark.parametrize(
    ("name", "env"),
    [
        ("exact/draw-parameters.vert", "vulkan1.0"),
        ("exact/helper-invocation-invalid-for-webgpu.frag", "vulkan1.1"),
        ("exact/helper-invocation-invalid-for-webgpu.frag", "vulkan1.3"),
        ("exact/cast-between-buffer-references.comp", "vulkan1.2"),
    ],
)
def test_the_library_gives_the_bytes_of_the_command(name, env):
    arguments = (CASES / name).read_text(), name.rpartition(".")[2], env
    assert compile_in_process(*arguments) == glslang_command(*arguments)


def test_a_wrong_shader_is_an_error():
    with pytest.raises(AssertionError, match="'nothing' : undeclared identifier"):
        compile_in_process("#version 450\nvoid main() { nothing++; }", "comp", "vulkan1.1")
