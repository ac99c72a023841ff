"""Small shaders for the optimizer's tests, and the check that it keeps what they compute."""

from support.running import run_compute
from support.tools import compile_glsl, opcodes, run_passes

ENV = "vulkan1.2"
_EXTENSIONS = (
    "EXT_buffer_reference",
    "EXT_control_flow_attributes",
    "EXT_debug_printf",
    "EXT_demote_to_helper_invocation",
    "EXT_nonuniform_qualifier",
    "EXT_shader_explicit_arithmetic_types",
    "KHR_memory_scope_semantics",
    "KHR_shader_subgroup_arithmetic",
)
_INPUTS = ([0, 0, 0], [1, 2, 3], [3, 1, 2], [2, 2, 7], [5, 0, 1], [7, 9, 0])


def glsl(code, declarations="", stage="comp", flags=()):
    """`code` is the body of `main`, and finds the first three words of `data` in `a`, `b` and `c`."""
    extensions = "".join(f"#extension GL_{name} : require\n" for name in _EXTENSIONS)
    source = f"""#version 460\n{extensions}#line 1
        layout(binding = 0, std430) buffer Io {{ uint data[]; }}; {declarations}
        void main() {{ uint a = data[0], b = data[1], c = data[2]; {code} }}"""
    return compile_glsl(source, stage, ENV, flags)


def remaining(spirv, passes=None, **options):
    """The opcodes of the valid result."""
    return opcodes(run_passes(spirv, passes, ENV, **options))


def remaining_after_run(spirv, passes=None, *, buffers=None, **options):
    """`remaining`, once the result has given the original's answers on several inputs."""
    result = run_passes(spirv, passes, ENV, **options)
    expected = [run_compute(spirv, words, buffers=buffers) for words in _INPUTS]
    assert any(answer != words + [0] * 13 for answer, words in zip(expected, _INPUTS, strict=True))
    assert [run_compute(result, words, buffers=buffers) for words in _INPUTS] == expected
    return opcodes(result)
