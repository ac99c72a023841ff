"""Putting WGSL before Dawn and naga in tests, and running it in Dawn. One process serves the whole run."""

import atexit
import functools
import re
import struct

from testkit.dawn import Dawn, RefusedError
from testkit.front_ends import Oracle

__all__ = [
    "FULL_SCREEN",
    "RefusedError",
    "assert_accepted",
    "dawn",
    "draw",
    "naga",
    "run_buffers",
    "run_compute",
]

FULL_SCREEN = """@vertex fn main(@builtin(vertex_index) index: u32) -> @builtin(position) vec4f {
  return vec4f(array(vec2f(-1, -1), vec2f(3, -1), vec2f(-1, 3))[index % 3], 0, 1);
}"""

_RESOURCE = re.compile(r"@group\((\d+)\)\s*@binding\((\d+)\)\s*var<\s*(uniform|storage)([^>]*)>")
_NAGA_FEATURES = ("clip-distances", "dual-source-blending", "primitive-index", "shader-f16", "subgroup")


def dawn(toggles=()):
    """The server with these toggles, such as ["disable-dawn-features=NAME"]."""
    return _server((toggles,) if isinstance(toggles, str) else tuple(toggles))


@functools.cache
def _server(toggles):
    shared = Dawn(toggles)
    atexit.register(shared.close)
    return shared


@functools.cache
def naga():
    shared = Oracle("naga", _NAGA_FEATURES)
    atexit.register(shared.close)
    return shared


def assert_accepted(wgsl, **options):
    """Dawn makes a pipeline of each entry point, and naga reads the text. The options are `Dawn.check`'s."""
    for name, refusal in ("Dawn", dawn().refusal(wgsl, **options)), ("naga", naga().refusal(wgsl)):
        assert refusal is None, f"{name}: {refusal}\n{wgsl}"


def run_buffers(wgsl, contents, *, toggles=(), **options):
    """The bytes of each buffer after a dispatch, by group and binding. The options are `Dawn.run`'s."""
    return dawn(toggles).run(wgsl, _declared(wgsl, contents), **options)


def draw(vertex, fragment, contents=None, *, toggles=(), **options):
    """The `pixels` and the `buffers` after a draw call. The options are `Dawn.draw`'s."""
    return dawn(toggles).draw(vertex, fragment, _declared(vertex + fragment, contents or {}), **options)


def _declared(wgsl, contents):
    """With the type of each buffer. One that the text declares and `contents` lacks holds 64 zero words."""
    buffers = {slot: ("storage", data) for slot, data in contents.items()}
    for group, binding, space, access in _RESOURCE.findall(wgsl):
        slot = int(group), int(binding)
        kind = "read-only-storage" if space == "storage" and "write" not in access else space
        buffers[slot] = kind, contents.get(slot, bytes(256))
    return buffers


def run_compute(wgsl, words=(), *, length=16, buffers=None, **options):
    """As `running.run_compute`: the words at group 0, binding 0, padded with zeros to `length`."""
    padded = [word % 2**32 for word in words] + [0] * (length - len(words))
    contents = {(0, 0): struct.pack(f"{len(padded)}I", *padded)} | (buffers or {})
    return list(struct.unpack(f"{len(padded)}I", run_buffers(wgsl, contents, **options)[0, 0]))
