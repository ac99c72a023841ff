"""Writing WGSL in tests, and putting it before Dawn and naga."""

from support import dawn, running
from support.tools import transform


def to_wgsl(spirv, level="O", features=(), **options):
    """The text, which Dawn and naga accept."""
    text = transform(spirv, level=level, emit="wgsl", features=features, **options).data.decode()
    dawn.assert_accepted(text, features=features)
    return text


def assert_runs_alike(spirv, words=(), level="O", features=(), **options):
    """The kernel leaves the same words as WGSL in Dawn as it does on Vulkan. Gives back the text."""
    text = to_wgsl(spirv, level, features, **options)
    assert dawn.run_compute(text, words, features=features) == running.run_compute(spirv, words), text
    return text


def assert_leaves(spirv, words, expected, level="O", buffers=None):
    """As WGSL, in Dawn and through naga. `buffers` are in group 0."""
    text = to_wgsl(spirv, level)
    by_slot = {(0, binding): data for binding, data in (buffers or {}).items()}
    assert dawn.run_compute(text, words, buffers=by_slot) == expected, text
    assert running.run_compute(spirv, words, buffers=buffers, api="webgpu", wgsl=text) == expected, text
