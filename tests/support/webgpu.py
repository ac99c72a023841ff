"""Lowering shaders for WebGPU in tests, and putting the result before spirv-val, Tint and wgpu."""

import atexit
import functools

from support.running import assert_same
from support.tools import compile_glsl, transform, validate
from testkit.front_ends import Oracle

BUFFER = "layout(set = 0, binding = 0, std430) buffer Io { uint data[16]; };\n"


@functools.cache
def oracle(front_end):
    shared = Oracle(front_end)
    atexit.register(shared.close)
    return shared


def glsl(stage, source, env="vulkan1.1", extensions=(), flags=()):
    header = "#version 460\n" + "".join(f"#extension {each} : require\n" for each in extensions)
    return compile_glsl(header + source, stage, env, flags)


def compute(body, declarations="", **options):
    """One invocation, with 16 words in `data`."""
    return glsl(
        "comp", f"layout(local_size_x = 1) in;\n{BUFFER}{declarations}\nvoid main() {{ {body} }}", **options
    )


def lower(spirv, level="O0", front_ends=("naga", "tint"), **options):
    """The result, which is valid and which the front ends accept."""
    result = transform(spirv, level=level, target_env="webgpu", **options)
    validate(result.data, "vulkan1.1")
    for front_end in front_ends:
        refusal = oracle(front_end).refusal(result.data)
        assert refusal is None, f"{front_end}: {' '.join(refusal.split())}"
    return result


def lower_and_compare(spirv, level="O0", excuses=(), **options):
    """Also runs the original on Vulkan and the result through wgpu."""
    result = lower(spirv, level, **options)
    assert_same(spirv, result.data, excuses, report=result.report)
    return result


def fed_by(report):
    """What feeds each binding: a map from (group, binding) to (kind, set, binding, element)."""
    return {
        (each["group"], each["binding"]): (
            each["kind"],
            *[each["source"][key] for key in ("set", "binding", "element")],
        )
        for each in report.bindings
    }
