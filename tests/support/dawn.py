"""Putting WGSL before Dawn and naga in tests, and running it in Dawn. One process serves the whole run."""

import atexit
import functools
import re
import struct

from webgpu_oracles import Dawn, Oracle

_RESOURCE = re.compile(r"@group\((\d+)\)\s*@binding\((\d+)\)\s*var<\s*(uniform|storage)([^>]*)>")
_NAGA_FEATURES = ("clip-distances", "dual-source-blending", "primitive-index", "shader-f16", "subgroup")


@functools.cache
def dawn():
    shared = Dawn()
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


def run_buffers(wgsl, contents, **options):
    """The bytes of each buffer after a dispatch, by group and binding. The options are `Dawn.run`'s.

    A buffer that the text declares and `contents` lacks holds 64 zero words.
    """
    buffers = {slot: ("storage", data) for slot, data in contents.items()}
    for group, binding, space, access in _RESOURCE.findall(wgsl):
        slot = int(group), int(binding)
        kind = "read-only-storage" if space == "storage" and "write" not in access else space
        buffers[slot] = kind, contents.get(slot, bytes(256))
    return dawn().run(wgsl, buffers, **options)


def run_compute(wgsl, words=(), *, length=16, buffers=None, **options):
    """As `running.run_compute`: the words at group 0, binding 0, padded with zeros to `length`."""
    padded = [word % 2**32 for word in words] + [0] * (length - len(words))
    contents = {(0, 0): struct.pack(f"{len(padded)}I", *padded)} | (buffers or {})
    return list(struct.unpack(f"{len(padded)}I", run_buffers(wgsl, contents, **options)[0, 0]))
