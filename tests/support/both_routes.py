"""Running a compute shader on WebGPU by both routes: as SPIR-V through naga, and as WGSL in Dawn."""

from support import dawn
from support.running import run_compute
from support.tools import transform
from support.webgpu import lower

BOTH = ("spirv", "wgsl")


def ported_words(spirv, words=(), *, routes=BOTH, level="O0", features=(), **running):
    """The words at binding 0 after one dispatch, on which the routes agree."""
    results = []
    if "spirv" in routes:
        lowered = lower(spirv, level, () if features else ("naga", "tint"), features=features).data
        results.append(run_compute(lowered, words, api="webgpu", **running))
    if "wgsl" in routes:
        text = transform(
            spirv, level=level, target_env="webgpu", emit="wgsl", features=features
        ).data.decode()
        running["buffers"] = {(0, binding): data for binding, data in running.get("buffers", {}).items()}
        results.append(dawn.run_compute(text, words, features=list(features), **running))
    assert results[0] == results[-1]
    return results[0]


def assert_ports(spirv, words=(), *, routes=BOTH, level="O0", features=(), **running):
    """The routes give what the original gives on Vulkan, which is not the input."""
    expected = run_compute(spirv, words, **running)
    assert expected[: len(words)] != list(words) or any(expected[len(words) :])
    assert ported_words(spirv, words, routes=routes, level=level, features=features, **running) == expected
