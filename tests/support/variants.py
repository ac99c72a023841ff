"""GLSL shaders with a hole, `$`, so that two fillings make a pair of modules."""

import functools

from support.running import verdict
from support.tools import compile_glsl

OUTPUT = "layout(binding = 0) buffer Output { float f[]; };"
_HEADER = "#version 460\n#extension GL_EXT_shader_explicit_arithmetic_types : enable\n"


def shader(stage, declarations, body):
    """A function from the filling to the module."""
    source = f"{_HEADER}{declarations}\nvoid main() {{ {body} }}"
    return functools.cache(lambda filling="": compile_glsl(source.replace("$", filling), stage))


def kernel(declarations, body, size=1):
    """`g` is the invocation's number."""
    prologue = "uint g = gl_LocalInvocationIndex;"
    return shader("comp", f"layout(local_size_x = {size}) in;{declarations}", prologue + body)


def noticed(source, first, second, **options):
    """The result for two variants, which must differ."""
    result = verdict(source(first), source(second), **options)
    assert result.verdict == "different", str(result)
    return result
